//! The two libraries that do the matching. `regex_automata` takes linear time, and PCRE2 has back-references.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind, meta};

use super::Groups;
use crate::error::{Error, Result};

pub enum Engine {
    Automata(Box<Automata>),
    Pcre(pcre2::bytes::Regex),
}

impl Engine {
    pub fn is_match(&self, text: &[u8]) -> Result<bool> {
        match self {
            Self::Automata(automata) => Ok(automata.is_match(text)),
            Self::Pcre(regex) => regex.is_match(text).map_err(pcre_error),
        }
    }

    pub fn find(&self, text: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        match self {
            Self::Automata(automata) => automata.find(text, start),
            Self::Pcre(regex) => Ok(regex.find_at(text, start).map_err(pcre_error)?.map(|m| m.start()..m.end())),
        }
    }

    pub fn groups(&self, text: &[u8], start: usize) -> Result<Option<Groups>> {
        match self {
            Self::Automata(automata) => automata.groups(text, start),
            Self::Pcre(regex) => {
                let mut groups = regex.capture_locations();
                let found = regex.captures_read_at(&mut groups, text, start).map_err(pcre_error)?;
                let range = |index| groups.get(index).map(|(start, end)| start..end);
                Ok(found.map(|_| (0..groups.len()).map(range).collect()))
            }
        }
    }
}

pub fn pcre_error(error: pcre2::Error) -> Error {
    // PCRE2's own message follows two prefixes that the Rust wrapper adds.
    Error::new(error.to_string().splitn(3, ": ").last().unwrap_or_default())
}

/// A matcher that finds the longest of the leftmost matches, as POSIX requires.
pub struct Automata {
    pattern: String,
    syntax: syntax::Config,
    /// The automaton that finds where a match starts. It prefers an earlier alternative to a longer match.
    first: meta::Regex,
    cache: RefCell<meta::Cache>,
    /// The automaton that finds the longest match from a given start. `None` if `first` always finds that match.
    longest: Option<OnceCell<meta::Regex>>,
}

impl Automata {
    pub fn new(pattern: String, syntax: syntax::Config, is_first_longest: bool) -> Result<Self> {
        let first = build(&pattern, syntax, MatchKind::LeftmostFirst)?;
        let cache = RefCell::new(first.create_cache());
        let longest = if is_first_longest { None } else { Some(OnceCell::new()) };
        Ok(Self { pattern, syntax, first, cache, longest })
    }

    fn is_match(&self, text: &[u8]) -> bool {
        self.first.search_half_with(&mut self.cache.borrow_mut(), &Input::new(text).earliest(true)).is_some()
    }

    fn longest(&self) -> Result<Option<&meta::Regex>> {
        let Some(cell) = &self.longest else { return Ok(None) };
        super::get_or_build(cell, || build(&self.pattern, self.syntax, MatchKind::All)).map(Some)
    }

    fn find(&self, text: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        let Some(found) = self.first.search_with(&mut self.cache.borrow_mut(), &Input::new(text).range(start..)) else {
            return Ok(None);
        };
        let mut range = found.range();
        if range.end < text.len()
            && let Some(longest) = self.longest()?
            && let Some(end) = longest.search_half(&Input::new(text).range(range.start..).anchored(Anchored::Yes))
        {
            range.end = end.offset();
        }
        Ok(Some(range))
    }

    fn groups(&self, text: &[u8], start: usize) -> Result<Option<Groups>> {
        let Some(range) = self.find(text, start)? else { return Ok(None) };
        let input = Input::new(text).range(range.clone()).anchored(Anchored::Yes);
        let mut groups = self.first.create_captures();
        self.first.search_captures_with(&mut self.cache.borrow_mut(), &input, &mut groups);
        if groups.get_match().is_none_or(|found| found.end() < range.end)
            && let Some(longest) = self.longest()?
        {
            groups = longest.create_captures();
            longest.search_captures(&input, &mut groups);
        }
        Ok(Some(groups.iter().map(|span| span.map(|span| span.range())).collect()))
    }
}

fn build(pattern: &str, syntax: syntax::Config, kind: MatchKind) -> Result<meta::Regex> {
    let config = meta::Config::new()
        .match_kind(kind)
        .utf8_empty(false)
        .line_terminator(syntax.get_line_terminator())
        .nfa_size_limit(Some(256 << 20))
        .hybrid_cache_capacity(32 << 20)
        // Building a full automaton takes longer than most searches.
        .dfa(false)
        .auto_prefilter(kind == MatchKind::LeftmostFirst);
    let result = meta::Builder::new().configure(config).syntax(syntax).build(pattern);
    result.map_err(|_| Error::new("Regular expression too big"))
}
