//! Compares a GPU with the simulator, bit for bit, on every primitive.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use conformance::{SHARED_BYTES, SLOTS, cluster, memory, nvidia, place, together};
use threadgrid::{Dim3, Target};

use crate::gpu::Gpu;
use crate::job::{self, Argument, Job, Shape, entry, value};

const BLOCKS: [Dim3; 6] = [
    Dim3::new(1, 1, 1),
    Dim3::new(33, 1, 1),
    Dim3::new(48, 1, 1),
    Dim3::new(1024, 1, 1),
    Dim3::new(5, 3, 7),
    Dim3::new(8, 8, 2),
];

/// Calls `visit` for each kernel in each awkward shape, with the simulator's log as the reference.
pub fn each_job(clusters: bool, target: Target, mut visit: impl FnMut(&Job<'_, u8, u64>) -> Result<()>) -> Result<()> {
    let plain = [
        place::KERNELS,
        together::KERNELS,
        memory::KERNELS,
        if target == Target::Nvidia { nvidia::KERNELS } else { &[] },
    ];
    let plain = plain.concat().into_iter().map(|kernel| (kernel, [Dim3::from(3), (2, 1, 2).into()], Dim3::from(1)));
    let clustered = cluster::KERNELS
        .iter()
        .filter(|_| clusters)
        .map(|&kernel| (kernel, [(2, 2).into(), (4, 2, 2).into()], cluster::CLUSTER.into()));
    for ((name, kernel), grids, cluster) in plain.chain(clustered) {
        for (grid, block) in grids.into_iter().flat_map(|grid| BLOCKS.map(|block| (grid, block))) {
            let shape = Shape { grid, block, cluster, shared_bytes: SHARED_BYTES };
            let len = (1 + shape.threads()) * SLOTS;
            let job = Job {
                shape,
                inputs: &[],
                output: &vec![0; len],
                entry: entry(name, [Argument::Output, value(len)]),
                kernel: &kernel,
                twins: vec![],
                reference: &Vec::new,
                tolerance: 0.0,
            };
            let context = || format!("with grid {grid} and block {block}");
            let log = job.simulate(target).with_context(context)?;
            visit(&Job { reference: &|| log.clone(), ..job }).with_context(context)?;
        }
    }
    Ok(())
}

pub fn compare(gpu: &Gpu, dir: &Path, profiles: &[&str]) -> Result<()> {
    println!("Conformance on {}. Each line about slots is printed by the simulator, then by the GPU.", gpu.description);
    let (mut launches, mut failures) = (0, 0);
    for &profile in profiles {
        let module = gpu.load(&dir.join(format!("conformance-{}-{profile}.ptx", gpu.arch())))?;
        each_job(gpu.has_clusters, Target::Nvidia, |job| {
            // Code that formats text needs more registers than a large block can have.
            if (profile == "debug" || job.entry.name == "printing") && job.shape.block.size() > 256 {
                return Ok(());
            }
            launches += 1;
            if let Some(difference) =
                job::difference(&module.prepare(job, &job.entry)?.output()?, &(job.reference)(), 0.0)
            {
                failures += 1;
                println!(
                    "{} ({profile}), grid {}, block {}: {difference}",
                    job.entry.name, job.shape.grid, job.shape.block
                );
            }
            Ok(())
        })?;
    }
    println!("{failures} of {launches} launches differ from the simulator.\n");
    ensure!(failures == 0, "the GPU does not conform");
    Ok(())
}
