//! POSIX's extended regular expressions, over `regex-automata`.

mod translate;

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind, meta};

use crate::text;
pub use translate::bracket_length;

/// A pattern, which is compiled on demand for each way in which it is used.
pub struct Regex {
    source: Vec<u8>,
    /// The compiled matchers, indexed by whether the text is taken as UTF-8 and then by whether case is ignored.
    variants: [[OnceCell<Box<Matcher>>; 2]; 2],
}

impl Regex {
    pub fn new(source: &[u8]) -> Result<Self, String> {
        let matcher = Matcher::new(source, false, false);
        let matcher = matcher.map_err(|reason| format!("{reason}: /{}/", String::from_utf8_lossy(source)))?;
        Ok(Self {
            source: source.to_vec(),
            variants: [[Box::new(matcher).into(), OnceCell::new()], Default::default()],
        })
    }

    pub fn is_empty(&self) -> bool {
        self.source.is_empty()
    }

    /// Returns the matcher for `text`. ASCII text, and text that is not UTF-8, is searched byte by byte.
    pub fn matcher_for(&self, text: &[u8], ignores_case: bool) -> &Matcher {
        let is_utf8 = text::multibyte(text).is_some();
        self.variants[usize::from(is_utf8)][usize::from(ignores_case)].get_or_init(|| {
            // A pattern that names single bytes, such as `[\200-\377]`, has no meaning in characters.
            let matcher = Matcher::new(&self.source, is_utf8, ignores_case);
            let matcher = matcher.or_else(|_| Matcher::new(&self.source, false, ignores_case));
            Box::new(matcher.expect("the pattern has been compiled before"))
        })
    }
}

pub struct Matcher {
    pattern: String,
    syntax: syntax::Config,
    /// The engine that finds where the leftmost match starts. It prefers earlier alternatives to longer ones.
    first: Engine,
    /// The engine that finds the longest match from a given start.
    longest: OnceCell<Engine>,
    /// Whether the pattern may have groups or alternatives. Without them, the first match is also the longest.
    has_choices: bool,
}

struct Engine {
    regex: meta::Regex,
    cache: RefCell<meta::Cache>,
}

impl Engine {
    fn new(pattern: &str, syntax: syntax::Config, kind: MatchKind) -> Result<Self, String> {
        let config = meta::Config::new().match_kind(kind).utf8_empty(syntax.get_utf8()).nfa_size_limit(None);
        let regex = meta::Builder::new().syntax(syntax).configure(config).build(pattern);
        let regex = regex.map_err(|_| "invalid regular expression")?;
        Ok(Self { cache: RefCell::new(regex.create_cache()), regex })
    }

    fn search(&self, input: &Input) -> Option<Range<usize>> {
        self.regex.search_with(&mut self.cache.borrow_mut(), input).map(|found| found.range())
    }
}

impl Matcher {
    fn new(source: &[u8], is_utf8: bool, ignores_case: bool) -> Result<Self, String> {
        let pattern = translate::translate(source, is_utf8)?;
        let syntax = syntax::Config::new().unicode(is_utf8).utf8(is_utf8).case_insensitive(ignores_case);
        let syntax = syntax.dot_matches_new_line(true);
        let first = Engine::new(&pattern, syntax, MatchKind::LeftmostFirst)?;
        Ok(Self { has_choices: pattern.contains(['|', '(']), pattern, syntax, first, longest: OnceCell::new() })
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        let input = Input::new(text).earliest(true);
        self.first.regex.search_half_with(&mut self.first.cache.borrow_mut(), &input).is_some()
    }

    /// Returns the leftmost match at or after `start`, and the longest match if several begin there.
    pub fn find(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        let first = self.first.search(&Input::new(text).range(start..))?;
        if !self.has_choices {
            return Some(first);
        }
        self.longest().search(&Input::new(text).range(first.start..).anchored(Anchored::Yes))
    }

    /// Returns successive matches. An empty match directly after another match does not count.
    pub fn find_all<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.find_from(text, 0)
    }

    pub fn find_from<'a>(&'a self, text: &'a [u8], mut start: usize) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut previous_end = None;
        std::iter::from_fn(move || {
            while start <= text.len() {
                let found = self.find(text, start)?;
                start = found.end + usize::from(found.is_empty());
                if previous_end.replace(found.end) != Some(found.end) {
                    return Some(found);
                }
            }
            None
        })
    }

    /// Returns the range of each group, the whole match first. `found` is a match from [`Self::find`].
    pub fn groups(&self, text: &[u8], found: Range<usize>) -> Vec<Option<Range<usize>>> {
        let engine = if self.has_choices { self.longest() } else { &self.first };
        let mut captures = engine.regex.create_captures();
        let input = Input::new(text).range(found).anchored(Anchored::Yes);
        engine.regex.search_captures_with(&mut engine.cache.borrow_mut(), &input, &mut captures);
        captures.iter().map(|group| group.map(|span| span.range())).collect()
    }

    fn longest(&self) -> &Engine {
        let compile = || Engine::new(&self.pattern, self.syntax, MatchKind::All);
        self.longest.get_or_init(|| compile().expect("the pattern has been compiled before"))
    }
}
