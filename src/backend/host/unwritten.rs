//! Which elements of each `Global::uninit` have been written. It outlasts a launch, so it is kept for the process.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};
use std::vec::Vec;

struct Buffer {
    end: usize,
    element_bytes: usize,
    /// A bit for each element.
    written: Vec<AtomicU64>,
}

/// By first address. A view has no destructor, so an entry stays until its memory is lent again.
static BUFFERS: RwLock<BTreeMap<usize, Buffer>> = RwLock::new(BTreeMap::new());

pub fn add_buffer(start: usize, len: usize, element_bytes: usize) {
    let (mut buffers, end) = (BUFFERS.write().unwrap_or_else(PoisonError::into_inner), start + len * element_bytes);
    if start == end {
        return;
    }
    while let Some((&old, _)) = buffers.range(..end).next_back().filter(|(_, old)| old.end > start) {
        buffers.remove(&old);
    }
    buffers.insert(start, Buffer { end, element_bytes, written: (0..len.div_ceil(64)).map(|_| 0.into()).collect() });
}

fn with_bit<R>(address: usize, use_bit: impl FnOnce(&AtomicU64, u64) -> R) -> Option<R> {
    let buffers = BUFFERS.read().unwrap_or_else(PoisonError::into_inner);
    let (start, buffer) = buffers.range(..=address).next_back().filter(|(_, buffer)| address < buffer.end)?;
    let index = (address - start) / buffer.element_bytes;
    Some(use_bit(&buffer.written[index / 64], 1 << (index % 64)))
}

#[cold]
pub fn is_written(address: usize) -> bool {
    with_bit(address, |word, bit| word.load(Relaxed) & bit != 0).unwrap_or(true)
}

#[cold]
pub fn set_written(address: usize, is_written: bool) {
    with_bit(address, |word, bit| if is_written { word.fetch_or(bit, Relaxed) } else { word.fetch_and(!bit, Relaxed) });
}
