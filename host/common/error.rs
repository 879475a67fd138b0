use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A result whose error is meant for the user.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with its cause and, where there is one, the next step.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    file: Option<PathBuf>,
    /// Why a path in the sandbox could not be read or written.
    file_fault: Option<io::ErrorKind>,
}

/// What kind of problem an [`Error`] is. Match on this: an error's text may change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a file is wrong.
    Invalid,
    /// The work could not be done.
    Failed,
    /// The machine ran out of something. That says nothing about the program, and another try may succeed.
    Machine,
    /// The work was cancelled.
    Interrupted,
    /// A model's server does not accept the key, or the account has no credit.
    Access,
    /// The account has reached a usage limit that does not end soon enough.
    UsageLimit,
    /// A model's server has been out of reach, or failing, for longer than is waited.
    Unavailable,
    /// A model's server refuses the request, for the model's name, an option or the prompt's size.
    Refused,
    /// A model's replies keep changing nothing.
    NoProgress,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, file: None, file_fault: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub(crate) fn machine(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Machine, message)
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds a line to its hint.
    pub(crate) fn and_hint(self, more: &str) -> Self {
        let hint = self.hint().map_or(more.into(), |hint| format!("{hint}\nhint: {more}"));
        self.with_hint(hint)
    }

    /// Says what the failure concerns, in front of its message.
    pub(crate) fn about(mut self, subject: impl Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Says what is being done about the failure, after its message.
    pub(crate) fn followed_by(mut self, remedy: &str) -> Self {
        self.message = format!("{}; {remedy}", self.message.trim_end_matches('.'));
        self
    }

    /// Records which file the failure concerns, for [`concerns`](Self::concerns).
    pub(crate) fn concerning(mut self, file: &Path) -> Self {
        self.file = Some(file.into());
        self
    }

    pub(crate) fn concerns(&self, file: &Path) -> bool {
        self.file.as_deref() == Some(file)
    }

    pub(crate) fn with_file_fault(mut self, fault: io::ErrorKind) -> Self {
        self.file_fault = Some(fault);
        self
    }

    pub(crate) fn file_fault(&self) -> Option<io::ErrorKind> {
        self.file_fault
    }

    /// What kind of problem this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do next.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Turns another library's error into ours, behind a statement of what was being done.
pub(crate) trait Context<T> {
    fn or_failed<S: Display>(self, doing: impl FnOnce() -> S) -> Result<T>;
    fn or_invalid<S: Display>(self, doing: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn or_failed<S: Display>(self, doing: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("{}: {cause:#}", doing())))
    }

    fn or_invalid<S: Display>(self, doing: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|cause| Error::invalid(format!("{}: {cause:#}", doing())))
    }
}
