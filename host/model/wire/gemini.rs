//! Writes the requests and reads the answers of Google's generateContent interface.

use serde_json::{Value, json};

use super::{Answer, Progress, Query, count, ending, items, joined, list_at, text_of, tool_call};
use crate::model::family::Family;
use crate::model::{Effort, Role, ToolSpec, Usage};

pub(super) fn request(query: Query<'_>) -> Value {
    let Query { spec, prompt, features, .. } = query;
    let contents = prompt.messages[1..].iter().map(|(role, text)| {
        json!({"role": if *role == Role::Assistant { "model" } else { "user" }, "parts": [{"text": text}]})
    });
    let mut config = json!({"maxOutputTokens": query.output_cap()});
    if let Some(seed) = query.seed() {
        config["seed"] = seed.into();
    }
    if let Some(effort) = features.effort {
        config["thinkingConfig"] = match spec.family() {
            Family::Gemini(version) if version < (3, 0) => json!({"thinkingBudget": effort.token_budget()}),
            _ => json!({"thinkingLevel": effort.clamp(Effort::Minimal, Effort::High).name().to_uppercase()}),
        };
    }
    if let Some(schema) = query.schema() {
        config["responseMimeType"] = "application/json".into();
        config["responseJsonSchema"] = schema.clone();
    }
    let mut body = json!({
        "systemInstruction": {"parts": [{"text": prompt.messages[0].1}]},
        "contents": Value::from_iter(contents),
        "generationConfig": config,
    });
    if !prompt.tools().is_empty() {
        body["tools"] = json!([{"functionDeclarations": Value::from_iter(prompt.tools().iter().map(function))}]);
    }
    body
}

fn function(tool: &ToolSpec) -> Value {
    json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters})
}

pub(super) fn absorb(body: &mut Value, event: &Value) -> Progress {
    for key in ["usageMetadata", "promptFeedback"] {
        if event[key].is_object() {
            body[key] = event[key].clone();
        }
    }
    if event["promptFeedback"]["blockReason"].is_string() {
        return Progress::Ended;
    }
    let Some(piece) = event["candidates"].get(0) else { return Progress::Partial };
    let candidates = list_at(&mut body["candidates"]);
    candidates.resize(1, Value::Null);
    list_at(&mut candidates[0]["content"]["parts"]).extend(items(&piece["content"]["parts"]).cloned());
    if text_of(&piece["finishReason"]).is_empty() {
        return Progress::Partial;
    }
    candidates[0]["finishReason"] = piece["finishReason"].clone();
    Progress::Whole
}

pub(super) fn read(body: &Value) -> Option<Answer> {
    let candidate = &body["candidates"][0];
    let usage = &body["usageMetadata"];
    let blocked = text_of(&body["promptFeedback"]["blockReason"]);
    if !candidate.is_object() && blocked.is_empty() {
        return None;
    }
    let reasoning = count(&usage["thoughtsTokenCount"]);
    let usage = usage["promptTokenCount"].is_u64().then(|| Usage {
        input: count(&usage["promptTokenCount"]),
        cache_read: count(&usage["cachedContentTokenCount"]),
        // Gemini's count of the reply leaves the thoughts out.
        output: count(&usage["candidatesTokenCount"]) + reasoning,
        reasoning,
        ..Usage::default()
    });
    let parts = || items(&candidate["content"]["parts"]);
    let calls = parts().filter_map(|part| part.get("functionCall"));
    let answer = Answer {
        text: joined(parts().filter(|part| part["thought"] != true), "text"),
        reasoning: joined(parts().filter(|part| part["thought"] == true), "text"),
        calls: calls.map(|call| tool_call(&call["name"], &call["args"])).collect(),
        ending: ending(&candidate["finishReason"]),
        usage,
        ..Answer::default()
    };
    Some(answer.with_refusal(blocked))
}
