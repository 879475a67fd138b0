//! Splitting an expanded word at the characters of `IFS`.

use bstr::{BString, ByteSlice, ByteVec};

use super::{Piece, quote_wildcards};
use crate::state::{Options, Shell};
use crate::stop::{Flow, failure};

#[derive(Default)]
struct Field {
    text: BString,
    /// The field's text with its quoted wildcards escaped. It is empty if the word has no wildcards.
    pattern: BString,
}

struct Splitter<'a> {
    separators: &'a [u8],
    keeps_patterns: bool,
    fields: Vec<Field>,
    /// Whether the last field may still grow.
    is_open: bool,
    /// Whether white space ended the last field. Such space merges with a following separator into one separator.
    follows_space: bool,
}

impl Splitter<'_> {
    fn add(&mut self, text: &[u8], is_quoted: bool) {
        if !std::mem::replace(&mut self.is_open, true) {
            self.fields.push(Field::default());
        }
        self.follows_space = false;
        let field = self.fields.last_mut().expect("one is open");
        field.text.push_str(text);
        if self.keeps_patterns {
            field.pattern.push_str(if is_quoted { quote_wildcards(text) } else { text.into() });
        }
    }

    fn split(&mut self, text: &[u8]) {
        let mut field_start = 0;
        for (start, end, _) in text.char_indices() {
            let is_separator = match text[start..end] {
                [byte] => self.separators.contains(&byte),
                ref character => self.separators.contains_str(character),
            };
            if !is_separator {
                continue;
            }
            if field_start < start {
                self.add(&text[field_start..start], false);
            }
            field_start = end;
            let was_open = std::mem::take(&mut self.is_open);
            if text[start].is_ascii_whitespace() {
                self.follows_space |= was_open;
            } else if !std::mem::take(&mut self.follows_space) && !was_open {
                self.fields.push(Field::default());
            }
        }
        if field_start < text.len() {
            self.add(&text[field_start..], false);
        }
    }
}

impl Shell {
    /// Splits a word's pieces, and puts file names in place of the fields that are patterns.
    pub(super) fn make_fields(&self, mut pieces: Vec<Piece>, fields: &mut Vec<BString>) -> Flow<()> {
        let may_have_wildcards = |piece: &Piece| match piece {
            Piece::Literal(text) | Piece::Unquoted(text) => text.iter().any(|byte| b"*?](".contains(byte)),
            _ => false,
        };
        let keeps_patterns = !self.options.contains(Options::NOGLOB) && pieces.iter().any(may_have_wildcards);
        if let (false, [Piece::Quoted(text) | Piece::Literal(text)]) = (keeps_patterns, &mut pieces[..]) {
            fields.push(std::mem::take(text));
            return Ok(());
        }
        let separators = self.separators();
        let mut splitter =
            Splitter { separators, keeps_patterns, fields: Vec::new(), is_open: false, follows_space: false };
        for piece in &pieces {
            match piece {
                Piece::Quoted(text) => splitter.add(text, true),
                Piece::Literal(text) => splitter.add(text, false),
                Piece::Unquoted(text) => splitter.split(text),
                Piece::FieldBreak => splitter.is_open = false,
            }
        }
        for Field { text, pattern } in splitter.fields {
            match self.matching_paths(&pattern) {
                Some(paths) if !paths.is_empty() => fields.extend(paths),
                Some(_) if self.options.contains(Options::FAILGLOB) => {
                    return Err(failure(format!("no match: {text}")));
                }
                Some(_) if self.options.contains(Options::NULLGLOB) => {}
                _ => fields.push(text),
            }
        }
        Ok(())
    }
}
