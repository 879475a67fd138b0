//! Scores a submission again before it may become its branch's best: on fresh cases where the task has a generator, and
//! with other seeds.
//!
//! Every submission meets the same cases and seeds. So a submission cannot be sent again for better luck, and the
//! results of the best that it is compared with are mostly in the cache.

mod repeats;
mod rule;
mod settings;

use std::sync::Arc;

use repeats::Repeat;
pub(super) use repeats::Repeats;
use rule::Assessment;
pub(crate) use settings::Audit;

use super::cases::Case;
use super::{CaseSet, Report, TaskRunner};
use crate::common::{ErrorKind, Result, text};
use crate::store::TreeId;

const SAME_CASES: &str = "the generator makes the same scored cases whatever its random bytes are, so they are not \
                          secret and an audit has no fresh ones; let it draw from the system's random source, and not \
                          from a seed of its own";

/// A valid submission, with its score on the scored cases.
#[derive(Clone, Copy)]
pub(crate) struct ScoredSubmission {
    pub snapshot: TreeId,
    pub score: f64,
}

pub(crate) enum AuditResult {
    Passed,
    Failed(AuditFailure),
    /// The generator could not make fresh cases, which is the task's fault.
    NoCases(String),
}

/// Why a submission fails its audit.
pub(crate) struct AuditFailure {
    /// The reason in general words. It has no figure and nothing of a case, so the agent may be told.
    pub reason: String,
    /// The figures and the case behind the reason, for the user alone.
    pub evidence: String,
}

/// One submission's audit, while it goes on.
struct Auditor<'a> {
    task_runner: TaskRunner<'a>,
    audit: Audit,
    /// The submission's score on the scored cases.
    score: f64,
    /// The cases of each repeat so far.
    sets: Vec<Arc<[Case]>>,
    best: Option<Best<'a>>,
}

/// The best so far, which the submission has beaten. The best is scored again only when there is a need to compare.
struct Best<'a> {
    beaten_by: f64,
    repeats: Repeats<'a>,
}

/// The result so far of one statistical test of a submission.
struct TestResult {
    assessment: Assessment,
    /// What to report if the test ends as failing.
    failure: AuditFailure,
}

impl TaskRunner<'_> {
    /// Whether an audit could find anything that this report on the scored cases does not show.
    pub fn needs_audit(&self, scored: &Report) -> bool {
        self.task.has_fresh_cases() || scored.cases.iter().any(|case| !case.is_seedless)
    }

    /// Audits `new`, which has a better score than `best`. Each stage adds repeats, until no test is in doubt.
    pub fn audit(&self, audit: Audit, new: ScoredSubmission, best: Option<ScoredSubmission>) -> Result<AuditResult> {
        let best = best.map(|best| Best {
            beaten_by: self.task.manifest.goal.gain(new.score, best.score),
            repeats: Repeats::new(*self, best.snapshot),
        });
        let mut auditor = Auditor { task_runner: *self, audit, score: new.score, sets: Vec::new(), best };
        let mut own_repeats = Repeats::new(*self, new.snapshot);
        let mut unclear_tests = Vec::new();
        for count in audit.stages() {
            for number in auditor.sets.len() as u32..count {
                match self.audit_cases(number) {
                    Ok(cases) => auditor.sets.push(cases),
                    Err(error) if error.kind() == ErrorKind::Invalid => {
                        return Ok(AuditResult::NoCases(format!("in an audit, {error}")));
                    }
                    Err(error) => return Err(error),
                }
            }
            let repeats = own_repeats.run_on(&auditor.sets)?;
            if let Some(failure) = auditor.find_invalid_case(repeats)? {
                return Ok(AuditResult::Failed(failure));
            }
            unclear_tests = auditor.test_constraints(repeats);
            unclear_tests.extend(auditor.test_score(repeats)?);
            unclear_tests.retain(|test| test.assessment != Assessment::Clear);
            if unclear_tests.is_empty() {
                break;
            }
        }
        match unclear_tests.into_iter().find(|test| test.assessment == Assessment::Failing) {
            Some(test) => Ok(AuditResult::Failed(test.failure)),
            None => Ok(AuditResult::Passed),
        }
    }

    /// Returns a warning for the user if the generator's fresh cases are just the scored cases again.
    pub fn warning_about_generator(&self) -> Result<Option<&'static str>> {
        if !self.task.has_fresh_cases() {
            return Ok(None);
        }
        let fresh = self.audit_cases(0)?;
        let mut pairs = fresh.iter().zip(self.task.cases.of(CaseSet::Scored));
        let are_same = pairs.all(|(fresh, scored)| (fresh.input, fresh.answer) == (scored.input, scored.answer));
        Ok(are_same.then_some(SAME_CASES))
    }
}

impl Auditor<'_> {
    /// Fails the audit for a case on which the submission is invalid. A case on which the best fails too does not
    /// count, since the case may then be at fault.
    fn find_invalid_case(&mut self, own: &[Repeat]) -> Result<Option<AuditFailure>> {
        let tries = Vec::from_iter(own.iter().flat_map(|repeat| &repeat.failures));
        if tries.iter().all(|failure| failure.is_none()) {
            return Ok(None);
        }
        let tries_of_best = match &mut self.best {
            Some(best) => Vec::from_iter(best.repeats.run_on(&self.sets)?.iter().flat_map(|repeat| &repeat.failures)),
            None => Vec::new(),
        };
        let mut unexcused = Vec::new();
        for (index, failure) in tries.iter().enumerate() {
            let best_fails_too = matches!(tries_of_best.get(index), Some(Some(_)));
            if !best_fails_too {
                unexcused.extend(failure.as_ref());
            }
        }
        Ok(unexcused.first().map(|first| AuditFailure {
            reason: format!("it is not always valid {}: {}", self.task_runner.task.audit_conditions(), first.cause),
            evidence: format!("{} of {} tries failed; {}", unexcused.len(), tries.len(), first.detail),
        }))
    }

    /// Tests each constraint on an aggregate. A constraint on each case is left to `find_invalid_case`.
    fn test_constraints(&self, own: &[Repeat]) -> Vec<TestResult> {
        let task = self.task_runner.task;
        let mut tests = Vec::new();
        for (name, metric) in task.manifest.metrics.iter().filter(|(_, metric)| !metric.each_case) {
            let Some(constraint) = metric.describe_constraint(name) else { continue };
            let values = Vec::from_iter(own.iter().filter_map(|repeat| repeat.metrics.get(name).copied()));
            if values.is_empty() {
                continue;
            }
            let excesses = Vec::from_iter(values.iter().map(|value| metric.excess(*value)));
            let failure = AuditFailure {
                reason: format!("it breaks a constraint {}: {constraint}", task.audit_conditions()),
                evidence: format!("it was {}", describe_mean(&values)),
            };
            tests.push(TestResult { assessment: rule::of_constraint(&excesses), failure });
        }
        tests
    }

    /// Tests whether the gain over the best holds or, without a best to compare with, whether the score holds. Returns
    /// `None` if there is nothing to test, or if the gain holds so plainly that the best need not be scored again.
    fn test_score(&mut self, own: &[Repeat]) -> Result<Option<TestResult>> {
        let task = self.task_runner.task;
        let goal = task.manifest.goal;
        let carry_over = self.audit.carry_over;
        let conditions = task.audit_conditions();
        let scores = Vec::from_iter(own.iter().filter_map(|repeat| repeat.score));
        if scores.is_empty() {
            return Ok(None);
        }
        let falls = Vec::from_iter(scores.iter().map(|again| goal.gain(self.score, *again)));
        if let Some(Best { beaten_by, repeats }) = &mut self.best {
            if !task.has_fresh_cases() && rule::keeps_gain(*beaten_by, &falls, carry_over) {
                return Ok(None);
            }
            let pairs = own.iter().zip(repeats.run_on(&self.sets)?);
            let gains = Vec::from_iter(pairs.filter_map(|(own, best)| Some(goal.gain(own.score?, best.score?))));
            // A best that mostly fails here is nothing to compare with.
            if 2 * gains.len() >= scores.len() {
                let failure = AuditFailure {
                    reason: format!("its gain over the best does not hold {conditions}"),
                    evidence: format!("it gained {}, but then {}", text::score(*beaten_by), describe_mean(&gains)),
                };
                return Ok(Some(TestResult { assessment: rule::of_gain(*beaten_by, &gains, carry_over), failure }));
            }
        }
        let failure = AuditFailure {
            reason: format!("its score does not hold {conditions}"),
            evidence: format!("it then scored {}", describe_mean(&scores)),
        };
        Ok(Some(TestResult { assessment: rule::of_score(self.score, &falls), failure }))
    }
}

fn describe_mean(values: &[f64]) -> String {
    format!("{} on average in {}", text::score(rule::mean(values)), text::counted(values.len(), "repeat"))
}
