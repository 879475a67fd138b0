//! Runs a script.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::mem;

use memchr::memchr;

use super::address::Selector;
use super::input::{Input, Line};
use super::output::{Draft, Output};
use super::script::{Action, Condition, Script};
use super::substitute::Substitution;
use super::{Options, UNREADABLE_INPUT, escapes};
use crate::console::Console;
use crate::error::Result;
use crate::system;
use crate::text::units;

/// What the machine does after a command.
enum Flow {
    Next,
    Jump(usize),
    /// Prints the pattern space, unless `-n` is given, and starts the next cycle.
    Finish,
    Delete,
    /// Starts the next cycle without reading a line.
    Restart,
    Quit(u8),
}

enum Appended<'a> {
    Text(Vec<u8>),
    File(&'a str),
}

pub struct Machine<'a> {
    script: &'a Script,
    options: &'a Options,
    console: &'a Console,
    input: Input<'a>,
    output: Output<'a>,
    output_files: Vec<Output<'a>>,
    input_files: Vec<Option<BufReader<File>>>,
    selector: Selector<'a>,
    pattern: Line,
    hold: Line,
    /// The texts and files to print before the next line is read.
    appended: Vec<Appended<'a>>,
    has_replaced: bool,
}

impl<'a> Machine<'a> {
    pub fn new(script: &'a Script, files: Vec<String>, options: &'a Options, console: &'a Console) -> Result<Self> {
        let output_files = script.output_files.iter().map(|name| Output::create(name, console, options.terminator));
        Ok(Self {
            script,
            options,
            console,
            input: Input::new(files, options, console),
            output: Output::stdout(console, options.terminator),
            output_files: output_files.collect::<Result<_>>()?,
            input_files: Vec::new(),
            selector: Selector::new(script),
            pattern: Line::empty(),
            hold: Line::empty(),
            appended: Vec::new(),
            has_replaced: false,
        })
    }

    pub fn run(mut self) -> Result<u8> {
        let mut quit_code = None;
        while quit_code.is_none()
            && let Some(name) = self.input.next_file()?
        {
            let Some(backup) = &self.options.in_place else {
                quit_code = self.run_stream()?;
                continue;
            };
            let draft = Draft::new(&name)?;
            self.output = Output::create(&draft.path, self.console, self.options.terminator)?;
            quit_code = self.run_stream()?;
            self.output.flush()?;
            draft.replace_original(backup)?;
        }
        self.input.give_back();
        Ok(if self.input.has_skipped_file { UNREADABLE_INPUT } else { quit_code.unwrap_or(0) })
    }

    /// Runs the script on one file if files are separate, or else on all. Returns the exit code of a `q` or `Q`.
    fn run_stream(&mut self) -> Result<Option<u8>> {
        self.input.line_number = 0;
        self.hold.text.clear();
        self.selector = Selector::new(self.script);
        let open = |name: &String| open_to_read(name).map(BufReader::new);
        self.input_files = self.script.input_files.iter().map(open).collect();
        while !self.input.is_at_end()? {
            self.pattern.text.clear();
            self.read_line()?;
            if let Some(code) = self.run_cycle()? {
                return Ok(Some(code));
            }
            self.print_appended()?;
        }
        Ok(None)
    }

    fn run_cycle(&mut self) -> Result<Option<u8>> {
        let mut index = 0;
        while let Some(command) = self.script.commands.get(index) {
            let flow = match command.action {
                _ if self.selector.selects(index, &self.pattern.text, &mut self.input)? => self.perform(index)?,
                Action::Block { end } => Flow::Jump(end),
                _ => Flow::Next,
            };
            match flow {
                Flow::Next => index += 1,
                Flow::Jump(target) => index = target,
                Flow::Restart => index = 0,
                Flow::Finish => break,
                Flow::Delete => return Ok(None),
                Flow::Quit(code) => return Ok(Some(code)),
            }
        }
        self.print_unless_quiet().map(|()| None)
    }

    fn perform(&mut self, index: usize) -> Result<Flow> {
        let script = self.script;
        match &script.commands[index].action {
            Action::Block { .. } => {}
            Action::Branch { condition, target } => {
                let is_taken = match condition {
                    Condition::Always => true,
                    Condition::Replaced => mem::take(&mut self.has_replaced),
                    Condition::NotReplaced => !mem::take(&mut self.has_replaced),
                };
                return Ok(if is_taken { Flow::Jump(*target) } else { Flow::Next });
            }
            Action::Append(text) => self.appended.push(Appended::Text(text.clone())),
            Action::Insert(text) => self.print_text(text)?,
            Action::Change(text) => {
                if !self.selector.is_range_open(index) {
                    self.print_text(text)?;
                }
                return Ok(Flow::Delete);
            }
            Action::AppendFile(name) => self.appended.push(Appended::File(name)),
            Action::InsertFile(name) => self.print_file(name)?,
            Action::AppendLineOf { file } => {
                let mut line = Vec::new();
                if let Some(reader) = &mut self.input_files[*file]
                    && reader.read_until(self.options.terminator, &mut line).is_ok_and(|length| length > 0)
                {
                    self.appended.push(Appended::Text(line));
                }
            }
            Action::Write { file } => self.write(*file, self.pattern.text.len())?,
            Action::WriteFirstLine { file } => self.write(*file, self.first_line_length())?,
            Action::Execute(command) if command.is_empty() => self.execute_pattern()?,
            Action::Execute(command) => {
                self.console.flush()?;
                self.output.write(&run_shell(command)?)?;
            }
            Action::List { width } => {
                let width = width.unwrap_or(self.options.line_length);
                self.output.write_line(&escapes::encode(&self.pattern.text, width, self.options.terminator), true)?;
            }
            Action::Quit { code, prints } => {
                if *prints {
                    self.print_unless_quiet()?;
                    // Here, GNU sed supplies a missing newline.
                    self.output.write(b"")?;
                    self.print_appended()?;
                }
                return Ok(Flow::Quit(*code));
            }
            Action::Substitute(substitution) => self.substitute(substitution)?,
            Action::Transliterate(pairs) => {
                for unit in units(&mem::take(&mut self.pattern.text)) {
                    let pair = pairs.iter().find(|(from, _)| *from == unit);
                    pair.map_or(unit, |(_, to)| *to).append_to(&mut self.pattern.text);
                }
            }
            Action::Simple(letter) => return self.perform_simple(*letter),
        }
        Ok(Flow::Next)
    }

    fn perform_simple(&mut self, letter: u8) -> Result<Flow> {
        let terminator = self.options.terminator;
        match letter {
            b'=' => self.output.write_line(self.input.line_number.to_string().as_bytes(), true)?,
            b'd' => return Ok(Flow::Delete),
            b'D' => {
                let Some(end) = memchr(terminator, &self.pattern.text) else { return Ok(Flow::Delete) };
                self.pattern.text.drain(..=end);
                return Ok(Flow::Restart);
            }
            b'F' => self.output.write_line(self.input.name.as_bytes(), true)?,
            b'g' => self.pattern.clone_from(&self.hold),
            b'G' => self.pattern.append(&self.hold, terminator),
            b'h' => self.hold.clone_from(&self.pattern),
            b'H' => self.hold.append(&self.pattern, terminator),
            b'n' | b'N' if self.input.is_at_end()? => return Ok(Flow::Finish),
            b'n' => {
                self.print_unless_quiet()?;
                self.pattern.text.clear();
                self.read_line()?;
            }
            b'N' => {
                self.pattern.text.push(terminator);
                self.read_line()?;
            }
            b'p' => self.print(self.pattern.text.len())?,
            b'P' => self.print(self.first_line_length())?,
            b'x' => mem::swap(&mut self.pattern, &mut self.hold),
            b'z' => self.pattern.text.clear(),
            _ => unreachable!("the parser accepts no other letter"),
        }
        Ok(Flow::Next)
    }

    fn substitute(&mut self, command: &'a Substitution) -> Result<()> {
        let regex = self.selector.regex(&command.pattern)?;
        let Some(text) = command.apply(regex, &self.pattern.text)? else { return Ok(()) };
        self.pattern.text = text;
        self.has_replaced = true;
        if command.prints_command {
            self.print(self.pattern.text.len())?;
        }
        if command.executes {
            self.execute_pattern()?;
        }
        if command.prints {
            self.print(self.pattern.text.len())?;
        }
        command.file.map_or(Ok(()), |file| self.write(file, self.pattern.text.len()))
    }

    fn execute_pattern(&mut self) -> Result<()> {
        self.console.flush()?;
        self.pattern.text = run_shell(&self.pattern.text)?;
        self.pattern.text.pop_if(|byte| *byte == self.options.terminator);
        Ok(())
    }

    fn read_line(&mut self) -> Result<()> {
        self.print_appended()?;
        self.has_replaced = false;
        self.input.read_into(&mut self.pattern)
    }

    fn first_line_length(&self) -> usize {
        memchr(self.options.terminator, &self.pattern.text).unwrap_or(self.pattern.text.len())
    }

    /// Prints the first `length` bytes of the pattern space as a line.
    fn print(&mut self, length: usize) -> Result<()> {
        let Line { text, is_terminated } = &self.pattern;
        self.output.write_line(&text[..length], *is_terminated || length < text.len())
    }

    /// Like `print`, but writes to a file of `w`. The file is flushed, since `r` may read it.
    fn write(&mut self, file: usize, length: usize) -> Result<()> {
        let Line { text, is_terminated } = &self.pattern;
        self.output_files[file].write_line(&text[..length], *is_terminated || length < text.len())?;
        self.output_files[file].flush()
    }

    fn print_unless_quiet(&mut self) -> Result<()> {
        if self.options.quiet { Ok(()) } else { self.print(self.pattern.text.len()) }
    }

    fn print_text(&mut self, text: &[u8]) -> Result<()> {
        text.split_last().map_or(Ok(()), |(_newline, text)| self.output.write_line(text, true))
    }

    /// Prints a file's content. A file that cannot be opened counts as empty.
    fn print_file(&mut self, name: &str) -> Result<()> {
        let mut content = Vec::new();
        if let Some(mut file) = open_to_read(name) {
            std::io::copy(&mut file, &mut content)
                .map_err(|error| super::failure(format!("read error on {name}"), &error))?;
        }
        self.output.write(&content)
    }

    fn print_appended(&mut self) -> Result<()> {
        for appended in mem::take(&mut self.appended) {
            match appended {
                Appended::Text(text) => self.output.write(&text)?,
                Appended::File(name) => self.print_file(name)?,
            }
        }
        Ok(())
    }
}

fn open_to_read(name: &str) -> Option<File> {
    if name == "/dev/stdin" { system::stdin().ok() } else { File::open(name).ok() }
}

fn run_shell(command: &[u8]) -> Result<Vec<u8>> {
    system::output_of(&[b"sh".into(), b"-c".into(), command.into()]).map(|(_, output)| output)
}
