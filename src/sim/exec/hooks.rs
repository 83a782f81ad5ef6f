//! Answers the backend's calls on behalf of the thread that a worker is running.

use core::cell::{Cell, RefCell, RefMut};
use core::fmt;
use core::sync::atomic::Ordering;
use std::{boxed::Box, string::ToString, vec, vec::Vec};

use crate::backend::host::global::GlobalElement;
use crate::backend::host::hook::{Effect, Hook, Place, SharedElement, Site, Wait};
use crate::backend::host::shared::{SharedArray, SharedPointer};
use crate::backend::host::switch::wait_at;
use crate::backend::{AtomicAccess, AtomicOp, Failure, Reduction, Scope};
use crate::sim::check::Checker;
use crate::sim::exec::panic::Panic;
use crate::sim::exec::pass::Pass;
use crate::sim::exec::position::Position;
use crate::sim::memory::shared::Regions;
use crate::sim::schedule::spin::{POLL, Spin};

pub struct Hooks<'a> {
    pass: &'a Pass<'a>,
    pub position: Position<'a>,
    pub checker: Option<RefCell<Checker<'a>>>,
    regions: RefCell<Regions>,
    /// Empty until the cluster's first atomic.
    spins: RefCell<Vec<Spin>>,
    /// Since the cluster began, or last stalled.
    pub plain_reads: Cell<u64>,
    /// Whether this cluster has done anything that needs the turn.
    pub used_turn: Cell<bool>,
    pub panicked: Cell<Option<Box<Panic>>>,
    pub has_turn: Cell<bool>,
    pub changed_memory: Cell<bool>,
}

impl<'a> Hooks<'a> {
    pub fn new(pass: &'a Pass<'a>) -> Self {
        Self {
            pass,
            position: Position::new(pass.plan),
            checker: pass.shadow.as_ref().map(|shadow| RefCell::new(Checker::new(pass.plan, shadow, &pass.dispatch))),
            regions: RefCell::default(),
            spins: RefCell::new(vec![]),
            plain_reads: Cell::new(0),
            used_turn: Cell::new(false),
            panicked: Cell::new(None),
            has_turn: Cell::new(false),
            changed_memory: Cell::new(false),
        }
    }

    pub fn begin(&self, cluster: u64) {
        self.position.begin(cluster);
        self.regions.borrow_mut().begin_cluster();
        self.spins.borrow_mut().clear();
        self.plain_reads.set(0);
        self.used_turn.set(false);
        self.check(|checker| checker.begin(cluster));
    }

    #[inline(always)]
    pub fn check(&self, call: impl FnOnce(&mut Checker<'a>)) {
        if let Some(checker) = &self.checker {
            call(&mut checker.borrow_mut());
        }
    }

    #[inline(always)]
    fn checker(&self) -> RefMut<'_, Checker<'a>> {
        self.checker.as_ref().expect("only a checked launch observes accesses").borrow_mut()
    }

    fn take_turn(&self, site: Site) {
        self.used_turn.set(true);
        if !self.has_turn.get() {
            wait_at(Wait::Turn, site);
        }
    }

    /// Now and then lets the others run, so that a spin on a plain read ends and shows as a race.
    #[inline(always)]
    fn note_plain_read(&self, site: Site) {
        self.plain_reads.set(self.plain_reads.get() + 1);
        if self.plain_reads.get().is_multiple_of(1 << 16) {
            let_others_run(site);
        }
    }
}

#[cold]
fn let_others_run(site: Site) {
    wait_at(Wait::Others { impatience: 0 }, site);
}

impl Hook for Hooks<'_> {
    fn shared_array(&self, array: Option<&SharedArray>) -> SharedPointer {
        let (mut regions, plan) = (self.regions.borrow_mut(), self.pass.plan);
        let nth = if let Some(nth) = regions.position(array) {
            nth
        } else {
            let nth = regions.add(self.pass, array);
            self.check(|checker| checker.shared.add_regions(&regions.all));
            nth
        };
        regions.pointer(nth * plan.cluster_blocks + self.position.block())
    }

    fn launch_shared_bytes(&self) -> usize {
        self.pass.plan.options.shared_bytes
    }

    fn peer_shared(&self, pointer: SharedPointer, rank: u32) -> SharedPointer {
        self.regions.borrow().in_block(pointer, rank as usize)
    }

    fn global_read(&self, element: &GlobalElement<'_>, site: Site) {
        self.note_plain_read(site);
        self.checker().global_access(self.position.rank(), element, false, site);
    }

    fn global_write(&self, element: &GlobalElement<'_>, site: Site) {
        self.checker().global_access(self.position.rank(), element, true, site);
    }

    fn shared_read(&self, element: &SharedElement, site: Site) {
        self.note_plain_read(site);
        self.checker().shared_access(self.position.rank(), element, false, site);
    }

    fn shared_write(&self, element: &SharedElement, site: Site) {
        self.checker().shared_access(self.position.rank(), element, true, site);
    }

    fn before_global_atomic(&self, element: GlobalElement<'_>, site: Site) {
        self.take_turn(site);
        self.check(|checker| checker.before_global_atomic(&element));
    }

    fn after_atomic(&self, place: Place<'_>, access: AtomicAccess, effect: Effect, site: Site) {
        let rank = self.position.rank();
        self.check(|checker| checker.atomic(rank, place, access, effect, site));
        let changed = effect == Effect::Changed;
        self.changed_memory.set(self.changed_memory.get() || changed);

        let address = match place {
            Place::Global(element) => element.address(),
            Place::Shared(element) => element.offset,
        };
        // Honest work often stores a value, or offers a maximum, that is already there.
        let cost = match access.op {
            AtomicOp::Store | AtomicOp::Update(Reduction::Min | Reduction::Max) => 1,
            _ => POLL,
        };
        let mut spins = self.spins.borrow_mut();
        spins.resize(self.pass.plan.cluster_size(), Spin::default());
        let verdict = spins[rank].note((address, access.operand), changed, cost);
        drop(spins);
        if let Some(impatience) = verdict {
            wait_at(Wait::Others { impatience }, site);
        }
    }

    fn fence(&self, ordering: Ordering, scope: Scope) {
        self.check(|checker| checker.order.fence(self.position.rank(), ordering, scope));
    }

    fn will_fail(&self, failure: Failure, site: Site) {
        super::panic::announce(failure, site);
    }

    fn print(&self, text: fmt::Arguments<'_>, site: Site) {
        let text = text.to_string();
        self.take_turn(site);
        if self.pass.is_new_print() {
            std::print!("{text}");
        }
    }
}
