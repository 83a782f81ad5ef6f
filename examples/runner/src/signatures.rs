//! Catches, with no GPU, a launch whose arguments do not fit its entry.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use threadgrid::Target;

use crate::examples::{self, Size};
use crate::job::{Argument, Entry, Job, Value, Visitor};

struct Signatures {
    examples: String,
    twins: String,
}

pub fn check(examples: &Path, twins: &Path) -> Result<()> {
    let mut signatures = Signatures { examples: fs::read_to_string(examples)?, twins: fs::read_to_string(twins)? };
    examples::visit(Size::Small, Target::Nvidia, &mut signatures)
}

impl Visitor for Signatures {
    fn visit<I: Value, O: Value>(&mut self, job: &Job<'_, I, O>) -> Result<()> {
        compare(&self.examples, &job.entry)?;
        job.twins.iter().try_for_each(|twin| compare(&self.twins, twin))
    }
}

fn compare(ptx: &str, Entry { name, arguments }: &Entry) -> Result<()> {
    let header = Regex::new(&format!(r"\.entry {name}\(([^)]*)\)"))?
        .captures(ptx)
        .with_context(|| format!("no entry {name}"))?;
    let mut declared = vec![];
    for parameter in Regex::new(r" \.[bufs](\d+) [^,\[]*(?:\[(\d+)\])?")?.captures_iter(&header[1]) {
        let count = parameter.get(2).map_or(Ok(1), |count| count.as_str().parse())?;
        declared.push(parameter[1].parse::<usize>()? / 8 * count);
    }
    let fits = |(argument, &size): (&Argument, &usize)| match argument {
        Argument::Input(_) | Argument::Output => size == 8,
        Argument::Value(_, given) => size == *given,
        Argument::TwinLayout(_) => ptx.contains(&format!(".entry {name}_layout(")),
    };
    ensure!(
        arguments.len() == declared.len() && arguments.iter().zip(&declared).all(fits),
        "{name} takes parameters of {declared:?} bytes, which its launch does not pass"
    );
    Ok(())
}
