//! Why a request is costly, and the cure.

use std::fmt;

use super::counts::{Counts, SECTOR_BYTES};
use super::request::{Memory, Request};
use crate::program::lanes_of;

/// Up to this stride, a lane can take all its bytes in a few wide accesses.
const WIDEST_ELEMENT: u64 = 64;
/// With this many breaks in a warp, aligning its runs would gain little.
const MANY_RUNS: usize = 3;

/// What makes a line costly. `Display` gives a hint that names the cure. A stride is in bytes, from lane to lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// Neighbouring lanes touch neighbouring elements, but their run starts or ends within a sector.
    Unaligned,
    /// Only a few lanes at a time touch neighbouring elements.
    ShortRuns,
    /// Lanes skip a few elements, in global or shared memory.
    ShortStride(u64),
    /// Lanes go down a column in global memory.
    LongStride(u64),
    /// Global addresses follow no stride.
    Scattered,
    /// Lanes go down a column in shared memory, and meet in a bank.
    BankStride(u64),
    /// Shared addresses follow no stride, and meet in a bank.
    BankScatter,
    /// The line uses the stack.
    Local,
    /// Atomics wait for each other.
    Contended,
}

impl Pattern {
    /// Of an instruction with these totals, whose worst request this was.
    pub(super) fn of(request: &Request, counts: &Counts) -> Self {
        let addresses: Vec<_> = lanes_of(request.lanes).map(|lane| request.addresses[lane]).collect();
        let mut steps: Vec<_> =
            addresses.windows(2).map(|pair| pair[0].abs_diff(pair[1])).filter(|&step| step != 0).collect();
        steps.sort_unstable();
        let stride = steps.chunk_by(u64::eq).find(|same| 2 * same.len() > steps.len()).map(|same| same[0]);
        match (request.memory, stride) {
            _ if 2 * counts.repeated_atomics > counts.waste() => Self::Contended,
            (Memory::Local, _) => Self::Local,
            (Memory::Global, Some(stride)) if stride == request.bytes => {
                if steps.iter().filter(|&&step| step != stride).count() < MANY_RUNS {
                    Self::Unaligned
                } else {
                    Self::ShortRuns
                }
            }
            (Memory::Global, Some(stride @ ..=WIDEST_ELEMENT)) => Self::ShortStride(stride),
            (Memory::Global, Some(stride)) => Self::LongStride(stride),
            (Memory::Global, None) => Self::Scattered,
            (Memory::Shared, Some(stride @ ..=16)) if stride > request.bytes => Self::ShortStride(stride),
            (Memory::Shared, Some(stride)) if stride > request.bytes => Self::BankStride(stride),
            (Memory::Shared, _) => Self::BankScatter,
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unaligned => {
                write!(f, "a warp's run straddles sectors: pad rows and offsets to multiples of {SECTOR_BYTES} bytes")
            }
            Self::ShortRuns => {
                f.write_str("lanes touch short runs: put a longer axis first, in the layout and in the block")
            }
            Self::ShortStride(stride) => write!(
                f,
                "lanes are {stride} bytes apart: move a wider element at once, or keep each field in its own array"
            ),
            Self::LongStride(stride) => write!(
                f,
                "lanes are {stride} bytes apart: swap the axes so that x runs along a row, or go through a shared tile"
            ),
            Self::Scattered => f.write_str("lanes are scattered: sort the indices, or gather through a shared tile"),
            Self::BankStride(stride) => write!(
                f,
                "lanes are {stride} bytes apart and share banks: pad each row by one element, or swizzle the tile"
            ),
            Self::BankScatter => {
                f.write_str("lanes meet in banks: pad or swizzle the tile, unless the data chooses the index")
            }
            Self::Local => f.write_str(
                "an array is on the stack: index it with constants, unroll its loop, or move it to shared memory",
            ),
            Self::Contended => f.write_str(
                "atomics wait on one address: combine them in the warp or the block first, or use more copies",
            ),
        }
    }
}
