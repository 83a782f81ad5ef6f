//! Builds for NVIDIA with rustc alone, where there is no LLVM library to load, as on Windows.
//!
//! The kernels give the same results, but get none of the pipeline's optimisations. Whatever only the
//! pipeline can make right is refused. rustc cannot write a kernel's directives, so those are added to its PTX.

use std::collections::{BTreeMap, BTreeSet};

use crate::Error;
use crate::architecture::Architecture;
use crate::cargo::Compilation;
use crate::inputs::Inputs;
use crate::llvm::MAJOR_VERSION;
use crate::passes::validate::MAX_SHARED_BYTES;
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

/// A top-level piece of the module.
struct Item<'a> {
    text: &'a str,
    /// The function or variable that it declares or defines.
    name: Option<&'a str>,
}

impl Item<'_> {
    fn has(&self, keyword: &str) -> bool {
        self.name.is_some() && words(self.text.lines().next().unwrap_or_default()).any(|word| word == keyword)
    }

    /// The bytes of the arrays that are declared in `space` within it.
    fn array_bytes(&self, space: &str) -> u64 {
        let declarations =
            self.text.lines().filter(|line| line.trim_start_matches(['\t', ' ', '{']).starts_with(space));
        declarations.filter_map(|line| line.split(['[', ']']).nth(1)?.parse::<u64>().ok()).sum()
    }
}

fn finish(ptx: &str, from_the_driver: &[&str]) -> Result<String, Error> {
    let items = items(ptx);
    let mut by_name = ByName::new();
    for item in &items {
        by_name.entry(item.name.unwrap_or_default()).or_default().push(item);
    }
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

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || "_$.".contains(c))).filter(|word| !word.is_empty())
}

fn items(mut ptx: &str) -> Vec<Item<'_>> {
    let mut items = vec![];
    while let Some(first_line) = ptx.split_inclusive('\n').next() {
        let declares = first_line.starts_with('.')
            && words(first_line).any(|word| [".entry", ".func", ".global", ".const", ".shared"].contains(&word));
        let is_name =
            |word: &&str| !word.starts_with(|c: char| c == '.' || c.is_numeric()) && !word.starts_with("func_retval");
        let name = words(first_line).find(is_name).filter(|_| declares);
        let (mut length, mut in_body) = (0, false);
        for line in ptx.split_inclusive('\n') {
            length += line.len();
            in_body |= line.trim_end() == "{";
            if name.is_none() || if in_body { line.trim_end() == "}" } else { line.trim_end().ends_with(';') } {
                break;
            }
        }
        let text;
        (text, ptx) = ptx.split_at(length);
        items.push(Item { text, name });
    }
    items
}

type ByName<'a> = BTreeMap<&'a str, Vec<&'a Item<'a>>>;

fn reached_from<'a>(mut to_visit: Vec<&'a str>, by_name: &ByName<'a>) -> BTreeSet<&'a str> {
    let mut reached = BTreeSet::new();
    while let Some(name) = to_visit.pop() {
        if let Some(items) = by_name.get(name).filter(|_| reached.insert(name)) {
            to_visit.extend(items.iter().flat_map(|item| words(item.text)));
        }
    }
    reached
}

fn check_entry(entry: &Item<'_>, by_name: &ByName<'_>) -> Result<(), Error> {
    let name = entry.name.unwrap_or_default();
    check_name(name)?;
    let block = entry.text.lines().find_map(|line| line.trim().strip_prefix(DIRECTIVE)?.strip_prefix(".reqntid "));
    block.and_then(|block| block.rsplit(' ').next()?.parse().ok()).map_or(Ok(()), |depth| check_block(name, depth))?;
    let header = Item { text: entry.text.split("\n{").next().unwrap_or_default(), ..*entry };
    if header.array_bytes(".param") > CLASSIC_PARAMETER_BYTES {
        return Err(needs_llvm(&format!("passing over {CLASSIC_PARAMETER_BYTES} bytes to kernel `{name}`")));
    }
    let reached = reached_from(vec![name], by_name);
    match reached
        .iter()
        .flat_map(|name| &by_name[name])
        .map(|item| item.array_bytes(".shared").next_multiple_of(16))
        .sum()
    {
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
