//! Finds races, uninitialised reads and absent peers, by happens-before under the PTX memory model.

mod access;
mod clock;
mod describe;
mod findings;
mod history;
mod order;
mod pages;
mod release_sequence;
mod shared;
mod spin_lock;

use std::collections::HashMap;
use std::sync::Mutex;

use access::{Access, Kind, Sites, Stamper};
pub use clock::Clock;
use findings::{Array, Findings};
use order::Order;
use pages::{PageCache, Pages};
use release_sequence::ReleaseSequence;
use shared::SharedHistories;

use super::lock;
use crate::backend::host::global::GlobalElement;
use crate::backend::host::hook::{Effect, Place, SharedElement, Site};
use crate::backend::{AtomicAccess, AtomicOp, Scope};
use crate::sim::plan::Plan;
use crate::sim::schedule::dispatch::Dispatch;

/// What the checkers of all workers share.
#[derive(Default)]
pub struct ShadowMemory {
    pages: Pages,
    /// By address. Only the cluster whose turn it is gets here.
    sequences: Mutex<HashMap<usize, ReleaseSequence>>,
    sites: Sites,
    pub findings: Findings,
}

impl ShadowMemory {
    /// Readies it, and the kernel's buffers, for a replay.
    pub fn rewind(self) -> Self {
        self.pages.rewind();
        Self { pages: self.pages, ..Self::default() }
    }
}

/// An element, as a report names it.
#[derive(Clone, Copy)]
pub struct Element {
    array: Array,
    index: usize,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    plan: &'a Plan,
    shadow: &'a ShadowMemory,
    dispatch: &'a Dispatch,
    cluster: u64,
}

/// One worker's checker.
pub struct Checker<'a> {
    context: Context<'a>,
    pub order: Order<'a>,
    stamper: Stamper,
    page_cache: PageCache,
    pub shared: SharedHistories,
    /// By offset in the arena.
    shared_sequences: HashMap<usize, ReleaseSequence>,
    has_released: bool,
}

impl<'a> Checker<'a> {
    pub fn new(plan: &'a Plan, shadow: &'a ShadowMemory, dispatch: &'a Dispatch) -> Self {
        Self {
            context: Context { plan, shadow, dispatch, cluster: 0 },
            order: Order::new(plan),
            stamper: Stamper::new(),
            page_cache: PageCache::new(),
            shared: SharedHistories::default(),
            shared_sequences: HashMap::new(),
            has_released: false,
        }
    }

    pub fn begin(&mut self, cluster: u64) {
        (self.context.cluster, self.has_released) = (cluster, false);
        self.order.begin(cluster);
        self.stamper.begin();
        self.shared.clear();
        self.shared_sequences.clear();
    }

    /// Ends a cluster whose threads have all returned.
    pub fn finish(&mut self) {
        let plan = self.context.plan;
        let mut pooled = None;
        for ((owner, _), (located, access)) in core::mem::take(&mut self.shared.visits) {
            // A block lasts until its last thread returns, so it is enough that one of them follows.
            if pooled.replace(owner) != Some(owner) {
                self.order.block_barrier(owner, None);
            }
            if !self.order.present(plan.block_ranks(owner).start).follows(access) {
                self.context.absent_peer(located, access, owner, true);
            }
        }
    }

    #[inline(always)]
    pub fn global_access(&mut self, rank: usize, element: &GlobalElement<'_>, write: bool, site: Site) {
        let (site, now) = (self.stamper.next(&self.context.shadow.sites, site, rank), self.order.present(rank));
        let access = Access::new(now.thread, now.epoch, site, Kind::plain(write), Scope::Device);
        self.context.record_global(&mut self.page_cache, element, access, &now);
    }

    #[inline(always)]
    pub fn shared_access(&mut self, rank: usize, element: &SharedElement, write: bool, site: Site) {
        let (site, now) = (self.stamper.next(&self.context.shadow.sites, site, rank), self.order.present(rank));
        let access = Access::new(now.thread, now.epoch, site, Kind::plain(write), Scope::Device);
        self.context.record_shared(&mut self.shared, element, access, !write, &now);
    }

    pub fn before_global_atomic(&mut self, element: &GlobalElement<'_>) {
        let (page, nth) = self.page_cache.find(&self.context, element);
        page.with(|page| _ = page.prepare(nth, element, true));
    }

    pub fn atomic(&mut self, rank: usize, place: Place<'_>, atomic: AtomicAccess, effect: Effect, site: Site) {
        let AtomicAccess { op, ordering, scope, .. } = atomic;
        let (reads, writes) = (op != AtomicOp::Store, effect != Effect::Read);
        let kind = if writes { Kind::AtomicWrite } else { Kind::AtomicRead };
        let reserved = if writes { self.order.take_reserved_epoch(rank) } else { None };
        let (site, now) = (self.stamper.next(&self.context.shadow.sites, site, rank), self.order.present(rank));
        let access = Access::new(now.thread, reserved.unwrap_or(now.epoch), site, kind, scope);
        // Checked before it acquires: had it come a little sooner, it would have acquired nothing.
        let Context { plan, shadow, dispatch, cluster } = self.context;
        let mut global_sequences;
        let (carries_on, sequences, key) = match place {
            Place::Global(element) => {
                let was_atomic = self.context.record_global(&mut self.page_cache, &element, access, &now);
                global_sequences = lock(&shadow.sequences);
                (was_atomic, &mut *global_sequences, element.address())
            }
            Place::Shared(element) => {
                let was_atomic = self.context.record_shared(&mut self.shared, &element, access, reads, &now);
                (was_atomic, &mut self.shared_sequences, element.offset)
            }
        };
        if !sequences.is_empty() {
            if !(reads && carries_on) {
                sequences.remove(&key);
            } else if let Some(sequence) = sequences.get(&key) {
                self.order.atomic_read(rank, sequence, ordering, scope);
            }
        }
        if writes && self.order.publishes(rank, ordering) {
            let sequence = sequences.entry(key).or_default();
            let first_thread = plan.thread_id(cluster, 0);
            sequence.forget(|thread| {
                thread.wrapping_sub(first_thread) >= plan.cluster_size() as u64
                    && dispatch.finished(thread / plan.cluster_size() as u64, cluster)
            });
            self.order.atomic_write(rank, sequence, ordering, scope, reserved);
            if matches!(place, Place::Global(_)) && !core::mem::replace(&mut self.has_released, true) {
                dispatch.note_release(cluster);
            }
        }
    }
}
