//! Expands `{a,b}` and `{1..9}`. As in bash, this works on a word's source, before anything else is expanded.

use std::ops::Range;

use bstr::{BString, ByteSlice};

use crate::stop::{Flow, failure};

/// The most words that an expansion may make. More would not fit into a module's memory.
const MAX_WORDS: u64 = 50_000_000;

struct Source<'a> {
    text: &'a [u8],
    /// For each byte, whether it is unquoted text.
    unquoted: &'a [bool],
}

/// Expands the braces in `text`, and returns the source of each resulting word.
pub(super) fn expand(text: &[u8], unquoted: &[bool]) -> Flow<Vec<BString>> {
    Source { text, unquoted }.expand(0..text.len())
}

fn check_count(count: u64) -> Flow<()> {
    if count > MAX_WORDS { Err(failure(format!("brace expansion: more than {MAX_WORDS} words"))) } else { Ok(()) }
}

impl Source<'_> {
    fn expand(&self, range: Range<usize>) -> Flow<Vec<BString>> {
        for open in range.clone().filter(|place| self.unquoted[*place] && self.text[*place] == b'{') {
            let Some((items, close)) = self.group(open, range.end)? else { continue };
            let (before, endings) = (&self.text[range.start..open], self.expand(close + 1..range.end)?);
            check_count(items.len() as u64 * endings.len() as u64)?;
            let words =
                items.iter().flat_map(|item| endings.iter().map(|ending| [before, item, ending].concat().into()));
            return Ok(words.collect());
        }
        Ok(vec![self.text[range].into()])
    }

    /// Returns the items of the braces that open at `open`, and the index of the closing brace.
    fn group(&self, open: usize, end: usize) -> Flow<Option<(Vec<BString>, usize)>> {
        let (mut depth, mut bounds) = (0, vec![open]);
        for place in (open + 1..end).filter(|place| self.unquoted[*place]) {
            match self.text[place] {
                b'{' => depth += 1,
                b'}' if depth > 0 => depth -= 1,
                b',' if depth == 0 => bounds.push(place),
                b'}' if bounds.len() == 1 => {
                    return Ok(sequence(&self.text[open + 1..place].to_str_lossy())?.map(|items| (items, place)));
                }
                b'}' => {
                    bounds.push(place);
                    let mut items = Vec::new();
                    for pair in bounds.windows(2) {
                        items.extend(self.expand(pair[0] + 1..pair[1])?);
                    }
                    return Ok(Some((items, place)));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

/// Returns the items of `first..last` or `first..last..step`, or `None` if the text is not such a sequence.
fn sequence(text: &str) -> Flow<Option<Vec<BString>>> {
    let (first, last, step) = match Vec::from_iter(text.split(".."))[..] {
        [first, last] => (first, last, Ok(1)),
        [first, last, step] => (first, last, step.parse::<i64>()),
        _ => return Ok(None),
    };
    let Ok(step) = step else { return Ok(None) };
    if let (Ok(from), Ok(to)) = (first.parse(), last.parse()) {
        let is_padded = |text: &str| matches!(text.trim_start_matches('-').as_bytes(), [b'0', _, ..]);
        let width = if is_padded(first) || is_padded(last) { first.len().max(last.len()) } else { 0 };
        return Ok(Some(steps(from, to, step)?.map(|number| format!("{number:0width$}").into()).collect()));
    }
    match (first.as_bytes(), last.as_bytes()) {
        (&[from], &[to]) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
            Ok(Some(steps(from.into(), to.into(), step)?.map(|code| vec![code as u8].into()).collect()))
        }
        _ => Ok(None),
    }
}

/// Counts up or down from `from` to `to`. The step's sign is ignored.
fn steps(from: i64, to: i64, step: i64) -> Flow<impl Iterator<Item = i64>> {
    let step = step.unsigned_abs().max(1);
    let last = from.abs_diff(to) / step;
    check_count(last)?;
    Ok((0..=last).map(move |count| match from <= to {
        true => from.wrapping_add_unsigned(count * step),
        false => from.wrapping_sub_unsigned(count * step),
    }))
}
