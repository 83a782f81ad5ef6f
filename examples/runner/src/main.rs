//! Checks and times the project's kernels: on a GPU, on the emulator or in the simulator.
#![allow(clippy::cast_precision_loss, reason = "the sizes here are far below 2^24")]

mod accuracy;
mod bundle;
mod check;
mod conform;
mod emulator;
mod examples;
mod failures;
mod gpu;
mod job;
mod module;
mod more_workloads;
mod numeric_workloads;
mod operations;
mod out_of_range;
mod planted_race;
mod samples;
mod timing;
mod value;
mod workloads;

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Parser, ValueEnum};
use threadgrid::Target;

use check::{Check, Device};
use emulator::EmulatedModule;
use gpu::Gpu;
use module::Module;
use out_of_range::OutOfRange;
use samples::Size;

#[derive(Parser)]
enum Command {
    /// Check each example in the simulator and as PTX, then show the checker catching a race.
    Demo {
        /// The folder that has `sm_75.ptx` and `sm_90.ptx`.
        kernels: PathBuf,
    },
    /// Check each example and each primitive in the simulator, at both warp sizes.
    Sim {
        /// Check them under this many seeds too.
        #[arg(long, default_value_t = 0)]
        seeds: u64,
    },
    /// Check compiled kernels on the emulator.
    Check {
        suite: Suite,
        ptx: PathBuf,
        /// Use the GPU instead. The file must be built from the same sources as this program.
        #[arg(long)]
        gpu: bool,
        /// Chooses the inputs, and the emulator's warp order.
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Leave out the conformance kernels up to and including this one.
        #[arg(long)]
        after: Option<String>,
    },
    /// Measure the error of the maths functions.
    Accuracy {
        /// Only these.
        functions: Vec<String>,
        /// Try only one input in this many.
        #[arg(long, default_value = "1")]
        step: NonZero<u32>,
    },
    /// On a GPU, time each example beside its twins.
    Time { ours: PathBuf, twins: PathBuf },
    /// Name the GPU, and copy a few bytes to it.
    DescribeGpu,
    /// Run every part of the GPU bundle.
    Bundle {
        /// The bundle's folder.
        dir: PathBuf,
        #[arg(default_value = "results.txt")]
        results: PathBuf,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Examples,
    ExampleTwins,
    Workloads,
    WorkloadTwins,
    MoreWorkloads,
    MoreWorkloadTwins,
    NumericWorkloads,
    NumericWorkloadTwins,
    /// The workloads, with each buffer too short in turn. Not for a GPU, where a trap ends the process's work.
    ShortWorkloads,
    ShortMoreWorkloads,
    /// Every primitive, against the simulator.
    Conformance,
    /// The same, for a debug build.
    DebugConformance,
    /// The same, for a debug build of a few.
    DebugSample,
    /// Ordinary Rust, against the host.
    Operations,
    Trap,
    WrongShape,
    Panic,
    Printing,
}

fn main() -> Result<()> {
    samples::seed(0);
    match Command::parse() {
        Command::Demo { kernels } => demo(&kernels),
        Command::Sim { seeds } => {
            [Target::Nvidia, Target::Amd64].into_iter().try_for_each(simulate)?;
            threadgrid::sim::for_each_seed(0..seeds, || simulate(Target::Nvidia).expect("no seed should fail"));
            Ok(())
        }
        Command::Check { suite, ptx, gpu, seed, after } => {
            samples::seed(seed);
            if gpu {
                // SAFETY: the bundle is built as a whole; by hand, the option asks for the same.
                check(suite, after.as_deref(), "driver", &unsafe { Gpu::open()?.load(&ptx) }?)
            } else {
                check(suite, after.as_deref(), "emulator", &EmulatedModule::load(&ptx, seed)?)
            }
        }
        Command::Accuracy { functions, step } => accuracy::run(&functions, step.get().into()),
        Command::Time { ours, twins } => timing::run(&Gpu::open()?, &ours, &twins),
        Command::DescribeGpu => {
            let gpu = Gpu::open()?;
            println!("{}", gpu.description);
            gpu.try_a_copy()
        }
        Command::Bundle { dir, results } => bundle::run(&dir, &results),
    }
}

fn simulate(target: Target) -> Result<()> {
    let devices = [(&*format!("sim, as {target:?}"), Device::Sim(target))];
    Check::all(&devices, false, |check| examples::visit(Size::Small, target, check))?;
    conform::simulate(target)
}

fn check(suite: Suite, after: Option<&str>, heading: &str, module: &dyn Module) -> Result<()> {
    let devices = [(heading, Device::Module(module))];
    let twins = matches!(
        suite,
        Suite::ExampleTwins | Suite::WorkloadTwins | Suite::MoreWorkloadTwins | Suite::NumericWorkloadTwins
    );
    match suite {
        Suite::Examples | Suite::ExampleTwins => {
            Check::all(&devices, twins, |check| examples::visit(Size::Small, Target::Nvidia, check))
        }
        Suite::Workloads | Suite::WorkloadTwins => {
            Check::all(&devices, twins, |check| workloads::visit(Size::Small, check))
        }
        Suite::NumericWorkloads | Suite::NumericWorkloadTwins => {
            Check::all(&devices, twins, |check| numeric_workloads::visit(Size::Small, check))
        }
        Suite::MoreWorkloads | Suite::MoreWorkloadTwins => {
            Check::all(&devices, twins, |check| more_workloads::visit(Size::Small, check))
        }
        Suite::ShortWorkloads => workloads::visit(Size::Small, &mut OutOfRange(module)),
        Suite::ShortMoreWorkloads => more_workloads::visit(Size::Small, &mut OutOfRange(module)),
        Suite::Conformance => conform::compare(module, false, after, None),
        Suite::DebugConformance => conform::compare(module, true, after, None),
        Suite::DebugSample => conform::compare(module, true, after, Some(&conformance::DEBUG_SAMPLE)),
        Suite::Operations => operations::compare(module, heading == "emulator"),
        Suite::Trap => failures::trap(module),
        Suite::WrongShape => failures::wrong_shape(module),
        Suite::Panic => failures::panic(module),
        Suite::Printing => failures::printing(module),
    }
}

fn demo(kernels: &Path) -> Result<()> {
    let ptx = |arch| kernels.join(arch).with_extension("ptx");
    let (heading, module): (_, Box<dyn Module>) = match Gpu::open() {
        Ok(gpu) => {
            println!("The PTX runs on {}.", gpu.description);
            // SAFETY: `cargo xtask demo` has just built it.
            ("PTX, on the device", Box::new(unsafe { gpu.load(&ptx(gpu.arch())) }?))
        }
        Err(reason) => {
            println!("No usable GPU ({reason}), so the PTX runs on the emulator.");
            ("PTX, emulated", Box::new(EmulatedModule::load(&ptx("sm_90"), 0)?))
        }
    };
    println!("Each result is compared with a plain-Rust reference.\n");
    let devices = [("sim, checked", Device::Sim(Target::Nvidia)), (heading, Device::Module(&*module))];
    Check::all(&devices, false, |check| examples::visit(Size::Small, Target::Nvidia, check))?;
    planted_race::show()
}
