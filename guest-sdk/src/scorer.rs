//! A scorer as one function from a [`Case`] to a [`Verdict`].
//!
//! ```no_run
//! use guest_sdk::scorer::{self, Case, Score, Verdict};
//!
//! fn judge(case: &Case) -> Verdict {
//!     let number: u32 = case.output.trim().parse().map_err(|_| "print one whole number")?;
//!     Ok(Score::new(f64::from(number), "the larger the better"))
//! }
//!
//! scorer::run(judge);
//! ```

use serde_json::json;

/// The texts that a scorer judges. Bytes that are not UTF-8 appear as U+FFFD.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Case {
    /// What the solution was given.
    pub input: String,
    /// What the solution printed.
    pub output: String,
    /// The case's answer file, if it has one.
    pub answer: Option<String>,
}

impl Case {
    /// A case for a scorer's unit tests.
    pub fn new(input: &str, output: &str, answer: Option<&str>) -> Self {
        Self { input: input.into(), output: output.into(), answer: answer.map(Into::into) }
    }
}

/// The score of a valid output.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// A finite number. Any other is reported as the scorer's fault.
    pub value: f64,
    /// What the agent is told beside the number.
    pub feedback: String,
}

impl Score {
    /// A score with its feedback.
    pub fn new(value: f64, feedback: impl Into<String>) -> Self {
        Self { value, feedback: feedback.into() }
    }
}

/// Why an output is invalid. Text converts into it, so `?` works on a `Result<_, String>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invalid(pub String);

impl From<String> for Invalid {
    fn from(reason: String) -> Self {
        Self(reason)
    }
}

impl From<&str> for Invalid {
    fn from(reason: &str) -> Self {
        Self(reason.into())
    }
}

/// A score, or the reason why there is none.
pub type Verdict = Result<Score, Invalid>;

/// Reads the files that the arguments name, judges them and prints the verdict.
///
/// # Panics
/// If the arguments are not `INPUT OUTPUT [ANSWER]`, which forkflush reports as the scorer's fault.
pub fn run(judge: impl FnOnce(&Case) -> Verdict) {
    let mut texts = std::env::args().skip(1).map(|path| match std::fs::read(&path) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) => panic!("cannot read {path}: {error}"),
    });
    let (Some(input), Some(output)) = (texts.next(), texts.next()) else {
        panic!("usage: SCORER INPUT OUTPUT [ANSWER]");
    };
    let verdict = match judge(&Case { input, output, answer: texts.next() }) {
        Ok(Score { value, feedback }) => json!({"score": value, "feedback": feedback}),
        Err(Invalid(feedback)) => json!({"valid": false, "feedback": feedback}),
    };
    println!("{verdict}");
}
