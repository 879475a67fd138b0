//! The same files get the same score.

use std::thread;

use crate::search::{outcome, seeded_guess};
use crate::support::model::ModelServer;
use crate::support::{Folder, Ran, assert_has};

#[test]
fn a_run_depends_on_its_seed_and_not_on_the_number_of_jobs() {
    let server = ModelServer::start(seeded_guess);
    let run = |flags| Folder::with_number_task().json(&format!("run task --budget 50turns {flags} {}", server.flags()));
    let (alone, crowded, other) = (run("--seed 7 --jobs 1"), run("--seed 7 --jobs 8"), run("--seed 8 --jobs 8"));
    assert_eq!(outcome(&alone), outcome(&crowded));
    assert_ne!(alone["best"]["snapshot"], other["best"]["snapshot"]);
}

#[test]
fn a_loop_that_watches_the_clock_does_the_same_idle_and_under_load() {
    let script = "import random, time
start, steps = time.time(), 0
while time.time() - start < 1:
    steps += sum(random.random() < 0.5 for _ in range(100))
print(steps, time.time(), time.process_time())";
    let folder = Folder::new();
    let idle = folder.python(script);
    thread::scope(|scope| {
        let copies: Vec<_> = (0..4).map(|_| scope.spawn(|| folder.python(script))).collect();
        copies.into_iter().for_each(|copy| assert_eq!(copy.join().unwrap(), idle));
    });
    assert!(idle.split(' ').next().unwrap().parse::<u64>().unwrap() > 100_000, "{idle}");
}

#[test]
fn random_bytes_come_from_the_seed() {
    let folder = Folder::new();
    let draw = |flags| folder.exec(flags, "python", "import os; print(os.urandom(16).hex())").expect(0).stdout;
    assert_eq!(draw("--seed 1"), draw("--seed 1"));
    assert_ne!(draw("--seed 1"), draw("--seed 2"));
}

#[test]
fn sleeping_moves_the_clock_at_once() {
    let script = "import time; start = time.time(); time.sleep(3000); print(round(time.time() - start))";
    assert_eq!(Folder::new().exec("--time 1h", "python", script).expect(0).stdout, "3000\n");
}

#[test]
fn a_script_that_leaves_the_core_of_python_uses_the_same_fuel_whether_or_not_its_parts_were_compiled() {
    let script = "import decimal, hashlib, zlib
print(decimal.Decimal(2).sqrt(), hashlib.sha1(b'abc').hexdigest()[:8], zlib.decompress(zlib.compress(b'ab' * 9)))";
    let folder = Folder::new();
    let compiled_files = || folder.path("cache/compiled").read_dir().unwrap().count();
    let run = |code: &str| {
        let mut command = folder.command("exec --json -- python -c");
        Ran::of(command.arg(code).env("FORKFLUSH_CACHE", folder.path("cache")), b"").expect(0).stdout
    };
    run("pass");
    let of_the_core = compiled_files();
    let first = run(script);
    assert!(compiled_files() > of_the_core);
    assert_has(&first, "1.414213562373095048801688724 a9993e36 b'ababababababababab'");
    assert_eq!(run(script), first);
}

/// If this changes, as it may with wasmtime, raise `sandbox::VERSION` with it, so that older runs say that they may not repeat.
#[test]
fn fuel_is_counted_as_this_version_of_the_sandbox_counts_it() {
    let folder = Folder::with_tunable_task();
    let version = &folder.json("run task --policy single --budget 1turns")["versions"]["sandbox"];
    let fuel = &folder.json("score task")["cases"][0]["fuel"];
    insta::assert_snapshot!(format!("{version}: {fuel}"), @"6: 620347");
}
