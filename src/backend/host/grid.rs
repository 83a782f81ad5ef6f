//! Cooperative kernels and their barrier.

use core::panic::Location;

use super::{context, hook, sync};
use crate::backend::{Failure, Register, WRONG_SHAPE};
use crate::index::{X, Y, Z};

#[inline(always)]
#[track_caller]
pub fn enter_kernel(is_cooperative: bool) {
    context::note_kernel(is_cooperative);
    if is_cooperative {
        require_residency();
    }
}

#[track_caller]
fn require_residency() {
    hook::require(|limits| limits.has_grid_barrier, "grid barrier");
    if let Some([blocks, most]) = hook::try_with(|hook| hook.residency()).filter(|[blocks, most]| blocks > most) {
        hook::fail(
            Failure::WrongShape,
            format_args!(
                "{WRONG_SHAPE}: it is cooperative, and only {most} of its {blocks} blocks fit the GPU at once"
            ),
        );
    }
}

#[inline]
#[track_caller]
pub fn grid_barrier() {
    if !context::may_wait_for_grid() {
        hook::fail(Failure::Misuse, format_args!("the grid barrier needs `#[cooperative]` on its kernel"));
    }
    // Fewer may fit now, if the kernel has since reached a `shared!`.
    require_residency();
    sync::block_barrier();
    let thread = Register::ThreadIdx;
    if context::read::<X>(thread) | context::read::<Y>(thread) | context::read::<Z>(thread) == 0 {
        let site = Location::caller();
        hook::try_with(|hook| hook.grid_barrier(site));
    }
    sync::block_barrier();
}
