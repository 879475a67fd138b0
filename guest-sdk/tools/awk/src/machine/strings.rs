//! The built-in functions that search, cut and replace text.

use std::ops::Range;

use super::Machine;
use crate::ast::Expression;
use crate::error::Result;
use crate::special::{FPAT, FS, RLENGTH, RSTART, SUBSEP};
use crate::split::Splitter;
use crate::text::{Text, char_count, prefix_length};
use crate::value::Value;

impl<'a> Machine<'a> {
    pub(super) fn index(&mut self, arguments: &'a [Expression]) -> Result<usize> {
        let (text, wanted) = (self.text(&arguments[0])?, self.text(&arguments[1])?);
        let (text, wanted) = (self.folded(text), self.folded(wanted));
        Ok(memchr::memmem::find(&text, &wanted).map_or(0, |offset| char_count(&text[..offset]) + 1))
    }

    /// Implements `substr`. As in gawk, a start before the first character counts as the first character.
    pub(super) fn substr(&mut self, arguments: &'a [Expression]) -> Result<Text> {
        let text = self.text(&arguments[0])?;
        let start = prefix_length(&text, (self.number(&arguments[1])? - 1.0) as usize);
        let length = match arguments.get(2) {
            Some(count) => prefix_length(&text[start..], self.number(count)? as usize),
            None => text.len() - start,
        };
        Ok(text.slice(start..start + length))
    }

    /// Implements `match`: sets `RSTART` and `RLENGTH`, and returns the match's position, or 0.
    pub(super) fn find_match(&mut self, arguments: &'a [Expression]) -> Result<usize> {
        let (text, regex) = (self.text(&arguments[0])?, self.regex(&arguments[1])?);
        let matcher = regex.matcher_for(&text, self.settings.ignores_case);
        let found = matcher.find(&text, 0);
        let measure = |range: Range<usize>| (char_count(&text[..range.start]) + 1, char_count(&text[range]));
        if let Some(array) = arguments.get(2) {
            let array = self.array_argument(array)?;
            array.clear();
            let groups = found.clone().map(|found| matcher.groups(&text, found)).unwrap_or_default();
            let separator = self.special_text(SUBSEP);
            for (number, group) in groups.into_iter().enumerate() {
                let Some(group) = group else { continue };
                array.insert(number, Value::Input(text.slice(group.clone())));
                let (start, length) = measure(group);
                array.insert(&*format!("{number}{}start", separator.shown()), start.into());
                array.insert(&*format!("{number}{}length", separator.shown()), length.into());
            }
        }
        let (start, length) = found.map(measure).map_or((0, -1.0), |(start, length)| (start, length as f64));
        (self.variables[RSTART], self.variables[RLENGTH]) = (start.into(), length.into());
        Ok(start)
    }

    /// Implements `sub` and `gsub`. Returns how many matches were replaced.
    pub(super) fn substitute(&mut self, arguments: &'a [Expression], most: usize) -> Result<usize> {
        let (regex, replacement) = (self.regex(&arguments[0])?, self.text(&arguments[1])?);
        let (place, value) = match &arguments[2] {
            Expression::Read(target) => {
                let place = self.place(target)?;
                let value = self.load_scalar(&place)?;
                (Some(place), value)
            }
            other => (None, self.evaluate(other)?),
        };
        let text = self.text_of(value);
        let matches = regex.matcher_for(&text, self.settings.ignores_case).find_all(&text).take(most);
        let (result, count) = replace(&text, matches, |output, found| expand(output, &replacement, &text[found]));
        if let Some(place) = place
            && count > 0
        {
            self.store(&place, Value::string(result))?;
        }
        Ok(count)
    }

    pub(super) fn gensub(&mut self, arguments: &'a [Expression]) -> Result<Vec<u8>> {
        let (regex, replacement) = (self.regex(&arguments[0])?, self.text(&arguments[1])?);
        let (which, text) = (self.evaluate(&arguments[2])?, self.text(&arguments[3])?);
        let (skipped, most) = match self.text_of(which.clone()).first() {
            Some(b'g' | b'G') => (0, usize::MAX),
            _ => ((which.number() - 1.0) as usize, 1),
        };
        let matcher = regex.matcher_for(&text, self.settings.ignores_case);
        let (result, _) = replace(&text, matcher.find_all(&text).skip(skipped).take(most), |output, found| {
            expand_groups(output, &replacement, &text, &matcher.groups(&text, found));
        });
        Ok(result)
    }

    pub(super) fn split(&mut self, arguments: &'a [Expression]) -> Result<usize> {
        let text = self.text(&arguments[0])?;
        let splitter = match arguments.get(2) {
            Some(Expression::Regex(regex)) if regex.is_empty() => Splitter::Characters,
            Some(Expression::Regex(regex)) => Splitter::Separator(regex.clone()),
            Some(separator) => {
                let separator = self.text(separator)?;
                self.splitter_for(&separator)?
            }
            None if self.options.is_csv => Splitter::Csv,
            None => self.splitter_for(&self.special_text(FS))?,
        };
        self.split_into_arrays(&text, &splitter, arguments)
    }

    pub(super) fn patsplit(&mut self, arguments: &'a [Expression]) -> Result<usize> {
        let text = self.text(&arguments[0])?;
        let regex = match arguments.get(2) {
            Some(pattern) => self.regex(pattern)?,
            None => self.compile(&self.special_text(FPAT))?,
        };
        self.split_into_arrays(&text, &Splitter::Content(regex), arguments)
    }

    /// Splits `text` into the array of the second argument. The fourth argument, if any, gets the separators.
    fn split_into_arrays(&mut self, text: &Text, splitter: &Splitter, arguments: &'a [Expression]) -> Result<usize> {
        let mut places = Vec::new();
        splitter.split(text, self.settings.ignores_case, &mut places);
        let fields = self.array_argument(&arguments[1])?;
        fields.clear();
        for (index, place) in places.iter().enumerate() {
            fields.insert(index + 1, Value::Input(splitter.field(text, place.clone())));
        }
        if let Some(separators) = arguments.get(3) {
            let separators = self.array_argument(separators)?;
            separators.clear();
            for index in 0..=places.len() {
                let start = if index == 0 { 0 } else { places[index - 1].end };
                let end = places.get(index).map_or(text.len(), |place| place.start);
                if start < end || (1..places.len()).contains(&index) || matches!(splitter, Splitter::Content(_)) {
                    separators.insert(index, Value::Input(text.slice(start..end)));
                }
            }
        }
        Ok(places.len())
    }
}

/// The text with what `write` gives in place of each match, and the number of matches.
fn replace(
    text: &[u8],
    matches: impl Iterator<Item = Range<usize>>,
    mut write: impl FnMut(&mut Vec<u8>, Range<usize>),
) -> (Vec<u8>, usize) {
    let mut result = Vec::with_capacity(text.len());
    let (mut copied, mut count) = (0, 0);
    for found in matches {
        result.extend_from_slice(&text[copied..found.start]);
        (copied, count) = (found.end, count + 1);
        write(&mut result, found);
    }
    result.extend_from_slice(&text[copied..]);
    (result, count)
}

/// Writes the replacement of `sub`, with gawk's rules for backslashes.
fn expand(output: &mut Vec<u8>, mut replacement: &[u8], matched: &[u8]) {
    while !replacement.is_empty() {
        let (text, length): (&[u8], _) = match replacement {
            [b'\\', b'\\', b'\\', b'&', ..] => (b"\\&", 4),
            [b'\\', b'\\', b'\\', b'\\', ..] => (b"\\\\", 4),
            [b'\\', b'\\', b'&', ..] => (b"\\", 2),
            [b'\\', b'&', ..] => (b"&", 2),
            [b'&', ..] => (matched, 1),
            _ => (&replacement[..1], 1),
        };
        output.extend_from_slice(text);
        replacement = &replacement[length..];
    }
}

/// Writes the replacement of `gensub`, in which `\1` is the first group.
fn expand_groups(output: &mut Vec<u8>, mut replacement: &[u8], text: &[u8], groups: &[Option<Range<usize>>]) {
    let group = |number: u8| groups.get(usize::from(number)).cloned().flatten().map_or(&[][..], |range| &text[range]);
    while !replacement.is_empty() {
        let (text, length) = match replacement {
            [b'\\', digit @ b'0'..=b'9', ..] => (group(digit - b'0'), 2),
            [b'\\', _, ..] => (&replacement[1..2], 2),
            [b'&', ..] => (group(0), 1),
            _ => (&replacement[..1], 1),
        };
        output.extend_from_slice(text);
        replacement = &replacement[length..];
    }
}
