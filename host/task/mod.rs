//! A problem with a numeric score: its folder, its cases, and how a solution is scored.
//!
//! A [`TaskSource`] is a task's folder in the store, and loading it gives a [`Task`]. [`TaskRunner`] joins a task to
//! a store and an executor, and most modules here add methods to it. Each module imports only from those before it:
//!
//! 1. What needs no task: `aggregate`, `blocks`, `error`, `cache`, `globs`, `params`, `seed`, `metrics`, `verdict` and
//!    `report`.
//! 2. What a task's folder says: `submitted_code`, `manifest`, `packages`, `secret`, `folder`, `location`, `object`,
//!    `cases` and `constraints`.
//! 3. Running a task's programs: `runner`, `generator`, `build`, `case_run`, `environment`, `submitted_files`,
//!    `benchmark`, `load` and `score`.
//! 4. What builds on scoring: `audit`, `built_files`, `empty_start`, `manual_step`, `likely_causes`, `impostor`,
//!    `forgery`, `import` and `check`.

mod aggregate;
mod audit;
mod benchmark;
mod blocks;
mod build;
mod built_files;
mod cache;
mod case_run;
mod cases;
mod check;
mod constraints;
mod empty_start;
mod environment;
mod error;
mod folder;
mod forgery;
mod generator;
mod globs;
mod import;
mod impostor;
mod likely_causes;
mod load;
mod location;
mod manifest;
mod manual_step;
mod metrics;
mod object;
mod packages;
mod params;
mod report;
mod runner;
mod score;
mod secret;
mod seed;
mod submitted_code;
mod submitted_files;
mod verdict;

use std::collections::BTreeMap;

pub(crate) use audit::{Audit, AuditResult, ScoredSubmission};
use benchmark::Frozen;
pub(crate) use benchmark::{PreparedProject, Project, Step, difference};
pub(crate) use cases::CaseSet;
use cases::Cases;
pub(crate) use check::{CheckReport, Cost, Level};
pub(crate) use environment::{Episode, SHOWN_PATH, StepError, StepReport, step_seed};
pub(crate) use folder::bundled_names;
use globset::GlobSet;
pub(crate) use import::{OpenEvolveOptions, frontier_cs, openevolve};
pub(crate) use location::TaskLocation;
use manifest::Manifest;
pub(crate) use manifest::{Benchmark, Goal, MAX_REPEATS, MetricPattern, Reference};
pub(crate) use manual_step::{PreparedStep, StepChoice};
pub(crate) use metrics::{Metrics, list_metrics};
pub(crate) use object::EnvironmentDescription;
pub(crate) use report::{CaseResult, Report, scorer_fault};
pub(crate) use runner::TaskRunner;
use secret::Secret;
pub(crate) use seed::Seed;
use serde::{Deserialize, Serialize};

use crate::common::{Error, Result, settings, text};
use crate::executor::Mount;
use crate::packages::Packages;
use crate::sandbox::Limits;
use crate::store::{Store, TreeId};

/// Where a sandbox sees the task's `data/` folder.
pub(crate) const DATA_PATH: &str = "/task/data";
/// Where a sandbox sees the inputs that the agent may read.
pub(crate) const CASES_PATH: &str = "/task/cases";
/// The warning for a task of which [`Task::is_forgeable`] is true.
pub(crate) const FORGEABLE: &str = "the solution runs in the same process as its evaluator, so it could forge its score; read it before you trust that";
const MANIFEST: &str = "task.toml";
const STATEMENT: &str = "TASK.md";
const STATE_SCHEMA: &str = "state.schema.json";

/// A task's stored folder and its parameters: all that is needed to load the same task again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TaskSource {
    /// What messages call the folder.
    pub label: String,
    pub folder: TreeId,
    /// The parameters that the user has set, as `TASK:key=value`.
    pub params: BTreeMap<String, String>,
    /// The secret that hidden generated cases depend on. Without a secret, they depend only on the task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
}

/// A loaded task: its manifest is checked, its scorer is built, and its cases are read or generated.
pub(crate) struct Task {
    pub source: TaskSource,
    pub manifest: Manifest,
    /// The text of `TASK.md`, with the parameters filled in.
    pub statement: String,
    /// The JSON schema of the agent's state record, if the task has its own.
    pub state_schema: Option<serde_json::Value>,
    /// The starting solution.
    pub start: TreeId,
    /// The solution's limits on one case.
    pub limits: Limits,
    /// The Python packages that every command of the task and of its agent has.
    pub packages: Option<Packages>,
    /// The paths that a submission may not change.
    frozen: GlobSet,
    /// Takes the place of `frozen` in a task with a benchmark.
    frozen_in_project: Option<Frozen>,
    build_limits: Limits,
    scorer_limits: Limits,
    /// The `scorer/` folder after its build.
    scorer: TreeId,
    /// The id of the empty tree.
    empty: TreeId,
    data: Option<TreeId>,
    cases: Cases,
}

impl TaskSource {
    /// Returns what messages call a file of the task.
    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.label.trim_end_matches('/'))
    }

    /// Reads a text file at the top of the task's folder, if the file exists.
    fn text(&self, store: &Store, name: &str) -> Result<Option<String>> {
        let Some(blob) = store.child(self.folder, name)?.and_then(|entry| entry.as_blob()) else { return Ok(None) };
        Ok(Some(text::decode(&self.path(name), &store.read_blob(blob)?)?))
    }

    /// Reads a text file that every task must have. If the file is missing, the hint gives its `purpose`.
    fn required_text(&self, store: &Store, name: &str, purpose: &str) -> Result<String> {
        let missing = || Error::invalid(format!("{} is missing", self.path(name))).with_hint(format!("it {purpose}"));
        self.text(store, name)?.ok_or_else(missing)
    }

    fn dir(&self, store: &Store, name: &str) -> Result<Option<TreeId>> {
        Ok(store.child(self.folder, name)?.and_then(|entry| entry.as_dir()))
    }

    /// Reads and checks `task.toml`, and fills the parameters into its commands.
    pub fn manifest(&self, store: &Store) -> Result<Manifest> {
        let text = self.required_text(store, MANIFEST, "says how a solution is run and scored")?;
        let manifest: Manifest = settings::parse(&self.path(MANIFEST), text.as_bytes())?;
        manifest.resolve(&self.params).map_err(|error| error.about(self.path(MANIFEST)))
    }
}

impl Task {
    pub fn has_environment(&self) -> bool {
        self.manifest.environment.is_some()
    }

    /// Whether the agent has a workspace and a shell.
    pub fn offers_files(&self) -> bool {
        self.manifest.environment.as_ref().is_none_or(|environment| !environment.only_act)
    }

    pub fn is_interactive(&self) -> bool {
        self.manifest.scorer.interactive
    }

    /// Whether a submission is forbidden to change this path.
    pub fn is_frozen(&self, path: &str) -> bool {
        match &self.frozen_in_project {
            Some(frozen) => frozen.contains(path),
            None => self.frozen.is_match(path),
        }
    }

    /// Whether the manifest says that the score is printed by a process that the solution's code runs in. A careless
    /// scorer can have the same flaw, which only [`TaskRunner::try_forgery`] shows.
    pub fn is_forgeable(&self) -> bool {
        let prints_its_score = self.manifest.benchmark.as_ref().is_some_and(|benchmark| benchmark.metric.is_some());
        self.manifest.solution.scores_itself || prints_its_score
    }

    pub fn data(&self) -> Option<TreeId> {
        self.data
    }

    pub fn data_mount(&self) -> Option<Mount> {
        self.data.map(Mount::ReadOnly)
    }

    /// Returns what the user should know about the task's packages.
    pub fn notices(&self) -> &[String] {
        self.packages.as_ref().map_or(&[], Packages::notices)
    }

    pub fn case_count(&self, set: CaseSet) -> usize {
        self.cases.of(set).len()
    }

    pub fn case_names(&self, set: CaseSet) -> Vec<String> {
        self.cases.of(set).iter().map(|case| case.name.clone()).collect()
    }

    /// Returns the one set of cases whose inputs, feedback and stderr the agent may see.
    pub fn open_set(&self) -> CaseSet {
        if self.case_count(CaseSet::Sample) > 0 || self.manifest.cases.hidden {
            CaseSet::Sample
        } else {
            CaseSet::Scored
        }
    }

    /// Returns a directory of the inputs that the agent may read.
    pub fn open_inputs(&self, store: &Store) -> Result<TreeId> {
        self.cases.inputs(store, self.open_set())
    }
}
