//! The coordinator's side of Temporal: each job is one standalone activity.

use std::time::Duration;

use parking_lot::Mutex;
use temporalio_client::errors::{ActivityResultError, StartActivityError};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{
    ActivityDescribeOptions, ActivityIdConflictPolicy, ActivityStartOptions, ActivityTerminateOptions, Client,
    PendingActivityState, RetryOptions, RetryPolicy,
};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::sync::OnceCell;

use super::job::Envelope;
use super::root_cause;
use super::server::{Server, Setback};
use super::worker::Activities;
use crate::common::{Error, Result};

/// The sandbox bounds an execution itself, and heartbeats show that its worker lives.
const LONGEST_JOB: Duration = Duration::from_secs(30 * 24 * 3600);
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);
/// Each worker that is killed or pre-empted while it has the job uses one.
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

/// When a worker last asked for work, on the server's clock. The server forgets that after a few minutes.
pub(super) async fn last_poll(server: &Server, client: &Client, queue: &str) -> Result<Option<(i64, i32)>, Setback> {
    let request = DescribeTaskQueueRequest {
        namespace: server.namespace.clone(),
        task_queue: Some(TaskQueue { name: queue.into(), ..TaskQueue::default() }),
        task_queue_type: TaskQueueType::Activity.into(),
        ..DescribeTaskQueueRequest::default()
    };
    let described = client.clone().describe_task_queue(request.into_request()).await;
    let pollers = described.map_err(|status| server.setback(&status))?.into_inner().pollers;
    Ok(pollers.iter().filter_map(|poller| poller.last_access_time).map(|time| (time.seconds, time.nanos)).max())
}

impl Queue {
    pub fn new(server: Server, name: String) -> Self {
        Self { server, name, client: OnceCell::new(), open: Mutex::default() }
    }

    /// It repeats no call itself, so that an outage is noticed at once.
    async fn client(&self) -> Result<&Client, Setback> {
        self.client.get_or_try_init(|| self.server.connect("forkflush coordinator", RetryOptions::no_retries())).await
    }

    /// Waits out any outage. If the server has forgotten the job meanwhile, it is started again.
    pub async fn run(&self, id: &str, job: &Envelope) -> Result<Envelope> {
        self.open.lock().push(id.into());
        let reply = loop {
            match self.try_to_run(id, job).await {
                Ok(reply) => break Ok(reply),
                Err(Setback::Lasting(error)) => break Err(error),
                Err(Setback::Passing(_)) => tokio::time::sleep(RECONNECT_INTERVAL).await,
            }
        };
        self.close(id);
        reply
    }

    fn close(&self, id: &str) -> bool {
        self.open.lock().extract_if(.., |open| open == id).count() > 0
    }

    async fn try_to_run(&self, id: &str, job: &Envelope) -> Result<Envelope, Setback> {
        let options = ActivityStartOptions::with_start_to_close_timeout(&self.name, id, LONGEST_JOB)
            .heartbeat_timeout(HEARTBEAT_TIMEOUT)
            .retry_policy(
                RetryPolicy::builder().maximum_attempts(MAX_ATTEMPTS).maximum_interval(LONGEST_RETRY_WAIT).build(),
            )
            .id_conflict_policy(ActivityIdConflictPolicy::UseExisting)
            .build();
        let started = self.client().await?.start_activity(Activities::execute, job.clone(), options).await;
        let handle = started.map_err(|error| match error {
            StartActivityError::Rpc(status) => self.server.setback(&status),
            error => Setback::Lasting(Error::failed(format!("cannot start a job: {error}"))),
        })?;
        handle.result().await.map_err(|error| match error {
            ActivityResultError::Rpc(status) => self.server.setback(&status),
            ActivityResultError::NotFound(status) => Setback::Passing(self.server.unreachable(status.message())),
            error => Setback::Lasting(
                Error::failed(format!("the cluster gave up on a job: {}", root_cause(&error)))
                    .with_hint("the workers' own output says more"),
            ),
        })
    }

    /// For a job whose `run` was dropped. If this fails, a worker does it for nothing.
    pub async fn abandon(&self, id: &str) {
        if let (true, Some(client)) = (self.close(id), self.client.get()) {
            let handle = client.get_activity_handle(Activities::execute, id, None);
            let _ = handle.terminate(ActivityTerminateOptions::builder().reason("its run has stopped").build()).await;
        }
    }

    pub fn is_idle(&self) -> bool {
        self.open.lock().is_empty()
    }

    pub async fn last_poll(&self) -> Result<Option<(i64, i32)>, Setback> {
        last_poll(&self.server, self.client().await?, &self.name).await
    }

    /// Whether a worker has one of the jobs that are waited for.
    pub async fn is_being_worked_on(&self) -> Result<bool, Setback> {
        let oldest = Vec::from_iter(self.open.lock().iter().take(MAX_JOBS_ASKED_ABOUT).cloned());
        for id in oldest {
            let handle = self.client().await?.get_activity_handle(Activities::execute, id, None);
            let described = handle.describe(ActivityDescribeOptions::builder().build()).await;
            if described.is_ok_and(|it| it.run_state() == PendingActivityState::Started) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
