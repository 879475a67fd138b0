//! Notices that jobs are waiting in vain, and gives up on the cluster. Temporal itself would keep them for ever.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Warn;
use super::queue::Queue;
use super::server::{ServerError, ServerTime};
use crate::common::{Error, Result};

const INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_PROBE: Duration = Duration::from_secs(12);
/// How long to wait before any sign of a worker, when a mistake is the likely cause of a stall.
const FIRST_PATIENCE: Duration = Duration::from_secs(30);
/// How long to wait once a worker has been seen, when an outage or other work is the likely cause.
const LATER_PATIENCE: Duration = Duration::from_secs(600);
/// Workers that have asked for work lately may just be busy with someone else's.
const GRACE_FOR_BUSY_WORKERS: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Watchdog {
    replies: AtomicU64,
    /// Why the cluster was given up on.
    verdict: OnceLock<Error>,
}

/// The reason why the waiting jobs make no progress.
struct Stall {
    error: Error,
    /// How long the stall may last before it is worth a warning.
    grace: Duration,
}

impl Watchdog {
    pub fn note_reply(&self) {
        self.replies.fetch_add(1, Relaxed);
    }

    /// Fails from the moment that the cluster is given up on.
    pub fn check(&self) -> Result<()> {
        self.verdict.get().cloned().map_or(Ok(()), Err)
    }

    /// Checks the queue every second, and returns only when it has given up on the cluster.
    pub async fn run(&self, queue: &Queue, patience: Option<Duration>, warn: &Warn) {
        let mut last_healthy = Instant::now();
        let mut replies = 0;
        let mut last_poll = None;
        // The hint of the stall that was last warned of. Hints tell kinds of stall apart, whereas the message changes
        // with each failed call.
        let mut warned: Option<Option<String>> = None;
        let verdict = loop {
            tokio::time::sleep(INTERVAL).await;
            let replies_before = std::mem::replace(&mut replies, self.replies.load(Relaxed));
            let stall = if queue.is_idle() || replies > replies_before {
                None
            } else {
                match probe_with_timeout(queue, &mut last_poll).await {
                    Ok(stall) => stall,
                    Err(ServerError::Transient(error)) => Some(Stall { error, grace: Duration::ZERO }),
                    Err(ServerError::Permanent(error)) => break error,
                }
            };
            let Some(Stall { error, grace }) = stall else {
                last_healthy = Instant::now();
                if warned.take().is_some() {
                    warn("the cluster answers now, so the work goes on");
                }
                continue;
            };
            let waited = last_healthy.elapsed();
            let has_seen_worker = replies > 0 || last_poll.is_some();
            let patience = patience.unwrap_or(if has_seen_worker { LATER_PATIENCE } else { FIRST_PATIENCE });
            if waited >= patience {
                break error.and_hint("to wait longer, add --cluster-wait 1h");
            }
            let hint = error.hint().map(str::to_owned);
            if waited >= grace && warned.as_ref() != Some(&hint) {
                warned = Some(hint);
                warn(&format!("{error}; waiting for up to {}s", patience.as_secs()));
            }
        };
        self.verdict.get_or_init(|| verdict);
    }
}

async fn probe_with_timeout(queue: &Queue, known_poll: &mut Option<ServerTime>) -> Result<Option<Stall>, ServerError> {
    match tokio::time::timeout(LONGEST_PROBE, probe(queue, known_poll)).await {
        Ok(result) => result,
        Err(_) => Err(ServerError::Transient(queue.server.unreachable("it does not answer"))),
    }
}

/// Returns a stall unless a worker has one of the jobs, or has asked for work since `known_poll`, which is updated.
async fn probe(queue: &Queue, known_poll: &mut Option<ServerTime>) -> Result<Option<Stall>, ServerError> {
    let last_poll = queue.last_poll().await?;
    let has_polled = std::mem::replace(known_poll, last_poll).is_some_and(|known| Some(known) < last_poll);
    if has_polled || queue.is_being_worked_on().await? {
        return Ok(None);
    }
    let error = Error::failed(format!("no worker is taking jobs from the queue {}", queue.name)).with_hint(
        "unless all are busy, start `forkflush worker` with the same --cluster; it prints its queue, which differs unless it has this \
         version, this kind of CPU and the same `forkflush runtime list`",
    );
    let grace = if last_poll.is_some() { GRACE_FOR_BUSY_WORKERS } else { Duration::ZERO };
    Ok(Some(Stall { error, grace }))
}
