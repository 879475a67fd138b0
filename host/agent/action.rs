//! The actions of a reply, run in order until one fails.

use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::Value;

use super::observation::{self, Status, Step};
use super::submit::Audits;
use super::tools::{
    Act, CommandTime, FileAction, Python, Restore, Retry, Sequencing, Submit, Tool, ToolOutput, ToolSet,
};
use super::{Agent, submit, toolbox};
use crate::common::{Error, ErrorKind, Result, derive_seed, text};
use crate::journal::{Branch, Journal, Judgement, Rules};
use crate::task::Task;

pub(super) const MAX_ACTIONS: usize = 32;
const MAX_MACHINE_FAULTS: u32 = 3;

pub(crate) enum Action {
    File(FileAction),
    Python(Python),
    Submit(Submit),
    Restore(Restore),
    Act(Act),
    /// One that names actions has been replaced by them before it comes to run.
    Retry,
}

/// What came of a reply's actions.
#[derive(Default)]
pub(super) struct Outcome {
    pub steps: Vec<Step>,
    /// The tool of the first action that failed.
    pub failed_tool: Option<String>,
    /// An action has run a program or read a file, so the model may have learnt something.
    pub has_looked: bool,
}

/// The tools of an agent in a run. One that keeps its own conversation is shown no files and no held actions.
pub(super) fn tools_for(
    task: &Task,
    time: CommandTime,
    keeps_conversation: bool,
    offers_python: bool,
) -> ToolSet<Action> {
    let mut tools = ToolSet::new(time);
    if task.offers_files() {
        tools = FileAction::offer(tools, Action::File, keeps_conversation);
        if offers_python {
            tools = tools.with(Action::Python);
        }
    }
    tools =
        if task.has_environment() { tools.with(Action::Act) } else { tools.with(Action::Submit).with(Action::Restore) };
    if task.offers_files() && !keeps_conversation { tools.with(|_: Retry| Action::Retry) } else { tools }
}

impl Agent<'_> {
    pub(super) fn run_actions(
        &self,
        branch: &mut Branch,
        actions: &[Value],
        rules: Rules,
        journal: Option<&Journal<'_>>,
    ) -> Result<Outcome> {
        let (mut outcome, mut has_stopped) = (Outcome::default(), false);
        let first_step = branch.episode.as_ref().map(|episode| episode.steps);
        for (index, action) in actions.iter().enumerate() {
            let mut step = Step {
                echo: echo(action),
                status: Status::Skipped,
                output: String::new(),
                printed: None,
                whole_output: None,
            };
            // The rest were meant for a situation that is gone.
            let has_moved_on =
                branch.episode.as_ref().is_some_and(|it| it.is_done || it.flushes && Some(it.steps) != first_step);
            if index == MAX_ACTIONS {
                step.output = format!("A reply may have {MAX_ACTIONS} actions.");
            } else if index < MAX_ACTIONS && !has_stopped && !has_moved_on {
                let performed = self.try_action(branch, action, index, rules, journal)?;
                outcome.has_looked |= performed.has_looked;
                step.printed = performed.printed;
                (step.status, step.output) = match performed.output {
                    Ok(output) => (Status::Done, output),
                    Err(output) => (Status::Failed, output),
                };
            }
            if step.status == Status::Failed {
                let tool = action["tool"].as_str().and_then(|name| self.tools.find(name));
                outcome.failed_tool.get_or_insert_with(|| tool.map_or("unknown", |tool| tool.name).into());
                let goes_on = Sequencing::deserialize(action).is_ok_and(|it| it.continue_on_error == Some(true));
                has_stopped = !goes_on || rules == Rules::Strict;
            }
            outcome.steps.push(step);
        }
        if rules.is_lenient() && self.scoring.task.offers_files() {
            self.keep_long_outputs(branch, &mut outcome.steps, rules)?;
        }
        Ok(outcome)
    }

    /// Writes each output that the observation will cut to a file.
    fn keep_long_outputs(&self, branch: &mut Branch, steps: &mut [Step], rules: Rules) -> Result<()> {
        let room = observation::output_room(steps);
        for step in steps.iter_mut().filter(|step| step.output.len() > room) {
            let whole = step.printed.as_deref().unwrap_or(step.output.as_bytes());
            let path = self.toolbox.keep_output(self.scoring, branch, whole, rules)?;
            let place = path.map(|path| format!(" All of it is in {path}.")).unwrap_or_default();
            step.whole_output = Some(format!("[The output has {} bytes.{place}]", whole.len()));
        }
        Ok(())
    }

    /// Sorts errors into those that the model can act on and those that stop the run.
    fn try_action(
        &self,
        branch: &mut Branch,
        action: &Value,
        index: usize,
        rules: Rules,
        journal: Option<&Journal<'_>>,
    ) -> Result<Performed> {
        let Some(name) = action["tool"].as_str() else {
            return Ok(Performed::failed("It is not an action, since it names no `tool`.".into()));
        };
        let action = match self.tools.read(name, action) {
            Ok(action) => action,
            Err(_) if action["arguments"].is_string() && self.tools.find(name).is_some() => {
                return Ok(Performed::failed("Its arguments are not a JSON object.".into()));
            }
            Err(problem) => return Ok(Performed::failed(format!("It is not an action: {problem}."))),
        };
        let seed = derive_seed(&[&self.turn_seed(branch).to_le_bytes(), &(index as u64).to_le_bytes()]);
        let runs_program = matches!(
            action,
            Action::File(FileAction::Shell(_)) | Action::Python(_) | Action::Submit(_) | Action::Act(_)
        );
        match self.perform(branch, action, seed, rules, journal) {
            Err(error) if error.kind() == ErrorKind::Machine => self.after_machine_fault(error),
            // Only an action that runs something shows that the machine is well.
            Ok(performed) if runs_program => {
                self.machine_faults.store(0, Relaxed);
                Ok(performed)
            }
            result => result,
        }
    }

    fn perform(
        &self,
        branch: &mut Branch,
        action: Action,
        seed: u64,
        rules: Rules,
        journal: Option<&Journal<'_>>,
    ) -> Result<Performed> {
        let output = match action {
            Action::File(action) => {
                let is_reading = matches!(action, FileAction::Read(_));
                let applied = self.toolbox.apply(self.scoring, branch, action, seed, rules)?;
                let printed = applied.execution.map(|ran| [ran.stdout, ran.stderr].concat());
                let has_looked = printed.is_some() || (is_reading && applied.output.is_ok());
                return Ok(Performed { output: applied.output, printed, has_looked });
            }
            Action::Python(call) => {
                let applied = self.toolbox.run_python(self.scoring, branch, call, seed, rules)?;
                let printed = applied.execution.map(|ran| [ran.stdout, ran.stderr].concat());
                return Ok(Performed { output: applied.output, has_looked: printed.is_some(), printed });
            }
            Action::Submit(Submit { note }) => {
                let submitter = self.audits_diffs.then(|| branch.clone());
                let judge = |snapshot| match &submitter {
                    Some(submitter) => self.judge_diff(journal, submitter, snapshot),
                    None => Ok(Judgement::Honest),
                };
                submit::submit(
                    self.scoring,
                    Audits { by_scoring: self.audit, by_model: &judge },
                    branch,
                    &note.unwrap_or_default(),
                    rules,
                )?
            }
            Action::Restore(restore) => toolbox::restore(self.scoring.store, branch, restore, rules)?,
            Action::Act(Act { command }) => self.step(branch, &command, journal)?,
            Action::Retry => Err("It must name actions that are listed as failed or not run.".into()),
        };
        Ok(Performed { output, printed: None, has_looked: false })
    }

    fn after_machine_fault(&self, error: Error) -> Result<Performed> {
        if self.machine_faults.fetch_add(1, Relaxed) + 1 >= MAX_MACHINE_FAULTS {
            return Err(error.about(format!("{MAX_MACHINE_FAULTS} actions in a row could not be run")));
        }
        Ok(Performed::failed(format!("It could not be run, and changed nothing: {error}.")))
    }
}

struct Performed {
    output: ToolOutput,
    printed: Option<Vec<u8>>,
    has_looked: bool,
}

impl Performed {
    fn failed(problem: String) -> Self {
        Self { output: Err(problem), printed: None, has_looked: false }
    }
}

/// Enough of an action for the model to know which it was. A command is given whole, since its output depends on it.
fn echo(action: &Value) -> String {
    let tool = text::one_line(action["tool"].as_str().unwrap_or("?"), 60);
    if let Some(command) = action["command"].as_str() {
        return format!("{tool} {}", command.trim());
    }
    if let (Python::NAME, Some(code)) = (tool.as_str(), action["code"].as_str()) {
        return format!("{tool} {}", code.trim());
    }
    let subject = ["path", "note", "to"].iter().find_map(|key| action.get(key).filter(|it| !it.is_null()));
    let subject = subject.map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
    text::one_line(&format!("{tool} {}", subject.unwrap_or_default()), 200)
}
