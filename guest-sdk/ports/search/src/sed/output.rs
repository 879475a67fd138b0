//! Where lines are written: the standard output, the files of `w`, and files that are edited in place.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::failure;
use crate::console::Console;
use crate::error::Result;
use crate::system;

enum Sink {
    Stdout,
    Stderr,
    File { name: String, writer: BufWriter<File> },
}

pub struct Output<'a> {
    console: &'a Console,
    sink: Sink,
    terminator: u8,
    /// Whether the last line had no newline. The newline is added only if more output follows.
    lacks_terminator: bool,
}

impl<'a> Output<'a> {
    pub fn stdout(console: &'a Console, terminator: u8) -> Self {
        Self { console, sink: Sink::Stdout, terminator, lacks_terminator: false }
    }

    pub fn create(name: &str, console: &'a Console, terminator: u8) -> Result<Self> {
        let sink = match name {
            "/dev/stdout" => Sink::Stdout,
            "/dev/stderr" => Sink::Stderr,
            _ => {
                let file = File::create(name).map_err(|error| failure(format!("couldn't open file {name}"), &error))?;
                Sink::File { name: name.into(), writer: BufWriter::new(file) }
            }
        };
        Ok(Self { console, sink, terminator, lacks_terminator: false })
    }

    pub fn write_line(&mut self, text: &[u8], is_terminated: bool) -> Result<()> {
        self.write(text)?;
        self.lacks_terminator = !is_terminated;
        if is_terminated { self.write_bytes(&[self.terminator]) } else { Ok(()) }
    }

    /// Writes bytes as they are, on a new line.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if std::mem::take(&mut self.lacks_terminator) {
            self.write_bytes(&[self.terminator])?;
        }
        self.write_bytes(bytes)
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.sink {
            Sink::Stdout => self.console.write(bytes),
            Sink::Stderr => {
                self.console.write_stderr(bytes);
                Ok(())
            }
            Sink::File { name, writer } => {
                writer.write_all(bytes).map_err(|error| failure(format!("couldn't write to {name}"), &error))
            }
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        match &mut self.sink {
            Sink::Stdout | Sink::Stderr => self.console.flush(),
            Sink::File { name, writer } => {
                writer.flush().map_err(|error| failure(format!("couldn't flush {name}"), &error))
            }
        }
    }
}

/// A temporary file beside the original, which holds the new content until it is complete. It is removed on drop.
pub struct Draft {
    pub path: String,
    original: String,
}

impl Draft {
    pub fn new(original: &str) -> Result<Self> {
        let create = || {
            let draft = Self { path: create_beside(original)?.display().to_string(), original: original.into() };
            if system::is_executable(original) {
                system::set_executable(&draft.path)?;
            }
            Ok(draft)
        };
        create().map_err(|error| failure(format!("couldn't open temporary file for {original}"), &error))
    }

    /// Moves the draft over the original. In `backup`, `*` stands for the original's name, and empty means no backup.
    pub fn replace_original(self, backup: &str) -> Result<()> {
        let rename = |from: &str, to: &str| {
            fs::rename(from, to).map_err(|error| failure(format!("cannot rename {from}"), &error))
        };
        if !backup.is_empty() {
            rename(&self.original, &backup.replace('*', &self.original))?;
        }
        rename(&self.path, &self.original)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn create_beside(original: &str) -> io::Result<PathBuf> {
    // The process id keeps another `sed` from taking this name between the draft's renaming and its removal on drop.
    let process = guest_sdk::process::ids()?.process;
    let mut attempt = 0;
    loop {
        let path = Path::new(original).with_file_name(format!("sed{process}-{attempt}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => attempt += 1,
            result => return result.map(|_| path),
        }
    }
}
