//! The command line of `tree`.

use lexopt::prelude::*;

use crate::input;
use errors::Error;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sort {
    #[default]
    Name,
    Version,
    Time,
    Size,
}

#[derive(Default)]
pub struct Options {
    /// The letters of the given options that take no value.
    flags: String,
    pub depth: Option<usize>,
    pub file_limit: Option<usize>,
    pub patterns: Vec<String>,
    pub ignored: Vec<String>,
    pub ignore_case: bool,
    pub match_directories: bool,
    pub use_gitignore: bool,
    pub prune: bool,
    pub no_report: bool,
    pub sum_sizes: bool,
    pub powers_of_1000: bool,
    pub is_ascii: bool,
    pub sort: Sort,
    /// Whether directories come before files, or `None` if the two are sorted together.
    pub directories_first: Option<bool>,
    pub time_format: Option<String>,
    pub output: Option<String>,
    pub roots: Vec<String>,
}

impl Options {
    pub fn parse() -> Result<Self, Error> {
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()));
        let mut options =
            Self { is_ascii: locale.is_none_or(|name| name == "C" || name == "POSIX"), ..Self::default() };
        let mut parser = input::parser();
        while let Some(argument) = parser.next()? {
            match argument {
                Short(letter) if "adlfiFpugshDrCnJQNU".contains(letter) => options.flags.push(letter),
                Short('v') => options.sort = Sort::Version,
                Short('t') => options.sort = Sort::Time,
                Short('L') => options.depth = Some(parser.value()?.parse()?),
                Short('P') => options.patterns.push(input::text_value(&mut parser)?),
                Short('I') => options.ignored.push(input::text_value(&mut parser)?),
                Short('o') => options.output = Some(input::text_value(&mut parser)?),
                Long("filelimit") => options.file_limit = Some(parser.value()?.parse()?).filter(|&limit| limit > 0),
                Long("ignore-case") => options.ignore_case = true,
                Long("matchdirs") => options.match_directories = true,
                Long("gitignore") => options.use_gitignore = true,
                Long("prune") => options.prune = true,
                Long("noreport") => options.no_report = true,
                Long("du") => options.sum_sizes = true,
                Long("si") => options.powers_of_1000 = true,
                Long("dirsfirst") => options.directories_first = Some(true),
                Long("filesfirst") => options.directories_first = Some(false),
                Long("timefmt") => options.time_format = Some(input::text_value(&mut parser)?),
                Long("charset") => {
                    options.is_ascii = !input::text_value(&mut parser)?.to_lowercase().starts_with("utf")
                }
                Long("sort") => {
                    options.sort = match input::text_value(&mut parser)?.as_str() {
                        "name" => Sort::Name,
                        "version" => Sort::Version,
                        "mtime" => Sort::Time,
                        "size" => Sort::Size,
                        other => return Err(Error::UnsupportedOption(format!("--sort={other}"))),
                    }
                }
                Value(root) => options.roots.push(root.string()?),
                _ => return Err(argument.unexpected().into()),
            }
        }
        if options.depth == Some(0) {
            return Err(Error::message("Invalid level, must be greater than 0."));
        }
        if options.roots.is_empty() {
            options.roots.push(".".to_owned());
        }
        Ok(options)
    }

    pub fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    pub fn has_colours(&self) -> bool {
        self.has('C') && std::env::var_os("TERM").is_some()
    }

    pub fn shows_units(&self) -> bool {
        self.has('h') || self.powers_of_1000
    }

    pub fn shows_size(&self) -> bool {
        self.has('s') || self.shows_units() || self.sum_sizes
    }
}
