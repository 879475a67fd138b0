//! All that a run was started with.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::descent::Ancestor;
use super::{Amount, Asker, Descent, Limit, ObjectNames, Origin, OutsideSpec, Policy, RunId, Submission};
use crate::common::text;
use crate::common::units::Fuel;
use crate::executor::Versions;
use crate::model::ModelSpec;
use crate::packages::Pin;
use crate::sandbox::Limits;
use crate::store::TreeId;
use crate::task::{Audit, Goal, Reference, TaskLocation, TaskSource};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub task: TaskSource,
    /// Where the task was imported from, if from a folder of this machine. Runs of earlier versions have none.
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
    /// The models that drive branches. A branch names its model by its index here.
    pub models: Vec<ModelSpec>,
    /// A model that answers the environment's questions in place of the first model, and drives no branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ask_model: Option<ModelSpec>,
    /// The agent program that drives the branches in place of models.
    #[serde(default)]
    pub outside: Option<OutsideSpec>,
    pub max_requests: usize,
    pub context: ContextKind,
    /// The most tokens in the request for a turn or a summary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt_cap: Option<u64>,
    pub policy_name: String,
    pub policy: Policy,
    /// The run's Python objects. A context that is an object builds on the kind in the field `context`.
    #[serde(default, skip_serializing_if = "ObjectNames::is_empty")]
    pub objects: ObjectNames,
    /// The limits of the agent's own commands.
    pub sandbox: Limits,
    /// The most time that one of the agent's commands can ask for. With `None`, it is a multiple of the default.
    #[serde(default)]
    pub command_time: Option<Fuel>,
    /// The agent has the `python` tool. A run that began without the tool keeps its tools and its prompt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub offers_python: bool,
    pub budget: Limit,
    /// The run ends once its best score is at least as good as this.
    #[serde(default)]
    pub stop_at: Option<f64>,
    /// How a submission is scored again before it may become its branch's best. With `None`, it is not scored again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    /// The first model reads the diff of a submission before it may become its branch's best.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub audits_diffs: bool,
    pub seed: u64,
    pub versions: Versions,
    /// The wheels that the task's folder holds, unpacked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Pin>,
    /// Where the best solution is written.
    pub out: Option<PathBuf>,
    /// The user's project, in a run of `optimize`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The earlier runs, if this run began with a snapshot named by another run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub descent: Option<Descent>,
    /// The starting solution has only the files that the task requires of every submission.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub starts_empty: bool,
    /// The run was unpacked from a file, so its journal is someone else's word.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_received: bool,
}

impl Plan {
    /// Whether the tuner drives the run, because it has neither a model nor an agent program.
    pub fn is_tuner(&self) -> bool {
        self.models.is_empty() && self.outside.is_none()
    }

    /// The budget that must be free for a turn that reserves `call`. The auditor must be affordable too, in case the
    /// turn finds a new best.
    pub fn room_for_turn(&self, call: Amount) -> Amount {
        // The auditor's call is taken to cost as much as the turn's. The turn's time is not doubled.
        if self.audits_diffs { call + call.without_time() } else { call }
    }

    /// How many models a branch can be given. The tuner or an outside program counts as one.
    pub fn model_count(&self) -> usize {
        self.models.len().max(1)
    }

    /// The branches' models, and then the environment's.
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

    /// Whether it is known beforehand what the run's calls cost in dollars.
    pub fn is_priced(&self) -> bool {
        let is_program_priced = |spec: &OutsideSpec| spec.reports_usd || (spec.reports_tokens && spec.prices.is_some());
        self.all_models().all(|model| model.prices.is_some()) && self.outside.as_ref().is_none_or(is_program_priced)
    }

    /// The files that the run's oldest ancestor began with or, if the run has no parent, its own starting solution.
    pub fn first_start(&self) -> TreeId {
        self.descent.as_ref().map_or(self.start.snapshot, |descent| descent.first_start)
    }

    /// The runs that this run descends from, oldest first.
    pub fn ancestors(&self) -> &[Ancestor] {
        self.descent.as_ref().map_or(&[], |descent| descent.ancestors.as_slice())
    }

    pub fn inherited_hints(&self) -> &[String] {
        self.descent.as_ref().map_or(&[], |descent| descent.hints.as_slice())
    }

    /// The Python call that resumes a run with this plan, if the run has objects and so needs such a call.
    pub fn call_for_resuming(&self, id: &RunId) -> Option<String> {
        let ObjectNames { strategy, context, environment } = &self.objects;
        let model = self.models.iter().find(|model| model.is_object).map(|model| &model.name);
        let parts = [
            ("policy", strategy.as_ref()),
            ("context", context.as_ref()),
            ("model", model),
            ("environment", environment.as_ref()),
        ];
        let mut arguments = String::new();
        for (keyword, name) in parts {
            if let Some(name) = name {
                arguments += &format!(", {keyword}=<{}>", text::one_line(name, 80));
            }
        }
        if arguments.is_empty() { None } else { Some(format!("forkflush.resume(\"{id}\"{arguments})")) }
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
    pub(crate) fn has_state_record(self) -> bool {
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
