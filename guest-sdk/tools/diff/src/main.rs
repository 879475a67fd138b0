//! `diff`, `cmp` and `patch`, chosen by the name that the program was started under.

mod align;
mod cmp;
mod compare;
mod custom;
mod error;
mod format;
mod input;
mod options;
mod patch;
mod pattern;
mod side_by_side;
mod text;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use error::Error;

/// The exit code. After several comparisons, the worst status counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Same = 0,
    Different = 1,
    Trouble = 2,
}

fn main() -> ExitCode {
    start::enter_working_directory();
    let path = std::env::args_os().next().unwrap_or_default();
    if Path::new(&path).file_stem().is_some_and(|name| name == "patch") {
        return patch::main();
    }
    let program = if Path::new(&path).file_stem().is_some_and(|name| name == "cmp") { "cmp" } else { "diff" };
    let status = run(program).unwrap_or_else(|error| {
        eprintln!("{program}: {error}");
        Status::Trouble
    });
    ExitCode::from(status as u8)
}

fn run(program: &str) -> Result<Status, Error> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    let status = if program == "cmp" { cmp::run(&mut out)? } else { compare::run(&mut out)? };
    out.flush()?;
    Ok(status)
}
