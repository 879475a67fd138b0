//! A client for any server that speaks OpenAI's Chat Completions.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::HeaderMap;
use ureq::tls::{RootCerts, TlsConfig};

use super::{CallError, Ending, Endpoint, Model, Prompt, Reply, Retry, TYPICAL_BYTES_PER_TOKEN, Usage};
use crate::common::{Cancel, Error, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A local model on a CPU can take this long over a full reply, with other branches queued before it.
const REPLY_TIMEOUT: Duration = Duration::from_secs(1800);
const MAX_BODY_BYTES: u64 = 32 << 20;

pub(crate) struct ChatCompletions {
    endpoint: Endpoint,
    http: ureq::Agent,
    cancel: Cancel,
    has_answered: AtomicBool,
    /// A schema and a seed help, but some servers refuse them.
    sends_extras: AtomicBool,
    /// Newer OpenAI models insist on `max_completion_tokens`, which many other servers ignore.
    uses_new_cap_name: AtomicBool,
}

struct Response {
    status: u16,
    wait: Option<Duration>,
    body: String,
}

impl ChatCompletions {
    pub fn new(endpoint: Endpoint, cancel: Cancel) -> Self {
        #[expect(deprecated, reason = "the other provider adds minutes to the first build")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let mut config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            // A connection that the server has closed meanwhile would look like a call lost in flight.
            .max_idle_connections(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(REPLY_TIMEOUT));
        let host = endpoint.url.parse::<ureq::http::Uri>().ok().and_then(|uri| uri.host().map(String::from));
        if matches!(host.as_deref(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            config = config.proxy(None);
        }
        Self {
            http: config.build().into(),
            cancel,
            has_answered: false.into(),
            sends_extras: true.into(),
            uses_new_cap_name: endpoint.is_openai.into(),
            endpoint,
        }
    }

    fn body(&self, prompt: &Prompt, seed: u64) -> Value {
        let messages: Vec<_> =
            prompt.messages.iter().map(|(role, text)| json!({"role": role, "content": text})).collect();
        let mut body = json!({"model": self.endpoint.model, "messages": messages});
        let cap_name = if self.uses_new_cap_name.load(Relaxed) { "max_completion_tokens" } else { "max_tokens" };
        body[cap_name] = self.endpoint.max_output_tokens.into();
        if self.sends_extras.load(Relaxed) {
            body["seed"] = (seed >> 33).into();
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "turn", "schema": prompt.reply_schema}});
        }
        body
    }

    fn send(&self, body: &Value) -> Result<Response, CallError> {
        let mut request = self.http.post(&self.endpoint.url).content_type("application/json");
        if let Some(key) = &self.endpoint.key {
            request = request.header("authorization", format!("Bearer {key}"));
        }
        let body = body.to_string();
        let exchange = self.cancel.abandonable(move || {
            let mut response = request.send(body)?;
            let body = response.body_mut().with_config().limit(MAX_BODY_BYTES).read_to_vec()?;
            let body = String::from_utf8_lossy(&body).into_owned();
            Ok(Response { status: response.status().as_u16(), wait: asked_wait(response.headers()), body })
        });
        let exchange = exchange.map_err(|error| CallError { error, retry: Retry::Never, may_be_billed: true })?;
        exchange.map_err(|cause| {
            let may_be_billed = !failed_before_sending(&cause);
            let is_known = may_be_billed || self.has_answered.load(Relaxed);
            CallError {
                error: Error::failed(format!("no reply from {}: {cause}", self.endpoint.url))
                    .with_hint("check that the server is running and that its address is right"),
                retry: if is_known { Retry::Patiently { server_asks: None } } else { Retry::Briefly },
                may_be_billed,
            }
        })
    }

    fn refusal(&self, response: &Response, sent: &Value) -> CallError {
        let parsed: Value = serde_json::from_str(&response.body).unwrap_or_default();
        let stated = parsed["error"]["message"].as_str().or(parsed["error"].as_str()).unwrap_or(&response.body);
        let message = text::one_line(&self.endpoint.without_key(stated), 400);
        let mentions = |words: &[&str]| words.iter().any(|word| response.body.contains(word));
        let error = Error::failed(format!("{} answered {}: {message}", self.endpoint.url, response.status));
        let (retry, hint) = match response.status {
            401 | 403 => (Retry::Never, format!("check the key in {}", self.endpoint.key_variable)),
            _ if mentions(&["insufficient_quota"]) => (Retry::Never, "add credit to the account".into()),
            408 | 409 | 429 | 500.. => (Retry::Patiently { server_asks: response.wait }, "try again later".into()),
            _ if mentions(&["context_length", "context_size", "context length", "context size"]) => {
                (Retry::Never, "give the model a larger context window".into())
            }
            400 | 422 if sent.get("max_tokens").is_some() && mentions(&["max_completion_tokens"]) => {
                self.uses_new_cap_name.store(true, Relaxed);
                (Retry::Adjusted, String::new())
            }
            400 | 422 if sent.get("response_format").is_some() => {
                self.sends_extras.store(false, Relaxed);
                (Retry::Adjusted, String::new())
            }
            _ => (Retry::Never, "check the model's name, and that --base-url ends in /v1".into()),
        };
        CallError { error: error.with_hint(hint), retry, may_be_billed: false }
    }

    fn reply(&self, body: &Value, prompt: &Prompt) -> Option<Reply> {
        let choice = body["choices"].get(0)?;
        let content = match &choice["message"]["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            content => content.as_str().unwrap_or_default().to_owned(),
        };
        let refusal = choice["message"]["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let ending = match choice["finish_reason"].as_str() {
            Some("length") => Ending::CutOff,
            reason if refusal.is_some() || reason == Some("content_filter") => Ending::Refused,
            _ => Ending::Complete,
        };
        let text = self.endpoint.without_key(refusal.unwrap_or(&content));
        let [input, output, total] =
            ["prompt_tokens", "completion_tokens", "total_tokens"].map(|key| body["usage"][key].as_u64());
        let usage = match input.zip(output) {
            // Some servers count reasoning in the total alone.
            Some((input, output)) => {
                Usage { input, output: output.max(total.unwrap_or(0).saturating_sub(input)), estimated: false }
            }
            None => {
                let output = (text.len() as u64).div_ceil(TYPICAL_BYTES_PER_TOKEN).min(self.endpoint.max_output_tokens);
                Usage { input: prompt.estimated_tokens(), output, estimated: true }
            }
        };
        Some(Reply { text, ending, usage })
    }
}

impl Model for ChatCompletions {
    fn call(&self, prompt: &Prompt, seed: u64) -> Result<Reply, CallError> {
        let body = self.body(prompt, seed);
        let response = self.send(&body)?;
        if !(200..300).contains(&response.status) {
            return Err(self.refusal(&response, &body));
        }
        let reply = serde_json::from_str(&response.body).ok().and_then(|parsed| self.reply(&parsed, prompt));
        let has_answered = self.has_answered.fetch_or(reply.is_some(), Relaxed);
        reply.ok_or_else(|| {
            let body = text::one_line(&self.endpoint.without_key(&response.body), 200);
            CallError {
                error: Error::failed(format!("{} did not answer with a chat completion: {body}", self.endpoint.url))
                    .with_hint("check that --base-url names a server that speaks OpenAI's Chat Completions"),
                retry: if has_answered { Retry::Patiently { server_asks: response.wait } } else { Retry::Briefly },
                may_be_billed: true,
            }
        })
    }

    fn token_bound(&self, prompt: &Prompt) -> u64 {
        prompt.input_bound() + self.endpoint.max_output_tokens
    }
}

fn failed_before_sending(error: &ureq::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
    match error {
        ureq::Error::Io(error) => {
            ![BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof].contains(&error.kind())
        }
        ureq::Error::Timeout(stage) => matches!(stage, ureq::Timeout::Resolve | ureq::Timeout::Connect),
        ureq::Error::Protocol(_) | ureq::Error::BodyExceedsLimit(_) => false,
        _ => true,
    }
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?;
        Some(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date);
    Duration::try_from_secs_f64(seconds?).ok()
}
