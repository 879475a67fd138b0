//! `$name` and `${…}`.

use super::parser::{Parsed, Parser};
use super::words::{Quoting, Until, mark_tildes};
use super::*;

const SPECIAL_PARAMETERS: &[u8] = b"@*#?-$!";
const CLOSING_BRACE: Until = Until::Closer(b"}", None);

impl Parser {
    /// Reads a parameter without braces, after its `$`. If no name follows, nothing is read.
    pub(super) fn bare_parameter(&mut self) -> Option<Part> {
        let name = match self.peek()? {
            digit @ b'0'..=b'9' => {
                self.position += 1;
                char::from(digit).into()
            }
            _ => self.parameter_name()?,
        };
        let parameter = Parameter { name, subscript: None, is_indirect: false, operation: Operation::Value };
        Some(Part::Parameter(Box::new(parameter)))
    }

    /// Reads from after the `${` to after the `}`.
    pub(super) fn braced_parameter(&mut self, quoting: Quoting) -> Parsed<Part> {
        let start = self.position;
        if let Some(parameter) = self.parameter(quoting)?
            && self.take("}")
        {
            return Ok(Part::Parameter(Box::new(parameter)));
        }
        self.position = start;
        self.parts(Quoting::None, CLOSING_BRACE)?;
        self.position += 1;
        Ok(Part::BadSubstitution([b"${", &self.text[start..self.position]].concat().into()))
    }

    fn parameter_name(&mut self) -> Option<String> {
        let first = self.peek()?;
        if SPECIAL_PARAMETERS.contains(&first) {
            self.position += 1;
            return Some(char::from(first).into());
        }
        let belongs = |byte: &u8| if first.is_ascii_digit() { byte.is_ascii_digit() } else { is_name_byte(*byte) };
        let mut name = String::new();
        while let Some(byte) = self.peek().filter(belongs) {
            name.push(byte.into());
            self.position += 1;
        }
        (!name.is_empty()).then_some(name)
    }

    /// Reads a parameter's name and subscript, and leaves its operation unread.
    pub fn reference(&mut self) -> Parsed<Option<Parameter>> {
        let Some(name) = self.parameter_name() else { return Ok(None) };
        let subscript = if as_name(name.as_bytes()).is_none() || self.is_at("[]") {
            None
        } else if self.take("[@]") {
            Some(Subscript::All(Joining::Separate))
        } else if self.take("[*]") {
            Some(Subscript::All(Joining::Joined))
        } else if self.is_at("[") {
            Some(Subscript::Index(self.subscript()?))
        } else {
            None
        };
        Ok(Some(Parameter { name, subscript, is_indirect: false, operation: Operation::Value }))
    }

    fn parameter(&mut self, quoting: Quoting) -> Parsed<Option<Parameter>> {
        let start = self.position;
        if self.take("#")
            && let Some(parameter) = self.reference()?
            && self.is_at("}")
        {
            return Ok(Some(Parameter { operation: Operation::Length, ..parameter }));
        }
        self.position = start;
        let is_indirect =
            self.is_at("!") && self.raw(1).is_some_and(|byte| is_name_byte(byte) || b"#@*?".contains(&byte));
        self.position += usize::from(is_indirect);
        let Some(parameter) = self.reference()? else { return Ok(None) };
        let operation = match parameter.subscript {
            Some(Subscript::All(_)) if is_indirect && self.is_at("}") => Operation::Keys,
            None if is_indirect && self.is_at("@}") && self.take("@") => Operation::Names(Joining::Separate),
            None if is_indirect && self.is_at("*}") && self.take("*") => Operation::Names(Joining::Joined),
            _ => {
                return Ok(self.operation(quoting)?.map(|operation| Parameter { is_indirect, operation, ..parameter }));
            }
        };
        Ok(Some(Parameter { operation, ..parameter }))
    }

    fn operation(&mut self, quoting: Quoting) -> Parsed<Option<Operation>> {
        if self.is_at("}") {
            return Ok(Some(Operation::Value));
        }
        let has_colon = self.take(":");
        let Some(sign) = self.next_raw() else { return Ok(None) };
        let action = match sign {
            b'-' => IfMissing::Use,
            b'=' => IfMissing::Assign,
            b'?' => IfMissing::Fail,
            b'+' => IfMissing::Omit,
            b'}' => return Ok(None),
            _ if has_colon => {
                self.position -= 1;
                return self.slice().map(Some);
            }
            _ => return self.text_operation(sign),
        };
        let word = match quoting {
            Quoting::None => mark_tildes(self.parts(Quoting::None, CLOSING_BRACE)?, false),
            _ => self.parts(Quoting::Nested, CLOSING_BRACE)?,
        };
        Ok(Some(Operation::IfMissing { action, has_colon, word }))
    }

    fn slice(&mut self) -> Parsed<Operation> {
        let mut offset = self.parts(Quoting::Nested, Until::Closer(b"}:", Some(*b"()")))?;
        let has_question = offset.iter().any(|part| matches!(part, Part::Literal(text) if text.contains(&b'?')));
        if has_question && self.take(":") {
            // The colon just read belongs to a `?:` in the offset, and does not start the length.
            offset.push(Part::Literal(":".into()));
            offset.extend(self.parts(Quoting::Nested, Until::Closer(b"}:", Some(*b"()")))?);
        }
        let length = if self.take(":") { Some(self.parts(Quoting::Nested, CLOSING_BRACE)?) } else { None };
        Ok(Operation::Slice { offset, length })
    }

    /// Reads the operation after its first byte, `sign`. A pattern is unquoted, even within double quotes.
    fn text_operation(&mut self, sign: u8) -> Parsed<Option<Operation>> {
        if sign == b'@' {
            return Ok(self.next_raw().filter(|letter| b"QEPAKakULu".contains(letter)).map(Operation::Transform));
        }
        let is_doubled = self.peek() == Some(sign);
        self.position += usize::from(is_doubled);
        if sign == b'/' {
            return self.replacement(is_doubled).map(Some);
        }
        let pattern = mark_tildes(self.parts(Quoting::None, CLOSING_BRACE)?, false);
        Ok(Some(match sign {
            b'#' | b'%' => Operation::Remove { from_end: sign == b'%', longest: is_doubled, pattern },
            b'^' => Operation::ChangeCase { case: Case::Upper, is_of_all: is_doubled, pattern },
            b',' => Operation::ChangeCase { case: Case::Lower, is_of_all: is_doubled, pattern },
            b'~' => Operation::ChangeCase { case: Case::Swapped, is_of_all: is_doubled, pattern },
            _ => return Ok(None),
        }))
    }

    fn replacement(&mut self, is_of_all: bool) -> Parsed<Operation> {
        let which = if is_of_all {
            Matches::All
        } else if self.take("#") {
            Matches::Prefix
        } else if self.take("%") {
            Matches::Suffix
        } else {
            Matches::First
        };
        let mut pattern = Vec::new();
        if is_of_all && self.take("/") {
            pattern.push(Part::Quoted("/".into()));
        }
        pattern.extend(self.parts(Quoting::None, Until::Closer(b"}/", None))?);
        let replacement = if self.take("/") { self.parts(Quoting::None, CLOSING_BRACE)? } else { Vec::new() };
        Ok(Operation::Replace {
            which,
            pattern: mark_tildes(pattern, false),
            replacement: mark_tildes(replacement, false),
        })
    }
}
