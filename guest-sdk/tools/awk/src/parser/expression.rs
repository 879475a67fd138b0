//! Parses operators, in order from the loosest binding to the tightest.

use std::mem;

use super::{Parser, Result};
use crate::ast::{Arithmetic, Comparison, Expression, Source, Target};
use crate::lexer::Token;

impl Parser {
    /// Parses expressions with commas between them.
    pub(super) fn list(&mut self) -> Result<Vec<Expression>> {
        let mut list = vec![self.expression()?];
        while self.take(",") {
            self.skip_newlines();
            list.push(self.expression()?);
        }
        Ok(list)
    }

    /// Parses a list of expressions and the closing bracket `end`.
    pub(super) fn enclosed_list(&mut self, end: &'static str) -> Result<Vec<Expression>> {
        let was_in_print = mem::take(&mut self.is_in_print);
        let list = self.list()?;
        self.is_in_print = was_in_print;
        self.expect(end)?;
        Ok(list)
    }

    pub(super) fn expression(&mut self) -> Result<Expression> {
        let condition = self.disjunction()?;
        if !self.take("?") {
            return Ok(condition);
        }
        self.skip_newlines();
        let then = self.expression()?;
        self.skip_newlines();
        self.expect(":")?;
        self.skip_newlines();
        Ok(Expression::Conditional(Box::new([condition, then, self.expression()?])))
    }

    fn disjunction(&mut self) -> Result<Expression> {
        let mut left = self.conjunction()?;
        while self.take("||") {
            self.skip_newlines();
            left = Expression::Or(Box::new([left, self.conjunction()?]));
        }
        Ok(left)
    }

    fn conjunction(&mut self) -> Result<Expression> {
        let mut left = self.matching()?;
        while self.take("&&") {
            self.skip_newlines();
            left = Expression::And(Box::new([left, self.matching()?]));
        }
        Ok(left)
    }

    /// Parses `~`, `!~`, `in` and comparisons. A comparison may follow `in`, as in `key in array == 0`.
    fn matching(&mut self) -> Result<Expression> {
        let mut left = self.comparison()?;
        loop {
            left = if self.take("~") {
                Expression::Matches(Box::new([left, self.comparison()?]))
            } else if self.take("!~") {
                Expression::Not(Box::new(Expression::Matches(Box::new([left, self.comparison()?]))))
            } else if self.take("in") {
                let membership = Expression::In(vec![left], self.variable_or_element()?);
                self.comparison_with(membership)?
            } else {
                return Ok(left);
            };
        }
    }

    fn comparison(&mut self) -> Result<Expression> {
        let left = self.pipe_to_getline()?;
        self.comparison_with(left)
    }

    fn comparison_with(&mut self, left: Expression) -> Result<Expression> {
        let comparison = match self.peek() {
            Token::Symbol("<") => Comparison::Less,
            Token::Symbol("<=") => Comparison::LessOrEqual,
            Token::Symbol("==") => Comparison::Equal,
            Token::Symbol("!=") => Comparison::NotEqual,
            Token::Symbol(">=") => Comparison::GreaterOrEqual,
            Token::Symbol(">") if !self.is_in_print => Comparison::Greater,
            _ => return Ok(left),
        };
        self.position += 1;
        Ok(Expression::Compare(comparison, Box::new([left, self.pipe_to_getline()?])))
    }

    fn pipe_to_getline(&mut self) -> Result<Expression> {
        let mut left = self.concatenation()?;
        while self.is_at("|") && *self.peek_ahead(1) == Token::Symbol("getline") {
            self.position += 2;
            self.pending_operand = Some(Expression::Getline(Source::Command(Box::new(left)), self.getline_target()?));
            left = self.concatenation()?;
        }
        Ok(left)
    }

    pub(super) fn concatenation(&mut self) -> Result<Expression> {
        let mut parts = vec![self.sum()?];
        loop {
            match self.peek() {
                Token::Symbol("$" | "(" | "!" | "++" | "--" | "getline") => {}
                Token::Symbol(_) | Token::End => break,
                _ => {}
            }
            parts.push(self.sum()?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expression::Concatenate(parts) })
    }

    pub(super) fn sum(&mut self) -> Result<Expression> {
        let mut left = self.product()?;
        while let Some(operator) = self.take_arithmetic(&["+", "-"]) {
            left = Expression::Arithmetic(operator, Box::new([left, self.product()?]));
        }
        Ok(left)
    }

    fn product(&mut self) -> Result<Expression> {
        let mut left = self.unary()?;
        while let Some(operator) = self.take_arithmetic(&["*", "/", "%"]) {
            left = Expression::Arithmetic(operator, Box::new([left, self.unary()?]));
        }
        Ok(left)
    }

    pub(super) fn unary(&mut self) -> Result<Expression> {
        if let Some(operand) = self.pending_operand.take() {
            return Ok(operand);
        }
        if let Some(signed) = self.prefixed(Self::unary)? {
            return Ok(signed);
        }
        let base = self.assignment()?;
        Ok(match self.take_arithmetic(&["^", "**"]) {
            Some(operator) => Expression::Arithmetic(operator, Box::new([base, self.unary()?])),
            None => base,
        })
    }

    /// Parses `!`, `-` or `+` with its operand. Returns `None` if no such operator comes next.
    pub(super) fn prefixed(&mut self, operand: fn(&mut Self) -> Result<Expression>) -> Result<Option<Expression>> {
        if self.take("!") {
            return Ok(Some(Expression::Not(Box::new(operand(self)?))));
        }
        let factor = if self.is_at("-") { -1.0 } else { 1.0 };
        if !self.take("-") && !self.take("+") {
            return Ok(None);
        }
        Ok(Some(Expression::Arithmetic(Arithmetic::Multiply, Box::new([operand(self)?, Expression::Number(factor)]))))
    }

    /// Parses an operand and any assignment to it. Assignment binds tightly to its left: `a && b = 1` assigns to `b`.
    fn assignment(&mut self) -> Result<Expression> {
        let target = match self.operand()? {
            Expression::Read(target) => target,
            other => return Ok(other),
        };
        if self.take("++") {
            Ok(Expression::PostIncrement(target, 1.0))
        } else if self.take("--") {
            Ok(Expression::PostIncrement(target, -1.0))
        } else if self.take("=") {
            Ok(assign(target, self.expression()?))
        } else if let Some(operator) = self.take_arithmetic(&["+=", "-=", "*=", "/=", "%=", "^=", "**="]) {
            Ok(Expression::Update(target, operator, Box::new(self.expression()?)))
        } else {
            Ok(Expression::Read(target))
        }
    }

    fn take_arithmetic(&mut self, symbols: &[&'static str]) -> Option<Arithmetic> {
        let symbol = symbols.iter().find(|symbol| self.take(symbol))?;
        Some(match symbol.trim_end_matches('=') {
            "+" => Arithmetic::Add,
            "-" => Arithmetic::Subtract,
            "*" => Arithmetic::Multiply,
            "/" => Arithmetic::Divide,
            "%" => Arithmetic::Remainder,
            _ => Arithmetic::Power,
        })
    }
}

/// Builds an assignment. `x = x …` becomes an append, since building a long string would otherwise take quadratic time.
fn assign(target: Target, value: Expression) -> Expression {
    match value {
        Expression::Concatenate(mut parts) if reads(&parts[0], &target) => {
            parts.remove(0);
            Expression::Append(target, parts)
        }
        value => Expression::Assign(target, Box::new(value)),
    }
}

/// Whether the expression reads the same place as `target`, and has no side effects.
fn reads(expression: &Expression, target: &Target) -> bool {
    matches!(expression, Expression::Read(read) if is_same_target(read, target))
}

fn is_same_target(left: &Target, right: &Target) -> bool {
    match (left, right) {
        (Target::Global(left), Target::Global(right)) | (Target::Local(left), Target::Local(right)) => left == right,
        (Target::Element(left, left_keys), Target::Element(right, right_keys)) => {
            let (left_keys, right_keys) = (&left_keys[..], &right_keys[..]);
            matches!((left_keys, right_keys), ([key], [other]) if is_same_key(key, other))
                && is_same_target(left, right)
        }
        (Target::Field(left), Target::Field(right)) => is_same_key(left, right),
        _ => false,
    }
}

fn is_same_key(left: &Expression, right: &Expression) -> bool {
    match (left, right) {
        (Expression::Number(left), Expression::Number(right)) => left == right,
        (_, Expression::Read(target)) => reads(left, target),
        _ => false,
    }
}
