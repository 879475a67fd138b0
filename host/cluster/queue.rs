//! The coordinator's side of Temporal: each job is one standalone activity.

use std::time::Duration;

use parking_lot::Mutex;
use temporalio_client::errors::{ActivityResultError, StartActivityError};
use temporalio_client::{
    ActivityDescribeOptions, ActivityIdConflictPolicy, ActivityStartOptions, ActivityTerminateOptions, Client,
    PendingActivityState, RetryOptions, RetryPolicy,
};
use tokio::sync::OnceCell;

use super::job::Envelope;
use super::root_cause;
use super::server::{Server, ServerError, ServerTime};
use super::worker::Activities;
use crate::common::{Error, Result};

/// In effect no limit: the sandbox bounds an execution itself, and heartbeats show that the worker is alive.
const LONGEST_JOB: Duration = Duration::from_secs(30 * 24 * 3600);
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);
/// A job uses one attempt for each worker that is killed or pre-empted while it has the job.
const MAX_ATTEMPTS: u32 = 12;
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(10);
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);
const MAX_JOBS_ASKED_ABOUT: usize = 64;

pub(super) struct Queue {
    pub server: Server,
    pub name: String,
    client: OnceCell<Client>,
    /// The ids of the jobs that are waited for, oldest first.
    open: Mutex<Vec<String>>,
}

impl Queue {
    pub fn new(server: Server, name: String) -> Self {
        Self { server, name, client: OnceCell::new(), open: Mutex::default() }
    }

    /// Returns the client, and connects on first use. The client retries no call itself, so that an outage is noticed
    /// at once.
    async fn client(&self) -> Result<&Client, ServerError> {
        self.client.get_or_try_init(|| self.server.connect("forkflush coordinator", RetryOptions::no_retries())).await
    }

    /// Runs a job, and returns the worker's reply. This waits out any outage, and starts the job again if the server
    /// has forgotten it meanwhile.
    pub async fn run(&self, id: &str, job: &Envelope) -> Result<Envelope> {
        self.open.lock().push(id.into());
        let reply = loop {
            match self.try_to_run(id, job).await {
                Ok(reply) => break Ok(reply),
                Err(ServerError::Permanent(error)) => break Err(error),
                Err(ServerError::Transient(_)) => tokio::time::sleep(RECONNECT_INTERVAL).await,
            }
        };
        self.close(id);
        reply
    }

    /// Stops counting a job as waited for, and returns whether it was waited for.
    fn close(&self, id: &str) -> bool {
        self.open.lock().extract_if(.., |open| open == id).count() > 0
    }

    async fn try_to_run(&self, id: &str, job: &Envelope) -> Result<Envelope, ServerError> {
        let options = ActivityStartOptions::with_start_to_close_timeout(&self.name, id, LONGEST_JOB)
            .heartbeat_timeout(HEARTBEAT_TIMEOUT)
            .retry_policy(
                RetryPolicy::builder().maximum_attempts(MAX_ATTEMPTS).maximum_interval(LONGEST_RETRY_WAIT).build(),
            )
            .id_conflict_policy(ActivityIdConflictPolicy::UseExisting)
            .build();
        let started = self.client().await?.start_activity(Activities::execute, job.clone(), options).await;
        let handle = started.map_err(|error| match error {
            StartActivityError::Rpc(status) => self.server.classify(&status),
            error => ServerError::Permanent(Error::failed(format!("cannot start a job: {error}"))),
        })?;
        handle.result().await.map_err(|error| match error {
            ActivityResultError::Rpc(status) => self.server.classify(&status),
            ActivityResultError::NotFound(status) => ServerError::Transient(self.server.unreachable(status.message())),
            error => ServerError::Permanent(
                Error::failed(format!("the cluster gave up on a job: {}", root_cause(&error)))
                    .with_hint("the workers' own output says more"),
            ),
        })
    }

    /// Terminates a job whose `run` was dropped before it ended, and does nothing for any other job. If the termination
    /// fails, a worker merely does the job in vain.
    pub async fn abandon(&self, id: &str) {
        if self.close(id)
            && let Some(client) = self.client.get()
        {
            let handle = client.get_activity_handle(Activities::execute, id, None);
            let _ = handle.terminate(ActivityTerminateOptions::builder().reason("its run has stopped").build()).await;
        }
    }

    pub fn is_idle(&self) -> bool {
        self.open.lock().is_empty()
    }

    pub async fn last_poll(&self) -> Result<Option<ServerTime>, ServerError> {
        self.server.last_poll(self.client().await?, &self.name).await
    }

    /// Whether a worker has one of the jobs that are waited for.
    pub async fn is_being_worked_on(&self) -> Result<bool, ServerError> {
        let oldest = Vec::from_iter(self.open.lock().iter().take(MAX_JOBS_ASKED_ABOUT).cloned());
        for id in oldest {
            let handle = self.client().await?.get_activity_handle(Activities::execute, id, None);
            let described = handle.describe(ActivityDescribeOptions::builder().build()).await;
            if described.is_ok_and(|activity| activity.run_state() == PendingActivityState::Started) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
