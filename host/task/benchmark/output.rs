//! Reads what the tests and the benchmark print.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::common::text;
use crate::executor::Execution;
use crate::task::scoring::MAX_MESSAGE_BYTES;

/// Words of a test runner's last line that come and go with the speed of the code, or with its warnings.
const PASSING_WORDS: [&str; 17] = [
    "ns", "us", "µs", "μs", "ms", "s", "usec", "msec", "sec", "secs", "second", "seconds", "m", "min", "minutes",
    "warning", "warnings",
];
const MAX_ENDING_BYTES: usize = 300;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\B-)?([0-9]+([.,][0-9]+)*|\B\.[0-9]+)([eE][-+]?[0-9]+)?").expect("the expression is valid")
});

/// A regular expression that finds a score: its first group, or else its whole match.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Metric(Regex);

impl FromStr for Metric {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map(Self).map_err(|error| error.to_string())
    }
}

impl TryFrom<String> for Metric {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        pattern.parse()
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.as_str().into()
    }
}

impl Metric {
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// The number of the last match in stdout or, if there is none, in stderr.
    pub(super) fn read(&self, benchmark: &Execution) -> Result<f64, String> {
        let mut outputs = [&benchmark.stdout, &benchmark.stderr].into_iter();
        let found = outputs.find_map(|output| self.last_in(&String::from_utf8_lossy(output)));
        let found = found.unwrap_or_else(|| Err("matches nothing in the benchmark's output".into()));
        found.map_err(|problem| format!("the metric `{}` {problem}\n{}", self.as_str(), shown(benchmark)))
    }

    fn last_in(&self, output: &str) -> Option<Result<f64, String>> {
        let groups = self.0.captures_iter(output).last()?;
        let found = groups.iter().skip(1).flatten().next().or(groups.get(0))?;
        let quoted = text::one_line(found.as_str(), 80);
        let Some(number) = found.as_str().trim().parse::<f64>().ok().filter(|number| number.is_finite()) else {
            return Some(Err(format!("finds `{quoted}`, which is not a number")));
        };
        // `[0-9.]+` would read 1.5e-05 as 1.5. A comma may also part two numbers, so only thousands count.
        let is_cut = |whole: &regex::Match<'_>| {
            let overlaps = whole.start() < found.end() && found.start() < whole.end();
            let is_list =
                whole.as_str().split(',').skip(1).any(|group| group.split('.').next().unwrap_or("").len() != 3);
            overlaps && !is_list && (whole.start() < found.start() || found.end() < whole.end())
        };
        Some(match NUMBER.find_iter(output).find(is_cut) {
            Some(whole) => Err(format!("finds `{quoted}`, which is only a part of the number {}", whole.as_str())),
            None => Ok(number),
        })
    }
}

/// Both outputs of a command, cut to what a message can hold.
pub(super) fn shown(execution: &Execution) -> String {
    if is_silent(execution) {
        return "It printed nothing.".into();
    }
    let outputs =
        [&execution.stdout, &execution.stderr].map(|it| text::excerpt(it.trim_ascii_end(), MAX_MESSAGE_BYTES));
    outputs.join("\n").trim_matches('\n').into()
}

pub(super) fn is_silent(execution: &Execution) -> bool {
    execution.stdout.trim_ascii().is_empty() && execution.stderr.trim_ascii().is_empty()
}

/// The lines in which passing tests sum themselves up, such as `5 passed in 0.12s`.
pub(super) fn endings(tests: &Execution) -> Vec<String> {
    let last_line = |output: &[u8]| String::from_utf8_lossy(output).trim_end().lines().last().map(String::from);
    // That is unittest's verdict. Anything else on stderr is likely to be a warning, which may well go away.
    let verdict = last_line(&tests.stderr).filter(|line| line.starts_with("OK"));
    last_line(&tests.stdout).into_iter().chain(verdict).filter(|line| line.len() <= MAX_ENDING_BYTES).collect()
}

/// Tests also exit with 0 if the code under test ends their process or has them skipped. Their last words then differ.
pub(super) fn check_endings(expected: &[String], tests: &Execution) -> Result<(), String> {
    let outputs = [&tests.stdout, &tests.stderr].map(|output| String::from_utf8_lossy(output));
    let is_printed = |ending: &str| outputs.iter().flat_map(|it| it.lines()).any(|line| words(line).eq(words(ending)));
    match expected.iter().find(|ending| !is_printed(ending)) {
        Some(ending) => Err(format!(
            "the tests did not end as they did at the start, with a line like `{ending}`; none may be skipped or cut short\n{}",
            shown(tests)
        )),
        None => Ok(()),
    }
}

/// Those of a line that have nothing to do with numbers or timings.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_steady = |word: &&str| !word.is_empty() && !word.contains(char::is_numeric) && !PASSING_WORDS.contains(word);
    line.split(|c: char| !c.is_alphanumeric()).filter(is_steady)
}

/// Says where two outputs of the benchmark differ, if they do.
pub(crate) fn difference(before: &str, after: &str) -> Option<String> {
    let [before, after] = [before, after].map(|output| Vec::from_iter(output.lines()));
    let differing = Vec::from_iter((0..before.len().max(after.len())).filter(|at| before.get(*at) != after.get(*at)));
    let line = |lines: &[&str], at: usize| {
        lines.get(at).map_or("nothing".into(), |it| format!("`{}`", text::one_line(it, 60)))
    };
    let pairs =
        Vec::from_iter(differing.iter().map(|at| format!("{} is now {}", line(&before, *at), line(&after, *at))));
    (!pairs.is_empty()).then(|| text::first_few(&pairs, 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metric_is_the_whole_number_of_its_last_match() {
        let read = |pattern: &str, output| pattern.parse::<Metric>().unwrap().last_in(output);
        assert_eq!(read(r"^score: (\S+)$", "score: 1\r\nscore: -2.5e3\r\n"), Some(Ok(-2500.0)));
        assert_eq!(read(r"[0-9.]+", "run-12"), Some(Ok(12.0)));
        assert_eq!(read(r"best,(\d+)", "best,17,20"), Some(Ok(17.0)));
        assert_eq!(read(r"score (\d+)", "nothing"), None);
        for (pattern, output) in
            [("= ([0-9.]+)", "= 1.5e-05"), (r"(\d+)$", "= -3"), (r"= (\d+)", "= 1,200"), (r"= (.*)", "= nan")]
        {
            assert!(read(pattern, output).unwrap().is_err(), "{output}");
        }
    }

    #[test]
    fn a_last_line_may_differ_in_its_timings_and_warnings_only() {
        assert!(words("== 5 passed, 1 warning in 2.10s ==").eq(words("=== 5 passed in 90 ms ===")));
        assert!(words("5 passed in 2.10s").ne(words("4 passed, 1 skipped in 2.10s")));
        assert!(words("OK").ne(words("OK (skipped=1)")));
    }
}
