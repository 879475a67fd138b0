//! `getopt`, as util-linux has it: puts a script's arguments into a regular form.

use std::io::Write;

use lexopt::prelude::*;

use crate::{Outcome, Output, input};
use errors::Error;

pub const USAGE: &str = "[-aqQTu] [-n NAME] [-l LONG,...] [-o] SHORT [--] ARGUMENT...";
/// The exit code for `-T`, by which scripts recognise the enhanced `getopt`.
const ENHANCED: u8 = 4;

#[derive(Default)]
struct Options {
    short: Option<String>,
    /// The long options, each with the colons that say whether it takes a value.
    long: Vec<String>,
    name: Option<String>,
    long_with_one_dash: bool,
    quiet: bool,
    no_output: bool,
    unquoted: bool,
    is_test: bool,
    arguments: Vec<String>,
}

impl Options {
    fn parse() -> Result<Self, Error> {
        let mut options = Self::default();
        let mut arguments = input::text_arguments()?;
        // In the traditional form, the short options come first.
        if arguments.first().is_some_and(|first| !first.starts_with('-')) {
            let short = arguments.remove(0).trim_start_matches('+').to_owned();
            return Ok(Self { short: Some(short), unquoted: true, arguments, ..options });
        }
        let mut parser = input::parser();
        while let Some(argument) = parser.next()? {
            match argument {
                Short('o') | Long("options" | "option") => options.short = Some(input::text_value(&mut parser)?),
                Short('l') | Long("longoptions" | "longoption" | "long") => {
                    let list = input::text_value(&mut parser)?;
                    options
                        .long
                        .extend(list.split([',', ' ', '\t', '\n']).filter(|name| !name.is_empty()).map(Into::into));
                }
                Short('n') | Long("name") => options.name = Some(input::text_value(&mut parser)?),
                Short('a') | Long("alternative") => options.long_with_one_dash = true,
                Short('q') | Long("quiet") => options.quiet = true,
                Short('Q') | Long("quiet-output") => options.no_output = true,
                Short('u') | Long("unquoted") => options.unquoted = true,
                Short('T') | Long("test") => options.is_test = true,
                Short('s') | Long("shell") => match input::text_value(&mut parser)?.as_str() {
                    "sh" | "bash" => {}
                    other => return Err(Error::UnsupportedOption(format!("--shell={other}"))),
                },
                Value(first) => {
                    options.arguments.push(first.string()?);
                    options.arguments.extend(parser.raw_args()?.map(|word| word.to_string_lossy().into_owned()));
                }
                _ => return Err(argument.unexpected().into()),
            }
        }
        if options.short.is_none() && !options.arguments.is_empty() {
            options.short = Some(options.arguments.remove(0));
        }
        Ok(options)
    }
}

pub fn run(out: &mut Output) -> Outcome {
    let options = Options::parse()?;
    if options.is_test {
        return Ok(ENHANCED);
    }
    let short = options.short.as_deref().ok_or_else(|| Error::message("missing optstring argument"))?;
    let stops_at_operand = short.starts_with('+') || std::env::var_os("POSIXLY_CORRECT").is_some();
    let letters = short.trim_start_matches(['+', '-']);
    let mut scanner =
        Scanner { options: &options, letters, rest: options.arguments.iter(), line: String::new(), exit_code: 0 };
    let mut operands = Vec::new();
    while let Some(argument) = scanner.rest.next().filter(|argument| *argument != "--") {
        if argument.starts_with('-') && argument != "-" {
            scanner.option(argument);
        } else if short.starts_with('-') {
            scanner.push_value(argument);
        } else {
            operands.push(argument);
            if stops_at_operand {
                break;
            }
        }
    }
    operands.extend(&mut scanner.rest);
    scanner.line += " --";
    operands.iter().for_each(|operand| scanner.push_value(operand));
    if !options.no_output {
        writeln!(out, "{}", scanner.line)?;
    }
    Ok(scanner.exit_code)
}

struct Scanner<'a> {
    options: &'a Options,
    letters: &'a str,
    rest: std::slice::Iter<'a, String>,
    line: String,
    exit_code: u8,
}

impl<'a> Scanner<'a> {
    fn option(&mut self, argument: &str) {
        if let Some(text) = argument.strip_prefix("--") {
            return self.long("--", text);
        }
        let text = &argument[1..];
        let starts_like_short = text.chars().next().is_some_and(|letter| self.colons(letter).is_some());
        let is_long = !starts_like_short || (text.len() > 1 && !self.candidates(text).is_empty());
        if self.options.long_with_one_dash && is_long { self.long("-", text) } else { self.short(text) }
    }

    /// Returns the number of colons after a short option's letter, or `None` if there is no such option.
    fn colons(&self, letter: char) -> Option<usize> {
        if letter == ':' {
            return None;
        }
        let (_, after) = self.letters.split_once(letter)?;
        Some(after.bytes().take_while(|&byte| byte == b':').count())
    }

    fn short(&mut self, text: &str) {
        for (index, letter) in text.char_indices() {
            let attached = Some(&text[index + letter.len_utf8()..]).filter(|value| !value.is_empty());
            match self.colons(letter) {
                None => self.complain(&format!("invalid option -- '{letter}'")),
                Some(0) => self.line += &format!(" -{letter}"),
                Some(colons) => {
                    let missing = format!("option requires an argument -- '{letter}'");
                    return self.push_with_value(&format!("-{letter}"), colons, attached, &missing);
                }
            }
        }
    }

    /// The long options that a word may mean, each with its number of colons.
    fn candidates(&self, text: &str) -> Vec<(&'a str, usize)> {
        let typed = text.split('=').next().unwrap_or(text);
        let all = self.options.long.iter().map(|long| (long.trim_end_matches(':'), long.matches(':').count()));
        let fitting: Vec<_> = all.filter(|(name, _)| name.starts_with(typed)).collect();
        fitting.iter().find(|(name, _)| *name == typed).map_or(fitting.clone(), |&exact| vec![exact])
    }

    fn long(&mut self, dashes: &str, text: &str) {
        match (self.candidates(text).as_slice(), text.split_once('=').map(|(_, value)| value)) {
            ([], _) => self.complain(&format!("unrecognized option '{dashes}{text}'")),
            ([(name, 0)], None) => self.line += &format!(" --{name}"),
            ([(name, 0)], Some(_)) => self.complain(&format!("option '{dashes}{name}' doesn't allow an argument")),
            ([(name, colons)], value) => {
                let missing = format!("option '{dashes}{name}' requires an argument");
                self.push_with_value(&format!("--{name}"), *colons, value, &missing);
            }
            (several, _) => {
                let names: String = several.iter().map(|(name, _)| format!(" '{dashes}{name}'")).collect();
                self.complain(&format!("option '{dashes}{text}' is ambiguous; possibilities:{names}"));
            }
        }
    }

    /// Appends an option and its value to the output. With two colons, the value is optional and must be attached.
    fn push_with_value(&mut self, option: &str, colons: usize, attached: Option<&str>, if_missing: &str) {
        match attached.or_else(|| if colons == 1 { self.rest.next().map(String::as_str) } else { Some("") }) {
            Some(value) => {
                self.line += &format!(" {option}");
                self.push_value(value);
            }
            None => self.complain(if_missing),
        }
    }

    fn push_value(&mut self, value: &str) {
        self.line +=
            &if self.options.unquoted { format!(" {value}") } else { format!(" '{}'", value.replace('\'', r"'\''")) };
    }

    fn complain(&mut self, message: &str) {
        if !self.options.quiet && !self.letters.starts_with(':') {
            eprintln!("{}: {message}", self.options.name.as_deref().unwrap_or("getopt"));
        }
        self.exit_code = 1;
    }
}
