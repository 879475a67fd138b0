//! The agent's `python` tool.

use serde_json::json;

use crate::support::model::{Call, ModelServer, act, python, shell, submit, write};
use crate::support::{Folder, assert_has, assert_lacks};

fn variables(call: &Call) -> Option<&str> {
    call.turn().lines().find_map(|line| line.strip_prefix("Variables in `python`: "))
}

#[test]
fn variables_last_are_listed_and_are_hidden_from_scoring() {
    let folder = Folder::with_number_task();
    folder.write("task/task.toml", folder.read("task/task.toml").replace("cat answer", "python solve.py"));
    folder.write("task/start/solve.py", "print(globals().get('n', 3))");
    let define = "import time\nn = 41; list = len = [0] * 500; _own = 1\ndef step(by): ...\n\
                  class Slow:\n  def __repr__(self): time.sleep(99)\nslow = Slow()";
    let (run, calls) = folder.converse(vec![
        act(json!([python(define), write("/scratch/note", "shared"), submit()])),
        act(json!([python("n + 1, open('/scratch/note').read()")])),
        act(json!([{"tool": "python", "code": "n = 0; time.sleep(5)", "time": "1s"}])),
        act(json!([{"tool": "python", "command": "n"}])),
    ]);
    let listed = "time: module; n = 41; list: list of 500; len: list of 500; step(by); Slow: class; slow: Slow";
    assert_eq!(Vec::from_iter(calls.iter().map(variables)), [Some(listed); 4]);
    assert_has(calls[0].observation(), "scored 3");
    assert_has(calls[1].observation(), "1. python n + 1, open('/scratch/note').read(): done\n(42, 'shared')\n");
    assert_has(calls[2].observation(), "as they were before this call");
    assert_has(calls[3].observation(), "done\n41\n");
    assert_eq!(run["spent"]["wasted_turns"], 0);
}

#[test]
fn the_same_code_is_a_repetition_only_if_nothing_new_comes_of_it() {
    let codes =
        ["xs = [0]", "xs[0] += 1; xs", "xs[0] += 1; xs", "xs.append(0)", "xs.append(0)", "xs", "xs", "1/0", "1/0"];
    let (_, calls) = Folder::with_number_task().converse(codes.map(|code| act(python(code))).into());
    let wasted = (0..codes.len()).filter(|turn| calls[*turn].observation().contains("this turn was wasted"));
    assert_eq!(Vec::from_iter(wasted), [6, 8]);
}

#[test]
fn variables_survive_gc_a_resume_and_a_pack_and_the_run_replays() {
    let folder = Folder::with_number_task();
    let server = ModelServer::playing(vec![
        act(python("import random; n = random.randrange(10, 10**6)")),
        act(json!([python("print(n, file=open('answer', 'w'), flush=True)"), submit()])),
    ]);
    folder.json(&format!("run task --policy single --budget 1turns {}", server.flags()));
    folder.output("gc");
    let run = folder.json("resume last --budget +1turns");
    let listed = format!("random: module; n = {}", run["best"]["score"].as_f64().unwrap());
    assert_eq!(variables(&server.calls()[1]), Some(listed.as_str()));
    folder.output("pack last --out run.pack");
    folder.output("unpack run.pack --store other");
    assert_has(&folder.output("verify --store other"), "the store is sound");
    assert_eq!(folder.json("replay last --store other")["confirmed"], true);
}

#[test]
fn a_fork_keeps_the_variables_if_it_keeps_the_context() {
    for (policy, expected) in [("flush = false", Some("n = 1")), ("", None)] {
        let folder = Folder::with_number_task();
        folder.write("fork.toml", format!("branches = 1\nfork_points = [0.0, 0.5]\nbranch_share = 0.5\n{policy}"));
        let actions = [python("n = 1"), shell("echo 1"), shell("echo 2"), python("n + 1")];
        let server = ModelServer::playing(actions.map(act).into());
        folder.json(&format!("run task --policy fork.toml --budget 6turns {}", server.flags()));
        let calls = server.calls();
        assert_eq!([variables(&calls[2]), variables(&calls[3])], [Some("n = 1"), expected]);
        assert_has(calls[4].observation(), if expected.is_some() { "done\n2\n" } else { "NameError" });
    }
}

#[test]
fn a_stored_run_that_began_without_the_tool_goes_on_without_it() {
    let folder = Folder::with_number_task();
    let actions = [shell("echo 1"), python("n = 1")];
    let server = ModelServer::playing(actions.map(act).into());
    folder.json(&format!("run task --policy single --budget 1turns {}", server.flags()));
    assert_eq!(folder.rewrite_journals(&[(r#""offers_python":true,"#, "")]), 1);
    folder.json("resume last --budget +2turns");
    let calls = server.calls();
    assert_has(calls[0].system(), r#"{"tool": "python""#);
    assert_lacks(calls[2].system(), r#"{"tool": "python""#);
    assert_has(calls[2].observation(), "there is no tool `python`");
    assert_eq!(folder.json("replay last")["confirmed"], true);
}
