//! Reads each provider's answer. genai's own reading drops refusals, and fails on answers that are billed but empty.

use serde_json::Value;

use super::{Ending, Usage};

/// Keeps sums far from overflow, whatever a server claims.
const MAX_COUNT: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wire {
    ChatCompletions,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

pub(crate) struct Answer {
    pub text: String,
    pub ending: Ending,
    pub usage: Option<Usage>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn joined<'a>(parts: impl Iterator<Item = &'a Value>, key: &str) -> String {
    parts.filter_map(|part| part[key].as_str()).collect()
}

fn count(number: &Value) -> u64 {
    number.as_u64().unwrap_or(0).min(MAX_COUNT)
}

/// Reasons are an open set. With one that is not known, the text decides.
fn ending(reason: &Value) -> Ending {
    match reason.as_str().unwrap_or_default().to_lowercase().as_str() {
        "length" | "max_tokens" | "max_output_tokens" | "model_length" | "model_context_window_exceeded" => {
            Ending::CutOff
        }
        "content_filter" | "refusal" | "safety" | "recitation" | "blocklist" | "prohibited_content" | "spii" => {
            Ending::Refused
        }
        _ => Ending::Complete,
    }
}

/// Both of OpenAI's interfaces count alike, under two sets of names.
fn openai_usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let (inputs, outputs) = (&usage[format!("{input}_details")], &usage[format!("{output}_details")]);
    usage[input].as_u64().zip(usage[output].as_u64())?;
    Some(Usage {
        input: count(&usage[input]),
        cache_read: count(&inputs["cached_tokens"]),
        cache_write: count(&inputs["cache_write_tokens"]),
        // Some servers count reasoning in the total alone.
        output: count(&usage[output]).max(count(&usage["total_tokens"]).saturating_sub(count(&usage[input]))),
        reasoning: count(&outputs["reasoning_tokens"]),
        estimated: false,
    })
}

impl Wire {
    /// Nothing, if the body is not an answer of this kind.
    pub fn read(self, body: &Value) -> Option<Answer> {
        match self {
            Self::ChatCompletions => chat_completion(body),
            Self::Responses => response(body),
            Self::Anthropic => anthropic_message(body),
            Self::Gemini => gemini_content(body),
            Self::Ollama => ollama_chat(body),
        }
    }
}

fn unless_refused(text: String, ending: Ending, refusal: &str, usage: Option<Usage>) -> Answer {
    if refusal.is_empty() {
        Answer { text, ending, usage }
    } else {
        Answer { text: refusal.into(), ending: Ending::Refused, usage }
    }
}

fn chat_completion(body: &Value) -> Option<Answer> {
    let choice = body["choices"].get(0)?;
    let content = &choice["message"]["content"];
    let text = content.as_str().map_or_else(|| joined(items(content), "text"), String::from);
    let usage = openai_usage(&body["usage"], "prompt_tokens", "completion_tokens");
    Some(unless_refused(
        text,
        ending(&choice["finish_reason"]),
        choice["message"]["refusal"].as_str().unwrap_or_default(),
        usage,
    ))
}

fn response(body: &Value) -> Option<Answer> {
    let output = body["output"].as_array().filter(|_| body["status"] != "failed")?;
    let parts =
        || output.iter().filter(|item| item["type"] == "message").flat_map(|message| items(&message["content"]));
    let ending = match ending(&body["incomplete_details"]["reason"]) {
        Ending::Complete if body["status"] == "incomplete" => Ending::CutOff,
        ending => ending,
    };
    let usage = openai_usage(&body["usage"], "input_tokens", "output_tokens");
    Some(unless_refused(joined(parts(), "text"), ending, &joined(parts(), "refusal"), usage))
}

fn anthropic_message(body: &Value) -> Option<Answer> {
    let (blocks, usage) = (body["content"].as_array()?, &body["usage"]);
    let (cache_read, cache_write) =
        (count(&usage["cache_read_input_tokens"]), count(&usage["cache_creation_input_tokens"]));
    let usage = usage["input_tokens"].is_u64().then(|| Usage {
        // Its own count leaves the cache out.
        input: count(&usage["input_tokens"]) + cache_read + cache_write,
        cache_read,
        cache_write,
        output: count(&usage["output_tokens"]),
        reasoning: count(&usage["output_tokens_details"]["thinking_tokens"]),
        estimated: false,
    });
    Some(Answer { text: joined(blocks.iter(), "text"), ending: ending(&body["stop_reason"]), usage })
}

fn gemini_content(body: &Value) -> Option<Answer> {
    let (candidate, usage) = (&body["candidates"][0], &body["usageMetadata"]);
    let blocked = body["promptFeedback"]["blockReason"].as_str().unwrap_or_default();
    let reasoning = count(&usage["thoughtsTokenCount"]);
    let usage = usage["promptTokenCount"].is_u64().then(|| Usage {
        input: count(&usage["promptTokenCount"]),
        cache_read: count(&usage["cachedContentTokenCount"]),
        // It counts thoughts apart.
        output: count(&usage["candidatesTokenCount"]) + reasoning,
        reasoning,
        ..Usage::default()
    });
    let text = joined(items(&candidate["content"]["parts"]).filter(|part| part["thought"] != true), "text");
    (candidate.is_object() || !blocked.is_empty())
        .then(|| unless_refused(text, ending(&candidate["finishReason"]), blocked, usage))
}

fn ollama_chat(body: &Value) -> Option<Answer> {
    let (input, output) = (count(&body["prompt_eval_count"]), count(&body["eval_count"]));
    let usage = body["eval_count"].is_u64().then(|| Usage { input, output, ..Usage::default() });
    Some(Answer { text: body["message"]["content"].as_str()?.into(), ending: ending(&body["done_reason"]), usage })
}
