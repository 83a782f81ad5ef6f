//! Global memory: the caller's own buffers, which blocks on several cores may race on.
//!
//! Every access is made of atomic pieces, so a race is never undefined behaviour. A buffer is seen
//! as one element type for as long as it is lent, so overlapping pieces have one size.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::panic::Location;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::hook::{self, AtomicEvent, Place, Site};
use super::{atomic, context, unwritten};
use crate::backend::{AtomicAccess, Pointer, access_width};

/// What a report calls a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Parameter(&'static &'static str),
    MadeAt(Site),
}

#[derive(Clone, Copy)]
pub struct GlobalPointer {
    start: *mut u8,
    label: Label,
    starts_unwritten: bool,
}

// SAFETY: all access through the pointer is atomic.
unsafe impl Send for GlobalPointer {}
// SAFETY: as for `Send`.
unsafe impl Sync for GlobalPointer {}

impl GlobalPointer {
    #[inline]
    #[track_caller]
    pub fn new(start: *mut u8) -> Self {
        assert!(
            hook::try_with(|_| ()).is_none(),
            "a kernel cannot make a `Global` from a slice: make it before the launch"
        );
        Self { start, label: Label::MadeAt(Location::caller()), starts_unwritten: false }
    }

    /// Has the buffer's elements count as unwritten.
    pub fn unwritten(self, len: usize, element_bytes: usize) -> Self {
        unwritten::add_buffer(self.start.addr(), len, element_bytes);
        Self { starts_unwritten: true, ..self }
    }

    #[inline(always)]
    pub fn named(self, name: &'static &'static str) -> Self {
        Self { label: Label::Parameter(name), ..self }
    }

    /// # Safety
    /// As for the methods of [`Pointer`], for as long as the result is used.
    #[inline(always)]
    #[track_caller]
    unsafe fn element<'a, T>(self, index: usize) -> GlobalElement<'a> {
        if const { access_width::<T>() > align_of::<T>() } {
            hook::check_alignment(self.start.addr(), access_width::<T>());
        }
        // SAFETY: the element lies within the array.
        let address = unsafe { self.start.add(index * size_of::<T>()) };
        let (size, piece) = (size_of::<T>(), align_of::<T>());
        GlobalElement {
            address,
            size,
            piece,
            index,
            label: self.label,
            starts_unwritten: self.starts_unwritten,
            live: PhantomData,
        }
    }
}

/// One element of a buffer that is live for `'a`.
#[derive(Clone, Copy)]
pub struct GlobalElement<'a> {
    address: *mut u8,
    size: usize,
    piece: usize,
    pub index: usize,
    pub label: Label,
    pub starts_unwritten: bool,
    live: PhantomData<&'a ()>,
}

/// Memory that an access is to use in its element's place.
#[derive(Clone, Copy)]
pub struct StandIn(NonNull<u8>);

impl StandIn {
    /// # Safety
    /// Until the launch's pass ends, it has room for the element, is as aligned, and is only accessed as one.
    #[inline(always)]
    pub unsafe fn new(address: NonNull<u8>) -> Self {
        Self(address)
    }
}

/// Runs `$body` for each piece, with `$atomic` its cell and `$at` its byte offset.
macro_rules! each_piece {
    ($element:ident, |$atomic:ident, $at:ident, $word:ident| $body:expr) => {
        match $element.piece {
            1 => each_piece!($element, AtomicU8, u8, $atomic, $at, $word, $body),
            2 => each_piece!($element, AtomicU16, u16, $atomic, $at, $word, $body),
            4 => each_piece!($element, AtomicU32, u32, $atomic, $at, $word, $body),
            _ => each_piece!($element, AtomicU64, u64, $atomic, $at, $word, $body),
        }
    };
    ($element:ident, $cell:ty, $type:ty, $atomic:ident, $at:ident, $word:ident, $body:expr) => {{
        type $word = $type;
        let mut $at = 0;
        while $at < $element.size {
            let $atomic = <$cell>::from_ptr($element.address.add($at).cast());
            $body;
            $at += size_of::<$type>();
        }
    }};
}

#[allow(clippy::cast_ptr_alignment, reason = "a piece is as wide as the element's alignment")]
impl GlobalElement<'_> {
    #[inline]
    pub fn address(&self) -> usize {
        self.address.addr()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Its size and the width of its pieces, as one number.
    #[inline(always)]
    pub fn shape(&self) -> usize {
        self.size << u8::BITS | self.piece
    }

    #[inline(always)]
    pub fn or_stand_in(self, stand_in: Option<StandIn>) -> Self {
        Self { address: stand_in.map_or(self.address, |stand_in| stand_in.0.as_ptr()), ..self }
    }

    #[inline(always)]
    fn note_write(&self) {
        if self.starts_unwritten {
            unwritten::set_written(self.address(), true);
        }
    }

    /// # Safety
    /// `to` has room for the element.
    #[inline(always)]
    unsafe fn copy_to(&self, to: *mut u8) {
        // SAFETY: the pieces tile the element, which is live and only accessed by such pieces.
        unsafe { each_piece!(self, |cell, at, Word| to.add(at).cast::<Word>().write_unaligned(cell.load(Relaxed))) }
    }

    /// # Safety
    /// `from` holds as many initialised bytes as the element.
    #[inline(always)]
    unsafe fn copy_from(&self, from: *const u8) {
        // SAFETY: as in `copy_to`, and any bits are a valid element.
        unsafe { each_piece!(self, |cell, at, Word| cell.store(from.add(at).cast::<Word>().read_unaligned(), Relaxed)) }
    }

    /// Copies the element to the start of `bytes`.
    #[inline]
    pub fn save(&self, bytes: &mut [u8]) {
        // SAFETY: the slice has the element's size.
        unsafe { self.copy_to(bytes[..self.size].as_mut_ptr()) }
    }

    /// The inverse of [`save`](Self::save).
    #[inline]
    pub fn restore(&self, bytes: &[u8]) {
        // SAFETY: the slice has the element's size.
        unsafe { self.copy_from(bytes[..self.size].as_ptr()) }
    }

    /// # Safety
    /// No access has been given the stand-in yet.
    pub unsafe fn copy_into(&self, stand_in: StandIn) {
        // SAFETY: it has room for the element, and nothing else has been given it yet.
        unsafe { self.copy_to(stand_in.0.as_ptr()) }
    }
}

impl Pointer for GlobalPointer {
    #[inline(always)]
    fn skip(self, bytes: usize) -> Self {
        Self { start: self.start.wrapping_add(bytes), ..self }
    }

    #[inline(always)]
    #[track_caller]
    unsafe fn load<T: Copy>(self, index: usize) -> T {
        // SAFETY: the caller vouches for the element.
        let mut element = unsafe { self.element::<T>(index) };
        if hook::observing() {
            let site = Location::caller();
            element = element.or_stand_in(hook::try_with(|hook| hook.global_read(&{ element }, site)).flatten());
        }
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: the copy fills the value, and any bits are a valid `T`.
        unsafe {
            element.copy_to(value.as_mut_ptr().cast());
            value.assume_init()
        }
    }

    #[inline(always)]
    #[track_caller]
    unsafe fn store<T: Copy>(self, index: usize, value: T) {
        // SAFETY: the caller vouches for the element.
        let mut element = unsafe { self.element::<T>(index) };
        // One branch guards the quick path.
        if hook::observing() | element.starts_unwritten {
            let site = Location::caller();
            let stand_in = hook::try_with(|hook| hook.global_write(&{ element }, site)).flatten();
            element.note_write();
            element = element.or_stand_in(stand_in);
        }
        // SAFETY: `T` has no padding.
        unsafe { element.copy_from((&raw const value).cast()) }
    }

    #[inline]
    #[track_caller]
    #[allow(clippy::cast_ptr_alignment, reason = "the element is a primitive of that size")]
    unsafe fn atomic<T: Copy>(self, index: usize, access: AtomicAccess) -> u64 {
        // SAFETY: the caller vouches for the element.
        let element = unsafe { self.element::<T>(index) };
        let (place, site) = (Place::Global(element), Location::caller());
        hook::require_scope(access.scope);
        let GlobalElement { address, .. } =
            element.or_stand_in(hook::try_with(|hook| hook.before_atomic(&place, &access, site)).flatten());

        let flush = context::target().is_some_and(|target| target.limits().flushes_atomic_sums);
        let apply = |old| atomic::apply(access, size_of::<T>(), old, flush);
        let old = if size_of::<T>() == 4 {
            // SAFETY: the element is one piece of this size.
            let cell = unsafe { AtomicU32::from_ptr(address.cast()) };
            let (Ok(old) | Err(old)) = cell.try_update(SeqCst, SeqCst, |old| Some(apply(old.into())? as u32));
            old.into()
        } else {
            // SAFETY: the element is one piece of this size.
            let cell = unsafe { AtomicU64::from_ptr(address.cast()) };
            let (Ok(old) | Err(old)) = cell.try_update(SeqCst, SeqCst, apply);
            old
        };
        let event = AtomicEvent { place, access: &access, old, new: apply(old), site };
        let seen = hook::try_with(|hook| hook.after_atomic(&event)).unwrap_or(old);
        if event.new.is_some() {
            element.note_write();
        }
        seen
    }
}
