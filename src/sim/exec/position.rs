//! Which thread of which cluster a worker is running.

use core::cell::Cell;

use super::fiber;
use crate::backend::host::context;
use crate::sim::plan::{Plan, ThreadPlace};

pub struct Position<'a> {
    plan: &'a Plan,
    cluster: Cell<u64>,
    /// The block that the registers describe.
    block: Cell<u8>,
    rank: Cell<usize>,
    started: Cell<usize>,
}

impl<'a> Position<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, cluster: Cell::new(0), block: Cell::new(0), rank: Cell::new(0), started: Cell::new(0) }
    }

    pub fn begin(&self, cluster: u64) {
        self.cluster.set(cluster);
        self.started.set(0);
        self.enter_block(0);
    }

    /// A fiber's whole life: it runs threads that have not started, one after another, and rests
    /// when there are none. A thread that waits keeps this fiber, and another takes up the rest.
    #[inline(always)]
    pub fn start_threads(&self, kernel: &impl Fn()) {
        // Copied, so that the loop need not read it again after each thread.
        let places = &self.plan.places[..];
        loop {
            while let Some(place) = places.get(self.started.get()) {
                self.move_to(self.started.replace(self.started.get() + 1), place);
                kernel();
            }
            if !fiber::rest() {
                return;
            }
        }
    }

    /// Keeps further threads from starting.
    pub fn close(&self) {
        self.started.set(self.plan.cluster_size());
    }

    #[inline(always)]
    pub fn any_unstarted(&self) -> bool {
        self.started.get() < self.plan.cluster_size()
    }

    #[inline(always)]
    pub fn sit(&self, rank: usize) {
        self.move_to(rank, &self.plan.places[rank]);
    }

    #[inline(always)]
    fn move_to(&self, rank: usize, place: &ThreadPlace) {
        if place.block != self.block.get() {
            self.enter_block(place.block);
        }
        self.rank.set(rank);
        context::set_thread(place.idx);
    }

    #[cold]
    fn enter_block(&self, block: u8) {
        self.block.set(block);
        context::set_block(&self.plan.geometry, self.plan.block_idx(self.cluster(), block.into()));
    }

    #[inline(always)]
    pub fn cluster(&self) -> u64 {
        self.cluster.get()
    }

    #[inline(always)]
    pub fn block(&self) -> usize {
        self.block.get().into()
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank.get()
    }
}
