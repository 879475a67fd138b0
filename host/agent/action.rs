//! The actions of a reply, run in order until one fails.

use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::Value;

use super::Agent;
use super::file_tools::FileAction;
use super::observation::{Observation, Status};
use crate::common::units::Typed;
use crate::common::{Error, ErrorKind, Result, derive_seed, text};
use crate::journal::Branch;
use crate::task::Task;

const MAX_ACTIONS: usize = 32;
const MAX_MACHINE_FAULTS: u32 = 3;

#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "lowercase")]
enum Action {
    Act { command: String },
    Submit { note: Option<String> },
    Restore { to: Typed, paths: Option<Vec<String>> },
}

/// What a tool has to say. An `Err` is a failure, which stops the actions after it.
pub(crate) type ToolOutput = Result<String, String>;

pub(super) fn tools_of(task: &Task) -> &'static [&'static str] {
    match (task.has_environment(), task.offers_files()) {
        (false, _) => &["shell", "write", "edit", "submit", "restore"],
        (true, true) => &["shell", "write", "edit", "act"],
        (true, false) => &["act"],
    }
}

impl Agent<'_> {
    /// Also returns the tool of the action that failed, if one did.
    pub(super) fn run_actions(
        &self,
        branch: &mut Branch,
        actions: Vec<Value>,
    ) -> Result<(Observation, Option<String>)> {
        let mut observation = Observation::default();
        let (mut failed_tool, first_step) = (None, branch.episode.as_ref().map(|episode| episode.steps));
        for (index, action) in actions.iter().enumerate().take(MAX_ACTIONS) {
            // The rest were meant for a situation that is gone.
            let has_moved_on =
                branch.episode.as_ref().is_some_and(|it| it.is_done || it.flushes && Some(it.steps) != first_step);
            let (status, output) = match (failed_tool.is_none() && !has_moved_on)
                .then(|| self.try_action(branch, action, index))
                .transpose()?
            {
                Some(Ok(output)) => (Status::Done, output),
                Some(Err(output)) => (Status::Failed, output),
                None => (Status::Skipped, String::new()),
            };
            if status == Status::Failed {
                failed_tool = Some(self.tool_of(action).unwrap_or("unknown").into());
            }
            observation.push(echo(action), status, output);
        }
        if actions.len() > MAX_ACTIONS {
            observation.push(
                "all the rest".into(),
                Status::Skipped,
                format!("A reply may have {MAX_ACTIONS} actions."),
            );
        }
        Ok((observation, failed_tool))
    }

    fn tool_of(&self, action: &Value) -> Option<&'static str> {
        self.tools.iter().copied().find(|tool| action["tool"] == *tool)
    }

    /// Sorts errors into those that the model can act on and those that stop the run.
    fn try_action(&self, branch: &mut Branch, action: &Value, index: usize) -> Result<ToolOutput> {
        let seed = derive_seed(&[&self.turn_seed(branch).to_le_bytes(), &(index as u64).to_le_bytes()]);
        let wrong = |error: serde_json::Error| {
            Ok(Err(format!("It is not an action: {}.", text::one_line(&error.to_string(), 200))))
        };
        let result = match self.tool_of(action) {
            None => Ok(Err(format!("It is not an action. Its `tool` must be one of: {}.", self.tools.join(", ")))),
            Some(tool) if FileAction::TOOLS.contains(&tool) => FileAction::deserialize(action)
                .map_or_else(wrong, |it| self.toolbox.apply(self.scoring, branch, it, seed)),
            Some(_) => Action::deserialize(action).map_or_else(wrong, |action| match action {
                Action::Restore { to, paths } => super::tools::restore(self.scoring.store, branch, &to, paths),
                Action::Act { command } => super::episode::act(self.scoring, branch, &command),
                Action::Submit { note } => super::submit::submit(self.scoring, branch, &note.unwrap_or_default()),
            }),
        };
        match result {
            Err(error) if error.kind() == ErrorKind::Machine => self.after_machine_fault(error),
            // Only an action that runs something shows that the machine is well.
            Ok(output) if ["shell", "submit", "act"].iter().any(|tool| action["tool"] == *tool) => {
                self.machine_faults.store(0, Relaxed);
                Ok(output)
            }
            result => result,
        }
    }

    fn after_machine_fault(&self, error: Error) -> Result<ToolOutput> {
        if self.machine_faults.fetch_add(1, Relaxed) + 1 >= MAX_MACHINE_FAULTS {
            return Err(error.about(format!("{MAX_MACHINE_FAULTS} actions in a row could not be run")));
        }
        Ok(Err(format!("It could not be run, and changed nothing: {error}.")))
    }
}

/// Enough of an action for the model to know which it was.
fn echo(action: &Value) -> String {
    let subject = ["command", "path", "note", "to"].iter().find_map(|key| action.get(key).filter(|it| !it.is_null()));
    let subject = subject.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
    text::one_line(&format!("{} {}", action["tool"].as_str().unwrap_or("?"), subject.unwrap_or_default()), 160)
}
