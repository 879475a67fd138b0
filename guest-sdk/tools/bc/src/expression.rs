//! Compiles expressions, by precedence climbing.

use std::cmp::Ordering;

use crate::code::{Argument, Instruction, Name, Operator, Place};
use crate::error::SyntaxError;
use crate::lexer::Token;
use crate::parser::{Parser, Result};
use crate::radix;

/// Precedence levels, from the loosest to the tightest. Unlike in C, `a = 1 < 2` assigns 1, and `-2^2` is 4.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Lowest,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Power,
}

/// The outermost operation of an expression, which decides what it prints as a statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Assignment,
    Call,
    /// `name[]`, which is valid only as an argument.
    WholeArray(Name),
    Other,
}

fn binary_operator(symbol: &str) -> Option<(Operator, Precedence)> {
    Some(match symbol {
        "==" => (Operator::Is(Ordering::Equal), Precedence::Comparison),
        "<" => (Operator::Is(Ordering::Less), Precedence::Comparison),
        ">" => (Operator::Is(Ordering::Greater), Precedence::Comparison),
        "!=" => (Operator::IsNot(Ordering::Equal), Precedence::Comparison),
        ">=" => (Operator::IsNot(Ordering::Less), Precedence::Comparison),
        "<=" => (Operator::IsNot(Ordering::Greater), Precedence::Comparison),
        "+" => (Operator::Add, Precedence::Sum),
        "-" => (Operator::Subtract, Precedence::Sum),
        "*" => (Operator::Multiply, Precedence::Product),
        "/" => (Operator::Divide, Precedence::Product),
        "%" => (Operator::Remainder, Precedence::Product),
        "^" => (Operator::Power, Precedence::Power),
        _ => return None,
    })
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Shape> {
        self.value(Precedence::Lowest)
    }

    pub fn parenthesized(&mut self) -> Result<()> {
        self.expect("(")?;
        self.expression()?;
        self.expect(")")
    }

    pub fn constant(&mut self, text: &str) {
        self.emit(Instruction::Constant { text: text.to_owned(), decimal: radix::parse(text, 10) });
    }

    fn value(&mut self, floor: Precedence) -> Result<Shape> {
        match self.value_or_array(floor)? {
            Shape::WholeArray(_) => Err(SyntaxError::Unexpected),
            shape => Ok(shape),
        }
    }

    /// Compiles an operand and the operators after it that bind tighter than `floor`.
    fn value_or_array(&mut self, floor: Precedence) -> Result<Shape> {
        let mut shape = self.operand()?;
        if matches!(shape, Shape::WholeArray(_)) {
            return Ok(shape);
        }
        while let Token::Symbol(symbol) = *self.lexer.peek()? {
            if floor < Precedence::Or && self.accept("||")? {
                self.or()?;
            } else if floor < Precedence::And && self.accept("&&")? {
                self.and()?;
            } else if let Some((operator, precedence)) = binary_operator(symbol)
                && precedence > floor
            {
                self.lexer.next()?;
                // Powers group from the right.
                self.value(if precedence == Precedence::Power { Precedence::Product } else { precedence })?;
                self.emit(Instruction::Binary(operator));
            } else {
                break;
            }
            shape = Shape::Other;
        }
        Ok(shape)
    }

    fn or(&mut self) -> Result<()> {
        let to_right = self.emit(Instruction::JumpIfZero(0));
        self.constant("1");
        let to_end = self.emit(Instruction::Jump(0));
        self.land(to_right);
        self.value(Precedence::Or)?;
        self.emit(Instruction::Not);
        self.emit(Instruction::Not);
        self.land(to_end);
        Ok(())
    }

    /// Compiles the rest of an `&&`. The result is 1, or else the operand that was zero, with that operand's scale.
    fn and(&mut self) -> Result<()> {
        let after_left = self.keep_if_zero();
        self.value(Precedence::And)?;
        let after_right = self.keep_if_zero();
        self.constant("1");
        self.land(after_left);
        self.land(after_right);
        Ok(())
    }

    fn keep_if_zero(&mut self) -> usize {
        self.emit(Instruction::Duplicate);
        let jump = self.emit(Instruction::JumpIfZero(0));
        self.emit(Instruction::Pop);
        jump
    }

    fn operand(&mut self) -> Result<Shape> {
        match self.lexer.next()? {
            Token::Number(text) => self.constant(&text),
            Token::Symbol("(") => {
                self.expression()?;
                self.expect(")")?;
            }
            Token::Symbol("-") => {
                self.value(Precedence::Power)?;
                self.emit(Instruction::Negate);
            }
            Token::Symbol("!") => {
                self.value(Precedence::And)?;
                self.emit(Instruction::Not);
            }
            Token::Symbol(symbol @ ("++" | "--")) => {
                let token = self.lexer.next()?;
                let place = self.place(token)?;
                self.increment(place, symbol, false);
            }
            Token::Symbol("read") => {
                self.expect("(")?;
                self.expect(")")?;
                self.emit(Instruction::Read);
            }
            Token::Symbol("sqrt") => self.built_in(Instruction::Sqrt)?,
            Token::Symbol("length") => self.built_in(Instruction::Length)?,
            Token::Symbol("scale") if self.is_next(&["("])? => self.built_in(Instruction::ScaleOf)?,
            Token::Name(text) if self.accept("(")? => return self.call(&text),
            Token::Name(text) if self.accept("[")? => {
                let name = self.names.intern(&text);
                if self.accept("]")? {
                    return Ok(Shape::WholeArray(name));
                }
                let place = self.element(name)?;
                return self.use_place(place);
            }
            token => {
                let place = self.place(token)?;
                return self.use_place(place);
            }
        }
        Ok(Shape::Other)
    }

    fn built_in(&mut self, instruction: Instruction) -> Result<()> {
        self.parenthesized()?;
        self.emit(instruction);
        Ok(())
    }

    fn call(&mut self, name: &str) -> Result<Shape> {
        let name = self.names.intern(name);
        let mut arguments = Vec::new();
        while !self.accept(")")? {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(match self.value_or_array(Precedence::Lowest)? {
                Shape::WholeArray(array) => Argument::Array(array),
                _ => Argument::Value,
            });
        }
        self.emit(Instruction::Call { name, arguments, is_statement: false });
        Ok(Shape::Call)
    }

    fn place(&mut self, token: Token) -> Result<Place> {
        match token {
            Token::Symbol("scale") => Ok(Place::Scale),
            Token::Symbol("ibase") => Ok(Place::InputBase),
            Token::Symbol("obase") => Ok(Place::OutputBase),
            Token::Symbol("last") => Ok(Place::Last),
            Token::Name(text) => {
                let name = self.names.intern(&text);
                if self.accept("[")? { self.element(name) } else { Ok(Place::Variable(name)) }
            }
            _ => Err(SyntaxError::Unexpected),
        }
    }

    fn element(&mut self, array: Name) -> Result<Place> {
        self.expression()?;
        self.expect("]")?;
        Ok(Place::Element(array))
    }

    /// Compiles an assignment to the place, an increment of the place, or else a read of its value.
    fn use_place(&mut self, place: Place) -> Result<Shape> {
        match *self.lexer.peek()? {
            Token::Symbol(symbol @ ("++" | "--")) => {
                self.lexer.next()?;
                self.increment(place, symbol, true);
            }
            Token::Symbol(symbol @ ("=" | "+=" | "-=" | "*=" | "/=" | "%=" | "^=")) => {
                self.lexer.next()?;
                self.assignment(place, binary_operator(&symbol[..1]).map(|(operator, _)| operator))?;
                return Ok(Shape::Assignment);
            }
            _ => {
                self.emit(Instruction::Load(place));
            }
        }
        Ok(Shape::Other)
    }

    fn assignment(&mut self, place: Place, operator: Option<Operator>) -> Result<()> {
        if operator.is_some() {
            if matches!(place, Place::Element(_)) {
                self.emit(Instruction::Duplicate);
            }
            self.emit(Instruction::Load(place));
        }
        self.value(Precedence::Comparison)?;
        self.code.extend(operator.map(Instruction::Binary));
        self.emit(Instruction::Store(place));
        Ok(())
    }

    fn increment(&mut self, place: Place, symbol: &str, yields_old: bool) {
        self.emit(Instruction::Increment { place, step: if symbol == "++" { 1 } else { -1 }, yields_old });
    }
}
