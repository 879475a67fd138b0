//! The command line of `diff`.

use std::io::IsTerminal;
use std::path::PathBuf;

use lexopt::prelude::*;
use regex_lite::Regex;

use crate::custom::Templates;
use crate::error::Error;
use crate::pattern;

pub const USAGE: &str = "\
usage: diff [OPTION]... OLD NEW
  format:      -u, -U N, -c, -C N, -y, -W N, --suppress-common-lines, --left-column, -n, -q, -s
               --{old,new,unchanged}-line-format, --{old,new,changed,unchanged}-group-format
  details:     -p, -F RE, --label NAME, --color[=WHEN], -t, -T, -a, -d
  ignore:      -i, -w, -b, -Z, -B, -I RE, --strip-trailing-cr
  directories: -r, -N, -x PATTERN, -X FILE, --no-dereference, --from-file FILE, --to-file FILE";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Normal,
    Unified,
    Context,
    SideBySide,
    Rcs,
    Custom,
}

/// How much white space is ignored, from least to most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum IgnoreSpace {
    #[default]
    None,
    Trailing,
    Amount,
    All,
}

#[derive(Default)]
pub struct Options {
    pub format: Format,
    pub templates: Templates,
    pub context: usize,
    pub width: usize,
    pub brief: bool,
    pub report_identical: bool,
    pub suppress_common_lines: bool,
    pub left_column: bool,
    pub expand_tabs: bool,
    pub initial_tab: bool,
    pub color: bool,
    pub labels: Vec<String>,
    pub function_patterns: Vec<Regex>,
    pub text: bool,
    pub minimal: bool,
    pub ignore_case: bool,
    pub ignore_space: IgnoreSpace,
    pub ignore_blank_lines: bool,
    pub ignore_patterns: Vec<Regex>,
    pub strip_trailing_cr: bool,
    pub recursive: bool,
    pub new_file: bool,
    pub no_dereference: bool,
    pub excludes: Vec<Regex>,
    pub from_file: Option<PathBuf>,
    pub to_file: Option<PathBuf>,
    pub operands: Vec<PathBuf>,
    /// The options as they were typed, each after a space, for the line above each pair of files in a directory.
    pub typed: String,
    /// The text of `--help` or `--version`, to print in place of a comparison.
    pub about: Option<&'static str>,
}

impl Options {
    pub fn parse() -> Result<Self, Error> {
        let mut options = Self { width: 130, ..Self::default() };
        let mut typed: Vec<_> = std::env::args_os().skip(1).collect();
        let mut parser = lexopt::Parser::from_env();
        let (mut format, mut context) = (None, None);
        let mut show_c_function = false;
        let mut set_format = |new| match format.replace(new) {
            Some(old) if old != new => Err(Error::Conflict("output style")),
            _ => Ok(()),
        };
        while let Some(argument) = parser.next()? {
            match argument {
                Long("normal") => set_format(Format::Normal)?,
                Short('u') => set_format(Format::Unified)?,
                Short('c') => set_format(Format::Context)?,
                Short('y') | Long("side-by-side") => set_format(Format::SideBySide)?,
                Short('n') | Long("rcs") => set_format(Format::Rcs)?,
                Short('U' | 'C') | Long("unified" | "context") => {
                    let is_unified = matches!(argument, Short('U') | Long("unified"));
                    set_format(if is_unified { Format::Unified } else { Format::Context })?;
                    let value =
                        if matches!(argument, Short(_)) { Some(parser.value()?) } else { parser.optional_value() };
                    context = context.max(Some(value.map_or(Ok(3), |value| value.parse::<usize>())?));
                }
                Short(digit @ '0'..='9') => {
                    let rest = parser.optional_value().unwrap_or_default();
                    context = Some(std::ffi::OsString::from(format!("{digit}{}", rest.display())).parse()?);
                }
                Long(name) if name.ends_with("line-format") || name.ends_with("-group-format") => {
                    let name = name.to_owned();
                    set_format(Format::Custom)?;
                    options.templates.set(&name, &parser.value()?.string()?)?;
                }
                Short('W') | Long("width") => {
                    options.width = parser.value()?.parse::<std::num::NonZeroUsize>()?.get();
                }
                Short('q') | Long("brief") => options.brief = true,
                Short('s') | Long("report-identical-files") => options.report_identical = true,
                Long("suppress-common-lines") => options.suppress_common_lines = true,
                Long("left-column") => options.left_column = true,
                Short('t') | Long("expand-tabs") => options.expand_tabs = true,
                Short('T') | Long("initial-tab") => options.initial_tab = true,
                Long("color") => options.color = parse_color(&mut parser)?,
                Short('L') | Long("label") => options.labels.push(parser.value()?.string()?),
                Short('p') | Long("show-c-function") => {
                    show_c_function = true;
                    // `[:alpha:]` is ASCII only, and the range stands in for the other letters.
                    options.function_patterns.push(pattern::basic_regex("^[[:alpha:]$_\u{c0}-\u{d7ff}]")?);
                }
                Short('F') | Long("show-function-line") => {
                    options.function_patterns.push(pattern::basic_regex(&parser.value()?.string()?)?);
                }
                Short('a') | Long("text") => options.text = true,
                Short('d') | Long("minimal") => options.minimal = true,
                Long("binary" | "speed-large-files") => {}
                Short('i') | Long("ignore-case") => options.ignore_case = true,
                Short('Z') | Long("ignore-trailing-space") => options.ignore_at_least(IgnoreSpace::Trailing),
                Short('b') | Long("ignore-space-change") => options.ignore_at_least(IgnoreSpace::Amount),
                Short('w') | Long("ignore-all-space") => options.ignore_at_least(IgnoreSpace::All),
                Short('B') | Long("ignore-blank-lines") => options.ignore_blank_lines = true,
                Short('I') | Long("ignore-matching-lines") => {
                    options.ignore_patterns.push(pattern::basic_regex(&parser.value()?.string()?)?);
                }
                Long("strip-trailing-cr") => options.strip_trailing_cr = true,
                Short('r') | Long("recursive") => options.recursive = true,
                Short('N') | Long("new-file") => options.new_file = true,
                Long("no-dereference") => options.no_dereference = true,
                Short('x') | Long("exclude") => options.excludes.push(pattern::glob(&parser.value()?.string()?)?),
                Short('X') | Long("exclude-from") => {
                    let path = PathBuf::from(parser.value()?);
                    for line in std::fs::read_to_string(&path).map_err(Error::file(&path))?.lines() {
                        options.excludes.push(pattern::glob(line.trim_end())?);
                    }
                }
                Long("from-file") => options.from_file = Some(parser.value()?.into()),
                Long("to-file") => options.to_file = Some(parser.value()?.into()),
                Long("help") => options.about = Some(USAGE),
                Short('v') | Long("version") => options.about = Some("diff (forkflush)"),
                Value(operand) => {
                    let remaining = parser.raw_args()?.as_slice().len();
                    typed.remove(typed.len() - remaining - 1);
                    options.operands.push(operand.into());
                }
                _ => return Err(argument.unexpected().into()),
            }
        }
        if options.labels.len() > 2 {
            return Err(Error::Conflict("file label"));
        }
        options.format = format.unwrap_or(if show_c_function { Format::Context } else { Format::Normal });
        if matches!(options.format, Format::Unified | Format::Context) {
            // A bound keeps sums of line numbers from overflowing.
            options.context = context.unwrap_or(3).min(usize::MAX / 4);
        }
        options.typed = typed.iter().map(|word| format!(" {}", shell_quote(&word.to_string_lossy()))).collect();
        Ok(options)
    }

    fn ignore_at_least(&mut self, level: IgnoreSpace) {
        self.ignore_space = self.ignore_space.max(level);
    }
}

fn parse_color(parser: &mut lexopt::Parser) -> Result<bool, Error> {
    match parser.optional_value().unwrap_or("auto".into()).string()?.as_str() {
        "always" => Ok(true),
        "never" => Ok(false),
        "auto" => Ok(std::io::stdout().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb")),
        other => Err(Error::InvalidValue { what: "color", value: other.to_owned() }),
    }
}

fn shell_quote(word: &str) -> String {
    let has_special = word.contains(|character| " \t\n!\"$&'()*;<=>?[\\^`|".contains(character));
    if word.is_empty() || has_special || word.starts_with(['#', '~']) {
        format!("'{}'", word.replace('\'', "'\\''"))
    } else {
        word.to_owned()
    }
}
