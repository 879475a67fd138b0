//! The five formats in which models are served. Each has a file that writes its requests and reads its answers.
//!
//! A streamed answer is put together into the body that the server would have sent whole, so there is one reader.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use reqwest::Url;
use serde_json::Value;

use super::features::Features;
pub(crate) use super::provider::Wire;
use super::server_error::is_error;
use super::{Ending, ExpectedReply, ModelSpec, Money, Prompt, ToolCall, Usage};

/// The cap on a count of tokens, which keeps sums far from overflow whatever a server claims.
const MAX_COUNT: u64 = 1 << 32;
/// The most blocks or tool calls that are kept of one answer. They are bounded because each event of a stream searches
/// them.
const MAX_PARTS: usize = 1024;

/// All that a request is made from.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub spec: &'a ModelSpec,
    pub prompt: &'a Prompt,
    pub features: &'a Features,
    pub seed: u64,
}

/// What a server's body says, in the same form for every format. The client makes a `Reply` of it.
#[derive(Default)]
pub(crate) struct Answer {
    pub text: String,
    /// Thoughts that the server has set apart from the text.
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
    pub ending: Ending,
    pub usage: Option<Usage>,
    pub cost: Option<Money>,
    /// Whether the server refused the prompt before the model saw it, and so bills nothing.
    pub was_not_run: bool,
}

/// How much of its answer a stream has delivered.
#[derive(Clone, Copy, PartialEq, PartialOrd, Ord, Eq)]
pub(crate) enum Progress {
    Partial,
    /// The reply is whole, but its usage may follow.
    Whole,
    /// Nothing more will come.
    Ended,
}

impl Wire {
    pub(super) fn url(self, root: &Url, query: Query<'_>) -> Url {
        let mut url = root.clone();
        let method = if query.features.streams { "streamGenerateContent" } else { "generateContent" };
        let gemini_call = format!("{}:{method}", query.model().trim_start_matches("models/"));
        let segments: &[&str] = match self {
            Self::ChatCompletions => &["chat", "completions"],
            Self::Responses => &["responses"],
            Self::Anthropic => &["messages"],
            Self::Gemini => &["models", &gemini_call],
            Self::Ollama => &["api", "chat"],
        };
        url.path_segments_mut().expect("an HTTP address has a path").pop_if_empty().extend(segments);
        if self == Self::Gemini && query.features.streams {
            url.set_query(Some("alt=sse"));
        }
        url
    }

    pub(super) fn headers(self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let mut headers = Vec::from_iter(key.map(|key| match self {
            Self::Anthropic => ("x-api-key", key.to_owned()),
            Self::Gemini => ("x-goog-api-key", key.to_owned()),
            Self::ChatCompletions | Self::Responses | Self::Ollama => ("authorization", format!("Bearer {key}")),
        }));
        if self == Self::Anthropic {
            headers.push(("anthropic-version", "2023-06-01".into()));
        }
        headers
    }

    pub(super) fn request(self, query: Query<'_>) -> Value {
        match self {
            Self::ChatCompletions => chat::request(query),
            Self::Responses => responses::request(query),
            Self::Anthropic => anthropic::request(query),
            Self::Gemini => gemini::request(query),
            Self::Ollama => ollama::request(query),
        }
    }

    /// Adds one event of a stream to the body so far, which starts as null.
    pub fn absorb(self, body: &mut Value, event: &Value) -> Progress {
        if is_error(&event["error"]) {
            body["error"] = event["error"].clone();
            return Progress::Ended;
        }
        match self {
            Self::ChatCompletions => chat::absorb(body, event),
            Self::Responses => responses::absorb(body, event),
            Self::Anthropic => anthropic::absorb(body, event),
            Self::Gemini => gemini::absorb(body, event),
            Self::Ollama => ollama::absorb(body, event),
        }
    }

    /// Reads a whole body. Returns `None` if the body is not an answer in this format.
    pub fn read(self, body: &Value) -> Option<Answer> {
        match self {
            Self::ChatCompletions => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Anthropic => anthropic::read(body),
            Self::Gemini => gemini::read(body),
            Self::Ollama => ollama::read(body),
        }
    }
}

impl Query<'_> {
    fn model(&self) -> &str {
        self.spec.name_at_provider()
    }

    fn output_cap(&self) -> u64 {
        self.features.output_cap(self.prompt.max_output_tokens)
    }

    fn schema(&self) -> Option<&Value> {
        match &self.prompt.expected {
            ExpectedReply::Json(schema) if self.features.sends_schema => Some(schema),
            _ => None,
        }
    }

    /// Returns the seed to send, if any. It is cut to 31 bits, since some servers take no more.
    fn seed(&self) -> Option<u64> {
        self.features.sends_seed.then_some(self.seed >> 33)
    }

    /// Whether the server is to cache the prompt up to and including this message.
    fn marks_cache_at(&self, index: usize) -> bool {
        self.features.marks_cache && self.prompt.is_sent_again_up_to(index)
    }
}

impl Answer {
    /// Returns the size of all that the model wrote.
    pub fn bytes(&self) -> usize {
        let calls = self.calls.iter().map(|call| call.name.len() + call.arguments.to_string().len());
        self.text.len() + self.reasoning.len() + calls.sum::<usize>()
    }

    /// Makes the answer a refusal with these words, unless `refusal` is empty.
    fn with_refusal(self, refusal: &str) -> Self {
        if refusal.is_empty() { self } else { Self { text: refusal.into(), ending: Ending::Refused, ..self } }
    }
}

/// Returns the items of a list, or nothing for any other value.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Joins the texts that the parts have under `key`.
fn joined<'a>(parts: impl Iterator<Item = &'a Value>, key: &str) -> String {
    parts.map(|part| text_of(&part[key])).collect()
}

/// Reads a count of tokens. A missing count is 0.
fn count(number: &Value) -> u64 {
    number.as_u64().unwrap_or(0).min(MAX_COUNT)
}

/// Adds a piece of a stream to a text, which may not exist yet.
fn append(whole: &mut Value, piece: &str) {
    match whole {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}

/// Returns a value of a body that is being put together as a list. Any other value is first replaced by an empty list.
fn list_at(value: &mut Value) -> &mut Vec<Value> {
    if !value.is_array() {
        *value = Value::Array(Vec::new());
    }
    value.as_array_mut().expect("it has just been made a list")
}

fn push_part(list: &mut Vec<Value>, part: Value) {
    if list.len() < MAX_PARTS {
        list.push(part);
    }
}

/// Reads a tool call, whose arguments come as an object or as the JSON text of an object.
fn tool_call(name: &Value, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| arguments.clone()),
        other => other.clone(),
    };
    ToolCall { name: text_of(name).into(), arguments }
}

/// Reads why a reply ended. Reasons are an open set: an unknown reason counts as complete, so that the reply's text
/// decides.
fn ending(reason: &Value) -> Ending {
    match text_of(reason).to_lowercase().as_str() {
        "length" | "max_tokens" | "max_output_tokens" | "model_length" => Ending::CutOff,
        "model_context_window_exceeded" | "continuation" => Ending::CutOff,
        "content_filter" | "refusal" | "safety" | "recitation" | "blocklist" | "prohibited_content" | "spii" => {
            Ending::Refused
        }
        "schema_enforcement_failed" | "malformed_function_call" | "unexpected_tool_call" | "too_many_tool_calls" => {
            Ending::Malformed
        }
        _ => Ending::Complete,
    }
}

/// Reads the usage of either of OpenAI's interfaces. Both count alike, but have their own keys for `input` and
/// `output`.
fn openai_usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    if !usage[input].is_u64() || !usage[output].is_u64() {
        return None;
    }
    let input_details = &usage[format!("{input}_details")];
    let output_details = &usage[format!("{output}_details")];
    Some(Usage {
        input: count(&usage[input]),
        // Gateways to other providers use the second key of each pair.
        cache_read: count(&input_details["cached_tokens"]).max(count(&usage["cache_read_input_tokens"])),
        cache_write: count(&input_details["cache_write_tokens"]).max(count(&usage["cache_creation_input_tokens"])),
        // Some servers count reasoning in the total alone.
        output: count(&usage[output]).max(count(&usage["total_tokens"]).saturating_sub(count(&usage[input]))),
        reasoning: count(&output_details["reasoning_tokens"]),
        estimated: false,
    })
}

/// Returns the dollars that a gateway such as OpenRouter reports beside the tokens.
fn reported_cost(usage: &Value) -> Option<Money> {
    const MAX_DOLLARS: f64 = 1e6;
    let mut dollars = usage["cost"].as_f64()?;
    // With the user's own key for the provider, `cost` is only the gateway's fee.
    if usage["is_byok"] == true {
        dollars += usage["cost_details"]["upstream_inference_cost"].as_f64()?;
    }
    // Proxies report 0 for a model whose price they do not know.
    (dollars > 0.0).then(|| Money::from_dollars(dollars.min(MAX_DOLLARS)))
}
