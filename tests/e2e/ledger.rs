//! Ways to make the host work for nothing, or to pass for the machine. Each stands for its kind.

use forkflush::{ErrorKind, Executor, ExecutorOptions, Request, Store};
use serde_json::{Value, json};

use crate::support::{CACHE, Folder, assert_has};

const SECOND: u64 = 10_000_000_000;

fn fuel(ran: &Value) -> u64 {
    ran["fuel"].as_u64().unwrap()
}

fn exec(folder: &Folder, flags: &str, program: &str, script: &str) -> Value {
    folder.exec(&format!("--json {flags}"), program, script).json()
}

/// Runs `./child` through the `spawn` import with a time limit, prints what it printed, and then prints `!`.
fn parent(nanoseconds: i64) -> String {
    format!(
        r#"(module
          (import "forkflush" "spawn" (func $spawn (param i32 i64 i32) (result i32)))
          (import "forkflush" "spawn_output" (func $output (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (memory (export "memory") 1)
          (data (i32.const 0) "\40\00\00\00\08") (data (i32.const 64) "./child\00")
          (data (i32.const 80) "\00\01\00\00\00\00\00\00\60\00\00\00\01\00\00\00!")
          (func (export "_start")
            (drop (call $spawn (i32.const 0) (i64.const {nanoseconds}) (i32.const 32)))
            (drop (call $output (i32.const 256) (i32.const 1024)))
            (i32.store (i32.const 84) (i32.load (i32.const 40)))
            (drop (call $write (i32.const 1) (i32.const 80) (i32.const 2) (i32.const 48)))
            (call $exit (i32.load (i32.const 32)))))"#
    )
}

#[test]
fn nothing_runs_after_the_time_limit_and_the_output_so_far_is_kept() {
    let folder = Folder::new();
    folder.write_module(
        "child",
        r#"(module (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (memory (export "memory") 1) (data (i32.const 0) "\08\00\00\00\02\00\00\00hi")
          (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))) (loop (br 0))))"#,
    );
    let run = |nanoseconds| {
        folder.write_module("parent", &parent(nanoseconds));
        folder.cli("exec --json --dir . --time 0.1s -- ./parent").expect(124).json()
    };
    let (past_own_limit, past_childs_limit) = (run(-1), run(50_000_000));
    assert_eq!((&past_own_limit["stdout"], fuel(&past_own_limit)), (&json!("hi"), SECOND / 10));
    assert_eq!(past_childs_limit["stdout"], "hi!");
    assert!((SECOND / 20..SECOND / 10).contains(&fuel(&past_childs_limit)));
}

#[test]
fn each_name_of_a_file_counts_against_the_disk_whenever_it_is_made() {
    let folder = Folder::with(&[("small.toml", "disk = '1MiB'")]);
    let link = "[os.link('a', f'{n}') for n in range(48)]";
    let (write, extend) = ("f.write(bytes(1_000_000))", "f.truncate(1_000_000)");
    for [first, second] in [[link, write], [write, link], [link, extend]] {
        let script = format!("import os; f = open('a', 'wb', 0); {first}; {second}");
        let ran = exec(&folder, "--sandbox small.toml", "python", &script);
        assert_has(ran["notice"].as_str().unwrap(), "the disk limit of 1MiB");
        let sizes = "import os; print(sum(map(os.path.getsize, os.listdir())))";
        let stored = folder.output(&format!("exec --from {} -- python -c \"{sizes}\"", ran["snapshot"]));
        assert!(stored.parse::<u64>().unwrap() <= 1 << 20, "{script}: {stored}");
    }
}

#[test]
fn a_module_that_is_refused_is_paid_for_each_time_whether_cached_or_not() {
    let folder = Folder::new();
    let functions = String::from_iter((0..2_000).map(|number| format!("(func (result i32) (i32.const {number}))")));
    folder.write_module("bad", &format!("(module {functions} (func (i32.const {})))", fastrand::i32(1 << 28..)));
    let run = |times: u32| exec(&folder, "", "sh", &format!("chmod +x bad; for i in $(seq {times}); do ./bad; done"));
    let (once, again, five_times) = (run(1), run(1), run(5));
    assert_has(once["stderr"].as_str().unwrap(), "it is not a valid module");
    assert_eq!(once, again);
    assert!(fuel(&five_times) - fuel(&once) > 4 * SECOND / 25);
}

#[test]
fn no_name_that_a_guest_chooses_makes_its_crash_a_fault_of_the_machine() {
    let folder = Folder::new();
    for name in ["x (os error 12)", "out of memory", "stopped by the host", "interrupted"] {
        folder.write_module(
            "import",
            &format!(r#"(module (import "env" "{name}" (func)) (func (export "_start") (call 0)))"#),
        );
        folder.write_module("function", &format!(r#"(module (func (@name "{name}") (export "_start") unreachable))"#));
        for module in ["import", "function"] {
            let ran = folder.cli(&format!("exec --json --module {module}")).expect(134).json();
            assert_eq!(ran["outcome"], "trap");
            assert_has(ran["notice"].as_str().unwrap(), name);
        }
        folder.write_module("memory", &format!(r#"(module (import "env" "{name}" (memory 1)))"#));
        assert_eq!(folder.cli("exec --json --module memory").expect(126).json()["outcome"], "exited");
    }
}

#[test]
fn what_the_snapshot_must_hash_is_paid_for() {
    let folder = Folder::new();
    let idle = fuel(&exec(&folder, "", "python", "open('a', 'wb').truncate(0)"));
    let hole = exec(&folder, "", "python", "open('a', 'wb').truncate(100_000_000)");
    assert!(fuel(&hole) - idle >= SECOND / 10);
    // Changing one byte may move the bounds of every later chunk.
    let script = "open('a', 'r+b').write(b'x')";
    let edit = folder.cli(&format!("exec --json --from {} -- python -c \"{script}\"", hole["snapshot"])).json();
    assert!(fuel(&edit) - idle >= SECOND / 50);
    assert_eq!(exec(&folder, "--time 0.05s", "python", "open('a', 'wb').truncate(900_000_000)")["outcome"], "time");
}

#[test]
fn a_request_that_was_deserialised_is_checked_like_any_other() {
    let folder = Folder::new();
    let store = Store::open(folder.path("store")).unwrap();
    let executor = Executor::new(&store, ExecutorOptions::new(&*CACHE)).unwrap();
    let valid = json!(Request::new(store.import(folder.path("")).unwrap(), ["python", "-c", "pass"]));
    let mount = |path: &str| json!([[path, {"ReadOnly": valid["workspace"]}]]);
    for (field, value) in [
        ("/limits/processes", json!(1_000)),
        ("/limits/processes", json!(0)),
        ("/args", json!([])),
        ("/mounts", mount("/workspace/a")),
        ("/mounts", mount("/../a")),
    ] {
        let mut request = valid.clone();
        *request.pointer_mut(field).unwrap() = value;
        let error = executor.run(&serde_json::from_value(request).unwrap()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "{field}: {error}");
    }
    assert_eq!(executor.run(&serde_json::from_value(valid).unwrap()).unwrap().exit_code, 0);
}
