//! `xargs`, after GNU findutils 4.9.

mod items;
mod options;

use std::fs::File;
use std::io::{BufReader, ErrorKind};

use crate::console::Console;
use crate::error::{Error, Result, bail};
use crate::system;
use crate::text::{lossy, quote, replace_all};
use items::Items;
use options::{Grouping, Options};

const A_COMMAND_FAILED: u8 = 123;
const A_COMMAND_GAVE_UP: u8 = 124;
const A_COMMAND_WAS_KILLED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub fn run(args: Vec<Vec<u8>>, console: &Console) -> Result<u8> {
    let Some(options) = Options::parse(args, console)? else { return Ok(0) };
    let input = system::open(&options.input);
    let input =
        input.map_err(|error| Error::io(format!("Cannot open input file {}", quote(&options.input)), &error))?;
    let mut items = Items::new(BufReader::new(input), &options, console);
    let mut runner = Runner { options: &options, console, has_run: false, has_failed: false };
    match &options.grouping {
        Grouping::Replace(placeholder) => runner.run_for_each(&mut items, placeholder)?,
        _ => runner.run_in_batches(&mut items)?,
    }
    Ok(if runner.has_failed { A_COMMAND_FAILED } else { 0 })
}

struct Runner<'a> {
    options: &'a Options,
    console: &'a Console,
    has_run: bool,
    has_failed: bool,
}

impl Runner<'_> {
    fn run_for_each(&mut self, items: &mut Items, placeholder: &[u8]) -> Result<()> {
        while let Some(item) = items.next()? {
            let mut command = self.options.command.clone();
            for arg in &mut command[1..] {
                *arg = replace_all(arg, placeholder, &item.text);
            }
            if size_of(&command) > self.options.max_size {
                bail!("argument list too long");
            }
            self.run(&command)?;
        }
        Ok(())
    }

    fn run_in_batches(&mut self, items: &mut Items) -> Result<()> {
        let options = self.options;
        let Some(room) = options.max_size.checked_sub(size_of(&options.command)) else {
            bail!("cannot fit single argument within argument list size limit");
        };
        let mut batch = Vec::new();
        let (mut size, mut lines) = (0, 0);
        loop {
            let item = match items.next() {
                Ok(Some(item)) if item.text.len() < room => item,
                Ok(None) => break,
                failure => {
                    if !batch.is_empty() && !options.exits_if_too_long {
                        self.run_with(&mut batch)?;
                    }
                    return Err(failure.err().unwrap_or_else(|| Error::new("argument line too long")));
                }
            };
            if size + item.text.len() >= room {
                if options.exits_if_too_long && options.grouping != Grouping::BySize {
                    bail!("argument list too long");
                }
                self.run_with(&mut batch)?;
                (size, lines) = (0, 0);
            }
            size += item.text.len() + 1;
            lines += usize::from(item.ends_line);
            batch.push(item.text);
            if options.grouping == Grouping::Items(batch.len()) || options.grouping == Grouping::Lines(lines) {
                self.run_with(&mut batch)?;
                (size, lines) = (0, 0);
            }
        }
        if !batch.is_empty() || (!self.has_run && options.runs_if_empty) {
            self.run_with(&mut batch)?;
        }
        Ok(())
    }

    /// Runs the command with the batch's items as further arguments, and empties the batch.
    fn run_with(&mut self, batch: &mut Vec<Vec<u8>>) -> Result<()> {
        let mut command = self.options.command.clone();
        command.append(batch);
        self.run(&command)
    }

    /// Runs a command and waits for it, whatever `-P` says. There is one CPU, and few processes may be alive at once.
    fn run(&mut self, args: &[Vec<u8>]) -> Result<()> {
        let program = lossy(&args[0]);
        if self.options.is_verbose {
            let words: Vec<_> = args.iter().map(|arg| quote_for_shell(&lossy(arg))).collect();
            self.console.write_stderr(format!("{}\n", words.join(" ")).as_bytes());
        }
        let start_and_wait = || {
            system::check_program(&args[0], None)?;
            let nothing = File::open("/dev/null")?;
            let mut command = system::command(args, None)?;
            if self.options.input == "-" {
                command = command.descriptor(0, &nothing);
            }
            if let Some(variable) = &self.options.slot_variable {
                command = command.env(variable, "0");
            }
            command.spawn()?.wait()
        };
        let status = start_and_wait().map_err(|error| {
            let code = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
            Error::io(&program, &error).with_exit_code(code)
        })?;
        if let Some(signal) = status.signal {
            let message = format!("{program}: terminated by signal {}", signal.0);
            return Err(Error::new(message).with_exit_code(A_COMMAND_WAS_KILLED));
        }
        if status.code == 255 {
            let message = format!("{program}: exited with status 255; aborting");
            return Err(Error::new(message).with_exit_code(A_COMMAND_GAVE_UP));
        }
        self.has_run = true;
        self.has_failed |= status.code != 0;
        Ok(())
    }
}

fn size_of(args: &[Vec<u8>]) -> usize {
    args.iter().map(|arg| arg.len() + 1).sum()
}

fn quote_for_shell(word: &str) -> String {
    let has_any_of = |set: &str| word.contains(|character| set.contains(character));
    let is_plain = !has_any_of(" \t\n!\"$&'()*;<=>?[\\^`|") && !word.starts_with(['#', '~']);
    if is_plain && !matches!(word, "" | "{" | "}") {
        word.into()
    } else if word.contains('\'') && !has_any_of("!\"$\\`") {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
