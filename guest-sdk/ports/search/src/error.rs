//! Errors, worded as GNU's tools word them.

use std::fmt::{self, Display};
use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    message: String,
    /// The exit code, or `None` for the program's usual failure code.
    pub exit_code: Option<u8>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), exit_code: None }
    }

    /// Makes an error such as `notes.txt: No such file or directory`.
    pub fn io(subject: impl Display, error: &io::Error) -> Self {
        let text = error.to_string();
        let reason = text.split(" (os error").next().unwrap_or_default();
        Self::new(format!("{subject}: {reason}"))
    }

    pub fn unsupported(feature: impl Display) -> Self {
        Self::new(format!("{feature} is not supported here"))
    }

    pub fn with_exit_code(self, code: u8) -> Self {
        Self { exit_code: Some(code), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// Returns an error with a formatted message.
macro_rules! bail {
    ($($argument:tt)*) => {
        return Err($crate::error::Error::new(format!($($argument)*)))
    };
}
pub(crate) use bail;
