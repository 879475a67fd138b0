//! `[[ … ]]`, and the tests that it shares with `test`.

use bstr::{BString, ByteSlice};

use crate::pattern::{Pattern, PatternOptions};
use crate::state::{Attributes, Options, Shell};
use crate::stop::{Flow, usage_error};
use crate::syntax::{Condition, Connector, Word};
use crate::sys::{self, FileKind};

/// Evaluates a binary test on texts, files or numbers. `number` reads an operand as a number.
pub fn compare(left: &[u8], operator: &[u8], right: &[u8], mut number: impl FnMut(&[u8]) -> Flow<i64>) -> Flow<bool> {
    let modified = |path| sys::status(path).map(|status| status.modified);
    let identity = |path| sys::status(path).map(|status| status.identity);
    let order = match operator {
        b"=" | b"==" => return Ok(left == right),
        b"!=" => return Ok(left != right),
        b"<" => return Ok(left < right),
        b">" => return Ok(left > right),
        b"-nt" => return Ok(modified(left) > modified(right)),
        b"-ot" => return Ok(modified(left) < modified(right)),
        b"-ef" => return Ok(identity(left).is_some() && identity(left) == identity(right)),
        _ => number(left)?.cmp(&number(right)?),
    };
    Ok(match operator {
        b"-eq" => order.is_eq(),
        b"-ne" => order.is_ne(),
        b"-lt" => order.is_lt(),
        b"-le" => order.is_le(),
        b"-gt" => order.is_gt(),
        _ => order.is_ge(),
    })
}

impl Shell {
    pub(super) fn test_condition(&mut self, condition: &Condition) -> Flow<bool> {
        self.test_traced(condition, "")
    }

    /// Evaluates a condition. The trace of `set -x` shows `negation` before the test.
    fn test_traced(&mut self, condition: &Condition, negation: &str) -> Flow<bool> {
        Ok(match condition {
            Condition::Not(inner) => !self.test_traced(inner, "! ")?,
            Condition::Grouped(inner) => self.test_condition(inner)?,
            Condition::Joined(left, Connector::And, right) => {
                self.test_condition(left)? && self.test_condition(right)?
            }
            Condition::Joined(left, Connector::Or, right) => {
                self.test_condition(left)? || self.test_condition(right)?
            }
            Condition::Unary(letter, operand) => {
                let operand = self.expand_operand(operand, *letter == b'v')?;
                self.trace(|| format!("[[ {negation}-{} {operand} ]]", char::from(*letter)).into());
                self.test_unary(*letter, &operand)?
            }
            Condition::Binary(left, operator, right) => self.test_binary(left, operator, right, negation)?,
        })
    }

    /// Expands an operand. If it may name an array's element, its subscript is protected from a second expansion.
    fn expand_operand(&mut self, word: &Word, may_be_element: bool) -> Flow<BString> {
        if may_be_element { self.expand_expression(&word.parts) } else { self.expand_text(&word.parts) }
    }

    fn test_binary(&mut self, left: &Word, operator: &BString, right: &Word, negation: &str) -> Flow<bool> {
        let is_arithmetic = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"].iter().any(|known| operator == known);
        let left = self.expand_operand(left, is_arithmetic)?;
        let trace = |shell: &mut Self, right: &BString| {
            shell.trace(|| format!("[[ {negation}{left} {operator} {right} ]]").into())
        };
        match operator.as_slice() {
            b"=" | b"==" | b"!=" => {
                let pattern = self.expand_pattern_text(&right.parts)?;
                trace(self, &pattern);
                let options = PatternOptions { is_extended: true, ..self.pattern_options() };
                Ok(Pattern::new(&pattern, options).matches(&left) != (operator == "!="))
            }
            b"=~" => {
                let regex = self.expand_regex(&right.parts)?;
                trace(self, &regex);
                let groups = sys::find_regex(&regex, &left, self.options.contains(Options::NOCASEMATCH))
                    .map_err(|_| usage_error(format!("{regex}: invalid or unsupported regular expression")))?;
                self.set_list("BASH_REMATCH", groups.iter().map(|group| left[group.clone()].into()))?;
                Ok(!groups.is_empty())
            }
            _ => {
                let right = self.expand_operand(right, is_arithmetic)?;
                trace(self, &right);
                compare(&left, operator, &right, |text| self.evaluate(text))
            }
        }
    }

    /// Evaluates a unary test. `letter` is the operator's letter, such as the `f` of `-f`.
    pub fn test_unary(&mut self, letter: u8, operand: &[u8]) -> Flow<bool> {
        let status = match letter {
            b'n' => return Ok(!operand.is_empty()),
            b'z' => return Ok(operand.is_empty()),
            b'v' => return self.is_set(operand),
            b'o' => return Ok(Options::named(operand).is_ok_and(|option| self.options.contains(option))),
            b'R' => {
                return Ok(self.variables.get(&operand.to_str_lossy()).is_some_and(|it| it.has(Attributes::REFERENCE)));
            }
            b'h' | b'L' => sys::link_status(operand),
            _ => sys::status(operand),
        };
        let Some(status) = status else { return Ok(false) };
        Ok(match letter {
            b'a' | b'e' | b'r' | b'O' | b'G' => true,
            b'f' => status.kind == FileKind::File,
            b'd' => status.kind == FileKind::Directory,
            b'c' => status.kind == FileKind::Device,
            b'p' => status.kind == FileKind::Pipe,
            b'h' | b'L' => status.kind == FileKind::Symlink,
            b's' => !status.is_empty,
            b'x' => status.kind == FileKind::Directory || sys::is_executable(operand),
            b'w' => sys::is_writable(operand, status.kind),
            b'N' => status.modified > status.accessed,
            // There are no terminals, sockets, block devices or special mode bits.
            _ => false,
        })
    }
}
