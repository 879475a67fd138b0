//! The `act` tool, for a task with an environment.

use super::Agent;
use super::submit::MAX_NOTE_CHARS;
use super::tools::ToolOutput;
use crate::common::{Result, text};
use crate::journal::{Branch, Journal, Submission};
use crate::task::Setback;

impl Agent<'_> {
    /// Each step is a submission, so that branches rank by what their episodes have earned.
    pub(super) fn step(&self, branch: &mut Branch, command: &str, journal: Option<&Journal<'_>>) -> Result<ToolOutput> {
        let scoring = self.scoring;
        let Some(before) = branch.episode.clone() else { return Ok(Err("There is no environment.".into())) };
        let note = text::one_line(command, MAX_NOTE_CHARS);
        let unscored = Submission { times: branch.times, ..Submission::unscored(branch.workspace, note) };
        let stepped = if scoring.task.is_object() {
            self.step_object(branch, &before, command, journal)?
        } else {
            scoring.act(&before, command)?
        };
        let (submission, output) = match stepped {
            Ok(after) => {
                let observation = scoring.store.read_text(after.observation)?;
                (Submission { score: Some(after.score), episode: Some(after), ..unscored }, Ok(observation))
            }
            Err(Setback::Refused(feedback)) => return Ok(Err(feedback)),
            Err(Setback::Fault(fault)) => (
                Submission { scorer_fault: Some(format!("in the environment, {fault}")), ..unscored },
                Err("The environment failed, which is the task's fault. Nothing changed.".into()),
            ),
        };
        branch.add_submission(&submission, scoring.task.manifest.goal);
        Ok(output)
    }

    /// Counts a turn in which the episode took no step. If that was the last it would wait, it moves on.
    pub(super) fn wait_a_turn(&self, branch: &mut Branch, journal: Option<&Journal<'_>>) -> Result<Option<String>> {
        let Some(left) = branch.episode.as_mut().and_then(|episode| episode.turns_left.as_mut()) else {
            return Ok(None);
        };
        *left = left.saturating_sub(1);
        if *left > 0 {
            return Ok(None);
        }
        let output = self.step(branch, "", journal)?;
        Ok(output.ok().map(|observation| format!("The environment waited no longer:\n{observation}")))
    }
}
