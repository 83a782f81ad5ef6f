//! Finds the blocks of a kernel that all the threads of a thread block run equally often.
//!
//! A value is divergent if it comes from a thread's own index, or from anything else that may differ
//! between threads. A branch on such a value makes a region divergent: all that it reaches before its
//! immediate postdominator. Every value made in that region is divergent too, and so is every phi where
//! the region ends. This is a coarse form of Coutinho et al., "Divergence analysis and optimizations" (2011).

use std::collections::HashSet;

use super::flow::{Flow, is_dead_end};
use crate::llvm::{Block, Opcode, Value};

/// What an instruction's result is, across a block's threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variation {
    Divergent,
    /// Divergent only if an operand is.
    AsOperands,
    Uniform,
}

/// The blocks that only some threads may reach. `variation_of_call` knows the target's intrinsics.
pub fn divergent_blocks<'m>(flow: &Flow<'m>, variation_of_call: impl Fn(Value<'m>) -> Variation) -> HashSet<Block<'m>> {
    let variation = |value: Value<'m>| match value.opcode() {
        Some(Opcode::Call) => variation_of_call(value),
        // A pointer to a thread's own memory comes from one of these, so whatever it loads is divergent.
        Some(Opcode::Alloca) => Variation::Divergent,
        _ if value.ordering().is_some() || value.is(Opcode::Load) && !value.is_plain_load() => Variation::Divergent,
        _ => Variation::AsOperands,
    };
    let instructions = flow.blocks.iter().flat_map(|block| block.instructions());
    let mut to_visit: Vec<_> = instructions.filter(|&value| variation(value) == Variation::Divergent).collect();
    let (postdominators, mut values, mut blocks) = (flow.postdominators(false), HashSet::new(), HashSet::new());
    while let Some(value) = to_visit.pop() {
        if !values.insert(value) {
            continue;
        }
        to_visit.extend(value.users().into_iter().filter(|&user| variation(user) != Variation::Uniform));
        let Some(branch) = value.block().filter(|block| block.terminator() == value && block.condition().is_some())
        else {
            continue;
        };
        // Its region lies within one that has been marked already.
        if blocks.contains(&branch) {
            continue;
        }
        let end = postdominators.get(&branch).copied();
        let (mut region, mut seen) = (branch.successors(), HashSet::new());
        // With a trap on one side, the threads that go on all take the other.
        if region.iter().filter(|&&next| !is_dead_end(next)).count() > 1 {
            to_visit.extend(end.into_iter().flat_map(Block::instructions).take_while(|first| first.is(Opcode::Phi)));
        } else {
            region.retain(|&next| is_dead_end(next));
        }
        while let Some(block) = region.pop() {
            if Some(block) != end && seen.insert(block) {
                region.extend(block.successors());
                if blocks.insert(block) {
                    to_visit.extend(block.instructions());
                }
            }
        }
    }
    blocks
}
