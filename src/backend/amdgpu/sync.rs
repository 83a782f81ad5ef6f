//! Fences and barriers. `s_barrier` alone orders no memory, so each barrier sits between two fences.

use core::arch::amdgpu;
use core::sync::atomic::Ordering::{self, Acquire, Release};

use crate::backend::Scope;

macro_rules! fence {
    ($scope:literal, $ordering:literal) => {
        // SAFETY: a fence touches no memory.
        unsafe { builder_call!("fence", $ordering, $scope => fn()) }
    };
}

#[inline(always)]
pub fn fence(ordering: Ordering, scope: Scope) {
    match ordering {
        Acquire => with_scope!(scope, fence!("acquire")),
        Release => with_scope!(scope, fence!("release")),
        Ordering::AcqRel => with_scope!(scope, fence!("acq_rel")),
        _ => with_scope!(scope, fence!("seq_cst")),
    }
}

#[inline(always)]
pub fn block_barrier() {
    fence(Release, Scope::Block);
    amdgpu::s_barrier();
    fence(Acquire, Scope::Block);
}

#[inline(always)]
pub fn block_barrier_count(_predicate: bool) -> Option<u32> {
    None
}

#[inline(always)]
pub fn block_barrier_any(_predicate: bool) -> Option<bool> {
    None
}

/// A warp runs in lockstep, so this only keeps the compiler from moving accesses across it.
#[inline(always)]
pub fn warp_barrier(_mask: u64) {
    fence!("wavefront", "release");
    amdgpu::wave_barrier();
    fence!("wavefront", "acquire");
}
