//! Prints a change as a unified diff with git's headers.

use std::ops::Range;

use super::lines::{self, Edit};
use super::{Change, DiffOptions};
use crate::error::Result;
use crate::object::{Entry, ObjectId};
use crate::store::Store;
use crate::{output, paths};

const LONGEST_HEADING: usize = 80;

pub fn print(store: &Store, change: &Change, options: &DiffOptions) -> Result {
    if change.letter() == 'T' {
        print_sides(store, change, [change.old, None], options)?;
        return print_sides(store, change, [None, change.new], options);
    }
    print_sides(store, change, [change.old, change.new], options)
}

fn print_sides(store: &Store, change: &Change, [old, new]: [Option<Entry>; 2], options: &DiffOptions) -> Result {
    let label =
        |side: usize, path: &str| paths::quote(&format!("{}{}", options.prefixes[side], path.trim_start_matches('/')));
    // With `--no-index`, a missing side is called /dev/null, and the header names the other side twice.
    let old_name = label(0, if old.is_some() { &change.old_path } else { &change.path });
    let new_name = label(1, if new.is_some() { &change.path } else { &change.old_path });
    outln!("diff --git {old_name} {new_name}");
    let mut unchanged_mode = String::new();
    match (old, new) {
        (None, Some(new)) => outln!("new file mode {:o}", new.mode),
        (Some(old), None) => outln!("deleted file mode {:o}", old.mode),
        (Some(old), Some(new)) if old.mode != new.mode => outln!("old mode {:o}\nnew mode {:o}", old.mode, new.mode),
        _ => unchanged_mode.extend(old.map(|old| format!(" {:o}", old.mode))),
    }
    if let Some(similarity) = change.similarity {
        outln!("similarity index {similarity}%");
        outln!("rename from {}\nrename to {}", paths::quote(&change.old_path), paths::quote(&change.path));
    }
    let [old_id, new_id] = [old, new].map(|entry| entry.map_or(ObjectId::ZERO, |entry| entry.id));
    if old_id == new_id {
        return Ok(());
    }
    let digits = if options.full_index { 40 } else { 7 };
    outln!("index {}..{}{unchanged_mode}", old_id.abbreviated(digits), new_id.abbreviated(digits));
    let old_name = old.map_or("/dev/null", |_| &old_name);
    let new_name = new.map_or("/dev/null", |_| &new_name);
    let (old_text, new_text) = (store.content(old)?, store.content(new)?);
    if !options.as_text && (lines::is_binary(&old_text) || lines::is_binary(&new_text)) {
        if options.binary {
            unsupported!("a binary patch (for {})", change.path);
        }
        outln!("Binary files {old_name} and {new_name} differ");
        return Ok(());
    }
    let (old_lines, new_lines) = (lines::split(&old_text), lines::split(&new_text));
    let edits = lines::edits(&old_lines, &new_lines, options.whitespace);
    if !edits.is_empty() {
        // The tab tells `patch` where a name with spaces ends.
        let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
        outln!("--- {old_name}{}\n+++ {new_name}{}", end(old_name), end(new_name));
    }
    for hunk in edits.chunk_by(|a, b| b.old.start - a.old.end <= options.context.saturating_mul(2)) {
        print_hunk(&old_lines, &new_lines, hunk, options.context);
    }
    Ok(())
}

fn print_hunk(old: &[&[u8]], new: &[&[u8]], edits: &[Edit], context: usize) {
    let (first, last) = (&edits[0], &edits[edits.len() - 1]);
    let before = context.min(first.old.start).min(first.new.start);
    let after = context.min(old.len() - last.old.end).min(new.len() - last.new.end);
    let old_range = first.old.start - before..last.old.end + after;
    let new_range = first.new.start - before..last.new.end + after;
    out!("@@ -{} +{} @@", format_range(&old_range), format_range(&new_range));
    if let Some(heading) = old[..old_range.start].iter().rev().find_map(|line| heading(line)) {
        out!(" ");
        output::write(heading);
    }
    outln!();
    let mut next = new_range.start;
    for edit in edits {
        print_lines(b" ", &new[next..edit.new.start]);
        print_lines(b"-", &old[edit.old.clone()]);
        print_lines(b"+", &new[edit.new.clone()]);
        next = edit.new.end;
    }
    print_lines(b" ", &new[next..new_range.end]);
}

/// Returns the start of a line for a hunk's heading, if the line looks like the start of a definition.
fn heading(line: &[u8]) -> Option<&[u8]> {
    if !matches!(line.first()?, b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$') {
        return None;
    }
    let start = line[..line.len().min(LONGEST_HEADING)].trim_ascii_end();
    Some(start.utf8_chunks().next()?.valid().as_bytes())
}

fn format_range(range: &Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => format!("{}", range.start + 1),
        length => format!("{},{length}", range.start + 1),
    }
}

fn print_lines(sign: &[u8], lines: &[&[u8]]) {
    for line in lines {
        output::write(sign);
        output::write(line);
        if !line.ends_with(b"\n") {
            outln!("\n\\ No newline at end of file");
        }
    }
}
