//! Expands words to fields: braces, then tildes, parameters, commands and arithmetic, then splitting, then file names.

mod braces;
mod fields;
mod glob;
mod operations;
mod parameter;
mod regex;

use bstr::{BString, ByteSlice, ByteVec};

use crate::escapes::escape_bytes;
use crate::pattern::{Pattern, PatternOptions};
use crate::state::{Element, Options, Shell};
use crate::stop::{Flow, failure};
use crate::syntax::{ArrayItem, Parser, Part, Word};

/// A stretch of an expanded word, by where its text came from.
enum Piece {
    /// Quoted text, which stands for itself.
    Quoted(BString),
    /// Unquoted text of the word itself. It may have wildcards, but is not split.
    Literal(BString),
    /// The result of an unquoted expansion. It may have wildcards, and is split.
    Unquoted(BString),
    /// The boundary between two items of `"$@"`.
    FieldBreak,
}

#[derive(Default)]
struct Expansion {
    pieces: Vec<Piece>,
    /// Whether the result will be split into fields. If not, a list is joined into one text.
    makes_fields: bool,
    /// Whether a `"$@"` had no items, in which case the quotes around it make no field.
    has_empty_list: bool,
}

/// Where the parts that are being expanded stand.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Word,
    /// In the word of an unquoted `${name:-word}`, whose own text is split too.
    Operand,
    Quoted,
}

impl Expansion {
    fn push_result(&mut self, text: BString, context: Context) {
        self.pieces.push(if context == Context::Quoted { Piece::Quoted(text) } else { Piece::Unquoted(text) });
    }

    /// Joins the pieces into one text. `quote` is applied to the quoted pieces.
    fn join(self, quote: impl Fn(BString) -> BString) -> BString {
        let texts = self.pieces.into_iter().map(|piece| match piece {
            Piece::Quoted(text) => quote(text),
            Piece::Literal(text) | Piece::Unquoted(text) => text,
            Piece::FieldBreak => " ".into(),
        });
        let joined = texts.reduce(|mut all, text| {
            all.push_str(text);
            all
        });
        joined.unwrap_or_default()
    }
}

fn quote_wildcards(text: &[u8]) -> BString {
    escape_bytes(text, |_, byte| b"\\*?[]()|!@+^-".contains(&byte))
}

impl Shell {
    /// Adds a word's fields to a list.
    pub fn expand_word(&mut self, word: &Word, fields: &mut Vec<BString>) -> Flow<()> {
        let unquoted = match &word.unquoted {
            Some(unquoted) if self.options.contains(Options::BRACEEXPAND) => unquoted,
            _ => return self.expand_to_fields(&word.parts, fields),
        };
        for source in braces::expand(&word.source, unquoted).map_err(|stop| self.escalate(stop))? {
            if source.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(byte)) {
                fields.extend((!source.is_empty()).then_some(source));
                continue;
            }
            let mut parser = Parser::new(source.clone(), self.line);
            parser.dialect.has_extended_globs = true;
            match parser.word() {
                Ok(word) if parser.is_finished() => self.expand_to_fields(&word.parts, fields)?,
                // A range of characters may have made a lone quote or backslash.
                _ => fields.push(source),
            }
        }
        Ok(())
    }

    pub fn expand_words(&mut self, words: &[Word]) -> Flow<Vec<BString>> {
        let mut fields = Vec::new();
        words.iter().try_for_each(|word| self.expand_word(word, &mut fields))?;
        Ok(fields)
    }

    fn expand_to_fields(&mut self, parts: &[Part], fields: &mut Vec<BString>) -> Flow<()> {
        let mut expansion = Expansion { makes_fields: true, ..Expansion::default() };
        self.expand_parts(parts, Context::Word, &mut expansion)
            .and_then(|()| self.make_fields(expansion.pieces, fields))
            .map_err(|stop| self.escalate(stop))
    }

    fn expand_whole(&mut self, parts: &[Part], context: Context) -> Flow<Expansion> {
        let mut expansion = Expansion::default();
        self.expand_parts(parts, context, &mut expansion).map_err(|stop| self.escalate(stop))?;
        Ok(expansion)
    }

    /// Expands parts to one text, as for an assignment. Nothing is split, and wildcards stand for themselves.
    pub fn expand_text(&mut self, parts: &[Part]) -> Flow<BString> {
        Ok(self.expand_whole(parts, Context::Word)?.join(|text| text))
    }

    /// Expands text as the body of a here-document.
    pub fn expand_document(&mut self, text: &[u8]) -> Flow<BString> {
        let mut parser = Parser::new(text, self.line);
        parser.dialect = self.dialect();
        let parts = parser.document()?;
        Ok(self.expand_whole(&parts, Context::Quoted)?.join(|text| text))
    }

    /// Expands a subscript that reached the shell as text, as in `unset 'name[$key]'`.
    pub fn expand_subscript(&mut self, text: &[u8]) -> Flow<BString> {
        if text.find_byteset(b"\\$`'\"").is_none() {
            return Ok(text.into());
        }
        match Parser::new(text, self.line).whole_word() {
            Ok(parts) => self.expand_text(&parts),
            Err(_) => Ok(text.into()),
        }
    }

    pub fn expand_pattern(&mut self, parts: &[Part], options: PatternOptions) -> Flow<Pattern> {
        Ok(Pattern::new(&self.expand_pattern_text(parts)?, options))
    }

    pub fn expand_pattern_text(&mut self, parts: &[Part]) -> Flow<BString> {
        Ok(self.expand_whole(parts, Context::Word)?.join(|text| quote_wildcards(&text)))
    }

    /// Returns the options for the patterns of `case` and `${name/pattern/text}`.
    pub fn pattern_options(&self) -> PatternOptions {
        PatternOptions {
            is_extended: self.options.contains(Options::EXTGLOB),
            ignores_case: self.options.contains(Options::NOCASEMATCH),
        }
    }

    /// Expands an arithmetic expression to text. The evaluator expands subscripts again, so values in them are quoted.
    pub fn expand_expression(&mut self, parts: &[Part]) -> Flow<BString> {
        let (mut expression, mut open_brackets) = (BString::default(), 0);
        // Double quotes mean nothing here, and are flattened because a subscript's brackets may be inside them.
        let unquoted = parts.iter().flat_map(|part| match part {
            Part::DoubleQuoted(inner) => inner,
            other => std::slice::from_ref(other),
        });
        for part in unquoted {
            if let Part::Literal(text) = part {
                open_brackets +=
                    text.iter().map(|byte| i32::from(*byte == b'[') - i32::from(*byte == b']')).sum::<i32>();
                expression.push_str(text);
                continue;
            }
            let text = self.expand_whole(std::slice::from_ref(part), Context::Quoted)?.join(|text| text);
            expression.push_str(escape_bytes(&text, |_, byte| open_brackets > 0 && b"\\$`'\"[]".contains(&byte)));
        }
        Ok(expression)
    }

    pub fn expand_arithmetic(&mut self, parts: &[Part]) -> Flow<i64> {
        if let [Part::Literal(text)] = parts {
            return self.evaluate(text);
        }
        let expression = self.expand_expression(parts)?;
        self.evaluate(&expression)
    }

    pub fn expand_array(&mut self, items: &[ArrayItem]) -> Flow<Vec<Element>> {
        let mut elements = Vec::new();
        for item in items {
            match item {
                ArrayItem::Words(word) => {
                    elements.extend(self.expand_words(std::slice::from_ref(word))?.into_iter().map(Element::next));
                }
                ArrayItem::Keyed { key, appends, value } => {
                    let subscript = Some(self.expand_text(key)?);
                    elements.push(Element { subscript, appends: *appends, value: self.expand_text(value)? });
                }
            }
        }
        Ok(elements)
    }

    fn expand_parts(&mut self, parts: &[Part], context: Context, out: &mut Expansion) -> Flow<()> {
        for part in parts {
            match part {
                Part::Literal(text) if context == Context::Word => out.pieces.push(Piece::Literal(text.clone())),
                Part::Literal(text) => out.push_result(text.clone(), context),
                Part::Quoted(text) => out.pieces.push(Piece::Quoted(text.clone())),
                Part::DoubleQuoted(inner) => self.expand_double_quoted(inner, out)?,
                Part::Tilde(prefix) => out.pieces.push(self.expand_tilde(prefix)),
                Part::Parameter(parameter) => self.expand_parameter(parameter, context, out)?,
                Part::BadSubstitution(source) => return Err(failure(format!("{source}: bad substitution"))),
                Part::Command(list) => out.push_result(self.substitute_commands(list)?, context),
                Part::Backquoted(text) => out.push_result(self.substitute_text(text)?, context),
                Part::Arithmetic(inner) => out.push_result(self.expand_arithmetic(inner)?.to_string().into(), context),
                Part::Process { body, is_read } => {
                    out.pieces.push(Piece::Quoted(self.substitute_process(body, *is_read)?));
                }
            }
        }
        Ok(())
    }

    fn expand_double_quoted(&mut self, parts: &[Part], out: &mut Expansion) -> Flow<()> {
        let start = out.pieces.len();
        out.has_empty_list = false;
        self.expand_parts(parts, Context::Quoted, out)?;
        if out.pieces[start..].iter().all(|piece| matches!(piece, Piece::Quoted(text) if text.is_empty())) {
            out.pieces.truncate(start);
            out.pieces.extend((!out.has_empty_list).then(|| Piece::Quoted(BString::default())));
        }
        Ok(())
    }

    fn expand_tilde(&self, prefix: &[u8]) -> Piece {
        let variable = match prefix {
            b"root" => return Piece::Quoted("/root".into()),
            b"" => Some("HOME"),
            b"+" => Some("PWD"),
            b"-" => Some("OLDPWD"),
            _ => None,
        };
        match variable.and_then(|name| self.variables.text(name)) {
            Some(path) => Piece::Quoted(path.clone()),
            None => Piece::Literal([b"~", prefix].concat().into()),
        }
    }
}
