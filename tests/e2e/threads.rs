//! The kernel's threads and WebAssembly's exceptions, through modules that use them directly.

use crate::support::{Folder, assert_has};

/// A module with a shared memory, whose `_start` and threads run these instructions.
fn threaded(main: &str, thread: &str) -> String {
    format!(
        r#"(module
          (import "env" "memory" (memory 1 65536 shared))
          (import "forkflush" "thread_spawn" (func $spawn (param i32 i32 i32) (result i32)))
          (import "forkflush" "thread_wait" (func $wait (param i32 i64) (result i32)))
          (import "forkflush" "thread_wake" (func $wake (param i32 i32) (result i32)))
          (import "forkflush" "thread_interrupt" (func $interrupt (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "sched_yield" (func $yield (result i32)))
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (export "memory" (memory 0))
          (global $sp (export "__stack_pointer") (mut i32) (i32.const 1024))
          (func $start (param i32) (result i32) (call $spawn (i32.const 2048) (local.get 0) (i32.const 100)))
          (func (export "_start") (local $count i32) {main})
          (func (export "forkflush_thread") (param $argument i32) {thread}))"#
    )
}

fn run(main: &str, thread: &str) -> crate::support::Ran {
    let folder = Folder::new();
    folder.write_module("program", &threaded(main, thread));
    folder.cli("exec --dir . --time 1s --memory 256MiB -- ./program")
}

const START: &str = "(drop (call $start (i32.const 7)))";
const WAIT: &str = "(drop (call $wait (i32.const 1) (i64.const -1)))";

#[test]
fn threads_share_the_memory_and_have_their_own_stack_pointer() {
    let thread =
        "(i32.store (i32.const 0) (i32.add (local.get $argument) (i32.div_u (global.get $sp) (i32.const 1024))))
        (drop (call $wake (i32.const 1) (i32.const 1)))";
    let main = "(call $exit (i32.add (i32.load (i32.const 0)) (i32.div_u (global.get $sp) (i32.const 32))))";
    run(&format!("{START} {WAIT} {main}"), thread).expect(7 + 2 + 32);
}

#[test]
fn a_thread_that_computes_keeps_its_process_until_it_heeds_its_interrupt() {
    let spin = |body| format!("{START} (loop {body} (br 0))");
    let exit = "(call $exit (i32.const 9))";
    run(&spin(""), exit).expect(124);
    let heeds = spin("(if (i32.load (i32.const 0)) (then (drop (call $yield))))");
    run(&format!("(drop (call $interrupt (i32.const 0) (i32.const 4))) {heeds}"), exit).expect(9);
}

#[test]
fn a_wait_times_out_and_one_that_cannot_end_is_a_deadlock() {
    run("(call $exit (call $wait (i32.const 1) (i64.const 1000000)))", "").expect(73);
    run(&format!("{START} {WAIT}"), WAIT).fails(125, "a thread of ./program (process 2) waits for a lock");
}

#[test]
fn threads_are_limited_and_give_their_memory_back() {
    let count = "(local.set $count (i32.add (local.get $count) (i32.const 1)))";
    let until_refused = format!("(loop {count} (br_if 0 (i32.eqz (call $start (i32.const 0)))))");
    run(&format!("{until_refused} (call $exit (local.get $count))"), WAIT).fails(129, "limit of 128 threads");
    let one_by_one =
        format!("(loop {count} {START} (drop (call $yield)) (br_if 0 (i32.lt_u (local.get $count) (i32.const 1000))))");
    run(&one_by_one, "").expect(0);
}

#[test]
fn a_shared_memory_counts_against_the_limit_and_cannot_stop_the_host() {
    run(&format!("{START} {WAIT}"), "(drop (memory.grow (i32.const 5000)))").fails(137, "memory limit");
    run("(drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const -1)))", "").fails(134, "crashed");
    run(&format!("{START} {WAIT}"), "(drop (i32.load (i32.const 70000)))").fails(134, "left its memory");
}

#[test]
fn exceptions_are_caught_or_end_the_process() {
    let folder = Folder::new();
    let module = |body| {
        format!(
            r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
              (memory (export "memory") 1) (tag $error (param i32)) (func (export "_start") {body}))"#
        )
    };
    let throw = "(throw $error (i32.const 5))";
    let catch = format!("(call $exit (block (result i32) (try_table (catch $error 0) {throw}) (i32.const 0)))");
    folder.write_module("caught", &module(catch.as_str()));
    folder.write_module("uncaught", &module(throw));
    folder.cli("exec --dir . -- ./caught").expect(5);
    assert_has(&folder.cli("exec --dir . -- ./uncaught").expect(134).stderr, "exception");
}
