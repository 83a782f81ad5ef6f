//! A kernel's declared shape, and what stands in for the builder's declarations when there is no builder.

use core::hint::assert_unchecked;

use super::read;
use crate::Dim3;
use crate::backend::Register;
use crate::index::{X, Y, Z};

/// Folds away the kernel's own check, since the driver refuses any block but that of `.reqntid`.
///
/// # Safety
/// The caller is an entry point that has declared this block, or zeros.
#[inline(always)]
pub unsafe fn assume_block(block: Dim3) {
    if cfg!(threadgrid_builder) && block.x != 0 {
        // SAFETY: the builder gives the entry point that `.reqntid`.
        unsafe {
            assert_unchecked(read::<X>(Register::BlockDim) == block.x);
            assert_unchecked(read::<Y>(Register::BlockDim) == block.y);
            assert_unchecked(read::<Z>(Register::BlockDim) == block.z);
        }
    }
}

/// Leaves a comment that a typed launch compares with its own kernel's.
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __declare_signature {
    ($shape:ident) => {
        ::core::arch::asm!("// threadgrid signature: {}", const $shape.signature, options(nomem, nostack))
    };
}

/// rustc cannot write directives, so this leaves comments that name them.
#[cfg(not(threadgrid_builder))]
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __declare_launch {
    ($shape:ident) => {
        $crate::__declare_launch!($shape.block.x, ".reqntid {}, {}, {}", $shape.block.y, $shape.block.z);
        $crate::__declare_launch!($shape.cluster.x, ".explicitcluster .reqnctapercluster {}, {}, {}", $shape.cluster.y, $shape.cluster.z);
        $crate::__declare_launch!($shape.min_blocks, ".minnctapersm {}");
        $crate::__declare_launch!($shape.max_registers, ".maxnreg {}");
    };
    ($first:expr, $directive:literal $(, $more:expr)*) => {
        if const { $first != 0 } {
            ::core::arch::asm!(concat!("// threadgrid directive: ", $directive), const $first, $(const $more,)* options(nomem, nostack));
        }
    };
}

/// Declares `$bytes` of shared memory, aligned to 16, and gives its [`SharedPointer`](super::SharedPointer).
#[cfg(not(threadgrid_builder))]
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __shared_array {
    ($bytes:expr, $name:expr) => {
        // In code that was inlined, the array would be copied along with it.
        $crate::__private::backend::shared_array(#[inline(never)] || {
            let address: u32;
            // SAFETY: this takes the address of an array and touches no memory.
            unsafe {
                ::core::arch::asm!("{{ .shared .align 16 .b8 array[{bytes}];", "mov.u32 {address}, array; }}",
                    address = out(reg32) address, bytes = const $bytes, options(pure, nomem, nostack));
            }
            address
        })
    };
}
