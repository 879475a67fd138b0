//! A task that is an existing project: its tests must pass, and its benchmark gives the score.

mod commands;
mod frozen;
mod named_files;
mod output;
mod project;
mod shadows;
mod steps;
mod submission;
mod support_code;
mod trial;

pub(super) use frozen::Frozen;
pub(crate) use output::difference;
pub(crate) use project::{PreparedProject, Project};

pub(crate) use steps::Step;
use steps::{Stage, StepError};

use super::build::BuiltFiles;
use super::cache::{cached_attempt, no_objects};
use super::error::SubmissionError;
use super::metrics::VerdictMetrics;
use super::runner::MAX_MESSAGE_BYTES;
use super::{Benchmark, CaseResult, Metrics, Report, Seed, TaskRunner};
use crate::common::{Result, text};
use crate::executor::Request;
use crate::sandbox::Outcome;
use crate::store::TreeId;

impl Benchmark {
    /// Returns the benchmark's command together with its `setup`. The result is `typed` itself if both were split from
    /// `typed`.
    pub fn command_with_setup(&self, typed: &str) -> String {
        match &self.setup {
            None => self.run.clone(),
            Some(setup) if commands::split_off_build(typed) == Some((setup.clone(), self.run.clone())) => typed.into(),
            Some(setup) => format!("{setup} && {}", self.run),
        }
    }
}

impl TaskRunner<'_> {
    /// Scores the submitted part of a workspace, or finds its score in the cache. The report has one case.
    pub(super) fn score_benchmark(&self, benchmark: &Benchmark, workspace: TreeId, seed: u64) -> Result<Report> {
        let submission = self.files_to_submit(workspace)?.snapshot;
        let inputs = (&self.task.source.folder, submission, seed);
        let measure = || self.measure(benchmark, submission, seed).map_err(SubmissionError::from);
        match cached_attempt(self.store, self.executor, &inputs, no_objects, measure) {
            Ok(case) => Ok(Report { score: case.score, problem: None, metrics: Metrics::new(), cases: vec![case] }),
            Err(SubmissionError::Invalid(problem)) => Ok(Report::invalid(problem)),
            Err(SubmissionError::Host(error)) => Err(error),
        }
    }

    /// Runs the steps whose files `step` starts from, and returns the request of `step`.
    pub(super) fn benchmark_step(
        &self,
        benchmark: &Benchmark,
        workspace: TreeId,
        step: Step,
        seed: Seed,
    ) -> Result<Request, SubmissionError> {
        let first = self.first_stage(self.files_to_submit(workspace)?.snapshot).with_seed(seed.applied_to(0));
        let stage = self.stage_before(benchmark, step, first)?;
        Ok(self.step_request(benchmark, step, stage))
    }

    /// Returns the files that the benchmark's command starts from.
    pub(super) fn built_for_benchmark(
        &self,
        benchmark: &Benchmark,
        workspace: TreeId,
    ) -> Result<BuiltFiles, SubmissionError> {
        let submission = self.files_to_submit(workspace)?.snapshot;
        self.check_submission(submission)?;
        let ready = self.stage_before(benchmark, Step::Run, self.first_stage(submission))?;
        Ok(BuiltFiles { files: ready.files, has_more_in_tmp: ready.tmp != self.task.empty })
    }

    /// Runs the build steps that come before `step`, and returns what they leave.
    fn stage_before(&self, benchmark: &Benchmark, step: Step, first: Stage) -> Result<Stage, StepError> {
        match step {
            Step::Build => Ok(first),
            Step::Test | Step::Setup => self.run_build_step(benchmark, Step::Build, first),
            Step::Run => {
                let built = self.run_build_step(benchmark, Step::Build, first)?;
                self.run_build_step(benchmark, Step::Setup, built)
            }
        }
    }

    /// Builds a submission, tests it and runs its benchmark. After each step, the frozen files must be unchanged.
    fn measure(&self, benchmark: &Benchmark, submission: TreeId, seed: u64) -> Result<CaseResult, StepError> {
        self.check_submission(submission)?;
        let built = self.run_build_step(benchmark, Step::Build, self.first_stage(submission).with_seed(seed))?;
        self.check_left_frozen(benchmark, "the build", built.files)?;
        let tested = self.run_step(benchmark, Step::Test, built)?;
        self.check_left_frozen(benchmark, "the tests", tested.snapshot)?;
        output::check_endings(&benchmark.test_endings, &tested).map_err(StepError::Invalid)?;
        // The benchmark starts from the build's files, so that nothing which the tests leave behind can speed it up.
        let ready = self.run_build_step(benchmark, Step::Setup, built)?;
        self.check_left_frozen(benchmark, "the build", ready.files)?;
        let timed = self.run_step(benchmark, Step::Run, ready)?;
        self.check_left_frozen(benchmark, "the benchmark", timed.snapshot)?;
        Ok(CaseResult {
            name: "benchmark".into(),
            score: Some(trial::score_of(benchmark, &timed)?),
            measured: VerdictMetrics::default(),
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
