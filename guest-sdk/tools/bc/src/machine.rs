//! Runs compiled code. Calls are kept on the heap, so recursion is limited only by memory.

use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use crate::code::{Argument, Function, Instruction, Local, Name, Names, Operator, Place};
use crate::error::RuntimeError;
use crate::math::{self, MathFunction};
use crate::number::Number;
use crate::output::Output;
use crate::radix;
use crate::variables::{Array, Binding, Variables};

type Result<T> = std::result::Result<T, RuntimeError>;

const ARRAY_LENGTH: u32 = 1 << 24;

#[derive(PartialEq)]
pub enum Flow {
    Continue,
    Halt,
}

#[derive(Clone)]
enum Callee {
    Defined(Rc<Function>),
    Math { parameter_count: usize, function: MathFunction },
}

#[derive(Default)]
struct Position {
    code: Rc<[Instruction]>,
    next: usize,
}

struct Frame {
    name: Name,
    is_void: bool,
    caller: Position,
    hidden: Vec<Binding>,
    /// The value of `ibase` at the time of the call, in which the function reads its constants.
    input_base: u32,
}

pub struct Machine {
    output: Output,
    variables: Variables,
    functions: BTreeMap<Name, Callee>,
    position: Position,
    stack: Vec<Number>,
    frames: Vec<Frame>,
}

impl Machine {
    pub fn new(output: Output) -> Self {
        Self {
            output,
            variables: Variables::new(),
            functions: BTreeMap::new(),
            position: Position::default(),
            stack: Vec::new(),
            frames: Vec::new(),
        }
    }

    pub fn load_math_library(&mut self, names: &mut Names) {
        self.variables.scale = 20;
        for (name, parameter_count, function) in math::LIBRARY {
            self.functions.insert(names.intern(name), Callee::Math { parameter_count, function });
        }
    }

    pub fn define(&mut self, name: Name, function: Function) {
        self.functions.insert(name, Callee::Defined(Rc::new(function)));
    }

    pub fn undefine(&mut self, name: Name) {
        self.functions.remove(&name);
    }

    pub fn print_line(&mut self, text: &str) -> io::Result<()> {
        self.output.write(format!("{text}\n").as_bytes())
    }

    /// Runs compiled statements. An error comes with the name of the function in which it happened.
    pub fn run(&mut self, code: Vec<Instruction>, names: &Names) -> std::result::Result<Flow, (RuntimeError, String)> {
        self.position = Position { code: code.into(), next: 0 };
        let result = self.run_to_end(names);
        let function = self.frames.last().map_or("(main)".to_owned(), |frame| names.text(frame.name));
        while !self.frames.is_empty() {
            self.leave();
        }
        self.stack.clear();
        self.output.flush().map_err(RuntimeError::Io).and(result).map_err(|error| (error, function))
    }

    fn run_to_end(&mut self, names: &Names) -> Result<Flow> {
        loop {
            let code = Rc::clone(&self.position.code);
            let Some(instruction) = code.get(self.position.next) else { return Ok(Flow::Continue) };
            self.position.next += 1;
            if self.step(instruction, names)? == Flow::Halt {
                return Ok(Flow::Halt);
            }
        }
    }

    fn step(&mut self, instruction: &Instruction, names: &Names) -> Result<Flow> {
        let scale = self.variables.scale;
        match instruction {
            Instruction::Constant { text, decimal } => {
                let base = self.frames.last().map_or(self.variables.input_base, |frame| frame.input_base);
                self.stack.push(if base == 10 { decimal.clone() } else { radix::parse(text, base) });
            }
            Instruction::Load(place) => {
                let index = self.pop_index(*place, names)?;
                self.stack.push(self.variables.load(*place, index));
            }
            Instruction::Store(place) => {
                let value = self.pop();
                let index = self.pop_index(*place, names)?;
                self.variables.store(*place, index, value.clone());
                self.stack.push(value);
            }
            Instruction::Increment { place, step, yields_old } => {
                let index = self.pop_index(*place, names)?;
                let old = self.variables.load(*place, index);
                self.variables.store(*place, index, &old + &Number::integer(*step));
                self.stack.push(if *yields_old { old } else { self.variables.load(*place, index) });
            }
            Instruction::Binary(operator) => {
                let right = self.pop();
                self.replace_top(|left| apply(*operator, left, &right, scale))?;
            }
            Instruction::Negate => self.replace_top(|value| Ok(-value))?,
            Instruction::Not => self.replace_top(|value| Ok(Number::integer(value.is_zero())))?,
            Instruction::Sqrt => self.replace_top(|value| value.sqrt(scale))?,
            Instruction::Length => self.replace_top(|value| Ok(Number::integer(value.length())))?,
            Instruction::ScaleOf => self.replace_top(|value| Ok(Number::integer(value.scale)))?,
            Instruction::Read => {
                self.output.flush()?;
                self.stack.push(radix::read(self.variables.input_base)?);
            }
            Instruction::Duplicate => self.stack.extend_from_within(self.stack.len() - 1..),
            Instruction::Pop => drop(self.pop()),
            Instruction::Jump(target) => self.position.next = *target,
            Instruction::JumpIfZero(target) => {
                if self.pop().is_zero() {
                    self.position.next = *target;
                }
            }
            Instruction::Call { name, arguments, is_statement } => match self.functions.get(name).cloned() {
                None => return Err(RuntimeError::UndefinedFunction(names.text(*name))),
                Some(Callee::Defined(function)) if function.is_void && !is_statement => {
                    return Err(RuntimeError::VoidValue(names.text(*name)));
                }
                Some(Callee::Defined(function)) => self.enter(*name, &function, arguments)?,
                Some(Callee::Math { parameter_count, function }) => {
                    self.call_math(function, parameter_count, arguments)?
                }
            },
            Instruction::Return => self.leave(),
            Instruction::Print => self.print()?,
            Instruction::PrintLine => {
                self.print()?;
                self.output.write(b"\n")?;
            }
            Instruction::PrintText(text) => self.output.write(text)?,
            Instruction::Halt => return Ok(Flow::Halt),
        }
        Ok(Flow::Continue)
    }

    fn pop(&mut self) -> Number {
        self.stack.pop().expect("compiled code pushes every operand")
    }

    fn replace_top(&mut self, operation: impl FnOnce(&Number) -> Result<Number>) -> Result<()> {
        let result = operation(&self.pop())?;
        self.stack.push(result);
        Ok(())
    }

    fn pop_index(&mut self, place: Place, names: &Names) -> Result<u32> {
        let Place::Element(array) = place else { return Ok(0) };
        let value = self.pop();
        match u32::try_from(value.to_i64()) {
            // A fraction between 0 and 1 is an invalid index, although 1.5 is valid and means 1.
            Ok(index) if index < ARRAY_LENGTH && (index > 0 || value.is_zero()) => Ok(index),
            _ => Err(RuntimeError::Subscript(names.text(array))),
        }
    }

    fn print(&mut self) -> io::Result<()> {
        self.variables.last = self.pop();
        self.output.write(radix::format(&self.variables.last, self.variables.output_base).as_bytes())
    }

    fn call_math(&mut self, function: MathFunction, parameter_count: usize, arguments: &[Argument]) -> Result<()> {
        if arguments.len() != parameter_count {
            return Err(RuntimeError::ParameterCount);
        }
        if arguments.iter().any(|argument| matches!(argument, Argument::Array(_))) {
            return Err(RuntimeError::ParameterType);
        }
        let values = self.stack.split_off(self.stack.len() - parameter_count);
        self.stack.push(function(&values, self.variables.scale)?);
        Ok(())
    }

    fn enter(&mut self, name: Name, function: &Function, arguments: &[Argument]) -> Result<()> {
        if arguments.len() != function.parameters.len() {
            return Err(RuntimeError::ParameterCount);
        }
        // Look up every argument before binding any parameter, since a parameter could hide an argument's name.
        let mut bindings = Vec::new();
        for (&parameter, argument) in function.parameters.iter().zip(arguments).rev() {
            bindings.push(match (parameter, argument) {
                (Local::Variable(name), Argument::Value) => Binding::Variable(name, self.pop()),
                (Local::Array(name), &Argument::Array(source)) => {
                    Binding::Array(name, Rc::new(self.variables.array(source).as_ref().clone()))
                }
                (Local::ArrayReference(name), &Argument::Array(source)) => {
                    Binding::Array(name, Rc::clone(self.variables.array(source)))
                }
                _ => return Err(RuntimeError::ParameterType),
            });
        }
        bindings.extend(function.autos.iter().map(|&local| match local {
            Local::Variable(name) => Binding::Variable(name, Number::default()),
            Local::Array(name) | Local::ArrayReference(name) => Binding::Array(name, Array::default()),
        }));
        let hidden = bindings.into_iter().map(|binding| self.variables.bind(binding)).collect();
        let caller = std::mem::replace(&mut self.position, Position { code: Rc::clone(&function.code), next: 0 });
        self.frames.push(Frame {
            name,
            is_void: function.is_void,
            caller,
            hidden,
            input_base: self.variables.input_base,
        });
        Ok(())
    }

    fn leave(&mut self) {
        let Some(frame) = self.frames.pop() else { return };
        for binding in frame.hidden.into_iter().rev() {
            self.variables.bind(binding);
        }
        self.position = frame.caller;
        if frame.is_void {
            // There is no result, so the caller's `PrintLine` is skipped.
            self.stack.pop();
            self.position.next += 1;
        }
    }
}

fn apply(operator: Operator, left: &Number, right: &Number, scale: u32) -> Result<Number> {
    match operator {
        Operator::Add => Ok(left + right),
        Operator::Subtract => Ok(left - right),
        Operator::Multiply => Ok(left.multiply(right, scale)),
        Operator::Divide => left.divide(right, scale),
        Operator::Remainder => left.remainder(right, scale),
        Operator::Power => {
            if right.scale != 0 {
                eprintln!("Runtime warning: non-zero scale in exponent");
            }
            left.power(right.to_i64(), scale)
        }
        Operator::Is(ordering) => Ok(Number::integer(left.partial_cmp(right) == Some(ordering))),
        Operator::IsNot(ordering) => Ok(Number::integer(left.partial_cmp(right) != Some(ordering))),
    }
}
