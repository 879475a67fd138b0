//! Assembles a run from its parts and drives it. Every command that starts or resumes one goes through here.

mod builder;
mod events;
mod export;
mod launch;
#[cfg(not(feature = "cluster"))]
mod no_cluster;
mod objects;
mod output;
mod plan;
mod resume;
mod runner;
mod settings;

pub use builder::{Budget, RunBuilder};
pub use events::{RunEvent, RunSummary};
#[cfg(not(feature = "cluster"))]
pub(crate) use no_cluster::{Cluster, Remote};
pub(crate) use objects::{AskModel, Objects};
pub(crate) use output::Output;
pub(crate) use plan::{DEFAULT_MAX_REQUESTS, flags_for_resuming};
pub(crate) use runner::{RunOutcome, Runner, request_slots};
pub(crate) use settings::{AgentProgram, Settings, Start};

#[cfg(feature = "cluster")]
pub(crate) use crate::cluster::{Cluster, Remote};
