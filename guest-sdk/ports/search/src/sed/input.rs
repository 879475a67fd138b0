//! The input files, read line by line.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};

use super::{FATAL, Options, failure};
use crate::console::Console;
use crate::error::{Error, Result};
use crate::system;

#[derive(Clone)]
pub struct Line {
    pub text: Vec<u8>,
    /// Whether the line had a terminator. Only a file's last line can lack one.
    pub is_terminated: bool,
}

impl Line {
    pub fn empty() -> Self {
        Self { text: Vec::new(), is_terminated: true }
    }

    pub fn append(&mut self, other: &Line, terminator: u8) {
        self.text.push(terminator);
        self.text.extend(&other.text);
        self.is_terminated = other.is_terminated;
    }
}

struct OpenFile {
    name: String,
    reader: BufReader<File>,
}

pub struct Input<'a> {
    options: &'a Options,
    console: &'a Console,
    waiting: VecDeque<String>,
    file: Option<OpenFile>,
    /// The name of the file that the last line came from. Looking ahead may have opened another file since.
    pub name: String,
    pub line_number: u64,
    pub has_skipped_file: bool,
    has_new_file: bool,
}

impl<'a> Input<'a> {
    pub fn new(files: Vec<String>, options: &'a Options, console: &'a Console) -> Self {
        Self {
            options,
            console,
            waiting: files.into(),
            file: None,
            name: String::new(),
            line_number: 0,
            has_skipped_file: false,
            has_new_file: false,
        }
    }

    /// Opens the next file that can be read, and returns its name.
    pub fn next_file(&mut self) -> Result<Option<String>> {
        self.file = None;
        while let Some(mut name) = self.waiting.pop_front() {
            let in_place = self.options.in_place.is_some();
            if self.options.follow_symlinks && (in_place || name != "-") {
                name = resolve(&name).map_err(|error| failure(format!("couldn't readlink {name}"), &error))?;
            }
            match if in_place { system::open_path(&name) } else { system::open(&name) } {
                Ok(file) => {
                    if in_place && !file.metadata().is_ok_and(|metadata| metadata.is_file()) {
                        let message = format!("couldn't edit {name}: not a regular file");
                        return Err(Error::new(message).with_exit_code(FATAL));
                    }
                    let capacity = if self.options.unbuffered { 1 } else { 16 << 10 };
                    self.file = Some(OpenFile { name: name.clone(), reader: BufReader::with_capacity(capacity, file) });
                    self.has_new_file = true;
                    return Ok(Some(name));
                }
                Err(error) => {
                    self.console.warn(Error::io(format!("can't read {name}"), &error));
                    self.has_skipped_file = true;
                }
            }
        }
        Ok(None)
    }

    /// Returns whether no line is left: in this file if files are separate, and otherwise in any file.
    pub fn is_at_end(&mut self) -> Result<bool> {
        while let Some(OpenFile { name, reader }) = &mut self.file {
            if reader.buffer().is_empty() {
                // Reading may block, so show the output so far.
                self.console.flush()?;
            }
            match reader.fill_buf() {
                Ok([]) if self.options.separate => break,
                Ok([]) => self.next_file()?,
                Ok(_) => return Ok(false),
                Err(error) => return Err(read_failure(name, &system::read_error(reader.get_ref(), error))),
            };
        }
        Ok(true)
    }

    /// Adds the next line to `line`. The input must not be at its end.
    pub fn read_into(&mut self, line: &mut Line) -> Result<()> {
        let OpenFile { name, reader } = self.file.as_mut().expect("a line is left");
        if std::mem::take(&mut self.has_new_file) {
            self.name.clone_from(name);
        }
        reader.read_until(self.options.terminator, &mut line.text).map_err(|error| read_failure(name, &error))?;
        line.is_terminated = line.text.pop_if(|byte| *byte == self.options.terminator).is_some();
        self.line_number += 1;
        Ok(())
    }

    /// Seeks back over the bytes read ahead, for a program that shares the input. This has no effect on a pipe.
    pub fn give_back(&mut self) {
        if let Some(OpenFile { reader, .. }) = &mut self.file {
            let unused = reader.buffer().len() as i64;
            let _ = reader.get_mut().seek(SeekFrom::Current(-unused));
        }
    }
}

fn read_failure(name: &str, error: &io::Error) -> Error {
    failure(format!("read error on {}", if name == "-" { "stdin" } else { name }), error)
}

/// Follows symlinks, and keeps a relative path relative.
fn resolve(name: &str) -> io::Result<String> {
    // This call fails if the symlinks form a loop.
    fs::metadata(name)?;
    let mut path = std::path::PathBuf::from(name);
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    Ok(path.display().to_string())
}
