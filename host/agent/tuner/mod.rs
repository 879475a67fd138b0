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
use crate::task::{Scoring, Task};

const MAX_SOURCE_BYTES: u64 = 1 << 20;
/// As a part of a knob's range.
const FIRST_STEP: f64 = 0.35;
const STEP_RANGE: (f64, f64) = (0.01, 0.5);
/// These keep the step as it is when about one trial in four succeeds.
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
struct Search {
    position: Vec<String>,
    score: Option<f64>,
    step: f64,
    /// What was last submitted.
    trial: Vec<String>,
}

impl Tuner {
    pub fn new(store: &Store, task: &Task, start: TreeId) -> Result<Self> {
        if task.has_environment() {
            let message = format!("{} is an environment, in which the tuner cannot act", task.manifest.name);
            return Err(Error::invalid(message).with_hint("name a model with --model"));
        }
        Some(Self::read(store, task, start)?).filter(|tuner| !tuner.sources.is_empty()).ok_or_else(|| {
            Error::invalid(
                "without --model the agent is the tuner, but the starting solution marks no knob for it to turn",
            )
            .with_hint("name a model, or mark a constant: `STEP = 0.05  # tune: 0.001..1 log`")
        })
    }

    /// It may have no knob.
    pub(super) fn read(store: &Store, task: &Task, start: TreeId) -> Result<Self> {
        let mut sources = Vec::new();
        for (path, entry) in store.files(start, usize::MAX)?.into_iter().filter(|(path, _)| !task.is_frozen(path)) {
            let Some(blob) = entry.as_blob().filter(|blob| blob.size <= MAX_SOURCE_BYTES) else { continue };
            let is_prose = [".md", ".txt", ".rst"].iter().any(|extension| path.ends_with(extension));
            let Some(text) = String::from_utf8(store.read_blob(blob)?).ok().filter(|_| !is_prose) else { continue };
            let knobs = knobs_in(&path, &text)?;
            sources.extend((!knobs.is_empty()).then_some(Source { path, text, knobs }));
        }
        Ok(Self { sources })
    }

    pub(super) fn reply(&self, scoring: Scoring<'_>, branch: &Branch, state: &Value, seed: u64) -> Result<String> {
        let mut search = match Search::deserialize(state) {
            Ok(search) => {
                search.after_trial(scoring.task, branch.context.submissions.last().and_then(|last| last.score))
            }
            Err(_) => {
                let inherited = branch.best.as_ref().map_or(branch.workspace, |best| best.snapshot);
                let position = self.position_in(scoring.store, inherited)?;
                Search { position, score: branch.best_score(), step: FIRST_STEP, trial: Vec::new() }
            }
        };
        search.trial = self.neighbour(&search, &mut fastrand::Rng::with_seed(seed));
        let changes = self.knobs().zip(search.trial.iter().zip(&search.position)).filter(|(_, (new, old))| new != old);
        let note = changes.map(|(knob, (value, _))| format!("{} = {value}", knob.name)).collect::<Vec<_>>().join(", ");
        let mut values = search.trial.iter();
        let writes = self.sources.iter().map(|source| {
            json!({"tool": "write", "path": source.path, "content": knob::with_values(&source.text, &source.knobs, &mut values)})
        });
        let actions: Vec<_> = writes.chain([json!({"tool": "submit", "note": note})]).collect();
        Ok(json!({"state_patch": search, "action": actions}).to_string())
    }

    pub(super) fn knobs(&self) -> impl Iterator<Item = &Knob> {
        self.sources.iter().flat_map(|source| &source.knobs)
    }

    fn position_in(&self, store: &Store, snapshot: TreeId) -> Result<Vec<String>> {
        let mut position = Vec::new();
        for source in &self.sources {
            let blob = store.entry_at(snapshot, &source.path)?.and_then(|entry| entry.as_blob());
            let text = blob.map_or_else(|| Ok(source.text.clone()), |blob| store.read_text(blob))?;
            position.extend(knobs_in(&source.path, &text)?.iter().map(|knob| text[knob.place.clone()].to_owned()));
        }
        Ok(position)
    }

    /// Moves one knob for certain, and others the more likely the bolder the step.
    fn neighbour(&self, search: &Search, random: &mut fastrand::Rng) -> Vec<String> {
        let certain = random.usize(..search.position.len());
        let moved = self.knobs().zip(&search.position).enumerate().map(|(index, (knob, value))| {
            let moves = index == certain || random.f64() < search.step;
            if moves { knob.near(value, search.step, random) } else { value.clone() }
        });
        moved.collect()
    }
}

impl Search {
    /// An equal score moves the position too, so that the search drifts across a plateau. There it grows bolder.
    fn after_trial(mut self, task: &Task, score: Option<f64>) -> Self {
        let is_worse = task.manifest.goal.prefers(self.score, score);
        if !is_worse {
            (self.position, self.score) = (std::mem::take(&mut self.trial), score);
        }
        self.step =
            (self.step * if is_worse { AFTER_FAILURE } else { AFTER_SUCCESS }).clamp(STEP_RANGE.0, STEP_RANGE.1);
        self
    }
}
