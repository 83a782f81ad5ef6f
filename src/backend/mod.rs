//! The only layer that knows the target. Each backend gives what [`Backend`] declares, in the vocabulary of
//! `contract`; `docs/soundness.md` has the safety argument for each.
#![allow(missing_docs, clippy::must_use_candidate, clippy::return_self_not_must_use, reason = "not part of the API")]

mod access;
mod contract;
mod interface;
pub use access::*;
pub use contract::*;
#[cfg(target_arch = "amdgpu")]
pub use current::ByValue;
pub use current::exported;
pub use interface::{Backend, GlobalPointer, PeerPointer, SharedPointer, require_alignment};

#[cfg(target_arch = "amdgpu")]
mod amdgpu;
#[cfg(target_arch = "amdgpu")]
use amdgpu as current;

#[cfg(target_arch = "nvptx64")]
mod nvptx;
#[cfg(target_arch = "nvptx64")]
use nvptx as current;

#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
pub mod host;
#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))]
use host::portable as current;

#[cfg(any(target_arch = "nvptx64", target_arch = "amdgpu"))]
mod device;

#[cfg(target_arch = "nvptx64")]
pub use nvptx::hints;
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

mod software_halves;
#[cfg(not(target_arch = "nvptx64"))]
mod software_integers;

/// Leaves its items out of GPU builds.
macro_rules! host_only {
    ($($item:item)*) => {
        $(#[cfg(not(any(target_arch = "nvptx64", target_arch = "amdgpu")))] $item)*
    };
}
pub(crate) use host_only;

/// Only a host with the `launch` feature has descriptors.
#[cfg(any(not(feature = "launch"), target_arch = "nvptx64", target_arch = "amdgpu"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel_descriptor {
    ($($ignored:tt)*) => {};
}
