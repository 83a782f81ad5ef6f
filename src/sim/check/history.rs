//! The accesses to one element that a later one could race with.

use std::{boxed::Box, vec::Vec};

use super::access::{Access, Kind};
use super::order::Present;
use crate::backend::Scope;

/// The last plain write, and the other accesses since. An access is dropped only in favour of one
/// that races with everything it would, so no race is missed.
#[derive(Clone, Default)]
pub struct History {
    write: Option<Access>,
    since: Since,
}

/// Two variants, so that it is no larger than an access.
#[derive(Clone)]
enum Since {
    OneRead(Access),
    Other(Option<Box<Many>>),
}

impl Default for Since {
    fn default() -> Self {
        Self::Other(None)
    }
}

#[derive(Clone, Default)]
struct Many {
    reads: Vec<Access>,
    atomics: Vec<Access>,
    atomically_written: bool,
    /// Whether any atomic was narrower than the device.
    narrow: bool,
    /// The first thread of the block that made all the atomics, if one did.
    sole_block: Option<u64>,
}

/// Tells whether a thread's cluster has ended without releasing, so that nothing can ever follow its accesses.
pub type Sealed<'a> = &'a dyn Fn(u64) -> bool;

impl History {
    pub const EMPTY: Self = Self { write: None, since: Since::Other(None) };

    #[inline(always)]
    pub fn has_allocated(&self) -> bool {
        matches!(self.since, Since::Other(Some(_)))
    }

    /// Forgets all, but keeps its allocations.
    #[inline]
    pub fn clear(&mut self) {
        self.write = None;
        self.clear_since();
    }

    #[inline(always)]
    fn clear_since(&mut self) {
        match &mut self.since {
            Since::Other(Some(many)) => {
                many.reads.clear();
                many.atomics.clear();
                (many.atomically_written, many.narrow) = (false, false);
            }
            Since::Other(None) => {}
            since @ Since::OneRead(_) => *since = Since::Other(None),
        }
    }

    #[inline(always)]
    pub fn written(&self) -> bool {
        self.write.is_some() || self.last_write_is_atomic()
    }

    #[inline(always)]
    pub fn last_write_is_atomic(&self) -> bool {
        matches!(&self.since, Since::Other(Some(many)) if many.atomically_written)
    }

    /// Adds `access`, made at `now`, and gives an earlier one that it races with.
    #[inline(always)]
    pub fn record(&mut self, access: Access, now: &Present<'_>, sealed: Sealed<'_>) -> Option<Access> {
        let mut race = None;
        let write = self.write;
        match (access.kind(), &mut self.since) {
            (Kind::Write, since) => {
                match since {
                    Since::OneRead(read) if !now.follows(*read) => race = Some(*read),
                    Since::Other(Some(many)) => race = many.first_unordered(now),
                    _ => {}
                }
                self.write = Some(access);
                self.clear_since();
            }
            (Kind::Read, Since::Other(Some(many))) if !many.atomically_written => {
                add(&mut many.reads, access, now, sealed);
            }
            (Kind::Read, since @ Since::Other(None)) => *since = Since::OneRead(access),
            (Kind::Read, Since::OneRead(read)) if now.follows(*read) => *read = access,
            _ => race = self.record_among_many(access, now, sealed),
        }
        match write {
            Some(write) if !now.follows(write) => Some(write),
            _ => race,
        }
    }

    #[inline(never)]
    fn record_among_many(&mut self, access: Access, now: &Present<'_>, sealed: Sealed<'_>) -> Option<Access> {
        let mut many = match core::mem::take(&mut self.since) {
            Since::OneRead(read) => Box::new(Many { reads: std::vec![read], ..Many::default() }),
            Since::Other(many) => many.unwrap_or_default(),
        };
        let race = many.record(access, now, sealed);
        self.since = Since::Other(Some(many));
        race
    }
}

impl Many {
    #[inline]
    fn first_unordered(&self, now: &Present<'_>) -> Option<Access> {
        let unordered = |earlier: &&Access| !now.follows(**earlier);
        self.reads.iter().find(unordered).or_else(|| self.atomics.iter().find(unordered)).copied()
    }

    fn record(&mut self, access: Access, now: &Present<'_>, sealed: Sealed<'_>) -> Option<Access> {
        let races = |earlier: &&Access| {
            let both_atomic = earlier.kind().is_atomic() && access.kind().is_atomic();
            (earlier.kind().writes() || access.kind().writes())
                && !(both_atomic && now.shares(earlier.scope().min(access.scope()), earlier.thread))
                && !now.follows(**earlier)
        };
        if access.kind() == Kind::Read {
            let race = self.atomics.iter().find(races).copied();
            add(&mut self.reads, access, now, sealed);
            return race;
        }
        let same_block = self.atomics.is_empty() || self.sole_block == Some(now.block_start);
        self.sole_block = same_block.then_some(now.block_start);
        self.narrow |= access.scope() < Scope::Device;
        self.atomically_written |= access.kind().writes();
        // Skipping what cannot race keeps a busy counter's cost constant.
        let reads = if access.kind().writes() { &self.reads[..] } else { &[] };
        let atomics = if self.narrow && !same_block { &self.atomics[..] } else { &[] };
        let race = reads.iter().chain(atomics).find(races).copied();
        add(&mut self.atomics, access, now, sealed);
        race
    }
}

#[inline(always)]
fn add(accesses: &mut Vec<Access>, access: Access, now: &Present<'_>, sealed: Sealed<'_>) {
    while let Some(&last) = accesses.last()
        && now.follows(last)
        && last.sort() == access.sort()
        && now.shares(access.scope(), last.thread)
    {
        accesses.pop();
    }
    if accesses.len() == accesses.capacity() {
        make_room(accesses, sealed);
    }
    accesses.push(access);
}

/// Keeps each thread's last access of a sort, and just one of all the sealed ones: that one races
/// with whatever they would. This is why memory does not grow with the grid.
#[cold]
fn make_room(accesses: &mut Vec<Access>, sealed: Sealed<'_>) {
    if accesses.len() >= 16 {
        accesses.sort_by_key(|access| (access.sort(), access.thread, !access.epoch()));
        accesses.dedup_by_key(|access| (access.sort(), access.thread));
        let mut witnessed = None;
        accesses.retain(|access| {
            let sort = Some(access.sort());
            !sealed(access.thread) || core::mem::replace(&mut witnessed, sort) != sort
        });
    }
    accesses.reserve(accesses.len().max(1));
}
