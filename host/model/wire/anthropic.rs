//! Writes the requests and reads the answers of Anthropic's Messages interface.

use serde_json::{Value, json};

use super::{Answer, Progress, Query, append, count, ending, joined, list_at, push_part, text_of, tool_call};
use crate::model::family::Family;
use crate::model::{Effort, ToolSpec, Usage};

const SMALLEST_THINKING_BUDGET: u64 = 1024;

pub(super) fn request(query: Query<'_>) -> Value {
    let Query { prompt, features, .. } = query;
    let mut messages = prompt.messages.iter().enumerate().map(|(index, (role, text))| {
        let mut block = json!({"type": "text", "text": text});
        if query.marks_cache_at(index) {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
        json!({"role": role, "content": [block]})
    });
    let system = messages.next().unwrap_or_default()["content"].take();
    let mut body = json!({
        "model": query.model(),
        "max_tokens": query.output_cap(),
        "system": system,
        "messages": Value::from_iter(messages),
        "stream": features.streams,
    });
    if let Some(effort) = features.effort {
        add_effort(&mut body, effort, query);
    }
    if let Some(schema) = query.schema() {
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
    }
    // No call is required, since models that think refuse a request that requires one.
    if !prompt.tools().is_empty() {
        body["tools"] = prompt.tools().iter().map(tool).collect();
    }
    body
}

fn tool(tool: &ToolSpec) -> Value {
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
}

/// Asks for thinking: adaptive thinking with an effort, or a budget of tokens for models that take only a budget.
fn add_effort(body: &mut Value, effort: Effort, query: Query<'_>) {
    let takes_only_a_budget = matches!(query.spec.family(), Family::Claude(version) if version < (4, 6));
    if effort == Effort::None {
        body["thinking"] = json!({"type": "disabled"});
    } else if !takes_only_a_budget {
        body["thinking"] = json!({"type": "adaptive"});
        body["output_config"]["effort"] = effort.max(Effort::Low).name().into();
    } else if query.output_cap() > SMALLEST_THINKING_BUDGET {
        // The budget must leave room for the reply.
        let budget = effort.token_budget().min(query.output_cap() / 4 * 3).max(SMALLEST_THINKING_BUDGET);
        body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
    }
}

pub(super) fn absorb(body: &mut Value, event: &Value) -> Progress {
    match text_of(&event["type"]) {
        "message_start" => add_usage(body, &event["message"]["usage"]),
        "content_block_start" if event["content_block"].is_object() => {
            let mut block = event["content_block"].clone();
            block["index"] = event["index"].clone();
            push_part(list_at(&mut body["content"]), block);
        }
        "content_block_delta" => {
            let block = list_at(&mut body["content"]).iter_mut().rfind(|block| block["index"] == event["index"]);
            if let Some(block) = block {
                for key in ["text", "thinking", "partial_json"] {
                    append(&mut block[key], text_of(&event["delta"][key]));
                }
            }
        }
        "message_delta" => {
            add_usage(body, &event["usage"]);
            // A refusal has no block, but `read` needs the list.
            list_at(&mut body["content"]);
            if event["delta"]["stop_reason"].is_string() {
                body["stop_reason"] = event["delta"]["stop_reason"].clone();
                return Progress::Whole;
            }
        }
        "message_stop" => return Progress::Ended,
        _ => {}
    }
    Progress::Partial
}

/// Adds an event's counts of tokens to the body. Later counts are totals, and replace earlier counts.
fn add_usage(body: &mut Value, usage: &Value) {
    for (name, value) in usage.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        body["usage"][name] = value.clone();
    }
}

pub(super) fn read(body: &Value) -> Option<Answer> {
    let blocks = body["content"].as_array()?;
    let usage = &body["usage"];
    let cache_read = count(&usage["cache_read_input_tokens"]);
    let cache_write = count(&usage["cache_creation_input_tokens"]);
    let usage = usage["input_tokens"].is_u64().then(|| Usage {
        // Anthropic's `input_tokens` leaves the cache out.
        input: count(&usage["input_tokens"]) + cache_read + cache_write,
        cache_read,
        cache_write,
        output: count(&usage["output_tokens"]),
        reasoning: count(&usage["output_tokens_details"]["thinking_tokens"]),
        estimated: false,
    });
    let calls = blocks.iter().filter(|block| block["type"] == "tool_use").map(|block| {
        let was_streamed = !text_of(&block["partial_json"]).is_empty();
        tool_call(&block["name"], &block[if was_streamed { "partial_json" } else { "input" }])
    });
    Some(Answer {
        text: joined(blocks.iter(), "text"),
        reasoning: joined(blocks.iter(), "thinking"),
        calls: calls.collect(),
        ending: ending(&body["stop_reason"]),
        usage,
        ..Answer::default()
    })
}
