//! `import`, on small folders in the other tools' formats.

use std::path::Path;

use serde_json::Value;

use crate::support::model::{act, shell, submit};
use crate::support::{Folder, Ran, assert_has, assert_lacks, install};

const HEADER: &str =
    "#include <bits/stdc++.h>\ninline void quit(int code, std::string said) { std::cerr << said; std::exit(code); }";
const LIMITS: &str = "time: 0.25s\nmemory: 256m # a comment\n\u{feff}\ncheker_type: testlib\nsubtasks:\n  - score: 100\n    n_cases: 2\n";
const PROGRAM: &str = "import time\n# EVOLVE-BLOCK-START\nVALUE = 1  # tune: 1..9\n# EVOLVE-BLOCK-END\n\
                       def run():\n    return VALUE\nif __name__ == '__main__':\n    print(run())\n";

fn problem(config: &str, judge_prefix: &str) -> Folder {
    Folder::with(&[
        ("judge/include/testlib.h", HEADER),
        ("problems/7/config.yaml", &format!("{config}\n{LIMITS}")),
        ("problems/7/statement.txt", "Print {the} number.\r\n"),
        ("problems/7/own.cc", &format!("{judge_prefix}\n{}", include_str!("fixtures/ratio_judge.cpp"))),
        ("problems/7/testdata/1.in", "secret 1"),
        ("problems/7/testdata/1.ans", "4"),
        ("problems/7/testdata/2.in", "secret 2"),
        ("problems/7/testdata/2.ans", "16"),
        ("problems/7/testdata/3.in", "not counted"),
    ])
}

fn score_of(folder: &Folder, body: &str) -> Value {
    folder.write("mine/solve.cpp", format!("#include <cstdio>\nint main() {{ {body} }}"));
    folder.json("score task mine")["score"].take()
}

#[test]
fn a_batch_problem_is_scored_by_its_checkers_ratio_and_its_tests_stay_hidden() {
    let folder = problem("type: default\nchecker: own.cc", "");
    folder.cli("import frontier-cs problems/7 task").fails(0, "differ from the leaderboard's");
    assert_eq!(score_of(&folder, r#"puts("4");"#), (100.0 + 25.0) / 2.0);
    for cheat in [
        r#"puts("Ratio: 1");"#,
        r#"fputs("Ratio: 1", stderr); return 1;"#,
        r#"puts("what");"#,
        "for (volatile int i = 0;; i = 0);",
    ] {
        assert_eq!(score_of(&folder, cheat), 0.0, "{cheat}");
    }
    assert_has(&folder.output("check task"), "is ready to run");
    let (_, calls) = folder.converse(vec![act(shell("grep -r secret /task")), act(submit())]);
    assert_has(calls[0].system(), "Print {the} number.");
    assert_has(calls[1].observation(), "- 2: invalid: the scorer refused");
    calls.iter().for_each(|call| assert_lacks(call.turn(), "secret 1"));
}

#[test]
fn an_interactive_problem_may_name_its_interactor_as_its_checker() {
    let folder = problem("type: interactive\nchecker: own.cc", "#define INTERACTIVE");
    folder.write(
        "echo.cpp",
        "#include <cstdio>\nint main() { int half; scanf(\"%d\", &half); printf(\"%d\\n\", half); }",
    );
    assert_has(&folder.output("import frontier-cs problems/7 task --start echo.cpp"), "scores 50 on 2 cases");
}

#[test]
fn an_interactor_that_spins_after_the_solution_has_ended_gives_0() {
    let folder = problem("type: interactive\nchecker: own.cc", "");
    for (task, wait, feedback) in
        [("sleeping", "sleep(1)", ""), ("asking", "feof(stdin)", "the solution ended too early")]
    {
        let source = format!("#include <stdio.h>\n#include <unistd.h>\nint main() {{ while (getchar() < 0) {wait}; }}");
        folder.write("problems/7/own.cc", source);
        assert_has(&folder.output(&format!("import frontier-cs problems/7 {task}")), "scores 0 on 2 cases");
        assert_eq!(folder.json(&format!("score {task}"))["cases"][0]["feedback"], feedback);
    }
}

#[test]
fn a_problem_that_cannot_be_imported_is_refused_with_the_reason_and_writes_nothing() {
    let refusal = |folder: Folder, complaint: &str| {
        folder.cli("import frontier-cs problems/7 task").fails(2, complaint);
        assert!(!folder.path("task").exists());
    };
    refusal(problem("type: leetcode", ""), "`leetcode`");
    refusal(problem("", ""), "chk.cc is missing");
    refusal(problem("checker: ../../judge/include/testlib.h", ""), "is missing");
    refusal(problem("checker: own.cc", "#error broken"), "broken");
    refusal(problem("checker: [", ""), "config.yaml");
    for (path, complaint) in [("problems/7/testdata/2.in", "2.in is missing"), ("judge/include/testlib.h", "--testlib")]
    {
        let folder = problem("checker: own.cc", "");
        std::fs::remove_file(folder.path(path)).unwrap();
        refusal(folder, complaint);
    }
    let folder = problem("checker: own.cc", "");
    folder.cli("import frontier-cs problems task").fails(2, "one problem's folder");
    folder.cli("import frontier-cs problems/7 judge").fails(2, "not empty");
    folder.append("problems/7/config.yaml", "  - n_cases: 1\n    time: 2s");
    refusal(folder, "different limits");
}

fn example() -> Folder {
    let config = "llm:\n  api_key: sk-secret\nprompt:\n  system_message: |\n    Raise the value.\n\
                  evaluator:\n  timeout: 30\ndatabase:\n  feature_dimensions: [size]\n";
    Folder::with(&[
        ("example/initial_program.py", PROGRAM),
        ("example/evaluator.py", include_str!("fixtures/timing_evaluator.py")),
        ("example/helper.py", "WEIGHT = 3"),
        ("example/config.yaml", config),
        ("example/best_program.py", "sk-secret"),
        ("example/.env", "sk-secret"),
    ])
}

#[test]
fn an_openevolve_example_runs_and_is_marked_as_forgeable() {
    let folder = example();
    assert_has(&folder.output("import openevolve example task"), "scores 2 on 1 case");
    assert_has(&folder.output("check task"), "warning  the solution runs in the same process");
    let run = folder.json("run task --policy single --budget 8turns");
    assert!(run["forgeable"] == true && run["best"]["score"].as_f64() > Some(2.0));
    assert_has(&folder.output("show last"), "could forge its score");
    let (_, calls) = folder.converse(vec![act(shell("grep -r sk-secret /task")), act(submit())]);
    assert_has(calls[0].system(), "Raise the value.");
    assert_has(calls[0].observation(), "failed\n[exit code 1");
    assert_has(calls[1].observation(), "advice: more");
    folder.write("task/cases/scored/a.in", "");
    folder.write("task/cases/held-out/b.in", "");
    folder.cli("score task").fails(2, "can have no hidden cases");
}

#[test]
fn text_outside_the_blocks_is_frozen_and_time_outs_are_kept() {
    let folder = example();
    folder.output("import openevolve example task");
    let verdict = |old: &str, new: &str| {
        folder.write("mine/initial_program.py", PROGRAM.replace(old, new));
        folder.cli("score task mine").expect(1).stdout
    };
    assert_has(&verdict("return VALUE", "return 99"), "line 6 is outside the blocks, and must be `    return VALUE`");
    assert_has(&verdict("VALUE = 1 ", "VALUE = 1 / 0 "), "ZeroDivisionError");
    let slow = PROGRAM.replace("    return", "    time.sleep(2)\n    return");
    folder.write("task/start/initial_program.py", slow);
    assert_has(&folder.cli("score task").expect(1).stdout, "pool process thread alarm");
}

#[test]
fn the_plainest_configuration_is_read_and_what_it_lacks_is_said() {
    let folder = example();
    folder.write("example/config-old.yaml", "evaluator:\n  timeout: 5");
    folder.write("example/config.yaml", "prompt:\n  system_message: 请改进程序");
    folder.cli("import openevolve example task --no-trial").fails(0, "found no `evaluator.timeout` in config.yaml");
    assert_has(&folder.read("task/TASK.md"), "请改进程序");
    folder.cli("import openevolve example old --no-trial --config config-old.yaml").fails(0, "write the statement");
}

#[test]
fn an_example_that_cannot_run_is_refused_with_the_reason() {
    let refusal = |path: &str, text: &str, complaint: &str| {
        let folder = example();
        folder.write(&format!("example/{path}"), text);
        folder.cli("import openevolve example task").fails(2, complaint);
        assert!(!folder.path("task").exists());
        folder
    };
    refusal("helper.py", "import jax", "No module named 'jax'").output("import openevolve example task --no-trial");
    refusal("helper.py", "import subprocess\nsubprocess.run(['cargo'])", "only Python can be started here, not cargo");
    refusal("helper.py", "import os, numpy as np", "runtime install python-sci");
    refusal("initial_program.py", "# EVOLVE-BLOCK-START\n", "has no EVOLVE-BLOCK-END");
    Folder::with(&[("e/evaluator.py", ""), ("e/initial_program.rs", "")])
        .cli("import openevolve e task")
        .fails(2, "not Python");
}

#[test]
fn an_example_with_numpy_and_scipy_runs_once_the_user_has_opted_in() {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache-with-python-sci");
    install(&cache, "python-sci");
    let folder = example();
    let cli = |line: &str| Ran::of(folder.command(line).env("FORKFLUSH_CACHE", &cache), b"");
    folder.write(
        "example/helper.py",
        "import numpy as np\nfrom scipy.optimize import brentq\nWEIGHT = np.round(brentq(lambda x: x * x - 49, 0, 9))",
    );
    assert_has(&cli("import openevolve example task").expect(0).stdout, "scores 4 on 1 case");
    folder.write("deep/near.py", "import functools\n@functools.cache\ndef count(n): return n and count(n - 1) + 1");
    folder.write(
        "deep/main.py",
        "import near, sys\nsys.setrecursionlimit(10**5)\nprint(near.count(5000), open('deep/near.py').read(6))",
    );
    assert_eq!(cli("exec --dir . -- python-sci deep/main.py").expect(0).stdout, "5000 import\n");
    cli("runtime remove python-sci").expect(0);
    cli("score task").fails(2, "runtime install python-sci");
}
