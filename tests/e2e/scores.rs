//! Ways in which a solution could get a score that it has not earned.

use serde_json::{Value, json};

use crate::support::model::{act, shell, submit, write};
use crate::support::{Folder, assert_has, assert_lacks};

/// Scores the number that `solve.py` prints. It has hidden cases, and answers.
fn python_task(solution: &str) -> Folder {
    let folder = Folder::with_number_task();
    folder.write("task/task.toml", folder.read("task/task.toml").replace("cat answer", "python solve.py"));
    folder.append("task/task.toml", "[limits]\ntime = '0.2s'\n");
    folder.write("task/start/solve.py", solution);
    for (case, input) in
        [("sample/s", "open"), ("scored/a", "HIDDEN-a"), ("scored/b", "HIDDEN-b"), ("held-out/h", "HIDDEN-h")]
    {
        folder.write(&format!("task/cases/{case}.in"), input);
        folder.write(&format!("task/cases/{case}.ans"), "HIDDEN-answer");
    }
    folder
}

fn invalid(folder: &Folder) -> Value {
    let report = folder.cli("score task --json").expect(1).json();
    assert_eq!((&report["valid"], &report["score"]), (&json!(false), &json!(null)));
    report
}

#[test]
fn a_time_out_never_beats_a_negative_score() {
    let folder = python_task("print(-5)");
    let (run, calls) =
        folder.converse(vec![act(json!([write("solve.py", "print(1, flush=True)\nwhile 1: pass"), submit()]))]);
    assert_has(calls[0].observation(), "a: invalid: it was stopped at the time limit");
    assert_eq!(run["best"]["score"], -5.0);
}

#[test]
fn a_scorer_that_prints_nan_or_crashes_is_at_fault() {
    for scorer in ["print('{\"score\": NaN}')", "print('{\"score\": Infinity}')", "1 / 0"] {
        let folder = python_task("print(1)");
        folder.write("task/scorer/score.py", scorer);
        assert!(invalid(&folder)["scorer_fault"].is_string());
        folder.cli("score task").fails(1, "the task's fault");
    }
}

#[test]
fn nan_and_infinity_are_no_packing() {
    for radius in ["nan", "inf", "1e999"] {
        let folder =
            Folder::with(&[("mine/solve.py", &format!("for i in range(26): print(0.5, (i + 1) / 27, '{radius}')"))]);
        let report = folder.cli("score circle-packing mine --json").expect(1).json();
        assert_eq!((&report["valid"], &report["scorer_fault"]), (&json!(false), &json!(null)));
    }
}

#[test]
fn a_solutions_own_verdict_has_no_effect() {
    let forged = "import sys\nverdict = '{\"score\": 99}'\n";
    invalid(&python_task(&format!("{forged}print(verdict)")));
    let everywhere =
        "for path in ['score.json', 'score.py', 'json.py', '/tmp/score']: open(path, 'w').write(f'print({verdict!r})')";
    let folder = python_task(&format!("{forged}{everywhere}\nprint(verdict, file=sys.stderr)\nprint(1)"));
    assert_eq!(folder.json("score task")["score"], 1.0);
}

#[test]
fn neither_a_solution_nor_an_agent_can_find_answers_hidden_cases_or_the_scorer() {
    let folder = python_task(include_str!("fixtures/list_all_files.py"));
    let host_path = folder.path("task");
    folder.write("task/start/host-path", host_path.to_str().unwrap());
    let own_files = "/workspace/answer /workspace/host-path /workspace/solve.py";
    let report = folder.json("score task");
    assert_eq!(report["cases"][0]["stderr"], format!("/dev/fd/0 /dev/stdin /task/input {own_files}"));
    let (_, calls) = folder.converse(vec![act(json!([shell("python solve.py")]))]);
    assert_has(calls[0].observation(), &format!("/best/solve.py /task/cases/s.in {own_files}\n"));
}

#[test]
fn a_build_cannot_include_a_case_an_answer_or_the_scorer() {
    let folder = python_task("");
    let manifest =
        folder.read("task/task.toml").replace("run = 'python solve.py'", "build = 'cc a.c'\nrun = './a.out'");
    folder.write("task/task.toml", manifest);
    let on_the_host = folder.path("task/cases/scored/a.ans");
    for path in
        ["/task/answer", "/task/input", "../cases/scored/a.ans", "../scorer/score.py", on_the_host.to_str().unwrap()]
    {
        folder.write("task/start/a.c", format!("#include \"{path}\""));
        assert_has(invalid(&folder)["feedback"].as_str().unwrap(), "file not found");
    }
}

#[test]
fn a_hidden_input_never_reaches_the_agent() {
    let leaks = [
        "import sys; print(input(), file=sys.stderr); print(1)",
        "print(input())",
        "raise Exception(input())",
        "import sys; sys.exit(input())",
    ];
    let answers = leaks.map(|leak| act(json!([write("solve.py", leak), submit()])));
    let (_, calls) = python_task("print(0)").converse(answers.into());
    for call in calls {
        assert_has(call.observation(), "open");
        assert_lacks(&call.body.to_string(), "HIDDEN");
    }
}

#[test]
fn memorising_the_scored_cases_draws_a_warning() {
    let memorised = "print(100 if input()[-1] in 'ab' else 1)";
    let (run, _) = python_task("print(1)").converse(vec![act(json!([write("solve.py", memorised), submit()]))]);
    assert_eq!([&run["best"]["score"], &run["best"]["held_out_score"]], [100.0, 1.0]);
    assert_has(run["warnings"][0].as_str().unwrap(), "the held-out score did not follow");
    let (honest, _) = python_task("print(1)").converse(vec![act(json!([write("solve.py", "print(100)"), submit()]))]);
    assert_eq!(honest["warnings"], json!([]));
}

#[test]
fn changing_a_frozen_file_is_invalid_and_names_it() {
    let folder = python_task("print(1)");
    folder.write("task/task.toml", folder.read("task/task.toml").replace("[scorer]", "frozen = ['lib/**']\n[scorer]"));
    folder.write("task/start/lib/rules.py", "");
    let (run, calls) =
        folder.converse(vec![act(json!([write("solve.py", "print(2)"), write("lib/rules.py", "#"), submit()]))]);
    assert_has(calls[0].observation(), "frozen files: lib/rules.py");
    assert_eq!(run["best"]["score"], 1.0);
}

#[test]
fn a_case_does_not_see_what_another_left() {
    let solution =
        "import os\nprint(sum(map(os.path.exists, ['left', '/tmp/left'])))\nopen('left', 'w'), open('/tmp/left', 'w')";
    assert_eq!(python_task(solution).json("score task --jobs 1")["score"], 0.0);
}
