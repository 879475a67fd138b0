//! The result of scoring a submission, as a whole and case by case.

use serde::{Deserialize, Serialize};

use super::metrics::{Metrics, VerdictMetrics};
use crate::common::Error;
use crate::common::units::Fuel;
use crate::sandbox::Outcome;

/// The result of scoring one submission on one set of cases.
pub(crate) struct Report {
    /// This is `None` if the submission is invalid.
    pub score: Option<f64>,
    /// Why the submission as a whole is invalid. The text tells no more of a case than the value of a constraint.
    pub problem: Option<String>,
    /// Each metric, aggregated over the valid cases.
    pub metrics: Metrics,
    pub cases: Vec<CaseResult>,
}

/// The result of one case. It is stored in the cache.
#[derive(Serialize, Deserialize)]
pub(crate) struct CaseResult {
    pub name: String,
    /// This is `None` if the case is invalid.
    pub score: Option<f64>,
    #[serde(default)]
    pub measured: VerdictMetrics,
    /// How the solution ended.
    pub outcome: Outcome,
    /// Whether the scorer's verdict decided the case.
    pub reached_scorer: bool,
    pub is_deadlocked: bool,
    /// The scorer's words, or why the solution or the scorer failed.
    pub feedback: String,
    /// Whether the case has no score through a fault of the scorer, and not of the solution.
    pub is_scorer_fault: bool,
    /// Whether the scorer has said that it cannot read the case, which is one kind of scorer's fault.
    #[serde(default)]
    pub is_bad_case: bool,
    /// Whether neither the solution nor the scorer drew a random byte, so that other seeds would change nothing.
    #[serde(default)]
    pub is_seedless: bool,
    pub stderr: String,
    /// The fuel that the solution used, including what its programs used when the scorer ran them.
    pub fuel: u64,
    #[serde(default)]
    pub scorer_fuel: u64,
}

/// Returns the error for a fault that [`Report::scorer_fault`] has found.
pub(crate) fn scorer_fault(fault: &str) -> Error {
    Error::failed(fault).with_hint("this is the task's fault, not the solution's; mend the case or the scorer")
}

impl Report {
    pub(super) fn invalid(problem: String) -> Self {
        Self { score: None, problem: Some(problem), metrics: Metrics::new(), cases: Vec::new() }
    }

    /// Says how much virtual time the cases took.
    pub fn describe_time(&self) -> String {
        let seconds = |part: fn(&CaseResult) -> u64| Fuel(self.cases.iter().map(part).sum()).seconds();
        let total = seconds(CaseResult::total_fuel);
        let scorer = seconds(|case| case.scorer_fuel);
        format!("{total:.3}s of virtual time, of which the scorer took {scorer:.3}s")
    }

    /// Describes the first case on which the scorer failed. Such a failure is the task's fault, not the solution's.
    pub fn scorer_fault(&self) -> Option<String> {
        let case = self.cases.iter().find(|case| case.is_scorer_fault)?;
        Some(format!("on case {}, {}", case.name, case.feedback))
    }
}

impl CaseResult {
    pub fn seconds(&self) -> f64 {
        Fuel(self.fuel).seconds()
    }

    /// Returns the fuel that the solution and the scorer used together.
    pub fn total_fuel(&self) -> u64 {
        self.fuel + self.scorer_fuel
    }

    /// Says why the case is invalid, in fixed words. The solution has no part in choosing them, so it cannot use them
    /// to leak a hidden case.
    pub fn cause_for_agent(&self) -> &'static str {
        match self.outcome {
            _ if self.is_bad_case => "the scorer cannot read this case, which is the task's fault",
            _ if self.is_scorer_fault => "the scorer failed, which is the task's fault",
            _ if self.reached_scorer => "the scorer refused the output",
            _ if self.is_deadlocked => "it and the scorer each waited for the other",
            Outcome::Time => "it was stopped at the time limit",
            Outcome::Memory => "it was stopped at the memory limit",
            Outcome::Output => "it was stopped at the output limit",
            Outcome::Trap => "it crashed",
            Outcome::Signal => "it was ended by a signal",
            Outcome::Deadlock => "it was stopped in a deadlock",
            Outcome::Exited => "it exited with an error",
        }
    }
}
