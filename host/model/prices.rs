//! What tokens cost. A run pins the rates that are listed at its start, or those that the user gives.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Usage;

pub(super) const MILLION: f64 = 1e6;
/// The usual price of writing to a prompt cache, as a multiple of the price of input.
const CACHE_WRITE_FACTOR: f64 = 1.25;

/// An amount in billionths of a dollar, so that sums are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) struct Money(pub u64);

impl Money {
    pub fn from_dollars(dollars: f64) -> Self {
        Self((dollars * 1e9).round() as u64)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl Display for Money {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = if self.0.is_multiple_of(10_000_000) || self.dollars() >= 10.0 { 2 } else { 4 };
        write!(formatter, "${:.places$}", self.dollars())
    }
}

/// A model's prices: the rates of each tier, by rising length of the prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Prices(pub(super) Vec<Rates>);

/// The rates for prompts of at least `from_input_tokens`, in dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rates {
    pub from_input_tokens: u64,
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub output: f64,
    pub reasoning: f64,
    pub dollars_per_call: f64,
}

impl Prices {
    pub fn cost(&self, usage: &Usage) -> Money {
        let rates = self.0.iter().rfind(|rates| rates.from_input_tokens <= usage.input).copied().unwrap_or_default();
        let parts = [
            (usage.input.saturating_sub(usage.cache_read + usage.cache_write), rates.input),
            (usage.cache_read, rates.cache_read),
            (usage.cache_write, rates.cache_write),
            (usage.output.saturating_sub(usage.reasoning), rates.output),
            (usage.reasoning, rates.reasoning),
        ];
        let tokens: f64 = parts.into_iter().map(|(count, rate)| count as f64 * rate).sum();
        Money::from_dollars(tokens / MILLION + rates.dollars_per_call)
    }

    /// Returns these prices with the usual surcharge on cache writes, wherever they state no surcharge.
    pub(super) fn with_usual_cache_writes(mut self) -> Self {
        for rates in self.0.iter_mut().filter(|rates| rates.cache_write == rates.input) {
            rates.cache_write = rates.input * CACHE_WRITE_FACTOR;
        }
        self
    }

    /// Returns the most that a call with this many tokens can cost, whatever is cached.
    pub(super) fn max_cost(&self, input: u64, output: u64) -> Money {
        let mut highest: f64 = 0.0;
        for rates in self.0.iter().filter(|rates| rates.from_input_tokens <= input) {
            let input_rate = rates.input.max(rates.cache_read).max(rates.cache_write);
            let output_rate = rates.output.max(rates.reasoning);
            let dollars = (input as f64 * input_rate + output as f64 * output_rate) / MILLION + rates.dollars_per_call;
            highest = highest.max(dollars);
        }
        Money::from_dollars(highest)
    }

    /// Returns what this many tokens would cost at the highest rate. There is no such bound if calls have a price too.
    pub fn max_cost_of_tokens(&self, tokens: u64) -> Option<Money> {
        if self.0.iter().any(|tier| tier.dollars_per_call != 0.0) {
            return None;
        }
        let rates =
            self.0.iter().flat_map(|tier| [tier.input, tier.cache_read, tier.cache_write, tier.output, tier.reasoning]);
        Some(Money::from_dollars(tokens as f64 * rates.fold(0.0, f64::max) / MILLION))
    }
}

/// Prices that the user gives, as `[MODEL:]input=3,output=15[,cache_read=0.3][,cache_write=3.75]`.
///
/// The serialised form is part of the ids of compared runs.
#[derive(Clone, Serialize)]
pub(crate) struct PriceOverride {
    pub model: Option<String>,
    #[serde(rename = "prices")]
    given: Prices,
    #[serde(skip)]
    has_cache_write: bool,
}

impl PriceOverride {
    /// Takes rates in dollars for a million tokens. `read` and `write` are the cache's rates.
    pub fn new(model: Option<String>, input: f64, output: f64, read: Option<f64>, write: Option<f64>) -> Self {
        let cache_read = read.unwrap_or(input);
        let cache_write = write.unwrap_or(input);
        let rates = Rates { input, cache_read, cache_write, output, reasoning: output, ..Rates::default() };
        Self { model, given: Prices(vec![rates]), has_cache_write: write.is_some() }
    }

    /// Whether the rates of input and output are amounts that a budget can be kept by.
    pub fn has_valid_rates(&self) -> bool {
        self.given.0.iter().all(|rates| [rates.input, rates.output].iter().all(|rate| (0.0..MILLION).contains(rate)))
    }

    pub fn prices(&self) -> Prices {
        if self.has_cache_write { self.given.clone() } else { self.given.clone().with_usual_cache_writes() }
    }
}

impl FromStr for PriceOverride {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const KEYS: [&str; 4] = ["input", "output", "cache_read", "cache_write"];
        let wrong =
            || "write dollars for a million tokens, like input=3,output=15,cache_read=0.3,cache_write=3.75".to_owned();
        let (model, list) = match text.rsplit_once(':') {
            Some((model, list)) => (Some(model.into()), list),
            None => (None, text),
        };
        let mut given = [None; KEYS.len()];
        for item in list.split(',') {
            let (key, rate) = item.split_once('=').ok_or_else(wrong)?;
            let key = key.trim().to_lowercase().replace('-', "_");
            let index = KEYS.iter().position(|known| *known == key).ok_or_else(wrong)?;
            let rate = rate.trim().trim_start_matches('$').parse().ok().filter(|rate| (0.0..MILLION).contains(rate));
            given[index] = Some(rate.ok_or_else(wrong)?);
        }
        let [Some(input), Some(output), read, write] = given else { return Err(wrong()) };
        Ok(Self::new(model, input, output, read, write))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_needs_both_main_rates() {
        let price: PriceOverride = "ollama/a:7b:Input=$2, output=8".parse().unwrap();
        let rates = price.prices().0[0];
        assert_eq!((price.model.as_deref(), rates.cache_read, rates.cache_write), (Some("ollama/a:7b"), 2.0, 2.5));
        for wrong in ["3,15", "input=3", "input=3,output=-1", "input=nan,output=1", "input=1,output=1,other=1"] {
            assert!(wrong.parse::<PriceOverride>().is_err(), "{wrong}");
        }
    }
}
