//! Prints changes in the normal, unified, context and RCS formats.

use std::io::{Result, Write};
use std::ops::Range;

use crate::options::{Format, Options};
use crate::text::{Change, Diff, matches_any, without_newline};

const BOLD: &str = "1";
pub const RED: &str = "31";
pub const GREEN: &str = "32";
const CYAN: &str = "36";
pub const TAB_WIDTH: usize = 8;
const FUNCTION_NAME_LENGTH: usize = 40;

pub struct Printer<'a> {
    pub out: &'a mut dyn Write,
    pub options: &'a Options,
    pub diff: &'a Diff<'a>,
}

/// Changes that are near enough to share context, and the ranges of lines that they and their context cover.
struct Hunk<'a> {
    changes: &'a [Change],
    old: Range<usize>,
    new: Range<usize>,
    function: Option<&'a [u8]>,
}

impl<'a> Printer<'a> {
    pub fn print(&mut self, [old_header, new_header]: &[String; 2]) -> Result<()> {
        let mut changes = self.diff.changes.iter().filter(|change| !change.is_ignored);
        match self.options.format {
            Format::Normal => changes.try_for_each(|change| self.normal(change)),
            Format::Rcs => changes.try_for_each(|change| self.rcs(change)),
            Format::Custom => self.custom(),
            Format::SideBySide => self.side_by_side(),
            Format::Unified => {
                self.heading(BOLD, &format!("--- {old_header}"), None)?;
                self.heading(BOLD, &format!("+++ {new_header}"), None)?;
                self.hunks().iter().try_for_each(|hunk| self.unified(hunk))
            }
            Format::Context => {
                self.heading(BOLD, &format!("*** {old_header}"), None)?;
                self.heading(BOLD, &format!("--- {new_header}"), None)?;
                self.hunks().iter().try_for_each(|hunk| self.context(hunk))
            }
        }
    }

    fn hunks(&self) -> Vec<Hunk<'a>> {
        let (diff, context) = (self.diff, self.options.context);
        let is_near = |before: &Change, after: &Change| {
            let gap = after.old.start - before.old.end;
            if after.is_ignored { gap < context } else { gap <= 2 * context }
        };
        let mut hunks = Vec::new();
        let (mut searched, mut function) = (0, None);
        for changes in diff.changes.chunk_by(is_near) {
            if changes.iter().all(|change| change.is_ignored) {
                continue;
            }
            let (first, last) = (&changes[0], &changes[changes.len() - 1]);
            let old = first.old.start.saturating_sub(context)..diff.old.len().min(last.old.end + context);
            let new = first.new.start.saturating_sub(context)..diff.new.len().min(last.new.end + context);
            let mut earlier = diff.old[searched..old.start].iter().copied();
            function = earlier.rfind(|line| matches_any(&self.options.function_patterns, line)).or(function);
            searched = old.start;
            hunks.push(Hunk { changes, old, new, function });
        }
        hunks
    }

    fn normal(&mut self, change: &Change) -> Result<()> {
        let letter = match (change.old.is_empty(), change.new.is_empty()) {
            (true, _) => 'a',
            (_, true) => 'd',
            _ => 'c',
        };
        self.heading(CYAN, &format!("{}{letter}{}", first_and_last(&change.old), first_and_last(&change.new)), None)?;
        self.lines(Some(RED), "<", &self.diff.old[change.old.clone()])?;
        if letter == 'c' {
            writeln!(self.out, "---")?;
        }
        self.lines(Some(GREEN), ">", &self.diff.new[change.new.clone()])
    }

    fn rcs(&mut self, change: &Change) -> Result<()> {
        if !change.old.is_empty() {
            writeln!(self.out, "d{} {}", change.old.start + 1, change.old.len())?;
        }
        if !change.new.is_empty() {
            writeln!(self.out, "a{} {}", change.old.end, change.new.len())?;
        }
        self.diff.new[change.new.clone()].iter().try_for_each(|line| self.text(line))
    }

    fn unified(&mut self, hunk: &Hunk) -> Result<()> {
        let ranges = format!("@@ -{} +{} @@", first_and_count(&hunk.old), first_and_count(&hunk.new));
        self.heading(CYAN, &ranges, hunk.function)?;
        let mut next = hunk.old.start;
        for change in hunk.changes {
            self.lines(None, " ", &self.diff.old[next..change.old.start])?;
            self.lines(Some(RED), "-", &self.diff.old[change.old.clone()])?;
            self.lines(Some(GREEN), "+", &self.diff.new[change.new.clone()])?;
            next = change.old.end;
        }
        self.lines(None, " ", &self.diff.old[next..hunk.old.end])
    }

    fn context(&mut self, hunk: &Hunk) -> Result<()> {
        write!(self.out, "***************")?;
        self.end_heading(hunk.function)?;
        self.heading(CYAN, &format!("*** {} ****", first_and_last(&hunk.old)), None)?;
        self.context_half(hunk, true)?;
        self.heading(CYAN, &format!("--- {} ----", first_and_last(&hunk.new)), None)?;
        self.context_half(hunk, false)
    }

    fn context_half(&mut self, hunk: &Hunk, is_old: bool) -> Result<()> {
        let (lines, range, color, own_mark) =
            if is_old { (&self.diff.old, &hunk.old, RED, "-") } else { (&self.diff.new, &hunk.new, GREEN, "+") };
        let own_lines = |change: &Change| if is_old { change.old.clone() } else { change.new.clone() };
        if hunk.changes.iter().all(|change| own_lines(change).is_empty()) {
            return Ok(());
        }
        let mut next = range.start;
        for change in hunk.changes {
            let changed = own_lines(change);
            let mark = if change.old.is_empty() || change.new.is_empty() { own_mark } else { "!" };
            self.lines(Some(color), " ", &lines[next..changed.start])?;
            next = changed.end;
            self.lines(Some(color), mark, &lines[changed])?;
        }
        self.lines(Some(color), " ", &lines[next..range.end])
    }

    fn heading(&mut self, color: &str, text: &str, function: Option<&[u8]>) -> Result<()> {
        self.set_color(Some(color))?;
        write!(self.out, "{text}")?;
        self.set_color(Some("0"))?;
        self.end_heading(function)
    }

    fn end_heading(&mut self, function: Option<&[u8]>) -> Result<()> {
        if let Some(line) = function.map(<[u8]>::trim_ascii_start) {
            write!(self.out, " ")?;
            self.out.write_all(line[..line.len().min(FUNCTION_NAME_LENGTH)].trim_ascii_end())?;
        }
        writeln!(self.out)
    }

    fn lines(&mut self, color: Option<&str>, mark: &str, lines: &[&[u8]]) -> Result<()> {
        let (mark, separator) = match (self.options.format, self.options.initial_tab) {
            (Format::Unified, true) => (mark.trim(), "\t"),
            (Format::Unified, false) => (mark, ""),
            (_, true) => (mark, "\t"),
            (_, false) => (mark, " "),
        };
        for line in lines {
            self.set_color(color)?;
            write!(self.out, "{mark}{separator}")?;
            self.text(without_newline(line))?;
            self.set_color(color.and(Some("0")))?;
            writeln!(self.out)?;
            if !line.ends_with(b"\n") {
                writeln!(self.out, "\\ No newline at end of file")?;
            }
        }
        Ok(())
    }

    fn text(&mut self, text: &[u8]) -> Result<()> {
        if !self.options.expand_tabs {
            return self.out.write_all(text);
        }
        let mut column = 0;
        for &byte in text {
            if byte == b'\t' {
                write!(self.out, "{:1$}", "", TAB_WIDTH - column % TAB_WIDTH)?;
                column = 0;
            } else {
                self.out.write_all(&[byte])?;
                column += usize::from(matches!(byte, b' '..=b'~'));
            }
        }
        Ok(())
    }

    pub fn set_color(&mut self, code: Option<&str>) -> Result<()> {
        match code {
            Some(code) if self.options.color => write!(self.out, "\x1b[{code}m"),
            _ => Ok(()),
        }
    }
}

/// Formats a range as `3,5` for the third to fifth lines. An empty range is named by the line before it.
fn first_and_last(range: &Range<usize>) -> String {
    if range.len() > 1 { format!("{},{}", range.start + 1, range.end) } else { range.end.to_string() }
}

/// Formats a range as its first line and its length: `3,2` for the third and fourth lines.
fn first_and_count(range: &Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => range.end.to_string(),
        count => format!("{},{count}", range.start + 1),
    }
}
