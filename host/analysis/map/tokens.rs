//! A distance between programs that names, comments and layout do not change.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// The most consecutive tokens that make one feature.
const LONGEST_RUN: usize = 4;
/// Keywords and common library names of Python, C and C++. Any other name is the author's choice.
static KEPT_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "abs accumulate all and any array assert auto bisect bitset bool break case char class collections const \
     constexpr continue cos def default del deque dict do double elif else enum enumerate except exp False false filter \
     finally float for from functools heapq if import in inline int is itertools lambda len list log long lower_bound map \
     math max min mt19937 multiset None not numpy or pair pass pow print priority_queue queue raise rand random range \
     return reverse reversed scipy set shuffle sin sort sorted sqrt stack static str string struct sum swap switch template \
     time True true try tuple unordered_map unordered_set unsigned vector void while with yield zip"
        .split(' ')
        .collect()
});

/// The hash of each short run of tokens in a program, with a weight that grows with how often the run occurs. It is
/// sorted by the hashes.
pub(super) struct Fingerprint(Vec<(u64, u32)>);

impl Fingerprint {
    /// The fingerprint of a program, given each file's path and text.
    pub fn of<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut counts = HashMap::<_, u32>::new();
        for (path, text) in files {
            let mut shape = Vec::new();
            for token in tokens(text, path) {
                let (kind, details) = normalised(token);
                shape.push(kind);
                let run = |length: usize| shape[shape.len().saturating_sub(length)..].join(" ");
                for feature in (1..=LONGEST_RUN).map(run).chain(details.iter().map(|detail| run(LONGEST_RUN) + detail))
                {
                    *counts.entry(crate::common::derive_seed(&[feature.as_bytes()])).or_default() += 1;
                }
            }
        }
        // Without the logarithm, the commonest runs, which all programs share, would drown the rest.
        let mut weights = Vec::from_iter(counts.into_iter().map(|(feature, count)| (feature, 1 + count.ilog2())));
        weights.sort_unstable();
        Self(weights)
    }

    /// One less the weighted Jaccard index: 0 for the same tokens, and 1 for nothing in common.
    pub fn distance(&self, other: &Self) -> f64 {
        let mut theirs = other.0.iter().peekable();
        let mut shared = 0;
        for (feature, weight) in &self.0 {
            while let Some((their_feature, their_weight)) = theirs.next_if(|(next, _)| next <= feature) {
                if their_feature == feature {
                    shared += *weight.min(their_weight);
                }
            }
        }
        let all = self.0.iter().chain(&other.0).map(|(_, weight)| weight).sum::<u32>() - shared;
        f64::from(all - shared) / f64::from(all.max(1))
    }
}

/// A program's tokens without its constants. Programs that differ only in their settings have the same shape.
pub(super) fn shape<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<&'a str> {
    let is_part_of_constant = |token: &Token<'_>| {
        matches!(
            token,
            Token::Number(_) | Token::Text(_) | Token::Sign("-") | Token::Name("True" | "False" | "true" | "false")
        )
    };
    let word = |token| match token {
        Token::Member(word) => word,
        other => normalised(other).0,
    };
    files.flat_map(|(path, text)| tokens(text, path)).filter(|token| !is_part_of_constant(token)).map(word).collect()
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Name(&'a str),
    /// A name after `.`, which is mostly a library's.
    Member(&'a str),
    Number(&'a str),
    Text(&'a str),
    Sign(&'a str),
}

/// A token's kind, and the details that also count. A number counts by its value at several scales, so that near values
/// are near.
fn normalised(token: Token<'_>) -> (&str, Vec<String>) {
    match token {
        Token::Name(word) if KEPT_WORDS.contains(word) => (word, Vec::new()),
        Token::Name(_) => ("name", Vec::new()),
        Token::Member(word) => ("member", vec![word.into()]),
        Token::Number(digits) => {
            let size = digits.replace(['_', '\''], "").parse::<f64>().map(f64::log2).ok();
            let bucket = |scale: f64| size.map_or(digits.into(), |size| format!("{scale}:{}", (size * scale).floor()));
            ("number", [0.25, 0.5, 1.0, 2.0, 4.0, 16.0].map(bucket).into())
        }
        Token::Text(text) => ("text", vec![text.into()]),
        Token::Sign(sign) => (sign, Vec::new()),
    }
}

/// Splits a file's text into tokens, without its comments. The path's ending says how comments are written.
fn tokens<'a>(mut text: &'a str, path: &str) -> Vec<Token<'a>> {
    let is_like_c =
        [".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".rs", ".js", ".ts"].iter().any(|end| path.ends_with(end));
    let comments: &[_] =
        if is_like_c { &[("//", "\n"), ("/*", "*/")] } else { &[("#", "\n"), ("\"\"\"", "\"\"\""), ("'''", "'''")] };
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let length_while = |fits: &dyn Fn(usize, char) -> bool| {
            text.char_indices().find(|(at, c)| !fits(*at, *c)).map_or(text.len(), |(at, _)| at)
        };
        let mut length = first.len_utf8();
        if let Some((open, close)) = comments.iter().find(|(open, _)| text.starts_with(open)) {
            length = text[open.len()..].find(close).map_or(text.len(), |at| open.len() + at + close.len());
        } else if first.is_ascii_digit() {
            let is_exponents_sign = |at: usize, c: char| "+-".contains(c) && text[..at].ends_with(['e', 'E']);
            length = length_while(&|at, c| c.is_ascii_alphanumeric() || "._'".contains(c) || is_exponents_sign(at, c));
            tokens.push(Token::Number(&text[..length]));
        } else if first.is_alphabetic() || first == '_' {
            length = length_while(&|at, c| at == 0 || c.is_alphanumeric() || c == '_');
            let is_member = matches!(tokens.last(), Some(Token::Sign(".")));
            tokens.push(if is_member { Token::Member(&text[..length]) } else { Token::Name(&text[..length]) });
        } else if first == '"' || first == '\'' {
            let end = length_while(&|at, c| at == 0 || c != '\n' && (c != first || text[..at].ends_with('\\')));
            tokens.push(Token::Text(&text[1..end]));
            length = (end + 1).min(text.len());
        } else if !first.is_whitespace() && !"\\\u{feff}".contains(first) {
            tokens.push(Token::Sign(&text[..length]));
        }
        text = &text[length..];
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distance(path: &str, texts: [&str; 2]) -> f64 {
        let [a, b] = texts.map(|text| Fingerprint::of([(path, text)].into_iter()));
        a.distance(&b)
    }

    #[test]
    fn names_comments_and_layout_make_no_difference() {
        assert_eq!(
            distance("a.py", ["def f(x):\n  return x//2 # é\n", "def half( n ):\n\t'''Halves.'''\n\treturn n // 2"]),
            0.0
        );
        assert_eq!(
            distance("a.cpp", ["int a=1e-3;/* # */ f(\"//\");", "// first\nint bé = 0.001 ;\ng( \"//\" );"]),
            0.0
        );
        assert!(distance("a.py", ["x // 2", "x // y"]) > 0.0);
    }

    #[test]
    fn a_near_constant_is_nearer_than_a_far_one_or_another_structure() {
        let from = |other: &str| distance("a.py", ["step = 0.5", other]);
        assert!(
            [from("step = 0.5"), from("step = 0.6"), from("step = 900"), from("while 'é")].is_sorted_by(|a, b| a < b)
        );
    }
}
