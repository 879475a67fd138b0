//! The events that a run reports to its caller and to its log while it works.

use std::path::PathBuf;

use serde::Serialize;

use crate::common::{ErrorKind, text};
use crate::journal::{Event, RunState};
use crate::model::Money;
use crate::store::{Store, TreeId};

/// A run's best result and what the run has spent, at one moment.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RunSummary {
    /// The run's id. Pass it to [`RunBuilder::resume`](super::RunBuilder::resume) or to a `forkflush` command.
    #[serde(rename = "run")]
    pub id: String,
    /// The task's name.
    pub task: String,
    /// The best score so far, or `None` if no solution was valid.
    pub score: Option<f64>,
    /// The best solution's score on the held-out cases, if the task has some.
    pub held_out_score: Option<f64>,
    /// The snapshot of the best solution's files, or `None` if no solution was valid.
    pub snapshot: Option<TreeId>,
    /// How many turns the run has spent, over all its branches.
    pub turns: u64,
    /// How many of the spent turns achieved nothing, for example because the reply could not be understood.
    pub wasted_turns: u64,
    /// How many tokens the run has spent, counting both input and output.
    pub tokens: u64,
    /// How many US dollars the run has spent, or `None` if its model has no price.
    pub usd: Option<f64>,
}

/// Something that has happened in a run. [`RunBuilder::on_event`](super::RunBuilder::on_event) receives these events.
///
/// An event serialises to the JSON that the command of `--notify` gets.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunEvent {
    /// The run has been started or resumed.
    #[non_exhaustive]
    Started {
        /// The run's summary as it starts or resumes.
        #[serde(flatten)]
        run: RunSummary,
    },
    /// A branch has taken a turn.
    #[non_exhaustive]
    Turn {
        /// The run's summary after the turn.
        #[serde(flatten)]
        run: RunSummary,
        /// The branch's name, such as `2.1`.
        branch: String,
    },
    /// A turn has beaten the run's best score. This event follows that turn's [`Turn`](Self::Turn) event. It is not
    /// reported for the steps of an environment.
    #[non_exhaustive]
    NewBest {
        /// The run's summary after the turn.
        #[serde(flatten)]
        run: RunSummary,
        /// The branch's name.
        branch: String,
        /// The agent's note on its submission.
        note: String,
    },
    /// Something that the user should know, such as a change that the run has made to its requests.
    #[non_exhaustive]
    Warning {
        /// The warning, as one line of text.
        message: String,
    },
    /// The run has finished or stopped. This is the last event.
    #[non_exhaustive]
    End {
        /// The run's final summary.
        #[serde(flatten)]
        run: RunSummary,
        /// Whether the run has finished, as when it has spent its budget or reached its target. If not, the run has
        /// stopped early and can be resumed.
        finished: bool,
        /// What went wrong, if anything did.
        error: Option<String>,
        /// The kind of `error`.
        error_kind: Option<ErrorKind>,
        /// The folder that the best solution was written to, if it was written.
        out: Option<PathBuf>,
    },
}

impl RunSummary {
    pub(super) fn of(state: &RunState) -> Self {
        let best = state.best();
        Self {
            id: state.id.to_string(),
            task: state.plan.task_name.clone(),
            score: best.and_then(|best| best.score),
            held_out_score: best.and_then(|best| best.held_out_score),
            snapshot: best.map(|best| best.snapshot),
            turns: state.spent.turns,
            wasted_turns: state.wasted.turns,
            tokens: state.spent.tokens,
            usd: state.is_priced().then(|| Money(state.spent.nanodollars).dollars()),
        }
    }
}

/// Returns the events that the caller gets for one event of the journal.
///
/// `reported_best` is the best score that the caller has been told so far, and is kept up to date here.
pub(super) fn for_caller(event: &Event, state: &RunState, reported_best: &mut Option<f64>) -> Vec<RunEvent> {
    let warning = |message| vec![RunEvent::Warning { message }];
    match event {
        Event::Started { .. } | Event::Resumed => {
            let run = RunSummary::of(state);
            *reported_best = run.score;
            vec![RunEvent::Started { run }]
        }
        Event::Acted { branch, turn } => {
            let run = RunSummary::of(state);
            let branch = branch.to_string();
            let mut events = vec![RunEvent::Turn { run: run.clone(), branch: branch.clone() }];
            let best = turn
                .submissions
                .iter()
                .find(|submission| submission.score == run.score && submission.episode.is_none());
            if let Some(best) = best
                && state.plan.goal.prefers(best.score, *reported_best)
            {
                *reported_best = best.score;
                events.push(RunEvent::NewBest { run, branch, note: best.note.clone() });
            }
            events
        }
        Event::Adapted { notice, .. } => warning(notice.clone()),
        Event::SetAside { branch, cause, .. } if state.plan.policy.branches > 1 => {
            warning(format!("branch {branch} is set aside: {cause}"))
        }
        _ => Vec::new(),
    }
}

/// Passes one of the journal's events to `tracing`. Nothing is worked out unless a subscriber wants it.
pub(super) fn log(event: &Event, state: &RunState, store: &Store) {
    let run = &state.id;
    let as_json = || {
        let json = text::printable(&serde_json::to_string(event).unwrap_or_default());
        // A log is often sent to others.
        match &state.plan.task.secret {
            Some(secret) => json.replace(secret.as_str(), "[secret]"),
            None => json,
        }
    };
    match event {
        Event::CallFailed { .. }
        | Event::AskFailed { .. }
        | Event::Adapted { .. }
        | Event::SetAside { .. }
        | Event::Stopped { .. } => {
            tracing::warn!(%run, event = %as_json());
        }
        Event::Acted { branch, turn } if turn.wasted().is_some() => {
            let observation = || text::one_line(&store.read_text(turn.observation).unwrap_or_default(), 600);
            tracing::warn!(%run, %branch, waste = ?turn.wasted(), observation = ?observation(), "a turn was wasted");
        }
        _ => tracing::info!(%run, event = %as_json()),
    }
}
