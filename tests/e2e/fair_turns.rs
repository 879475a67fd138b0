//! A model without memory is shown all that it needs, and a slip does not cost it the turn's work.

use serde_json::{Value, json};

use crate::support::model::{ModelServer, act, busywork, reply, shell, submit, text, write};
use crate::support::{Folder, assert_has, assert_lacks};

const HELD: &str = "# Actions that failed or did not run";

fn edit(old: &str, new: &str) -> Value {
    json!({"tool": "edit", "path": "NOTES.md", "old": old, "new": new})
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    text.split_once(before).unwrap().1.split_once(after).unwrap().0
}

#[test]
fn failed_and_skipped_actions_are_shown_in_full_and_run_again_by_number() {
    let long = "b".repeat(3000);
    let (run, calls) = Folder::with_number_task().converse(vec![
        act(json!([write("NOTES.md", "a x"), edit("typo", "y"), edit("a", &long), write("answer", 6), submit()])),
        act(json!([shell("grep zebra NOTES.md")])),
        text("Hmm."),
        act(json!([edit("x", "y"), {"tool": "retry"}])),
        act(json!([{"tool": "retry", "numbers": [3]}])),
    ]);
    let held = calls[0].turn().split_once(HELD).unwrap().1;
    assert_has(held, &format!("2. failed: {}\n3. skipped: {}", edit("typo", "y"), edit("a", &long)));
    assert_has(calls[3].turn(), &format!("1|{long} y\n"));
    assert_lacks(calls[3].turn(), HELD);
    assert_eq!(run["best"]["score"], 6.0);
    assert_has(calls[4].observation(), "It must name actions that are listed");
}

#[test]
fn actions_wait_for_a_mended_patch_and_then_run_once() {
    let count = shell("echo $(($(cat answer) + 1)) > answer");
    let refused = || reply(json!({"plans": "x"}), json!([count, submit()]));
    let (run, calls) = Folder::with_number_task().converse(vec![
        refused(),
        reply(json!({"plan": "x"}), json!([])),
        refused(),
        reply(json!({"plan": "y"}), json!([count, submit()])),
        refused(),
        act(json!([{"tool": "retry"}])),
    ]);
    assert_has(calls[0].turn(), &format!("1. waiting: {count}"));
    assert_has(calls[1].observation(), "Submission 1 scored 1");
    assert_eq!(run["best"]["score"], 3.0);
}

#[test]
fn a_second_slip_does_not_cost_the_work_that_the_first_held_up() {
    let (run, calls) = Folder::with_number_task().converse(vec![
        act(json!([write("NOTES.md", "a"), edit("typo", "y"), write("answer", 6), submit()])),
        act(json!([edit("another typo", "y")])),
        reply(json!({"plans": "x"}), json!([edit("a", "y")])),
        act(json!([{"tool": "retry"}])),
        reply(json!({"plans": "x"}), json!([write("answer", 7), submit()])),
        act(json!([write("NOTES.md", "b"), submit()])),
    ]);
    assert_has(calls[1].turn(), &format!("4. skipped: {}\n5. failed: {}", submit(), edit("another typo", "y")));
    assert_has(calls[3].observation(), "1. edit NOTES.md: done\nAt line 1.\n2. write answer: done");
    assert_eq!(run["best"]["score"], 7.0);
}

#[test]
fn a_list_with_only_its_new_entry_is_added_and_the_submission_stands() {
    let (run, calls) = Folder::with_number_task().converse(vec![
        reply(json!({"findings": ["old"]}), json!([])),
        reply(json!({"findings": ["new"]}), json!([write("answer", 4), submit()])),
    ]);
    assert_eq!((&calls[1].state()["findings"], &run["best"]["score"]), (&json!(["old", "new"]), &json!(4.0)));
    assert_has(calls[1].observation(), "added to what /findings had");
}

#[test]
fn an_edit_replaces_all_overlooks_spacing_or_shows_the_nearest_lines() {
    let (_, calls) = Folder::with_number_task().converse(vec![
        act(json!([
            write("NOTES.md", "if a:\n    b(x) \n    c(x)\n"),
            {"tool": "edit", "path": "NOTES.md", "old": "x", "new": "y", "replace_all": true},
            edit("b(y)\nc(y)", "d(y)\ne(y)"),
        ])),
        act(json!([edit("    e(z)", "")])),
    ]);
    assert_has(calls[0].turn(), "1|if a:\n2|    d(y)\n3|    e(y)\n```");
    assert_has(calls[1].observation(), "The nearest lines are:\n2|    d(y)\n3|    e(y)");
}

#[test]
fn a_command_is_shown_as_it_was_run_and_may_be_marked_to_go_on() {
    let script = format!("cat <<EOF | diff - answer\n{}\nEOF", "line\n".repeat(100));
    let compare = json!({"tool": "shell", "command": script, "continue_on_error": true});
    let (run, calls) = Folder::with_number_task().converse(vec![act(json!([write("answer", 3), compare, submit()]))]);
    assert_has(calls[0].observation(), &format!("2. shell {script}: failed"));
    assert_has(calls[0].system(), "exits with any code but 0");
    assert_eq!(run["best"]["score"], 3.0);
}

#[test]
fn a_long_output_has_its_true_size_and_a_file_that_holds_it() {
    let server = ModelServer::start(|call| match call.number {
        0 => act(json!([shell("seq 1 100000")])),
        1 => act(json!([shell(&format!("wc -c < {}", between(call.observation(), "All of it is in ", ".]")))])),
        _ => busywork(),
    });
    let folder = Folder::with_number_task();
    folder.json(&format!("run task --policy single --budget 3turns {}", server.flags()));
    let calls = server.calls();
    assert_has(calls[1].observation(), "The output has 588895 bytes.");
    assert!(between(calls[1].observation(), "[… ", " bytes cut").parse::<u32>().unwrap() > 570_000);
    assert_has(calls[2].observation(), "done\n588895\n");
    assert_eq!(folder.json("replay last")["confirmed"], true);
}

#[test]
fn the_advice_on_a_file_that_is_cut_can_be_followed() {
    let counting = |separator: &str| Vec::from_iter((0..30_000).map(|number| number.to_string())).join(separator);
    let server = ModelServer::start(move |call| match call.number {
        0 => reply(
            json!({"active_files": ["c.txt"]}),
            json!([write("c.txt", counting(",")), write("lines", counting("\n"))]),
        ),
        1 => reply(json!({"active_files": ["lines"]}), json!([shell(between(call.turn(), "To read on, run `", "`"))])),
        2 => reply(json!({"active_files": [between(call.turn(), "the rest, make `", "`")]}), json!([])),
        _ => busywork(),
    });
    Folder::with_number_task().json(&format!("run task --policy single --budget 4turns {}", server.flags()));
    let calls = server.calls();
    let (start, rest) = (between(calls[1].turn(), "```\n1|", "\n"), between(calls[2].observation(), "done\n", "\n"));
    assert!(rest.len() > 1000 && counting(",").starts_with(&format!("{start}{rest}")));
    let last_shown = between(calls[2].turn(), "```\n", "\n```").rsplit_once('|').unwrap().1.parse::<u32>().unwrap();
    assert_has(calls[3].turn(), &format!("```\n{}|{}\n", last_shown + 2, last_shown + 1));
}

#[test]
fn the_first_prompt_has_small_samples_and_says_how_the_work_is_run() {
    let folder = Folder::with_tunable_task();
    folder.write("task/cases/sample/small.in", "3 4\n");
    folder.write("task/cases/sample/large.in", "7\n".repeat(5000));
    folder.write("task/cases/scored/a.in", "a hidden input\n");
    let (_, calls) = folder.converse(vec![busywork()]);
    for part in [
        "## /task/cases/small.in\n```\n3 4\n```",
        "## The start of /task/cases/large.in\n```\n7\n7\n7\n```",
        "It runs the samples too",
        "more than 8192 tokens",
        "about a native second of C++",
        "`tune: 1..9`",
    ] {
        assert_has(calls[0].system(), part);
    }
    assert_lacks(calls[0].system(), "hidden input");
}

#[test]
fn the_best_scores_by_case_and_new_notes_stay_in_sight() {
    let folder = Folder::with_number_task();
    ["a", "b"].iter().for_each(|case| folder.write(&format!("task/cases/scored/{case}.in"), case));
    let (_, calls) = folder.converse(vec![
        act(json!([write("answer", 8), submit(), write("NOTES.md", "eight works")])),
        act(json!([write("answer", 2), submit()])),
    ]);
    assert_has(calls[1].turn(), "Its scores by case: a 8, b 8");
    assert_has(calls[1].turn(), "## NOTES.md\n```\n1|eight works\n```");
}

#[test]
fn a_branch_is_told_of_its_turns_and_siblings_only_if_the_policy_says_so() {
    let folder = Folder::with_number_task();
    folder.write("told.toml", "branches = 3\nfork_points = [0.0]\nbranch_share = 0.25\ntell_branches = true");
    let turns_with = |policy: &str| {
        let server = ModelServer::playing(Vec::new());
        folder.json(&format!("run task --policy {policy} --budget 52turns {}", server.flags()));
        Vec::from_iter(server.calls().iter().map(|call| call.turn().to_owned()))
    };
    let told = turns_with("told.toml");
    assert_has(
        &told[0],
        "working from the same files: 2. Only the best one goes on.\nTurns left, this one included: 13.",
    );
    assert_has(&told[51], "# Your branch\n\nTurns left, this one included: 1.");
    turns_with("fork-and-flush").iter().for_each(|turn| assert_lacks(turn, "# Your branch"));
}
