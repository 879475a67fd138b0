//! The commands that `split --filter` writes to.
#![expect(unsafe_code, reason = "the edits to `split` find this function by its name")]

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::{env, process};

use guest_sdk::process::{Action, Child, Command, Signal, pipe, set_action};

struct Filter {
    // Fields are dropped in order, so the command sees the end of its input before it is waited for.
    input: File,
    _command: Running,
}

struct Running {
    child: Child,
    command: String,
    file: String,
}

#[unsafe(no_mangle)]
fn start_filter(command: &str, file: &OsStr) -> io::Result<Box<dyn Write>> {
    let (reader, input) = pipe()?;
    let variables = env::vars_os().filter(|(name, _)| name != "FILE");
    let shell = Command::new("sh").args(["-c", command]).envs(variables).envs([("FILE", file)]);
    // A command may leave its part unread, which must not end `split`.
    set_action(Signal::PIPE, Action::Default)?;
    let child = shell.descriptor(0, &reader).spawn()?;
    set_action(Signal::PIPE, Action::Ignore)?;
    let running = Running { child, command: command.to_owned(), file: file.display().to_string() };
    Ok(Box::new(Filter { input, _command: running }))
}

impl Write for Filter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.input.write(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(bytes.len()),
            result => result,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let code = self.child.wait().map_or(1, |status| status.code);
        if code != 0 {
            eprintln!("split: with FILE={}, exit {code} from command: {}", self.file, self.command);
            process::exit(code);
        }
    }
}
