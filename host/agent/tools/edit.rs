//! The tool `edit`: finding the text that a model means, and saying where to look when it is not there.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Tool;
use crate::common::text;
use crate::journal::TurnRules;

const MAX_SHOWN_LINES: usize = 30;
const MAX_SHOWN_LINE_BYTES: usize = 400;
/// Bounds the search for the nearest lines.
const MAX_SEARCHED_LINES: usize = 50_000;

/// Replaces the text `old`, which must occur exactly once in the file, by `new`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Edit {
    pub path: String,
    old: String,
    new: String,
    /// Replace every occurrence.
    replace_all: Option<bool>,
}

impl Tool for Edit {
    const NAME: &'static str = "edit";
}

pub(in crate::agent) struct Edited {
    pub text: String,
    /// What the model is told.
    pub report: String,
}

impl Edit {
    /// Returns the edited text of a file, or tells the model why the edit does not apply.
    ///
    /// Line ends in `old` and `new` stand for whichever kind the file has. `max_bytes` bounds a `replace_all`.
    pub(in crate::agent) fn apply(&self, file: &str, rules: TurnRules, max_bytes: usize) -> Result<Edited, String> {
        if self.old.is_empty() {
            return Err("`old` is empty. To make a file, use `write`.".into());
        }
        let line_end = if file.contains("\r\n") { "\r\n" } else { "\n" };
        let new = with_line_ends(&self.new, line_end);
        let adapted_old = with_line_ends(&self.old, line_end);
        let mut old = if file.contains(&adapted_old) { &adapted_old } else { self.old.as_str() };
        if rules.edits_ignore_spacing() && !file.contains(old) {
            old = without_stray_space(file, old);
        }
        match (file.find(old), file.rfind(old)) {
            (Some(first), Some(last)) if first == last => {
                Ok(Edited { text: file.replacen(old, &new, 1), report: format!("At line {}.", line_at(file, first)) })
            }
            (Some(_), Some(_)) if self.replace_all == Some(true) && rules.honours_replace_all() => {
                let count = file.matches(old).count();
                if count.saturating_mul(new.len()) > max_bytes {
                    return Err(format!("`old` occurs {count} times, so the file would grow too large."));
                }
                Ok(Edited { text: file.replace(old, &new), report: format!("In {}.", text::counted(count, "place")) })
            }
            (Some(first), Some(last)) => {
                Err(occurs_twice(line_at(file, first), line_at(file, last)) + " Or set `replace_all`.")
            }
            _ if !rules.edits_ignore_spacing() => Err(nearest_lines(file, old)),
            _ => replace_ignoring_spacing(file, old, &new, line_end),
        }
    }
}

fn with_line_ends(text: &str, line_end: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', line_end)
}

/// Drops the trailing space of `old`, if what remains is the end of one of the file's lines.
///
/// Part of one line says nothing about indentation, so it is not matched as whole lines are.
fn without_stray_space<'a>(file: &str, old: &'a str) -> &'a str {
    let trimmed = old.trim_end_matches([' ', '\t']);
    let is_part_of_line = !trimmed.is_empty() && !trimmed.contains('\n') && !trimmed.starts_with([' ', '\t']);
    if is_part_of_line && file.lines().any(|line| line.ends_with(trimmed)) { trimmed } else { old }
}

/// The number, from 1, of the line that has this byte.
fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

fn occurs_twice(first: usize, last: usize) -> String {
    format!(
        "`old` occurs more than once, first on line {first} and last on line {last}. \
         Include more of the text around it."
    )
}

/// Replaces the one run of whole lines that differs from `old` only in indentation and trailing space.
fn replace_ignoring_spacing(file: &str, old: &str, new: &str, line_end: &str) -> Result<Edited, String> {
    let trimmed_file = with_trimmed_lines(file);
    let trimmed_old = with_trimmed_lines(old);
    let (Some(first), Some(last)) = (trimmed_file.find(&trimmed_old), trimmed_file.rfind(&trimmed_old)) else {
        return Err(nearest_lines(file, old));
    };
    let first_line = line_at(&trimmed_file, first);
    let last_match_line = line_at(&trimmed_file, last);
    if first_line != last_match_line {
        return Err(occurs_twice(first_line, last_match_line));
    }
    if old.trim().is_empty() {
        return Err(nearest_lines(file, old));
    }
    let lines = Vec::from_iter(file.split_inclusive('\n'));
    let (before, rest) = lines.split_at(first_line - 1);
    let (found, after) = rest.split_at(old.lines().count());
    let Some(new_lines) = reindented(&Vec::from_iter(old.lines()), found, new) else {
        return Err(nearest_lines(file, old));
    };
    let mut replacement = new_lines.join(line_end);
    if !new_lines.is_empty() && found.last().is_some_and(|line| line.ends_with('\n')) {
        replacement += line_end;
    }
    let report = format!(
        "`old` differed from the file in spacing, so `new` was indented to match:\n{}",
        numbered(first_line, new_lines.iter().map(String::as_str))
    );
    Ok(Edited { text: [before.concat(), replacement, after.concat()].concat(), report })
}

/// A text with each line trimmed and between line breaks, so that a search for one such text matches only whole lines.
fn with_trimmed_lines(text: &str) -> String {
    String::from_iter(text.lines().flat_map(|line| ["\n", line.trim()])) + "\n"
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// The lines of `new`, with their indentation changed in the way that turns `old` into the file's lines, `found`.
///
/// Returns `None` if that would be a guess.
fn reindented(old: &[&str], found: &[&str], new: &str) -> Option<Vec<String>> {
    // Each indentation that the model wrote, and what the file has in its place.
    let mut indents: Vec<(&str, &str)> = Vec::new();
    for (written, real) in old.iter().zip(found).filter(|(line, _)| !line.trim().is_empty()) {
        let pair = (indent_of(written), indent_of(real));
        match indents.iter().find(|(known, _)| *known == pair.0) {
            Some(known) if *known == pair => {}
            Some(_) => return reindented_line_by_line(old, found, new),
            None => indents.push(pair),
        }
    }
    let reindent = |line: &str| {
        if line.trim().is_empty() {
            return Some(String::new());
        }
        Some(real_indent(indent_of(line), &indents)? + line.trim_start())
    };
    new.lines().map(reindent).collect()
}

/// What an indentation that the model wrote stands for in the file, given the pairs that are known.
fn real_indent(written: &str, known: &[(&str, &str)]) -> Option<String> {
    if let Some((_, real)) = known.iter().find(|(known, _)| *known == written) {
        return Some((*real).into());
    }
    let all = |holds: &dyn Fn(&str, &str) -> bool| known.iter().all(|(written, real)| holds(written, real));
    let (first_written, first_real) = *known.first()?;
    // The model may have left out the indentation that all lines share, or added some.
    if let Some(margin) = first_real.strip_suffix(first_written)
        && all(&|written, real| real.strip_suffix(written) == Some(margin))
        && !(margin.contains('\t') && written.contains(' '))
    {
        return Some(format!("{margin}{written}"));
    }
    if let Some(margin) = first_written.strip_suffix(first_real)
        && all(&|written, real| written.strip_suffix(real) == Some(margin))
    {
        return written.strip_prefix(margin).map(String::from);
    }
    // Or it has used another unit, such as four spaces for a tab.
    let (unit_written, unit_real) = *known.iter().find(|(written, real)| !written.is_empty() && !real.is_empty())?;
    let scaled = |written: &str| {
        let length = written.len() * unit_real.len();
        let character = unit_real.get(..1)?;
        length.is_multiple_of(unit_written.len()).then(|| character.repeat(length / unit_written.len()))
    };
    if all(&|written, real| scaled(written).as_deref() == Some(real)) { scaled(written) } else { None }
}

/// Gives each line of `new` the indentation of the line that it replaces, for an `old` whose own indentation says
/// nothing.
///
/// Returns `None` unless `new` has as many lines as `old`, indented alike.
fn reindented_line_by_line(old: &[&str], found: &[&str], new: &str) -> Option<Vec<String>> {
    if !new.lines().map(indent_of).eq(old.iter().map(|line| indent_of(line))) {
        return None;
    }
    let reindent = |(line, real): (&str, &&str)| format!("{}{}", indent_of(real.trim_end()), line.trim_start());
    Some(new.lines().zip(found).map(reindent).collect())
}

/// Says that `old` is not in the file, and shows the lines that are most like it.
fn nearest_lines(file: &str, old: &str) -> String {
    let lines = Vec::from_iter(file.lines().take(MAX_SEARCHED_LINES));
    let wanted = Vec::from_iter(old.lines().map(str::trim).take(MAX_SHOWN_LINES));
    let cause = match wanted.iter().find(|line| !file.contains(**line)) {
        Some(absent) => format!("There is no `{}`", text::one_line(absent, 200)),
        None => "Its spacing or order of lines differs".into(),
    };
    let mut report = format!("`old` does not occur in the file. {cause}.");
    if let Some(start) = likeliest_start(&lines, &wanted) {
        let first = start.saturating_sub(1);
        let shown = numbered(first + 1, lines[first..].iter().copied().take(wanted.len() + 2));
        report += &format!(" The nearest lines are:\n{shown}");
    }
    report
}

/// The index in `lines` at which `wanted` most likely starts.
///
/// That is where the most text matches line for line. If no line matches, the longest of `wanted` is aligned with the
/// line that is most like it.
fn likeliest_start(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    /// Shorter lines, such as `}`, are everywhere.
    const SHORTEST_EVIDENCE: usize = 4;
    let mut votes = HashMap::<usize, usize>::new();
    for (index, line) in lines.iter().map(|line| line.trim()).enumerate() {
        for (offset, wanted_line) in wanted.iter().enumerate() {
            if wanted_line.len() >= SHORTEST_EVIDENCE && *wanted_line == line {
                *votes.entry(index.saturating_sub(offset)).or_default() += line.len();
            }
        }
    }
    if let Some((start, _)) = votes.into_iter().max_by_key(|(start, votes)| (*votes, std::cmp::Reverse(*start))) {
        return Some(start);
    }
    let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.len())?;
    let likeness = |line: &&str| strsim::sorensen_dice(start_of(line), start_of(longest));
    let (index, best) = lines.iter().map(likeness).enumerate().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    (best > 0.0).then_some(index.saturating_sub(offset))
}

fn start_of(line: &str) -> &str {
    &line[..line.floor_char_boundary(MAX_SHOWN_LINE_BYTES)]
}

fn numbered<'a>(first: usize, lines: impl Iterator<Item = &'a str>) -> String {
    let shown = (first..).zip(lines).take(MAX_SHOWN_LINES);
    Vec::from_iter(shown.map(|(number, line)| format!("{number}|{}", start_of(line)))).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(file: &str, old: &str, new: &str) -> Result<String, String> {
        let edit = Edit { path: String::new(), old: old.into(), new: new.into(), replace_all: None };
        edit.apply(file, TurnRules::CURRENT, usize::MAX).map(|edited| edited.text)
    }

    #[test]
    fn new_is_indented_as_the_file_is_wherever_old_was_not() {
        let file = "def f():\n    if a:  \n        b()\n    return 1\n";
        let expected = "def f():\n    if a:\n        if c:\n            b()\n    return 1\n";
        for (old, new) in [
            ("if a:\n    b()", "if a:\n    if c:\n        b()"),
            ("    if a:\n        b()\n", "    if a:\n        if c:\n            b()\n"),
            ("      if a:\n          b()", "      if a:\n          if c:\n              b()"),
            ("\tif a:\n\t\tb()", "\tif a:\n\t\tif c:\n\t\t\tb()"),
        ] {
            assert_eq!(edit(file, old, new).unwrap(), expected, "{old:?}");
        }
        assert_eq!(edit("a {\r\n\tb\r\n}", "a {\n    b\n}", "a {\n        c\n}").unwrap(), "a {\r\n\t\tc\r\n}");
        assert_eq!(edit(file, "if a:\nb()", "if z:\ny()").unwrap(), "def f():\n    if z:\n        y()\n    return 1\n");
        assert_eq!(edit("    x = 1\n", "x = 1 ", "x = 1\n    z = 3").unwrap(), "    x = 1\n    z = 3\n");
        assert_eq!(edit(file, "if a:\n    b()\n", "").unwrap(), "def f():\n    return 1\n");
    }

    #[test]
    fn an_edit_that_would_be_a_guess_is_refused() {
        let file = "if a:\n    b()\nwhile c:\n    if a:\n        b()\n";
        assert!(edit(file, "if a:\n  b()", "x").unwrap_err().contains("first on line 1 and last on line 4"));
        assert!(edit(file, "while c:\nif a:", "while c:\nd()\nif a:").unwrap_err().contains("3|while c:\n4|    if a:"));
    }

    #[test]
    fn the_nearest_lines_are_shown() {
        let file = String::from_iter((1..=50).map(|number| format!("value_{number} = {}\n", number * 7)));
        let error = edit(&file, "value_20 = 140\nvalue_21 = 0", "").unwrap_err();
        assert!(
            error.ends_with("19|value_19 = 133\n20|value_20 = 140\n21|value_21 = 147\n22|value_22 = 154"),
            "{error}"
        );
        assert!(edit(&file, "value_33 = 232", "").unwrap_err().contains("33|value_33 = 231"));
    }
}
