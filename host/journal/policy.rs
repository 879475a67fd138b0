//! A search policy: a strategy and its settings.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::Cause;
use crate::common::settings;

/// A file of `policies/search`. `docs/reference/policies.md` explains each key.
///
/// A serialised policy is part of the ids of compared runs, so a key that is added must be left out at its default.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Policy {
    #[serde(deserialize_with = "settings::any_case", skip_serializing_if = "StrategyKind::is_default")]
    pub strategy: StrategyKind,
    pub branches: u32,
    pub fork_points: Vec<f64>,
    pub branch_share: f64,
    /// Whether a round's branches start with a fresh context. Keeping the files and dropping the context is a *flush*.
    /// Without it, each branch gets a copy of the leader's context.
    pub flush: bool,
    #[serde(deserialize_with = "settings::any_case")]
    pub inherit: Inherit,
    pub halving: bool,
    pub stagnation: Option<Stagnation>,
    pub nudge: Option<Nudge>,
    pub models: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tell_branches: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch_turns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub islands: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fresh_branches: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StrategyKind {
    #[default]
    Rounds,
    Basins,
    Sample,
    Forget,
    Advisor,
    Tree,
    Evolve,
    Pareto,
    /// A Python object, which the plan names.
    Python,
}

impl StrategyKind {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the strategy forks at set points, and continues with a leader between them.
    pub fn has_leaders(self) -> bool {
        matches!(self, Self::Rounds | Self::Basins)
    }
}

impl Display for StrategyKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Policy {
    pub fn ever_forks(&self) -> bool {
        !self.strategy.has_leaders() || !self.fork_points.is_empty() || self.stagnation.is_some()
    }

    /// The least part of the budget that a branch gets.
    pub fn smallest_share(&self) -> f64 {
        if self.ever_forks() { self.branch_share } else { 1.0 }
    }

    /// The brief of the branch at `index` in a round of `count` branches: the nudge's text, if that branch is nudged.
    pub fn brief_for(&self, index: u32, count: u32, cause: Cause) -> Option<String> {
        let nudge = self.nudge.as_ref()?;
        let is_among_last = f64::from(count - index - 1) < nudge.part * f64::from(count);
        (is_among_last && cause != Cause::Opening).then(|| nudge.text.clone())
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            strategy: StrategyKind::Rounds,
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
            branch_turns: None,
            trials: None,
            islands: None,
            fresh_branches: None,
        }
    }
}

/// What the branches of a round begin with.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Inherit {
    /// The leader's last files.
    Workspace,
    /// The files of the run's best submission.
    Best,
    /// The starting solution.
    Nothing,
}

/// The rule for forking when the leader makes no progress.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stagnation {
    /// The part of the budget that may pass without progress.
    pub patience: f64,
    /// The least gain that counts as progress, as a part of the score.
    pub min_gain: f64,
}

/// A text that the last branches of each round are told. It becomes the `brief` of each such branch.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nudge {
    pub text: String,
    /// The part of a round's branches that are told the text.
    #[serde(default = "half")]
    pub part: f64,
}

fn half() -> f64 {
    0.5
}
