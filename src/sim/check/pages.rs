//! The history of global memory, in pages that are made when a kernel first touches them.

use core::cell::Cell;
use core::mem::ManuallyDrop;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::{vec, vec::Vec};

use super::access::Access;
use super::findings::Array;
use super::history::History;
use super::order::Present;
use super::spin_lock::SpinLock;
use super::{Context, Element};
use crate::backend::host::global::GlobalElement;
use crate::backend::{Failure, host::hook};
use crate::sim::lock;

const PAGE: usize = u128::BITS as usize;
const SHARDS: usize = 16;

/// About 64 MiB. Returning pages to the system is slow, and only one core can do it.
const MOST_SPARE: usize = 14 << 10;

/// Pages from earlier launches that own nothing large, to be cleared by whichever worker takes them.
static SPARE: Mutex<Vec<Arc<SpinLock<Page>>>> = Mutex::new(Vec::new());

/// An element's size, and its address in pages of such elements.
type Key = (usize, usize);

pub struct Page {
    /// Dropped only if one of them has allocated, which spares most pages a last pass through the cache.
    histories: ManuallyDrop<[History; PAGE]>,
    allocated: bool,
    /// What each element held before the launch first wrote it, for a replay.
    originals: Vec<u8>,
    saved: u128,
    /// Elements that a replay has yet to put back. It does so as the kernel reaches each one: only
    /// then is the buffer known to be live.
    to_restore: u128,
}

impl Drop for Page {
    fn drop(&mut self) {
        if self.allocated {
            self.histories.fill_with(History::default);
        }
    }
}

impl Page {
    /// The history of `element`, which is about to be accessed.
    #[inline(always)]
    pub fn prepare(&mut self, nth: usize, element: &GlobalElement<'_>, may_write: bool) -> &mut History {
        let (bit, at) = (1 << nth, nth * element.size());
        if self.to_restore & bit != 0 {
            self.to_restore &= !bit;
            element.restore(&self.originals[at..]);
        }
        if may_write && self.saved & bit == 0 {
            if self.saved == 0 {
                self.originals.resize(PAGE * element.size(), 0);
            }
            self.saved |= bit;
            element.save(&mut self.originals[at..]);
        }
        &mut self.histories[nth]
    }
}

#[derive(Default)]
pub struct Pages {
    shards: [Mutex<HashMap<Key, Arc<SpinLock<Page>>>>; SHARDS],
    bytes: AtomicUsize,
}

impl Pages {
    /// Forgets every access, and makes the next to each element find its original value.
    pub fn rewind(&self) {
        for shard in &self.shards {
            for page in lock(shard).values() {
                page.with(|page| {
                    page.histories.fill_with(History::default);
                    page.to_restore = page.saved;
                });
            }
        }
    }

    #[cold]
    fn find(&self, key: Key, limit: usize) -> Arc<SpinLock<Page>> {
        // A run of pages shares a shard, so workers on different parts of a buffer seldom meet.
        let mut shard = lock(&self.shards[key.1 / 64 % SHARDS]);
        Arc::clone(shard.entry(key).or_insert_with(|| {
            let bytes = self.bytes.fetch_add(size_of::<Page>() + PAGE * key.0, Relaxed);
            if bytes >= limit {
                hook::fail(Failure::MemoryLimit, format_args!("checking this launch needs more than {limit} bytes"));
            }
            blank_page()
        }))
    }
}

fn blank_page() -> Arc<SpinLock<Page>> {
    let Some(spare) = lock(&SPARE).pop() else {
        let histories = ManuallyDrop::new([History::EMPTY; PAGE]);
        return Arc::new(SpinLock::new(Page {
            histories,
            allocated: false,
            originals: vec![],
            saved: 0,
            to_restore: 0,
        }));
    };
    spare.with(|page| {
        (page.histories, page.saved, page.to_restore) = (ManuallyDrop::new([History::EMPTY; PAGE]), 0, 0);
    });
    spare
}

impl Drop for Pages {
    fn drop(&mut self) {
        let mut spare = lock(&SPARE);
        for shard in &self.shards {
            let plain =
                |page: &Arc<SpinLock<Page>>| page.with(|page| !page.allocated && page.originals.len() <= 16 * PAGE);
            let room = MOST_SPARE - spare.len();
            spare.extend(lock(shard).drain().map(|(_, page)| page).filter(plain).take(room));
        }
    }
}

/// A worker's shortcut to [`Pages`].
pub struct PageCache([Option<(Key, Arc<SpinLock<Page>>)>; 256]);

impl PageCache {
    pub fn new() -> Self {
        Self([const { None }; _])
    }

    /// The page that holds `element`, and the element's place in it.
    #[inline(always)]
    pub fn find(&mut self, context: &Context<'_>, element: &GlobalElement<'_>) -> (&SpinLock<Page>, usize) {
        let size = element.size();
        let number =
            if size.is_power_of_two() { element.address() >> size.trailing_zeros() } else { element.address() / size };
        let key = (size, number / PAGE);
        // Fibonacci hashing, since rows and buffers often lie a power of two apart.
        let slot = &mut self.0[key.1.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56];
        slot.take_if(|(cached, _)| *cached != key);
        (
            &slot.get_or_insert_with(|| (key, context.shadow.pages.find(key, context.plan.options.memory_limit))).1,
            number % PAGE,
        )
    }
}

impl Context<'_> {
    /// Returns whether the element's last write had been atomic.
    #[inline(always)]
    pub(super) fn record_global(
        &self,
        cache: &mut PageCache,
        element: &GlobalElement<'_>,
        access: Access,
        now: &Present<'_>,
    ) -> bool {
        // The questions come sorted by thread, so one answer serves a whole run of them.
        let last_answer = Cell::new((self.cluster, false));
        let sealed = |thread: u64| {
            let other = thread / self.plan.cluster_size() as u64;
            if other != last_answer.get().0 {
                last_answer.set((other, self.dispatch.sealed(other, self.cluster)));
            }
            last_answer.get().1
        };
        let (page, nth) = cache.find(self, element);
        let (was_atomic, race) = page.with(
            #[inline(always)]
            |page| {
                let history = page.prepare(nth, element, access.kind().writes());
                let outcome = (history.last_write_is_atomic(), history.record(access, now, &sealed));
                page.allocated |= history.has_allocated();
                outcome
            },
        );
        if let Some(earlier) = race {
            self.race(Element { array: Array::Global(element.label), index: element.index }, earlier, access, now);
        }
        was_atomic
    }
}
