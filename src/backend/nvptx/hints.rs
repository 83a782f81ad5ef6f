//! Steers LLVM away from forms that `ptxas` compiles badly. None of these changes a result.

use core::arch::asm;
use core::intrinsics::is_val_statically_known;

/// `value`, which fits 32 bits on this target. It is hidden from LLVM, which would otherwise widen
/// the arithmetic around it, or add it with an `or` that cannot fuse with a multiply.
#[inline(always)]
pub fn small(value: usize) -> usize {
    if is_val_statically_known(value) {
        return value;
    }
    let narrow: u32;
    // SAFETY: this copies a register.
    unsafe { asm!("mov.b32 {}, {};", out(reg32) narrow, in(reg32) value as u32, options(pure, nomem, nostack)) };
    narrow as usize
}

/// `value`, computed once. LLVM would otherwise take its terms apart and redo them at each use.
#[inline(always)]
pub fn whole(mut value: usize) -> usize {
    if !is_val_statically_known(value) {
        // SAFETY: this copies a register.
        unsafe { asm!("mov.b64 {}, {};", out(reg64) value, in(reg64) value, options(pure, nomem, nostack)) };
    }
    value
}

/// Keeps the branch that it is in. `ptxas` predicates it, where LLVM would add a select.
#[inline(always)]
pub fn keep_branch() {
    // SAFETY: this is empty.
    unsafe { asm!("", options(nomem, nostack)) };
}
