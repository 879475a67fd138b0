//! Language models: one call at a time, what it used and cost, and when a failed call is worth repeating.
//!
//! A [`ModelSpec`] says which model is meant. A [`Client`] sends it a [`Prompt`], and returns a [`Reply`] or a
//! [`CallError`]. The caller repeats a failed call, and asks a [`Backoff`] how long to wait.

mod backoff;
mod base_url;
mod client;
mod effort;
mod endpoint;
mod failure;
mod family;
mod features;
mod http;
mod object_client;
mod price_list;
mod prices;
mod provider;
mod server_client;
mod server_error;
mod spec;
mod usage_limit;
pub(crate) mod wire;

use std::sync::Arc;

pub(crate) use backoff::Backoff;
pub(crate) use client::Client;
pub use effort::Effort;
pub(crate) use endpoint::VariableLookup;
pub(crate) use failure::{CallError, Retry};
#[cfg(feature = "cluster")]
pub(crate) use http::install_tls_provider;
pub(crate) use price_list::PriceList;
pub(crate) use prices::{Money, PriceOverride, Prices};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use spec::ReplyForm;
pub(crate) use spec::{ModelOptions, ModelSpec, SMALL_OUTPUT_CAP};
pub(crate) use usage_limit::{UsageLimit, usage_limit_in};

/// An allowance for the tokens that a chat template adds to each message.
const TOKENS_PER_MESSAGE: u64 = 64;
/// An allowance for the instructions that a server adds to a prompt with tools.
const TOKENS_FOR_TOOL_USE: u64 = 1024;
const TYPICAL_BYTES_PER_TOKEN: u64 = 4;

/// All that one call sends to a model.
pub(crate) struct Prompt {
    /// The messages in order. The first is the system message.
    pub messages: Vec<(Role, String)>,
    /// Whether all but the last message are likely to be sent again, and so are worth caching.
    pub is_growing: bool,
    pub expected: ExpectedReply,
    pub max_output_tokens: u64,
}

/// The kind of reply that a prompt asks for.
#[derive(Clone)]
pub(crate) enum ExpectedReply {
    Text,
    /// An object that fits this JSON schema.
    Json(Arc<Value>),
    ToolCalls(Arc<[ToolSpec]>),
}

/// A tool as a model or an MCP client is told of it.
#[derive(Clone)]
pub(crate) struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    /// The JSON schema of the tool's arguments.
    pub parameters: Value,
    pub is_read_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    System,
    User,
    Assistant,
}

/// What a model has written in one call, and what the call used.
pub(crate) struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub ending: Ending,
    pub usage: Usage,
    /// What the server says that it has billed.
    pub reported_cost: Option<Money>,
}

pub(crate) struct ToolCall {
    pub name: String,
    /// An object, or else the text that the model wrote in place of one.
    pub arguments: Value,
}

/// How a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    #[default]
    Complete,
    /// The reply reached the cap on output, or another bound on its size.
    CutOff,
    Refused,
    /// The server found that the reply did not fit its schema, or could not read its tool call.
    Malformed,
}

/// The tokens that calls have used, counted the same way for every provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// The prompt's tokens, including those that were read from or written to a cache.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The reply's tokens, including the tokens of reasoning.
    pub output: u64,
    pub reasoning: u64,
    /// Whether the counts are our estimates, because the server reported none.
    pub estimated: bool,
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
    /// Returns the size of the prompt's messages.
    pub fn bytes(&self) -> u64 {
        self.messages.iter().map(|(_, text)| text.len() as u64).sum()
    }

    /// Returns an upper bound on the prompt's tokens: no tokenizer makes more than one token of a byte.
    ///
    /// `counted` is the server's count for a prompt that had all of these messages but the last three.
    pub fn max_input_tokens(&self, counted: Option<u64>) -> u64 {
        let bound = |messages: &[(Role, String)]| -> u64 {
            messages.iter().map(|(_, text)| text.len() as u64 + TOKENS_PER_MESSAGE).sum()
        };
        let (earlier, latest) = self.messages.split_at(self.messages.len().saturating_sub(3));
        let definitions = match &self.expected {
            ExpectedReply::Text => 0,
            // Some servers add the schema to the prompt.
            ExpectedReply::Json(schema) => schema.to_string().len() as u64,
            ExpectedReply::ToolCalls(_) => self.tool_bytes() + TOKENS_FOR_TOOL_USE,
        };
        bound(earlier).min(counted.unwrap_or(u64::MAX)) + bound(latest) + definitions
    }

    pub fn estimated_tokens(&self) -> u64 {
        (self.bytes() + self.tool_bytes()).div_ceil(TYPICAL_BYTES_PER_TOKEN)
    }

    fn tool_bytes(&self) -> u64 {
        let size = |tool: &ToolSpec| tool.name.len() + tool.description.len() + tool.parameters.to_string().len();
        self.tools().iter().map(size).sum::<usize>() as u64
    }

    fn tools(&self) -> &[ToolSpec] {
        match &self.expected {
            ExpectedReply::ToolCalls(tools) => tools,
            ExpectedReply::Text | ExpectedReply::Json(_) => &[],
        }
    }

    /// Whether the prompt up to and including this message is likely to be sent again.
    fn is_sent_again_up_to(&self, index: usize) -> bool {
        // Not every provider can mark the model's own replies, so a history is marked at the user's message before.
        index == 0 || (self.is_growing && index + 3 == self.messages.len())
    }
}
