//! Parses the condition between `[[` and `]]`.

use bstr::BString;

use super::parser::{Parsed, Parser};
use super::words::GLOB_SIGNS;
use super::{Condition, Connector, Word};

/// Returns the operator's letter, if the operator is a unary test such as `-f`.
pub fn is_unary_test(operator: &[u8]) -> Option<u8> {
    match *operator {
        [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(&letter) => Some(letter),
        _ => None,
    }
}

pub fn is_binary_test(operator: &[u8]) -> bool {
    let operators = ["=", "==", "!=", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];
    operators.iter().any(|known| operator == known.as_bytes())
}

impl Parser {
    /// Reads from after the `[[` to after the `]]`.
    pub(super) fn conditional(&mut self) -> Parsed<Condition> {
        let condition = self.alternatives()?;
        self.expect_keyword("]]")?;
        Ok(condition)
    }

    fn alternatives(&mut self) -> Parsed<Condition> {
        let mut condition = self.conjunction()?;
        while self.take("||") {
            condition = Condition::Joined(Box::new(condition), Connector::Or, Box::new(self.conjunction()?));
        }
        Ok(condition)
    }

    fn conjunction(&mut self) -> Parsed<Condition> {
        let mut condition = self.test()?;
        self.skip_newlines();
        while self.take("&&") {
            condition = Condition::Joined(Box::new(condition), Connector::And, Box::new(self.test()?));
            self.skip_newlines();
        }
        Ok(condition)
    }

    fn test(&mut self) -> Parsed<Condition> {
        self.check_depth()?;
        self.skip_newlines();
        if !self.is_at_negated_glob() && self.take_keyword("!") {
            return Ok(Condition::Not(Box::new(self.test()?)));
        }
        if self.take("(") {
            let inner = self.alternatives()?;
            self.expect(")")?;
            return Ok(Condition::Grouped(Box::new(inner)));
        }
        let first = self.operand()?;
        if let Some(letter) = first.as_literal().and_then(is_unary_test) {
            return Ok(Condition::Unary(letter, self.operand()?));
        }
        let mut operator = BString::from(self.next_token());
        if let (true, Some(sign @ (b'<' | b'>'))) = (operator.is_empty(), self.peek()) {
            operator.push(sign);
        }
        if operator != "=~" && !is_binary_test(&operator) {
            return Ok(Condition::Unary(b'n', first));
        }
        self.position += operator.len();
        let second = if operator == "=~" && self.next_token() != b"]]" { self.regex()? } else { self.operand()? };
        Ok(Condition::Binary(first, operator, second))
    }

    fn operand(&mut self) -> Parsed<Word> {
        if self.next_token() == b"]]" { Err(self.unexpected()) } else { self.word_with_groups_after(GLOB_SIGNS) }
    }
}
