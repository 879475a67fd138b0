//! A task that is loaded once, and scores many snapshots.

use serde_json::json;

use super::queries::files_named;
use crate::cli::embedded_runs;
use crate::common::{Error, Result};
use crate::executor::Executor;
use crate::live::LiveSandbox;
use crate::task::{CaseSet, Seed, Task, TaskRunner, TaskSource, scorer_fault};

/// A task with its cases and its built scorer.
pub struct LoadedTask {
    task: Task,
    warnings: Vec<String>,
}

impl LoadedTask {
    /// Takes a bundled task's name or a task's folder, with any `:key=value` after it.
    pub fn load(executor: &Executor, name: &str) -> Result<Self> {
        let store = executor.store();
        let (source, skipped) = TaskSource::find(store, name)?;
        let source = source.with_secret(store, embedded_runs::given_secret().as_deref())?;
        let task = Task::load(store, source.with_packages(store, executor)?, executor)?;
        let warnings = skipped.iter().map(ToString::to_string).chain(task.notices().iter().cloned()).collect();
        Ok(Self { task, warnings })
    }

    /// Returns what an agent may know of the task, as JSON.
    pub fn describe(&self, executor: &Executor) -> Result<String> {
        let task = &self.task;
        let store = executor.store();
        let inputs = task.open_inputs(store)?;
        let description = json!({
            "name": task.manifest.name,
            "goal": task.manifest.goal,
            "statement": task.statement,
            "start": task.start,
            "inputs": inputs,
            "data": task.data(),
            "warnings": self.warnings,
        });
        Ok(description.to_string())
    }

    /// The snapshot of a live sandbox that has the starting solution and the task's packages.
    pub fn prepare_sandbox(&self, executor: &Executor) -> Result<String> {
        let mut sandbox = LiveSandbox::open(executor, self.task.start)?;
        if let Some(packages) = &self.task.packages {
            sandbox.set_packages(packages);
        }
        Ok(sandbox.snapshot()?.to_string())
    }

    /// Scores a snapshot's files as a run would submit them, and returns what `forkflush score --json` prints.
    pub fn score(&self, executor: &Executor, snapshot: &str, cases: &str, seed: Option<u64>) -> Result<String> {
        let task = &self.task;
        let store = executor.store();
        if task.has_environment() {
            let message = format!("{} is an environment, so it has no solution to score", task.manifest.name);
            return Err(Error::invalid(message).with_hint("let a model act in it, with `forkflush.run`"));
        }
        let set = match cases {
            "scored" => CaseSet::Scored,
            "sample" => CaseSet::Sample,
            "held_out" => CaseSet::HeldOut,
            _ => return Err(Error::invalid("`cases` must be \"scored\", \"sample\" or \"held_out\"")),
        };
        if task.case_count(set) == 0 {
            return Err(Error::invalid(format!("{} has no {set} cases", task.manifest.name)));
        }
        let solution = store.without_repositories(files_named(store, snapshot)?, task.start)?;
        let seed = seed.map_or(Seed::USUAL, Seed);
        let report = TaskRunner { task, store, executor }.score_with_seed(solution, set, seed);
        let report = store.flush().and(report)?;
        // The caller may use the score as a reward, so a fault of the scorer must not look like a bad solution.
        if let Some(fault) = report.scorer_fault() {
            return Err(scorer_fault(&fault));
        }
        Ok(embedded_runs::report_json(&report, seed).to_string())
    }
}
