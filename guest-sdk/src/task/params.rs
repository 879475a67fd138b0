use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use super::{Error, Result, Word};

/// The `key=value` words of the command in `task.toml`, as in `run = "./scorer.wasm size={size}"`.
#[derive(Debug, Clone, Default)]
pub struct Params(BTreeMap<String, String>);

impl Params {
    /// For unit tests: `Params::new("size=10 noise=0.5")`.
    pub fn new(words: &str) -> Self {
        Self::split(words.split_whitespace().map(String::from)).0
    }

    /// Also returns the other arguments.
    pub(crate) fn from_args() -> (Self, Vec<String>) {
        Self::split(std::env::args().skip(1))
    }

    fn split(words: impl Iterator<Item = String>) -> (Self, Vec<String>) {
        let (pairs, others): (Vec<_>, _) = words.partition(|word| word.contains('='));
        let pairs = pairs.iter().filter_map(|pair| pair.split_once('=')).map(|(key, value)| (key.into(), value.into()));
        (Self(pairs.collect()), others)
    }

    /// A parameter's value. One that is missing or of another type is the task's fault.
    pub fn get<T: Word>(&self, key: &str) -> Result<T> {
        let text = self.0.get(key).ok_or_else(|| Error::Fault(format!("the command in task.toml lacks `{key}=…`")))?;
        T::from_word(text).ok_or_else(|| Error::Fault(format!("`{key}` must be {}, not `{text}`", T::KIND)))
    }

    /// As [`get`](Self::get), and it must lie in the range.
    pub fn within<T: Word + PartialOrd + Display>(&self, key: &str, range: RangeInclusive<T>) -> Result<T> {
        match self.get(key)? {
            value if range.contains(&value) => Ok(value),
            value => {
                Err(Error::Fault(format!("`{key}` must be from {} to {}, not {value}", range.start(), range.end())))
            }
        }
    }
}
