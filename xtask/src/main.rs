//! The project's commands.

use anyhow::Result;
use clap::{Parser, ValueEnum};
use xshell::cmd;
use xtask::{bench, bundle, check, kernels, shell};

/// The project's commands. Each installs what it needs, and says so.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Build the PTX, run the examples on a GPU or the simulator, and show a race being caught.
    Demo,
    /// Run every check that CI runs.
    Test,
    /// Write the example kernels to target/kernels.
    Build {
        /// Such as `sm_90` or `gfx90a`.
        #[arg(long)]
        arch: String,
    },
    /// Measure the project beside its peers.
    Bench { what: Benchmark },
    /// Make target/gpu-bundle, which checks and times everything with only an NVIDIA driver.
    GpuBundle,
}

#[derive(Clone, ValueEnum)]
enum Benchmark {
    /// Machine instructions and registers, beside CUDA C++. Draws docs/instructions.svg.
    Sass,
    /// The simulator, beside Oclgrind and `PoCL`.
    Sim,
    /// Cold and warm kernel builds from an outside crate.
    Build,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Demo => {
            let (sh, mut dir) = (shell()?, kernels::examples("sm_75")?);
            println!("Built {} and {}.", dir.display(), kernels::examples("sm_90")?.display());
            dir.pop();
            Ok(cmd!(sh, "cargo run --quiet --release --package runner -- demo {dir}").quiet().run()?)
        }
        Command::Test => check::all(),
        Command::Build { arch } => kernels::examples(&arch).map(|path| println!("{}", path.display())),
        Command::Bench { what: Benchmark::Sass } => bench::sass::run(),
        Command::Bench { what: Benchmark::Sim } => bench::simulator::run(),
        Command::Bench { what: Benchmark::Build } => bench::build::run(),
        Command::GpuBundle => bundle::make(),
    }
}
