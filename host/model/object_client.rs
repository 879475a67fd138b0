//! Calls a model that is an object of the caller's.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{CallError, Ending, ExpectedReply, Money, Prompt, Reply, Retry, TYPICAL_BYTES_PER_TOKEN, ToolCall, Usage};
use crate::common::{Cancel, ErrorKind, Object, Slots};

pub(super) struct ObjectClient {
    object: Object,
    requests: Arc<Slots>,
    cancel: Cancel,
    has_answered: AtomicBool,
}

/// What the object's method `reply` returns.
#[derive(Deserialize)]
struct ObjectReply {
    text: String,
    /// Each tool's name, with its arguments.
    calls: Vec<(String, Value)>,
    ending: Ending,
    /// The prompt's tokens. If this count or `output_tokens` is left out, it is estimated.
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_tokens: u32,
    usd: Option<f64>,
}

impl ObjectClient {
    pub fn new(object: Object, requests: Arc<Slots>, cancel: Cancel) -> Self {
        Self { object, requests, cancel, has_answered: false.into() }
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Relaxed)
    }

    pub fn call(&self, prompt: &Prompt, seed: u64) -> Result<Reply, CallError> {
        let _slot = self.requests.take(&self.cancel).map_err(|error| CallError::unbilled(error, Retry::Never))?;
        let reply: ObjectReply = self.object.call("reply", request(prompt, seed), &self.cancel).map_err(|error| {
            // An object whose call was interrupted may still have paid a provider.
            CallError { may_be_billed: error.kind() == ErrorKind::Interrupted, error, retry: Retry::Never }
        })?;
        self.has_answered.store(true, Relaxed);
        Ok(Reply {
            usage: reply.usage(prompt),
            reported_cost: reply.usd.map(Money::from_dollars),
            calls: reply.calls.into_iter().map(|(name, arguments)| ToolCall { name, arguments }).collect(),
            text: reply.text,
            ending: reply.ending,
        })
    }
}

/// Returns the argument of the object's method `reply`.
fn request(prompt: &Prompt, seed: u64) -> Value {
    let schema = match &prompt.expected {
        ExpectedReply::Json(schema) => Some(schema.as_ref()),
        ExpectedReply::Text | ExpectedReply::ToolCalls(_) => None,
    };
    let tools = prompt
        .tools()
        .iter()
        .map(|tool| json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters}));
    json!({
        "messages": prompt.messages,
        "schema": schema,
        "tools": Value::from_iter(tools),
        "max_output_tokens": prompt.max_output_tokens,
        "seed": seed,
    })
}

impl ObjectReply {
    fn usage(&self, prompt: &Prompt) -> Usage {
        let call_bytes: usize = self.calls.iter().map(|(name, given)| name.len() + given.to_string().len()).sum();
        let estimated_output = ((self.text.len() + call_bytes) as u64).div_ceil(TYPICAL_BYTES_PER_TOKEN);
        Usage {
            input: self.input_tokens.map_or(prompt.estimated_tokens(), u64::from),
            output: self.output_tokens.map_or(estimated_output, u64::from),
            cache_read: self.cache_read_tokens.into(),
            estimated: self.input_tokens.is_none() || self.output_tokens.is_none(),
            ..Usage::default()
        }
    }
}
