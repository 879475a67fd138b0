//! The types that `task.toml` is read into, and the checks on them. `docs/reference/tasks.md` explains each key.

mod audit;
mod benchmark;

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use audit::AuditRules;
pub(crate) use audit::MAX_REPEATS;
pub(crate) use benchmark::{Benchmark, MetricPattern};
use serde::{Deserialize, Serialize};

use super::aggregate::Aggregate;
use super::metrics::{MAX_METRICS, MetricRule};
use super::params::{self, Params};
use super::submitted_code::NO_COMMAND;
use crate::common::units::Fuel;
use crate::common::{Error, Result, settings};
use crate::ledger::LimitOverrides;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub name: String,
    #[serde(deserialize_with = "settings::any_case")]
    pub goal: Goal,
    #[serde(default)]
    pub description: String,
    /// The runtimes that the user must have installed.
    #[serde(default)]
    pub(super) runtimes: Vec<String>,
    /// Python packages, each as a line of a requirements file would name it.
    #[serde(default)]
    pub(super) packages: Vec<String>,
    /// The path, in the task's folder, of a requirements file with more packages.
    pub(super) requirements: Option<String>,
    #[serde(default)]
    pub(super) params: Params,
    #[serde(default)]
    pub solution: Solution,
    /// The solution's limits on one case.
    #[serde(default)]
    pub(super) limits: LimitOverrides,
    #[serde(default)]
    pub(super) scorer: Scorer,
    /// An environment takes the place of a solution and a scorer.
    pub(super) environment: Option<Environment>,
    /// A benchmark takes their place too. Only `optimize` writes this table.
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

/// `[solution]`: how a submission is built and run, and what it may not change.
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
    /// Whether `run` prints the verdict itself, so that there is no scorer.
    #[serde(default)]
    pub scores_itself: bool,
    #[serde(default)]
    pub(super) build_limits: LimitOverrides,
}

/// `[environment]`: the program that answers the agent's actions.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Environment {
    pub build: Option<String>,
    #[serde(default)]
    pub run: String,
    /// Whether a Python object takes the place of `run`. Only a run with such an object writes this key.
    #[serde(default)]
    pub object: bool,
    /// Whether the agent can only act, and has no files and no shell.
    #[serde(default)]
    pub only_act: bool,
    #[serde(default)]
    pub limits: LimitOverrides,
}

/// `[scorer]`: the program that judges the solution's answer to a case.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scorer {
    pub build: Option<String>,
    pub run: String,
    /// Whether the scorer runs beside the solution and talks with it.
    #[serde(default)]
    pub interactive: bool,
    #[serde(default, deserialize_with = "settings::any_case")]
    pub format: Format,
    /// Whether the scorer can read the submitted files.
    #[serde(default)]
    pub reads_submission: bool,
    /// Whether the scorer may run programs of the submission, each in a sandbox of its own.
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

/// `[score]`: how the scores of the cases make the submission's score.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Score {
    #[serde(deserialize_with = "settings::any_case")]
    pub aggregate: Aggregate,
    /// The score that an invalid case counts as. Without this key, one invalid case makes the submission invalid.
    pub invalid_case: Option<f64>,
}

/// `[cases]`: where the cases come from.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct CaseRules {
    /// The pattern of the input files' names, in which the `*` stands for the case's name.
    pub input: String,
    /// The pattern of the answer files' names.
    pub answer: String,
    pub generator: Option<Generator>,
    /// Whether the scored inputs are hidden from the agent even if there are no samples.
    pub hidden: bool,
    /// Whether files that look like text keep their byte-order marks and line ends.
    pub exact: bool,
}

/// `[cases.generator]`: the command that makes a case, and how many cases it makes for each set.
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

/// `[agent]`: what the task allows its agent.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AgentRules {
    /// The most time that one of the agent's commands can ask for.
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
    /// Checks what the manifest's types cannot, and fills the parameters into its commands. `given` has the parameters
    /// that the user has set.
    pub(super) fn resolve(mut self, given: &BTreeMap<String, String>) -> Result<Self> {
        if self.name.trim().is_empty() {
            return Err(Error::invalid("`name` is empty"));
        }
        let reference_scores = self.references.iter().map(|reference| reference.score);
        if reference_scores.chain(self.score.invalid_case).any(|score| !score.is_finite()) {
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
        // The references were measured with the default parameters.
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

    /// Fills the parameters into each command, and refuses tables that exclude each other.
    fn fill_commands(&mut self) -> Result<()> {
        if self.scorer.runs_submission && self.scorer.interactive {
            return Err(Error::invalid("a scorer that `runs_submission` cannot be `interactive`")
                .with_hint("remove `interactive`, and talk to the solution through `submission.start`"));
        }
        // A scorer that runs the submission itself may need no output from it.
        if self.scorer.runs_submission && self.solution.run.is_empty() {
            self.solution.run = NO_COMMAND.into();
        }
        let commands = match &mut self.environment {
            None if self.benchmark.is_some() => Vec::new(),
            Some(_) if !self.solution.run.is_empty() || !self.scorer.run.is_empty() => {
                return Err(Error::invalid("a task with [environment] has no [solution] and no [scorer]"));
            }
            Some(environment) if environment.object => Vec::new(),
            Some(environment) => {
                vec![("environment.run", Some(&mut environment.run)), ("environment.build", environment.build.as_mut())]
            }
            None if self.solution.scores_itself && !self.scorer.run.is_empty() => {
                return Err(Error::invalid("a solution that `scores_itself` has no [scorer]"));
            }
            None => vec![
                ("solution.run", Some(&mut self.solution.run)),
                ("solution.build", self.solution.build.as_mut()),
                ("scorer.run", if self.solution.scores_itself { None } else { Some(&mut self.scorer.run) }),
                ("scorer.build", self.scorer.build.as_mut()),
                ("cases.generator.run", self.cases.generator.as_mut().map(|generator| &mut generator.run)),
            ],
        };
        for (key, command) in commands {
            let Some(command) = command else { continue };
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
    /// Returns by how much `score` is better than `other`. The gain is negative if `score` is worse.
    pub fn gain(self, score: f64, other: f64) -> f64 {
        if self == Self::Maximize { score - other } else { other - score }
    }

    /// Whether `score` is strictly better than `other`. An invalid solution has no score, which is worse than any
    /// score.
    pub fn prefers(self, score: Option<f64>, other: Option<f64>) -> bool {
        match (score, other) {
            (Some(score), Some(other)) => self.gain(score, other) > 0.0,
            (Some(_), None) => true,
            (None, _) => false,
        }
    }
}

impl Display for Goal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(if *self == Self::Maximize { "maximize" } else { "minimize" })
    }
}
