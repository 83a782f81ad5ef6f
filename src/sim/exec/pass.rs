//! One run over all the clusters of a launch, and the second one that makes a report repeatable.

use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::Mutex;
use std::thread::{self, Scope};
use std::{io, vec::Vec};

use super::{panic, worker};
use crate::backend::host::shared::SharedArray;
use crate::sim::check::ShadowMemory;
use crate::sim::exec::position::Position;
use crate::sim::exec::stack::Reservation;
use crate::sim::plan::Plan;
use crate::sim::schedule::dispatch::Dispatch;
use crate::sim::{Finding, Report, lock};

/// Starts a cluster's threads on the calling fiber.
pub type Kernel<'a> = &'a (dyn Fn(&Position<'_>) + Sync);

pub fn run(plan: &Plan, kernel: Kernel<'_>) -> Result<(), Report> {
    panic::install_hook();
    let _stacks = Reservation::wait_for(plan.cluster_size());
    let first = Pass::new(plan, kernel, plan.options.checked.then(ShadowMemory::default), None);
    let Some(report) = first.run() else { return Ok(()) };
    if !first.parallel.into_inner() {
        return Err(report);
    }
    // Which accesses met, and what racing reads saw, depended on timing.
    let Some(shadow) = first.shadow else { return Err(report) };
    let replay = Pass::new(plan, kernel, Some(shadow.rewind()), Some(first.prints.into_inner()));
    Err(replay.run().unwrap_or(report))
}

/// What the workers of one pass share.
pub struct Pass<'a> {
    pub plan: &'a Plan,
    pub kernel: Kernel<'a>,
    pub dispatch: Dispatch,
    pub shadow: Option<ShadowMemory>,
    /// In a replay, how many prints the first pass made.
    replayed_prints: Option<usize>,
    prints: AtomicUsize,
    /// Those that any block has reached: on a GPU, every block has room for them all.
    shared_arrays: Mutex<Vec<SharedArray>>,
    parallel: AtomicBool,
    /// The fault that stopped the lowest cluster.
    fatal: Mutex<Option<(u64, Finding)>>,
}

impl<'a> Pass<'a> {
    fn new(plan: &'a Plan, kernel: Kernel<'a>, shadow: Option<ShadowMemory>, replayed_prints: Option<usize>) -> Self {
        let dispatch = Dispatch::new(plan, if replayed_prints.is_some() { 1 } else { plan.cores });
        let (prints, shared_arrays, parallel, fatal) = Default::default();
        Self { plan, kernel, dispatch, shadow, replayed_prints, prints, shared_arrays, parallel, fatal }
    }

    fn run(&self) -> Option<Report> {
        thread::scope(|scope| worker::work(self, scope, !self.in_order()));
        let mut findings = self.shadow.as_ref().map_or_else(Vec::new, |shadow| shadow.findings.take());
        findings.extend(lock(&self.fatal).take().map(|(_, finding)| finding));
        (!findings.is_empty()).then_some(Report(findings))
    }

    /// Whether clusters must run strictly one at a time.
    pub fn in_order(&self) -> bool {
        self.replayed_prints.is_some()
    }

    /// Puts the other cores to work, as far as stacks and threads can be had.
    pub fn add_helpers<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        for _ in 1..self.plan.cores.min(self.plan.clusters as usize) {
            let Some(stacks) = Reservation::try_for(self.plan.cluster_size()) else { return };
            if self.add_worker(scope, Some(stacks)).is_err() {
                return;
            }
        }
    }

    pub fn add_worker<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        stacks: Option<Reservation>,
    ) -> io::Result<()> {
        self.parallel.store(true, Relaxed);
        let worker = move || {
            worker::work(self, scope, false);
            drop(stacks);
        };
        thread::Builder::new().name("threadgrid".into()).spawn_scoped(scope, worker).map(drop)
    }

    pub fn fail(&self, cluster: u64, finding: Finding) {
        let mut fatal = lock(&self.fatal);
        if fatal.as_ref().is_none_or(|&(earlier, _)| cluster < earlier) {
            *fatal = Some((cluster, finding));
        }
        self.dispatch.stop_at(cluster);
    }

    /// Stops a pass that will be replayed anyway.
    pub fn stop_if_faulty(&self) {
        let faulty = self.shadow.as_ref().is_some_and(|shadow| shadow.findings.any());
        if faulty && self.parallel.load(Relaxed) && !self.in_order() {
            self.dispatch.stop_at(0);
        }
    }

    /// The bytes of all the kernel's shared arrays that are known so far, `array` included.
    pub fn count_shared(&self, array: &SharedArray) -> usize {
        let mut arrays = lock(&self.shared_arrays);
        if !arrays.iter().any(|known| known.identity == array.identity) {
            arrays.push(*array);
        }
        arrays.iter().map(|array| array.bytes.next_multiple_of(16)).sum()
    }

    /// Counts a print, and says whether it has yet to be shown.
    pub fn is_new_print(&self) -> bool {
        self.prints.fetch_add(1, Relaxed) >= self.replayed_prints.unwrap_or(0)
    }
}
