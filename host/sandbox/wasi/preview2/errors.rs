//! The error codes of preview 2.

use wasmtime::component::Resource;
use wasmtime_wasi::p2::IoError;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use crate::sandbox::kernel::Errno;

const ERRORS: [(Errno, ErrorCode); 17] = [
    (Errno::Invalid, ErrorCode::Invalid),
    (Errno::BadDescriptor, ErrorCode::BadDescriptor),
    (Errno::Exists, ErrorCode::Exist),
    (Errno::IllegalSequence, ErrorCode::IllegalByteSequence),
    (Errno::Io, ErrorCode::Io),
    (Errno::IsDir, ErrorCode::IsDirectory),
    (Errno::Loop, ErrorCode::Loop),
    (Errno::TooManyOpen, ErrorCode::InsufficientMemory),
    (Errno::NameTooLong, ErrorCode::NameTooLong),
    (Errno::NotFound, ErrorCode::NoEntry),
    (Errno::NoMemory, ErrorCode::InsufficientMemory),
    (Errno::NoSpace, ErrorCode::InsufficientSpace),
    (Errno::NotDir, ErrorCode::NotDirectory),
    (Errno::NotEmpty, ErrorCode::NotEmpty),
    (Errno::NotPermitted, ErrorCode::NotPermitted),
    (Errno::ReadOnly, ErrorCode::ReadOnly),
    (Errno::NotSeekable, ErrorCode::InvalidSeek),
];

/// Returns preview 2's code for an error number, or `Invalid` if it has none.
pub(super) fn error_code_of(errno: Errno) -> ErrorCode {
    ERRORS.into_iter().find(|(known, _)| *known == errno).unwrap_or(ERRORS[0]).1
}

/// Returns the code of a stream's error, whose resource is just the code's number.
pub(super) fn error_code_in(error: &Resource<IoError>) -> ErrorCode {
    ERRORS.into_iter().find(|(_, code)| *code as u32 == error.rep()).unwrap_or(ERRORS[0]).1
}
