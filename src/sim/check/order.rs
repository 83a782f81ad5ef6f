//! Happens-before within one team: what each member knows of every thread's past.
//!
//! A thread's accesses are stamped with its *epoch*, which moves on each time that it releases. An
//! access happens before a member's present if that member knows its thread up to its epoch.

use core::ops::Range;
use core::sync::atomic::Ordering;
use std::{boxed::Box, vec, vec::Vec};

use super::access::Access;
use super::clock::{self, Clock};
use super::signal::{Levels, Signal};
use crate::LaneMask;
use crate::backend::Reach;
use crate::backend::host::runtime::Site;
use crate::sim::plan::Plan;

#[derive(Clone, Default)]
struct Member {
    /// Its last epoch to have ended by a release of its own.
    released: u32,
    /// What it knows beyond its block's knowledge.
    clock: Clock,
    fences: Option<Box<Fences>>,
}

#[derive(Clone, Default)]
struct Fences {
    /// What it knew at its last releasing fence of each reach. Later atomic writes publish that.
    released: Levels,
    /// An epoch that the last such fence set aside for the atomic write that follows it.
    reserved_epoch: Option<u32>,
    /// What its atomic reads have seen. An acquiring fence learns that.
    seen: Levels,
}

#[derive(Clone, Default)]
struct Block {
    /// Every member knows every other up to here. This is all that most kernels need.
    barrier: u32,
    barrier_site: Option<Site>,
    /// What else every member knows.
    clock: Clock,
    /// The highest `released` of any member.
    released: u32,
    members_know_more: bool,
}

pub struct Order<'a> {
    plan: &'a Plan,
    height: u32,
    block_size: u64,
    first_thread: u64,
    members: Vec<Member>,
    /// Whether the team has done anything but pass block barriers.
    uses_clocks: bool,
    blocks: Vec<Block>,
}

/// One member's present.
#[derive(Clone, Copy)]
pub struct Viewpoint<'a> {
    pub thread: u64,
    pub epoch: u32,
    /// Its number in the team.
    pub block: usize,
    pub block_start: u64,
    barrier: u32,
    order: &'a Order<'a>,
}

impl Viewpoint<'_> {
    #[inline(always)]
    pub fn follows(&self, earlier: Access) -> bool {
        earlier.thread == self.thread
            || earlier.epoch() <= self.barrier && self.shares(Reach::Block, earlier.thread)
            || self.order.uses_clocks && earlier.epoch() <= self.order.known_epoch(self.member(), earlier.thread)
    }

    #[inline(always)]
    fn member(&self) -> usize {
        (self.thread - self.order.first_thread) as usize
    }

    /// Whether `reach`, from this member, includes `thread`.
    #[inline(always)]
    pub fn shares(&self, reach: Reach, thread: u64) -> bool {
        match reach {
            Reach::Block => thread.wrapping_sub(self.block_start) < self.order.block_size,
            Reach::Cluster => thread.wrapping_sub(self.order.first_thread) < self.order.plan.team_size() as u64,
            Reach::Device | Reach::System => true,
        }
    }

    /// Whether it knows of anything that block `nth` has done, and so that that block has started.
    pub fn knows_of_block(&self, nth: usize) -> bool {
        self.order
            .threads(self.order.plan.block_members(nth))
            .any(|thread| self.order.known_epoch(self.member(), thread) > 0)
    }

    /// The last block barrier that it passed.
    pub fn interval(&self) -> Option<Site> {
        self.order.blocks[self.block].barrier_site
    }
}

impl<'a> Order<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            height: clock::height(plan.thread_id(plan.teams, 0)),
            block_size: plan.block_size as u64,
            first_thread: 0,
            members: vec![Member::default(); plan.team_size()],
            uses_clocks: false,
            blocks: vec![Block::default(); plan.team_blocks],
        }
    }

    pub fn begin(&mut self, team: u64) {
        self.first_thread = self.plan.thread_id(team, 0);
        self.blocks.fill(Block::default());
        if core::mem::take(&mut self.uses_clocks) {
            self.members.fill(Member::default());
        }
    }

    #[inline(always)]
    pub fn viewpoint(&self, member: usize) -> Viewpoint<'_> {
        let nth = self.block_of(member);
        let barrier = self.blocks[nth].barrier;
        Viewpoint {
            thread: self.first_thread + member as u64,
            epoch: if self.uses_clocks { barrier.max(self.members[member].released) } else { barrier } + 1,
            block_start: self.first_thread + nth as u64 * self.block_size,
            block: nth,
            barrier,
            order: self,
        }
    }

    #[inline(never)]
    fn known_epoch(&self, member: usize, thread: u64) -> u32 {
        self.members[member]
            .clock
            .get(thread, self.height)
            .max(self.blocks[self.block_of(member)].clock.get(thread, self.height))
    }

    #[inline(always)]
    fn block_of(&self, member: usize) -> usize {
        if self.blocks.len() == 1 { 0 } else { self.plan.seats[member].block.into() }
    }

    fn threads(&self, members: Range<usize>) -> Range<u64> {
        self.first_thread + members.start as u64..self.first_thread + members.end as u64
    }

    /// `site` is `None` when this is part of a wider barrier.
    pub fn block_barrier(&mut self, nth: usize, site: Option<Site>) {
        let block = &mut self.blocks[nth];
        block.barrier = next_epoch(block.barrier.max(block.released));
        block.barrier_site = site.or(block.barrier_site);
        if core::mem::take(&mut block.members_know_more) {
            let members = &mut self.members[self.plan.block_members(nth)];
            join_distinct(&mut block.clock, members.iter().map(|member| &member.clock));
            for member in members {
                member.clock = Clock::default();
            }
        }
    }

    pub fn cluster_barrier(&mut self) {
        let mut known = Clock::default();
        for nth in 0..self.blocks.len() {
            self.block_barrier(nth, None);
            self.add_block_knowledge(nth, &mut known);
        }
        self.uses_clocks = true;
        for block in &mut self.blocks {
            block.clock = known.clone();
        }
    }

    /// For the `lanes` of the warp that starts at member `first`.
    pub fn warp_barrier(&mut self, first: usize, lanes: LaneMask) {
        let (members, mut known) = (lanes.lanes().map(|lane| first + lane), Clock::default());
        self.release_into(members.clone(), &mut known);
        // It holds all that each of them knew.
        for member in members {
            self.members[member].clock = known.clone();
        }
        let block = self.block_of(first);
        self.blocks[block].members_know_more = true;
    }

    /// Ends the epoch of some rising members of one block, and adds to `known` what the rest of
    /// that block would learn from them.
    pub fn release_into(&mut self, members: impl Iterator<Item = usize> + Clone, known: &mut Clock) {
        let Some(first) = members.clone().next() else { return };
        let block = self.block_of(first);
        let last_ended =
            members.clone().map(|member| self.members[member].released).fold(self.blocks[block].barrier, u32::max);
        let epoch = next_epoch(last_ended);
        join_distinct(known, members.clone().map(|member| &self.members[member].clock));
        let mut run = first..first;
        for member in members {
            self.members[member].released = epoch;
            if member != run.end {
                known.raise(self.threads(run), epoch, self.height);
                run = member..member;
            }
            run.end += 1;
        }
        known.raise(self.threads(run), epoch, self.height);
        self.blocks[block].released = self.blocks[block].released.max(epoch);
        self.uses_clocks = true;
    }

    pub fn acquire(&mut self, members: Range<usize>, known: &Clock) {
        if known.is_zero() {
            return;
        }
        let block = self.block_of(members.start);
        (self.blocks[block].members_know_more, self.uses_clocks) = (true, true);
        // Neighbours mostly know the same, and then share the result.
        let mut last = (Clock::default(), known.clone());
        for Member { clock, .. } in &mut self.members[members] {
            if !clock.is(&last.0) {
                last = (clock.clone(), clock.clone());
                last.1.join(known);
            }
            *clock = last.1.clone();
        }
    }

    fn add_block_knowledge(&self, nth: usize, known: &mut Clock) {
        known.join(&self.blocks[nth].clock);
        known.raise(self.threads(self.plan.block_members(nth)), self.blocks[nth].barrier, self.height);
    }

    /// Ends a member's epoch, and gives what any thread would learn from it.
    fn release(&mut self, member: usize) -> Clock {
        let mut known = Clock::default();
        self.release_into(member..=member, &mut known);
        self.add_block_knowledge(self.block_of(member), &mut known);
        known
    }

    fn fences(&mut self, member: usize) -> &mut Fences {
        self.uses_clocks = true;
        self.members[member].fences.get_or_insert_default()
    }

    pub fn fence(&mut self, member: usize, ordering: Ordering, reach: Reach) {
        if acquires(ordering) {
            let seen = self.fences(member).seen.take_up_to(reach);
            self.acquire(member..member + 1, &seen);
        }
        if releases(ordering) {
            let known = self.release(member);
            self.release_into(member..=member, &mut Clock::default());
            let epoch = self.members[member].released;
            let fences = self.fences(member);
            fences.released.set_up_to(reach, &known);
            fences.reserved_epoch = Some(epoch);
        }
    }

    /// The epoch of an atomic write that directly follows a releasing fence. It has that epoch to itself,
    /// so that those who acquire through it follow the write as well, and learn nothing else by that.
    pub fn take_reserved_epoch(&mut self, member: usize) -> Option<u32> {
        let reserved = self.members[member].fences.as_mut()?.reserved_epoch.take()?;
        (reserved == self.members[member].released && reserved > self.blocks[self.block_of(member)].barrier)
            .then_some(reserved)
    }

    /// The first thread of the member's block, of its team, and of the launch.
    fn groups(&self, member: usize) -> [u64; 3] {
        [self.viewpoint(member).block_start, self.first_thread, 0]
    }

    pub fn atomic_read(&mut self, member: usize, signal: &Signal, ordering: Ordering, reach: Reach) {
        let mut seen = signal.visible(self.groups(member), reach);
        if acquires(ordering) {
            self.acquire(member..member + 1, &seen.take_up_to(reach));
        } else {
            self.fences(member).seen.join(&seen);
        }
    }

    /// Whether an atomic write would publish anything.
    #[inline]
    pub fn publishes(&self, member: usize, ordering: Ordering) -> bool {
        releases(ordering) || self.members[member].fences.as_ref().is_some_and(|fences| !fences.released.is_zero())
    }

    pub fn atomic_write(
        &mut self,
        member: usize,
        signal: &mut Signal,
        ordering: Ordering,
        reach: Reach,
        reserved: Option<u32>,
    ) {
        let mut known = self.members[member].fences.as_ref().map(|fences| fences.released.clone()).unwrap_or_default();
        if let Some(epoch) = reserved {
            known.each_known(|clock| clock.raise(self.threads(member..member + 1), epoch, self.height));
        }
        if releases(ordering) {
            known.set_up_to(reach, &self.release(member));
        }
        signal.publish(self.groups(member), reach, &known);
    }
}

fn next_epoch(epoch: u32) -> u32 {
    assert!(epoch < u32::MAX - 1, "the checker follows at most 2^32 synchronisations of one thread");
    epoch + 1
}

/// Joins clocks, skipping runs of the same one.
fn join_distinct<'a>(known: &mut Clock, clocks: impl Iterator<Item = &'a Clock>) {
    let mut last = &Clock::Uniform(0);
    for clock in clocks {
        if !clock.is(last) {
            known.join(clock);
            last = clock;
        }
    }
}

fn acquires(ordering: Ordering) -> bool {
    !matches!(ordering, Ordering::Relaxed | Ordering::Release)
}

fn releases(ordering: Ordering) -> bool {
    !matches!(ordering, Ordering::Relaxed | Ordering::Acquire)
}
