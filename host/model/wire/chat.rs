//! Writes the requests and reads the answers of OpenAI's Chat Completions, which most other servers speak too.

use serde_json::{Value, json};

use super::{
    Answer, Progress, Query, append, ending, items, joined, list_at, openai_usage, push_part, reported_cost, text_of,
    tool_call,
};
use crate::model::family::Family;
use crate::model::server_error::is_error;
use crate::model::{Ending, ToolCall, ToolSpec};

pub(super) fn request(query: Query<'_>) -> Value {
    let Query { spec, prompt, features, .. } = query;
    let is_claude = matches!(spec.family(), Family::Claude(_));
    let messages = prompt.messages.iter().enumerate().map(|(index, (role, text))| {
        let content = if !query.marks_cache_at(index) {
            json!(text)
        } else if is_claude {
            json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}])
        } else {
            json!([{"type": "text", "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}}])
        };
        json!({"role": role, "content": content})
    });
    let cap_name = if features.uses_new_cap_name { "max_completion_tokens" } else { "max_tokens" };
    let mut body =
        json!({"model": query.model(), "messages": Value::from_iter(messages), cap_name: query.output_cap()});
    if features.marks_cache && !is_claude {
        // Otherwise the end of each prompt, which is never sent again, is written to the cache and billed for.
        body["prompt_cache_options"] = json!({"mode": "explicit"});
    }
    if features.streams {
        body["stream"] = true.into();
        if features.asks_for_stream_usage {
            body["stream_options"] = json!({"include_usage": true});
        }
    }
    if let Some(effort) = features.effort {
        body["reasoning_effort"] = effort.name().into();
    }
    if let Some(seed) = query.seed() {
        body["seed"] = seed.into();
    }
    if let Some(schema) = query.schema() {
        let format = json!({"name": "turn", "strict": spec.needs_closed_schema(), "schema": schema});
        body["response_format"] = json!({"type": "json_schema", "json_schema": format});
    }
    if !prompt.tools().is_empty() {
        body["tools"] = tools(prompt.tools());
        if features.requires_tool_call {
            body["tool_choice"] = "required".into();
            // Some servers allow only one call unless they are told otherwise.
            body["parallel_tool_calls"] = true.into();
        }
    }
    body
}

pub(super) fn tools(tools: &[ToolSpec]) -> Value {
    let function =
        |tool: &ToolSpec| json!({"name": tool.name, "description": tool.description, "parameters": tool.parameters});
    tools.iter().map(|tool| json!({"type": "function", "function": function(tool)})).collect()
}

pub(super) fn absorb(body: &mut Value, event: &Value) -> Progress {
    if event["usage"].is_object() {
        body["usage"] = event["usage"].clone();
    }
    let Some(piece) = event["choices"].get(0) else { return Progress::Partial };
    let choices = list_at(&mut body["choices"]);
    choices.resize(1, Value::Null);
    let choice = &mut choices[0];
    // A server that only pretends to stream sends the whole message as one event.
    let delta = if piece["delta"].is_object() { &piece["delta"] } else { &piece["message"] };
    append(&mut choice["message"]["content"], &content_of(delta));
    for key in ["refusal", "reasoning_content", "reasoning"] {
        append(&mut choice["message"][key], text_of(&delta[key]));
    }
    for call in items(&delta["tool_calls"]) {
        absorb_call(list_at(&mut choice["message"]["tool_calls"]), call);
    }
    if is_error(&piece["error"]) {
        choice["error"] = piece["error"].clone();
        return Progress::Ended;
    }
    if text_of(&piece["finish_reason"]).is_empty() {
        return Progress::Partial;
    }
    choice["finish_reason"] = piece["finish_reason"].clone();
    choice["native_finish_reason"] = piece["native_finish_reason"].clone();
    Progress::Whole
}

/// Adds one streamed piece of a tool call to the calls so far.
fn absorb_call(calls: &mut Vec<Value>, piece: &Value) {
    let name = text_of(&piece["function"]["name"]);
    // Some servers give all calls the same index, or none. A name with another id, or none, then starts a new call.
    let continues = |call: &Value| name.is_empty() || (!text_of(&piece["id"]).is_empty() && call["id"] == piece["id"]);
    let position = match calls.iter().rposition(|call| call["index"] == piece["index"]) {
        Some(position) if continues(&calls[position]) => position,
        _ => {
            push_part(calls, json!({"index": piece["index"], "id": piece["id"], "function": {"name": name}}));
            calls.len() - 1
        }
    };
    let whole = &mut calls[position]["function"]["arguments"];
    let arguments = &piece["function"]["arguments"];
    match arguments {
        Value::Object(_) => *whole = arguments.clone(),
        text => append(whole, text_of(text)),
    }
}

/// Returns a message's text, which comes as a string or as a list of parts.
fn content_of(message: &Value) -> String {
    match &message["content"] {
        Value::String(text) => text.clone(),
        parts => joined(items(parts), "text"),
    }
}

pub(super) fn tool_calls(message: &Value) -> Vec<ToolCall> {
    let functions = items(&message["tool_calls"]).map(|call| &call["function"]);
    functions.map(|function| tool_call(&function["name"], &function["arguments"])).collect()
}

pub(super) fn read(body: &Value) -> Option<Answer> {
    let choice = body["choices"].get(0)?;
    let message = &choice["message"];
    let reasoning = ["reasoning_content", "reasoning"].map(|key| text_of(&message[key]));
    let ending = match ending(&choice["finish_reason"]) {
        // A gateway turns a provider's reason that it does not know into `stop`.
        Ending::Complete => ending(&choice["native_finish_reason"]),
        other => other,
    };
    let answer = Answer {
        text: content_of(message),
        reasoning: reasoning.into_iter().find(|text| !text.is_empty()).unwrap_or_default().into(),
        calls: tool_calls(message),
        ending,
        usage: openai_usage(&body["usage"], "prompt_tokens", "completion_tokens"),
        cost: reported_cost(&body["usage"]),
        was_not_run: false,
    };
    Some(answer.with_refusal(text_of(&message["refusal"])))
}
