//! Finds the JSON object in what a model wrote.

use serde_json::{Map, Value};

use super::Rejected;
use crate::journal::Rejection;
use crate::model::Ending;

/// Each try may read the whole text.
const MAX_STARTS_TRIED: usize = 64;
const KEYS: [&str; 4] = ["reasoning", "state_patch", "action", "actions"];

#[derive(Debug, PartialEq)]
pub(super) struct Parsed {
    pub patch: Value,
    pub actions: Vec<Value>,
}

pub(super) fn parse(text: &str, ending: Ending) -> Result<Parsed, Rejected> {
    let rejected = |kind, reason: &str| Err(Rejected { kind, reason: reason.into() });
    let mut object = match ending {
        Ending::CutOff => {
            let reason = "It was cut off at the limit on output. Think less, and use `edit` or several smaller writes.";
            return rejected(Rejection::CutOff, reason);
        }
        Ending::Refused => {
            return rejected(Rejection::Refusal, "It was a refusal. The work is only to improve a program.");
        }
        Ending::Complete => {
            find_object(after_thinking(text)).map_err(|reason| Rejected { kind: Rejection::Syntax, reason })?
        }
    };
    let actions = match object.remove("action").or_else(|| object.remove("actions")) {
        Some(Value::Array(actions)) => actions,
        None | Some(Value::Null) => Vec::new(),
        Some(action) => vec![action],
    };
    Ok(Parsed { patch: object.remove("state_patch").unwrap_or_default(), actions })
}

/// Some chat templates open the thought themselves, so only its end need be there. Inside the object it is just text.
fn after_thinking(text: &str) -> &str {
    let starts_with_object = text.trim_start().trim_start_matches("```json").trim_start().starts_with('{');
    text.split_once("</think>").filter(|_| !starts_with_object).map_or(text, |(_, rest)| rest)
}

fn find_object(text: &str) -> Result<Map<String, Value>, String> {
    let opens_with_key = |start: &usize| text[start + 1..].trim_start().starts_with('"');
    let mut first_error = None;
    for start in text.match_indices('{').map(|(start, _)| start).filter(opens_with_key).take(MAX_STARTS_TRIED) {
        let candidate = escape_line_breaks(&text[start..]);
        match serde_json::Deserializer::from_str(&candidate).into_iter::<Map<String, Value>>().next() {
            Some(Ok(object)) if KEYS.iter().any(|key| object.contains_key(*key)) => return Ok(object),
            Some(Err(error)) => drop(first_error.get_or_insert_with(|| explain(&candidate, &error))),
            _ => {}
        }
    }
    Err(first_error.unwrap_or_else(|| r#"It held no JSON object with "state_patch" and "action"."#.into()))
}

/// The model cannot see its reply again, so a position would tell it nothing.
fn explain(json: &str, error: &serde_json::Error) -> String {
    let line = json.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let end = line.ceil_char_boundary(error.column().min(line.len()));
    let message = error.to_string();
    let cause = message.split(" at line").next().unwrap_or_default();
    format!(
        "It was not valid JSON: {cause}, at the end of `{}`.",
        &line[line.floor_char_boundary(end.saturating_sub(80))..end]
    )
}

/// Models often leave line breaks and tabs raw inside strings, where they can mean only one thing.
fn escape_line_breaks(json: &str) -> String {
    let (mut escaped, mut in_string, mut after_backslash) = (String::with_capacity(json.len()), false, false);
    for c in json.chars() {
        match c {
            '\n' | '\r' | '\t' if in_string && !after_backslash => escaped.extend(c.escape_default()),
            _ => escaped.push(c),
        }
        in_string ^= c == '"' && !after_backslash;
        after_backslash = c == '\\' && !after_backslash;
    }
    escaped
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_object_is_found_however_it_is_wrapped() {
        let object = r#"{"state_patch": {"plan": "</think> {"}, "action": {"tool": "submit"}}"#;
        let expected = Parsed { patch: json!({"plan": "</think> {"}), actions: vec![json!({"tool": "submit"})] };
        for text in [
            object.to_owned(),
            format!("```json\n{object}\n```"),
            format!("<think>or {{\"action\": []}}?</think>\n{object}\nDone."),
        ] {
            assert_eq!(parse(&text, Ending::Complete).unwrap(), expected, "{text}");
        }
        let after_prose = "I use {\"a\": 1} and {x}. {\"action\": [\"two\nlines\"]}";
        assert_eq!(parse(after_prose, Ending::Complete).unwrap().actions, ["two\nlines"]);
    }

    #[test]
    fn broken_json_is_quoted_where_it_breaks() {
        let rejected =
            parse(r#"{"action": [{"tool": "shell", "command": "echo "hi""}]}"#, Ending::Complete).unwrap_err();
        assert!(rejected.reason.ends_with(r#""command": "echo "h`."#), "{rejected:?}");
    }
}
