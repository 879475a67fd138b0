//! `forkflush worker`: takes jobs from Temporal, and runs them in its own store.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use temporalio_client::RetryOptions;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::runtime::Handle;

use super::bucket::TransferError;
use super::job::{self, Envelope, ItemResult, Job, JobResult, Reply};
use super::server::{Server, ServerError};
use super::transfer::Transfer;
use super::{ClusterOptions, Warn, queue_name, root_cause};
use crate::common::{Cancel, Context, Error, ErrorKind, Result};
use crate::executor::{Execute, Executor};
use crate::store::Store;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// How long a worker waits after a failed job. One that fails at once would otherwise take job after job from the
/// healthy workers.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(5);
const RECONNECT_INTERVAL: Duration = Duration::from_secs(2);
const CANCEL_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(5);

/// The Temporal activities that a worker offers.
///
/// This is `pub`, like `Envelope`, only because the macro demands it. The module is private.
#[derive(Clone)]
pub struct Activities(Arc<WorkerState>);

struct WorkerState {
    name: String,
    executor: Executor,
    transfer: Transfer,
    cancel: Cancel,
    warn: Warn,
    store: Store,
    /// Why the worker has stopped by itself.
    fatal_error: OnceLock<Error>,
}

#[activities]
impl Activities {
    #[activity(name = "forkflush.execute")]
    pub async fn execute(self: Arc<Self>, context: ActivityContext, job: Envelope) -> Result<Envelope, ActivityError> {
        let state = self.0.clone();
        let cancel = state.cancel.child();
        let executor = state.executor.with_cancel(cancel.clone());
        let runtime = Handle::current();
        let mut working = tokio::task::spawn_blocking(move || state.serve(&job, &executor, &runtime));
        let served = loop {
            match tokio::time::timeout(HEARTBEAT_INTERVAL, &mut working).await {
                Ok(served) => break served?,
                Err(_) if context.is_cancelled() => cancel.cancel(),
                Err(_) => context.record_heartbeat(()).await?,
            }
        };
        if let Err(error) = &served
            && error.kind() != ErrorKind::Interrupted
        {
            (self.0.warn)(&format!("a job failed, and is left to be tried again: {error}"));
            tokio::time::sleep(REST_AFTER_FAILURE).await;
        }
        Ok(served.map_err(|error| error.about(format!("the worker {}", self.0.name)))?)
    }
}

impl WorkerState {
    /// Opens a job, runs it, and returns the sealed reply.
    fn serve(&self, envelope: &Envelope, executor: &Executor, runtime: &Handle) -> Result<Envelope> {
        let bucket = &self.transfer.bucket;
        let mut job_id = String::new();
        let results = runtime.block_on(envelope.open::<Job>(bucket)).and_then(|job| {
            job_id.clone_from(&job.id);
            self.run(&job, executor, runtime)
        });
        let results = match results {
            Ok(results) => JobResult::Ran(results),
            Err(TransferError::BadObject(problem)) => JobResult::BadObject(problem),
            Err(TransferError::Other(error)) => {
                if self.store.take_damage_flag() {
                    let hint =
                        "a worker's store holds nothing that must be kept: remove it, and start the worker again";
                    self.fatal_error.get_or_init(|| error.clone().with_hint(hint));
                    self.cancel.cancel();
                }
                return Err(error);
            }
        };
        runtime.block_on(Envelope::seal(&Reply { job: job_id, worker: self.name.clone(), results }, bucket))
    }

    fn run(&self, job: &Job, executor: &Executor, runtime: &Handle) -> Result<Vec<ItemResult>, TransferError> {
        if let [difference, ..] = &job.versions.differences_from(&executor.versions())[..] {
            return Err(Error::failed(format!("the job is for a worker with {difference}")).into());
        }
        runtime.block_on(self.transfer.pull(job.inputs()))?;
        let mut results = Vec::new();
        for item in &job.items {
            match item.run(executor) {
                Ok(output) => results.push(Ok(output)),
                // The program may have caused the fault, so the coordinator tries the item itself.
                Err(error) if error.kind() == ErrorKind::Machine => results.push(Err(error.to_string())),
                Err(error) => return Err(error.into()),
            }
        }
        runtime.block_on(self.transfer.push(job::outputs(&results), job.after_bad_object))?;
        Ok(results)
    }
}

/// Runs a worker until `cancel` is cancelled. The jobs that the worker then has go to other workers.
pub(crate) fn work(
    options: ClusterOptions,
    store: &Store,
    executor: Executor,
    name: String,
    cancel: &Cancel,
) -> Result<()> {
    let ClusterOptions { server, bucket, warn } = options;
    let runtime = super::runtime()?;
    let transfer = Transfer::new(store, bucket);
    let activities = Activities(Arc::new(WorkerState {
        name,
        executor,
        transfer,
        cancel: cancel.clone(),
        warn,
        store: store.clone(),
        fatal_error: OnceLock::new(),
    }));
    let worked = runtime.block_on(async {
        tokio::select! {
            worked = keep_serving(&server, &activities) => worked,
            () = async { cancelled(cancel).await; tokio::time::sleep(LONGEST_SHUTDOWN).await } => Ok(()),
        }
    });
    runtime.shutdown_background();
    if let Some(error) = activities.0.fatal_error.get() {
        return Err(error.clone());
    }
    worked?;
    store.flush()
}

async fn cancelled(cancel: &Cancel) {
    while cancel.check().is_ok() {
        tokio::time::sleep(CANCEL_INTERVAL).await;
    }
}

/// Serves jobs until the worker is cancelled, and connects again after each transient error.
async fn keep_serving(server: &Server, activities: &Activities) -> Result<()> {
    let WorkerState { transfer, cancel, warn, .. } = &*activities.0;
    transfer.bucket.check().await?;
    let options = RuntimeOptions::builder().heartbeat_interval(None).build().map_err(Error::failed)?;
    let runtime = Runtime::from_current_tokio(options).or_failed(|| "cannot start a worker")?;
    let mut last_warning = None;
    while cancel.check().is_ok() {
        match serve(server, activities, &runtime).await {
            Ok(()) => {}
            Err(ServerError::Permanent(error)) => return Err(error),
            Err(ServerError::Transient(error)) => {
                let warning = format!("{error}; trying again until it answers");
                if last_warning.as_ref() != Some(&warning) {
                    warn(&warning);
                    last_warning = Some(warning);
                }
                tokio::time::sleep(RECONNECT_INTERVAL).await;
            }
        }
    }
    Ok(())
}

/// Connects once, and serves jobs until the connection fails or the worker is cancelled.
async fn serve(server: &Server, activities: &Activities, runtime: &Runtime) -> Result<(), ServerError> {
    let WorkerState { name, executor, cancel, .. } = &*activities.0;
    let client = server.connect(&format!("{}@{name}", std::process::id()), RetryOptions::default()).await?;
    let queue = queue_name(&executor.versions());
    // This finds a wrong namespace or key before the worker starts.
    server.last_poll(&client, &queue).await?;
    let slots = || FixedSizeSlotSupplier::new(executor.jobs());
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(slots())
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(2))
        .local_activity_task_slot_supplier(slots())
        .nexus_task_slot_supplier(slots())
        .build();
    let options = WorkerOptions::new(queue)
        .tuner(tuner)
        .max_heartbeat_throttle_interval(HEARTBEAT_INTERVAL)
        .register_activities(activities.clone())
        .build();
    let mut worker = Worker::new(runtime, client, options)
        .map_err(|error| ServerError::Permanent(Error::failed(root_cause(&error))))?;
    let shut_down = worker.shutdown_handle();
    let stop_when_cancelled = async {
        cancelled(cancel).await;
        shut_down();
        std::future::pending().await
    };
    tokio::select! {
        ran = worker.run() => ran.map_err(|error| ServerError::Transient(server.unreachable(&root_cause(&error)))),
        never = stop_when_cancelled => never,
    }
}
