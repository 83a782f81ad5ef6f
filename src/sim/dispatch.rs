//! Shares teams among workers, and decides whose *turn* it is.
//!
//! Teams run at once, but a team may only touch global atomics, or print, in its turn. Turns go in
//! team order, so a launch without races does the same on any number of cores. A team that spins
//! *stalls*: it stays resident on its worker and gives up the turn, to the next fresh team while
//! there is room for one and otherwise to the other stalled teams, in rotation.

use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::collections::{HashSet, VecDeque};
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{vec, vec::Vec};

use super::lock;
use super::plan::Plan;
use super::spin::POLL;

/// How long a worker watches for its turn before it sleeps.
const WATCH_TIME: Duration = Duration::from_micros(100);

/// Teams that a worker has taken. They go by their first.
struct Claim {
    teams: Range<u64>,
    worker: Thread,
    /// A stalled claim has one team, and stays stalled until that finishes.
    stalled: bool,
}

struct State {
    /// Sorted, lowest last.
    unclaimed: Vec<Range<u64>>,
    claims: Vec<Claim>,
    rotation: VecDeque<u64>,
    /// The stalled team that has the turn.
    resumed: Option<u64>,
    /// Spent on polls, and in how many stalls, since anything last happened.
    impatience: (u64, usize),
    /// Teams that have released at device scope.
    releasers: HashSet<u64>,
}

pub struct Dispatch {
    state: Mutex<State>,
    teams: u64,
    /// Teams from here on are cancelled.
    end: AtomicU64,
    /// Counts the times that the turn may have moved.
    handovers: AtomicU64,
    cores: usize,
    patience: u64,
    pub most_resident: usize,
}

/// The launch has been stopped.
pub struct Cancelled;

/// What a stalling team must do before it waits for its turn again.
pub enum Stalled {
    Nothing,
    /// Start a worker, since no other will take the next team.
    AddWorker,
    /// Report that nothing can release it. True if teams that had no room are left.
    GiveUp(bool),
}

impl State {
    fn first_fresh(&self) -> Option<u64> {
        let claimed = self.claims.iter().filter(|claim| !claim.stalled).map(|claim| &claim.teams);
        claimed.chain(self.unclaimed.last()).map(|teams| teams.start).min()
    }

    fn turn(&self) -> Option<u64> {
        self.resumed.or_else(|| self.first_fresh())
    }

    fn turn_is_unclaimed(&self) -> bool {
        self.unclaimed.last().is_some_and(|teams| self.turn() == Some(teams.start))
    }

    fn claim_of(&self, team: u64) -> usize {
        self.claims.iter().position(|claim| claim.teams.contains(&team)).expect("a running team is claimed")
    }

    /// After a fault, what a stalled team waits for may never come. Earlier teams must not wait on it in turn.
    fn abandon_stalled(&mut self) {
        self.resumed = None;
        self.rotation.clear();
    }
}

impl Dispatch {
    pub fn new(plan: &Plan, cores: usize) -> Self {
        #[allow(clippy::single_range_in_vec_init, reason = "it is a list of ranges")]
        let state = State {
            unclaimed: vec![0..plan.teams],
            claims: vec![],
            rotation: VecDeque::new(),
            resumed: None,
            impatience: (0, 0),
            releasers: HashSet::new(),
        };
        Self {
            state: Mutex::new(state),
            teams: plan.teams,
            end: AtomicU64::new(plan.teams),
            handovers: AtomicU64::new(0),
            cores,
            patience: plan.options.spin_limit.saturating_mul(POLL.into()),
            // Each has an OS thread, and perhaps a stack for every member.
            most_resident: ((16 << 10) / plan.team_size()).min(256),
        }
    }

    /// Up to `most` teams for the calling worker, or `None` when it is no longer needed.
    pub fn claim(&self, most: u64) -> Option<Range<u64>> {
        let mut state = lock(&self.state);
        let busy = state.claims.iter().filter(|claim| !claim.stalled).count();
        if busy >= self.cores && !state.turn_is_unclaimed() {
            return None;
        }
        let free = state.unclaimed.pop().filter(|teams| self.wanted(teams.start))?;
        // Smaller towards the end, so that the cores finish together.
        let teams = free.start..free.start + ((free.end - free.start) / (2 * self.cores as u64)).clamp(1, most);
        state.unclaimed.extend((teams.end < free.end).then_some(teams.end..free.end));
        state.claims.push(Claim { teams: teams.clone(), worker: thread::current(), stalled: false });
        Some(teams)
    }

    /// Ends the claim that holds `team`.
    pub fn finish(&self, team: u64) {
        let mut state = lock(&self.state);
        let nth = state.claim_of(team);
        let first = state.claims.swap_remove(nth).teams.start;
        state.resumed.take_if(|resumed| *resumed == first);
        state.impatience = (0, 0);
        if state.turn().is_none() {
            state.resumed = state.rotation.pop_front();
        }
        self.announce_turn(&state);
    }

    pub fn wait_for_turn(&self, team: u64) -> Result<(), Cancelled> {
        loop {
            let state = lock(&self.state);
            let nth = state.claim_of(team);
            let Claim { ref teams, stalled, .. } = state.claims[nth];
            if !self.wanted(team) || stalled && self.end.load(Relaxed) < self.teams {
                return Err(Cancelled);
            }
            if state.turn() == Some(teams.start) {
                return Ok(());
            }
            let (seen, busy) = (self.handovers.load(Relaxed), state.claims.len());
            drop(state);
            // Waking from sleep takes longer than most teams do, so first watch for a while, if cores allow.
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

    /// Passes on the turn, which `team` has. `wasted` is what it spent on polls, if it did nothing else.
    pub fn stall(&self, team: u64, wasted: Option<u64>) -> Stalled {
        let mut state = lock(&self.state);
        let (cost, stalls) = state.impatience;
        state.impatience = wasted.map_or((0, 0), |wasted| (cost.saturating_add(wasted), stalls + 1));
        Self::set_aside(&mut state, team);

        let fresh_left = state.first_fresh().is_some();
        if self.end.load(Relaxed) < self.teams {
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
        state.claims.iter().filter(|claim| Some(claim.teams.start) == turn).for_each(|claim| claim.worker.unpark());
    }

    fn set_aside(state: &mut State, team: u64) {
        let nth = state.claim_of(team);
        let claim = &mut state.claims[nth];
        let rest = team + 1..claim.teams.end;
        (claim.teams, claim.stalled) = (team..team + 1, true);
        if !rest.is_empty() {
            let place = state.unclaimed.partition_point(|teams| teams.start > rest.start);
            state.unclaimed.insert(place, rest);
        }
        state.resumed = Some(team);
        state.rotation.push_back(team);
    }

    /// Cancels `team`, those after it, and all that have stalled.
    pub fn stop_at(&self, team: u64) {
        let mut state = lock(&self.state);
        self.end.fetch_min(team, Relaxed);
        state.abandon_stalled();
        state.claims.iter().for_each(|claim| claim.worker.unpark());
    }

    #[inline]
    pub fn wanted(&self, team: u64) -> bool {
        team < self.end.load(Relaxed)
    }

    pub fn note_release(&self, team: u64) {
        lock(&self.state).releasers.insert(team);
    }

    /// Whether `team` is known to have finished, asked on behalf of the team `running`.
    pub fn finished(&self, team: u64, running: u64) -> bool {
        let state = lock(&self.state);
        let holder = state.claims.iter().find(|claim| claim.teams.contains(&team));
        holder.is_none_or(|claim| claim.teams.contains(&running) && team < running)
    }

    /// Whether `team`, which has run, finished without anything that could order its accesses before another's.
    pub fn sealed(&self, team: u64, running: u64) -> bool {
        self.finished(team, running) && !lock(&self.state).releasers.contains(&team)
    }
}
