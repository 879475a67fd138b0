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

use super::bucket::Fault;
use super::job::{self, Done, Envelope, Job, Reply};
use super::server::{Server, Setback};
use super::transfer::Transfer;
use super::{ClusterOptions, Warn, queue_name, root_cause};
use crate::common::{Cancel, Context, Error, ErrorKind, Result};
use crate::executor::{Execute, Executor};
use crate::store::Store;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// A worker that fails at once would otherwise take job after job from those that are well.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(5);
const RECONNECT_INTERVAL: Duration = Duration::from_secs(2);
const CANCEL_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(5);

#[derive(Clone)]
/// `pub`, like `Envelope`, only because the macro demands it. The module is private.
pub struct Activities(Arc<Workshop>);

struct Workshop {
    name: String,
    executor: Executor,
    transfer: Transfer,
    cancel: Cancel,
    warn: Warn,
    store: Store,
    /// Why it has stopped by itself.
    breakdown: OnceLock<Error>,
}

#[activities]
impl Activities {
    #[activity(name = "forkflush.execute")]
    pub async fn execute(self: Arc<Self>, context: ActivityContext, job: Envelope) -> Result<Envelope, ActivityError> {
        let (workshop, cancel) = (self.0.clone(), self.0.cancel.child());
        let (executor, runtime) = (workshop.executor.with_cancel(cancel.clone()), Handle::current());
        let mut working = tokio::task::spawn_blocking(move || workshop.serve(&job, &executor, &runtime));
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

impl Workshop {
    fn serve(&self, envelope: &Envelope, executor: &Executor, runtime: &Handle) -> Result<Envelope> {
        let (bucket, mut job_id) = (&self.transfer.bucket, String::new());
        let results = runtime.block_on(envelope.open::<Job>(bucket)).and_then(|job| {
            job_id.clone_from(&job.id);
            self.run(&job, executor, runtime)
        });
        let results = match results {
            Ok(results) => Ok(results),
            Err(Fault::Flaw(flaw)) => Err(flaw),
            Err(Fault::Failure(error)) => {
                if self.store.has_met_damage() {
                    let hint =
                        "a worker's store holds nothing that must be kept: remove it, and start the worker again";
                    self.breakdown.get_or_init(|| error.clone().with_hint(hint));
                    self.cancel.cancel();
                }
                return Err(error);
            }
        };
        runtime.block_on(Envelope::seal(&Reply { job: job_id, worker: self.name.clone(), results }, bucket))
    }

    fn run(&self, job: &Job, executor: &Executor, runtime: &Handle) -> Result<Vec<Result<Done, String>>, Fault> {
        if let [difference, ..] = &job.versions.unlike(&executor.versions())[..] {
            return Err(Error::failed(format!("the job is for a worker with {difference}")).into());
        }
        runtime.block_on(self.transfer.pull(job.inputs()))?;
        let results = job.works.iter().map(|work| match work.run(executor) {
            // It may be the program's doing, so the coordinator tries it itself.
            Err(error) if error.kind() == ErrorKind::Machine => Ok(Err(error.to_string())),
            done => done.map(Ok),
        });
        let results = results.collect::<Result<Vec<_>>>()?;
        runtime.block_on(self.transfer.push(job::outputs(&results), job.after_flaw)).map(|()| results)
    }
}

/// Works until it is cancelled. The jobs that it then has go to other workers.
pub(crate) fn work(
    options: ClusterOptions,
    store: &Store,
    executor: Executor,
    name: String,
    cancel: &Cancel,
) -> Result<()> {
    let (ClusterOptions { server, bucket, warn }, runtime) = (options, super::runtime()?);
    let transfer = Transfer::new(store, bucket);
    let activities = Activities(Arc::new(Workshop {
        name,
        executor,
        transfer,
        cancel: cancel.clone(),
        warn,
        store: store.clone(),
        breakdown: OnceLock::new(),
    }));
    let worked = runtime.block_on(async {
        tokio::select! {
            worked = keep_serving(&server, &activities) => worked,
            () = async { cancelled(cancel).await; tokio::time::sleep(LONGEST_SHUTDOWN).await } => Ok(()),
        }
    });
    runtime.shutdown_background();
    activities.0.breakdown.get().cloned().map_or(worked, Err).and_then(|()| store.flush())
}

async fn cancelled(cancel: &Cancel) {
    while cancel.check().is_ok() {
        tokio::time::sleep(CANCEL_INTERVAL).await;
    }
}

async fn keep_serving(server: &Server, activities: &Activities) -> Result<()> {
    let Workshop { transfer, cancel, warn, .. } = &*activities.0;
    transfer.bucket.check().await?;
    let options = RuntimeOptions::builder().heartbeat_interval(None).build().map_err(Error::failed)?;
    let (runtime, mut told) = (Runtime::from_current_tokio(options).or_failed(|| "cannot start a worker")?, None);
    while cancel.check().is_ok() {
        match serve(server, activities, &runtime).await {
            Ok(()) => {}
            Err(Setback::Lasting(error)) => return Err(error),
            Err(Setback::Passing(error)) => {
                if told.replace(error.to_string()) != told {
                    warn(&format!("{error}; trying again until it answers"));
                }
                tokio::time::sleep(RECONNECT_INTERVAL).await;
            }
        }
    }
    Ok(())
}

async fn serve(server: &Server, activities: &Activities, runtime: &Runtime) -> Result<(), Setback> {
    let Workshop { name, executor, cancel, .. } = &*activities.0;
    let client = server.connect(&format!("{}@{name}", std::process::id()), RetryOptions::default()).await?;
    let queue = queue_name(&executor.versions());
    super::queue::last_poll(server, &client, &queue).await?;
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
    let mut worker =
        Worker::new(runtime, client, options).map_err(|error| Setback::Lasting(Error::failed(root_cause(&error))))?;
    let shut_down = worker.shutdown_handle();
    let stop_when_cancelled = async {
        cancelled(cancel).await;
        shut_down();
        std::future::pending().await
    };
    tokio::select! {
        ran = worker.run() => ran.map_err(|error| Setback::Passing(server.unreachable(&root_cause(&error)))),
        never = stop_when_cancelled => never,
    }
}
