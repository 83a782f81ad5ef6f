//! Builds the project's own kernels, and their CUDA C++ twins.

use std::path::{Path, PathBuf};

use anyhow::Result;
use threadgrid::Target;
use threadgrid::build::Builder;
use xshell::cmd;

use crate::{root, target_dir, tools};

/// The examples' crate.
pub const EXAMPLES: &str = "examples/kernels";
/// The crate that uses every primitive.
pub const CONFORMANCE: &str = "tests/conformance";

/// A builder that shares its `core` with the project's other builds.
pub fn builder(crate_dir: &Path, arch: &str) -> Result<Builder> {
    tools::rust_src()?;
    Ok(Builder::new(root().join(crate_dir)).arch(arch).target_dir(target_dir("gpu")?))
}

/// The features of [`EXAMPLES`] or [`CONFORMANCE`] that `arch` supports.
#[must_use]
pub fn features(package: &str, arch: &str) -> Vec<&'static str> {
    let version = arch.strip_prefix("sm_").and_then(|version| version.trim_end_matches('a').parse::<u32>().ok());
    let all = [("cluster", version >= Some(90)), ("nvidia", version.is_some() && package == CONFORMANCE)];
    all.into_iter().filter_map(|(feature, supported)| supported.then_some(feature)).collect()
}

/// A builder for all that `arch` supports of [`EXAMPLES`] or [`CONFORMANCE`].
pub fn package(package: &str, arch: &str) -> Result<Builder> {
    Ok(features(package, arch).into_iter().fold(builder(package.as_ref(), arch)?, Builder::feature))
}

/// Writes the examples to `target/kernels`.
pub fn examples(arch: &str) -> Result<PathBuf> {
    let extension = if Target::of(arch) == Some(Target::Nvidia) { "ptx" } else { "elf" };
    Ok(package(EXAMPLES, arch)?.build(target_dir("kernels")?.join(arch).with_extension(extension))?)
}

/// Compiles the twins to `output`, in the form that `flags` ask for.
pub fn twins(flags: &[&str], output: &Path) -> Result<()> {
    let sh = tools::cuda()?;
    Ok(cmd!(sh, "nvcc -std=c++17 -DNDEBUG {flags...} benches/twins.cu -o {output}").quiet().run()?)
}
