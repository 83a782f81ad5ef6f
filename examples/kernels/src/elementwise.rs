//! One output for each input.

use threadgrid::math::fma;
use threadgrid::{Global, Thread, X, kernel};

kernel!(
    /// Writes each thread's number, in a launch of any shape.
    pub fn flat_index(out: Global<u64>) {
        let i = Thread::this().index();
        if i < out.len() {
            out.write(i, i as u64);
        }
    }

    /// `y = a * x + y`, with a 1D launch of one thread for each element.
    pub fn saxpy(a: f32, x: &[f32], #[like(x)] y: Global<f32>) {
        let i = Thread::this().position(X);
        if i < x.len() {
            y.write(i, fma(a, x[i], y.read(i)));
        }
    }

    /// `x *= a`, with a 1D launch of any size.
    pub fn scale_grid_stride(a: f32, x: Global<f32>) {
        for i in Thread::this().grid_stride_along(X, x.len()) {
            x.write(i, a * x.read(i));
        }
    }
);
