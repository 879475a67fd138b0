//! Strings of bytes. A string that is valid UTF-8 is counted in characters, and any other string in bytes.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

static USES_UTF8: AtomicBool = AtomicBool::new(true);

/// Sets whether text is taken as UTF-8. Without UTF-8, every byte is a character.
pub fn use_utf8(is_used: bool) {
    USES_UTF8.store(is_used, Ordering::Relaxed);
}

pub fn uses_utf8() -> bool {
    USES_UTF8.load(Ordering::Relaxed)
}

/// Returns the bytes as a `str` if UTF-8 is in use, and they are valid UTF-8 with a multibyte character.
pub fn multibyte(bytes: &[u8]) -> Option<&str> {
    if bytes.is_ascii() || !uses_utf8() { None } else { str::from_utf8(bytes).ok() }
}

pub fn char_count(bytes: &[u8]) -> usize {
    multibyte(bytes).map_or(bytes.len(), |text| text.chars().count())
}

/// How many bytes the first `count` characters have.
pub fn prefix_length(bytes: &[u8], count: usize) -> usize {
    if count >= bytes.len() || bytes[..count].is_ascii() {
        return count.min(bytes.len());
    }
    match multibyte(bytes) {
        Some(text) => text.char_indices().nth(count).map_or(bytes.len(), |(offset, _)| offset),
        None => count,
    }
}

/// Changes the case of letters. `change` is [`char::to_lowercase`] or [`char::to_uppercase`].
pub fn change_case<Letters>(bytes: &[u8], change: impl Fn(char) -> Letters) -> Vec<u8>
where
    Letters: ExactSizeIterator<Item = char>,
{
    // As in C, a letter maps to one letter. A letter that would become several stays unchanged.
    let change_one = |letter: char| match change(letter) {
        mut letters if letters.len() == 1 => letters.next().unwrap_or(letter),
        _ => letter,
    };
    match multibyte(bytes) {
        Some(text) => text.chars().map(change_one).collect::<String>().into_bytes(),
        None => bytes.iter().map(|&byte| if byte.is_ascii() { change_one(byte as char) as u8 } else { byte }).collect(),
    }
}

/// A part of a shared buffer, so that fields and substrings cost no copy.
#[derive(Clone, Default)]
pub struct Text {
    /// The shared bytes. An empty text needs no buffer.
    buffer: Option<Rc<Vec<u8>>>,
    start: usize,
    end: usize,
}

impl Text {
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self { buffer: self.buffer.clone(), start: self.start + range.start, end: self.start + range.end }
    }

    /// Replaces the content with `bytes`, and reuses the buffer unless it is shared.
    pub fn replace(&mut self, bytes: &[u8]) {
        (self.start, self.end) = (0, 0);
        self.append(bytes);
    }

    pub fn append(&mut self, bytes: &[u8]) {
        match self.buffer.as_mut().and_then(Rc::get_mut) {
            Some(buffer) => {
                buffer.truncate(self.end);
                buffer.extend_from_slice(bytes);
                self.end = buffer.len();
            }
            None => *self = [&self[..], bytes].concat().into(),
        }
    }

    pub fn shown(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self)
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.buffer {
            Some(buffer) => &buffer[self.start..self.end],
            None => &[],
        }
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Self {
        Self { start: 0, end: bytes.len(), buffer: Some(Rc::new(bytes)) }
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self[..] == other[..]
    }
}

impl Eq for Text {}

impl std::hash::Hash for Text {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write(self);
    }
}
