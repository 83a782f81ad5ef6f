//! Keeps track of what each member of a team waits for, and wakes it when that has happened.

mod barriers;
mod crew;
mod stuck;
mod warps;

use std::collections::VecDeque;
use std::{vec, vec::Vec};

use crew::Crew;

use super::Finding;
use super::plan::Plan;
use super::services::Services;
use crate::backend::host::runtime::Wait;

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
    team: u64,
    crew: Crew<'a>,
    /// Members to resume, each with its answer.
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
            team: 0,
            crew: Crew::new(plan, start_threads),
            ready: VecDeque::new(),
            pollers: vec![],
            impatience: 0,
            any_active_mask: false,
            barriers: barriers::Barriers::default(),
            gatherings: vec![vec![]; plan.team_blocks * plan.block_warps],
        }
    }

    pub fn begin(&mut self, team: u64) {
        self.team = team;
        self.barriers.begin_team();
    }

    /// Runs members until each has finished, waits or polls, or until one needs the worker.
    pub fn run(&mut self, services: &Services<'_>, steps: &mut Steps) -> Result<Pause, Finding> {
        let seating = &services.seating;
        loop {
            // Waking before starting keeps few stacks in use when only warps have to meet.
            let (fiber, answer) = if let Some((member, answer)) = self.ready.pop_front() {
                seating.sit(member);
                (self.crew.fiber_of(member), answer)
            } else if seating.any_unstarted() {
                (self.crew.idle_fiber()?, 0)
            } else if self.answer_active_masks() {
                continue;
            } else {
                return Ok(Pause::Quiet);
            };
            steps.count += 1;
            let Some(call) = self.crew.resume(fiber, answer, || seating.member()) else {
                steps.finished_any = true;
                if let Some(panic) = services.panicked.take() {
                    return Err(panic.finding(self.plan, self.plan.thread_id(self.team, seating.member())));
                }
                continue;
            };
            let (member, site) = (seating.member(), call.site);
            match call.wait {
                Wait::BlockBarrier { predicate } => {
                    self.arrive_at_block_barrier(seating.block(), site, predicate, services);
                }
                Wait::ClusterBarrier => self.arrive_at_cluster_barrier(services),
                Wait::NamedBarrier { .. } | Wait::Warp { .. } => self.arrive_in_warp(member, services)?,
                Wait::ActiveMask => self.any_active_mask = true,
                Wait::Others { impatience } => {
                    self.pollers.push(member);
                    self.impatience = self.impatience.max(impatience);
                }
                Wait::Turn => {
                    // As if it had never stopped: only timing decides whether it has to.
                    steps.count -= 1;
                    self.ready.push_front((member, 0));
                    return Ok(Pause::NeedsTurn);
                }
            }
        }
    }

    /// What a step costs the launch's patience this round, or `None` if no member polls.
    pub fn impatience(&self) -> Option<u8> {
        (!self.pollers.is_empty()).then_some(self.impatience)
    }

    pub fn wake_pollers(&mut self) {
        self.ready.extend(self.pollers.drain(..).map(|member| (member, 0)));
        self.impatience = 0;
    }

    /// Ends a team in which no member can run.
    pub fn finish(&self) -> Result<(), Finding> {
        if self.crew.all_idle() { Ok(()) } else { Err(self.explain_stuck()) }
    }
}
