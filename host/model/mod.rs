//! Language models: one call at a time, what it used, and when a failed one is worth repeating.

mod backoff;
mod chat_completions;
mod endpoint;

use std::time::Duration;

pub(crate) use backoff::Backoff;
pub(crate) use chat_completions::ChatCompletions;
pub(crate) use endpoint::{Endpoint, ModelSpec};
use serde::{Deserialize, Serialize};

use crate::common::Error;

/// Covers the chat template's own tokens.
const TOKENS_PER_MESSAGE: u64 = 64;
const TYPICAL_BYTES_PER_TOKEN: u64 = 4;

pub(crate) trait Model: Sync {
    /// Makes one request, and never repeats it.
    fn call(&self, prompt: &Prompt, seed: u64) -> Result<Reply, CallError>;

    /// The most tokens that a call can use.
    fn token_bound(&self, prompt: &Prompt) -> u64;
}

pub(crate) struct Prompt {
    pub messages: Vec<(Role, String)>,
    /// The JSON schema that the reply should fit.
    pub reply_schema: &'static serde_json::Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    System,
    User,
}

pub(crate) struct Reply {
    pub text: String,
    pub ending: Ending,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Complete,
    CutOff,
    Refused,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub input: u64,
    pub output: u64,
    /// The server reported none.
    pub estimated: bool,
}

pub(crate) struct CallError {
    pub error: Error,
    pub retry: Retry,
    /// The server may have done the work, although no reply came.
    pub may_be_billed: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Retry {
    Never,
    /// The next request will differ in a way that may help.
    Adjusted,
    /// The server has never answered, so the address is more likely wrong than the server busy.
    Briefly,
    Patiently {
        server_asks: Option<Duration>,
    },
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl Prompt {
    fn bytes(&self) -> u64 {
        self.messages.iter().map(|(_, text)| text.len() as u64).sum()
    }

    /// No tokenizer makes more than a token of a byte. Some servers add the schema to the prompt.
    fn input_bound(&self) -> u64 {
        self.bytes() + self.messages.len() as u64 * TOKENS_PER_MESSAGE + self.reply_schema.to_string().len() as u64
    }

    pub fn estimated_tokens(&self) -> u64 {
        self.bytes().div_ceil(TYPICAL_BYTES_PER_TOKEN)
    }
}
