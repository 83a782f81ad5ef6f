//! One launch, described so that the simulator, the emulator or a GPU can run it.

use anyhow::{Context, Result};
pub use bytemuck::cast_slice as bytes;
use threadgrid::index::{IndexMap, Pitched};
use threadgrid::{Dim3, Global, Target, sim};

use crate::value::{Tolerance, Value};

/// One C parameter.
#[derive(Clone)]
pub enum Argument {
    /// A pointer to that input.
    Input(usize),
    /// A pointer to that output.
    Output(usize),
    Value(Vec<u8>),
    /// What the twins' kernel `ENTRY_layout` makes of these extents and strides.
    TwinLayout([Vec<u64>; 2]),
}

/// The first output.
pub const OUT: Argument = Argument::Output(0);

/// # Safety
/// The type has no padding.
pub unsafe trait Unpadded: Copy {}

macro_rules! unpadded {
    ($($type:ty),*) => {$(
        // SAFETY: it is a number, or a C struct of numbers of one width.
        unsafe impl Unpadded for $type {}
    )*};
}
unpadded!(u32, u64, usize, f32, Pitched, IndexMap<u32, 5>, IndexMap<u64, 5>);

pub fn value<T: Unpadded>(value: T) -> Argument {
    // SAFETY: with no padding, every byte is initialised.
    Argument::Value(unsafe { std::slice::from_raw_parts((&raw const value).cast(), size_of::<T>()) }.to_vec())
}

pub struct Entry {
    pub name: &'static str,
    pub arguments: Vec<Argument>,
}

pub fn entry<const N: usize>(name: &'static str, arguments: [Argument; N]) -> Entry {
    Entry { name, arguments: arguments.into() }
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    pub cluster: Dim3,
    pub shared_bytes: usize,
    pub is_cooperative: bool,
}

impl Shape {
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self { grid: grid.into(), block: block.into(), cluster: 1.into(), shared_bytes: 0, is_cooperative: false }
    }

    /// Enough blocks of 256 for `len` threads.
    pub fn line(len: usize) -> Self {
        Self::new(len.div_ceil(256) as u32, 256)
    }

    pub fn threads(self) -> usize {
        self.grid.size() * self.block.size()
    }

    pub fn simulate(self, target: Target) -> sim::Launch {
        sim::launch(self.grid, self.block).cluster(self.cluster).shared_bytes(self.shared_bytes).target(target)
    }
}

/// A call of a kernel on the host, given its only output.
pub type HostKernel<'a, O> = &'a (dyn Fn(Global<O>) + Sync);

pub struct Job<'a, O> {
    pub shape: Shape,
    pub inputs: &'a [&'a [u8]],
    /// What the outputs hold before the launch.
    pub outputs: &'a [&'a [O]],
    pub entry: Entry,
    /// The same call, if the simulator runs it.
    pub kernel: Option<HostKernel<'a, O>>,
    pub twins: Vec<Entry>,
    /// The outputs, one after another.
    pub reference: &'a dyn Fn() -> Vec<O>,
    pub tolerance: Tolerance,
}

impl<O: Value> Job<'_, O> {
    pub fn needs_clusters(&self) -> bool {
        self.shape.cluster.size() > 1
    }

    pub fn simulate(&self, target: Target) -> Result<Vec<O>> {
        let mut output = self.outputs.concat();
        let (out, kernel) = (Global::new(&mut output), self.kernel.context("it has no call for the simulator")?);
        self.shape.simulate(target).run(|| kernel(out)).with_context(|| format!("in {}", self.entry.name))?;
        Ok(output)
    }
}

pub trait Visitor {
    fn visit<O: Value>(&mut self, job: &Job<'_, O>) -> Result<()>;
}
