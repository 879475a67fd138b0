//! Calls any provider, through genai.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponseFormat, JsonSpec, ReasoningEffort};
use genai::resolver::AuthData;
use genai::{ModelIden, ServiceTarget, webc};
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::failure::{self, Refusal};
use super::wire::{Answer, Wire};
use super::{CallError, Ending, Model, ModelSpec, Prompt, Reply, Retry, Role, TYPICAL_BYTES_PER_TOKEN, Usage};
use crate::common::{Cancel, Context, Error, Result, Slots};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_REPLY_BYTES: usize = 4 << 20;

pub(crate) struct Client {
    spec: ModelSpec,
    endpoint: Endpoint,
    genai: genai::Client,
    requests: Arc<Slots>,
    cancel: Cancel,
    has_answered: AtomicBool,
    /// A schema, a seed and marks for the cache help, but some servers refuse them.
    sends_extras: AtomicBool,
    extras_have_worked: AtomicBool,
    /// Newer OpenAI models insist on `max_completion_tokens`, which many other servers ignore.
    uses_new_cap_name: AtomicBool,
}

/// What a request was like, of the things that a refusal may change.
#[derive(Clone, Copy)]
struct Manner {
    sends_extras: bool,
    uses_new_cap_name: bool,
}

/// Any HTTP client needs this first.
pub(crate) fn install_tls_provider() {
    // This fails only if it has been done already.
    #[expect(deprecated, reason = "the other provider adds minutes to the first build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl Client {
    /// `variable` reads the environment. `requests` caps how many calls are in flight.
    pub fn new(
        spec: &ModelSpec,
        variable: impl Fn(&str) -> Option<String>,
        requests: Arc<Slots>,
        cancel: Cancel,
    ) -> Result<Self> {
        let endpoint = Endpoint::new(spec, variable)?;
        install_tls_provider();
        let mut http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            // A connection that the server has closed meanwhile would look like a call lost in flight.
            .pool_max_idle_per_host(0)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(Duration::from_secs_f64(spec.timeout_seconds));
        if endpoint.is_loopback() {
            http = http.no_proxy();
        }
        if endpoint.root.scheme() == "http" {
            // Or a host without certificates could not reach even its own server.
            http = http.tls_certs_only([]);
        }
        let cannot_start = || "cannot start the HTTP client";
        let genai = genai::Client::builder().with_reqwest(http.build().or_failed(cannot_start)?).build();
        Ok(Self {
            spec: spec.clone(),
            endpoint,
            genai: genai.or_failed(cannot_start)?,
            requests,
            cancel,
            has_answered: false.into(),
            sends_extras: true.into(),
            extras_have_worked: false.into(),
            uses_new_cap_name: (spec.provider().0.prefix == "openai").into(),
        })
    }

    fn target(&self) -> ServiceTarget {
        let (Endpoint { root, wire, key, .. }, (_, name)) = (&self.endpoint, self.spec.provider());
        let adapter = match wire {
            Wire::ChatCompletions => AdapterKind::OpenAI,
            Wire::Responses => AdapterKind::OpenAIResp,
            Wire::Anthropic => AdapterKind::Anthropic,
            Wire::Gemini => AdapterKind::Gemini,
            Wire::Ollama => AdapterKind::Ollama,
        };
        let auth = match key {
            None if *wire == Wire::ChatCompletions => {
                AuthData::RequestOverride { url: format!("{root}chat/completions"), headers: Default::default() }
            }
            key => AuthData::Key(key.clone().unwrap_or_default()),
        };
        // genai would take the end of a name such as `mistral-medium` for a reasoning effort. `options` restores it.
        let is_misread = matches!(wire, Wire::ChatCompletions | Wire::Responses)
            && ReasoningEffort::from_model_name(name).0.is_some();
        let model = ModelIden::new(adapter, if is_misread { "placeholder" } else { name }.to_owned());
        ServiceTarget { endpoint: genai::resolver::Endpoint::from_owned(root.as_str()), auth, model }
    }

    fn request(&self, prompt: &Prompt, manner: Manner) -> ChatRequest {
        let marks_cache =
            manner.sends_extras && matches!(self.spec.provider().0.prefix, "anthropic" | "openai" | "openai-responses");
        let messages = prompt.messages.iter().enumerate().map(|(index, (role, text))| {
            let message = match role {
                Role::System => ChatMessage::system(text),
                Role::User => ChatMessage::user(text),
                Role::Assistant => ChatMessage::assistant(text),
            };
            // The last of the lasting messages that every provider can mark, which the model's own replies are not.
            let ends_prefix = index == 0 || prompt.is_growing && index + 3 == prompt.messages.len();
            if marks_cache && ends_prefix { message.with_options(CacheControl::Ephemeral) } else { message }
        });
        ChatRequest::new(messages.collect())
    }

    fn options(&self, prompt: &Prompt, seed: u64, manner: Manner) -> ChatOptions {
        let ((provider, name), wire) = (self.spec.provider(), self.endpoint.wire);
        let mut options = ChatOptions::default().with_capture_raw_body(true);
        options.reasoning_effort = self.spec.reasoning_effort.as_deref().and_then(ReasoningEffort::from_keyword);
        let mut extra = json!({});
        if wire == Wire::ChatCompletions {
            let cap_name = if manner.uses_new_cap_name { "max_completion_tokens" } else { "max_tokens" };
            extra = json!({"model": name, cap_name: self.spec.max_output_tokens});
        } else {
            options.max_tokens = Some(self.spec.max_output_tokens as u32);
        }
        if wire == Wire::Responses {
            extra["model"] = name.into();
        }
        if manner.sends_extras {
            options.seed = (wire != Wire::Responses).then_some(seed >> 33);
            match prompt.reply_schema.as_deref() {
                Some(schema) if provider.needs_closed_schema => {
                    options.response_format = Some(JsonSpec::new("turn", schema.clone()).into())
                }
                Some(_) if wire == Wire::Ollama => options.response_format = Some(ChatResponseFormat::JsonMode),
                // genai would close the schema, and an open `state_patch` could then only be empty.
                Some(schema) => {
                    extra["response_format"] =
                        json!({"type": "json_schema", "json_schema": {"name": "turn", "schema": schema}})
                }
                None => {}
            }
        }
        options.with_extra_body(extra)
    }

    /// Dropping the request closes its connection, which tells a server to stop.
    fn until_cancelled<T>(&self, request: impl Future<Output = T>) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.or_failed(|| "cannot start the HTTP client")?;
        let answer = runtime.block_on(async {
            let mut request = pin!(request);
            loop {
                match tokio::time::timeout(CANCEL_INTERVAL, &mut request).await {
                    Ok(answer) => return Ok(answer),
                    Err(_) => self.cancel.check()?,
                }
            }
        });
        runtime.shutdown_background();
        answer
    }

    /// The body of an answer that says yes.
    fn exchange(&self, prompt: &Prompt, seed: u64) -> Result<Value, CallError> {
        let stopped = |may_be_billed| move |error| CallError { error, retry: Retry::Never, may_be_billed };
        let _slot = self.requests.take(&self.cancel).map_err(stopped(false))?;
        let manner = Manner {
            sends_extras: self.sends_extras.load(Relaxed),
            uses_new_cap_name: self.uses_new_cap_name.load(Relaxed),
        };
        let options = self.options(prompt, seed, manner);
        let request = self.genai.exec_chat(self.target(), self.request(prompt, manner), Some(&options));
        let answer = self.until_cancelled(request).map_err(stopped(true))?;
        let has_answered = self.has_answered.load(Relaxed);
        let refused = |refusal: Refusal| refusal.into_error(&self.endpoint, |refusal| self.adjust(refusal, manner));
        let body = match answer {
            Ok(response) => Ok(response.captured_raw_body.unwrap_or_default()),
            Err(genai::Error::ChatResponseGeneration { response_body, .. }) => Ok(*response_body),
            Err(genai::Error::WebModelCall { webc_error, .. }) => match webc_error {
                webc::Error::ResponseFailedStatus { status, body, headers } => {
                    Err(refused(Refusal { status: status.as_u16(), body, wait: failure::asked_wait(&headers) }))
                }
                webc::Error::Reqwest(cause) => Err(failure::no_answer(&self.endpoint, &cause, has_answered)),
                // Simple servers send JSON under any content type.
                webc::Error::ResponseFailedNotJson { body, .. }
                | webc::Error::ResponseFailedInvalidJson { body, .. } => {
                    Ok(serde_json::from_str(&body).unwrap_or(Value::String(body)))
                }
                other => Err(failure::not_understood(&self.endpoint, &other.to_string(), has_answered)),
            },
            Err(other) => Err(stopped(false)(Error::failed(self.endpoint.without_key(&other.to_string())))),
        }?;
        if let Some(refusal) = Refusal::hidden_in(&body) {
            return Err(refused(refusal));
        }
        self.extras_have_worked.fetch_or(manner.sends_extras && prompt.reply_schema.is_some(), Relaxed);
        Ok(body)
    }

    fn adjust(&self, refusal: &Refusal, sent: Manner) -> Option<Retry> {
        if !sent.uses_new_cap_name && refusal.mentions(&["max_completion_tokens"]) {
            self.uses_new_cap_name.store(true, Relaxed);
            return Some(Retry::Adjusted);
        }
        if self.extras_have_worked.load(Relaxed) {
            return Some(Retry::Briefly);
        }
        self.sends_extras.store(false, Relaxed);
        sent.sends_extras.then_some(Retry::Adjusted)
    }
}

impl Model for Client {
    fn call(&self, prompt: &Prompt, seed: u64) -> Result<Reply, CallError> {
        let body = self.exchange(prompt, seed)?;
        let Some(Answer { text, mut ending, usage }) = self.endpoint.wire.read(&body) else {
            return Err(failure::not_understood(&self.endpoint, &body.to_string(), self.has_answered.load(Relaxed)));
        };
        self.has_answered.store(true, Relaxed);
        let mut text = self.endpoint.without_key(&text);
        if text.len() > MAX_REPLY_BYTES {
            text.truncate(text.floor_char_boundary(MAX_REPLY_BYTES));
            ending = Ending::CutOff;
        }
        let usage = usage.filter(|usage| usage.total() > 0).unwrap_or_else(|| {
            let output = (text.len() as u64).div_ceil(TYPICAL_BYTES_PER_TOKEN).min(self.spec.max_output_tokens);
            Usage { input: prompt.estimated_tokens(), output, estimated: true, ..Usage::default() }
        });
        Ok(Reply { text, ending, usage })
    }
}
