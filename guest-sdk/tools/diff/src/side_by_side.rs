//! Prints two texts in two columns, for `-y`.

use std::io::Result;

use unicode_width::UnicodeWidthChar;

use crate::format::{GREEN, Printer, RED, TAB_WIDTH};
use crate::text::without_newline;

const GUTTER_WIDTH: usize = 3;

impl Printer<'_> {
    pub fn side_by_side(&mut self) -> Result<()> {
        let diff = self.diff;
        let (mut x, mut y) = (0, 0);
        for change in diff.changes.iter().filter(|change| !change.is_ignored) {
            self.common_rows(&diff.old[x..change.old.start], &diff.new[y..change.new.start])?;
            self.rows(&diff.old[change.old.clone()], &diff.new[change.new.clone()], ['<', '|', '>'])?;
            (x, y) = (change.old.end, change.new.end);
        }
        self.common_rows(&diff.old[x..], &diff.new[y..])
    }

    fn common_rows(&mut self, old: &[&[u8]], new: &[&[u8]]) -> Result<()> {
        if self.options.suppress_common_lines {
            return Ok(());
        }
        self.rows(old, if self.options.left_column { &[] } else { new }, ['(', ' ', ')'])
    }

    fn rows(&mut self, old: &[&[u8]], new: &[&[u8]], [left_only, both, right_only]: [char; 3]) -> Result<()> {
        for index in 0..old.len().max(new.len()) {
            match (old.get(index), new.get(index)) {
                (Some(left), Some(right)) => self.row(left, both, right)?,
                (Some(left), None) => self.row(left, left_only, b"")?,
                (None, right) => self.row(b"", right_only, right.copied().unwrap_or_default())?,
            }
        }
        Ok(())
    }

    /// Returns each column's width, and the right column's offset, which is a tab stop so that tabs line up.
    fn layout(&self) -> (usize, usize) {
        let width = self.options.width;
        let stop = if self.options.expand_tabs { 1 } else { TAB_WIDTH };
        let offset = (width + stop + GUTTER_WIDTH) / (2 * stop) * stop;
        let half = offset.saturating_sub(GUTTER_WIDTH).min(width.saturating_sub(offset));
        (half, if half == 0 { width } else { offset })
    }

    fn row(&mut self, left: &[u8], mark: char, right: &[u8]) -> Result<()> {
        let (half, offset) = self.layout();
        let (mark, color) = match (mark, left.ends_with(b"\n"), right.ends_with(b"\n")) {
            ('|', true, false) => ('/', None),
            ('|', false, true) => ('\\', None),
            ('<', ..) => (mark, Some(RED)),
            ('>', ..) => (mark, Some(GREEN)),
            _ => (mark, None),
        };
        self.set_color(color)?;
        let mut column = self.cell(without_newline(left), 0, half)?;
        if mark != ' ' {
            let middle = (half + offset - 1) / 2;
            self.pad(column, middle)?;
            write!(self.out, "{mark}")?;
            column = middle + 1;
        }
        if !without_newline(right).is_empty() {
            self.pad(column, offset)?;
            self.cell(without_newline(right), offset, half)?;
        }
        if left.ends_with(b"\n") || right.ends_with(b"\n") {
            writeln!(self.out)?;
        }
        self.set_color(color.and(Some("0")))
    }

    /// Prints as much of the text as fits, and returns the width of what it printed.
    fn cell(&mut self, text: &[u8], indent: usize, width: usize) -> Result<usize> {
        let (mut position, mut printed) = (0, 0);
        for chunk in text.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    '\t' => {
                        let stop = position + TAB_WIDTH - position % TAB_WIDTH;
                        if position == printed && (self.options.expand_tabs || stop < width) {
                            printed = stop.min(width);
                            self.pad(position, printed)?;
                        }
                        position = stop;
                    }
                    '\r' => {
                        write!(self.out, "\r")?;
                        self.pad(0, indent)?;
                        (position, printed) = (0, 0);
                    }
                    _ => {
                        position += character.width().unwrap_or(0);
                        if position <= width {
                            printed = position;
                            write!(self.out, "{character}")?;
                        }
                    }
                }
            }
            if position < width {
                self.out.write_all(chunk.invalid())?;
            }
        }
        Ok(printed)
    }

    fn pad(&mut self, mut column: usize, target: usize) -> Result<()> {
        while !self.options.expand_tabs && column / TAB_WIDTH < target / TAB_WIDTH {
            write!(self.out, "\t")?;
            column += TAB_WIDTH - column % TAB_WIDTH;
        }
        self.out.write_all(&b" ".repeat(target.saturating_sub(column)))
    }
}
