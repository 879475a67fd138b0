//! The error that users see: a kind to match on, a message, and a hint about what to do next.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The result of this crate's fallible functions. The error is an [`Error`] unless another type is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, described for the user.
///
/// Its `Display` form says what went wrong. Match on [`kind`](Self::kind) to handle the error, and show its
/// [`hint`](Self::hint) for what to do next.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    /// The host file that the failure is about, if a caller may need to know.
    file: Option<PathBuf>,
    /// Why a path in the sandbox could not be read or written.
    io_kind: Option<io::ErrorKind>,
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
    /// The machine ran out of a resource, such as memory. This says nothing about the sandboxed program, and another
    /// try may succeed.
    Machine,
    /// The work was cancelled, as by [`Cancel::cancel`](super::Cancel::cancel).
    Interrupted,
    /// A model's server does not accept the key, or the account has no credit.
    Access,
    /// The account has reached a usage limit that does not end soon enough.
    UsageLimit,
    /// A model's server has been unreachable or failing for longer than forkflush waits.
    Unavailable,
    /// A model's server refuses the request, because of the model's name, an option or the prompt's size.
    Refused,
    /// A run was stopped because the model's replies kept changing nothing.
    NoProgress,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, file: None, io_kind: None }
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

    /// Adds a line to the hint, or sets the hint if there is none.
    pub(crate) fn and_hint(self, more: &str) -> Self {
        let hint = match self.hint() {
            Some(hint) => format!("{hint}\nhint: {more}"),
            None => more.to_owned(),
        };
        self.with_hint(hint)
    }

    /// Puts `subject: ` in front of the message.
    pub(crate) fn about(mut self, subject: impl Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Records which host file the failure is about, for [`is_about_file`](Self::is_about_file).
    pub(crate) fn with_file(mut self, file: &Path) -> Self {
        self.file = Some(file.into());
        self
    }

    pub(crate) fn is_about_file(&self, file: &Path) -> bool {
        self.file.as_deref() == Some(file)
    }

    pub(crate) fn with_io_kind(mut self, fault: io::ErrorKind) -> Self {
        self.io_kind = Some(fault);
        self
    }

    /// Returns what kind of problem this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Returns advice on what to do next, if there is any. The hint is not part of the error's `Display` form.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

#[cfg(feature = "cli")]
impl Error {
    /// Appends what is being done about the failure to the message.
    pub(crate) fn with_remedy(mut self, remedy: &str) -> Self {
        self.message = format!("{}; {remedy}", self.message.trim_end_matches('.'));
        self
    }

    pub(crate) fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io_kind
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Turns another library's error into an [`Error`]. The message is the result of `doing`, a colon and the cause.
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
