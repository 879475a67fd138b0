//! One HTTP request to a model's server, with its answer read as it arrives, within bounds on time and size.

use std::num::NonZeroUsize;
use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use tokio::runtime::Runtime;

use super::endpoint::Endpoint;
use super::failure::CA_BUNDLE_HINT;
use super::provider::Wire;
use super::server_error::ServerError;
use super::wire::{Progress, Query};
use crate::common::{Cancel, Context, Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);
/// The bound on an answer's size. A stream spends a few hundred bytes on each token, and this holds the longest reply
/// that a model can write.
const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;

pub(super) struct Http {
    client: reqwest::Client,
    runtime: &'static Runtime,
    idle_timeout: Duration,
}

/// Why there is no body to read an answer from.
pub(super) enum HttpError {
    Server(ServerError),
    Connection(reqwest::Error),
    /// The answer had begun, and then nothing came for this long.
    Idle(Duration),
    /// The stream ended before the answer did.
    Unfinished,
    TooLarge,
    Cancelled(Error),
}

/// Chooses the process's cryptography for TLS. This must be called before any HTTP client is made.
pub(crate) fn install_tls_provider() {
    // This fails only if it has been done already.
    #[expect(deprecated, reason = "the other provider adds minutes to the first build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Returns the async runtime that all calls share, so that a call needs no file descriptor but its socket.
fn shared_runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.or_failed(|| "cannot start the HTTP client")?;
    Ok(RUNTIME.get_or_init(|| runtime))
}

impl Http {
    pub fn new(endpoint: &Endpoint, request_timeout: Duration, idle_timeout: Duration) -> Result<Self> {
        install_tls_provider();
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("forkflush/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            // A connection that the server has closed meanwhile would look like a call lost in flight.
            .pool_max_idle_per_host(0)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(request_timeout);
        if endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        if endpoint.root.scheme() == "http" {
            // Otherwise a host without certificates could not reach even its own server.
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build().or_failed(|| "cannot start the HTTP client");
        let client = client.map_err(|error| error.with_hint(CA_BUNDLE_HINT))?;
        Ok(Self { client, runtime: shared_runtime()?, idle_timeout })
    }

    /// Sends a request, and returns the answer's body, put together if it was streamed.
    pub fn post(&self, endpoint: &Endpoint, query: Query<'_>, cancel: &Cancel) -> Result<Value, HttpError> {
        let wire = query.features.wire;
        let mut request = self.client.post(wire.url(&endpoint.root, query)).header(CONTENT_TYPE, "application/json");
        for (name, value) in wire.headers(endpoint.key.as_deref()) {
            request = request.header(name, value);
        }
        let request = request.body(wire.request(query).to_string());
        // Dropping the exchange closes its connection, which tells the server to stop.
        self.runtime.block_on(async {
            let mut exchange = pin!(self.exchange(request, wire));
            loop {
                match tokio::time::timeout(CANCEL_INTERVAL, &mut exchange).await {
                    Ok(answer) => return answer,
                    Err(_) => cancel.check().map_err(HttpError::Cancelled)?,
                }
            }
        })
    }

    async fn exchange(&self, request: RequestBuilder, wire: Wire) -> Result<Value, HttpError> {
        // A server that ignores `stream` is silent until its reply is whole, so the idle time-out starts only here.
        let mut response = request.send().await.map_err(HttpError::Connection)?;
        if !response.status().is_success() {
            return Err(HttpError::Server(self.read_error(response).await));
        }
        // Simple servers send any content type, so the first bytes decide what kind of body it is.
        let mut start = Vec::new();
        while start.trim_ascii_start().len() < "event:".len() && self.read_more(&mut response, &mut start).await? {}
        let openings = ["data:", "event:", "id:", "retry:", ":"];
        if openings.iter().any(|opening| start.trim_ascii_start().starts_with(opening.as_bytes())) {
            tracing::debug!(streamed = true, "an answer has begun");
            return self.read_events(response, start, wire).await;
        }
        let mut bytes = start;
        while self.read_more(&mut response, &mut bytes).await? {}
        whole_body(&bytes, wire)
    }

    /// Adds the next piece of the body to `bytes`. Returns false at the end.
    async fn read_more(&self, response: &mut Response, bytes: &mut Vec<u8>) -> Result<bool, HttpError> {
        let Ok(piece) = tokio::time::timeout(self.idle_timeout, response.chunk()).await else {
            return Err(HttpError::Idle(self.idle_timeout));
        };
        let Some(piece) = piece.map_err(HttpError::Connection)? else { return Ok(false) };
        bytes.extend_from_slice(&piece);
        if bytes.len() > MAX_BODY_BYTES { Err(HttpError::TooLarge) } else { Ok(true) }
    }

    /// Reads server-sent events, of which `unread` is the start.
    async fn read_events(&self, mut response: Response, mut unread: Vec<u8>, wire: Wire) -> Result<Value, HttpError> {
        let mut decoder = SseDecoder::with_limit(NonZeroUsize::MAX);
        let mut body = Value::Null;
        let mut progress = Progress::Partial;
        let mut total_bytes = 0;
        // Why no more bytes will come. This is an error only if the reply is not whole by then.
        let mut interruption = None;
        loop {
            total_bytes += unread.len();
            if total_bytes > MAX_BODY_BYTES {
                return Err(HttpError::TooLarge);
            }
            let mut rest = &unread[..];
            while let Some(event) = decoder.next(&mut rest) {
                if let Ok(SseEvent::Message(message)) = event {
                    progress = progress.max(absorb_data(&mut body, &message.data, wire));
                }
            }
            match (progress, interruption) {
                (Progress::Ended, _) | (Progress::Whole, Some(_)) => return Ok(body),
                (Progress::Partial, Some(error)) => return Err(error),
                (_, None) => unread.clear(),
            }
            interruption = match self.read_more(&mut response, &mut unread).await {
                Ok(true) => None,
                Ok(false) => Some(HttpError::Unfinished),
                Err(error) => Some(error),
            };
            if interruption.is_some() {
                // The last event may lack its blank line.
                unread.extend(b"\n\n");
            }
        }
    }

    async fn read_error(&self, mut response: Response) -> ServerError {
        let mut bytes = Vec::new();
        // The status says enough if the rest is lost.
        while bytes.len() < MAX_ERROR_BYTES && matches!(self.read_more(&mut response, &mut bytes).await, Ok(true)) {}
        ServerError::new(response.status().as_u16(), &json_or_text(&bytes), asked_wait(response.headers()))
    }
}

/// Adds the data of one server-sent event to the body so far.
fn absorb_data(body: &mut Value, data: &str, wire: Wire) -> Progress {
    if data.trim() == "[DONE]" {
        return Progress::Ended;
    }
    match serde_json::from_str(data) {
        Ok(event) => wire.absorb(body, &event),
        // Data that is not JSON is sent only to keep the connection open.
        Err(_) => Progress::Partial,
    }
}

/// Returns the body of an answer that did not come as server-sent events. It may still be a stream: a list of events
/// from Gemini, or one event a line from Ollama.
fn whole_body(bytes: &[u8], wire: Wire) -> Result<Value, HttpError> {
    let events = match (json_or_text(bytes), wire) {
        (Value::Array(events), Wire::Gemini) => events,
        (body, Wire::Ollama) if bytes.starts_with(b"{") && (body.is_string() || body["done"] == false) => {
            serde_json::Deserializer::from_slice(bytes).into_iter().map_while(Result::ok).collect()
        }
        (body, _) => return Ok(body),
    };
    tracing::debug!(streamed = true, events = events.len(), "an answer has arrived");
    let mut body = Value::Null;
    let progress = events.iter().map(|event| wire.absorb(&mut body, event)).max();
    if progress >= Some(Progress::Whole) { Ok(body) } else { Err(HttpError::Unfinished) }
}

fn json_or_text(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
}

/// Returns how long the headers ask the client to wait before it tries again.
fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name| header(name)?.parse::<f64>().ok();
    let seconds = if let Some(milliseconds) = number("retry-after-ms") {
        milliseconds / 1000.0
    } else if let Some(seconds) = number("retry-after") {
        seconds
    } else {
        let date = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?;
        date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64()
    };
    Duration::try_from_secs_f64(seconds).ok()
}
