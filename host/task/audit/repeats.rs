//! Scores a snapshot again, on an audit's cases and with its seeds.

use std::sync::Arc;

use crate::common::{Error, Result, in_parallel, text};
use crate::store::TreeId;
use crate::task::build::Built;
use crate::task::cases::{Case, Role, SeedKind};
use crate::task::error::SubmissionError;
use crate::task::{Benchmark, CaseResult, Metrics, TaskRunner};

/// What one repeat found.
pub(in crate::task) struct Repeat {
    /// The combined score of the cases, whatever the constraints say.
    pub score: Option<f64>,
    pub metrics: Metrics,
    /// For each case, how the case would make a submission invalid, if it would.
    pub failures: Vec<Option<CaseFailure>>,
    pub fuel: u64,
}

pub(in crate::task) struct CaseFailure {
    /// The cause in fixed words, which the solution had no part in choosing.
    pub cause: String,
    /// The case's name and feedback, for the user alone.
    pub detail: String,
}

/// The repeats of one snapshot so far.
pub(in crate::task) struct Repeats<'a> {
    task_runner: TaskRunner<'a>,
    snapshot: TreeId,
    built: Option<Built>,
    finished: Vec<Repeat>,
}

impl<'a> Repeats<'a> {
    pub fn new(task_runner: TaskRunner<'a>, snapshot: TreeId) -> Self {
        Self { task_runner, snapshot, built: None, finished: Vec::new() }
    }

    /// Returns a repeat for each of these sets of cases. `sets` must begin with the sets of earlier calls, which are
    /// not run again.
    pub fn run_on(&mut self, sets: &[Arc<[Case]>]) -> Result<&[Repeat]> {
        let task_runner = self.task_runner;
        let numbers = Vec::from_iter(self.finished.len()..sets.len());
        let more = match &task_runner.task.manifest.benchmark {
            Some(benchmark) => in_parallel(&numbers, task_runner.executor.jobs(), |number| {
                task_runner.repeat_benchmark(benchmark, self.snapshot, *number as u32)
            })?,
            None => {
                let built = self.build()?;
                in_parallel(&numbers, task_runner.executor.jobs(), |number| {
                    task_runner.repeat_cases(built, &sets[*number])
                })?
            }
        };
        self.finished.extend(more);
        Ok(&self.finished)
    }

    fn build(&mut self) -> Result<Built> {
        if let Some(built) = self.built {
            return Ok(built);
        }
        match self.task_runner.build(self.snapshot) {
            Ok(built) => Ok(*self.built.insert(built)),
            // The snapshot has a score, so it fails to build only if a run has been resumed with other runtimes.
            Err(SubmissionError::Invalid(problem)) => Err(Error::invalid(problem)),
            Err(SubmissionError::Host(error)) => Err(error),
        }
    }
}

impl TaskRunner<'_> {
    fn repeat_cases(&self, built: Built, cases: &[Case]) -> Result<Repeat> {
        let report = self.score_cases(built, cases)?;
        Ok(Repeat {
            score: self.aggregate_score(&report.cases).filter(|score| score.is_finite()),
            failures: report.cases.iter().map(|case| self.failure_in(case)).collect(),
            fuel: report.cases.iter().map(CaseResult::total_fuel).sum(),
            metrics: report.metrics,
        })
    }

    /// Returns how a case makes its submission invalid, if it does: by having no score, or by breaking a constraint.
    fn failure_in(&self, case: &CaseResult) -> Option<CaseFailure> {
        let failure = |cause: &str, detail: &str| {
            Some(CaseFailure { cause: cause.into(), detail: format!("{}: {}", case.name, text::one_line(detail, 160)) })
        };
        if case.score.is_none() {
            let has_fixed_score = self.task.manifest.score.invalid_case.is_some() && !case.is_scorer_fault;
            if has_fixed_score || case.is_bad_case {
                return None;
            }
            return failure(case.cause_for_agent(), &case.feedback);
        }
        for (name, rule) in self.task.manifest.metrics.iter().filter(|(_, rule)| rule.each_case) {
            if let Some(value) = case.measured.values.get(name).filter(|value| rule.excess(**value) > 0.0) {
                return failure(&rule.describe_constraint(name)?, &format!("it is {value}"));
            }
        }
        None
    }

    fn repeat_benchmark(&self, benchmark: &Benchmark, snapshot: TreeId, number: u32) -> Result<Repeat> {
        let seed = self.task.seed(Role::Solution, "benchmark", SeedKind::Audit(number));
        let report = self.score_benchmark(benchmark, snapshot, seed)?;
        let failure = report.problem.map(|problem| CaseFailure {
            cause: "its build, its tests or its benchmark failed".into(),
            detail: text::one_line(&problem, 160),
        });
        let fuel = report.cases.iter().map(CaseResult::total_fuel).sum();
        Ok(Repeat { score: report.score, metrics: report.metrics, failures: vec![failure], fuel })
    }
}
