//! Gives each instruction the line of the user's own Rust, since PTX from LLVM keeps only one line for each.

use std::path::{Path, PathBuf};

use crate::llvm::{Block, Location, Module, Value};

/// Tells the lines that are given here from those that LLVM adds later.
const COLUMN: u32 = 1;

fn is_library(file: &Path, libraries: &[PathBuf]) -> bool {
    file.starts_with("/rustc")
        || file.components().any(|part| part.as_os_str() == "rustlib")
        || libraries.iter().any(|library| file.starts_with(library))
}

/// `libraries` are the folders of the source that is not the user's, other than `core`'s.
pub fn run(module: &Module, libraries: &[PathBuf]) {
    let is_users = |at: &Location<'_>| at.line() != 0 && at.file().is_some_and(|file| !is_library(&file, libraries));
    for function in module.definitions() {
        let instructions: Vec<_> = function.blocks().into_iter().flat_map(Block::instructions).collect();
        let Some(any) = instructions.iter().copied().find_map(Value::location) else { continue };
        let nowhere = any.with_callers().last().unwrap_or(any).without_line();
        let own = |value: Value<'_>| value.location().is_some_and(|at| at.with_callers().any(|at| is_users(&at)));
        for instruction in instructions {
            // A load that was hoisted or merged has lost its line, and the nearest thing to it is that of its use.
            let source = if instruction.is_plain_load() && !own(instruction) {
                instruction.users().into_iter().rfind(|&user| own(user)).unwrap_or(instruction)
            } else {
                instruction
            };
            let line = source.location().and_then(|at| at.with_callers().find(is_users));
            instruction.set_location(Some(line.map_or(nowhere, |line| line.inlined_at(nowhere, COLUMN))));
        }
    }
}

/// As it writes PTX, LLVM gives a function's start, and what it merges, a line of the library's macro.
pub fn erase_others(ptx: &str) -> String {
    let lines = ptx.lines().map(|line| match line.strip_prefix("\t.loc\t").and_then(|rest| rest.split_once(' ')) {
        Some((file, _)) if !line.ends_with(&format!(" {COLUMN}")) => format!("\t.loc\t{file} 0 0\n"),
        _ => format!("{line}\n"),
    });
    lines.collect()
}
