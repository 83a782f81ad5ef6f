//! Fences and barriers. `s_barrier` alone orders no memory, so each barrier sits between two fences.

use core::arch::amdgpu;
use core::sync::atomic::Ordering::{self, Acquire, Release};

use crate::backend::{Reach, ir};

unsafe extern "C" {
    #[link_name = "threadgrid.fence"]
    safe fn scoped_fence(ordering: u32, scope: u32);
}

#[inline(always)]
pub fn fence(ordering: Ordering, reach: Reach) {
    scoped_fence(ir::ordering(ordering), ir::scope(reach));
}

#[inline(always)]
pub fn block_barrier() {
    fence(Release, Reach::Block);
    amdgpu::s_barrier();
    fence(Acquire, Reach::Block);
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
    scoped_fence(ir::ordering(Release), ir::WARP_SCOPE);
    amdgpu::wave_barrier();
    scoped_fence(ir::ordering(Acquire), ir::WARP_SCOPE);
}
