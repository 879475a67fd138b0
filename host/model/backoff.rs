//! How long to wait before a failed call is made again, and when to give up.

use std::time::{Duration, Instant};

use super::{CallError, Client, Retry};
use crate::common::{Cancel, Result};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// While other calls succeed, the server is well and there is no outage to wait out.
const LONGEST_WAIT_WHILE_OTHERS_SUCCEED: Duration = Duration::from_secs(1);
/// The cap on a wait that a server asks for.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(900);
/// The retries in an outage or under a rate limit. Their waits add up to about ten minutes.
const OUTAGE_RETRIES: u32 = 12;
/// How often a call waits only as long as the server asks, before the growing waits apply too.
const ASKED_WAIT_RETRIES: u32 = 8;
const BRIEF_RETRIES: u32 = 2;
/// The retries after failures that may have been billed. Each such failure uses budget, so they are few.
const COSTLY_RETRIES: u32 = 4;
/// The retries with a changed request. This is more than all the changes that a request can go through.
const ADJUSTED_RETRIES: u32 = 48;

/// The failures of one call so far.
#[derive(Default)]
pub(crate) struct Backoff {
    first_failure: Option<Instant>,
    failures: u32,
    costly_failures: u32,
    /// How often the call has waited just as long as the server asked.
    asked_waits: u32,
    adjustments: u32,
    /// Whether the latest wait is for an outage. A reply to another call then ends the wait, by showing that the server
    /// is up.
    suspects_outage: bool,
}

impl Backoff {
    /// Counts a failure. Returns how long to wait, or `None` when it is time to give up.
    ///
    /// `time_left` is what remains of a budget in time.
    pub fn next_wait(&mut self, failure: &CallError, client: &Client, time_left: Option<Duration>) -> Option<Duration> {
        self.first_failure.get_or_insert_with(Instant::now);
        self.suspects_outage = failure.retry == Retry::Patiently { server_asks: None };
        let retry = match failure.retry {
            Retry::After(limit) if limit.is_overdue() => Retry::MoreSlowly { server_asks: None },
            Retry::After(limit) => return limit.wait(time_left),
            other => other,
        };
        self.next_wait_for(retry, failure.may_be_billed, self.others_succeed(client))
    }

    /// Waits for as long as [`next_wait`](Self::next_wait) has said, or until the server proves to be well.
    pub fn sleep(&self, wait: Duration, client: &Client, cancel: &Cancel) -> Result<()> {
        if !self.suspects_outage {
            return cancel.sleep_by_clock(wait);
        }
        let start = Instant::now();
        while let Some(left) = wait.checked_sub(start.elapsed()) {
            cancel.sleep(left.min(LONGEST_WAIT_WHILE_OTHERS_SUCCEED))?;
            if self.others_succeed(client) {
                break;
            }
        }
        Ok(())
    }

    /// Whether other calls have got replies since this call first failed.
    pub fn others_succeed(&self, client: &Client) -> bool {
        self.first_failure.is_some_and(|moment| client.has_worked_since(moment))
    }

    /// Returns how many of the failures have used budget.
    pub fn costly_failures(&self) -> u32 {
        self.costly_failures
    }

    fn next_wait_for(&mut self, retry: Retry, may_be_billed: bool, others_succeed: bool) -> Option<Duration> {
        let (asked, longest, retries) = match retry {
            Retry::Adjusted => {
                self.adjustments += 1;
                return (self.adjustments <= ADJUSTED_RETRIES).then_some(Duration::ZERO);
            }
            Retry::Briefly => (None, LONGEST_WAIT, BRIEF_RETRIES),
            Retry::Patiently { server_asks } if others_succeed => {
                (server_asks, LONGEST_WAIT_WHILE_OTHERS_SUCCEED, OUTAGE_RETRIES)
            }
            Retry::Patiently { server_asks } | Retry::MoreSlowly { server_asks } => {
                (server_asks, LONGEST_WAIT, OUTAGE_RETRIES)
            }
            Retry::Never | Retry::Shorter | Retry::WithoutTools | Retry::Unexplained | Retry::After(_) => return None,
        };
        let asked = asked.map(|asked| asked.min(LONGEST_ASKED_WAIT));
        if asked.is_some() && !may_be_billed && self.asked_waits < ASKED_WAIT_RETRIES {
            self.asked_waits += 1;
            return asked;
        }
        // The wait grows faster after a costly failure, so that the few costly tries are spread over minutes.
        let doublings = self.failures + if may_be_billed { 2 * self.costly_failures } else { 0 };
        // The jitter keeps branches from all coming back at once.
        let wait = (FIRST_WAIT * (1 << doublings)).min(longest).mul_f64(0.75 + fastrand::f64() / 4.0);
        self.failures += 1;
        self.costly_failures += u32::from(may_be_billed);
        if self.failures > retries || self.costly_failures > COSTLY_RETRIES {
            return None;
        }
        Some(wait.max(asked.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(retry: Retry, may_be_billed: bool, others_succeed: bool) -> Vec<Duration> {
        let mut backoff = Backoff::default();
        std::iter::from_fn(|| backoff.next_wait_for(retry, may_be_billed, others_succeed)).take(100).collect()
    }

    fn outage(server_asks: Option<Duration>) -> Retry {
        Retry::Patiently { server_asks }
    }

    #[test]
    fn an_outage_is_waited_out_for_about_ten_minutes_however_soon_the_server_asks_to_be_tried() {
        for asked in [None, Some(Duration::from_millis(50))] {
            let seconds = waits(outage(asked), false, false).iter().sum::<Duration>().as_secs();
            assert!((450..=610).contains(&seconds), "{seconds}");
        }
        let long = waits(outage(Some(Duration::from_secs(200))), false, false);
        assert!(long.iter().all(|wait| wait.as_secs() == 200));
    }

    #[test]
    fn calls_that_may_be_billed_are_repeated_only_a_few_times() {
        assert_eq!(waits(outage(None), true, false).len(), 4);
    }

    #[test]
    fn waits_stay_short_while_other_calls_succeed_but_not_under_a_rate_limit() {
        for may_be_billed in [false, true] {
            assert!(waits(outage(None), may_be_billed, true).iter().max().unwrap().as_secs_f64() <= 1.0);
        }
        assert!(waits(Retry::MoreSlowly { server_asks: None }, false, true).iter().max().unwrap().as_secs() > 60);
    }
}
