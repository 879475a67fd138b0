//! Parses operands: constants, variables, fields and calls.

use std::rc::Rc;

use super::{Parser, Result};
use crate::ast::{Arithmetic, Expression, Source, Target};
use crate::builtin::{self, Builtin, Signature};
use crate::lexer::Token;
use crate::regex::Regex;

impl Parser {
    pub(super) fn operand(&mut self) -> Result<Expression> {
        let constant = match self.peek().clone() {
            Token::Number(number) => Expression::Number(number),
            Token::String(bytes) => Expression::String(bytes.into()),
            Token::Regex(source) => Expression::Regex(Rc::new(Regex::new(&source).map_err(|text| self.error(text))?)),
            Token::Name(name) | Token::FunctionName(name) => return self.named(&name),
            Token::Symbol("$") => return Ok(Expression::Read(self.target()?)),
            Token::Symbol("(") => return self.group(),
            Token::Symbol("getline") => return self.getline(),
            Token::Symbol(symbol @ ("++" | "--")) => {
                self.position += 1;
                let step = Expression::Number(if symbol == "++" { 1.0 } else { -1.0 });
                return Ok(Expression::Update(self.target()?, Arithmetic::Add, Box::new(step)));
            }
            _ => return Err(self.unexpected()),
        };
        self.position += 1;
        Ok(constant)
    }

    fn target(&mut self) -> Result<Target> {
        if self.take("$") { Ok(Target::Field(Box::new(self.field_number()?))) } else { self.variable_or_element() }
    }

    fn field_number(&mut self) -> Result<Expression> {
        match self.prefixed(Self::unary)? {
            Some(signed) => Ok(signed),
            None => self.operand(),
        }
    }

    pub(super) fn variable_or_element(&mut self) -> Result<Target> {
        let name = self.name()?;
        let mut target = self.variable(&name)?;
        while self.take("[") {
            target = Target::Element(Box::new(target), self.enclosed_list("]")?);
        }
        Ok(target)
    }

    fn group(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let mut list = self.enclosed_list(")")?;
        if list.len() > 1 {
            self.expect("in")?;
            return Ok(Expression::In(list, self.variable_or_element()?));
        }
        Ok(match list.remove(0) {
            variable @ Expression::Read(_) => Expression::Group(Box::new(variable)),
            other => other,
        })
    }

    fn getline(&mut self) -> Result<Expression> {
        self.expect("getline")?;
        let target = self.getline_target()?;
        let source = if self.take("<") { Source::File(Box::new(self.sum()?)) } else { Source::MainInput };
        Ok(Expression::Getline(source, target))
    }

    pub(super) fn getline_target(&mut self) -> Result<Option<Target>> {
        if matches!(self.peek(), Token::Name(_) | Token::Symbol("$")) { self.target().map(Some) } else { Ok(None) }
    }

    fn named(&mut self, name: &str) -> Result<Expression> {
        let is_call = matches!(self.peek(), Token::FunctionName(_));
        let has_arguments = *self.peek_ahead(1) == Token::Symbol("(");
        if is_call && let Some(index) = self.function_index(name) {
            self.position += 1;
            return Ok(Expression::Call(index, self.arguments()?));
        }
        match builtin::posix(name).or_else(|| builtin::gawk(name)) {
            Some(signature) if has_arguments => self.builtin_call(name, signature),
            Some((Builtin::Length, _)) => {
                self.position += 1;
                Ok(Expression::Builtin(Builtin::Length, vec![Expression::record()]))
            }
            _ if is_call => Err(self.error(format!("function `{name}' not defined"))),
            _ => Ok(Expression::Read(self.variable_or_element()?)),
        }
    }

    fn builtin_call(&mut self, name: &str, (builtin, counts): Signature) -> Result<Expression> {
        self.position += 1;
        let mut arguments = self.arguments()?;
        if !counts.contains(&arguments.len()) {
            return Err(self.error(format!("{} is invalid as number of arguments for {name}", arguments.len())));
        }
        let defaults_to_record = matches!(builtin, Builtin::Length | Builtin::Sub | Builtin::Gsub | Builtin::Gensub);
        if defaults_to_record && arguments.len() < *counts.end() {
            arguments.push(Expression::record());
        }
        Ok(Expression::Builtin(builtin, arguments))
    }

    fn arguments(&mut self) -> Result<Vec<Expression>> {
        self.expect("(")?;
        if self.take(")") { Ok(Vec::new()) } else { self.enclosed_list(")") }
    }
}
