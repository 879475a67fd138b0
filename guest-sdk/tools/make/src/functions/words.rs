//! Functions on text and lists of words.

use crate::Make;
use crate::error::{Fault, Result};
use crate::pattern::Pattern;
use crate::text::join;

pub fn subst(arguments: &[&str]) -> String {
    let (from, to, text) = (arguments[0], arguments[1], arguments[2]);
    if from.is_empty() { [text, to].concat() } else { text.replace(from, to) }
}

pub fn patsubst(arguments: &[&str]) -> String {
    Pattern::new(arguments[0]).substitute(&Pattern::new(arguments[1]), arguments[2])
}

pub fn strip(arguments: &[&str]) -> String {
    join(arguments[0].split_ascii_whitespace())
}

pub fn findstring(arguments: &[&str]) -> String {
    if arguments[1].contains(arguments[0]) { arguments[0].to_owned() } else { String::new() }
}

pub fn filter(arguments: &[&str]) -> String {
    select(arguments[0], arguments[1], true)
}

pub fn filter_out(arguments: &[&str]) -> String {
    select(arguments[0], arguments[1], false)
}

fn select(patterns: &str, words: &str, keep_matches: bool) -> String {
    let patterns: Vec<_> = patterns.split_ascii_whitespace().map(Pattern::new).collect();
    let matches = |word: &str| patterns.iter().any(|pattern| pattern.stem(word).is_some());
    join(words.split_ascii_whitespace().filter(|word| matches(word) == keep_matches))
}

pub fn sort(arguments: &[&str]) -> String {
    let mut words: Vec<_> = arguments[0].split_ascii_whitespace().collect();
    words.sort_unstable();
    words.dedup();
    join(words)
}

pub fn count(arguments: &[&str]) -> String {
    arguments[0].split_ascii_whitespace().count().to_string()
}

pub fn firstword(arguments: &[&str]) -> String {
    join(arguments[0].split_ascii_whitespace().next())
}

pub fn lastword(arguments: &[&str]) -> String {
    join(arguments[0].split_ascii_whitespace().next_back())
}

pub fn word(make: &mut Make, arguments: &[&str]) -> Result<String> {
    match number(make, "word", "first", arguments[0])? {
        0 => Err(make.error(Fault::Syntax("first argument to 'word' function must be greater than 0"))),
        position => Ok(join(arguments[1].split_ascii_whitespace().nth(position - 1))),
    }
}

pub fn wordlist(make: &mut Make, arguments: &[&str]) -> Result<String> {
    let first = number(make, "wordlist", "first", arguments[0])?;
    let last = number(make, "wordlist", "second", arguments[1])?;
    if first == 0 {
        return Err(make.error(Fault::Syntax("invalid first argument to 'wordlist' function: '0'")));
    }
    Ok(join(arguments[2].split_ascii_whitespace().take(last).skip(first - 1)))
}

fn number(make: &Make, function: &'static str, ordinal: &'static str, text: &str) -> Result<usize> {
    let digits = text.trim_ascii();
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(make.error(Fault::NotANumber { function, ordinal, text: text.to_owned() }));
    }
    Ok(digits.parse().unwrap_or(usize::MAX))
}

pub fn addprefix(arguments: &[&str]) -> String {
    join(arguments[1].split_ascii_whitespace().map(|word| [arguments[0], word].concat()))
}

pub fn addsuffix(arguments: &[&str]) -> String {
    join(arguments[1].split_ascii_whitespace().map(|word| [word, arguments[0]].concat()))
}

pub fn join_pairs(arguments: &[&str]) -> String {
    let mut seconds = arguments[1].split_ascii_whitespace();
    let mut pairs = Vec::new();
    for first in arguments[0].split_ascii_whitespace() {
        pairs.push([first, seconds.next().unwrap_or_default()].concat());
    }
    pairs.extend(seconds.map(str::to_owned));
    join(pairs)
}
