//! One mistake in a kernel.

use std::{boxed::Box, string::String, vec, vec::Vec};

use crate::Idx3;

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// A GPU would refuse the launch, the kernel declares another shape, or a buffer is misaligned.
    IllegalLaunch,
    /// The launch is legal, but does not fit the simulator.
    TooLarge,
    /// The kernel panicked.
    Panic,
    /// An index was out of range.
    OutOfRange,
    /// Two threads accessed an element, one of them writing, with nothing to order them.
    DataRace,
    /// A thread read shared memory that nothing in its block had written, or an unwritten element of a `Global::uninit`.
    UninitializedRead,
    /// Threads wait at different barriers or collectives, or reach one by different calls.
    BarrierDivergence,
    /// Threads returned while others wait for them.
    EarlyExit,
    /// Lanes made the same warp operation with different masks.
    MaskMismatch,
    /// A shuffle read from a lane that takes no part in it.
    AbsentLane,
    /// A block's shared memory was accessed when the block might not be running.
    AbsentPeer,
    /// Threads wait, or spin, for something that will never happen.
    Deadlock,
}

/// A place in the source.
#[derive(Clone, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl From<&core::panic::Location<'_>> for Location {
    fn from(location: &core::panic::Location<'_>) -> Self {
        Self { file: location.file().into(), line: location.line(), column: location.column() }
    }
}

/// One mistake in a kernel, with an example of it and a count.
#[derive(Clone, PartialEq, Eq)]
pub struct Finding(pub(super) Box<Details>);

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Details {
    pub kind: Fault,
    pub title: String,
    /// Source locations, each with what happened there.
    pub events: Vec<(Location, String)>,
    pub notes: Vec<String>,
    pub help: Option<&'static str>,
    pub thread: Option<(Idx3, Idx3)>,
    pub count: u64,
}

impl Finding {
    /// The kind of fault.
    #[must_use]
    pub fn kind(&self) -> Fault {
        self.0.kind
    }

    /// How many accesses showed it. A fault that stops the launch counts once.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.0.count
    }

    /// The block and the thread that first showed it, unless the launch itself is at fault.
    #[must_use]
    pub fn thread(&self) -> Option<(Idx3, Idx3)> {
        self.0.thread
    }

    pub(in crate::sim) fn new(kind: Fault, title: String) -> Self {
        Self(Box::new(Details { kind, title, events: vec![], notes: vec![], help: None, thread: None, count: 1 }))
    }

    pub(in crate::sim) fn by(mut self, block_and_thread: (Idx3, Idx3)) -> Self {
        self.0.thread = Some(block_and_thread);
        self
    }

    pub(in crate::sim) fn at(mut self, location: impl Into<Location>, what: String) -> Self {
        self.0.events.push((location.into(), what));
        self
    }

    pub(in crate::sim) fn note(mut self, note: String) -> Self {
        self.0.notes.push(note);
        self
    }

    pub(in crate::sim) fn help(mut self, help: &'static str) -> Self {
        self.0.help = Some(help);
        self
    }

    pub(in crate::sim) fn counted(mut self, count: u64) -> Self {
        self.0.count = count;
        self
    }
}
