//! The emulator, in the place of a GPU.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use threadgrid_emulator::{Device, Error, ErrorKind, Launch};

use crate::job::Shape;
use crate::module::Module;

/// A driver's default, so that what would overrun it on a GPU fails here.
const DEFAULT_STACK_BYTES: usize = 1024;

pub struct EmulatedModule {
    device: RefCell<Device>,
    module: threadgrid_emulator::Module,
    seed: u64,
    stack_bytes: Cell<usize>,
    fault: Cell<Option<Error>>,
}

impl EmulatedModule {
    pub fn load(path: &Path, seed: u64) -> Result<Self> {
        let mut device = Device::new();
        let mut load = || -> Result<_> { Ok(device.load(&std::fs::read_to_string(path)?)?) };
        let module = load().with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Self { device: device.into(), module, seed, stack_bytes: DEFAULT_STACK_BYTES.into(), fault: None.into() })
    }
}

impl Module for EmulatedModule {
    fn has_clusters(&self) -> bool {
        self.module.architecture() >= 90
    }

    fn set_stack_bytes(&self, bytes: usize) -> Result<()> {
        self.stack_bytes.set(bytes);
        Ok(())
    }

    fn upload(&self, contents: &[u8]) -> Result<u64> {
        Ok(self.device.borrow_mut().upload(contents)?)
    }

    fn download(&self, address: u64, contents: &mut [u8]) -> Result<()> {
        contents.copy_from_slice(self.device.borrow().bytes(address, contents.len())?);
        Ok(())
    }

    fn free(&self, address: u64) -> Result<()> {
        Ok(self.device.borrow_mut().free(address)?)
    }

    fn launch(&self, name: &str, shape: Shape, arguments: &[&[u8]]) -> Result<()> {
        let mut launch = Launch::new(shape.grid.into(), shape.block.into());
        launch.dynamic_shared_bytes = shape.shared_bytes;
        launch.stack_bytes = self.stack_bytes.get();
        launch.is_cooperative = shape.is_cooperative;
        launch.seed = self.seed;
        match self.device.borrow_mut().launch(self.module.kernel(name)?, &launch, arguments) {
            Err(refusal) if refusal.kind() == ErrorKind::InvalidLaunch => return Err(refusal.into()),
            outcome => self.fault.set(outcome.err()),
        }
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        std::io::stdout().write_all(&self.device.borrow_mut().take_printed())?;
        self.fault.take().map_or(Ok(()), |fault| Err(fault.into()))
    }
}
