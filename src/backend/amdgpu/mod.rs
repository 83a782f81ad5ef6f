//! AMD GPUs.
//!
//! This compiler has no `asm!`, address spaces or scoped atomics for them. The `threadgrid.*`
//! functions declared here stand for those, and the builder defines each in LLVM IR from its name.

#[cfg(not(threadgrid_builder))]
compile_error!(
    "build AMD kernels with `threadgrid::build` (feature `build`): without it this compiler copies barriers \
     into divergent branches, and cannot address shared memory"
);

/// Calls the builder's function whose name is made of these parts.
macro_rules! builder_call {
    ($($part:expr),* => fn($($argument:ident: $type:ty),*) $(-> $result:ty)?) => {{
        unsafe extern "C" {
            #[link_name = concat!("threadgrid" $(, ".", $part)*)]
            fn function($($argument: $type),*) $(-> $result)?;
        }
        function($($argument),*)
    }};
}

/// Expands `$then!(scope, …)` with LLVM's name for `$scope`.
macro_rules! with_scope {
    ($scope:expr, $then:ident!($($rest:tt)*)) => {
        match $scope {
            $crate::backend::Scope::Block => $then!("workgroup", $($rest)*),
            $crate::backend::Scope::Cluster | $crate::backend::Scope::Device => $then!("agent", $($rest)*),
            $crate::backend::Scope::System => $then!("system", $($rest)*),
        }
    };
}

mod arithmetic;
mod halves;
mod memory;
mod registers;
mod sync;
mod warp;

use core::fmt;

pub use arithmetic::*;
pub use halves::*;
pub use memory::*;
pub use registers::*;
pub use sync::*;
pub use warp::*;

pub use super::device::arithmetic::*;
pub use super::device::{IS_GPU, begin_collective, check_alignment, fail};

/// What this backend's macros expand to.
pub mod exported {
    pub use super::{assume_block, report_panic};
    pub use crate::backend::device::{shared_array, trap};
    pub use crate::backend::notes;
}

/// A kernel parameter that is passed by value.
///
/// This compiler splits some structs into two parameters. It passes an array by pointer, which the
/// builder turns into one by-value parameter.
#[repr(C)]
pub struct ByValue<T>([T; 1]);

impl<T> ByValue<T> {
    #[inline(always)]
    pub fn new(value: T) -> Self {
        Self([value])
    }

    #[inline(always)]
    pub fn get(self) -> T {
        let [value] = self.0;
        value
    }
}

/// The runtime does not enforce a shape, so the kernel's own check stays.
///
/// # Safety
/// None is needed here.
#[inline(always)]
pub unsafe fn assume_block(_block: crate::Dim3) {}

/// There are no typed launches here.
#[doc(hidden)]
#[macro_export]
macro_rules! __declare_signature {
    ($shape:ident) => {};
}

/// No kernel is cooperative here.
#[inline(always)]
pub fn enter_kernel(_is_cooperative: bool) {}

/// Printing needs a host service that only AMD's own device libraries speak.
#[inline(always)]
pub fn report_panic(_: &core::panic::PanicInfo<'_>) {}

/// Stands in for operations whose callers need a trait that `Hardware` lacks here.
macro_rules! ruled_out {
    ($($name:ident($($parameter:ty),*);)*) => {$(
        #[inline(always)]
        pub fn $name($(_: $parameter),*) {
            unreachable!("a `where` clause rules this out")
        }
    )*};
}

ruled_out! {
    print(fmt::Arguments<'_>);
    named_barrier(u32, u32, bool);
    cluster_barrier();
    grid_barrier();
}
