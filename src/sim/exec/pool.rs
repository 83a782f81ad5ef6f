//! A worker's fibers, and which thread each one holds.

use std::{format, vec, vec::Vec};

use super::fiber::Fiber;
use crate::backend::host::switch::Call;
use crate::sim::exec::stack::Stack;
use crate::sim::plan::Plan;
use crate::sim::{Fault, Finding};

pub struct FiberPool<'a> {
    /// Each with the thread that last waited on it.
    fibers: Vec<(Fiber<'a>, usize)>,
    idle: Vec<usize>,
    /// The fiber on which each thread last waited.
    fiber_of: Vec<usize>,
    start_threads: &'a dyn Fn(),
    stack_size: usize,
}

impl<'a> FiberPool<'a> {
    pub fn new(plan: &Plan, start_threads: &'a dyn Fn()) -> Self {
        let (fiber_of, stack_size) = (vec![0; plan.cluster_size()], plan.options.stack_size);
        Self { fibers: vec![], idle: vec![], fiber_of, start_threads, stack_size }
    }

    /// What `rank` waits for, unless it has returned or not started.
    #[inline(always)]
    pub fn call(&self, rank: usize) -> Option<&Call> {
        let (fiber, holds) = self.fibers.get(self.fiber_of[rank])?;
        fiber.call().filter(|_| *holds == rank)
    }

    pub fn all_idle(&self) -> bool {
        self.idle.len() == self.fibers.len()
    }

    #[inline(always)]
    pub fn fiber_of(&self, rank: usize) -> usize {
        self.fiber_of[rank]
    }

    #[inline(always)]
    pub fn idle_fiber(&mut self) -> Result<usize, Finding> {
        self.idle.pop().map_or_else(|| self.add_fiber(), Ok)
    }

    #[cold]
    fn add_fiber(&mut self) -> Result<usize, Finding> {
        let stack = Stack::new(self.stack_size, self.fibers.len()).map_err(|error| {
            Finding::new(Fault::TooLarge, format!("cannot allocate a stack of {} bytes: {error}", self.stack_size))
                .help("lower `stack_size`, or simulate smaller blocks")
        })?;
        self.fibers.push((Fiber::new(stack, self.start_threads), 0));
        Ok(self.fibers.len() - 1)
    }

    /// Runs a fiber until a thread waits, or it falls idle. `rank` then tells which one it was running.
    #[inline(always)]
    pub fn resume(&mut self, nth: usize, answer: u64, rank: impl FnOnce() -> usize) -> Option<&Call> {
        let (fiber, holds) = &mut self.fibers[nth];
        fiber.resume(answer);
        if fiber.call().is_some() {
            *holds = rank();
            self.fiber_of[*holds] = nth;
        } else {
            self.idle.push(nth);
        }
        fiber.call()
    }
}
