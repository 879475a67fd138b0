//! Modification times and `/tmp` last from one action of a branch to the next.

use serde_json::{Value, json};

use crate::support::model::{Answer, Call, ModelServer, act, shell, submit, write};
use crate::support::{Folder, assert_has, assert_lacks};

/// Builds `output` from `source` as `make` would, and prints `did:built` or `did:nothing`.
pub fn make(source: &str, output: &str) -> String {
    let is_stale = format!("[ ! -e {output} ] || [ {source} -nt {output} ]");
    format!("if {is_stale}; then cat {source} > {output}; did=built; else did=nothing; fi; echo did:$did")
}

fn making(source: &str, output: &str) -> Value {
    shell(&make(source, output))
}

/// What each `make` of the last turn did.
fn done(call: &Call) -> Vec<&str> {
    call.observation().lines().filter_map(|line| line.strip_prefix("did:")).collect()
}

fn all(actions: &[Value]) -> Answer {
    act(json!(actions))
}

#[test]
fn make_sees_each_edit_and_nothing_else() {
    let folder = Folder::with_number_task();
    let build = || making("answer", "/scratch/out");
    let edit = json!({"tool": "edit", "path": "answer", "old": "1", "new": "2"});
    let (_, calls) = folder.converse(vec![
        all(&[build(), build(), write("answer", 1), build(), build(), submit()]),
        all(&[build(), edit, build(), shell("printf 3 > answer"), build(), shell("touch answer"), build()]),
        all(&[
            write("other", ""),
            making("other", "/tmp/out"),
            json!({"tool": "restore", "to": 1, "paths": ["answer"]}),
        ]),
        all(&[build(), build(), making("other", "/tmp/out")]),
        all(&[write("a/source", 1), making("a/source", "a/out"), write("a/source", 2), shell("mv a b")]),
        all(&[
            shell("mv b/source b/moved"),
            making("b/moved", "b/out"),
            shell("mv b/moved last"),
            making("last", "b/out"),
        ]),
    ]);
    assert_eq!(done(&calls[0]), ["built", "nothing", "built", "nothing"]);
    assert_eq!(done(&calls[1]), ["nothing", "built", "built", "built"]);
    assert_eq!(done(&calls[3]), ["built", "nothing", "nothing"]);
    assert_eq!(done(&calls[5]), ["built", "nothing"]);
    assert_eq!(folder.json("replay last")["confirmed"], true);
}

#[test]
fn python_sees_a_clock_that_goes_on_the_times_that_it_set_and_an_edit_of_the_same_size() {
    let python = |code: &str| shell(&format!("python -c 'import os, py_compile, time; {code}'"));
    let (_, calls) = Folder::with_number_task().converse(vec![
        all(&[python(r#"os.utime("answer", ns=(1, 1234567890123456789)); time.sleep(5)"#), write("new", "")]),
        all(&[python(r#"print(os.stat("answer").st_mtime_ns, os.stat("new").st_mtime, int(time.time()))"#)]),
        all(&[write("lib.py", "N = 111"), python(r#"py_compile.compile("lib.py")"#), write("lib.py", "N = 222")]),
        all(&[python(r#"import lib; print(lib.N, os.listdir("__pycache__"))"#)]),
    ]);
    assert_has(calls[1].observation(), "1234567890123456789 1735776006.0 1735776007\n");
    assert_has(calls[3].observation(), "222 ['lib.");
}

#[test]
fn neither_times_nor_tmp_reach_a_snapshot_or_a_score() {
    let folder = Folder::with_number_task();
    folder.write("task/task.toml", folder.read("task/task.toml").replace("cat answer", "python solve.py"));
    let solution = "import os\nprint(int(os.stat('solve.py').st_mtime) + len(os.listdir('/tmp')))";
    folder.write("task/start/solve.py", solution);
    let (run, calls) = folder.converse(vec![
        all(&[write("/tmp/note", "one"), write("solve.py", solution), write("new", ""), submit()]),
        all(&[json!({"tool": "edit", "path": "/tmp/note", "old": "one", "new": "two"})]),
        all(&[shell("cat /tmp/note")]),
    ]);
    assert_has(calls[0].observation(), "the same as the best");
    assert_has(calls[2].observation(), "done\ntwo\n");
    assert_eq!(run["spent"]["wasted_turns"], 0);
    folder.write("task/start/new", "");
    assert_eq!(run["rounds"][0]["branches"][0]["snapshot"], folder.output("snapshot task/start"));
}

#[test]
fn a_clock_that_moves_hides_no_repetition() {
    let again = || all(&[write("lib.py", "N = 1"), shell("touch answer /tmp/a; python -c 'import lib'")]);
    let (_, calls) = Folder::with_number_task().converse(vec![again(), again(), again()]);
    assert_lacks(calls[0].observation(), "this turn was wasted");
    assert_has(calls[2].observation(), "this turn was wasted");
}

#[test]
fn times_and_tmp_survive_gc_and_a_resume() {
    let folder = Folder::with_number_task();
    let builds = [making("answer", "/tmp/out"), making("other", "out")];
    let server = ModelServer::playing(vec![
        all(&[write("other", 1), builds[0].clone(), builds[1].clone(), write("other", 2)]),
        all(&builds),
    ]);
    folder.json(&format!("run task --policy single --budget 1turns {}", server.flags()));
    folder.output("gc");
    assert_has(&folder.output("verify"), "the store is sound");
    folder.json("resume last --budget +2turns");
    assert_eq!(done(&server.calls()[2]), ["nothing", "built"]);
}

/// What `make` does to a fresh and a stale output in the workspace, and to one in /tmp, in the first turn after a fork.
/// The leader has edited its source again since its best submission, and has built that into /tmp.
fn after_a_fork(policy: &str) -> Vec<String> {
    let folder = Folder::with_number_task();
    folder.write("fork.toml", format!("branches = 1\nfork_points = [0.0, 0.5]\nbranch_share = 0.5\n{policy}"));
    let [fresh, stale, in_tmp] = ["fresh", "stale", "/tmp/out"].map(|output| making("answer", output));
    let server = ModelServer::playing(vec![
        all(&[stale.clone(), write("answer", 5), fresh.clone(), submit()]),
        all(&[write("answer", 4), fresh.clone(), in_tmp.clone()]),
        all(&[shell("true")]),
        all(&[fresh, stale, in_tmp]),
    ]);
    let run = folder.json(&format!("run task --policy fork.toml --budget 6turns {}", server.flags()));
    assert_eq!(run["rounds"].as_array().unwrap().len(), 2);
    done(&server.calls()[4]).into_iter().map(String::from).collect()
}

#[test]
fn a_fork_goes_on_with_the_times_of_the_files_that_it_inherits() {
    assert_eq!(after_a_fork(""), ["nothing", "built", "built"]);
    assert_eq!(after_a_fork("flush = false"), ["nothing", "built", "nothing"]);
    assert_eq!(after_a_fork("inherit = 'best'"), ["nothing", "built", "built"]);
    assert_eq!(after_a_fork("inherit = 'nothing'"), ["built", "built", "built"]);
}
