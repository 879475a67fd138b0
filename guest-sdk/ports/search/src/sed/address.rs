//! Decides whether a command applies to the current line.

use super::input::Input;
use super::script::{Address, Command, Pattern, Script};
use crate::error::{Error, Result};
use crate::regex::Regex;

#[derive(Clone, Copy, PartialEq)]
enum Range {
    NotStarted,
    /// The range is open. The number is that of the line which started the range.
    Open(u64),
    Ended,
}

pub struct Selector<'a> {
    script: &'a Script,
    /// The state of each command's address range.
    ranges: Vec<Range>,
    last_regex: Option<&'a Regex>,
}

impl<'a> Selector<'a> {
    pub fn new(script: &'a Script) -> Self {
        let state = |command: &Command| match command.first {
            Some(Address::Line(0)) => Range::Open(0),
            _ => Range::NotStarted,
        };
        Self { script, ranges: script.commands.iter().map(state).collect(), last_regex: None }
    }

    pub fn regex(&mut self, pattern: &'a Pattern) -> Result<&'a Regex> {
        self.last_regex = pattern.as_deref().or(self.last_regex);
        self.last_regex.ok_or_else(|| Error::new("-e expression #1, char 0: no previous regular expression"))
    }

    pub fn is_range_open(&self, command: usize) -> bool {
        matches!(self.ranges[command], Range::Open(_))
    }

    pub fn selects(&mut self, index: usize, text: &[u8], input: &mut Input) -> Result<bool> {
        let command = &self.script.commands[index];
        let is_selected = match (&command.first, &command.last) {
            (None, _) => true,
            (Some(only), None) => self.matches(only, text, input)?,
            (Some(first), Some(last)) => match self.ranges[index] {
                Range::Open(start) => self.continue_range(index, start, last, text, input)?,
                _ => self.start_range(index, first, last, text, input)?,
            },
        };
        Ok(is_selected != command.is_negated)
    }

    fn start_range(
        &mut self,
        index: usize,
        first: &'a Address,
        last: &'a Address,
        text: &[u8],
        input: &mut Input,
    ) -> Result<bool> {
        let line = input.line_number;
        let starts = match first {
            // The numbered line may have been skipped, by `n` for example, so a later line starts the range too.
            Address::Line(number) => self.ranges[index] == Range::NotStarted && line >= *number,
            _ => self.matches(first, text, input)?,
        };
        if !starts {
            return Ok(false);
        }
        self.ranges[index] = Range::Open(line);
        if matches!(last, Address::Matching(_)) {
            return Ok(true);
        }
        let is_inside = self.continue_range(index, line, last, text, input)?;
        Ok(is_inside || !matches!(first, Address::Line(number) if *number != line))
    }

    fn continue_range(
        &mut self,
        index: usize,
        start: u64,
        last: &'a Address,
        text: &[u8],
        input: &mut Input,
    ) -> Result<bool> {
        let line = input.line_number;
        let ends = match *last {
            Address::Line(number) => line >= number,
            Address::Following(count) => line - start >= count,
            Address::NextMultiple(number) => number == 0 || line / number > start / number,
            _ => self.matches(last, text, input)?,
        };
        if ends {
            self.ranges[index] = Range::Ended;
        }
        Ok(!matches!(*last, Address::Line(number) if line > number))
    }

    fn matches(&mut self, address: &'a Address, text: &[u8], input: &mut Input) -> Result<bool> {
        let line = input.line_number;
        match address {
            Address::Line(number) => Ok(line == *number),
            Address::LastLine => input.is_at_end(),
            Address::Matching(pattern) => self.regex(pattern)?.is_match(text),
            Address::Every { first, step } => Ok(line >= *first && (line - first).is_multiple_of(*step)),
            Address::Following(_) | Address::NextMultiple(_) => unreachable!("these only end a range"),
        }
    }
}
