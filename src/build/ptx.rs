//! Checks the PTX that rustc wrote, drops what nothing uses, and adds the directives that rustc cannot.

use std::collections::{BTreeMap, BTreeSet};
use std::string::String;
use std::{format, vec, vec::Vec};

use super::Error;
use crate::backend::MAX_STATIC_SHARED_BYTES;

/// An entry asks for a directive with a comment that starts like this.
const DIRECTIVE: &str = "// threadgrid directive: ";
const FROM_THE_DRIVER: [&str; 4] = ["vprintf", "__assertfail", "malloc", "free"];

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

    fn static_shared_bytes(&self) -> Option<usize> {
        let (_, size) = self.text.split_once('[').filter(|_| self.has(".shared"))?;
        Some(size.split(']').next()?.parse::<usize>().ok()?.next_multiple_of(16))
    }
}

pub fn finish(ptx: &str) -> Result<String, Error> {
    let items = items(ptx);
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for item in &items {
        by_name.entry(item.name.unwrap_or_default()).or_default().push(item);
    }
    let entries: Vec<_> = items.iter().filter(|item| item.has(".entry")).filter_map(|item| item.name).collect();
    if entries.is_empty() {
        return Err(super::no_kernels());
    }
    for entry in entries {
        check_entry(entry, &reached_from(vec![entry], &by_name), &by_name)?;
    }

    // An unoptimised build leaves all of `core` in, and `ptxas` would take minutes over it.
    let used =
        reached_from(items.iter().filter(|item| item.has(".visible")).filter_map(|item| item.name).collect(), &by_name);
    let kept = items.iter().filter(|item| item.name.is_none_or(|name| used.contains(name)));
    let missing = kept.clone().filter(|item| item.has(".extern") && !item.has(".shared")).filter_map(|item| item.name);
    let missing: Vec<_> = missing.filter(|name| !FROM_THE_DRIVER.contains(name)).collect();
    if !missing.is_empty() {
        return Err(super::unresolved(&missing));
    }
    kept.map(with_directives).collect()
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

fn check_entry(entry: &str, reached: &BTreeSet<&str>, by_name: &ByName<'_>) -> Result<(), Error> {
    let mut bytes = 0;
    for name in reached {
        match by_name[name].iter().filter_map(|item| item.static_shared_bytes()).collect::<Vec<_>>()[..] {
            [] => {}
            [array] => bytes += array,
            _ => {
                return Err(Error::new(
                    format!(
                        "in kernel `{entry}`, one macro call declares two identical `shared!` arrays in one function"
                    ),
                    "they cannot be told apart: put each in a function of its own, or spell their lengths differently",
                ));
            }
        }
    }
    if bytes <= MAX_STATIC_SHARED_BYTES { Ok(()) } else { Err(super::too_much_shared(entry, bytes)) }
}

fn with_directives(item: &Item<'_>) -> Result<String, Error> {
    let directives: BTreeSet<_> = item.text.lines().filter_map(|line| line.trim().strip_prefix(DIRECTIVE)).collect();
    if directives.is_empty() {
        return Ok(item.text.into());
    }
    // The kernel has dropped its own check of the shape, so a directive must never get lost.
    let (header, body) = item.text.split_once("\n{").filter(|_| item.has(".entry")).ok_or_else(|| {
        Error::new(
            format!("a launch shape ended up outside a kernel, in {:?}", item.name),
            "please report this as a bug",
        )
    })?;
    Ok(format!("{header}\n{}\n{{{body}", Vec::from_iter(directives).join("\n")))
}
