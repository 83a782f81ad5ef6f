use core::{error::Error, fmt};
use std::{boxed::Box, string::String, vec, vec::Vec};

use crate::Idx3;

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// A GPU would refuse the launch, or the kernel declares another shape.
    IllegalLaunch,
    /// The launch is legal, but does not fit the simulator.
    TooLarge,
    /// The kernel panicked.
    Panic,
    /// An index was out of range.
    OutOfRange,
    /// Two threads accessed an element, one of them writing, with nothing to order them.
    DataRace,
    /// A thread read shared memory that nothing in its block had written.
    UninitializedRead,
    /// Threads wait at different barriers.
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
    file: String,
    line: u32,
    column: u32,
}

impl From<&core::panic::Location<'_>> for Location {
    fn from(location: &core::panic::Location<'_>) -> Self {
        Self { file: location.file().into(), line: location.line(), column: location.column() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// One mistake in a kernel, with an example of it and a count.
#[derive(Clone, PartialEq, Eq)]
pub struct Finding(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: Fault,
    title: String,
    /// Source locations, each with what happened there.
    events: Vec<(Location, String)>,
    notes: Vec<String>,
    help: Option<&'static str>,
    thread: Option<(Idx3, Idx3)>,
    count: u64,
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

    pub(super) fn new(kind: Fault, title: String) -> Self {
        Self(Box::new(Details { kind, title, events: vec![], notes: vec![], help: None, thread: None, count: 1 }))
    }

    pub(super) fn by(mut self, block_and_thread: (Idx3, Idx3)) -> Self {
        self.0.thread = Some(block_and_thread);
        self
    }

    pub(super) fn at(mut self, location: impl Into<Location>, what: String) -> Self {
        self.0.events.push((location.into(), what));
        self
    }

    pub(super) fn note(mut self, note: String) -> Self {
        self.0.notes.push(note);
        self
    }

    pub(super) fn help(mut self, help: &'static str) -> Self {
        self.0.help = Some(help);
        self
    }

    pub(super) fn counted(mut self, count: u64) -> Self {
        self.0.count = count;
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { title, events, notes, help, count, .. } = &*self.0;
        write!(f, "error: {title}")?;
        for (location, what) in events {
            write!(f, "\n  --> {location}\n   | {what}")?;
        }
        for note in notes {
            write!(f, "\n   = note: {note}")?;
        }
        if *count > 1 {
            write!(f, "\n   = note: this is the first of {count} such accesses")?;
        }
        help.map_or(Ok(()), |help| write!(f, "\n   = help: {help}"))
    }
}

impl fmt::Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What went wrong in a launch. Both `Display` and `Debug` read like a compiler's error.
#[derive(Clone, PartialEq, Eq)]
pub struct Report(pub(super) Vec<Finding>);

impl Report {
    /// The kind of the first finding, which is the likeliest cause of the rest.
    #[must_use]
    pub fn kind(&self) -> Fault {
        self.0[0].kind()
    }

    /// One finding or more, in the order in which they arose.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.0
    }
}

impl From<Finding> for Report {
    fn from(finding: Finding) -> Self {
        Self(vec![finding])
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 3;
        for (nth, finding) in self.0.iter().enumerate() {
            let separator = if nth == 0 { "" } else { "\n\n" };
            if nth == SHOWN {
                return write!(f, "{separator}and {} more: see `Report::findings`", self.0.len() - SHOWN);
            }
            write!(f, "{separator}{finding}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `unwrap` and `main` have already begun the line.
        write!(f, "\n{self}")
    }
}

impl Error for Report {}
