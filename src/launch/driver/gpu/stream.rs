//! One stream of a GPU: its memory, and which kernels may be to blame for a fault.

use core::fmt;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::{boxed::Box, format, string::String, vec::Vec};

use cudarc::driver::sys::{CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DriverError, result};

use crate::backend::host::lock;
use crate::launch::driver::contract::{Block, HOW_TO_FIND_THE_LINE, Memory};
use crate::launch::error::{Error, ErrorKind, Result};

/// The errors by which a driver tells of an earlier launch.
const FAULTS: [CUresult; 9] = [
    CUresult::CUDA_ERROR_ASSERT,
    CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
    CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUresult::CUDA_ERROR_INVALID_PC,
    CUresult::CUDA_ERROR_LAUNCH_FAILED,
    CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
    CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
];

pub struct Gpu {
    pub stream: Arc<CudaStream>,
    pub name: String,
    /// 90 for `sm_90`.
    pub architecture: u32,
    pub multiprocessors: usize,
    pub block_shared_bytes: usize,
    /// For each kernel, whether it has been launched since the stream was last seen to be idle.
    launched: Mutex<BTreeMap<String, Arc<AtomicBool>>>,
}

fn text(error: DriverError) -> String {
    let words = error.error_string().map(|words| words.to_string_lossy());
    format!("{} ({:?})", words.unwrap_or_default(), error.0)
}

fn unusable(error: DriverError) -> Error {
    Error::new(ErrorKind::Device, format_args!("cannot use the GPU: {}", text(error))).with_detail(error)
}

impl Gpu {
    /// How many there are.
    pub fn count() -> Result<usize> {
        // `cudarc` panics if there is no driver, and has a test for one only where it loads the driver itself.
        let names =
            [libloading::library_filename("cuda"), "libcuda.so.1".into(), libloading::library_filename("nvcuda")];
        // SAFETY: loading the driver runs only its own initialisers.
        let Some(_driver) = names.iter().find_map(|name| unsafe { libloading::Library::new(name) }.ok()) else {
            return Ok(0);
        };
        match CudaContext::device_count() {
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY)) => Ok(0),
            count => count.map(|count| count.unsigned_abs() as usize).map_err(unusable),
        }
    }

    pub fn open(ordinal: usize) -> Result<Self> {
        match Self::count()? {
            0 => Err(Error::new(ErrorKind::Device, "there is no NVIDIA GPU, or no driver for it")),
            count if ordinal >= count => {
                Err(Error::new(ErrorKind::Device, format_args!("there is no GPU {ordinal}: the last is {}", count - 1)))
            }
            _ => Self::on(CudaContext::new(ordinal).map_err(unusable)?.default_stream()),
        }
    }

    pub fn on(stream: Arc<CudaStream>) -> Result<Self> {
        let context = stream.context();
        if stream.cu_stream() == context.per_thread_stream().cu_stream() {
            let problem = "a device needs one order of launches, and the per-thread stream has one for each thread";
            return Err(Error::new(ErrorKind::Device, format_args!("{problem}\nhelp: use `new_stream`")));
        }
        let attribute = |attribute| context.attribute(attribute).map(|value| value.unsigned_abs() as usize);
        let (major, minor) = context.compute_capability().map_err(unusable)?;
        Ok(Self {
            name: context.name().map_err(unusable)?,
            architecture: (10 * major + minor).unsigned_abs(),
            multiprocessors: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
                .map_err(unusable)?,
            block_shared_bytes: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
                .map_err(unusable)?,
            launched: Mutex::default(),
            stream,
        })
    }

    /// The flag that each launch of this kernel sets.
    pub(super) fn launched_flag(&self, kernel: &str) -> Arc<AtomicBool> {
        lock(&self.launched).entry(kernel.into()).or_default().clone()
    }

    /// An error of this kind, unless the driver is telling of an earlier launch.
    #[cold]
    pub(super) fn explain(&self, error: DriverError, kind: ErrorKind, attempt: impl fmt::Display) -> Error {
        if !FAULTS.contains(&error.0) {
            let kind = if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY { ErrorKind::OutOfMemory } else { kind };
            return Error::new(kind, format_args!("{attempt}: {}", text(error))).with_detail(error);
        }
        let launched = lock(&self.launched);
        let suspects: Vec<_> =
            launched.iter().filter(|(_, flag)| flag.load(Relaxed)).map(|(name, _)| format!("`{name}`")).collect();
        let culprit = match &suspects[..] {
            [] => "a kernel that was launched elsewhere in this context".into(),
            [kernel] => format!("kernel {kernel}"),
            kernels => format!("one of the kernels {}", kernels.join(", ")),
        };
        let note = "note: a failed check or a panic traps, and the GPU's context can then do nothing more";
        let message = format!("{culprit} failed: {}\n{note}\n{HOW_TO_FIND_THE_LINE}", text(error));
        Error::new(ErrorKind::Fault, message).with_detail(error)
    }

    pub fn synchronize(&self) -> Result {
        self.stream.synchronize().map_err(|error| self.explain(error, ErrorKind::Device, "cannot wait for the GPU"))?;
        lock(&self.launched).values().for_each(|flag| flag.store(false, Relaxed));
        Ok(())
    }

    /// It waits, since a copy of pinned memory would otherwise outlast its borrow.
    fn copy(&self, start: impl FnOnce() -> core::result::Result<(), DriverError>) -> Result {
        let started = self.stream.context().bind_to_thread().and_then(|()| start());
        started.map_err(|error| self.explain(error, ErrorKind::Device, "cannot copy"))?;
        // Not through the stream's own method, which returns at once if an unrelated error has been recorded.
        // SAFETY: the stream is live.
        _ = unsafe { result::stream::synchronize(self.stream.cu_stream()) };
        self.synchronize()
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // With its last stream `cudarc` stops waiting for events, those of this stream's launches included.
        if Arc::strong_count(&self.stream) == 1 && !self.stream.cu_stream().is_null() {
            self.stream.context().record_err(self.stream.synchronize());
        }
    }
}

struct GpuBlock(CudaSlice<u8>);

impl Drop for GpuBlock {
    fn drop(&mut self) {
        // `cudarc` frees on the default stream of whichever context this thread has.
        // SAFETY: the slice keeps its context alive.
        _ = unsafe { result::ctx::set_current(self.0.context().cu_ctx()) };
    }
}

impl Memory for Gpu {
    fn allocate(&self, bytes: usize) -> Result<Block> {
        let owner = self.stream.alloc_zeros::<u8>(bytes);
        let owner = owner
            .map_err(|error| self.explain(error, ErrorKind::Device, format_args!("cannot allocate {bytes} bytes")))?;
        let address = owner.device_ptr(&self.stream).0;
        Ok(Block { address, _owner: Box::new(GpuBlock(owner)) })
    }

    unsafe fn write(&self, address: u64, contents: &[u8]) -> Result {
        // SAFETY: the caller vouches for the destination, and the source stays borrowed until the copy has ended.
        self.copy(|| unsafe { result::memcpy_htod_async(address, contents, self.stream.cu_stream()) })
    }

    unsafe fn read(&self, address: u64, contents: &mut [u8]) -> Result {
        // SAFETY: the caller vouches for the source, and the destination stays borrowed until the copy has ended.
        self.copy(|| unsafe { result::memcpy_dtoh_async(contents, address, self.stream.cu_stream()) })
    }
}
