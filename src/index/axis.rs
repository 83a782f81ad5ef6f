use crate::sealed::Sealed;

/// An axis chosen at compile time: [`X`], [`Y`] or [`Z`].
pub trait Axis: Copy + Sealed {
    /// 0 for x, 1 for y, 2 for z.
    const NUMBER: usize;
}

macro_rules! axes {
    ($($(#[$doc:meta])* $name:ident = $number:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;
        impl Sealed for $name {}
        impl Axis for $name {
            const NUMBER: usize = $number;
        }
    )*};
}

axes! {
    /// The axis that varies fastest.
    X = 0,
    /// The second axis.
    Y = 1,
    /// The axis that varies slowest.
    Z = 2,
}
