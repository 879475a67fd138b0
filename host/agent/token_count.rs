//! Counts tokens without a tokenizer, for `--prompt-cap`.
//!
//! A size in bytes would not do: prose has twice as many bytes to a token as a record of numbers, so contexts of equal
//! bytes would not be of equal size. A replay counts state records again, so a change here needs a new version
//! of `TurnRules`.

use crate::model::{ExpectedReply, Role};

/// The tokens that a chat template usually puts around a message.
pub(super) const MESSAGE_FRAME: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
enum ByteClass {
    Letter,
    Digit,
    Space,
    Punctuation,
    NotAscii,
}

impl ByteClass {
    fn of(byte: u8) -> Self {
        match byte {
            _ if byte.is_ascii_alphabetic() => Self::Letter,
            _ if byte.is_ascii_digit() => Self::Digit,
            _ if byte.is_ascii_whitespace() => Self::Space,
            _ if byte.is_ascii() => Self::Punctuation,
            _ => Self::NotAscii,
        }
    }

    fn bytes_per_token(self) -> usize {
        match self {
            Self::Letter => 9,
            Self::Space => 16,
            Self::Digit | Self::Punctuation | Self::NotAscii => 3,
        }
    }
}

/// Estimates a text's tokens. Like most tokenizers, it first splits the text into runs of one kind of character.
pub(super) fn count_tokens(text: &str) -> u64 {
    let mut runs = text.as_bytes().chunk_by(|a, b| ByteClass::of(*a) == ByteClass::of(*b)).peekable();
    let mut tokens = 0;
    while let Some(run) = runs.next() {
        let starts_next_token = run == b" " && runs.peek().is_some_and(|next| !next[0].is_ascii_digit());
        if !starts_next_token {
            tokens += run.len().div_ceil(ByteClass::of(run[0]).bytes_per_token());
        }
    }
    tokens as u64
}

/// Estimates the tokens of a message with this text.
pub(crate) fn count_message(text: &str) -> u64 {
    count_tokens(text) + MESSAGE_FRAME
}

pub(super) fn count_messages(messages: &[(Role, String)]) -> u64 {
    messages.iter().map(|(_, text)| count_message(text)).sum()
}

/// Estimates the tokens of the definitions of a request's tools.
///
/// A reply's JSON schema counts for nothing, since most servers only constrain the reply by it.
pub(super) fn count_tools(expected: &ExpectedReply) -> u64 {
    let ExpectedReply::ToolCalls(tools) = expected else { return 0 };
    tools.iter().map(|tool| count_message(&format!("{} {} {}", tool.name, tool.description, tool.parameters))).sum()
}

/// Returns `render(bytes)` for the largest `bytes` at which the result `fits`, or `render(0)` if there is no such size.
pub(super) fn largest_fitting<T>(render: impl Fn(usize) -> T, fits: impl Fn(&T) -> bool) -> T {
    const LARGEST_CUT: usize = 1 << 18;
    let whole = render(usize::MAX);
    if fits(&whole) {
        return whole;
    }
    let mut fitting = 0;
    let mut too_large = LARGEST_CUT;
    while fitting + 1 < too_large {
        let middle = usize::midpoint(fitting, too_large);
        if fits(&render(middle)) {
            fitting = middle;
        } else {
            too_large = middle;
        }
    }
    render(fitting)
}
