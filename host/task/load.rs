//! Loads a task from its stored folder: checks the manifest, builds the scorer, and reads or generates the cases.

use super::benchmark::Frozen;
use super::build::run_build;
use super::cases::{CaseSet, Cases};
use super::error::SubmissionError;
use super::globs::globs_with_contents;
use super::manifest::Manifest;
use super::runner::{TaskRunner, text_at};
use super::{MANIFEST, STATE_SCHEMA, STATEMENT, Task, TaskSource, blocks, params, submitted_code};
use crate::common::units::{Bytes, Fuel};
use crate::common::{Context, Error, Result};
use crate::executor::{Execute, Request};
use crate::packages::Packages;
use crate::runtimes::command_line;
use crate::sandbox::Limits;
use crate::store::{Store, TreeId};

const BUILD_TIME: Fuel = Fuel(120 * Fuel::PER_SECOND);
const BUILD_MEMORY: Bytes = Bytes(2 << 30);
const SCORER_TIME: Fuel = Fuel(60 * Fuel::PER_SECOND);

impl Task {
    /// Loads and checks a task. The executor runs only the scorer's build and the generator of cases.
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
        let scorer_overrides = match &manifest.environment {
            Some(environment) => environment.limits,
            None => manifest.scorer.limits,
        };

        let empty = store.empty_tree()?;
        let scorer = build_scorer(store, executor, &source, &manifest, &packages, build_limits)?;
        let frozen_in_project =
            manifest.benchmark.as_ref().map(|benchmark| Frozen::new(&benchmark.frozen, &benchmark.unfrozen));
        let mut task = Self {
            statement: params::fill(&statement, &manifest.params, str::to_owned),
            state_schema: state_schema.or_invalid(|| format!("{} is not JSON", source.path(STATE_SCHEMA)))?,
            start: source.dir(store, "start")?.unwrap_or(empty),
            limits,
            packages,
            frozen: globs_with_contents(&manifest.solution.frozen).map_err(in_manifest)?,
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
            task.cases = load_cases(TaskRunner { task: &task, store, executor })?;
        }
        task.check_solution_rules(store).map_err(|error| error.about(task.source.path(MANIFEST)))?;
        Ok(task)
    }

    /// Checks those settings of `[solution]` that must agree with the task's cases and its starting solution.
    fn check_solution_rules(&self, store: &Store) -> Result<()> {
        let solution = &self.manifest.solution;
        let has_hidden_cases = self.open_set() != CaseSet::Scored || self.case_count(CaseSet::HeldOut) > 0;
        if solution.scores_itself && has_hidden_cases {
            return Err(Error::invalid("a solution that `scores_itself` can have no hidden cases")
                .with_hint("keep only cases/scored, or give the task a [scorer] of its own"));
        }
        for path in &solution.evolve_blocks {
            let problem = match blocks::frozen_parts(&text_at(store, self.start, path)?) {
                Ok(parts) if parts.len() > 1 => continue,
                Ok(_) => "it is missing, or has no EVOLVE-BLOCK-START".into(),
                Err(problem) => problem,
            };
            return Err(Error::invalid(format!("`evolve_blocks` names start/{path}, but {problem}")));
        }
        Ok(())
    }
}

/// Returns the `scorer/` folder after its build, if it has a build. An environment's program lives there too.
fn build_scorer(
    store: &Store,
    executor: &dyn Execute,
    source: &TaskSource,
    manifest: &Manifest,
    packages: &Option<Packages>,
    limits: Limits,
) -> Result<TreeId> {
    let mut scorer = match source.dir(store, "scorer")? {
        Some(dir) => dir,
        None => store.empty_tree()?,
    };
    if manifest.scorer.runs_submission {
        scorer = submitted_code::with_helpers(store, scorer)?;
    }
    let command = match &manifest.environment {
        Some(environment) => &environment.build,
        None => &manifest.scorer.build,
    };
    let Some(command) = command else { return Ok(scorer) };
    let request = Request::new(scorer, command_line(command)).packages(packages);
    match run_build(store, executor, &Request { limits, ..request }) {
        Ok((built, _fuel)) => Ok(built),
        Err(SubmissionError::Invalid(failure)) => Err(Error::invalid(failure.trim_end()).about(source.path("scorer"))),
        Err(SubmissionError::Host(error)) => Err(error),
    }
}

/// Reads the cases in `cases/`, adds the generator's, and requires at least one scored case.
fn load_cases(task_runner: TaskRunner<'_>) -> Result<Cases> {
    let task = task_runner.task;
    let rules = &task.manifest.cases;
    let mut cases = Cases::read(task_runner.store, &task.source, rules)?;
    if let Some(generator) = &rules.generator {
        task_runner.add_generated_cases(generator, &mut cases)?;
    }
    if cases.of(CaseSet::Scored).is_empty() {
        let hint = format!("add files named {}, or remove cases/ to have one empty case", rules.input);
        return Err(Error::invalid(format!("{} has no case", task.source.path("cases/scored"))).with_hint(hint));
    }
    Ok(cases)
}
