//! `--prompt-cap`, as seen in the requests that a server receives.

use serde_json::json;

use crate::environments::storekeeper;
use crate::support::model::{Answer, Call, ModelServer, act, busywork, reply, shell, text, write};
use crate::support::{Folder, assert_has, assert_lacks};

const CONTEXTS: [&str; 5] = ["state", "history", "summary", "window", "state+history"];

/// Stands for a tokenizer that makes more tokens than the program expects: one of each word and of each digit.
fn tokens_of(call: &Call) -> u64 {
    let count = |message: &str| {
        let words = message.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).count();
        let marks = message.chars().filter(char::is_ascii_punctuation).count();
        10 + words + marks / 2 + message.chars().filter(char::is_ascii_digit).count()
    };
    call.messages().into_iter().map(count).sum::<usize>() as u64
}

fn counting(script: fn(&Call) -> Answer) -> ModelServer {
    ModelServer::start(move |call| {
        let mut answer = if call.asks_for_summary() { text(&"I have been busy. ".repeat(400)) } else { script(call) };
        answer.body["usage"]["prompt_tokens"] = tokens_of(call).into();
        answer
    })
}

#[test]
fn every_context_fills_the_papers_size_by_the_servers_count_and_a_record_still_knows_every_shelf() {
    for context in CONTEXTS {
        let (folder, server) = (Folder::new(), counting(storekeeper));
        let line = format!("run warehouse:length=40 --policy single --context {context} --prompt-cap 1800");
        let run = folder.json(&format!("{line} {}", server.flags()));
        let calls = server.calls();
        let largest = calls.iter().map(tokens_of).max().unwrap();
        assert_eq!((&run["prompt_cap"], &run["largest_prompt"]), (&json!(1800), &json!(largest)));
        assert!(largest <= 1850, "{context}: {largest}");
        assert!(largest > 1600 || context == "state", "{context}: {largest}");
        assert_eq!(calls.iter().any(Call::asks_for_summary), !["state", "window"].contains(&context), "{context}");
        if context.starts_with("state") {
            assert_eq!(run["best"]["score"], 1.0, "{context}");
        }
    }
}

#[test]
fn large_files_outputs_and_replies_are_cut_but_no_turn_is_dropped_unsummarised() {
    for context in CONTEXTS {
        let server = counting(|call| {
            let words = "many words\n".repeat(1500);
            act(json!([write("NOTES.md", format!("turn {}\n{words}", call.number)), shell("cat NOTES.md")]))
        });
        let line = format!("run task --policy single --budget 5turns --context {context} --prompt-cap 4000");
        Folder::with_number_task().json(&format!("{line} {}", server.flags()));
        let calls = server.calls();
        let largest = calls.iter().map(tokens_of).max().unwrap();
        assert!((3000..=4000).contains(&largest), "{context}: {largest}");
        if context == "history" {
            assert!(calls[1].asks_for_summary());
            assert_has(calls[1].messages()[2], "turn 0");
        }
    }
}

#[test]
fn a_cap_without_room_is_refused_before_any_call_with_the_least_that_will_do() {
    let (folder, server) = (Folder::with_number_task(), ModelServer::start(|_| busywork()));
    let run = |cap: u64| {
        folder.cli(&format!("run task --policy single --budget 1turns --prompt-cap {cap} {}", server.flags()))
    };
    let refusal = run(500).fails(2, "--prompt-cap 500 is too small").stderr;
    let least: u64 = refusal.split_whitespace().last().unwrap().parse().unwrap();
    run(least - 1).fails(2, "is too small");
    assert!(server.calls().is_empty());
    run(least).expect(0);
    for unclear in ["4,000", "0", "1.5"] {
        folder.cli(&format!("run task --prompt-cap {unclear}")).fails(2, "such as 1800 or 4k");
    }
    folder.cli("run circle-packing --prompt-cap 5000").fails(2, "this run writes none");
}

#[test]
fn a_patch_that_would_outgrow_the_prompt_is_refused_and_the_record_is_shown_whole() {
    let (fitting, too_long) = ("kept ".repeat(300), "lost ".repeat(1200));
    let wait = || json!({"tool": "act", "command": "wait"});
    let notes = [&fitting, &too_long, &String::new()];
    let server = ModelServer::playing(notes.map(|notes| reply(json!({"notes": notes}), wait())).into());
    let folder = Folder::new();
    let line = "run warehouse:noise=150 --policy single --budget 3turns --prompt-cap 1800";
    assert_eq!(folder.json(&format!("{line} {}", server.flags()))["rejected"]["schema"], 1);
    let last = server.calls().pop().unwrap();
    assert_eq!(last.state()["notes"], fitting);
    assert_has(last.observation(), "and the prompt has room for");
    assert_has(last.observation(), "bytes cut");
    assert_eq!(folder.json("replay last")["confirmed"], true);
}

#[test]
fn a_resumed_run_keeps_its_cap_and_what_it_has_learnt_of_the_servers_count() {
    let prompts_with = |first_turns: u32| {
        let (folder, server) = (Folder::new(), counting(storekeeper));
        folder.write("forkflush.toml", "prompt-cap = '1.5K tokens'");
        folder.output(&format!(
            "run warehouse --policy single --context window --budget {first_turns}turns {}",
            server.flags()
        ));
        folder.write("forkflush.toml", "prompt-cap = 9000");
        if first_turns < 20 {
            folder.output("resume last --budget 20turns");
        }
        assert_has(&folder.output("show last"), "capped at 1500 tokens");
        Vec::from_iter(server.calls().iter().map(|call| call.messages().concat()))
    };
    let prompts = prompts_with(20);
    assert_lacks(&prompts[19], "The warehouse is empty");
    assert_eq!(prompts_with(15), prompts);
}

#[test]
fn a_comparison_states_its_cap_is_stored_under_it_and_warns_where_it_did_not_hold() {
    let server = ModelServer::start(|call| {
        let mut answer = storekeeper(call);
        answer.body["usage"]["prompt_tokens"] = 2500.into();
        answer
    });
    let arms = "--policy single --context state --context window --seeds 1 --budget 2turns";
    let (folder, line) = (Folder::new(), format!("compare warehouse {arms} {}", server.flags()));
    let ran = folder.cli(&format!("{line} --prompt-cap 1800")).fails(0, "2 of 2 prompts were over the cap of 1800");
    assert_has(&ran.stdout, "with prompts capped at 1800 tokens");
    assert_eq!(
        folder.cli(&format!("{line} --prompt-cap 1800 --json")).fails(0, "0 of 2 runs").json()["prompt_cap"],
        1800
    );
    folder.cli(&format!("{line} --prompt-cap 1900 --dry-run")).fails(0, "2 of 2 runs");
    folder.cli(&format!("{line} --dry-run")).fails(0, "2 of 2 runs");
}
