//! What tokens cost. A run pins the rates that genai-prices lists at its start, or those that the user gives.

use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use genai_prices::{Calculator, PriceCalculation, PriceRequest, UsageKey};
use serde::{Deserialize, Serialize};

use super::Usage;

/// No tier starts above this.
const LONGEST_PROMPT: u64 = 4_000_000;
const MILLION: f64 = 1e6;

/// In billionths of a dollar, so that sums are exact.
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

/// Tiers, by rising length of the prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Prices(Vec<Rates>);

/// In dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Rates {
    from_input_tokens: u64,
    input: f64,
    cache_read: f64,
    cache_write: f64,
    output: f64,
    reasoning: f64,
    dollars_per_call: f64,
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

    pub(super) fn most_cost(&self, input: u64, output: u64) -> Money {
        let most = |rates: &Rates| {
            let dearest_input = rates.input.max(rates.cache_read).max(rates.cache_write);
            (input as f64 * dearest_input + output as f64 * rates.output.max(rates.reasoning)) / MILLION
                + rates.dollars_per_call
        };
        Money::from_dollars(
            self.0.iter().filter(|rates| rates.from_input_tokens <= input).map(most).fold(0.0, f64::max),
        )
    }

    /// What this many tokens would cost if all were of the dearest kind, or nothing if calls have a price too.
    pub fn most_cost_of_tokens(&self, tokens: u64) -> Option<Money> {
        let rates = self.0.iter().flat_map(|it| [it.input, it.cache_read, it.cache_write, it.output, it.reasoning]);
        let most = Money::from_dollars(tokens as f64 * rates.fold(0.0, f64::max) / MILLION);
        self.0.iter().all(|rates| rates.dollars_per_call == 0.0).then_some(most)
    }
}

/// `[MODEL:]input=3,output=15[,cache_read=0.3][,cache_write=3.75]`.
#[derive(Clone, Serialize)]
pub(crate) struct PriceOverride {
    pub model: Option<String>,
    pub prices: Prices,
}

impl FromStr for PriceOverride {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const KEYS: [&str; 4] = ["input", "output", "cache_read", "cache_write"];
        let wrong =
            || "write dollars for a million tokens, like input=3,output=15,cache_read=0.3,cache_write=3.75".to_owned();
        let (model, list) = text.rsplit_once(':').map_or((None, text), |(model, list)| (Some(model.into()), list));
        let mut given = [None; KEYS.len()];
        for item in list.split(',') {
            let (key, rate) = item.split_once('=').ok_or_else(wrong)?;
            let place = KEYS.iter().position(|known| *known == key.trim().to_lowercase().replace('-', "_"));
            let rate = rate.trim().trim_start_matches('$').parse().ok().filter(|rate| (0.0..MILLION).contains(rate));
            given[place.ok_or_else(wrong)?] = Some(rate.ok_or_else(wrong)?);
        }
        let [Some(input), Some(output), read, write] = given else { return Err(wrong()) };
        let (cache_read, cache_write) = (read.unwrap_or(input), write.unwrap_or(input));
        let rates = Rates { input, cache_read, cache_write, output, reasoning: output, ..Rates::default() };
        Ok(Self { model, prices: Prices(vec![rates]) })
    }
}

pub(super) struct Listed {
    pub prices: Prices,
    pub context_window: Option<u64>,
}

/// genai-prices gives totals and not rates, so the rates are read off totals.
struct Probe<'a> {
    model: &'a str,
    provider: &'a str,
    time: SystemTime,
}

/// A bare name is looked up only where its address is that of a listed provider.
pub(super) fn look_up(model: &str, provider: Option<&str>, base_url: Option<&str>) -> Option<Listed> {
    let calculator = provider.or(base_url.filter(|url| url.starts_with("https:"))).map(|_| Calculator::bundled())?;
    let provider = calculator.find_provider(provider, base_url.filter(|_| provider.is_none())).ok()??;
    // Where prices follow the time of day, the dearest hour's are taken, so that no budget is exceeded.
    let now = SystemTime::now();
    let probes =
        (0..24).map(|hour| Probe { model, provider: provider.id(), time: now + Duration::from_secs(hour * 3600) });
    let sample = [(UsageKey::INPUT_TOKENS, 1000), (UsageKey::OUTPUT_TOKENS, 1000)];
    let priced = probes.filter_map(|probe| Some((probe.calculate(&sample)?, probe)));
    let (found, probe) = priced.max_by(|(a, _), (b, _)| a.total_price.total_cmp(&b.total_price))?;
    let context_window = provider.models().find(|it| it.id() == found.model_id).and_then(|it| it.context_window());
    // An entry that lists no rate at all is not a promise that the model is free.
    let is_priced = found.total_price > 0.0 || model.ends_with(":free");
    Some(Listed { prices: probe.tiers().filter(|_| is_priced)?, context_window })
}

impl Probe<'_> {
    fn calculate(&self, counts: &[(UsageKey, u64)]) -> Option<PriceCalculation> {
        let usage = counts.iter().map(|(key, count)| (key.clone(), *count as f64)).collect();
        let request = PriceRequest::new(self.model, &usage).with_provider_id(self.provider).with_timestamp(self.time);
        genai_prices::calculate(&request).ok()
    }

    /// The rates of a prompt of this length.
    fn rates(&self, input: u64) -> Option<Rates> {
        const OUTPUT: u64 = 1000;
        let dollars_per_call = self.calculate(&[])?.total_price;
        let total = |more: &[(UsageKey, u64)]| {
            Some(self.calculate(&[&[(UsageKey::INPUT_TOKENS, input)], more].concat())?.total_price - dollars_per_call)
        };
        let rate = |dollars: f64, tokens: u64| (dollars * MILLION / tokens as f64 * MILLION).round() / MILLION;
        let (plain, output) = (total(&[])?, (UsageKey::OUTPUT_TOKENS, OUTPUT));
        Some(Rates {
            from_input_tokens: 0,
            input: rate(plain, input),
            cache_read: rate(total(&[(UsageKey::CACHE_READ_TOKENS, input)])?, input),
            cache_write: rate(total(&[(UsageKey::CACHE_WRITE_TOKENS, input)])?, input),
            output: rate(total(std::slice::from_ref(&output))? - plain, OUTPUT),
            reasoning: rate(total(&[output, (UsageKey::OUTPUT_REASONING_TOKENS, OUTPUT)])? - plain, OUTPUT),
            dollars_per_call,
        })
    }

    fn tiers(&self) -> Option<Prices> {
        const MOST_TIERS: usize = 8;
        let (mut start, last) = (1000, self.rates(LONGEST_PROMPT)?);
        let mut current = self.rates(start)?;
        let mut tiers = vec![current];
        while current != last && tiers.len() < MOST_TIERS {
            let mut next = LONGEST_PROMPT;
            while start + 1 < next {
                let middle = start.midpoint(next);
                if self.rates(middle)? == current { start = middle } else { next = middle }
            }
            (start, current) = (next, self.rates(next)?);
            tiers.push(Rates { from_input_tokens: start, ..current });
        }
        Some(Prices(tiers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pinned_rates_give_the_totals_of_the_price_list_and_never_more_than_is_reserved() {
        let mut tiered = 0;
        for provider in ["openai", "anthropic", "google"] {
            for model in Calculator::bundled().find_provider(Some(provider), None).unwrap().unwrap().models() {
                let Some(Listed { prices, .. }) = look_up(model.id(), Some(provider), None) else { continue };
                tiered += usize::from(prices.0.len() > 1);
                let probe =
                    Probe { model: model.id(), provider, time: SystemTime::now() + Duration::from_secs(23 * 3600) };
                for input in [5000, 200_000, 200_001, 272_001, 900_000] {
                    let usage = Usage {
                        input,
                        cache_read: 3000,
                        cache_write: 700,
                        output: 900,
                        reasoning: 400,
                        estimated: false,
                    };
                    let listed = probe.calculate(&[
                        (UsageKey::INPUT_TOKENS, input),
                        (UsageKey::CACHE_READ_TOKENS, 3000),
                        (UsageKey::CACHE_WRITE_TOKENS, 700),
                        (UsageKey::OUTPUT_TOKENS, 900),
                        (UsageKey::OUTPUT_REASONING_TOKENS, 400),
                    ]);
                    let (ours, listed) = (prices.cost(&usage), listed.unwrap().total_price);
                    assert!((ours.dollars() - listed).abs() < 1e-6, "{} at {input}: {ours} and {listed}", model.id());
                    assert!(ours <= prices.most_cost(input, 900));
                }
            }
        }
        assert!(tiered > 0);
    }

    #[test]
    fn a_price_needs_both_main_rates() {
        let price: PriceOverride = "ollama/a:7b:Input=$2, output=8".parse().unwrap();
        assert_eq!((price.model.as_deref(), price.prices.0[0].cache_read), (Some("ollama/a:7b"), 2.0));
        for wrong in ["3,15", "input=3", "input=3,output=-1", "input=nan,output=1", "input=1,output=1,other=1"] {
            assert!(wrong.parse::<PriceOverride>().is_err(), "{wrong}");
        }
    }
}
