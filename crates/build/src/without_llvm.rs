//! Builds for NVIDIA with rustc alone, where there is no LLVM library to load, as on Windows.
//!
//! The kernels give the same results, but get none of the pipeline's optimisations. Whatever only the
//! pipeline can make right is refused. rustc cannot write a kernel's directives, so those are added to its PTX.

use std::collections::BTreeSet;

use crate::Error;
use crate::architecture::Architecture;
use crate::cargo::Compilation;
use crate::inputs::Inputs;
use crate::llvm::MAJOR_VERSION;
use crate::passes::validate::MAX_SHARED_BYTES;
use crate::ptx::{ByName, Item, by_name, items, shared_bytes};
use crate::toolchain::LLVM_VARIABLE;
use crate::vendor::nvidia::{CLASSIC_PARAMETER_BYTES, check_block, check_name};

/// An entry asks for a directive with a comment that starts like this.
const DIRECTIVE: &str = "// threadgrid directive: ";

fn cure() -> String {
    format!(
        "run `rustup component add llvm-tools`. On Windows that has no library: install LLVM {MAJOR_VERSION}, \
         and if its LLVM-C.dll is not on the PATH, name it in {LLVM_VARIABLE}"
    )
}

fn needs_llvm(what: &str) -> Error {
    Error::new(format!("{what} needs LLVM's shared library, which this toolchain lacks"), cure())
}

pub fn explain(architecture: &Architecture, in_script: bool) -> Result<(), Error> {
    if !architecture.is_nvidia {
        return Err(needs_llvm("building for AMD"));
    }
    if in_script {
        println!(
            "cargo::warning=without LLVM's shared library, these kernels are slower than they could be: {}",
            cure()
        );
    }
    Ok(())
}

pub fn build(
    mut compilation: Compilation<'_>,
    architecture: &Architecture,
    inputs: &mut Inputs,
) -> Result<String, Error> {
    if !architecture.features.is_empty() {
        compilation.flags.push(format!("-Ctarget-feature={}", architecture.features));
    }
    compilation.flags.push("-Cllvm-args=-expand-fp-convert-bits=64".into());
    let [ir, ptx] =
        compilation.emit(["llvm-ir", "asm"], inputs)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    for (_, instruction) in ir.lines().filter(|line| line.starts_with("  %")).filter_map(|line| line.split_once(" = "))
    {
        if instruction.starts_with("frem ") {
            return Err(needs_llvm("an exact `%` on floats"));
        }
        if instruction.starts_with("atomicrmw ") && !instruction.contains(" monotonic,") {
            return Err(needs_llvm("an ordering on one of `core`'s atomic updates"));
        }
    }
    finish(&ptx, architecture.vendor.driver_functions())
}

fn finish(ptx: &str, from_the_driver: &[&str]) -> Result<String, Error> {
    let items = items(ptx);
    let by_name = by_name(&items);
    let entries: Vec<_> = items.iter().filter(|item| item.has(".entry")).collect();
    if entries.is_empty() {
        return Err(Error::no_kernels());
    }
    entries.into_iter().try_for_each(|entry| check_entry(entry, &by_name))?;
    let missing = items.iter().filter(|item| item.has(".extern") && !item.has(".shared")).filter_map(|item| item.name);
    let missing: Vec<_> = missing.filter(|name| !from_the_driver.contains(name)).map(String::from).collect();
    if !missing.is_empty() {
        return Err(Error::unresolved(&missing));
    }
    items.iter().map(with_directives).collect()
}

fn check_entry(entry: &Item<'_>, by_name: &ByName<'_>) -> Result<(), Error> {
    let name = entry.name.unwrap_or_default();
    check_name(name)?;
    let block = entry.text.lines().find_map(|line| line.trim().strip_prefix(DIRECTIVE)?.strip_prefix(".reqntid "));
    block.and_then(|block| block.rsplit(' ').next()?.parse().ok()).map_or(Ok(()), |depth| check_block(name, depth))?;
    let header = Item { text: entry.header(), ..*entry };
    if header.array_bytes(".param") > CLASSIC_PARAMETER_BYTES {
        return Err(needs_llvm(&format!("passing over {CLASSIC_PARAMETER_BYTES} bytes to kernel `{name}`")));
    }
    match shared_bytes(name, by_name) {
        bytes if bytes > MAX_SHARED_BYTES => Err(Error::too_much_shared(name, bytes, MAX_SHARED_BYTES)),
        _ => Ok(()),
    }
}

fn with_directives(item: &Item<'_>) -> Result<String, Error> {
    let directives: BTreeSet<_> = item.text.lines().filter_map(|line| line.trim().strip_prefix(DIRECTIVE)).collect();
    if directives.is_empty() {
        return Ok(item.text.into());
    }
    let (header, body) = item
        .text
        .split_once("\n{")
        .filter(|_| item.has(".entry"))
        .ok_or_else(|| Error::bug(format!("a launch shape ended up outside a kernel, in {:?}", item.name)))?;
    Ok(format!("{header}\n{}\n{{{body}", Vec::from_iter(directives).join("\n")))
}
