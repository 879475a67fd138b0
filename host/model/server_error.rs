//! An error that a model's server has sent, and what it means. Servers share no codes, so their words are read.

use std::time::Duration;

use serde_json::Value;

use super::{Ending, UsageLimit, usage_limit_in};

const UNAVAILABLE: u16 = 503;
const MALFORMED_REPLY: [&str; 5] = [
    "json_validate_failed",
    "tool_use_failed",
    "output_parse_failed",
    "error parsing tool call",
    "failed to parse tool call",
];
const MODERATION_CODES: [&str; 4] = ["invalid_prompt", "content_filter", "content_policy", "cyber_policy"];
const MODERATION_WORDS: [&str; 2] = ["moderation", "was flagged"];
const NO_CREDIT: [&str; 2] = ["insufficient_quota", "credit balance is too low"];
const IN_FLIGHT: [&str; 3] = ["in-flight", "in flight", "in_flight"];
const NO_TOOLS: [&str; 5] =
    ["support tool", "--enable-auto-tool-choice", "tool calling", "tool use", "function calling"];
const TOO_LONG: [&str; 14] = [
    "context length",
    "context_length",
    "context size",
    "context_size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "maximum model length",
    "exceeds the maximum number of tokens",
    "input tokens exceed",
    "reduce the length",
    "request too large",
];

pub(super) struct ServerError {
    pub status: u16,
    /// The server's message, for the user.
    pub message: String,
    /// The message and its codes in lower case, to be searched. They leave out whatever the error quotes of a prompt or
    /// a reply.
    words: String,
    /// The reply that the server would not pass on.
    pub failed_reply: String,
    /// How long the server asks the client to wait.
    pub wait: Option<Duration>,
}

/// What a server's error means for the call.
#[derive(Debug, PartialEq)]
pub(super) enum ErrorCause {
    /// The request was sound, and this is how its reply ended.
    BadReply(Ending),
    UsageLimit(UsageLimit),
    WrongKey,
    NoCredit,
    RateLimit,
    /// A gateway gave up waiting for the model, which may have gone on.
    GatewayTimeout,
    Outage,
    /// The model or its server does not support tools.
    NoTools,
    /// The request does not fit the model's window, or the account's limit.
    TooLong,
    /// Something in the request is refused.
    BadRequest,
    /// There is no such model or address, or no other known cause.
    Other,
}

impl ServerError {
    /// Reads an error's body. `wait` is the wait that the headers ask for.
    pub fn new(status: u16, body: &Value, wait: Option<Duration>) -> Self {
        // Gemini may wrap its error in a list, and some servers have no `error` around theirs.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let message = message_of(error);
        Self {
            status,
            words: with_codes(&message, error).to_lowercase(),
            message,
            failed_reply: error["failed_generation"].as_str().unwrap_or_default().into(),
            wait: wait.or(retry_delay_of(error)),
        }
    }

    /// Finds an error in the body of an answer whose status is 200. A server that has begun to answer can report an
    /// error only there.
    pub fn hidden_in(body: &Value) -> Option<Self> {
        let choice = &body["choices"][0];
        let holder = [body, choice].into_iter().find(|holder| is_error(&holder["error"]));
        let Some(holder) = holder else {
            let has_failed = choice["finish_reason"] == "error";
            return has_failed.then(|| Self::new(UNAVAILABLE, &"the reply ended in an error".into(), None));
        };
        let error = &holder["error"];
        let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let status = match (code, error["type"].as_str().unwrap_or_default()) {
            (Some(code @ 400..600), _) => code as u16,
            (_, "invalid_request_error") => 400,
            (_, "authentication_error") => 401,
            (_, "rate_limit_error") => 429,
            _ => UNAVAILABLE,
        };
        Some(Self::new(status, holder, None))
    }

    /// Whether the error holds any of these `words`, which must be in lower case.
    pub fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.words.contains(word))
    }

    /// Returns the single words and numbers that the error is made of.
    pub fn terms(&self) -> impl Iterator<Item = &str> {
        self.words.split(|c: char| !c.is_alphanumeric() && c != '_')
    }

    pub fn cause(&self) -> ErrorCause {
        if self.mentions(&MALFORMED_REPLY) {
            let ran_out = self.failed_reply.starts_with("max completion tokens reached");
            return ErrorCause::BadReply(if ran_out { Ending::CutOff } else { Ending::Malformed });
        }
        // A moderation code counts under any status, since in a stream it comes without a status.
        if self.mentions(&MODERATION_CODES)
            || (self.mentions(&MODERATION_WORDS) && matches!(self.status, 400 | 403 | 422))
        {
            return ErrorCause::BadReply(Ending::Refused);
        }
        if let Some(limit) = usage_limit_in(&self.message, &jiff::Zoned::now()).filter(UsageLimit::has_end) {
            return ErrorCause::UsageLimit(limit);
        }
        match self.status {
            401 | 403 => ErrorCause::WrongKey,
            400 if self.mentions(&["api_key_invalid"]) => ErrorCause::WrongKey,
            402 if self.mentions(&IN_FLIGHT) => ErrorCause::RateLimit,
            402 => ErrorCause::NoCredit,
            _ if self.mentions(&NO_CREDIT) => ErrorCause::NoCredit,
            // One request that is above the limit for a whole minute will never pass.
            429 if self.mentions(&["request too large"]) => ErrorCause::TooLong,
            429 => ErrorCause::RateLimit,
            413 => ErrorCause::TooLong,
            _ if self.mentions(&TOO_LONG) => ErrorCause::TooLong,
            500 if self.mentions(&["tools param"]) => ErrorCause::NoTools,
            ..500 if self.mentions(&NO_TOOLS) && !self.mentions(&["tool_choice"]) => ErrorCause::NoTools,
            504 | 524 => ErrorCause::GatewayTimeout,
            408 | 409 | 500.. => ErrorCause::Outage,
            400 | 422 => ErrorCause::BadRequest,
            // OpenRouter's answer when no provider takes one of the request's parameters.
            404 if self.mentions(&["tool_choice", "requested parameters"]) => ErrorCause::BadRequest,
            _ => ErrorCause::Other,
        }
    }
}

fn message_of(error: &Value) -> String {
    let message = match error["message"].as_str().or(error.as_str()) {
        Some(stated) => stated.to_owned(),
        None => error.to_string(),
    };
    // OpenRouter's own message says only that the provider failed, and the provider's words are in `raw`.
    match &error["metadata"]["raw"] {
        Value::Null => message,
        Value::String(raw) => format!("{message}: {raw}"),
        raw => format!("{message}: {raw}"),
    }
}

/// Returns the message followed by each code that the error has, under whatever key its server uses.
fn with_codes(message: &str, error: &Value) -> String {
    let mut words = message.to_owned();
    let codes = [&error["code"], &error["type"], &error["param"], &error["metadata"]["reason"]];
    let reasons = details_of(error).iter().map(|detail| &detail["reason"]);
    for code in codes.into_iter().chain(reasons).filter_map(Value::as_str) {
        words = format!("{words} {code}");
    }
    if error["metadata"]["flagged_input"].is_string() {
        words += " moderation";
    }
    words
}

/// Returns the wait that Gemini asks for in an error's details, as in `"retryDelay": "7s"`.
fn retry_delay_of(error: &Value) -> Option<Duration> {
    let mut details = details_of(error).iter();
    let seconds = details.find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok())?;
    Duration::try_from_secs_f64(seconds).ok()
}

fn details_of(error: &Value) -> &[Value] {
    error["details"].as_array().map_or(&[], Vec::as_slice)
}

/// Whether the `error` of a body or an event says anything. Some servers send an empty one with every answer.
pub(super) fn is_error(error: &Value) -> bool {
    match error {
        Value::String(text) => !text.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn meaning(status: u16, body: Value) -> ErrorCause {
        ServerError::new(status, &body, None).cause()
    }

    #[test]
    fn each_servers_wording_of_a_prompt_that_is_too_long_is_known() {
        let nested = |message: &str| json!({"error": {"message": message}});
        let bodies = [
            ("vLLM", json!({"object": "error", "message": "This model's maximum context length is 4096 tokens."})),
            ("vLLM", nested("The decoder prompt (length 5000) is longer than the maximum model length of 4096.")),
            ("llama.cpp", nested("request (5000 tokens) exceeds the available context size (4096 tokens)")),
            ("LM Studio", json!({"error": "However, the model is loaded with context length of only 4096 tokens"})),
            ("Bedrock", json!({"message": "Input is too long for requested model."})),
            ("Gemini", json!([nested("The input token count (9) exceeds the maximum number of tokens allowed (8).")])),
            ("Groq", nested("Please reduce the length of the messages or completion.")),
            ("xAI", json!({"code": "Client specified an invalid argument", "error": "maximum prompt length is 8"})),
            ("Mistral", json!({"message": "too large for model with 8 maximum context length", "code": "3051"})),
            ("OpenAI", json!({"error": {"message": "Too much.", "code": "context_length_exceeded"}})),
            ("Anthropic", nested("prompt is too long: 9 tokens > 8 maximum")),
            (
                "OpenRouter",
                json!({"error": {"message": "Provider returned error", "metadata": {"raw": "Input is too long"}}}),
            ),
        ];
        for (server, body) in bodies {
            assert_eq!(meaning(400, body), ErrorCause::TooLong, "{server}");
        }
    }

    #[test]
    fn what_an_error_quotes_of_the_reply_does_not_decide_its_meaning() {
        let error = json!({"message": "Bad.", "failed_generation": "print('context length')"});
        assert_eq!(meaning(400, json!({"error": error})), ErrorCause::BadRequest);
    }

    #[test]
    fn an_outage_or_a_rate_limit_is_not_mistaken_for_what_its_words_mention() {
        for (status, message, expected) in [
            (503, "The moderation service is temporarily unavailable", ErrorCause::Outage),
            (500, "Internal error during function calling, please retry", ErrorCause::Outage),
            (429, "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000", ErrorCause::RateLimit),
            (429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 35000", ErrorCause::TooLong),
        ] {
            assert_eq!(meaning(status, json!({"error": {"message": message}})), expected, "{message}");
        }
    }

    #[test]
    fn a_lack_of_tools_is_known_under_each_status_that_servers_give_it() {
        for (status, message) in [
            (400, "phi3:latest does not support tools"),
            (400, "\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"),
            (404, "No endpoints found that support tool use."),
            (500, "tools param requires --jinja flag"),
        ] {
            assert_eq!(meaning(status, json!({"error": {"message": message}})), ErrorCause::NoTools, "{message}");
        }
    }
}
