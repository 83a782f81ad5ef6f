//! Shares clusters among workers, and decides whose *turn* it is.
//!
//! Clusters run at once, but a cluster may only touch global atomics, or print, in its turn. Turns go in
//! cluster order, so a launch without races does the same on any number of cores. A cluster that spins
//! *stalls*: it stays resident on its worker and gives up the turn, to the next fresh cluster while
//! there is room for one and otherwise to the other stalled clusters, in rotation.

use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::collections::{HashSet, VecDeque};
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{vec, vec::Vec};

use crate::sim::lock;
use crate::sim::plan::Plan;
use crate::sim::schedule::spin::POLL;

/// How long a worker watches for its turn before it sleeps.
const WATCH_TIME: Duration = Duration::from_micros(100);

/// Clusters that a worker has taken. They go by their first.
struct Claim {
    clusters: Range<u64>,
    worker: Thread,
    /// A stalled claim has one cluster, and stays stalled until that finishes.
    stalled: bool,
}

struct State {
    /// Sorted, lowest last.
    unclaimed: Vec<Range<u64>>,
    claims: Vec<Claim>,
    rotation: VecDeque<u64>,
    /// The stalled cluster that has the turn.
    resumed: Option<u64>,
    /// Spent on polls, and in how many stalls, since anything last happened.
    impatience: (u64, usize),
    /// Clusters that have released at device scope.
    releasers: HashSet<u64>,
}

pub struct Dispatch {
    state: Mutex<State>,
    clusters: u64,
    /// Clusters from here on are cancelled.
    end: AtomicU64,
    /// Counts the times that the turn may have moved.
    handovers: AtomicU64,
    cores: usize,
    patience: u64,
    pub most_resident: usize,
}

/// The launch has been stopped.
pub struct Cancelled;

/// What a stalling cluster must do before it waits for its turn again.
pub enum Stalled {
    Nothing,
    /// Start a worker, since no other will take the next cluster.
    AddWorker,
    /// Report that nothing can release it. True if clusters that had no room are left.
    GiveUp(bool),
}

impl State {
    fn first_fresh(&self) -> Option<u64> {
        let claimed = self.claims.iter().filter(|claim| !claim.stalled).map(|claim| &claim.clusters);
        claimed.chain(self.unclaimed.last()).map(|clusters| clusters.start).min()
    }

    fn turn(&self) -> Option<u64> {
        self.resumed.or_else(|| self.first_fresh())
    }

    fn turn_is_unclaimed(&self) -> bool {
        self.unclaimed.last().is_some_and(|clusters| self.turn() == Some(clusters.start))
    }

    fn claim_of(&self, cluster: u64) -> usize {
        self.claims.iter().position(|claim| claim.clusters.contains(&cluster)).expect("a running cluster is claimed")
    }

    /// After a fault, what a stalled cluster waits for may never come. Earlier clusters must not wait on it in turn.
    fn abandon_stalled(&mut self) {
        self.resumed = None;
        self.rotation.clear();
    }
}

impl Dispatch {
    pub fn new(plan: &Plan, cores: usize) -> Self {
        #[allow(clippy::single_range_in_vec_init, reason = "it is a list of ranges")]
        let state = State {
            unclaimed: vec![0..plan.clusters],
            claims: vec![],
            rotation: VecDeque::new(),
            resumed: None,
            impatience: (0, 0),
            releasers: HashSet::new(),
        };
        Self {
            state: Mutex::new(state),
            clusters: plan.clusters,
            end: AtomicU64::new(plan.clusters),
            handovers: AtomicU64::new(0),
            cores,
            patience: plan.options.spin_limit.saturating_mul(POLL.into()),
            // Each has an OS thread, and perhaps a stack for every thread.
            most_resident: ((16 << 10) / plan.cluster_size()).min(256),
        }
    }

    /// Up to `most` clusters for the calling worker, or `None` when it is no longer needed.
    pub fn claim(&self, most: u64) -> Option<Range<u64>> {
        let mut state = lock(&self.state);
        let busy = state.claims.iter().filter(|claim| !claim.stalled).count();
        if busy >= self.cores && !state.turn_is_unclaimed() {
            return None;
        }
        let free = state.unclaimed.pop().filter(|clusters| self.wanted(clusters.start))?;
        // Smaller towards the end, so that the cores finish together.
        let clusters = free.start..free.start + ((free.end - free.start) / (2 * self.cores as u64)).clamp(1, most);
        state.unclaimed.extend((clusters.end < free.end).then_some(clusters.end..free.end));
        state.claims.push(Claim { clusters: clusters.clone(), worker: thread::current(), stalled: false });
        Some(clusters)
    }

    /// Ends the claim that holds `cluster`.
    pub fn finish(&self, cluster: u64) {
        let mut state = lock(&self.state);
        let nth = state.claim_of(cluster);
        let first = state.claims.swap_remove(nth).clusters.start;
        state.resumed.take_if(|resumed| *resumed == first);
        state.impatience = (0, 0);
        if state.turn().is_none() {
            state.resumed = state.rotation.pop_front();
        }
        self.announce_turn(&state);
    }

    pub fn wait_for_turn(&self, cluster: u64) -> Result<(), Cancelled> {
        loop {
            let state = lock(&self.state);
            let nth = state.claim_of(cluster);
            let Claim { ref clusters, stalled, .. } = state.claims[nth];
            if !self.wanted(cluster) || stalled && self.end.load(Relaxed) < self.clusters {
                return Err(Cancelled);
            }
            if state.turn() == Some(clusters.start) {
                return Ok(());
            }
            let (seen, busy) = (self.handovers.load(Relaxed), state.claims.len());
            drop(state);
            // Waking from sleep takes longer than most clusters do, so first watch for a while, if cores allow.
            let began = Instant::now();
            while self.handovers.load(Relaxed) == seen {
                if busy > self.cores || began.elapsed() > WATCH_TIME {
                    thread::park();
                    break;
                }
                core::hint::spin_loop();
            }
        }
    }

    /// Passes on the turn, which `cluster` has. `wasted` is what it spent on polls, if it did nothing else.
    pub fn stall(&self, cluster: u64, wasted: Option<u64>) -> Stalled {
        let mut state = lock(&self.state);
        let (cost, stalls) = state.impatience;
        state.impatience = wasted.map_or((0, 0), |wasted| (cost.saturating_add(wasted), stalls + 1));
        Self::set_aside(&mut state, cluster);

        let fresh_left = state.first_fresh().is_some();
        if self.end.load(Relaxed) < self.clusters {
            state.abandon_stalled();
        } else if wasted.is_some() && fresh_left && state.rotation.len() < self.most_resident {
            state.resumed = None;
            state.impatience = (0, 0);
        } else if state.impatience.0 > self.patience && state.impatience.1 > state.rotation.len() {
            return Stalled::GiveUp(fresh_left);
        } else {
            state.resumed = state.rotation.pop_front();
        }
        self.announce_turn(&state);
        if state.turn_is_unclaimed() { Stalled::AddWorker } else { Stalled::Nothing }
    }

    /// Tells the worker whose turn it now is, whether it watches or sleeps.
    fn announce_turn(&self, state: &State) {
        self.handovers.fetch_add(1, Relaxed);
        let turn = state.turn();
        state.claims.iter().filter(|claim| Some(claim.clusters.start) == turn).for_each(|claim| claim.worker.unpark());
    }

    fn set_aside(state: &mut State, cluster: u64) {
        let nth = state.claim_of(cluster);
        let claim = &mut state.claims[nth];
        let rest = cluster + 1..claim.clusters.end;
        (claim.clusters, claim.stalled) = (cluster..cluster + 1, true);
        if !rest.is_empty() {
            let place = state.unclaimed.partition_point(|clusters| clusters.start > rest.start);
            state.unclaimed.insert(place, rest);
        }
        state.resumed = Some(cluster);
        state.rotation.push_back(cluster);
    }

    /// Cancels `cluster`, those after it, and all that have stalled.
    pub fn stop_at(&self, cluster: u64) {
        let mut state = lock(&self.state);
        self.end.fetch_min(cluster, Relaxed);
        state.abandon_stalled();
        state.claims.iter().for_each(|claim| claim.worker.unpark());
    }

    #[inline]
    pub fn wanted(&self, cluster: u64) -> bool {
        cluster < self.end.load(Relaxed)
    }

    pub fn note_release(&self, cluster: u64) {
        lock(&self.state).releasers.insert(cluster);
    }

    /// Whether `cluster` is known to have finished, asked on behalf of the cluster `running`.
    pub fn finished(&self, cluster: u64, running: u64) -> bool {
        let state = lock(&self.state);
        let holder = state.claims.iter().find(|claim| claim.clusters.contains(&cluster));
        holder.is_none_or(|claim| claim.clusters.contains(&running) && cluster < running)
    }

    /// Whether `cluster`, which has run, finished without anything that could order its accesses before another's.
    pub fn sealed(&self, cluster: u64, running: u64) -> bool {
        self.finished(cluster, running) && !lock(&self.state).releasers.contains(&cluster)
    }
}
