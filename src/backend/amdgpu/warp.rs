use core::arch::amdgpu;

use crate::backend::{Numeric, Reduction, Shuffle};

unsafe extern "C" {
    #[link_name = "llvm.amdgcn.ds.bpermute"]
    safe fn ds_bpermute(source_byte: u32, word: u32) -> u32;
}

#[inline(always)]
fn word_of(lane: u32, word: u32) -> u32 {
    ds_bpermute(4 * lane, word)
}

#[inline(always)]
pub fn shuffle(kind: Shuffle, _mask: u64, word: u32, operand: u32, bound: u32) -> (u32, bool) {
    let lane = amdgpu::mbcnt_hi(u32::MAX, amdgpu::mbcnt_lo(u32::MAX, 0));
    let source = kind.source(lane, operand, bound);
    (word_of(source.unwrap_or(lane), word), source.is_some())
}

#[inline(always)]
pub fn ballot(mask: u64, predicate: bool) -> u64 {
    amdgpu::ballot(predicate) & mask
}

#[inline(always)]
pub fn any(mask: u64, predicate: bool) -> bool {
    ballot(mask, predicate) != 0
}

/// One round for each distinct word.
#[inline(always)]
pub fn match_any(mask: u64, word: u32) -> u64 {
    // Only active lanes, so that the loop ends even if a lane of the mask never comes.
    let (mut unmatched, mut own) = (active_mask() & mask, 0);
    while unmatched != 0 {
        let leader = unmatched.trailing_zeros();
        let same = word == word_of(leader, word);
        let group = ballot(mask, same);
        own = if same { group } else { own };
        unmatched &= !(group | 1 << leader);
    }
    own
}

#[inline(always)]
pub fn active_mask() -> u64 {
    amdgpu::ballot(true)
}

#[inline(always)]
pub fn reduce(_: Reduction, _: Numeric, _mask: u64, _word: u32) -> Option<u32> {
    None
}
