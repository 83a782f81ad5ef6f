//! Runs kernels: on workers, which are OS threads, and on fibers.

pub mod fiber;
pub mod hooks;
#[cfg(unix)]
mod overflow;
pub mod panic;
pub mod pass;
pub mod pool;
pub mod position;
pub mod stack;
pub mod worker;
