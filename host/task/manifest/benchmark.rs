//! The `[benchmark]` table of `task.toml`, which `forkflush optimize` writes for a project.

use std::collections::BTreeSet;
use std::str::FromStr;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::common::units::Fuel;

/// A project's commands, and what a trial of them on the unchanged project has shown.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Benchmark {
    /// A command that runs once, before both the tests and the benchmark.
    pub build: Option<String>,
    pub test: String,
    /// A command that runs before the benchmark alone, and is not timed.
    pub setup: Option<String>,
    /// The benchmark's command.
    pub run: String,
    /// Finds the score in the benchmark's output. Without a metric, the score is the benchmark's virtual time in
    /// seconds.
    pub metric: Option<MetricPattern>,
    /// `PYTHONPATH`, for a project that expects to be installed.
    pub python_path: Option<String>,
    /// The time limit of `build`, and of `setup`.
    pub build_time: Fuel,
    pub test_time: Fuel,
    /// Patterns of the paths that a submission may not change.
    pub frozen: Vec<String>,
    /// Patterns of the paths that a submission may change, although they would otherwise be frozen.
    pub unfrozen: Vec<String>,
    /// Files that the commands themselves write. No submission changes them.
    pub outputs: BTreeSet<String>,
    /// The last lines of the tests' output at the start.
    pub test_endings: Vec<String>,
    /// Whether the benchmark printed something at the start.
    pub prints: bool,
    /// The files that the agent is shown first.
    pub shown: Vec<String>,
}

/// A regular expression that finds a score: its first group, or else its whole match.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct MetricPattern(Regex);

impl FromStr for MetricPattern {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map(Self).map_err(|error| error.to_string())
    }
}

impl TryFrom<String> for MetricPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        pattern.parse()
    }
}

impl From<MetricPattern> for String {
    fn from(metric: MetricPattern) -> Self {
        metric.as_str().into()
    }
}

impl MetricPattern {
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub(in crate::task) fn regex(&self) -> &Regex {
        &self.0
    }
}
