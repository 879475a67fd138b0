//! The coordinator: decides where each execution runs, and sees a job through.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::runtime::Runtime;

use super::batch::Batcher;
use super::bucket::Fault;
use super::job::{self, Done, Envelope, Job, Reply, Side, Work};
use super::queue::Queue;
use super::transfer::Transfer;
use super::watch::Watch;
use super::{ClusterOptions, Warn, queue_name};
use crate::common::units::Fuel;
use crate::common::{Cancel, Error, ErrorKind, Result};
use crate::executor::{Dialogue, Execute, Execution, Executor, Request, Versions};
use crate::sandbox::{Limits, Outcome};
use crate::store::Store;

/// Work of no more than this takes less of the coordinator than sending it would.
const QUICK: u64 = Fuel::PER_SECOND / 100;
/// Several times what Temporal takes for a job.
const FULL_BATCH: u64 = Fuel::PER_SECOND / 2;
const CASES_AT_ONCE: usize = 256;
const REMEMBERED_COMMANDS: usize = 1 << 16;
const TRIES_AFTER_FLAWS: usize = 3;
const CANCEL_INTERVAL: Duration = Duration::from_millis(200);
const LONGEST_FAREWELL: Duration = Duration::from_secs(2);
const COORDINATOR: &str = "the coordinator";

/// What all runs of one process share.
pub(crate) struct Cluster {
    runtime: Runtime,
    versions: Versions,
    queue: Arc<Queue>,
    watch: Arc<Watch>,
    transfer: Transfer,
    warn: Warn,
    /// What a command last took: with one seed, which stands for a case, and with any.
    fuel: Cache<(Vec<String>, Option<u64>), u64>,
}

/// One run's use of a cluster.
pub(crate) struct Remote {
    cluster: Arc<Cluster>,
    local: Executor,
    cancel: Cancel,
    batcher: Batcher<Work, Done>,
    tally: Mutex<BTreeMap<String, u64>>,
}

impl Cluster {
    /// It connects on first use. Without `patience`, it waits briefly at first and longer once it has had a reply.
    pub fn new(options: ClusterOptions, store: &Store, versions: Versions, patience: Option<Duration>) -> Result<Self> {
        let (ClusterOptions { server, bucket, warn }, runtime) = (options, super::runtime()?);
        let (queue, watch) = (Arc::new(Queue::new(server, queue_name(&versions))), Arc::<Watch>::default());
        let watched = (watch.clone(), queue.clone(), warn.clone());
        runtime.spawn(async move { watched.0.keep(&watched.1, patience, &watched.2).await });
        let (transfer, fuel) = (Transfer::new(store, bucket), Cache::new(REMEMBERED_COMMANDS));
        Ok(Self { runtime, versions, queue, watch, transfer, warn, fuel })
    }

    /// Returns the worker's name, and its results.
    async fn try_job(&self, job: &Job) -> Result<(String, Vec<Result<Done, String>>), Fault> {
        let bucket = &self.transfer.bucket;
        self.transfer.push(job.inputs(), job.after_flaw).await?;
        let sent = Envelope::seal(job, bucket).await?;
        let received = self.queue.run(&job.id, &sent).await?;
        self.watch.note_reply();
        let reply = received.open(bucket).await;
        tokio::join!(sent.discard(bucket), received.discard(bucket));
        let Reply { worker, results, .. } = reply?;
        let results = results.map_err(|flaw| Fault::Flaw(format!("the worker {worker} found that {flaw}")))?;
        self.transfer.pull(job::outputs(&results)).await.map(|()| (worker, results))
    }
}

impl Remote {
    pub fn new(cluster: Arc<Cluster>, local: Executor, cancel: Cancel) -> Self {
        Self { cluster, local, cancel, batcher: Batcher::new(FULL_BATCH), tally: Mutex::default() }
    }

    /// Sends an empty job, which tries the server and finds a worker.
    pub fn check(&self) -> Result<()> {
        self.cluster.runtime.block_on(self.until_stopped(self.cluster.transfer.bucket.check()))??;
        self.send(Vec::new()).map(drop)
    }

    pub fn executor(&self) -> &dyn Execute {
        self
    }

    /// How many executions have run in each place since the last call.
    pub fn take_tally(&self) -> BTreeMap<String, u64> {
        std::mem::take(&mut self.tally.lock())
    }

    fn count(&self, place: &str, done: &Done) {
        *self.tally.lock().entry(place.into()).or_default() += done.sides.len() as u64;
    }

    fn run(&self, work: Work) -> Result<Done> {
        let (known, request) = (&self.cluster.fuel, &work.requests()[0]);
        let mut command = request.args.clone();
        command.extend(request.python.as_ref().map(|call| call.code.clone()));
        let keys = [Some(request.seed), None].map(|seed| (command.clone(), seed));
        let expected = keys.iter().find_map(|key| known.get(key));
        let expected = expected.filter(|fuel| *fuel > QUICK);
        let done = match if expected.is_none() { self.if_quick(&work)? } else { None } {
            Some(done) => done,
            None => self.on_a_worker(work, expected.unwrap_or(FULL_BATCH))?,
        };
        keys.into_iter().for_each(|key| known.insert(key, done.fuel()));
        Ok(done)
    }

    fn on_a_worker(&self, work: Work, fuel: u64) -> Result<Done> {
        match self.batcher.run(work.clone(), fuel, |works| self.send(works)) {
            // The agent would be told of it, so only this machine's own faults may count, as in a local run.
            Err(error) if error.kind() == ErrorKind::Machine => {
                (self.cluster.warn)(&format!("{error}; it is run here"));
                work.run(&self.local).inspect(|done| self.count(COORDINATOR, done))
            }
            done => done,
        }
    }

    /// Tries it here with little time. A program cannot see its limit, so one that ends well within it would have done just
    /// the same with more.
    fn if_quick(&self, work: &Work) -> Result<Option<Done>> {
        fn briefly(request: &Request) -> Request {
            Request {
                limits: Limits { time: request.limits.time.min(Fuel(2 * QUICK)), ..request.limits },
                isolated: request.isolated.as_deref().map(|isolated| Box::new(briefly(isolated))),
                ..request.clone()
            }
        }
        let done = work.with_each(briefly).run(&self.local)?;
        let is_quick = done.fuel() <= QUICK && done.sides.iter().all(|side| side.0.outcome == Outcome::Exited);
        Ok(is_quick.then_some(done).inspect(|done| self.count(COORDINATOR, done)))
    }

    fn send(&self, works: Vec<Work>) -> Result<Vec<Result<Done>>> {
        let Cluster { runtime, versions, queue, warn, .. } = &*self.cluster;
        let (mut job, mut tries) = (Job { id: String::new(), versions: versions.clone(), works, after_flaw: false }, 0);
        loop {
            (job.id, tries) = (uuid::Uuid::new_v4().to_string(), tries + 1);
            let tried = runtime.block_on(self.until_stopped(self.cluster.try_job(&job))).inspect_err(|_| {
                let _ =
                    runtime.block_on(async { tokio::time::timeout(LONGEST_FAREWELL, queue.abandon(&job.id)).await });
            });
            match tried? {
                Ok((worker, results)) => {
                    results.iter().flatten().for_each(|done| self.count(&worker, done));
                    return Ok(results
                        .into_iter()
                        .map(|result| {
                            result.map_err(|fault| Error::machine(format!("on the worker {worker}, {fault}")))
                        })
                        .collect());
                }
                Err(Fault::Failure(error)) => return Err(error),
                Err(Fault::Flaw(flaw)) if tries > TRIES_AFTER_FLAWS => {
                    return Err(Error::failed(flaw)
                        .with_hint("check that every worker's --objects is the same place as this one's"));
                }
                Err(Fault::Flaw(flaw)) => warn(&format!("{flaw}; it is sent again")),
            }
            job.after_flaw = true;
        }
    }

    async fn until_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            self.cancel.check().and_then(|()| self.cluster.watch.check())?;
            if let Ok(value) = tokio::time::timeout(CANCEL_INTERVAL, &mut work).await {
                return Ok(value);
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
        sides(self.run(Work::Execute(request.clone().into()))?.sides).map(|[execution]| execution)
    }

    fn converse(&self, requests: [&Request; 2]) -> Result<Dialogue> {
        let done = self.run(Work::Converse(requests.map(Request::clone).into()))?;
        Ok(Dialogue { sides: sides(done.sides)?, first_to_end: done.first_to_end })
    }

    fn identity(&self) -> String {
        self.local.identity()
    }

    fn reuses_results(&self) -> bool {
        self.local.reuses_results()
    }

    fn advice(&self) -> Vec<String> {
        self.local.advice()
    }

    fn has_runtime(&self, name: &str) -> bool {
        self.local.has_runtime(name)
    }

    fn jobs(&self) -> usize {
        CASES_AT_ONCE
    }

    fn cancel_switch(&self) -> Cancel {
        self.cancel.clone()
    }
}
