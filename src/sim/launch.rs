use core::num::NonZero;

use super::Report;
use super::exec::pass;
use crate::backend::host::geometry::Geometry;
use crate::sim::exec::position::Position;
use crate::sim::plan::Plan;
use crate::{Dim3, Target};

/// A checked launch of `grid` blocks of `block` threads, on an NVIDIA GPU.
pub fn launch(grid: impl Into<Dim3>, block: impl Into<Dim3>) -> Launch {
    Launch {
        geometry: Geometry::new(grid.into(), block.into()),
        shared_bytes: 0,
        checked: true,
        cores: None,
        stack_size: 256 << 10,
        memory_limit: 4 << 30,
        spin_limit: 1 << 23,
    }
}

/// A launch to run, from [`launch`].
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing happens until `run`"]
pub struct Launch {
    pub(super) geometry: Geometry,
    pub(super) shared_bytes: usize,
    pub(super) checked: bool,
    pub(super) cores: Option<NonZero<usize>>,
    pub(super) stack_size: usize,
    pub(super) memory_limit: usize,
    pub(super) spin_limit: u64,
}

impl Launch {
    /// Groups the blocks into clusters of this shape.
    pub fn cluster(mut self, cluster: impl Into<Dim3>) -> Self {
        self.geometry.cluster = cluster.into();
        self
    }

    /// Uses the warp size and the limits of another GPU.
    pub fn target(mut self, target: Target) -> Self {
        self.geometry.target = target;
        self
    }

    /// Gives each block this much [`LaunchShared`](crate::LaunchShared) memory.
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Does not look for races, uninitialised reads or absent cluster peers, which is several times
    /// faster. Every other fault is still reported.
    pub fn unchecked(self) -> Self {
        Self { checked: false, ..self }
    }

    /// Uses at most this many cores. Zero, the default, means all.
    pub fn cores(self, cores: usize) -> Self {
        Self { cores: NonZero::new(cores), ..self }
    }

    /// Gives each GPU thread a stack of this many bytes: from 64 KiB to 1 GiB, and 256 KiB by default.
    ///
    /// A kernel that overruns it hits a guard page, and the process aborts with a message.
    pub fn stack_size(self, bytes: usize) -> Self {
        Self { stack_size: bytes, ..self }
    }

    /// Stops a launch once the checker's record of global memory exceeds this; 4 GiB by default.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Reports a deadlock after this many repeated polls of atomics, during which no atomic changed
    /// and no thread finished; 2^23 by default.
    pub fn spin_limit(self, polls: u64) -> Self {
        Self { spin_limit: polls, ..self }
    }

    /// Calls `kernel` once for each thread of the launch.
    ///
    /// If a checked launch has a fault, its threads may run a second time, in order, so that the
    /// report is always the same. Its `Global`s are rewound for that; other side effects are not.
    ///
    /// # Errors
    /// If the launch is illegal, or the kernel has a [`Fault`](super::Fault). What its `Global`s then
    /// hold is unspecified.
    pub fn run(self, kernel: impl Fn() + Sync) -> Result<(), Report> {
        // The loop over threads is compiled with the kernel, which can then be inlined into it.
        pass::run(&Plan::new(self)?, &|position: &Position<'_>| position.start_threads(&kernel))
    }
}
