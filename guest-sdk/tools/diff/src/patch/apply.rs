//! Applies the hunks of one patch to a text in memory.

use super::hunk::{Hunk, Patch};
use super::locate::Search;
use super::options::Options;
use super::reverse::{self, Answer};

#[derive(Default)]
pub struct Outcome {
    pub text: Vec<u8>,
    pub rejected: Vec<Hunk>,
    /// Whether a hunk failed, or needed an offset or fuzz.
    pub mismatch: bool,
    pub skipped: bool,
}

pub fn apply(patch: &mut Patch, text: &[u8], may_reverse: bool, options: &Options) -> Outcome {
    let lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let mut search = Search { lines: &lines, consumed: 0, offset: 0, ignore_blanks: options.ignore_blanks };
    let mut outcome = Outcome::default();
    if may_reverse && patch.hunks.first().is_some_and(|hunk| fits_better_reversed(hunk, &search, options)) {
        let kind = if options.reverse { "Unreversed" } else { "Reversed (or previously applied)" };
        if reverse::ask(&format!("{kind} patch detected!"), options) == Answer::Skip {
            return Outcome { rejected: patch.hunks.clone(), skipped: true, ..outcome };
        }
        patch.reverse();
        outcome.mismatch = true;
    }
    // The net number of lines that earlier hunks added. Messages and rejects number lines as in the new text.
    let mut growth = 0;
    for (number, hunk) in (1..).zip(&patch.hunks) {
        let place = locate(hunk, &search, options);
        let start = place.map_or(hunk.old.start, |(start, _)| start);
        if place.is_some() {
            search.offset = start - hunk.old.start;
        }
        let overwrites = patch.old.absent && start == 1 && !text.is_empty();
        let misordered = place.is_some() && start + hunk.context().0 <= search.consumed;
        if misordered {
            options.say("misordered hunks! output would be garbled");
        }
        let position = start + growth;
        if let Some((_, fuzz)) = place
            && !overwrites
            && !misordered
        {
            splice(hunk, start, &mut search, &mut outcome.text);
            growth += hunk.new.lines.len() as i64 - hunk.old.lines.len() as i64;
            if fuzz != 0 || search.offset != 0 {
                outcome.mismatch = true;
                options.inform(&format!("Hunk #{number} succeeded at {position}{}.", describe(fuzz, search.offset)));
            }
        } else {
            let hint = if endings_differ(hunk, &lines, position) { " (different line endings)" } else { "" };
            options.inform(&format!("Hunk #{number} FAILED at {position}{hint}."));
            let mut rejected = hunk.clone();
            rejected.old.start += growth;
            rejected.new.start += growth;
            outcome.rejected.push(rejected);
            outcome.mismatch = true;
        }
    }
    copy_through(lines.len() as i64, &mut search, &mut outcome.text);
    outcome
}

/// The line where the hunk fits, and the least fuzz that it needs.
fn locate(hunk: &Hunk, search: &Search, options: &Options) -> Option<(i64, i64)> {
    let (leading, trailing) = hunk.context();
    let most = options.fuzz.min(leading.max(trailing) as usize) as i64;
    (0..=most).find_map(|fuzz| Some((search.find(hunk, fuzz)?, fuzz)))
}

fn fits_better_reversed(hunk: &Hunk, search: &Search, options: &Options) -> bool {
    let mut reversed = hunk.clone();
    reversed.reverse();
    let fuzz_of = |hunk| locate(hunk, search, options).map_or(i64::MAX, |(_, fuzz)| fuzz);
    fuzz_of(&reversed) < fuzz_of(hunk)
}

/// Writes the text up to the hunk's last change. Context comes from the file, which may differ from the hunk there.
fn splice(hunk: &Hunk, start: i64, search: &mut Search, text: &mut Vec<u8>) {
    let mut passed = start - 1;
    for (mark, line) in hunk.unified() {
        if mark != b' ' {
            copy_through(passed, search, text);
        }
        if mark == b'+' {
            push_line(text, line);
        } else {
            passed += 1;
        }
        if mark == b'-' {
            search.consumed = passed;
        }
    }
}

fn copy_through(last: i64, search: &mut Search, text: &mut Vec<u8>) {
    for index in search.consumed..last.min(search.lines.len() as i64) {
        push_line(text, search.lines[index as usize]);
    }
    search.consumed = search.consumed.max(last);
}

/// Appends a line, after ending the previous line if need be: only the last line may lack its newline.
fn push_line(text: &mut Vec<u8>, line: &[u8]) {
    if text.last().is_some_and(|&byte| byte != b'\n') {
        text.push(b'\n');
    }
    text.extend_from_slice(line);
}

fn describe(fuzz: i64, offset: i64) -> String {
    let mut text = String::new();
    if fuzz != 0 {
        text += &format!(" with fuzz {fuzz}");
    }
    if offset != 0 {
        text += &format!(" (offset {offset} line{})", if offset == 1 { "" } else { "s" });
    }
    text
}

fn endings_differ(hunk: &Hunk, lines: &[&[u8]], position: i64) -> bool {
    match (hunk.old.lines.first(), lines.get((position - 1).max(0) as usize).or(lines.last())) {
        (Some(wanted), Some(line)) => wanted.text.ends_with(b"\r\n") != line.ends_with(b"\r\n"),
        _ => false,
    }
}
