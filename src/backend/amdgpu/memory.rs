//! One generic pointer serves all memory: LLVM works out the address space once it has inlined.
//!
//! Plain accesses are LLVM IR as well. There, unlike in Rust, a race only makes a load's value
//! indeterminate, and each load is frozen into some fixed value.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};

use super::{fence, registers};
use crate::backend::device::{from_pieces, into_pieces};
use crate::backend::{AtomicAccess, AtomicOp, Numeric, Pointer, Reduction, access_width};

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
    #[link_name = "threadgrid.launch.shared"]
    safe fn launch_shared() -> *mut u8;
}

pub type SharedAddress = *mut u8;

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
        let AtomicAccess { op, operand, numeric, ordering, scope } = access;
        let expected = if let AtomicOp::CompareExchange { expected } = op { expected } else { 0 };
        match ordering {
            SeqCst => fence(SeqCst, scope),
            Release | AcqRel => fence(Release, scope),
            _ => {}
        }
        // SAFETY: the access has the size of the element that the caller vouches for.
        let old = unsafe {
            let element = self.0.add(index * size_of::<T>());
            macro_rules! relaxed {
                ($scope:literal, $op:literal) => {
                    if const { size_of::<T>() == 2 } {
                        let (operand, expected) = (operand as u16, expected as u16);
                        builder_call!("atomic", $op, $scope, 16 => fn(element: *mut u8, operand: u16, expected: u16) -> u16).into()
                    } else if const { size_of::<T>() == 4 } {
                        let (operand, expected) = (operand as u32, expected as u32);
                        builder_call!("atomic", $op, $scope, 32 => fn(element: *mut u8, operand: u32, expected: u32) -> u32).into()
                    } else {
                        builder_call!("atomic", $op, $scope, 64 => fn(element: *mut u8, operand: u64, expected: u64) -> u64)
                    }
                };
            }
            match (op, numeric) {
                (AtomicOp::Load, _) => with_scope!(scope, relaxed!("load")),
                (AtomicOp::Store, _) => with_scope!(scope, relaxed!("store")),
                (AtomicOp::CompareExchange { .. }, _) => with_scope!(scope, relaxed!("cmpxchg")),
                (AtomicOp::Swap, _) => with_scope!(scope, relaxed!("xchg")),
                (AtomicOp::Update(Reduction::Add), Numeric::Float) => with_scope!(scope, relaxed!("fadd")),
                (AtomicOp::Update(Reduction::Add), _) => with_scope!(scope, relaxed!("add")),
                (AtomicOp::Update(Reduction::Min), Numeric::Signed) => with_scope!(scope, relaxed!("min")),
                (AtomicOp::Update(Reduction::Max), Numeric::Signed) => with_scope!(scope, relaxed!("max")),
                (AtomicOp::Update(Reduction::Min), _) => with_scope!(scope, relaxed!("umin")),
                (AtomicOp::Update(Reduction::Max), _) => with_scope!(scope, relaxed!("umax")),
                (AtomicOp::Update(Reduction::And), _) => with_scope!(scope, relaxed!("and")),
                (AtomicOp::Update(Reduction::Or), _) => with_scope!(scope, relaxed!("or")),
                (AtomicOp::Update(Reduction::Xor), _) => with_scope!(scope, relaxed!("xor")),
            }
        };
        if matches!(ordering, Acquire | AcqRel | SeqCst) {
            fence(Acquire, scope);
        }
        old
    }
}
