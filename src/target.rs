use crate::Dim3;

/// The family of GPU that `mock` and `sim` stand in for: its warp size and its launch limits.
///
/// ```
/// use threadgrid::Target;
///
/// assert_eq!(Target::of("sm_90"), Some(Target::Nvidia));
/// assert_eq!(Target::of("gfx90a").map(Target::warp_size), Some(64));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// NVIDIA, with 32 lanes and the limits of `sm_90`.
    #[default]
    Nvidia,
    /// AMD with 64 lanes, such as `gfx90a` and `gfx942`.
    Amd64,
    /// AMD with 32 lanes, such as `gfx1100`.
    Amd32,
}

#[allow(dead_code, reason = "only the host launches")]
pub struct Limits {
    pub block: Dim3,
    pub block_threads: usize,
    pub grid: Dim3,
    pub cluster_blocks: usize,
    pub shared_bytes: usize,
}

impl Target {
    /// The family of an architecture such as `sm_90` or `gfx90a`, if this crate supports it.
    #[must_use]
    pub fn of(arch: &str) -> Option<Self> {
        if let Some(version) = arch.strip_prefix("sm_") {
            let version: u32 = version.strip_suffix('a').unwrap_or(version).parse().ok()?;
            return (version >= 70).then_some(Self::Nvidia);
        }
        // After the generation come one digit each for the minor version and the stepping.
        let version = arch.strip_prefix("gfx")?;
        match version.get(..version.len().checked_sub(2)?)? {
            "9" => Some(Self::Amd64),
            "10" | "11" | "12" => Some(Self::Amd32),
            _ => None,
        }
    }

    /// Lanes in a full warp.
    #[must_use]
    pub const fn warp_size(self) -> usize {
        match self {
            Self::Nvidia | Self::Amd32 => 32,
            Self::Amd64 => 64,
        }
    }

    pub(crate) const fn limits(self, block: Dim3) -> Limits {
        /// A dispatch packet counts each axis of the grid in threads, in 32 bits.
        const fn blocks_of(threads: u32) -> u32 {
            u32::MAX / if threads == 0 { 1 } else { threads }
        }
        match self {
            Self::Nvidia => Limits {
                block: Dim3::new(1024, 1024, 64),
                block_threads: 1024,
                grid: Dim3::new(u32::MAX >> 1, 65_535, 65_535),
                cluster_blocks: 8,
                shared_bytes: 227 << 10,
            },
            Self::Amd64 | Self::Amd32 => Limits {
                block: Dim3::new(1024, 1024, 1024),
                block_threads: 1024,
                grid: Dim3::new(blocks_of(block.x), blocks_of(block.y), blocks_of(block.z)),
                cluster_blocks: 1,
                shared_bytes: 64 << 10,
            },
        }
    }
}
