//! Task folders, and `score`.

use crate::support::{Folder, assert_has};

fn with_cases(extra: &str) -> Folder {
    let folder = Folder::with_number_task();
    folder.write("task/task.toml", folder.read("task/task.toml").replace("cat answer", "cat") + extra);
    for (case, input) in [("scored/a", "2"), ("scored/b", "8"), ("held-out/c", "30")] {
        folder.write(&format!("task/cases/{case}.in"), input);
    }
    folder
}

#[test]
fn cases_are_aggregated_as_the_task_says() {
    assert_eq!(with_cases("").json("score task --held-out")["score"], 30.0);
    for (aggregate, expected) in [("mean", 5.0), ("sum", 10.0), ("min", 2.0), ("max", 8.0), ("geometric-mean", 4.0)] {
        let report = with_cases(&format!("[score]\naggregate = '{aggregate}'")).json("score task");
        assert!((report["score"].as_f64().unwrap() - expected).abs() < 1e-12, "{aggregate}");
    }
    let folder = with_cases("[score]\ninvalid_case = -1");
    folder.write("task/cases/scored/junk.in", "junk");
    assert_eq!(folder.json("score task")["score"], 3.0);
}

#[test]
fn a_build_parameters_shared_data_and_answers_reach_their_commands() {
    let manifest = "name = 'all'\ngoal = 'minimize'\n[params]\nextra = 1\n\
                    [solution]\nbuild = 'cp /task/data/n built'\nrun = 'echo $(($(cat built) + $(cat {input}) + {extra}))'\n\
                    [scorer]\nrun = 'sh score.sh'\n[cases]\ninput = '*.txt'\n";
    let folder = Folder::with(&[
        ("task/task.toml", manifest),
        ("task/TASK.md", "Add."),
        ("task/start/.keep", ""),
        ("task/data/n", "100"),
        ("task/cases/scored/a.txt", "20"),
        ("task/cases/scored/a.ans", "5000"),
        ("task/scorer/score.sh", r#"echo "{\"score\": $(($(cat $2) + $(cat $3) + $(cat /task/data/n)))}""#),
    ]);
    assert_eq!(folder.json("score task")["score"], 5221.0);
    assert_eq!(folder.json("score task:extra=4")["score"], 5224.0);
    folder.cli("score task:extar=4").fails(2, "extra");
}

#[test]
fn a_generator_makes_cases() {
    let folder = with_cases("[cases.generator]\nrun = 'sh make.sh'\nscored = 2");
    folder.write("task/scorer/make.sh", "echo $(($2 * 100))");
    assert_eq!(folder.json("score task")["score"], (2.0 + 8.0 + 100.0 + 200.0) / 4.0);
}

#[test]
fn a_case_is_run_again_only_when_something_that_it_sees_has_changed() {
    let folder = with_cases("");
    let results = || {
        let store = rusqlite::Connection::open(folder.path(".forkflush/store.sqlite")).unwrap();
        store.query_row("SELECT max(rowid) FROM results", [], |row| row.get::<_, i64>(0)).unwrap()
    };
    folder.json("score task");
    folder.json("score task");
    assert_eq!(results(), 2);
    folder.write("task/cases/scored/b.in", "4");
    assert_eq!(folder.json("score task")["score"], 3.0);
    assert_eq!(results(), 3);
}

#[test]
fn mistakes_in_a_task_folder_are_named() {
    let misspelt = with_cases("[limits]\ntiem = '1s'").cli("score task").fails(2, "task.toml, line 8");
    assert_has(&misspelt.stderr, "did you mean `time`?");
    let folder = with_cases("");
    folder.write("task/cases/scored/stray.txt", "");
    folder.cli("score task").fails(2, "stray.txt");
    folder.cli("score circle-pakcing").fails(2, "circle-packing");
    Folder::with_number_task().cli("run task").fails(2, "tune:");
}

#[test]
fn a_byte_order_mark_and_crlf_in_a_task_file_change_nothing() {
    let folder = with_cases("[limits]\ntime = '2 s'\nmemory = '256mb'");
    folder.write("task/task.toml", format!("\u{feff}{}", folder.read("task/task.toml").replace('\n', "\r\n")));
    assert_eq!(folder.json("score task")["score"], 5.0);
}

#[test]
fn only_a_builds_product_reaches_the_cases_and_only_the_build_reads_the_samples() {
    let folder = with_cases("");
    let solution = "build = 'mkdir out && cp /task/cases/s.in out/n'\nbuild_reads_samples = true\nproduct = './out/'\n\
                    run = '! ls answer /task/cases/* >/dev/null && ! test -e answer && cat n'";
    folder.write("task/task.toml", folder.read("task/task.toml").replace("run = 'cat'", solution));
    folder.write("task/cases/sample/s.in", "77");
    assert_eq!(folder.json("score task")["score"], 77.0);
    folder.write("task/task.toml", folder.read("task/task.toml").replace("./out/", "elsewhere"));
    assert_has(&folder.cli("score task").expect(1).stdout, "its build leaves no folder `elsewhere`");
}

#[test]
fn a_scorer_in_cpp_is_built_once_and_its_errors_are_the_tasks() {
    let folder = with_cases("");
    folder.write(
        "task/task.toml",
        folder.read("task/task.toml").replace("run = 'python score.py'", "build = 'c++ s.cpp'\nrun = './a.out'"),
    );
    let source = "#include <cstdio>\nint main(int, char** paths) { int n; fscanf(fopen(paths[2], \"r\"), \"%d\", &n); printf(R\"({\"score\": %d})\", 2 * n); }";
    folder.write("task/scorer/s.cpp", source);
    assert_eq!(folder.json("score task")["score"], 10.0);
    folder.write("task/scorer/s.cpp", "int main( {}");
    folder.cli("score task").fails(2, "task/scorer: the build failed");
}
