//! `import frontier-cs`, on small folders in that benchmark's format.

use serde_json::Value;

use crate::support::model::{act, shell, submit};
use crate::support::{Folder, assert_has, assert_lacks};

const HEADER: &str =
    "#include <bits/stdc++.h>\ninline void quit(int code, std::string said) { std::cerr << said; std::exit(code); }";
const LIMITS: &str = "time: 0.25s\nmemory: 256m # a comment\n\u{feff}\ncheker_type: testlib\nsubtasks:\n  - score: 100\n    n_cases: 2\n";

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
