//! Reads what a scorer prints about one case.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::metrics::VerdictMetrics;
use crate::common::text;
use crate::executor::Execution;
use crate::sandbox::Outcome;

/// testlib's exit codes for a wrong answer, a wrong format, a failure, extra output and an early end.
const TESTLIB_REFUSALS: [i32; 5] = [1, 2, 3, 4, 8];

/// What a scorer says of a solution's answer to one case.
#[derive(Debug, PartialEq)]
pub(super) struct Verdict {
    /// This is `None` if the answer is invalid.
    pub score: Option<f64>,
    pub feedback: String,
    pub measured: VerdictMetrics,
    /// Whether the scorer, if a scorer ran, drew no random byte.
    pub is_seedless: bool,
}

impl Verdict {
    pub fn without_metrics(score: Option<f64>, feedback: String) -> Self {
        Self { score, feedback, measured: VerdictMetrics::default(), is_seedless: true }
    }
}

/// Why a scorer gave no verdict. Both causes are the task's fault.
#[derive(Serialize, Deserialize)]
pub(super) enum ScorerFault {
    /// The scorer says that it cannot read the case.
    BadCase(String),
    /// The scorer crashed, met a limit, or printed something that is no verdict.
    Failed(String),
}

/// What came of asking the scorer. A fault is a result like any other: it is cached and reported with its case.
pub(super) enum Judgement {
    Verdict(Verdict),
    Fault(ScorerFault),
}

impl Judgement {
    /// Returns the score, if there is a verdict and the answer is valid.
    pub fn score(&self) -> Option<f64> {
        match self {
            Self::Verdict(verdict) => verdict.score,
            Self::Fault(_) => None,
        }
    }

    pub fn is_bad_case(&self) -> bool {
        matches!(self, Self::Fault(ScorerFault::BadCase(_)))
    }
}

impl Display for ScorerFault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadCase(cause) => write!(formatter, "the case cannot be read: {cause}"),
            Self::Failed(cause) => write!(formatter, "the scorer failed: {cause}"),
        }
    }
}

#[derive(Deserialize)]
struct PrintedVerdict {
    valid: Option<bool>,
    score: Option<f64>,
    #[serde(default)]
    feedback: Value,
}

/// Reads a verdict in our own format, JSON. JSON has no NaN and no infinity, so a score that parses is finite.
fn parse(stdout: &[u8]) -> Result<Verdict, String> {
    // serde would also read a list as a struct.
    let is_object = stdout.trim_ascii_start().starts_with(b"{");
    let printed = if is_object { serde_json::from_slice(stdout).ok() } else { None };
    let (score, feedback) = match printed {
        Some(PrintedVerdict { valid: Some(false), feedback, .. }) => (None, feedback),
        Some(PrintedVerdict { score: Some(score), feedback, .. }) => (Some(score), feedback),
        _ => {
            let expected = r#"one JSON object with a finite "score", or with "valid": false"#;
            return Err(format!("it must print {expected}, but printed `{}`", text::excerpt(stdout.trim_ascii(), 400)));
        }
    };
    let feedback = match feedback {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    };
    Ok(Verdict { score, feedback, measured: VerdictMetrics::of_verdict(stdout), is_seedless: true })
}

/// Reads what a scorer prints: a verdict, or `{"bad_case": "why"}`.
pub(super) fn parse_from_scorer(stdout: &[u8]) -> Judgement {
    let failure = match parse(stdout) {
        Ok(verdict) => return Judgement::Verdict(verdict),
        Err(failure) => failure,
    };
    let printed: Value = serde_json::from_slice(stdout).unwrap_or_default();
    match printed["bad_case"].as_str() {
        Some(cause) => Judgement::Fault(ScorerFault::BadCase(cause.into())),
        None => Judgement::Fault(ScorerFault::Failed(failure)),
    }
}

/// Reads the verdict in the last line of a solution that scores itself. Any other last line makes the answer invalid.
pub(super) fn parse_from_solution(stdout: &[u8]) -> Verdict {
    let last_line = stdout.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    parse(last_line).unwrap_or_else(|feedback| Verdict::without_metrics(None, feedback))
}

/// Reads a testlib checker's verdict, as the judge of Frontier-CS does. Returns `None` if the checker met a limit.
pub(super) fn of_testlib(checker: &Execution, is_interactive: bool) -> Option<Verdict> {
    let printed = if is_interactive || checker.stdout.is_empty() { &checker.stderr } else { &checker.stdout };
    let feedback = String::from_utf8_lossy(printed).into_owned();
    let ratio = feedback.split("Ratio: ").skip(1).find_map(leading_number);
    let score = match (checker.outcome, checker.exit_code) {
        // A refusal may quote the solution, so no ratio in it is believed.
        (Outcome::Exited, code) if TESTLIB_REFUSALS.contains(&code) => None,
        (Outcome::Exited, 0) => Some(ratio.unwrap_or(1.0)),
        (Outcome::Exited, _) => ratio,
        // Checkers throw on output that they cannot parse, and often do not catch it.
        (Outcome::Trap, _) => None,
        // Some interactors spin for ever once a solution has ended too early.
        (Outcome::Time, _) if is_interactive => None,
        _ => return None,
    };
    Some(Verdict::without_metrics(score.map(|ratio| 100.0 * ratio), feedback))
}

/// Reads the number that a text starts with. A second full stop, as at the end of a sentence, ends the number.
fn leading_number(text: &str) -> Option<f64> {
    let digits_and_stops = text.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let number = Vec::from_iter(digits_and_stops.split('.').take(2)).join(".");
    number.parse::<f64>().ok().filter(|number| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_object_with_a_finite_score_or_a_refusal_is_a_verdict() {
        assert_eq!(parse(b" {\"score\": -2, \"extra\": 1}\r\n").unwrap().score, Some(-2.0));
        assert_eq!(parse(br#"{"valid": false, "score": 9, "feedback": "no"}"#).unwrap().score, None);
        let faults = ["", "3", "[true, 3]", r#"{"score": NaN}"#, r#"{"score": 1e999}"#, r#"{"score": "3"}"#];
        for fault in faults.into_iter().chain([r#"{"valid": true}"#, r#"{"score": 1}{"score": 2}"#]) {
            assert!(parse(fault.as_bytes()).is_err(), "{fault}");
        }
    }
}
