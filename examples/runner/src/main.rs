//! Runs the example kernels against plain-Rust references: on a GPU if there is one, else in the simulator.

mod conform;
mod examples;
mod gpu;
mod job;
mod planted_race;
mod signatures;
mod timing;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use threadgrid::Target;

use gpu::Gpu;
use job::{Job, Value, Visitor};

#[derive(Parser)]
enum Command {
    /// Check each example, then show the checker catching a race.
    Demo {
        /// The folder that has `sm_75.ptx` and `sm_90.ptx`.
        kernels: PathBuf,
    },
    /// Check each example and each primitive in the simulator, at both warp sizes.
    Sim,
    /// Check that each launch's arguments have the sizes that its PTX entry declares.
    Signatures { examples: PathBuf, twins: PathBuf },
    /// On a GPU, compare each primitive with the simulator, then check each example and time it beside its twins.
    Bundle {
        /// The bundle's folder.
        dir: PathBuf,
        /// Leave out the debug builds and the timing, as under compute-sanitizer.
        #[arg(long)]
        quick: bool,
    },
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Demo { kernels } => {
            match Gpu::open() {
                Ok(gpu) => check_on_gpu(&gpu, &kernels)?,
                Err(reason) => {
                    println!("No usable GPU ({reason}): running on the simulator, with the checker on.\n");
                    Check::examples(Device::Sim(Target::Nvidia))?;
                }
            }
            planted_race::show()
        }
        Command::Sim => [Target::Nvidia, Target::Amd64].into_iter().try_for_each(|target| {
            println!("On the simulator, as {target:?}:");
            Check::examples(Device::Sim(target))?;
            conform::each_job(target == Target::Nvidia, target, |_| Ok(()))
        }),
        Command::Signatures { examples, twins } => signatures::check(&examples, &twins),
        Command::Bundle { dir, quick } => {
            let gpu = Gpu::open().context("the bundle needs an NVIDIA GPU")?;
            // Each part runs even if an earlier one failed, since time on a GPU is scarce.
            let results = [
                conform::compare(&gpu, &dir, if quick { &["release"] } else { &["release", "debug"] }),
                check_on_gpu(&gpu, &dir),
                if quick { Ok(()) } else { timing::run(&gpu, &dir) },
            ];
            results.iter().filter_map(|result| result.as_ref().err()).for_each(|error| eprintln!("error: {error:#}"));
            ensure!(results.iter().all(Result::is_ok), "the bundle failed");
            Ok(())
        }
    }
}

fn check_on_gpu(gpu: &Gpu, kernels: &Path) -> Result<()> {
    println!("Running on {}.\n", gpu.description);
    Check::examples(Device::Gpu(&gpu.load(&kernels.join(gpu.arch()).with_extension("ptx"))?))
}

#[derive(Clone, Copy)]
enum Device<'a> {
    Sim(Target),
    Gpu(&'a gpu::Module<'a>),
}

/// Compares examples with their references, and prints a row for each.
struct Check<'a> {
    device: Device<'a>,
    failures: usize,
}

impl<'a> Check<'a> {
    fn examples(device: Device<'a>) -> Result<()> {
        println!("{:<18} {:>8} {:>8}  result", "kernel", "threads", "outputs");
        let mut check = Self { device, failures: 0 };
        let target = if let Device::Sim(target) = device { target } else { Target::Nvidia };
        examples::visit(examples::Size::Small, target, &mut check)?;
        ensure!(check.failures == 0, "{} examples gave wrong results", check.failures);
        Ok(())
    }
}

impl Visitor for Check<'_> {
    fn visit<I: Value, O: Value>(&mut self, job: &Job<'_, I, O>) -> Result<()> {
        let clustered = job.shape.cluster.size() > 1;
        let output = match self.device {
            Device::Sim(target) if !clustered || target == Target::Nvidia => job.simulate(target)?,
            Device::Gpu(module) if !clustered || module.gpu.has_clusters => {
                module.prepare(job, &job.entry)?.output()?
            }
            _ => {
                println!("{:<36}  skipped: no clusters", job.entry.name);
                return Ok(());
            }
        };
        let difference = job::difference(&output, &(job.reference)(), job.tolerance);
        self.failures += usize::from(difference.is_some());
        let result = difference.unwrap_or_else(|| "matches the reference".into());
        println!("{:<18} {:>8} {:>8}  {result}", job.entry.name, job.shape.threads(), output.len());
        Ok(())
    }
}
