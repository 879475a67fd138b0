//! How long to wait before a failed call is made again, and when to give up.

use std::time::Duration;

use super::Retry;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(900);
/// These last about ten minutes.
const PATIENT_RETRIES: u32 = 12;
/// So many times, a server is believed when it asks for only a short wait.
const TRUSTING_RETRIES: u32 = 8;
const BRIEF_RETRIES: u32 = 2;
/// Each of these uses budget, so they are few and far between.
const COSTLY_RETRIES: u32 = 4;

#[derive(Default)]
pub(crate) struct Backoff {
    failures: u32,
    costly_failures: u32,
    trusted: u32,
}

impl Backoff {
    /// Returns nothing when it is time to give up.
    pub fn next_wait(&mut self, retry: Retry, may_be_billed: bool) -> Option<Duration> {
        let asked = if let Retry::Patiently { server_asks } = retry { server_asks } else { None };
        let asked = asked.map(|asked| asked.min(LONGEST_ASKED_WAIT));
        if asked.is_some() && !may_be_billed && self.trusted < TRUSTING_RETRIES {
            self.trusted += 1;
            return asked;
        }
        let doublings = self.failures + if may_be_billed { 2 * self.costly_failures } else { 0 };
        // The jitter keeps branches from all coming back at once.
        let doubling = (FIRST_WAIT * (1 << doublings)).min(LONGEST_WAIT).mul_f64(0.75 + fastrand::f64() / 4.0);
        self.failures += 1;
        self.costly_failures += u32::from(may_be_billed);
        match retry {
            _ if self.failures > PATIENT_RETRIES || self.costly_failures > COSTLY_RETRIES => None,
            Retry::Adjusted => Some(Duration::ZERO),
            Retry::Briefly if self.failures <= BRIEF_RETRIES => Some(doubling),
            Retry::Patiently { .. } => Some(doubling.max(asked.unwrap_or_default())),
            _ => None,
        }
    }

    /// Whether failures have been using up the budget.
    pub fn has_been_costly(&self) -> bool {
        self.costly_failures > 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(server_asks: Option<Duration>, may_be_billed: bool) -> Vec<Duration> {
        let mut backoff = Backoff::default();
        std::iter::from_fn(|| backoff.next_wait(Retry::Patiently { server_asks }, may_be_billed)).take(100).collect()
    }

    #[test]
    fn an_outage_is_waited_out_for_about_ten_minutes_however_soon_the_server_asks_to_be_tried() {
        for asked in [None, Some(Duration::from_millis(50))] {
            let seconds = waits(asked, false).iter().sum::<Duration>().as_secs();
            assert!((450..=610).contains(&seconds), "{seconds}");
        }
        assert!(waits(Some(Duration::from_secs(200)), false).iter().all(|wait| wait.as_secs() == 200));
    }

    #[test]
    fn calls_that_may_be_billed_are_repeated_only_a_few_times() {
        assert_eq!(waits(None, true).len(), 4);
    }
}
