//! Compiles a kernel crate for a GPU, from a build script or any other program.
//!
//! ```no_run
//! // build.rs of the host crate
//! fn main() -> Result<(), threadgrid::build::Error> {
//!     threadgrid::build::Builder::new("kernels").arch("sm_75").build("kernels.ptx")?;
//!     Ok(())
//! }
//! ```
//!
//! The host crate then has the PTX as `include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))`.
//! The toolchain needs its `rust-src` component, and nothing else.
#![allow(clippy::needless_doctest_main, reason = "the example is a whole build script")]

mod amdgpu;
mod cargo;
mod error;
mod ptx;
mod toolchain;

use std::path::{Path, PathBuf};
use std::string::String;
use std::{env, format, fs, vec::Vec};

pub use error::Error;
use error::IoContext;
use toolchain::Toolchain;

use crate::Target;

/// How to compile one kernel crate.
#[derive(Clone, Debug)]
#[must_use = "nothing happens until `build`"]
pub struct Builder {
    crate_dir: PathBuf,
    arch: String,
    debug: bool,
    opt_level: Option<u8>,
    features: Vec<String>,
    target_dir: Option<PathBuf>,
}

impl Builder {
    /// For the library crate in `crate_dir`. The default is a release build for `sm_75`, whose PTX
    /// runs on that GPU and all later ones.
    pub fn new(crate_dir: impl Into<PathBuf>) -> Self {
        let (crate_dir, arch) = (crate_dir.into(), "sm_75".into());
        Self { crate_dir, arch, debug: false, opt_level: None, features: Vec::new(), target_dir: None }
    }

    /// Chooses the GPU: `sm_70` or later for PTX, or one such as `gfx90a` for an AMD code object.
    pub fn arch(self, arch: impl Into<String>) -> Self {
        Self { arch: arch.into(), ..self }
    }

    /// Keeps debug assertions and overflow checks, and on NVIDIA the panic messages.
    ///
    /// The messages add a few seconds for each kernel to the time that the driver takes to load them.
    /// In a release build each panic is a trap in place, and the panic handler never runs.
    pub fn debug(self, debug: bool) -> Self {
        Self { debug, ..self }
    }

    /// From 0 to 3. The default is 1 for debug and 3 for release. AMD code is always optimised.
    pub fn opt_level(self, level: u8) -> Self {
        Self { opt_level: Some(level), ..self }
    }

    /// Enables a feature of the kernel crate.
    pub fn feature(mut self, feature: impl Into<String>) -> Self {
        self.features.push(feature.into());
        self
    }

    /// Keeps intermediate files here, instead of beside the output.
    pub fn target_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { target_dir: Some(dir.into()), ..self }
    }

    /// Writes the PTX or the code object to `output`, and returns its full path. For AMD it also
    /// writes the assembly, with the extension `s`.
    ///
    /// In a build script, `output` is relative to `OUT_DIR`, and Cargo is told to run the script again
    /// when a source changes.
    ///
    /// # Errors
    /// If the toolchain or the architecture will not do, the crate does not compile, or the result
    /// could not run. The message names the cure.
    pub fn build(&self, output: impl AsRef<Path>) -> Result<PathBuf, Error> {
        // `cargo run` sets `OUT_DIR` too, but only a build script gets `TARGET`.
        let script = env::var("TARGET").ok().zip(env::var_os("OUT_DIR"));
        if script.as_ref().is_some_and(|(triple, _)| [cargo::NVPTX, cargo::AMDGPU].contains(&triple.as_str())) {
            return Err(Error::new("a kernel crate cannot compile itself", "keep the kernels in a crate of their own"));
        }
        let output = script.as_ref().map_or(Path::new("."), |(_, dir)| dir.as_ref()).join(output);
        let output = std::path::absolute(&output).at(&output)?;
        let output_dir = output.parent().unwrap_or(&output);

        let toolchain = Toolchain::find()?;
        let target = toolchain::check_arch(&self.arch)?;
        let work_dir = self.target_dir.clone().unwrap_or_else(|| output_dir.join("threadgrid")).join(&self.arch);
        fs::create_dir_all(&work_dir).at(&work_dir)?;
        fs::create_dir_all(output_dir).at(output_dir)?;
        // Cargo's own lock ends before its output has been read.
        let lock = fs::File::create(work_dir.join("threadgrid.lock")).at(&work_dir)?;
        lock.lock().at(&work_dir)?;

        let compiled = cargo::compile(self, target, &work_dir)?;
        if script.is_some() {
            for source in &compiled.sources {
                std::println!("cargo::rerun-if-changed={}", source.display());
            }
        }
        match target {
            Target::Nvidia => fs::write(&output, ptx::finish(&compiled.text)?).at(&output)?,
            Target::Amd64 | Target::Amd32 => amdgpu::link(&toolchain, &compiled.text, &self.arch, &work_dir, &output)?,
        }
        Ok(output)
    }
}

fn no_kernels() -> Error {
    Error::new("the crate has no kernels", "define one with `threadgrid::kernel!`")
}

fn unresolved(symbols: &[&str]) -> Error {
    Error::new(
        format!("the kernels use symbols that nothing defines: {}", symbols.join(", ")),
        "a GPU has no C library: define each one in Rust, or avoid it. If it starts with `llvm.`, check its spelling",
    )
}

fn too_much_shared(kernel: &str, bytes: usize) -> Error {
    let limit = crate::backend::MAX_STATIC_SHARED_BYTES;
    Error::new(
        format!("kernel `{kernel}` has {bytes} bytes of `shared!` arrays, but the limit is {limit}"),
        "shrink them, or take them from `LaunchShared`",
    )
}
