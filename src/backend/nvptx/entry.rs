//! Hands a kernel's declared shape to the driver, through comments that the builder turns into directives.

use core::hint::assert_unchecked;

use crate::Dim3;
use crate::backend::{Register, read};
use crate::index::{X, Y, Z};

/// Whether the builder will add `.reqntid`. Without it, the kernel's own check of its block stays.
pub const REQUIRES_BLOCK: bool = cfg!(threadgrid_builder);

/// Folds away the kernel's own check.
///
/// # Safety
/// The block has this shape.
#[inline(always)]
pub unsafe fn assume_block(block: Dim3) {
    // SAFETY: the caller says so.
    unsafe {
        assert_unchecked(read::<X>(Register::BlockDim) == block.x);
        assert_unchecked(read::<Y>(Register::BlockDim) == block.y);
        assert_unchecked(read::<Z>(Register::BlockDim) == block.z);
    }
}

/// For an entry point. The driver refuses any block but that of `.reqntid`, and `.reqnctapercluster`
/// makes a plain launch use clusters.
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __require_shape {
    ($shape:ident) => {
        if const { $crate::__private::backend::REQUIRES_BLOCK && $shape.block.x != 0 } {
            ::core::arch::asm!("// threadgrid directive: .reqntid {}, {}, {}",
                const $shape.block.x, const $shape.block.y, const $shape.block.z, options(nomem, nostack));
            $crate::__private::backend::assume_block($shape.block);
        }
        if const { $shape.cluster.x != 0 } {
            ::core::arch::asm!("// threadgrid directive: .explicitcluster", "// threadgrid directive: .reqnctapercluster {}, {}, {}",
                const $shape.cluster.x, const $shape.cluster.y, const $shape.cluster.z, options(nomem, nostack));
        }
    };
}
