//! Cases in which the scorer and the solution talk.

use serde_json::Value;

use crate::support::{Folder, assert_has};

const HALVING: &str = "low, high = 0, 100_000\nsaid = input()\nwhile said != 'right':\n    guess = (low + high) // 2\n    \
                       print(guess)\n    said = input()\n    low, high = (guess + 1, high) if said == 'up' else (low, guess - 1)\n";

fn guessing(solution: &str, file: &str, source: &str) -> Folder {
    let manifest = format!(
        "name = 'guess'\ngoal = 'minimize'\n[solution]\n{solution}\n[limits]\ntime = '1s'\n\
         [scorer]\nrun = 'python score.py'\ninteractive = true\n"
    );
    Folder::with(&[
        ("task/task.toml", &manifest),
        ("task/TASK.md", "Guess."),
        (&format!("task/start/{file}"), source),
        ("task/scorer/score.py", include_str!("fixtures/guessing_scorer.py")),
        ("task/cases/sample/s.in", "50000"),
        ("task/cases/scored/a.in", "24999"),
        ("task/cases/scored/b.in", "12499"),
    ])
}

fn first_case(python: &str) -> Value {
    guessing("run = 'python a.py'", "a.py", python).cli("score task --json").json()["cases"][0].clone()
}

#[test]
fn a_dialogue_is_scored_and_passes_check() {
    let folder = guessing("run = 'python a.py'", "a.py", HALVING);
    assert_eq!(folder.json("score task --jobs 1")["score"], 2.5);
    assert_has(&folder.output("check task"), "the scorer refuses junk");
}

#[test]
fn a_long_dialogue_in_cpp_repeats_exactly_with_any_number_of_jobs() {
    let source = "#include <iostream>\n#include <string>\nint main() { std::ios::sync_with_stdio(false); std::string said; \
                  for (int guess = 0; std::cin >> said && said != \"right\"; guess++) std::cout << guess << '\\n'; }";
    let folder = guessing("build = 'c++ -O2 a.cpp'\nrun = './a.out'", "a.cpp", source);
    let report = folder.json("score task --jobs 1");
    assert_eq!(report["score"], (25_000.0 + 12_500.0) / 2.0);
    assert_eq!(folder.json("score task --jobs 4 --store other"), report);
}

#[test]
fn a_deadlock_is_reported_before_any_time_is_used_up() {
    let unflushed = "import os\nos.read(0, 99)\nos.write(1, b'5')\nwhile True: os.read(0, 99)";
    let case = first_case(unflushed);
    assert_has(case["feedback"].as_str().unwrap(), "deadlock");
    assert!(case["fuel"].as_u64().unwrap() < 1_000_000_000);
}

#[test]
fn the_cause_that_came_first_is_the_one_reported() {
    let feedback = |python| first_case(python)["feedback"].as_str().unwrap().to_owned();
    assert_eq!(feedback("input()\nprint('what')\ninput()"), "`what` is no guess");
    assert_has(&feedback("input()\nwhile True: pass"), "time limit");
    assert_has(&feedback(&format!("{HALVING}exit(3)")), "exited with code 3");
    assert_has(first_case("print(open('/task/input').read())")["stderr"].as_str().unwrap(), "FileNotFoundError");
}

#[test]
fn a_side_of_a_dialogue_may_be_a_pipeline() {
    let score = |run| guessing(run, "a.py", HALVING).json("score task")["score"].clone();
    assert!(score("run = 'python a.py'").is_number());
    assert_eq!(score("run = 'cat | python a.py | cat'"), score("run = 'python a.py'"));
}
