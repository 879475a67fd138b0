//! Finding and starting programs and scripts.

use std::fs::File;
use std::io::{self, Read};

use bstr::{BString, ByteSlice};
use guest_sdk::process::Command;

use crate::escapes::quote;
use crate::state::Shell;
use crate::stop::{Flow, Stop};
use crate::sys::{self, FileKind, os_str};

pub const DEFAULT_PATH: &str = "/usr/bin";
const CANNOT_RUN: i32 = 126;
const NOT_FOUND: i32 = 127;
/// How much of a script Linux reads to find its interpreter.
const HEADER_BYTES: u64 = 256;
/// How many times in a row an interpreter may itself be a script.
const MAX_INTERPRETERS: usize = 4;

/// A file that the sandbox can start, and all its arguments.
pub struct Launch {
    path: BString,
    pub arguments: Vec<BString>,
    pub environment: Vec<(String, BString)>,
}

fn refusal(status: i32, message: String) -> Stop {
    Stop::Failed { message, status }
}

fn is_installed(path: &[u8]) -> bool {
    let name = path.strip_prefix(b"/usr/bin/").or(path.strip_prefix(b"/bin/"));
    name.is_some_and(|name| sys::kind_of(path) == Some(FileKind::File) && !name.contains(&b'/'))
}

impl Shell {
    /// Returns the files of this name in the folders of `PATH`.
    pub fn files_on_path(&self, name: &[u8]) -> impl Iterator<Item = BString> {
        let folders = self.variables.text("PATH").map_or(&b""[..], |path| path).split_str(":");
        let paths = folders.map(move |folder| {
            let folder = if folder.is_empty() { b"." } else { folder.strip_suffix(b"/").unwrap_or(folder) };
            BString::from([folder, b"/", name].concat())
        });
        paths.filter(|path| sys::kind_of(path) == Some(FileKind::File))
    }

    pub fn find_file_on_path(&self, name: &[u8]) -> Option<BString> {
        if name.contains(&b'/') { None } else { self.files_on_path(name).next() }
    }

    /// Returns the executable files that a command's name could mean, in order.
    pub fn find_programs(&self, name: &[u8]) -> Vec<BString> {
        let mut paths = if name.contains(&b'/') { vec![name.into()] } else { Vec::from_iter(self.files_on_path(name)) };
        paths.retain(|path| !sys::is_directory(path) && sys::is_executable(path));
        paths
    }

    /// Finds a command's file. A file that is not executable is taken as a last resort, so that the error names it.
    fn locate(&self, name: &[u8]) -> Option<BString> {
        if name.contains(&b'/') {
            return Some(name.into());
        }
        self.files_on_path(name).find(|path| sys::is_executable(path)).or_else(|| self.find_file_on_path(name))
    }

    /// Like `locate`, but remembers the result until `PATH` changes or `hash -r` is run.
    pub fn locate_hashed(&mut self, name: &BString, hits: u32) -> Option<BString> {
        if name.contains(&b'/') {
            return Some(name.clone());
        }
        let path = self.variables.text("PATH").cloned();
        if self.hashed_path.as_ref().is_some_and(|earlier| Some(earlier) != path.as_ref()) {
            self.hashed.clear();
        }
        self.hashed_path = path;
        if !self.hashed.contains_key(name) {
            self.hashed.insert(name.clone(), (self.locate(name)?, 0));
        }
        let (path, count) = self.hashed.get_mut(name)?;
        *count += hits;
        Some(path.clone())
    }

    pub(super) fn run_program(&mut self, fields: &[BString], is_last: bool) -> Flow {
        if let Some(handler) = self.functions.get(b"command_not_found_handle".as_bstr())
            && self.locate(&fields[0]).is_none()
        {
            let handler = handler.clone();
            let fields = [&["command_not_found_handle".into()], fields].concat();
            let child = self.fork(|shell| {
                shell.functions.remove(&fields[0]);
                shell.call_function(handler.clone(), &fields)
            })?;
            return self.wait_in_foreground(child);
        }
        let launch = self.prepare_launch(fields)?;
        if is_last && self.may_be_replaced() {
            return Err(self.replace_with(&launch));
        }
        let started = self.with_command(&launch, |command| command.spawn());
        let child = started.map_err(|error| cannot_start(&launch, &error))?;
        self.wait_in_foreground(child.id())
    }

    /// Returns whether a program may replace this process, because the shell has nothing left to do at its end.
    pub(super) fn may_be_replaced(&self) -> bool {
        !self.traps.has_commands()
            && self.jobs.filters.is_empty()
            && (self.jobs.list.is_empty() || self.jobs.is_inherited)
            && self.unsaved_state().is_none()
    }

    /// Replaces this process with the program. This returns only if the program cannot be started.
    pub fn replace_with(&self, launch: &Launch) -> Stop {
        cannot_start(launch, &self.with_command(launch, |command| command.exec()))
    }

    fn with_command<T>(&self, launch: &Launch, start: impl FnOnce(Command<'_>) -> T) -> T {
        let (path, directory) = (launch.path.to_str_lossy(), self.directory.to_str_lossy());
        let command = Command::new(&launch.arguments[0].to_str_lossy())
            .path(&path)
            .args(launch.arguments[1..].iter().map(|argument| os_str(argument)))
            .envs(launch.environment.iter().map(|(name, value)| (name, os_str(value))))
            .current_dir(&directory)
            .all_descriptors();
        start(command)
    }

    pub fn prepare_launch(&mut self, fields: &[BString]) -> Flow<Launch> {
        let Some(path) = self.locate_hashed(&fields[0], 1) else {
            if sys::is_directory(DEFAULT_PATH.as_bytes()) {
                return Err(not_found(&fields[0]));
            }
            // With `--bare` nothing is mounted, but the sandbox still knows its commands by these paths.
            let path = format!("{DEFAULT_PATH}/{}", fields[0]).into();
            return Ok(Launch { path, arguments: fields.to_vec(), environment: self.environment() });
        };
        let mut launch = Launch { path, arguments: fields.to_vec(), environment: self.environment() };
        for _ in 0..=MAX_INTERPRETERS {
            let Some(mut interpreter) = interpreter_of(&launch.path)? else { return Ok(launch) };
            // `env` would only look the name up, so the shell does that itself.
            if let [env, name] = &interpreter[..]
                && env.ends_with(b"bin/env")
                && name.find_byteset(b" \t=").is_none()
                && !name.starts_with(b"-")
            {
                let found = self.locate(name).ok_or_else(|| bad_interpreter(&launch.path, name, NOT_FOUND))?;
                interpreter = vec![found];
            }
            if sys::status(&interpreter[0]).is_none() {
                return Err(bad_interpreter(&launch.path, &interpreter[0], NOT_FOUND));
            }
            launch.arguments[0] = std::mem::replace(&mut launch.path, interpreter[0].clone());
            launch.arguments.splice(..0, interpreter);
        }
        Err(refusal(CANNOT_RUN, format!("{}: too many levels of interpreters", fields[0])))
    }
}

fn not_found(name: &BString) -> Stop {
    if name.ends_with(b"\r") {
        return refusal(NOT_FOUND, format!("{}: command not found; the script has CRLF line ends", quote(name)));
    }
    refusal(NOT_FOUND, format!("{name}: command not found"))
}

fn cannot_start(launch: &Launch, error: &io::Error) -> Stop {
    if error.kind() == io::ErrorKind::NotFound {
        return not_found(&launch.arguments[0]);
    }
    refusal(CANNOT_RUN, format!("{}: {}", launch.path, sys::describe(error)))
}

fn bad_interpreter(script: &BString, interpreter: &BString, status: i32) -> Stop {
    let hint = if interpreter.ends_with(b"\r") { "; the script has CRLF line ends" } else { "" };
    refusal(status, format!("{script}: cannot execute: interpreter {interpreter:?} not found{hint}"))
}

/// Returns the program that runs a script, with its argument if any. Returns `None` for a module or native program.
fn interpreter_of(path: &BString) -> Flow<Option<Vec<BString>>> {
    if is_installed(path) {
        return Ok(None);
    }
    if sys::is_directory(path) {
        return Err(refusal(CANNOT_RUN, format!("{path}: Is a directory")));
    }
    let mut header = Vec::new();
    sys::path(path).and_then(File::open).and_then(|file| file.take(HEADER_BYTES).read_to_end(&mut header)).map_err(
        |error| {
            let status = if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
            refusal(status, format!("{path}: {}", sys::describe(&error)))
        },
    )?;
    // A module needs no executable bit, as WASI compilers set none. The sandbox explains why a native program fails.
    if header.starts_with(b"\0asm") || header.starts_with(b"\x7fELF") {
        return Ok(None);
    }
    if !sys::is_executable(path) {
        return Err(refusal(CANNOT_RUN, format!("{path}: Permission denied")));
    }
    let first_line = header.split_str("\n").next().unwrap_or_default();
    let is_blank = |character| matches!(character, ' ' | '\t');
    let line = first_line.strip_prefix(b"#!").unwrap_or_default().trim_with(is_blank);
    if line.is_empty() && first_line.contains(&0) {
        return Err(refusal(CANNOT_RUN, format!("{path}: cannot execute binary file: Exec format error")));
    }
    Ok(Some(match line.find_byteset(b" \t") {
        _ if line.is_empty() => vec!["/usr/bin/bash".into()],
        Some(blank) => vec![line[..blank].into(), line[blank..].trim_with(is_blank).into()],
        None => vec![line.into()],
    }))
}
