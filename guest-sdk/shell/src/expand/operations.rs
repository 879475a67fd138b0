//! The operations that `${name…}` can apply to a value.

use bstr::{BString, ByteSlice, ByteVec};

use super::Context;
use super::parameter::{Selection, Target, Values};
use crate::case::{lower, upper};
use crate::escapes::{self, Style};
use crate::pattern::{Pattern, PatternOptions, boundaries};
use crate::state::{Options, Shell, Value, Variable};
use crate::stop::{Flow, failure};
use crate::syntax::{Case, Joining, Matches, Operation, Part};

impl Shell {
    pub(super) fn apply(&mut self, operation: &Operation, target: &Target) -> Flow<Values> {
        match (operation, &target.selection) {
            (Operation::Length, Selection::All(_)) => {
                return Ok(Values::One(self.variable(&target.name).map_or(0, Variable::count).to_string().into()));
            }
            (Operation::Length, Selection::Element(_)) if self.variables.get(&target.name).is_some() => {
                let values = self.values(target)?;
                return Ok(Values::One(self.length(&values).to_string().into()));
            }
            (Operation::Keys, Selection::All(joining)) => {
                return Ok(Values::Many(self.variable(&target.name).map(Variable::keys).unwrap_or_default(), *joining));
            }
            (Operation::Transform(letter @ (b'a' | b'A' | b'K' | b'k')), _) => return self.describe(*letter, target),
            _ => {}
        }
        let values = self.required_values(target)?;
        let exact_case = PatternOptions { ignores_case: false, ..self.pattern_options() };
        Ok(match operation {
            Operation::Length => Values::One(self.length(&values).to_string().into()),
            Operation::Slice { offset, length } => self.slice(values, target, offset, length.as_deref())?,
            Operation::Remove { from_end, longest, pattern } => {
                let pattern = self.expand_pattern(pattern, exact_case)?;
                values.map(|text| remove(text, &pattern, *from_end, *longest).into())
            }
            Operation::Replace { which, pattern, replacement } => {
                let pattern = self.expand_pattern(pattern, self.pattern_options())?;
                let replacement = self.expand_replacement(replacement)?;
                values.map(|text| replace(text, &pattern, *which, &replacement))
            }
            Operation::ChangeCase { case, is_of_all, pattern } => {
                let pattern = if pattern.is_empty() { None } else { Some(self.expand_pattern(pattern, exact_case)?) };
                values.map(|text| change_case(text, *case, *is_of_all, pattern.as_ref()))
            }
            Operation::Transform(b'Q') => values.map(escapes::quote),
            Operation::Transform(b'E') => values.map(|text| escapes::unescape(text, Style::DollarQuotes).text),
            Operation::Transform(b'U') => values.map(|text| change_case(text, Case::Upper, true, None)),
            Operation::Transform(b'u') => values.map(|text| change_case(text, Case::Upper, false, None)),
            Operation::Transform(b'L') => values.map(|text| change_case(text, Case::Lower, true, None)),
            Operation::Transform(_) => self.expand_as_prompts(values)?,
            _ => values,
        })
    }

    /// Applies `@P`, which scripts use to expand a template. A prompt's own escapes, such as `\w`, are refused.
    fn expand_as_prompts(&mut self, values: Values) -> Flow<Values> {
        let mut expand = |text: &BString| match text.contains(&b'\\') {
            true => Err(failure(format!("{text}: the escapes of prompts are not supported"))),
            false => self.expand_document(text),
        };
        Ok(match values {
            Values::Missing => Values::Missing,
            Values::One(text) => Values::One(expand(&text)?),
            Values::Many(texts, joining) => Values::Many(texts.iter().map(expand).collect::<Flow<_>>()?, joining),
        })
    }

    fn length(&self, values: &Values) -> usize {
        match values {
            Values::Missing => 0,
            Values::One(text) if text.is_ascii() || !self.is_utf8_locale() => text.len(),
            Values::One(text) => boundaries(text, 0).count() - 1,
            Values::Many(texts, _) => texts.len(),
        }
    }

    fn slice(&mut self, values: Values, target: &Target, offset: &[Part], length: Option<&[Part]>) -> Flow<Values> {
        let offset = self.expand_arithmetic(offset)?;
        let length = length.map(|length| self.expand_arithmetic(length)).transpose()?;
        let is_array = target.is_positional_list() || self.variables.get(&target.name).is_some_and(Variable::is_array);
        let (mut texts, joining) = match values {
            Values::Missing => return Ok(values),
            Values::One(text) => return self.substring(&text, offset, length).map(Values::One),
            Values::Many(texts, _) if !is_array && texts.len() == 1 => {
                return self.substring(&texts[0], offset, length).map(Values::One);
            }
            Values::Many(texts, joining) => (texts, joining),
        };
        if let Some(length @ ..0) = length {
            return Err(failure(format!("{length}: substring expression < 0")));
        }
        if target.is_positional_list() {
            texts.insert(0, self.name.clone());
        }
        // An offset is an index, and an array may have gaps.
        let indices: Vec<i64> = match self.variables.get(&target.name).map(|variable| &variable.value) {
            Some(Value::Indexed(items)) => items.keys().copied().collect(),
            _ => (0..texts.len() as i64).collect(),
        };
        let first = if offset < 0 { offset + indices.last().map_or(0, |last| last + 1) } else { offset };
        let skipped = if first < 0 { texts.len() } else { indices.partition_point(|index| *index < first) };
        let count = length.and_then(|length| length.try_into().ok()).unwrap_or(usize::MAX);
        Ok(Values::Many(texts.into_iter().skip(skipped).take(count).collect(), joining))
    }

    fn substring(&self, text: &[u8], offset: i64, length: Option<i64>) -> Flow<BString> {
        let places = (!text.is_ascii() && self.is_utf8_locale()).then(|| Vec::from_iter(boundaries(text, 0)));
        let count = places.as_ref().map_or(text.len(), |places| places.len() - 1) as i64;
        let start = if offset < 0 { offset + count } else { offset };
        if !(0..=count).contains(&start) {
            return Ok(BString::default());
        }
        let end = match length {
            None => count,
            Some(length @ 0..) => start.saturating_add(length).min(count),
            Some(length) if count + length >= start => count + length,
            Some(length) => return Err(failure(format!("{length}: substring expression < 0"))),
        };
        let [start, end] = [start, end].map(|index| places.as_ref().map_or(index as usize, |it| it[index as usize]));
        Ok(text[start..end].into())
    }

    /// Expands a replacement, and splits it at each unquoted `&`. The matched text goes between the pieces.
    fn expand_replacement(&mut self, parts: &[Part]) -> Flow<Vec<BString>> {
        if !self.options.contains(Options::PATSUB_REPLACEMENT) {
            return Ok(vec![self.expand_text(parts)?]);
        }
        let is_special = |byte: &u8| b"\\&".contains(byte);
        let quote = |text: BString| escapes::escape_bytes(&text, |_, byte| is_special(&byte));
        let text = self.expand_whole(parts, Context::Word)?.join(quote);
        let (mut texts, mut current) = (Vec::new(), BString::default());
        let mut bytes = text.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            match byte {
                b'&' => texts.push(std::mem::take(&mut current)),
                b'\\' => current.push(bytes.next_if(is_special).unwrap_or(byte)),
                _ => current.push(byte),
            }
        }
        texts.push(current);
        Ok(texts)
    }

    /// `@a` gives a variable's attributes, `@A` its declaration, and `@K` and `@k` its keys with their values.
    fn describe(&mut self, letter: u8, target: &Target) -> Flow<Values> {
        let values = self.required_values(target)?;
        let Some(variable) = self.variable(&target.name) else {
            return Ok(values.map(|text| if letter == b'a' { BString::default() } else { escapes::quote(text) }));
        };
        let is_whole_array = variable.is_array() && matches!(values, Values::Many(..));
        let pairs = || variable.keys().into_iter().zip(variable.values());
        Ok(match (letter, values) {
            (b'a', Values::Missing) => Values::One(variable.letters().into()),
            (b'a', values) => values.map(|_| variable.letters().into()),
            (b'A', values) if variable.letters().is_empty() => {
                values.map(|text| [target.name.as_bytes(), b"=", &escapes::quote(text)].concat().into())
            }
            (b'A', _) => Values::One(variable.declaration(&target.name, escapes::quote)),
            (b'k', _) if is_whole_array => Values::Many(pairs().flat_map(<[_; 2]>::from).collect(), Joining::Separate),
            (_, _) if is_whole_array => {
                let texts =
                    pairs().flat_map(|(key, value)| [escapes::quote_if_needed(&key), escapes::double_quote(&value)]);
                Values::One(bstr::join(" ", texts).into())
            }
            (_, values) => values.map(escapes::quote),
        })
    }
}

/// Returns where the longest or the shortest match at the end of `text` starts.
fn suffix_start(text: &[u8], pattern: &Pattern, longest: bool) -> Option<usize> {
    if !pattern.matches_a_suffix(text) {
        return None;
    }
    let mut starts = Vec::from_iter(boundaries(text, 0)).into_iter();
    let reaches_end = |start: &usize| pattern.ends(text, *start).last() == Some(&text.len());
    if longest { starts.find(reaches_end) } else { starts.rfind(reaches_end) }
}

fn remove<'a>(text: &'a [u8], pattern: &Pattern, from_end: bool, longest: bool) -> &'a [u8] {
    if from_end {
        return &text[..suffix_start(text, pattern, longest).unwrap_or(text.len())];
    }
    let ends = pattern.ends(text, 0);
    &text[*if longest { ends.last() } else { ends.first() }.unwrap_or(&0)..]
}

fn replace(text: &[u8], pattern: &Pattern, which: Matches, replacement: &[BString]) -> BString {
    let longest_from = |start: usize| pattern.ends(text, start).last().map(|end| start..*end);
    let next_from = |from: usize| {
        let mut matches = boundaries(text, from).filter_map(longest_from);
        matches.find(|found| !found.is_empty() || (text.is_empty() && pattern.as_literal().is_none()))
    };
    let mut found = match which {
        Matches::Prefix => longest_from(0),
        Matches::Suffix => suffix_start(text, pattern, true).map(|start| start..text.len()),
        _ if pattern.is_absent_from(text) => None,
        Matches::First | Matches::All => next_from(0),
    };
    let (mut result, mut done) = (BString::default(), 0);
    while let Some(range) = found {
        result.push_str(&text[done..range.start]);
        done = range.end;
        result.push_str(bstr::join(&text[range], replacement));
        found = if which == Matches::All && done < text.len() { next_from(done) } else { None };
    }
    result.push_str(&text[done..]);
    result
}

fn change_case(text: &[u8], case: Case, is_of_all: bool, pattern: Option<&Pattern>) -> BString {
    let mut result = BString::default();
    for (start, end, character) in text.char_indices() {
        let original = &text[start..end];
        let is_chosen = (is_of_all || start == 0) && pattern.is_none_or(|pattern| pattern.matches(original));
        let raises = case == Case::Upper || (case == Case::Swapped && character.is_lowercase());
        let convert = if raises { upper } else { lower };
        result.push_str(if is_chosen { convert(original) } else { original.into() });
    }
    result
}
