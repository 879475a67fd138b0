//! Turns a program's text into a [`Program`]. This file has the rules and functions, and the handling of tokens.

mod expression;
mod operand;
mod statement;

use crate::ast::{Block, Expression, Function, Pattern, Program, Rule, Statement, StatementKind, Target};
use crate::error::SyntaxError;
use crate::lexer::{Located, Token, tokenize};
use crate::{builtin, special};

type Result<T> = std::result::Result<T, SyntaxError>;

#[derive(Default)]
struct Parser {
    tokens: Vec<Located>,
    position: usize,
    program: Program,
    /// The parameters of the function that is being parsed, or `None` outside a function.
    parameters: Option<Vec<String>>,
    /// Whether the parser is in the arguments of `print`, where `>` and `|` redirect.
    is_in_print: bool,
    /// A `command | getline` that has been parsed, and is the left operand of what follows.
    pending_operand: Option<Expression>,
    can_break: bool,
    can_continue: bool,
}

pub fn parse(source: &[u8]) -> Result<Program> {
    let mut parser = Parser { tokens: tokenize(source)?, ..Parser::default() };
    parser.program.globals = special::NAMES.iter().map(|&name| name.into()).collect();
    parser.declare_functions()?;
    loop {
        parser.skip_terminators();
        if *parser.peek() == Token::End {
            return Ok(parser.program);
        }
        parser.item()?;
    }
}

impl Parser {
    /// Numbers the functions, since a call may come before a definition.
    fn declare_functions(&mut self) -> Result<()> {
        while *self.peek() != Token::End {
            if !self.take("function") {
                self.position += 1;
                continue;
            }
            let name = self.name()?;
            if builtin::posix(&name).is_some() || self.function_index(&name).is_some() {
                return Err(self.error(format!("function name `{name}' previously defined")));
            }
            self.program.functions.push(Function { name, ..Function::default() });
        }
        self.position = 0;
        Ok(())
    }

    fn function_index(&self, name: &str) -> Option<usize> {
        self.program.functions.iter().position(|function| function.name == name)
    }

    fn item(&mut self) -> Result<()> {
        if self.take("function") {
            return self.function();
        }
        self.program.reads_input |= !self.is_at("BEGIN");
        let &Token::Symbol(keyword @ ("BEGIN" | "BEGINFILE" | "ENDFILE" | "END")) = self.peek() else {
            return self.rule();
        };
        self.position += 1;
        let action = self.block()?;
        match keyword {
            "BEGIN" => self.program.begin.extend(action),
            "BEGINFILE" => self.program.begin_file.extend(action),
            "ENDFILE" => self.program.end_file.extend(action),
            _ => self.program.end.extend(action),
        }
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        let name = self.name()?;
        let mut parameters = Vec::new();
        self.expect("(")?;
        while !self.take(")") {
            if !parameters.is_empty() {
                self.expect(",")?;
                self.skip_newlines();
            }
            let parameter = self.name()?;
            let is_special = parameter == "NF" || special::NAMES.contains(&&*parameter);
            if is_special || parameter == name || parameters.contains(&parameter) {
                return Err(self.error(format!("function `{name}': cannot use `{parameter}' as a parameter")));
            }
            parameters.push(parameter);
        }
        self.skip_newlines();
        self.parameters = Some(parameters);
        let body = self.block()?;
        let index = self.function_index(&name).expect("every function has been declared");
        self.program.functions[index] = Function { name, parameters: self.parameters.take().unwrap_or_default(), body };
        Ok(())
    }

    fn rule(&mut self) -> Result<()> {
        let line = self.line();
        let pattern = self.pattern()?;
        let action: Block = if self.is_at("{") {
            self.block()?
        } else if self.is_at("\n") || self.is_at(";") {
            vec![Statement { line, kind: StatementKind::Print(Vec::new(), None) }]
        } else {
            return Err(self.unexpected());
        };
        self.program.rules.push(Rule { pattern, action });
        Ok(())
    }

    fn pattern(&mut self) -> Result<Pattern> {
        if self.is_at("{") {
            return Ok(Pattern::Always);
        }
        let first = self.expression()?;
        if !self.take(",") {
            return Ok(Pattern::When(first));
        }
        self.skip_newlines();
        Ok(Pattern::Range(first, self.expression()?))
    }

    fn variable(&mut self, name: &str) -> Result<Target> {
        if let Some(index) = self.parameters.iter().flatten().position(|parameter| parameter == name) {
            return Ok(Target::Local(index));
        }
        if self.function_index(name).is_some() || builtin::posix(name).is_some() {
            return Err(self.error(format!("function `{name}' is used as a variable, or with a space before `('")));
        }
        match name {
            "NF" => return Ok(Target::FieldCount),
            "SYMTAB" | "FUNCTAB" => return Err(self.error(format!("gawk's `{name}' is not supported"))),
            _ => {}
        }
        let globals = &mut self.program.globals;
        let index = globals.iter().position(|global| global == name).unwrap_or(globals.len());
        if index == globals.len() {
            globals.push(name.into());
        }
        Ok(Target::Global(index))
    }

    fn peek(&self) -> &Token {
        self.peek_ahead(0)
    }

    fn peek_ahead(&self, distance: usize) -> &Token {
        self.tokens.get(self.position + distance).map_or(&Token::End, |located| &located.token)
    }

    fn line(&self) -> usize {
        self.tokens[self.position].line
    }

    fn is_at(&self, symbol: &'static str) -> bool {
        *self.peek() == Token::Symbol(symbol)
    }

    fn take(&mut self, symbol: &'static str) -> bool {
        let is_there = self.is_at(symbol);
        self.position += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn name(&mut self) -> Result<String> {
        let (Token::Name(name) | Token::FunctionName(name)) = self.peek().clone() else {
            return Err(self.unexpected());
        };
        self.position += 1;
        Ok(name)
    }

    fn skip_newlines(&mut self) {
        while self.take("\n") {}
    }

    fn skip_terminators(&mut self) {
        while self.take("\n") || self.take(";") {}
    }

    fn unexpected(&self) -> SyntaxError {
        match self.peek() {
            Token::End | Token::Symbol("\n") => self.error("unexpected newline or end of string"),
            _ => self.error("syntax error"),
        }
    }

    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { offset: self.tokens[self.position].offset, message: message.into() }
    }
}
