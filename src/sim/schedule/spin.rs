//! Tells a thread that waits on memory from one that works.
//!
//! A thread that repeats an atomic lets the others run. If whole rounds then pass in which nothing changes, the
//! cluster is *probed*: each round gives a digest of its threads' stacks and of all that they read. Once a digest
//! comes again, the threads are in a loop that only another cluster can end. Both repeats are found in constant
//! memory by Brent's method ("An improved Monte Carlo factorization algorithm", 1980).

/// Finds a repeat in a sequence.
#[derive(Clone, Copy, Default)]
pub struct Cycle<T> {
    pub len: u64,
    remembered: T,
}

impl<T: Copy + PartialEq> Cycle<T> {
    #[inline]
    pub fn repeats(&mut self, next: T) -> bool {
        let repeats = self.len > 0 && next == self.remembered;
        self.len += 1;
        if self.len.is_power_of_two() {
            self.remembered = next;
        }
        repeats
    }
}

/// One thread's atomics.
#[derive(Clone, Copy, Default)]
pub struct Polls {
    /// Of addresses and operands.
    pub cycle: Cycle<(usize, u64)>,
    /// Since it last yielded.
    repeats: u32,
}

impl Polls {
    /// A loop that changes memory as it waits repeats nothing, so every thread yields this often.
    pub const TIME_SLICE: u64 = 256;

    /// Notes an atomic. If the thread is to yield, gives how many repeats it has made. `budget` is a power of two.
    #[inline]
    pub fn note(&mut self, access: (usize, u64), changed_memory: bool, budget: u32) -> Option<u32> {
        self.repeats += u32::from(self.cycle.repeats(access) && !changed_memory);
        let is_out_of_time = self.cycle.len & (Self::TIME_SLICE.max(budget.into()) - 1) == 0;
        (self.repeats >= budget || is_out_of_time).then(|| core::mem::take(&mut self.repeats))
    }
}

/// Why a cluster should let others run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spin {
    /// It has run for long, and changes memory.
    Progressing,
    /// It changes nothing, but its threads' own state moves on.
    Busy,
    /// It repeats itself exactly.
    Stuck,
}

#[derive(Clone, Copy)]
enum Phase {
    /// Each idle round has a larger budget, so that short loops end before a probe.
    Watching(u32),
    /// One thread is probed first. If even that one moves on, the rest need no probe.
    Sampling(Cycle<u64>),
    Probing(Cycle<u64>),
    /// The probe found no repeat, so each thread gets a long slice.
    Working,
}

/// Follows a cluster's rounds. In a round, each thread that polls runs until it yields again.
pub struct Rounds {
    phase: Phase,
    /// It doubles, so that a loop of any period up to the last is found.
    probe_len: u64,
    progressing: u32,
}

impl Default for Rounds {
    fn default() -> Self {
        Self { phase: Phase::Watching(1), probe_len: 8, progressing: 0 }
    }
}

impl Rounds {
    const LAST_WATCHED_BUDGET: u32 = 16;
    const WORKING_BUDGET: u32 = 4096;
    const MOST_PROBE_ROUNDS: u64 = 256;
    const MOST_PROGRESSING_ROUNDS: u32 = 1024;

    /// The repeats after which a thread yields.
    pub fn spin_budget(&self) -> u32 {
        match self.phase {
            Phase::Watching(budget) => budget,
            Phase::Sampling(_) | Phase::Probing(_) => 1,
            Phase::Working => Self::WORKING_BUDGET,
        }
    }

    pub fn is_probing(&self) -> bool {
        matches!(self.phase, Phase::Sampling(_) | Phase::Probing(_))
    }

    /// Whether the next round is of only one thread.
    pub fn is_sampling(&self) -> bool {
        matches!(self.phase, Phase::Sampling(_))
    }

    /// `progressed` is whether an atomic changed memory or a thread returned. `is_alone` is whether a sampled
    /// thread has polled again without help from another.
    pub fn end(&mut self, progressed: bool, digest: u64, is_alone: bool) -> Option<Spin> {
        let probe = Phase::Probing(Cycle::default());
        let (phase, spin) = match self.phase {
            _ if progressed => {
                self.progressing = (self.progressing + 1) % Self::MOST_PROGRESSING_ROUNDS;
                (Phase::Watching(1), (self.progressing == 0).then_some(Spin::Progressing))
            }
            Phase::Watching(Self::LAST_WATCHED_BUDGET..) => (Phase::Sampling(Cycle::default()), None),
            Phase::Watching(budget) => (Phase::Watching(4 * budget), None),
            Phase::Working => (probe, Some(Spin::Busy)),
            Phase::Sampling(mut cycle) => match cycle.repeats(digest) {
                false if is_alone && cycle.len < self.probe_len => (Phase::Sampling(cycle), None),
                false if is_alone => (Phase::Working, None),
                _ => (probe, None),
            },
            Phase::Probing(mut cycle) => {
                if cycle.repeats(digest) {
                    (probe, Some(Spin::Stuck))
                } else if cycle.len < self.probe_len {
                    (Phase::Probing(cycle), None)
                } else {
                    self.probe_len = Self::MOST_PROBE_ROUNDS.min(2 * self.probe_len);
                    (Phase::Working, None)
                }
            }
        };
        self.phase = phase;
        spin
    }
}
