//! The files and commands that a program has open, by name.

use std::cell::RefCell;
use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::rc::Rc;
use std::{env, mem};

use foldhash::fast::FixedState;
use guest_sdk::process::{Child, Command, dup, pipe};
use indexmap::IndexMap;

use crate::array::Array;
use crate::ast::OutputMode;
use crate::reader::Reader;
use crate::text::Text;

/// A reader with several owners, since everything that reads the standard input must share one buffer.
pub type SharedReader = Rc<RefCell<Reader>>;
pub type Writer = BufWriter<Box<dyn Write>>;

/// Open streams by name, each with the command at its other end if the stream is a pipe.
type Open<Stream> = IndexMap<Text, (Stream, Option<Child>), FixedState>;

pub struct Streams {
    stdin: SharedReader,
    stdout: Writer,
    stderr: io::Stderr,
    /// The draft of the file that is being edited in place. It gets what would go to the standard output.
    replacement: Option<Writer>,
    inputs: Open<SharedReader>,
    outputs: Open<Writer>,
    /// `ENVIRON`, which commands inherit.
    environment: Array,
}

impl Streams {
    pub fn new(environment: Array, is_unbuffered: bool) -> Self {
        // Write to a duplicate of the descriptor, because Rust's own `stdout` would flush after each line.
        let stdout: Box<dyn Write> = match dup(1) {
            Ok(file) => Box::new(file),
            Err(_) => Box::new(io::stdout()),
        };
        Self {
            stdin: Rc::new(RefCell::new(Reader::new(io::stdin()))),
            stdout: if is_unbuffered { BufWriter::with_capacity(0, stdout) } else { BufWriter::new(stdout) },
            stderr: io::stderr(),
            replacement: None,
            inputs: Open::default(),
            outputs: Open::default(),
            environment,
        }
    }

    pub fn default_output(&mut self) -> &mut Writer {
        self.replacement.as_mut().unwrap_or(&mut self.stdout)
    }

    /// Sends the default output to a file, or to the standard output again.
    pub fn replace_default_output(&mut self, file: Option<File>) -> io::Result<()> {
        let writer = file.map(|file| Writer::new(Box::new(file)));
        mem::replace(&mut self.replacement, writer).map_or(Ok(()), |mut earlier| earlier.flush())
    }

    pub fn output(&mut self, name: &Text, mode: OutputMode) -> io::Result<&mut dyn Write> {
        match &name[..] {
            b"/dev/stdout" | b"/dev/fd/1" | b"-" => return Ok(&mut self.stdout),
            b"/dev/stderr" | b"/dev/fd/2" => return Ok(&mut self.stderr),
            _ => {}
        }
        if let Some(index) = self.outputs.get_index_of(name) {
            return Ok(&mut self.outputs[index].0);
        }
        let (file, child) = match mode {
            OutputMode::Truncate => (File::create(&*name.shown())?, None),
            OutputMode::Append => (OpenOptions::new().append(true).create(true).open(&*name.shown())?, None),
            OutputMode::Pipe => {
                let (reader, writer) = pipe()?;
                (writer, Some(self.spawn(name, Some((0, &reader)))?))
            }
        };
        Ok(&mut self.outputs.entry(name.clone()).or_insert((Writer::new(Box::new(file)), child)).0)
    }

    /// Opens a file for reading, without adding it to the open inputs.
    pub fn open(&self, name: &Text) -> io::Result<SharedReader> {
        if matches!(&name[..], b"-" | b"/dev/stdin") {
            return Ok(self.stdin.clone());
        }
        let file = File::open(&*name.shown())?;
        if file.metadata()?.is_dir() {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "Is a directory"));
        }
        Ok(Rc::new(RefCell::new(Reader::new(file))))
    }

    pub fn input(&mut self, name: &Text, is_command: bool) -> io::Result<SharedReader> {
        if !self.inputs.contains_key(name) {
            let input = if is_command {
                let (reader, writer) = pipe()?;
                let child = self.spawn(name, Some((1, &writer)))?;
                (Rc::new(RefCell::new(Reader::new(reader))), Some(child))
            } else {
                (self.open(name)?, None)
            };
            self.inputs.insert(name.clone(), input);
        }
        Ok(self.inputs[name].0.clone())
    }

    pub fn system(&mut self, command: &Text) -> io::Result<i32> {
        wait(Some(self.spawn(command, None)?))
    }

    /// Closes a stream. Returns the command's exit code, 0 for a file, or -1 if nothing of that name is open.
    pub fn close(&mut self, name: &Text) -> io::Result<i32> {
        let mut status = if self.flush(name)? { 0 } else { -1 };
        if let Some((writer, child)) = self.outputs.shift_remove(name) {
            if child.is_some() {
                self.stdout.flush()?;
            }
            drop(writer);
            status = wait(child)?;
        }
        if let Some((reader, child)) = self.inputs.shift_remove(name) {
            drop(reader);
            status = wait(child)?;
        }
        Ok(status)
    }

    /// Flushes the named output, and returns whether an output of that name is open.
    pub fn flush(&mut self, name: &Text) -> io::Result<bool> {
        match (&name[..], self.outputs.get_mut(name)) {
            (_, Some((writer, _))) => writer.flush()?,
            (b"/dev/stdout" | b"/dev/stderr", None) => self.stdout.flush()?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn flush_all(&mut self) -> io::Result<()> {
        self.stdout.flush()?;
        self.outputs.values_mut().try_for_each(|(writer, _)| writer.flush())
    }

    /// Closes all outputs. As in other awks, commands finish printing before the program's own output is flushed.
    pub fn close_all(&mut self) -> io::Result<()> {
        while let Some((_, (mut writer, child))) = self.outputs.pop() {
            writer.flush()?;
            drop(writer);
            wait(child)?;
        }
        self.stdout.flush()
    }

    fn spawn(&mut self, command: &Text, pipe_end: Option<(i32, &File)>) -> io::Result<Child> {
        self.flush_all()?;
        let mut shell = Command::new("sh").arg("-c").arg(&command.shown());
        for (name, value) in self.environment.entries() {
            shell = shell.env(&name.text().shown(), &value.into_text(b"%.6g").shown());
        }
        if let Some((number, file)) = pipe_end {
            shell = shell.descriptor(number, file);
        }
        shell.current_dir(&env::current_dir()?.to_string_lossy()).spawn()
    }
}

/// Waits for the command, if any. Returns its exit code, or 256 plus the signal that ended it.
fn wait(child: Option<Child>) -> io::Result<i32> {
    let Some(mut child) = child else { return Ok(0) };
    let status = child.wait()?;
    Ok(status.signal.map_or(status.code, |signal| 256 + signal.0 as i32))
}
