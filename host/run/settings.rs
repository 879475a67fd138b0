//! The settings that a [`RunBuilder`](super::RunBuilder) collects, including those that only the command can set.

use std::sync::Arc;

use super::{Cluster, Objects, Output};
use crate::common::units::Fuel;
use crate::common::{Result, Slots};
use crate::journal::{ContextKind, Descent, Limit, Origin};
use crate::model::ModelOptions;
use crate::outside::Host;
use crate::store::TreeId;

/// The settings of a run. An unset field has its default in a new run, and stays as it was in a resumed run.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub models: ModelOptions,
    pub budget: Limit,
    /// The amount to add to a resumed run's budget.
    pub added_budget: Limit,
    pub stop_at: Option<f64>,
    pub policy: Option<String>,
    pub context: Option<ContextKind>,
    pub prompt_cap: Option<u64>,
    pub sandbox: Option<String>,
    pub command_time: Option<Fuel>,
    /// How many times an audit scores a new best again.
    pub audit: Option<u32>,
    pub audits_diffs: bool,
    /// The secret for hidden cases, in place of the store's secret.
    pub secret: Option<String>,
    pub seed: u64,
    pub start: Start,
    pub descent: Option<Descent>,
    pub output: Output,
    pub origin: Option<Origin>,
    pub max_requests: Option<usize>,
    /// A cap on requests in flight that several runs share. It replaces `max_requests`.
    pub shared_requests: Option<Arc<Slots>>,
    pub agent: Option<AgentProgram>,
    /// Finds what an agent program needs of this machine. The command and the Python package set this, and
    /// the public `RunBuilder` does not.
    pub host: Option<Arc<dyn Fn() -> Result<Host> + Send + Sync>>,
    pub cluster: Option<Arc<Cluster>>,
    pub objects: Objects,
}

/// The files that a new run starts from.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Start {
    #[default]
    OfTask,
    Empty,
    Snapshot(TreeId),
}

/// Someone else's agent program, such as Claude Code, which takes the place of the built-in agent.
#[derive(Clone)]
pub(crate) struct AgentProgram {
    /// A bundled profile's name, or the path of a profile file.
    pub profile: String,
    pub allows_host_tools: bool,
}

impl Settings {
    pub fn changes_budget(&self) -> bool {
        self.budget != Limit::default() || self.added_budget != Limit::default()
    }

    /// Whether these settings could give a finished run more to do.
    pub fn reopens_a_run(&self) -> bool {
        self.changes_budget() || self.stop_at.is_some()
    }
}
