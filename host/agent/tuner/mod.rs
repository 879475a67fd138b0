//! The agent that needs no language model: a (1+1) evolution strategy over the knobs that a solution marks.
//!
//! Its steps shrink as they fail, so one long context settles in one basin. A flush makes them bold again.

pub(super) mod knob;

use knob::{Knob, knobs_in};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::common::{Error, Result};
use crate::journal::Branch;
use crate::store::{Store, TreeId};
use crate::task::{Task, TaskRunner};

const MAX_SOURCE_BYTES: u64 = 1 << 20;
/// The size of the first step, as a fraction of a knob's range.
const FIRST_STEP: f64 = 0.35;
const MIN_STEP: f64 = 0.01;
const MAX_STEP: f64 = 0.5;
/// The factors by which the step changes. They keep it as it is when about one trial in four succeeds.
const AFTER_SUCCESS: f64 = 1.4;
const AFTER_FAILURE: f64 = 0.89;

pub(crate) struct Tuner {
    sources: Vec<Source>,
}

/// A file of the starting solution that has knobs.
struct Source {
    path: String,
    text: String,
    knobs: Vec<Knob>,
}

/// The tuner's state record. A position is every knob's value, as it is written in the source.
#[derive(Serialize, Deserialize)]
struct TunerState {
    position: Vec<String>,
    score: Option<f64>,
    step: f64,
    /// The position that was last submitted.
    trial: Vec<String>,
}

impl Tuner {
    pub fn new(store: &Store, task: &Task, start: TreeId) -> Result<Self> {
        if task.has_environment() {
            let message = format!("{} is an environment, in which the tuner cannot act", task.manifest.name);
            return Err(Error::invalid(message).with_hint("name a model with --model"));
        }
        let tuner = Self::read(store, task, start)?;
        if tuner.sources.is_empty() {
            let message =
                "without --model the agent is the tuner, but the starting solution marks no knob for it to turn";
            let hint = "name a model, or mark a constant: `STEP = 0.05  # tune: 0.001..1 log`";
            return Err(Error::invalid(message).with_hint(hint));
        }
        Ok(tuner)
    }

    /// Finds the knobs of a starting solution. Unlike [`new`](Self::new), it accepts a solution that has none.
    pub(super) fn read(store: &Store, task: &Task, start: TreeId) -> Result<Self> {
        let mut sources = Vec::new();
        for (path, entry) in store.files(start, usize::MAX)?.into_iter().filter(|(path, _)| !task.is_frozen(path)) {
            let Some(blob) = entry.as_blob().filter(|blob| blob.size <= MAX_SOURCE_BYTES) else { continue };
            let is_prose = [".md", ".txt", ".rst"].iter().any(|extension| path.ends_with(extension));
            if is_prose {
                continue;
            }
            let Ok(text) = String::from_utf8(store.read_blob(blob)?) else { continue };
            let knobs = knobs_in(&path, &text)?;
            if !knobs.is_empty() {
                sources.push(Source { path, text, knobs });
            }
        }
        Ok(Self { sources })
    }

    /// The tuner's next reply, in the JSON that a model would write: it writes the sources with new values, and
    /// submits.
    pub(super) fn reply(
        &self,
        task_runner: TaskRunner<'_>,
        branch: &Branch,
        record: &Value,
        seed: u64,
    ) -> Result<String> {
        let mut state = match TunerState::deserialize(record) {
            Ok(state) => {
                let trial_score = branch.context.submissions.last().and_then(|last| last.score);
                state.after_trial(task_runner.task, trial_score)
            }
            // A new context has no record yet.
            Err(_) => {
                let inherited = branch.best.as_ref().map_or(branch.workspace, |best| best.snapshot);
                let position = self.position_in(task_runner.store, inherited)?;
                TunerState { position, score: branch.best_score(), step: FIRST_STEP, trial: Vec::new() }
            }
        };
        state.trial = self.neighbour(&state, &mut fastrand::Rng::with_seed(seed));

        let mut actions = Vec::new();
        let mut values = state.trial.iter();
        for source in &self.sources {
            let content = knob::with_values(&source.text, &source.knobs, &mut values);
            actions.push(json!({"tool": "write", "path": source.path, "content": content}));
        }
        actions.push(json!({"tool": "submit", "note": self.describe_trial(&state)}));
        Ok(json!({"state_patch": state, "action": actions}).to_string())
    }

    /// `NAME = value` for each knob that the trial moves.
    fn describe_trial(&self, state: &TunerState) -> String {
        let mut changes = Vec::new();
        for (knob, (new, old)) in self.knobs().zip(state.trial.iter().zip(&state.position)) {
            if new != old {
                changes.push(format!("{} = {new}", knob.name));
            }
        }
        changes.join(", ")
    }

    pub(super) fn knobs(&self) -> impl Iterator<Item = &Knob> {
        self.sources.iter().flat_map(|source| &source.knobs)
    }

    /// The knobs' values in a snapshot. For a source that the snapshot lacks, they are those of the start.
    fn position_in(&self, store: &Store, snapshot: TreeId) -> Result<Vec<String>> {
        let mut position = Vec::new();
        for source in &self.sources {
            let blob = store.entry_at(snapshot, &source.path)?.and_then(|entry| entry.as_blob());
            let text = match blob {
                Some(blob) => store.read_text(blob)?,
                None => source.text.clone(),
            };
            position.extend(knobs_in(&source.path, &text)?.iter().map(|knob| text[knob.span.clone()].to_owned()));
        }
        Ok(position)
    }

    /// A random position near the current one. One knob always moves, and the larger the step, the more others do.
    fn neighbour(&self, state: &TunerState, random: &mut fastrand::Rng) -> Vec<String> {
        let certain = random.usize(..state.position.len());
        let moved = self.knobs().zip(&state.position).enumerate().map(|(index, (knob, value))| {
            let moves = index == certain || random.f64() < state.step;
            if moves { knob.nearby_value(value, state.step, random) } else { value.clone() }
        });
        moved.collect()
    }
}

impl TunerState {
    /// The state once the trial has its score. A trial that is no worse becomes the position, and the step grows.
    ///
    /// An equal score counts, so that the search drifts across a plateau with ever larger steps.
    fn after_trial(mut self, task: &Task, score: Option<f64>) -> Self {
        let is_worse = task.manifest.goal.prefers(self.score, score);
        if !is_worse {
            self.position = std::mem::take(&mut self.trial);
            self.score = score;
        }
        let factor = if is_worse { AFTER_FAILURE } else { AFTER_SUCCESS };
        self.step = (self.step * factor).clamp(MIN_STEP, MAX_STEP);
        self
    }
}
