//! `patch`: applies unified, context and normal diffs, as GNU patch does without a terminal.

mod apply;
mod error;
mod header;
mod hunk;
mod locate;
mod options;
mod parse;
mod reject;
mod reverse;
mod run;
mod target;

use std::process::ExitCode;

use error::Error;

pub fn main() -> ExitCode {
    match patch() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("patch: **** {error}");
            ExitCode::from(2)
        }
    }
}

/// Runs the command, and returns whether every hunk was applied.
fn patch() -> Result<bool, Error> {
    let Some(options) = options::parse()? else {
        println!("{}", options::USAGE);
        return Ok(true);
    };
    if let Some(directory) = &options.directory {
        std::env::set_current_dir(directory).map_err(Error::file("change to directory", directory))?;
    }
    let text = options.read_patch()?;
    // Parse the whole input first, so that a malformed or refused patch changes nothing.
    let patches = header::read_all(&text, &options)?;
    run::apply_all(patches, &options)
}
