//! The way to a Temporal server.

use std::time::Duration;

use temporalio_client::errors::ClientConnectError;
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, RetryOptions, TlsOptions, Url,
};

use super::root_cause;
use crate::common::{Error, Result, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Server {
    address: String,
    url: Url,
    pub(super) namespace: String,
    tls: Option<Tls>,
    api_key: Option<String>,
}

/// All in PEM.
#[derive(Clone)]
pub(crate) struct Tls {
    /// In place of the system's.
    pub authority: Option<Vec<u8>>,
    pub certificate_and_key: Option<(Vec<u8>, Vec<u8>)>,
}

/// Why a call to the server failed.
pub(super) enum Setback {
    /// It may be restarting, or the network may be down.
    Passing(Error),
    Lasting(Error),
}

impl Server {
    pub fn new(address: &str, namespace: &str, tls: Option<Tls>, api_key: Option<String>) -> Result<Self> {
        let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let url = Url::parse(&format!("{}://{address}", if tls.is_some() { "https" } else { "http" }));
        let url = url.ok().filter(|_| has_port && !address.contains(['/', '@'])).ok_or_else(|| {
            Error::invalid(format!("`{address}` is not the address of a Temporal server"))
                .with_hint("write it as HOST:PORT, such as localhost:7233")
        })?;
        Ok(Self { address: address.into(), url, namespace: namespace.into(), tls, api_key })
    }

    pub(super) async fn connect(&self, identity: &str, retries: RetryOptions) -> Result<Client, Setback> {
        let tls = self.tls.clone().map(|Tls { authority, certificate_and_key }| {
            let own = certificate_and_key.map(|(certificate, key)| {
                ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build()
            });
            TlsOptions::builder().maybe_server_root_ca_cert(authority).maybe_client_tls_options(own).build()
        });
        let options = ConnectionOptions::new(self.url.clone())
            .identity(identity)
            .maybe_tls_options(tls)
            .maybe_api_key(self.api_key.clone())
            .connect_timeout(CONNECT_TIMEOUT)
            .retry_options(retries)
            .dns_load_balancing(None)
            .build();
        let connection = Connection::connect(options).await.map_err(|error| match error {
            ClientConnectError::SystemInfoCallError(status) => self.setback(&status),
            ClientConnectError::InvalidHeaders(_) => {
                Setback::Lasting(Error::invalid("TEMPORAL_API_KEY has characters that a key cannot have"))
            }
            error => Setback::Passing(self.unreachable(&root_cause(&error))),
        })?;
        Client::new(connection, ClientOptions::new(self.namespace.clone()).build())
            .map_err(|error| Setback::Lasting(Error::failed(root_cause(&error))))
    }

    pub(super) fn setback(&self, status: &Status) -> Setback {
        let cause = std::error::Error::source(status).map_or_else(|| status.message().into(), root_cause);
        // A gateway answers in plain HTTP, which the client cannot decode.
        let is_turned_away = ["401 Unauthorized", "403 Forbidden"].into_iter().find(|answer| cause.ends_with(answer));
        let (code, cause) = is_turned_away.map_or((status.code(), &*cause), |answer| (Code::Unauthenticated, answer));
        let hint = match code {
            Code::Unauthenticated | Code::PermissionDenied => "check TEMPORAL_API_KEY, or the client's certificate",
            Code::NotFound | Code::InvalidArgument => "check --cluster-namespace",
            Code::Unimplemented => "it takes Temporal 1.31 or later, with `activity.enableStandalone` on",
            _ => return Setback::Passing(self.unreachable(cause)),
        };
        Setback::Lasting(self.error("is refused by", cause).with_hint(hint))
    }

    pub(super) fn unreachable(&self, cause: &str) -> Error {
        self.error("cannot reach", cause).with_hint("check that it is running, and --cluster and the options for TLS")
    }

    fn error(&self, verb: &str, cause: &str) -> Error {
        let cause = self.api_key.iter().fold(cause.to_owned(), |cause, key| cause.replace(key, "[the key]"));
        Error::failed(format!("this machine {verb} Temporal at {}: {}", self.address, text::one_line(&cause, 400)))
    }
}
