//! What a journal keeps of the Python objects that play a part in a run.

use serde::{Deserialize, Serialize};

use crate::task::Episode;

/// The names of a run's objects. A model that is an object says so in its spec.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ObjectNames {
    pub strategy: Option<String>,
    pub context: Option<String>,
    pub environment: Option<String>,
}

/// What an environment that is an object has made of a command. Without the object, the step cannot be worked out
/// again.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordedStep {
    pub command: String,
    pub outcome: StepOutcome,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepOutcome {
    Moved(Episode),
    /// The environment has refused the command, with these words for the agent.
    Refused(String),
}

impl ObjectNames {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
