use core::fmt;
use std::{boxed::Box, env, sync::Arc};

use cudarc::driver::CudaStream;
use threadgrid_emulator::Profile;

use super::driver::Memory;
use super::driver::{emulator::Emulator, gpu::Gpu, sim::Sim};
use super::error::{Error, ErrorKind, Result};
use crate::backend::host::lock;
use crate::sim;

const CHOICE: &str = "THREADGRID_DEVICE";

/// What runs the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// An NVIDIA GPU runs the PTX.
    Gpu,
    /// The simulator runs the Rust, and checks it.
    Sim,
    /// The emulator runs the PTX.
    Emulator,
}

pub(super) enum Driver {
    Gpu(Gpu),
    Sim(Sim),
    Emulator(Emulator),
}

/// A place for buffers and launches, which take effect in order. A clone is the same device, and `Display` names it.
#[derive(Clone)]
pub struct Device(pub(super) Arc<Driver>);

impl Device {
    /// The first GPU if there is one, and otherwise `sim`.
    ///
    /// The environment variable `THREADGRID_DEVICE` overrules that with `gpu`, `sim` or `emulator`.
    ///
    /// # Errors
    /// If there is a GPU that cannot be used, or the variable names something that is not there.
    pub fn new() -> Result<Self> {
        match &*env::var_os(CHOICE).unwrap_or_default().to_string_lossy() {
            "" if Gpu::count()? == 0 => Ok(Self::sim()),
            "" | "gpu" => Self::gpu(0),
            "sim" => Ok(Self::sim()),
            "emulator" => Ok(Self::emulator()),
            other => Err(Error::new(
                ErrorKind::Device,
                format_args!("{CHOICE} is {other:?}, but must be `gpu`, `sim` or `emulator`"),
            )),
        }
    }

    /// The default stream of this GPU's primary context.
    ///
    /// # Errors
    /// If there is no such GPU, or it cannot be used.
    pub fn gpu(ordinal: usize) -> Result<Self> {
        Ok(Self(Arc::new(Driver::Gpu(Gpu::open(ordinal)?))))
    }

    /// A stream of an existing `cudarc` program. Launches then take any of its context's slices and views, and are
    /// ordered with other streams by `cudarc`'s own events.
    ///
    /// # Errors
    /// If the driver fails, or it is the per-thread stream.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self> {
        Ok(Self(Arc::new(Driver::Gpu(Gpu::on(stream)?))))
    }

    /// The simulator, with its checker on.
    #[must_use]
    pub fn sim() -> Self {
        Self::sim_with(|launch| launch)
    }

    /// The simulator, with a change to each launch, such as [`sim::Launch::unchecked`].
    pub fn sim_with(adjust: impl Fn(sim::Launch) -> sim::Launch + Send + Sync + 'static) -> Self {
        Self(Arc::new(Driver::Sim(Sim(Box::new(adjust)))))
    }

    /// The emulator, with an H100's limits.
    #[must_use]
    pub fn emulator() -> Self {
        Self::emulator_with(|_| {})
    }

    /// The emulator, with a change to each launch, such as to its seed.
    pub fn emulator_with(adjust: impl Fn(&mut threadgrid_emulator::Launch) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Driver::Emulator(Emulator::new(Box::new(adjust)))))
    }

    /// Which it is.
    #[must_use]
    pub fn kind(&self) -> DeviceKind {
        match *self.0 {
            Driver::Gpu(_) => DeviceKind::Gpu,
            Driver::Sim(_) => DeviceKind::Sim,
            Driver::Emulator(_) => DeviceKind::Emulator,
        }
    }

    /// Its stream, if it is a GPU.
    #[inline]
    #[must_use]
    pub fn stream(&self) -> Option<&Arc<CudaStream>> {
        if let Driver::Gpu(gpu) = &*self.0 { Some(&gpu.stream) } else { None }
    }

    /// Waits for all its launches.
    ///
    /// # Errors
    /// If one has failed on a GPU. The other devices report that from the launch itself.
    pub fn synchronize(&self) -> Result {
        if let Driver::Gpu(gpu) = &*self.0 { gpu.synchronize() } else { Ok(()) }
    }

    /// What each source line's memory accesses cost, over all of this device's launches while `work` runs. A profile
    /// that is taken within another keeps its launches to itself.
    ///
    /// For lines of Rust and not of PTX, build the kernels with `.line_info(true)`.
    ///
    /// # Errors
    /// If `work` fails, or the device is not the emulator.
    pub fn profile<E: From<Error>>(
        &self,
        work: impl FnOnce() -> core::result::Result<(), E>,
    ) -> core::result::Result<Profile, E> {
        let Driver::Emulator(emulator) = &*self.0 else {
            return Err(
                Error::new(ErrorKind::Device, format_args!("{self} gives no profile: use `Device::emulator`")).into()
            );
        };
        let outer = lock(&emulator.profile).replace(Profile::default());
        let outcome = work();
        let profile = core::mem::replace(&mut *lock(&emulator.profile), outer);
        outcome.map(|()| profile.unwrap_or_default())
    }

    pub(super) fn memory(&self) -> &dyn Memory {
        match &*self.0 {
            Driver::Gpu(gpu) => gpu,
            Driver::Sim(sim) => sim,
            Driver::Emulator(emulator) => emulator,
        }
    }

    /// Whether the two have the same memory, and one order of launches.
    #[inline]
    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.stream().is_some() && self.stream() == other.stream()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Driver::Gpu(gpu) => write!(f, "{} (sm_{})", gpu.name, gpu.architecture),
            Driver::Sim(_) => f.write_str("the simulator"),
            Driver::Emulator(_) => f.write_str("the emulator"),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
