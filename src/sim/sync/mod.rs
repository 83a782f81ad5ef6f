//! Keeps track of what each thread of a cluster waits for, and wakes it when that has happened.

mod barriers;
mod stuck;
mod warps;

use std::collections::VecDeque;
use std::{vec, vec::Vec};

use crate::sim::exec::pool::FiberPool;

use crate::backend::host::hook::Wait;
use crate::sim::Finding;
use crate::sim::exec::hooks::Hooks;
use crate::sim::plan::Plan;

/// Why [`Schedule::run`] came back.
pub enum Pause {
    Quiet,
    NeedsTurn,
}

#[derive(Default)]
pub struct Steps {
    pub count: u64,
    pub finished_any: bool,
}

pub struct Schedule<'a> {
    plan: &'a Plan,
    cluster: u64,
    pool: FiberPool<'a>,
    /// Threads to resume, each with its answer.
    ready: VecDeque<(usize, u64)>,
    pollers: Vec<usize>,
    /// The highest among the pollers.
    impatience: u8,
    any_active_mask: bool,
    barriers: barriers::Barriers,
    /// For each warp, the operations that some of its lanes have reached.
    gatherings: Vec<Vec<warps::Gathering>>,
}

impl<'a> Schedule<'a> {
    pub fn new(plan: &'a Plan, start_threads: &'a dyn Fn()) -> Self {
        Self {
            plan,
            cluster: 0,
            pool: FiberPool::new(plan, start_threads),
            ready: VecDeque::new(),
            pollers: vec![],
            impatience: 0,
            any_active_mask: false,
            barriers: barriers::Barriers::default(),
            gatherings: vec![vec![]; plan.cluster_blocks * plan.block_warps],
        }
    }

    pub fn begin(&mut self, cluster: u64) {
        self.cluster = cluster;
        self.barriers.begin_cluster();
    }

    /// Runs threads until each has finished, waits or polls, or until one needs the worker.
    pub fn run(&mut self, hooks: &Hooks<'_>, steps: &mut Steps) -> Result<Pause, Finding> {
        let position = &hooks.position;
        loop {
            // Waking before starting keeps few stacks in use when only warps have to meet.
            let (fiber, answer) = if let Some((rank, answer)) = self.ready.pop_front() {
                position.sit(rank);
                (self.pool.fiber_of(rank), answer)
            } else if position.any_unstarted() {
                (self.pool.idle_fiber()?, 0)
            } else if self.answer_active_masks() {
                continue;
            } else {
                return Ok(Pause::Quiet);
            };
            steps.count += 1;
            let Some(call) = self.pool.resume(fiber, answer, || position.rank()) else {
                steps.finished_any = true;
                if let Some(panic) = hooks.panicked.take() {
                    return Err(panic.finding(self.plan, self.plan.thread_id(self.cluster, position.rank())));
                }
                continue;
            };
            let (rank, site) = (position.rank(), call.site);
            match call.wait {
                Wait::BlockBarrier { predicate } => {
                    self.arrive_at_block_barrier(position.block(), site, predicate, hooks);
                }
                Wait::ClusterBarrier => self.arrive_at_cluster_barrier(hooks),
                Wait::NamedBarrier { .. } | Wait::Warp { .. } => self.arrive_in_warp(rank, hooks)?,
                Wait::ActiveMask => self.any_active_mask = true,
                Wait::Others { impatience } => {
                    self.pollers.push(rank);
                    self.impatience = self.impatience.max(impatience);
                }
                Wait::Turn => {
                    // As if it had never stopped: only timing decides whether it has to.
                    steps.count -= 1;
                    self.ready.push_front((rank, 0));
                    return Ok(Pause::NeedsTurn);
                }
            }
        }
    }

    /// What a step costs the launch's patience this round, or `None` if no thread polls.
    pub fn impatience(&self) -> Option<u8> {
        (!self.pollers.is_empty()).then_some(self.impatience)
    }

    pub fn wake_pollers(&mut self) {
        self.ready.extend(self.pollers.drain(..).map(|rank| (rank, 0)));
        self.impatience = 0;
    }

    /// Ends a cluster in which no thread can run.
    pub fn finish(&self) -> Result<(), Finding> {
        if self.pool.all_idle() { Ok(()) } else { Err(self.explain_stuck()) }
    }
}
