//! How long to wait before a failed call is made again, and when to give up.

use std::time::Duration;

use super::Retry;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(900);
/// These last about ten minutes.
const PATIENT_RETRIES: u32 = 12;
const BRIEF_RETRIES: u32 = 2;

#[derive(Default)]
pub(crate) struct Backoff {
    failures: u32,
}

impl Backoff {
    /// Returns nothing when it is time to give up.
    pub fn next_wait(&mut self, retry: Retry) -> Option<Duration> {
        // The jitter keeps branches from all coming back at once.
        let doubling = (FIRST_WAIT * (1 << self.failures)).min(LONGEST_WAIT).mul_f64(0.75 + fastrand::f64() / 4.0);
        self.failures += 1;
        match retry {
            Retry::Adjusted if self.failures <= PATIENT_RETRIES => Some(Duration::ZERO),
            Retry::Briefly if self.failures <= BRIEF_RETRIES => Some(doubling),
            Retry::Patiently { server_asks } if self.failures <= PATIENT_RETRIES => {
                Some(server_asks.map_or(doubling, |asked| asked.min(LONGEST_ASKED_WAIT)))
            }
            _ => None,
        }
    }
}
