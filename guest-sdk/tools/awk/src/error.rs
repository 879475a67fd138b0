//! What ends a program, or a part of it, early.

use std::io;

pub type Result<T> = std::result::Result<T, Stop>;

/// A reason to unwind out of every statement and function that is running.
pub enum Stop {
    Next,
    NextFile,
    Exit,
    Fatal(Box<str>),
}

#[cold]
pub fn fatal(message: impl Into<String>) -> Stop {
    Stop::Fatal(message.into().into_boxed_str())
}

pub struct SyntaxError {
    /// The position of the error, in bytes from the start of the source.
    pub offset: usize,
    pub message: String,
}

impl SyntaxError {
    /// Formats the error: the faulty line, and below that line a caret and the message.
    pub fn describe(&self, source_name: &str, source: &[u8]) -> String {
        let (before, after) = source.split_at(self.offset.min(source.len() - 1));
        let number = before.split(|&byte| byte == b'\n').count();
        let left = String::from_utf8_lossy(before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default());
        let right = String::from_utf8_lossy(after.split(|&byte| byte == b'\n').next().unwrap_or_default());
        let indent: String = left.chars().map(|letter| if letter == '\t' { '\t' } else { ' ' }).collect();
        format!("{source_name}:{number}: {left}{right}\nawk: {source_name}:{number}: {indent}^ {}", self.message)
    }
}

/// An error's text without the number that Rust adds.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}
