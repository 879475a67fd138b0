//! `init`, `check`, and the guide.

use std::path::Path;
use std::process::Command;

use crate::support::{CACHE, Folder, Ran, assert_has, program_dir};

#[test]
fn init_writes_a_task_that_passes_check_and_improves_and_never_replaces_a_file() {
    let folder = Folder::new();
    folder.output(r#"init 'my "task"'"#);
    assert_has(&folder.output(r#"check 'my "task"'"#), "my \"task\" is ready to run");
    let run = folder.json(r#"run 'my "task"' --budget 50turns"#);
    assert!(run["best"]["held_out_score"].as_f64() < run["start"]["held_out_score"].as_f64());

    folder.write("taken/TASK.md", "mine");
    folder.cli("init taken").fails(1, "TASK.md");
    assert_eq!((folder.read("taken/TASK.md").as_str(), folder.path("taken/task.toml").exists()), ("mine", false));
    folder.cli("init new --from vliww").fails(2, "did you mean `vliw`");
}

#[test]
fn check_names_each_kind_of_fault() {
    let verdict = |expression: &str| {
        format!("import json, sys\ntext = open(sys.argv[2], errors='replace').read()\nprint(json.dumps({expression}))")
    };
    let strict_but_for_nan = "{'score': 1} if text.strip() in ('0', 'nan') else {'valid': False}";
    let faults = [
        ("scorer/score.py", verdict("{'score': len(text)}"), "the scorer gives 0 to an empty answer"),
        ("scorer/score.py", verdict("{'score': 1} if text else {'valid': False}"), "the scorer gives 1 to junk"),
        ("scorer/score.py", verdict(strict_but_for_nan), "the scorer gives 1 to the start's answer with `nan`"),
        ("scorer/score.py", verdict("{'score': int(text)}"), "the scorer fails, given an empty answer"),
        ("start/answer", "many".into(), "the start has no score on case default"),
        ("TASK.md", " ".into(), "TASK.md is empty"),
    ];
    for (path, text, finding) in faults {
        let folder = Folder::with_number_task();
        folder.write(&format!("task/{path}"), text);
        assert_has(&folder.cli("check task").expect(1).stdout, &format!("problem  {finding}"));
    }
    let folder = Folder::with_number_task();
    folder.write("task/state.schema.json", r#"{"required": ["x"]}"#);
    folder.cli("check task").fails(2, "state.schema.json");
}

#[test]
fn check_points_at_misspelt_folders_and_frozen_files() {
    let folder = Folder::with_number_task();
    let manifest =
        folder.read("task/task.toml").replace("run = 'cat answer'", "run = 'cat answer'\nfrozen = ['anwser']");
    folder.write("task/task.toml", manifest);
    assert_has(&folder.output("check task"), "warning  the frozen pattern `anwser` fits no file");
    std::fs::rename(folder.path("task/start"), folder.path("task/begin")).unwrap();
    assert_has(&folder.cli("check task").expect(1).stdout, "there is no start/");
}

#[test]
fn check_states_the_cost_of_a_submission() {
    let folder = Folder::with_number_task();
    let solution = "build = 'sleep 3'\nrun = 'sleep 0.5; cat answer'";
    folder.write("task/task.toml", folder.read("task/task.toml").replace("run = 'cat answer'", solution));
    for case in ["sample/s", "scored/a", "scored/b", "held-out/c"] {
        folder.write(&format!("task/cases/{case}.in"), case.replace("held-out/c", "sample/s"));
    }
    let report = folder.json("check task");
    let tenths = |key: &str| (report["cost"][key].as_f64().unwrap() * 10.0).round();
    assert_eq!(
        ["build_seconds", "case_seconds", "held_out_seconds", "case_seconds_at_the_limit"].map(tenths),
        [30.0, 15.0, 5.0, 300.0]
    );
    assert_has(&report.to_string(), "the agent can read a copy of hidden cases: c");
    assert_has(&report.to_string(), r#""warning","text":"the scorer fails, given bytes that are not UTF-8"#);
}

#[test]
fn the_guides_commands_take_a_project_to_a_patch() {
    let blocks = include_str!("../../docs/guides/own-task.md").split("```sh\n").skip(1);
    let commands = String::from_iter(blocks.map(|block| block.split("```").next().unwrap()));
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/route-planner");
    let set_up =
        "cp -r \"$0\" project; cd project; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a";
    let (folder, mut bash) = (Folder::new(), Command::new("bash"));
    bash.args(["-ec", &format!("{set_up}\n{commands}\ngit status --short")]).arg(project).current_dir(folder.path(""));
    bash.env("PATH", format!("{}:{}", program_dir().display(), std::env::var("PATH").unwrap()));
    let ran = Ran::of(bash.env("FORKFLUSH_CACHE", &*CACHE).env_remove("FORKFLUSH_STORE"), b"").expect(0);
    assert_has(&ran.stdout, "routes is ready to run");
    assert!(ran.stdout.ends_with(")\n M src/tour.cpp\n"), "{}", ran.stdout);
    assert_eq!(folder.read("project/src/tour.cpp"), folder.read("routes-best/src/tour.cpp"));
}
