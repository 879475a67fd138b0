//! How replies under [`TurnRules::V1`](crate::journal::TurnRules::V1) are parsed. Their replays depend on this code,
//! so it must not change: the first object counts, and only raw line breaks are mended.

use serde_json::{Map, Value};

use super::ParsedReply;

/// Bounds the work, since each try at a `{` may read the whole text.
const MAX_STARTS_TRIED: usize = 64;
const KEYS: [&str; 4] = ["reasoning", "state_patch", "action", "actions"];

pub(super) fn parse(text: &str) -> Result<ParsedReply, String> {
    let mut object = find_object(after_thinking(text)).ok_or("It held no valid JSON object with an action.")?;
    let actions = match object.remove("action").or_else(|| object.remove("actions")) {
        Some(Value::Array(actions)) => actions,
        None | Some(Value::Null) => Vec::new(),
        Some(action) => vec![action],
    };
    Ok(ParsedReply { patches: Vec::from_iter(object.remove("state_patch")), actions })
}

/// The text after the model's thinking.
///
/// Some chat templates open the thought themselves, so only `</think>` need be there. Inside the object, that tag is
/// text.
fn after_thinking(text: &str) -> &str {
    let starts_with_object = text.trim_start().trim_start_matches("```json").trim_start().starts_with('{');
    match text.split_once("</think>") {
        Some((_, rest)) if !starts_with_object => rest,
        _ => text,
    }
}

/// The first valid JSON object that has one of a reply's keys.
fn find_object(text: &str) -> Option<Map<String, Value>> {
    let opens_with_key = |start: &usize| text[start + 1..].trim_start().starts_with('"');
    let starts = text.match_indices('{').map(|(start, _)| start).filter(opens_with_key).take(MAX_STARTS_TRIED);
    let object_at = |start: usize| -> Option<Map<String, Value>> {
        serde_json::Deserializer::from_str(&escape_line_breaks(&text[start..])).into_iter().next()?.ok()
    };
    starts.filter_map(object_at).find(|object| KEYS.iter().any(|key| object.contains_key(*key)))
}

/// Escapes the raw line breaks and tabs that models often leave inside strings, where they can mean only one thing.
fn escape_line_breaks(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    let mut in_string = false;
    let mut after_backslash = false;
    for c in json.chars() {
        match c {
            '\n' | '\r' | '\t' if in_string && !after_backslash => escaped.extend(c.escape_default()),
            _ => escaped.push(c),
        }
        if c == '"' && !after_backslash {
            in_string = !in_string;
        }
        after_backslash = c == '\\' && !after_backslash;
    }
    escaped
}
