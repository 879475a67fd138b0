//! What a journal keeps of the Python objects that play a part in a run.

use serde::{Deserialize, Serialize};

use super::{Plan, RunId};
use crate::common::text;
use crate::task::Episode;

/// The names of a run's objects. A model that is an object says so in its spec.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ObjectNames {
    pub strategy: Option<String>,
    pub context: Option<String>,
    pub environment: Option<String>,
}

/// What an environment that is an object has made of a command. Without the object, it cannot be worked out again.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordedStep {
    pub command: String,
    pub outcome: StepOutcome,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepOutcome {
    Moved(Episode),
    /// With the words for the agent.
    Refused(String),
}

impl ObjectNames {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Plan {
    /// The Python call that resumes a run with this plan, if the run has objects and so needs one.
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
