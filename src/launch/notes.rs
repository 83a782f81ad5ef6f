//! What `kernel!` and the builder say about each entry, in comments within its PTX.

use std::collections::BTreeMap;
use std::string::String;

#[derive(Clone, Copy, Default)]
pub struct Notes {
    pub signature: Option<u64>,
    /// Of its `shared!` arrays.
    pub shared_bytes: Option<usize>,
    /// What the host must ask for. It is `None` if the entry recurses, or is not the builder's.
    pub stack_bytes: Option<usize>,
}

/// For each entry, by its name.
pub fn read(ptx: &str) -> BTreeMap<String, Notes> {
    let mut entries = BTreeMap::<String, Notes>::new();
    let mut current = None;
    for line in ptx.lines() {
        if let Some(header) = line.trim_start_matches(".visible ").strip_prefix(".entry ") {
            current = Some(entries.entry(header.split('(').next().unwrap_or(header).trim().into()).or_default());
        } else if let Some(note) = line.trim().strip_prefix("// threadgrid ")
            && let Some(notes) = &mut current
        {
            match note.split_once(": ") {
                Some(("signature", value)) => notes.signature = value.parse().ok(),
                Some(("shared bytes", value)) => notes.shared_bytes = value.parse().ok(),
                Some(("stack bytes", value)) => notes.stack_bytes = value.parse().ok(),
                _ => {}
            }
        }
    }
    entries
}
