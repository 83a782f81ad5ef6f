//! The grid barrier, on the counter that the driver gives each cooperative launch.
//!
//! CUDA's cooperative groups fix how the counter is found and used, so every driver keeps to it. The arrivals of one
//! barrier add up to 2^31: the top bit flips when the last block comes, and the others are left as they were.

use core::sync::atomic::Ordering::{self, Acquire, Release};

use super::{GlobalPointer, block_barrier, fail, read};
use crate::backend::{
    AtomicAccess, AtomicOp, Failure, Numeric, Pointer, Reduction, Register, Scope, WRONG_SHAPE, Whole, notes,
};
use crate::index::{X, Y, Z};

const FLIP: u32 = 1 << 31;

/// Two words, of which the second is the counter.
#[inline(always)]
#[track_caller]
fn workspace() -> *mut u32 {
    let [high, low] = [pure!("mov.u32 {}, %envreg1;", reg32: u32), pure!("mov.u32 {}, %envreg2;", reg32: u32)];
    if high | low == 0 {
        fail(Failure::WrongShape, format_args!("{WRONG_SHAPE}: it is not cooperative"));
    }
    core::ptr::with_exposed_provenance_mut((high as usize) << 32 | low as usize)
}

/// The driver refuses a cooperative launch whose blocks do not all fit.
#[inline(always)]
#[track_caller]
pub fn enter_kernel(is_cooperative: bool) {
    if is_cooperative {
        workspace();
    }
}

#[inline(always)]
#[track_caller]
pub fn grid_barrier() {
    notes::grid_barrier();
    let workspace = GlobalPointer::new(workspace());
    let counter = |op, operand: u32, ordering: Ordering| {
        let access =
            AtomicAccess { op, operand: operand.into(), numeric: Numeric::Unsigned, ordering, scope: Scope::Device };
        // SAFETY: the driver's workspace has this word for the whole launch.
        unsafe { workspace.atomic::<Whole<u32>>(1, access) as u32 }
    };
    let is_first = |register| read::<X>(register) | read::<Y>(register) | read::<Z>(register) == 0;

    block_barrier();
    if is_first(Register::ThreadIdx) {
        // They are all resident, so they are few.
        let blocks = read::<X>(Register::GridDim)
            .wrapping_mul(read::<Y>(Register::GridDim))
            .wrapping_mul(read::<Z>(Register::GridDim));
        let share = if is_first(Register::BlockIdx) { (FLIP + 1).wrapping_sub(blocks) } else { 1 };
        let before = counter(AtomicOp::Update(Reduction::Add), share, Release);
        while (counter(AtomicOp::Load, 0, Acquire) ^ before) & FLIP == 0 {}
    }
    block_barrier();
}
