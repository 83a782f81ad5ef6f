//! Launches jobs through the NVIDIA driver, which is loaded at run time.

use std::ffi::{CString, c_void};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result, sys};

use crate::job::{Argument, Entry, Job, Shape, Value, entry};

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

    /// Loads PTX or a fat binary, for the rest of the process.
    pub fn load(&self, path: &Path) -> Result<Module<'_>> {
        let handle = result::module::load(CString::new(path.as_os_str().as_encoded_bytes())?);
        Ok(Module { gpu: self, handle: handle.with_context(|| format!("cannot load {}", path.display()))? })
    }
}

pub struct Module<'a> {
    pub gpu: &'a Gpu,
    handle: sys::CUmodule,
}

/// A launch whose buffers are on the GPU.
pub struct Prepared<'a, I, O> {
    stream: &'a Arc<CudaStream>,
    name: &'static str,
    function: sys::CUfunction,
    shape: Shape,
    /// Each a [`Argument::Value`].
    arguments: Vec<Argument>,
    _inputs: Vec<CudaSlice<I>>,
    output: CudaSlice<O>,
}

impl Module<'_> {
    pub fn prepare<I: Value, O: Value>(&self, job: &Job<'_, I, O>, entry: &Entry) -> Result<Prepared<'_, I, O>> {
        self.upload(entry, entry.name, job.shape, job.inputs, job.output)
    }

    fn upload<I: Value, O: Value>(
        &self,
        entry: &Entry,
        symbol: &str,
        shape: Shape,
        inputs: &[&[I]],
        output: &[O],
    ) -> Result<Prepared<'_, I, O>> {
        let stream = &self.gpu.stream;
        // SAFETY: the module is never unloaded.
        let function =
            unsafe { result::module::get_function(self.handle, CString::new(symbol)?) }.context(symbol.to_owned())?;
        let inputs = inputs.iter().map(|input| stream.clone_htod(*input)).collect::<Result<Vec<_>, _>>()?;
        let output = stream.clone_htod(output)?;
        let resolve = |argument: &Argument| match argument {
            Argument::Input(nth) => Ok(crate::job::value(inputs[*nth].device_ptr(stream).0)),
            Argument::Output => Ok(crate::job::value(output.device_ptr(stream).0)),
            Argument::Value(..) => Ok(argument.clone()),
            Argument::TwinLayout(axes) => self.twin_layout(symbol, axes),
        };
        let arguments = entry.arguments.iter().map(resolve).collect::<Result<_>>()?;
        Ok(Prepared { stream, name: entry.name, function, shape, arguments, _inputs: inputs, output })
    }

    fn twin_layout(&self, twin: &str, [extents, strides]: &[Vec<u64>; 2]) -> Result<Argument> {
        // More than any layout needs; the driver copies only the parameter's own size.
        const ROOM: [u64; 64] = [0; 64];
        let call = entry("a twin's layout", [Argument::Input(0), Argument::Input(1), Argument::Output]);
        let words =
            self.upload(&call, &format!("{twin}_layout"), Shape::new(1, 1), &[extents, strides], &ROOM)?.output()?;
        Ok(Argument::Value(words.into_iter().map(std::mem::MaybeUninit::new).collect(), size_of_val(&ROOM)))
    }
}

impl<I, O: Value> Prepared<'_, I, O> {
    fn launch(&self) -> Result<()> {
        let address = |argument: &Argument| match argument {
            Argument::Value(words, _) => words.as_ptr().cast::<c_void>().cast_mut(),
            _ => unreachable!("`upload` resolved it"),
        };
        let (mut pointers, Shape { grid, block, shared_bytes, .. }): (Vec<_>, _) =
            (self.arguments.iter().map(address).collect(), self.shape);
        // SAFETY: a job's arguments are those of its entry, and its buffers have the sizes that they give.
        unsafe {
            result::launch_kernel(
                self.function,
                grid.into(),
                block.into(),
                shared_bytes as u32,
                self.stream.cu_stream(),
                &mut pointers,
            )
        }
        .with_context(|| format!("cannot launch {}", self.name))
    }

    /// Launches once, and fetches the result.
    pub fn output(&self) -> Result<Vec<O>> {
        self.launch()?;
        self.stream.synchronize().with_context(|| format!("{} failed", self.name))?;
        let output = self.stream.clone_dtoh(&self.output)?;
        self.stream.synchronize()?;
        Ok(output)
    }

    /// The mean milliseconds of some launches, by the GPU's own clock.
    pub fn time(&self, launches: u16) -> Result<f32> {
        let mark = || self.stream.record_event(Some(sys::CUevent_flags::CU_EVENT_DEFAULT));
        // The clock starts behind a launch, so that the GPU is never waiting for the host.
        self.launch()?;
        let start = mark()?;
        (0..launches).try_for_each(|_| self.launch())?;
        Ok(start.elapsed_ms(&mark()?)? / f32::from(launches))
    }
}
