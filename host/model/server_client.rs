//! Calls a model's server, and learns from its errors what a request may hold.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;

use super::endpoint::Endpoint;
use super::failure::is_out_of_descriptors;
use super::features::Features;
use super::http::{Http, HttpError};
use super::server_error::{ErrorCause, ServerError};
use super::wire::{Answer, Query};
use super::{CallError, Ending, ModelSpec, Prompt, Reply, Retry, TYPICAL_BYTES_PER_TOKEN, Usage, VariableLookup};
use crate::common::{Cancel, Error, ErrorKind, Result, Slots, text};

const MAX_REPLY_BYTES: usize = 4 << 20;
/// For this long after a reply, the server is taken to be working.
const RECENT_REPLY: Duration = Duration::from_secs(60);
const CHECK_OPTIONS_HINT: &str = "check the model's name and options, and that --base-url ends in /v1";
const RAISE_WINDOW_HINT: &str = "give the model a larger context window";

pub(super) struct ServerClient {
    spec: ModelSpec,
    endpoint: Endpoint,
    http: Http,
    requests: Arc<Slots>,
    cancel: Cancel,
    features: Mutex<Features>,
    /// The start and the end of the call that last got a reply.
    last_success: Mutex<Option<(Instant, Instant)>>,
}

impl ServerClient {
    /// Makes no request yet. `requests` caps how many calls are in flight.
    pub fn new(spec: &ModelSpec, variables: &VariableLookup, requests: Arc<Slots>, cancel: Cancel) -> Result<Self> {
        let endpoint = Endpoint::new(spec, &**variables)?;
        let request_timeout = Duration::from_secs_f64(spec.timeout_seconds);
        let idle_timeout = Duration::from_secs_f64(spec.idle_timeout_seconds);
        Ok(Self {
            spec: spec.clone(),
            http: Http::new(&endpoint, request_timeout, idle_timeout)?,
            features: Features::new(spec, &endpoint).into(),
            endpoint,
            requests,
            cancel,
            last_success: None.into(),
        })
    }

    /// Returns the cap on output that a request will have. It is lower than `wanted` if the server has refused so high
    /// a cap.
    pub fn output_cap(&self, wanted: u64) -> u64 {
        self.features.lock().output_cap(wanted)
    }

    /// Whether a call that began after `moment` has recently got a reply.
    pub fn has_worked_since(&self, moment: Instant) -> bool {
        self.last_success.lock().is_some_and(|(began, ended)| began > moment && ended.elapsed() < RECENT_REPLY)
    }

    pub fn has_answered(&self) -> bool {
        self.last_success.lock().is_some()
    }

    /// Makes one request, and never repeats it.
    pub fn call(&self, prompt: &Prompt, seed: u64) -> Result<Reply, CallError> {
        let _slot = self.requests.take(&self.cancel).map_err(|error| CallError::unbilled(error, Retry::Never))?;
        let began = Instant::now();
        let features = self.features.lock().clone();
        let query = Query { spec: &self.spec, prompt, features: &features, seed };
        tracing::debug!(model = self.spec.name, bytes = prompt.bytes(), ?features, "request");
        let answer = match self.http.post(&self.endpoint, query, &self.cancel) {
            Ok(body) => self.read(&body, query)?,
            Err(error) => self.after_http_error(error, query)?,
        };
        let reply = self.reply_from(answer, query);
        self.check_whole_prompt_was_read(prompt, reply.usage)?;
        tracing::debug!(
            model = self.spec.name,
            seconds = began.elapsed().as_secs_f64(),
            ending = ?reply.ending,
            tool_calls = reply.calls.len(),
            "reply"
        );
        let is_first_reply = self.last_success.lock().replace((began, Instant::now())).is_none();
        if is_first_reply {
            self.features.lock().take_back_guesses();
        }
        Ok(reply)
    }

    /// Guesses at the cause of an unexplained refusal, by giving up one more of the request's features.
    pub fn simplify(&self, prompt: &Prompt, failure: CallError) -> CallError {
        let mut features = self.features.lock();
        if self.has_answered() {
            // Features that have worked are not the cause, which must be in this prompt or pass by itself.
            return match features.repeat_guess() {
                Some(change) => failure.adjusted(&change),
                None => CallError { retry: Retry::Briefly, ..failure },
            };
        }
        if !prompt.tools().is_empty() && !features.has_tool_choice(prompt) {
            return CallError { retry: Retry::WithoutTools, ..failure };
        }
        match features.give_up_any(prompt) {
            Some(change) => failure.adjusted(&change),
            None => CallError { retry: Retry::Never, ..failure },
        }
    }

    /// Reads a body that came with a status of success. Such a body may still hold an error.
    fn read(&self, body: &Value, query: Query<'_>) -> Result<Answer, CallError> {
        let answer = query.features.wire.read(body);
        let Some(error) = ServerError::hidden_in(body) else {
            return answer
                .ok_or_else(|| CallError::not_understood(&self.endpoint, &body.to_string(), self.has_answered()));
        };
        // What the model wrote before the error is likely to be billed.
        let has_output =
            answer.is_some_and(|answer| answer.bytes() > 0 || answer.usage.is_some_and(|usage| usage.output > 0));
        self.after_server_error(error, query)
            .map_err(|failure| CallError { may_be_billed: failure.may_be_billed || has_output, ..failure })
    }

    /// Turns an error of the exchange into a failure. A body that is too large counts as a reply that was cut off.
    fn after_http_error(&self, error: HttpError, query: Query<'_>) -> Result<Answer, CallError> {
        Err(match error {
            HttpError::Server(error) => return self.after_server_error(error, query),
            HttpError::TooLarge => {
                let input = query.prompt.estimated_tokens();
                let output = self.output_cap(query.prompt.max_output_tokens);
                let usage = Usage { input, output, estimated: true, ..Usage::default() };
                return Ok(Answer { ending: Ending::CutOff, usage: Some(usage), ..Answer::default() });
            }
            HttpError::Connection(cause) if is_out_of_descriptors(&cause) => {
                let change = format!("going on with at most {} requests at once", self.requests.reduce());
                let failure = CallError::of_connection(&self.endpoint, &cause, true).adjusted(&change);
                let error = failure.error.with_hint("raise the limit on open files, with `ulimit -n`");
                CallError::unbilled(error, Retry::MoreSlowly { server_asks: None })
            }
            HttpError::Connection(cause) => CallError::of_connection(&self.endpoint, &cause, self.has_answered()),
            HttpError::Idle(time) => {
                let cause = format!("its stream was silent for {}s", time.as_secs_f64());
                CallError::lost(&self.endpoint, &cause, "allow it longer with --idle-timeout")
            }
            HttpError::Unfinished => {
                CallError::lost(&self.endpoint, "its stream ended before the reply did", "try again later")
            }
            HttpError::Cancelled(error) => CallError { error, retry: Retry::Never, may_be_billed: true },
        })
    }

    /// Turns a server's error into a failure, and adapts the features to it. An error that is about one reply, such as
    /// a malformed tool call, counts as an answer with a bad ending.
    fn after_server_error(&self, error: ServerError, query: Query<'_>) -> Result<Answer, CallError> {
        let message = text::one_line(&self.endpoint.error_without_key(&error.message), 400);
        let failure = |kind, retry, hint: &str| {
            let described = Error::new(kind, format!("{} answered {}: {message}", self.endpoint.root, error.status));
            CallError::unbilled(described.with_hint(hint), retry)
        };
        let outage = |retry| failure(ErrorKind::Unavailable, retry, "try again later");
        let server_asks = error.wait;
        Err(match error.cause() {
            ErrorCause::BadReply(Ending::Refused) => {
                return Ok(Answer { text: message, ending: Ending::Refused, was_not_run: true, ..Answer::default() });
            }
            ErrorCause::BadReply(ending) => {
                return Ok(Answer { text: error.failed_reply, ending, ..Answer::default() });
            }
            ErrorCause::UsageLimit(limit) => failure(ErrorKind::UsageLimit, Retry::After(limit), &limit.to_string()),
            ErrorCause::WrongKey => {
                failure(ErrorKind::Access, Retry::Never, &format!("check the key in {}", self.endpoint.key_variable))
            }
            ErrorCause::NoCredit => failure(ErrorKind::Access, Retry::Never, "add credit to the account"),
            ErrorCause::RateLimit => outage(Retry::MoreSlowly { server_asks }),
            ErrorCause::Outage => outage(Retry::Patiently { server_asks }),
            ErrorCause::GatewayTimeout => CallError { may_be_billed: true, ..outage(Retry::Patiently { server_asks }) },
            ErrorCause::NoTools if !query.prompt.tools().is_empty() => {
                failure(ErrorKind::Refused, Retry::WithoutTools, "use --reply-form json")
            }
            ErrorCause::TooLong => {
                let too_long = failure(ErrorKind::Refused, Retry::Shorter, RAISE_WINDOW_HINT);
                self.adapt(too_long, query, |features| features.make_room(&error, query.prompt))
            }
            ErrorCause::BadRequest | ErrorCause::NoTools => {
                let refused = failure(ErrorKind::Refused, Retry::Unexplained, CHECK_OPTIONS_HINT);
                self.adapt(refused, query, |features| features.adapt_to(&error, query.prompt))
            }
            ErrorCause::Other => failure(ErrorKind::Refused, Retry::Never, CHECK_OPTIONS_HINT),
        })
    }

    /// Lets `change` alter the features after a refusal. If it finds nothing to alter, the failure stands.
    fn adapt(
        &self,
        failure: CallError,
        query: Query<'_>,
        change: impl FnOnce(&mut Features) -> Option<String>,
    ) -> CallError {
        let mut features = self.features.lock();
        // Another call has met the same refusal meanwhile.
        if *features != *query.features {
            return CallError { retry: Retry::Adjusted, ..failure };
        }
        match change(&mut features) {
            Some(change) => failure.adjusted(&change),
            None => failure,
        }
    }

    /// Makes a reply of an answer: bounds its size, hides the key, and estimates the usage if the server reported none.
    fn reply_from(&self, answer: Answer, query: Query<'_>) -> Reply {
        let bytes = answer.bytes();
        let Answer { mut text, reasoning, mut calls, mut ending, usage, cost, was_not_run } = answer;
        // A server that expects thoughts, and sees no end to them, takes the whole reply for thoughts.
        if text.trim().is_empty() && calls.is_empty() && ending == Ending::Complete {
            text = reasoning;
        }
        if bytes > MAX_REPLY_BYTES {
            text.truncate(text.floor_char_boundary(MAX_REPLY_BYTES));
            calls.clear();
            ending = Ending::CutOff;
        }
        for call in &mut calls {
            let hidden = self.endpoint.reply_without_key(&call.arguments.to_string());
            call.arguments = serde_json::from_str(&hidden).unwrap_or_default();
        }
        let usage = match usage {
            Some(usage) if usage.total() > 0 => usage,
            _ if was_not_run => Usage::default(),
            _ => {
                let cap = self.output_cap(query.prompt.max_output_tokens);
                let written = (bytes as u64).div_ceil(TYPICAL_BYTES_PER_TOKEN).min(cap);
                let output = if ending == Ending::CutOff { cap } else { written };
                Usage { input: query.prompt.estimated_tokens(), output, estimated: true, ..Usage::default() }
            }
        };
        Reply { text: self.endpoint.reply_without_key(&text), calls, ending, usage, reported_cost: cost }
    }

    /// Fails if Ollama has cut the prompt to its window. Ollama reports no error for that, so only its count of tokens
    /// shows the cut.
    fn check_whole_prompt_was_read(&self, prompt: &Prompt, usage: Usage) -> Result<(), CallError> {
        const SMALLEST_WINDOW: u64 = 2000;
        if !self.endpoint.is_ollama || usage.estimated || usage.input < SMALLEST_WINDOW {
            return Ok(());
        }
        // Windows are powers of two, and a cut prompt fills one, or half of one, to within a few tokens.
        let past_power_of_two = usage.input - (1 << usage.input.ilog2());
        let fills_window = past_power_of_two.min(usage.input.next_power_of_two() - usage.input) <= 8;
        let largest_whole_estimate = if fills_window { usage.input / 4 * 3 } else { usage.input / 2 * 3 };
        if prompt.estimated_tokens() <= largest_whole_estimate {
            return Ok(());
        }
        let message = format!(
            "Ollama has cut the prompt to {} tokens; for whole prompts, start it with OLLAMA_CONTEXT_LENGTH=32768",
            usage.input
        );
        Err(CallError::unbilled(Error::new(ErrorKind::Refused, message).with_hint(RAISE_WINDOW_HINT), Retry::Shorter))
    }
}
