//! The threads that a [`fence`](crate::fence) or an [`Atomic`](crate::Atomic) reaches.
//!
//! Two threads synchronise only if the scope of each includes the other.

use crate::backend::{self, Hardware, HasClusters};
use crate::sealed::Sealed;

/// [`Block`], [`Cluster`], [`Device`] or [`System`].
pub trait Scope: Copy + Sealed {
    #[doc(hidden)]
    const LEVEL: backend::Scope;
}

macro_rules! scopes {
    ($($(#[$doc:meta])* $name:ident $(where $needs:ident)?,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;
        impl Sealed for $name {}
        impl Scope for $name $(where for<'a> Hardware: $needs)? {
            const LEVEL: backend::Scope = backend::Scope::$name;
        }
    )*};
}

scopes! {
    /// The caller's block.
    Block,
    /// The caller's cluster. Needs `sm_90`.
    Cluster where HasClusters,
    /// Every thread on this GPU.
    Device,
    /// This GPU, the host and other GPUs.
    System,
}
