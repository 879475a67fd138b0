//! Scores a submission: builds it, runs it on a set of cases, and combines their scores.

use super::build::Built;
use super::cases::{Case, CaseSet};
use super::error::SubmissionError;
use super::report::{CaseResult, Report};
use super::{Seed, TaskRunner};
use crate::common::{Result, in_parallel};
use crate::store::TreeId;

impl TaskRunner<'_> {
    /// Scores a submission as a run does. An invalid submission is no error: its report has no score.
    pub fn score(&self, submission: TreeId, set: CaseSet) -> Result<Report> {
        self.score_with_seed(submission, set, Seed::USUAL)
    }

    pub fn score_with_seed(&self, submission: TreeId, set: CaseSet, seed: Seed) -> Result<Report> {
        if let Some(benchmark) = &self.task.manifest.benchmark {
            return self.score_benchmark(benchmark, submission, seed.applied_to(0));
        }
        let cases = Vec::from_iter(self.task.cases.of(set).iter().map(|case| case.with_seed(seed)));
        match self.build_with_seed(submission, seed) {
            Ok(built) => self.score_cases(built, &cases),
            Err(SubmissionError::Invalid(problem)) => Ok(Report::invalid(problem)),
            Err(SubmissionError::Host(error)) => Err(error),
        }
    }

    pub(super) fn score_built(&self, built: Built, set: CaseSet) -> Result<Report> {
        self.score_cases(built, self.task.cases.of(set))
    }

    pub(super) fn score_cases(&self, built: Built, cases: &[Case]) -> Result<Report> {
        let results = in_parallel(cases, self.executor.jobs(), |case| self.score_case(built, case))?;
        Ok(self.report_on(results))
    }

    /// Combines the results of cases, and applies the task's constraints.
    fn report_on(&self, mut cases: Vec<CaseResult>) -> Report {
        for case in &mut cases {
            self.task.require_metrics(case);
        }
        let score = self.aggregate_score(&cases);
        let metrics = self.task.aggregate_metrics(&cases);
        let problem = match score {
            None => None,
            Some(score) if score.is_finite() => self.task.broken_constraint(&cases, &metrics),
            Some(_) => Some(format!("the scores have no {}", self.task.manifest.score.aggregate)),
        };
        let score = if problem.is_some() { None } else { score };
        Report { score, problem, metrics, cases }
    }

    /// Returns the combined score of these cases, whatever the constraints say. The score may not be finite.
    ///
    /// There is no score if the scorer failed on a case, or if a case is invalid and the task has no `invalid_case`.
    pub(super) fn aggregate_score(&self, cases: &[CaseResult]) -> Option<f64> {
        let rules = &self.task.manifest.score;
        let mut scores = Vec::with_capacity(cases.len());
        for case in cases {
            if case.is_scorer_fault {
                return None;
            }
            scores.push(case.score.or(rules.invalid_case)?);
        }
        Some(rules.aggregate.of(&scores))
    }
}
