//! What can go wrong, and how it is worded.

use std::io::{self, ErrorKind};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("option '{0}' is not supported")]
    UnsupportedOption(String),
    #[error(transparent)]
    Arguments(lexopt::Error),
    /// In the words of the original program.
    #[error("{0}")]
    Message(String),
    /// What was being worked on, such as a file's name, and what went wrong with it.
    #[error("{0}: {reason}", reason = describe(.1))]
    At(String, io::Error),
    #[error("{}", describe(.0))]
    Io(#[from] io::Error),
}

impl Error {
    pub fn message(text: impl Into<String>) -> Self {
        Self::Message(text.into())
    }

    pub fn at(subject: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::At(subject.into(), error)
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

/// The message that Linux has for an error, without the number that Rust appends.
pub fn describe(error: &io::Error) -> String {
    if error.kind() == ErrorKind::IsADirectory {
        return "Is a directory".to_owned();
    }
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

pub fn invalid_data(message: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}
