//! Writes a finding as rustc would, with the lines of source that it is about.

use std::string::{String, ToString};
use std::{env, format, fs, vec::Vec};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::finding::{Details, Location};

/// A path is relative to the workspace, and a test runs in a package's folder, at or below that.
fn source_line(location: &Location) -> Option<String> {
    let source =
        env::current_dir().ok()?.ancestors().find_map(|folder| fs::read_to_string(folder.join(&location.file)).ok())?;
    let line = source.trim_start_matches('\u{feff}').lines().nth(location.line.checked_sub(1)? as usize)?;
    Some(line.into())
}

/// The bytes of the word that starts at a column.
fn word_at(line: &str, column: u32) -> Option<core::ops::Range<usize>> {
    let (start, first) = line.char_indices().nth(column.checked_sub(1)? as usize)?;
    let len = line[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len() - start);
    Some(start..start + len.max(first.len_utf8()))
}

pub fn render(Details { title, events, notes, help, count, .. }: &Details) -> String {
    let lines: Vec<_> = events.iter().map(|(location, _)| source_line(location)).collect();
    let mut group = Group::with_title(Level::ERROR.primary_title(title));
    for ((location, what), line) in events.iter().zip(&lines) {
        group = if let Some((line, word)) = line.as_ref().and_then(|line| Some((line, word_at(line, location.column)?)))
        {
            let snippet = Snippet::source(line).line_start(location.line as usize).path(&location.file);
            group.element(snippet.annotation(AnnotationKind::Primary.span(word).label(what)))
        } else {
            let origin =
                Origin::path(&location.file).line(location.line as usize).char_column(location.column as usize);
            group.element(origin).element(Level::NOTE.message(what))
        };
    }
    let count = (*count > 1).then(|| format!("this is the first of {count} such accesses"));
    let notes = notes.iter().map(ToString::to_string).chain(count).map(|note| Level::NOTE.message(note));
    Renderer::plain().render(&[group.elements(notes).elements(help.map(|help| Level::HELP.message(help)))])
}
