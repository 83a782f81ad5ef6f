//! Decides what runs next. `docs/simulator.md` describes it as a whole.

pub mod dispatch;
pub mod policy;
pub mod spin;
