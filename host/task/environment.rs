//! An environment is a task whose program answers each of the agent's commands. Its state is a snapshot that the agent
//! never sees.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::metrics::MAX_METRICS;
use super::runner::failure_of;
use super::{DATA_PATH, TaskRunner};
use crate::common::{Error, Result, derive_seed, text};
use crate::executor::{Mount, Request};
use crate::runtimes::command_line;
use crate::store::{Blob, Store, TreeId};

/// Where the agent finds what the environment has put in `/state/shown`.
pub(crate) const SHOWN_PATH: &str = "/task/environment";
const MAX_OBSERVATION_BYTES: usize = 15 << 10;

/// An environment as the steps so far have left it. A copy of this value is a fork of the environment.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Episode {
    pub state: TreeId,
    pub seed: u64,
    pub steps: u64,
    pub observation: Blob,
    pub score: f64,
    pub metrics: BTreeMap<String, f64>,
    /// How many more turns the environment waits for a command. When no turn is left, it gets an empty command.
    pub turns_left: Option<u32>,
    pub is_done: bool,
    /// Whether the last step asked for the agent's context to be emptied.
    pub flushes: bool,
}

/// Why a step changed nothing.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StepError {
    /// The environment has refused the command, with this feedback for the agent.
    #[error("{0}")]
    Refused(String),
    /// The environment's program has failed. The cause is for the user alone.
    #[error("{0}")]
    Fault(String),
    /// The step could not be run at all, which stops the caller.
    #[error(transparent)]
    Host(#[from] Error),
}

/// The JSON object that an environment's program prints.
#[derive(Deserialize)]
#[serde(untagged)]
enum Printed {
    Refusal {
        valid: bool,
        #[serde(default)]
        feedback: String,
    },
    Step(StepReport),
}

/// What an environment says of a step that it has taken.
#[derive(Deserialize)]
pub(crate) struct StepReport {
    observation: String,
    score: f64,
    #[serde(default)]
    metrics: BTreeMap<String, f64>,
    patience: Option<u32>,
    #[serde(default)]
    flush: bool,
    #[serde(default)]
    done: bool,
}

impl StepReport {
    pub fn into_episode(self, store: &Store, state: TreeId, seed: u64, steps: u64) -> Result<Episode> {
        Ok(Episode {
            state,
            seed,
            steps,
            observation: store.put_blob(Self::cut(&self.observation).as_bytes())?,
            score: self.score,
            metrics: self.metrics.into_iter().take(MAX_METRICS).collect(),
            turns_left: self.patience,
            is_done: self.done,
            flushes: self.flush,
        })
    }

    /// As much of an environment's words as the agent is shown.
    pub fn cut(words: &str) -> String {
        text::cut_middle(words.trim_end(), MAX_OBSERVATION_BYTES).into_owned()
    }
}

/// The seed of the random numbers in one step of an episode.
pub(crate) fn step_seed(seed: u64, steps: u64) -> u64 {
    derive_seed(&[b"environment", &seed.to_le_bytes(), &steps.to_le_bytes()])
}

impl Episode {
    /// The files that the environment shows the agent at [`SHOWN_PATH`].
    pub fn shown(&self, store: &Store) -> Result<TreeId> {
        match store.child(self.state, "shown")?.and_then(|entry| entry.as_dir()) {
            Some(shown) => Ok(shown),
            None => store.empty_tree(),
        }
    }
}

impl TaskRunner<'_> {
    pub fn begin_episode(&self, seed: u64) -> Result<Episode> {
        self.run_environment("start", self.store.empty_tree()?, seed, 0, "").map_err(|error| match error {
            StepError::Refused(cause) | StepError::Fault(cause) => {
                Error::invalid(format!("the environment cannot start: {}", cause.trim_end()))
            }
            StepError::Host(error) => error,
        })
    }

    /// Sends a command to the environment, and returns the episode after that step.
    pub fn step_episode(&self, episode: &Episode, command: &str) -> Result<Episode, StepError> {
        self.run_environment("act", episode.state, episode.seed, episode.steps + 1, command)
    }

    /// Runs the environment's program once, with `verb` as its argument and `state` at `/state`.
    fn run_environment(
        &self,
        verb: &str,
        state: TreeId,
        seed: u64,
        steps: u64,
        input: &str,
    ) -> Result<Episode, StepError> {
        let task = self.task;
        let settings =
            task.manifest.environment.as_ref().ok_or_else(|| Error::invalid("the task has no environment"))?;
        if settings.object {
            let error = Error::invalid(format!("{} is a Python object, and has no program", task.manifest.name));
            return Err(error.with_hint("give the object to `forkflush.run` in Python").into());
        }
        let request = Request::new(task.scorer, command_line(&format!("{} {verb}", settings.run)))
            .mount("/state", Mount::Writable(state))
            .packages(&task.packages)
            .mount(DATA_PATH, task.data_mount())
            .stdin(input)
            .seed(step_seed(seed, steps));
        let execution = self.executor.execute(&Request { limits: task.scorer_limits, ..request })?;
        if let Some(failure) = failure_of(&execution) {
            return Err(StepError::Fault(format!("{failure}\n{}", text::excerpt(&execution.stderr, 2000))));
        }
        match serde_json::from_slice(&execution.stdout) {
            Ok(Printed::Refusal { valid: false, feedback }) => Err(StepError::Refused(StepReport::cut(&feedback))),
            Ok(Printed::Step(report)) => Ok(report.into_episode(self.store, execution.mounts[0], seed, steps)?),
            _ => Err(StepError::Fault(format!(
                r#"it must print one JSON object with "observation" and "score", or with "valid": false, but printed `{}`"#,
                text::excerpt(execution.stdout.trim_ascii(), 400)
            ))),
        }
    }
}
