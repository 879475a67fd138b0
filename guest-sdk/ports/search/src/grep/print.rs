//! Prints the lines, counts and file names that `grep` reports.

use std::ops::Range;

use super::options::{BinaryFiles, Options, Report};
use crate::console::Console;
use crate::error::{Error, Result};
use crate::regex::Regex;
use crate::text::{after_unit, is_utf8_locale};

#[derive(Clone, Copy)]
pub struct Place {
    pub line: u64,
    pub offset: u64,
}

/// The parameters of the terminal's escape sequence for each kind of text. An empty string leaves text plain.
#[derive(Default)]
struct Colors {
    selected_match: String,
    context_match: String,
    name: String,
    line_number: String,
    byte_offset: String,
    separator: String,
    /// The sequence that clears the rest of the line.
    erase: &'static str,
}

impl Colors {
    fn from_environment() -> Result<Self> {
        let matched = std::env::var("GREP_COLOR").unwrap_or_else(|_| "01;31".into());
        let settings = std::env::var("GREP_COLORS").unwrap_or_default();
        let mut colors = Self { erase: "\x1b[K", ..Self::default() };
        for setting in format!("mt={matched}:fn=35:ln=32:bn=32:se=36:{settings}").split(':') {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            match key {
                "mt" => (colors.selected_match, colors.context_match) = (value.into(), value.into()),
                "ms" => colors.selected_match = value.into(),
                "mc" => colors.context_match = value.into(),
                "fn" => colors.name = value.into(),
                "ln" => colors.line_number = value.into(),
                "bn" => colors.byte_offset = value.into(),
                "se" => colors.separator = value.into(),
                "ne" => colors.erase = "",
                "sl" | "cx" if !value.is_empty() => return Err(Error::unsupported(format!("`{key}` in GREP_COLORS"))),
                _ => {}
            }
        }
        Ok(colors)
    }
}

pub struct Printer<'a> {
    options: &'a Options,
    console: &'a Console,
    colors: Colors,
    name: String,
    with_name: bool,
    /// The width to which `-T` pads numbers.
    number_width: usize,
    /// The offset of the line that would continue the current group.
    group_end: Option<u64>,
    has_printed_group: bool,
}

impl<'a> Printer<'a> {
    pub fn new(options: &'a Options, console: &'a Console) -> Result<Self> {
        Ok(Self {
            options,
            console,
            colors: if options.color { Colors::from_environment()? } else { Colors::default() },
            name: String::new(),
            with_name: false,
            number_width: 0,
            group_end: None,
            has_printed_group: false,
        })
    }

    pub fn flush(&self) -> Result<()> {
        self.console.flush()
    }

    pub fn start_file(&mut self, name: &str, with_name: bool, size: Option<u64>) {
        name.clone_into(&mut self.name);
        self.with_name = with_name;
        self.group_end = None;
        if self.options.initial_tab {
            let largest = size.map_or(i64::MAX as u64, |size| size + u64::from(self.options.line_number));
            self.number_width = largest.to_string().len();
        }
    }

    pub fn finish_file(&self, count: u64, has_hidden_lines: bool) -> Result<()> {
        if has_hidden_lines && self.options.binary_files == BinaryFiles::Announce {
            self.console.warn(format!("{}: binary file matches", self.name));
        }
        let is_listed = match self.options.report {
            Report::Count => {
                self.name_prefix(b":")?;
                return self.console.write(format!("{count}\n").as_bytes());
            }
            Report::NameIfMatching => count > 0,
            Report::NameIfNotMatching => count == 0,
            Report::Lines | Report::Nothing => false,
        };
        if is_listed {
            self.colored(&self.colors.name, self.name.as_bytes())?;
            self.console.write(if self.options.null_after_name { b"\0" } else { b"\n" })?;
        }
        Ok(())
    }

    /// Prints a selected line or a context line. Returns false if the line is held back because it is not text.
    pub fn line(&mut self, line: &[u8], place: Place, is_selected: bool, regex: &Regex) -> Result<bool> {
        let options = self.options;
        self.separate_groups(place.offset, line.len())?;
        let separator = if is_selected { b":" } else { b"-" };
        let color = if is_selected { &self.colors.selected_match } else { &self.colors.context_match };
        let shows_matches = is_selected != options.invert && (options.only_matching || options.color);
        let matches = if shows_matches { matches_in(line, regex)? } else { Vec::new() };
        if options.only_matching {
            for range in matches {
                let offset = place.offset + range.start as u64;
                if !self.is_text(&line[range.clone()]) {
                    return Ok(false);
                }
                self.prefix(Place { offset, ..place }, separator, false)?;
                self.colored(color, &line[range])?;
                self.console.write(&[options.terminator])?;
            }
        } else {
            if !self.is_text(line) {
                return Ok(false);
            }
            self.prefix(place, separator, line.is_empty())?;
            let mut printed = 0;
            for range in matches {
                self.console.write(&line[printed..range.start])?;
                printed = range.end;
                self.colored(color, &line[range])?;
            }
            self.console.write(&line[printed..])?;
            self.console.write(&[options.terminator])?;
        }
        if options.line_buffered {
            self.flush()?;
        }
        Ok(true)
    }

    fn is_text(&self, bytes: &[u8]) -> bool {
        self.options.binary_files == BinaryFiles::AsText || !is_utf8_locale() || str::from_utf8(bytes).is_ok()
    }

    fn separate_groups(&mut self, offset: u64, length: usize) -> Result<()> {
        let has_context = self.options.before.is_some() || self.options.after.is_some();
        if let Some(separator) = &self.options.group_separator
            && has_context
            && self.has_printed_group
            && self.group_end != Some(offset)
        {
            self.colored(&self.colors.separator, separator)?;
            self.console.write(b"\n")?;
        }
        self.has_printed_group = true;
        self.group_end = Some(offset + length as u64 + 1);
        Ok(())
    }

    fn name_prefix(&self, separator: &[u8]) -> Result<()> {
        if !self.with_name {
            return Ok(());
        }
        self.colored(&self.colors.name, self.name.as_bytes())?;
        if self.options.null_after_name {
            self.console.write(b"\0")
        } else {
            self.colored(&self.colors.separator, separator)
        }
    }

    fn prefix(&self, place: Place, separator: &[u8], is_line_empty: bool) -> Result<()> {
        let Options { line_number, byte_offset, initial_tab, .. } = *self.options;
        self.name_prefix(separator)?;
        let numbers = [
            (line_number, place.line, &self.colors.line_number),
            (byte_offset, place.offset, &self.colors.byte_offset),
        ];
        for (is_wanted, number, color) in numbers {
            if is_wanted {
                self.colored(color, format!("{number:width$}", width = self.number_width).as_bytes())?;
                self.colored(&self.colors.separator, separator)?;
            }
        }
        if initial_tab && !is_line_empty && (self.with_name || line_number || byte_offset) {
            self.console.write(b"\t")?;
        }
        Ok(())
    }

    fn colored(&self, color: &str, text: &[u8]) -> Result<()> {
        if color.is_empty() {
            return self.console.write(text);
        }
        let erase = self.colors.erase;
        self.console.write(format!("\x1b[{color}m{erase}").as_bytes())?;
        self.console.write(text)?;
        self.console.write(format!("\x1b[m{erase}").as_bytes())
    }
}

/// Returns the ranges of the line's non-empty matches.
fn matches_in(line: &[u8], regex: &Regex) -> Result<Vec<Range<usize>>> {
    let searcher = regex.searcher(line)?;
    let mut matches = Vec::new();
    let mut position = 0;
    while let Some(range) = searcher.find(position)? {
        if range.is_empty() {
            position = after_unit(line, range.end.max(position));
        } else {
            position = range.end;
            matches.push(range);
        }
    }
    Ok(matches)
}
