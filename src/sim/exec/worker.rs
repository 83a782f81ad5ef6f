//! An OS thread that claims clusters and runs their threads to completion.

use core::time::Duration;
use std::format;
use std::thread::Scope;
use std::time::Instant;

use crate::backend::host::{context, hook};
use crate::sim::check::Checker;
use crate::sim::exec::hooks::Hooks;
use crate::sim::exec::panic;
use crate::sim::exec::pass::Pass;
use crate::sim::schedule::dispatch::{Cancelled, Stalled};
use crate::sim::schedule::spin::POLL;
use crate::sim::sync::{Pause, Schedule, Steps};
use crate::sim::{Fault, Finding};

/// A claim should take about this long: far more than it costs to make, or to hand over a turn.
const CLAIM_TIME: Duration = Duration::from_micros(500);
/// Launches this large are worth the cost of starting threads at once.
const THREADS_WORTH_HELPERS: u64 = 1 << 15;
/// Smaller ones get helpers once they have run this long.
const TIME_WORTH_HELPERS: Duration = Duration::from_micros(100);
/// What a cluster spends on polls before it stalls.
const QUANTUM: u64 = 1024 * POLL as u64;
/// So many that honest work rarely stalls. They cost no patience, so it is never called a deadlock.
const PLAIN_READS_QUANTUM: u64 = 1 << 23;

/// Why a cluster did not finish.
enum Stop {
    Cancelled,
    Fault(Finding),
}

impl From<Cancelled> for Stop {
    fn from(Cancelled: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Fault(finding)
    }
}

pub fn work<'scope>(pass: &'scope Pass<'_>, scope: &'scope Scope<'scope, '_>, adds_helpers: bool) {
    /// Keeps the other workers from waiting for ever on one that has hit a bug.
    struct StopOnUnwind<'a>(&'a Pass<'a>);

    impl Drop for StopOnUnwind<'_> {
        fn drop(&mut self) {
            if std::thread::panicking() {
                self.0.dispatch.stop_at(0);
            }
        }
    }

    let _guard = StopOnUnwind(pass);
    let hooks = Hooks::new(pass);
    let start_threads = || {
        if let Err(panic) = panic::catch(|| (pass.kernel)(&hooks.position)) {
            hooks.panicked.set(Some(panic));
        }
    };
    context::enter(&pass.plan.geometry, || {
        hook::install(&hooks, hooks.checker.is_some(), || {
            let schedule = Schedule::new(pass.plan, &start_threads);
            let mut worker = Worker { pass, scope, hooks: &hooks, schedule, waited: Duration::ZERO, stalled: false };
            worker.run_claims(adds_helpers);
            // The fibers unwind as they drop, and must not take up new threads.
            hooks.position.close();
        });
    });
}

struct Worker<'a, 'scope, 'env> {
    pass: &'scope Pass<'scope>,
    scope: &'scope Scope<'scope, 'env>,
    hooks: &'a Hooks<'scope>,
    schedule: Schedule<'a>,
    /// For the turn, during this claim.
    waited: Duration,
    /// Whether this claim has been cut down to its current cluster.
    stalled: bool,
}

impl Worker<'_, '_, '_> {
    fn run_claims(&mut self, mut adds_helpers: bool) {
        let (pass, began, mut most) = (self.pass, Instant::now(), 1);
        let large = pass.plan.thread_id(pass.plan.clusters, 0) >= THREADS_WORTH_HELPERS;
        while let Some(clusters) = pass.dispatch.claim(most) {
            let claimed = Instant::now();
            if adds_helpers && clusters.end < pass.plan.clusters && (large || claimed - began > TIME_WORTH_HELPERS) {
                adds_helpers = false;
                pass.add_helpers(self.scope);
            }
            (self.waited, self.stalled) = (Duration::ZERO, false);
            self.hooks.has_turn.set(false);
            let mut last = clusters.start;
            for cluster in clusters.clone() {
                last = cluster;
                match self.run_cluster(cluster) {
                    Ok(()) => pass.stop_if_faulty(),
                    Err(Stop::Cancelled) => return,
                    Err(Stop::Fault(finding)) => return pass.fail(cluster, finding),
                }
                if self.stalled {
                    break;
                }
            }
            pass.dispatch.finish(last);
            let (done, quick) = (last + 1 - clusters.start, claimed.elapsed().saturating_sub(self.waited) < CLAIM_TIME);
            // Clusters that need the turn overlap only if neighbours go to different workers.
            most = if self.hooks.used_turn.get() && pass.plan.workers_overlap {
                1
            } else if quick {
                2 * done
            } else {
                done.div_ceil(2)
            };
        }
    }

    fn run_cluster(&mut self, cluster: u64) -> Result<(), Stop> {
        if !self.pass.dispatch.wanted(cluster) {
            return Err(Stop::Cancelled);
        }
        if self.pass.in_order() {
            self.take_turn(cluster)?;
        }
        self.hooks.begin(cluster);
        self.schedule.begin(cluster);
        let (mut polled, mut progressed) = (0, false);
        loop {
            let mut steps = Steps::default();
            while let Pause::NeedsTurn = self.schedule.run(self.hooks, &mut steps)? {
                self.take_turn(cluster)?;
            }
            let Some(impatience) = self.schedule.impatience() else { break };
            progressed |= self.hooks.changed_memory.take() || steps.finished_any;
            polled += steps.count * u64::from(impatience);
            if polled >= QUANTUM || self.hooks.plain_reads.get() >= PLAIN_READS_QUANTUM {
                self.hooks.plain_reads.set(0);
                self.stall(cluster, (!progressed).then_some(polled))?;
                (polled, progressed) = (0, false);
            }
            self.schedule.wake_pollers();
        }
        self.hooks.changed_memory.set(false);
        self.schedule.finish()?;
        self.hooks.check(Checker::finish);
        Ok(())
    }

    #[cold]
    fn take_turn(&mut self, cluster: u64) -> Result<(), Cancelled> {
        if !self.hooks.has_turn.get() {
            let asked = Instant::now();
            self.pass.dispatch.wait_for_turn(cluster)?;
            self.waited += asked.elapsed();
            self.hooks.has_turn.set(true);
        }
        Ok(())
    }

    fn stall(&mut self, cluster: u64, wasted: Option<u64>) -> Result<(), Stop> {
        // A cluster that is getting on, and has used no global atomic, waits for no other.
        if wasted.is_none() && !self.hooks.used_turn.get() {
            return Ok(());
        }
        self.take_turn(cluster)?;
        self.stalled = true;
        match self.pass.dispatch.stall(cluster, wasted) {
            Stalled::Nothing => {}
            Stalled::AddWorker => self.pass.add_worker(self.scope, None).map_err(|error| {
                Finding::new(Fault::TooLarge, format!("cannot start a thread for one more resident block: {error}"))
            })?,
            Stalled::GiveUp(no_room) => {
                return Err(self.schedule.endless_spin(no_room.then_some(self.pass.dispatch.most_resident)).into());
            }
        }
        self.hooks.has_turn.set(false);
        Ok(self.take_turn(cluster)?)
    }
}
