//! Reads hunks. Their counts decide where they end, since a line of content can look like a header.

use super::Error;
use super::hunk::{Format, Hunk, Line, Side};

pub struct Reader<'a> {
    pub lines: Vec<&'a [u8]>,
    pub position: usize,
    pub strips_cr: bool,
}

impl<'a> Reader<'a> {
    /// Returns the unread line `ahead` lines from the current position, or an empty line beyond the end.
    pub fn peek(&self, ahead: usize) -> &'a [u8] {
        self.lines.get(self.position + ahead).copied().unwrap_or_default()
    }

    /// Returns the format of the hunk that starts at the current line, or `None` if no hunk starts there.
    pub fn format(&self) -> Option<Format> {
        if self.peek(0).starts_with(b"@@ -") {
            Some(Format::Unified)
        } else if self.peek(0).starts_with(b"********") && self.peek(1).starts_with(b"*** ") {
            Some(Format::Context)
        } else if normal_command(self.peek(0)).is_some() && matches!(self.peek(1), [b'<' | b'>', ..]) {
            Some(Format::Normal)
        } else {
            None
        }
    }

    pub fn hunk(&mut self, format: Format) -> Result<Hunk, Error> {
        let hunk = match format {
            Format::Unified => self.unified()?,
            Format::Context => self.context()?,
            Format::Normal => self.normal()?,
        };
        if hunk.unified().iter().all(|(mark, _)| *mark == b' ') {
            return Err(self.malformed());
        }
        Ok(hunk)
    }

    /// The error for the line that was read last.
    pub fn malformed(&self) -> Error {
        Error::Malformed(self.position, String::from_utf8_lossy(self.lines[self.position - 1]).into_owned())
    }

    fn next(&mut self) -> Result<Vec<u8>, Error> {
        let line = self.peek(0);
        if !line.ends_with(b"\n") {
            return Err(Error::Truncated);
        }
        self.position += 1;
        match line.strip_suffix(b"\r\n") {
            Some(text) if self.strips_cr => Ok([text, b"\n"].concat()),
            _ => Ok(line.to_vec()),
        }
    }

    /// Reads a line of a hunk's content, whose mark takes `width` columns and must be one of `marks`.
    fn content(&mut self, width: usize, marks: &[u8]) -> Result<Line, Error> {
        let mut text = self.next()?;
        let mut mark = b' ';
        // Editors drop the space before a context line that is empty or begins with a tab.
        if !matches!(text[0], b'\n' | b'\t') {
            mark = text.remove(0);
            if width == 2 && text[0] != b'\n' && !matches!(text.remove(0), b' ' | b'\t') {
                return Err(self.malformed());
            }
        }
        if !marks.contains(&mark) {
            return Err(self.malformed());
        }
        if self.peek(0).starts_with(b"\\") {
            self.position += 1;
            text.pop();
        }
        Ok(Line { mark, text })
    }

    fn unified(&mut self) -> Result<Hunk, Error> {
        let header = self.next()?;
        let end = header[2..].iter().position(|&byte| byte == b'@').ok_or_else(|| self.malformed())? + 2;
        let ranges = String::from_utf8_lossy(&header[4..end]);
        let (old, new) = ranges.split_once('+').ok_or_else(|| self.malformed())?;
        let (old_start, old_count) = counted_range(old).ok_or_else(|| self.malformed())?;
        let (new_start, new_count) = counted_range(new).ok_or_else(|| self.malformed())?;
        let heading = header[end..header.len() - 1].strip_prefix(b"@@").filter(|rest| rest.starts_with(b" "));
        let heading = heading.unwrap_or_default().to_vec();
        let (mut old, mut new) = (Vec::new(), Vec::new());
        while old.len() < old_count || new.len() < new_count {
            // Blank lines of context at the very end are often trimmed away.
            let line = if self.peek(0).is_empty() && new_count - new.len() <= 3 {
                Line { mark: b' ', text: b"\n".to_vec() }
            } else {
                self.content(1, b" -+")?
            };
            if line.mark != b'+' {
                old.push(line.clone());
            }
            if line.mark != b'-' {
                new.push(line);
            }
            if old.len() > old_count || new.len() > new_count {
                return Err(self.malformed());
            }
        }
        Ok(Hunk { old: side(old_start, old), new: side(new_start, new), heading })
    }

    fn normal(&mut self) -> Result<Hunk, Error> {
        let (old, command, new) = normal_command(&self.next()?).ok_or_else(|| self.malformed())?;
        let (mut removed, mut added) = (Vec::new(), Vec::new());
        if command != 'a' {
            for _ in old.0..=old.1 {
                removed.push(Line { mark: b'-', ..self.content(2, b"<")? });
            }
        }
        if command == 'c' && !self.next()?.starts_with(b"---") {
            return Err(self.malformed());
        }
        if command != 'd' {
            for _ in new.0..=new.1 {
                added.push(Line { mark: b'+', ..self.content(2, b">")? });
            }
        }
        Ok(Hunk { old: side(old.0, removed), new: side(new.0, added), heading: Vec::new() })
    }

    fn context(&mut self) -> Result<Hunk, Error> {
        let heading = self.next()?.into_iter().skip_while(|&byte| byte == b'*').take_while(|&byte| byte != b'\n');
        let heading = heading.collect();
        let (old_range, mut old) = self.context_side('*', b" -!")?;
        let (new_range, mut new) = self.context_side('-', b" +!")?;
        // A side without changes is left out, and consists of the other side's context.
        let context_of = |lines: &[Line]| lines.iter().filter(|line| line.is_context()).cloned().collect::<Vec<_>>();
        let is_replacement = |lines: &[Line]| lines.iter().any(|line| line.mark == b'!');
        if old.is_empty() {
            old = context_of(&new);
        } else if new.is_empty() {
            new = context_of(&old);
        }
        let fits = |(first, last): Range, lines: &[Line]| first == last || (last - first + 1) as usize == lines.len();
        if context_of(&old).len() != context_of(&new).len()
            || is_replacement(&old) != is_replacement(&new)
            || !fits(old_range, &old)
            || !fits(new_range, &new)
        {
            return Err(self.malformed());
        }
        Ok(Hunk { old: side(old_range.0, old), new: side(new_range.0, new), heading })
    }

    fn context_side(&mut self, frame: char, marks: &[u8]) -> Result<(Range, Vec<Line>), Error> {
        let header = self.next()?;
        let header = String::from_utf8_lossy(&header);
        let (first, last) = inclusive_range(header.trim().trim_matches(frame)).ok_or_else(|| self.malformed())?;
        let mut lines = Vec::new();
        if matches!(self.peek(0), [mark, b' ' | b'\t' | b'\n', ..] if marks.contains(mark)) {
            for _ in first..=last {
                lines.push(self.content(2, marks)?);
            }
        }
        Ok(((first, last), lines))
    }
}

/// The numbers of a first and a last line.
type Range = (u32, u32);

/// Builds a side of a hunk. A patch gives an empty side the number of the line before it, so 1 is added.
fn side(start: u32, lines: Vec<Line>) -> Side {
    Side { start: i64::from(start) + i64::from(lines.is_empty()), lines }
}

fn counted_range(text: &str) -> Option<(u32, usize)> {
    let (start, count) = text.split_once(',').unwrap_or((text, "1"));
    Some((start.trim().parse().ok()?, count.trim().parse().ok()?))
}

fn inclusive_range(text: &str) -> Option<Range> {
    let (first, last) = text.split_once(',').unwrap_or((text, text));
    let range = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (range.0 <= range.1).then_some(range)
}

/// The parts of a line such as `3,4c5`.
pub fn normal_command(line: &[u8]) -> Option<(Range, char, Range)> {
    line.first().filter(|byte| byte.is_ascii_digit())?;
    let line = str::from_utf8(line).ok()?;
    let at = line.find(['a', 'c', 'd'])?;
    Some((inclusive_range(&line[..at])?, line.as_bytes()[at].into(), inclusive_range(&line[at + 1..])?))
}
