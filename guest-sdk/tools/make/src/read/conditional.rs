//! `ifeq`, `ifneq`, `ifdef`, `ifndef`, `else` and `endif`.

use super::Reader;
use crate::error::{Error, Fault, Result};
use crate::text;

const TESTS: [&str; 4] = ["ifeq", "ifneq", "ifdef", "ifndef"];

pub struct Conditional {
    state: State,
    has_final_else: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Active,
    /// No branch has been taken yet.
    Waiting,
    Finished,
}

impl Reader<'_> {
    pub(super) fn is_skipping(&self) -> bool {
        self.conditionals.last().is_some_and(|conditional| conditional.state != State::Active)
    }

    /// Follows a conditional directive. Returns `false` if `keyword` is not a conditional directive.
    pub(super) fn read_conditional(&mut self, keyword: &str, rest: &str) -> Result<bool> {
        match keyword {
            "else" => self.read_else(rest)?,
            "endif" => {
                self.warn_of_extra_text(keyword, rest);
                if self.conditionals.pop().is_none() {
                    return Err(self.syntax_error("extraneous 'endif'"));
                }
            }
            _ if TESTS.contains(&keyword) => {
                let state = if self.is_skipping() { State::Finished } else { self.test(keyword, rest)? };
                self.conditionals.push(Conditional { state, has_final_else: false });
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn read_else(&mut self, rest: &str) -> Result<()> {
        let Some(previous) = self.conditionals.pop() else {
            return Err(self.syntax_error("extraneous 'else'"));
        };
        if previous.has_final_else {
            return Err(self.syntax_error("only one 'else' per conditional"));
        }
        let (keyword, operands) = text::first_word(rest);
        let has_test = TESTS.contains(&keyword);
        if !has_test {
            self.warn_of_extra_text("else", rest);
        }
        let state = match previous.state {
            State::Waiting if has_test => self.test(keyword, operands)?,
            State::Waiting => State::Active,
            State::Active | State::Finished => State::Finished,
        };
        self.conditionals.push(Conditional { state, has_final_else: rest.is_empty() });
        Ok(())
    }

    fn test(&mut self, keyword: &str, operands: &str) -> Result<State> {
        let holds = if keyword.ends_with("def") {
            let expanded = self.make.expand(operands)?;
            let (name, extra) = text::first_word(&expanded);
            if !extra.is_empty() {
                return Err(self.invalid_conditional());
            }
            self.make.variables.get(name).is_some_and(|variable| !variable.value.is_empty())
        } else {
            let Some((left, right, extra)) = split_operands(operands) else {
                return Err(self.invalid_conditional());
            };
            self.warn_of_extra_text(keyword, extra);
            self.make.expand(left)? == self.make.expand(right)?
        };
        let is_negated = keyword.starts_with("ifn");
        Ok(if holds == is_negated { State::Waiting } else { State::Active })
    }

    fn invalid_conditional(&self) -> Error {
        self.make.error(Fault::Syntax("invalid syntax in conditional"))
    }
}

/// The two sides of `(a,b)` or `"a" "b"`, and any text after them.
fn split_operands(operands: &str) -> Option<(&str, &str, &str)> {
    let Some(inside) = operands.strip_prefix('(') else {
        let (left, rest) = split_quoted(operands)?;
        let (right, extra) = split_quoted(rest.trim_ascii_start())?;
        return Some((left, right, extra));
    };
    let (left, rest) = split_outside_parentheses(inside, ',')?;
    let (right, extra) = split_outside_parentheses(rest, ')')?;
    Some((left.trim_ascii_end(), right.trim_ascii_start(), extra))
}

fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
    text[1..].split_once(quote)
}

fn split_outside_parentheses(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut depth = 0;
    for (index, character) in text.char_indices() {
        match character {
            _ if character == separator && depth <= 0 => return Some((&text[..index], &text[index + 1..])),
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}
