//! `which`, as Debian has it.

use std::io::Write;
use std::path::Path;

use lexopt::prelude::*;

use crate::{Outcome, Output, input};

pub fn run(out: &mut Output) -> Outcome {
    let (mut all, mut names) = (false, Vec::new());
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('a') => all = true,
            Value(name) => {
                names.push(name);
                names.extend(parser.raw_args()?);
            }
            _ => return Err(argument.unexpected().into()),
        }
    }
    let search_path = std::env::var("PATH").unwrap_or_default();
    let mut exit_code = u8::from(names.is_empty());
    for name in names.iter().map(|name| name.to_string_lossy()) {
        let mut paths = vec![name.to_string()];
        if !name.contains('/') {
            let directories =
                search_path.split(':').map(|directory| if directory.is_empty() { "." } else { directory });
            paths = directories.map(|directory| format!("{directory}/{name}")).collect();
        }
        paths.retain(|path| Path::new(path).is_file() && input::is_executable(Path::new(path)));
        if paths.is_empty() {
            exit_code = 1;
        }
        for path in paths.iter().take(if all { usize::MAX } else { 1 }) {
            writeln!(out, "{path}")?;
        }
    }
    Ok(exit_code)
}
