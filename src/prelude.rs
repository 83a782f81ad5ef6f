//! All that a kernel needs, for `use threadgrid::prelude::*`.
//!
//! It leaves out [`print!`](crate::print) and [`println!`](crate::println), which would clash with `std`'s.

pub use core::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

pub use crate::math::{Float, Word};
pub use crate::memory::{Floating, Integer, Number};
pub use crate::{
    Atomic, Bf16, Bf16x2, Cluster, Dim3, Element, F16, F16x2, Global, Global2D, GlobalNd, Group, Idx3, Input, Input2D,
    InputNd, LaneMask, Lanes, LaunchShared, Remapped, Shared, Shared2D, SharedNd, Thread, ThreadBlock, ThreadBlockGrid,
    Warp, X, Y, Z, element, fence, field, hint, index, kernel, math, panic_handler, scope, shared, warp_size,
};
