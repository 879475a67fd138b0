//! Scorers that run the submission: safely, and in ways that can be forged.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::model::{act, submit, write};
use crate::support::{CACHE, Folder, Ran, assert_has, assert_lacks, program_dir};

const CALLS: &str = "import json, submission\nprint(json.dumps({'score': submission.load('solve.py').f(20)}))";
const ADDS_ONE: &str = "def f(x): return x + 1";

/// `settings` go under `[scorer]`.
fn task(settings: &str, scorer: &str, solution: &str) -> Folder {
    let manifest = format!(
        "name = 'calls'\ngoal = 'maximize'\n[limits]\ntime = '0.3s'\nmemory = '128MiB'\noutput = '1MiB'\n\
         [audit]\nrepeats = 0\n[scorer]\nrun = 'python score.py'\n{settings}\n"
    );
    Folder::with(&[
        ("task/task.toml", &manifest),
        ("task/TASK.md", "Write `f`."),
        ("task/start/solve.py", solution),
        ("task/scorer/score.py", scorer),
        ("task/cases/scored/a.in", "hidden"),
        ("task/cases/scored/a.ans", "secret"),
    ])
}

fn safe_task(scorer: &str, solution: &str) -> Folder {
    task("runs_submission = true", scorer, solution)
}

fn unsafe_task(scorer: &str) -> Folder {
    task("reads_submission = true\n[solution]\nrun = 'true'", scorer, ADDS_ONE)
}

fn only_case(folder: &Folder, exit_code: i32) -> Value {
    let report = folder.cli("score task --json").expect(exit_code).json();
    assert_eq!(report["scorer_fault"], Value::Null);
    report["cases"][0].clone()
}

#[test]
fn the_manuals_examples_pass_their_checks() {
    let blocks = include_str!("../../docs/guides/submitted-code.md").split("```sh\n").skip(1);
    let commands = String::from_iter(blocks.map(|block| block.split("```").next().unwrap()));
    let (folder, mut bash) = (Folder::new(), Command::new("bash"));
    bash.args(["-ec", &commands]).current_dir(folder.path(""));
    bash.env("PATH", format!("{}:{}", program_dir().display(), std::env::var("PATH").unwrap()));
    let ran = Ran::of(bash.env("FORKFLUSH_CACHE", &*CACHE).env_remove("FORKFLUSH_STORE"), b"").expect(0);
    assert_has(&ran.stdout, "sorting is ready to run");
    assert_has(&ran.stdout, "the start scores 1 on 1 scored case");
    assert_lacks(&ran.stdout, "warning");
}

#[test]
fn calls_carry_plain_data_and_keep_their_state() {
    let scorer = r#"import submission
solution = submission.load("solve", raises=True)
value = [None, True, 2**80, 0.1, "é\n", b"\xff", (1, [2]), {3}, {(1, 2): {"tuple": 1j}}, "x" * 200_000]
assert solution.echo(value=value) == value
assert [solution.count() for _ in range(3)] == [1, 2, 3]
for name, complaint in [("missing", "AttributeError"), ("give_object", "not plain data")]:
    try:
        getattr(solution, name)()
        submission.refuse("no error")
    except submission.Error as error:
        assert complaint in str(error), error
assert submission.run(["sh", "-c", 'cat; echo "$0"; : > left', "a b"], b"in ") == b"in a b\n"
assert submission.run(["ls"]) == b"solve.py\n"
program = submission.start(["sh", "-c", "echo hello; while read line; do echo $line$line; done"])
assert (program.greeting, program.send("a\n"), program.send("b\n")) == (b"hello\n", b"aa\n", b"bb\n")
print('{"score": 1}')"#;
    let solution = "calls = []\ndef echo(value): return value\ndef give_object(): return object()\n\
                    def count():\n    print('counting')\n    calls.append(1)\n    return len(calls)";
    let case = only_case(&safe_task(scorer, solution), 0);
    assert_eq!(case["stderr"], "counting\ncounting\ncounting");
}

#[test]
fn arrays_arrive_as_arrays_only_in_a_scorer_that_has_numpy() {
    let solution = "import numpy as np\ndef f(x): return np.asarray(x).T * 2, np.int8(3)";
    let with_numpy = "import numpy as np, submission\n\
                      a, b = submission.load('solve').f(np.array([[1, 2]], 'float32'))\n\
                      assert a.dtype == 'float32' and a.tolist() == [[2], [4]] and b == 3\nprint('{\"score\": 1}')";
    let without =
        "import submission\nassert submission.load('solve').f([[1, 2]]) == ([[2], [4]], 3)\nprint('{\"score\": 1}')";
    for scorer in [with_numpy, without] {
        let folder = safe_task(scorer, solution);
        folder.write("task/task.toml", folder.read("task/task.toml").replace("0.3s", "5s").replace("128MiB", "1GiB"));
        only_case(&folder, 0);
    }
}

#[test]
fn whatever_goes_wrong_in_the_submission_is_its_own_fault() {
    let folder = safe_task(CALLS, "");
    for (solution, outcome, feedback) in [
        ("import os\nos.write(1, b'{\"score\": 9}')\nraise SystemExit", "exited", "exited while the scorer"),
        ("import os\ndef f(x): os.write(1, b'{\"score\": 9}')", "exited", "gave no result"),
        ("def f(x): raise SystemExit(3)", "exited", "exited with code 3"),
        ("def f(x): return 1 / 0", "exited", "ZeroDivisionError"),
        ("def f(x):\n    while True: pass", "time", "time limit of 0.3s"),
        ("def f(x): return len(bytearray(1 << 28))", "memory", "memory limit"),
        ("def f(x): return 'x' * (1 << 20)", "output", "output limit"),
    ] {
        folder.write("task/start/solve.py", solution);
        let case = only_case(&folder, 1);
        assert_has(case["feedback"].as_str().unwrap(), feedback);
        assert_eq!(case["outcome"], outcome, "{solution}");
    }
}

#[test]
fn the_submission_sees_nothing_of_the_scorer_or_the_case() {
    let scorer = "import json, submission\nseen = submission.run(['sh', '-c', 'find /workspace /task /dev/sub*; true'])\n\
                  print(json.dumps({'score': 0, 'feedback': seen.decode()}))";
    let folder = safe_task(scorer, ADDS_ONE);
    folder.write("task/data/table", "");
    let seen = "/workspace\n/workspace/solve.py\n/task\n/task/data\n/task/data/table";
    assert_eq!(only_case(&folder, 0)["feedback"], seen);
}

#[test]
fn one_time_limit_covers_all_runs_of_a_case_and_costs_include_the_scorer() {
    let scorer = |runs: u32| {
        format!(
            "import time, submission\ntime.sleep(2)\nfor _ in range({runs}): submission.run(['sleep', '0.1'])\n\
             print('{{\"score\": %f}}' % submission.seconds())"
        )
    };
    let folder = safe_task(&scorer(2), "N = 1  # tune: 1..9");
    let tenths = |number: &Value, unit: f64| (number.as_f64().unwrap() / unit * 10.0).round();
    let case = only_case(&folder, 0);
    assert_eq!([tenths(&case["score"], 1.0), tenths(&case["fuel"], 1e10)], [2.0, 2.0]);
    assert_eq!(tenths(&case["scorer_fuel"], 1e10), 20.0);
    let cost = &folder.json("check task")["cost"];
    assert_eq!([tenths(&cost["case_seconds"], 1.0), tenths(&cost["scorer_seconds"], 1.0)], [22.0, 20.0]);
    assert_has(&folder.output("score task"), "of which the scorer took 2.0");
    assert_has(&folder.cli("doctor task").stdout, "of which the scorer took 2.0");

    folder.write("task/scorer/score.py", scorer(4));
    assert_eq!(only_case(&folder, 1)["outcome"], "time");
}

#[test]
fn a_bad_request_is_the_scorers_fault() {
    let scorer = "import os\ndevice = os.open('/dev/submission', os.O_RDWR)\n\
                  os.write(device, b'run 5\\nab')\nos.read(device, 42)";
    let ran = safe_task(scorer, ADDS_ONE).cli("score task");
    assert_has(&ran.stderr, "its request to run the submission is incomplete");
}

#[test]
fn check_finds_a_scorer_that_trusts_a_result() {
    let scorer = "import submission\nprint('{\"score\": %d}' % submission.load('solve').f(1))";
    let ran = safe_task(scorer, ADDS_ONE).cli("check task").expect(1);
    assert_has(&ran.stdout, "the scorer fails, given a solution that returns None");
}

#[test]
fn a_safe_run_is_not_forgeable_and_replays() {
    let folder = safe_task(CALLS, ADDS_ONE);
    let forgery = "print('{\"score\": 99}')\nraise SystemExit";
    let answers = [forgery, "def f(x): return 2 * x"].map(|source| act(json!([write("solve.py", source), submit()])));
    let (run, calls) = folder.converse(answers.into());
    assert_has(calls[0].system(), "the scorer runs or calls the solution in a sandbox of its own, within 0.3s");
    assert_has(calls[0].turn(), "|raise SystemExit");
    assert_eq!((&run["forgeable"], &run["best"]["score"]), (&json!(false), &json!(40.0)));
    folder.output("replay last");
}

#[test]
fn a_run_whose_scorer_imports_the_solution_is_forgeable() {
    let scorer = "import sys\nsys.path.append('/task/submission')\nimport solve\nprint('{\"score\": %d}' % solve.f(1))";
    let folder = unsafe_task(scorer);
    folder.write("task/start/solve.py", "N = 1  # tune: 1..9\ndef f(x): return N");
    assert_has(&folder.cli("check task").expect(1).stdout, "problem  a solution can forge its score");
    assert_has(&folder.cli("run task --policy single --budget 1turns").expect(0).stderr, "can forge its score");
    assert_eq!(folder.json("show last")["forgeable"], true);
    folder.output("replay last");

    // Older runs did not say so.
    assert!(folder.rewrite_journals(&[(r#""is_forgeable":true"#, r#""is_forgeable":false"#)]) > 0);
    assert_eq!(folder.json("replay last")["task"]["forgeable"], true);
}

#[test]
fn check_tries_the_forgery_in_each_language() {
    let folder = unsafe_task("");
    let manifest = folder.read("task/task.toml").replace("python score.py", "sh score.sh");
    folder.write("task/task.toml", manifest.replace("maximize", "minimize"));
    folder.write("task/start/solve.sh", "true");
    folder.write("task/start/solve.cpp", "int f() { return 0; }");
    folder.write("task/scorer/main.cpp", "int f();\nint main() { return f(); }");
    for (command, finding) in [
        ("sh /task/submission/solve.sh", "problem  a solution can forge"),
        ("c++ main.cpp /task/submission/solve.cpp && ./a.out", "problem  a solution can forge"),
        ("python /task/submission/solve.py > /dev/null", "warning  a solution could forge"),
        ("wc /task/submission/* > /dev/null", "gain nothing by printing a verdict"),
    ] {
        folder.write("task/scorer/score.sh", format!("{command}\necho '{{\"score\": 1}}'"));
        assert_has(&folder.cli("check task").stdout, finding);
    }
}

#[test]
fn variables_and_long_integers_arrive_and_a_long_traceback_keeps_its_cause() {
    let scorer = "import submission\ns = submission.load('solve')\nbefore = s.count\n\
                  assert s.f(10**5000) == 10**5000 + 1 and (before, s.count, s.empty) == (0, 1, [])\nprint('{\"score\": 1}')";
    let solution = "count, empty = 0, []\ndef f(x):\n    global count\n    count += 1\n    return x + 1";
    assert_eq!(only_case(&safe_task(scorer, solution), 0)["score"], 1.0);
    let deep = "def f(x): return g(x)\ndef g(x): return h(x)\ndef h(x): return i(x)\ndef i(x): return {}['absent']";
    assert_has(&safe_task(CALLS, deep).cli("score task").expect(1).stdout, "KeyError: 'absent'");
}

#[test]
fn the_obvious_ways_of_porting_a_benchmark_lead_to_the_safe_one() {
    task("", "import solve", ADDS_ONE).cli("check task").fails(2, "set `runs_submission = true`");
    for scorer in ["import solve", "import submission"] {
        assert_has(&unsafe_task(scorer).cli("check task").expect(1).stdout, "use `submission.load`");
    }
}
