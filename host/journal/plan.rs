//! All that a run was started with.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{BranchId, Limit, Origin, OutsideSpec, Submission};
use crate::common::settings;
use crate::common::units::Fuel;
use crate::executor::Versions;
use crate::model::ModelSpec;
use crate::packages::Pin;
use crate::sandbox::Limits;
use crate::task::{Goal, Reference, TaskSource};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub task: TaskSource,
    pub task_name: String,
    pub goal: Goal,
    pub references: Vec<Reference>,
    pub has_held_out: bool,
    #[serde(default)]
    pub is_forgeable: bool,
    /// The starting solution, as scored before the first turn.
    pub start: Submission,
    /// A round's branches take them in turn.
    pub models: Vec<ModelSpec>,
    /// In place of models.
    #[serde(default)]
    pub outside: Option<OutsideSpec>,
    pub max_requests: usize,
    pub context: ContextKind,
    pub policy_name: String,
    pub policy: Policy,
    /// Of the agent's own commands.
    pub sandbox: Limits,
    /// The most that one of those commands can ask for. A plan without it allows a multiple of the default.
    #[serde(default)]
    pub command_time: Option<Fuel>,
    pub budget: Limit,
    /// The run ends once its best score is at least as good as this.
    #[serde(default)]
    pub stop_at: Option<f64>,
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
}

impl Plan {
    pub fn is_tuner(&self) -> bool {
        self.models.is_empty() && self.outside.is_none()
    }

    pub fn model_of(&self, branch: BranchId) -> Option<&ModelSpec> {
        self.models.get(self.model_place(branch))
    }

    /// The place of a branch's model among the plan's. The tuner and an outside program have the place 0.
    pub fn model_place(&self, branch: BranchId) -> usize {
        branch.index as usize % self.model_places()
    }

    pub fn model_places(&self) -> usize {
        self.models.len().max(1)
    }

    /// Whether it is known beforehand what its calls cost in dollars.
    pub fn is_priced(&self) -> bool {
        self.models.iter().all(|model| model.prices.is_some())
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

/// A file of `policies/search`. `docs/policies.md` explains each key.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Policy {
    pub branches: u32,
    pub fork_points: Vec<f64>,
    pub branch_share: f64,
    pub flush: bool,
    #[serde(deserialize_with = "settings::any_case")]
    pub inherit: Inherit,
    pub halving: bool,
    pub stagnation: Option<Stagnation>,
    pub nudge: Option<Nudge>,
    pub models: Vec<String>,
    /// It is left out when it is off, since a serialised policy is part of the ids of compared runs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tell_branches: bool,
}

impl Policy {
    pub fn ever_forks(&self) -> bool {
        !self.fork_points.is_empty() || self.stagnation.is_some()
    }

    /// The least part of the budget that a branch gets.
    pub fn smallest_share(&self) -> f64 {
        if self.ever_forks() { self.branch_share } else { 1.0 }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            branches: 4,
            fork_points: Vec::new(),
            branch_share: 0.06,
            flush: true,
            inherit: Inherit::Workspace,
            halving: false,
            stagnation: None,
            nudge: None,
            models: Vec::new(),
            tell_branches: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Inherit {
    Workspace,
    Best,
    Nothing,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stagnation {
    /// A part of the budget.
    pub patience: f64,
    /// A part of the score.
    pub min_gain: f64,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nudge {
    pub text: String,
    /// The part of a round's branches that are told it.
    #[serde(default = "half")]
    pub part: f64,
}

fn half() -> f64 {
    0.5
}
