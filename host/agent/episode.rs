//! The `act` tool, which sends a command to a task's environment. An episode is that environment as one branch has it.

use super::Agent;
use super::submit::MAX_NOTE_CHARS;
use super::tools::ToolOutput;
use crate::common::{Result, text};
use crate::journal::{Branch, Journal, Submission};
use crate::task::StepError;

impl Agent<'_> {
    /// Takes one step in the branch's episode, and returns the environment's answer.
    ///
    /// Each step is a submission, so that branches rank by what their episodes have earned.
    pub(super) fn step_environment(
        &self,
        branch: &mut Branch,
        command: &str,
        journal: Option<&Journal<'_>>,
    ) -> Result<ToolOutput> {
        let task_runner = self.task_runner;
        let Some(before) = branch.episode.clone() else { return Ok(ToolOutput::failure("There is no environment.")) };
        let note = text::one_line(command, MAX_NOTE_CHARS);
        let mut submission = Submission { times: branch.times, ..Submission::unscored(branch.workspace, note) };
        let stepped = if task_runner.task.is_object() {
            self.step_object(branch, &before, command, journal)
        } else {
            task_runner.step_episode(&before, command)
        };
        let output = match stepped {
            Ok(after) => {
                let observation = task_runner.store.read_text(after.observation)?;
                submission.score = Some(after.score);
                submission.episode = Some(after);
                ToolOutput::success(observation)
            }
            Err(StepError::Refused(feedback)) => return Ok(ToolOutput::failure(feedback)),
            Err(StepError::Fault(fault)) => {
                submission.scorer_fault = Some(format!("in the environment, {fault}"));
                ToolOutput::failure("The environment failed, which is the task's fault. Nothing changed.")
            }
            Err(StepError::Host(error)) => return Err(error),
        };
        branch.add_submission(&submission, task_runner.task.manifest.goal);
        Ok(output)
    }

    /// Counts a turn in which the episode took no step.
    ///
    /// If the environment will wait no longer, it gets an empty command. Returns what to tell the model about that
    /// step.
    pub(super) fn count_idle_turn(&self, branch: &mut Branch, journal: Option<&Journal<'_>>) -> Result<Option<String>> {
        let Some(turns_left) = branch.episode.as_mut().and_then(|episode| episode.turns_left.as_mut()) else {
            return Ok(None);
        };
        *turns_left = turns_left.saturating_sub(1);
        if *turns_left > 0 {
            return Ok(None);
        }
        let output = self.step_environment(branch, "", journal)?;
        if output.is_failure {
            return Ok(None);
        }
        Ok(Some(format!("The environment waited no longer:\n{}", output.text)))
    }
}
