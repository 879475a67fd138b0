//! The agent's side of working with an outside program, such as Claude Code: what the program is told, and how each of
//! its tool calls becomes a turn. The program keeps its own conversation.

use serde_json::{Map, Value, json};

use super::task_text::{about_sandbox, fill, scoring_rules};
use super::tools::ToolOutput;
use super::{Agent, reply, view};
use crate::common::Result;
use crate::journal::{Branch, BranchId, Event, Guidance, Journal};

impl Agent<'_> {
    /// The first message of a conversation.
    pub fn briefing(&self, branch: &Branch, guidance: &Guidance) -> Result<String> {
        let task = self.task_runner.task;
        let (method, scoring) = if task.has_environment() {
            ("The tool `act` sends a command to the environment, which answers.", String::new())
        } else {
            let scoring = format!("# Scoring\n\n{}\n\n", scoring_rules(self.task_runner, self.audit));
            (include_str!("prompts/outside-method.md").trim_end(), scoring)
        };
        let values = [
            ("goal", task.manifest.goal.to_string()),
            ("method", method.into()),
            (
                "sandbox",
                if task.offers_files() { about_sandbox(self.task_runner, &self.tool_runner)? } else { String::new() },
            ),
            ("scoring", scoring),
            ("statement", task.statement.trim().into()),
        ];
        let instructions = fill(include_str!("prompts/outside.md"), &values);
        Ok(format!("{instructions}\n\n{}", self.branch_status(branch, guidance)?))
    }

    /// Where the branch stands now. These are the parts of a model's view that a program cannot find out by itself.
    pub fn branch_status(&self, branch: &Branch, guidance: &Guidance) -> Result<String> {
        let facts = if self.task_runner.task.offers_files() { self.facts(branch)? } else { String::new() };
        Ok(view::titled_sections([
            ("Advice from the user", view::hint_list(&guidance.hints)),
            ("Facts", facts),
            ("Your branch", view::branch_brief(guidance)),
            ("What the environment last said", self.environment_message(branch)?),
        ]))
    }

    /// Journals a tool call, or the lack of one, as a reply, and acts on it. Returns the turn's observation.
    ///
    /// `after_reply` is an event to journal once the reply has counted as a turn, and before the call runs.
    pub fn take_call(
        &self,
        journal: &Journal<'_>,
        id: BranchId,
        call: Option<(&str, Map<String, Value>)>,
        after_reply: Option<Event>,
    ) -> Result<ToolOutput> {
        let action = call.map(|(tool, mut arguments)| {
            arguments.insert("tool".into(), tool.into());
            arguments
        });
        let text = self.task_runner.store.put_blob(json!({"action": action}).to_string().as_bytes())?;
        journal.record(reply::unbilled_event(id, text))?;
        if let Some(event) = after_reply {
            journal.record(event)?;
        }
        let turn = self.apply_pending_reply(journal, id)?;
        Ok(ToolOutput {
            text: self.task_runner.store.read_text(turn.observation)?,
            is_failure: turn.failed_tool.is_some(),
        })
    }
}
