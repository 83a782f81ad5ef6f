//! The NVIDIA driver, which is loaded at run time.

use std::ffi::{CString, c_void};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaContext, CudaStream, result, sys};

use crate::job::Shape;
use crate::module::Module;

pub struct Gpu {
    stream: Arc<CudaStream>,
    pub description: String,
    pub has_clusters: bool,
}

impl Gpu {
    pub fn open() -> Result<Self> {
        // SAFETY: loading the driver runs only its own initialisers.
        ensure!(unsafe { sys::is_culib_present() }, "there is no NVIDIA driver");
        let context = CudaContext::new(0)?;
        let (major, minor) = context.compute_capability()?;
        ensure!((major, minor) >= (7, 5), "the GPU is older than sm_75");
        let mut version = 0;
        // SAFETY: the pointer is to an `int`.
        unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
        let description = format!(
            "{} (sm_{major}{minor}, driver for CUDA {}.{})",
            context.name()?,
            version / 1000,
            version % 1000 / 10
        );
        Ok(Self { stream: context.default_stream(), description, has_clusters: major >= 9 })
    }

    /// Which of the two builds suits it.
    pub fn arch(&self) -> &'static str {
        if self.has_clusters { "sm_90" } else { "sm_75" }
    }

    pub fn memory_bytes(&self) -> Result<usize> {
        Ok(self.stream.context().total_mem()?)
    }

    pub fn try_a_copy(&self) -> Result<()> {
        self.stream.clone_htod(&[0_u8; 16])?;
        Ok(self.stream.synchronize()?)
    }

    /// Loads PTX or a fat binary, for the rest of the process.
    ///
    /// # Safety
    /// It was built from the same sources as this program, so its entries take their jobs' arguments.
    pub unsafe fn load(&self, path: &Path) -> Result<GpuModule> {
        let handle = result::module::load(CString::new(path.as_os_str().as_encoded_bytes())?);
        let handle = handle.with_context(|| format!("cannot load {}", path.display()))?;
        Ok(GpuModule { stream: self.stream.clone(), has_clusters: self.has_clusters, handle })
    }

    /// The mean milliseconds of some launches, by the GPU's own clock.
    pub fn time(&self, launches: u16, launch: impl Fn() -> Result<()>) -> Result<f32> {
        let mark = || self.stream.record_event(Some(sys::CUevent_flags::CU_EVENT_DEFAULT));
        // The clock starts behind a launch, so that the GPU is never waiting for the host.
        launch()?;
        let start = mark()?;
        (0..launches).try_for_each(|_| launch())?;
        Ok(start.elapsed_ms(&mark()?)? / f32::from(launches))
    }
}

pub struct GpuModule {
    stream: Arc<CudaStream>,
    has_clusters: bool,
    handle: sys::CUmodule,
}

impl Module for GpuModule {
    fn has_clusters(&self) -> bool {
        self.has_clusters
    }

    fn set_stack_bytes(&self, bytes: usize) -> Result<()> {
        Ok(self.stream.context().set_limit(sys::CUlimit::CU_LIMIT_STACK_SIZE, bytes)?)
    }

    fn upload(&self, contents: &[u8]) -> Result<u64> {
        // SAFETY: the new buffer has room for the contents, and no launch uses it yet.
        unsafe {
            let address = result::malloc_sync(contents.len().max(1))?;
            result::memcpy_htod_sync(address, contents)?;
            Ok(address)
        }
    }

    fn download(&self, address: u64, contents: &mut [u8]) -> Result<()> {
        // SAFETY: the driver checks the source, and writes only `contents`.
        Ok(unsafe { result::memcpy_dtoh_sync(contents, address) }?)
    }

    fn free(&self, address: u64) -> Result<()> {
        // SAFETY: the driver checks the address, and waits for the launches that use it.
        Ok(unsafe { result::free_sync(address) }?)
    }

    fn launch(&self, name: &str, shape: Shape, arguments: &[&[u8]]) -> Result<()> {
        // SAFETY: the module is never unloaded.
        let function = unsafe { result::module::get_function(self.handle, CString::new(name)?) }?;
        if shape.shared_bytes > 0 {
            // With the kernel's own arrays it may pass 48 KiB, which takes this opt-in.
            let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is live.
            unsafe { result::function::set_function_attribute(function, attribute, shape.shared_bytes.try_into()?) }?;
        }
        let mut pointers: Vec<_> = arguments.iter().map(|bytes| bytes.as_ptr().cast::<c_void>().cast_mut()).collect();
        let (grid, block, stream) = (shape.grid.into(), shape.block.into(), self.stream.cu_stream());
        let launch = if shape.is_cooperative { result::launch_cooperative_kernel } else { result::launch_kernel };
        // SAFETY: the caller of `load` vouches that each entry takes its job's arguments.
        Ok(unsafe { launch(function, grid, block, shape.shared_bytes as u32, stream, &mut pointers) }?)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }
}
