//! The simulator's heap follows the data and the blocks in flight, not the grid, and is all returned.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use threadgrid::{Global, Thread, shared, sim};

struct Counting;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The peak during a launch in which every block uses the same few elements, and what is left after it.
fn heap_use(blocks: u32, fails: bool) -> (usize, usize) {
    let mut words = [0_u32; 2];
    let (words, before) = (Global::new(&mut words), LIVE.load(Relaxed));
    PEAK.store(before, Relaxed);
    let result = sim::launch(blocks, 32).cores(1).run(|| {
        let (thread, tile) = (Thread::this(), shared![u32; 32]);
        tile.write(thread.rank(), words.read(0));
        thread.warp().synchronize();
        words.atomic(1).fetch_add(tile.read(0) + 1, Relaxed);
        assert!(!fails || thread.index() < 100);
        thread.block().synchronize();
    });
    assert_eq!(result.is_err(), fails);
    drop(result);
    (PEAK.load(Relaxed) - before, LIVE.load(Relaxed).saturating_sub(before))
}

/// One test, since the counts are the whole process's.
#[test]
fn the_heap_does_not_grow_with_the_grid_or_leak() {
    heap_use(10, true);
    let [(small, _), (large, left), (_, left_by_fault)] =
        [heap_use(300, false), heap_use(3000, false), heap_use(10, true)];
    assert!(large <= small + small / 4, "{small} bytes grew to {large}");
    assert_eq!((left, left_by_fault), (0, 0));
}
