//! The command lines of `gzip`, `bzip2` and `xz`.

use lexopt::prelude::*;

use super::Role;
use crate::codec::Format;
use errors::Error;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Compress,
    Decompress,
    Test,
    List,
}

pub struct Options {
    pub format: Format,
    pub action: Action,
    pub level: u32,
    pub to_stdout: bool,
    pub keep: bool,
    pub force: bool,
    pub recursive: bool,
    pub quiet: bool,
    pub verbose: bool,
    /// Whether gzip saves (or restores) a file's name and time. `None`, the default, saves but does not restore.
    pub use_name: Option<bool>,
    pub suffix: Option<String>,
    pub operands: Vec<String>,
    /// The text of `--help` or `--version`, to print in place of any work.
    pub about: Option<String>,
}

impl Options {
    pub fn parse(format: Format, role: Role) -> Result<Self, Error> {
        let mut options = Self {
            format,
            action: if role == Role::Compress { Action::Compress } else { Action::Decompress },
            level: format.default_level(),
            to_stdout: matches!(role, Role::Print | Role::Page),
            keep: false,
            force: role == Role::Page,
            recursive: false,
            quiet: false,
            verbose: false,
            use_name: None,
            suffix: None,
            operands: Vec::new(),
            about: None,
        };
        let (is_gzip, is_xz) = (format == Format::Gzip, format == Format::Xz);
        let mut parser = lexopt::Parser::from_iter(arguments(format));
        while let Some(argument) = parser.next()? {
            match argument {
                Short('c') | Long("stdout" | "to-stdout") => options.to_stdout = true,
                Short('d') | Long("decompress" | "uncompress") => {
                    if options.action == Action::Compress {
                        options.action = Action::Decompress;
                    }
                }
                Short('z') | Long("compress") if !is_gzip => options.action = Action::Compress,
                Short('t') | Long("test") => options.action = Action::Test,
                Short('l') | Long("list") if is_gzip => options.action = Action::List,
                Short('k') | Long("keep") => options.keep = true,
                Short('f') | Long("force") => options.force = true,
                Short('r') | Long("recursive") if is_gzip => options.recursive = true,
                Short('q') | Long("quiet" | "silent") => (options.quiet, options.verbose) = (true, false),
                Short('v') | Long("verbose") => (options.quiet, options.verbose) = (false, true),
                Short('n') | Long("no-name") if is_gzip => options.use_name = Some(false),
                Short('N') | Long("name") if is_gzip => options.use_name = Some(true),
                Short('S') | Long("suffix") if is_gzip || is_xz => options.suffix = Some(parser.value()?.string()?),
                Short('0') | Long("fast") if is_xz => options.level = 0,
                Short(digit @ '1'..='9') => options.level = digit as u32 - '0' as u32,
                Long("fast") => options.level = 1,
                Long("best") => options.level = 9,
                Short('F') | Long("format") if is_xz => match parser.value()?.string()?.as_str() {
                    "auto" | "xz" => options.format = Format::Xz,
                    "lzma" | "alone" => options.format = Format::Lzma,
                    other => return Err(Error::UnsupportedOption(format!("--format={other}"))),
                },
                // The next three options only trade time and memory for size, so they are ignored.
                Short('e') | Long("extreme") if is_xz => {}
                Short('s') | Long("small") if format == Format::Bzip2 => {}
                Short('T') | Long("threads") if is_xz => drop(parser.value()?.parse::<u32>()?),
                Short('h') | Long("help") => options.about = Some(usage(format)),
                Short('V') | Long("version") => options.about = Some(format!("{} (forkflush)", format.program())),
                Value(operand) => options.operands.push(operand.string()?),
                _ => return Err(argument.unexpected().into()),
            }
        }
        if options.suffix.as_deref() == Some("") {
            return Err(Error::message("invalid suffix ''"));
        }
        if options.operands.is_empty() {
            options.operands.push("-".to_owned());
        }
        Ok(options)
    }

    pub fn writes_files(&self) -> bool {
        !self.to_stdout && matches!(self.action, Action::Compress | Action::Decompress)
    }

    pub fn new_suffix(&self) -> &str {
        self.suffix.as_deref().unwrap_or(self.format.suffixes()[0].0)
    }

    /// Returns a compressed file's suffix and its name once decompressed, or `None` if no known suffix fits.
    pub fn split_suffix(&self, name: &str) -> Option<(&str, String)> {
        let mut suffixes: Vec<_> = self.suffix.iter().map(|suffix| (suffix.as_str(), "")).collect();
        suffixes.extend(self.format.suffixes());
        if self.format == Format::Xz && self.action != Action::Compress {
            suffixes.extend(Format::Lzma.suffixes());
        }
        suffixes.into_iter().find_map(|(suffix, replacement)| {
            let (stem, ending) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
            let is_match = ending == suffix || (self.format == Format::Gzip && ending.eq_ignore_ascii_case(suffix));
            (is_match && !stem.is_empty() && !stem.ends_with('/')).then(|| (suffix, format!("{stem}{replacement}")))
        })
    }
}

/// The command line, with the options from the environment after the program's name.
fn arguments(format: Format) -> Vec<std::ffi::OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    arguments.splice(1..1, std::env::var(format.variable()).unwrap_or_default().split_whitespace().map(Into::into));
    arguments
}

fn usage(format: Format) -> String {
    let own = match format {
        Format::Gzip => "-l, -r, -n, -N, -S SUFFIX",
        Format::Bzip2 => "-z",
        Format::Xz | Format::Lzma => "-z, -0, -S SUFFIX, -F xz|lzma",
    };
    format!("usage: {} [OPTION]... [FILE]...\n  -c, -d, -k, -f, -t, -q, -v, -1 to -9, {own}", format.program())
}
