//! Opens the archive, with the compression that the options ask for or that the data reveals.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use guest_sdk::process::{Child, Command, dup, pipe};

use super::member::BLOCK_SIZE;
use super::options::{Action, Options};
use crate::codec::{BUFFER_SIZE, Encoder, Format, peek};
use crate::{files, gzip};
use errors::Error;

/// Suffixes and magic numbers of the formats that are not built in.
const OTHER_SUFFIXES: [&str; 6] = [".zst", ".tzst", ".lz", ".lzo", ".Z", ".taZ"];
const OTHER_MAGIC: [(&[u8], &str); 3] = [(b"\x28\xb5\x2f\xfd", "zstd"), (b"LZIP", "lzip"), (b"\x1f\x9d", "compress")];

pub fn cannot_open(name: &str) -> impl FnOnce(io::Error) -> Error {
    Error::at(format!("{name}: Cannot open"))
}

pub fn check_directory(directory: &Path) -> Result<(), Error> {
    if !directory.as_os_str().is_empty() {
        std::fs::read_dir(directory).map_err(cannot_open(&directory.display().to_string()))?;
    }
    Ok(())
}

pub fn open(options: &Options) -> Result<Box<dyn Read>, Error> {
    let file = match &options.archive {
        Some(name) => files::open(name).map_err(cannot_open(name))?,
        None => dup(0)?,
    };
    if let Some(command) = &options.compressor {
        let (reader, writer) = pipe()?;
        let child = start(&format!("{command} -d"), &file, &writer)?;
        return Ok(Box::new(Filter { pipe: reader, child }));
    }
    let (start, input) = peek(file, BLOCK_SIZE)?;
    // A plain archive starts with a member's name, which may look like a compressor's magic number.
    let is_plain = start.get(257..262) == Some(b"ustar") && Format::detect(&start) != Some(Format::Gzip);
    let found = if is_plain { None } else { Format::detect(&start) };
    if let Some((_, name)) = OTHER_MAGIC.iter().find(|(magic, _)| start.starts_with(magic) && !is_plain) {
        return Err(Error::Message(format!("{name} compression is not supported")));
    }
    let Some(format) = options.format.or(found) else { return Ok(input) };
    if !matches!(options.action, Some(Action::List | Action::Extract | Action::Compare)) {
        return Err(Error::message("Cannot update compressed archives"));
    }
    if options.format.is_none() && options.archive.is_none() {
        let option = ["-z", "-j", "-J", "--lzma"][format as usize];
        return Err(Error::Message(format!("Archive is compressed. Use {option} option")));
    }
    if found != Some(format) {
        let reason = if start.is_empty() { io::ErrorKind::UnexpectedEof.into() } else { format.wrong_format() };
        eprintln!("\n{}: stdin: {}", format.program(), format.describe_error(&reason));
        return Err(Error::message("Child returned status 1"));
    }
    Ok(format.decoder(input)?)
}

pub fn create(options: &Options) -> Result<Box<dyn Encoder>, Error> {
    let format = format_to_write(options)?;
    let file = match &options.archive {
        Some(name) => File::create(name).map_err(cannot_open(name))?,
        None => dup(1)?,
    };
    // If a variable such as `GZIP` holds options, run the compressor as a program, which reads that variable.
    let tuned = format.filter(|&format| format != Format::Lzma && std::env::var_os(format.variable()).is_some());
    if let Some(command) = options.compressor.as_deref().or(tuned.map(Format::program)) {
        let (reader, writer) = pipe()?;
        let child = start(command, &reader, &file)?;
        return Ok(Box::new(Filter { pipe: writer, child }));
    }
    let output = Box::new(BufWriter::with_capacity(BUFFER_SIZE, file));
    match format {
        Some(format) => Ok(format.encoder(output, format.default_level(), &gzip::Header::default())?),
        None => Ok(output),
    }
}

fn format_to_write(options: &Options) -> Result<Option<Format>, Error> {
    let name = match options.archive.as_deref() {
        Some(name) if options.format_from_suffix => name,
        _ => "",
    };
    if let Some(suffix) = OTHER_SUFFIXES.iter().find(|suffix| name.ends_with(**suffix)) {
        return Err(Error::Message(format!("compression for {suffix} is not supported")));
    }
    let fits = |format: &Format| format.suffixes().iter().any(|(suffix, _)| name.ends_with(suffix));
    Ok(Format::ALL.into_iter().find(fits).or(options.format))
}

fn start(command: &str, input: &File, output: &File) -> io::Result<Child> {
    let shell = Command::new("sh").args(["-c", command]).envs(std::env::vars_os());
    shell.descriptor(0, input).descriptor(1, output).spawn()
}

/// A pipe to or from the program that `-I` names.
struct Filter {
    pipe: File,
    child: Child,
}

fn expect_success(child: &mut Child) -> io::Result<()> {
    match child.wait()?.code {
        0 => Ok(()),
        code => Err(io::Error::other(format!("Child returned status {code}"))),
    }
}

impl Read for Filter {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        if count == 0 && !buffer.is_empty() {
            expect_success(&mut self.child)?;
        }
        Ok(count)
    }
}

impl Write for Filter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pipe.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Encoder for Filter {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        drop(self.pipe);
        expect_success(&mut self.child)
    }
}
