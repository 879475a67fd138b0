//! Looks up a model's prices and window in the list of genai-prices: the built-in one, or a newer one from a file.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use genai_prices::{Calculator, PriceCalculation, PriceRequest, UsageKey};

use super::family::Family;
use super::prices::{MILLION, Prices, Rates};
use crate::common::units::Bytes;
use crate::common::{Error, Result, settings, text};

/// The longest prompt that is probed, in tokens. No tier starts above this length.
const LONGEST_PROMPT: u64 = 4_000_000;
const MAX_FILE: Bytes = Bytes(16 << 20);

/// The built-in list, and any that the user has loaded.
#[derive(Clone, Default)]
pub(crate) struct PriceList(Option<Arc<Calculator>>);

/// What a price list says of one model.
pub(super) struct ListedModel {
    pub prices: Prices,
    pub context_window: Option<u64>,
}

/// Finds one model's rates. genai-prices gives totals and not rates, so the rates are read off the totals of made-up
/// calls.
struct Probe<'a> {
    calculator: &'a Calculator,
    model: &'a str,
    provider: &'a str,
    time: SystemTime,
}

impl PriceList {
    /// Reads a file in the format of the genai-prices project. Models that it lacks keep their built-in prices.
    pub fn load(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let json = text::decode(&name, &settings::read_at_most(path, MAX_FILE)?)?;
        let calculator = Calculator::from_json(json).map_err(|error| {
            Error::invalid(format!("{name} is not a list of prices: {}", text::one_line(&error.to_string(), 200)))
                .with_hint(format!("the newest list is {}", genai_prices::REMOTE_DATA_URL))
        })?;
        Ok(Self(Some(Arc::new(calculator))))
    }

    pub(super) fn is_loaded(&self) -> bool {
        self.0.is_some()
    }

    /// Looks a model up in the loaded list, and then in the built-in list. A model without a `provider` is found only
    /// if `base_url` is the address of a listed provider.
    pub(super) fn look_up(&self, model: &str, provider: Option<&str>, base_url: Option<&str>) -> Option<ListedModel> {
        let address = match (provider, base_url) {
            (Some(_), _) => None,
            (None, Some(url)) if url.starts_with("https:") => Some(url),
            (None, _) => return None,
        };
        let find = |calculator| look_up_in(calculator, model, provider, address);
        let mut listed = self.0.as_deref().and_then(find).or_else(|| find(Calculator::bundled()))?;
        if Family::of(model).needs_cache_marks() {
            listed.prices = listed.prices.with_usual_cache_writes();
        }
        Some(listed)
    }
}

fn look_up_in(
    calculator: &Calculator,
    model: &str,
    provider: Option<&str>,
    address: Option<&str>,
) -> Option<ListedModel> {
    let provider = calculator.find_provider(provider, address).ok()??;
    // Where prices follow the time of day, the most expensive hour's are taken, so that no budget is exceeded.
    let now = SystemTime::now();
    let probes = (0..24).map(|hour| Probe {
        calculator,
        model,
        provider: provider.id(),
        time: now + Duration::from_secs(hour * 3600),
    });
    let sample = [(UsageKey::INPUT_TOKENS, 1000), (UsageKey::OUTPUT_TOKENS, 1000)];
    let priced = probes.filter_map(|probe| Some((probe.calculate(&sample)?, probe)));
    let (found, probe) = priced.max_by(|(a, _), (b, _)| a.total_price.total_cmp(&b.total_price))?;
    let entry = provider.models().find(|entry| entry.id() == found.model_id);
    let context_window = entry.and_then(|entry| entry.context_window());
    // An entry that lists no rate at all is not a promise that the model is free.
    let is_priced = found.total_price > 0.0 || model.ends_with(":free");
    if !is_priced {
        return None;
    }
    Some(ListedModel { prices: probe.tiers()?, context_window })
}

impl Probe<'_> {
    fn calculate(&self, counts: &[(UsageKey, u64)]) -> Option<PriceCalculation> {
        let usage = counts.iter().map(|(key, count)| (key.clone(), *count as f64)).collect();
        let request = PriceRequest::new(self.model, &usage).with_provider_id(self.provider).with_timestamp(self.time);
        self.calculator.calculate(&request).ok()
    }

    /// Returns the rates for a prompt of `input` tokens.
    fn rates(&self, input: u64) -> Option<Rates> {
        const OUTPUT: u64 = 1000;
        let dollars_per_call = self.calculate(&[])?.total_price;
        let total = |more: &[(UsageKey, u64)]| {
            Some(self.calculate(&[&[(UsageKey::INPUT_TOKENS, input)], more].concat())?.total_price - dollars_per_call)
        };
        let rate = |dollars: f64, tokens: u64| (dollars * MILLION / tokens as f64 * MILLION).round() / MILLION;
        let plain = total(&[])?;
        let output = (UsageKey::OUTPUT_TOKENS, OUTPUT);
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

    /// Returns the rates of each tier, from short prompts to the longest.
    fn tiers(&self) -> Option<Prices> {
        const MAX_TIERS: usize = 8;
        let last = self.rates(LONGEST_PROMPT)?;
        let mut start = 1000;
        let mut current = self.rates(start)?;
        let mut tiers = vec![current];
        while current != last && tiers.len() < MAX_TIERS {
            start = self.start_of_next_tier(start, current)?;
            current = self.rates(start)?;
            tiers.push(Rates { from_input_tokens: start, ..current });
        }
        Some(Prices(tiers))
    }

    /// Bisects for the shortest prompt with other rates than `current`, which are the rates at the length `within`.
    fn start_of_next_tier(&self, mut within: u64, current: Rates) -> Option<u64> {
        let mut beyond = LONGEST_PROMPT;
        while within + 1 < beyond {
            let middle = within.midpoint(beyond);
            if self.rates(middle)? == current {
                within = middle;
            } else {
                beyond = middle;
            }
        }
        Some(beyond)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Usage;

    #[test]
    fn pinned_rates_give_the_totals_of_the_price_list_and_never_more_than_is_reserved() {
        let (calculator, mut tiered) = (Calculator::bundled(), 0);
        for provider in ["openai", "anthropic", "google"] {
            for model in calculator.find_provider(Some(provider), None).unwrap().unwrap().models() {
                let Some(ListedModel { prices, .. }) = look_up_in(calculator, model.id(), Some(provider), None) else {
                    continue;
                };
                tiered += usize::from(prices.0.len() > 1);
                let probe = Probe {
                    calculator,
                    model: model.id(),
                    provider,
                    time: SystemTime::now() + Duration::from_secs(23 * 3600),
                };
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
                    assert!(ours <= prices.max_cost(input, 900));
                }
            }
        }
        assert!(tiered > 0);
    }
}
