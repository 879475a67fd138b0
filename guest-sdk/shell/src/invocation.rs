//! Parses the shell's own command line, and starts the script that it names.

use bstr::{BString, ByteSlice};

use crate::state::{Options, Shell};
use crate::stop::{Flow, Stop, USAGE_STATUS};
use crate::syntax::Parser;
use crate::sys::{self, STDIN};

const VERSION: &str = "forkflush's shell, which has the language of bash, version 5.2\n";
const USAGE: &str = "usage: sh [OPTION]... [-c COMMANDS [NAME] | -s | SCRIPT] [ARGUMENT]...\nThe options are those of `set`, and --session FILE, which keeps the directory, variables and functions in FILE.\n";

#[derive(Default)]
struct Invocation {
    /// `-c`
    has_command_string: bool,
    /// `-s`
    reads_stdin: bool,
    /// `--session`
    session_file: Option<BString>,
    operands: Vec<BString>,
}

impl Shell {
    /// Runs the shell as the arguments say. The first argument is the shell's own name.
    pub fn start(&mut self, arguments: Vec<BString>) -> Flow {
        let mut arguments = arguments.into_iter();
        self.name = arguments.next().unwrap_or_else(|| "sh".into());
        let Invocation { has_command_string, reads_stdin, session_file, mut operands } =
            self.read_options(arguments)?;
        self.import_environment();
        let is_restored = match session_file {
            Some(file) => self.open_session(&file)?,
            None => false,
        };
        if !is_restored
            && let Some(path) = self.variables.text("BASH_ENV").cloned()
            && let Ok(text) = sys::read_file(&path)
        {
            self.run_sourced(path, text, &[])?;
        }
        if has_command_string {
            if operands.is_empty() {
                return Err(self.refuse("-c: option requires an argument", USAGE_STATUS));
            }
            let script = operands.remove(0);
            if !operands.is_empty() {
                self.name = operands.remove(0);
            }
            self.positional = operands;
            self.is_command_string = true;
            return self.run_script(Parser::new(script, 1));
        }
        if reads_stdin || operands.is_empty() {
            self.positional = operands;
            return self.run_script(Parser::reading(STDIN));
        }
        let path = operands.remove(0);
        let text = self.read_script(&path)?;
        self.positional = operands;
        self.script_file = Some(path.clone());
        self.name = path;
        self.run_script(Parser::new(text, 1))
    }

    fn read_options(&mut self, mut arguments: impl Iterator<Item = BString>) -> Flow<Invocation> {
        let mut invocation = Invocation::default();
        while let Some(argument) = arguments.next() {
            match argument.as_slice() {
                b"--" | b"-" => break,
                // These options change nothing, since there are no start-up files and no terminal.
                b"--login" | b"--norc" | b"--noprofile" | b"--noediting" => {}
                b"--posix" => self.options.insert(Options::POSIX),
                b"--session" => match arguments.next() {
                    Some(file) if !file.is_empty() => invocation.session_file = Some(file),
                    _ => return Err(self.refuse("--session: option requires a file", USAGE_STATUS)),
                },
                b"--verbose" => self.options.insert(Options::VERBOSE),
                b"--version" => return Err(Stop::Exit(self.print(VERSION)?)),
                b"--help" => return Err(Stop::Exit(self.print(USAGE)?)),
                [b'-', b'-', ..] => return Err(self.refuse(&format!("{argument}: invalid option"), USAGE_STATUS)),
                [sign @ (b'-' | b'+'), letters @ ..] => {
                    for &letter in letters {
                        self.read_option(letter, *sign == b'-', &mut arguments, &mut invocation)?;
                    }
                }
                _ => {
                    invocation.operands.push(argument);
                    break;
                }
            }
        }
        invocation.operands.extend(arguments);
        Ok(invocation)
    }

    fn read_option(
        &mut self,
        letter: u8,
        is_on: bool,
        arguments: &mut impl Iterator<Item = BString>,
        invocation: &mut Invocation,
    ) -> Flow<()> {
        let result = match letter {
            b'c' => {
                invocation.has_command_string = true;
                Ok(())
            }
            b's' => {
                invocation.reads_stdin = true;
                Ok(())
            }
            b'l' => Ok(()),
            b'i' => Err("-i: an interactive shell is not supported".into()),
            b'o' => self.options.set_by_name(&arguments.next().unwrap_or_default(), is_on),
            b'O' => self.options.set_shell_option(&arguments.next().unwrap_or_default(), is_on),
            _ => self.options.set_by_letter(letter, is_on),
        };
        result.map_err(|message: String| self.refuse(&message, USAGE_STATUS))
    }

    fn read_script(&self, path: &BString) -> Flow<Vec<u8>> {
        let found = if sys::status(path).is_some() { None } else { self.find_file_on_path(path) };
        match sys::read_file(found.as_ref().unwrap_or(path)) {
            Ok(text) if text.lines().next().is_some_and(|line| line.contains(&0)) => {
                Err(self.refuse(&format!("{path}: cannot execute binary file"), 126))
            }
            Ok(text) => Ok(text),
            Err(error) => {
                let status = if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 };
                Err(self.refuse(&format!("{path}: {}", sys::describe(&error)), status))
            }
        }
    }

    fn refuse(&self, message: &str, status: i32) -> Stop {
        sys::warn(format!("{}: {message}\n", self.name).as_bytes());
        Stop::Exit(status)
    }
}
