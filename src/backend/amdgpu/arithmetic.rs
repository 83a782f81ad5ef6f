//! The transcendental unit.

use core::intrinsics;

use crate::backend::Approximation;

pub const HAS_TANH: bool = false;

// Each takes a subnormal for zero.
unsafe extern "C" {
    #[link_name = "llvm.amdgcn.exp2.f32"]
    safe fn exp2(x: f32) -> f32;
    #[link_name = "llvm.amdgcn.log.f32"]
    safe fn log2(x: f32) -> f32;
    #[link_name = "llvm.amdgcn.rcp.f32"]
    safe fn rcp(x: f32) -> f32;
    #[link_name = "llvm.amdgcn.rsq.f32"]
    safe fn rsq(x: f32) -> f32;
}

#[inline(always)]
pub fn approximate(function: Approximation, x: f32) -> f32 {
    match function {
        Approximation::Exp2 => intrinsics::exp2f32(x),
        Approximation::FlushedExp2 => exp2(x),
        Approximation::FlushedLog2 => log2(x),
        Approximation::FlushedReciprocal => rcp(x),
        // Scaled up by 2^24.
        Approximation::ReciprocalSqrt if x < f32::MIN_POSITIVE => 4096.0 * rsq(x * 16_777_216.0),
        Approximation::ReciprocalSqrt => rsq(x),
        Approximation::Sin => intrinsics::sinf32(x),
        Approximation::Cos => intrinsics::cosf32(x),
        Approximation::Tanh => f32::NAN,
    }
}
