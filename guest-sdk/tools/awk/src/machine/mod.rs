//! Runs a program. This file has the machine's state, and the order in which rules run.

mod builtins;
mod expression;
mod in_place;
mod input;
mod settings;
mod sort;
mod statement;
mod strings;
mod time;
mod variables;

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use foldhash::fast::FixedState;

use crate::array::Array;
use crate::ast::{Block, Function, Pattern, Program};
use crate::error::{Result, Stop, fatal, reason};
use crate::options::Options;
use crate::record::Record;
use crate::regex::Regex;
use crate::streams::Streams;
use crate::text::Text;
use crate::value::Value;
use crate::{FAILURE, special};
use input::MainInput;
use settings::Settings;

pub struct Machine<'a> {
    program: &'a Program,
    options: &'a Options,
    /// The globals, followed by the parameters of each running function.
    variables: Vec<Value>,
    /// The innermost running function. `frame` is the index in `variables` at which its parameters start.
    function: Option<&'a Function>,
    frame: usize,
    settings: Settings,
    record: Record,
    input: MainInput,
    streams: Streams,
    /// A cache of the strings that have been compiled as regular expressions.
    regexes: HashMap<Text, Rc<Regex>, FixedState>,
    /// A reusable buffer in which a line of output is put together.
    spare_buffer: Vec<u8>,
    returned: Value,
    seed: f64,
    random: fastrand::Rng,
    exit_code: i32,
    line: usize,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, options: &'a Options) -> Self {
        let environment = Array::default();
        for (name, value) in std::env::vars_os() {
            environment.insert(Text::from(name.into_encoded_bytes()), Value::Input(value.into_encoded_bytes().into()));
        }
        let mut variables = vec![Value::Unset; program.globals.len()];
        variables[special::ENVIRON] = Value::Array(environment.clone());
        Self {
            program,
            options,
            variables,
            function: None,
            frame: 0,
            settings: Settings::default(),
            record: Record::default(),
            input: MainInput::default(),
            streams: Streams::new(environment, options.is_unbuffered),
            regexes: HashMap::default(),
            spare_buffer: Vec::new(),
            returned: Value::Unset,
            seed: 1.0,
            random: fastrand::Rng::with_seed(1),
            exit_code: 0,
            line: 1,
        }
    }

    /// Runs the program, and returns the exit code.
    pub fn run(&mut self) -> i32 {
        let result = self.run_all_rules();
        let closed = self.streams.close_all().map_err(write_error);
        let message = match result.and(closed) {
            Ok(()) | Err(Stop::Exit) => return self.exit_code & 0xff,
            Err(Stop::Next | Stop::NextFile) => "`next' and `nextfile' need a current record".into(),
            Err(Stop::Fatal(message)) => message,
        };
        self.abandon_edit();
        let mut place = format!("{}:{}:", self.options.source_name, self.line);
        if self.variables[special::FNR].is_true() {
            let [name, number] = [special::FILENAME, special::FNR].map(|index| self.special_text(index));
            place += &format!(" (FILENAME={} FNR={})", name.shown(), number.shown());
        }
        eprintln!("awk: {place} fatal: {message}");
        FAILURE
    }

    fn run_all_rules(&mut self) -> Result<()> {
        self.set_initial_values()?;
        until_exit(self.run_begin_and_records())?;
        self.finish_edit()?;
        until_exit(self.run_action(&self.program.end))
    }

    fn run_begin_and_records(&mut self) -> Result<()> {
        self.run_action(&self.program.begin)?;
        let mut open_ranges = vec![false; self.program.rules.len()];
        while self.program.reads_input && self.read_main_input(None)? {
            match self.run_rules(&mut open_ranges) {
                Ok(()) | Err(Stop::Next) => {}
                Err(Stop::NextFile) => self.end_file()?,
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// Runs the rules on the current record. `open_ranges` says for each rule whether the rule is inside its range.
    fn run_rules(&mut self, open_ranges: &mut [bool]) -> Result<()> {
        for (rule, is_open) in self.program.rules.iter().zip(open_ranges) {
            let applies = match &rule.pattern {
                Pattern::Always => true,
                Pattern::When(condition) => self.is_true(condition)?,
                Pattern::Range(first, last) => {
                    let applies = *is_open || self.is_true(first)?;
                    *is_open = applies && !self.is_true(last)?;
                    applies
                }
            };
            if applies {
                self.run_action(&rule.action)?;
            }
        }
        Ok(())
    }

    fn run_action(&mut self, action: &'a Block) -> Result<()> {
        self.execute_block(action).map(drop)
    }
}

fn until_exit(result: Result<()>) -> Result<()> {
    if let Err(Stop::Exit) = result { Ok(()) } else { result }
}

fn write_error(error: io::Error) -> Stop {
    fatal(format!("write failure: {}", reason(&error)))
}
