//! Parses a model's reply into patches to the state record, and actions.
//!
//! A model replies either with tool calls or with JSON in its text. `journalled_text` turns the first form into the
//! second, so `parse` has only one form to read. It repairs the mistakes that can mean only one thing.

mod find_json;
mod strict;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::find_json::Found;
use super::tools::{Tool, UpdateState};
use crate::common::units::split_quantity;
use crate::journal::{BranchId, Event, Rejection, TurnRules};
use crate::model::{Ending, ToolCall, Usage};
use crate::store::Blob;

const STATE_PATCH: &str = "state_patch";
/// The names under which models write a tool's arguments, when they do not write them beside its name.
const ARGUMENT_HOLDERS: [&str; 4] = ["arguments", "parameters", "input", "args"];
/// Tools' names in the agent programs that models are trained in, each with our name for the same tool.
const TOOL_ALIASES: [(&str, &str); 3] = [("bash", "shell"), ("write_file", "write"), ("edit_file", "edit")];
/// Other names that models give to arguments, each with our name.
const ARGUMENT_ALIASES: [(&str, &str); 8] = [
    ("cmd", "command"),
    ("file_path", "path"),
    ("file", "path"),
    ("contents", "content"),
    ("old_string", "old"),
    ("old_str", "old"),
    ("new_string", "new"),
    ("new_str", "new"),
];
/// The arguments that may need decoding, since servers that read tool calls from markup give every value as text.
const ARGUMENTS_THAT_ARE_NOT_TEXT: [&str; 5] = ["paths", "numbers", "replace_all", "continue_on_error", STATE_PATCH];

#[derive(Debug, Default, PartialEq)]
pub(super) struct ParsedReply {
    pub patches: Vec<Value>,
    /// Each action should be an object with `tool` and that tool's arguments. That is checked when the action runs.
    pub actions: Vec<Value>,
}

/// Why a reply changes nothing.
#[derive(Debug)]
pub(super) struct Rejected {
    pub kind: Rejection,
    /// What the model is told.
    pub reason: String,
}

/// Parses a reply's journalled text by the rules under which it was journalled.
pub(super) fn parse(text: &str, ending: Ending, rules: TurnRules) -> Result<ParsedReply, Rejected> {
    let (kind, reason) = match ending {
        Ending::Complete => {
            let parsed = if rules.parses_leniently() { parse_leniently(text) } else { strict::parse(text) };
            return parsed.map_err(|reason| Rejected { kind: Rejection::Syntax, reason });
        }
        Ending::CutOff => (
            Rejection::CutOff,
            "It was cut off at the limit on output. Think less, and use `edit` or several smaller writes.",
        ),
        Ending::Refused => (Rejection::Refusal, "It was a refusal. The work is only to improve a program."),
        Ending::Malformed => (Rejection::Syntax, "The server found that it did not fit the form of a reply."),
    };
    Err(Rejected { kind, reason: reason.into() })
}

/// The text that is journalled for a reply. Tool calls are written as a JSON reply, so that there is one form to read.
pub(super) fn journalled_text(text: String, calls: Vec<ToolCall>) -> String {
    if calls.is_empty() {
        return text;
    }
    let mut reply = Map::new();
    if !text.trim().is_empty() {
        reply.insert("reasoning".into(), text.into());
    }
    reply.insert("action".into(), calls.into_iter().map(action_of_call).collect());
    Value::Object(reply).to_string()
}

fn action_of_call(ToolCall { name, arguments }: ToolCall) -> Value {
    let Value::Object(arguments) = arguments else { return json!({"tool": name, "arguments": arguments}) };
    let mut action = Map::new();
    action.insert("tool".into(), name.into());
    action.extend(arguments.into_iter().filter(|(key, _)| key != "tool"));
    Value::Object(action)
}

/// The event that journals a reply of the tuner or of an outside program, for which no call to a model was made here.
pub(super) fn unbilled_event(branch: BranchId, text: Blob) -> Event {
    Event::Replied {
        branch,
        text,
        ending: Ending::Complete,
        usage: Usage::default(),
        reported_cost: None,
        rules: TurnRules::CURRENT,
        capped: None,
    }
}

/// A plain-text reply without the model's thinking, which some servers leave at its start.
pub(super) fn without_thoughts(reply: &str) -> &str {
    reply.split_once("</think>").map_or(reply, |(_, after)| after).trim()
}

/// Parses the last reply in a text. Earlier ones are drafts, and no draft runs in the place of a last one that is
/// broken.
///
/// A reply is one object with an `action` or a `state_patch`. It may also be a series of tool calls with no prose
/// between them, since a server may fail to take a model's calls out of its text.
fn parse_leniently(text: &str) -> Result<ParsedReply, String> {
    let mut last = Err("It held neither a tool call nor a JSON object with an action.".to_owned());
    let mut last_is_calls = false;
    let mut has_met_broken = false;
    for Found { object, text_before } in find_json::objects_in(text) {
        match object {
            Ok(call) if is_call(&call) => {
                let follows_prose = has_words(text_before);
                let is_in_sentence = has_words(text_before.rsplit('\n').next().unwrap_or_default());
                if last.is_ok() && !last_is_calls && is_in_sentence {
                    // The prose after a reply only mentions this call.
                    continue;
                }
                if has_met_broken && last.is_err() && !follows_prose {
                    // This call may depend on the broken one before it.
                    continue;
                }
                let continues_series = last_is_calls && !follows_prose;
                let mut parsed = if continues_series { last.unwrap_or_default() } else { ParsedReply::default() };
                parsed.add_actions(call.into());
                last = Ok(parsed);
                last_is_calls = true;
            }
            Ok(reply) if is_whole_reply(&reply) => {
                last = Ok(ParsedReply::of_object(reply));
                last_is_calls = false;
            }
            Ok(_) => {}
            Err(problem) => {
                last = Err(problem);
                last_is_calls = false;
                has_met_broken = true;
            }
        }
    }
    last
}

/// Whether a text has words besides tags such as `<tool_call>` and the marks of a fence.
fn has_words(text: &str) -> bool {
    let text = text.replace("```json", "");
    let mut outside_tags = text.split('<').map(|part| part.split_once('>').map_or(part, |(_, after)| after));
    outside_tags.any(|part| part.contains(char::is_alphabetic))
}

fn is_call(object: &Map<String, Value>) -> bool {
    let has_arguments = ARGUMENT_HOLDERS.iter().any(|key| object.contains_key(*key));
    object.get("tool").is_some_and(Value::is_string) || (object.contains_key("name") && has_arguments)
}

fn is_whole_reply(object: &Map<String, Value>) -> bool {
    ["action", "actions", STATE_PATCH].iter().any(|key| object.contains_key(*key))
}

/// Decodes a string that holds JSON. Any other value is returned as it is.
fn decoded(value: Value) -> Value {
    value.as_str().and_then(find_json::parse_whole).unwrap_or(value)
}

impl ParsedReply {
    fn of_object(mut reply: Map<String, Value>) -> Self {
        let mut parsed = Self::default();
        parsed.add_patch(reply.remove(STATE_PATCH));
        parsed.add_actions(reply.remove("action").or_else(|| reply.remove("actions")).unwrap_or_default());
        parsed
    }

    fn add_patch(&mut self, patch: Option<Value>) {
        let Some(patch) = patch.map(decoded) else { return };
        if !patch.is_null() && patch != "" {
            self.patches.push(patch);
        }
    }

    /// Adds a list of actions, or a single one.
    fn add_actions(&mut self, actions: Value) {
        let actions = match decoded(actions) {
            Value::Array(actions) => actions,
            Value::Null => Vec::new(),
            action => vec![action],
        };
        for action in actions {
            match decoded(action) {
                Value::Object(fields) => self.add_action(normalised(fields)),
                other => self.actions.push(other),
            }
        }
    }

    /// Adds an action, and any patch among its arguments. A call to `update_state` is only a patch.
    fn add_action(&mut self, mut action: Map<String, Value>) {
        let patch = UpdateState::deserialize(&action).ok().map(|arguments| arguments.state_patch);
        action.shift_remove(STATE_PATCH);
        if action.get("tool").is_none_or(|tool| tool != UpdateState::NAME) {
            self.add_patch(patch);
            self.actions.push(action.into());
            return;
        }
        action.shift_remove("tool");
        // A model may give the record's fields as the arguments themselves.
        self.add_patch(Some(patch.unwrap_or(action.into())));
    }
}

/// Rewrites an action to have `tool` and its arguments side by side, under our names.
fn normalised(mut action: Map<String, Value>) -> Map<String, Value> {
    flatten_arguments(&mut action);
    normalise_tool_name(&mut action);
    // The arguments of `update_state` may be fields of the state record, which must keep their names.
    if action.get("tool").is_none_or(|tool| tool != UpdateState::NAME) {
        normalise_arguments(&mut action);
    }
    action
}

/// Moves arguments that are nested under a key such as `arguments` up into the action.
fn flatten_arguments(action: &mut Map<String, Value>) {
    for holder in ARGUMENT_HOLDERS {
        match action.get(holder).cloned().map(decoded) {
            Some(Value::Object(arguments)) => {
                action.shift_remove(holder);
                action.extend(arguments);
            }
            Some(Value::Null) => {
                action.shift_remove(holder);
            }
            _ => {}
        }
    }
}

/// Puts our name for the tool first in the action, under the key `tool`.
fn normalise_tool_name(action: &mut Map<String, Value>) {
    let Some(Value::String(name)) = action.get("tool").or(action.get("name")) else { return };
    let name = name.trim().trim_start_matches("functions.").to_lowercase();
    let ours = TOOL_ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name.as_str(), |(_, ours)| ours);
    let had_tool_key = action.shift_insert(0, "tool".into(), ours.into()).is_some();
    if !had_tool_key {
        action.shift_remove("name");
    }
}

fn normalise_arguments(action: &mut Map<String, Value>) {
    for (alias, ours) in ARGUMENT_ALIASES {
        if !action.contains_key(ours)
            && let Some(value) = action.shift_remove(alias)
        {
            action.insert(ours.into(), value);
        }
    }
    // A model whose schema requires every field may write 0 for a time that it does not mean to set.
    if action.get("time").is_some_and(is_zero_time) {
        action.shift_remove("time");
    }
    for name in ARGUMENTS_THAT_ARE_NOT_TEXT {
        if let Some(value) = action.get_mut(name) {
            *value = decoded(value.take());
        }
    }
}

fn is_zero_time(time: &Value) -> bool {
    *time == 0 || time.as_str().and_then(split_quantity).is_some_and(|(count, _)| count == 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn actions(text: &str) -> Value {
        parse_leniently(text).unwrap_or_else(|problem| panic!("{text}: {problem}")).actions.into()
    }

    #[test]
    fn the_final_object_is_found_however_it_is_wrapped() {
        let object = r#"{"state_patch": {"plan": "</think> {"}, "action": {"tool": "submit"}}"#;
        let draft = r#"{"action": [{"tool": "shell", "command": "rm *"}]}"#;
        let expected =
            ParsedReply { patches: vec![json!({"plan": "</think> {"})], actions: vec![json!({"tool": "submit"})] };
        for text in [
            object.to_owned(),
            format!("```json\n{object}\n```"),
            format!("<think>or {draft}?</think>\n{object}\nDone."),
            format!("<thought>{draft}</thought>{object}"),
            format!("<think>{{\"action\": [{{\"tool\": \"sh… no.</think>{object}"),
            format!("First I thought of {draft}, but:\n{object}\nIt prints {{\"a\": 1}} and {{x}}."),
            format!("{object}\nNext turn I will send {{\"tool\": \"restore\"}}."),
            format!("I could use {{\"tool\": \"shell\"}}, but: {object}"),
        ] {
            assert_eq!(parse_leniently(&text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_draft_never_runs_in_place_of_a_final_object_that_is_broken_or_missing() {
        let draft = r#"{"action": [{"tool": "shell", "command": "rm *"}]}"#;
        for text in [
            format!(r#"{draft} No, better: {{"action": [{{"tool": "shell", "command": "echo "hi""}}]}}"#),
            format!(r#"{draft} No, better: {{"action": [{{"tool": "submit"}}, {{"tool": "write", "content": "ab"#),
            format!("<think>{draft}</think>I would rather not."),
        ] {
            assert!(parse_leniently(&text).is_err(), "{text}");
        }
    }

    #[test]
    fn slips_that_can_mean_only_one_thing_are_mended() {
        let expected = json!([{"tool": "shell", "command": "grep '\\d'\na"}]);
        for text in [
            r#"{"action": [{"tool": "shell", "command": "grep '\\d'\na",},],}"#,
            "{\"action\": [{\"tool\": \"shell\", \"command\": \"grep '\\d'\na\"}]}",
            r#"{"action": "[{\"tool\": \"shell\", \"command\": \"grep '\\\\d'\\na\"}]"}"#,
            r#"{"action": [{"tool": "shell", "command": "grep '\\d'\na", "time": "0s"}]}"#,
            r#"{"action": [{"tool": "Bash", "cmd": "grep '\\d'\na"}]}"#,
            r#"{"action": [{"tool": "shell", "arguments": "{\"command\": \"grep '\\d'\na\",}"}]}"#,
            r#"<tool_call>{"name": "shell", "arguments": {"command": "grep '\\d'\na"}}</tool_call>"#,
            r#"{action: [{tool: "shell", /* why */ "command": "grep '\\d'\na"}]}"#,
        ] {
            assert_eq!(actions(text), expected, "{text}");
        }
        assert_eq!(
            actions("{'action': [{'tool': 'submit', 'note': None}]}"),
            json!([{"tool": "submit", "note": null}])
        );
    }

    #[test]
    fn calls_in_the_text_run_together_only_if_no_prose_parts_them() {
        let [rm, ls] = ["rm a", "ls"].map(|command| json!({"tool": "shell", "command": command}));
        assert_eq!(actions(&format!("<tool_call>{rm}</tool_call>\n<tool_call>{ls}</tool_call>")), json!([rm, ls]));
        assert_eq!(actions(&format!("I could run {rm} but no. Final: {ls}")), json!([ls]));
        assert!(
            parse_leniently(&format!("<tool_call>{{\"tool\": \"a \"b\" c\"}}</tool_call><tool_call>{ls}</tool_call>"))
                .is_err()
        );
    }

    #[test]
    fn a_word_boundary_in_an_unescaped_pattern_is_no_backspace() {
        assert_eq!(actions(r#"{"action": ["\bx\d\n", "\b"]}"#), json!(["\\bx\\d\n", "\u{8}"]));
    }

    #[test]
    fn broken_json_is_quoted_where_it_breaks() {
        let problem = parse_leniently(r#"{"action": [{"tool": "shell", "command": "echo "hi""}]}"#).unwrap_err();
        assert!(problem.ends_with(r#""command": "echo "h`."#), "{problem}");
    }

    #[test]
    fn tool_calls_carry_patches_in_each_way_that_models_write_them() {
        let call = |name: &str, arguments| ToolCall { name: name.into(), arguments };
        let calls = vec![
            call("update_state", json!({"state_patch": {"plan": "a"}})),
            call("update_state", json!({"plan": "b"})),
            call("submit", json!({"state_patch": "{\"plan\": \"c\"}"})),
            call("submit", json!("")),
        ];
        let parsed = parse_leniently(&journalled_text("{\"action\": []}".into(), calls)).unwrap();
        assert_eq!(parsed.patches, ["a", "b", "c"].map(|plan| json!({"plan": plan})));
        assert_eq!(Vec::from_iter(parsed.actions.iter().map(|action| &action["tool"])), ["submit", "submit"]);
    }
}
