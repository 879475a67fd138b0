//! `task.toml`.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::Benchmark;
use super::audit::AuditRules;
use super::metrics::{MAX_METRICS, MetricRule};
use super::params::{self, Params};
use super::submitted_code::NO_COMMAND;
use crate::common::units::Fuel;
use crate::common::{Error, Result, settings};
use crate::sandbox::LimitOverrides;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub name: String,
    #[serde(deserialize_with = "settings::any_case")]
    pub goal: Goal,
    #[serde(default)]
    pub description: String,
    /// Those that the user must have installed.
    #[serde(default)]
    pub(super) runtimes: Vec<String>,
    /// Python packages, each as a line of a requirements file would name it.
    #[serde(default)]
    pub(super) packages: Vec<String>,
    /// A file of more of them, by its path in the task's folder.
    pub(super) requirements: Option<String>,
    #[serde(default)]
    pub(super) params: Params,
    #[serde(default)]
    pub solution: Solution,
    #[serde(default)]
    pub(super) limits: LimitOverrides,
    #[serde(default)]
    pub(super) scorer: Scorer,
    /// In place of a solution and a scorer.
    pub(super) environment: Option<Environment>,
    /// The same. Only `optimize` writes it.
    pub benchmark: Option<Benchmark>,
    #[serde(default)]
    pub score: Score,
    #[serde(default)]
    pub(super) metrics: BTreeMap<String, MetricRule>,
    #[serde(default)]
    pub(super) cases: CaseRules,
    #[serde(default)]
    pub(super) audit: AuditRules,
    #[serde(default)]
    pub agent: AgentRules,
    #[serde(default, rename = "reference")]
    pub references: Vec<Reference>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Goal {
    #[serde(alias = "maximise")]
    #[value(alias = "maximise")]
    Maximize,
    #[serde(alias = "minimise")]
    #[value(alias = "minimise")]
    Minimize,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Solution {
    pub build: Option<String>,
    #[serde(default)]
    pub build_reads_samples: bool,
    /// The one folder of the built snapshot that the cases run from.
    pub product: Option<String>,
    #[serde(default)]
    pub run: String,
    #[serde(default)]
    pub frozen: Vec<String>,
    /// Files that are frozen outside their marked blocks.
    #[serde(default)]
    pub evolve_blocks: Vec<String>,
    /// `run` prints the verdict, and there is no scorer.
    #[serde(default)]
    pub scores_itself: bool,
    #[serde(default)]
    pub(super) build_limits: LimitOverrides,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Environment {
    pub build: Option<String>,
    #[serde(default)]
    pub run: String,
    /// A Python object takes the place of `run`. Only a run with such an object writes this.
    #[serde(default)]
    pub object: bool,
    /// The agent has no files and no shell.
    #[serde(default)]
    pub only_act: bool,
    #[serde(default)]
    pub limits: LimitOverrides,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scorer {
    pub build: Option<String>,
    pub run: String,
    #[serde(default)]
    pub interactive: bool,
    #[serde(default, deserialize_with = "settings::any_case")]
    pub format: Format,
    #[serde(default)]
    pub reads_submission: bool,
    /// It may run programs of the submission, each in a sandbox of its own.
    #[serde(default)]
    pub runs_submission: bool,
    #[serde(default)]
    pub limits: LimitOverrides,
}

/// How a scorer states its verdict.
#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Format {
    #[default]
    Json,
    FrontierCs,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Score {
    #[serde(deserialize_with = "settings::any_case")]
    pub aggregate: Aggregate,
    /// Without this, one invalid case makes the submission invalid.
    pub invalid_case: Option<f64>,
}

#[derive(Default, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Aggregate {
    #[default]
    Mean,
    GeometricMean,
    Sum,
    Min,
    Max,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct CaseRules {
    /// The `*` stands for the case's name.
    pub input: String,
    pub answer: String,
    pub generator: Option<Generator>,
    /// The agent may not read the scored inputs, even if there are no samples.
    pub hidden: bool,
    /// Files that look like text keep their byte-order marks and line ends.
    pub exact: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Generator {
    pub run: String,
    #[serde(default)]
    pub sample: u16,
    #[serde(default)]
    pub scored: u16,
    #[serde(default, alias = "held-out")]
    pub held_out: u16,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AgentRules {
    /// The most that one of the agent's commands can ask for.
    #[serde(alias = "command-time")]
    pub command_time: Option<Fuel>,
}

/// A published score to compare with.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reference {
    pub name: String,
    pub score: f64,
}

impl Default for CaseRules {
    fn default() -> Self {
        Self { input: "*.in".into(), answer: "*.ans".into(), generator: None, hidden: false, exact: false }
    }
}

impl Manifest {
    /// Checks what its types cannot, and fills the parameters into its commands.
    pub(super) fn resolve(mut self, given: &BTreeMap<String, String>) -> Result<Self> {
        if self.name.trim().is_empty() {
            return Err(Error::invalid("`name` is empty"));
        }
        if self
            .score
            .invalid_case
            .into_iter()
            .chain(self.references.iter().map(|it| it.score))
            .any(|it| !it.is_finite())
        {
            return Err(Error::invalid("a score must be a finite number"));
        }
        for pattern in [&self.cases.input, &self.cases.answer] {
            if pattern.matches('*').count() != 1 || pattern.contains('/') || self.cases.input == self.cases.answer {
                let hint = "`input` and `answer` differ, and each has one * for the case's name, as in \"*.vrp\"";
                return Err(Error::invalid(format!("`{pattern}` is not a pattern for cases")).with_hint(hint));
            }
        }
        self.check_metrics()?;
        self.audit.validate()?;
        self.audit.has_reference = !self.references.is_empty();
        params::set(&mut self.params, given)?;
        self.fill_commands()?;
        if let Some(folder) = &mut self.solution.product {
            *folder = folder.trim_start_matches("./").trim_end_matches('/').into();
        }
        // They were measured on the task as it comes.
        if !given.is_empty() {
            self.references.clear();
        }
        Ok(self)
    }

    fn check_metrics(&self) -> Result<()> {
        if self.metrics.len() > MAX_METRICS {
            return Err(Error::invalid(format!("a task can have at most {MAX_METRICS} metrics")));
        }
        if self.environment.is_some() && !self.metrics.is_empty() {
            return Err(Error::invalid("a task with [environment] has no [metrics]")
                .with_hint("what an environment prints under `metrics` is kept without that"));
        }
        if self.scorer.format != Format::Json && !self.metrics.is_empty() {
            return Err(Error::invalid("a testlib checker prints no metrics").with_hint("remove [metrics]"));
        }
        self.metrics.iter().try_for_each(|(name, rule)| rule.validate(name))
    }

    pub(super) fn names_packages(&self) -> bool {
        !self.packages.is_empty() || self.requirements.is_some()
    }

    fn fill_commands(&mut self) -> Result<()> {
        if self.scorer.runs_submission && self.scorer.interactive {
            return Err(Error::invalid("a scorer that `runs_submission` cannot be `interactive`")
                .with_hint("remove `interactive`, and talk to the solution through `submission.start`"));
        }
        // Such a scorer may need no output.
        if self.scorer.runs_submission && self.solution.run.is_empty() {
            self.solution.run = NO_COMMAND.into();
        }
        let commands = match &mut self.environment {
            None if self.benchmark.is_some() => Vec::new(),
            Some(_) if !self.solution.run.is_empty() || !self.scorer.run.is_empty() => {
                return Err(Error::invalid("a task with [environment] has no [solution] and no [scorer]"));
            }
            Some(it) if it.object => Vec::new(),
            Some(it) => vec![("environment.run", Some(&mut it.run)), ("environment.build", it.build.as_mut())],
            None if self.solution.scores_itself && !self.scorer.run.is_empty() => {
                return Err(Error::invalid("a solution that `scores_itself` has no [scorer]"));
            }
            None => vec![
                ("solution.run", Some(&mut self.solution.run)),
                ("solution.build", self.solution.build.as_mut()),
                ("scorer.run", Some(&mut self.scorer.run).filter(|_| !self.solution.scores_itself)),
                ("scorer.build", self.scorer.build.as_mut()),
                ("cases.generator.run", self.cases.generator.as_mut().map(|generator| &mut generator.run)),
            ],
        };
        for (key, command) in commands.into_iter().filter_map(|(key, command)| Some((key, command?))) {
            *command = params::fill(command.trim(), &self.params, params::quote);
            if command.is_empty() {
                let error = Error::invalid(format!("`{key}` is missing or empty"));
                let hint = "if the scorer is to call the solution, set `runs_submission = true` under [scorer]";
                return Err(if key == "solution.run" { error.with_hint(hint) } else { error });
            }
        }
        Ok(())
    }
}

impl Goal {
    /// By how much `score` is better than `other`.
    pub fn gain(self, score: f64, other: f64) -> f64 {
        if self == Self::Maximize { score - other } else { other - score }
    }

    /// No score, which is what an invalid solution has, is worse than every score.
    pub fn prefers(self, score: Option<f64>, other: Option<f64>) -> bool {
        score.is_some_and(|score| other.is_none_or(|other| self.gain(score, other) > 0.0))
    }
}

impl Display for Goal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(if *self == Self::Maximize { "maximize" } else { "minimize" })
    }
}

impl Aggregate {
    pub(super) fn of(self, scores: &[f64]) -> f64 {
        let (all, count) = (scores.iter().copied(), scores.len() as f64);
        match self {
            Self::Mean => all.sum::<f64>() / count,
            Self::GeometricMean => (all.map(f64::ln).sum::<f64>() / count).exp(),
            Self::Sum => all.sum(),
            Self::Min => all.fold(f64::INFINITY, f64::min),
            Self::Max => all.fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

impl Display for Aggregate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Mean => "mean",
            Self::GeometricMean => "geometric mean",
            Self::Sum => "sum",
            Self::Min => "minimum",
            Self::Max => "maximum",
        })
    }
}
