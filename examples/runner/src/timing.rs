//! Times each example beside its CUDA C++ twins.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::examples::{self, Size};
use crate::gpu::{Gpu, Module};
use crate::job::{self, Job, Value, Visitor};

const ROUNDS: usize = 15;
const LAUNCHES: u16 = 5;

struct Timing<'a> {
    ours: Module<'a>,
    twins: Module<'a>,
    failures: usize,
}

pub fn run(gpu: &Gpu, dir: &Path) -> Result<()> {
    let (ours, twins) = (gpu.load(&dir.join(gpu.arch()).with_extension("ptx"))?, gpu.load(&dir.join("twins.fatbin"))?);
    println!("\nMilliseconds: the median of {ROUNDS} alternating rounds. The spread is between our quartiles.");
    println!("{:<18} {:<18} {:>8} {:>8} {:>6} {:>7}", "kernel", "twin", "ours", "twin", "ratio", "spread");
    let mut timing = Timing { ours, twins, failures: 0 };
    examples::visit(Size::Large, threadgrid::Target::Nvidia, &mut timing)?;
    ensure!(timing.failures == 0, "{} twins disagree with their examples", timing.failures);
    Ok(())
}

impl Visitor for Timing<'_> {
    fn visit<I: Value, O: Value>(&mut self, job: &Job<'_, I, O>) -> Result<()> {
        if job.shape.cluster.size() > 1 && !self.ours.gpu.has_clusters {
            return Ok(());
        }
        let ours = self.ours.prepare(job, &job.entry)?;
        let output = ours.output()?;
        for entry in &job.twins {
            let twin = self.twins.prepare(job, entry)?;
            let difference = job::difference(&output, &twin.output()?, job.tolerance);
            self.failures += usize::from(difference.is_some());

            let rounds = (0..ROUNDS).map(|_| Ok((ours.time(LAUNCHES)?, twin.time(LAUNCHES)?)));
            let (mut our_times, mut twin_times): (Vec<_>, Vec<_>) = rounds.collect::<Result<_>>()?;
            our_times.sort_by(f32::total_cmp);
            twin_times.sort_by(f32::total_cmp);
            let (our_time, twin_time) = (our_times[ROUNDS / 2], twin_times[ROUNDS / 2]);
            let spread = 100.0 * (our_times[3 * ROUNDS / 4] - our_times[ROUNDS / 4]) / our_time;
            let (name, twin_name, ratio, remark) =
                (job.entry.name, entry.name, our_time / twin_time, difference.unwrap_or_default());
            println!(
                "{name:<18} {twin_name:<18} {our_time:>8.4} {twin_time:>8.4} {ratio:>6.3} {spread:>6.1}% {remark}"
            );
        }
        Ok(())
    }
}
