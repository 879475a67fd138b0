//! Splits two texts into lines and lists the changes between them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use regex_lite::Regex;

use crate::align;
use crate::options::{IgnoreSpace, Options};

/// Lines of the old text that are replaced by lines of the new text. One of the two ranges may be empty.
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Whether `-B` or `-I` covers every line of the change.
    pub is_ignored: bool,
}

pub struct Diff<'a> {
    pub old: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
    pub changes: Vec<Change>,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8], options: &Options) -> Self {
        let [old, new] = [old, new].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());

        // Skip the common prefix and suffix, except for a margin that a change may slide into.
        let prefix = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let start = prefix.saturating_sub(options.context);
        let suffix = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
        let suffix = suffix.saturating_sub(options.context);

        let mut ids = HashMap::new();
        let [old_ids, new_ids] = [&old, &new].map(|lines| {
            let intern = |&line| {
                let next = ids.len();
                *ids.entry(normalize(line, options)).or_insert(next)
            };
            lines[start..lines.len() - suffix].iter().map(intern).collect::<Vec<_>>()
        });
        let [deleted, inserted] = align::changed_lines(&old_ids, &new_ids, options.minimal);

        let mut changes = Vec::new();
        let (mut x, mut y) = (0, 0);
        while x < deleted.len() || y < inserted.len() {
            let (x_end, y_end) = (align::run_end(&deleted, x), align::run_end(&inserted, y));
            if x_end > x || y_end > y {
                let (old_range, new_range) = (start + x..start + x_end, start + y..start + y_end);
                let mut lines = old[old_range.clone()].iter().chain(&new[new_range.clone()]);
                let is_ignored = lines.all(|line| is_ignorable(line, options));
                changes.push(Change { old: old_range, new: new_range, is_ignored });
            }
            (x, y) = (x_end + 1, y_end + 1);
        }
        Self { old, new, changes }
    }
}

pub fn ignores_anything(options: &Options) -> bool {
    options.ignore_case
        || options.ignore_space != IgnoreSpace::None
        || options.ignore_blank_lines
        || options.strip_trailing_cr
        || !options.ignore_patterns.is_empty()
}

pub fn strip_trailing_cr(text: &[u8]) -> Vec<u8> {
    (0..text.len()).filter(|&index| !text[index..].starts_with(b"\r\n")).map(|index| text[index]).collect()
}

pub fn without_newline(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}

pub fn matches_any(patterns: &[Regex], line: &[u8]) -> bool {
    patterns.iter().any(|pattern| pattern.is_match(&String::from_utf8_lossy(without_newline(line))))
}

/// Whether a byte is white space. Unlike Rust's `is_ascii_whitespace`, this includes the vertical tab.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn is_ignorable(line: &[u8], options: &Options) -> bool {
    let is_blank = options.ignore_blank_lines && without_newline(&normalize(line, options)).is_empty();
    is_blank || matches_any(&options.ignore_patterns, line)
}

/// The line without whatever the options ignore.
fn normalize<'a>(line: &'a [u8], options: &Options) -> Cow<'a, [u8]> {
    let mut key = Cow::Borrowed(line);
    if options.ignore_space != IgnoreSpace::None {
        let length = line.iter().rposition(|&byte| !is_space(byte)).map_or(0, |last| last + 1);
        key = Cow::Borrowed(&line[..length]);
    }
    if options.ignore_space == IgnoreSpace::All {
        key.to_mut().retain(|&byte| !is_space(byte));
    } else if options.ignore_space == IgnoreSpace::Amount {
        key = key.iter().map(|&byte| if is_space(byte) { b' ' } else { byte }).collect();
        key.to_mut().dedup_by(|a, b| *a == b' ' && *b == b' ');
    }
    if options.ignore_case {
        key.to_mut().make_ascii_lowercase();
    }
    key
}
