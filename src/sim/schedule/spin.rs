//! Notices that a thread is polling, so that it lets the others run.

/// What one poll costs the launch's patience. Accesses that only might be polls cost 1.
pub const POLL: u8 = 64;

/// Brent's cycle detection over a thread's atomics: constant memory, and any period.
#[derive(Clone, Copy, Default)]
pub struct Spin {
    accesses: u64,
    remembered: (usize, u64),
}

impl Spin {
    /// A loop that changes memory as it waits repeats nothing, so every thread yields this often.
    const TIME_SLICE: u64 = 256;

    /// Notes an atomic's address and operand. Gives the cost of a yield, if the thread should make one.
    #[inline]
    pub fn note(&mut self, access: (usize, u64), changed_memory: bool, cost_of_repeat: u8) -> Option<u8> {
        let repeated = self.accesses > 0 && !changed_memory && access == self.remembered;
        self.accesses += 1;
        if self.accesses.is_power_of_two() {
            self.remembered = access;
        }
        if repeated { Some(cost_of_repeat) } else { self.accesses.is_multiple_of(Self::TIME_SLICE).then_some(1) }
    }
}
