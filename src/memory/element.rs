use core::slice;

use crate::backend::{Numeric, Reduction};
use crate::sealed::Sealed;

/// Plain data, which a view can hold, a shuffle can move and a kernel can take by value.
///
/// Integers up to 64 bits, floats, arrays of elements, and the structs of [`element!`](crate::element) are.
/// An element moves in pieces of the largest power of two, up to 16 bytes, that divides its size:
/// `[f32; 4]` is one access.
///
/// # Safety
/// The type has a C layout with no padding and no pointer, and any bits are a valid value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data that GPU threads can share",
    note = "use an integer, a float, an array of them, or a struct declared with `element!`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {}

// SAFETY: an array adds no padding.
unsafe impl<T: Element, const N: usize> Element for [T; N] {}

/// A primitive integer or float.
pub trait Number: Element + Sealed {
    #[doc(hidden)]
    const NUMERIC: Numeric;

    /// Integers wrap. Floats take only `Add`, `Min` and `Max`.
    #[doc(hidden)]
    #[must_use]
    fn combine(self, other: Self, op: Reduction) -> Self;
}

/// A primitive integer.
pub trait Integer: Number {}

macro_rules! numbers {
    ($numeric:ident: $($type:ty)* => |$a:ident, $b:ident, $op:ident| $combine:expr) => {$(
        impl Sealed for $type {}
        // SAFETY: a primitive number has no padding and no invalid value.
        unsafe impl Element for $type {}
        impl Number for $type {
            const NUMERIC: Numeric = Numeric::$numeric;

            #[inline(always)]
            fn combine(self, $b: Self, $op: Reduction) -> Self {
                let $a = self;
                $combine
            }
        }
    )*};
    ($numeric:ident: $($type:ty)*) => {
        $(impl Integer for $type {})*
        numbers!($numeric: $($type)* => |a, b, op| match op {
            Reduction::Add => a.wrapping_add(b),
            Reduction::Min => a.min(b),
            Reduction::Max => a.max(b),
            Reduction::And => a & b,
            Reduction::Or => a | b,
            Reduction::Xor => a ^ b,
        });
    };
}

numbers!(Unsigned: u8 u16 u32 u64 usize);
numbers!(Signed: i8 i16 i32 i64 isize);
numbers!(Float: f32 f64 => |a, b, op| match op {
    Reduction::Min => a.min(b),
    Reduction::Max => a.max(b),
    _ => a + b,
});

/// An element as the 32-bit words that warp instructions move, the last one padded with zeroes.
pub(crate) struct Words<T>(T);

impl<T: Element> Words<T> {
    pub const COUNT: usize = size_of::<T>().div_ceil(4);

    #[inline(always)]
    pub fn new(value: T) -> Self {
        Self(value)
    }

    #[inline(always)]
    pub fn value(self) -> T {
        self.0
    }

    #[inline(always)]
    pub fn get(&self, word: usize) -> u32 {
        // SAFETY: an element's bytes are all initialised.
        let bytes = &unsafe { slice::from_raw_parts((&raw const self.0).cast::<u8>(), size_of::<T>()) }[4 * word..];
        match bytes.first_chunk() {
            Some(whole) => u32::from_le_bytes(*whole),
            None => bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, word: usize, value: u32) {
        // SAFETY: an element's bytes are all initialised, and any bits are a valid element.
        let bytes =
            &mut unsafe { slice::from_raw_parts_mut((&raw mut self.0).cast::<u8>(), size_of::<T>()) }[4 * word..];
        match bytes.first_chunk_mut() {
            Some(whole) => *whole = value.to_le_bytes(),
            None => bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(to, byte)| *to = byte),
        }
    }
}
