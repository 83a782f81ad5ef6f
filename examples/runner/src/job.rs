//! One launch, described so that the simulator or a GPU can run it.

use std::fmt::Debug;

use anyhow::{Context, Result};
use cudarc::driver::DeviceRepr;
use threadgrid::{Dim3, Element, Global, Target, sim};

pub trait Value: Element + DeviceRepr + Debug + PartialEq {
    /// Whether it differs from `other` by at most this fraction. Integers must be equal.
    fn near(self, other: Self, _tolerance: f32) -> bool {
        self == other
    }
}

impl Value for u8 {}
impl Value for u16 {}
impl Value for u32 {}
impl Value for u64 {}
impl Value for f32 {
    fn near(self, other: Self, tolerance: f32) -> bool {
        (self - other).abs() <= tolerance * other.abs()
    }
}

/// Describes the first place at which `output` is not near `expected`.
pub fn difference<T: Value>(output: &[T], expected: &[T], tolerance: f32) -> Option<String> {
    assert_eq!(output.len(), expected.len());
    let wrong = output.iter().zip(expected).position(|(got, want)| !got.near(*want, tolerance))?;
    Some(format!("WRONG: element {wrong} is {:?}, not {:?}", output[wrong], expected[wrong]))
}

/// One C parameter.
#[derive(Clone)]
pub enum Argument {
    /// A pointer to that input.
    Input(usize),
    /// A pointer to the output.
    Output,
    /// The bytes of a value, and their number. Whole words, so that the driver may read it as any type.
    Value(Vec<std::mem::MaybeUninit<u64>>, usize),
    /// What the twins' kernel `ENTRY_layout` makes of these extents and strides.
    TwinLayout([Vec<u64>; 2]),
}

pub fn value<T: Copy>(value: T) -> Argument {
    let mut words = vec![std::mem::MaybeUninit::uninit(); size_of::<T>().div_ceil(8)];
    // SAFETY: the words have room for a `T`.
    unsafe { words.as_mut_ptr().cast::<T>().write_unaligned(value) };
    Argument::Value(words, size_of::<T>())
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
}

impl Shape {
    pub fn new(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Self {
        Self { grid: grid.into(), block: block.into(), cluster: 1.into(), shared_bytes: 0 }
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

pub struct Job<'a, I, O> {
    pub shape: Shape,
    pub inputs: &'a [&'a [I]],
    /// What the output holds before the launch.
    pub output: &'a [O],
    pub entry: Entry,
    /// The same call, for the simulator.
    pub kernel: &'a (dyn Fn(Global<O>) + Sync),
    pub twins: Vec<Entry>,
    pub reference: &'a dyn Fn() -> Vec<O>,
    pub tolerance: f32,
}

impl<I, O: Value> Job<'_, I, O> {
    pub fn simulate(&self, target: Target) -> Result<Vec<O>> {
        let mut output = self.output.to_vec();
        let (out, kernel) = (Global::new(&mut output), self.kernel);
        self.shape.simulate(target).run(|| kernel(out)).with_context(|| format!("in {}", self.entry.name))?;
        Ok(output)
    }
}

pub trait Visitor {
    fn visit<I: Value, O: Value>(&mut self, job: &Job<'_, I, O>) -> Result<()>;
}
