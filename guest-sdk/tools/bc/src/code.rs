//! The instructions that the parser emits and the machine runs.

use std::cmp::Ordering;
use std::rc::Rc;

use crate::number::Number;

/// An interned name. A variable, an array and a function may share one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(usize);

#[derive(Default)]
pub struct Names(Vec<String>);

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        Name(self.0.iter().position(|known| known == text).unwrap_or_else(|| {
            self.0.push(text.to_owned());
            self.0.len() - 1
        }))
    }

    pub fn text(&self, name: Name) -> String {
        self.0[name.0].clone()
    }
}

/// Something that can be assigned to. For an array element, the index is on the stack.
#[derive(Clone, Copy)]
pub enum Place {
    Variable(Name),
    Element(Name),
    Scale,
    InputBase,
    OutputBase,
    Last,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Is(Ordering),
    IsNot(Ordering),
}

pub enum Argument {
    /// A number, which is on the stack.
    Value,
    Array(Name),
}

pub enum Instruction {
    /// Pushes a constant. The text is kept because the value depends on `ibase` at run time.
    Constant {
        text: String,
        decimal: Number,
    },
    Load(Place),
    /// Stores the top of the stack in a place, and leaves the value on the stack.
    Store(Place),
    Increment {
        place: Place,
        step: i8,
        yields_old: bool,
    },
    Binary(Operator),
    Negate,
    Not,
    Sqrt,
    Length,
    ScaleOf,
    Read,
    Duplicate,
    Pop,
    Jump(usize),
    /// Pops a condition, and jumps to the address if the condition is zero.
    JumpIfZero(usize),
    /// Calls a function. A call that is a whole statement is followed by `PrintLine`, which a void function skips.
    Call {
        name: Name,
        arguments: Vec<Argument>,
        is_statement: bool,
    },
    Return,
    Print,
    PrintLine,
    PrintText(Vec<u8>),
    Halt,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Local {
    Variable(Name),
    Array(Name),
    ArrayReference(Name),
}

pub struct Function {
    pub parameters: Vec<Local>,
    pub autos: Vec<Local>,
    pub is_void: bool,
    pub code: Rc<[Instruction]>,
}
