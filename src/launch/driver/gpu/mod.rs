//! NVIDIA's driver, through `cudarc`.

mod function;
mod stream;

pub use function::{GpuFunction, GpuModule};
pub use stream::Gpu;
