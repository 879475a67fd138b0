//! A command's arguments, checked against the options that it supports.

use std::str::FromStr;

use crate::error::{Error, Result};

#[derive(Default)]
pub struct Args {
    options: Vec<(&'static str, Option<String>)>,
    /// The words before `--` that are not options.
    pub operands: Vec<String>,
    /// The words after `--`, or `None` if there was no `--`.
    pub paths: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Value,
    AttachedValue,
}

impl Args {
    /// Parses `words` by a list of options such as `"q|quiet m|message= short?"`. An option goes by its last name. `=`
    /// means that a value is needed, and `?` that a value may be attached. `#` stands for a number such as `-5`.
    pub fn parse(words: &[String], supported: &[&'static str]) -> Result<Args> {
        let mut args = Args::default();
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            if word == "--" {
                args.paths = Some(words.by_ref().collect());
            } else if let Some(long) = word.strip_prefix("--") {
                let (spelling, attached) = match long.split_once('=') {
                    Some((spelling, value)) => (spelling, Some(value)),
                    None => (long, None),
                };
                let option = if spelling.len() > 1 { look_up(supported, spelling) } else { None };
                let Some((name, takes)) = option else {
                    unsupported!("the option '--{spelling}'");
                };
                args.push(name, takes, attached, &mut words)?;
            } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                args.push_letters(letters, supported, &mut words)?;
            } else {
                args.operands.push(word);
            }
        }
        Ok(args)
    }

    fn push_letters(&mut self, letters: &str, supported: &[&'static str], words: Words) -> Result {
        for (at, letter) in letters.char_indices() {
            let (spelling, rest) = match letter {
                '0'..='9' => ('#', &letters[at..]),
                _ => (letter, &letters[at + letter.len_utf8()..]),
            };
            let Some((name, takes)) = look_up(supported, &spelling.to_string()) else {
                unsupported!("the option '-{letter}'");
            };
            if takes != Takes::Nothing {
                return self.push(name, takes, Some(rest).filter(|rest| !rest.is_empty()), words);
            }
            self.options.push((name, None));
        }
        Ok(())
    }

    fn push(&mut self, name: &'static str, takes: Takes, attached: Option<&str>, words: Words) -> Result {
        let value = match (takes, attached) {
            (Takes::Nothing, Some(_)) => return Err(Error::Usage(format!("option `{name}' takes no value"))),
            (Takes::Value, None) => {
                Some(words.next().ok_or_else(|| Error::Usage(format!("option `{name}' requires a value")))?)
            }
            _ => attached.map(String::from),
        };
        self.options.push((name, value));
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.last_of(&[name]).is_some()
    }

    /// Which of these options was given last.
    pub fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        self.options.iter().rev().map(|(name, _)| *name).find(|name| names.contains(name))
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        self.options.iter().filter(|(given, _)| *given == name).filter_map(|(_, value)| value.as_deref()).collect()
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).pop()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let Some(text) = self.value(name) else { return Ok(None) };
        text.parse().map(Some).map_err(|_| Error::Unsupported(format!("the value '{text}' for `{name}'")))
    }

    pub fn operand(&self, position: usize) -> Option<&str> {
        self.operands.get(position).map(String::as_str)
    }

    /// The operands on both sides of `--`.
    pub fn all_operands(&self) -> Vec<String> {
        self.operands.iter().chain(self.paths.iter().flatten()).cloned().collect()
    }

    pub fn allow_operands(&self, most: usize) -> Result {
        match self.all_operands().get(most) {
            Some(extra) => unsupported!("the extra argument '{extra}'"),
            None => Ok(()),
        }
    }
}

type Words<'a> = &'a mut dyn Iterator<Item = String>;

fn look_up(supported: &[&'static str], spelling: &str) -> Option<(&'static str, Takes)> {
    for option in supported.iter().flat_map(|list| list.split_whitespace()) {
        let mut names = option.trim_end_matches(['=', '?']).split('|');
        if names.clone().any(|name| name == spelling) {
            let takes = match option.chars().last() {
                Some('=') => Takes::Value,
                Some('?') => Takes::AttachedValue,
                _ => Takes::Nothing,
            };
            return Some((names.next_back()?, takes));
        }
    }
    None
}
