//! Dates as git reads and prints them. The local time zone is UTC.

use jiff::fmt::{rfc2822, temporal::Pieces};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, civil};

use crate::error::{Error, Result};
use crate::output::counted;

const DAY: i64 = 24 * 3600;

#[derive(Clone, Copy)]
pub struct Date {
    pub seconds: i64,
    offset: Offset,
}

impl Date {
    pub fn now() -> Date {
        Date { seconds: Timestamp::now().as_second(), offset: Offset::UTC }
    }

    /// Reads the stored form, such as `1700000000 +0100`.
    pub fn parse_raw(text: &str) -> Option<Date> {
        let (seconds, zone) = text.split_once(' ').unwrap_or((text, "0"));
        let zone: i32 = zone.parse::<i16>().ok()?.into();
        let offset = Offset::from_seconds(zone / 100 * 3600 + zone % 100 * 60).ok()?;
        Some(Date { seconds: seconds.parse().ok()?, offset })
    }

    pub fn parse(text: &str) -> Result<Date> {
        let raw = text.strip_prefix('@').or(Some(text).filter(|text| text.len() > 8));
        let date = raw.and_then(Date::parse_raw).or_else(|| parse_calendar(text)).or_else(|| parse_relative(text));
        // A commit cannot record a time before 1970.
        date.filter(|date| date.seconds >= 0)
            .ok_or_else(|| Error::Unsupported(format!("the form of the date '{text}'")))
    }

    pub fn raw(self) -> String {
        let minutes = self.offset.seconds().abs() / 60;
        let sign = if self.offset.is_negative() { '-' } else { '+' };
        format!("{} {sign}{:02}{:02}", self.seconds, minutes / 60, minutes % 60)
    }

    /// The date in one of the styles of `--date`.
    pub fn format(self, style: &str) -> Result<String> {
        let pattern = match style {
            "default" => "%a %b %-d %H:%M:%S %Y %z",
            "iso" | "iso8601" => "%Y-%m-%d %H:%M:%S %z",
            "iso-strict" if self.offset == Offset::UTC => "%Y-%m-%dT%H:%M:%SZ",
            "iso-strict" => "%Y-%m-%dT%H:%M:%S%:z",
            "rfc" | "rfc2822" => "%a, %-d %b %Y %H:%M:%S %z",
            "short" => "%Y-%m-%d",
            "unix" => "%s",
            "raw" => return Ok(self.raw()),
            "relative" => return Ok(age(Date::now().seconds - self.seconds)),
            _ => match style.strip_prefix("format:") {
                Some(pattern) => pattern,
                None => unsupported!("the date format '{style}'"),
            },
        };
        Timestamp::from_second(self.seconds)
            .and_then(|time| jiff::fmt::strtime::format(pattern, &time.to_zoned(TimeZone::fixed(self.offset))))
            .map_err(|error| Error::Fatal(error.to_string()))
    }
}

fn parse_calendar(text: &str) -> Option<Date> {
    if let Ok(time) = rfc2822::parse(text) {
        return Some(Date { seconds: time.timestamp().as_second(), offset: time.offset() });
    }
    if let Ok(time) = jiff::Zoned::strptime("%a %b %d %H:%M:%S %Y %z", text) {
        return Some(Date { seconds: time.timestamp().as_second(), offset: time.offset() });
    }
    let compact = text.replace(" +", "+").replace(" -", "-").replace(" UTC", "Z");
    let pieces = Pieces::parse(&compact).ok()?;
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    // git completes a date that has no time with the current time of day.
    let time = pieces.time().unwrap_or_else(|| offset.to_datetime(Timestamp::now()).time());
    let time = offset.to_timestamp(civil::DateTime::from_parts(pieces.date(), time)).ok()?;
    Some(Date { seconds: time.as_second(), offset })
}

/// Reads `now`, `yesterday` and the likes of `2 weeks ago`.
fn parse_relative(text: &str) -> Option<Date> {
    let span: jiff::Span = match text {
        "now" => jiff::Span::new(),
        "yesterday" => jiff::Span::new().days(1),
        _ => text.replace('.', " ").parse().ok()?,
    };
    let time = Timestamp::now().to_zoned(TimeZone::UTC).checked_sub(span.abs()).ok()?;
    Some(Date { seconds: time.timestamp().as_second(), offset: Offset::UTC })
}

fn age(seconds: i64) -> String {
    let rounded = |value: i64, unit: i64| (value + unit / 2) / unit;
    let phrase = |count: i64, unit: &str| counted(count as usize, unit);
    let minutes = rounded(seconds, 60);
    let hours = rounded(minutes, 60);
    let days = rounded(hours * 3600, DAY);
    let months = rounded(days * 24, 730);
    let text = match days {
        _ if seconds < 0 => return "in the future".into(),
        _ if seconds < 90 => phrase(seconds, "second"),
        _ if minutes < 90 => phrase(minutes, "minute"),
        _ if hours < 36 => phrase(hours, "hour"),
        ..14 => phrase(days, "day"),
        14..70 => phrase(rounded(days, 7), "week"),
        70..365 => phrase(rounded(days, 30), "month"),
        365..1825 if months % 12 != 0 => format!("{}, {}", phrase(months / 12, "year"), phrase(months % 12, "month")),
        _ => phrase(rounded(days, 365), "year"),
    };
    format!("{text} ago")
}
