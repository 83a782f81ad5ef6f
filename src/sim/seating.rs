//! Which member of which team a worker is running.

use core::cell::Cell;

use super::plan::{Plan, Seat};
use crate::backend::host::{context, fiber};

pub struct Seating<'a> {
    plan: &'a Plan,
    team: Cell<u64>,
    /// The block that the registers describe.
    block: Cell<u8>,
    member: Cell<usize>,
    started: Cell<usize>,
}

impl<'a> Seating<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, team: Cell::new(0), block: Cell::new(0), member: Cell::new(0), started: Cell::new(0) }
    }

    pub fn begin(&self, team: u64) {
        self.team.set(team);
        self.started.set(0);
        self.enter_block(0);
    }

    /// A fiber's whole life: it runs members that have not started, one after another, and rests
    /// when there are none. A member that waits keeps this fiber, and another takes up the rest.
    #[inline(always)]
    pub fn start_threads(&self, kernel: &impl Fn()) {
        // Copied, so that the loop need not read it again after each thread.
        let seats = &self.plan.seats[..];
        loop {
            while let Some(seat) = seats.get(self.started.get()) {
                self.take_seat(self.started.replace(self.started.get() + 1), seat);
                kernel();
            }
            if !fiber::rest() {
                return;
            }
        }
    }

    /// Keeps further members from starting.
    pub fn close(&self) {
        self.started.set(self.plan.team_size());
    }

    #[inline(always)]
    pub fn any_unstarted(&self) -> bool {
        self.started.get() < self.plan.team_size()
    }

    #[inline(always)]
    pub fn sit(&self, member: usize) {
        self.take_seat(member, &self.plan.seats[member]);
    }

    #[inline(always)]
    fn take_seat(&self, member: usize, seat: &Seat) {
        if seat.block != self.block.get() {
            self.enter_block(seat.block);
        }
        self.member.set(member);
        context::set_thread(seat.idx);
    }

    #[cold]
    fn enter_block(&self, block: u8) {
        self.block.set(block);
        context::set_block(&self.plan.geometry, self.plan.block_idx(self.team(), block.into()));
    }

    #[inline(always)]
    pub fn team(&self) -> u64 {
        self.team.get()
    }

    #[inline(always)]
    pub fn block(&self) -> usize {
        self.block.get().into()
    }

    #[inline(always)]
    pub fn member(&self) -> usize {
        self.member.get()
    }
}
