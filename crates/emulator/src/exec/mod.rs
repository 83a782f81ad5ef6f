//! Runs a launch.
//!
//! `grid` gives turns to the resident clusters, `cluster` gives slices to their warps, and `step` runs
//! one path of a warp: the lanes that are at the same instruction with the same callers.

mod access;
mod barrier;
mod call;
mod cluster;
mod collective;
mod grid;
mod machine;
mod record;
mod special;
mod step;
mod system;
mod warp;

pub use grid::run;
