//! POSIX's and Perl's regular expressions, over text that need not be UTF-8.
//!
//! Compiling can take longer than searching, above all with Unicode's classes. So an expression is compiled only when
//! some text might match it, and for Unicode only when that text is not ASCII.

pub mod bracket;
mod engine;
mod parse;
mod render;
mod tree;

use std::cell::OnceCell;
use std::ops::Range;

use memchr::memmem::Finder;
use regex_automata::util::syntax;

use crate::error::{Result, bail};
use crate::text::is_utf8_locale;
use engine::{Automata, Engine, pcre_error};
use render::Renderer;
use tree::{Anchor, Node};

/// The range of the whole match, and then of each group. A group that took no part in the match is `None`.
pub type Groups = Vec<Option<Range<usize>>>;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Syntax {
    #[default]
    Basic,
    Extended,
    /// The default of `find -regex`.
    Emacs,
    Fixed,
    Perl,
}

/// What a match must cover.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Extent {
    #[default]
    Part,
    Words,
    All,
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub syntax: Syntax,
    pub extent: Extent,
    pub ignore_case: bool,
    /// The byte that separates lines within the text, if `^` and `$` are to match there.
    pub line_separator: Option<u8>,
    /// Whether a misplaced operator is an error, as in `sed`. `grep` tolerates such an operator.
    pub is_strict: bool,
}

enum Source {
    Posix(Node),
    Perl(String),
}

pub struct Regex {
    source: Source,
    options: Options,
    group_count: usize,
    /// A finder for text that every match contains.
    required: Option<Finder<'static>>,
    /// Whether the required text is all that there is to match.
    is_literal: bool,
    is_ascii: bool,
    for_bytes: OnceCell<Engine>,
    for_unicode: OnceCell<Engine>,
    for_broken_unicode: OnceCell<Engine>,
}

impl Regex {
    /// Makes an expression that matches whatever any of the patterns matches.
    pub fn new(patterns: &[&[u8]], options: Options) -> Result<Self> {
        let mut group_count = 0;
        let mut is_ascii = patterns.iter().all(|pattern| pattern.is_ascii());
        let (mut required, mut is_literal) = (None, false);
        let source = if options.syntax == Syntax::Perl && !patterns.is_empty() {
            let pattern = perl_source(patterns, options.extent)?;
            // These escapes may stand for any character.
            is_ascii &= ![r"\x{", r"\o{", r"\N{"].iter().any(|escape| pattern.contains(escape));
            Source::Perl(pattern)
        } else {
            let node = posix_source(patterns, &options, &mut group_count)?;
            let text = node.required_text();
            if !text.is_empty() && !options.ignore_case {
                required = Some(Finder::new(&text).into_owned());
                is_literal = node.is_literal();
            }
            Source::Posix(node)
        };
        let regex = Self {
            source,
            options,
            group_count,
            required,
            is_literal,
            is_ascii,
            for_bytes: OnceCell::new(),
            for_unicode: OnceCell::new(),
            for_broken_unicode: OnceCell::new(),
        };
        if options.syntax == Syntax::Perl {
            // A Perl pattern's errors only show when it is compiled.
            regex.engine(b"")?;
        }
        Ok(regex)
    }

    pub fn group_count(&self) -> usize {
        self.group_count
    }

    pub fn required_text(&self) -> Option<&Finder<'static>> {
        self.required.as_ref()
    }

    pub fn is_match(&self, text: &[u8]) -> Result<bool> {
        match self.searcher(text)?.method {
            Method::Hopeless => Ok(false),
            Method::Literal(finder) => Ok(finder.find(text).is_some()),
            Method::Engine(engine) => engine.is_match(text),
        }
    }

    pub fn searcher<'a>(&'a self, text: &'a [u8]) -> Result<Searcher<'a>> {
        let method = match &self.required {
            Some(finder) if self.is_literal => Method::Literal(finder),
            Some(finder) if finder.find(text).is_none() => Method::Hopeless,
            _ => Method::Engine(self.engine(text)?),
        };
        Ok(Searcher { text, method })
    }

    fn engine(&self, text: &[u8]) -> Result<&Engine> {
        if !is_utf8_locale() || (self.is_ascii && text.is_ascii()) {
            get_or_build(&self.for_bytes, || self.compile(Encoding::Bytes))
        } else if self.options.syntax == Syntax::Perl && str::from_utf8(text).is_err() {
            get_or_build(&self.for_broken_unicode, || self.compile(Encoding::BrokenUtf8))
        } else {
            get_or_build(&self.for_unicode, || self.compile(Encoding::Utf8))
        }
    }

    fn compile(&self, encoding: Encoding) -> Result<Engine> {
        let Options { ignore_case, line_separator, .. } = self.options;
        let is_unicode = encoding != Encoding::Bytes;
        let mut pcre = pcre2::bytes::RegexBuilder::new();
        pcre.caseless(ignore_case).utf(is_unicode);
        let node = match &self.source {
            Source::Posix(node) => node,
            Source::Perl(pattern) => {
                // In GNU grep, `\w` and `\d` are ASCII. But only `ucp` makes the library accept broken text.
                pcre.ucp(encoding == Encoding::BrokenUtf8);
                return pcre.build(pattern).map(Engine::Pcre).map_err(pcre_error);
            }
        };
        let is_pcre = node.has_back_reference();
        let pattern = Renderer { is_pcre, is_unicode, line_separator }.render(node);
        if is_pcre {
            return pcre.ucp(is_unicode).dotall(true).build(&pattern).map(Engine::Pcre).map_err(pcre_error);
        }
        let syntax = syntax::Config::new()
            .unicode(is_unicode)
            .utf8(false)
            .dot_matches_new_line(true)
            .case_insensitive(ignore_case)
            .line_terminator(line_separator.unwrap_or(b'\n'))
            .nest_limit(2000);
        Ok(Engine::Automata(Box::new(Automata::new(pattern, syntax, node.is_greedy_match_longest())?)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Bytes,
    Utf8,
    BrokenUtf8,
}

fn posix_source(patterns: &[&[u8]], options: &Options, group_count: &mut usize) -> Result<Node> {
    let nodes = patterns.iter().map(|pattern| parse::parse(pattern, options, group_count));
    let node = Node::any_of(nodes.collect::<Result<_>>()?);
    let (before, after) = match options.extent {
        Extent::Part => return Ok(node),
        Extent::Words => (Anchor::NoWordBefore, Anchor::NoWordAfter),
        Extent::All => (Anchor::TextStart, Anchor::TextEnd),
    };
    Ok(Node::Sequence(vec![Node::Anchor(before), node, Node::Anchor(after)]))
}

fn perl_source(patterns: &[&[u8]], extent: Extent) -> Result<String> {
    let [pattern] = patterns else { bail!("the -P option only supports a single pattern") };
    let pattern = match str::from_utf8(pattern) {
        Ok(pattern) => pattern.to_owned(),
        Err(_) if is_utf8_locale() => bail!("UTF-8 error: the pattern is not valid"),
        Err(_) => pattern.iter().map(|&byte| perl_byte(byte)).collect(),
    };
    Ok(match extent {
        Extent::Part => pattern,
        Extent::Words => format!(r"(?<!\w)(?:{pattern})(?!\w)"),
        Extent::All => format!(r"\A(?:{pattern})\z"),
    })
}

fn perl_byte(byte: u8) -> String {
    if byte.is_ascii() { char::from(byte).into() } else { format!(r"\x{byte:02X}") }
}

fn get_or_build<T>(cell: &OnceCell<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = build()?;
    Ok(cell.get_or_init(|| value))
}

enum Method<'a> {
    Hopeless,
    Literal(&'a Finder<'static>),
    Engine(&'a Engine),
}

/// Finds matches in one text.
pub struct Searcher<'a> {
    text: &'a [u8],
    method: Method<'a>,
}

impl Searcher<'_> {
    /// Returns the first match from `start` on. Anchors still see the text before `start`.
    pub fn find(&self, start: usize) -> Result<Option<Range<usize>>> {
        let Some(rest) = self.text.get(start..) else { return Ok(None) };
        match self.method {
            Method::Hopeless => Ok(None),
            Method::Literal(finder) => Ok(finder.find(rest).map(|at| start + at..start + at + finder.needle().len())),
            Method::Engine(engine) => engine.find(self.text, start),
        }
    }

    pub fn groups(&self, start: usize) -> Result<Option<Groups>> {
        match self.method {
            Method::Engine(engine) if start <= self.text.len() => engine.groups(self.text, start),
            _ => Ok(self.find(start)?.map(|range| vec![Some(range)])),
        }
    }
}
