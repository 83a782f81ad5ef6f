use core::marker::PhantomData;

use super::{Element, GlobalMemory, Linear, View};
use crate::backend::{GlobalPointer, Hardware, IsHost};
use crate::index::{Layout, Pitched};

/// A buffer in device memory that any thread may read and write. See [`View`] for its methods.
///
/// ```
/// use threadgrid::{Global, Thread, sim};
///
/// let mut squares = [0; 4];
/// let out = Global::new(&mut squares);
/// sim::launch(1, 4).run(|| {
///     let i = Thread::this().index();
///     out.write(i, i * i);
/// })?;
/// assert_eq!(squares, [0, 1, 4, 9]);
/// # Ok::<(), sim::Report>(())
/// ```
pub type Global<'a, T> = View<GlobalMemory<'a, T>, Linear>;

/// A [`Global`] indexed `[x, y]`. Make one with [`View::rows`].
pub type Global2D<'a, T> = View<GlobalMemory<'a, T>, Pitched>;

/// A [`Global`] of any rank. Make one with [`View::with_layout`].
pub type GlobalNd<'a, T, const RANK: usize> = View<GlobalMemory<'a, T>, Layout<RANK>>;

impl<'a, T: Element> Global<'a, T> {
    /// Lends a host buffer to kernels that run under `sim` or `mock`.
    ///
    /// # Panics
    /// Inside a kernel, whose own memory is not global.
    #[inline]
    #[track_caller]
    pub fn new(buffer: &'a mut [T]) -> Self
    where
        for<'b> Hardware: IsHost,
    {
        let memory = GlobalMemory(GlobalPointer::new(buffer.as_mut_ptr().cast()), PhantomData);
        // SAFETY: the memory is the slice, which stays borrowed.
        unsafe { Self::from_parts(memory, Linear(buffer.len())) }
    }
}
