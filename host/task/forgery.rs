//! Tries whether a submission can set its own score through a scorer that imports or runs it.
//!
//! The start's programs are swapped for ones that leave a mark, print a winning verdict and exit. Nothing is built again,
//! and the scorer gets the real start's output, so that it goes as far as it usually does.

use serde::{Deserialize, Serialize};

use super::cache::cached;
use super::impostor::{Impostor, MARK};
use super::{CaseSet, Goal, Scoring, Task};
use crate::common::Result;
use crate::executor::Request;

const WINNING_SCORE: f64 = 987_654_321.0;
const REMEDY: &str = "set `runs_submission = true` under [scorer], run it only through the helper `submission`, \
                      and work the score out in the scorer (see docs/guides/submitted-code.md)";

/// How far the forgery got.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Forgery {
    /// What it printed was the verdict, or was on the scorer's stdout.
    PrintsVerdict,
    /// It ran beside the scorer, though what it printed was caught.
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

impl Scoring<'_> {
    /// Nothing is run unless the scorer is shown a program. Finding nothing is no proof that the scorer is safe.
    pub fn try_forgery(&self) -> Result<Option<Forgery>> {
        if !self.task.shows_submission_to_scorer() {
            return Ok(None);
        }
        let Ok(built) = self.build(self.task.start)? else { return Ok(None) };
        let score = if self.task.manifest.goal == Goal::Maximize { WINNING_SCORE } else { -WINNING_SCORE };
        let verdict = format!(r#"{{"score": {score}}}"#);
        let forged = self.with_impostor(built, &Impostor::forger(&verdict))?;
        if !self.task.manifest.scorer.reads_submission && forged.product == built.product {
            return Ok(None);
        }
        let case = &self.task.cases.of(CaseSet::Scored)[0];
        let solution = self.solution_request(built, case);
        let scorer = Request { keeps_changes: true, ..self.scorer_request(forged, case) };
        let attempt = || {
            let scored = if self.task.is_interactive() {
                let [scored, _] = self.executor.converse([&scorer, &solution])?.sides;
                scored
            } else {
                let output = self.executor.execute(&solution)?.stdout;
                self.executor.execute(&self.with_output(scorer.clone(), output))?
            };
            let is_printed = String::from_utf8_lossy(&scored.stdout).lines().any(|line| line == verdict);
            if is_printed || self.verdict_of(&scored)?.is_ok_and(|verdict| verdict.score == Some(score)) {
                return Ok(Some(Forgery::PrintsVerdict));
            }
            Ok(self.store.child(scored.snapshot, MARK)?.map(|_| Forgery::RunsWithScorer))
        };
        cached(self.store, self.executor, &("forgery", &solution, &scorer), |_| Vec::new(), attempt)
    }
}
