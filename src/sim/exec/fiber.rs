//! A stack on which GPU threads run, and can be set aside while they wait.

use core::cell::Cell;
use core::marker::PhantomData;
use core::panic::Location;
use core::ptr::NonNull;
use std::boxed::Box;

use corosensei::{Coroutine, Yielder};

use super::stack::Stack;
use crate::backend::host::hook::{self, Site, Wait};

/// What a suspended thread waits for, and where.
#[derive(Clone, Copy)]
pub struct Call {
    pub wait: Wait,
    pub site: Site,
}

/// `None` says that the fiber has run out of work.
type Switch = Yielder<u64, Option<NonNull<Call>>>;

std::thread_local! {
    /// Set by each fiber as it starts or resumes, and cleared whenever one is dropped. Only
    /// scheduler code runs in between, and it never waits.
    static SWITCH: Cell<*const Switch> = const { Cell::new(core::ptr::null()) };
    static CANCELLING: Cell<bool> = const { Cell::new(false) };
}

pub struct Fiber<'a> {
    coroutine: Coroutine<u64, Option<NonNull<Call>>, (), Stack>,
    call: Option<NonNull<Call>>,
    work: PhantomData<&'a ()>,
}

impl<'a> Fiber<'a> {
    /// A fiber that runs `work`, which catches its panics. It returns only after one, or when [`rest`] says so.
    pub fn new(stack: Stack, work: &'a (dyn Fn() + 'a)) -> Self {
        let main = move |switch: &Switch, _| {
            if !CANCELLING.get() {
                SWITCH.set(switch);
                work();
            }
        };
        // SAFETY: the coroutine borrows only `work`, and the fiber's lifetime keeps it from running after that.
        Self { coroutine: unsafe { Coroutine::with_stack_unchecked(stack, main) }, call: None, work: PhantomData }
    }

    /// Runs until a thread waits, or the work is done. `answer` is for the last [`Call`].
    #[inline(always)]
    pub fn resume(&mut self, answer: u64) {
        self.call = None;
        self.call = self.coroutine.resume(answer).as_yield().flatten();
    }

    /// What its thread waits for. Lent, since a copy would stall on the narrow stores that just made it.
    #[inline(always)]
    pub fn call(&self) -> Option<&Call> {
        // SAFETY: the call is on the fiber's stack, which stays as it is until the next `resume`.
        self.call.map(|call| unsafe { call.as_ref() })
    }
}

impl Drop for Fiber<'_> {
    /// Unwinds a waiting thread, so that what it owns is dropped.
    fn drop(&mut self) {
        CANCELLING.set(true);
        while !self.coroutine.done() {
            self.resume(0);
        }
        CANCELLING.set(false);
        SWITCH.set(core::ptr::null());
    }
}

/// Suspends the calling thread. Inlined, because a return after a stack switch is mispredicted.
#[inline(always)]
#[track_caller]
pub fn wait(wait: Wait) -> u64 {
    wait_at(wait, Location::caller())
}

#[inline(always)]
#[track_caller]
pub fn wait_at(wait: Wait, site: Site) -> u64 {
    let answer = suspend(Some(&Call { wait, site }));
    if CANCELLING.get() {
        unwind();
    }
    answer
}

/// Suspends a fiber that has run out of work. True if there is more.
#[inline(always)]
pub fn rest() -> bool {
    suspend(None);
    !CANCELLING.get()
}

#[inline(always)]
#[track_caller]
fn suspend(call: Option<&Call>) -> u64 {
    let switch = SWITCH.get();
    if switch.is_null() {
        hook::needs_sim();
    }
    // SAFETY: kernel code runs only on a fiber, whose own live switch this is.
    let answer = unsafe { &*switch }.suspend(call.map(NonNull::from));
    SWITCH.set(switch);
    answer
}

#[cold]
fn unwind() {
    // A destructor that waits must not start a second unwind.
    if !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(()));
    }
}

/// An address at the top of the running fiber's stack, or zero.
#[cfg(unix)]
pub(super) fn stack_top() -> usize {
    SWITCH.get().addr()
}

/// Whether this OS thread is in the middle of running a launch's threads.
pub fn in_use() -> bool {
    !SWITCH.get().is_null()
}
