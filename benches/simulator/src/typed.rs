//! The same launches through `threadgrid::launch`: on the emulator if there is PTX, and otherwise on the simulator.

use anyhow::{Result, bail};
use example_kernels::{elementwise::saxpy, matmul::matmul, sums::tree_sum};
use threadgrid::launch::{Device, Ptx, Sink, Source, threads};

use crate::{MATMUL_DEPTH, Options, Workload, floats};

pub fn run(options: &Options) -> Result<f64> {
    let (n, settings) = (options.threads, options.clone());
    let module = match &options.ptx {
        Some(path) => {
            let ptx = std::fs::read_to_string(path)?;
            // SAFETY: it is not a GPU.
            Device::emulator().load(unsafe { Ptx::new(&ptx) })?
        }
        None => Device::sim_with(move |launch| settings.adjust(launch)).load_source()?,
    };
    let device = module.device();
    let time = |launch: &mut dyn FnMut() -> Result<()>| {
        options.time_launches(|| if options.profile { device.profile(&mut *launch).map(drop) } else { launch() })
    };
    match options.workload {
        Workload::Saxpy => {
            let (kernel, x, mut y) = (module.kernel::<saxpy>()?, device.upload(&floats(n))?, device.zeros(n)?);
            time(&mut || Ok(kernel.launch(threads(n), 2.5, &x, &mut y)?))
        }
        Workload::TreeSum => {
            let (kernel, x, mut sums) =
                (module.kernel::<tree_sum>()?, device.upload(&floats(n))?, device.zeros(n / 256)?);
            time(&mut || Ok(kernel.launch(threads(n), &x, &mut sums)?))
        }
        Workload::Matmul => {
            let (kernel, side, depth) = (module.kernel::<matmul>()?, n.isqrt() as u32, MATMUL_DEPTH);
            let (factor, mut c) = (device.upload(&floats((side * depth) as usize))?, device.zeros(n)?);
            let (a, b) = (factor.as_slice().rows(depth, side, depth)?, factor.as_slice().rows(side, depth, side)?);
            let mut c = c.as_slice_mut().rows(side, side, side)?;
            time(&mut || Ok(kernel.launch(threads((n.isqrt(), n.isqrt())), &a, &b, &mut c)?))
        }
        _ => bail!("typed launches are timed on saxpy, tree-sum and matmul"),
    }
}
