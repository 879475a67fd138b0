//! Writes the requests and reads the answers of Ollama's own interface, whose stream is one JSON value on each line.

use serde_json::{Value, json};

use super::{Answer, Progress, Query, append, chat, count, ending, items, list_at, push_part, text_of};
use crate::model::spec::DEFAULT_CONTEXT_WINDOW;
use crate::model::{Effort, Usage};

pub(super) fn request(query: Query<'_>) -> Value {
    let Query { spec, prompt, features, .. } = query;
    let messages = prompt.messages.iter().map(|(role, text)| json!({"role": role, "content": text}));
    let mut body = json!({
        "model": query.model(),
        "messages": Value::from_iter(messages),
        "stream": features.streams,
        // Asks for an error in place of a prompt that is silently cut.
        "truncate": false,
        "options": {"num_predict": query.output_cap()},
    });
    // The default is only a guess, and so large a window may not fit the machine.
    if spec.context_window != DEFAULT_CONTEXT_WINDOW {
        body["options"]["num_ctx"] = spec.context_window.into();
    }
    if let Some(seed) = query.seed() {
        body["options"]["seed"] = seed.into();
    }
    match features.effort {
        Some(Effort::None) => body["think"] = false.into(),
        Some(effort) => body["think"] = effort.clamp(Effort::Low, Effort::High).name().into(),
        None => {}
    }
    if let Some(schema) = query.schema() {
        body["format"] = schema.clone();
    }
    if !prompt.tools().is_empty() {
        body["tools"] = chat::tools(prompt.tools());
    }
    body
}

pub(super) fn absorb(body: &mut Value, event: &Value) -> Progress {
    for key in ["content", "thinking"] {
        append(&mut body["message"][key], text_of(&event["message"][key]));
    }
    for call in items(&event["message"]["tool_calls"]) {
        push_part(list_at(&mut body["message"]["tool_calls"]), call.clone());
    }
    if event["done"] != true {
        return Progress::Partial;
    }
    for key in ["done_reason", "prompt_eval_count", "prompt_eval_cached_count", "eval_count"] {
        body[key] = event[key].clone();
    }
    Progress::Ended
}

pub(super) fn read(body: &Value) -> Option<Answer> {
    let message = &body["message"];
    let usage = body["eval_count"].is_u64().then(|| Usage {
        input: count(&body["prompt_eval_count"]),
        cache_read: count(&body["prompt_eval_cached_count"]),
        output: count(&body["eval_count"]),
        ..Usage::default()
    });
    Some(Answer {
        text: message["content"].as_str()?.into(),
        reasoning: text_of(&message["thinking"]).into(),
        calls: chat::tool_calls(message),
        ending: ending(&body["done_reason"]),
        usage,
        ..Answer::default()
    })
}
