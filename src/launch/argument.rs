//! How a launch keeps the promises of [`Parameter`](crate::Parameter).
//!
//! Types keep the elements, the layouts and the rule that nothing writes input. A part of a buffer is in bounds from
//! the start. What is left is checked here: the device, the alignment, null, and `#[like]`.

use core::{fmt, marker::PhantomData, ptr, slice};
use std::sync::Arc;

use cudarc::driver::{CudaStream, SyncOnDrop};

use super::error::{Error, Result};
use super::function::Function;
use super::part::{Foreign, Lease, Part, Sink, Source, Whole};
use crate::Element;
use crate::backend::{GlobalPointer, access_width};
use crate::kernel::{Like, Plain};
use crate::memory::{GlobalMemory, InputMemory, Linear, Mapping, View};

/// What an empty buffer points at. No element needs more alignment.
const DANGLING: u64 = 16;

/// The form of a parameter, and what the host gives for it.
#[allow(missing_docs, reason = "not part of the API")]
pub trait Argument {
    type Given<'a>;
    type Bound<'a>: Bound;

    /// # Errors
    /// If it breaks a promise.
    fn bind<'a>(given: Self::Given<'a>, function: &'a Function, name: &str) -> Result<Self::Bound<'a>>;
}

/// An argument that has been checked for one device.
pub trait Bound {
    /// The parameter, for no longer than the launch.
    type Value<'a>
    where
        Self: 'a;

    /// Its C parameters. One that does not exist is empty.
    fn bytes(&self, is_like: bool) -> [&[u8]; 2];

    /// # Safety
    /// The device is `sim`.
    unsafe fn value(&self) -> Copies<Self::Value<'_>>;
}

/// A parameter for every thread. Bounds would say the same, but bury the error for a type that is no parameter.
pub struct Copies<T>(T);

// SAFETY: every parameter is `Sync`.
unsafe impl<T> Sync for Copies<T> {}

impl<T> Copies<T> {
    #[inline(always)]
    pub fn get(&self) -> T {
        // SAFETY: every parameter is `Copy`.
        unsafe { ptr::read(&raw const self.0) }
    }
}

/// # Safety
/// The type has no padding.
#[inline]
unsafe fn bytes_of<T>(value: &T) -> &[u8] {
    // SAFETY: with no padding, every byte is initialised.
    unsafe { slice::from_raw_parts(ptr::from_ref(value).cast(), size_of::<T>()) }
}

pub struct BoundValue<T>(T);

impl<T> Argument for Plain<T> {
    type Given<'a> = T;
    type Bound<'a> = BoundValue<T>;

    #[inline]
    fn bind(given: T, _: &Function, _: &str) -> Result<BoundValue<T>> {
        Ok(BoundValue(given))
    }
}

impl<T> Bound for BoundValue<T> {
    type Value<'a>
        = T
    where
        T: 'a;

    #[inline]
    fn bytes(&self, _: bool) -> [&[u8]; 2] {
        // SAFETY: only a `Plain` type is bound so.
        [unsafe { bytes_of(&self.0) }, &[]]
    }

    #[inline]
    unsafe fn value(&self) -> Copies<T> {
        // SAFETY: it is `Copy`.
        Copies(unsafe { ptr::read(&raw const self.0) })
    }
}

/// The buffer for a parameter of type `P`.
pub struct BoundBuffer<'a, P, L> {
    address: u64,
    layout: L,
    _record: Option<SyncOnDrop<'a>>,
    parameter: PhantomData<P>,
}

#[inline]
fn bind_buffer<'a, F: core::ops::Deref<Target: Foreign>, T, L: Mapping, P>(
    part: Part<'a, F, T, L>,
    lend: impl FnOnce(F, &'a CudaStream) -> Lease<'a>,
    function: &'a Function,
    name: &str,
) -> Result<BoundBuffer<'a, P, L>> {
    let refuse = |problem: fmt::Arguments<'_>| Err(Error::refused(&function.name, format_args!("`{name}` {problem}")));
    let (start, record) = match (part.whole, function.device.stream()) {
        (Whole::Buffer(device, address), _) if device.is_same(&function.device) => (address, None),
        (Whole::Foreign(foreign), Some(stream)) if Arc::ptr_eq(foreign.own_stream().context(), stream.context()) => {
            lend(foreign, stream)
        }
        // Two `CudaContext`s of one GPU are equal, but do not see each other's streams.
        (Whole::Foreign(_), _) => {
            return refuse(format_args!(
                "is of another `CudaContext`\nhelp: make the device with `Device::from_stream`"
            ));
        }
        _ => {
            return refuse(format_args!(
                "belongs to another `Device` than the kernel, which is on {}",
                function.device
            ));
        }
    };
    let (address, width) =
        (if part.layout.span() == 0 { DANGLING } else { start + part.offset as u64 }, access_width::<T>());
    if !address.is_multiple_of(width as u64) {
        let past = address % width as u64;
        return refuse(format_args!(
            "is misaligned: its elements need a multiple of {width} bytes, and it starts {past} past one"
        ));
    }
    Ok(BoundBuffer { address, layout: part.layout, _record: record, parameter: PhantomData })
}

macro_rules! buffers {
    ($([$($generics:tt)*] $parameter:ty, $layout:ty, $given:ty, $part:ident, $lend:ident,
        |$start:ident, $own_layout:ident| -> $value:ty $body:block)*) => {$(
        impl<T: Element, $($generics)*> Argument for $parameter {
            type Given<'a> = $given;
            type Bound<'a> = BoundBuffer<'a, Self, $layout>;

            #[inline]
            fn bind<'a>(given: Self::Given<'a>, function: &'a Function, name: &str) -> Result<Self::Bound<'a>> {
                bind_buffer(given.$part(), |foreign, stream| foreign.$lend(stream), function, name)
            }
        }

        impl<T: Element, $($generics)*> Bound for BoundBuffer<'_, $parameter, $layout> {
            type Value<'a> = $value where Self: 'a;

            #[inline]
            fn bytes(&self, is_like: bool) -> [&[u8]; 2] {
                // SAFETY: each layout is a C struct of numbers of one width.
                unsafe { [bytes_of(&self.address), if is_like { &[] } else { bytes_of(&self.layout) }] }
            }

            #[inline]
            #[track_caller]
            unsafe fn value(&self) -> Copies<Self::Value<'_>> {
                let ($start, $own_layout) = (ptr::with_exposed_provenance_mut::<T>(self.address as usize), self.layout);
                // SAFETY: on `sim` that is an aligned host address, of memory that holds the layout and is borrowed
                // as the parameter needs.
                Copies(unsafe { $body })
            }
        }
    )*};
}

buffers! {
    [] &[T], Linear, &'a dyn Source<T>, as_slice, lend,
    |start, len| -> &'a [T] { slice::from_raw_parts(start, len.0) }

    [L: Mapping] View<InputMemory<'_, T>, L>, L, &'a dyn Source<T, L>, as_slice, lend,
    |start, layout| -> View<InputMemory<'a, T>, L> { View::from_parts(InputMemory(start, PhantomData), layout) }

    [L: Mapping] View<GlobalMemory<'_, T>, L>, L, &'a mut dyn Sink<T, L>, as_slice_mut, lend_mut,
    |start, layout| -> View<GlobalMemory<'a, T>, L> {
        View::from_parts(GlobalMemory(GlobalPointer::new(start), PhantomData), layout)
    }
}

/// # Errors
/// Unless `buffer` has the layout that the kernel takes from `model`.
#[inline]
pub fn require_like<B, M, L: Like>(
    function: &Function,
    (buffer, name): (&BoundBuffer<'_, B, L::Layout>, &str),
    (model, model_name): (&BoundBuffer<'_, M, L>, &str),
) -> Result {
    match (buffer.layout, model.layout.like()) {
        (has, needs) if has == needs => Ok(()),
        (has, needs) => Err(Error::refused(
            &function.name,
            format_args!("`{name}` is {has:?}, but to be like `{model_name}` it must be {needs:?}"),
        )),
    }
}
