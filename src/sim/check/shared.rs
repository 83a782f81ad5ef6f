//! The history of a cluster's shared memory.

use core::ops::Range;
use std::collections::BTreeMap;
use std::{vec, vec::Vec};

use super::access::Access;
use super::describe::{Context, Element};
use super::findings::Array;
use super::history::History;
use super::meter::{Charge, Meter};
use super::order::Present;
use crate::backend::host::hook::SharedElement;
use crate::sim::memory::shared::Region;

#[derive(Default)]
pub struct SharedHistories {
    regions: Vec<RegionHistory>,
    /// The last access of each thread to each other block's memory.
    pub visits: BTreeMap<(usize, u64), (Element, Access)>,
}

/// One history for each *granule*: the largest power of two that divides every access so far.
/// Memory that is viewed as several types ends up with the finest.
struct RegionHistory {
    region: Region,
    granules: Vec<History>,
    granule_bits: u32,
    charge: Charge,
}

impl SharedHistories {
    /// Catches up with the worker's regions.
    pub fn add_regions(&mut self, all: &[Region]) {
        // One granule, larger than any array, until the first access splits it.
        let new = all[self.regions.len()..].iter().map(|&region| RegionHistory {
            region,
            granules: vec![],
            granule_bits: 20,
            charge: Charge::default(),
        });
        self.regions.extend(new);
    }

    pub fn clear(&mut self) {
        self.regions.iter_mut().flat_map(|region| &mut region.granules).for_each(History::clear);
    }

    pub fn is_written(&mut self, element: &SharedElement) -> bool {
        let array = &mut self.regions[element.region as usize];
        let granules = array.split_for(element);
        array.granules[granules].iter().all(History::written)
    }

    /// The history of `element`, if it is one granule of the caller's own block: the common case.
    #[inline(always)]
    pub fn simple(&mut self, element: &SharedElement, block: usize) -> Option<&mut History> {
        let RegionHistory { region, granules, granule_bits, .. } = self.regions.get_mut(element.region as usize)?;
        let offset = element.offset - region.offset;
        let simple = element.size == 1 << *granule_bits && offset & (element.size - 1) == 0 && region.block == block;
        granules.get_mut(offset >> *granule_bits).filter(|_| simple)
    }
}

impl RegionHistory {
    /// The granules of `element`.
    fn split_for(&mut self, element: &SharedElement) -> Range<usize> {
        let offset = element.offset - self.region.offset;
        let bits = (offset | element.size).trailing_zeros();
        if bits < self.granule_bits {
            let coarse = |nth: usize| self.granules.get(nth << bits >> self.granule_bits).cloned().unwrap_or_default();
            self.granules = (0..self.region.bytes.div_ceil(1 << bits)).map(coarse).collect();
            (self.granule_bits, self.charge) = (bits, Charge::new(size_of_val(&self.granules[..])));
        }
        offset >> self.granule_bits..(offset + element.size) >> self.granule_bits
    }
}

/// What an access found.
#[derive(Clone, Copy)]
pub struct Outcome {
    race: Option<Access>,
    pub written: bool,
    pub last_write_was_atomic: bool,
}

impl Outcome {
    #[inline(always)]
    fn of(history: &mut History, access: Access, now: &Present<'_>, meter: &Meter) -> Self {
        let (written, last_write_was_atomic) = (history.written(), history.last_write_is_atomic());
        Self { race: history.record(access, now, &|_| meter.enforce()), written, last_write_was_atomic }
    }
}

impl Context<'_> {
    #[inline(always)]
    pub(super) fn record_shared(
        &self,
        histories: &mut SharedHistories,
        element: &SharedElement,
        access: Access,
        reads: bool,
        now: &Present<'_>,
    ) -> Outcome {
        let outcome = match histories.simple(element, now.block) {
            Some(history) => Outcome::of(history, access, now, &self.shadow.meter),
            None => self.record_granules(histories, element, access, now),
        };
        if let Some(earlier) = outcome.race {
            self.race(locate(histories, element), earlier, access, now);
        } else if reads && !outcome.written {
            self.uninitialized(locate(histories, element), access, now);
        }
        outcome
    }

    #[inline(never)]
    fn record_granules(
        &self,
        histories: &mut SharedHistories,
        element: &SharedElement,
        access: Access,
        now: &Present<'_>,
    ) -> Outcome {
        let (located, array) = (locate(histories, element), &mut histories.regions[element.region as usize]);
        let owner = array.region.block;
        if owner != now.block {
            if !now.knows_of_block(owner) {
                self.absent_peer(located, access, owner, false);
            }
            histories.visits.insert((owner, access.thread), (located, access));
        }
        let (granules, mut all) =
            (array.split_for(element), Outcome { race: None, written: true, last_write_was_atomic: true });
        self.shadow.meter.enforce();
        for history in &mut array.granules[granules] {
            let one = Outcome::of(history, access, now, &self.shadow.meter);
            all.race = all.race.or(one.race);
            all.written &= one.written;
            all.last_write_was_atomic &= one.last_write_was_atomic;
        }
        all
    }
}

fn locate(histories: &SharedHistories, element: &SharedElement) -> Element {
    Element { array: Array::Shared(histories.regions[element.region as usize].region.name), index: element.index }
}
