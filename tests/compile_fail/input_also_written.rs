use threadgrid::launch::{Device, Error, threads};
use threadgrid::{Global, kernel};

kernel!(
    fn scale(_count: usize, _x: &[[f32; 4]], _y: Global<[f32; 4]>) {}
);

fn main() -> Result<(), Error> {
    let device = Device::sim();
    let kernel = device.load_source()?.kernel::<scale>()?;
    let mut data = device.zeros(1)?;
    kernel.launch(threads(1), 1, &data, &mut data)
}
