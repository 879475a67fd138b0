//! What can go wrong, and how it is worded.

use std::rc::Rc;
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

/// A line of a makefile. Built-in rules have the line 0.
#[derive(Debug, Clone, PartialEq)]
pub struct Location {
    pub file: Rc<str>,
    pub line: usize,
}

#[derive(Debug)]
pub enum Error {
    /// The command line is wrong.
    Usage(String),
    Fatal(Option<Location>, Fault),
    /// A target could not be made, and the reason has been printed.
    Failed,
    /// Under `-q`, a target is out of date.
    OutOfDate,
}

#[derive(Debug)]
pub enum Fault {
    Syntax(&'static str),
    Unsupported(String),
    /// A whole message, such as the text of `$(error)`.
    Custom(String),
    Io(String, io::Error),
    SelfReference(String),
    UnterminatedCall {
        function: String,
        closer: char,
    },
    TooFewArguments {
        function: String,
        count: usize,
    },
    NotANumber {
        function: &'static str,
        ordinal: &'static str,
        text: String,
    },
    MixedColons(String),
    NoRule {
        target: String,
        needed_by: Option<String>,
    },
    NoMakefile,
    NoTargets,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fatal(None, fault)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Syntax(message) => f.write_str(message),
            Self::Unsupported(feature) => write!(f, "{feature} is not supported"),
            Self::Custom(message) => f.write_str(message),
            Self::Io(subject, error) => write!(f, "{subject}: {}", describe(error)),
            Self::SelfReference(name) => write!(f, "Recursive variable '{name}' references itself (eventually)"),
            Self::UnterminatedCall { function, closer } => {
                write!(f, "unterminated call to function '{function}': missing '{closer}'")
            }
            Self::TooFewArguments { function, count } => {
                write!(f, "insufficient number of arguments ({count}) to function '{function}'")
            }
            Self::NotANumber { function, ordinal, text } => {
                write!(f, "non-numeric {ordinal} argument to '{function}' function: '{text}'")
            }
            Self::MixedColons(target) => write!(f, "target file '{target}' has both : and :: entries"),
            Self::NoRule { target, needed_by: None } => write!(f, "No rule to make target '{target}'"),
            Self::NoRule { target, needed_by: Some(parent) } => {
                write!(f, "No rule to make target '{target}', needed by '{parent}'")
            }
            Self::NoMakefile => f.write_str("No targets specified and no makefile found"),
            Self::NoTargets => f.write_str("No targets"),
        }
    }
}

/// The error as C's `strerror` words it, without Rust's " (os error 44)".
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}
