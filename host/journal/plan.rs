//! All that a run was started with.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Amount, Asker, Descent, Limit, ObjectNames, Origin, OutsideSpec, Policy, Submission};
use crate::common::units::Fuel;
use crate::executor::Versions;
use crate::model::ModelSpec;
use crate::packages::Pin;
use crate::sandbox::Limits;
use crate::task::{Audit, Goal, Reference, TaskLocation, TaskSource};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub task: TaskSource,
    /// Where it was imported from, if from a folder of this machine. Runs of earlier versions have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_location: Option<TaskLocation>,
    pub task_name: String,
    pub goal: Goal,
    pub references: Vec<Reference>,
    /// The names of the scored cases. Runs of earlier versions have none.
    #[serde(default)]
    pub case_names: Vec<String>,
    pub has_held_out: bool,
    #[serde(default)]
    pub is_forgeable: bool,
    /// The starting solution, as scored before the first turn.
    pub start: Submission,
    /// A branch names its model by its place here.
    pub models: Vec<ModelSpec>,
    /// It answers the environment's questions in place of the first model, and drives no branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ask_model: Option<ModelSpec>,
    /// In place of models.
    #[serde(default)]
    pub outside: Option<OutsideSpec>,
    pub max_requests: usize,
    pub context: ContextKind,
    /// The most tokens in the request for a turn or a summary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt_cap: Option<u64>,
    pub policy_name: String,
    pub policy: Policy,
    /// With a context that is an object, `context` is its base.
    #[serde(default, skip_serializing_if = "ObjectNames::is_empty")]
    pub objects: ObjectNames,
    /// Of the agent's own commands.
    pub sandbox: Limits,
    /// The most that one of those commands can ask for. A plan without it allows a multiple of the default.
    #[serde(default)]
    pub command_time: Option<Fuel>,
    /// The agent has the `python` tool. A run that began without it keeps its tools and its prompt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub offers_python: bool,
    pub budget: Limit,
    /// The run ends once its best score is at least as good as this.
    #[serde(default)]
    pub stop_at: Option<f64>,
    /// Without one, a new best leads as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    /// The first model reads the diff of each new best.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub audits_diffs: bool,
    pub seed: u64,
    pub versions: Versions,
    /// The wheels that the task's folder holds, unpacked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Pin>,
    /// Where the best solution is written.
    pub out: Option<PathBuf>,
    /// Only a run of `optimize` has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Only a run that began with a snapshot named by another run has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub descent: Option<Descent>,
    /// The start has only what the task does not let a submission lack.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starts_empty: bool,
    /// The run was unpacked from a file, so its journal is someone else's word.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_received: bool,
}

impl Plan {
    pub fn is_tuner(&self) -> bool {
        self.models.is_empty() && self.outside.is_none()
    }

    /// What a turn that reserves this much needs room for. The auditor must be affordable, should the turn find a new best.
    pub fn room_for_turn(&self, call: Amount) -> Amount {
        if self.audits_diffs { call + Amount { milliseconds: 0, ..call } } else { call }
    }

    /// The tuner and an outside program have one place.
    pub fn model_places(&self) -> usize {
        self.models.len().max(1)
    }

    /// Its branches' models, and then its environment's.
    pub fn all_models(&self) -> impl Iterator<Item = &ModelSpec> {
        self.models.iter().chain(&self.ask_model)
    }

    /// The model that answers this asker's questions.
    pub fn model_for(&self, asker: Asker) -> Option<&ModelSpec> {
        match (asker, &self.ask_model) {
            (Asker::Environment { .. }, Some(model)) => Some(model),
            _ => self.models.first(),
        }
    }

    /// Whether it is known beforehand what its calls cost in dollars.
    pub fn is_priced(&self) -> bool {
        self.all_models().all(|model| model.prices.is_some())
            && self.outside.as_ref().is_none_or(|it| it.reports_usd || it.reports_tokens && it.prices.is_some())
    }
}

/// What an agent keeps between turns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ContextKind {
    /// A state record, and nothing of earlier turns
    State,
    /// All earlier turns, summarised when the model's window fills
    History,
    /// A summary that is renewed every few turns, and the turns since
    Summary,
    /// The last few turns
    Window,
    /// A state record as well as the history
    #[serde(rename = "state+history")]
    #[value(name = "state+history")]
    StateAndHistory,
}

impl ContextKind {
    pub(crate) fn has_state(self) -> bool {
        matches!(self, Self::State | Self::StateAndHistory)
    }

    pub(crate) fn has_history(self) -> bool {
        self != Self::State
    }
}

impl Display for ContextKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["state", "history", "summary", "window", "state+history"][*self as usize])
    }
}
