//! Actions that failed or did not run. The next prompt shows them in full, and the model can run them again with
//! `retry`, so that a small mistake costs little.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::observation::{ActionResult, Status, fair_share};
use super::tools::{Act, Retry, Submit, Tool};
use crate::common::{Context, Result, text};
use crate::store::{Blob, Store};

/// The most that the actions take in a prompt.
const MAX_SHOWN_BYTES: usize = 24 << 10;
/// For how many more turns actions that did not run are kept, while the model looks into the failure.
const KEPT_TURNS: u32 = 2;
const ABOUT_WAITING: &str =
    "Those that are waiting run first in your next turn, once its patch is accepted. Do not write them again.";
const ABOUT_RETRY: &str =
    "A failed or skipped action runs only if you `retry` it, whole and unchanged, or write it anew.";

/// A branch's unfinished actions. The journal stores them as JSON, in the blob that it calls `held`.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct UnfinishedActions {
    actions: Vec<UnfinishedAction>,
    /// How many turns have had other actions since these were left unfinished.
    age: u32,
}

#[derive(Serialize, Deserialize)]
struct UnfinishedAction {
    /// The number by which `retry` names the action. It is as in the observation, unless an older action has that
    /// number.
    number: usize,
    status: Status,
    action: Value,
}

impl UnfinishedActions {
    pub fn read(store: &Store, blob: Option<Blob>) -> Result<Self> {
        let Some(blob) = blob else { return Ok(Self::default()) };
        serde_json::from_slice(&store.read_blob(blob)?).or_failed(|| "cannot read the actions that did not run")
    }

    /// Stores the actions, if there are any.
    pub fn write(&self, store: &Store) -> Result<Option<Blob>> {
        if self.actions.is_empty() {
            return Ok(None);
        }
        store.put_blob(&serde_json::to_vec(self).or_failed(|| "cannot encode actions")?).map(Some)
    }

    /// The actions that a reply stands for, up to `limit`: those that were waiting for a valid patch, and then the
    /// reply's own, with each `retry` replaced by the actions that it names.
    ///
    /// A `retry` that names nothing stays in the list, and fails when it is run.
    pub fn actions_to_run(&self, in_reply: Vec<Value>, limit: usize) -> Vec<Value> {
        let mut actions = Vec::new();
        if !in_reply.iter().any(|action| self.supersedes_waiting(action)) {
            actions.extend(self.with_status(Status::Waiting).cloned());
        }
        for action in in_reply {
            if actions.len() >= limit {
                break;
            }
            match self.retried_by(&action) {
                Some(retried) => actions.extend(retried.into_iter().take(limit).cloned()),
                None => actions.push(action),
            }
        }
        actions.truncate(limit);
        actions
    }

    /// Whether a new action shows that the model does not want the waiting ones run as well: it writes one of them
    /// again, chooses among them with `retry`, or makes another move in an environment.
    fn supersedes_waiting(&self, action: &Value) -> bool {
        let tool = &action["tool"];
        // Most replies end in a `submit`, so writing that again says nothing.
        let is_written_again = tool != Submit::NAME && self.with_status(Status::Waiting).any(|old| old == action);
        is_written_again || tool == Retry::NAME || tool == Act::NAME
    }

    /// The actions that `action` stands for, if it is a `retry` that names some.
    fn retried_by(&self, action: &Value) -> Option<Vec<&Value>> {
        if action["tool"] != Retry::NAME {
            return None;
        }
        let numbers = Retry::deserialize(action).ok()?.numbers.unwrap_or_default();
        if !numbers.is_empty() {
            return numbers.into_iter().map(|number| self.with_number(number)).collect();
        }
        let mut retried = Vec::from_iter(self.with_status(Status::Waiting).chain(self.with_status(Status::Skipped)));
        if retried.is_empty() {
            // If there are only failed actions, nothing else can be meant.
            retried.extend(self.with_status(Status::Failed));
        }
        if retried.is_empty() { None } else { Some(retried) }
    }

    /// What is unfinished after a turn whose patch was refused, so that all its actions wait.
    pub fn after_refused_patch(self, actions: &[Value]) -> Self {
        self.after_turn(actions, Self::of_turn(actions, std::iter::repeat(Status::Waiting)))
    }

    /// What is unfinished after a turn whose actions had these results.
    pub fn after_running(self, actions: &[Value], results: &[ActionResult]) -> Self {
        self.after_turn(actions, Self::of_turn(actions, results.iter().map(|result| result.status)))
    }

    /// Those of one turn's actions that were not done.
    fn of_turn(actions: &[Value], statuses: impl Iterator<Item = Status>) -> Self {
        let mut unfinished = Self::default();
        for (index, (action, status)) in actions.iter().zip(statuses).enumerate() {
            if status != Status::Done {
                unfinished.actions.push(UnfinishedAction { number: index + 1, status, action: action.clone() });
            }
        }
        unfinished
    }

    /// Merges the older actions with `newer`, which are those of the latest turn's `actions` that were not done.
    fn after_turn(mut self, actions: &[Value], newer: Self) -> Self {
        if actions.is_empty() {
            return self;
        }
        self.age += 1;
        self.actions.retain(|old| old.status != Status::Failed && !actions.contains(&old.action));
        if newer.has_status(Status::Skipped) || self.actions.is_empty() || self.age > KEPT_TURNS {
            return newer;
        }
        // A mistake while the model fixes a failure must not cost it the work that the failure held up.
        for old in &mut self.actions {
            old.status = Status::Skipped;
        }
        let highest_number = self.actions.iter().map(|old| old.number).max().unwrap_or(0);
        for new in newer.actions {
            self.actions.push(UnfinishedAction { number: highest_number + new.number, ..new });
        }
        self
    }

    fn with_status(&self, status: Status) -> impl Iterator<Item = &Value> {
        self.actions.iter().filter(move |entry| entry.status == status).map(|entry| &entry.action)
    }

    fn has_status(&self, status: Status) -> bool {
        self.with_status(status).next().is_some()
    }

    fn with_number(&self, number: usize) -> Option<&Value> {
        self.actions.iter().find(|entry| entry.number == number).map(|entry| &entry.action)
    }

    /// The list of the actions for a prompt, within about `room` bytes.
    pub fn render(&self, room: usize) -> String {
        let texts = Vec::from_iter(self.actions.iter().map(|entry| entry.action.to_string()));
        let room_each = fair_share(texts.iter().map(String::len).collect(), room.min(MAX_SHOWN_BYTES));
        let mut lines = Vec::new();
        for (entry, whole) in self.actions.iter().zip(&texts) {
            lines.push(format!("{}. {}: {}", entry.number, entry.status.name(), text::cut_middle(whole, room_each)));
        }
        if self.has_status(Status::Waiting) {
            lines.push(ABOUT_WAITING.into());
        }
        if self.actions.iter().any(|entry| entry.status != Status::Waiting) {
            lines.push(ABOUT_RETRY.into());
        }
        lines.join("\n")
    }
}
