threadgrid::kernel! {
    fn scale(_data: Vec<f32>) {}
}

fn main() {}
