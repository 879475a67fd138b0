//! `bc`: GNU's dialect of the arbitrary-precision calculator. Each line is compiled for a stack machine and run at once.

mod code;
mod error;
mod expression;
mod lexer;
mod machine;
mod math;
mod number;
mod output;
mod parser;
mod radix;
mod variables;

use std::path::PathBuf;
use std::process::ExitCode;

use lexopt::prelude::*;

use code::Names;
use error::{Fatal, RuntimeError, SyntaxError};
use lexer::{Lexer, Source};
use machine::{Flow, Machine};
use parser::{Item, Parser};

const USAGE: &str = "usage: bc [-l] [-q] [FILE]...";

fn main() -> ExitCode {
    start::enter_working_directory();
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<(), Fatal> {
    let mut names = Names::default();
    let mut machine = Machine::new(output::Output::new(line_length()));
    let mut files = Vec::new();
    let from_environment = std::env::var("BC_ENV_ARGS").unwrap_or_default();
    let arguments = from_environment.split_whitespace().map(Into::into).chain(std::env::args_os().skip(1));
    let mut arguments = lexopt::Parser::from_args(arguments);
    while let Some(argument) = arguments.next()? {
        match argument {
            Short('l') | Long("mathlib") => machine.load_math_library(&mut names),
            Short('q') | Long("quiet") => {}
            Short('h') | Long("help") => return Ok(machine.print_line(USAGE)?),
            Short('v') | Long("version") => return Ok(machine.print_line("bc (forkflush)")?),
            Short(letter) => return Err(Fatal::UnsupportedOption(format!("-{letter}"))),
            Long(name) => return Err(Fatal::UnsupportedOption(format!("--{name}"))),
            Value(path) => files.push(PathBuf::from(path)),
        }
    }
    for path in files {
        let text = std::fs::read(&path).map_err(|_| Fatal::Unavailable(path.clone()))?;
        let source = Source::File(std::io::Cursor::new(text));
        if interpret(source, &path.to_string_lossy(), &mut names, &mut machine)? == Flow::Halt {
            return Ok(());
        }
    }
    interpret(Source::Stdin, "(standard_in)", &mut names, &mut machine)?;
    Ok(())
}

/// Runs a source to its end. As in GNU's bc, an error skips only the rest of its line, and does not set the exit code.
fn interpret(source: Source, label: &str, names: &mut Names, machine: &mut Machine) -> Result<Flow, Fatal> {
    let mut parser = Parser::new(Lexer::new(source), names);
    loop {
        match parser.item() {
            Ok(Item::End) => return Ok(Flow::Continue),
            Ok(Item::Definition(name, function)) => machine.define(name, function),
            Ok(Item::Statements(code)) => match machine.run(code, parser.names) {
                Ok(Flow::Continue) => {}
                Ok(Flow::Halt) => return Ok(Flow::Halt),
                Err((RuntimeError::Io(error), _)) => return Err(error.into()),
                Err((error, function)) => eprintln!("Runtime error (func={function}): {error}"),
            },
            Err(SyntaxError::Quit) => return Ok(Flow::Halt),
            Err(SyntaxError::Io(error)) => return Err(error.into()),
            Err(error) => {
                eprintln!("{label} {}: {error}", parser.lexer.line_number());
                parser.lexer.skip_failed_item();
                if let Some(name) = parser.defining {
                    machine.undefine(name);
                }
            }
        }
    }
}

/// The longest line of output, counting its backslash and newline. Zero means no limit.
fn line_length() -> usize {
    match std::env::var("BC_LINE_LENGTH").map(|text| text.trim().parse::<i64>().unwrap_or(0)) {
        Ok(length @ (0 | 3..)) => usize::try_from(length).unwrap_or(0),
        _ => 70,
    }
}
