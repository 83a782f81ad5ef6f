//! Compares jobs with their references, and prints a row for each.

use anyhow::{Result, ensure};
use threadgrid::Target;

use crate::job::{Entry, Job, Visitor};
use crate::module::{Module, Prepared};
use crate::value::Value;

const COLUMN: usize = 20;

#[derive(Clone, Copy)]
pub enum Device<'a> {
    Sim(Target),
    Module(&'a dyn Module),
}

pub struct Check<'a> {
    /// A column for each.
    devices: &'a [(&'a str, Device<'a>)],
    twins: bool,
    failures: Vec<String>,
}

impl<'a> Check<'a> {
    /// Checks each job that `visit` gives: its own entry, or else its twins.
    pub fn all(
        devices: &'a [(&'a str, Device<'a>)],
        twins: bool,
        visit: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        print_row(["kernel", "threads", "outputs"].map(String::from), devices.iter().map(|(heading, _)| *heading));
        let mut check = Self { devices, twins, failures: Vec::new() };
        visit(&mut check)?;
        ensure!(check.failures.is_empty(), "some kernels failed:\n{}", check.failures.join("\n"));
        Ok(())
    }

    fn verdict<O: Value>(
        &mut self,
        job: &Job<'_, O>,
        entry: &Entry,
        device: Device<'_>,
        expected: &[O],
    ) -> &'static str {
        let output = match device {
            Device::Sim(target) if !job.needs_clusters() || target == Target::Nvidia => job.simulate(target),
            Device::Module(module) if !job.needs_clusters() || module.has_clusters() => {
                Prepared::new(module, job, entry).and_then(|launch| launch.run())
            }
            _ => return "skipped: no clusters",
        };
        let (verdict, details) = match output.map(|output| job.tolerance.difference(&output, expected)) {
            Ok(None) => return "right",
            Ok(Some(difference)) => ("WRONG", format!("{} is {difference}", entry.name)),
            Err(error) => ("FAILED", format!("{error:#}")),
        };
        self.failures.push(details);
        verdict
    }
}

fn print_row<'a>([name, threads, outputs]: [String; 3], cells: impl Iterator<Item = &'a str>) {
    let cells: Vec<_> = cells.map(|cell| format!("{cell:COLUMN$}")).collect();
    println!("{name:<18} {threads:>8} {outputs:>8}  {}", cells.join("  ").trim_end());
}

impl Visitor for Check<'_> {
    fn visit<O: Value>(&mut self, job: &Job<'_, O>) -> Result<()> {
        let expected = (job.reference)();
        for entry in if self.twins { &job.twins } else { std::slice::from_ref(&job.entry) } {
            let verdicts = self.devices.iter().map(|&(_, device)| self.verdict(job, entry, device, &expected));
            print_row([entry.name.into(), job.shape.threads().to_string(), expected.len().to_string()], verdicts);
        }
        Ok(())
    }
}
