//! The only layer that knows the target. Each backend offers the same functions, in the
//! vocabulary of `contract`; `docs/soundness.md` gives the safety argument for each.
#![allow(missing_docs, clippy::must_use_candidate, clippy::return_self_not_must_use, reason = "not part of the API")]

mod contract;
pub use contract::*;

#[cfg(target_arch = "amdgpu")]
mod amdgpu;
#[cfg(target_arch = "amdgpu")]
pub use amdgpu::*;

#[cfg(target_arch = "nvptx64")]
mod nvptx;
#[cfg(target_arch = "nvptx64")]
pub use nvptx::*;

#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
pub mod host;
#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
pub use host::portable::*;

#[cfg(any(target_arch = "nvptx64", target_arch = "amdgpu"))]
mod device;
#[cfg(any(target_arch = "nvptx64", target_arch = "amdgpu"))]
pub use device::*;

#[cfg(not(target_arch = "nvptx64"))]
#[path = "no_hints.rs"]
pub mod hints;

#[cfg(all(threadgrid_builder, any(target_arch = "nvptx64", target_arch = "amdgpu")))]
pub mod notes;
#[cfg(not(all(threadgrid_builder, any(target_arch = "nvptx64", target_arch = "amdgpu"))))]
#[path = "no_notes.rs"]
pub mod notes;

#[cfg(all(threadgrid_builder, any(target_arch = "nvptx64", target_arch = "amdgpu")))]
mod software_floats;

/// Leaves its items out of GPU builds.
macro_rules! host_only {
    ($($item:item)*) => {
        $(#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))] $item)*
    };
}
pub(crate) use host_only;
