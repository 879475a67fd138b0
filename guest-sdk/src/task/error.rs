use std::fmt::{self, Display};

/// A result whose error says whose fault it is.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no score. Text converts into [`Invalid`](Self::Invalid), so `?` works on a `Result<_, String>`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The output or the action is wrong. The agent is told this text.
    Invalid(String),
    /// The task is broken: its input, its answer or a parameter. Only the user is told this text.
    Fault(String),
}

impl Error {
    /// Ends the program in the way that forkflush reports as the task's fault.
    pub(crate) fn exit(self) -> ! {
        eprintln!("{self}");
        std::process::exit(1)
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Invalid(text) | Self::Fault(text)) = self;
        formatter.write_str(text)
    }
}

impl std::error::Error for Error {}

impl From<String> for Error {
    fn from(reason: String) -> Self {
        Self::Invalid(reason)
    }
}

impl From<&str> for Error {
    fn from(reason: &str) -> Self {
        Self::Invalid(reason.into())
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::Fault(cause.to_string())
    }
}
