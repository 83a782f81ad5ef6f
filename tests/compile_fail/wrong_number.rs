use threadgrid::prelude::*;

fn main() {
    _ = Float::tanh(1_f64);
    _ = math::dot4(1_u64, 1_u32, 0);
    _ = Global::new(&mut [0_u16]).atomic(0);
}
