//! Parses the command line of `grep`.

use crate::console::Console;
use crate::error::{Error, Result, bail};
use crate::getopt::Value::{No, Optional, Required};
use crate::getopt::{self, Order, Spec};
use crate::glob::Glob;
use crate::regex::{self, Extent, Syntax};
use crate::system;
use crate::text::{lossy, number, quote};

pub const USAGE: &str = "Usage: grep [OPTION]... PATTERNS [FILE]...";
pub const HINT: &str = "Try 'grep --help' for more information.";

const SPECS: &[Spec] = &[
    ("E", "extended-regexp", No),
    ("F", "fixed-strings", No),
    ("G", "basic-regexp", No),
    ("P", "perl-regexp", No),
    ("e", "regexp", Required),
    ("f", "file", Required),
    ("iy", "ignore-case", No),
    ("", "no-ignore-case", No),
    ("w", "word-regexp", No),
    ("x", "line-regexp", No),
    ("z", "null-data", No),
    ("s", "no-messages", No),
    ("v", "invert-match", No),
    ("m", "max-count", Required),
    ("b", "byte-offset", No),
    ("n", "line-number", No),
    ("", "line-buffered", No),
    ("H", "with-filename", No),
    ("h", "no-filename", No),
    ("", "label", Required),
    ("o", "only-matching", No),
    ("q", "quiet", No),
    ("", "silent", No),
    ("", "binary-files", Required),
    ("a", "text", No),
    ("I", "-I", No),
    ("d", "directories", Required),
    ("D", "devices", Required),
    ("r", "recursive", No),
    ("R", "dereference-recursive", No),
    ("", "include", Required),
    ("", "exclude", Required),
    ("", "exclude-from", Required),
    ("", "exclude-dir", Required),
    ("L", "files-without-match", No),
    ("l", "files-with-matches", No),
    ("c", "count", No),
    ("T", "initial-tab", No),
    ("Z", "null", No),
    ("B", "before-context", Required),
    ("A", "after-context", Required),
    ("C#", "context", Required),
    ("", "group-separator", Required),
    ("", "no-group-separator", No),
    ("", "color", Optional),
    ("", "colour", Optional),
    ("U", "binary", No),
    ("V", "version", No),
    ("", "help", No),
];

/// What is printed for a file. Later variants take precedence over earlier variants.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Report {
    #[default]
    Lines,
    Count,
    NameIfMatching,
    NameIfNotMatching,
    Nothing,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum BinaryFiles {
    #[default]
    Announce,
    AsText,
    Skip,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Directories {
    #[default]
    Read,
    Skip,
    Recurse,
}

#[derive(Default)]
pub struct Options {
    /// The patterns, each followed by a newline. `None` if there is no `-e`, no `-f` and no operand.
    pub patterns: Option<Vec<u8>>,
    pub regex: regex::Options,
    pub invert: bool,
    pub files: Vec<String>,
    pub terminator: u8,
    pub binary_files: BinaryFiles,
    pub directories: Directories,
    pub follow_links: bool,
    /// Whether devices are read. With `None`, named devices are read, but those found in folders only with `-R`.
    pub read_devices: Option<bool>,
    /// Each pattern for file names, with true if it includes files and false if it excludes them.
    pub file_filters: Vec<(Glob, bool)>,
    pub excluded_directories: Vec<Glob>,
    pub max_count: Option<u64>,
    pub report: Report,
    pub hide_errors: bool,
    pub with_name: Option<bool>,
    pub stdin_label: String,
    pub null_after_name: bool,
    pub line_number: bool,
    pub byte_offset: bool,
    pub initial_tab: bool,
    pub only_matching: bool,
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub group_separator: Option<Vec<u8>>,
    pub color: bool,
    pub line_buffered: bool,
    context: Option<usize>,
    syntax: Option<Syntax>,
}

impl Options {
    /// Parses the command line. Returns `None` if the help or the version was printed instead.
    pub fn parse(args: Vec<Vec<u8>>, console: &Console) -> Result<Option<Self>> {
        let line = getopt::parse(args, SPECS, Order::Mixed);
        let line = line.map_err(|error| Error::new(format!("{error}\n{USAGE}\n{HINT}")))?;
        let mut options = Self {
            terminator: b'\n',
            stdin_label: "(standard input)".into(),
            group_separator: Some(b"--".into()),
            ..Self::default()
        };
        for (name, value) in line.options {
            match name {
                "help" => return console.write(getopt::help(USAGE, SPECS).as_bytes()).map(|()| None),
                "version" => return console.write_version("grep", "3.8").map(|_| None),
                _ => options.set(name, value.unwrap_or_default())?,
            }
        }
        let mut operands = line.operands.into_iter();
        if options.patterns.is_none()
            && let Some(pattern) = operands.next()
        {
            options.set("regexp", pattern)?;
        }
        options.files = operands.map(|name| lossy(&name).into()).collect();
        options.regex.syntax = options.syntax.unwrap_or_default();
        options.before = options.before.or(options.context);
        options.after = options.after.or(options.context);
        Ok(Some(options))
    }

    fn set(&mut self, name: &str, value: Vec<u8>) -> Result<()> {
        match name {
            "extended-regexp" => self.set_syntax(Syntax::Extended)?,
            "fixed-strings" => self.set_syntax(Syntax::Fixed)?,
            "basic-regexp" => self.set_syntax(Syntax::Basic)?,
            "perl-regexp" => self.set_syntax(Syntax::Perl)?,
            "regexp" => self.patterns.get_or_insert_default().extend(value.iter().chain(b"\n")),
            "file" => self.patterns.get_or_insert_default().extend(read_lines(&value)?),
            "ignore-case" | "no-ignore-case" => self.regex.ignore_case = name == "ignore-case",
            "word-regexp" if self.regex.extent == Extent::All => {}
            "word-regexp" => self.regex.extent = Extent::Words,
            "line-regexp" => self.regex.extent = Extent::All,
            "null-data" => self.terminator = 0,
            "no-messages" => self.hide_errors = true,
            "invert-match" => self.invert = true,
            "max-count" => {
                let count: i128 = number(&value).ok_or_else(|| Error::new("invalid max count"))?;
                self.max_count = count.try_into().ok();
            }
            "byte-offset" => self.byte_offset = true,
            "line-number" => self.line_number = true,
            "line-buffered" => self.line_buffered = true,
            "with-filename" | "no-filename" => self.with_name = Some(name == "with-filename"),
            "label" => self.stdin_label = lossy(&value).into(),
            "only-matching" => self.only_matching = true,
            "text" => self.binary_files = BinaryFiles::AsText,
            "-I" => self.binary_files = BinaryFiles::Skip,
            "binary-files" => {
                self.binary_files = match &value[..] {
                    b"binary" => BinaryFiles::Announce,
                    b"text" => BinaryFiles::AsText,
                    b"without-match" => BinaryFiles::Skip,
                    _ => bail!("unknown binary-files type"),
                }
            }
            "directories" => {
                self.directories = match &value[..] {
                    b"read" => Directories::Read,
                    b"skip" => Directories::Skip,
                    b"recurse" => Directories::Recurse,
                    _ => bail!("invalid argument {} for {}", quote(&lossy(&value)), quote("--directories")),
                }
            }
            "devices" if value == b"read" || value == b"skip" => self.read_devices = Some(value == b"read"),
            "devices" => bail!("unknown devices method"),
            "recursive" => self.directories = Directories::Recurse,
            "dereference-recursive" => (self.directories, self.follow_links) = (Directories::Recurse, true),
            "include" | "exclude" => self.file_filters.push((Glob::new(&value, false), name == "include")),
            "exclude-from" => {
                for line in read_lines(&value)?.split(|&byte| byte == b'\n') {
                    self.file_filters.push((Glob::new(line.trim_ascii_end(), false), false));
                }
            }
            "exclude-dir" => {
                self.excluded_directories.push(Glob::new(lossy(&value).trim_end_matches('/').as_bytes(), false));
            }
            "quiet" | "silent" => self.report = Report::Nothing,
            "files-without-match" if self.report < Report::Nothing => self.report = Report::NameIfNotMatching,
            "files-with-matches" if self.report < Report::Nothing => self.report = Report::NameIfMatching,
            "count" if self.report < Report::Count => self.report = Report::Count,
            "initial-tab" => self.initial_tab = true,
            "null" => self.null_after_name = true,
            "before-context" => self.before = Some(context_length(&value)?),
            "after-context" => self.after = Some(context_length(&value)?),
            "context" => self.context = Some(context_length(&value)?),
            "group-separator" => self.group_separator = Some(value),
            "no-group-separator" => self.group_separator = None,
            "color" | "colour" => {
                self.color = match &value.to_ascii_lowercase()[..] {
                    b"always" | b"yes" | b"force" => true,
                    // The output is never a terminal.
                    b"" | b"auto" | b"tty" | b"if-tty" | b"never" | b"no" | b"none" => false,
                    _ => bail!("invalid argument {} for {}", quote(&lossy(&value)), quote("--color")),
                }
            }
            // `-U` matters only on Windows. Any other option that gets here is overruled by an earlier option.
            _ => {}
        }
        Ok(())
    }

    fn set_syntax(&mut self, syntax: Syntax) -> Result<()> {
        if self.syntax.replace(syntax).is_some_and(|earlier| earlier != syntax) {
            bail!("conflicting matchers specified");
        }
        Ok(())
    }
}

/// Reads a file, and adds a newline if its last line lacks one.
fn read_lines(name: &[u8]) -> Result<Vec<u8>> {
    let name = lossy(name);
    let mut lines = system::read_all(&name).map_err(|error| Error::io(&name, &error))?;
    if lines.last().is_some_and(|&byte| byte != b'\n') {
        lines.push(b'\n');
    }
    Ok(lines)
}

fn context_length(value: &[u8]) -> Result<usize> {
    match number::<u128>(value) {
        Some(length) => Ok(length.try_into().unwrap_or(usize::MAX)),
        None => bail!("{}: invalid context length argument", lossy(value)),
    }
}
