//! What each kind of device does for a launch.

pub mod emulator;
pub mod gpu;
pub mod sim;

mod contract;

pub use contract::{Block, Memory, Request};
