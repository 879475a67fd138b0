//! The command line.

use std::ffi::OsString;
use std::io::Read;
use std::{env, fs, io};

use crate::error::reason;

const HELP: &str = include_str!("help.txt");
const VERSION: &str = "awk (forkflush): POSIX awk with gawk's common additions\n";

/// Each long option with its letter. The options with `r` ask for the default behaviour, and are ignored.
const LONG_OPTIONS: [(&str, u8); 14] = [
    ("assign", b'v'),
    ("characters-as-bytes", b'b'),
    ("csv", b'k'),
    ("exec", b'E'),
    ("field-separator", b'F'),
    ("file", b'f'),
    ("help", b'h'),
    ("include", b'i'),
    ("interactive", b'u'),
    ("posix", b'r'),
    ("re-interval", b'r'),
    ("source", b'e'),
    ("usage", b'h'),
    ("version", b'V'),
];

pub enum Request {
    Print(&'static str),
    Run(Options),
}

#[derive(Default)]
pub struct Options {
    pub source: Vec<u8>,
    /// The name of the program's source in error messages.
    pub source_name: String,
    /// The assignments from `-v` and `-F`, each in the form `NAME=VALUE`.
    pub assignments: Vec<Vec<u8>>,
    pub operands: Vec<Vec<u8>>,
    pub counts_bytes: bool,
    pub is_csv: bool,
    pub edits_in_place: bool,
    pub is_unbuffered: bool,
}

pub fn parse() -> Result<Request, String> {
    let mut arguments = env::args_os().skip(1).map(OsString::into_encoded_bytes).peekable();
    let mut options = Options { counts_bytes: is_c_locale(), source_name: "cmd. line".into(), ..Options::default() };
    while let Some(mut argument) = arguments.next_if(|argument| argument.len() > 1 && argument[0] == b'-') {
        if argument == b"--" {
            break;
        }
        if let Some(name) = argument.strip_prefix(b"-W") {
            let name = if name.is_empty() { arguments.next().unwrap_or_default() } else { name.to_vec() };
            argument = [b"--", &name[..]].concat();
        }
        let unsupported = || format!("the option `{}' is not supported\n{}", shown(&argument), HELP.trim_end());
        let (letter, attached) = split_option(&argument).ok_or_else(unsupported)?;
        let mut value = || match attached {
            Some(value) => Ok(value.to_vec()),
            None => arguments.next().ok_or(format!("option requires an argument -- {}", letter as char)),
        };
        match letter {
            b'F' => options.assignments.push([b"FS=", &value()?[..]].concat()),
            b'v' => options.assignments.push(value()?),
            b'e' => options.add_source(&value()?),
            b'f' => options.add_file(&value()?)?,
            b'E' => {
                options.add_file(&value()?)?;
                break;
            }
            b'i' => match &value()?[..] {
                b"inplace" | b"inplace.awk" => options.edits_in_place = true,
                other => return Err(format!("including `{}' is not supported; use -f", shown(other))),
            },
            _ if attached.is_some() => return Err(unsupported()),
            b'b' => options.counts_bytes = true,
            b'k' => options.is_csv = true,
            b'u' => options.is_unbuffered = true,
            b'r' => {}
            b'h' => return Ok(Request::Print(HELP)),
            b'V' => return Ok(Request::Print(VERSION)),
            _ => return Err(unsupported()),
        }
    }
    if options.source.is_empty() {
        options.add_source(&arguments.next().ok_or(format!("no program was given\n{}", HELP.trim_end()))?);
    }
    options.operands = arguments.collect();
    Ok(Request::Run(options))
}

/// An option's letter, and the value that is written in the same argument.
fn split_option(argument: &[u8]) -> Option<(u8, Option<&[u8]>)> {
    let Some(long) = argument.strip_prefix(b"--") else {
        return Some((argument[1], (argument.len() > 2).then(|| &argument[2..])));
    };
    let mut parts = long.splitn(2, |&byte| byte == b'=');
    let name = parts.next()?;
    let (_, letter) = LONG_OPTIONS.iter().find(|(known, _)| known.as_bytes() == name)?;
    Some((*letter, parts.next()))
}

impl Options {
    fn add_source(&mut self, text: &[u8]) {
        self.source.extend(text);
        self.source.push(b'\n');
    }

    fn add_file(&mut self, name: &[u8]) -> Result<(), String> {
        let name = shown(name);
        let mut text = Vec::new();
        let result = match &*name {
            "-" => io::stdin().read_to_end(&mut text),
            _ => fs::File::open(&name).and_then(|mut file| file.read_to_end(&mut text)),
        };
        result.map_err(|error| format!("fatal: cannot open source file `{name}' for reading: {}", reason(&error)))?;
        self.add_source(&text);
        self.source_name = name;
        Ok(())
    }
}

fn is_c_locale() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].iter().filter_map(env::var_os).find(|value| !value.is_empty());
    locale.is_some_and(|locale| locale == "C" || locale == "POSIX")
}

fn shown(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
