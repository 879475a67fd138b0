//! Patterns in which one `%` stands for any text, the stem.

use crate::text;

#[derive(Debug, Clone, PartialEq)]
pub struct Pattern {
    pub prefix: String,
    /// The text after the `%`, or `None` if the pattern has no `%`.
    pub suffix: Option<String>,
}

impl Pattern {
    pub fn new(mut source: &str) -> Self {
        let mut prefix = String::new();
        while let Some((before, after)) = source.split_once('%') {
            let backslashes = text::trailing_backslashes(before);
            prefix.push_str(&before[..before.len() - backslashes.div_ceil(2)]);
            if backslashes.is_multiple_of(2) {
                return Self { prefix, suffix: Some(after.to_owned()) };
            }
            prefix.push('%');
            source = after;
        }
        prefix.push_str(source);
        Self { prefix, suffix: None }
    }

    pub fn ending_in(suffix: &str) -> Self {
        Self { prefix: String::new(), suffix: Some(suffix.to_owned()) }
    }

    pub fn has_wildcard(&self) -> bool {
        self.suffix.is_some()
    }

    pub fn matches_anything(&self) -> bool {
        self.prefix.is_empty() && self.suffix.as_deref() == Some("")
    }

    pub fn has_slash(&self) -> bool {
        self.prefix.contains('/') || self.suffix.as_ref().is_some_and(|suffix| suffix.contains('/'))
    }

    /// Returns the stem if the word matches. For a pattern without a `%`, the stem is empty.
    pub fn stem<'a>(&self, word: &'a str) -> Option<&'a str> {
        match &self.suffix {
            Some(suffix) => word.strip_prefix(&self.prefix)?.strip_suffix(suffix),
            None => (word == self.prefix).then_some(""),
        }
    }

    pub fn with_stem(&self, stem: &str) -> String {
        match &self.suffix {
            Some(suffix) => [&self.prefix, stem, suffix].concat(),
            None => self.prefix.clone(),
        }
    }

    /// Replaces each word that matches.
    pub fn substitute(&self, replacement: &Self, words: &str) -> String {
        let replace = |word: &str| match self.stem(word) {
            Some(stem) if self.has_wildcard() => replacement.with_stem(stem),
            Some(_) => replacement.with_stem("%"),
            None => word.to_owned(),
        };
        text::join(words.split_ascii_whitespace().map(replace).filter(|word| !word.is_empty()))
    }
}
