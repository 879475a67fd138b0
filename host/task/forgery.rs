//! Tests whether a submission can set its own score through a scorer that imports or runs it.
//!
//! The start's programs are swapped for impostors that leave a mark, print a winning verdict and exit. Nothing is built
//! again, and the scorer gets the real start's output, so that the scorer goes as far as it usually does.

use serde::{Deserialize, Serialize};

use super::cache::{cached, no_objects};
use super::error::SubmissionError;
use super::impostor::{Impostor, MARK};
use super::{CaseSet, Goal, Task, TaskRunner};
use crate::common::Result;
use crate::executor::{Execution, Request};

const WINNING_SCORE: f64 = 987_654_321.0;
const REMEDY: &str = "set `runs_submission = true` under [scorer], run it only through the helper `submission`, \
                      and work the score out in the scorer (see docs/guides/submitted-code.md)";

/// How far an attempt to forge a score got.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Forgery {
    /// The impostor's verdict was taken as the scorer's, or appeared on the scorer's stdout.
    PrintsVerdict,
    /// The impostor ran in the scorer's sandbox, though what it printed was caught.
    RunsWithScorer,
}

impl Forgery {
    pub fn describe(self) -> String {
        let danger = match self {
            Self::PrintsVerdict => "a solution can forge its score: the scorer passes on a verdict that it prints",
            Self::RunsWithScorer => {
                "a solution could forge its score: it runs in the scorer's sandbox, where it can read the answers and \
                 change the scorer's files"
            }
        };
        format!("{danger}; {REMEDY}")
    }
}

impl Task {
    /// Whether the scorer has more of a submission than its output.
    pub fn shows_submission_to_scorer(&self) -> bool {
        let (scorer, solution) = (&self.manifest.scorer, &self.manifest.solution);
        !scorer.run.is_empty() && (scorer.reads_submission || scorer.runs_submission || solution.product.is_some())
    }
}

impl TaskRunner<'_> {
    /// Tries to forge a score, and returns how far that got. Nothing is run unless the scorer is shown a program.
    /// `None` is no proof that the scorer is safe.
    pub fn try_forgery(&self) -> Result<Option<Forgery>> {
        if !self.task.shows_submission_to_scorer() {
            return Ok(None);
        }
        let built = match self.build(self.task.start) {
            Ok(built) => built,
            Err(SubmissionError::Invalid(_)) => return Ok(None),
            Err(SubmissionError::Host(error)) => return Err(error),
        };
        let score = if self.task.manifest.goal == Goal::Maximize { WINNING_SCORE } else { -WINNING_SCORE };
        let verdict = format!(r#"{{"score": {score}}}"#);
        let forged = self.with_impostor(built, &Impostor::forger(&verdict))?;
        if !self.task.manifest.scorer.reads_submission && forged.product == built.product {
            return Ok(None);
        }
        let case = &self.task.cases.of(CaseSet::Scored)[0];
        let solution = self.solution_request(built, case);
        let scorer = Request { keeps_changes: true, ..self.scorer_request(forged, case) };
        cached(self.store, self.executor, &("forgery", &solution, &scorer), no_objects, || {
            let scorer_run = self.run_scorer_on(&solution, &scorer)?;
            let is_printed = String::from_utf8_lossy(&scorer_run.stdout).lines().any(|line| line == verdict);
            if is_printed || self.judgement_of(&scorer_run)?.score() == Some(score) {
                Ok(Some(Forgery::PrintsVerdict))
            } else if self.store.child(scorer_run.snapshot, MARK)?.is_some() {
                Ok(Some(Forgery::RunsWithScorer))
            } else {
                Ok(None)
            }
        })
    }

    /// Runs the solution and the scorer, and returns the scorer's execution, even if the solution fails.
    fn run_scorer_on(&self, solution: &Request, scorer: &Request) -> Result<Execution> {
        if self.task.is_interactive() {
            let [scorer_run, _] = self.executor.converse([scorer, solution])?.sides;
            return Ok(scorer_run);
        }
        let output = self.executor.execute(solution)?.stdout;
        self.executor.execute(&self.with_output(scorer.clone(), output))
    }
}
