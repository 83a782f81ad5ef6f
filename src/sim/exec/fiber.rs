//! A stack on which GPU threads run, and can be set aside while they wait.

use core::marker::PhantomData;
use core::ptr::NonNull;

use corosensei::Coroutine;

use super::stack::Stack;
use crate::backend::host::switch::{self, CANCELLING, Call, Switch};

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
                // SAFETY: it is this stack's. Each fiber sets its own as it resumes, and clears it as it drops.
                unsafe { switch::set(switch) };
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
        // SAFETY: it is null.
        unsafe { switch::set(core::ptr::null()) };
    }
}

/// Suspends a fiber that has run out of work. True if there is more.
#[inline(always)]
pub fn rest() -> bool {
    switch::suspend(None);
    !CANCELLING.get()
}
