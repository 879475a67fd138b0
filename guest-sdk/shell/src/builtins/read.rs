//! `read` and `mapfile`.

use std::io;
use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};

use super::flags::Flags;
use super::integer;
use crate::state::{Element, Shell};
use crate::stop::{Flow, failure, io_failure};
use crate::syntax::as_name;
use crate::sys::{self, Fd, STDIN};

/// The status of a `read` that timed out, which is 128 plus the number of SIGALRM.
const TIMED_OUT: i32 = 142;

/// A reader that consumes no more from a descriptor than is used, since the next command may read the rest.
struct Input {
    fd: Fd,
    /// The bytes read ahead from a file, which are given back on drop. A pipe is read a byte at a time.
    ahead: std::vec::IntoIter<u8>,
    block_size: usize,
    deadline: Option<Instant>,
    has_timed_out: bool,
}

impl Input {
    fn open(flags: &Flags<'_>) -> Flow<Self> {
        let fd = number(flags, b'u', "file descriptor")?.map_or(STDIN, |fd| fd as Fd);
        if !sys::is_open(fd) {
            return Err(failure(format!("{fd}: invalid file descriptor: Bad file descriptor")));
        }
        let block_size = if sys::seek_by(fd, 0) { 256 } else { 1 };
        Ok(Self { fd, ahead: Vec::new().into_iter(), block_size, deadline: None, has_timed_out: false })
    }

    fn next(&mut self, shell: &mut Shell) -> Flow<Option<u8>> {
        while self.ahead.len() == 0 {
            if let Some(deadline) = self.deadline
                && !sys::wait_for_input(self.fd, deadline.saturating_duration_since(Instant::now()))
            {
                self.has_timed_out = true;
                return Ok(None);
            }
            let mut block = vec![0; self.block_size];
            match sys::read(self.fd, &mut block) {
                Ok(0) => return Ok(None),
                Ok(count) => block.truncate(count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                    shell.run_signal_traps()?;
                    continue;
                }
                Err(error) => return Err(io_failure(format!("read error: {}", self.fd), &error)),
            }
            self.ahead = block.into_iter();
        }
        Ok(self.ahead.next())
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        if self.ahead.len() > 0 {
            sys::seek_by(self.fd, -(self.ahead.len() as i64));
        }
    }
}

fn number(flags: &Flags<'_>, letter: u8, what: &str) -> Flow<Option<usize>> {
    let Some(text) = flags.value(letter) else { return Ok(None) };
    let number = integer(text).and_then(|number| usize::try_from(number).ok());
    number.map(Some).ok_or_else(|| failure(format!("{}: invalid {what}", text.as_bstr())))
}

fn delimiter(flags: &Flags<'_>) -> u8 {
    flags.value(b'd').map_or(b'\n', |text| text.first().copied().unwrap_or(0))
}

/// A line that has been read.
#[derive(Default)]
struct Line {
    text: BString,
    /// The indices of the bytes that a backslash protects from splitting, in rising order.
    escaped: Vec<usize>,
    is_complete: bool,
}

pub fn read(shell: &mut Shell, arguments: &[BString]) -> Flow {
    // A prompt is shown only on a terminal, so `-p`, `-e`, `-i` and `-s` change nothing.
    let flags = Flags::parse(arguments, "ersa:d:i:n:N:p:t:u:")?;
    let mut input = Input::open(&flags)?;
    if let Some(text) = flags.value(b't') {
        let limit = text.to_str_lossy().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let limit = limit.ok_or_else(|| failure(format!("{}: invalid timeout specification", text.as_bstr())))?;
        if limit.is_zero() {
            return Ok((!sys::wait_for_input(input.fd, limit)).into());
        }
        input.deadline = Instant::now().checked_add(limit);
    }
    let line = read_line(shell, &mut input, &flags)?;
    let separators = if flags.has(b'N') { BString::default() } else { shell.separators().into() };
    let mut fields = Fields { line: &line, separators: &separators, position: 0 };
    fields.skip_spaces();
    if let Some(name) = flags.value(b'a') {
        shell.set_list(identifier(name)?, std::iter::from_fn(|| fields.next()))?;
    } else if let [names @ .., last] = flags.operands {
        for name in names {
            shell.set_reference(name, fields.next().unwrap_or_default())?;
        }
        shell.set_reference(last, fields.rest())?;
    } else {
        shell.set("REPLY", line.text.clone())?;
    }
    Ok(if input.has_timed_out { TIMED_OUT } else { (!line.is_complete).into() })
}

fn identifier(text: &[u8]) -> Flow<&str> {
    as_name(text).ok_or_else(|| failure(format!("`{}': not a valid identifier", text.as_bstr())))
}

fn read_line(shell: &mut Shell, input: &mut Input, flags: &Flags<'_>) -> Flow<Line> {
    let most = number(flags, if flags.has(b'N') { b'N' } else { b'n' }, "number")?;
    let delimiter = (!flags.has(b'N')).then(|| delimiter(flags));
    let (counts_characters, has_escapes) = (most.is_some() && shell.is_utf8_locale(), !flags.has(b'r'));
    let (mut line, mut count) = (Line::default(), 0);
    while most.is_none_or(|most| count < most) {
        let Some(mut byte) = input.next(shell)? else { return Ok(line) };
        if byte == b'\\' && has_escapes {
            match input.next(shell)? {
                None => return Ok(line),
                Some(b'\n') => continue,
                Some(escaped) => byte = escaped,
            }
            line.escaped.push(line.text.len());
        } else if Some(byte) == delimiter {
            break;
        }
        if byte == 0 {
            continue;
        }
        line.text.push(byte);
        count += 1;
        // The first byte of a UTF-8 character says how many bytes the character has.
        for _ in 1..if counts_characters { byte.leading_ones().min(4) } else { 0 } {
            line.text.extend(input.next(shell)?);
        }
    }
    Ok(Line { is_complete: true, ..line })
}

/// Splits a line at the characters of `IFS`.
#[derive(Clone)]
struct Fields<'a> {
    line: &'a Line,
    separators: &'a [u8],
    position: usize,
}

impl Fields<'_> {
    /// Returns the length of the separator at an index of the line, if an unescaped separator is there.
    fn separator_at(&self, index: usize) -> Option<usize> {
        let text = &self.line.text;
        let length = match *text.get(index)? {
            byte @ ..0x80 => self.separators.contains(&byte).then_some(1),
            0x80..0xc0 => None,
            _ => {
                Some(bstr::decode_utf8(&text[index..]).1).filter(|n| self.separators.contains_str(&text[index..][..*n]))
            }
        }?;
        if self.line.escaped.binary_search(&index).is_ok() { None } else { Some(length) }
    }

    fn is_space_at(&self, index: usize) -> bool {
        self.separator_at(index).is_some() && self.line.text[index].is_ascii_whitespace()
    }

    fn skip_spaces(&mut self) {
        while self.is_space_at(self.position) {
            self.position += 1;
        }
    }

    fn next(&mut self) -> Option<BString> {
        let (start, length) = (self.position, self.line.text.len());
        if start == length {
            return None;
        }
        let end = (start..length).find(|index| self.separator_at(*index).is_some()).unwrap_or(length);
        self.position = end;
        self.skip_spaces();
        self.position += self.separator_at(self.position).unwrap_or(0);
        self.skip_spaces();
        Some(self.line.text[start..end].into())
    }

    /// Returns the rest of the line for the last variable. If only one field is left, its separator is dropped.
    fn rest(mut self) -> BString {
        let (start, length) = (self.position, self.line.text.len());
        let first = self.next().unwrap_or_default();
        if self.position == length {
            return first;
        }
        let last = (start..length).rfind(|place| !self.is_space_at(*place));
        self.line.text[start..last.map_or(start, |last| last + 1)].into()
    }
}

pub fn mapfile(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "td:n:O:s:u:")?;
    let name = flags.operands.first().map_or(Ok("MAPFILE"), |name| identifier(name))?;
    let skipped = number(&flags, b's', "line count")?.unwrap_or(0);
    let most = number(&flags, b'n', "line count")?.filter(|most| *most > 0);
    let origin = number(&flags, b'O', "array origin")?;
    let (mut input, delimiter) = (Input::open(&flags)?, delimiter(&flags));
    if most.is_none() {
        input.block_size = 8192;
    }
    let (mut lines, mut line) = (Vec::new(), BString::default());
    while most.is_none_or(|most| lines.len() < most.saturating_add(skipped)) {
        let Some(byte) = input.next(shell)? else { break };
        if !(byte == delimiter && flags.has(b't')) {
            line.push(byte);
        }
        if byte == delimiter {
            lines.push(std::mem::take(&mut line));
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    // A variable's value ends at a NUL.
    let values = lines.iter().skip(skipped).map(|line| line.split_str("\0").next().unwrap_or_default());
    let mut elements = Vec::from_iter(values.map(|value| Element::next(value.into())));
    if let Some(first) = elements.first_mut() {
        first.subscript = origin.map(|origin| origin.to_string().into());
    }
    shell.assign_array(name, elements, origin.is_some()).map(|()| 0)
}
