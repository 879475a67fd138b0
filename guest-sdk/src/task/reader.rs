use std::fmt::Display;
use std::ops::RangeInclusive;

use super::{Error, Result};

/// What a [`Reader`] can make of one word.
pub trait Word: Sized {
    /// What errors call it, such as "a whole number".
    const KIND: &'static str;

    /// Returns nothing if the word is not one.
    fn from_word(word: &str) -> Option<Self>;
}

macro_rules! words {
    ($kind:literal: $($type:ty),*) => {$(
        impl Word for $type {
            const KIND: &'static str = $kind;

            fn from_word(word: &str) -> Option<Self> {
                word.parse().ok()
            }
        }
    )*};
}
words!("a whole number": u8, u16, u32, u64, usize, i8, i16, i32, i64);
words!("a word": String);

impl Word for f64 {
    const KIND: &'static str = "a finite number";

    fn from_word(word: &str) -> Option<Self> {
        word.parse().ok().filter(|number: &f64| number.is_finite())
    }
}

/// Reads text word by word or line by line. Its errors name the line, what was expected and what was found.
///
/// An error in the output is [`Error::Invalid`], and so the agent's feedback. One in the input or the answer is
/// [`Error::Fault`]. A byte-order mark, CRLF and blank lines make no difference. NaN and infinity are not numbers.
///
/// ```
/// use guest_sdk::scorer::Case;
///
/// let mut output = Case::new("", "2\n7 nan").output();
/// let count: usize = output.within("the count", 1..=5)?;
/// assert_eq!((count, output.read::<f64>("a weight")?), (2, 7.0));
/// let error = output.read::<f64>("a weight").unwrap_err();
/// assert_eq!(error.to_string(), "line 2: expected a weight (a finite number), but found `nan`");
/// # Ok::<(), guest_sdk::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Reader {
    text: String,
    position: usize,
    /// The number of the line that `position` is in.
    line: usize,
    is_one_line: bool,
    /// Which of the task's own files it is.
    file: Option<&'static str>,
}

impl Reader {
    pub(crate) fn new(bytes: &[u8], file: Option<&'static str>) -> Self {
        let text = String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).into_owned();
        Self { text, position: 0, line: 1, is_one_line: false, file }
    }

    pub(crate) fn of_line(text: &str, number: usize, file: Option<&'static str>) -> Self {
        Self { text: text.trim().into(), position: 0, line: number, is_one_line: true, file }
    }

    /// The next word, which stays unread. There is none at the end.
    pub fn peek(&self) -> Option<&str> {
        self.rest().split_ascii_whitespace().next()
    }

    /// All that is unread.
    pub fn rest(&self) -> &str {
        &self.text[self.position..]
    }

    /// The next word as a `T`. `what` names it in an error; `format_args!` costs nothing unless there is one.
    pub fn read<T: Word>(&mut self, what: impl Display) -> Result<T> {
        self.take(|_| true).ok_or_else(|| self.expected(format_args!("{what} ({})", T::KIND)))
    }

    /// As [`read`](Self::read), and it must lie in the range.
    pub fn within<T: Word + PartialOrd + Display>(
        &mut self,
        what: impl Display,
        range: RangeInclusive<T>,
    ) -> Result<T> {
        let value = self.take(|value| range.contains(value));
        value.ok_or_else(|| {
            self.expected(format_args!("{what} ({} from {} to {})", T::KIND, range.start(), range.end()))
        })
    }

    /// The next `count` words.
    pub fn list<T: Word>(&mut self, what: impl Display, count: usize) -> Result<Vec<T>> {
        (0..count).map(|_| self.read(&what)).collect()
    }

    /// A reader of the next line that is not blank, or of the rest of the current one.
    pub fn line(&mut self, what: impl Display) -> Result<Self> {
        self.skip_space();
        let Some(line) = self.rest().split('\n').next().filter(|line| !line.is_empty()) else {
            return Err(self.expected(what));
        };
        let reader = Self::of_line(line, self.line, self.file);
        self.position += line.len();
        Ok(reader)
    }

    /// Fails if a word is left.
    pub fn finish(&mut self) -> Result<()> {
        self.skip_space();
        if self.peek().is_none() { Ok(()) } else { Err(self.expected("nothing more")) }
    }

    /// An error of your own about what was last read.
    pub fn error(&self, problem: impl Display) -> Error {
        match self.file {
            None => Error::Invalid(format!("line {}: {problem}", self.line)),
            Some(file) => Error::Fault(format!("the {file}, line {}: {problem}", self.line)),
        }
    }

    fn skip_space(&mut self) {
        let space = &self.rest()[..self.rest().len() - self.rest().trim_ascii_start().len()];
        // The end of the text is reported on its last line.
        if space.len() < self.rest().len() {
            (self.line, self.position) =
                (self.line + space.bytes().filter(|byte| *byte == b'\n').count(), self.position + space.len());
        }
    }

    fn take<T: Word>(&mut self, is_allowed: impl Fn(&T) -> bool) -> Option<T> {
        self.skip_space();
        let word = self.peek()?;
        let value = T::from_word(word).filter(is_allowed)?;
        self.position += word.len();
        Some(value)
    }

    fn expected(&self, what: impl Display) -> Error {
        match self.peek() {
            Some(word) => self.error(format_args!("expected {what}, but found `{word:.40}`")),
            None if self.is_one_line => self.error(format_args!("expected {what}, but the line ends")),
            None => self.error(format_args!("expected {what}, but nothing follows")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_as_an_editor_counts_them() {
        let mut reader = Reader::new("\u{feff}1 2\r\n\r\n 3 x\r\n4\n\n".as_bytes(), None);
        assert_eq!(reader.line("a pair").unwrap().list::<u8>("a number", 2), Ok(vec![1, 2]));
        let mut line = reader.line("one number").unwrap();
        assert_eq!(line.read("it"), Ok(3));
        assert_eq!(line.finish(), Err("line 3: expected nothing more, but found `x`".into()));
        let outside = "line 4: expected a side (a whole number from 0 to 3), but found `4`";
        assert_eq!(reader.within("a side", 0..=3), Err(outside.into()));
        assert_eq!(reader.read("it"), Ok(4));
        assert_eq!(reader.line("a pair").unwrap_err(), "line 4: expected a pair, but nothing follows".into());
        assert_eq!(reader.finish(), Ok(()));
    }

    #[test]
    fn an_error_in_the_tasks_own_file_is_a_fault() {
        let error = Reader::new(b"inf", Some("input")).read::<f64>("a cost").unwrap_err();
        assert_eq!(error, Error::Fault("the input, line 1: expected a cost (a finite number), but found `inf`".into()));
    }
}
