//! What the backend needs from whoever runs a whole launch. `sim` provides it.

use core::cell::Cell;
use core::fmt;
use core::panic::Location;
use core::ptr::NonNull;
use core::sync::atomic::Ordering;

use super::global::GlobalElement;
use super::shared::{SharedArray, SharedPointer};
use crate::backend::{AtomicAccess, Failure, Scope, Shuffle};

/// A place in the kernel's source.
pub type Site = &'static Location<'static>;

/// Bytes of shared memory that are being accessed as element `index` of a view.
#[derive(Clone, Copy)]
pub struct SharedElement {
    pub region: u32,
    pub offset: usize,
    pub size: usize,
    pub index: usize,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    Global(GlobalElement<'a>),
    Shared(SharedElement),
}

/// What an atomic access did to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    WroteSameValue,
    Changed,
}

/// Calls that return without waiting for other threads, except to let them run.
pub trait Hook {
    /// The calling block's copy of `array`, or of the launch-sized memory.
    #[track_caller]
    fn shared_array(&self, array: Option<&SharedArray>) -> SharedPointer;
    fn launch_shared_bytes(&self) -> usize;
    fn peer_shared(&self, pointer: SharedPointer, rank: u32) -> SharedPointer;
    // These four precede plain accesses, while `observing`.
    fn global_read(&self, element: &GlobalElement<'_>, site: Site);
    fn global_write(&self, element: &GlobalElement<'_>, site: Site);
    fn shared_read(&self, element: &SharedElement, site: Site);
    fn shared_write(&self, element: &SharedElement, site: Site);
    fn before_global_atomic(&self, element: GlobalElement<'_>, site: Site);
    fn after_atomic(&self, place: Place<'_>, access: AtomicAccess, effect: Effect, site: Site);
    fn fence(&self, ordering: Ordering, scope: Scope);
    /// The thread is about to panic, at `site`.
    fn will_fail(&self, failure: Failure, site: Site);
    fn print(&self, text: fmt::Arguments<'_>, site: Site);
}

/// What a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Answered with the number of true predicates.
    BlockBarrier {
        predicate: bool,
    },
    ClusterBarrier,
    NamedBarrier {
        id: u8,
        warps: u8,
        wait: bool,
    },
    Warp {
        op: WarpOp,
        mask: u64,
        word: u32,
    },
    ActiveMask,
    /// For its block's turn at the launch's global atomics.
    Turn,
    /// For the other threads to run, having used up this much of the launch's patience.
    Others {
        impatience: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarpOp {
    Barrier,
    Ballot,
    Any,
    Match,
    /// Answered with the word, and in bit 32 whether its source was within `bound`.
    Shuffle {
        kind: Shuffle,
        operand: u8,
        bound: u8,
    },
}

std::thread_local! {
    static HOOK: Cell<Option<NonNull<dyn Hook>>> = const { Cell::new(None) };
    static OBSERVING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `body` with `hook` serving this OS thread, which has none yet.
pub fn install<R>(hook: &dyn Hook, observe: bool, body: impl FnOnce() -> R) -> R {
    struct Uninstall;

    impl Drop for Uninstall {
        fn drop(&mut self) {
            HOOK.set(None);
            OBSERVING.set(false);
        }
    }

    // SAFETY: only the lifetime changes, and `Uninstall` clears the pointer before that ends.
    let hook = unsafe { core::mem::transmute::<&dyn Hook, NonNull<dyn Hook + 'static>>(hook) };
    let _uninstall = Uninstall;
    HOOK.set(Some(hook));
    OBSERVING.set(observe);
    body()
}

#[inline(always)]
pub fn try_with<R>(call: impl FnOnce(&dyn Hook) -> R) -> Option<R> {
    // SAFETY: the pointer is set only within `install`, which borrows the hook.
    HOOK.get().map(|hook| call(unsafe { hook.as_ref() }))
}

/// Calls a method of the hook, which must exist. Not a closure, which would hide the caller's location.
macro_rules! call {
    ($($method:tt)*) => {{
        let Some(hook) = $crate::backend::host::hook::current() else { $crate::backend::host::hook::needs_sim() };
        // SAFETY: the pointer is set only within `install`, which borrows the hook.
        unsafe { hook.as_ref() }.$($method)*
    }};
}
pub(super) use call;

#[inline(always)]
pub(super) fn current() -> Option<NonNull<dyn Hook>> {
    HOOK.get()
}

#[cold]
#[track_caller]
pub fn needs_sim() -> ! {
    panic!(
        "barriers, warp operations and shared memory need the rest of the block: \
         call the kernel inside `threadgrid::sim::launch(grid, block).run(..)` (feature `sim`)"
    )
}

/// Whether the hook wants to hear of every plain access.
#[inline(always)]
pub fn observing() -> bool {
    OBSERVING.get()
}

#[inline]
pub fn fence(ordering: Ordering, scope: Scope) {
    core::sync::atomic::fence(ordering);
    try_with(|hook| hook.fence(ordering, scope));
}

#[track_caller]
pub fn print(text: fmt::Arguments<'_>) {
    let site = Location::caller();
    try_with(|hook| hook.print(text, site)).unwrap_or_else(|| std::print!("{text}"));
}

#[cold]
#[track_caller]
pub fn fail(failure: Failure, message: fmt::Arguments<'_>) -> ! {
    let site = Location::caller();
    try_with(|hook| hook.will_fail(failure, site));
    panic!("{message}")
}
