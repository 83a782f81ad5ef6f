//! Compares emitted code with the simulator, bit for bit, on every primitive.

use anyhow::{Context, Result, ensure};
use conformance::{SHARED_BYTES, SLOTS, cluster, memory, numbers, nvidia, parts, place, together};
use threadgrid::{Dim3, Target};

use crate::job::{Job, OUT, Shape, entry, value};
use crate::module::{FORMATTING_STACK_BYTES, Module, Prepared};
use crate::value::Tolerance;

const BLOCKS: [Dim3; 6] = [
    Dim3::new(1, 1, 1),
    Dim3::new(33, 1, 1),
    Dim3::new(48, 1, 1),
    Dim3::new(1024, 1, 1),
    Dim3::new(5, 3, 7),
    Dim3::new(8, 8, 2),
];

/// Comes before the name of each kernel, so that a fault or a hang can be traced to it.
pub const STARTING: &str = "Comparing ";

/// Code that formats text needs more registers than a larger block can have.
const LARGEST_DEBUG_BLOCK: usize = 256;

/// Calls `visit` for each kernel in each awkward shape.
fn each_job(clusters: bool, target: Target, mut visit: impl FnMut(&Job<'_, u64>) -> Result<()>) -> Result<()> {
    let plain = [
        place::KERNELS,
        together::KERNELS,
        memory::KERNELS,
        numbers::KERNELS,
        parts::KERNELS,
        if target == Target::Nvidia { nvidia::KERNELS } else { &[] },
    ];
    let plain = plain.concat().into_iter().map(|kernel| (kernel, [Dim3::from(3), (2, 1, 2).into()], Dim3::from(1)));
    let clustered = cluster::KERNELS
        .iter()
        .filter(|_| clusters)
        .map(|&kernel| (kernel, [(2, 2).into(), (4, 2, 2).into()], cluster::CLUSTER.into()));
    for ((name, kernel), grids, cluster) in plain.chain(clustered) {
        for (grid, block) in grids.into_iter().flat_map(|grid| BLOCKS.map(|block| (grid, block))) {
            let shape =
                Shape { grid, block, cluster, shared_bytes: SHARED_BYTES, is_cooperative: name == "grid_barrier" };
            let len = (1 + shape.threads()) * SLOTS;
            let job = Job {
                shape,
                inputs: &[],
                outputs: &[&vec![0; len]],
                entry: entry(name, [OUT, value(len)]),
                kernel: Some(&kernel),
                twins: vec![],
                reference: &Vec::new,
                tolerance: Tolerance::Exact,
            };
            visit(&job).with_context(|| format!("with grid {grid} and block {block}"))?;
        }
    }
    Ok(())
}

/// Runs every launch under the checker.
pub fn simulate(target: Target) -> Result<()> {
    each_job(target == Target::Nvidia, target, |job| job.simulate(target).map(drop))
}

/// Compares every kernel, or those of a `sample`, starting `after` one.
pub fn compare(module: &dyn Module, debug: bool, after: Option<&str>, sample: Option<&[&str]>) -> Result<()> {
    if debug {
        module.set_stack_bytes(FORMATTING_STACK_BYTES)?;
    }
    let (mut launches, mut failures, mut last) = (0, 0, "");
    let mut has_started = after.is_none();
    each_job(module.has_clusters(), Target::Nvidia, |job| {
        let Shape { grid, block, .. } = job.shape;
        has_started |= after == Some(job.entry.name);
        let is_wanted =
            has_started && after != Some(job.entry.name) && sample.is_none_or(|names| names.contains(&job.entry.name));
        if !is_wanted || debug && block.size() > LARGEST_DEBUG_BLOCK {
            return Ok(());
        }
        launches += 1;
        if std::mem::replace(&mut last, job.entry.name) != job.entry.name {
            println!("{STARTING}{last}");
        }
        let difference = match Prepared::new(module, job, &job.entry)?.run() {
            Ok(log) => job.tolerance.difference(&log, &job.simulate(Target::Nvidia)?),
            // After a fault, a GPU runs nothing more.
            Err(fault) if module.synchronize().is_err() => return Err(fault),
            Err(error) => Some(format!("{error:#}")),
        };
        if let Some(difference) = difference {
            failures += 1;
            println!("{last}, grid {grid}, block {block}: {difference}");
        }
        Ok(())
    })?;
    println!("{failures} of {launches} launches differ from the simulator.");
    ensure!(failures == 0, "the emitted code does not conform");
    Ok(())
}
