//! The CPU. A thread-local context stands in for the registers; `mock` and `sim` fill it.
#![cfg_attr(not(feature = "sim"), allow(dead_code))]

mod atomic;
pub mod context;
pub mod geometry;
pub mod global;
pub mod hook;
pub mod shared;
#[cfg(feature = "sim")]
pub mod switch;
mod sync;
pub mod unwritten;

/// The functions that every backend has.
pub mod portable {
    pub use super::context::{read, warp_size};
    pub use super::global::GlobalPointer;
    pub use super::hook::{check_alignment, fail, fence, print};
    pub use super::shared::{SharedPointer, SharedPointer as PeerPointer};
    pub use super::sync::*;
    use crate::backend::{Hardware, HasClusters, HasNamedBarriers, HasPrinting, IsHost};

    /// What this backend's macros expand to.
    pub mod exported {
        pub use crate::backend::host::shared::SharedPointer;
    }

    impl HasClusters for Hardware {}
    impl HasNamedBarriers for Hardware {}
    impl HasPrinting for Hardware {}
    impl IsHost for Hardware {}

    pub const IS_GPU: bool = false;

    /// For the baseline x86-64 that tests are built for, `mul_add` is a call, and most of a matmul's time.
    #[inline(always)]
    pub fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
        #[cfg(target_arch = "x86_64")]
        if std::is_x86_feature_detected!("fma") {
            let sum;
            // SAFETY: the processor has the instruction, which touches only these registers.
            unsafe {
                core::arch::asm!("vfmadd231ss {}, {}, {}", inout(xmm_reg) c => sum, in(xmm_reg) a, in(xmm_reg) b,
                    options(nomem, nostack, preserves_flags));
            }
            return sum;
        }
        core::hint::cold_path();
        a.mul_add(b, c)
    }

    #[inline]
    pub fn rsqrt_f32(x: f32) -> f32 {
        x.sqrt().recip()
    }

    macro_rules! from_std {
        ($($name:ident($($argument:ident),*): $float:ident::$method:ident;)*) => {$(
            #[inline]
            pub fn $name($($argument: $float),*) -> $float {
                $float::$method($($argument),*)
            }
        )*};
    }

    from_std! {
        fma_f64(a, b, c): f64::mul_add;
        sqrt_f32(x): f32::sqrt;
        sqrt_f64(x): f64::sqrt;
        exp2_f32(x): f32::exp2;
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __kernel_entry {
    ($($ignored:tt)*) => {};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __panic_handler {
    () => {};
}
