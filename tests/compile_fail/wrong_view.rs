use threadgrid::prelude::*;

element!(
    #[derive(Clone, Copy)]
    struct Pair {
        a: u32,
        b: u32,
    }
);

fn misuse(input: Input<Pair>, out: Global<Pair>, image: Global2D<f32>) {
    _ = out.field(field!(Pair, a)).cast::<u8>();
    _ = out.field(field!(Pair, c));
    _ = image.field(field!(Pair, a));
    _ = out.cast::<bool>();
    input.field(field!(Pair, b)).write(0, 1);
}

fn main() {}
