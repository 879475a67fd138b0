//! What can go wrong, and how it is worded.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("option '{0}' is not supported")]
    UnsupportedOption(String),
    #[error(transparent)]
    Arguments(lexopt::Error),
    #[error("invalid {what} '{value}'")]
    InvalidValue { what: &'static str, value: String },
    #[error("missing operand")]
    MissingOperand,
    #[error("extra operand '{}'", .0.display())]
    ExtraOperand(PathBuf),
    #[error("conflicting {0} options")]
    Conflict(&'static str),
    #[error("regular expression '{0}' is invalid or not supported")]
    Pattern(String),
    #[error("cannot compare '-' to a directory")]
    StdinAndDirectory,
    #[error("{}: recursive directory loop", .0.display())]
    DirectoryLoop(PathBuf),
    #[error("{}: {}", .0.display(), describe(.1))]
    File(PathBuf, io::Error),
    #[error("standard output: {0}")]
    Output(#[from] io::Error),
}

impl Error {
    pub fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::File(path.to_owned(), error)
    }
}

impl From<lexopt::Error> for Error {
    fn from(error: lexopt::Error) -> Self {
        match error {
            lexopt::Error::UnexpectedOption(option) => Self::UnsupportedOption(option),
            other => Self::Arguments(other),
        }
    }
}

/// The system's message, without the error number that Rust appends.
pub fn describe(error: &io::Error) -> String {
    if error.kind() == ErrorKind::IsADirectory {
        return "Is a directory".to_owned();
    }
    let message = error.to_string();
    message.split(" (os error").next().unwrap_or_default().to_owned()
}
