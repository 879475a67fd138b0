//! A task that is an existing project: its tests must pass, and its benchmark gives the score.

mod commands;
mod frozen;
mod helpers;
mod named;
mod output;
mod project;
mod shadows;
mod steps;
mod submission;
mod trial;

use std::collections::BTreeSet;

pub(super) use frozen::Frozen;
pub(crate) use output::{Metric, difference};
pub(crate) use project::{Prepared, Project};
use serde::{Deserialize, Serialize};
pub(crate) use steps::Step;
use steps::{Stage, Stop};

use super::built::{BuiltFiles, cannot_build};
use super::by_hand::not_reached;
use super::cache::cached;
use super::metrics::Measured;
use super::scoring::MAX_MESSAGE_BYTES;
use super::{CaseResult, Metrics, Report, Scoring, Seed};
use crate::common::units::Fuel;
use crate::common::{Result, text};
use crate::executor::Request;
use crate::sandbox::Outcome;
use crate::store::TreeId;

/// `[benchmark]` in `task.toml`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Benchmark {
    /// Runs once, before both the tests and the benchmark.
    pub build: Option<String>,
    pub test: String,
    /// Runs before the benchmark alone, and is not timed.
    pub setup: Option<String>,
    pub run: String,
    /// Finds the score in the benchmark's output. Without one, the score is its virtual time in seconds.
    pub metric: Option<Metric>,
    /// `PYTHONPATH`, for a project that expects to be installed.
    pub python_path: Option<String>,
    /// The limit of `build`, and of `setup`.
    pub build_time: Fuel,
    pub test_time: Fuel,
    pub frozen: Vec<String>,
    pub unfrozen: Vec<String>,
    /// Files that the commands themselves write. No submission changes them.
    pub outputs: BTreeSet<String>,
    /// The last lines of the tests' output at the start.
    pub test_endings: Vec<String>,
    /// At the start, the benchmark printed something.
    pub prints: bool,
    /// The files that the agent is shown first.
    pub shown: Vec<String>,
}

impl Benchmark {
    /// The benchmark's command with its own build. That is `typed` itself, if the two steps were split from it.
    pub fn command_spelt_like(&self, typed: &str) -> String {
        match &self.setup {
            None => self.run.clone(),
            Some(setup) if commands::split_off_build(typed) == Some((setup.clone(), self.run.clone())) => typed.into(),
            Some(setup) => format!("{setup} && {}", self.run),
        }
    }
}

impl Scoring<'_> {
    pub(super) fn score_benchmark(&self, benchmark: &Benchmark, workspace: TreeId, seed: u64) -> Result<Report> {
        let submission = self.submission_of(workspace)?.snapshot;
        let work = || match self.measure(benchmark, submission, seed) {
            Ok(case) => Ok(Ok(case)),
            Err(Stop::Invalid(problem)) => Ok(Err(problem)),
            Err(Stop::Failed(failure)) => Ok(Err(failure.to_string())),
            Err(Stop::Host(error)) => Err(error),
        };
        Ok(
            match cached(
                self.store,
                self.executor,
                &(&self.task.source.folder, submission, seed),
                |_| Vec::new(),
                work,
            )? {
                Ok(case) => Report { score: case.score, problem: None, metrics: Metrics::new(), cases: vec![case] },
                Err(problem) => Report::invalid(problem),
            },
        )
    }

    /// Runs the steps whose files this one starts from, and returns its request.
    pub(super) fn benchmark_step(
        &self,
        benchmark: &Benchmark,
        workspace: TreeId,
        step: Step,
        seed: Seed,
    ) -> Result<Request> {
        let first = self.first_stage(self.submission_of(workspace)?.snapshot).with_seed(seed.applied_to(0));
        match self.stage_before(benchmark, step, first) {
            Ok(stage) => Ok(self.step_request(benchmark, step, stage)),
            Err(Stop::Invalid(problem)) => Err(not_reached(&problem)),
            Err(Stop::Failed(failure)) => Err(not_reached(&failure.to_string())),
            Err(Stop::Host(error)) => Err(error),
        }
    }

    /// The files that the benchmark's command starts from.
    pub(super) fn built_for_benchmark(&self, benchmark: &Benchmark, workspace: TreeId) -> Result<BuiltFiles> {
        let submission = self.submission_of(workspace)?.snapshot;
        let first = self.first_stage(submission);
        match self.check_submission(submission).and_then(|()| self.stage_before(benchmark, Step::Run, first)) {
            Ok(ready) => Ok(BuiltFiles { files: ready.files, has_more_in_tmp: ready.tmp != self.task.empty }),
            Err(Stop::Invalid(problem)) => Err(cannot_build(&problem)),
            Err(Stop::Failed(failure)) => Err(cannot_build(&failure.to_string())),
            Err(Stop::Host(error)) => Err(error),
        }
    }

    fn stage_before(&self, benchmark: &Benchmark, step: Step, first: Stage) -> Result<Stage, Stop> {
        match step {
            Step::Build => Ok(first),
            Step::Test | Step::Setup => self.prepare(benchmark, Step::Build, first),
            Step::Run => self.prepare(benchmark, Step::Setup, self.prepare(benchmark, Step::Build, first)?),
        }
    }

    fn measure(&self, benchmark: &Benchmark, submission: TreeId, seed: u64) -> Result<CaseResult, Stop> {
        self.check_submission(submission)?;
        let built = self.prepare(benchmark, Step::Build, self.first_stage(submission).with_seed(seed))?;
        self.check_left_frozen(benchmark, "the build", built.files)?;
        let tested = self.run_step(benchmark, Step::Test, built)?;
        self.check_left_frozen(benchmark, "the tests", tested.snapshot)?;
        output::check_endings(&benchmark.test_endings, &tested).map_err(Stop::Invalid)?;
        // It goes on from the build, so that nothing which the tests leave behind can speed it up.
        let ready = self.prepare(benchmark, Step::Setup, built)?;
        self.check_left_frozen(benchmark, "the build", ready.files)?;
        let timed = self.run_step(benchmark, Step::Run, ready)?;
        self.check_left_frozen(benchmark, "the benchmark", timed.snapshot)?;
        Ok(CaseResult {
            name: "benchmark".into(),
            score: Some(trial::score_of(benchmark, &timed)?),
            measured: Measured::default(),
            outcome: Outcome::Exited,
            reached_scorer: true,
            is_deadlocked: false,
            feedback: text::excerpt(timed.stdout.trim_ascii_end(), MAX_MESSAGE_BYTES),
            is_scorer_fault: false,
            is_bad_case: false,
            is_seedless: false,
            stderr: text::excerpt(timed.stderr.trim_ascii_end(), MAX_MESSAGE_BYTES),
            fuel: timed.fuel,
            scorer_fuel: 0,
        })
    }
}
