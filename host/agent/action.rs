//! Runs the actions of a reply in order, until one fails. An action is a call to a tool.

use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::Value;

use super::observation::{self, ActionResult, Status};
use super::tools::{
    Act, CommandTime, Python, Restore, Retry, SandboxAction, Sequencing, Submit, Tool, ToolOutput, ToolResult, ToolSet,
};
use super::{Agent, tool_runner};
use crate::common::{Error, ErrorKind, Result, derive_seed, text};
use crate::journal::{Branch, Journal, TurnRules};
use crate::task::Task;

/// The most actions that run in one turn.
pub(super) const MAX_ACTIONS: usize = 32;
/// The run stops when the machine has failed to run this many actions in a row.
const MAX_MACHINE_FAULTS: u32 = 3;

/// A call to one of an agent's tools, with its arguments.
pub(crate) enum Action {
    /// `shell`, `read`, `write` or `edit`.
    Sandbox(SandboxAction),
    Python(Python),
    Submit(Submit),
    Restore(Restore),
    Act(Act),
    /// A `retry` that names no unfinished action. Any other `retry` has been replaced by the actions that it names.
    Retry,
}

/// What came of all the actions of a reply.
#[derive(Default)]
pub(super) struct ActionsReport {
    /// One result for each action, in order.
    pub results: Vec<ActionResult>,
    /// The tool of the first action that failed.
    pub failed_tool: Option<String>,
    /// Whether an action has run a program or read a file, so that the model may have learnt something.
    pub is_informative: bool,
}

/// What came of trying one action.
struct ActionOutput {
    output: ToolOutput,
    /// For a command, exactly what it printed.
    printed: Option<Vec<u8>>,
    /// Whether the action ran a program or read a file.
    is_informative: bool,
}

impl ActionOutput {
    fn only_text(output: ToolOutput) -> Self {
        Self { output, printed: None, is_informative: false }
    }

    fn failure(problem: impl Into<String>) -> Self {
        Self::only_text(ToolOutput::failure(problem))
    }

    fn of_tool(result: ToolResult) -> Self {
        let printed = result.execution.map(|execution| [execution.stdout, execution.stderr].concat());
        Self { output: result.output, is_informative: printed.is_some(), printed }
    }
}

/// The tools that an agent has in a run.
///
/// An outside program is shown neither active files nor unfinished actions, so it has `read` and lacks `retry`.
pub(super) fn tools_for(
    task: &Task,
    time: CommandTime,
    is_outside_program: bool,
    offers_python: bool,
) -> ToolSet<Action> {
    let mut tools = ToolSet::new(time);
    if task.offers_files() {
        tools = SandboxAction::offer(tools, Action::Sandbox, is_outside_program);
        if offers_python {
            tools = tools.with(Action::Python);
        }
    }
    if task.has_environment() {
        tools = tools.with(Action::Act);
    } else {
        tools = tools.with(Action::Submit).with(Action::Restore);
    }
    if task.offers_files() && !is_outside_program {
        tools = tools.with(|_: Retry| Action::Retry);
    }
    tools
}

impl Agent<'_> {
    /// Runs actions in `branch`. After one has failed the rest are skipped, unless it has `continue_on_error`.
    pub(super) fn run_actions(
        &self,
        branch: &mut Branch,
        actions: &[Value],
        rules: TurnRules,
        journal: Option<&Journal<'_>>,
    ) -> Result<ActionsReport> {
        let mut report = ActionsReport::default();
        let mut has_stopped = false;
        let steps_before = branch.episode.as_ref().map(|episode| episode.steps);
        for (index, action) in actions.iter().enumerate() {
            let mut result = ActionResult::skipped(describe_action(action));
            if index == MAX_ACTIONS {
                result.output = format!("A reply may have {MAX_ACTIONS} actions.");
            } else if index < MAX_ACTIONS && !has_stopped && !has_episode_moved_on(branch, steps_before) {
                let ActionOutput { output, printed, is_informative } =
                    self.try_action(branch, action, index, rules, journal)?;
                report.is_informative |= is_informative;
                result.status = if output.is_failure { Status::Failed } else { Status::Done };
                result.output = output.text;
                result.printed = printed;
            }
            if result.status == Status::Failed {
                report.failed_tool.get_or_insert_with(|| self.tool_name_of(action).into());
                has_stopped = !continues_on_error(action) || !rules.honours_continue_on_error();
            }
            report.results.push(result);
        }
        if rules.saves_long_outputs() && self.task_runner.task.offers_files() {
            self.save_long_outputs(branch, &mut report.results, rules)?;
        }
        Ok(report)
    }

    /// Reads and runs one action. A failure that the model can act on is part of the output, and an `Err` stops the
    /// run.
    fn try_action(
        &self,
        branch: &mut Branch,
        action: &Value,
        index: usize,
        rules: TurnRules,
        journal: Option<&Journal<'_>>,
    ) -> Result<ActionOutput> {
        let Some(name) = action["tool"].as_str() else {
            return Ok(ActionOutput::failure("It is not an action, since it names no `tool`."));
        };
        let action = match self.tools.read(name, action) {
            Ok(action) => action,
            Err(_) if action["arguments"].is_string() && self.tools.find(name).is_some() => {
                return Ok(ActionOutput::failure("Its arguments are not a JSON object."));
            }
            Err(problem) => return Ok(ActionOutput::failure(format!("It is not an action: {problem}."))),
        };
        let seed = derive_seed(&[&self.turn_seed(branch).to_le_bytes(), &(index as u64).to_le_bytes()]);
        let runs_program = matches!(
            action,
            Action::Sandbox(SandboxAction::Shell(_)) | Action::Python(_) | Action::Submit(_) | Action::Act(_)
        );
        match self.run_action(branch, action, seed, rules, journal) {
            Ok(output) => {
                // Only an action that runs a program shows that the machine is well.
                if runs_program {
                    self.machine_faults.store(0, Relaxed);
                }
                Ok(output)
            }
            Err(error) if error.kind() == ErrorKind::Machine => self.after_machine_fault(error),
            Err(error) => Err(error),
        }
    }

    /// Hands an action to its tool.
    fn run_action(
        &self,
        branch: &mut Branch,
        action: Action,
        seed: u64,
        rules: TurnRules,
        journal: Option<&Journal<'_>>,
    ) -> Result<ActionOutput> {
        match action {
            Action::Sandbox(action) => {
                let is_read = matches!(action, SandboxAction::Read(_));
                let result = self.tool_runner.run_sandbox_action(self.task_runner, branch, action, seed, rules)?;
                let has_read_file = is_read && !result.output.is_failure;
                let mut output = ActionOutput::of_tool(result);
                output.is_informative |= has_read_file;
                Ok(output)
            }
            Action::Python(call) => {
                self.tool_runner.run_python(self.task_runner, branch, call, seed, rules).map(ActionOutput::of_tool)
            }
            Action::Submit(Submit { note }) => {
                self.submit(branch, &note.unwrap_or_default(), rules, journal).map(ActionOutput::only_text)
            }
            Action::Restore(restore) => {
                tool_runner::restore(self.task_runner.store, branch, restore, rules).map(ActionOutput::only_text)
            }
            Action::Act(Act { command }) => {
                self.step_environment(branch, &command, journal).map(ActionOutput::only_text)
            }
            Action::Retry => Ok(ActionOutput::failure("It must name actions that are listed as failed or not run.")),
        }
    }

    /// Tells the model that its action could not be run, or fails if that has happened too often in a row.
    fn after_machine_fault(&self, error: Error) -> Result<ActionOutput> {
        if self.machine_faults.fetch_add(1, Relaxed) + 1 >= MAX_MACHINE_FAULTS {
            return Err(error.about(format!("{MAX_MACHINE_FAULTS} actions in a row could not be run")));
        }
        Ok(ActionOutput::failure(format!("It could not be run, and changed nothing: {error}.")))
    }

    /// The name of an action's tool, or `unknown` if no such tool is offered.
    fn tool_name_of(&self, action: &Value) -> &'static str {
        let tool = action["tool"].as_str().and_then(|name| self.tools.find(name));
        tool.map_or("unknown", |tool| tool.name)
    }

    /// Writes each output that the observation will cut to a file in `/scratch`, where the model can read all of it.
    fn save_long_outputs(&self, branch: &mut Branch, results: &mut [ActionResult], rules: TurnRules) -> Result<()> {
        let room = observation::output_room(results);
        for result in results.iter_mut().filter(|result| result.output.len() > room) {
            let whole = result.printed.as_deref().unwrap_or(result.output.as_bytes());
            let location = match self.tool_runner.save_output(self.task_runner, branch, whole, rules)? {
                Some(path) => format!(" All of it is in {path}."),
                None => String::new(),
            };
            result.cut_notice = Some(format!("[The output has {} bytes.{location}]", whole.len()));
        }
        Ok(())
    }
}

fn continues_on_error(action: &Value) -> bool {
    Sequencing::deserialize(action).is_ok_and(|arguments| arguments.continue_on_error == Some(true))
}

/// Whether the branch's episode is over, or has asked for a flush in this turn. The remaining actions were then meant
/// for a situation that is gone.
fn has_episode_moved_on(branch: &Branch, steps_before: Option<u64>) -> bool {
    let Some(episode) = &branch.episode else { return false };
    episode.is_done || (episode.flushes && Some(episode.steps) != steps_before)
}

/// Enough of an action for the model to know which it was. A command is given whole, since its output depends on it.
fn describe_action(action: &Value) -> String {
    let tool = text::one_line(action["tool"].as_str().unwrap_or("?"), 60);
    if let Some(command) = action["command"].as_str() {
        return format!("{tool} {}", command.trim());
    }
    if tool == Python::NAME
        && let Some(code) = action["code"].as_str()
    {
        return format!("{tool} {}", code.trim());
    }
    let main_argument = ["path", "note", "to"].iter().filter_map(|key| action.get(key)).find(|value| !value.is_null());
    let subject = match main_argument {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => String::new(),
    };
    text::one_line(&format!("{tool} {subject}"), 200)
}
