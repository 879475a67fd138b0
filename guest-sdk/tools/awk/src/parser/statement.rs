//! Parses statements.

use std::mem;

use super::{Parser, Result};
use crate::ast::{Block, Expression, OutputMode, Redirection, Statement, StatementKind, Target};
use crate::lexer::Token;

impl Parser {
    pub(super) fn block(&mut self) -> Result<Block> {
        self.expect("{")?;
        let mut block = Vec::new();
        loop {
            self.skip_terminators();
            if self.take("}") {
                return Ok(block);
            }
            block.push(self.statement()?);
        }
    }

    /// Parses the body of an `if`, an `else` or a loop.
    fn body(&mut self) -> Result<Block> {
        self.skip_newlines();
        if self.take(";") {
            Ok(Vec::new())
        } else if self.is_at("{") {
            self.block()
        } else {
            Ok(vec![self.statement()?])
        }
    }

    fn loop_body(&mut self) -> Result<Block> {
        let outer = (self.can_break, self.can_continue);
        (self.can_break, self.can_continue) = (true, true);
        let body = self.body();
        (self.can_break, self.can_continue) = outer;
        body
    }

    fn statement(&mut self) -> Result<Statement> {
        let line = self.line();
        let kind = if self.is_at("{") {
            StatementKind::Block(self.block()?)
        } else if self.take("if") {
            self.if_statement()?
        } else if self.take("while") {
            let condition = Some(self.condition()?);
            StatementKind::Loop { tests_first: true, condition, step: Vec::new(), body: self.loop_body()? }
        } else if self.take("do") {
            let body = self.loop_body()?;
            self.skip_terminators();
            self.expect("while")?;
            StatementKind::Loop { tests_first: false, condition: Some(self.condition()?), step: Vec::new(), body }
        } else if self.take("for") {
            self.for_statement()?
        } else if self.function_index("switch").is_none() && self.take_word("switch", "(") {
            self.switch_statement()?
        } else {
            let kind = self.simple_statement()?;
            if !(self.take(";") || self.take("\n") || self.is_at("}")) {
                return Err(self.unexpected());
            }
            kind
        };
        Ok(Statement { line, kind })
    }

    /// Consumes `word` if the symbol `next` follows. This serves gawk's keywords that POSIX's awk does not reserve.
    fn take_word(&mut self, word: &str, next: &'static str) -> bool {
        let is_there = self.is_at_word(word) && *self.peek_ahead(1) == Token::Symbol(next);
        self.position += usize::from(is_there);
        is_there
    }

    fn is_at_word(&self, word: &str) -> bool {
        matches!(self.peek(), Token::Name(name) | Token::FunctionName(name) if name == word)
    }

    fn condition(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn if_statement(&mut self) -> Result<StatementKind> {
        let condition = self.condition()?;
        let then = self.body()?;
        self.skip_terminators();
        let otherwise = if self.take("else") { self.body()? } else { Vec::new() };
        Ok(StatementKind::If(condition, then, otherwise))
    }

    fn for_statement(&mut self) -> Result<StatementKind> {
        let line = self.line();
        self.expect("(")?;
        let start = self.position;
        if *self.peek_ahead(1) == Token::Symbol("in") {
            let key = self.variable_or_element()?;
            self.expect("in")?;
            let array = self.variable_or_element()?;
            if self.take(")") {
                return Ok(StatementKind::ForIn { key, array, body: self.loop_body()? });
            }
            self.position = start;
        }
        let mut block = self.for_clause(";")?;
        let condition = if self.is_at(";") { None } else { Some(self.expression()?) };
        self.expect(";")?;
        self.skip_newlines();
        let step = self.for_clause(")")?;
        let body = self.loop_body()?;
        block.push(Statement { line, kind: StatementKind::Loop { tests_first: true, condition, step, body } });
        Ok(StatementKind::Block(block))
    }

    fn for_clause(&mut self, end: &'static str) -> Result<Block> {
        let mut block = Vec::new();
        if !self.is_at(end) {
            block.push(Statement { line: self.line(), kind: self.simple_statement()? });
        }
        self.expect(end)?;
        self.skip_newlines();
        Ok(block)
    }

    fn switch_statement(&mut self) -> Result<StatementKind> {
        let subject = self.condition()?;
        self.skip_newlines();
        self.expect("{")?;
        let could_break = mem::replace(&mut self.can_break, true);
        let mut cases: Vec<(Option<Expression>, Block)> = Vec::new();
        loop {
            self.skip_terminators();
            if self.take("}") {
                self.can_break = could_break;
                return Ok(StatementKind::Switch(subject, cases));
            } else if self.is_at_word("case") {
                self.position += 1;
                cases.push((Some(self.unary()?), Vec::new()));
                self.expect(":")?;
            } else if self.take_word("default", ":") {
                self.position += 1;
                cases.push((None, Vec::new()));
            } else if let Some((_, block)) = cases.last_mut() {
                block.push(self.statement()?);
            } else {
                return Err(self.unexpected());
            }
        }
    }

    fn simple_statement(&mut self) -> Result<StatementKind> {
        let keyword = if let Token::Symbol(symbol) = *self.peek() { symbol } else { "" };
        let is_allowed = match keyword {
            "break" => self.can_break,
            "continue" => self.can_continue,
            "return" => self.parameters.is_some(),
            "next" | "nextfile" | "exit" | "delete" | "print" | "printf" => true,
            _ => return Ok(StatementKind::Expression(self.expression()?)),
        };
        if !is_allowed {
            return Err(self.error(format!("`{keyword}' is not allowed here")));
        }
        self.position += 1;
        Ok(match keyword {
            "break" => StatementKind::Break,
            "continue" => StatementKind::Continue,
            "next" => StatementKind::Next,
            "nextfile" => StatementKind::NextFile,
            "return" => StatementKind::Return(self.optional_expression()?),
            "exit" => StatementKind::Exit(self.optional_expression()?),
            "delete" => StatementKind::Delete(self.deleted()?),
            "print" => StatementKind::Print(self.print_arguments()?, self.redirection()?),
            _ => match self.print_arguments()? {
                arguments if arguments.is_empty() => return Err(self.error("printf: no arguments")),
                arguments => StatementKind::Printf(arguments, self.redirection()?),
            },
        })
    }

    fn optional_expression(&mut self) -> Result<Option<Expression>> {
        if matches!(self.peek(), Token::Symbol(";" | "\n" | "}")) { Ok(None) } else { self.expression().map(Some) }
    }

    fn deleted(&mut self) -> Result<Target> {
        let has_parentheses = self.take("(");
        let target = self.variable_or_element()?;
        if has_parentheses {
            self.expect(")")?;
        }
        Ok(target)
    }

    fn print_arguments(&mut self) -> Result<Vec<Expression>> {
        if matches!(self.peek(), Token::Symbol(";" | "\n" | "}" | ")" | ">" | ">>" | "|")) {
            return Ok(Vec::new());
        }
        // The parentheses in `print (a, b)` hold all arguments, unlike the parentheses in `print (a) b`.
        let start = self.position;
        if self.take("(") {
            let arguments = self.enclosed_list(")")?;
            if matches!(self.peek(), Token::Symbol(";" | "\n" | "}" | ")" | ">" | ">>" | "|")) {
                return Ok(arguments);
            }
            self.position = start;
        }
        self.is_in_print = true;
        let arguments = self.list();
        self.is_in_print = false;
        arguments
    }

    fn redirection(&mut self) -> Result<Option<Redirection>> {
        let mode = match self.peek() {
            Token::Symbol(">") => OutputMode::Truncate,
            Token::Symbol(">>") => OutputMode::Append,
            Token::Symbol("|") => OutputMode::Pipe,
            _ => return Ok(None),
        };
        self.position += 1;
        Ok(Some(Redirection { mode, name: self.concatenation()? }))
    }
}
