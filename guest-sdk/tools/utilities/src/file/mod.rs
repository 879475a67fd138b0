//! `file`, for common kinds of text and of binary data. Anything else is `data`.

mod binary;
mod language;
mod structured;
mod text;

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use lexopt::prelude::*;
use unicode_width::UnicodeWidthStr;

use crate::{Outcome, Output, input};
use errors::{Error, describe};

pub const USAGE: &str = "[-bEhiLNs0] [--mime-type] [--mime-encoding] [-F SEPARATOR] [-f LIST] FILE...";
const BYTES_READ: u64 = 1 << 20;

struct Kind {
    description: String,
    mime_type: &'static str,
    charset: &'static str,
}

impl Kind {
    fn binary(description: impl Into<String>, mime_type: &'static str) -> Self {
        Self { description: description.into(), mime_type, charset: "binary" }
    }
}

#[derive(Default)]
struct Options {
    brief: bool,
    mime_type: bool,
    charset: bool,
    follow_links: bool,
    read_devices: bool,
    no_padding: bool,
    fail_on_errors: bool,
    nul_after_name: bool,
}

pub fn run(out: &mut Output) -> Outcome {
    let (mut options, mut separator, mut names) = (Options::default(), ":".to_owned(), Vec::new());
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('b') | Long("brief") => options.brief = true,
            Short('i') | Long("mime") => (options.mime_type, options.charset) = (true, true),
            Long("mime-type") => options.mime_type = true,
            Long("mime-encoding") => options.charset = true,
            Short('L') | Long("dereference") => options.follow_links = true,
            Short('h') | Long("no-dereference") => options.follow_links = false,
            Short('s') | Long("special-files") => options.read_devices = true,
            Short('N') | Long("no-pad") => options.no_padding = true,
            Short('E') => options.fail_on_errors = true,
            Short('0') | Long("print0") => options.nul_after_name = true,
            Short('F') | Long("separator") => separator = input::text_value(&mut parser)?,
            Short('f') | Long("files-from") => {
                let list = input::text_value(&mut parser)?;
                let text = input::open(&list).and_then(io::read_to_string).map_err(Error::at(list))?;
                names.extend(text.lines().map(str::to_owned));
            }
            Value(name) => names.push(name.string()?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    if names.is_empty() {
        return Err(Error::Message(format!("usage: file {USAGE}")));
    }
    let widest = names.iter().map(|name| name.width()).max().unwrap_or(0);
    let mut exit_code = 0;
    for name in &names {
        if !options.brief {
            let shown = if name == "-" { "/dev/stdin" } else { name };
            let padding = if options.no_padding { 0 } else { widest - name.width() };
            write!(out, "{shown}{}{separator}{:padding$} ", if options.nul_after_name { "\0" } else { "" }, "")?;
        }
        match identify(&options, name) {
            Ok(kind) => match (options.mime_type, options.charset) {
                (true, true) => writeln!(out, "{}; charset={}", kind.mime_type, kind.charset)?,
                (true, false) => writeln!(out, "{}", kind.mime_type)?,
                (false, true) => writeln!(out, "{}", kind.charset)?,
                (false, false) => writeln!(out, "{}", kind.description)?,
            },
            Err(error) if options.fail_on_errors => {
                writeln!(out, "ERROR: cannot stat `{name}' ({})", describe(&error))?;
                exit_code = 1;
            }
            Err(error) => writeln!(out, "cannot open `{name}' ({})", describe(&error))?,
        }
    }
    Ok(exit_code)
}

fn identify(options: &Options, name: &str) -> io::Result<Kind> {
    if name != "-" {
        let metadata = if options.follow_links { fs::metadata(name)? } else { fs::symlink_metadata(name)? };
        if metadata.is_symlink() {
            let state = if Path::new(name).exists() { "" } else { "broken " };
            let description = format!("{state}symbolic link to {}", fs::read_link(name)?.display());
            return Ok(Kind::binary(description, "inode/symlink"));
        } else if metadata.is_dir() {
            return Ok(Kind::binary("directory", "inode/directory"));
        } else if !metadata.is_file() && !options.read_devices {
            return Ok(Kind::binary("character special", "inode/chardevice"));
        }
    }
    let mut input = input::open(name)?;
    let mut bytes = Vec::new();
    input.by_ref().take(BYTES_READ).read_to_end(&mut bytes)?;
    Ok(match bytes.len() {
        0 => Kind::binary("empty", if name == "-" { "application/x-empty" } else { "inode/x-empty" }),
        1 => Kind::binary("very short file (no magic)", "application/octet-stream"),
        _ => {
            let text = text::identify(&bytes);
            let charset = text.as_ref().map_or("binary", |kind| kind.charset);
            let binary = binary::identify(&bytes, text.is_some(), name != "-").map(|kind| Kind { charset, ..kind });
            binary.or(text).unwrap_or_else(|| Kind::binary("data", "application/octet-stream"))
        }
    })
}
