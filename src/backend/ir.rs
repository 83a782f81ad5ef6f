//! The numbers by which the AMD backend selects LLVM IR that the builder supplies.
#![allow(dead_code, reason = "the backend uses the functions, and the builder the tables")]

use core::sync::atomic::Ordering;

use super::{AtomicOp, Numeric, Reach, Reduction};

pub const ORDERINGS: [&str; 4] = ["acquire", "release", "acq_rel", "seq_cst"];

#[inline(always)]
pub fn ordering(ordering: Ordering) -> u32 {
    match ordering {
        Ordering::Acquire => 0,
        Ordering::Release => 1,
        Ordering::AcqRel => 2,
        _ => 3,
    }
}

/// The empty scope is the system.
pub const SCOPES: [&str; 4] = ["workgroup", "agent", "", "wavefront"];
pub const WARP_SCOPE: u32 = 3;

#[inline(always)]
pub fn scope(reach: Reach) -> u32 {
    match reach {
        Reach::Block => 0,
        Reach::Cluster | Reach::Device => 1,
        Reach::System => 2,
    }
}

pub const OPERATIONS: [&str; 13] =
    ["load", "store", "cmpxchg", "xchg", "fadd", "add", "min", "max", "umin", "umax", "and", "or", "xor"];

#[inline(always)]
pub fn operation(op: AtomicOp, numeric: Numeric) -> u32 {
    match (op, numeric) {
        (AtomicOp::Load, _) => 0,
        (AtomicOp::Store, _) => 1,
        (AtomicOp::CompareExchange { .. }, _) => 2,
        (AtomicOp::Swap, _) => 3,
        (AtomicOp::Update(Reduction::Add), Numeric::Float) => 4,
        (AtomicOp::Update(Reduction::Add), _) => 5,
        (AtomicOp::Update(Reduction::Min), Numeric::Signed) => 6,
        (AtomicOp::Update(Reduction::Max), Numeric::Signed) => 7,
        (AtomicOp::Update(Reduction::Min), _) => 8,
        (AtomicOp::Update(Reduction::Max), _) => 9,
        (AtomicOp::Update(Reduction::And), _) => 10,
        (AtomicOp::Update(Reduction::Or), _) => 11,
        (AtomicOp::Update(Reduction::Xor), _) => 12,
    }
}
