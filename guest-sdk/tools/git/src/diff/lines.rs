//! Which lines differ between two texts.

use std::borrow::Cow;
use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput};

/// The old lines that were replaced, and the new lines that replaced them.
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Whitespace {
    #[default]
    Exact,
    IgnoreAtEnd,
    IgnoreAmount,
    IgnoreAll,
}

impl Whitespace {
    fn normalize(self, line: &[u8]) -> Cow<'_, [u8]> {
        match self {
            Whitespace::Exact => line.into(),
            Whitespace::IgnoreAtEnd => line.trim_ascii_end().into(),
            Whitespace::IgnoreAll => line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect(),
            Whitespace::IgnoreAmount => {
                let spaced =
                    line.trim_ascii_end().iter().map(|&byte| if byte.is_ascii_whitespace() { b' ' } else { byte });
                let mut line: Vec<u8> = spaced.collect();
                line.dedup_by(|a, b| *a == b' ' && *b == b' ');
                line.into()
            }
        }
    }
}

pub fn is_binary(data: &[u8]) -> bool {
    data[..data.len().min(8000)].contains(&0)
}

/// The lines, each with its newline if it has one.
pub fn split(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

pub fn edits(old: &[&[u8]], new: &[&[u8]], whitespace: Whitespace) -> Vec<Edit> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().map(|line| whitespace.normalize(line)));
    input.update_after(new.iter().map(|line| whitespace.normalize(line)));
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Edit { old: widen(hunk.before), new: widen(hunk.after) }).collect()
}

/// Describes the whitespace errors of a line, given without its newline. The result is empty if there are none.
pub fn whitespace_faults(line: &[u8]) -> String {
    let text = line.trim_ascii_end();
    let indent = &text[..text.len() - text.trim_ascii_start().len()];
    let mut faults = Vec::new();
    if text.len() < line.len() {
        faults.push("trailing whitespace");
    }
    if indent.windows(2).any(|pair| pair == b" \t") {
        faults.push("space before tab in indent");
    }
    faults.join(", ")
}
