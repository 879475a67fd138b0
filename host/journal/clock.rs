//! Notices when the machine has been asleep, so that a budget in time does not count those hours.

use std::time::{Duration, Instant};

use jiff::Timestamp;

/// A smaller difference between the two clocks is only drift.
const SHORTEST_SLEEP: Duration = Duration::from_secs(2);

/// One moment by two clocks: the time of day, and a clock that stands still while the machine sleeps.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub time: Timestamp,
    awake: Instant,
}

impl Moment {
    pub fn now() -> Self {
        Self { time: Timestamp::now(), awake: Instant::now() }
    }

    /// For how many of the milliseconds since `earlier` the machine was asleep.
    pub fn asleep_since(self, earlier: Self) -> u64 {
        let passed = Duration::try_from(self.time.duration_since(earlier.time)).unwrap_or_default();
        let asleep = passed.saturating_sub(self.awake - earlier.awake);
        if asleep < SHORTEST_SLEEP { 0 } else { asleep.as_millis() as u64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sleep_is_the_time_of_day_that_passed_while_the_other_clock_stood_still() {
        let start = Moment::now();
        let after = |by_the_day: u64, awake: u64| Moment {
            time: start.time + Duration::from_secs(by_the_day),
            awake: start.awake + Duration::from_secs(awake),
        };
        let asleep = [after(3660, 60), after(61, 60), after(0, 60)].map(|moment| moment.asleep_since(start));
        assert_eq!(asleep, [3_600_000, 0, 0]);
    }
}
