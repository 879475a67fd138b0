//! Language models: one call at a time, what it used and cost, and when a failed one is worth repeating.

mod backoff;
mod client;
mod endpoint;
mod failure;
mod prices;
mod spec;
pub(crate) mod wire;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use backoff::Backoff;
pub(crate) use client::Client;
#[cfg(feature = "cluster")]
pub(crate) use client::install_tls_provider;
pub(crate) use prices::{Money, PriceOverride, Prices};
use serde::{Deserialize, Serialize};
pub(crate) use spec::{EFFORTS, ModelOptions, ModelSpec};

use crate::common::Error;

/// Covers the chat template's own tokens.
const TOKENS_PER_MESSAGE: u64 = 64;
const TYPICAL_BYTES_PER_TOKEN: u64 = 4;

pub(crate) trait Model: Sync {
    /// Makes one request, and never repeats it.
    fn call(&self, prompt: &Prompt, seed: u64) -> Result<Reply, CallError>;
}

pub(crate) struct Prompt {
    /// The first is the system's.
    pub messages: Vec<(Role, String)>,
    /// All but the last message are likely to be sent again, and so worth caching.
    pub is_growing: bool,
    /// The JSON schema that the reply should fit.
    pub reply_schema: Option<Arc<serde_json::Value>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    System,
    User,
    Assistant,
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

/// In tokens, counted the same way for every provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// Those read from or written to a cache included.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
    pub reasoning: u64,
    /// The server reported none.
    pub estimated: bool,
}

pub(crate) struct CallError {
    pub error: Error,
    pub retry: Retry,
    /// The server may have done the work, although no reply came.
    pub may_be_billed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Retry {
    Never,
    /// Only with a shorter prompt.
    Shorter,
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

    pub fn add(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
        self.reasoning += other.reasoning;
        self.estimated |= other.estimated;
    }
}

impl Prompt {
    pub fn bytes(&self) -> u64 {
        self.messages.iter().map(|(_, text)| text.len() as u64).sum()
    }

    /// No tokenizer makes more than a token of a byte. Some servers add the schema to the prompt.
    ///
    /// `counted` is the server's count for a prompt that had all of these messages but the last three.
    pub fn most_tokens(&self, counted: Option<u64>) -> u64 {
        let most = |messages: &[(Role, String)]| -> u64 {
            messages.iter().map(|(_, text)| text.len() as u64 + TOKENS_PER_MESSAGE).sum()
        };
        let (earlier, latest) = self.messages.split_at(self.messages.len().saturating_sub(3));
        let schema_bytes = self.reply_schema.as_ref().map_or(0, |schema| schema.to_string().len() as u64);
        most(earlier).min(counted.unwrap_or(u64::MAX)) + most(latest) + schema_bytes
    }

    pub fn estimated_tokens(&self) -> u64 {
        self.bytes().div_ceil(TYPICAL_BYTES_PER_TOKEN)
    }
}
