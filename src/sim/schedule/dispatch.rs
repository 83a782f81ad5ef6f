//! Shares clusters among workers, and decides whose *turn* it is.
//!
//! Clusters go by their *position* in the policy's order. They run at once, but may only use global atomics, or
//! print, in their turn, so a launch without races does the same on any number of cores. A cluster that has to let
//! others run *parks*: it stays resident on its worker, and gives up the turn.
//!
//! Parked clusters resume in *sweeps*. Between two sweeps, as many new clusters take a turn as are still parked, so a
//! barrier over n clusters costs O(n) turns. Sweeps go up and down the grid in turn, so a chain of waits in either direction
//! ends in two.

use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::vec::Vec;

use super::policy::Policy;
use super::spin::Spin;
use crate::sim::lock;

/// How long a worker watches for its turn before it sleeps.
const WATCH_TIME: Duration = Duration::from_micros(100);
/// A cluster that could go on parks only while fewer than this have.
const MOST_PREEMPTED: usize = 8;
/// A cluster that repeats itself may still be waiting for the host, so it gets this share of the spin limit.
const STUCK_SHARE: u64 = 1 << 14;

/// Why a cluster parks, and what it has done since it last did.
#[derive(Clone, Copy)]
pub struct Parking {
    /// `None` if only the policy wants it.
    pub spin: Option<Spin>,
    pub progressed: bool,
    pub polls: u64,
}

pub enum Parked {
    Yes,
    /// It keeps the turn.
    No,
    /// Nothing can release it. If there was no room for the clusters that have yet to start, with how many are resident.
    Deadlocked(Option<usize>),
}

/// What a worker does next.
pub enum Next {
    /// Claims these positions.
    Start(Range<u64>),
    /// Its claim has the turn. If others are parked, the claim ends with the first cluster that uses it.
    TakeTurn {
        others_are_parked: bool,
    },
    /// Resumes this parked cluster, which has the turn.
    Resume(u64),
    Stop,
}

struct Resident {
    position: u64,
    worker: usize,
    /// The [`Idle::period`] in which it last parked without progress, and whether it was stuck.
    idle: Option<(u64, bool)>,
}

/// What has happened since any cluster last made progress.
#[derive(Default)]
struct Idle {
    period: u64,
    clusters: usize,
    stuck_clusters: usize,
    polls: u64,
}

#[derive(Default)]
struct State {
    /// Sorted, lowest last.
    unclaimed: Vec<Range<u64>>,
    /// Each with its claim.
    workers: Vec<(Thread, Option<Range<u64>>)>,
    /// Those of the current sweep, last first; and those of the next.
    sweep: Vec<Resident>,
    waiting: Vec<Resident>,
    resumed: Option<Resident>,
    turns_until_sweep: usize,
    is_sweeping: bool,
    sweep_rises: bool,
    idle: Idle,
}

impl State {
    fn first_new(&self) -> Option<u64> {
        let claims = self.workers.iter().filter_map(|(_, claim)| claim.as_ref());
        claims.chain(self.unclaimed.last()).map(|positions| positions.start).min()
    }

    fn worker_with_turn(&self) -> Option<usize> {
        self.resumed.as_ref().map(|resident| resident.worker).or_else(|| {
            let first = self.first_new()?;
            self.workers.iter().position(|(_, claim)| claim.as_ref().is_some_and(|claim| claim.start == first))
        })
    }

    fn parked(&self) -> usize {
        self.sweep.len() + self.waiting.len()
    }

    /// Cuts a claim down to the positions that it has `begun`, and gives back those after them.
    fn end_claim(&mut self, worker: usize, begun: Range<u64>) {
        let (next, kept) = (begun.end, Some(begun).filter(|begun| !begun.is_empty()));
        if let Some(claim) = core::mem::replace(&mut self.workers[worker].1, kept).filter(|claim| next < claim.end) {
            let place = self.unclaimed.partition_point(|positions| positions.start > next);
            self.unclaimed.insert(place, next..claim.end);
        }
    }

    fn note_progress(&mut self) {
        self.idle = Idle { period: self.idle.period + 1, ..Idle::default() };
    }

    fn note_idle(&mut self, resident: &mut Resident, is_stuck: bool, polls: u64) {
        match resident.idle.replace((self.idle.period, is_stuck)) {
            Some((period, was_stuck)) if period == self.idle.period => {
                self.idle.stuck_clusters -= usize::from(was_stuck);
            }
            _ => self.idle.clusters += 1,
        }
        self.idle.stuck_clusters += usize::from(is_stuck);
        self.idle.polls = self.idle.polls.saturating_add(polls);
    }
}

pub struct Dispatch<'a> {
    policy: &'a dyn Policy,
    state: Mutex<State>,
    clusters: u64,
    /// Positions from here on are cancelled.
    end: AtomicU64,
    /// How many clusters the GPU holds. It falls as shared arrays come to light.
    capacity: AtomicU64,
    /// Counts the times that the turn may have moved.
    handovers: AtomicU64,
    cores: u64,
    spin_limit: u64,
}

impl<'a> Dispatch<'a> {
    pub fn new(policy: &'a dyn Policy, clusters: u64, capacity: u64, cores: usize, spin_limit: u64) -> Self {
        let state = State { unclaimed: core::iter::once(0..clusters).collect(), ..State::default() }.into();
        let (end, capacity) = (clusters.into(), capacity.into());
        Self { policy, state, clusters, end, capacity, handovers: 0.into(), cores: cores as u64, spin_limit }
    }

    pub fn capacity(&self) -> u64 {
        self.capacity.load(Relaxed)
    }

    pub fn parked(&self) -> usize {
        lock(&self.state).parked()
    }

    pub fn lower_capacity(&self, capacity: u64) {
        self.capacity.fetch_min(capacity, Relaxed);
    }

    /// Gives the calling thread its number.
    pub fn add_worker(&self) -> usize {
        let workers = &mut lock(&self.state).workers;
        workers.push((thread::current(), None));
        workers.len() - 1
    }

    /// Waits until the worker has something to do. `current` is the cluster of its claim that needs the turn, and
    /// `most` the largest claim that it wants.
    pub fn next(&self, worker: usize, current: Option<u64>, has_parked: bool, most: u64) -> Next {
        loop {
            let mut state = lock(&self.state);
            let has_turn = state.worker_with_turn() == Some(worker);
            match (&state.resumed, current) {
                (Some(resident), _) if has_turn => return Next::Resume(resident.position),
                (_, Some(position)) if !self.is_wanted(position) => return Next::Stop,
                (_, Some(_)) if has_turn => return Next::TakeTurn { others_are_parked: state.parked() > 0 },
                (_, Some(_)) => {}
                (_, None) => match state.unclaimed.pop_if(|free| self.is_wanted(free.start)) {
                    Some(free) => {
                        // Smaller towards the end, so that the cores finish together.
                        let end = free.start + ((free.end - free.start) / self.cores.saturating_mul(2)).clamp(1, most);
                        state.unclaimed.extend((end < free.end).then_some(end..free.end));
                        state.workers[worker].1 = Some(free.start..end);
                        return Next::Start(free.start..end);
                    }
                    None if !has_parked || self.is_stopping() => return Next::Stop,
                    None => {}
                },
            }
            let seen = self.handovers.load(Relaxed);
            drop(state);
            // Waking from sleep takes longer than most clusters do, so first watch for a while.
            let began = Instant::now();
            while self.handovers.load(Relaxed) == seen && began.elapsed() < WATCH_TIME {
                core::hint::spin_loop();
            }
            if self.handovers.load(Relaxed) == seen {
                thread::park();
            }
        }
    }

    pub fn has_turn(&self, worker: usize) -> bool {
        lock(&self.state).worker_with_turn() == Some(worker)
    }

    /// Ends a worker's claim, but for what it has `begun`. `used_turn` is whether its last cluster did so while others were parked.
    pub fn end_claim(&self, worker: usize, begun: Range<u64>, used_turn: bool) {
        let mut state = lock(&self.state);
        state.end_claim(worker, begun);
        state.note_progress();
        if used_turn {
            state.turns_until_sweep = state.turns_until_sweep.saturating_sub(1);
        }
        if used_turn || state.resumed.is_none() && state.first_new().is_none() {
            self.pass_turn(&mut state);
        }
        self.announce_turn(&state);
    }

    pub fn finish_resumed(&self) {
        let mut state = lock(&self.state);
        state.note_progress();
        self.pass_turn(&mut state);
        self.announce_turn(&state);
    }

    /// For the cluster that has the turn. If it is from a claim, that ends but for what it has `begun`.
    pub fn park(&self, worker: usize, position: u64, begun: Range<u64>, parking: Parking) -> Parked {
        let mut state = lock(&self.state);
        if parking.progressed || parking.spin.is_none() {
            state.note_progress();
        }
        if parking.spin.is_none() && state.parked() >= MOST_PREEMPTED {
            return Parked::No;
        }
        if self.is_stopping() {
            // What it waits for may never come, and those after it must not wait on it in turn.
            drop(state);
            self.stop_at(position);
            return Parked::Yes;
        }
        let mut resident = state.resumed.take().unwrap_or_else(|| {
            state.end_claim(worker, begun);
            state.turns_until_sweep = if state.parked() == 0 { 1 } else { state.turns_until_sweep.saturating_sub(1) };
            Resident { position, worker, idle: None }
        });
        if let Some(spin @ (Spin::Busy | Spin::Stuck)) = parking.spin {
            state.note_idle(&mut resident, spin == Spin::Stuck, parking.polls);
        }
        state.waiting.push(resident);
        if parking.spin.is_some() {
            self.policy.note_waiting(state.parked());
        }

        let (parked, idle) = (state.parked(), &state.idle);
        let limit = if idle.stuck_clusters == parked { self.spin_limit / STUCK_SHARE } else { self.spin_limit };
        if idle.clusters == parked && idle.polls > limit && !self.can_start(&state) {
            return Parked::Deadlocked(state.first_new().map(|_| parked));
        }
        self.pass_turn(&mut state);
        self.announce_turn(&state);
        Parked::Yes
    }

    fn can_start(&self, state: &State) -> bool {
        state.first_new().is_some() && (state.parked() as u64) < self.capacity()
    }

    /// To the next cluster of the sweep, or else to the first new one.
    fn pass_turn(&self, state: &mut State) {
        if state.is_sweeping && state.sweep.is_empty() {
            state.turns_until_sweep = state.waiting.len();
        }
        if state.sweep.is_empty() && (state.turns_until_sweep == 0 || !self.can_start(state)) {
            core::mem::swap(&mut state.sweep, &mut state.waiting);
            state.sweep.sort_by_cached_key(|resident| self.policy.cluster_at(resident.position));
            if state.sweep_rises {
                state.sweep.reverse();
            }
            state.sweep_rises ^= !state.sweep.is_empty();
        }
        state.is_sweeping = !state.sweep.is_empty();
        state.resumed = state.sweep.len().checked_sub(1).map(|last| {
            let nth = self.policy.pick(last + 1).unwrap_or(last);
            state.sweep.swap_remove(nth)
        });
    }

    /// Tells the worker whose turn it now is, whether it watches or sleeps.
    fn announce_turn(&self, state: &State) {
        self.handovers.fetch_add(1, Relaxed);
        state.worker_with_turn().inspect(|&worker| state.workers[worker].0.unpark());
    }

    /// Cancels the cluster at `position`, those after it, and all that have parked.
    pub fn stop_at(&self, position: u64) {
        let mut state = lock(&self.state);
        self.end.fetch_min(position, Relaxed);
        state.resumed = None;
        state.sweep.clear();
        state.waiting.clear();
        self.handovers.fetch_add(1, Relaxed);
        state.workers.iter().for_each(|(thread, _)| thread.unpark());
    }

    fn is_stopping(&self) -> bool {
        self.end.load(Relaxed) < self.clusters
    }

    #[inline]
    pub fn is_wanted(&self, position: u64) -> bool {
        position < self.end.load(Relaxed)
    }
}
