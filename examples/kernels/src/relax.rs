//! Many steps in one launch, with a grid barrier between them.

use threadgrid::prelude::*;

kernel!(
    /// Spreads heat along a rod whose ends are held fixed, by red-black Gauss-Seidel: the even cells and the odd ones
    /// take turns to become the mean of their neighbours.
    #[block(256)]
    #[grid(x)]
    #[cooperative]
    pub fn relax(cells: Global<f32>, steps: u32) {
        let (thread, grid) = (Thread::this(), Thread::this().block().grid());
        for step in 0..steps as usize {
            for pair in thread.grid_stride(cells.len() / 2) {
                let left = 2 * pair + step % 2;
                if left + 2 < cells.len() {
                    cells.write(left + 1, 0.5 * (cells.read(left) + cells.read(left + 2)));
                }
            }
            grid.synchronize();
        }
    }
);
