//! Runs executions on other machines. Temporal queues, retries and tracks them, and their files go through a bucket.
//!
//! An execution is a pure function of its request, so it does no harm if one runs twice, or is abandoned.

mod batch;
mod bucket;
mod job;
mod queue;
mod remote;
mod server;
mod transfer;
mod watchdog;
mod worker;

use std::sync::Arc;

pub(crate) use bucket::Bucket;
pub(crate) use remote::{Cluster, Remote};
pub(crate) use server::{Server, Tls};
pub(crate) use worker::work;

use crate::common::{Context, Result};
use crate::executor::Versions;

/// Tells the user of a problem that is being waited out or repaired.
pub(crate) type Warn = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct ClusterOptions {
    pub server: Server,
    pub bucket: Bucket,
    pub warn: Warn,
}

/// Returns the name of the Temporal queue for these versions. Machines that could give different results never share a
/// queue.
pub(crate) fn queue_name(versions: &Versions) -> String {
    let Versions { forkflush, sandbox, architecture, runtimes } = versions;
    let runtimes = String::from_iter(runtimes.iter().map(|(name, hash)| format!("{name}/{hash} ")));
    format!("forkflush-{forkflush}-{architecture}-sandbox{sandbox}-{:.12}", blake3::hash(runtimes.as_bytes()).to_hex())
}

/// Starts the async runtime, which only moves bytes. Anything that may block is done on the threads that wait for it.
fn runtime() -> Result<tokio::runtime::Runtime> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.or_failed(|| "cannot start the cluster's client")
}

/// Returns the text of the last error in a chain of sources, which is where libraries put the real cause.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let last = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    crate::common::text::one_line(&last.to_string(), 400)
}
