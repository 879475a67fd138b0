//! Tool calls and JSON replies, and the ways in which servers and models bend each.

use serde_json::{Value, json};

use crate::support::model::{ModelServer, act, submit, text, tool_calls, write};
use crate::support::{Folder, Ran, assert_has, assert_lacks};

fn answering(number: u32) -> String {
    json!({"action": [write("answer", number), submit()]}).to_string()
}

#[test]
fn named_providers_are_offered_tools_and_other_servers_a_schema() {
    for (flags, offers_tools) in [
        ("openai/m", true),
        ("ollama/m", true),
        ("m", false),
        ("m --reply-form Tools", true),
        ("openai/m --reply-form JSON", false),
    ] {
        let server = ModelServer::playing(Vec::new());
        let line = format!("run task --policy single --budget 1turns {}", server.flags().replace("scripted", flags));
        Folder::with_number_task().json(&line);
        let call = &server.calls()[0];
        assert_eq!(
            (call.offers_tools(), call.body["response_format"].is_null()),
            (offers_tools, offers_tools),
            "{flags}"
        );
        assert_eq!(call.system().contains("Reply with tool calls"), offers_tools);
    }
}

#[test]
fn either_form_is_understood_whichever_was_asked_for_and_a_turn_is_one_request() {
    for form in ["tools", "json"] {
        let server = ModelServer::playing(vec![
            tool_calls(&[
                ("write", json!({"path": "answer", "content": "1"})),
                ("update_state", json!({"state_patch": {"plan": "first"}})),
                ("submit", json!({})),
            ]),
            text(&answering(2)),
            tool_calls(&[("shell", json!({"command": "echo $((6 * 7))", "state_patch": {"plan": "second"}}))]),
            tool_calls(&[("update_state", json!({"state_patch": {"findings": ["f"]}}))]),
        ]);
        let folder = Folder::with_number_task();
        let run =
            folder.json(&format!("run task --policy single --budget 5turns --reply-form {form} {}", server.flags()));
        let calls = server.calls();
        assert_eq!([&run["best"]["score"], &run["spent"]["wasted_turns"]], [2.0, 0.0]);
        assert_eq!([&calls[1].state()["plan"], &calls[3].state()["plan"]], ["first", "second"]);
        assert_has(calls[4].observation(), "\n42\n");
        assert!(calls.iter().all(|call| call.messages().len() == 2));
        assert_eq!(folder.json("replay last")["confirmed"], true);
    }
}

#[test]
fn a_tools_schema_and_its_words_in_a_prompt_agree() {
    let first_call = |form: &str| {
        let server = ModelServer::playing(Vec::new());
        Folder::with_number_task()
            .json(&format!("run task --policy single --budget 1turns --reply-form {form} {}", server.flags()));
        server.calls().remove(0)
    };
    let (native, in_json) = (first_call("tools"), first_call("json"));
    let tools = Vec::from_iter(native.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]));
    let names = Vec::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap()));
    assert_eq!(names, ["shell", "write", "edit", "python", "submit", "restore", "retry", "update_state"]);
    let actions = &in_json.body["response_format"]["json_schema"]["schema"]["properties"]["action"]["items"]["anyOf"];
    for (tool, action) in tools.iter().zip(actions.as_array().unwrap()) {
        assert_has(in_json.system(), tool["description"].as_str().unwrap());
        assert_eq!(action["properties"]["tool"]["enum"], json!([tool["name"]]));
    }
    assert_eq!(
        tools[0]["parameters"],
        json!({
            "type": "object",
            "properties": {
                "command": {"type": "string"},
                "time": {"type": "string", "description": "The limit, such as 30s. The default is 20s, and the most is 600s."},
                "continue_on_error": {"type": "boolean"},
                "state_patch": {"type": "object"},
            },
            "required": ["command"],
            "additionalProperties": false,
        })
    );
}

#[test]
fn an_answer_that_is_only_in_the_reasoning_is_used_unless_it_was_cut_off() {
    let in_reasoning = |key: &str, number, reason: &str| {
        let mut answer = text("");
        answer.body["choices"][0] =
            json!({"message": {"content": null, key: answering(number)}, "finish_reason": reason});
        answer
    };
    let (run, calls) = Folder::with_number_task().converse(vec![
        in_reasoning("reasoning_content", 1, "stop"),
        in_reasoning("reasoning", 2, "stop"),
        in_reasoning("reasoning", 3, "length"),
    ]);
    assert_has(calls[0].observation(), "scored 1");
    assert_eq!(run["best"]["score"], 2.0);
}

#[test]
fn the_final_object_runs_and_its_slips_are_mended_without_changing_what_it_writes() {
    let (run, calls) = Folder::with_number_task().converse(vec![
        text(&format!("<thought>{}</thought> Or {}? No: {}", answering(91), answering(92), answering(1))),
        text("{\"action\": [{\"tool\": \"write\", \"path\": \"NOTES.md\", \"content\": \"\\d+\nx\",},],}"),
        act(json!([write("answer", 2), submit()]).to_string().into()),
        text(answering(93).trim_end_matches(['}', ']'])),
    ]);
    assert_has(calls[1].turn(), "1|\\d+\n2|x\n");
    assert_eq!([&run["best"]["score"], &run["rejected"]["syntax"]], [2.0, 1.0]);
    assert_has(calls[3].observation(), r#""content":"93""#);
}

#[test]
fn a_reply_that_failed_the_servers_schema_check_is_not_acted_on() {
    let mut failed = act(json!([write("answer", 9), submit()]));
    failed.body["choices"][0]["native_finish_reason"] = "schema_enforcement_failed".into();
    let (run, _) = Folder::with_number_task().converse(vec![failed]);
    assert_eq!([&run["best"]["score"], &run["rejected"]["syntax"]], [0.0, 1.0]);
}

#[test]
fn a_call_whose_arguments_cannot_be_read_fails_alone() {
    let mut answer = tool_calls(&[
        ("write", json!({"path": "answer", "content": "5"})),
        ("submit", Value::Null),
        ("shell", Value::Null),
    ]);
    let calls = &mut answer.body["choices"][0]["message"]["tool_calls"];
    calls[1]["function"]["arguments"] = "".into();
    calls[2]["function"]["arguments"] = r#"{"command": "rm "#.into();
    let (run, calls) = Folder::with_number_task().converse(vec![answer]);
    assert_eq!(run["best"]["score"], 5.0);
    assert_has(calls[0].observation(), "3. shell: failed\nIts arguments are not a JSON object.");
}

#[test]
fn text_that_equals_a_short_key_is_left_alone() {
    let server = ModelServer::playing(vec![act(json!([write("NOTES.md", "check(password)")]))]);
    let folder = Folder::with_number_task();
    let mut command = folder.command(&format!("run task --policy single --budget 2turns {}", server.flags()));
    Ran::of(command.env("FORKFLUSH_API_KEY", "password"), b"").expect(0);
    assert_has(server.calls()[1].turn(), "check(password)");
    assert_lacks(server.calls()[1].turn(), "[key]");
}
