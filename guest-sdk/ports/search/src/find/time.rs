//! Reading and writing times. The time zone is UTC.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::time::{SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::predicates::split_sign;
use crate::error::{Result, bail};
use crate::system;
use crate::text::{lossy, quote};

/// A time since 1970, or a duration, in nanoseconds.
pub type Nanoseconds = i128;

const SECOND: Nanoseconds = 1_000_000_000;
pub const MINUTE: Nanoseconds = 60 * SECOND;
pub const DAY: Nanoseconds = 24 * 60 * MINUTE;

pub fn since_epoch(time: SystemTime) -> Nanoseconds {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as Nanoseconds
}

pub fn now() -> Nanoseconds {
    since_epoch(SystemTime::now())
}

/// Returns the times that pass `-mmin AGE` or `-mtime AGE`. GNU find rounds an age up to minutes, but down to days.
pub fn range_of_age(age: &str, unit: Nanoseconds, origin: Nanoseconds) -> Option<RangeInclusive<Nanoseconds>> {
    let (ordering, count) = split_sign(age);
    let count: f64 = count.parse().ok().filter(|count: &f64| count.abs() < 1e15)?;
    let mut limit = origin - (count * unit as f64) as Nanoseconds;
    if unit == DAY && ordering != Ordering::Less {
        limit -= DAY;
    }
    Some(match ordering {
        Ordering::Less => limit + 1..=Nanoseconds::MAX,
        Ordering::Equal => limit + 1..=limit + unit,
        Ordering::Greater => 0..=limit - 1,
    })
}

/// Parses a time by running `date`, which knows the many ways to write a time.
pub fn parse(text: &str) -> Result<Nanoseconds> {
    let (code, output) = system::output_of(&["date", "-d", text, "+%s %N"].map(Vec::from))?;
    let numbers: Vec<Nanoseconds> = lossy(&output).split_whitespace().map_while(|word| word.parse().ok()).collect();
    match numbers[..] {
        [seconds, nanoseconds] if code == 0 => Ok(seconds * SECOND + nanoseconds),
        _ => bail!("I cannot figure out how to interpret {} as a date or time", quote(text)),
    }
}

/// Formats a time for the directive `%Tk` of `-printf`, in which seconds have a fraction.
pub fn format_field(time: Nanoseconds, letter: char) -> String {
    match letter {
        '@' => format(time, "%s.%N0"),
        '+' => format(time, "%F+%T.%N0"),
        'S' => format(time, "%S.%N0"),
        'T' | 'X' => format(time, "%T.%N0"),
        'c' => format(time, "%a %b %e %T %Y"),
        'r' => format(time, "%I:%M:%S %p"),
        'x' => format(time, "%D"),
        _ => format(time, &format!("%{letter}")),
    }
}

/// Formats a time as `strftime` does. An unknown pattern is returned unchanged.
pub fn format(time: Nanoseconds, pattern: &str) -> String {
    let time = Timestamp::from_nanosecond(time).unwrap_or_default().to_zoned(TimeZone::UTC);
    jiff::fmt::strtime::format(pattern, &time).unwrap_or_else(|_| pattern.into())
}
