//! Selects the lines of one file, and their context.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use memchr::{memchr, memchr_iter, memrchr};

use super::options::{BinaryFiles, Options, Report};
use super::print::{Place, Printer};
use crate::error::Result;
use crate::regex::Regex;
use crate::system;

/// The size of a read. It is the same as GNU grep's, because a NUL hides the matches in its block and in later blocks.
const BLOCK: usize = 96 << 10;
const SMALL_BLOCK: usize = 4 << 10;

pub struct Search<'a, 'p> {
    options: &'a Options,
    regex: &'a Regex,
    printer: &'a mut Printer<'p>,
    /// How many lines have been selected.
    pub count: u64,
    /// Whether a selected line was not printed because it is not text.
    pub has_hidden_lines: bool,
    is_binary: bool,
    /// The number and offset of the next line.
    place: Place,
    after_last_selected: u64,
    lines_before: VecDeque<(Vec<u8>, Place)>,
    lines_due_after: usize,
}

impl<'a, 'p> Search<'a, 'p> {
    pub fn new(options: &'a Options, regex: &'a Regex, printer: &'a mut Printer<'p>) -> Self {
        Self {
            options,
            regex,
            printer,
            count: 0,
            has_hidden_lines: false,
            is_binary: false,
            place: Place { line: 1, offset: 0 },
            after_last_selected: 0,
            lines_before: VecDeque::new(),
            lines_due_after: 0,
        }
    }

    /// Searches a file, whose `size` is known if it is regular. A read error is `Ok(Some(_))`, as it is not fatal.
    pub fn run(&mut self, mut file: File, size: Option<u64>, buffer: &mut Vec<u8>) -> Result<Option<io::Error>> {
        let terminator = self.options.terminator;
        let mut block = size.map_or(SMALL_BLOCK, |size| size.clamp(SMALL_BLOCK as u64, BLOCK as u64) as usize);
        let (mut filled, mut total) = (0, 0);
        while !self.is_done() {
            if buffer.len() < filled + block {
                buffer.resize(filled + block, 0);
            }
            if size.is_none() {
                // Reading from a pipe may block, so show the output so far.
                self.printer.flush()?;
            }
            let length = match file.read(&mut buffer[filled..filled + block]) {
                Ok(length) => length,
                Err(error) => return Ok(Some(system::read_error(&file, error))),
            };
            if length == 0 {
                self.search_lines(&buffer[..filled])?;
                break;
            }
            let fresh = &mut buffer[filled..filled + length];
            self.check_for_binary(fresh);
            let complete = memrchr(terminator, fresh).map_or(0, |end| filled + end + 1);
            filled += length;
            total += length as u64;
            if self.is_binary && self.options.binary_files == BinaryFiles::Skip {
                self.count = 0;
                break;
            }
            if length == block && block < BLOCK && size.is_none() {
                // The pipe may hold more data with a NUL in it, so read on before searching.
                block = BLOCK;
                continue;
            }
            if complete > 0 {
                self.search_lines(&buffer[..complete])?;
                buffer.copy_within(complete..filled, 0);
                filled -= complete;
            }
        }
        if self.has_reached_max_count() && size.is_some() {
            // Seek back, so that a program which shares the input continues after the last selected line.
            let _ = file.seek(SeekFrom::Current(self.after_last_selected.min(total) as i64 - total as i64));
        }
        Ok(None)
    }

    /// Marks the file as binary if the block has a NUL. In a binary file, a NUL ends a line too.
    fn check_for_binary(&mut self, block: &mut [u8]) {
        if self.options.binary_files != BinaryFiles::AsText
            && self.options.terminator != 0
            && memchr(0, block).is_some()
        {
            self.is_binary = true;
            block.iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b'\n');
        }
    }

    fn has_reached_max_count(&self) -> bool {
        self.options.max_count.is_some_and(|max| self.count >= max)
    }

    fn is_done(&self) -> bool {
        match self.options.report {
            Report::Lines if self.is_binary && self.has_hidden_lines => true,
            Report::Lines | Report::Count => self.has_reached_max_count() && self.lines_due_after == 0,
            _ => self.count > 0 || self.has_reached_max_count(),
        }
    }

    /// Searches a block of whole lines. Only the file's last line may lack its terminator.
    fn search_lines(&mut self, mut lines: &[u8]) -> Result<()> {
        loop {
            lines = self.skip_hopeless_lines(lines);
            if lines.is_empty() || self.is_done() {
                return Ok(());
            }
            let length = memchr(self.options.terminator, lines).unwrap_or(lines.len());
            self.search_line(&lines[..length])?;
            self.place.line += 1;
            self.place.offset += length as u64 + 1;
            lines = lines.get(length + 1..).unwrap_or_default();
        }
    }

    /// Skips lines that lack the required text. Searching a whole block for it is much faster than trying each line.
    fn skip_hopeless_lines<'t>(&mut self, lines: &'t [u8]) -> &'t [u8] {
        let Options { invert, before, terminator, .. } = *self.options;
        let Some(finder) = self.regex.required_text() else { return lines };
        if invert || before.is_some_and(|count| count > 0) || self.lines_due_after > 0 {
            return lines;
        }
        let candidate = finder.find(lines).unwrap_or(lines.len());
        let (skipped, rest) = lines.split_at(memrchr(terminator, &lines[..candidate]).map_or(0, |end| end + 1));
        if self.options.line_number {
            self.place.line += memchr_iter(terminator, skipped).count() as u64;
        }
        self.place.offset += skipped.len() as u64;
        rest
    }

    fn search_line(&mut self, line: &[u8]) -> Result<()> {
        let is_selected = !self.has_reached_max_count() && self.regex.is_match(line)? != self.options.invert;
        if is_selected {
            self.count += 1;
            self.after_last_selected = self.place.offset + line.len() as u64 + 1;
        }
        if self.options.report != Report::Lines {
            return Ok(());
        }
        if self.is_binary {
            self.has_hidden_lines |= is_selected;
            self.lines_due_after = 0;
        } else if is_selected {
            while let Some((earlier, place)) = self.lines_before.pop_front() {
                self.print(&earlier, place, false)?;
            }
            self.print(line, self.place, true)?;
            self.lines_due_after = self.options.after.unwrap_or(0);
        } else if self.lines_due_after > 0 {
            self.print(line, self.place, false)?;
            self.lines_due_after -= 1;
        } else if let Some(wanted @ 1..) = self.options.before {
            if self.lines_before.len() == wanted {
                self.lines_before.pop_front();
            }
            self.lines_before.push_back((line.to_vec(), self.place));
        }
        Ok(())
    }

    fn print(&mut self, line: &[u8], place: Place, is_selected: bool) -> Result<()> {
        self.has_hidden_lines |= !self.printer.line(line, place, is_selected, self.regex)?;
        Ok(())
    }
}
