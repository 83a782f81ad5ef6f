//! Times each example beside its CUDA C++ twins.

use std::path::Path;

use anyhow::{Result, ensure};
use threadgrid::Target;

use crate::examples;
use crate::gpu::{Gpu, GpuModule};
use crate::job::{Job, Visitor};
use crate::module::Prepared;
use crate::samples::Size;
use crate::value::Value;

/// What the large inputs need.
const LARGE_MEMORY_BYTES: usize = 3 << 30;

struct Timing<'a> {
    gpu: &'a Gpu,
    ours: GpuModule,
    twins: GpuModule,
    rounds: usize,
    launches: u16,
    failures: usize,
}

pub fn run(gpu: &Gpu, ours: &Path, twins: &Path) -> Result<()> {
    let size = if gpu.memory_bytes()? >= LARGE_MEMORY_BYTES { Size::Large } else { Size::Small };
    let (rounds, launches) = size.pick((1, 1), (15, 5));
    print!("{}", size.pick("The device has too little memory for the large inputs, so these times say little.\n", ""));
    println!("Milliseconds: the median of {rounds} alternating rounds. The spread is between our quartiles.");
    println!("{:<18} {:<18} {:>8} {:>8} {:>6} {:>7}", "kernel", "twin", "ours", "twin", "ratio", "spread");
    // SAFETY: the bundle is built as a whole.
    let (ours, twins) = unsafe { (gpu.load(ours)?, gpu.load(twins)?) };
    let mut timing = Timing { gpu, ours, twins, rounds, launches, failures: 0 };
    examples::visit(size, Target::Nvidia, &mut timing)?;
    ensure!(timing.failures == 0, "{} twins disagree with their examples", timing.failures);
    Ok(())
}

impl Visitor for Timing<'_> {
    fn visit<O: Value>(&mut self, job: &Job<'_, O>) -> Result<()> {
        if job.needs_clusters() && !self.gpu.has_clusters {
            return Ok(());
        }
        let ours = Prepared::new(&self.ours, job, &job.entry)?;
        let output = ours.run::<O>()?;
        for entry in &job.twins {
            let twin = Prepared::new(&self.twins, job, entry)?;
            let difference = job.tolerance.difference(&output, &twin.run()?);
            self.failures += usize::from(difference.is_some());

            let time = |kernel: &Prepared<'_>| self.gpu.time(self.launches, || kernel.launch());
            let rounds = (0..self.rounds).map(|_| Ok((time(&ours)?, time(&twin)?)));
            let (mut our_times, mut twin_times): (Vec<_>, Vec<_>) = rounds.collect::<Result<_>>()?;
            our_times.sort_by(f32::total_cmp);
            twin_times.sort_by(f32::total_cmp);
            let (our_time, twin_time) = (our_times[self.rounds / 2], twin_times[self.rounds / 2]);
            let spread = 100.0 * (our_times[3 * self.rounds / 4] - our_times[self.rounds / 4]) / our_time;
            let (name, twin_name, ratio, remark) =
                (job.entry.name, entry.name, our_time / twin_time, difference.unwrap_or_default());
            println!(
                "{name:<18} {twin_name:<18} {our_time:>8.4} {twin_time:>8.4} {ratio:>6.3} {spread:>6.1}% {remark}"
            );
        }
        Ok(())
    }
}
