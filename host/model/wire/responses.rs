//! Writes the requests and reads the answers of OpenAI's Responses interface.

use serde_json::{Value, json};

use super::{
    Answer, Progress, Query, ending, items, joined, list_at, openai_usage, push_part, reported_cost, text_of, tool_call,
};
use crate::model::{Ending, ToolSpec};

pub(super) fn request(query: Query<'_>) -> Value {
    let Query { prompt, features, .. } = query;
    let input = prompt.messages.iter().enumerate().map(|(index, (role, text))| {
        let content = if query.marks_cache_at(index) {
            json!([{"type": "input_text", "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}}])
        } else {
            json!(text)
        };
        json!({"type": "message", "role": role, "content": content})
    });
    let mut body = json!({
        "model": query.model(),
        "input": Value::from_iter(input),
        "max_output_tokens": query.output_cap(),
        "store": false,
        "stream": features.streams,
    });
    if features.marks_cache {
        // Otherwise the end of each prompt, which is never sent again, is written to the cache and billed for.
        body["prompt_cache_options"] = json!({"mode": "explicit"});
    }
    if let Some(effort) = features.effort {
        body["reasoning"] = json!({"effort": effort.name()});
    }
    if let Some(schema) = query.schema() {
        body["text"] = json!({"format": {"type": "json_schema", "name": "turn", "strict": true, "schema": schema}});
    }
    if !prompt.tools().is_empty() {
        body["tools"] = prompt.tools().iter().map(function).collect();
        if features.requires_tool_call {
            body["tool_choice"] = "required".into();
            body["parallel_tool_calls"] = true.into();
        }
    }
    body
}

fn function(tool: &ToolSpec) -> Value {
    // Unless `strict` is turned off, the server closes the schema, and a state patch can then only be empty.
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

pub(super) fn absorb(body: &mut Value, event: &Value) -> Progress {
    match text_of(&event["type"]) {
        "response.output_item.added" => {
            list_at(&mut body["output"]);
            Progress::Partial
        }
        "response.output_item.done" => {
            push_part(list_at(&mut body["output"]), event["item"].clone());
            Progress::Partial
        }
        "response.completed" | "response.incomplete" | "response.failed" if event["response"].is_object() => {
            let streamed_items = body["output"].take();
            *body = event["response"].clone();
            // Some servers do not repeat the items.
            if body["output"].get(0).is_none() && streamed_items.is_array() {
                body["output"] = streamed_items;
            }
            Progress::Ended
        }
        "error" => {
            body["error"] = event.clone();
            Progress::Ended
        }
        _ => Progress::Partial,
    }
}

pub(super) fn read(body: &Value) -> Option<Answer> {
    if body["status"] == "failed" {
        return None;
    }
    let output = body["output"].as_array()?;
    let of_type = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
    let parts = |kind| of_type(kind).flat_map(|item| items(&item["content"]));
    let ending = match ending(&body["incomplete_details"]["reason"]) {
        Ending::Complete if body["status"] == "incomplete" => Ending::CutOff,
        other => other,
    };
    let answer = Answer {
        text: joined(parts("message"), "text"),
        reasoning: joined(parts("reasoning"), "text"),
        calls: of_type("function_call").map(|call| tool_call(&call["name"], &call["arguments"])).collect(),
        ending,
        usage: openai_usage(&body["usage"], "input_tokens", "output_tokens"),
        cost: reported_cost(&body["usage"]),
        was_not_run: false,
    };
    Some(answer.with_refusal(&joined(parts("message"), "refusal")))
}
