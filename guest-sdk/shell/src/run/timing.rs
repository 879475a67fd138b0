//! The keyword `time`. All clocks are virtual, and the sandbox's own work counts as the program's.

use std::time::{Duration, Instant};

use bstr::{BString, ByteVec};

use crate::syntax::Timing;
use crate::sys;

pub(super) struct Stopwatch {
    timing: Timing,
    start: Instant,
    cpu_at_start: Duration,
}

fn cpu_time() -> Duration {
    sys::cpu_times().into_iter().sum()
}

/// Formats a time in seconds. The decimals beyond `places` are cut off.
fn seconds(time: Duration, places: usize) -> String {
    let fraction = format!(".{:03}", time.subsec_millis());
    format!("{}{}", time.as_secs(), &fraction[..if places == 0 { 0 } else { places + 1 }])
}

/// Formats a time as in `1m2.345s`.
pub fn minutes_and_seconds(time: Duration, places: usize) -> String {
    let minutes = time.as_secs() / 60;
    format!("{minutes}m{}s", seconds(time - Duration::from_secs(minutes * 60), places))
}

impl Stopwatch {
    pub fn start(timing: Timing) -> Self {
        Self { timing, start: Instant::now(), cpu_at_start: cpu_time() }
    }

    /// Prints the elapsed times to stderr. `format` is the value of `TIMEFORMAT`.
    pub fn report(self, format: Option<&BString>) {
        let (real, user) = (self.start.elapsed(), cpu_time() - self.cpu_at_start);
        let format: &[u8] = match (self.timing, format) {
            (Timing::Portable, _) => b"real %2R\nuser %2U\nsys %2S",
            (_, Some(format)) if format.is_empty() => return,
            (_, Some(format)) => format,
            (_, None) => b"\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS",
        };
        let mut text = BString::default();
        let mut bytes = format.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            if byte != b'%' {
                text.push(byte);
                continue;
            }
            let places = bytes.next_if(u8::is_ascii_digit).map_or(3, |digit| usize::from(digit - b'0').min(3));
            let show = if bytes.next_if_eq(&b'l').is_some() { minutes_and_seconds } else { seconds };
            text.push_str(match bytes.next() {
                Some(b'R') => show(real, places),
                Some(b'U') => show(user, places),
                Some(b'S') => show(Duration::ZERO, places),
                Some(b'P') => format!("{:.2}", 100.0 * user.div_duration_f64(real).min(1.0)),
                other => char::from(other.unwrap_or(b'%')).into(),
            });
        }
        text.push(b'\n');
        sys::warn(&text);
    }
}
