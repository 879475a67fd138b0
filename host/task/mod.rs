//! A problem with a numeric score: its folder, its cases, and how a solution is scored.

mod audit;
mod benchmark;
mod blocks;
mod built;
mod by_hand;
mod cache;
mod case_run;
mod cases;
mod check;
mod empty_start;
mod environment;
mod folder;
mod forgery;
mod import;
mod impostor;
mod location;
mod manifest;
mod metrics;
mod object;
mod packages;
mod params;
mod report;
mod scoring;
mod secret;
mod seed;
mod slips;
mod submitted_code;
mod verdict;

use std::collections::BTreeMap;

pub(crate) use audit::{Audit, AuditResult, Contender, MAX_REPEATS};
use benchmark::Frozen;
pub(crate) use benchmark::{Benchmark, Metric, Prepared, Project, Step, difference};
pub(crate) use by_hand::{PreparedStep, StepChoice};
pub(crate) use cases::CaseSet;
use cases::Cases;
pub(crate) use check::{Checkup, Cost, Level};
pub(crate) use environment::{Episode, SHOWN_PATH, Setback, StepReport, step_seed};
pub(crate) use folder::bundled_names;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
pub(crate) use import::{OpenEvolveOptions, frontier_cs, openevolve};
pub(crate) use location::TaskLocation;
use manifest::Manifest;
pub(crate) use manifest::{Goal, Reference};
pub(crate) use metrics::{Metrics, list_metrics};
pub(crate) use object::EnvironmentDescription;
pub(crate) use report::{CaseResult, Report, scorer_fault};
pub(crate) use scoring::Scoring;
use secret::Secret;
pub(crate) use seed::Seed;
use serde::{Deserialize, Serialize};

use crate::common::units::{Bytes, Fuel};
use crate::common::{Context, Error, Result, settings, text};
use crate::executor::{Execute, Mount, Request};
use crate::packages::Packages;
use crate::runtimes::command_line;
use crate::sandbox::Limits;
use crate::store::{Store, TreeId};

pub(crate) const DATA_PATH: &str = "/task/data";
pub(crate) const CASES_PATH: &str = "/task/cases";
pub(crate) const FORGEABLE: &str = "the solution runs in the same process as its evaluator, so it could forge its score; read it before you trust that";
const MANIFEST: &str = "task.toml";
const STATEMENT: &str = "TASK.md";
const STATE_SCHEMA: &str = "state.schema.json";

const BUILD_TIME: Fuel = Fuel(120 * Fuel::PER_SECOND);
const BUILD_MEMORY: Bytes = Bytes(2 << 30);
const SCORER_TIME: Fuel = Fuel(60 * Fuel::PER_SECOND);

/// All that is needed to make the same task again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TaskSource {
    /// What messages call the folder.
    pub label: String,
    pub folder: TreeId,
    pub params: BTreeMap<String, String>,
    /// Hidden generated cases depend on it. Without one, they depend only on the task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
}

pub(crate) struct Task {
    pub source: TaskSource,
    pub manifest: Manifest,
    pub statement: String,
    pub state_schema: Option<serde_json::Value>,
    pub start: TreeId,
    /// Of one case.
    pub limits: Limits,
    /// Every command of the task and of its agent has them.
    pub packages: Option<Packages>,
    frozen: GlobSet,
    /// In place of `frozen`, for a benchmark.
    frozen_in_project: Option<Frozen>,
    build_limits: Limits,
    scorer_limits: Limits,
    /// As built.
    scorer: TreeId,
    empty: TreeId,
    data: Option<TreeId>,
    cases: Cases,
}

impl TaskSource {
    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.label.trim_end_matches('/'))
    }

    fn text(&self, store: &Store, name: &str) -> Result<Option<String>> {
        let blob = store.child(self.folder, name)?.and_then(|entry| entry.as_blob());
        blob.map(|blob| text::decode(&self.path(name), &store.read_blob(blob)?)).transpose()
    }

    fn required_text(&self, store: &Store, name: &str, purpose: &str) -> Result<String> {
        let missing = || Error::invalid(format!("{} is missing", self.path(name))).with_hint(format!("it {purpose}"));
        self.text(store, name)?.ok_or_else(missing)
    }

    fn dir(&self, store: &Store, name: &str) -> Result<Option<TreeId>> {
        Ok(store.child(self.folder, name)?.and_then(|entry| entry.as_dir()))
    }

    /// With the parameters filled in.
    pub fn manifest(&self, store: &Store) -> Result<Manifest> {
        let text = self.required_text(store, MANIFEST, "says how a solution is run and scored")?;
        let manifest: Manifest = settings::parse(&self.path(MANIFEST), text.as_bytes())?;
        manifest.resolve(&self.params).map_err(|error| error.about(self.path(MANIFEST)))
    }
}

impl Task {
    /// The executor is needed only to build the scorer, and for cases that a generator makes.
    pub fn load(store: &Store, source: TaskSource, executor: &dyn Execute) -> Result<Self> {
        let manifest = source.manifest(store)?;
        let in_manifest = |error: Error| error.about(source.path(MANIFEST));
        if let Some(name) = manifest.runtimes.iter().find(|name| !executor.has_runtime(name)) {
            let hint = format!("run `forkflush runtime install {}` once", params::quote(name));
            return Err(Error::invalid(format!("{} needs the runtime {name}", source.label)).with_hint(hint));
        }
        let packages = source.packages(store)?;
        if manifest.names_packages() && packages.is_none() {
            return Err(Error::failed(format!("the packages of {} have not been fetched", source.label)));
        }
        let statement = source.required_text(store, STATEMENT, "tells the agent what to do")?;
        let state_schema = source.text(store, STATE_SCHEMA)?.map(|text| serde_json::from_str(&text)).transpose();
        let defaults = Limits::default();
        let limits = defaults.with(manifest.limits).map_err(in_manifest)?;
        let canonical_nans = limits.canonical_nans;
        let build_limits = Limits { time: BUILD_TIME, memory: BUILD_MEMORY, canonical_nans, ..defaults };
        let scorer_limits = Limits { time: SCORER_TIME, canonical_nans, ..defaults };
        let empty = store.empty_tree()?;
        let dir_or_empty = |name| source.dir(store, name).map(|dir| dir.unwrap_or(empty));
        let (scorer_build, scorer_overrides) = match &manifest.environment {
            Some(environment) => (&environment.build, environment.limits),
            None => (&manifest.scorer.build, manifest.scorer.limits),
        };
        let mut scorer = dir_or_empty("scorer")?;
        if manifest.scorer.runs_submission {
            scorer = submitted_code::with_helpers(store, scorer)?;
        }
        if let Some(command) = scorer_build {
            let request = Request::new(scorer, command_line(command)).packages(&packages);
            let request = Request { limits: build_limits, ..request };
            let failed = |failure: String| Error::invalid(failure.trim_end()).about(source.path("scorer"));
            (scorer, _) = scoring::run_build(store, executor, &request)?.map_err(failed)?;
        }
        let frozen_in_project = manifest.benchmark.as_ref().map(|it| Frozen::new(&it.frozen, &it.unfrozen));
        let mut task = Self {
            statement: params::fill(&statement, &manifest.params, str::to_owned),
            state_schema: state_schema.or_invalid(|| format!("{} is not JSON", source.path(STATE_SCHEMA)))?,
            start: dir_or_empty("start")?,
            limits,
            packages,
            frozen: globs(&manifest.solution.frozen).map_err(in_manifest)?,
            frozen_in_project: frozen_in_project.transpose().map_err(in_manifest)?,
            build_limits: build_limits.with(manifest.solution.build_limits).map_err(in_manifest)?,
            scorer_limits: scorer_limits.with(scorer_overrides).map_err(in_manifest)?,
            scorer,
            empty,
            data: source.dir(store, "data")?,
            cases: Cases::default(),
            manifest,
            source,
        };
        if !task.has_environment() {
            task.cases = Cases::load(store, &task, executor)?;
        }
        task.check_solution_rules(store).map_err(|error| error.about(task.source.path(MANIFEST))).map(|()| task)
    }

    fn check_solution_rules(&self, store: &Store) -> Result<()> {
        let solution = &self.manifest.solution;
        if solution.scores_itself && (self.open_set() != CaseSet::Scored || self.case_count(CaseSet::HeldOut) > 0) {
            return Err(Error::invalid("a solution that `scores_itself` can have no hidden cases")
                .with_hint("keep only cases/scored, or give the task a [scorer] of its own"));
        }
        solution.evolve_blocks.iter().try_for_each(|path| {
            let problem = match blocks::frozen_parts(&scoring::text_at(store, self.start, path)?) {
                Ok(parts) if parts.len() > 1 => return Ok(()),
                Ok(_) => "it is missing, or has no EVOLVE-BLOCK-START".into(),
                Err(problem) => problem,
            };
            Err(Error::invalid(format!("`evolve_blocks` names start/{path}, but {problem}")))
        })
    }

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

    pub fn is_frozen(&self, path: &str) -> bool {
        match &self.frozen_in_project {
            Some(frozen) => frozen.contains(path),
            None => self.frozen.is_match(path),
        }
    }

    /// Whether the settings say that the score is printed by a process that the solution's code runs in. A scorer can
    /// bring that about too, which only [`Scoring::try_forgery`] shows.
    pub fn is_forgeable(&self) -> bool {
        self.manifest.solution.scores_itself || self.manifest.benchmark.as_ref().is_some_and(|it| it.metric.is_some())
    }

    pub fn data(&self) -> Option<TreeId> {
        self.data
    }

    pub fn data_mount(&self) -> Option<Mount> {
        self.data.map(Mount::ReadOnly)
    }

    /// What the user should know about its packages.
    pub fn notices(&self) -> &[String] {
        self.packages.as_ref().map_or(&[], Packages::notices)
    }

    pub fn case_count(&self, set: CaseSet) -> usize {
        self.cases.of(set).len()
    }

    pub fn case_names(&self, set: CaseSet) -> Vec<String> {
        self.cases.of(set).iter().map(|case| case.name.clone()).collect()
    }

    /// The one set whose inputs, feedback and stderr the agent may see.
    pub fn open_set(&self) -> CaseSet {
        if self.case_count(CaseSet::Sample) > 0 || self.manifest.cases.hidden {
            CaseSet::Sample
        } else {
            CaseSet::Scored
        }
    }

    /// A directory of the inputs that the agent may read.
    pub fn open_inputs(&self, store: &Store) -> Result<TreeId> {
        self.cases.inputs(store, self.open_set())
    }
}

/// A pattern that names a directory also covers all that is below it.
fn globs(patterns: &[String]) -> Result<GlobSet> {
    let with_contents = |pattern: &String| [pattern.clone(), format!("{}/**", pattern.trim_end_matches('/'))];
    exact_globs(&Vec::from_iter(patterns.iter().flat_map(with_contents)))
}

fn exact_globs(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let glob = GlobBuilder::new(pattern.trim_start_matches("./").trim_matches('/')).literal_separator(true).build();
        set.add(glob.or_invalid(|| format!("`{pattern}` is not a pattern"))?);
    }
    set.build().or_invalid(|| "the frozen patterns are too large")
}
