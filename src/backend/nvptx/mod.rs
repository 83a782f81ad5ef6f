//! NVIDIA GPUs from `sm_70` on.
//!
//! Barriers and warp operations are LLVM intrinsics, which are `convergent`; `asm!` is not.
//! Accesses to writable memory are `asm!`, so that the compiler assumes nothing about a race.

#[cfg(not(target_feature = "sm_70"))]
compile_error!("threadgrid needs sm_70 or later: pass a flag such as `-Ctarget-cpu=sm_75` to rustc");

/// The result of assembly that only computes it: the text, the result's class and type, and the operands.
macro_rules! pure {
    ($text:expr, $class:ident: $type:ty $(, $operand_class:ident $operand:expr)*) => {{
        let result: $type;
        // SAFETY: it touches only these registers.
        unsafe { core::arch::asm!($text, out($class) result, $(in($operand_class) $operand,)* options(pure, nomem, nostack)) };
        result
    }};
}

mod arithmetic;
mod atomic;
mod entry;
mod grid;
mod halves;
pub mod hints;
mod memory;
mod print;
mod registers;
mod sync;
mod warp;

pub use arithmetic::*;
pub use atomic::fence;
pub use entry::*;
pub use grid::*;
pub use halves::*;
pub use memory::*;
pub use print::*;
pub use registers::*;
pub use sync::*;
pub use warp::*;

pub use super::device::arithmetic::*;
pub use super::device::{IS_GPU, begin_collective, check_alignment, fail};

/// What this backend's macros expand to.
pub mod exported {
    pub use super::{assume_block, report_panic};
    pub use crate::backend::device::{shared_array, trap};
    pub use crate::backend::notes;
}

#[cfg(target_feature = "sm_90")]
impl super::HasClusters for super::Hardware {}
impl super::HasGridBarrier for super::Hardware {}
impl super::HasNamedBarriers for super::Hardware {}
impl super::HasPrinting for super::Hardware {}
