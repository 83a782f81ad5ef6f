//! Kernel entry points: the macro, its parameters and its declared shape.

mod like;
mod parameter;
mod shape;

pub use like::{assemble_like, require_like};
pub use parameter::Parameter;
pub use shape::DeclaredShape;

/// Defines kernels: entry points on a GPU, plain functions on the host.
///
/// Parameters implement [`Parameter`], which gives their C layout. Three optional attributes declare
/// the launch's shape. Index maths then folds to it, and any other launch fails.
///
/// | Attribute | Declares |
/// |---|---|
/// | `#[block(256)]`, `#[block(32, 8)]`, `#[block(8, 8, 4)]` | threads per block |
/// | `#[grid(x)]`, `#[grid(x, y)]` | that the grid is 1D, or 2D |
/// | `#[cluster(2)]`, with up to three axes | blocks per cluster; needs `sm_90` |
///
/// Two more trade registers for occupancy on NVIDIA, as `__launch_bounds__` does. AMD and `sim` ignore them.
///
/// | Attribute | Asks |
/// |---|---|
/// | `#[min_blocks(4)]`, beside `#[block]` | that this many blocks fit a multiprocessor |
/// | `#[max_registers(40)]` | that a thread has at most this many registers |
///
/// `#[like(x)] y: Global<f32>` declares that a buffer has the same length, or layout, as the earlier
/// parameter `x`. It is then passed as a bare pointer, and one guard covers both.
///
/// ```
/// use threadgrid::{Global, Thread, kernel, sim};
///
/// kernel! {
///     /// Doubles each element.
///     #[block(64)]
///     #[grid(x)]
///     pub fn double(data: Global<u32>) {
///         for i in Thread::this().grid_stride(data.len()) {
///             data.write(i, 2 * data.read(i));
///         }
///     }
/// }
///
/// let mut data = [1, 2, 3];
/// let view = Global::new(&mut data);
/// assert!(sim::launch(1, 32).run(|| double(view)).is_err());
/// sim::launch(1, 64).run(|| double(view))?;
/// assert_eq!(data, [2, 4, 6]);
/// # Ok::<(), sim::Report>(())
/// ```
#[doc(alias = "__global__")]
#[macro_export]
macro_rules! kernel {
    ($(
        $(#[$($attribute:tt)*])*
        $visibility:vis fn $name:ident($($(#[like($model:ident)])? $parameter:ident: $type:ty),* $(,)?) $body:block
    )*) => {$(
        $crate::__kernel!(
            [$([$($attribute)*])*] [] [] $visibility fn $name($([$($model)?] $parameter: $type,)*) $body
        );
    )*};
    ($($other:tt)*) => {
        compile_error!(
            "a kernel is `fn name(parameter: Type, ..) { .. }`, with plain parameter names and no generics or return type"
        );
    };
}

/// Sorts attributes into those to keep and those that declare the shape, then emits the kernel.
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel {
    ([[block($($axis:expr),+ $(,)?)] $($todo:tt)*] $kept:tt [$($shape:tt)*] $($item:tt)*) => {
        $crate::__kernel!([$($todo)*] $kept [$($shape)* .block(&[$(($axis) as u64),+])] $($item)*);
    };
    ([[cluster($($axis:expr),+ $(,)?)] $($todo:tt)*] $kept:tt [$($shape:tt)*] $($item:tt)*) => {
        $crate::__kernel!([$($todo)*] $kept [$($shape)* .cluster(&[$(($axis) as u64),+])] $($item)*);
    };
    ([[min_blocks($count:expr)] $($todo:tt)*] $kept:tt [$($shape:tt)*] $($item:tt)*) => {
        $crate::__kernel!([$($todo)*] $kept [$($shape)* .min_blocks($count)] $($item)*);
    };
    ([[max_registers($count:expr)] $($todo:tt)*] $kept:tt [$($shape:tt)*] $($item:tt)*) => {
        $crate::__kernel!([$($todo)*] $kept [$($shape)* .max_registers($count)] $($item)*);
    };
    ([[grid(x)] $($todo:tt)*] $kept:tt [$($shape:tt)*] $($item:tt)*) => {
        $crate::__kernel!([$($todo)*] $kept [$($shape)* .grid_axes(1)] $($item)*);
    };
    ([[grid(x, y)] $($todo:tt)*] $kept:tt [$($shape:tt)*] $($item:tt)*) => {
        $crate::__kernel!([$($todo)*] $kept [$($shape)* .grid_axes(2)] $($item)*);
    };
    ([[grid $($other:tt)*] $($todo:tt)*] $($rest:tt)*) => {
        compile_error!("write `#[grid(x)]` for a 1D grid, or `#[grid(x, y)]` for a 2D grid");
    };
    ([[cfg $condition:tt] $($todo:tt)*] $($rest:tt)*) => {
        #[cfg $condition]
        $crate::__kernel!([$($todo)*] $($rest)*);
    };
    // Doc comments go eight at a time, or a long one would reach the recursion limit.
    ([[doc = $a:tt] [doc = $b:tt] [doc = $c:tt] [doc = $d:tt] [doc = $e:tt] [doc = $f:tt] [doc = $g:tt] [doc = $h:tt]
        $($todo:tt)*] [$($kept:tt)*] $($rest:tt)*
    ) => {
        $crate::__kernel!(
            [$($todo)*]
            [$($kept)* #[doc = $a] #[doc = $b] #[doc = $c] #[doc = $d] #[doc = $e] #[doc = $f] #[doc = $g] #[doc = $h]]
            $($rest)*
        );
    };
    ([$other:tt $($todo:tt)*] [$($kept:tt)*] $($rest:tt)*) => {
        $crate::__kernel!([$($todo)*] [$($kept)* #$other] $($rest)*);
    };
    ([] [$($kept:tt)*] [$($shape:tt)*] $visibility:vis fn $name:ident(
        $([$($model:ident)?] $parameter:ident: $type:ty,)*
    ) $body:block) => {
        $($kept)*
        #[inline(always)]
        $visibility fn $name($($parameter: $type),*) {
            const { $crate::__private::DeclaredShape::ANY $($shape)* .complete() }.enforce();
            $(let $parameter = <$type as $crate::Parameter>::named($parameter, &stringify!($parameter));)*
            $($($crate::__private::require_like(&$parameter, &$model, stringify!($parameter), stringify!($model));)?)*
            $body
        }
        $crate::__kernel_entry!($name, $crate::__private::DeclaredShape::ANY $($shape)*, [] $([$($model)?] $parameter: $type,)*);
    };
}

/// Gives a kernel crate its panic handler. Call it once, at the crate's root.
///
/// On a GPU a panic traps, which fails the launch; on NVIDIA, a debug build first prints its file,
/// line and message. On the host this expands to nothing.
#[macro_export]
macro_rules! panic_handler {
    () => {
        $crate::__panic_handler!();
    };
}
