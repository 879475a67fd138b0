//! The shell where it meets the sandbox's limits and its other programs. `tools` compares its language with bash's.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::{Folder, Ran, assert_has};

const CRASH: &str = r#"(module (memory (export "memory") 1) (func (export "_start") unreachable))"#;

#[test]
fn output_that_was_redirected_is_in_its_file_when_the_time_is_up() {
    let folder = Folder::new();
    let script = "python -u -c 'print(\"so far\")\nwhile True: pass' > log; echo never";
    let ran = folder.exec("--time 0.2s --write", "sh", script).expect(124);
    assert_eq!((ran.stdout.as_str(), folder.read("log").as_str()), ("", "so far\n"));
}

#[test]
fn each_crash_is_explained_once_among_the_output_around_it() {
    let folder = Folder::new();
    folder.write_module("crash", CRASH);
    let ran = folder.exec("", "sh", "./crash; echo between >&2; ./crash; echo $?").expect(0);
    let lines = Vec::from_iter(ran.stderr.lines().map(|line| line.split(':').next().unwrap()));
    assert_eq!((lines, ran.stdout.as_str()), (vec!["./crash crashed", "between", "./crash crashed"], "134\n"));
    assert_has(&folder.exec("", "sh", "./crash 2>/dev/null; true").stderr, "./crash crashed");
}

#[test]
fn more_jobs_than_the_limit_allows_wait_for_their_turn() {
    let folder = Folder::with(&[("few.toml", "processes = 3")]);
    let script = "for i in {1..10}; do python -c 'import time; time.sleep(1); print()' & done | wc -l; echo $SECONDS";
    assert_eq!(folder.exec("--sandbox few.toml", "sh", script).expect(0).stdout, "10\n5\n");
}

#[test]
fn many_jobs_leave_room_and_memory_for_their_own_commands() {
    let script = "for i in {1..100}; do (sleep 0.05; echo $i | cat >> out) & done; wait; wc -l < out";
    assert_eq!(Folder::new().exec("--sandbox strict", "sh", script).stdout, "100\n");
    let script = "for i in {1..40}; do python -c 'print(sum(range(10**5)))' >> out & done; wait; wc -l < out";
    assert_eq!(Folder::new().exec("--sandbox strict", "sh", script).stdout, "40\n");
    assert_eq!(Folder::new().sh("for i in {1..30}; do sleep 1000 & done; kill $(jobs -p); echo $SECONDS"), "0\n");
}

#[test]
fn the_tools_run_where_nothing_is_mounted() {
    let ran = Folder::new().exec("--bare", "sh", "seq 3 | tail -n 1; no-such-command");
    assert_eq!(ran.fails(127, "no-such-command: command not found").stdout, "3\n");
}

#[test]
fn searching_a_long_path_is_paid_for() {
    let script = "printf -v colons %20000s; PATH=${colons// /:}/usr/bin; exec /usr/bin/env $(printf %05000d 1)";
    assert!(Folder::new().exec("--json", "sh", script).json()["fuel"].as_u64().unwrap() > 20_000 * 5_000 * 4);
}

#[test]
fn a_pipeline_of_tools_runs_under_the_lowest_limit_on_processes() {
    let folder = Folder::with(&[("one.toml", "processes = 1")]);
    assert_eq!(folder.exec("--sandbox one.toml", "sh", "seq 5 | sort -r | head -n 2 | tr -d '\\n'").stdout, "54");
    let refused = folder.exec("--sandbox one.toml", "sh", "python -c pass; echo $?");
    assert_eq!(refused.stdout, "126\n");
    assert_has(&refused.stderr, "python was not started: the limit of 1 processes is reached");
}

#[test]
fn endless_recursion_ends_with_its_cause() {
    let folder = Folder::new();
    assert_has(
        &folder.exec("", "sh", "sleep 1000 & f() { echo $(f); }; f").stderr,
        "the limit of 48 processes of the shell",
    );
    assert_has(&folder.exec("", "sh", "f() { f; }; f").stderr, "maximum nesting level exceeded");
    assert_has(&folder.exec("", "sh", "a=a; echo $((a))").stderr, "recursion level exceeded");
    assert_has(&folder.exec("", "sh", "echo {1..99999999999}").stderr, "more than 50000000 words");
}

#[test]
fn a_filter_is_waited_for_and_a_job_that_goes_on_is_stopped_and_named() {
    let folder = Folder::new();
    assert_eq!(folder.sh("exec > >(sleep 1; tr a-z A-Z); echo late"), "LATE\n");
    let ran = folder.exec("", "sh", "echo quick & sleep 5 &").expect(0);
    assert_eq!(ran.stdout, "quick\n");
    assert_has(&ran.stderr, "still running when the command ended, and so stopped: sleep");
}

#[test]
fn the_shell_answers_a_line_before_its_input_has_ended() {
    let folder = Folder::new();
    let mut command = folder.command("exec -- sh -c");
    command.arg("while read -r number; do echo $((2 * number)); done");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut answer) = (child.stdin.take().unwrap(), String::new());
    input.write_all(b"21\n").unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut answer).unwrap();
    assert_eq!(answer, "42\n");
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn python_is_a_process_like_any_other() {
    let script = r#"
        python -c 'while True: print("y")' 2>/dev/null | head -n 1
        python -c 'while True: pass' & kill $!; wait $!; echo $?
        python -u -c 'import sys; print("a"); print("b", file=sys.stderr); print("c")' 2>&1
        python -c 'import sys; print(open(sys.argv[1]).read(), end="")' <(echo substituted)
        echo text > file; exec 3>&1; python -c 'print(open("file").read(), end="")'"#;
    assert_eq!(Folder::new().sh(script), "y\n143\na\nb\nc\nsubstituted\ntext\n");
}

#[test]
fn time_tells_sleep_from_work() {
    let script = "TIMEFORMAT='%1R %1U'; time { sleep 1; timeout 0.5 sh -c 'while :; do :; done'; }";
    assert_eq!(Folder::new().exec("", "sh", script).stderr, "1.5 0.5\n");
    let script = "/usr/bin/time -f '%e %U %M' python -c 'import time; time.sleep(1); big = bytes(200 << 20)'";
    let report = Folder::new().exec("", "sh", script).stderr;
    let figures = Vec::from_iter(report.split_whitespace().map(|figure| figure.parse::<f64>().unwrap()));
    assert!(figures[0] >= 1.0 && figures[1] < 0.5 && (200.0..300.0).contains(&(figures[2] / 1024.0)), "{report}");
}

#[test]
fn a_module_that_is_no_utility_cannot_fork() {
    let module = r#"(module
        (import "forkflush" "process_fork" (func $fork (param i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1)
        (global (export "__stack_pointer") (mut i32) (i32.const 16))
        (func (export "_start") (call $exit (call $fork (i32.const 0) (i32.const 0) (i32.const 0)))))"#;
    let folder = Folder::new();
    folder.write_module("fork.wasm", module);
    let not_supported = 58;
    Ran::of(&mut folder.command("exec --module fork.wasm"), b"").expect(not_supported);
}

#[test]
fn what_the_shell_lacks_is_an_error_that_says_so() {
    for script in
        ["set -k", "shopt -s extdebug", "mapfile -C f", "printf %a 1", "bash -i", "complete -F f x", "mkfifo p"]
    {
        let ran = Folder::new().exec("", "sh", script);
        assert_ne!(ran.code, Some(0), "{script}");
        assert_has(&ran.stderr, "supported");
    }
}

#[test]
fn a_script_with_windows_line_ends_is_told_so() {
    let folder = Folder::with(&[("a.sh", "#!/bin/sh\r\n\r\n")]);
    for line in ["sh a.sh", "chmod +x a.sh; ./a.sh"] {
        folder.exec("", "sh", line).fails(127, "the script has CRLF line ends");
    }
}
