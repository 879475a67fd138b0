//! Why a call failed, and whether to make it again.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::{CallError, Retry};
use crate::common::{Error, text};

const CHECK_OPTIONS: &str = "check the model's name and options, and that --base-url ends in /v1";
const NO_CREDIT: [&str; 2] = ["insufficient_quota", "credit balance is too low"];
const TOO_LONG: [&str; 7] = [
    "context_length",
    "context_size",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "exceeds the maximum number of tokens",
];

/// An answer that says no.
pub(super) struct Refusal {
    pub status: u16,
    pub body: String,
    pub wait: Option<Duration>,
}

impl Refusal {
    /// A gateway that has begun to answer can report a failure only in the body.
    pub fn hidden_in(body: &Value) -> Option<Self> {
        const UNAVAILABLE: u16 = 503;
        let error = Some(&body["error"]).filter(|error| !error.is_null() && body["usage"].is_null())?;
        let status =
            error["code"].as_u64().filter(|code| (400..600).contains(code)).map_or(UNAVAILABLE, |code| code as u16);
        Some(Self { status, body: body.to_string(), wait: None })
    }

    pub fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.body.contains(word))
    }

    /// `adjust` changes what the next request is like, if it knows a way that may help.
    pub fn into_error(self, endpoint: &Endpoint, adjust: impl Fn(&Self) -> Option<Retry>) -> CallError {
        let parsed: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let stated = parsed["error"]["message"].as_str().or(parsed["error"].as_str()).unwrap_or(&self.body);
        let message = text::one_line(&endpoint.without_key(stated), 400);
        let error = Error::failed(format!("{} answered {}: {message}", endpoint.root, self.status));
        let check_key = format!("check the key in {}", endpoint.key_variable);
        let (retry, hint) = match self.status {
            401 | 403 => (Retry::Never, check_key.as_str()),
            400 if self.mentions(&["API_KEY_INVALID"]) => (Retry::Never, check_key.as_str()),
            _ if self.status == 402 || self.mentions(&NO_CREDIT) => (Retry::Never, "add credit to the account"),
            408 | 409 | 429 | 500.. => (Retry::Patiently { server_asks: self.wait }, "try again later"),
            _ if self.status == 413 || self.mentions(&TOO_LONG) => {
                (Retry::Shorter, "give the model a larger context window")
            }
            400 | 422 => (adjust(&self).unwrap_or(Retry::Never), CHECK_OPTIONS),
            _ => (Retry::Never, CHECK_OPTIONS),
        };
        CallError { error: error.with_hint(hint), retry, may_be_billed: false }
    }
}

/// A server that has never answered, and cannot be reached now, more likely has the wrong address than an outage.
pub(super) fn no_answer(endpoint: &Endpoint, cause: &reqwest::Error, has_answered: bool) -> CallError {
    let may_be_billed = !cause.is_connect() && !cause.is_builder();
    let root_cause = std::iter::successors(Some(cause as &dyn std::error::Error), |error| error.source()).last();
    let hint = if cause.is_timeout() && may_be_billed {
        "allow it longer with --request-timeout"
    } else {
        "check that the server is running and that its address is right"
    };
    let cause = root_cause.map(ToString::to_string).unwrap_or_default();
    CallError {
        error: Error::failed(format!("no reply from {}: {cause}", endpoint.root)).with_hint(hint),
        retry: if may_be_billed || has_answered { Retry::Patiently { server_asks: None } } else { Retry::Briefly },
        may_be_billed,
    }
}

pub(super) fn not_understood(endpoint: &Endpoint, body: &str, has_answered: bool) -> CallError {
    let body = text::one_line(&endpoint.without_key(body), 200);
    CallError {
        error: Error::failed(format!("{} did not answer with a model's reply: {body}", endpoint.root))
            .with_hint("check that --base-url names a server of the kind that the model's name says"),
        retry: if has_answered { Retry::Patiently { server_asks: None } } else { Retry::Briefly },
        may_be_billed: true,
    }
}

pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?;
        Some(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date);
    Duration::try_from_secs_f64(seconds?).ok()
}
