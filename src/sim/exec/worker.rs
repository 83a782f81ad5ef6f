//! An OS thread that claims clusters and runs them. One that has started stays with its worker.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;
use std::collections::HashMap;
use std::thread::{self, Scope};
use std::time::Instant;
use std::vec::Vec;

use super::cluster::{Cluster, Pause};
use super::pass::{Pass, Stop};
use super::stack::Reservation;
use crate::backend::host::context;
use crate::sim::check::Checker;
use crate::sim::observer::Unobserved;
use crate::sim::schedule::dispatch::{Next, Parked};

/// A claim should take about this long: far more than it costs to make, or to hand over a turn.
const CLAIM_TIME: Duration = Duration::from_micros(500);
/// Launches this large are worth the cost of starting threads at once.
const THREADS_WORTH_HELPERS: u64 = 1 << 15;
/// Smaller ones get helpers once they have run this long.
const TIME_WORTH_HELPERS: Duration = Duration::from_micros(100);
/// Finished clusters that are kept for their fibers.
const MOST_SPARE: usize = 2;

/// Positions that a worker has taken.
struct Claim<'a> {
    /// From the one that is running.
    left: Range<u64>,
    /// If that one has begun, and waits for the turn.
    current: Option<Cluster<'a>>,
    has_turn: bool,
    others_are_parked: bool,
    finished: u64,
    time: Duration,
}

struct Worker<'a> {
    pass: &'a Pass<'a>,
    number: usize,
    claim: Option<Claim<'a>>,
    /// How many clusters the next claim should have.
    claim_size: u64,
    parked: HashMap<u64, Cluster<'a>>,
    spare: Vec<Cluster<'a>>,
}

/// The first worker has the scope in which to start the others.
pub fn work<'scope>(pass: &'scope Pass<'_>, mut scope: Option<&'scope Scope<'scope, '_>>) {
    /// Keeps the other workers from waiting for ever on one that has hit a bug.
    struct StopOnUnwind<'a>(&'a Pass<'a>);

    impl Drop for StopOnUnwind<'_> {
        fn drop(&mut self) {
            self.0.dispatch.stop_at(0);
        }
    }

    let (guard, began) = (StopOnUnwind(pass), Instant::now());
    let is_large = pass.plan.thread_id(pass.plan.clusters, 0) >= THREADS_WORTH_HELPERS;
    pass.watch.add_worker();
    context::enter(&pass.plan.geometry, || {
        let number = pass.dispatch.add_worker();
        let mut worker = Worker { pass, number, claim: None, claim_size: 1, parked: HashMap::new(), spare: Vec::new() };
        loop {
            let current = worker.claim.as_ref().map(|claim| claim.left.start);
            let goes_on = match pass.dispatch.next(number, current, !worker.parked.is_empty(), worker.claim_size) {
                Next::Start(left) => {
                    let wants_helpers =
                        || left.end < pass.plan.clusters && (is_large || began.elapsed() > TIME_WORTH_HELPERS);
                    scope.take_if(|_| wants_helpers()).inspect(|scope| add_helpers(pass, scope));
                    let time = Duration::ZERO;
                    worker.run_claim(Claim {
                        left,
                        current: None,
                        has_turn: false,
                        others_are_parked: false,
                        finished: 0,
                        time,
                    })
                }
                Next::TakeTurn { others_are_parked } => {
                    let claim = worker.claim.take().expect("it asked for the turn");
                    worker.run_claim(Claim { has_turn: true, others_are_parked, ..claim })
                }
                Next::Resume(position) => worker.resume(position),
                Next::Stop => None,
            };
            if goes_on.is_none() {
                break;
            }
        }
    });
    core::mem::forget(guard);
}

/// Puts the other cores to work, as far as stacks and threads can be had.
fn add_helpers<'scope>(pass: &'scope Pass<'_>, scope: &'scope Scope<'scope, '_>) {
    for _ in 1..pass.setting.cores.min(pass.plan.clusters as usize) {
        let Some(stacks) = Reservation::try_for(pass.plan.cluster_size()) else { return };
        pass.outcome.was_parallel.store(true, Relaxed);
        pass.shadow.inspect(|shadow| shadow.expect_helpers());
        let helper = move || {
            work(pass, None);
            drop(stacks);
        };
        if thread::Builder::new().name("threadgrid".into()).spawn_scoped(scope, helper).is_err() {
            return;
        }
    }
}

// Each of these gives `None` if the worker is to stop.
impl<'a> Worker<'a> {
    fn begin(&mut self, position: u64) -> Cluster<'a> {
        let pass = self.pass;
        let mut cluster = self.spare.pop().unwrap_or_else(|| match pass.shadow {
            Some(shadow) => Cluster::new(pass, Checker::new(pass.plan, shadow)),
            None => Cluster::new(pass, Unobserved),
        });
        cluster.begin(position);
        cluster
    }

    fn run_claim(&mut self, mut claim: Claim<'a>) -> Option<()> {
        let (dispatch, began) = (&self.pass.dispatch, Instant::now());
        let used_turn = loop {
            let position = Some(claim.left.start).filter(|&position| dispatch.is_wanted(position))?;
            let mut cluster = claim.current.take().unwrap_or_else(|| self.begin(position));
            match self.run_cluster(&mut cluster, position, claim.has_turn)? {
                Pause::NeedsTurn => {
                    self.pass.watch.note_suspension();
                    self.claim = Some(Claim { current: Some(cluster), time: claim.time + began.elapsed(), ..claim });
                    return Some(());
                }
                Pause::Parks(_) => {
                    self.park(position, cluster);
                    return Some(());
                }
                Pause::Finished => {}
            }
            let used_turn = cluster.used_turn();
            self.keep(cluster);
            (claim.left.start, claim.finished) = (position + 1, claim.finished + 1);
            if claim.left.is_empty() || used_turn && claim.others_are_parked {
                break used_turn;
            }
        };
        dispatch.end_claim(self.number, claim.left.start, used_turn && claim.others_are_parked);
        // Clusters that need the turn overlap only if neighbours go to different workers.
        self.claim_size = if used_turn && self.pass.plan.workers_overlap {
            1
        } else if claim.time + began.elapsed() < CLAIM_TIME {
            2 * claim.finished
        } else {
            claim.finished.div_ceil(2)
        };
        Some(())
    }

    fn resume(&mut self, position: u64) -> Option<()> {
        let mut cluster = self.parked.remove(&position).expect("it parked here");
        if let Pause::Parks(_) = self.run_cluster(&mut cluster, position, true)? {
            self.park(position, cluster);
        } else {
            self.pass.dispatch.finish_resumed();
            self.keep(cluster);
        }
        Some(())
    }

    fn park(&mut self, position: u64, mut cluster: Cluster<'a>) {
        self.pass.watch.note_suspension();
        cluster.park();
        self.parked.insert(position, cluster);
    }

    fn keep(&mut self, cluster: Cluster<'a>) {
        if self.spare.len() < MOST_SPARE {
            self.spare.push(cluster);
        }
    }

    /// If it gives [`Pause::Parks`], the turn has passed on.
    fn run_cluster(&self, cluster: &mut Cluster<'a>, position: u64, has_turn: bool) -> Option<Pause> {
        let pass = self.pass;
        let mut run = || loop {
            let pause = cluster.run(has_turn)?;
            let Pause::Parks(parking) = pause else {
                pass.note_work(
                    position,
                    if let Pause::Finished = pause { pass.plan.cluster_size() as u64 } else { 0 },
                )?;
                return Ok(pause);
            };
            match pass.dispatch.park(self.number, position, parking) {
                Parked::No => {}
                Parked::Yes => return Ok(pause),
                // A race is the likelier cause.
                Parked::Deadlocked(_) if pass.has_findings() => return Err(Stop::Faulty),
                Parked::Deadlocked(resident) => return Err(cluster.deadlock(resident).into()),
            }
        };
        run().map_err(|stop| pass.stop(position, stop)).ok()
    }
}
