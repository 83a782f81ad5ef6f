threadgrid::kernel! {
    fn scale(_data: &mut [f32]) {}
}

fn main() {}
