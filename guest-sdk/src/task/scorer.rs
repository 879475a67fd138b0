//! A scorer as one function from a [`Case`] to a [`Verdict`].
//!
//! ```no_run
//! use guest_sdk::scorer::{self, Case, Score, Verdict};
//!
//! fn judge(case: &Case) -> Verdict {
//!     let number: u64 = case.input().read("the number")?;
//!     let mut output = case.output();
//!     let factor = output.within("a factor", 1..=number - 1)?;
//!     output.finish()?;
//!     if number % factor != 0 {
//!         return Err(format!("{factor} does not divide {number}").into());
//!     }
//!     Ok(Score::new(factor as f64, "the larger the better"))
//! }
//!
//! fn main() {
//!     scorer::run(judge);
//! }
//! ```

use std::fs;

use serde_json::{Value, json};

use super::generator::{self, Generated, Order};
use super::{Error, Params, Random, Reader, Result};

/// What a scorer judges.
#[derive(Debug, Clone)]
pub struct Case {
    input: Vec<u8>,
    output: Vec<u8>,
    answer: Option<Vec<u8>>,
    params: Params,
    random: Random,
}

impl Case {
    /// A case for a scorer's unit tests.
    pub fn new(input: impl AsRef<[u8]>, output: impl AsRef<[u8]>) -> Self {
        let (input, output) = (input.as_ref().into(), output.as_ref().into());
        Self { input, output, answer: None, params: Params::default(), random: Random::new(0) }
    }

    /// The same with an answer file.
    #[must_use]
    pub fn with_answer(self, answer: impl AsRef<[u8]>) -> Self {
        Self { answer: Some(answer.as_ref().into()), ..self }
    }

    /// The same with parameters, as in `"size=10 noise=0.5"`.
    #[must_use]
    pub fn with_params(self, words: &str) -> Self {
        Self { params: Params::new(words), ..self }
    }

    /// The case's input.
    pub fn input(&self) -> Reader {
        Reader::new(&self.input, Some("input"))
    }

    /// What the solution printed.
    pub fn output(&self) -> Reader {
        Reader::new(&self.output, None)
    }

    /// The case's answer file. If it has none, that is the task's fault.
    pub fn answer(&self) -> Result<Reader> {
        let answer = self.answer.as_ref().ok_or_else(|| Error::Fault("the case has no answer file".into()))?;
        Ok(Reader::new(answer, Some("answer")))
    }

    /// The input, where it is not text.
    pub fn input_bytes(&self) -> &[u8] {
        &self.input
    }

    /// The output, where it is not text.
    pub fn output_bytes(&self) -> &[u8] {
        &self.output
    }

    /// The parameters of the scorer's command.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// For hidden data. It gives the same numbers whenever this case is judged, and the solution cannot know them.
    pub fn random(&self) -> Random {
        self.random.clone()
    }

    /// Reads all but the output, whose path it returns.
    pub(crate) fn from_args() -> Result<(Self, String)> {
        let (params, paths) = Params::from_args();
        let [input, output, answer @ ..] = &paths[..] else {
            return Err(Error::Fault("usage: SCORER [KEY=VALUE]... INPUT OUTPUT [ANSWER]".into()));
        };
        let (input, answer) = (read(input)?, answer.first().map(|path| read(path)).transpose()?);
        Ok((Self { input, output: Vec::new(), answer, params, random: Random::from_sandbox()? }, output.clone()))
    }
}

fn read(path: &str) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::Fault(format!("cannot read {path}: {cause}")))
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

/// A score, or the reason why there is none.
pub type Verdict = Result<Score>;

/// A fault ends the program.
pub(crate) fn to_json(verdict: Result<Value>) -> Value {
    match verdict {
        Ok(value) => value,
        Err(Error::Invalid(feedback)) => json!({"valid": false, "feedback": feedback}),
        Err(fault) => fault.exit(),
    }
}

pub(crate) fn verdict_to_json(verdict: Verdict) -> Value {
    to_json(verdict.map(|Score { value, feedback }| json!({"score": value, "feedback": feedback})))
}

/// Reads the files that the arguments name, judges them and prints the verdict.
pub fn run(judge: impl FnOnce(&Case) -> Verdict) {
    let case = Case::from_args().and_then(|(case, output)| Ok(Case { output: read(&output)?, ..case }));
    println!("{}", verdict_to_json(case.and_then(|case| judge(&case))));
}

/// As [`run`], but if the first argument is `generate`, it runs the [generator](super::generator).
pub fn run_with_generator(
    judge: impl FnOnce(&Case) -> Verdict,
    generate: impl FnOnce(&Order, &mut Random) -> Result<Generated>,
) {
    if std::env::args().nth(1).is_some_and(|first| first == "generate") { generator::run(generate) } else { run(judge) }
}
