use threadgrid::{shared, sim};

fn main() -> Result<(), sim::Report> {
    sim::launch(1, 1).run(|| shared![f32; 12_288].write(12_287, 1.0))
}
