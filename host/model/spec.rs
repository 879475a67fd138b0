//! A model as the user named it, with all that a run pins about it.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::family::Family;
use super::provider::{PROVIDERS, Provider};
use super::{Effort, Money, PriceList, PriceOverride, Prices, Usage, base_url};
use crate::common::{Error, Result, text};

/// The cap on the output of a model that is not known to think. A local server's window may hold little more.
pub(crate) const SMALL_OUTPUT_CAP: u64 = 8192;
/// The cap on the output of a model that may think, since thinking counts as output.
const OUTPUT_CAP_WHEN_THINKING: u64 = 32_000;
pub(super) const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;
const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How long a stream may be silent. This is long, since some providers send nothing while their models think.
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// How a model is asked to reply. Either form is understood, whichever was asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ReplyForm {
    /// The provider's native tool calls
    Tools,
    /// One JSON object in the text of the reply
    Json,
}

/// What the user says about all of a run's models.
#[derive(Clone, Default)]
pub(crate) struct ModelOptions {
    pub name: Option<String>,
    /// Whether the model called `name` is an object of the caller's.
    pub is_object: bool,
    pub base_url: Option<String>,
    pub max_output_tokens: Option<u64>,
    pub reasoning_effort: Option<Effort>,
    pub reply_form: Option<ReplyForm>,
    pub context_window: Option<u64>,
    pub request_timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub prices: Vec<PriceOverride>,
    pub price_list: PriceList,
}

/// One model, with all that a run pins about it. A spec holds no secret, so it is journalled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ModelSpec {
    pub name: String,
    pub base_url: Option<String>,
    pub max_output_tokens: u64,
    /// Whether the run may choose another cap on output, which it may if the user gave no cap.
    #[serde(default)]
    pub is_cap_adjustable: bool,
    pub reasoning_effort: Option<Effort>,
    #[serde(default = "json_form")]
    pub reply_form: ReplyForm,
    pub context_window: u64,
    pub timeout_seconds: f64,
    #[serde(default = "default_idle_seconds")]
    pub idle_timeout_seconds: f64,
    pub prices: Option<Prices>,
    /// Whether the model came with someone else's run. Such a model is never called: the user must name a model in its
    /// place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_received: bool,
    /// Whether the model is a Python object, and has no server.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_object: bool,
}

/// The reply form of a journal that names none.
fn json_form() -> ReplyForm {
    ReplyForm::Json
}

fn default_idle_seconds() -> f64 {
    DEFAULT_IDLE_TIMEOUT.as_secs_f64()
}

impl ReplyForm {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Tools => Self::Json,
            Self::Json => Self::Tools,
        }
    }
}

impl Display for ReplyForm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Tools => "tool calls",
            Self::Json => "a JSON reply",
        })
    }
}

impl ModelOptions {
    /// Returns the models that a policy names, or else the model that the options name. A run of the tuner has no
    /// model.
    pub fn specs(&self, of_policy: &[String]) -> Result<Vec<ModelSpec>> {
        let names = if of_policy.is_empty() { self.name.as_slice() } else { of_policy };
        let needs_model = self.base_url.is_some()
            || self.reasoning_effort.is_some()
            || self.reply_form.is_some()
            || !self.prices.is_empty();
        if names.is_empty() && needs_model {
            return Err(
                Error::invalid("options for a model are given, but no model").with_hint("name one with --model")
            );
        }
        self.check_prices(names)?;
        let spec = |name: &String| {
            // Otherwise a provider's key would go to the server that was meant for another model.
            let is_at_base_url = self.name.as_ref() == Some(name) || Provider::named_in(name).is_none();
            let base_url = if is_at_base_url { self.base_url.as_deref() } else { None };
            ModelSpec::new(name, base_url, self)
        };
        names.iter().map(spec).collect()
    }

    /// Refuses a price that is no amount, or is for a model that is not in use and so is probably misspelt.
    pub fn check_prices(&self, in_use: &[String]) -> Result<()> {
        if !self.prices.iter().all(PriceOverride::has_valid_rates) {
            return Err(Error::invalid("a price must be a number of dollars, from 0 up"));
        }
        let is_used = |name: &&String| in_use.contains(name) || self.name.as_ref() == Some(name);
        match self.prices.iter().filter_map(|price| price.model.as_ref()).find(|name| !is_used(name)) {
            Some(stray) => Err(Error::invalid(format!("--price names `{stray}`, which this run does not use"))),
            None => Ok(()),
        }
    }

    pub fn request_timeout_seconds(&self) -> f64 {
        self.request_timeout.unwrap_or(DEFAULT_REQUEST_TIMEOUT).as_secs_f64()
    }

    /// Returns the last of the user's prices that applies to this model.
    fn own_prices(&self, name: &str) -> Option<Prices> {
        let applies = |price: &&PriceOverride| price.model.as_ref().is_none_or(|only| only.eq_ignore_ascii_case(name));
        self.prices.iter().rfind(applies).map(PriceOverride::prices)
    }
}

impl ModelSpec {
    /// Checks a model's name and address, and fills in what the options leave open from the price list and the
    /// defaults.
    pub fn new(name: &str, base_url: Option<&str>, options: &ModelOptions) -> Result<Self> {
        let is_object = options.is_object && options.name.as_deref() == Some(name);
        let name = match name.split_once('/') {
            // On a server of one's own, the first part may belong to the model's name.
            Some((prefix, model)) if base_url.is_none() => format!("{}/{model}", prefix.to_lowercase()),
            _ => name.to_owned(),
        };
        if Provider::named_in(&name).is_none() && base_url.is_none() && !is_object {
            let prefixes = PROVIDERS.each_ref().map(|provider| format!("{}/", provider.prefix)).join(", ");
            let hint = format!("start its name with one of {prefixes}, or give a server with --base-url");
            return Err(Error::invalid(format!("it is not clear where `{name}` is served")).with_hint(hint));
        }
        let (provider, model) = Provider::of(&name);
        if model.trim().is_empty() {
            return Err(Error::invalid(format!("`{name}` names no model")));
        }
        if let Some(url) = base_url {
            base_url::parse(url)?;
        }
        let listed = if is_object { None } else { options.price_list.look_up(model, provider.price_list, base_url) };
        let listed_window = listed.as_ref().and_then(|listed| listed.context_window);
        let asks_for_thought = options.reasoning_effort >= Some(Effort::Medium);
        let may_think = provider.is_hosted() || Family::of(model).thinks_by_default() || asks_for_thought;
        let default_cap = if may_think { OUTPUT_CAP_WHEN_THINKING } else { SMALL_OUTPUT_CAP };
        let default_form = if provider.prefix.is_empty() { ReplyForm::Json } else { ReplyForm::Tools };
        Ok(Self {
            base_url: base_url.map(String::from),
            max_output_tokens: options.max_output_tokens.unwrap_or(default_cap),
            is_cap_adjustable: options.max_output_tokens.is_none(),
            reasoning_effort: options.reasoning_effort,
            reply_form: options.reply_form.unwrap_or(default_form),
            context_window: options.context_window.or(listed_window).unwrap_or(DEFAULT_CONTEXT_WINDOW),
            timeout_seconds: options.request_timeout_seconds(),
            idle_timeout_seconds: options.idle_timeout.map_or_else(default_idle_seconds, |time| time.as_secs_f64()),
            prices: options.own_prices(&name).or(listed.map(|listed| listed.prices)),
            is_received: false,
            is_object,
            name,
        })
    }

    /// Returns this model with those options that change what it is asked or what it costs. If the options name another
    /// model, returns that model.
    pub fn changed_by(&self, options: &ModelOptions) -> Result<Self> {
        if self.is_received {
            // Not even the prices are kept, since a budget in dollars rests on them.
            let name = options.name.as_ref().ok_or_else(|| self.refusal_as_received())?;
            return Self::new(name, options.base_url.as_deref(), options);
        }
        if let Some(name) = &options.name
            && (*name != self.name || options.is_object != self.is_object)
        {
            return self.replaced_by(name, options);
        }

        let mut prices = options.own_prices(&self.name);
        if prices.is_none() && options.price_list.is_loaded() {
            let listed = options.price_list.look_up(
                self.name_at_provider(),
                self.provider().price_list,
                self.base_url.as_deref(),
            );
            prices = listed.map(|listed| listed.prices);
        }
        Ok(Self {
            max_output_tokens: options.max_output_tokens.unwrap_or(self.max_output_tokens),
            is_cap_adjustable: self.is_cap_adjustable && options.max_output_tokens.is_none(),
            reasoning_effort: options.reasoning_effort.or(self.reasoning_effort),
            reply_form: options.reply_form.unwrap_or(self.reply_form),
            context_window: options.context_window.unwrap_or(self.context_window),
            prices: prices.or(self.prices.clone()),
            ..self.clone()
        })
    }

    /// Returns the error for an attempt to call a model that came with someone else's run.
    pub(super) fn refusal_as_received(&self) -> Error {
        let name = text::one_line(&self.name, 80);
        Error::invalid(format!("the run was unpacked from a file, so its model, {name}, was someone else's choice"))
            .with_hint("name the one to go on with: --model NAME, and --base-url URL for a server of your own")
    }

    /// Returns another model, which keeps the effort, the cap and the time-outs that the user gave for this model.
    fn replaced_by(&self, name: &str, options: &ModelOptions) -> Result<Self> {
        // One provider's key must not go to the server that was meant for another.
        let (new_provider, _) = Provider::of(name);
        let stays_on_server = new_provider.prefix == self.provider().prefix && !options.is_object;
        let old_base_url = if stays_on_server { self.base_url.as_deref() } else { None };
        let given_cap = if self.is_cap_adjustable { None } else { Some(self.max_output_tokens) };
        let options = ModelOptions {
            max_output_tokens: options.max_output_tokens.or(given_cap),
            reasoning_effort: options.reasoning_effort.or(self.reasoning_effort),
            ..options.clone()
        };
        Ok(Self {
            timeout_seconds: self.timeout_seconds,
            idle_timeout_seconds: self.idle_timeout_seconds,
            ..Self::new(name, options.base_url.as_deref().or(old_base_url), &options)?
        })
    }

    /// Returns this model with those options that change only how its server is reached.
    pub fn reconnected(&self, options: &ModelOptions) -> Self {
        let mut spec = self.clone();
        if spec.base_url.is_some() && options.base_url.is_some() {
            spec.base_url.clone_from(&options.base_url);
        }
        if let Some(time) = options.request_timeout {
            spec.timeout_seconds = time.as_secs_f64();
        }
        if let Some(time) = options.idle_timeout {
            spec.idle_timeout_seconds = time.as_secs_f64();
        }
        spec
    }

    pub(super) fn provider(&self) -> &'static Provider {
        Provider::of(&self.name).0
    }

    /// Returns the provider's own name for the model, which lacks our prefix.
    pub(super) fn name_at_provider(&self) -> &str {
        Provider::of(&self.name).1
    }

    pub(super) fn family(&self) -> Family {
        Family::of(self.name_at_provider())
    }

    /// Whether the model's structured output cannot express an object with free keys, such as a merge patch.
    pub fn needs_closed_schema(&self) -> bool {
        self.provider().is_hosted()
    }

    /// Whether the model may think before it replies. Such a model may refuse, and bill, a request to write its
    /// thoughts out.
    pub fn may_think(&self) -> bool {
        self.provider().is_hosted() || self.family().thinks_by_default() || self.reasoning_effort > Some(Effort::None)
    }

    /// Returns the effort that the model is asked for: the nearest to the user's that its family has.
    pub fn usable_effort(&self) -> Option<Effort> {
        let levels = self.family().efforts();
        self.reasoning_effort.map(|effort| effort.clamp(*levels.start(), *levels.end()))
    }

    /// Returns what this usage costs. A model without a price counts as free, which is why it cannot have a budget in
    /// dollars.
    pub fn cost(&self, usage: &Usage) -> Money {
        self.prices.as_ref().map_or(Money(0), |prices| prices.cost(usage))
    }

    /// Returns the most that a call of this size can cost, whatever is cached.
    pub fn max_cost(&self, input_tokens: u64, output_tokens: u64) -> Money {
        self.prices.as_ref().map_or(Money(0), |prices| prices.max_cost(input_tokens, output_tokens))
    }
}
