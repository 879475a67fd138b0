//! What each context keeps, as seen in the requests that a server receives.

use serde_json::json;

use crate::support::model::{Answer, Call, ModelServer, act, error, reply, shell, text};
use crate::support::{Folder, assert_has, assert_lacks};

fn numbered(call: &Call) -> Answer {
    if call.asks_for_summary() {
        return text(&format!("summary at {}", call.number));
    }
    let note = json!({"tool": "write", "path": "/scratch/note", "content": format!("turn {:04} {}", call.number, "x".repeat(100))});
    reply(json!({"plan": format!("plan {:04}", call.number)}), json!([note]))
}

fn calls_with(context: &str, turns: usize, script: fn(&Call) -> Answer) -> Vec<Call> {
    let server = ModelServer::start(script);
    let line = format!("run task --policy single --budget {turns}turns --context {context} {}", server.flags());
    assert_eq!(Folder::with_number_task().json(&line)["spent"]["turns"], turns);
    server.calls()
}

fn turns_shown(call: &Call) -> Vec<usize> {
    let number = |message: &str| message.split_once("\"turn ")?.1[..4].parse().ok();
    call.messages().into_iter().filter_map(number).collect()
}

#[test]
fn each_context_keeps_what_it_says_and_all_have_the_same_tools() {
    let expected =
        [("state", 0..0, true), ("history", 0..19, false), ("window", 11..19, false), ("state+history", 0..19, true)];
    let tools = |call: &Call| {
        let from_tools_on = call.system().split_once("`action` is a list").unwrap().1;
        let (tools, sandbox) = from_tools_on.split_once("# The sandbox").unwrap();
        [tools.split("# The state record").next().unwrap(), sandbox].concat()
    };
    let mut all_tools = Vec::new();
    for (context, turns, has_state) in expected {
        let last = calls_with(context, 20, numbered).pop().unwrap();
        assert_eq!(turns_shown(&last), Vec::from_iter(turns), "{context}");
        assert_eq!(
            [last.turn().contains("plan 0018"), last.system().contains("state_patch")],
            [has_state; 2],
            "{context}"
        );
        assert_has(last.turn(), "## answer");
        all_tools.push(tools(&last));
    }
    let calls = calls_with("summary", 20, numbered);
    assert_eq!(turns_shown(&calls[12]), Vec::from_iter(0..10));
    assert_eq!(turns_shown(&calls[19]), [10, 11, 13, 14, 15, 16, 17, 18]);
    assert_has(calls[19].messages()[1], "summary at 12");
    assert!(all_tools.iter().all(|other| *other == tools(&calls[0])));
}

#[test]
fn a_history_is_summarised_when_the_server_says_that_its_window_is_smaller() {
    let calls = calls_with("history", 40, |call| match call.messages().concat().len() {
        9000.. => error(400, "the request exceeds the available context size"),
        _ => numbered(call),
    });
    assert_eq!(calls.len(), 41);
    assert_has(calls[40].messages()[1], "summary at");
}

#[test]
fn huge_observations_leave_every_contexts_prompt_bounded() {
    for context in ["state", "history --context-window 20000", "window --context-window 20000"] {
        let calls = calls_with(context, 15, |_| act(json!([shell("python -c 'print(\"x\" * 1000000)'")])));
        assert!(calls.iter().all(|call| call.messages().concat().len() <= 45_000), "{context}");
        assert_lacks(calls[14].turn(), &"x".repeat(20_000));
    }
    Folder::new().cli("run circle-packing --context history").fails(2, "the tuner keeps only a state record");
}
