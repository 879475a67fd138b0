//! How long an agent's commands may run. Sleeping uses up virtual time at once.

use serde_json::{Value, json};

use crate::support::model::{Call, ModelServer, act, shell};
use crate::support::{Folder, assert_has, assert_lacks};

fn timed(command: &str, time: &str) -> Value {
    json!({"tool": "shell", "command": command, "time": time})
}

/// The call that follows one action in a new run.
fn after(folder: &Folder, flags: &str, action: Value) -> Call {
    let server = ModelServer::playing(vec![act(action)]);
    folder.output(&format!("run task --policy single --budget 2turns {flags} {}", server.flags()));
    server.calls().remove(1)
}

#[test]
fn a_command_can_ask_for_ten_minutes_and_is_told_so_when_it_runs_out() {
    let (_, calls) = Folder::with_number_task().converse(vec![
        act(shell("sleep 30; echo late")),
        act(timed("sleep 590", "10min")),
        act(timed("sleep 1", "1h")),
        act(timed("sleep 610", "1h")),
        act(shell("timeout 1 sleep 5")),
    ]);
    assert_has(calls[0].system(), "The default is 20s, and the most is 600s.");
    assert_has(calls[0].observation(), "give it a larger `time`, up to 600s");
    assert_has(calls[1].observation(), "done\n[exit code 0, after 590.");
    assert_has(calls[2].observation(), "done\n[Its `time` was lowered to 600s");
    assert_has(calls[3].observation(), "No command can have more than 600s");
    assert_lacks(calls[4].observation(), "600s");
}

#[test]
fn the_flag_wins_over_the_settings_file_and_that_over_the_task() {
    let folder = Folder::with_number_task();
    folder.append("task/task.toml", "[agent]\ncommand_time = '1 h'\n");
    assert_has(after(&folder, "", timed("sleep 3000", "1h")).observation(), "exit code 0");
    folder.write("forkflush.toml", "command_time = '2min'");
    assert_has(after(&folder, "", timed("sleep 3000", "1h")).observation(), "more than 120s");
    let call = after(&folder, "--command-time 3s", shell("sleep 5"));
    assert_has(call.system(), "The default is 3s, and the most is 3s.");
    assert_has(call.observation(), "more than 3s");
}

#[test]
fn a_command_can_still_run_a_case_that_takes_longer_than_ten_minutes() {
    let folder = Folder::with_number_task();
    folder.append("task/task.toml", "[limits]\ntime = '15min'\n");
    assert_has(after(&folder, "", shell("sleep 1000")).observation(), "exit code 0");
}

#[test]
fn a_time_without_a_unit_is_refused_with_its_place() {
    let folder = Folder::with_number_task();
    folder.cli("run task --command-time 0s").fails(2, "must be above 0");
    folder.append("task/task.toml", "[agent]\ncommand_time = 600\n");
    folder.cli("run task").fails(2, "task/task.toml, line 8: `600` is not a time; write it like");
}

#[test]
fn a_stored_run_that_states_no_time_resumes_and_replays_with_twelve_times_the_default() {
    let folder = Folder::with_number_task();
    let server = ModelServer::start(|_| act(timed("sleep 200; echo > early; sleep 100; echo > late", "1h")));
    folder.output(&format!("run task --policy single --budget 1turns --command-time 4min {}", server.flags()));
    assert_eq!(folder.rewrite_journals(&[(r#""command_time":"240s","#, "")]), 1);
    folder.output("resume last --budget +2turns");
    let call = server.calls().remove(2);
    assert_has(call.system(), "the most is 240s");
    assert_has(call.observation(), "time limit of 240s");
    assert_lacks(call.observation(), "No command can");
    assert_has(&folder.output("replay last"), "every snapshot");
}

#[test]
fn a_comparison_treats_its_runs_alike_and_the_flag_makes_it_another() {
    let (folder, server) = (Folder::with_number_task(), ModelServer::start(|_| act(shell("true"))));
    let arms = "--policy single --context state --context window --budget 1turns";
    let line = format!("compare task {arms} {}", server.flags());
    folder.output(&format!("{line} --seeds 1"));
    assert_eq!(folder.rewrite_journals(&[(r#""command_time":"600s","#, "")]), 2);
    folder.cli(&format!("{line} --seeds 2")).fails(0, "2 of 4 runs to do");
    assert_has(server.calls()[3].system(), "the most is 240s");
    folder.cli(&format!("{line} --seeds 1 --command-time 1min")).fails(0, "2 of 2 runs to do");
    assert_has(server.calls()[5].system(), "the most is 60s");
}
