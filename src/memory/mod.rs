//! Bounds-checked views of GPU memory, atomics and fences.
//!
//! No reference ever points at memory that another thread may write: elements are read and written
//! by value. A race gives an unspecified value, never an invalid access, and `sim` reports it.

mod atomic;
mod element;
mod field;
mod global;
mod halves;
mod input;
mod launch_shared;
mod mapping;
mod parts;
pub mod scope;
pub(crate) mod shared;
mod space;
pub(crate) mod structs;
mod view;

pub use atomic::{Atomic, AtomicElement, fence};
pub(crate) use element::Words;
#[doc(hidden)]
pub use element::fingerprint;
pub use element::{Element, Floating, Integer, Number};
pub use field::{Field, FieldMemory};
pub use global::{Global, Global2D, GlobalNd};
pub use halves::{Bf16, Bf16x2, F16, F16x2};
pub use input::{Input, Input2D, InputNd, Remapped};
pub use launch_shared::LaunchShared;
pub use mapping::{Linear, Mapping, Swizzled};
#[allow(unused_imports, reason = "only `launch` needs it")]
pub(crate) use parts::bounds;
pub use shared::{Shared, Shared2D, SharedNd};
pub(crate) use space::check_alignment;
pub use space::{Contiguous, GlobalMemory, InputMemory, Memory, PeerMemory, SharedMemory, Writable};
pub use view::View;
