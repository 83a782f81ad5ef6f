//! The emulator, which runs a launch to its end on the calling thread.

use std::sync::{Arc, Mutex};
use std::{boxed::Box, format, print, string::String};

use threadgrid_emulator as emulator;

use super::contract::HOW_TO_FIND_THE_LINE;
use super::{Block, Memory, Request};
use crate::Dim3;
use crate::backend::host::lock;
use crate::launch::error::{Error, ErrorKind, Result};

/// A driver's default, so that what would overrun it on a GPU fails here.
const DEFAULT_STACK_BYTES: usize = 1024;

pub struct Emulator {
    device: Arc<Mutex<emulator::Device>>,
    adjust: Box<dyn Fn(&mut emulator::Launch) + Send + Sync>,
    /// Where launches are counted, if anywhere.
    pub profile: Mutex<Option<emulator::Profile>>,
}

struct EmulatedBlock(Arc<Mutex<emulator::Device>>, u64);

impl Drop for EmulatedBlock {
    fn drop(&mut self) {
        lock(&self.0).free(self.1).expect("only this frees it");
    }
}

fn explain(error: emulator::Error, kernel: &str) -> Error {
    use emulator::ErrorKind as Kind;
    let (kind, message) = match error.kind() {
        Kind::InvalidPtx | Kind::NoSuchKernel => (ErrorKind::Load, format!("{error}")),
        Kind::InvalidLaunch => (ErrorKind::Refused, format!("{error}")),
        Kind::OutOfMemory => (ErrorKind::OutOfMemory, format!("{error}")),
        Kind::Assertion => (ErrorKind::Fault, format!("kernel `{kernel}` failed: {error}")),
        _ => (ErrorKind::Fault, format!("kernel `{kernel}` failed: {error}\n{HOW_TO_FIND_THE_LINE}")),
    };
    Error::new(kind, message).with_detail(error)
}

impl Memory for Emulator {
    fn allocate(&self, bytes: usize) -> Result<Block> {
        let mut device = lock(&self.device);
        let address = device.allocate(bytes).map_err(|error| explain(error, ""))?;
        device.bytes_mut(address, bytes).expect("it was just allocated").fill(0);
        Ok(Block { address, _owner: Box::new(EmulatedBlock(self.device.clone(), address)) })
    }

    unsafe fn write(&self, address: u64, contents: &[u8]) -> Result {
        lock(&self.device).bytes_mut(address, contents.len()).expect("the caller says so").copy_from_slice(contents);
        Ok(())
    }

    unsafe fn read(&self, address: u64, contents: &mut [u8]) -> Result {
        contents.copy_from_slice(lock(&self.device).bytes(address, contents.len()).expect("the caller says so"));
        Ok(())
    }
}

impl Emulator {
    pub fn new(adjust: Box<dyn Fn(&mut emulator::Launch) + Send + Sync>) -> Self {
        Self { device: Arc::default(), adjust, profile: Mutex::default() }
    }

    pub fn load(&self, ptx: &str) -> Result<emulator::Module> {
        lock(&self.device).load(ptx).map_err(|error| explain(error, ""))
    }

    pub fn function(module: &emulator::Module, name: &str) -> Result<emulator::Kernel> {
        module.kernel(name).cloned().map_err(|error| explain(error, name))
    }

    pub fn resident_blocks(kernel: &emulator::Kernel, block: Dim3, shared_bytes: usize) -> usize {
        let mut launch = emulator::Launch::new([1; 3], block.into());
        launch.dynamic_shared_bytes = shared_bytes;
        launch.resident_blocks(kernel) as usize
    }

    pub fn launch(&self, kernel: &emulator::Kernel, request: &Request<'_>, arguments: &[&[u8]]) -> Result {
        let mut launch = emulator::Launch::new(request.geometry.grid.into(), request.geometry.block.into());
        launch.dynamic_shared_bytes = request.shared_bytes;
        launch.stack_bytes = request.stack_bytes.max(DEFAULT_STACK_BYTES);
        launch.is_cooperative = request.is_cooperative;
        (self.adjust)(&mut launch);
        let mut device = lock(&self.device);
        let outcome = match &mut *lock(&self.profile) {
            Some(profile) => device.profile(kernel, &launch, arguments, profile),
            None => device.launch(kernel, &launch, arguments),
        };
        print!("{}", String::from_utf8_lossy(&device.take_printed()));
        outcome.map_err(|error| explain(error, request.kernel))
    }
}
