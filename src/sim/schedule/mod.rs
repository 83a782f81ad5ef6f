//! Decides what runs next.

pub mod dispatch;
pub mod spin;
