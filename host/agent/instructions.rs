//! The system prompt and the form of the reply, which stay the same from turn to turn so that providers cache them.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Agent;
use super::state_record::MAX_STATE_BYTES;
use super::task_text::{about_knobs, about_sandbox, fill, samples, scoring_rules};
use super::tools::{self, Act, PatchShape, Sequencing, Submit, Tool, ToolSet, UpdateState};
use crate::common::Result;
use crate::journal::{ContextKind, WINDOW_TURNS};
use crate::model::{ExpectedReply, ModelSpec, ReplyForm, ToolSpec};

/// The part of every turn's request that does not depend on the branch.
pub(super) struct Instructions {
    format: ReplyFormat,
    /// The system message.
    pub system: String,
    /// The tools, or the JSON schema, with which the model is to reply.
    pub expected: ExpectedReply,
}

/// How a model's replies are to be written.
#[derive(Clone, Copy, PartialEq)]
struct ReplyFormat {
    reply_form: ReplyForm,
    /// Whether the provider takes only a closed JSON schema, which requires every field and cannot express a merge
    /// patch.
    is_closed: bool,
    /// Whether the reply has a field for reasoning, since the model has no other place to think.
    writes_reasoning: bool,
    output_cap: u64,
}

impl Agent<'_> {
    /// The instructions for a model. They are written once for each format of reply, and then shared.
    pub(super) fn instructions(&self, spec: &ModelSpec) -> Result<Arc<Instructions>> {
        let format = ReplyFormat {
            reply_form: spec.reply_form,
            is_closed: spec.reply_form == ReplyForm::Json && spec.needs_closed_schema(),
            writes_reasoning: !spec.may_think(),
            output_cap: spec.max_output_tokens,
        };
        let mut cache = self.instructions_cache.lock();
        if let Some(instructions) = cache.iter().find(|instructions| instructions.format == format) {
            return Ok(instructions.clone());
        }
        let expected = match format.reply_form {
            ReplyForm::Tools => ExpectedReply::ToolCalls(self.native_tools().into()),
            ReplyForm::Json => ExpectedReply::Json(self.reply_schema(format).into()),
        };
        let instructions = Arc::new(Instructions { format, system: self.system_prompt(format)?, expected });
        cache.push(instructions.clone());
        Ok(instructions)
    }

    fn system_prompt(&self, format: ReplyFormat) -> Result<String> {
        let task = self.task_runner.task;
        let about_auditor =
            if self.audits_diffs { "\nAn auditor reads each new best, and throws it out if it cheats." } else { "" };
        let knobs = if self.empty_start.is_some() { "" } else { about_knobs(self.task_runner) };
        let values = [
            ("goal", task.manifest.goal.to_string()),
            ("memory", about_memory(self.context_kind, task.offers_files(), self.prompt_cap.is_some())),
            ("replying", self.about_replying(format)),
            ("record", if self.context_kind.has_state_record() { self.about_record(format) } else { String::new() }),
            (
                "sandbox",
                if task.offers_files() { about_sandbox(self.task_runner, &self.tool_runner)? } else { String::new() },
            ),
            ("scoring", scoring_rules(self.task_runner, self.audit) + about_auditor + knobs),
            ("samples", samples(self.task_runner, &self.tool_runner)?),
            ("statement", task.statement.trim().into()),
        ];
        let template = if task.has_environment() {
            include_str!("prompts/environment.md")
        } else {
            include_str!("prompts/system.md")
        };
        Ok(fill(template, &values))
    }

    /// The paragraphs on how to write a reply.
    fn about_replying(&self, format: ReplyFormat) -> String {
        let mut paragraphs = Vec::new();
        if format.reply_form == ReplyForm::Json {
            let tools = Vec::from_iter(self.tools.specs().iter().map(tools::describe)).join("\n");
            let values = [("example", self.example_reply(format)), ("tools", tools)];
            paragraphs.push(fill(include_str!("prompts/reply-in-json.md"), &values));
        } else {
            let mut paragraph = include_str!("prompts/reply-with-tools.md").trim_end().to_owned();
            if self.context_kind.has_state_record() {
                paragraph += &format!(
                    " To change the state record, also call `{}`, or give any other call a `state_patch`.",
                    UpdateState::NAME
                );
            }
            if self.context_kind.has_history() {
                paragraph += " Your earlier calls are shown written out as JSON.";
            }
            paragraphs.push(paragraph);
        }
        if format.is_closed {
            paragraphs.push("In an action, leave an optional field empty or false to get its default.".into());
        }
        if self.task_runner.task.offers_files() {
            let (next_step, refused) = if self.task_runner.task.has_environment() {
                ("a command", "the environment refuses it")
            } else {
                ("a submit", "a submission is invalid")
            };
            let values = [("next_step", next_step.into()), ("refused", refused.into())];
            paragraphs.push(fill(include_str!("prompts/actions.md"), &values));
        }
        paragraphs.push(format!("A reply is lost if it has more than {} tokens in all.", format.output_cap));
        paragraphs.join("\n\n") + "\n\n"
    }

    fn example_reply(&self, format: ReplyFormat) -> String {
        let mut fields = Vec::new();
        if format.writes_reasoning {
            let dropped = if self.context_kind.has_history() { "" } else { ", which is dropped after this turn" };
            fields.push(format!(r#""reasoning": "your thinking{dropped}""#));
        }
        if self.context_kind.has_state_record() {
            let field = self.schema.text_field().unwrap_or("a_field");
            let patch = if format.is_closed {
                json!([{"op": "set", "path": format!("/{field}"), "value_json": "\"…\""}])
            } else {
                json!({field: "…"})
            };
            fields.push(format!(r#""state_patch": {patch}"#));
        }
        let action = if self.task_runner.task.has_environment() {
            json!({"tool": Act::NAME, "command": "…"})
        } else {
            json!({"tool": Submit::NAME, "note": "…"})
        };
        let earlier = if self.task_runner.task.has_environment() { "" } else { "…, " };
        fields.push(format!(r#""action": [{earlier}{action}]"#));
        format!("{{{}}}", fields.join(",\n "))
    }

    /// The section on the state record: how to patch it, and its fields.
    fn about_record(&self, format: ReplyFormat) -> String {
        let patching = if format.is_closed {
            include_str!("prompts/patching-by-operations.md")
        } else {
            include_str!("prompts/patching-by-merge.md")
        };
        let other_limit = if self.prompt_cap.is_some() { "its room in the prompt or " } else { "" };
        let values = [
            ("patching", patching.trim_end().into()),
            ("state_bytes", format!("{other_limit}{MAX_STATE_BYTES}")),
            ("state_fields", self.schema.describe()),
        ];
        fill(include_str!("prompts/record.md"), &values) + "\n\n"
    }

    /// The tools that are actions. In a task with files, each also takes `continue_on_error`.
    fn action_tools(&self) -> Vec<ToolSpec> {
        if self.task_runner.task.offers_files() {
            self.tools.specs_with::<Sequencing>()
        } else {
            self.tools.specs().into()
        }
    }

    /// The tools for a model that replies with tool calls: the actions, and `update_state` if there is a state record.
    fn native_tools(&self) -> Vec<ToolSpec> {
        let mut specs = self.action_tools();
        if self.context_kind.has_state_record() {
            // Some models make only one call in a reply, so any call may carry the patch.
            for spec in &mut specs {
                spec.parameters["properties"]["state_patch"] = json!({"type": "object"});
            }
            specs.extend_from_slice(ToolSet::new(self.tool_runner.time).with(|_: UpdateState| ()).specs());
        }
        specs
    }

    /// The schema for a model that replies in JSON.
    fn reply_schema(&self, format: ReplyFormat) -> Value {
        let mut fields = Map::new();
        if format.writes_reasoning {
            fields.insert("reasoning".into(), json!({"type": "string"}));
        }
        if self.context_kind.has_state_record() {
            let operations = include_str!("prompts/operations.schema.json");
            let operations = serde_json::from_str(operations).expect("the bundled schema is JSON");
            fields.insert("state_patch".into(), if format.is_closed { operations } else { PatchShape::schema() });
        }
        let actions =
            Vec::from_iter(self.action_tools().iter().map(|tool| tools::action_schema(tool, format.is_closed)));
        fields.insert("action".into(), json!({"type": "array", "minItems": 1, "items": {"anyOf": actions}}));
        let required = Vec::from_iter(fields.keys());
        json!({"type": "object", "properties": fields, "required": required, "additionalProperties": false})
    }
}

/// The sentences that tell the model what it will see of its earlier turns.
fn about_memory(context: ContextKind, has_files: bool, is_capped: bool) -> String {
    let files = if has_files { "your active files, some facts and " } else { "" };
    let shown = format!("Each turn shows you {files}what your last actions did");
    match context {
        ContextKind::State => format!(
            "You do not see earlier turns. {shown}, with your state record.\nWhatever else you will need later, put in the record now."
        ),
        ContextKind::History => {
            format!("{shown}.\nYou see your earlier turns until they grow too long, and then a summary.")
        }
        ContextKind::Summary => format!("{shown}.\nYou see a summary of your earlier turns, and the latest of them."),
        ContextKind::Window if is_capped => format!("{shown}.\nYou see only as many of your latest turns as fit."),
        ContextKind::Window => format!("{shown}.\nYou see only your last {WINDOW_TURNS} turns."),
        ContextKind::StateAndHistory => format!(
            "{shown}, with your state record.\nYou see your earlier turns until they grow too long, and then a summary."
        ),
    }
}
