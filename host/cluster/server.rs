//! Connects to a Temporal server, and tells its transient errors from its permanent ones.

use std::time::Duration;

use temporalio_client::errors::ClientConnectError;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest, Status};
use temporalio_client::{
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, RetryOptions, TlsOptions, Url,
};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;

use super::root_cause;
use crate::common::{Error, Result, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Server {
    address: String,
    url: Url,
    namespace: String,
    tls: Option<Tls>,
    api_key: Option<String>,
}

/// The certificates and the key for TLS, all in the PEM format.
#[derive(Clone)]
pub(crate) struct Tls {
    /// The certificate authority to trust, in place of the system's.
    pub authority: Option<Vec<u8>>,
    pub certificate_and_key: Option<(Vec<u8>, Vec<u8>)>,
}

/// A time on the server's clock, as seconds and nanoseconds.
pub(super) type ServerTime = (i64, i32);

/// Why a call to the server failed.
pub(super) enum ServerError {
    /// Another try may succeed: the server may be restarting, or the network may be down.
    Transient(Error),
    /// Another try would fail in the same way, as with a wrong key or namespace.
    Permanent(Error),
}

impl Server {
    pub fn new(address: &str, namespace: &str, tls: Option<Tls>, api_key: Option<String>) -> Result<Self> {
        let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = match Url::parse(&format!("{scheme}://{address}")) {
            Ok(url) if has_port && !address.contains(['/', '@']) => url,
            _ => {
                return Err(Error::invalid(format!("`{address}` is not the address of a Temporal server"))
                    .with_hint("write it as HOST:PORT, such as localhost:7233"));
            }
        };
        Ok(Self { address: address.into(), url, namespace: namespace.into(), tls, api_key })
    }

    pub(super) async fn connect(&self, identity: &str, retries: RetryOptions) -> Result<Client, ServerError> {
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
            ClientConnectError::SystemInfoCallError(status) => self.classify(&status),
            ClientConnectError::InvalidHeaders(_) => {
                ServerError::Permanent(Error::invalid("TEMPORAL_API_KEY has characters that a key cannot have"))
            }
            error => ServerError::Transient(self.unreachable(&root_cause(&error))),
        })?;
        Client::new(connection, ClientOptions::new(self.namespace.clone()).build())
            .map_err(|error| ServerError::Permanent(Error::failed(root_cause(&error))))
    }

    /// Returns when a worker last asked this queue for work. The server forgets that after a few minutes.
    pub(super) async fn last_poll(&self, client: &Client, queue: &str) -> Result<Option<ServerTime>, ServerError> {
        let request = DescribeTaskQueueRequest {
            namespace: self.namespace.clone(),
            task_queue: Some(TaskQueue { name: queue.into(), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..DescribeTaskQueueRequest::default()
        };
        let described = client.clone().describe_task_queue(request.into_request()).await;
        let pollers = described.map_err(|status| self.classify(&status))?.into_inner().pollers;
        Ok(pollers.iter().filter_map(|poller| poller.last_access_time).map(|time| (time.seconds, time.nanos)).max())
    }

    /// Turns the status of a failed call into an error, and decides whether another try may succeed.
    pub(super) fn classify(&self, status: &Status) -> ServerError {
        let cause = std::error::Error::source(status).map_or_else(|| status.message().into(), root_cause);
        // A gateway answers in plain HTTP, which the client cannot decode.
        let refusal = ["401 Unauthorized", "403 Forbidden"].into_iter().find(|answer| cause.ends_with(answer));
        let (code, cause) = match refusal {
            Some(refusal) => (Code::Unauthenticated, refusal),
            None => (status.code(), cause.as_str()),
        };
        let hint = match code {
            Code::Unauthenticated | Code::PermissionDenied => "check TEMPORAL_API_KEY, or the client's certificate",
            Code::NotFound | Code::InvalidArgument => "check --cluster-namespace",
            Code::Unimplemented => "it takes Temporal 1.31 or later, with `activity.enableStandalone` on",
            _ => return ServerError::Transient(self.unreachable(cause)),
        };
        ServerError::Permanent(self.error("is refused by", cause).with_hint(hint))
    }

    pub(super) fn unreachable(&self, cause: &str) -> Error {
        self.error("cannot reach", cause).with_hint("check that it is running, and --cluster and the options for TLS")
    }

    fn error(&self, verb: &str, cause: &str) -> Error {
        let cause = self.api_key.iter().fold(cause.to_owned(), |cause, key| cause.replace(key, "[the key]"));
        Error::failed(format!("this machine {verb} Temporal at {}: {}", self.address, text::one_line(&cause, 400)))
    }
}
