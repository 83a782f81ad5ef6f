//! Tells a host what each entry needs, in comments at the top of its body.
//!
//! `ptxas` sizes a stack from direct calls alone. Where an entry calls through a pointer, as all formatting does, the
//! host must ask for more. Any function that the entry reaches may be the target, so the size allows for the deepest
//! chain of direct calls several times over. There is no bound for a cycle of direct calls, nor for a pointer's target
//! that calls through a pointer itself, unless that is formatting.

use std::collections::BTreeMap;

use crate::ptx::{ByName, Item, by_name, is_part, items, reached_from, shared_bytes, words};

/// Ample for all of `core`'s formatting, in which calls through pointers nest deeply but have small frames.
const LEAST_STACK_BYTES: u64 = 16 << 10;
/// For the registers that a call saves, which only `ptxas` knows.
const SAVED_BYTES: u64 = 256;
const NESTED_POINTER_CALLS: u64 = 3;

/// Of a function, with all that it calls directly.
#[derive(Clone, Copy, Default)]
struct Needs {
    stack_bytes: u64,
    /// Other than to format text.
    calls_pointer: bool,
}

/// `core`'s panics call each other in a circle on paper, and trap long before they could.
fn is_panic(item: &Item<'_>) -> bool {
    let is_cores = item.name.is_some_and(|name| name.contains("4core") || name.contains("rust_begin_unwind"));
    is_cores && item.header().contains(".noreturn")
}

struct Depths<'a> {
    by_name: &'a ByName<'a>,
    /// A function is `None` while its callees are being visited, and for good if it reaches a cycle.
    known: BTreeMap<&'a str, Option<Needs>>,
}

impl<'a> Depths<'a> {
    /// The functions and variables that an item's body names: in its calls, or else anywhere but there.
    fn named_by(&self, name: &str, in_calls: bool) -> Vec<&'a str> {
        let is_call = |line: &str| words(line).any(|word| word == "call" || word == "call.uni");
        let bodies = self.by_name[name].iter().filter_map(|item| Some(item.text.split_once(['{', '='])?.1));
        let lines = bodies.flat_map(str::lines).filter(|line| is_call(line) == in_calls);
        lines.flat_map(words).filter(|word| is_part(word, self.by_name)).collect()
    }

    fn of(&mut self, name: &'a str) -> Option<Needs> {
        if let Some(&known) = self.known.get(name) {
            return known;
        }
        let items = &self.by_name[name];
        self.known.insert(name, None);
        let own =
            Needs { stack_bytes: 0, calls_pointer: items.iter().any(|item| item.text.contains(".callprototype")) };
        let callees = self.named_by(name, true).into_iter().try_fold(own, |all, callee| {
            let Needs { stack_bytes, calls_pointer } = self.of(callee)?;
            Some(Needs {
                stack_bytes: stack_bytes.max(all.stack_bytes),
                calls_pointer: calls_pointer | all.calls_pointer,
            })
        });
        let needs = callees.map(|Needs { stack_bytes, calls_pointer }| Needs {
            stack_bytes: stack_bytes + SAVED_BYTES + items.iter().map(|item| item.array_bytes(".local")).sum::<u64>(),
            calls_pointer: calls_pointer && !name.contains("3fmt") && !name.contains("5nvptx5print"),
        });
        self.known.insert(name, needs);
        needs
    }

    /// What a host must ask for: zero if nothing, and `None` if there is no bound.
    fn stack_bytes(&mut self, entry: &'a str) -> Option<u64> {
        let (reached, own) = (reached_from(vec![entry], self.by_name), self.of(entry)?);
        if !reached.iter().flat_map(|name| &self.by_name[name]).any(|item| item.text.contains(".callprototype")) {
            return Some(0);
        }
        let mut deepest = 0;
        for target in reached.into_iter().flat_map(|name| self.named_by(name, false)).collect::<Vec<_>>() {
            deepest = deepest.max(self.of(target).filter(|needs| !needs.calls_pointer)?.stack_bytes);
        }
        Some((own.stack_bytes + NESTED_POINTER_CALLS * deepest).max(LEAST_STACK_BYTES).next_multiple_of(16))
    }
}

pub fn add(ptx: &str) -> String {
    let items = items(ptx);
    let by_name = &by_name(&items);
    let mut depths = Depths { by_name, known: BTreeMap::new() };
    // Their own frames are within the least stack, and what they call through pointers is counted as any target is.
    for name in items.iter().filter(|item| is_panic(item)).filter_map(|item| item.name) {
        depths.known.insert(name, Some(Needs::default()));
    }
    let mut annotated = String::with_capacity(ptx.len());
    for item @ Item { text, name } in &items {
        let (header, body) = text.split_at(item.header().len());
        annotated += header;
        match (name, body.strip_prefix("\n{")) {
            (Some(name), Some(body)) if item.has(".entry") => {
                let stack = depths.stack_bytes(name).map_or("unbounded".into(), |bytes| bytes.to_string());
                let shared = shared_bytes(name, by_name);
                let notes = format!("\n\t// threadgrid shared bytes: {shared}\n\t// threadgrid stack bytes: {stack}");
                annotated.extend(["\n{", &notes, body]);
            }
            _ => annotated += body,
        }
    }
    annotated
}
