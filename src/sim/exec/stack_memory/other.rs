//! Stacks where the system sets no limit on guard pages.
#![allow(clippy::unnecessary_wraps, clippy::unused_self, reason = "it has the form that Unix needs")]

use std::sync::{Mutex, MutexGuard};
use std::{io, vec, vec::Vec};

use corosensei::stack::{DefaultStack, Stack, StackPointer};

use crate::sim::lock;

pub fn guards_are_scarce() -> bool {
    false
}

pub struct Memory(Mutex<DefaultStack>);

impl Memory {
    pub fn allocate(size: usize) -> io::Result<Vec<Self>> {
        Ok(vec![Self(DefaultStack::new(size)?.into())])
    }

    pub fn set_guard(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    pub fn stack(&self) -> MutexGuard<'_, DefaultStack> {
        lock(&self.0)
    }

    pub fn base(&self) -> StackPointer {
        self.stack().base()
    }

    pub fn limit(&self) -> StackPointer {
        self.stack().limit()
    }
}
