//! The errors that end `patch` with exit code 2.

use std::io;
use std::path::{Path, PathBuf};

use crate::error::describe;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error(transparent)]
    Arguments(#[from] lexopt::Error),
    #[error("{}: extra operand", .0.display())]
    ExtraOperand(PathBuf),
    #[error("Only garbage was found in the patch input.")]
    Garbage,
    #[error("malformed patch at line {0}: {1}")]
    Malformed(usize, String),
    #[error("unexpected end of file in patch")]
    Truncated,
    #[error("Can't {} {} : {}", .0, .1.display(), describe(.2))]
    File(&'static str, PathBuf, io::Error),
}

impl Error {
    pub fn file(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::File(action, path.to_owned(), error)
    }

    pub fn unsupported(what: &str) -> Self {
        Self::Unsupported(what.to_owned())
    }
}
