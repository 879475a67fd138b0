//! Why a command stopped, and the exit code that git gives for it.

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("fatal: {0}")]
    Fatal(String),
    /// The request is valid, but would lose work or has nothing to act on.
    #[error("error: {0}")]
    Refused(String),
    #[error("error: {0}")]
    BadPatch(String),
    #[error("error: {0}")]
    Usage(String),
    #[error("error: {0} is not supported by this git")]
    Unsupported(String),
    /// The command has already printed its messages, and only the exit code is left to report.
    #[error("exit code {0}")]
    Exit(u8),
    #[error("fatal: {0}")]
    Io(#[from] std::io::Error),
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::Fatal(_) | Error::BadPatch(_) | Error::Io(_) => 128,
            Error::Refused(_) => 1,
            Error::Usage(_) | Error::Unsupported(_) => 129,
            Error::Exit(code) => *code,
        }
    }
}

macro_rules! fatal {
    ($($text:tt)*) => { return Err($crate::error::Error::Fatal(format!($($text)*))) };
}

macro_rules! refuse {
    ($($text:tt)*) => { return Err($crate::error::Error::Refused(format!($($text)*))) };
}

macro_rules! unsupported {
    ($($text:tt)*) => { return Err($crate::error::Error::Unsupported(format!($($text)*))) };
}
