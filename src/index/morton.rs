//! Morton (Z) order: the bits of the coordinates interleaved, x lowest.
//!
//! ```
//! use threadgrid::index::morton;
//!
//! assert_eq!(morton::encode_2d([0b11, 0b01]), 0b0111);
//! assert_eq!(morton::decode_2d(0b0111), [0b11, 0b01]);
//! assert_eq!(morton::encode_3d([1, 0, 1]), Some(0b101));
//! ```

use super::const_for;

/// The code of `[x, y]`.
#[inline]
#[must_use]
pub const fn encode_2d([x, y]: [u32; 2]) -> u64 {
    Interleave::<2>::spread(x) | Interleave::<2>::spread(y) << 1
}

/// The inverse of [`encode_2d`].
#[inline]
#[must_use]
pub const fn decode_2d(code: u64) -> [u32; 2] {
    [Interleave::<2>::gather(code), Interleave::<2>::gather(code >> 1)]
}

/// The code of `[x, y, z]`, or `None` if a coordinate needs more than 21 bits.
#[inline]
#[must_use]
pub const fn encode_3d([x, y, z]: [u32; 3]) -> Option<u64> {
    if (x | y | z) >> Interleave::<3>::BITS != 0 {
        return None;
    }
    Some(Interleave::<3>::spread(x) | Interleave::<3>::spread(y) << 1 | Interleave::<3>::spread(z) << 2)
}

/// The inverse of [`encode_3d`], or `None` if the top bit is set.
#[inline]
#[must_use]
pub const fn decode_3d(code: u64) -> Option<[u32; 3]> {
    if code >> 63 != 0 {
        return None;
    }
    Some([Interleave::<3>::gather(code), Interleave::<3>::gather(code >> 1), Interleave::<3>::gather(code >> 2)])
}

struct Interleave<const AXES: usize>;

impl<const AXES: usize> Interleave<AXES> {
    const BITS: usize = 64 / AXES;
    const STEPS: usize = 5;

    /// Where a coordinate's bits lie while they are still in runs of `1 << step`.
    const MASKS: [u64; 6] = {
        let mut masks = [0; 6];
        const_for!(step in 0..masks.len() => {
            const_for!(bit in 0..Self::BITS => {
                let in_run = bit % (1 << step);
                masks[step] |= 1 << ((bit - in_run) * AXES + in_run);
            });
        });
        masks
    };

    #[inline]
    const fn spread(coordinate: u32) -> u64 {
        let mut bits = coordinate as u64;
        const_for!(done in 0..Self::STEPS => {
            let step = Self::STEPS - 1 - done;
            bits = (bits | bits << ((AXES - 1) << step)) & Self::MASKS[step];
        });
        bits
    }

    #[inline]
    const fn gather(code: u64) -> u32 {
        let mut bits = code & Self::MASKS[0];
        const_for!(step in 0..Self::STEPS => {
            bits = (bits | bits >> ((AXES - 1) << step)) & Self::MASKS[step + 1];
        });
        bits as u32
    }
}
