//! What can go wrong, and how it is worded.

use std::io;
use std::path::PathBuf;

/// An error that ends the program with exit code 1.
#[derive(Debug, thiserror::Error)]
pub enum Fatal {
    #[error("bc: option '{0}' is not supported")]
    UnsupportedOption(String),
    #[error("bc: {0}")]
    Arguments(#[from] lexopt::Error),
    #[error("File {} is unavailable.", .0.display())]
    Unavailable(PathBuf),
    #[error("bc: {0}")]
    Io(#[from] io::Error),
}

/// Why a line was not compiled.
#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("syntax error")]
    Unexpected,
    #[error("illegal character: {}", .0.escape_ascii())]
    IllegalCharacter(u8),
    #[error("{0} is never closed")]
    Unclosed(&'static str),
    #[error("'{0}' is not allowed here")]
    Misplaced(&'static str),
    #[error("'{0}' is not supported")]
    Unsupported(&'static str),
    #[error("a parameter or auto variable is named twice")]
    DuplicateLocal,
    /// The parser read `quit`, which takes effect at once, even in a branch that would not run.
    #[error("quit")]
    Quit,
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    #[error("Divide by zero")]
    DivideByZero,
    #[error("Modulo by zero")]
    ModuloByZero,
    #[error("Square root of a negative number")]
    NegativeRoot,
    #[error("exponent too large in raise")]
    ExponentTooLarge,
    #[error("Array {0} subscript out of bounds.")]
    Subscript(String),
    #[error("Function {0} not defined.")]
    UndefinedFunction(String),
    #[error("Function {0} is void and has no value.")]
    VoidValue(String),
    #[error("Parameter number mismatch")]
    ParameterCount,
    #[error("Parameter type mismatch")]
    ParameterType,
    #[error("read() found no number")]
    NothingToRead,
    #[error(transparent)]
    Io(#[from] io::Error),
}
