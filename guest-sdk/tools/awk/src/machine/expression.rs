//! Evaluates expressions.

use std::cmp::Ordering;
use std::mem;
use std::rc::Rc;

use super::Machine;
use crate::ast::{Arithmetic, Comparison, Expression, Function, Target};
use crate::error::{Result, fatal};
use crate::regex::Regex;
use crate::text::{self, Text};
use crate::value::{Place, Value};
use crate::{number, special};

impl<'a> Machine<'a> {
    /// Returns the value of an expression, which is never an array.
    pub(super) fn evaluate(&mut self, expression: &'a Expression) -> Result<Value> {
        match expression {
            Expression::Number(number) => Ok(Value::Number(*number)),
            Expression::String(text) => Ok(Value::String(text.clone())),
            Expression::Read(target) => self.read(target),
            Expression::Group(inner) => self.evaluate(inner),
            Expression::Assign(target, value) => self.assign(target, value),
            Expression::Append(target, parts) => self.append(target, parts),
            Expression::Concatenate(parts) => self.concatenate(parts).map(Value::string),
            Expression::Conditional(parts) => {
                let [condition, then, otherwise] = &**parts;
                let chosen = if self.is_true(condition)? { then } else { otherwise };
                self.evaluate(chosen)
            }
            Expression::Call(index, arguments) => self.call(&self.program.functions[*index], arguments),
            Expression::Builtin(builtin, arguments) => self.call_builtin(*builtin, arguments),
            Expression::Getline(source, target) => self.getline(source, target.as_ref()),
            Expression::Arithmetic(..) | Expression::Update(..) | Expression::PostIncrement(..) => {
                self.calculate(expression).map(Value::Number)
            }
            Expression::Regex(_)
            | Expression::Compare(..)
            | Expression::Matches(_)
            | Expression::In(..)
            | Expression::And(_)
            | Expression::Or(_)
            | Expression::Not(_) => self.is_true(expression).map(Value::from),
        }
    }

    #[inline]
    pub(super) fn number(&mut self, expression: &'a Expression) -> Result<f64> {
        match self.plain_number(expression) {
            Some(number) => Ok(number),
            None => self.calculate(expression),
        }
    }

    /// Returns the value of a numeric constant or variable. This fast path spares most operands a call.
    #[inline]
    fn plain_number(&self, expression: &Expression) -> Option<f64> {
        let index = match *expression {
            Expression::Number(number) => return Some(number),
            Expression::Read(Target::Global(index)) => index,
            Expression::Read(Target::Local(index)) => self.frame + index,
            _ => return None,
        };
        if let Value::Number(number) = self.variables[index] { Some(number) } else { None }
    }

    fn calculate(&mut self, expression: &'a Expression) -> Result<f64> {
        match expression {
            Expression::Arithmetic(operator, operands) => {
                let (left, right) = (self.number(&operands[0])?, self.number(&operands[1])?);
                operator.check(right)?;
                Ok(operator.apply(left, right))
            }
            Expression::Update(target, operator, operand) => {
                let right = self.number(operand)?;
                operator.check(right)?;
                Ok(self.update(target, |left| operator.apply(left, right))?.1)
            }
            Expression::PostIncrement(target, step) => Ok(self.update(target, |old| old + step)?.0),
            _ => Ok(self.evaluate(expression)?.number()),
        }
    }

    pub(super) fn is_true(&mut self, expression: &'a Expression) -> Result<bool> {
        Ok(match expression {
            Expression::Compare(comparison, operands) => {
                let [left, right] = &**operands;
                if let (Some(left), Some(right)) = (self.plain_number(left), self.plain_number(right)) {
                    return Ok(comparison.holds(left.partial_cmp(&right)));
                }
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                comparison.holds(self.compare(left, right))
            }
            Expression::Regex(regex) => {
                let record = self.record_text();
                self.is_match(regex, &record)
            }
            Expression::Matches(operands) => {
                let (text, regex) = (self.text(&operands[0])?, self.regex(&operands[1])?);
                self.is_match(&regex, &text)
            }
            Expression::In(subscripts, array) => {
                let key = self.key(subscripts)?;
                self.array(array)?.contains(&key)
            }
            Expression::And(operands) => self.is_true(&operands[0])? && self.is_true(&operands[1])?,
            Expression::Or(operands) => self.is_true(&operands[0])? || self.is_true(&operands[1])?,
            Expression::Not(operand) => !self.is_true(operand)?,
            _ => self.evaluate(expression)?.is_true(),
        })
    }

    pub(super) fn text(&mut self, expression: &'a Expression) -> Result<Text> {
        let value = self.evaluate(expression)?;
        Ok(self.text_of(value))
    }

    pub(super) fn text_of(&self, value: Value) -> Text {
        value.into_text(&self.settings.conversion_format)
    }

    pub(super) fn regex(&mut self, expression: &'a Expression) -> Result<Rc<Regex>> {
        if let Expression::Regex(regex) = expression {
            return Ok(regex.clone());
        }
        let source = self.text(expression)?;
        self.compile(&source)
    }

    pub(super) fn is_match(&self, regex: &Regex, text: &[u8]) -> bool {
        regex.matcher_for(text, self.settings.ignores_case).is_match(text)
    }

    /// Compares two values as numbers if both are numeric, and otherwise as strings. Returns `None` for a NaN.
    pub(super) fn compare(&self, left: Value, right: Value) -> Option<Ordering> {
        if let Some(right) = right.numeric()
            && let Some(left) = left.numeric()
        {
            return left.partial_cmp(&right);
        }
        Some(self.folded(self.text_of(left)).cmp(&self.folded(self.text_of(right))))
    }

    /// Returns the text in lower case if `IGNORECASE` is set, and otherwise unchanged.
    pub(super) fn folded(&self, text: Text) -> Text {
        if self.settings.ignores_case { text::change_case(&text, char::to_lowercase).into() } else { text }
    }

    fn read(&mut self, target: &'a Target) -> Result<Value> {
        if let Target::Field(number) = target {
            let number = self.field_number(number)?;
            return Ok(self.field(number));
        }
        let place = self.place(target)?;
        self.load_scalar(&place)
    }

    fn assign(&mut self, target: &'a Target, value: &'a Expression) -> Result<Value> {
        let value = self.evaluate(value)?;
        let place = self.place(target)?;
        self.store(&place, value.clone())?;
        Ok(value)
    }

    fn append(&mut self, target: &'a Target, parts: &'a [Expression]) -> Result<Value> {
        let place = self.place(target)?;
        let old = self.load_scalar(&place)?;
        let mut text = self.text_of(old);
        let addition = self.concatenate(parts)?;
        // Unset the variable first, so that the text's buffer is no longer shared and can grow in place.
        if !matches!(place, Place::Variable(index) if index < special::NAMES.len()) {
            self.store(&place, Value::Unset)?;
        }
        text.append(&addition);
        self.store(&place, Value::String(text.clone()))?;
        Ok(Value::String(text))
    }

    fn concatenate(&mut self, parts: &'a [Expression]) -> Result<Vec<u8>> {
        let mut joined = Vec::with_capacity(24);
        for part in parts {
            self.evaluate(part)?.write(&mut joined, &self.settings.conversion_format);
        }
        Ok(joined)
    }

    fn call(&mut self, function: &'a Function, arguments: &'a [Expression]) -> Result<Value> {
        if arguments.len() > function.parameters.len() {
            return Err(fatal(format!("function `{}' called with more arguments than declared", function.name)));
        }
        let frame = self.variables.len();
        for argument in arguments {
            let value = self.argument(argument).inspect_err(|_| self.variables.truncate(frame))?;
            self.variables.push(value);
        }
        self.run_function(function, frame)
    }

    /// Runs a user-defined function, whose arguments are the variables from index `frame` on.
    pub(super) fn run_function(&mut self, function: &'a Function, frame: usize) -> Result<Value> {
        self.variables.resize(frame + function.parameters.len(), Value::Unset);
        let caller = (self.function.replace(function), mem::replace(&mut self.frame, frame));
        let result = self.execute_block(&function.body);
        (self.function, self.frame) = caller;
        self.variables.truncate(frame);
        result.map(|_| mem::take(&mut self.returned))
    }
}

impl Arithmetic {
    #[inline]
    fn check(self, right: f64) -> Result<()> {
        match self {
            Self::Divide if right == 0.0 => Err(fatal("division by zero attempted")),
            Self::Remainder if right == 0.0 => Err(fatal("division by zero attempted in `%'")),
            _ => Ok(()),
        }
    }

    #[inline]
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => match (number::as_integer(left), number::as_integer(right)) {
                // The integer remainder is much faster than `fmod`.
                (Some(left @ 0..), Some(right @ 1..)) => (left % right) as f64,
                _ => left % right,
            },
            Self::Power => left.powf(right),
        }
    }
}

impl Comparison {
    fn holds(self, ordering: Option<Ordering>) -> bool {
        let Some(ordering) = ordering else { return matches!(self, Self::NotEqual) };
        match self {
            Self::Less => ordering.is_lt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::Equal => ordering.is_eq(),
            Self::NotEqual => ordering.is_ne(),
            Self::GreaterOrEqual => ordering.is_ge(),
            Self::Greater => ordering.is_gt(),
        }
    }
}
