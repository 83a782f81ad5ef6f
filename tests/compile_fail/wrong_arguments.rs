use threadgrid::launch::{Device, Error, threads};
use threadgrid::{Global, kernel};

kernel!(
    fn scale(_count: usize, _x: &[[f32; 4]], _y: Global<[f32; 4]>) {}
);

fn main() -> Result<(), Error> {
    let device = Device::sim();
    let kernel = device.load_source()?.kernel::<scale>()?;
    let (x, mut y, floats) = (device.zeros::<[f32; 4]>(1)?, device.zeros::<[f32; 4]>(1)?, device.zeros::<f32>(4)?);
    kernel.launch(threads(1), 1_u32, &x, &mut y)?;
    kernel.launch(threads(1), 1, &x)?;
    kernel.launch(threads(1), 1, &mut y, &x)?;
    kernel.launch(threads(1), 1, &floats, &mut y)
}
