//! Each limit ends a program with a plain statement, for the user and for the agent.

use serde_json::json;

use crate::support::model::{act, shell, submit, write};
use crate::support::{Folder, assert_has};

const MISBEHAVE: &str = include_str!("fixtures/misbehave.c");
const TIGHT: &str = "time = '0.2s'\nmemory = '128MiB'\noutput = '1MiB'\ndisk = '8MiB'\nfiles = 1000\n";

/// What the program does, its exit code, and what is said.
const DEEDS: [(&str, i32, &str); 11] = [
    ("spin", 124, "stopped at the time limit of 0.2s"),
    ("sleep", 124, "stopped at the time limit of 0.2s"),
    ("wait", 124, "stopped at the time limit of 0.2s"),
    ("draw", 124, "stopped at the time limit of 0.2s"),
    ("rewrite", 124, "stopped at the time limit of 0.2s"),
    ("flood", 125, "stopped at the output limit of 1MiB"),
    ("allocate", 137, "stopped at the memory limit of 128MiB"),
    ("recurse", 134, "reached the stack limit; in recurse"),
    ("recurse-with-arrays", 134, "reaching the stack limit; in recurse_with_arrays"),
    ("fill", 1, "refused at the disk limit of 8MiB"),
    ("litter", 1, "refused at the limit of 1000 files"),
];

#[test]
fn a_command_is_stopped_at_each_limit() {
    let folder = Folder::with(&[("a.c", MISBEHAVE), ("tight.toml", TIGHT)]);
    folder.write("a.wasm", folder.compile("cc a.c"));
    for (deed, code, statement) in DEEDS {
        folder.cli(&format!("exec --sandbox tight.toml --module a.wasm -- {deed}")).fails(code, statement);
    }
}

#[test]
fn the_agent_is_told_which_limit_its_solution_met_and_the_run_goes_on() {
    let folder = Folder::with_number_task();
    let commands = "build = 'cc a.c'\nrun = './a.out $(cat answer)'";
    folder.write(
        "task/task.toml",
        folder.read("task/task.toml").replace("run = 'cat answer'", commands) + "[limits]\n" + TIGHT,
    );
    folder.write("task/start/a.c", MISBEHAVE);
    let (run, calls) = folder.converse(DEEDS.map(|(deed, ..)| act(json!([write("answer", deed), submit()]))).into());
    assert_eq!((&run["finished"], calls.len()), (&json!(true), DEEDS.len()));
    for ((.., statement), call) in DEEDS.into_iter().zip(calls) {
        assert_has(call.observation(), statement);
    }
}

#[test]
fn a_script_that_starts_itself_meets_the_limit_on_processes() {
    let (_, calls) = Folder::with_number_task()
        .converse(vec![act(json!([write("again", "timeout 5 sh again"), shell("sh again")]))]);
    assert_has(calls[0].observation(), "the limit of 48 processes of the shell and its tools is reached");
}

#[test]
fn a_module_built_to_be_slow_to_compile_is_refused() {
    // Every variable lives across every branch, which takes the square of the module's size to work out.
    const COUNT: usize = 20_000;
    let each = |line: fn(usize) -> String| (0..COUNT).map(line).collect::<String>();
    let body = [
        each(|_| "(local i32)".into()),
        each(|at| format!("(if (i32.load (i32.const {at})) (then (local.set {at} (i32.load (i32.const 0)))))")),
        each(|at| format!("(i32.store (i32.const 0) (local.get {at}))")),
    ];
    let folder = Folder::new();
    folder.write_module("slow.wasm", &format!("(module (memory 1) (func (export \"_start\") {}))", body.concat()));
    folder.cli("exec --module slow.wasm").fails(125, "refused at the compile limit");
}

#[test]
fn a_file_that_is_no_module_or_uses_a_feature_that_is_off_is_refused() {
    let folder = Folder::with(&[("text.wasm", "hello"), ("cut.wasm", "\0asm\x01\0\0\0\x01")]);
    folder.write_module("threads.wasm", "(module (memory 1 1 shared))");
    for name in ["text", "cut", "threads"] {
        folder.cli(&format!("exec --module {name}.wasm")).fails(126, &format!("cannot run {name}.wasm: it is not a"));
    }
}

#[test]
fn a_module_cannot_reach_its_own_count_of_fuel() {
    let folder = Folder::new();
    // These name the global and the local that the meter would add.
    for (name, refill) in
        [("global", "(global.set 0 (i64.const 1000000))"), ("local", "(local.set 0 (i64.const 1000000))")]
    {
        folder.write_module(
            &format!("{name}.wasm"),
            &format!(r#"(module (func (export "_start") (loop {refill} (br 0))))"#),
        );
        folder.cli(&format!("exec --module {name}.wasm")).fails(126, &format!("unknown {name}"));
    }
    let endless = [
        ("start", "(func $f (loop (br 0))) (start $f)"),
        (
            "refill",
            r#"(import "forkflush" "slice ended" (func $end)) (func (export "_start") (loop (call $end) (br 0)))"#,
        ),
    ];
    for (name, items) in endless {
        folder.write_module(&format!("{name}.wasm"), &format!("(module {items})"));
        folder.cli(&format!("exec --time 10ms --module {name}.wasm")).fails(124, "time limit");
    }
    let decoy = r#"(module (global (export "forkflush fuel") (mut i64) (i64.const 0)) (func (export "_start")))"#;
    folder.write_module("decoy.wasm", decoy);
    folder.cli("exec --module decoy.wasm").fails(126, "duplicate export");
}
