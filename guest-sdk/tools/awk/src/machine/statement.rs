//! Executes statements.

use std::io::Write;
use std::mem;

use super::{Machine, write_error};
use crate::ast::{Block, Expression, Redirection, Statement, StatementKind, Target};
use crate::error::{Result, Stop, fatal, reason};
use crate::printf;
use crate::value::Value;

/// How a statement ended.
#[derive(PartialEq)]
pub enum Flow {
    Normal,
    Break,
    Continue,
    Return,
}

impl<'a> Machine<'a> {
    pub(super) fn execute_block(&mut self, block: &'a [Statement]) -> Result<Flow> {
        for statement in block {
            self.line = statement.line;
            let flow = self.execute(&statement.kind)?;
            if flow != Flow::Normal {
                return Ok(flow);
            }
        }
        Ok(Flow::Normal)
    }

    fn execute(&mut self, statement: &'a StatementKind) -> Result<Flow> {
        match statement {
            StatementKind::Expression(update @ (Expression::Update(..) | Expression::PostIncrement(..))) => {
                self.number(update)?;
            }
            StatementKind::Expression(expression) => drop(self.evaluate(expression)?),
            StatementKind::Print(arguments, redirection) => self.print(arguments, redirection.as_ref(), Self::join)?,
            StatementKind::Printf(arguments, redirection) => {
                self.print(arguments, redirection.as_ref(), Self::format)?;
            }
            StatementKind::Block(block) => return self.execute_block(block),
            StatementKind::If(condition, then, otherwise) => {
                let chosen = if self.is_true(condition)? { then } else { otherwise };
                return self.execute_block(chosen);
            }
            StatementKind::Loop { tests_first, condition, step, body } => {
                return self.repeat(*tests_first, condition.as_ref(), step, body);
            }
            StatementKind::ForIn { key, array, body } => return self.for_in(key, array, body),
            StatementKind::Switch(subject, cases) => return self.switch(subject, cases),
            StatementKind::Delete(Target::Element(array, subscripts)) => {
                let key = self.key(subscripts)?;
                self.array(array)?.remove(&key);
            }
            StatementKind::Delete(array) => self.array(array)?.clear(),
            StatementKind::Break => return Ok(Flow::Break),
            StatementKind::Continue => return Ok(Flow::Continue),
            StatementKind::Next => return Err(Stop::Next),
            StatementKind::NextFile => return Err(Stop::NextFile),
            StatementKind::Return(value) => {
                if let Some(value) = value {
                    self.returned = self.evaluate(value)?;
                }
                return Ok(Flow::Return);
            }
            StatementKind::Exit(code) => {
                if let Some(code) = code {
                    self.exit_code = self.number(code)? as i32;
                }
                return Err(Stop::Exit);
            }
        }
        Ok(Flow::Normal)
    }

    fn repeat(
        &mut self,
        mut must_test: bool,
        condition: Option<&'a Expression>,
        step: &'a Block,
        body: &'a Block,
    ) -> Result<Flow> {
        loop {
            if must_test
                && let Some(condition) = condition
                && !self.is_true(condition)?
            {
                return Ok(Flow::Normal);
            }
            must_test = true;
            match self.execute_block(body)? {
                Flow::Break => return Ok(Flow::Normal),
                Flow::Return => return Ok(Flow::Return),
                Flow::Normal | Flow::Continue => self.execute_block(step)?,
            };
        }
    }

    fn for_in(&mut self, variable: &'a Target, array: &'a Target, body: &'a Block) -> Result<Flow> {
        let array = self.array(array)?;
        let place = self.place(variable)?;
        for key in self.keys_in_order(&array)? {
            self.store(&place, Value::String(key.text()))?;
            match self.execute_block(body)? {
                Flow::Break => break,
                Flow::Return => return Ok(Flow::Return),
                Flow::Normal | Flow::Continue => {}
            }
        }
        Ok(Flow::Normal)
    }

    fn switch(&mut self, subject: &'a Expression, cases: &'a [(Option<Expression>, Block)]) -> Result<Flow> {
        let subject = self.evaluate(subject)?;
        let mut first = cases.len();
        for (index, (label, _)) in cases.iter().enumerate() {
            let is_match = match label {
                Some(Expression::Regex(regex)) => self.is_match(regex, &self.text_of(subject.clone())),
                Some(label) => {
                    let label = self.evaluate(label)?;
                    self.compare(subject.clone(), label).is_some_and(|ordering| ordering.is_eq())
                }
                None => false,
            };
            if is_match || label.is_none() {
                first = index;
            }
            if is_match {
                break;
            }
        }
        for (_, block) in &cases[first..] {
            match self.execute_block(block)? {
                Flow::Normal => {}
                Flow::Break => break,
                flow => return Ok(flow),
            }
        }
        Ok(Flow::Normal)
    }

    fn print(
        &mut self,
        arguments: &'a [Expression],
        redirection: Option<&'a Redirection>,
        render: fn(&mut Self, &'a [Expression], &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let mut text = mem::take(&mut self.spare_buffer);
        text.clear();
        render(self, arguments, &mut text)?;
        let written = match redirection {
            None => self.streams.default_output().write_all(&text),
            Some(Redirection { mode, name }) => {
                let name = self.text(name)?;
                let failure = |error| fatal(format!("cannot redirect to `{}': {}", name.shown(), reason(&error)));
                if name.is_empty() {
                    return Err(fatal("expression for redirection has null string value"));
                }
                self.streams.output(&name, *mode).map_err(failure)?.write_all(&text)
            }
        };
        self.spare_buffer = text;
        written.map_err(write_error)
    }

    /// Appends the output of `print` with these arguments to `output`.
    fn join(&mut self, arguments: &'a [Expression], output: &mut Vec<u8>) -> Result<()> {
        if arguments.is_empty() {
            output.extend_from_slice(&self.record_text());
        }
        for (index, argument) in arguments.iter().enumerate() {
            if index > 0 {
                output.extend_from_slice(&self.settings.field_separator);
            }
            self.evaluate(argument)?.write(output, &self.settings.output_format);
        }
        output.extend_from_slice(&self.settings.record_separator);
        Ok(())
    }

    /// Appends the output of `printf` with these arguments to `output`.
    pub(super) fn format(&mut self, arguments: &'a [Expression], output: &mut Vec<u8>) -> Result<()> {
        let format = self.text(&arguments[0])?;
        let mut values = Vec::with_capacity(arguments.len() - 1);
        for argument in &arguments[1..] {
            values.push(self.evaluate(argument)?);
        }
        printf::write(output, &format, &values, &self.settings.conversion_format)
    }
}
