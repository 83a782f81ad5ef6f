//! What each source line's memory accesses cost, by NVIDIA's rules for sectors and banks.
//!
//! A request is one instruction that one warp runs. `docs/profile.md` says what is modelled.

mod counts;
mod html;
mod lines;
mod pattern;
mod picture;
mod recorder;
mod request;
mod table;

pub use counts::Counts;
pub use html::html;
pub use lines::{Line, Place, Profile};
pub use pattern::Pattern;
pub(crate) use recorder::Recorder;
pub(crate) use request::{Memory, Request};
