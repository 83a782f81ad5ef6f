//! Benchmarks. Each prints Markdown tables, which `docs/performance.md` quotes.
#![allow(clippy::cast_precision_loss, reason = "ratios need no more precision")]

pub mod build;
pub mod sass;
pub mod simulator;

fn table_head(columns: &[&str]) {
    println!("\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}
