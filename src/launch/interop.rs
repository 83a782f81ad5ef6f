//! `cudarc`'s slices and views as arguments.
//!
//! Its traits are safe to implement, so only its own types are trusted with an address.

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceRepr, DeviceSlice, ValidAsZeroBits,
};

use super::part::{Foreign, ForeignMut, Lease, Part, Sink, Slice, SliceMut, Source, Whole};
use crate::{Bf16, Bf16x2, Element, F16, F16x2};

macro_rules! sources {
    ($($type:ty),*) => {$(
        impl<T> Foreign for $type {
            fn own_stream(&self) -> &CudaStream {
                DeviceSlice::stream(self)
            }

            fn lend<'a>(&'a self, stream: &'a CudaStream) -> Lease<'a> {
                let (address, record) = self.device_ptr(stream);
                (address, Some(record))
            }
        }

        impl<T: Element> Source<T> for $type {
            fn as_slice(&self) -> Slice<'_, T> {
                // SAFETY: that is its length, and it stays borrowed.
                unsafe { Part::new(Whole::Foreign(self), self.len()) }
            }
        }
    )*};
}

macro_rules! sinks {
    ($($type:ty),*) => {$(
        impl<T> ForeignMut for $type {
            fn lend_mut<'a>(&'a mut self, stream: &'a CudaStream) -> Lease<'a> {
                let (address, record) = self.device_ptr_mut(stream);
                (address, Some(record))
            }
        }

        impl<T: Element> Sink<T> for $type {
            fn as_slice_mut(&mut self) -> SliceMut<'_, T> {
                let len = Self::len(self);
                // SAFETY: that is its length, and it stays borrowed by nothing else.
                unsafe { Part::new(Whole::Foreign(self), len) }
            }
        }
    )*};
}

macro_rules! elements {
    ($($type:ty),*) => {$(
        // SAFETY: an element has a C layout.
        unsafe impl DeviceRepr for $type {}
        // SAFETY: any bits are a valid element.
        unsafe impl ValidAsZeroBits for $type {}
    )*};
}

sources!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
sinks!(CudaSlice<T>, CudaViewMut<'_, T>);
elements!(F16, Bf16, F16x2, Bf16x2);
