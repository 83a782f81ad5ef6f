//! Three transposes of an image whose sides are multiples of 32. Each cures what the profile shows in the one before.
#![no_std]

use threadgrid::prelude::*;

panic_handler!();

kernel!(
    /// A warp reads along a row, and writes down a column.
    #[block(32, 32)]
    pub fn naive(input: Input2D<f32>, out: Global2D<f32>) {
        let (x, y) = (Thread::this().position(X), Thread::this().position(Y));
        let pixel = input.read([x, y]);
        out.write([y, x], pixel);
    }

    /// The column is now in shared memory, where all of it lies in one bank.
    #[block(32, 32)]
    pub fn tiled(input: Input2D<f32>, out: Global2D<f32>) {
        through(shared![f32; 32, 32], input, out);
    }

    /// With one more element in each row, a column crosses every bank.
    #[block(32, 32)]
    pub fn padded(input: Input2D<f32>, out: Global2D<f32>) {
        through(shared![f32; 32, 32, pitch = 33], input, out);
    }
);

fn through(tile: Shared2D<f32>, input: Input2D<f32>, out: Global2D<f32>) {
    let (thread, block) = (Thread::this(), Thread::this().block());
    let (x, y) = (thread.idx_along(X), thread.idx_along(Y));
    let (left, top) = (32 * block.idx_along(X), 32 * block.idx_along(Y));
    tile.write([x, y], input.read([left + x, top + y]));
    block.synchronize();
    let pixel = tile.read([y, x]);
    out.write([top + x, left + y], pixel);
}
