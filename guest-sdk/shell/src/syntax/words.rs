//! Words, with their quotes and substitutions.

use bstr::{BString, ByteSlice};

use super::parser::{Parsed, Parser, ends_word};
use super::{Part, Word, leading_name};
use crate::escapes::{self, Style};

/// The signs that begin the groups of an extended glob, such as `@(a|b)`.
pub(super) const GLOB_SIGNS: &[u8] = b"?*+@!";

/// What quotes and backslashes mean in a stretch of text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    None,
    Double,
    /// The quoting in arithmetic and in the word of `"${name:-word}"`: as in double quotes, but quotes may nest.
    Nested,
    HereDocument,
}

/// Where a stretch of text ends.
#[derive(Clone, Copy)]
pub(super) enum Until {
    EndOfWord,
    /// Like `EndOfWord`, but `|` and everything in parentheses belong to the text.
    EndOfRegex,
    EndOfText,
    /// The text ends at one of these bytes, outside any pair of the given brackets.
    Closer(&'static [u8], Option<[u8; 2]>),
}

/// The parts that have been read, and the offsets of their unquoted bytes in the parser's text.
#[derive(Default)]
struct Stretch {
    parts: Vec<Part>,
    unquoted_places: Vec<usize>,
}

impl Stretch {
    fn push_literal(&mut self, byte: u8) {
        match self.parts.last_mut() {
            Some(Part::Literal(text)) => text.push(byte),
            _ => self.parts.push(Part::Literal(vec![byte].into())),
        }
    }

    fn ends_with_any(&self, bytes: &[u8]) -> bool {
        matches!(self.parts.last(), Some(Part::Literal(text)) if text.last().is_some_and(|last| bytes.contains(last)))
    }
}

impl Parser {
    pub fn word(&mut self) -> Parsed<Word> {
        self.word_with_groups_after(self.glob_signs())
    }

    fn glob_signs(&self) -> &'static [u8] {
        if self.dialect.has_extended_globs { GLOB_SIGNS } else { b"" }
    }

    /// Reads a word. After one of `signs`, parentheses and all that is in them are a part of the word.
    pub(super) fn word_with_groups_after(&mut self, signs: &[u8]) -> Parsed<Word> {
        if !self.is_at_word() {
            return Err(self.unexpected());
        }
        let start = self.position;
        let Stretch { parts, unquoted_places } = self.stretch(Quoting::None, Until::EndOfWord, signs)?;
        let source = self.text_since(start);
        let has_braces = unquoted_places.iter().any(|place| self.text[*place] == b'{');
        let unquoted = has_braces.then(|| {
            let mut unquoted = vec![false; source.len()];
            unquoted_places.iter().for_each(|place| unquoted[place - start] = true);
            unquoted
        });
        // As in bash, `name=~/path` is expanded even where it is only an argument.
        let name = leading_name(&source);
        let is_like_assignment = !name.is_empty() && source.get(name.len()) == Some(&b'=');
        Ok(Word { parts: mark_tildes_after(parts, is_like_assignment.then_some(name.len() + 1)), source, unquoted })
    }

    /// Reads the rest of a word, which may be empty.
    pub fn word_parts(&mut self) -> Parsed<Vec<Part>> {
        Ok(self.stretch(Quoting::None, Until::EndOfWord, self.glob_signs())?.parts)
    }

    pub(super) fn regex(&mut self) -> Parsed<Word> {
        self.skip_blanks();
        let word = self.with_source(Quoting::None, Until::EndOfRegex)?;
        Ok(Word { parts: mark_tildes(word.parts, false), ..word })
    }

    pub(super) fn expression(&mut self, closer: u8) -> Parsed<Word> {
        let closers = if closer == b';' { b";" } else { b")" };
        self.with_source(Quoting::Nested, Until::Closer(closers, Some(*b"()")))
    }

    /// Reads `((…))`. If the parentheses do not close together, they are subshells, and nothing is read.
    pub(super) fn double_parentheses(&mut self) -> Parsed<Option<Word>> {
        let start = self.position;
        if self.take("((")
            && let Ok(expression) = self.expression(b')')
            && self.take("))")
        {
            return Ok(Some(expression));
        }
        self.position = start;
        Ok(None)
    }

    /// Reads from a `[` to after its `]`.
    pub(super) fn subscript(&mut self) -> Parsed<Vec<Part>> {
        self.position += 1;
        let parts = self.parts(Quoting::None, Until::Closer(b"]", Some(*b"[]")))?;
        self.position += 1;
        Ok(parts)
    }

    /// Reads all the text as the body of a here-document.
    pub fn document(&mut self) -> Parsed<Vec<Part>> {
        self.parts(Quoting::HereDocument, Until::EndOfText)
    }

    /// Reads all the text as one word, in which blanks and operators are not special.
    pub fn whole_word(&mut self) -> Parsed<Vec<Part>> {
        self.parts(Quoting::None, Until::EndOfText)
    }

    fn with_source(&mut self, quoting: Quoting, until: Until) -> Parsed<Word> {
        let start = self.position;
        Ok(Word { parts: self.parts(quoting, until)?, source: self.text_since(start), unquoted: None })
    }

    /// Reads the parts up to `until`. The closing byte is left unread.
    pub(super) fn parts(&mut self, quoting: Quoting, until: Until) -> Parsed<Vec<Part>> {
        Ok(self.stretch(quoting, until, b"")?.parts)
    }

    fn stretch(&mut self, quoting: Quoting, until: Until, group_signs: &[u8]) -> Parsed<Stretch> {
        self.check_depth()?;
        let mut stretch = Stretch::default();
        let mut depth = 0;
        loop {
            let Some(byte) = self.peek() else {
                return match until {
                    Until::Closer(closers, _) => Err(self.unclosed(closers[0].into())),
                    _ if depth > 0 => Err(self.unclosed(')')),
                    _ => Ok(stretch),
                };
            };
            if matches!(until, Until::EndOfWord) && self.is_at_process_substitution() {
                self.position += 2;
                stretch.parts.push(Part::Process { body: self.substituted_commands()?, is_read: byte == b'<' });
                continue;
            }
            let (is_end, brackets) = match until {
                Until::EndOfWord => {
                    let opens_group = byte == b'(' && stretch.ends_with_any(group_signs);
                    (ends_word(byte) && !opens_group, Some(*b"()"))
                }
                Until::EndOfRegex => (ends_word(byte) && !b"(|".contains(&byte), Some(*b"()")),
                Until::EndOfText => (false, None),
                Until::Closer(closers, brackets) => (closers.contains(&byte), brackets),
            };
            if is_end && depth == 0 {
                return Ok(stretch);
            }
            self.position += 1;
            if let Some(part) = self.special_part(byte, quoting)? {
                stretch.parts.push(part);
                continue;
            }
            match brackets {
                Some([opener, _]) if byte == opener => depth += 1,
                Some([_, closer]) if byte == closer && depth > 0 => depth -= 1,
                _ => {}
            }
            stretch.push_literal(byte);
            if matches!(until, Until::EndOfWord) {
                stretch.unquoted_places.push(self.position - 1);
            }
        }
    }

    /// Reads the part that begins with `first`, a byte already read. Returns `None` if that byte stands for itself.
    fn special_part(&mut self, first: u8, quoting: Quoting) -> Parsed<Option<Part>> {
        Ok(match first {
            b'\\' => self.escaped_byte(quoting).map(|byte| Part::Quoted(vec![byte].into())),
            b'\'' if quoting == Quoting::None => Some(Part::Quoted(self.raw_text_until(b'\'', false)?)),
            b'"' if quoting != Quoting::HereDocument => Some(self.double_quoted()?),
            b'`' => Some(Part::Backquoted(unescape_backquoted(&self.raw_text_until(b'`', true)?, quoting))),
            b'$' => self.dollar(quoting)?,
            _ => None,
        })
    }

    fn escaped_byte(&mut self, quoting: Quoting) -> Option<u8> {
        let byte = self.raw(0)?;
        let is_escaped = match quoting {
            Quoting::None => true,
            Quoting::Double => b"$`\\\"".contains(&byte),
            Quoting::Nested => b"$`\\\"}".contains(&byte),
            Quoting::HereDocument => b"$`\\".contains(&byte),
        };
        if is_escaped { self.next_raw() } else { None }
    }

    fn raw_text_until(&mut self, closer: u8, has_escapes: bool) -> Parsed<BString> {
        let (start, mut text) = (self.position, BString::default());
        while let Some(byte) = self.next_raw() {
            if byte == closer {
                return Ok(text);
            }
            text.push(byte);
            if byte == b'\\' && has_escapes {
                text.extend(self.next_raw());
            }
        }
        self.position = start;
        Err(self.unclosed(closer.into()))
    }

    fn double_quoted(&mut self) -> Parsed<Part> {
        let parts = self.parts(Quoting::Double, Until::Closer(b"\"", None))?;
        self.position += 1;
        Ok(Part::DoubleQuoted(parts))
    }

    fn dollar(&mut self, quoting: Quoting) -> Parsed<Option<Part>> {
        let allows_quotes = matches!(quoting, Quoting::None | Quoting::Nested);
        let part = if allows_quotes && self.take("'") {
            let text = escapes::unescape(&self.raw_text_until(b'\'', true)?, Style::DollarQuotes).text;
            Part::Quoted(text.split_str("\0").next().unwrap_or_default().into())
        } else if allows_quotes && self.take("\"") {
            self.double_quoted()?
        } else if let Some(expression) = self.double_parentheses()? {
            Part::Arithmetic(expression.parts)
        } else if self.take("(") {
            Part::Command(self.substituted_commands()?)
        } else if self.is_at("[") {
            Part::Arithmetic(self.subscript()?)
        } else if self.take("{") {
            self.braced_parameter(quoting)?
        } else {
            return Ok(self.bare_parameter());
        };
        Ok(Some(part))
    }

    pub(super) fn is_at_process_substitution(&mut self) -> bool {
        matches!(self.peek(), Some(b'<' | b'>')) && self.raw(1) == Some(b'(')
    }

    /// Reads from after a `(` to after its `)`.
    fn substituted_commands(&mut self) -> Parsed<super::List> {
        let outer_documents = std::mem::take(&mut self.pending_documents);
        self.substitution_depth += 1;
        let list = self.optional_list();
        self.substitution_depth -= 1;
        self.pending_documents.splice(..0, outer_documents);
        let list = list?;
        if self.peek().is_none() {
            return Err(self.unclosed(')'));
        }
        self.expect(")")?;
        Ok(list)
    }
}

fn unescape_backquoted(text: &[u8], quoting: Quoting) -> BString {
    let is_escaped = |byte: &u8| b"$`\\".contains(byte) || (*byte == b'"' && quoting == Quoting::Double);
    let mut unescaped = BString::default();
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        unescaped.push(if byte == b'\\' { bytes.next_if(is_escaped).unwrap_or(byte) } else { byte });
    }
    unescaped
}

/// Marks the tilde prefixes: a `~` at the start and, in an assignment's value, after each colon.
pub(super) fn mark_tildes(parts: Vec<Part>, is_assignment: bool) -> Vec<Part> {
    mark_tildes_after(parts, is_assignment.then_some(0))
}

/// Like `mark_tildes`. `value_start` is the offset at which the value begins, if the word is an assignment.
fn mark_tildes_after(parts: Vec<Part>, value_start: Option<usize>) -> Vec<Part> {
    if !parts.iter().any(|part| matches!(part, Part::Literal(text) if text.contains(&b'~'))) {
        return parts;
    }
    let (count, mut marked) = (parts.len(), Vec::new());
    for (number, part) in parts.into_iter().enumerate() {
        let Part::Literal(text) = part else {
            marked.push(part);
            continue;
        };
        let mut done = 0;
        for tilde in text.find_iter("~") {
            let is_at_start = number == 0 && tilde == value_start.unwrap_or(0);
            let follows_colon = value_start.is_some() && text[..tilde].ends_with(b":");
            // The tilde prefix must end within this part, since none of the prefix may be quoted.
            let end = text[tilde..].find_byteset(b"/:").map(|length| tilde + length);
            let end = end.or((number + 1 == count).then_some(text.len()));
            if let Some(end) = end
                && tilde >= done
                && (is_at_start || follows_colon)
            {
                marked.push(Part::Literal(text[done..tilde].into()));
                marked.push(Part::Tilde(text[tilde + 1..end].into()));
                done = end;
            }
        }
        marked.push(Part::Literal(text[done..].into()));
    }
    marked
}
