//! What a host program sees: memory, modules and launches.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, ErrorKind, Result};
use crate::memory::{Memory, UNWRITTEN};
use crate::profile::{Profile, Recorder};
use crate::program::Kernel;
use crate::{Launch, decode, exec, syntax};

/// An emulated GPU. A launch runs to its end on the calling thread.
pub struct Device {
    /// Ties a module to the device that holds its variables.
    identity: u64,
    memory: Memory,
    printed: Vec<u8>,
}

/// The kernels of one PTX text, loaded on one [`Device`].
pub struct Module {
    kernels: Vec<Kernel>,
    architecture: u32,
}

impl Module {
    /// The kernel of this name.
    ///
    /// # Errors
    /// If there is none.
    pub fn kernel(&self, name: &str) -> Result<&Kernel> {
        let found = self.kernels.iter().find(|kernel| kernel.name() == name);
        found.ok_or_else(|| Error::new(ErrorKind::NoSuchKernel, format_args!("the module has no kernel `{name}`")))
    }

    /// Every kernel, in the order of the text.
    #[must_use]
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The number in its `.target`: 90 for `sm_90`.
    #[must_use]
    pub fn architecture(&self) -> u32 {
        self.architecture
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::new()
    }
}

impl Device {
    /// A device with no buffers.
    #[must_use]
    pub fn new() -> Self {
        static NEXT_IDENTITY: AtomicU64 = AtomicU64::new(0);
        Self { identity: NEXT_IDENTITY.fetch_add(1, Ordering::Relaxed), memory: Memory::default(), printed: Vec::new() }
    }

    /// Decodes all of `ptx`, and allocates its variables.
    ///
    /// # Errors
    /// If any of it is malformed or unknown, whether or not it would run.
    pub fn load(&mut self, ptx: &str) -> Result<Module> {
        let mut load = || -> Result<_> {
            let module = syntax::parse(ptx)?;
            let kernels = decode::link(&module, ptx, self.identity, &mut self.memory)?;
            Ok(Module { kernels, architecture: module.architecture })
        };
        load().map_err(|error| error.quoting(ptx))
    }

    /// The address of a new buffer, which holds arbitrary bytes.
    ///
    /// # Errors
    /// If it takes the device's buffers past 16 GiB, or the host has no room.
    pub fn allocate(&mut self, len: usize) -> Result<u64> {
        self.memory.allocate(len, UNWRITTEN, false)
    }

    /// The address of a new buffer with these contents.
    ///
    /// # Errors
    /// As for [`allocate`](Self::allocate).
    pub fn upload(&mut self, contents: &[u8]) -> Result<u64> {
        let address = self.allocate(contents.len())?;
        self.bytes_mut(address, contents.len())?.copy_from_slice(contents);
        Ok(address)
    }

    /// Frees a buffer.
    ///
    /// # Errors
    /// If none starts at `address`.
    pub fn free(&mut self, address: u64) -> Result<()> {
        self.memory.free(address)
    }

    /// Part of a buffer.
    ///
    /// # Errors
    /// If no buffer has all of it.
    pub fn bytes(&self, address: u64, len: usize) -> Result<&[u8]> {
        self.memory.bytes(address, len)
    }

    /// Part of a buffer, to write.
    ///
    /// # Errors
    /// If no buffer has all of it.
    pub fn bytes_mut(&mut self, address: u64, len: usize) -> Result<&mut [u8]> {
        Ok(self.memory.bytes_mut(address, len)?.0)
    }

    /// Runs `kernel`, given the bytes of each of its parameters.
    ///
    /// # Errors
    /// If the launch does not fit the kernel, or at the first fault. Memory keeps what was written until then.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch, arguments: &[&[u8]]) -> Result<()> {
        self.run(kernel, launch, arguments, None)
    }

    /// The same, and adds what each source line's accesses cost to `profile`.
    ///
    /// # Errors
    /// As for [`launch`](Self::launch). Nothing is then added.
    pub fn profile(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        arguments: &[&[u8]],
        profile: &mut Profile,
    ) -> Result<()> {
        let mut recorder = Recorder::new(&kernel.program);
        self.run(kernel, launch, arguments, Some(&mut recorder))?;
        recorder.add_to(profile, kernel);
        Ok(())
    }

    fn run(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        arguments: &[&[u8]],
        recorder: Option<&mut Recorder>,
    ) -> Result<()> {
        if kernel.program.device != self.identity {
            let message = format!("cannot launch `{}`: it was loaded on another device", kernel.name());
            return Err(Error::new(ErrorKind::InvalidLaunch, message));
        }
        launch.check(kernel, arguments)?;
        // Its size, and then the barrier's counter.
        let workspace = launch.is_cooperative.then(|| self.upload(&8_u64.to_le_bytes())).transpose()?;
        let launch = Launch { grid_workspace: workspace.unwrap_or(0), ..launch.clone() };
        let outcome = exec::run(kernel, &launch, arguments, &mut self.memory, &mut self.printed, recorder);
        workspace.map_or(Ok(()), |address| self.free(address))?;
        outcome.map_err(|error| error.quoting(&kernel.program.ptx).traced(&kernel.program.source_map))
    }

    /// What kernels have printed since the last call.
    pub fn take_printed(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.printed)
    }
}
