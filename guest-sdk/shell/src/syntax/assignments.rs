//! `name=value`, `name[key]+=value` and `name=(values)`.

use super::parser::{Parsed, Parser};
use super::words::mark_tildes;
use super::*;

impl Parser {
    /// Reads an assignment. If no assignment comes next, nothing is read.
    pub(super) fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let name = leading_name(self.next_token()).to_owned();
        if name.is_empty() {
            return Ok(None);
        }
        let start = self.position;
        self.position += name.len();
        let subscript = if self.is_at_assigned_subscript() { Some(self.subscript()?) } else { None };
        let Some(appends) = self.assignment_sign() else {
            self.position = start;
            return Ok(None);
        };
        let value = if self.is_at("(") { Assigned::Array(self.array()?) } else { Assigned::Scalar(self.value()?) };
        Ok(Some(Assignment { name, subscript, appends, value, source: self.text_since(start) }))
    }

    fn is_at_assigned_subscript(&mut self) -> bool {
        if !self.is_at("[") {
            return false;
        }
        let rest = &self.text[self.position..];
        closing_bracket(rest).is_some_and(|end| matches!(rest[end + 1..], [b'=', ..] | [b'+', b'=', ..]))
    }

    /// Reads `=` or `+=`, and returns whether the sign is `+=`.
    fn assignment_sign(&mut self) -> Option<bool> {
        if self.take("+=") { Some(true) } else { self.take("=").then_some(false) }
    }

    fn value(&mut self) -> Parsed<Vec<Part>> {
        Ok(mark_tildes(self.word_parts()?, true))
    }

    /// Reads an array's items, from the `(` to after the `)`.
    pub fn array(&mut self) -> Parsed<Vec<ArrayItem>> {
        self.expect("(")?;
        let mut items = Vec::new();
        loop {
            self.skip_newlines();
            if self.take(")") {
                return Ok(items);
            }
            if self.peek().is_none() {
                return Err(self.unclosed(')'));
            }
            items.push(if self.is_at_assigned_subscript() {
                let key = self.subscript()?;
                let appends = self.assignment_sign().unwrap_or_default();
                ArrayItem::Keyed { key, appends, value: self.value()? }
            } else {
                ArrayItem::Words(self.word()?)
            });
        }
    }
}
