//! A model as the user named it, with all that a run pins about it.

use serde::{Deserialize, Serialize};

use super::prices::{self, Money, PriceOverride, Prices};
use super::wire::Wire;
use super::{Usage, endpoint};
use crate::common::{Error, Result};

pub(crate) const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
const DEFAULT_OUTPUT_TOKENS: u64 = 8192;
/// Reasoning counts as output, and some providers refuse a cap below what they may spend on it.
const DEFAULT_OUTPUT_TOKENS_WHEN_REASONING: u64 = 32_000;
const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;

pub(super) struct Provider {
    pub prefix: &'static str,
    pub wire: Wire,
    pub root: &'static str,
    pub key_variable: Option<&'static str>,
    /// Its name in genai-prices.
    price_list: Option<&'static str>,
    /// Its structured output cannot express an object with free keys, such as a merge patch.
    pub needs_closed_schema: bool,
}

const fn hosted(
    prefix: &'static str,
    wire: Wire,
    root: &'static str,
    key: &'static str,
    list: &'static str,
) -> Provider {
    Provider { prefix, wire, root, key_variable: Some(key), price_list: Some(list), needs_closed_schema: true }
}

static PROVIDERS: [Provider; 6] = [
    hosted("openai", Wire::ChatCompletions, "https://api.openai.com/v1", "OPENAI_API_KEY", "openai"),
    hosted("openai-responses", Wire::Responses, "https://api.openai.com/v1", "OPENAI_API_KEY", "openai"),
    hosted("anthropic", Wire::Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic"),
    hosted("gemini", Wire::Gemini, "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "google"),
    hosted("openrouter", Wire::ChatCompletions, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"),
    // Through genai, only this of Ollama's two interfaces can be given a schema.
    Provider { prefix: "ollama", root: "http://localhost:11434/v1", ..COMPATIBLE },
];

const COMPATIBLE: Provider = Provider {
    prefix: "",
    wire: Wire::ChatCompletions,
    root: "",
    key_variable: None,
    price_list: None,
    needs_closed_schema: false,
};

/// What the user says about all of a run's models.
#[derive(Clone, Serialize)]
pub(crate) struct ModelOptions {
    pub max_output_tokens: Option<u64>,
    pub reasoning_effort: Option<String>,
    pub context_window: Option<u64>,
    pub timeout_seconds: f64,
    pub prices: Vec<PriceOverride>,
}

/// It holds no secret, so it is journalled.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ModelSpec {
    pub name: String,
    pub base_url: Option<String>,
    pub max_output_tokens: u64,
    pub reasoning_effort: Option<String>,
    pub context_window: u64,
    pub timeout_seconds: f64,
    pub prices: Option<Prices>,
}

fn split_name(name: &str) -> Option<(&'static Provider, &str)> {
    let (prefix, model) = name.split_once('/')?;
    PROVIDERS.iter().find(|provider| provider.prefix == prefix).map(|provider| (provider, model))
}

/// The prefix is for a server's own name that starts like a provider's, as `openai/gpt-oss-120b` does.
fn compatible(name: &str) -> (&'static Provider, &str) {
    (&COMPATIBLE, name.strip_prefix("compatible/").unwrap_or(name))
}

impl ModelSpec {
    pub fn names_provider(name: &str) -> bool {
        split_name(name).is_some()
    }

    pub fn new(name: &str, base_url: Option<&str>, options: &ModelOptions) -> Result<Self> {
        let Some((provider, model)) = split_name(name).or(base_url.map(|_| compatible(name))) else {
            let prefixes = PROVIDERS.each_ref().map(|provider| format!("{}/", provider.prefix)).join(", ");
            let hint = format!("start its name with one of {prefixes}, or give a server with --base-url");
            return Err(Error::invalid(format!("it is not clear where `{name}` is served")).with_hint(hint));
        };
        if model.trim().is_empty() {
            return Err(Error::invalid(format!("`{name}` names no model")));
        }
        base_url.map(endpoint::parse_root).transpose()?;
        let listed = prices::look_up(model, provider.price_list, base_url);
        let own_price = options.prices.iter().rev().find(|price| price.model.as_ref().is_none_or(|only| only == name));
        let reasons = options.reasoning_effort.as_ref().is_some_and(|effort| !EFFORTS[..3].contains(&effort.as_str()));
        let default_output = if reasons { DEFAULT_OUTPUT_TOKENS_WHEN_REASONING } else { DEFAULT_OUTPUT_TOKENS };
        let listed_window = listed.as_ref().and_then(|listed| listed.context_window);
        Ok(Self {
            name: name.into(),
            base_url: base_url.map(String::from),
            max_output_tokens: options.max_output_tokens.unwrap_or(default_output),
            reasoning_effort: options.reasoning_effort.clone(),
            context_window: options.context_window.or(listed_window).unwrap_or(DEFAULT_CONTEXT_WINDOW),
            timeout_seconds: options.timeout_seconds,
            prices: own_price.map(|price| price.prices.clone()).or(listed.map(|listed| listed.prices)),
        })
    }

    /// Also returns the provider's own name for the model.
    pub(super) fn provider(&self) -> (&'static Provider, &str) {
        split_name(&self.name).unwrap_or_else(|| compatible(&self.name))
    }

    pub fn needs_closed_schema(&self) -> bool {
        self.provider().0.needs_closed_schema
    }

    /// A model without a price is counted as free, which is why it cannot have a budget in dollars.
    pub fn cost(&self, usage: &Usage) -> Money {
        self.prices.as_ref().map_or(Money(0), |prices| prices.cost(usage))
    }

    /// The most that a call can cost, whatever is cached.
    pub fn most_cost(&self, input_tokens: u64) -> Money {
        self.prices.as_ref().map_or(Money(0), |prices| prices.most_cost(input_tokens, self.max_output_tokens))
    }
}
