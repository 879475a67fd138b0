//! How a call fails to return a value.

use crate::common::Error;
use crate::ledger::Limit;
use crate::sandbox::ending::Ending;
use crate::vfs::FsError;

pub(in crate::sandbox) type CallResult<T> = Result<T, Failure>;

pub(in crate::sandbox) enum Failure {
    /// An error number for the guest to handle.
    Errno(Errno),
    /// The disk or the files have reached their limit. The guest gets `ENOSPC`, and the user a notice.
    NoSpace(Limit),
    /// The call is to be tried again when the process next runs.
    Blocked,
    /// The current process ends.
    End(Ending),
    /// The whole execution fails. Only the host can make an [`Error`], so no guest can pass its own end off as this.
    Host(Error),
}

/// WASI's error numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::sandbox) enum Errno {
    TooBig = 1,
    Again = 6,
    BadDescriptor = 8,
    Busy = 10,
    NoChild = 12,
    Exists = 20,
    Fault = 21,
    IllegalSequence = 25,
    Interrupted = 27,
    Invalid = 28,
    Io = 29,
    IsDir = 31,
    Loop = 32,
    TooManyOpen = 33,
    NameTooLong = 37,
    NotFound = 44,
    NoMemory = 48,
    NoSpace = 51,
    NotDir = 54,
    NotEmpty = 55,
    NotSocket = 57,
    NotSupported = 58,
    NotPermitted = 63,
    BrokenPipe = 64,
    ReadOnly = 69,
    NotSeekable = 70,
    NoProcess = 71,
    TimedOut = 73,
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<Ending> for Failure {
    fn from(ending: Ending) -> Self {
        Self::End(ending)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

impl From<Limit> for Failure {
    fn from(limit: Limit) -> Self {
        match limit {
            Limit::Time => Self::End(Ending::OutOfTime),
            Limit::Memory => Self::End(Ending::OutOfMemory),
            Limit::Output => Self::End(Ending::TooMuchOutput),
            Limit::Disk | Limit::Files => Self::NoSpace(limit),
        }
    }
}

impl From<FsError> for Failure {
    fn from(error: FsError) -> Self {
        Self::Errno(match error {
            FsError::NotFound => Errno::NotFound,
            FsError::Exists => Errno::Exists,
            FsError::NotDir => Errno::NotDir,
            FsError::IsDir => Errno::IsDir,
            FsError::NotEmpty => Errno::NotEmpty,
            FsError::Loop => Errno::Loop,
            FsError::ReadOnly => Errno::ReadOnly,
            FsError::NotPermitted | FsError::Escapes => Errno::NotPermitted,
            FsError::Invalid => Errno::Invalid,
            FsError::NameTooLong => Errno::NameTooLong,
            FsError::Limit(limit) => return limit.into(),
            FsError::Store(error) => return Self::Host(error),
        })
    }
}
