//! A limit on an account's usage, and when it ends, read from the words in which a server or a program reports it.

use std::fmt::{self, Display};
use std::sync::LazyLock;
use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use regex::{Captures, Regex};

/// The longest wait of a run that has no budget in time. A monthly limit may last for weeks.
const LONGEST_UNBUDGETED_WAIT: Duration = Duration::from_secs(12 * 3600);
/// The wait if the end has just passed, by our clock or by its rounding.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// A time of day that passed this recently means today's, and not tomorrow's.
const JUST_PASSED: Duration = Duration::from_secs(15 * 60);

static LIMIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"usage limit|limit reached|(hit|reached) your .{0,30}limit|out of (extra )?usage"));
/// Matches the time in `usage limit reached|1755806400`.
static UNIX_TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\|([0-9]{10})"));
/// Matches the time in `regain access on 2026-09-01 at 00:00 UTC`.
static UTC_TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?: at |T| )([0-9]{2}:[0-9]{2}(?::[0-9]{2})?) ?(?:UTC|Z)"));
/// Matches `resets 5am`, `resets Mon 12:30am` or `resets Jan 2, 2027, 7pm (Europe/Berlin)`.
static LOCAL_TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"resets? (?:at )?(?:(?<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?",
        r"(?:(?<month>[a-z]{3})[a-z]* (?<day>[0-9]{1,2})(?:, [0-9]{4})?,? )?(?:at )?",
        r"(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2}))? ?(?<half>[ap]m)(?: \((?<zone>[^)]+)\))?",
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("the pattern is valid")
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct UsageLimit {
    /// When the limit ends, if the message says so.
    end: Option<Timestamp>,
}

/// Returns the usage limit that a message reports, if it reports a limit.
pub(crate) fn usage_limit_in(message: &str, now: &Zoned) -> Option<UsageLimit> {
    if !LIMIT.is_match(message) || message.contains("not your usage limit") {
        return None;
    }
    let end = unix_time_in(message).or_else(|| utc_time_in(message)).or_else(|| local_time_in(message, now));
    Some(UsageLimit { end })
}

fn unix_time_in(message: &str) -> Option<Timestamp> {
    let seconds = UNIX_TIME.captures(message)?[1].parse().ok()?;
    Timestamp::from_second(seconds).ok()
}

fn utc_time_in(message: &str) -> Option<Timestamp> {
    let found = UTC_TIME.captures(message)?;
    format!("{}T{}Z", &found[1], &found[2]).parse().ok()
}

/// Returns the first moment from now on that fits the time of day in a message, and whatever it says of the date.
fn local_time_in(message: &str, now: &Zoned) -> Option<Timestamp> {
    let found = LOCAL_TIME.captures(message)?;
    let zone = match found.name("zone") {
        Some(name) => TimeZone::get(name.as_str()).ok()?,
        None => now.time_zone().clone(),
    };
    let time = time_of_day(&found)?;
    let earliest = now.timestamp() - JUST_PASSED;
    let first_day = earliest.to_zoned(zone.clone()).date();
    for date in first_day.series(jiff::Span::new().days(1)).take(367) {
        if date_fits(date, &found)
            && let Ok(moment) = zone.to_timestamp(date.to_datetime(time))
            && moment >= earliest
        {
            return Some(moment);
        }
    }
    None
}

/// Reads the time of day in a match of `LOCAL_TIME`.
fn time_of_day(found: &Captures<'_>) -> Option<Time> {
    let mut hour = found["hour"].parse::<i8>().ok()? % 12;
    if found["half"].eq_ignore_ascii_case("pm") {
        hour += 12;
    }
    let minute = match found.name("minute") {
        Some(minute) => minute.as_str().parse().ok()?,
        None => 0,
    };
    Time::new(hour, minute, 0, 0).ok()
}

/// Whether a date has the weekday, the month and the day of a match of `LOCAL_TIME`, as far as the match has them.
fn date_fits(date: Date, found: &Captures<'_>) -> bool {
    [("weekday", "%a"), ("month", "%b"), ("day", "%-d")].into_iter().all(|(group, format)| match found.name(group) {
        Some(wanted) => date.strftime(format).to_string().eq_ignore_ascii_case(wanted.as_str()),
        None => true,
    })
}

impl UsageLimit {
    pub fn has_end(&self) -> bool {
        self.end.is_some()
    }

    /// Returns how long there is to wait, if the limit ends soon enough for a run that has this much time left.
    pub fn wait(&self, time_left: Option<Duration>) -> Option<Duration> {
        let wait = Duration::try_from(self.end?.duration_since(Timestamp::now())).unwrap_or_default();
        let wait = wait.max(SHORTEST_WAIT);
        (wait < time_left.unwrap_or(LONGEST_UNBUDGETED_WAIT)).then_some(wait)
    }

    /// Whether the limit's end has passed, so that the limit should be about to lift.
    pub fn is_overdue(&self) -> bool {
        self.end.is_some_and(|end| end <= Timestamp::now())
    }
}

impl Display for UsageLimit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.end {
            Some(end) => write!(formatter, "the usage limit ends on {}", end.strftime("%Y-%m-%d at %H:%M UTC")),
            None => formatter.write_str("it is not known when the usage limit ends"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_limit_is_read_from_each_known_wording() {
        // A Sunday.
        let now = "2026-12-27T22:05Z".parse::<Timestamp>().unwrap().to_zoned(TimeZone::UTC);
        for (message, end) in [
            (
                "You have reached your API usage limits. You will regain access on 2027-01-01 at 00:00 UTC.",
                "01-01 00:00",
            ),
            ("Claude AI usage limit reached|1798416000", "12-28 00:00"),
            ("5-hour limit reached ∙ resets 5am", "12-28 05:00"),
            ("5-hour limit reached ∙ resets 10pm", "12-27 22:00"),
            ("You've hit your limit · resets 11:20pm (Europe/Berlin)", "12-27 22:20"),
            ("You've hit your weekly limit · resets Tue 12:00am", "12-29 00:00"),
            ("You've hit your weekly limit · resets Jan 2, 2027, 7pm (UTC)", "01-02 19:00"),
            ("Weekly limit reached · resets Dec 30 at 9pm (America/New_York)", "12-31 02:00"),
        ] {
            let found = usage_limit_in(message, &now).and_then(|limit| limit.end);
            assert_eq!(found.map(|end| end.strftime("%m-%d %H:%M").to_string()).as_deref(), Some(end), "{message}");
        }
        assert_eq!(usage_limit_in("You've hit your org's monthly usage limit", &now), Some(UsageLimit { end: None }));
        assert_eq!(usage_limit_in("Server is temporarily limiting requests (not your usage limit)", &now), None);
    }
}
