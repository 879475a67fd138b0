//! Notices that jobs are waiting in vain. Temporal itself would keep them for ever.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Warn;
use super::queue::Queue;
use super::server::Setback;
use crate::common::{Error, Result};

const INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_PROBE: Duration = Duration::from_secs(12);
/// Until there is a sign of a worker, a mistake is the likely cause. After that, an outage or other work is.
const PATIENCE: [Duration; 2] = [Duration::from_secs(30), Duration::from_secs(600)];
/// Workers that have asked for work lately may just be busy with someone else's.
const GRACE_FOR_BUSY_WORKERS: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Watch {
    replies: AtomicU64,
    verdict: OnceLock<Error>,
}

struct Trouble {
    error: Error,
    /// It is not worth a warning before this.
    grace: Duration,
}

impl Watch {
    pub fn note_reply(&self) {
        self.replies.fetch_add(1, Relaxed);
    }

    /// Fails from the moment that the cluster is given up on.
    pub fn check(&self) -> Result<()> {
        self.verdict.get().cloned().map_or(Ok(()), Err)
    }

    /// Returns when it has given up.
    pub async fn keep(&self, queue: &Queue, patience: Option<Duration>, warn: &Warn) {
        let (mut last_well, mut replies, mut last_poll, mut warned) = (Instant::now(), 0, None, None);
        let verdict = loop {
            tokio::time::sleep(INTERVAL).await;
            let replies_before = std::mem::replace(&mut replies, self.replies.load(Relaxed));
            let trouble = match queue.is_idle() || replies > replies_before {
                true => None,
                false => match tokio::time::timeout(LONGEST_PROBE, probe(queue, &mut last_poll)).await {
                    Ok(Ok(trouble)) => trouble,
                    Ok(Err(Setback::Lasting(error))) => break error,
                    Ok(Err(Setback::Passing(error))) => Some(Trouble { error, grace: Duration::ZERO }),
                    Err(_) => {
                        Some(Trouble { error: queue.server.unreachable("it does not answer"), grace: Duration::ZERO })
                    }
                },
            };
            let Some(Trouble { error, grace }) = trouble else {
                last_well = Instant::now();
                warned.take().inspect(|_| warn("the cluster answers now, so the work goes on"));
                continue;
            };
            let (waited, patience) =
                (last_well.elapsed(), patience.unwrap_or(PATIENCE[usize::from(replies > 0 || last_poll.is_some())]));
            if waited >= patience {
                break error.and_hint("to wait longer, add --cluster-wait 1h");
            }
            // The hint tells the kinds of trouble apart, where the message changes with each failed call.
            if waited >= grace && warned.replace(error.hint().map(str::to_owned)) != warned {
                warn(&format!("{error}; waiting for up to {}s", patience.as_secs()));
            }
        };
        self.verdict.get_or_init(|| verdict);
    }
}

async fn probe(queue: &Queue, known_poll: &mut Option<(i64, i32)>) -> Result<Option<Trouble>, Setback> {
    let last_poll = queue.last_poll().await?;
    let has_polled = std::mem::replace(known_poll, last_poll).is_some_and(|known| Some(known) < last_poll);
    if has_polled || queue.is_being_worked_on().await? {
        return Ok(None);
    }
    let error = Error::failed(format!("no worker is taking jobs from the queue {}", queue.name)).with_hint(
        "unless all are busy, start `forkflush worker` with the same --cluster; it prints its queue, which differs unless it has this \
         version, this kind of CPU and the same `forkflush runtime list`",
    );
    Ok(Some(Trouble { error, grace: last_poll.map_or(Duration::ZERO, |_| GRACE_FOR_BUSY_WORKERS) }))
}
