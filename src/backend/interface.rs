//! All that a target must give. The layers above reach it only through [`Backend`].

use core::fmt;
use core::sync::atomic::Ordering;

use super::{
    Access, Approximation, Failure, Half, HalfOp, Hardware, Numeric, Pointer, Reduction, Register, Rounding, Scope,
    Shuffle, current,
};
use crate::index::Axis;

/// Declares the trait, and implements it with the current backend's functions of the same names.
macro_rules! backend {
    ($($(#[$doc:meta])* fn $name:ident$(<$generic:ident: $bound:ident>)?($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        pub trait Backend {
            const IS_GPU: bool;
            const HAS_TANH: bool;
            type GlobalPointer: Pointer;
            type SharedPointer: Pointer;
            /// To the shared memory of another block of the cluster.
            type PeerPointer: Pointer;

            /// Reads memory that nothing writes, with the access's cache hint.
            ///
            /// # Safety
            /// `value` can be read, and is aligned to the access's width.
            unsafe fn load_input<A: Access>(value: *const A::Value) -> A::Value;

            $($(#[$doc])* fn $name$(<$generic: $bound>)?($($argument: $type),*) $(-> $result)?;)*
        }

        impl Backend for Hardware {
            const IS_GPU: bool = current::IS_GPU;
            const HAS_TANH: bool = current::HAS_TANH;
            type GlobalPointer = current::GlobalPointer;
            type SharedPointer = current::SharedPointer;
            type PeerPointer = current::PeerPointer;

            #[inline(always)]
            unsafe fn load_input<A: Access>(value: *const A::Value) -> A::Value {
                // SAFETY: the caller says so.
                unsafe { current::load_input::<A>(value) }
            }

            $(
                #[inline(always)]
                #[track_caller]
                fn $name$(<$generic: $bound>)?($($argument: $type),*) $(-> $result)? {
                    current::$name$(::<$generic>)?($($argument),*)
                }
            )*
        }
    };
}

backend! {
    fn read<A: Axis>(register: Register) -> u32;
    fn warp_size() -> u32;

    /// Fails the launch.
    fn fail(failure: Failure, message: fmt::Arguments<'_>) -> !;
    /// Fails, where that can be known, if a buffer is not aligned to `width`.
    fn check_alignment(address: usize, width: usize);
    /// Fails if a cooperative kernel's blocks might not all be running.
    fn enter_kernel(is_cooperative: bool);
    fn print(text: fmt::Arguments<'_>);

    fn fence(ordering: Ordering, scope: Scope);
    fn block_barrier();
    /// A barrier that also counts true predicates. With no such instruction, it does nothing and gives `None`.
    fn block_barrier_count(predicate: bool) -> Option<u32>;
    /// The same, for whether any is true.
    fn block_barrier_any(predicate: bool) -> Option<bool>;
    fn named_barrier(id: u32, warps: u32, and_wait: bool);
    fn cluster_barrier();
    fn grid_barrier();
    fn warp_barrier(mask: u64);

    /// The source lane's word, or else the caller's own; and whether the source was within `bound`.
    fn shuffle(kind: Shuffle, mask: u64, word: u32, operand: u32, bound: u32) -> (u32, bool);
    /// Says that the next shuffle begins a collective, which its lanes must reach by one path.
    fn begin_collective();
    fn ballot(mask: u64, predicate: bool) -> u64;
    fn any(mask: u64, predicate: bool) -> bool;
    /// The lanes of `mask` that pass the same word.
    fn match_any(mask: u64, word: u32) -> u64;
    fn active_mask() -> u64;
    /// Reduces in one instruction. If there is none for the job, it does nothing and gives `None`.
    fn reduce(op: Reduction, numeric: Numeric, mask: u64, word: u32) -> Option<u32>;

    fn fma_f32(a: f32, b: f32, c: f32) -> f32;
    fn fma_f64(a: f64, b: f64, c: f64) -> f64;
    fn sqrt_f32(x: f32) -> f32;
    fn sqrt_f64(x: f64) -> f64;
    fn round_f32(rounding: Rounding, x: f32) -> f32;
    fn round_f64(rounding: Rounding, x: f64) -> f64;
    fn approximate(function: Approximation, x: f32) -> f32;

    /// Rounds to nearest.
    fn narrow(format: Half, x: f32) -> u16;
    fn narrow_pair(format: Half, values: [f32; 2]) -> u32;
    fn widen(format: Half, bits: u16) -> f32;
    /// On the low half of each operand, or on both.
    fn calculate_halves(format: Half, op: HalfOp, is_pair: bool, operands: [u32; 3]) -> u32;
    fn has_atomic_sum(numeric: Numeric) -> bool;

    fn dot4(words: [u32; 2], are_signed: [bool; 2], sum: u32) -> u32;
    /// Each of the four selectors is below 8.
    fn permute_bytes(low: u32, high: u32, selectors: u32) -> u32;
    fn funnel_shift_left(low: u32, high: u32, amount: u32) -> u32;
    fn funnel_shift_right(low: u32, high: u32, amount: u32) -> u32;
}

/// Fails on every target if `address` is not aligned to `width`.
#[inline(always)]
#[track_caller]
pub fn require_alignment(address: usize, width: usize) {
    if !address.is_multiple_of(width) {
        // Copies, so that only this path needs them in memory.
        let (width, offset) = ({ width }, address % width);
        Hardware::fail(
            Failure::Misaligned,
            format_args!(
                "a buffer is misaligned: it must start at a multiple of {width} bytes, and is {offset} past one"
            ),
        );
    }
}

pub type GlobalPointer = <Hardware as Backend>::GlobalPointer;
pub type SharedPointer = <Hardware as Backend>::SharedPointer;
pub type PeerPointer = <Hardware as Backend>::PeerPointer;
