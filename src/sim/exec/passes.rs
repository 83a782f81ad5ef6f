//! Which passes a launch takes.
//!
//! The first is in order. If it is checked and uses atomics, global memory is rewound and a second has the opposite
//! order. A seed replaces both with one at random. A pass with a fault may be replayed on one worker.

use core::sync::atomic::Ordering::Relaxed;
use std::sync::Arc;
use std::{format, thread, vec::Vec};

use super::pass::{Kernel, Outcome, Pass, Setting};
use super::stack::Reservation;
use super::watchdog::Watch;
use super::{panic, worker};
use crate::sim::check::ShadowMemory;
use crate::sim::lock;
use crate::sim::plan::Plan;
use crate::sim::report::{Fault, Report};
use crate::sim::schedule::policy::{InOrder, Policy, Random, Reversed};

/// Where blocks wait for earlier ones, each that runs too soon costs its stacks. So about this many threads do.
const THREADS_IN_A_SMALL_WINDOW: usize = 2048;

struct Passes<'a> {
    plan: &'a Plan,
    kernel: Kernel<'a>,
    shadow: Option<ShadowMemory>,
    watch: &'a Watch,
}

pub fn run(plan: &Plan, kernel: Kernel<'_>) -> Result<(), Report> {
    panic::install_hook();
    let _stacks = Reservation::wait_for(plan.cluster_size());
    let shadow = plan.options.checked.then(|| ShadowMemory::new(plan));
    let watch = Watch::begin(shadow.as_ref().map(|shadow| Arc::clone(&shadow.findings)));
    let mut passes = Passes { plan, kernel, shadow, watch: &watch };
    let first = Setting { cores: plan.cores, is_replay: false, shown_prints: 0 };
    let small_window = (THREADS_IN_A_SMALL_WINDOW / plan.cluster_size()).clamp(4, 64);

    if let Some(seed) = plan.options.seed {
        let policy = || Random::new(plan.clusters, small_window as u64, seed);
        let outcome = passes.check(Setting { cores: 1, ..first }, policy);
        return outcome.map(drop).map_err(|report| report.note(format!("this was with seed {seed}")));
    }
    let (outcome, capacity) = passes.check(first, || InOrder)?;
    if !plan.tries_two_orders() || !outcome.used_atomics.into_inner() {
        return Ok(());
    }
    passes.rewind(false);
    // The order can change on the way only if no other worker has run ahead.
    let most_waiting = outcome.used_global_loads.into_inner().then_some(small_window / 2);
    let setting =
        Setting { shown_prints: usize::MAX, cores: if most_waiting.is_some() { 1 } else { plan.cores }, ..first };
    let outcome = passes.check(setting, || Reversed::new(plan.clusters, capacity, most_waiting));
    outcome.map(drop).map_err(|report| {
        report.note("this was with blocks and threads in reverse order, as a GPU may run them".into())
    })
}

impl Passes<'_> {
    fn rewind(&mut self, explains: bool) {
        if let Some(shadow) = &mut self.shadow {
            shadow.rewind(self.plan, explains);
        }
    }

    /// Runs a pass, and replays it if need be. Also gives how many clusters the GPU holds.
    fn check<P: Policy>(&mut self, setting: Setting, policy: impl Fn() -> P) -> Result<(Outcome, u64), Report> {
        let first_policy = policy();
        let pass = Pass::new(self.plan, self.kernel, self.shadow.as_ref(), self.watch, &first_policy, setting);
        let (would_replay, report) = run_pass(&pass);
        let Some(report) = report else { return Ok((pass.outcome, pass.dispatch.capacity())) };
        if !would_replay {
            return Err(report);
        }
        let shown_prints = setting.shown_prints.max(pass.outcome.prints.load(Relaxed));
        let was_parallel = pass.outcome.was_parallel.load(Relaxed);
        drop(pass);
        // Each running cluster takes memory, and whether a launch fits must not depend on the cores.
        if let Some(shadow) = self.shadow.as_mut().filter(|_| was_parallel && report.kind() == Fault::TooLarge) {
            shadow.restart(self.plan);
            return self.check(Setting { cores: 1, shown_prints, ..setting }, policy);
        }
        self.rewind(true);
        let setting = Setting { cores: 1, is_replay: true, shown_prints };
        Err(run_pass(&Pass::new(self.plan, self.kernel, self.shadow.as_ref(), self.watch, &policy(), setting))
            .1
            .unwrap_or(report))
    }
}

/// Whether a replay would help, and what it found.
fn run_pass(pass: &Pass<'_>) -> (bool, Option<Report>) {
    thread::scope(|scope| worker::work(pass, Some(scope)));
    let would_replay = pass.would_replay();
    let mut findings = pass.shadow.map_or_else(Vec::new, |shadow| shadow.take_findings(pass.plan));
    findings.extend(lock(&pass.outcome.fatal).take().map(|(_, finding)| finding));
    (would_replay, (!findings.is_empty()).then_some(Report(findings)))
}
