//! Checks whether an optimised project's benchmark still prints what it did. A difference can reveal a wrong patch that
//! the tests let through.

use super::session::Session;
use super::terminal;
use crate::analysis::Improvement;
use crate::common::Result;
use crate::journal::RunState;
use crate::store::Store;
use crate::task::{self, CaseSet, Task, TaskRunner};

pub(super) enum OutputCheck {
    /// The benchmark prints nothing, prints its own score, or could not be run.
    NotCompared,
    Same,
    /// The output differs, in the lines that the text quotes.
    Changed(String),
}

impl OutputCheck {
    /// Compares the outputs, and warns the user if they differ or cannot be compared.
    pub fn run(session: &Session, store: &Store, state: &RunState, gain: &Improvement<'_>) -> Self {
        let check = compare(session, store, state, gain).unwrap_or_else(|error| {
            terminal::warn(&format!("cannot compare the benchmark's outputs: {error}"));
            Self::NotCompared
        });
        if let Some(warning) = check.warning() {
            terminal::warn(&warning);
        }
        check
    }

    /// The text of the summary's line `output`.
    pub fn summary(&self) -> Option<String> {
        match self {
            Self::NotCompared => None,
            Self::Same => Some("the benchmark prints what it printed before".into()),
            Self::Changed(lines) => Some(format!("the benchmark's output has changed: {lines}")),
        }
    }

    pub fn warning(&self) -> Option<String> {
        let Self::Changed(lines) = self else { return None };
        Some(format!("the patch changes the benchmark's output, so it may be wrong, unless these are timings: {lines}"))
    }
}

fn compare(session: &Session, store: &Store, state: &RunState, gain: &Improvement<'_>) -> Result<OutputCheck> {
    if gain.origin.metric.is_some() {
        return Ok(OutputCheck::NotCompared);
    }
    let executor = session.executor(store)?;
    let task = Task::load(store, state.plan.task.clone(), &executor)?;
    let output = |snapshot| -> Result<String> {
        let report = TaskRunner { task: &task, store, executor: &executor }.score(snapshot, CaseSet::Scored)?;
        Ok(report.cases.into_iter().map(|case| case.feedback).collect())
    };
    let before = output(gain.origin.files)?;
    let after = output(gain.best.snapshot)?;
    Ok(match task::difference(&before, &after) {
        Some(lines) => OutputCheck::Changed(lines),
        None if before.is_empty() => OutputCheck::NotCompared,
        None => OutputCheck::Same,
    })
}
