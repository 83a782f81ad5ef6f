//! Float functions that `core` lacks on stable Rust.

use crate::backend::{Backend, Hardware};
use crate::sealed::Sealed;

/// `f32` or `f64`.
pub trait Float: Copy + Sealed {
    #[doc(hidden)]
    const FMA: fn(Self, Self, Self) -> Self;
    #[doc(hidden)]
    const SQRT: fn(Self) -> Self;
}

impl Float for f32 {
    const FMA: fn(Self, Self, Self) -> Self = Hardware::fma_f32;
    const SQRT: fn(Self) -> Self = Hardware::sqrt_f32;
}

impl Float for f64 {
    const FMA: fn(Self, Self, Self) -> Self = Hardware::fma_f64;
    const SQRT: fn(Self) -> Self = Hardware::sqrt_f64;
}

/// `a * b + c` with one rounding, in one GPU instruction. Rust never fuses these by itself.
#[doc(alias("fmaf", "mul_add"))]
#[inline(always)]
#[must_use]
pub fn fma<F: Float>(a: F, b: F, c: F) -> F {
    F::FMA(a, b, c)
}

/// The square root, correctly rounded.
#[doc(alias = "sqrtf")]
#[inline(always)]
#[must_use]
pub fn sqrt<F: Float>(x: F) -> F {
    F::SQRT(x)
}

/// `1 / sqrt(x)` from the GPU's special function unit. Its last two bits may differ between targets.
#[doc(alias = "rsqrtf")]
#[inline(always)]
#[must_use]
pub fn rsqrt(x: f32) -> f32 {
    Hardware::rsqrt_f32(x)
}

/// `2^x` from the GPU's special function unit. Its last two bits may differ between targets.
#[doc(alias = "exp2f")]
#[inline(always)]
#[must_use]
pub fn exp2(x: f32) -> f32 {
    Hardware::exp2_f32(x)
}

/// `e^x`, as [`exp2`] of a product: its error grows by about one ulp for each unit of `|x|`.
#[doc(alias = "__expf")]
#[inline(always)]
#[must_use]
pub fn exp(x: f32) -> f32 {
    exp2(x * core::f32::consts::LOG2_E)
}
