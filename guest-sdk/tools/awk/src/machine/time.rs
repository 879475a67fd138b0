//! `systime`, `strftime` and `mktime`.

use jiff::civil::DateTime;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::Machine;
use crate::ast::Expression;
use crate::error::{Result, fatal};
use crate::special::ENVIRON;
use crate::value::{Place, Value};

const DEFAULT_FORMAT: &str = "%a %b %e %H:%M:%S %Z %Y";

pub fn now() -> f64 {
    Timestamp::now().as_second() as f64
}

impl<'a> Machine<'a> {
    pub(super) fn strftime(&mut self, arguments: &'a [Expression]) -> Result<Value> {
        let format = arguments.first().map_or(Ok(DEFAULT_FORMAT.into()), |format| self.text(format))?;
        let seconds = arguments.get(1).map_or(Ok(now()), |seconds| self.number(seconds))?;
        let Ok(time) = Timestamp::from_second(seconds as i64) else { return Ok(Value::string("")) };
        let time = time.to_zoned(self.time_zone(arguments.get(2))?);
        let config = Config::new().custom(PosixCustom::new()).lenient(true);
        let text = BrokenDownTime::from(&time).to_string_with_config(&config, &format[..]);
        text.map(|text| Value::string(text.into_bytes())).map_err(|error| fatal(format!("strftime: {error}")))
    }

    pub(super) fn mktime(&mut self, arguments: &'a [Expression]) -> Result<f64> {
        let text = self.text(&arguments[0])?;
        let numbers: Vec<i32> = text.shown().split_whitespace().map_while(leading_integer).collect();
        let zone = self.time_zone(arguments.get(1))?;
        let time = civil_time(&numbers).and_then(|time| zone.to_timestamp(time).ok());
        Ok(time.map_or(-1.0, |time| time.as_second() as f64))
    }

    /// Returns UTC or the zone of `TZ`. With no zone database, `TZ` must be a rule such as `EST5EDT,M3.2.0,M11.1.0`.
    fn time_zone(&mut self, is_utc: Option<&'a Expression>) -> Result<TimeZone> {
        if is_utc.map_or(Ok(false), |flag| self.is_true(flag))? {
            return Ok(TimeZone::UTC);
        }
        let name = self.array_at(&Place::Variable(ENVIRON))?.get(&"TZ".into());
        match &*self.text_of(name.unwrap_or_default()).shown() {
            "" | "UTC" | "GMT" | "Etc/UTC" => Ok(TimeZone::UTC),
            rule => TimeZone::posix(rule).map_err(|_| fatal(format!("the time zone `{rule}' is not supported"))),
        }
    }
}

/// Parses the integer at the start of a word and ignores the rest, since the seconds may have a fraction.
fn leading_integer(word: &str) -> Option<i32> {
    word.split(|letter: char| !letter.is_ascii_digit() && letter != '-').next()?.parse().ok()
}

/// Builds a time from `mktime`'s six numbers. Numbers out of range carry over: 32 January is in February.
fn civil_time(numbers: &[i32]) -> Option<DateTime> {
    let [year, month, day, hour, minute, second] = numbers.first_chunk()?.map(i64::from);
    let months = year * 12 + month - 1;
    let first_day =
        DateTime::new(months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as i8 + 1, 1, 0, 0, 0, 0);
    let seconds = (((day - 1) * 24 + hour) * 60 + minute) * 60 + second;
    first_day.ok()?.checked_add(SignedDuration::from_secs(seconds)).ok()
}
