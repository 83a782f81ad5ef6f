use threadgrid::shared;

fn main() {
    let _ = shared![f32; 12_289];
}
