//! The memory that the simulator itself provides.

pub mod shared;
