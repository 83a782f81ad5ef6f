//! The choices that a GPU is free to make.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::collections::HashMap;
use std::sync::Mutex;
use std::vec::Vec;

use fastrand::Rng;

use crate::backend::host::hook::Site;
use crate::sim::lock;

/// An atomic that a thread is about to make.
#[derive(Clone, Copy)]
pub struct NextAtomic {
    /// Of its cluster, in the order in which clusters run.
    pub position: u64,
    /// How many the thread has made.
    pub earlier: u64,
    pub is_store: bool,
}

/// The defaults run everything in order, and switch only where a thread has to wait.
#[allow(unused_variables, reason = "the defaults have no choice to make")]
pub trait Policy: Sync {
    /// The cluster that runs in this place. It stays within a window that a GPU could hold.
    fn cluster_at(&self, position: u64) -> u64 {
        position
    }

    /// A cluster has had to wait, and this many are now parked.
    fn note_waiting(&self, clusters: usize) {}

    /// Whether [`arrange`](Self::arrange) does anything.
    fn reorders(&self) -> bool {
        false
    }

    /// Orders threads that have become ready together. Each is a rank and a word that goes with it.
    fn arrange(&self, threads: &mut [(usize, u64)]) {}

    /// Whether the cluster's other threads run before this atomic.
    fn preempts(&self, atomic: NextAtomic) -> bool {
        false
    }

    /// Whether other clusters then run too, if the atomic is global. Calls come in a repeatable order.
    fn switches_cluster(&self, site: Site) -> bool {
        false
    }

    /// Which of those that could go on does so. `None` takes them all in turn.
    fn pick(&self, count: usize) -> Option<usize> {
        None
    }

    /// Which of a location's `older` values an atomic load sees, counting back. Zero is the latest.
    fn staleness(&self, older: usize, is_first_atomic: bool) -> usize {
        0
    }

    /// The lanes that have split from the rest of their branch.
    fn split_lanes(&self) -> u64 {
        0
    }
}

pub struct InOrder;

impl Policy for InOrder {}

/// The first position of the window that holds `position`, and its length.
fn window_of(position: u64, window: u64, clusters: u64) -> (u64, u64) {
    let start = position - position % window;
    (start, window.min(clusters - start))
}

/// The opposite of [`InOrder`]. It also holds back each atomic store, and switches between a thread's atomics.
pub struct Reversed {
    clusters: u64,
    window: u64,
    /// If more clusters than this wait, it is likely for earlier ones, so the rest run in order.
    most_waiting: Option<usize>,
    begun: AtomicU64,
    in_order_from: AtomicU64,
    switches: Mutex<HashMap<Site, u32>>,
}

impl Reversed {
    // A switch costs a stack. A mistake that one can show needs only a few, so these bound them.
    const PREEMPTED_ATOMICS: u64 = 8;
    const PREEMPTED_CLUSTERS: u64 = 16;
    const CLUSTER_SWITCHES_PER_SITE: u32 = 8;

    pub fn new(clusters: u64, window: u64, most_waiting: Option<usize>) -> Self {
        Self {
            clusters,
            window,
            most_waiting,
            begun: 0.into(),
            in_order_from: u64::MAX.into(),
            switches: Mutex::default(),
        }
    }
}

impl Policy for Reversed {
    fn cluster_at(&self, position: u64) -> u64 {
        let (start, len) = window_of(position, self.window, self.clusters);
        self.begun.fetch_max(position + 1, Relaxed);
        match self.in_order_from.load(Relaxed) {
            from if position < from => start + len - 1 - (position - start),
            from => position - from.saturating_sub(start),
        }
    }

    fn note_waiting(&self, clusters: usize) {
        if self.most_waiting.is_some_and(|most| clusters > most) {
            self.in_order_from.fetch_min(self.begun.load(Relaxed), Relaxed);
        }
    }

    fn reorders(&self) -> bool {
        true
    }

    fn arrange(&self, threads: &mut [(usize, u64)]) {
        threads.reverse();
    }

    fn preempts(&self, NextAtomic { position, earlier, is_store }: NextAtomic) -> bool {
        // The first clusters, the last, and a sample of the rest.
        let is_chosen = position < Self::PREEMPTED_CLUSTERS
            || self.clusters - position <= Self::PREEMPTED_CLUSTERS
            || position.is_multiple_of(Self::PREEMPTED_CLUSTERS);
        is_chosen && earlier < Self::PREEMPTED_ATOMICS && (is_store || earlier > 0)
    }

    fn switches_cluster(&self, site: Site) -> bool {
        let mut switches = lock(&self.switches);
        let count = switches.entry(site).or_default();
        *count = count.saturating_add(1);
        *count <= Self::CLUSTER_SWITCHES_PER_SITE
    }
}

/// Every choice comes from a seed. It is repeatable on one worker.
pub struct Random {
    clusters: u64,
    /// For a whole window, and for the last.
    orders: [Vec<u64>; 2],
    rng: Mutex<Rng>,
}

impl Random {
    /// After this many atomics, a thread is preempted less often.
    const EARLY_ATOMICS: u64 = 16;

    pub fn new(clusters: u64, window: u64, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let orders = [window, clusters % window].map(|len| {
            let mut order: Vec<_> = (0..len).collect();
            rng.shuffle(&mut order);
            order
        });
        Self { clusters, orders, rng: rng.into() }
    }

    fn one_in(&self, count: u32) -> bool {
        lock(&self.rng).u32(..count) == 0
    }
}

impl Policy for Random {
    fn cluster_at(&self, position: u64) -> u64 {
        let whole = self.orders[0].len() as u64;
        let (start, len) = window_of(position, whole, self.clusters);
        start + self.orders[usize::from(len < whole)][(position - start) as usize]
    }

    fn reorders(&self) -> bool {
        true
    }

    fn arrange(&self, threads: &mut [(usize, u64)]) {
        lock(&self.rng).shuffle(threads);
    }

    fn preempts(&self, atomic: NextAtomic) -> bool {
        self.one_in(if atomic.earlier < Self::EARLY_ATOMICS { 2 } else { 16 })
    }

    fn switches_cluster(&self, _: Site) -> bool {
        !self.one_in(4)
    }

    fn pick(&self, count: usize) -> Option<usize> {
        Some(lock(&self.rng).usize(..count))
    }

    /// The outcomes that break programs have a fresh load and then a stale one, so those are made likely.
    fn staleness(&self, older: usize, is_first_atomic: bool) -> usize {
        if self.one_in(4) == is_first_atomic { lock(&self.rng).usize(1..=older) } else { 0 }
    }

    fn split_lanes(&self) -> u64 {
        if self.one_in(2) { lock(&self.rng).u64(..) } else { 0 }
    }
}
