//! What the three drivers have in common.

use std::boxed::Box;

use crate::backend::host::geometry::Geometry;
use crate::launch::error::Result;

/// How to find the line at which compiled code failed.
pub const HOW_TO_FIND_THE_LINE: &str = "help: to find the line, run the same program with THREADGRID_DEVICE=sim, \
                                        or build the kernels with `.debug(true)`";

/// An allocation, aligned to 16 bytes at least. Dropping it frees it, once the launches that use it have ended.
pub struct Block {
    pub address: u64,
    pub _owner: Box<dyn Send + Sync>,
}

pub trait Memory {
    /// `bytes` is not zero. They all start as zero.
    fn allocate(&self, bytes: usize) -> Result<Block>;

    /// # Safety
    /// The bytes at `address` are within a live block of this driver, and nothing else is using them.
    unsafe fn write(&self, address: u64, contents: &[u8]) -> Result;

    /// # Safety
    /// The bytes at `address` are within a live block of this driver, and nothing else is writing them.
    unsafe fn read(&self, address: u64, contents: &mut [u8]) -> Result;
}

/// A launch, but for its arguments.
pub struct Request<'a> {
    pub kernel: &'a str,
    pub geometry: Geometry,
    pub shared_bytes: usize,
    /// Zero if the driver's own reckoning will do.
    pub stack_bytes: usize,
    pub is_cooperative: bool,
}
