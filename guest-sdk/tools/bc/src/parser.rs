//! Compiles statements and function definitions.

use crate::code::{Function, Instruction, Local, Name, Names};
use crate::error::SyntaxError;
use crate::expression::Shape;
use crate::lexer::{Lexer, Token};

pub type Result<T> = std::result::Result<T, SyntaxError>;

pub enum Item {
    Statements(Vec<Instruction>),
    Definition(Name, Function),
    End,
}

struct Loop {
    continue_target: usize,
    /// The addresses of the jumps that leave the loop. Their targets are set once the loop's end is known.
    exits: Vec<usize>,
}

pub struct Parser<'a> {
    pub lexer: Lexer,
    pub names: &'a mut Names,
    pub code: Vec<Instruction>,
    pub defining: Option<Name>,
    is_void: bool,
    loops: Vec<Loop>,
}

impl<'a> Parser<'a> {
    pub fn new(lexer: Lexer, names: &'a mut Names) -> Self {
        Self { lexer, names, code: Vec::new(), defining: None, is_void: false, loops: Vec::new() }
    }

    /// Compiles one definition, or the statements up to the end of a line.
    pub fn item(&mut self) -> Result<Item> {
        self.code.clear();
        self.loops.clear();
        self.defining = None;
        if *self.lexer.peek()? == Token::End {
            return Ok(Item::End);
        }
        if self.accept("define")? {
            return self.definition();
        }
        self.statements("\n")?;
        Ok(Item::Statements(std::mem::take(&mut self.code)))
    }

    fn definition(&mut self) -> Result<Item> {
        self.is_void = self.accept("void")?;
        let name = self.name()?;
        self.defining = Some(name);
        self.expect("(")?;
        let parameters = if self.is_next(&[")"])? { Vec::new() } else { self.locals()? };
        self.expect(")")?;
        while self.accept("\n")? {}
        self.expect("{")?;
        while self.accept("\n")? {}
        let autos = if self.accept("auto")? { self.locals()? } else { Vec::new() };
        let all = [&parameters[..], &autos[..]].concat();
        if (0..all.len()).any(|index| all[..index].contains(&all[index])) {
            return Err(SyntaxError::DuplicateLocal);
        }
        self.statements("}")?;
        self.constant("0");
        self.emit(Instruction::Return);
        let code = std::mem::take(&mut self.code).into();
        Ok(Item::Definition(name, Function { parameters, autos, is_void: self.is_void, code }))
    }

    fn locals(&mut self) -> Result<Vec<Local>> {
        let mut locals = Vec::new();
        loop {
            let is_reference = self.accept("*")?;
            let name = self.name()?;
            if is_reference || self.is_next(&["["])? {
                self.expect("[")?;
                self.expect("]")?;
                locals.push(if is_reference { Local::ArrayReference(name) } else { Local::Array(name) });
            } else {
                locals.push(Local::Variable(name));
            }
            if !self.accept(",")? {
                return Ok(locals);
            }
        }
    }

    fn statements(&mut self, closer: &'static str) -> Result<()> {
        while !self.accept(closer)? {
            if self.accept(";")? || self.accept("\n")? {
                continue;
            }
            self.statement()?;
            if !self.is_next(&[";", "\n", closer])? {
                return Err(SyntaxError::Unexpected);
            }
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        let compile: fn(&mut Self) -> Result<()> = match self.lexer.peek()?.clone() {
            Token::Symbol("{") => |parser| parser.statements("}"),
            Token::Symbol("if") => Self::if_statement,
            Token::Symbol("while") => Self::while_statement,
            Token::Symbol("for") => Self::for_statement,
            Token::Symbol("break") => Self::break_statement,
            Token::Symbol("continue") => Self::continue_statement,
            Token::Symbol("return") => Self::return_statement,
            Token::Symbol("print") => Self::print_statement,
            Token::Symbol("halt") => return self.simple_statement(Instruction::Halt),
            Token::Text(text) => return self.simple_statement(Instruction::PrintText(text)),
            Token::Symbol("quit") => return Err(SyntaxError::Quit),
            Token::Symbol(word @ ("limits" | "warranty")) => return Err(SyntaxError::Unsupported(word)),
            _ => return self.expression_statement(),
        };
        self.lexer.next()?;
        compile(self)
    }

    fn simple_statement(&mut self, instruction: Instruction) -> Result<()> {
        self.lexer.next()?;
        self.emit(instruction);
        Ok(())
    }

    fn expression_statement(&mut self) -> Result<()> {
        let shape = self.expression()?;
        if let (Shape::Call, Some(Instruction::Call { is_statement, .. })) = (shape, self.code.last_mut()) {
            *is_statement = true;
        }
        self.emit(if shape == Shape::Assignment { Instruction::Pop } else { Instruction::PrintLine });
        Ok(())
    }

    fn body(&mut self) -> Result<()> {
        self.accept("\n")?;
        self.statement()
    }

    fn if_statement(&mut self) -> Result<()> {
        self.parenthesized()?;
        let mut skip = self.emit(Instruction::JumpIfZero(0));
        self.body()?;
        if self.accept("else")? {
            let skip_else = self.emit(Instruction::Jump(0));
            self.land(skip);
            self.body()?;
            skip = skip_else;
        }
        self.land(skip);
        Ok(())
    }

    fn while_statement(&mut self) -> Result<()> {
        let test = self.code.len();
        self.parenthesized()?;
        let exit = self.emit(Instruction::JumpIfZero(0));
        self.loop_body(test, exit)
    }

    fn for_statement(&mut self) -> Result<()> {
        self.expect("(")?;
        self.for_clause(";")?;
        let test = self.emit(Instruction::Pop) + 1;
        self.for_clause(";")?;
        let exit = self.emit(Instruction::JumpIfZero(0));
        let to_body = self.emit(Instruction::Jump(0));
        self.for_clause(")")?;
        self.emit(Instruction::Pop);
        self.emit(Instruction::Jump(test));
        self.land(to_body);
        self.loop_body(to_body + 1, exit)
    }

    /// Compiles one clause of a `for`, and the `closer` after it. An empty clause counts as true.
    fn for_clause(&mut self, closer: &'static str) -> Result<()> {
        if self.is_next(&[closer])? {
            self.constant("1");
        } else {
            self.expression()?;
        }
        self.expect(closer)
    }

    fn loop_body(&mut self, continue_target: usize, exit: usize) -> Result<()> {
        self.loops.push(Loop { continue_target, exits: vec![exit] });
        self.body()?;
        self.emit(Instruction::Jump(continue_target));
        for exit in self.loops.pop().into_iter().flat_map(|finished| finished.exits) {
            self.land(exit);
        }
        Ok(())
    }

    fn break_statement(&mut self) -> Result<()> {
        let exit = self.emit(Instruction::Jump(0));
        self.loops.last_mut().ok_or(SyntaxError::Misplaced("break"))?.exits.push(exit);
        Ok(())
    }

    fn continue_statement(&mut self) -> Result<()> {
        let target = self.loops.last().ok_or(SyntaxError::Misplaced("continue"))?.continue_target;
        self.emit(Instruction::Jump(target));
        Ok(())
    }

    fn return_statement(&mut self) -> Result<()> {
        let has_value = !self.is_next(&[";", "\n", "}", "else"])?;
        if self.defining.is_none() || (has_value && self.is_void) {
            return Err(SyntaxError::Misplaced("return"));
        }
        if has_value {
            self.expression()?;
        } else {
            self.constant("0");
        }
        self.emit(Instruction::Return);
        Ok(())
    }

    fn print_statement(&mut self) -> Result<()> {
        loop {
            if let Token::Text(text) = self.lexer.peek()? {
                let text = unescape(text);
                self.simple_statement(Instruction::PrintText(text))?;
            } else {
                self.expression()?;
                self.emit(Instruction::Print);
            }
            if !self.accept(",")? {
                return Ok(());
            }
        }
    }

    /// Appends an instruction, and returns its address.
    pub fn emit(&mut self, instruction: Instruction) -> usize {
        self.code.push(instruction);
        self.code.len() - 1
    }

    /// Sets the target of the earlier jump at address `jump` to the next instruction to be emitted.
    pub fn land(&mut self, jump: usize) {
        let here = self.code.len();
        if let Instruction::Jump(target) | Instruction::JumpIfZero(target) = &mut self.code[jump] {
            *target = here;
        }
    }

    fn name(&mut self) -> Result<Name> {
        match self.lexer.next()? {
            Token::Name(text) => Ok(self.names.intern(&text)),
            _ => Err(SyntaxError::Unexpected),
        }
    }

    pub fn is_next(&mut self, symbols: &[&str]) -> Result<bool> {
        Ok(matches!(self.lexer.peek()?, Token::Symbol(symbol) if symbols.contains(symbol)))
    }

    pub fn accept(&mut self, symbol: &str) -> Result<bool> {
        let is_next = self.is_next(&[symbol])?;
        if is_next {
            self.lexer.next()?;
        }
        Ok(is_next)
    }

    pub fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.accept(symbol)? { Ok(()) } else { Err(SyntaxError::Unexpected) }
    }
}

/// Applies the escapes of `print`. An unknown escape prints nothing.
fn unescape(text: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    let mut bytes = text.iter();
    while let Some(&byte) = bytes.next() {
        if byte != b'\\' {
            result.push(byte);
        } else if let Some(index) =
            bytes.next().and_then(|letter| b"abfnqrt\\".iter().position(|known| known == letter))
        {
            result.push(b"\x07\x08\x0c\n\"\r\t\\"[index]);
        }
    }
    result
}
