//! A kernel's cost beside its twin's.
//!
//! A total says little once a compiler unrolls, so loops are compared by their work. The innermost loops that
//! load anything are grouped by the bytes that they load and store in each memory, in lowest terms. A group
//! costs its cheapest loop's instructions for each byte.
#![allow(clippy::cast_precision_loss, reason = "counts of instructions are small")]

use std::collections::BTreeMap;

use crate::sass::Kernel;

const ACCESSES: [&str; 4] = ["LDG", "LDS", "STG", "STS"];

/// Ours over the twin's.
pub struct Cost {
    /// The worst over the twin's groups of loops, or infinity if ours lacks one. With none, that of the totals.
    pub ratio: f64,
    /// Whether the twin has such a loop.
    pub by_loops: bool,
}

impl Cost {
    /// Compares two kernels that do the same.
    #[must_use]
    pub fn of(ours: &Kernel, twin: &Kernel) -> Self {
        let own = loop_costs(ours);
        let ratios = loop_costs(twin).into_iter().map(|(group, cost)| own.get(&group).unwrap_or(&f64::INFINITY) / cost);
        let worst = ratios.reduce(f64::max);
        let totals = ours.instructions.len() as f64 / twin.instructions.len() as f64;
        Self { ratio: worst.unwrap_or(totals), by_loops: worst.is_some() }
    }
}

/// An instruction's name, and then its suffixes.
fn opcode(text: &str) -> Vec<&str> {
    text.split_whitespace().find(|word| !word.starts_with('@')).unwrap_or_default().split('.').collect()
}

fn access_bytes(opcode: &[&str]) -> u32 {
    let widths = [("U8", 1), ("S8", 1), ("U16", 2), ("S16", 2), ("64", 8), ("128", 16)];
    widths.into_iter().find(|(suffix, _)| opcode.contains(suffix)).map_or(4, |(_, bytes)| bytes)
}

fn loop_costs(kernel: &Kernel) -> BTreeMap<[u32; 4], f64> {
    let code: Vec<_> = kernel.addresses.iter().copied().zip(&kernel.instructions).collect();
    // What follows the last exit is subroutines, and copies for warps that have split.
    let end = code.iter().rposition(|(_, text)| opcode(text) == ["EXIT"]).unwrap_or(code.len());
    let backward_branch = |&(at, text): &(u32, &String)| {
        let target = u32::from_str_radix(text.rsplit_once(" 0x")?.1, 16).ok()?;
        (opcode(text)[0] == "BRA" && target < at).then_some(target..=at)
    };
    let loops: Vec<_> = code[..end].iter().filter_map(backward_branch).collect();
    let mut costs = BTreeMap::new();
    for span in &loops {
        let body: Vec<_> = code.iter().filter(|(at, _)| span.contains(at)).map(|(_, text)| opcode(text)).collect();
        let moved = ACCESSES.map(|name| body.iter().filter(|it| it[0] == name).map(|it| access_bytes(it)).sum::<u32>());
        let is_outer =
            loops.iter().any(|inner| inner != span && span.contains(inner.start()) && span.contains(inner.end()));
        if !is_outer && moved[0] + moved[1] > 0 {
            let unit = moved.into_iter().fold(0, num_integer::gcd);
            let cost = costs.entry(moved.map(|bytes| bytes / unit)).or_insert(f64::INFINITY);
            *cost = cost.min(body.len() as f64 / f64::from(moved.iter().sum::<u32>()));
        }
    }
    costs
}
