//! Cuts input into records.

use std::io::{self, Read};
use std::ops::Range;
use std::rc::Rc;

use crate::regex::Regex;

const READ_SIZE: usize = 64 * 1024;

/// What ends a record, as `RS` or `--csv` specifies.
pub enum Terminator {
    Byte(u8),
    BlankLines,
    Regex {
        regex: Rc<Regex>,
        ignores_case: bool,
    },
    /// A newline outside of quotes.
    Csv,
}

pub struct Reader {
    source: Box<dyn Read>,
    buffer: Vec<u8>,
    /// The part of the buffer that has not yet been returned as a record.
    unread: Range<usize>,
    has_ended: bool,
}

impl Reader {
    pub fn new(source: impl Read + 'static) -> Self {
        Self { source: Box::new(source), buffer: Vec::new(), unread: 0..0, has_ended: false }
    }

    /// The next record, and the text that ended it.
    pub fn read(&mut self, terminator: &Terminator) -> io::Result<Option<(&[u8], &[u8])>> {
        let mut searched = 0;
        let end = loop {
            if let Terminator::BlankLines = terminator {
                self.unread.start += newline_count(&self.buffer[self.unread.clone()]);
            }
            if let Some(end) = self.find(terminator, searched) {
                break end;
            }
            searched = self.unread.len();
            if self.has_ended {
                if searched == 0 {
                    return Ok(None);
                }
                let ends_paragraph = matches!(terminator, Terminator::BlankLines);
                break searched - usize::from(ends_paragraph && self.buffer[self.unread.end - 1] == b'\n')..searched;
            }
            self.fill()?;
        };
        let text = &self.buffer[self.unread.clone()];
        self.unread.start += end.end;
        Ok(Some((&text[..end.start], &text[end])))
    }

    /// Finds the first terminator in the unread text, whose first `searched` bytes have been searched before.
    fn find(&self, terminator: &Terminator, searched: usize) -> Option<Range<usize>> {
        let text = &self.buffer[self.unread.clone()];
        let found = match terminator {
            Terminator::Byte(byte) => {
                let at = searched + memchr::memchr(*byte, &text[searched..])?;
                return Some(at..at + 1);
            }
            Terminator::Csv => return find_csv_end(text),
            Terminator::BlankLines => {
                let at = text.windows(2).position(|pair| pair == b"\n\n")?;
                at..at + newline_count(&text[at..])
            }
            Terminator::Regex { regex, ignores_case } => {
                // The text may end within a character, so it is searched byte by byte.
                let matcher = regex.matcher_for(b"", *ignores_case);
                let Range { start, end } = self.unread;
                let found = matcher.find_from(&self.buffer[..end], start).find(|found| !found.is_empty())?;
                found.start - start..found.end - start
            }
        };
        // A terminator at the very end of the buffer does not count yet, since more input could make it longer.
        (found.end < text.len() || self.has_ended).then_some(found)
    }

    fn fill(&mut self) -> io::Result<()> {
        // Keep one byte before the unread text, so that `^` matches only at the start of the input.
        if self.unread.start > 1 {
            self.buffer.copy_within(self.unread.start - 1..self.unread.end, 0);
            self.unread = 1..1 + self.unread.len();
        }
        if self.unread.end == self.buffer.len() {
            self.buffer.resize(READ_SIZE.max(self.buffer.len() * 2), 0);
        }
        let count = self.source.read(&mut self.buffer[self.unread.end..])?;
        self.unread.end += count;
        self.has_ended = count == 0;
        Ok(())
    }
}

fn newline_count(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| byte == b'\n').count()
}

fn find_csv_end(text: &[u8]) -> Option<Range<usize>> {
    let mut is_quoted = false;
    let at = text.iter().position(|&byte| {
        is_quoted ^= byte == b'"';
        byte == b'\n' && !is_quoted
    })?;
    Some(at - usize::from(text[..at].ends_with(b"\r"))..at + 1)
}
