//! Reads what the tests and the benchmark print.

use std::sync::LazyLock;

use regex::{Match, Regex};

use crate::common::text;
use crate::executor::Execution;
use crate::task::MetricPattern;
use crate::task::runner::MAX_MESSAGE_BYTES;

/// Words of a test runner's last line that come and go with the speed of the code, or with its warnings.
const VARYING_WORDS: [&str; 17] = [
    "ns", "us", "µs", "μs", "ms", "s", "usec", "msec", "sec", "secs", "second", "seconds", "m", "min", "minutes",
    "warning", "warnings",
];
const MAX_ENDING_BYTES: usize = 300;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\B-)?([0-9]+([.,][0-9]+)*|\B\.[0-9]+)([eE][-+]?[0-9]+)?").expect("the expression is valid")
});

impl MetricPattern {
    /// Reads the score from a benchmark's output: the number of the last match in stdout or, failing that, in stderr.
    pub(super) fn read(&self, benchmark: &Execution) -> Result<f64, String> {
        let mut outputs = [&benchmark.stdout, &benchmark.stderr].into_iter();
        let problem = match outputs.find_map(|output| self.last_in(&String::from_utf8_lossy(output))) {
            Some(Ok(score)) => return Ok(score),
            Some(Err(problem)) => problem,
            None => "matches nothing in the benchmark's output".into(),
        };
        Err(format!("the metric `{}` {problem}\n{}", self.as_str(), excerpt_of(benchmark)))
    }

    /// Returns the number of the last match, or what is wrong with that match. Returns `None` if nothing matches.
    fn last_in(&self, output: &str) -> Option<Result<f64, String>> {
        let groups = self.regex().captures_iter(output).last()?;
        let first_group = groups.iter().skip(1).flatten().next();
        let found = first_group.or(groups.get(0))?;
        Some(parse_whole_number(found, output))
    }
}

/// Parses what a metric has found in `output`. A part of a number is refused: `[0-9.]+` would read 1.5e-05 as 1.5.
fn parse_whole_number(found: Match<'_>, output: &str) -> Result<f64, String> {
    let quoted = text::one_line(found.as_str(), 80);
    let Some(number) = found.as_str().trim().parse::<f64>().ok().filter(|number| number.is_finite()) else {
        return Err(format!("finds `{quoted}`, which is not a number"));
    };
    for whole in NUMBER.find_iter(output) {
        let overlaps = whole.start() < found.end() && found.start() < whole.end();
        let reaches_further = whole.start() < found.start() || found.end() < whole.end();
        if overlaps && reaches_further && !is_list_of_numbers(whole.as_str()) {
            return Err(format!("finds `{quoted}`, which is only a part of the number {}", whole.as_str()));
        }
    }
    Ok(number)
}

/// Whether the commas in a run of digits part several numbers, as in `17,20`, and not thousands, as in `1,200`.
fn is_list_of_numbers(digits: &str) -> bool {
    digits.split(',').skip(1).any(|group| group.split('.').next().unwrap_or("").len() != 3)
}

/// Returns both outputs of a command, cut to what a message can hold.
pub(super) fn excerpt_of(execution: &Execution) -> String {
    if is_silent(execution) {
        return "It printed nothing.".into();
    }
    let outputs =
        [&execution.stdout, &execution.stderr].map(|output| text::excerpt(output.trim_ascii_end(), MAX_MESSAGE_BYTES));
    outputs.join("\n").trim_matches('\n').into()
}

pub(super) fn is_silent(execution: &Execution) -> bool {
    execution.stdout.trim_ascii().is_empty() && execution.stderr.trim_ascii().is_empty()
}

/// Returns the lines in which passing tests sum themselves up, such as `5 passed in 0.12s`.
pub(super) fn endings(tests: &Execution) -> Vec<String> {
    let last_line = |output: &[u8]| String::from_utf8_lossy(output).trim_end().lines().last().map(String::from);
    // `OK` is unittest's verdict. Anything else on stderr is likely to be a warning, which may well go away.
    let verdict = last_line(&tests.stderr).filter(|line| line.starts_with("OK"));
    last_line(&tests.stdout).into_iter().chain(verdict).filter(|line| line.len() <= MAX_ENDING_BYTES).collect()
}

/// Requires the tests to print the `expected` endings again. Tests also exit with 0 if the code under test ends their
/// process or has them skipped, but their last lines then differ.
pub(super) fn check_endings(expected: &[String], tests: &Execution) -> Result<(), String> {
    let outputs = [&tests.stdout, &tests.stderr].map(|output| String::from_utf8_lossy(output));
    let is_printed = |ending: &str| {
        let mut lines = outputs.iter().flat_map(|output| output.lines());
        lines.any(|line| steady_words(line).eq(steady_words(ending)))
    };
    match expected.iter().find(|ending| !is_printed(ending)) {
        Some(ending) => Err(format!(
            "the tests did not end as they did at the start, with a line like `{ending}`; none may be skipped or cut short\n{}",
            excerpt_of(tests)
        )),
        None => Ok(()),
    }
}

/// Returns the words of a line that have nothing to do with numbers, timings or warnings.
fn steady_words(line: &str) -> impl Iterator<Item = &str> {
    let is_steady = |word: &&str| !word.is_empty() && !word.contains(char::is_numeric) && !VARYING_WORDS.contains(word);
    line.split(|c: char| !c.is_alphanumeric()).filter(is_steady)
}

/// Says where two outputs of the benchmark differ, if they do.
pub(crate) fn difference(before: &str, after: &str) -> Option<String> {
    let before = Vec::from_iter(before.lines());
    let after = Vec::from_iter(after.lines());
    let quote = |line: Option<&&str>| match line {
        Some(line) => format!("`{}`", text::one_line(line, 60)),
        None => "nothing".into(),
    };
    let mut changes = Vec::new();
    for index in 0..before.len().max(after.len()) {
        if before.get(index) != after.get(index) {
            changes.push(format!("{} is now {}", quote(before.get(index)), quote(after.get(index))));
        }
    }
    if changes.is_empty() { None } else { Some(text::first_few(&changes, 3)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metric_is_the_whole_number_of_its_last_match() {
        let read = |pattern: &str, output| pattern.parse::<MetricPattern>().unwrap().last_in(output);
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
        assert!(steady_words("== 5 passed, 1 warning in 2.10s ==").eq(steady_words("=== 5 passed in 90 ms ===")));
        assert!(steady_words("5 passed in 2.10s").ne(steady_words("4 passed, 1 skipped in 2.10s")));
        assert!(steady_words("OK").ne(steady_words("OK (skipped=1)")));
    }
}
