//! The coordinator: decides where each execution runs, and sends jobs to the workers until they succeed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::runtime::Runtime;

use super::batch::Batcher;
use super::bucket::TransferError;
use super::job::{self, Envelope, ItemResult, Job, JobResult, Reply, Side, WorkItem, WorkOutput};
use super::queue::Queue;
use super::transfer::Transfer;
use super::watchdog::Watchdog;
use super::{ClusterOptions, Warn, queue_name};
use crate::common::units::Fuel;
use crate::common::{Cancel, Error, ErrorKind, Result};
use crate::executor::{Dialogue, Execute, Execution, Executor, Request, Versions};
use crate::sandbox::{Limits, Outcome};
use crate::store::Store;

/// The fuel up to which running an item here costs the coordinator less than sending it would.
const QUICK_FUEL: u64 = Fuel::PER_SECOND / 100;
/// The fuel of a full batch. It is several times Temporal's own overhead for a job.
const FULL_BATCH_FUEL: u64 = Fuel::PER_SECOND / 2;
const CASES_AT_ONCE: usize = 256;
const REMEMBERED_COMMANDS: usize = 1 << 16;
const MAX_RESENDS: usize = 3;
const CANCEL_INTERVAL: Duration = Duration::from_millis(200);
const ABANDON_TIMEOUT: Duration = Duration::from_secs(2);
const COORDINATOR: &str = "the coordinator";

/// The connection to a cluster, which all runs of one process share.
pub(crate) struct Cluster {
    runtime: Runtime,
    versions: Versions,
    queue: Arc<Queue>,
    watchdog: Arc<Watchdog>,
    transfer: Transfer,
    warn: Warn,
    /// The fuel that each command last used: by command and seed, which stands for a case, and by command alone.
    fuel: Cache<(Vec<String>, Option<u64>), u64>,
}

/// One run's use of a cluster.
pub(crate) struct Remote {
    cluster: Arc<Cluster>,
    local: Executor,
    cancel: Cancel,
    batcher: Batcher<WorkItem, WorkOutput>,
    tally: Mutex<BTreeMap<String, u64>>,
}

impl Cluster {
    /// Prepares a connection, which is made on first use.
    ///
    /// `patience` is how long to wait for the server or a worker. The default is short at first, and longer once a
    /// worker has been seen.
    pub fn new(options: ClusterOptions, store: &Store, versions: Versions, patience: Option<Duration>) -> Result<Self> {
        let ClusterOptions { server, bucket, warn } = options;
        let runtime = super::runtime()?;
        let queue = Arc::new(Queue::new(server, queue_name(&versions)));
        let watchdog = Arc::<Watchdog>::default();
        runtime.spawn({
            let (watchdog, queue, warn) = (watchdog.clone(), queue.clone(), warn.clone());
            async move { watchdog.run(&queue, patience, &warn).await }
        });
        let transfer = Transfer::new(store, bucket);
        let fuel = Cache::new(REMEMBERED_COMMANDS);
        Ok(Self { runtime, versions, queue, watchdog, transfer, warn, fuel })
    }

    /// Sends a job once, with its inputs, and fetches its outputs. Returns the worker's name and its results.
    async fn try_job(&self, job: &Job) -> Result<(String, Vec<ItemResult>), TransferError> {
        let bucket = &self.transfer.bucket;
        self.transfer.push(job.inputs(), job.after_bad_object).await?;
        let sent = Envelope::seal(job, bucket).await?;
        let received = self.queue.run(&job.id, &sent).await?;
        self.watchdog.note_reply();
        let reply = received.open(bucket).await;
        tokio::join!(sent.discard(bucket), received.discard(bucket));
        let Reply { worker, results, .. } = reply?;
        match results {
            JobResult::Ran(results) => {
                self.transfer.pull(job::outputs(&results)).await?;
                Ok((worker, results))
            }
            JobResult::BadObject(problem) => {
                Err(TransferError::BadObject(format!("the worker {worker} found that {problem}")))
            }
        }
    }
}

impl Remote {
    pub fn new(cluster: Arc<Cluster>, local: Executor, cancel: Cancel) -> Self {
        Self { cluster, local, cancel, batcher: Batcher::new(FULL_BATCH_FUEL), tally: Mutex::default() }
    }

    /// Sends an empty job, which tries the server and finds a worker.
    pub fn check(&self) -> Result<()> {
        self.cluster.runtime.block_on(self.until_stopped(self.cluster.transfer.bucket.check()))?;
        self.send(Vec::new()).map(drop)
    }

    pub fn executor(&self) -> &dyn Execute {
        self
    }

    /// How many executions have run in each place since the last call.
    pub fn take_tally(&self) -> BTreeMap<String, u64> {
        std::mem::take(&mut self.tally.lock())
    }

    fn count(&self, place: &str, output: &WorkOutput) {
        *self.tally.lock().entry(place.into()).or_default() += output.sides.len() as u64;
    }

    /// Runs an item here if it turns out to be quick, and otherwise on a worker.
    fn run(&self, work: WorkItem) -> Result<WorkOutput> {
        let known_fuel = &self.cluster.fuel;
        let request = &work.requests()[0];
        let mut command = request.args.clone();
        command.extend(request.python.as_ref().map(|call| call.code.clone()));
        let keys = [Some(request.seed), None].map(|seed| (command.clone(), seed));
        let output = match keys.iter().find_map(|key| known_fuel.get(key)) {
            Some(expected) if expected > QUICK_FUEL => self.run_on_worker(work, expected)?,
            _ => match self.run_here_if_quick(&work)? {
                Some(output) => output,
                None => self.run_on_worker(work, FULL_BATCH_FUEL)?,
            },
        };
        for key in keys {
            known_fuel.insert(key, output.fuel());
        }
        Ok(output)
    }

    fn run_on_worker(&self, work: WorkItem, fuel: u64) -> Result<WorkOutput> {
        match self.batcher.run(work.clone(), fuel, |items| self.send(items)) {
            // The agent is told of a machine's fault, so only this machine's own faults may count, as in a local run.
            Err(error) if error.kind() == ErrorKind::Machine => {
                (self.cluster.warn)(&format!("{error}; it is run here"));
                work.run(&self.local).inspect(|output| self.count(COORDINATOR, output))
            }
            output => output,
        }
    }

    /// Runs an item on this machine with a short time limit, and returns its output if it ended well within the limit.
    ///
    /// A program cannot see its limit, so it would have done just the same with more time.
    fn run_here_if_quick(&self, work: &WorkItem) -> Result<Option<WorkOutput>> {
        fn with_short_limit(request: &Request) -> Request {
            Request {
                limits: Limits { time: request.limits.time.min(Fuel(2 * QUICK_FUEL)), ..request.limits },
                isolated: request.isolated.as_deref().map(|isolated| Box::new(with_short_limit(isolated))),
                ..request.clone()
            }
        }
        let output = work.map_requests(with_short_limit).run(&self.local)?;
        let is_quick = output.fuel() <= QUICK_FUEL && output.sides.iter().all(|side| side.0.outcome == Outcome::Exited);
        if !is_quick {
            return Ok(None);
        }
        self.count(COORDINATOR, &output);
        Ok(Some(output))
    }

    /// Runs items as one job, and returns a result for each. The job is sent again if it meets a bad object.
    fn send(&self, items: Vec<WorkItem>) -> Result<Vec<Result<WorkOutput>>> {
        let Cluster { runtime, versions, queue, warn, .. } = &*self.cluster;
        let mut job = Job { id: String::new(), versions: versions.clone(), items, after_bad_object: false };
        let mut tries = 0;
        loop {
            job.id = uuid::Uuid::new_v4().to_string();
            tries += 1;
            match runtime.block_on(self.until_stopped(self.cluster.try_job(&job))) {
                Ok((worker, results)) => {
                    results.iter().flatten().for_each(|output| self.count(&worker, output));
                    let machine_error = |fault: String| Error::machine(format!("on the worker {worker}, {fault}"));
                    return Ok(results.into_iter().map(|result| result.map_err(machine_error)).collect());
                }
                Err(TransferError::Other(error)) => {
                    // If the run was stopped, the job may still be in the queue.
                    let _ =
                        runtime.block_on(async { tokio::time::timeout(ABANDON_TIMEOUT, queue.abandon(&job.id)).await });
                    return Err(error);
                }
                Err(TransferError::BadObject(problem)) if tries > MAX_RESENDS => {
                    return Err(Error::failed(problem)
                        .with_hint("check that every worker's --objects is the same place as this one's"));
                }
                Err(TransferError::BadObject(problem)) => warn(&format!("{problem}; it is sent again")),
            }
            job.after_bad_object = true;
        }
    }

    /// Awaits `work`, but fails as soon as the run is cancelled or the watchdog gives up on the cluster.
    async fn until_stopped<T, E: From<Error>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let mut work = std::pin::pin!(work);
        loop {
            self.cancel.check()?;
            self.cluster.watchdog.check()?;
            if let Ok(result) = tokio::time::timeout(CANCEL_INTERVAL, &mut work).await {
                return result;
            }
        }
    }
}

fn sides<const N: usize>(sides: Vec<Side>) -> Result<[Execution; N]> {
    let sides = <[Side; N]>::try_from(sides).map_err(|_| Error::failed("a worker's reply does not fit its job"))?;
    Ok(sides.map(|side| side.0))
}

impl Execute for Remote {
    fn execute(&self, request: &Request) -> Result<Execution> {
        sides(self.run(WorkItem::Execute(request.clone().into()))?.sides).map(|[execution]| execution)
    }

    fn converse(&self, requests: [&Request; 2]) -> Result<Dialogue> {
        let output = self.run(WorkItem::Converse(requests.map(Request::clone).into()))?;
        Ok(Dialogue { sides: sides(output.sides)?, first_to_end: output.first_to_end })
    }

    fn identity(&self) -> String {
        self.local.identity()
    }

    fn reuses_results(&self) -> bool {
        self.local.reuses_results()
    }

    fn runtime_help(&self) -> Vec<String> {
        self.local.runtime_help()
    }

    fn has_runtime(&self, name: &str) -> bool {
        self.local.has_runtime(name)
    }

    fn jobs(&self) -> usize {
        CASES_AT_ONCE
    }

    fn cancel_token(&self) -> Cancel {
        self.cancel.clone()
    }
}
