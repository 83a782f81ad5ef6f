//! The Rust toolchain that is running the build.

use std::path::PathBuf;
use std::process::Command;
use std::string::String;
use std::{env, format, vec::Vec};

use super::{Error, IoContext, cargo};
use crate::Target;

pub struct Toolchain {
    pub sysroot: PathBuf,
    /// Holds `rust-lld`.
    pub tools: PathBuf,
}

/// Runs `command` and gives its standard output, or else its error output and `cure`.
pub fn run(command: &mut Command, cure: &str) -> Result<String, Error> {
    let output = command.output().at(command.get_program())?;
    if !output.status.success() {
        let (program, errors) = (command.get_program().display(), String::from_utf8_lossy(&output.stderr));
        return Err(Error::new(format!("{program} failed:\n{}", errors.trim_end()), cure));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn rustc(arguments: &[&str]) -> Result<String, Error> {
    run(Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).args(arguments), "use Rust 1.95 or later")
}

impl Toolchain {
    pub fn find() -> Result<Self, Error> {
        let printed = rustc(&["--print=sysroot", "--print=target-libdir"])?;
        let (sysroot, libdir) = printed.trim_end().split_once('\n').unwrap_or_default();
        let (sysroot, tools) = (PathBuf::from(sysroot), PathBuf::from(libdir).with_file_name("bin"));
        if !sysroot.join("lib/rustlib/src/rust/library/core").exists() {
            return Err(Error::new(
                format!(
                    "the toolchain at {} has no `rust-src`, from which to build `core` for a GPU",
                    sysroot.display()
                ),
                "run `rustup component add rust-src`",
            ));
        }
        Ok(Self { sysroot, tools })
    }
}

/// The family of `arch`, if both this crate and the compiler know it.
pub fn check_arch(arch: &str) -> Result<Target, Error> {
    let triple = if arch.starts_with("gfx") { cargo::AMDGPU } else { cargo::NVPTX };
    let cpus = rustc(&["--print=target-cpus", "--target", triple])?;
    let known: Vec<_> = cpus.split_whitespace().filter(|cpu| Target::of(cpu).is_some()).collect();
    Target::of(arch).filter(|_| known.contains(&arch)).ok_or_else(|| {
        Error::new(
            format!("`{arch}` is not a GPU architecture that threadgrid can build for"),
            format!("choose NVIDIA's `sm_70` or later, or AMD's `gfx900` or later: {}", known.join(", ")),
        )
    })
}
