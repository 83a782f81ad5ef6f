//! Assembles PTX, and reads back the machine code.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use regex::Regex;
use xshell::cmd;

use crate::{kernels, tools};

/// One kernel's machine code.
pub struct Kernel {
    /// Without padding: the `NOP`s and the closing branch to itself.
    pub instructions: Vec<String>,
    /// Registers per thread.
    pub registers: usize,
    /// Bytes of local memory per thread.
    pub stack: usize,
}

/// Kernels by name.
pub type Listing = BTreeMap<String, Kernel>;

/// Assembles `ptx` beside itself.
pub fn assemble(ptx: &Path, arch: &str) -> Result<Listing> {
    let (sh, cubin) = (tools::cuda()?, ptx.with_extension("cubin"));
    cmd!(sh, "ptxas --warning-as-error -arch {arch} {ptx} -o {cubin}").quiet().run()?;
    read(&cubin)
}

/// The examples and their twins for `sm_90`, built in `dir`.
pub fn examples_and_twins(dir: &Path) -> Result<(Listing, Listing)> {
    let (ours, twins) =
        (kernels::package(kernels::EXAMPLES, "sm_90")?.build(dir.join("examples.ptx"))?, dir.join("twins.cubin"));
    kernels::twins(kernels::EXAMPLES, &["-arch=sm_90", "-cubin"], &twins)?;
    Ok((assemble(&ours, "sm_90")?, read(&twins)?))
}

fn read(cubin: &Path) -> Result<Listing> {
    let sh = tools::cuda()?;
    let (usage, code) = (cmd!(sh, "cuobjdump -res-usage {cubin}").read()?, cmd!(sh, "cuobjdump -sass {cubin}").read()?);
    let instruction = Regex::new(r"/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;")?;
    let mut listing = Listing::new();
    for section in code.split("Function : ").skip(1) {
        let name = section.split_whitespace().next().context("a function has no name")?;
        let used = Regex::new(&format!(r"Function {}:\s+REG:(\d+) STACK:(\d+)", regex::escape(name)))?.captures(&usage);
        let used = used.with_context(|| format!("{name} has no resource usage"))?;
        let all = instruction.captures_iter(section).map(|found| found.extract().1);
        let real = all.filter(|&[at, text]| text != "NOP" && text != format!("BRA 0x{}", at.trim_start_matches('0')));
        let instructions = real.map(|[_, text]| text.into()).collect();
        listing.insert(name.into(), Kernel { instructions, registers: used[1].parse()?, stack: used[2].parse()? });
    }
    Ok(listing)
}
