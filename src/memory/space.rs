//! The kinds of memory that a view can show.

use core::marker::PhantomData;

use super::Element;
use crate::backend::{Backend, GlobalPointer, Hardware, PeerPointer, Pointer, SharedPointer, access_width};
use crate::sealed::Sealed;

/// Memory that a [`View`](super::View) can read.
pub trait Memory: Copy + Sealed {
    /// What it holds.
    type Element: Element;

    /// # Safety
    /// The memory has more than `offset` elements.
    #[doc(hidden)]
    unsafe fn load(self, offset: usize) -> Self::Element;

    /// The memory from element `offset` on.
    #[doc(hidden)]
    #[must_use]
    fn skip(self, offset: usize) -> Self;
}

/// Memory that a [`View`](super::View) can also write.
#[diagnostic::on_unimplemented(message = "this view is read-only", note = "take a `Global` to write to")]
pub trait Writable: Memory {
    #[doc(hidden)]
    fn pointer(self) -> impl Pointer;
}

/// Device memory that the whole launch may write.
#[derive(Clone, Copy)]
pub struct GlobalMemory<'a, T>(pub(crate) GlobalPointer, pub(crate) PhantomData<&'a mut [T]>);

/// The calling block's shared memory.
#[derive(Clone, Copy)]
pub struct SharedMemory<T>(pub(super) SharedPointer, pub(super) PhantomData<*mut T>);

/// The shared memory of a block of the same [`Cluster`](crate::Cluster).
#[derive(Clone, Copy)]
pub struct PeerMemory<T>(pub(super) PeerPointer, pub(super) PhantomData<*mut T>);

macro_rules! writable {
    ($($memory:ty),*) => {$(
        impl<T> Sealed for $memory {}

        impl<T: Element> Memory for $memory {
            type Element = T;

            #[inline(always)]
            #[track_caller]
            unsafe fn load(self, offset: usize) -> T {
                // SAFETY: the caller vouches for the offset, and an element is plain data.
                unsafe { self.0.load(offset) }
            }

            #[inline(always)]
            fn skip(self, offset: usize) -> Self {
                Self(self.0.skip(offset.wrapping_mul(size_of::<T>())), PhantomData)
            }
        }

        impl<T: Element> Writable for $memory {
            #[inline(always)]
            fn pointer(self) -> impl Pointer {
                self.0
            }
        }
    )*};
}

writable!(GlobalMemory<'_, T>, SharedMemory<T>, PeerMemory<T>);

/// Memory that nothing writes while it is borrowed.
#[derive(Clone, Copy)]
pub struct InputMemory<'a, T>(pub(crate) *const T, pub(crate) PhantomData<&'a [T]>);

// SAFETY: this is a `&[T]` less its length.
unsafe impl<T: Sync> Send for InputMemory<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for InputMemory<'_, T> {}

impl<T> Sealed for InputMemory<'_, T> {}

impl<T: Element> Memory for InputMemory<'_, T> {
    type Element = T;

    #[inline(always)]
    #[track_caller]
    unsafe fn load(self, offset: usize) -> T {
        check_alignment(self.0);
        // In bytes, or LLVM would scale and add each term of the offset by itself.
        // SAFETY: the caller vouches for the offset, and the borrow keeps writers away.
        unsafe { self.0.byte_add(offset * size_of::<T>()).read() }
    }

    #[inline(always)]
    fn skip(self, offset: usize) -> Self {
        Self(self.0.wrapping_add(offset), PhantomData)
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn check_alignment<T>(start: *const T) {
    if const { access_width::<T>() > align_of::<T>() } {
        Hardware::check_alignment(start.addr(), access_width::<T>());
    }
}
