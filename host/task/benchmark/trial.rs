//! The trial: runs a project's commands on the unchanged project, before any money is spent.

use std::collections::BTreeSet;

use super::frozen::is_source;
use super::output;
use super::steps::{Stage, Step, StepError, StepFailure};
use crate::common::units::Fuel;
use crate::common::{Error, Result};
use crate::executor::{Execution, WORKSPACE};
use crate::sandbox::Outcome;
use crate::store::BlobReader;
use crate::task::{Benchmark, TaskRunner};

const NOT_FOUND_EXIT: i32 = 127;
const WASM_MAGIC: &[u8; 4] = b"\0asm";
/// Two timings that differ by no more than this fraction measure the same work.
const SAME_TIME: f64 = 0.02;

/// What each step did on the unchanged project.
pub(super) struct Trial {
    pub built: Stage,
    pub tested: Execution,
    /// What the benchmark starts from.
    pub ready: Stage,
    pub timed: Execution,
    pub score: f64,
}

/// What still works when some of a project's files are taken away.
pub(super) struct TrialWithoutFiles {
    pub passes_tests: bool,
    pub scores_the_same: bool,
}

impl TaskRunner<'_> {
    /// Runs the trial, and sets the benchmark's `python_path` if the project needs that. `folder` is the project's
    /// folder, quoted for the command in a hint.
    pub(super) fn try_start(&self, benchmark: &mut Benchmark, folder: &str) -> Result<Trial> {
        let mut trial = self.run_trial(benchmark);
        // The project's owner has most likely run `pip install -e .`, and the sandbox has not.
        if matches!(&trial, Err(StepError::Failed(failure)) if failure.lacks_python_module()) {
            let has_src = self.store.child(self.task.start, "src")?.is_some();
            benchmark.python_path =
                Some(if has_src { format!("{WORKSPACE}/src:{WORKSPACE}") } else { WORKSPACE.into() });
            trial = self.run_trial(benchmark);
        }
        trial.map_err(|error| match error {
            StepError::Host(error) => error,
            StepError::Failed(failure) => Error::invalid(failure.to_string()).with_hint(hint_for(&failure, folder)),
            StepError::Invalid(problem) => Error::invalid(problem)
                .with_hint(r"put brackets around the whole number and nothing else, as in --metric 'score: (\S+)'"),
        })
    }

    fn run_trial(&self, benchmark: &Benchmark) -> Result<Trial, StepError> {
        let built = self.run_build_step(benchmark, Step::Build, self.first_stage(self.task.start))?;
        let tested = self.run_step(benchmark, Step::Test, built)?;
        let ready = self.run_build_step(benchmark, Step::Setup, built)?;
        let timed = self.run_step(benchmark, Step::Run, ready)?;
        Ok(Trial { score: score_of(benchmark, &timed)?, built, tested, ready, timed })
    }

    /// Returns the files that the commands rewrite, and the sources that they generate.
    pub(super) fn outputs(&self, trial: &Trial) -> Result<BTreeSet<String>> {
        let mut outputs = BTreeSet::new();
        for files in [trial.built.files, trial.tested.snapshot, trial.ready.files, trial.timed.snapshot] {
            for change in self.store.diff(self.task.start, files)? {
                if change.before.is_some() || is_source(&change.path) {
                    outputs.insert(change.path);
                }
            }
        }
        Ok(outputs)
    }

    /// Returns the path of a program or an object file that was compiled while the benchmark was being timed.
    pub(super) fn compiled_in_benchmark(&self, Trial { ready, timed, .. }: &Trial) -> Result<Option<String>> {
        let after = Stage::after(timed);
        for (prefix, before, after) in [("", ready.files, after.files), ("/tmp/", ready.tmp, after.tmp)] {
            for change in self.store.diff(before, after)? {
                let Some(blob) = change.after.and_then(|entry| entry.as_blob()) else { continue };
                if blob.size < WASM_MAGIC.len() as u64 {
                    continue;
                }
                let mut start = [0; 4];
                BlobReader::open(self.store, blob)?.read_at(0, &mut start)?;
                if start == *WASM_MAGIC {
                    return Ok(Some(format!("{prefix}{}", change.path)));
                }
            }
        }
        Ok(None)
    }

    /// Runs the steps again with the `removed` files taken away, and compares them with the trial.
    pub(super) fn try_without(
        &self,
        benchmark: &Benchmark,
        trial: &Trial,
        removed: &[String],
    ) -> Result<TrialWithoutFiles> {
        let mut files = self.task.start;
        for path in removed {
            files = self.store.with_entry(files, path, None)?;
        }
        let Some(built) = if_passed(self.run_build_step(benchmark, Step::Build, self.first_stage(files)))? else {
            return Ok(TrialWithoutFiles { passes_tests: false, scores_the_same: false });
        };
        let tested = if_passed(self.run_step(benchmark, Step::Test, built))?;
        let score = if_passed(self.set_up_and_score(benchmark, built))?;
        let tolerance = if benchmark.metric.is_some() { 0.0 } else { SAME_TIME * trial.score };
        Ok(TrialWithoutFiles {
            passes_tests: tested.is_some(),
            scores_the_same: score.is_some_and(|score| (score - trial.score).abs() <= tolerance),
        })
    }

    fn set_up_and_score(&self, benchmark: &Benchmark, built: Stage) -> Result<f64, StepError> {
        let ready = self.run_build_step(benchmark, Step::Setup, built)?;
        score_of(benchmark, &self.run_step(benchmark, Step::Run, ready)?)
    }
}

/// Returns the score of one execution of the benchmark: what the metric finds, or else the virtual seconds.
pub(super) fn score_of(benchmark: &Benchmark, timed: &Execution) -> Result<f64, StepError> {
    match &benchmark.metric {
        Some(metric) => metric.read(timed).map_err(StepError::Invalid),
        None if benchmark.prints && output::is_silent(timed) => {
            Err(StepError::Invalid("the benchmark ended without printing anything, unlike at the start".into()))
        }
        None => Ok(Fuel(timed.fuel).seconds()),
    }
}

/// Turns a step's failure into `None`, and keeps only the host's errors.
fn if_passed<T>(result: Result<T, StepError>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(StepError::Host(error)) => Err(error),
        Err(StepError::Invalid(_) | StepError::Failed(_)) => Ok(None),
    }
}

/// Tells the user what to do about a command that fails on the unchanged project.
fn hint_for(failure: &StepFailure, folder: &str) -> String {
    let try_it = format!("try it with `forkflush exec --dir {folder} -- sh -c 'COMMAND'`");
    match failure.outcome {
        Outcome::Time if failure.step == Step::Run => "give the benchmark less work, or raise --bench-time".into(),
        Outcome::Time => "name fewer tests, or raise --test-time".into(),
        Outcome::Memory => "raise --memory".into(),
        Outcome::Output => "make it print less, as with `> /dev/null`".into(),
        _ if failure.exit_code == NOT_FOUND_EXIT => {
            format!("a program of yours must be compiled in the sandbox, as with --build make; {try_it}")
        }
        _ => format!(
            "it must pass before anything is changed, in the sandbox, which has no file that .gitignore names and no \
             package but those of --with and --requirements; {try_it}"
        ),
    }
}
