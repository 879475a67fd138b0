//! What a run of `optimize` has gained over the project as it was.

use serde_json::{Value, json};

use crate::common::text;
use crate::journal::{Origin, RunState, Submission};

pub(crate) struct Improvement<'a> {
    pub origin: &'a Origin,
    pub best: &'a Submission,
    score: f64,
}

impl<'a> Improvement<'a> {
    /// The run's improvement, or `None` unless the best submission scores better than the project did.
    pub fn of(state: &'a RunState) -> Option<Self> {
        let origin = state.plan.origin.as_ref()?;
        let best = state.best()?;
        let score = best.score?;
        let is_better = state.plan.goal.gain(score, origin.score) > 0.0;
        is_better.then_some(Self { origin, best, score })
    }

    /// How many times as fast the best is, if scores are times.
    fn speedup(&self) -> Option<f64> {
        self.origin.metric.is_none().then(|| self.origin.score / self.score)
    }

    /// The improvement in words, such as `2.50 times as fast in virtual time: from 5s to 2s`.
    pub fn describe(&self) -> String {
        let [before, after] = [self.origin.score, self.score].map(text::score);
        let percent = 100.0 * (self.score - self.origin.score) / self.origin.score.abs();
        match self.speedup() {
            Some(speedup) if speedup >= 1.1 => {
                format!("{speedup:.2} times as fast in virtual time: from {before}s to {after}s")
            }
            Some(_) => format!("{:.2}% less virtual time: from {before}s to {after}s", -percent),
            None if percent.is_finite() => format!("{percent:+.2}% in the printed score: from {before} to {after}"),
            None => format!("the printed score went from {before} to {after}"),
        }
    }
}

/// The project's part of a run's JSON summary. It is `null` unless the run is one of `optimize`.
pub(super) fn to_json(state: &RunState) -> Value {
    let Some(origin) = &state.plan.origin else { return Value::Null };
    let gain = Improvement::of(state);
    json!({
        "dir": origin.folder,
        "build": origin.build,
        "test": origin.test,
        "bench": origin.bench,
        "metric": origin.metric,
        "improved": gain.is_some(),
        "speedup": gain.and_then(|gain| gain.speedup()),
    })
}
