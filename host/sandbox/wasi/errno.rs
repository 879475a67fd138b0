//! How a host call fails: with a number that the guest may handle, or with the guest's end.

use crate::sandbox::process::Stop;
use crate::vfs::{FsError, QuotaKind};

pub(in crate::sandbox) type CallResult<T> = Result<T, Failure>;

pub(in crate::sandbox) enum Failure {
    Errno(Errno),
    Quota(QuotaKind),
    Stop(Stop),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::sandbox) enum Errno {
    TooBig = 1,
    BadDescriptor = 8,
    Exists = 20,
    Fault = 21,
    IllegalSequence = 25,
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
    ReadOnly = 69,
    NotSeekable = 70,
}

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<Stop> for Failure {
    fn from(reason: Stop) -> Self {
        Self::Stop(reason)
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
            FsError::Quota(kind) => return Self::Quota(kind),
            FsError::Store(error) => return Self::Stop(Stop::Host(error)),
        })
    }
}
