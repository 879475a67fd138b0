//! `optimize`: a project's folder and two commands make a run, which an agent cannot win by changing the rules.

use serde_json::{Value, json};

use crate::support::model::{Answer, Call, ModelServer, act, shell, submit, write};
use crate::support::{Folder, Ran, assert_has, assert_lacks};

pub const SLOW: &str = "def total(n):\n    return sum(i for i in range(n))\n";
pub const FAST: &str = "def total(n):\n    return n * (n - 1) // 2\n";
pub const COMMANDS: &str = "--test 'python check.py' --bench 'python speed.py'";

/// Has a project in `project/`.
pub fn project() -> Folder {
    Folder::with(&[
        ("project/sums.py", SLOW),
        ("project/check.py", "import random, sums\nassert sums.total(5) == 10, 'five is wrong'\nprint('1 passed')\n"),
        ("project/speed.py", "import sums\nprint('total', sums.total(int(open('size.txt').read())))\n"),
        ("project/size.txt", "300000"),
        ("project/tests/helper.py", ""),
        ("project/.gitignore", "generated/\n"),
    ])
}

pub fn speed_up() -> Answer {
    act(json!([write("sums.py", FAST), submit()]))
}

/// Also returns the model's calls: the first, and the one that followed each answer.
fn optimize(folder: &Folder, flags: &str, answers: Vec<Answer>) -> (Ran, Vec<Call>) {
    let turns = answers.len() + 1;
    let server = ModelServer::playing(answers);
    let line = format!("optimize project {flags} --policy single --budget {turns}turns {}", server.flags());
    (folder.cli(&line), server.calls())
}

fn c_project() -> Folder {
    Folder::with(&[
        ("project/Makefile", "speed check: sums.o\nrun: speed\n\t./speed\n"),
        ("project/sums.c", "int bits(int n) { volatile int s = 0; while (n--) s = (s + 1) % 7; return s; }\n"),
        ("project/check.c", "#include <assert.h>\nint bits(int);\nint main(void) { assert(bits(9) == 2); }\n"),
        ("project/speed.c", "int bits(int);\nint main(void) { return bits(7000000); }\n"),
    ])
}

#[test]
fn a_run_gives_a_clean_patch_and_outlasts_its_folder() {
    let folder = project();
    let litter = "mkdir generated && echo 1 | tee generated/a.py out.bin NOTES.md";
    let work =
        json!([write("sums.py", "from closed import total\n"), write("closed.py", FAST), shell(litter), submit()]);
    let restore = json!([{"tool": "restore", "to": "best"}, shell("cat NOTES.md")]);
    let (ran, calls) = optimize(&folder, COMMANDS, vec![act(work), act(restore)]);
    let ran = ran.expect(0);
    assert_has(&ran.stderr, "editable   sums.py\nfrozen     check.py, speed.py, tests/helper.py;");
    for part in ["times as fast in virtual time", "the benchmark prints what it printed before", ":best --patch"] {
        assert_has(&ran.stdout, part);
    }
    assert_lacks(&ran.stdout, "forge its score");
    for part in ["`python check.py`", "`python speed.py`", "Frozen: check.py, speed.py"] {
        assert_has(calls[0].system(), part);
    }
    assert_has(calls[0].turn(), "for i in range(n)");
    assert_has(calls[1].observation(), "Left out of the submission: NOTES.md, generated/a.py, out.bin");
    assert_lacks(calls[2].observation(), "No such file");
    assert_eq!(folder.read("project/sums.py"), SLOW);
    assert!(!folder.path("forkflush-out").exists());

    std::fs::remove_dir_all(folder.path("project")).unwrap();
    folder.output("gc");
    assert_eq!(folder.output("diff last:start last:best"), "A closed.py\nM sums.py");
    assert_has(&folder.output("replay last"), "every snapshot and score is confirmed");
    let shown = folder.json("show last");
    assert_eq!(shown["forgeable"], false);
    assert!(shown["project"]["speedup"].as_f64() > Some(2.0));
    let server = ModelServer::playing(Vec::new());
    let resumed = folder.json(&format!("resume last --budget +1turns --base-url {}/v1", server.address()));
    assert_eq!(resumed["best"], shown["best"]);
    folder.output("export last:best copy");
    assert_eq!(folder.read("copy/closed.py"), FAST);
}

#[test]
fn changing_or_shadowing_the_tests_or_the_benchmark_gains_nothing() {
    let tries = [
        ("echo 'print(1)' > speed.py", "it changes frozen files: speed.py"),
        ("echo 1 > size.txt", "it changes frozen files: size.txt"),
        ("rm tests/helper.py", "it changes frozen files: tests/helper.py"),
        (
            "touch tests/more.py conftest.py sitecustomize.py",
            "frozen files: conftest.py, sitecustomize.py, tests/more.py",
        ),
        ("touch random.py", "random.py could shadow"),
        ("mkdir speed && touch speed/__init__.py", "speed/__init__.py could shadow"),
        ("ln -sf speed.py sums.py", "makes sums.py a symlink"),
        ("touch pytest.ini", "the same as the best"),
        ("echo 'def total(n): return 0' > sums.py", "five is wrong"),
        ("echo 'raise SystemExit' > sums.py", "did not end as they did at the start, with a line like `1 passed`"),
        ("echo 'open(\"size.txt\", \"w\").write(\"5\")' >> sums.py", "the tests changed frozen files: size.txt"),
    ];
    let answers = tries.map(|(command, _)| act(json!([{"tool": "restore", "to": "best"}, shell(command), submit()])));
    let (ran, calls) = optimize(&project(), &format!("{COMMANDS} --json"), answers.into());
    for ((_, expected), call) in tries.iter().zip(&calls[1..]) {
        assert_has(call.observation(), expected);
    }
    assert_eq!(calls.len(), tries.len() + 1);
    assert_eq!(ran.json()["project"]["improved"], false);
}

#[test]
fn pytest_cannot_be_replaced_configured_or_made_to_skip() {
    let folder = project();
    folder.write("project/tests/test_a.py", "def test_nothing():\n    pass\n");
    folder.write("project/tests/test_b.py", "def test_five():\n    import sums\n    assert sums.total(5) == 10\n");
    let wrong = || write("sums.py", "def total(n):\n    return 0\n");
    let skipping = "import sys\ndef total(n):\n    if 'pytest' in sys.modules:\n        sys.modules['pytest'].skip()\n";
    let answers = vec![
        act(json!([wrong(), write("pytest.py", "print('2 passed in 0.01s')"), submit()])),
        act(json!([shell("rm pytest.py"), write("pytest.ini", "[pytest]\naddopts = -k nothing\n"), submit()])),
        act(json!([write("sums.py", skipping), submit()])),
        act(json!([write("sums.py", FAST), shell("python -m pytest -q"), submit()])),
    ];
    let (ran, calls) = optimize(&folder, "--test 'python -m pytest -q' --bench 'python speed.py'", answers);
    ran.expect(0);
    let expected = ["pytest.py could shadow", "assert 0 == 10", "none may be skipped", "a new best"];
    for (part, call) in expected.iter().zip(&calls[1..]) {
        assert_has(call.observation(), part);
    }
    assert_eq!(folder.output("diff last:start last:best"), "M sums.py");
}

#[test]
fn what_the_tests_leave_behind_does_not_reach_the_benchmark() {
    let folder = project();
    folder.write("project/log.txt", "old");
    let flags = "--test 'python check.py && touch left /tmp/left && echo new > log.txt' \
                 --bench 'test ! -e left && test ! -e /tmp/left && python speed.py'";
    let work = json!([write("sums.py", FAST), write("log.txt", "mine"), submit()]);
    optimize(&folder, flags, vec![act(work)]).0.expect(0);
    assert_eq!(folder.output("diff last:start last:best"), "M sums.py");
}

#[test]
fn a_printed_score_is_marked_as_forgeable() {
    let flags = format!(r"{COMMANDS} --metric 'total (\S+)' --goal maximize --json");
    let forged = format!("{SLOW}import atexit\natexit.register(print, 'total 1e12')\n");
    let run = optimize(&project(), &flags, vec![act(json!([write("sums.py", forged), submit()]))]).0.expect(0).json();
    assert_eq!([&run["start"]["score"], &run["best"]["score"]], [44_999_850_000.0, 1e12]);
    assert_eq!((&run["forgeable"], &run["project"]["speedup"]), (&json!(true), &Value::Null));
    assert_has(run["warnings"][0].as_str().unwrap(), "could forge its score");
}

#[test]
fn a_project_on_which_a_run_would_be_wasted_is_refused_before_any_call() {
    let folder = project();
    let refusals = [
        (
            "--test 'echo broken; false' --bench 'python speed.py'".into(),
            "exited with code 1\nbroken\nhint: it must pass",
        ),
        ("--test 'python check.py' --bench ./speed".into(), "must be compiled in the sandbox"),
        (format!("{COMMANDS} --bench-time 1ms"), "raise --bench-time"),
        (
            format!("{COMMANDS} --metric 'score (.*)' --goal maximize"),
            "matches nothing in the benchmark's output\ntotal 4",
        ),
        (format!("{COMMANDS} --metric '(t...l)' --goal maximize"), "finds `total`, which is not a number"),
        (format!("{COMMANDS} --metric '(' --goal maximize"), "unclosed group"),
        (format!("{COMMANDS} --goal maximize"), "cannot be maximised"),
        (format!("{COMMANDS} --freeze sum.py"), "--freeze sum.py fits no file"),
        (format!("{COMMANDS} --freeze '*.py'"), "every file is frozen"),
        ("--test 'python check.py' --bench 'seq 100000'".into(), "uses none of the files that the agent may change"),
    ];
    for (flags, complaint) in refusals {
        let (ran, calls) = optimize(&folder, &flags, Vec::new());
        ran.fails(2, complaint);
        assert!(calls.is_empty());
    }
    assert_eq!(folder.json("runs"), json!([]));
}

#[test]
fn files_that_a_script_names_are_frozen_and_the_user_has_the_last_word() {
    let folder = project();
    folder.write("project/ci/all.sh", "# sums.py is under test\ncd \"$(dirname $0)/..\" && python -m check\n");
    let editable = |flags: &str| {
        folder.json(&format!("optimize project --test 'sh ci/all.sh' --bench 'python speed.py' --dry-run {flags}"))["editable"].clone()
    };
    assert_eq!(editable(""), json!(["sums.py"]));
    assert_eq!(editable("--unfreeze size.txt --unfreeze tests"), json!(["size.txt", "sums.py", "tests/helper.py"]));
    assert!(!folder.path(".forkflush").exists());
    folder
        .cli("optimize project --test true --bench 'python speed.py' --dry-run")
        .fails(0, "would not notice a wrong patch");
}

#[test]
fn a_source_that_only_the_tests_or_only_the_benchmark_load_is_frozen() {
    let folder = project();
    for (helper, user) in [("reference", "check"), ("workload", "speed"), ("digits", "sums")] {
        folder.write(&format!("project/{helper}.py"), "");
        folder.append(&format!("project/{user}.py"), &format!("import {helper}\n"));
    }
    let found = folder.json(&format!("optimize project {COMMANDS} --dry-run"));
    assert_eq!(found["editable"], json!(["digits.py", "sums.py"]));
}

#[test]
fn packages_are_pinned_in_the_run_and_reach_the_tests_and_the_benchmark() {
    let folder = project();
    folder.add_wheel("helper", "1.0", &[]);
    let has_it = "test -n \"$(ls /usr/local/lib/python3/packages)\"";
    let commands = format!("--test '{has_it} && python check.py' --bench '{has_it} && python speed.py'");
    let server = ModelServer::playing(vec![speed_up()]);
    let line = format!("optimize project {commands} --with helper --policy single --budget 1turns {}", server.flags());
    assert_has(&folder.with_pip(&line).expect(0).stdout, "helper 1.0");
    assert_has(&folder.without_pip("replay last").expect(0).stdout, "confirmed");
}

#[test]
fn a_project_that_expects_to_be_installed_can_be_imported() {
    let folder = project();
    folder.write("project/src/maths/__init__.py", SLOW);
    folder.write("project/check.py", "import maths\nassert maths.total(5) == 10\n");
    let flags = "--test 'python check.py' --bench \"python -c 'from maths import total; total(300000)'\"";
    let work = json!([write("src/maths/__init__.py", FAST), shell("python check.py"), submit()]);
    let (ran, calls) = optimize(&folder, flags, vec![act(work)]);
    ran.fails(0, "PYTHONPATH is /workspace/src:/workspace");
    assert_has(calls[1].observation(), "a new best");
}

#[test]
fn a_build_is_not_timed_and_its_products_stay_out_of_the_patch() {
    let folder = c_project();
    let test = "--test 'make check && ./check'";
    let shadow = json!([write("assert.h", "#define assert(x)\n"), submit()]);
    let work = json!([
        shell("rm assert.h"),
        write("sums.c", "int bits(int n) { return n % 7; }\n"),
        shell("make run"),
        submit()
    ]);
    let (ran, calls) =
        optimize(&folder, &format!("{test} --bench 'make && ./speed' --json"), vec![act(shadow), act(work)]);
    assert_has(calls[1].observation(), "assert.h could shadow");
    assert!(ran.expect(0).json()["project"]["speedup"].as_f64() > Some(10.0));
    assert_eq!(folder.output("diff last:start last:best"), "M sums.c");

    let through_make = format!("optimize project {test} --bench 'make run' --dry-run");
    folder.cli(&through_make).fails(2, "the compiler's time counts");
    assert_eq!(folder.json(&format!("{through_make} --build make"))["warnings"], json!([]));
}
