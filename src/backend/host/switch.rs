//! The part of the hook that suspends a thread. It is not a method of the hook, because it must be inlined: a
//! return after a stack switch is mispredicted, which would double the cost of a barrier.

use core::cell::Cell;
use core::ptr::NonNull;
use std::boxed::Box;

use super::hook::{self, Call, Wait};

/// Takes a call, or `None` from a stack that has run out of threads, and gives the answer.
pub type Switch = corosensei::Yielder<u64, Option<NonNull<Call>>>;

std::thread_local! {
    static SWITCH: Cell<*const Switch> = const { Cell::new(core::ptr::null()) };
    /// Whether a thread that resumes is to unwind.
    pub static CANCELLING: Cell<bool> = const { Cell::new(false) };
}

/// # Safety
/// Unless it is null, it is the live switch of the stack on which kernel code next runs on this OS thread.
#[inline(always)]
pub unsafe fn set(switch: *const Switch) {
    SWITCH.set(switch);
}

/// An address at the top of the stack that last ran, or zero.
pub fn stack_top() -> usize {
    SWITCH.get().addr()
}

#[inline(always)]
#[track_caller]
pub fn wait(wait: Wait) -> u64 {
    let call = &Call { wait, site: core::panic::Location::caller() };
    if hook::sees_waits() {
        core::hint::cold_path();
        return hook::call!(wait(call));
    }
    suspend_thread(call)
}

#[inline(always)]
#[track_caller]
pub fn suspend_thread(call: &Call) -> u64 {
    let answer = suspend(Some(call));
    if CANCELLING.get() {
        unwind();
    }
    answer
}

#[inline(always)]
#[track_caller]
pub fn suspend(call: Option<&Call>) -> u64 {
    let switch = SWITCH.get();
    if switch.is_null() {
        hook::needs_sim();
    }
    // SAFETY: kernel code is running, so this is the live switch of its stack.
    let answer = unsafe { &*switch }.suspend(call.map(NonNull::from));
    SWITCH.set(switch);
    answer
}

#[cold]
fn unwind() {
    // A destructor that waits must not start a second unwind. Where panics abort, the thread runs on to its end.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(()));
    }
}
