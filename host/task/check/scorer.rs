//! Checks that a scorer refuses bad answers without crashing, and that a solution cannot forge its score.

use super::{CheckReport, JUNK, Level};
use crate::common::{Result, text};
use crate::task::TaskRunner;
use crate::task::build::Built;
use crate::task::cases::Case;
use crate::task::forgery::Forgery;
use crate::task::impostor::Impostor;
use crate::task::verdict::{Judgement, ScorerFault};

const NOT_TEXT: &[u8] = b"\xff\x00\n";

impl TaskRunner<'_> {
    /// Gives the scorer several answers that no task should accept.
    pub(super) fn check_bad_answers(&self, built: Built, case: &Case, checkup: &mut CheckReport) -> Result<()> {
        let mut answers =
            vec![("an empty answer", Vec::new()), ("junk", JUNK.into()), ("bytes that are not UTF-8", NOT_TEXT.into())];
        if !self.task.is_interactive() {
            let start_answer = self.executor.execute(&self.solution_request(built, case))?.stdout;
            // Such a scorer judges the files, and has no reason to look at an answer.
            if start_answer.is_empty() && self.task.shows_submission_to_scorer() {
                return Ok(());
            }
            if let Some(spoilt) = with_nans(&String::from_utf8_lossy(&start_answer)) {
                answers.push(("the start's answer with `nan` for each number", spoilt.into()));
            }
        }
        for (what, answer) in answers {
            self.check_bad_answer(built, case, what, answer, checkup)?;
        }
        Ok(())
    }

    /// Gives the scorer one bad answer, which the findings call `what`.
    fn check_bad_answer(
        &self,
        built: Built,
        case: &Case,
        what: &str,
        answer: Vec<u8>,
        checkup: &mut CheckReport,
    ) -> Result<()> {
        let on_case = format!("{what} on case {}", case.name);
        // Solutions seldom print bytes that are not text, and a crash of the scorer gives them no score.
        let crash_level = if answer == NOT_TEXT { Level::Warning } else { Level::Problem };
        match self.judge(built, case, answer)? {
            Judgement::Verdict(verdict) => match verdict.score {
                None => checkup.add(Level::Ok, format!("the scorer refuses {what}")),
                score if score == self.task.manifest.score.invalid_case => {
                    checkup.add(Level::Ok, format!("the scorer gives {what} no more than an invalid one"));
                }
                Some(score) => checkup.add(
                    Level::Problem,
                    format!(r#"the scorer gives {} to {on_case}; it should say "valid": false"#, text::score(score)),
                ),
            },
            Judgement::Fault(ScorerFault::Failed(cause)) => {
                checkup.add(crash_level, format!("the scorer fails, given {on_case}: {cause}"));
            }
            // Bad cases are reported when the start is scored.
            Judgement::Fault(ScorerFault::BadCase(_)) => {}
        }
        Ok(())
    }

    pub(super) fn check_forgery(&self, checkup: &mut CheckReport) -> Result<()> {
        let scorer = &self.task.manifest.scorer;
        match self.try_forgery()? {
            Some(forgery @ Forgery::PrintsVerdict) => checkup.add(Level::Problem, forgery.describe()),
            Some(forgery @ Forgery::RunsWithScorer) => checkup.add(Level::Warning, forgery.describe()),
            None if scorer.reads_submission || scorer.runs_submission => {
                checkup.add(Level::Ok, "the start's programs gain nothing by printing a verdict and exiting");
            }
            None => {}
        }
        Ok(())
    }

    /// Gives a scorer that runs the submission a useless submission. Such a scorer gets its answers by running the
    /// submission, so bad answers must come from there too.
    pub(super) fn check_useless_solution(&self, built: Built, case: &Case, checkup: &mut CheckReport) -> Result<()> {
        if !self.task.manifest.scorer.runs_submission {
            return Ok(());
        }
        let output = self.executor.execute(&self.solution_request(built, case))?.stdout;
        let useless = self.with_impostor(built, &Impostor::useless())?;
        let what = "a solution that returns None and prints junk";
        match self.judge(useless, case, output)? {
            Judgement::Verdict(_) => checkup.add(Level::Ok, format!("the scorer copes with {what}")),
            Judgement::Fault(ScorerFault::Failed(cause)) => {
                checkup.add(Level::Problem, format!("the scorer fails, given {what}: {cause}"));
            }
            Judgement::Fault(ScorerFault::BadCase(_)) => {}
        }
        Ok(())
    }
}

/// Returns the answer with `nan` in place of each number, or `None` if that changes nothing. Every comparison with NaN
/// is false, so such an answer passes many careless tests of validity.
fn with_nans(answer: &str) -> Option<String> {
    let mut spoilt = String::new();
    for piece in answer.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        if word.parse::<f64>().is_ok() {
            spoilt.push_str("nan");
            spoilt.push_str(&piece[word.len()..]);
        } else {
            spoilt.push_str(piece);
        }
    }
    if spoilt == answer { None } else { Some(spoilt) }
}
