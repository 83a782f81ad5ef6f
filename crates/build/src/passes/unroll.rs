//! Tells LLVM how to unroll: as a kernel's author asks, or as `nvcc` would.

use std::collections::{HashMap, HashSet};

use crate::analysis::counted::Counted;
use crate::analysis::flow::Flow;
use crate::llvm::{Block, LoopProperty, Module, Opcode, Value};

/// Takes the count for the loop around it, or zero to unroll that completely.
pub const HINT: &str = "threadgrid.note.unroll";
pub const DISABLE: LoopProperty = LoopProperty::Flag("llvm.loop.unroll.disable");
const COUNT: &str = "llvm.loop.unroll.count";
/// Marks a latch whose loop the author has given a hint.
const HINTED: &str = "threadgrid.hinted";

/// Inlines whatever holds a hint, since the loop may be in a caller, and LLVM will not copy a hint by itself.
pub fn expose_hints(module: &Module) {
    let (mut to_visit, mut seen) = (Vec::from_iter(module.function(HINT)), HashSet::new());
    while let Some(function) = to_visit.pop() {
        for caller in function.users().into_iter().filter_map(Value::block).map(Block::function) {
            if !caller.is_kernel() && !caller.has_flag("noinline") && seen.insert(caller) {
                caller.always_inline();
                to_visit.push(caller);
            }
        }
    }
}

pub fn apply_hints(module: &Module) {
    let mut flows = HashMap::new();
    for hint in module.calls_of(HINT) {
        let function = hint.block().expect("it is an instruction").function();
        let loops = flows.entry(function).or_insert_with(|| Flow::new(function).loops());
        for latch in loops.iter().rfind(|body| body.defines(hint)).iter().flat_map(|body| &body.latches) {
            latch.terminator().set_loop_properties(&[match hint.operand(0).constant().unwrap_or(1) {
                0 => LoopProperty::Flag("llvm.loop.unroll.full"),
                1 => DISABLE,
                count => LoopProperty::Number(COUNT, count),
            }]);
            latch.terminator().tag(HINTED);
        }
        hint.remove();
    }
}

/// Unrolls a small loop that reads memory four times, as `nvcc` does, unless its author has chosen. Its loads
/// are then in flight together, and its checks can be merged.
pub fn suggest(counted: &Counted<'_, '_>) {
    const MAX_INSTRUCTIONS: usize = 100;
    let (body, latch) = (counted.body, counted.body.latches[0].terminator());
    let reads =
        |value: Value<'_>| value.is(Opcode::Load) || value.assembly().is_some_and(|text| text.starts_with("ld."));
    // With another step, the length would take a division. LLVM does well by itself if it knows the length.
    let has_cheap_length = counted.main.step.constant().is_some()
        && [counted.main.start, counted.end].iter().any(|end| end.constant().is_none());
    let suits = body.instructions().count() <= MAX_INSTRUCTIONS
        && body.instructions().any(reads)
        && !body.instructions().any(Value::is_convergent);
    if suits && has_cheap_length && !latch.has_tag(HINTED) {
        // The default would forbid `ptxas` to unroll it further.
        let afterwards =
            LoopProperty::Followup("llvm.loop.unroll.followup_unrolled", "llvm.loop.unroll.runtime.disable");
        latch.set_loop_properties(&[LoopProperty::Number(COUNT, 4), afterwards]);
    }
}
