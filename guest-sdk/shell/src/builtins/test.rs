//! `test` and `[`.

use bstr::{BString, ByteSlice};

use super::integer;
use crate::run::compare;
use crate::state::Shell;
use crate::stop::{Flow, usage_error};
use crate::syntax::{is_binary_test, is_unary_test};

pub fn bracket(shell: &mut Shell, arguments: &[BString]) -> Flow {
    match arguments {
        [arguments @ .., last] if last == "]" => test(shell, arguments),
        _ => Err(usage_error("missing `]'")),
    }
}

pub fn test(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let arguments = Vec::from_iter(arguments.iter().map(|argument| argument.as_slice()));
    Ok((!by_count(shell, &arguments)?).into())
}

/// Evaluates a test. POSIX reads up to four arguments by their count, so an operand may look like an operator.
fn by_count(shell: &mut Shell, arguments: &[&[u8]]) -> Flow<bool> {
    match *arguments {
        [] => Ok(false),
        [text] => Ok(!text.is_empty()),
        [left, operator, right] if is_binary_test(operator) => binary(left, operator, right),
        [left, b"-a", right] => Ok(!left.is_empty() && !right.is_empty()),
        [left, b"-o", right] => Ok(!left.is_empty() || !right.is_empty()),
        [b"!", ref rest @ ..] if rest.len() <= 3 => Ok(!by_count(shell, rest)?),
        [operator, operand] => match is_unary_test(operator) {
            Some(letter) => shell.test_unary(letter, operand),
            None => Err(usage_error(format!("{}: unary operator expected", operator.as_bstr()))),
        },
        [b"(", ref inner @ .., b")"] if inner.len() <= 2 => by_count(shell, inner),
        [_, operator, _] => Err(usage_error(format!("{}: binary operator expected", operator.as_bstr()))),
        _ => {
            let mut expression = Expression { shell, rest: arguments };
            let holds = expression.alternatives()?;
            if expression.rest.is_empty() { Ok(holds) } else { Err(usage_error("too many arguments")) }
        }
    }
}

fn binary(left: &[u8], operator: &[u8], right: &[u8]) -> Flow<bool> {
    compare(left, operator, right, |text| {
        integer(text).ok_or_else(|| usage_error(format!("{}: integer expression expected", text.as_bstr())))
    })
}

struct Expression<'a> {
    shell: &'a mut Shell,
    rest: &'a [&'a [u8]],
}

impl Expression<'_> {
    fn take(&mut self, word: &str) -> bool {
        let is_there = self.rest.first() == Some(&word.as_bytes());
        self.rest = &self.rest[usize::from(is_there)..];
        is_there
    }

    fn alternatives(&mut self) -> Flow<bool> {
        let mut holds = self.conjunction()?;
        while self.take("-o") {
            holds |= self.conjunction()?;
        }
        Ok(holds)
    }

    fn conjunction(&mut self) -> Flow<bool> {
        let mut holds = self.term()?;
        while self.take("-a") {
            holds &= self.term()?;
        }
        Ok(holds)
    }

    fn term(&mut self) -> Flow<bool> {
        if self.take("!") {
            return Ok(!self.term()?);
        }
        if self.take("(") {
            let holds = self.alternatives()?;
            return if self.take(")") { Ok(holds) } else { Err(usage_error("`)' expected")) };
        }
        let count = match *self.rest {
            [] => return Err(usage_error("argument expected")),
            [_, operator, _, ..] if is_binary_test(operator) => 3,
            [operator, _, ..] if is_unary_test(operator).is_some() => 2,
            _ => 1,
        };
        let (term, rest) = self.rest.split_at(count);
        self.rest = rest;
        by_count(self.shell, term)
    }
}
