//! For targets whose compiler needs none of the hints that NVIDIA's does.

#[inline(always)]
pub fn small(value: usize) -> usize {
    value
}

#[inline(always)]
pub fn whole(value: usize) -> usize {
    value
}

#[inline(always)]
pub fn keep_branch() {}
