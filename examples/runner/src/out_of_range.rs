//! Runs each job with one buffer too short at a time. It may trap, but must touch nothing past the end.

use anyhow::Result;
use threadgrid_emulator::{Error, ErrorKind};

use crate::job::{Argument, Job, Visitor, bytes, value};
use crate::module::{Module, Prepared};
use crate::value::Value;

/// Prints whether each launch traps.
pub struct OutOfRange<'a>(pub &'a dyn Module);

impl Visitor for OutOfRange<'_> {
    fn visit<O: Value>(&mut self, job: &Job<'_, O>) -> Result<()> {
        let outputs: Vec<_> = job.outputs.iter().map(|output| bytes(output)).collect();
        for (position, pair) in job.entry.arguments.windows(2).enumerate() {
            let (side, nth, len) = match pair {
                [Argument::Input(nth), Argument::Value(len)] => (0, *nth, len),
                [Argument::Output(nth), Argument::Value(len)] => (1, *nth, len),
                _ => continue,
            };
            let Ok(len) = len[..].try_into().map(usize::from_ne_bytes) else { continue };
            for shorter in [len - 1, len / 2, 0] {
                let (mut buffers, mut arguments) =
                    ([job.inputs.to_vec(), outputs.clone()], job.entry.arguments.clone());
                let whole = buffers[side][nth];
                buffers[side][nth] = &whole[..whole.len() / len * shorter];
                arguments[position + 1] = value(shorter);
                let launch =
                    Prepared::from_parts(self.0, job.entry.name, job.shape, &arguments, &buffers[0], &buffers[1])?;
                let outcome = match launch.launch().and_then(|()| self.0.synchronize()) {
                    Ok(()) => "runs",
                    Err(error) => match error.downcast_ref().map(Error::kind) {
                        Some(ErrorKind::Trap) => "traps",
                        Some(ErrorKind::Hang) => "hangs",
                        _ => return Err(error),
                    },
                };
                println!("{} {outcome} with {shorter} of {len} elements in argument {position}", job.entry.name);
            }
        }
        Ok(())
    }
}
