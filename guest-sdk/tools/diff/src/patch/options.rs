//! The command line.

use std::io::Read;
use std::path::{Path, PathBuf};

use lexopt::prelude::*;

use super::Error;

pub const USAGE: &str = "usage: patch [-bEflNRstu] [-p NUM] [-F NUM] [-d DIR] [-i PATCHFILE] [-o FILE] [-r FILE]
             [--binary] [--dry-run] [--no-backup-if-mismatch] [FILE [PATCHFILE]]";

#[derive(Default)]
pub struct Options {
    pub target: Option<PathBuf>,
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub rejects: Option<PathBuf>,
    pub directory: Option<PathBuf>,
    pub strip: Option<usize>,
    pub fuzz: usize,
    pub reverse: bool,
    pub silent: bool,
    pub forward: bool,
    pub force: bool,
    pub batch: bool,
    pub remove_empty: bool,
    pub backup: bool,
    pub backup_if_mismatch: bool,
    pub ignore_blanks: bool,
    pub binary: bool,
    pub dry_run: bool,
    pub unified_only: bool,
}

/// The options, or `None` for `--help`.
pub fn parse() -> Result<Option<Options>, Error> {
    let mut options = Options { fuzz: 2, backup_if_mismatch: true, ..Options::default() };
    let mut operands = Vec::new();
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('i') | Long("input") => options.input = Some(parser.value()?.into()),
            Short('o') | Long("output") => options.output = Some(parser.value()?.into()),
            Short('r') | Long("reject-file") => options.rejects = Some(parser.value()?.into()),
            Short('d') | Long("directory") => {
                options.directory = Some(options.directory.unwrap_or_default().join(parser.value()?));
            }
            Short('p') | Long("strip") => options.strip = Some(parser.value()?.parse()?),
            Short('F') | Long("fuzz") => options.fuzz = parser.value()?.parse()?,
            Short('R') | Long("reverse") => options.reverse = true,
            Short('s') | Long("silent" | "quiet") => options.silent = true,
            Short('N') | Long("forward") => options.forward = true,
            Short('f') | Long("force") => options.force = true,
            Short('t') | Long("batch") => options.batch = true,
            Short('E') | Long("remove-empty-files") => options.remove_empty = true,
            Short('b') | Long("backup") => options.backup = true,
            Short('l') | Long("ignore-whitespace") => options.ignore_blanks = true,
            Short('u') | Long("unified") => options.unified_only = true,
            Long("backup-if-mismatch") => options.backup_if_mismatch = true,
            Long("no-backup-if-mismatch") => options.backup_if_mismatch = false,
            Long("binary") => options.binary = true,
            Long("dry-run") => options.dry_run = true,
            Long("help") => return Ok(None),
            Value(operand) => operands.push(PathBuf::from(operand)),
            Short(letter) => return Err(Error::Unsupported(format!("option '-{letter}'"))),
            Long(name) => return Err(Error::Unsupported(format!("option '--{name}'"))),
        }
    }
    let mut operands = operands.into_iter();
    options.target = operands.next();
    options.input = operands.next().or(options.input);
    match operands.next() {
        Some(extra) => Err(Error::ExtraOperand(extra)),
        None => Ok(Some(options)),
    }
}

impl Options {
    pub fn read_patch(&self) -> Result<Vec<u8>, Error> {
        if let Some(path) = &self.input
            && path != "-"
        {
            return std::fs::read(path).map_err(Error::file("open patch file", path));
        }
        let mut text = Vec::new();
        std::io::stdin().read_to_end(&mut text).map_err(Error::file("read", Path::new("standard input")))?;
        Ok(text)
    }

    /// Prints a message: to standard error if the patched text goes to standard output.
    pub fn say(&self, message: &str) {
        if self.output.as_ref().is_some_and(|path| path == "-") {
            eprintln!("{message}");
        } else {
            println!("{message}");
        }
    }

    /// Prints a message that `-s` suppresses.
    pub fn inform(&self, message: &str) {
        if !self.silent {
            self.say(message);
        }
    }
}
