//! `envsubst`: replaces `$NAME` and `${NAME}` with the values of variables.

use std::io::{self, BufRead, Write};

use lexopt::prelude::*;

use crate::{Outcome, Output, input};
use errors::Error;

pub fn run(out: &mut Output) -> Outcome {
    let (mut only_list, mut format) = (false, None);
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('v') | Long("variables") => only_list = true,
            Value(_) if format.is_some() => return Err(Error::message("too many arguments")),
            Value(text) => format = Some(text.into_encoded_bytes()),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let chosen: Option<Vec<&str>> = format.as_ref().map(|format| {
        (0..format.len()).filter_map(|start| reference(&format[start..])).map(|(name, _)| name).collect()
    });
    if only_list {
        for name in chosen.ok_or_else(|| Error::message("missing arguments"))? {
            writeln!(out, "{name}")?;
        }
        return Ok(0);
    }
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        let mut rest = &line[..];
        while !rest.is_empty() {
            match reference(rest).filter(|(name, _)| chosen.as_ref().is_none_or(|names| names.contains(name))) {
                Some((name, length)) => {
                    out.write_all(std::env::var_os(name).unwrap_or_default().as_encoded_bytes())?;
                    rest = &rest[length..];
                }
                None => {
                    out.write_all(&rest[..1])?;
                    rest = &rest[1..];
                }
            }
        }
        line.clear();
    }
    Ok(0)
}

/// Returns the variable's name and the reference's length, if the text starts with `$NAME` or `${NAME}`.
fn reference(text: &[u8]) -> Option<(&str, usize)> {
    let has_braces = text.strip_prefix(b"$")?.starts_with(b"{");
    let start = if has_braces { 2 } else { 1 };
    let end = start + text[start..].iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    if end == start || text[start].is_ascii_digit() || (has_braces && text.get(end) != Some(&b'}')) {
        return None;
    }
    Some((str::from_utf8(&text[start..end]).ok()?, end + usize::from(has_braces)))
}
