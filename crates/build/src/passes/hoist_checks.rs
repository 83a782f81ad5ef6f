//! Takes the checks whose indices follow a loop's counter out of that loop.
//!
//! Such an index is its first value plus an amount that grows with each iteration. If that sum cannot wrap,
//! and passes at both ends, it passes everywhere. One test before the loop finds that out:
//!
//! ```text
//! if !(every check passes at both ends) {
//!     for i in range { the checks alone }
//! }
//! for i in range { the body, without the checks }
//! ```
//!
//! The test may be too cautious, since the short loop behind it is exact: it traps if and only if some
//! iteration would have. The body is never copied, so it may hold barriers.

use std::collections::HashMap;

use super::copy::{pure_operands, with_operands};
use super::merge_checks::IN_BOUNDS;
use super::unroll;
use crate::analysis::buffers::InputLoad;
use crate::analysis::check::{Check, Condition};
use crate::analysis::counted::{Counted, Counter};
use crate::analysis::flow::{Flow, trap_behind};
use crate::analysis::linear::MAX_DEPTH;
use crate::llvm::{Block, Builder, Module, Opcode, Predicate, Value};

/// A value over all iterations: `first`, moved by from zero to `distance`, modulo its width.
#[derive(Clone, Copy)]
struct Sweep<'m> {
    first: Value<'m>,
    /// In 64 bits. `None` if it does not move.
    distance: Option<Value<'m>>,
    descends: bool,
}

/// The loops are in the form that LLVM's `loop-simplify` gives.
pub fn run(module: &Module) {
    for function in module.definitions() {
        let flow = Flow::new(function);
        for body in flow.innermost_loops() {
            if let Some(counted) = Counted::new(&flow, &body) {
                unroll::suggest(&counted);
                counted.hoist(&flow);
            }
        }
    }
}

impl<'m> Counted<'_, 'm> {
    /// The two sides of a condition that can be hoisted, and whether they may be equal.
    fn sides(&self, condition: Condition<'m>) -> Option<(Value<'m>, Value<'m>, bool)> {
        let (index, limit, inclusive) = condition.ordered()?;
        let moves = |side| self.body.defines(side);
        (!(moves(index) && moves(limit))
            && [index, limit].iter().all(|&side| self.direction(side, MAX_DEPTH).is_some()))
        .then_some((index, limit, inclusive))
    }

    /// Whether `value` descends, if it is of a kind that [`Self::sweep`] can follow.
    fn direction(&self, value: Value<'m>, depth: u32) -> Option<bool> {
        if !self.body.defines(value) {
            return Some(false);
        }
        if let Some(counter) = self.counters.iter().find(|counter| counter.phi == value) {
            let knows_iterations =
                counter.phi == self.main.phi || self.main.step.constant().is_some_and(|step| step != 0);
            return knows_iterations
                .then(|| is_negative(counter.step) && (counter.phi != self.main.phi || self.stops_at_end));
        }
        let operands = pure_operands(value).filter(|_| depth > 0 && value.ty().bits() <= Some(64))?;
        let moving: Vec<_> = operands.iter().copied().filter(|&operand| self.body.defines(operand)).collect();
        let direction = |operand| self.direction(operand, depth - 1);
        match (value.opcode()?, &moving[..]) {
            (Opcode::ZExt | Opcode::Trunc | Opcode::Shl, &[a]) if a.ty().bits().is_some_and(|bits| bits <= 64) => {
                direction(a)
            }
            (Opcode::Mul, &[a]) => Some(direction(a)? != operands.iter().any(|&factor| is_negative(factor))),
            (Opcode::Sub, &[a]) => Some(direction(a)? != (a == operands[1])),
            (_, &[a]) if value.is_sum() => direction(a),
            (_, &[a, b]) if value.is_sum() => direction(a).filter(|&descends| direction(b) == Some(descends)),
            _ => None,
        }
    }

    fn hoist(&self, flow: &Flow<'m>) {
        let latch = self.body.latches[0];
        let always_run = || self.body.blocks.iter().copied().filter(|&block| flow.dominates(block, latch));
        let (mut hoisted, mut trap, mut any_remain) = (Vec::new(), None, false);
        for check in always_run().filter_map(Check::at_end_of) {
            let (leaving, staying): (Vec<_>, Vec<_>) =
                check.conditions.iter().partition(|&&condition| self.sides(condition).is_some());
            let builder = check.builder();
            if !leaving.is_empty() {
                check.require(
                    builder.all(
                        staying.iter().map(|condition: &Condition<'m>| condition.holds(&builder, condition.value)),
                    ),
                );
            }
            any_remain |= !staying.is_empty();
            trap = trap_behind(check.trap);
            hoisted.extend(leaving);
        }
        // The checks that remain depend on data. To merge them, the loads of that data must be known to be safe.
        // A load out of its buffer would have been stopped by some check, so its bound may be checked as well.
        let loads = always_run().flat_map(Block::instructions).filter(|_| any_remain);
        for (load, input) in loads.filter_map(|load| Some((load, InputLoad::of(load)?))).collect::<Vec<_>>() {
            let builder = Builder::before(load);
            let index = input.bound.index.build(&builder, |term| term);
            let len = input.bound.limit.build(&Builder::before(self.preheader.terminator()), |term| term);
            let condition = Condition { value: builder.compare(Predicate::Ult, index, len), expected: true };
            if self.sides(condition).is_some() {
                load.tag(IN_BOUNDS);
                hoisted.push(condition);
            }
        }
        if let Some(trap) = trap.filter(|_| !hoisted.is_empty()) {
            self.test_before_loop(flow, &hoisted, trap);
        }
    }

    fn test_before_loop(&self, flow: &Flow<'m>, conditions: &[Condition<'m>], trap: Block<'m>) {
        // The preheader keeps only its jump, so that the header's phis need no change.
        let [test, exact, exact_latch] = [(); 3].map(|()| self.preheader.insert_before());
        let builder = Builder::at_end(test);
        let contents: Vec<_> = self.preheader.instructions().collect();
        contents[..contents.len() - 1].iter().for_each(|&value| builder.adopt(value));
        for block in flow.predecessors(self.preheader) {
            block.redirect(self.preheader, test);
        }

        let mut sweeper = Sweeper { counted: self, builder: &builder, needs: Vec::new(), main_distance: None };
        for &condition in conditions {
            let (index, limit, inclusive) = self.sides(condition).expect("it was chosen");
            let ([_, highest], [lowest, _]) = (sweeper.range(index), sweeper.range(limit));
            sweeper.needs.push(builder.compare(
                if inclusive { Predicate::Ule } else { Predicate::Ult },
                highest,
                lowest,
            ));
        }
        builder.branch(builder.freeze(builder.all(sweeper.needs)), self.preheader, exact);

        let builder = Builder::at_end(exact);
        let mut copies: HashMap<_, _> =
            self.counters.iter().map(|counter| (counter.phi, builder.phi(counter.phi.ty()))).collect();
        for counter in &self.counters {
            let next = self.copy(&builder, counter.next, &mut copies);
            copies[&counter.phi].add_incoming(counter.start, test);
            copies[&counter.phi].add_incoming(next, exact_latch);
        }
        let mut holds =
            |condition: &Condition<'m>| condition.holds(&builder, self.copy(&builder, condition.value, &mut copies));
        let (passes, goes_on) = (builder.all(conditions.iter().map(&mut holds)), holds(&self.goes_on));
        builder.branch(builder.freeze(passes), exact_latch, trap);
        Builder::at_end(exact_latch).branch(goes_on, exact, self.preheader).set_loop_properties(&[unroll::DISABLE]);
    }

    fn copy(&self, builder: &Builder<'m>, value: Value<'m>, copies: &mut HashMap<Value<'m>, Value<'m>>) -> Value<'m> {
        if !self.body.defines(value) || copies.contains_key(&value) {
            return copies.get(&value).copied().unwrap_or(value);
        }
        let operands = pure_operands(value).expect("it follows a counter");
        let operands: Vec<_> = operands.into_iter().map(|operand| self.copy(builder, operand, copies)).collect();
        // As a sum, since `or` is one only while the checks pass.
        let copy = if value.is_sum() {
            builder.binary(Opcode::Add, operands[0], operands[1])
        } else {
            with_operands(builder, value, &operands)
        };
        *copies.entry(value).or_insert(copy)
    }
}

fn is_negative(value: Value<'_>) -> bool {
    value.constant().zip(value.ty().bits()).is_some_and(|(constant, bits)| constant >> (bits - 1) == 1)
}

/// Builds the test before the loop.
struct Sweeper<'s, 'a, 'm> {
    counted: &'s Counted<'a, 'm>,
    builder: &'s Builder<'m>,
    /// What must hold for the sweeps to be true.
    needs: Vec<Value<'m>>,
    main_distance: Option<Value<'m>>,
}

impl<'m> Sweeper<'_, '_, 'm> {
    fn exact(&mut self, opcode: Opcode, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let (result, is_exact) = self.builder.checked(opcode, a, b);
        self.needs.push(is_exact);
        result
    }

    /// In 64 bits. Only a constant is taken for negative: any other is a huge step, which fails the test.
    fn magnitude(&self, value: Value<'m>) -> Value<'m> {
        let zero = self.builder.module.integer(value.ty().bits().expect("an integer"), 0);
        self.builder.resize(if is_negative(value) { self.builder.binary(Opcode::Sub, zero, value) } else { value }, 64)
    }

    /// At least as far as the main counter moves.
    fn main_distance(&mut self) -> Value<'m> {
        if let Some(distance) = self.main_distance {
            return distance;
        }
        let builder = self.builder;
        let Counted { main: Counter { start, step, .. }, end, stops_at_end, .. } = *self.counted;
        let (bits, integer) = (end.ty().bits().expect("an integer"), |bits, value| builder.module.integer(bits, value));
        let distance = if stops_at_end {
            let last = builder.binary(Opcode::Sub, end, step);
            let (high, low) = if is_negative(step) { (start, last) } else { (last, start) };
            let distance = builder.resize(builder.binary(Opcode::Sub, high, low), 64);
            // Otherwise the counter would pass over the end.
            self.needs.push(builder.compare(
                Predicate::Eq,
                builder.binary(Opcode::URem, distance, self.magnitude(step)),
                integer(64, 0),
            ));
            distance
        } else {
            self.needs.push(builder.compare(Predicate::Ult, start, end));
            let last = builder.binary(Opcode::Sub, end, integer(bits, 1));
            // Otherwise the counter could wrap, and go on.
            self.exact(Opcode::Add, last, step);
            builder.resize(builder.binary(Opcode::Sub, last, start), 64)
        };
        *self.main_distance.insert(distance)
    }

    /// The least and the most that `value` can be.
    fn range(&mut self, value: Value<'m>) -> [Value<'m>; 2] {
        let sweep = self.sweep(value);
        let last = self.last(sweep);
        if sweep.descends { [last, sweep.first] } else { [sweep.first, last] }
    }

    /// Also needs the sweep not to wrap in its own width.
    fn last(&mut self, Sweep { first, distance, descends }: Sweep<'m>) -> Value<'m> {
        let (Some(distance), builder) = (distance, self.builder) else { return first };
        let (bits, wide) = (first.ty().bits().expect("an integer"), builder.resize(first, 64));
        let last = if descends {
            self.needs.push(builder.compare(Predicate::Ule, distance, wide));
            builder.binary(Opcode::Sub, wide, distance)
        } else {
            let last = self.exact(Opcode::Add, wide, distance);
            self.needs.push(builder.compare(Predicate::Ule, last, builder.module.integer(64, u64::MAX >> (64 - bits))));
            last
        };
        builder.resize(last, bits)
    }

    fn sweep(&mut self, value: Value<'m>) -> Sweep<'m> {
        let (counted, builder) = (self.counted, self.builder);
        let descends = counted.direction(value, MAX_DEPTH).expect("it was chosen");
        if !counted.body.defines(value) {
            return Sweep { first: value, distance: None, descends };
        }
        if let Some(counter) = counted.counters.iter().find(|counter| counter.phi == value) {
            let mut distance = self.main_distance();
            if counter.phi != counted.main.phi {
                let main_step = if counted.stops_at_end {
                    self.magnitude(counted.main.step)
                } else {
                    builder.resize(counted.main.step, 64)
                };
                let iterations = builder.binary(Opcode::UDiv, distance, main_step);
                distance = self.exact(Opcode::Mul, iterations, self.magnitude(counter.step));
            }
            return Sweep { first: counter.start, distance: Some(distance), descends };
        }
        let operands: Vec<_> = value.operands().into_iter().map(|operand| self.sweep(operand)).collect();
        let firsts: Vec<_> = operands.iter().map(|operand| operand.first).collect();
        let first = if value.is_sum() {
            builder.binary(Opcode::Add, firsts[0], firsts[1])
        } else {
            with_operands(builder, value, &firsts)
        };
        let mut distances = operands.iter().filter_map(|operand| operand.distance);
        let distance = distances.next().expect("an operand moves");
        let fixed = operands.iter().find(|operand| operand.distance.is_none()).map(|operand| operand.first);
        let distance = match (value.opcode(), fixed, distances.next()) {
            (Some(Opcode::ZExt), ..) => {
                self.last(operands[0]);
                distance
            }
            (Some(Opcode::Mul), Some(factor), _) => self.exact(Opcode::Mul, distance, self.magnitude(factor)),
            (Some(Opcode::Shl), Some(bits), _) => {
                let factor = builder.binary(Opcode::Shl, builder.module.integer(64, 1), builder.resize(bits, 64));
                self.exact(Opcode::Mul, distance, factor)
            }
            (_, _, Some(other)) => self.exact(Opcode::Add, distance, other),
            _ => distance,
        };
        Sweep { first, distance: Some(distance), descends }
    }
}
