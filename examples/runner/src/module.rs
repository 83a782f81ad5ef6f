//! Runs jobs from a module of compiled kernels, on whichever device has loaded it.

use anyhow::{Context, Result};

use crate::job::{Argument, Entry, Job, OUT, Shape, bytes, entry};
use crate::value::Value;

/// Formatting needs several times the driver's default stack, and `ptxas` cannot tell the driver so.
pub const FORMATTING_STACK_BYTES: usize = 16 << 10;

pub trait Module {
    fn has_clusters(&self) -> bool;
    fn set_stack_bytes(&self, bytes: usize) -> Result<()>;
    fn upload(&self, contents: &[u8]) -> Result<u64>;
    fn download(&self, address: u64, contents: &mut [u8]) -> Result<()>;
    fn free(&self, address: u64) -> Result<()>;
    /// Fails if the launch is refused.
    fn launch(&self, name: &str, shape: Shape, arguments: &[&[u8]]) -> Result<()>;
    /// Fails if a kernel has failed.
    fn synchronize(&self) -> Result<()>;
}

/// A launch whose buffers are on the device.
pub struct Prepared<'a> {
    module: &'a dyn Module,
    name: String,
    shape: Shape,
    arguments: Vec<Vec<u8>>,
    /// Each address and size.
    inputs: Vec<(u64, usize)>,
    outputs: Vec<(u64, usize)>,
}

impl<'a> Prepared<'a> {
    pub fn new<O: Value>(module: &'a dyn Module, job: &Job<'_, O>, entry: &Entry) -> Result<Self> {
        let outputs: Vec<_> = job.outputs.iter().map(|output| bytes(output)).collect();
        Self::from_parts(module, entry.name, job.shape, &entry.arguments, job.inputs, &outputs)
    }

    pub fn from_parts(
        module: &'a dyn Module,
        name: &str,
        shape: Shape,
        arguments: &[Argument],
        inputs: &[&[u8]],
        outputs: &[&[u8]],
    ) -> Result<Self> {
        let upload = |buffers: &[&[u8]]| -> Result<Vec<_>> {
            buffers.iter().map(|contents| Ok((module.upload(contents)?, contents.len()))).collect()
        };
        let (inputs, outputs) = (upload(inputs)?, upload(outputs)?);
        let resolve = |argument: &Argument| match argument {
            Argument::Input(nth) => Ok(inputs[*nth].0.to_ne_bytes().into()),
            Argument::Output(nth) => Ok(outputs[*nth].0.to_ne_bytes().into()),
            Argument::Value(bytes) => Ok(bytes.clone()),
            Argument::TwinLayout(axes) => twin_layout(module, name, axes),
        };
        let arguments = arguments.iter().map(resolve).collect::<Result<_>>()?;
        Ok(Self { module, name: name.into(), shape, arguments, inputs, outputs })
    }

    pub fn launch(&self) -> Result<()> {
        let arguments: Vec<_> = self.arguments.iter().map(Vec::as_slice).collect();
        self.module.launch(&self.name, self.shape, &arguments).with_context(|| format!("cannot launch {}", self.name))
    }

    /// Launches once, and fetches the outputs, one after another.
    pub fn run<O: Value>(&self) -> Result<Vec<O>> {
        self.launch()?;
        self.module.synchronize().with_context(|| format!("{} failed", self.name))?;
        let mut outputs = Vec::new();
        for &(address, size) in &self.outputs {
            let start = outputs.len();
            outputs.resize(start + size / size_of::<O>(), O::zeroed());
            self.module.download(address, bytemuck::cast_slice_mut(&mut outputs[start..]))?;
        }
        Ok(outputs)
    }
}

impl Drop for Prepared<'_> {
    fn drop(&mut self) {
        for &(address, _) in self.inputs.iter().chain(&self.outputs) {
            // After a fault a driver refuses every call, and that fault has been reported.
            _ = self.module.free(address);
        }
    }
}

fn twin_layout(module: &dyn Module, twin: &str, [extents, strides]: &[Vec<u64>; 2]) -> Result<Vec<u8>> {
    // More than any layout needs. The kernel also says how much it took.
    const ROOM: [u32; 128] = [0; 128];
    let call = entry("a twin's layout", [Argument::Input(0), Argument::Input(1), Argument::Output(1), OUT]);
    let (inputs, outputs) = ([bytes(extents), bytes(strides)], [bytes(&[0_u32]), bytes(&ROOM)]);
    let name = format!("{twin}_layout");
    let words =
        Prepared::from_parts(module, &name, Shape::new(1, 1), &call.arguments, &inputs, &outputs)?.run::<u32>()?;
    Ok(bytes(&words[1..])[..words[0] as usize].to_vec())
}
