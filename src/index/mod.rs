//! Index maths: `const`, exact, and the same on every target.
//!
//! Build a [`Divisor`], [`Layout`] or [`IndexMap`] on the host and pass it to a kernel by value.
#![forbid(unsafe_code)]

mod axis;
mod containment;
mod dim;
mod divisor;
mod error;
mod grouped;
mod index_map;
mod layout;
pub mod morton;
mod pitched;
mod shape;
mod stride;
mod swizzle;

pub use axis::{Axis, X, Y, Z};
pub(crate) use containment::{Run, is_within};
pub use dim::{Dim3, Idx3};
pub use divisor::Divisor;
pub use error::LayoutError;
pub use grouped::GroupedOrder;
pub use index_map::IndexMap;
pub use layout::Layout;
pub use pitched::Pitched;
pub use shape::{Order, Shape};
pub use stride::{Stride, StrideNd};
pub use swizzle::Swizzle;

/// `for $i in $start..$end`, which a `const fn` cannot spell.
macro_rules! const_for {
    ($i:ident in $start:literal..$end:expr => $body:block) => {
        let mut $i = $start;
        while $i < $end {
            $body
            $i += 1;
        }
    };
}
use const_for;

/// `$option.ok_or($error)?`, which a `const fn` cannot spell.
macro_rules! ok_or {
    ($option:expr, $error:expr) => {
        match $option {
            Some(value) => value,
            None => return Err($error),
        }
    };
}
use ok_or;
