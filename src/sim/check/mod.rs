//! Finds races, uninitialised reads and absent peers, by happens-before under the PTX memory model.

mod access;
mod clock;
mod describe;
mod findings;
mod history;
mod order;
mod pages;
mod shared;
mod signal;
mod spin_lock;

use std::collections::HashMap;
use std::sync::Mutex;

use access::{Access, Kind, Sites, Stamper};
pub use clock::Clock;
use findings::{Array, Findings};
use order::Order;
use pages::{PageCache, Pages};
use shared::SharedHistories;
use signal::Signal;

use super::dispatch::Dispatch;
use super::lock;
use super::plan::Plan;
use crate::backend::host::global::GlobalElement;
use crate::backend::host::runtime::{Effect, Place, SharedElement, Site};
use crate::backend::{AtomicAccess, AtomicOp, Reach};
pub use pages::TOO_MUCH_HISTORY;

/// What the checkers of all workers share.
#[derive(Default)]
pub struct Ledger {
    pages: Pages,
    /// By address. Only the team whose turn it is gets here.
    signals: Mutex<HashMap<usize, Signal>>,
    sites: Sites,
    pub findings: Findings,
}

impl Ledger {
    /// Readies it, and the kernel's buffers, for a replay.
    pub fn rewind(self) -> Self {
        self.pages.rewind();
        Self { pages: self.pages, ..Self::default() }
    }
}

/// An element, as a report names it.
#[derive(Clone, Copy)]
pub struct Spot {
    array: Array,
    index: usize,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    plan: &'a Plan,
    ledger: &'a Ledger,
    dispatch: &'a Dispatch,
    team: u64,
}

/// One worker's checker.
pub struct Checker<'a> {
    context: Context<'a>,
    pub order: Order<'a>,
    stamper: Stamper,
    page_cache: PageCache,
    pub shared: SharedHistories,
    /// By offset in the arena.
    shared_signals: HashMap<usize, Signal>,
    has_released: bool,
}

impl<'a> Checker<'a> {
    pub fn new(plan: &'a Plan, ledger: &'a Ledger, dispatch: &'a Dispatch) -> Self {
        Self {
            context: Context { plan, ledger, dispatch, team: 0 },
            order: Order::new(plan),
            stamper: Stamper::new(),
            page_cache: PageCache::new(),
            shared: SharedHistories::default(),
            shared_signals: HashMap::new(),
            has_released: false,
        }
    }

    pub fn begin(&mut self, team: u64) {
        (self.context.team, self.has_released) = (team, false);
        self.order.begin(team);
        self.stamper.begin();
        self.shared.clear();
        self.shared_signals.clear();
    }

    /// Ends a team whose members have all returned.
    pub fn finish(&mut self) {
        let plan = self.context.plan;
        let mut pooled = None;
        for ((owner, _), (spot, access)) in core::mem::take(&mut self.shared.visits) {
            // A block lasts until its last thread returns, so it is enough that one of them follows.
            if pooled.replace(owner) != Some(owner) {
                self.order.block_barrier(owner, None);
            }
            if !self.order.viewpoint(plan.block_members(owner).start).follows(access) {
                self.context.absent_peer(spot, access, owner, true);
            }
        }
    }

    #[inline(always)]
    pub fn global_access(&mut self, member: usize, element: &GlobalElement<'_>, write: bool, site: Site) {
        let (site, now) = (self.stamper.next(&self.context.ledger.sites, site, member), self.order.viewpoint(member));
        let access = Access::new(now.thread, now.epoch, site, Kind::plain(write), Reach::Device);
        self.context.record_global(&mut self.page_cache, element, access, &now);
    }

    #[inline(always)]
    pub fn shared_access(&mut self, member: usize, element: &SharedElement, write: bool, site: Site) {
        let (site, now) = (self.stamper.next(&self.context.ledger.sites, site, member), self.order.viewpoint(member));
        let access = Access::new(now.thread, now.epoch, site, Kind::plain(write), Reach::Device);
        self.context.record_shared(&mut self.shared, element, access, !write, &now);
    }

    pub fn before_global_atomic(&mut self, element: &GlobalElement<'_>) {
        let (page, nth) = self.page_cache.find(&self.context, element);
        page.with(|page| _ = page.prepare(nth, element, true));
    }

    pub fn atomic(&mut self, member: usize, place: Place<'_>, atomic: AtomicAccess, effect: Effect, site: Site) {
        let AtomicAccess { op, ordering, reach, .. } = atomic;
        let (reads, writes) = (op != AtomicOp::Store, effect != Effect::Read);
        let kind = if writes { Kind::AtomicWrite } else { Kind::AtomicRead };
        let reserved = if writes { self.order.take_reserved_epoch(member) } else { None };
        let (site, now) = (self.stamper.next(&self.context.ledger.sites, site, member), self.order.viewpoint(member));
        let access = Access::new(now.thread, reserved.unwrap_or(now.epoch), site, kind, reach);
        // Checked before it acquires: had it come a little sooner, it would have acquired nothing.
        let Context { plan, ledger, dispatch, team } = self.context;
        let mut global_signals;
        let (carries_on, signals, key) = match place {
            Place::Global(element) => {
                let was_atomic = self.context.record_global(&mut self.page_cache, &element, access, &now);
                global_signals = lock(&ledger.signals);
                (was_atomic, &mut *global_signals, element.address())
            }
            Place::Shared(element) => {
                let was_atomic = self.context.record_shared(&mut self.shared, &element, access, reads, &now);
                (was_atomic, &mut self.shared_signals, element.offset)
            }
        };
        if !signals.is_empty() {
            if !(reads && carries_on) {
                signals.remove(&key);
            } else if let Some(signal) = signals.get(&key) {
                self.order.atomic_read(member, signal, ordering, reach);
            }
        }
        if writes && self.order.publishes(member, ordering) {
            let signal = signals.entry(key).or_default();
            let first_thread = plan.thread_id(team, 0);
            signal.forget(|thread| {
                thread.wrapping_sub(first_thread) >= plan.team_size() as u64
                    && dispatch.finished(thread / plan.team_size() as u64, team)
            });
            self.order.atomic_write(member, signal, ordering, reach, reserved);
            if matches!(place, Place::Global(_)) && !core::mem::replace(&mut self.has_released, true) {
                dispatch.note_release(team);
            }
        }
    }
}
