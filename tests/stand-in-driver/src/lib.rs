//! The part of NVIDIA's driver API that the project uses, on the emulator, so that host code is tested with no GPU.
//!
//! It keeps the documented rules: a launch must fit the kernel's directives, shared memory past 48 KiB
//! needs an opt-in, the stack is 1 KiB until it is raised, and a fault shows at the next wait and then
//! fails every call. It has no clock: every elapsed time is NaN.
//!
//! `STAND_IN_ARCHITECTURE` chooses the GPU: 75, or by default 90. `STAND_IN_REGISTERS` is what every kernel uses,
//! by default 32. With `STAND_IN_IDLE` a launch does nothing, so that the host's own share of one can be timed.
#![allow(non_snake_case, missing_docs, clippy::missing_safety_doc, reason = "NVIDIA documents each function")]

mod api;
mod driver;
mod status;

pub use api::*;
pub use status::Status;
