//! The checker against a naive reference, on small random programs.
//!
//! The kernel logs every event as it happens. The reference builds happens-before from that log as
//! an explicit relation, straight from the definitions, and compares every pair of accesses.

mod support;

use std::sync::Mutex;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use proptest::prelude::*;
use support::{block, rank, warp};
use threadgrid::memory::scope::Scope;
use threadgrid::memory::{Linear, View, Writable};
use threadgrid::sim::{self, Fault};
use threadgrid::{Global, Target, Thread, fence, scope, shared};

const BLOCK: usize = 4;
const THREADS: usize = 4 * BLOCK;
/// Cells from here on are only accessed atomically.
const FLAGS: usize = 2;
const CELLS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Read,
    Write,
    Load,
    Store,
    Add,
}

#[derive(Clone, Copy, Debug)]
struct Access {
    op: Op,
    shared: bool,
    cell: usize,
    ordering: Ordering,
    /// 0 for the block, 1 for the cluster, 2 for the device.
    scope: usize,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Access(Access),
    Fence(Ordering, usize),
    /// Among aligned groups of this many threads.
    Barrier(usize),
}

/// Steps, each with the threads that take it.
type Program = Vec<(Step, u32)>;

fn threads() -> impl Strategy<Value = u32> {
    // Mostly from a few threads of a few blocks, so that chains of synchronisation form.
    let one = || prop::sample::select(vec![0, 1, 2, 4, 5, 9]).prop_map(|thread| 1_u32 << thread);
    prop_oneof![6 => one(), 2 => (one(), one()).prop_map(|(a, b)| a | b), 1 => Just(u32::MAX)]
}

fn access(ops: &'static [Op], cells: std::ops::Range<usize>, shared: bool) -> impl Strategy<Value = Step> {
    let (ordering, scope) =
        (prop::sample::select(vec![Relaxed, Acquire, Release, AcqRel, AcqRel]), prop_oneof![0..3_usize, Just(2)]);
    (prop::sample::select(ops), cells, ordering, scope).prop_map(move |(op, cell, ordering, scope)| {
        let ordering = match (op, ordering) {
            (Op::Read | Op::Write, _) => Relaxed,
            (Op::Load, Release | AcqRel) => Acquire,
            (Op::Store, Acquire | AcqRel) => Release,
            _ => ordering,
        };
        Step::Access(Access { op, shared, cell, ordering, scope })
    })
}

/// With fences, atomics keep to the flags: a write that completes a fence's release pattern is
/// ordered along with it, which the reference does not model.
fn program(fences: bool, shared: bool) -> impl Strategy<Value = Program> {
    let atomic = access(&[Op::Load, Op::Store, Op::Add, Op::Add], if fences { FLAGS..CELLS } else { 1..CELLS }, shared);
    let fence = (prop::sample::select(vec![Acquire, Release, AcqRel]), 0..3_usize)
        .prop_map(|(ordering, scope)| Step::Fence(ordering, scope));
    let barrier = prop::sample::select(vec![2, BLOCK, 2 * BLOCK]).prop_map(|group| (Step::Barrier(group), u32::MAX));
    let step = prop_oneof![
        4 => (access(&[Op::Read, Op::Write], 0..FLAGS, shared), threads()),
        4 => (atomic, threads()),
        if fences { 3 } else { 0 } => (fence, prop_oneof![threads(), Just(u32::MAX)]),
        2 => barrier,
    ];
    prop::collection::vec(step, 2..12)
}

/// A write and a later access by another thread, around a message that may or may not order them.
fn message(fences: bool) -> impl Strategy<Value = Program> {
    let flag = || access(&[Op::Add, Op::Add, Op::Store, Op::Load], FLAGS..FLAGS + 1, false);
    let noise = || {
        program(fences, false).prop_map(|steps| {
            steps
                .into_iter()
                .filter(|(step, _)| !matches!(step, Step::Access(Access { cell: 0, .. })))
                .take(2)
                .collect::<Program>()
        })
    };
    let data = |ops| access(ops, 0..1, false);
    (
        data(&[Op::Write]),
        data(&[Op::Read, Op::Write]),
        [flag(), flag()],
        [noise(), noise(), noise()],
        (0..3_u32, 1..10_u32),
    )
        .prop_map(|(write, later, [send, receive], [a, b, c], (from, to))| {
            let (from, to) = (1 << from, 1 << to);
            [vec![(write, from)], a, vec![(send, from)], b, vec![(receive, to)], c, vec![(later, to)]].concat()
        })
}

/// The thread, the step's number, and the step.
type Event = (usize, usize, Step);

fn perform<M: Writable<Element = u32>>(view: View<M, Linear>, access: Access, scope: impl Scope, unique: u32) {
    let atomic = view.atomic(access.cell).scope(scope);
    match access.op {
        Op::Read => _ = view.read(access.cell),
        Op::Write => view.write(access.cell, unique),
        Op::Load => _ = atomic.load(access.ordering),
        Op::Store => atomic.store(unique, access.ordering),
        Op::Add => _ = atomic.fetch_add(1, access.ordering),
    }
}

macro_rules! in_scope {
    ($level:expr, |$scope:ident| $body:expr) => {
        match $level {
            0 => {
                let $scope = scope::Block;
                $body
            }
            1 => {
                let $scope = scope::Cluster;
                $body
            }
            _ => {
                let $scope = scope::Device;
                $body
            }
        }
    };
}

fn run(program: &Program, cluster: usize, target: Target) -> (Result<(), sim::Report>, Vec<Event>) {
    let (mut cells, log) = ([0; CELLS], Mutex::new(vec![]));
    let global = Global::new(&mut cells);
    let result =
        sim::launch((THREADS / BLOCK) as u32, BLOCK as u32).cluster(cluster as u32).target(target).cores(1).run(|| {
            let (thread, shared) = (Thread::this().index(), shared![u32; CELLS]);
            shared.write(rank(), 0);
            block().synchronize();
            for (number, &(step, _)) in
                program.iter().enumerate().filter(|(_, (_, threads))| threads >> thread & 1 != 0)
            {
                // Nothing can run between this and the step's effect: the one worker has the turn.
                log.lock().unwrap().push((thread, number, step));
                match step {
                    Step::Access(access) if access.shared => {
                        in_scope!(access.scope, |scope| perform(shared, access, scope, number as u32));
                    }
                    Step::Access(access) => {
                        in_scope!(access.scope, |scope| perform(global, access, scope, number as u32));
                    }
                    Step::Fence(ordering, level) => in_scope!(level, |scope| fence(ordering, scope)),
                    Step::Barrier(2) => warp().logical::<2>().synchronize(),
                    Step::Barrier(BLOCK) => block().synchronize(),
                    Step::Barrier(_) => block().cluster().synchronize(),
                }
            }
        });
    (result, log.into_inner().unwrap())
}

struct Reference<'a> {
    events: &'a [Event],
    cluster: usize,
}

impl Reference<'_> {
    fn access(&self, event: usize) -> Option<Access> {
        if let Step::Access(access) = self.events[event].2 { Some(access) } else { None }
    }

    fn together(&self, a: usize, b: usize, group: usize) -> bool {
        self.events[a].0 / group == self.events[b].0 / group
    }

    fn within(&self, a: usize, b: usize, scope: usize) -> bool {
        self.together(a, b, [BLOCK, BLOCK * self.cluster, THREADS][scope])
    }

    fn same_cell(&self, a: usize, b: usize) -> Option<(Access, Access)> {
        let (x, y) = (self.access(a)?, self.access(b)?);
        ((x.shared, x.cell) == (y.shared, y.cell) && (!x.shared || self.together(a, b, BLOCK))).then_some((x, y))
    }

    /// Whether atomic read `read` sees atomic write `write`, directly or through read-modify-writes.
    fn observes(&self, write: usize, read: usize) -> bool {
        let overwritten = (write + 1..read)
            .filter_map(|other| self.same_cell(write, other))
            .any(|(_, other)| matches!(other.op, Op::Write | Op::Store));
        self.same_cell(write, read).is_some_and(|(w, r)| {
            matches!((w.op, r.op), (Op::Store | Op::Add, Op::Load | Op::Add))
                && self.within(write, read, w.scope.min(r.scope))
                && !overwritten
        })
    }

    /// The events at which a pattern through `atomic` may start or end, with their scopes.
    fn pattern(&self, atomic: usize, fences: std::ops::Range<usize>, half: Ordering) -> Vec<(usize, usize)> {
        let applies = |ordering| ordering == half || ordering == AcqRel;
        let own = self.access(atomic).filter(|access| applies(access.ordering)).map(|access| (atomic, access.scope));
        let fence = |event: usize| match self.events[event].2 {
            Step::Fence(ordering, scope) if applies(ordering) && self.together(event, atomic, 1) => {
                Some((event, scope))
            }
            _ => None,
        };
        fences.filter_map(fence).chain(own).collect()
    }

    fn has_race(&self) -> bool {
        // Node 2e is the start of event e, and 2e + 1 its end.
        let n = self.events.len();
        let mut edges = vec![vec![]; 2 * n];
        for (a, b) in (0..n).flat_map(|a| (0..n).map(move |b| (a, b))) {
            let meet = |group: usize| {
                self.events[a].1 == self.events[b].1 && self.together(a, b, group.min(BLOCK * self.cluster))
            };
            if a == b || matches!(self.events[a].2, Step::Barrier(group) if meet(group)) {
                edges[2 * a].push(2 * b + 1);
            }
            if a < b && self.together(a, b, 1) {
                edges[2 * a + 1].push(2 * b);
            }
            if a < b && self.observes(a, b) {
                for (release, from) in self.pattern(a, 0..a, Release) {
                    let acquires =
                        self.pattern(b, b..n, Acquire).into_iter().filter(|&(_, to)| self.within(a, b, from.min(to)));
                    edges[2 * release + 1].extend(acquires.map(|(acquire, _)| 2 * acquire + 1));
                }
            }
        }
        (0..n).filter(|&a| self.access(a).is_some()).any(|a| {
            let (mut reached, mut to_visit) = (vec![false; 2 * n], vec![2 * a]);
            while let Some(node) = to_visit.pop() {
                to_visit.extend(edges[node].iter().filter(|&&next| !std::mem::replace(&mut reached[next], true)));
            }
            (a + 1..n).any(|b| {
                self.same_cell(a, b).is_some_and(|(x, y)| {
                    let (plain, reads) =
                        (|op| matches!(op, Op::Read | Op::Write), |op| matches!(op, Op::Read | Op::Load));
                    let strong = !plain(x.op) && !plain(y.op) && self.within(a, b, x.scope.min(y.scope));
                    !(reads(x.op) && reads(y.op) || strong || reached[2 * b])
                })
            })
        })
    }
}

#[test]
fn the_checker_agrees_with_the_reference() {
    let programs = (any::<bool>(), any::<bool>())
        .prop_flat_map(|(fences, shared)| prop_oneof![program(fences, shared), message(fences)]);
    let setting = prop::sample::select(vec![(1, Target::Nvidia), (2, Target::Nvidia), (1, Target::Amd64)]);
    let verdicts = Mutex::new([0, 0]);
    let mut runner = proptest::test_runner::TestRunner::new(support::seeded(4000));
    let outcome = runner.run(&(programs, setting), |(program, (cluster, target))| {
        let (result, events) = run(&program, cluster, target);
        let racy = Reference { events: &events, cluster }.has_race();
        prop_assert_eq!(result.as_ref().err().map(sim::Report::kind), racy.then_some(Fault::DataRace), "{:?}", result);
        verdicts.lock().unwrap()[usize::from(racy)] += 1;
        Ok(())
    });
    outcome.unwrap();
    let [clean, racy] = verdicts.into_inner().unwrap();
    assert!(clean > 800 && racy > 800, "the programs are too one-sided: {clean} clean, {racy} racy");
}
