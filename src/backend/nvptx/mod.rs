//! NVIDIA GPUs from `sm_70` on.
//!
//! Barriers and warp operations are LLVM intrinsics, which are `convergent`; `asm!` is not.
//! Accesses to writable memory are `asm!`, so that the compiler assumes nothing about a race.

#[cfg(not(target_feature = "sm_70"))]
compile_error!("threadgrid needs sm_70 or later: pass a flag such as `-Ctarget-cpu=sm_75` to rustc");

mod atomic;
mod entry;
pub mod hints;
mod memory;
mod print;
mod registers;
mod sync;
mod warp;

pub use atomic::fence;
pub use entry::*;
pub use memory::*;
pub use print::*;
pub use registers::*;
pub use sync::*;
pub use warp::*;

pub use super::device::{IS_GPU, begin_collective, check_alignment, fail, fma_f32, fma_f64, sqrt_f32, sqrt_f64};

/// What this backend's macros expand to.
pub mod exported {
    pub use super::{assume_block, report_panic};
    pub use crate::backend::device::{shared_array, trap};
    pub use crate::backend::notes;
}

#[cfg(target_feature = "sm_90")]
impl super::HasClusters for super::Hardware {}
impl super::HasNamedBarriers for super::Hardware {}
impl super::HasPrinting for super::Hardware {}

unsafe extern "C" {
    #[link_name = "llvm.nvvm.ex2.approx.f32"]
    pub safe fn exp2_f32(x: f32) -> f32;
    #[link_name = "llvm.nvvm.rsqrt.approx.f"]
    pub safe fn rsqrt_f32(x: f32) -> f32;
}
