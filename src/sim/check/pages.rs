//! The history of global memory, in pages that are made when a kernel first touches them.

use core::mem::ManuallyDrop;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::{vec, vec::Vec};

use super::history::History;
use super::meter::Meter;
use super::spin_lock::SpinLock;
use crate::backend::Failure;
use crate::backend::host::global::{ElementShape, GlobalElement};
use crate::backend::host::hook;
use crate::sim::lock;

const PAGE: usize = u128::BITS as usize;
const SHARDS: usize = 16;

/// About 64 MiB. Returning pages to the system is slow, and only one core can do it.
const MOST_SPARE: usize = 14 << 10;

/// Pages from earlier launches that own nothing large, to be cleared by whichever worker takes them.
static SPARE: Mutex<Vec<Arc<SpinLock<Page>>>> = Mutex::new(Vec::new());

/// The shape of a page's elements, and the address of its first.
type Key = (ElementShape, usize);

fn page_bytes((shape, _): Key) -> usize {
    size_of::<Page>() + 2 * size_of::<(Key, usize)>() + PAGE * shape.size()
}

pub struct Page {
    /// Dropped only if one of them has allocated, which spares most pages a last pass through the cache.
    histories: ManuallyDrop<[History; PAGE]>,
    pub allocated: bool,
    /// What each element held before the launch first wrote it, for a rewind.
    originals: Vec<u8>,
    saved: u128,
}

impl Drop for Page {
    fn drop(&mut self) {
        if self.allocated {
            self.histories.fill_with(History::default);
        }
    }
}

impl Page {
    /// The history of `element`, which is about to be accessed. Its `Global` must be numbered below `next_global`.
    #[inline(always)]
    pub fn prepare(
        &mut self,
        nth: usize,
        element: &GlobalElement<'_>,
        may_write: bool,
        next_global: u64,
    ) -> &mut History {
        let (bit, at) = (1 << nth, nth * element.size());
        if may_write && self.saved & bit == 0 {
            // It might be freed before a rewind.
            if element.number() >= next_global {
                hook::fail(Failure::Misuse, format_args!("this `Global` was made during the launch: make it before"));
            }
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
}

impl Pages {
    /// Forgets every access, and gives each element its original value. Returns the bytes that the pages take.
    ///
    /// # Safety
    /// Every element that was saved is still lent to a `Global`.
    pub unsafe fn rewind(&self) -> usize {
        let mut bytes = 0;
        for shard in &self.shards {
            for (&key @ (shape, first), page) in lock(shard).iter() {
                bytes += page_bytes(key);
                page.with(|page| {
                    page.histories.fill_with(History::default);
                    page.allocated = false;
                    let mut left = page.saved;
                    while left != 0 {
                        let at = left.trailing_zeros() as usize * shape.size();
                        // SAFETY: an element of this shape was saved from there, and the caller says that it is live.
                        unsafe { shape.restore(first + at, &page.originals[at..]) };
                        left &= left - 1;
                    }
                });
            }
        }
        bytes
    }

    #[cold]
    fn find(&self, key: Key, meter: &Meter) -> Arc<SpinLock<Page>> {
        // A run of pages shares a shard, so workers on different parts of a buffer seldom meet.
        let mut shard = lock(&self.shards[key.1 / (64 * PAGE * key.0.size()) % SHARDS]);
        Arc::clone(shard.entry(key).or_insert_with(|| {
            meter.keep(page_bytes(key));
            blank_page()
        }))
    }
}

fn blank_page() -> Arc<SpinLock<Page>> {
    let Some(spare) = lock(&SPARE).pop() else {
        let histories = ManuallyDrop::new([History::EMPTY; PAGE]);
        return Arc::new(SpinLock::new(Page { histories, allocated: false, originals: vec![], saved: 0 }));
    };
    spare.with(|page| {
        (page.histories, page.saved) = (ManuallyDrop::new([History::EMPTY; PAGE]), 0);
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
    pub fn find(&mut self, pages: &Pages, meter: &Meter, element: &GlobalElement<'_>) -> (&SpinLock<Page>, usize) {
        let (size, address) = (element.size(), element.address());
        let nth = if size.is_power_of_two() { address >> size.trailing_zeros() } else { address / size } % PAGE;
        let key = (element.shape(), address - nth * size);
        // Fibonacci hashing, since rows and buffers often lie a power of two apart.
        let slot = &mut self.0[(key.1 / PAGE).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56];
        slot.take_if(|(cached, _)| *cached != key);
        (&slot.get_or_insert_with(|| (key, pages.find(key, meter))).1, nth)
    }
}
