use threadgrid::prelude::*;

kernel!(
    fn unnamed<T: Element>(_data: Global<T>) {}
);

kernel!(
    #[instances(short<f32>)]
    fn two<T: Element, const N: usize>(_data: Global<[T; N]>) {}
);

kernel!(
    fn plain() {}
    fn crowded<T: Element>(_data: Global<T>) {}
);

fn main() {}
