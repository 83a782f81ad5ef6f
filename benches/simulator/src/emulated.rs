//! The same launches from PTX, on the emulator.

use std::path::Path;

use anyhow::{Result, bail};
use bytemuck::{bytes_of, cast_slice};
use threadgrid_emulator::{Device, Launch, Profile};

use crate::{MATMUL_DEPTH, Options, Workload, floats};

pub fn run(options: &Options, ptx: &Path) -> Result<f64> {
    let (mut device, n) = (Device::new(), options.threads);
    let module = device.load(&std::fs::read_to_string(ptx)?)?;
    let mut buffer = |len| device.upload(cast_slice(&floats(len))).map(|address| bytes_of(&address).to_vec());
    let (line, len) = (Launch::new([(n / 256) as u32, 1, 1], [256, 1, 1]), bytes_of(&n).to_vec());
    let (name, launch, arguments) = match options.workload {
        Workload::Saxpy => ("saxpy", line, vec![bytes_of(&2.5_f32).to_vec(), buffer(n)?, len, buffer(n)?]),
        Workload::TreeSum => ("tree_sum", line, vec![buffer(n)?, len, buffer(n / 256)?, bytes_of(&(n / 256)).to_vec()]),
        Workload::Matmul => {
            let (side, mut arguments) = (n.isqrt() as u32, Vec::new());
            for (width, height) in [(MATMUL_DEPTH, side), (side, MATMUL_DEPTH), (side, side)] {
                arguments.extend([buffer((width * height) as usize)?, bytes_of(&[width, height, width]).to_vec()]);
            }
            ("matmul", Launch::new([side / 16, side / 16, 1], [16, 16, 1]), arguments)
        }
        _ => bail!("the emulator is timed on saxpy, tree-sum and matmul"),
    };
    let kernel = module.kernel(name)?;
    let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
    if options.profile {
        return options.time_launches(|| Ok(device.profile(kernel, &launch, &arguments, &mut Profile::default())?));
    }
    options.time_launches(|| Ok(device.launch(kernel, &launch, &arguments)?))
}
