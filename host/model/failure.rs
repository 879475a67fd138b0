//! Why a call gave no reply, and whether to make it again.

use std::io;
use std::time::Duration;

use super::UsageLimit;
use super::endpoint::Endpoint;
use crate::common::{Error, ErrorKind, text};

pub(super) const CA_BUNDLE_HINT: &str = "name the certificates to trust with SSL_CERT_FILE=/path/to/ca-bundle.pem";

/// Why one request gave no reply.
pub(crate) struct CallError {
    pub error: Error,
    pub retry: Retry,
    /// Whether the server may have done the work, although no reply came.
    pub may_be_billed: bool,
}

/// Whether a failed call is worth making again, and how.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Retry {
    Never,
    /// Retry only with a shorter prompt.
    Shorter,
    /// Retry only with a prompt that offers no tools.
    WithoutTools,
    /// The request was refused for no known cause. See [`Client::simplify`](super::Client::simplify).
    Unexplained,
    /// Retry at once: the next request will differ in a way that may help.
    Adjusted,
    /// Retry a few times only. For example, a server that has never answered more likely has a wrong address than too
    /// much work.
    Briefly,
    /// Retry for minutes, as in an outage. `server_asks` is the wait that the server has asked for.
    Patiently {
        server_asks: Option<Duration>,
    },
    /// Retry with growing waits even while other calls succeed, since too many requests are being made.
    MoreSlowly {
        server_asks: Option<Duration>,
    },
    /// Retry when the account's usage limit ends.
    After(UsageLimit),
}

impl CallError {
    pub(super) fn unbilled(error: Error, retry: Retry) -> Self {
        Self { error, retry, may_be_billed: false }
    }

    /// Marks the failure as one that a change to the next request may fix. `change` describes the change to the user.
    pub fn adjusted(self, change: &str) -> Self {
        Self { error: self.error.with_remedy(change), retry: Retry::Adjusted, ..self }
    }

    /// Returns the failure of a request that was sent, and whose answer did not arrive whole.
    pub(super) fn lost(endpoint: &Endpoint, cause: &str, hint: &str) -> Self {
        let error = Error::new(ErrorKind::Unavailable, format!("no reply from {}: {cause}", endpoint.root));
        Self { error: error.with_hint(hint), retry: Retry::Patiently { server_asks: None }, may_be_billed: true }
    }

    /// Returns the failure for an error of the connection. `has_answered` says whether the server has ever replied.
    pub(super) fn of_connection(endpoint: &Endpoint, error: &reqwest::Error, has_answered: bool) -> Self {
        let cause = causes(error).last().map(ToString::to_string).unwrap_or_default();
        let was_sent = !error.is_connect() && !error.is_builder();
        if was_sent && error.is_timeout() {
            return Self::lost(endpoint, &cause, "allow it longer with --request-timeout");
        }
        let lost = Self::lost(endpoint, &cause, "check that the server is running and that its address is right");
        if was_sent {
            lost
        } else if is_untrusted_certificate(error) {
            Self::unbilled(lost.error.with_hint(CA_BUNDLE_HINT), Retry::Never)
        } else {
            let retry = if has_answered { lost.retry } else { Retry::Briefly };
            Self::unbilled(lost.error, retry)
        }
    }

    /// Returns the failure for a body that is neither a reply nor an error.
    pub(super) fn not_understood(endpoint: &Endpoint, body: &str, has_answered: bool) -> Self {
        let body = text::one_line(&endpoint.error_without_key(body), 200);
        let message = format!("{} did not answer with a model's reply: {body}", endpoint.root);
        Self {
            error: Error::new(ErrorKind::Unavailable, message)
                .with_hint("check that --base-url names a server of the kind that the model's name says"),
            retry: if has_answered { Retry::Patiently { server_asks: None } } else { Retry::Briefly },
            may_be_billed: true,
        }
    }
}

/// Returns an error and its causes, including those that an I/O error wraps and does not give as its source.
fn causes<'a>(error: &'a reqwest::Error) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error as &dyn std::error::Error), |error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &dyn std::error::Error),
            None => error.source(),
        }
    })
}

fn is_untrusted_certificate(error: &reqwest::Error) -> bool {
    causes(error).any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
}

/// Whether this process or the machine has too many files open.
pub(super) fn is_out_of_descriptors(error: &reqwest::Error) -> bool {
    // ENFILE and EMFILE, or on Windows WSAEMFILE.
    const CODES: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };
    let mut codes = causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    error.is_connect() && codes.any(|code| CODES.contains(&code))
}
