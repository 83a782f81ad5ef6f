//! One generic pointer serves all memory: LLVM works out the address space once it has inlined.
//!
//! Plain accesses are LLVM IR as well. There, unlike in Rust, a race only makes a load's value
//! indeterminate, and each load is frozen into some fixed value.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};

use super::{fence, registers};
use crate::backend::device::{from_pieces, into_pieces};
use crate::backend::{AtomicAccess, AtomicOp, Pointer, access_width, ir};

macro_rules! accessors {
    ($($load:ident $store:ident $bits:literal $piece:ty;)*) => {
        unsafe extern "C" {$(
            #[link_name = concat!("threadgrid.load.", $bits)]
            fn $load(address: *mut u8) -> $piece;
            #[link_name = concat!("threadgrid.store.", $bits)]
            fn $store(address: *mut u8, piece: $piece);
        )*}
    };
}

accessors! {
    load_1 store_1 8 u8;
    load_2 store_2 16 u16;
    load_4 store_4 32 u32;
    load_8 store_8 64 u64;
    load_16 store_16 128 u128;
}

unsafe extern "C" {
    #[link_name = "threadgrid.atomic.32"]
    fn atomic_32(address: *mut u8, op: u32, scope: u32, operand: u32, expected: u32) -> u32;
    #[link_name = "threadgrid.atomic.64"]
    fn atomic_64(address: *mut u8, op: u32, scope: u32, operand: u64, expected: u64) -> u64;
    #[link_name = "threadgrid.launch.shared"]
    safe fn launch_shared() -> *mut u8;
}

#[derive(Clone, Copy)]
pub struct GlobalPointer(*mut u8);
pub use {GlobalPointer as PeerPointer, GlobalPointer as SharedPointer};

impl GlobalPointer {
    #[inline(always)]
    pub fn new(start: *mut u8) -> Self {
        Self(start)
    }

    /// The launch-sized shared memory, and its length in bytes.
    #[inline(always)]
    pub fn launch_sized() -> (Self, usize) {
        (Self(launch_shared()), registers::launch_shared_bytes())
    }

    /// A cluster has one block.
    #[inline(always)]
    pub fn in_block(self, _rank: u32) -> Self {
        self
    }
}

impl Pointer for GlobalPointer {
    #[inline(always)]
    fn skip(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    #[inline(always)]
    unsafe fn load<T: Copy>(self, index: usize) -> T {
        // SAFETY: each piece has the access width, and lies in the element that the caller vouches for.
        unsafe {
            let element = self.0.add(index * size_of::<T>());
            match const { access_width::<T>() } {
                1 => from_pieces(|byte| load_1(element.add(byte))),
                2 => from_pieces(|byte| load_2(element.add(byte))),
                4 => from_pieces(|byte| load_4(element.add(byte))),
                8 => from_pieces(|byte| load_8(element.add(byte))),
                _ => from_pieces(|byte| load_16(element.add(byte))),
            }
        }
    }

    #[inline(always)]
    unsafe fn store<T: Copy>(self, index: usize, value: T) {
        // SAFETY: each piece has the access width, and lies in the element that the caller vouches for.
        unsafe {
            let element = self.0.add(index * size_of::<T>());
            match const { access_width::<T>() } {
                1 => into_pieces(value, |byte, piece| store_1(element.add(byte), piece)),
                2 => into_pieces(value, |byte, piece| store_2(element.add(byte), piece)),
                4 => into_pieces(value, |byte, piece| store_4(element.add(byte), piece)),
                8 => into_pieces(value, |byte, piece| store_8(element.add(byte), piece)),
                _ => into_pieces(value, |byte, piece| store_16(element.add(byte), piece)),
            }
        }
    }

    /// A relaxed access between the fences that its ordering calls for.
    #[inline(always)]
    unsafe fn atomic<T: Copy>(self, index: usize, access: AtomicAccess) -> u64 {
        let AtomicAccess { op, operand, numeric, ordering, reach } = access;
        let expected = if let AtomicOp::CompareExchange { expected } = op { expected } else { 0 };
        let (op, scope) = (ir::operation(op, numeric), ir::scope(reach));
        match ordering {
            SeqCst => fence(SeqCst, reach),
            Release | AcqRel => fence(Release, reach),
            _ => {}
        }
        // SAFETY: the access has the size of the element that the caller vouches for.
        let old = unsafe {
            let element = self.0.add(index * size_of::<T>());
            if const { size_of::<T>() == 4 } {
                atomic_32(element, op, scope, operand as u32, expected as u32).into()
            } else {
                atomic_64(element, op, scope, operand, expected)
            }
        };
        if matches!(ordering, Acquire | AcqRel | SeqCst) {
            fence(Acquire, reach);
        }
        old
    }
}

/// Declares `$bytes` of shared memory, aligned to 16, and gives its [`SharedPointer`].
#[doc(hidden)]
#[macro_export]
macro_rules! __shared_array {
    ($bytes:expr, $name:expr) => {{
        #[repr(align(16))]
        struct __ThreadgridArray(#[allow(dead_code)] [u8; $bytes]);
        // The builder moves this section into shared memory.
        #[unsafe(link_section = "threadgrid.shared")]
        static mut __THREADGRID_ARRAY: ::core::mem::MaybeUninit<__ThreadgridArray> = ::core::mem::MaybeUninit::uninit();
        $crate::__private::backend::SharedPointer::new((&raw mut __THREADGRID_ARRAY).cast())
    }};
}
