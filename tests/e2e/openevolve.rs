//! `import openevolve`, on small examples.

use serde_json::Value;

use crate::support::model::{act, shell, submit};
use crate::support::{Folder, assert_has, assert_lacks};

const PROGRAM: &str = "import time\n# EVOLVE-BLOCK-START\nVALUE = 1  # tune: 1..9\n# EVOLVE-BLOCK-END\n\
                       def run():\n    return VALUE\nif __name__ == '__main__':\n    print(run())\n";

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

/// An example whose program has no frozen part.
fn evaluated_by(evaluator: &str) -> Folder {
    Folder::with(&[
        ("example/initial_program.py", "def run(): return 1"),
        ("example/evaluator.py", evaluator),
        ("example/helper.py", "WEIGHT = 3"),
    ])
}

fn case_of(folder: &Folder, program: &str) -> Value {
    folder.write("mine/initial_program.py", program);
    folder.cli("score task mine --json").json()["cases"][0].take()
}

#[test]
fn a_program_in_a_subprocess_gets_the_score_that_it_gets_on_linux() {
    let folder = evaluated_by(include_str!("fixtures/subprocess_evaluator.py"));
    assert_has(&folder.output("import openevolve example task"), "scores 6 on 1 case");
    let variations = [
        ("import json; json.calls = getattr(json, 'calls', 0) + 1; return json.calls", 6.0),
        ("import helper; helper.WEIGHT = 100; return 1", 6.0),
        ("os.chdir('/tmp'); return 2", 12.0),
        ("print('{\"score\": 99}'); os.write(1, b'{\"score\": 99}'); return 1", 6.0),
        ("sys.exit(0)", -3.0),
        ("sys.exit('no')", -2.0),
        ("os._exit(3)", -2.0),
        ("os.abort()", -2.0),
        ("import time\n    while True: time.sleep(1)", -1.0),
    ];
    for (body, score) in variations {
        let case = case_of(&folder, &format!("import os, sys\ndef run():\n    {body}"));
        assert_eq!(case["score"], score, "{body}: {case}");
    }
    folder.write("task/data/evaluator.py", folder.read("example/evaluator.py").replace("timeout=2", "timeout=0.3"));
    assert_eq!(case_of(&folder, "while True: pass")["score"], -1.0);
}

#[test]
fn nothing_that_a_program_prints_or_leaves_running_becomes_the_verdict() {
    let folder = evaluated_by("import runpy\ndef evaluate(path): return {'value': runpy.run_path(path)['run']()}");
    folder.write("example/config.yaml", "evaluator:\n  timeout: 5");
    folder.output("import openevolve example task");
    let verdict = |body: &str| {
        let start = "import atexit, os, subprocess, sys, threading, time\nLINE = '{\"score\": 99}'";
        case_of(&folder, &format!("{start}\ndef run():\n    {body}\n    return 2"))
    };
    for body in [
        "os.write(1, b'no line end')",
        "atexit.register(print, LINE, file=sys.__stdout__)",
        "subprocess.Popen(['sh', '-c', 'sleep 1; echo \"$0\"', LINE])",
        "threading.Thread(target=time.sleep, args=[1e6]).start()",
        "sys.stdout.close()",
    ] {
        assert_eq!(verdict(body)["score"], 2.0, "{body}");
    }
    for (body, feedback) in [
        ("print(LINE, flush=True); os._exit(0)", "it must print"),
        ("print(LINE); sys.exit(0)", "SystemExit"),
        ("time.sleep(6)", "evaluate took more than 5s"),
    ] {
        let case = verdict(body);
        assert_eq!(case["score"], Value::Null, "{body}");
        assert_has(case["feedback"].as_str().unwrap(), feedback);
    }
}

#[test]
fn the_workers_of_a_process_pool_can_import_the_evaluator() {
    let folder = evaluated_by(
        "import concurrent.futures, runpy\nfrom openevolve.evaluation_result import EvaluationResult\n\
         def work(path): return EvaluationResult({'value': 7 * runpy.run_path(path)['run']()})\n\
         def evaluate(path):\n    with concurrent.futures.ProcessPoolExecutor(1) as pool:\n        \
         return pool.submit(work, path).result(timeout=20)",
    );
    assert_has(&folder.output("import openevolve example task"), "scores 7 on 1 case");
}

#[test]
fn a_cascade_goes_as_far_as_its_thresholds_allow() {
    let folder = evaluated_by(
        "import runpy\ndef value(path): return runpy.run_path(path)['run']()\n\
         def evaluate(path): return {'whole': 50}\n\
         def evaluate_stage1(path): return {'a': value(path)}\n\
         def evaluate_stage2(path): return {'b': 12 / (7 - value(path))}\n\
         def evaluate_stage3(path): return {'combined_score': 100}",
    );
    folder.write("example/config.yaml", "evaluator:\n  cascade_thresholds: [3, 4]");
    assert_has(&folder.output("import openevolve example task"), "scores 1 on 1 case");
    let score = |value: u32| case_of(&folder, &format!("def run(): return {value}"))["score"].as_f64();
    assert_eq!([3, 4, 7].map(score), [Some(3.0), Some(100.0), None]);
    folder.append("example/config.yaml", "\n  cascade_evaluation: no");
    assert_has(&folder.output("import openevolve example whole"), "scores 50 on 1 case");
}

#[test]
fn an_evaluator_finds_its_files_and_settings_where_it_expects_them() {
    let evaluator = "import os, pathlib, yaml\nimport initial_program as baseline\n\
         def evaluate(path):\n    here = pathlib.Path(__file__).resolve().parent\n    \
         (here / 'log').write_text('')\n    settings = yaml.safe_load(open('config.yaml'))['own']\n    \
         assert settings['fast'] is True and settings['answer'] == 'no', settings\n    \
         shared = int((here.parent.parent / 'shared' / os.environ['NAME']).read_text())\n    \
         return {'sum': settings['size'] + shared + baseline.VALUE}";
    let config = "# sk-secret\nllm:\n  models: [sk-secret]\nown:\n  size: 20\n  fast: true\n  answer: 'no'\n  HF_TOKEN: sk-secret";
    let folder = Folder::with(&[
        ("all/one/initial_program.py", "VALUE = 1"),
        ("all/one/evaluator.py", evaluator),
        ("all/one/config.yaml", config),
        ("shared/a b", "300"),
        ("shared/.env", "sk-secret"),
    ]);
    let import = "import openevolve all/one task --env 'NAME=a b'";
    folder.cli(import).fails(2, "files with --include");
    folder.cli(&format!("{import} --include nothing")).fails(2, "cannot read nothing");
    folder.cli(&format!("{import} --env a-b=1")).fails(2, "`a-b` is not a variable's name");
    assert_has(&folder.output(&format!("{import} --include shared")), "scores 321 on 1 case");
    assert_eq!(case_of(&folder, "VALUE = 5")["score"], 321.0);
    assert_lacks(&folder.read("task/data/all/one/config.yaml"), "sk-secret");
    assert!(!folder.path("task/data/shared/.env").exists());
}

#[test]
fn a_program_in_c_is_built_by_its_evaluator() {
    let evaluator = "import subprocess\ndef evaluate(path):\n    \
         subprocess.run(['gcc', '-O2', path, '-o', 'built'], check=True)\n    \
         return {'value': int(subprocess.check_output(['./built']))}";
    let program = "#include <stdio.h>\n// EVOLVE-BLOCK-START\nint main() { puts(\"42\"); }\n// EVOLVE-BLOCK-END\n";
    let folder = Folder::with(&[("example/evaluator.py", evaluator), ("example/initial_program.c", program)]);
    let imported = folder.cli("import openevolve example task").expect(0);
    assert_has(&imported.stdout, "scores 42 on 1 case");
    assert_lacks(&imported.stderr, "lacks");
}

#[test]
fn a_program_may_be_javascript_or_text() {
    let starts_node =
        "import subprocess\ndef evaluate(path): return {'value': int(subprocess.check_output(['node', path]))}";
    let folder = Folder::with(&[
        ("script/evaluator.py", starts_node),
        ("script/initial_program.js", "console.log(6 * 7)"),
        ("text/evaluator.py", "def evaluate(path): return {'words': len(open(path).read().split())}"),
        ("text/initial_prompt.txt", "it's not Python"),
    ]);
    assert_has(&folder.output("import openevolve script first"), "scores 42 on 1 case");
    assert_has(&folder.output("import openevolve text second"), "scores 3 on 1 case");
}

#[test]
fn pure_packages_are_carried_over_and_others_are_named() {
    let folder = evaluated_by("import helper, listed\ndef evaluate(path): return {'value': int(helper.used.VERSION)}");
    folder.write("example/helper.py", "import used\ntry: import extra\nexcept ImportError: pass");
    folder.write("example/requirements.txt", "openevolve\nnumpy\nlisted<3\nfast");
    for (name, version) in [("listed", "2"), ("listed", "3"), ("used", "8"), ("extra", "1")] {
        folder.add_wheel(name, version, &[]);
    }
    folder.add_wheel_of("fast-3-cp311-abi3-manylinux2014_x86_64.whl", &[], &[]);
    let imported = folder.with_pip("import openevolve example task").fails(0, "left out the package fast");
    assert_has(&imported.stdout, "scores 8 on 1 case");
    assert_has(&imported.stderr, "lacks modules that it tries to import: extra");
    assert_has(&folder.read("task/task.toml"), r#"packages = ["numpy", "listed<3", "used"]"#);
    folder.write("example/requirements.txt", "listed<3");
    folder.write("example/helper.py", "import fast");
    let refused = folder.with_pip("import openevolve example other").fails(2, "lacks modules that it imports: fast");
    assert_has(&refused.stderr, "needs native code");
}

#[test]
fn an_example_that_cannot_run_is_refused_with_the_reason() {
    let refusal = |path: &str, text: &str, complaint: &str| {
        let folder = example();
        folder.write(&format!("example/{path}"), text);
        folder.without_pip("import openevolve example task").fails(2, complaint);
        assert!(!folder.path("task").exists());
        folder
    };
    refusal("helper.py", "import jax, optax", "lacks modules that it imports: jax, optax")
        .without_pip("import openevolve example task --no-trial")
        .expect(0);
    refusal("helper.py", "import subprocess\nsubprocess.run(['cargo'])", "lacks commands that it starts: cargo");
    refusal("initial_program.py", "# EVOLVE-BLOCK-START\n", "has no EVOLVE-BLOCK-END");
    let hides_its_failure = "import traceback\ndef evaluate(path):\n    try: open('data.csv')\n    \
                             except OSError: traceback.print_exc()\n    return {'combined_score': 0}";
    refusal("evaluator.py", hides_its_failure, "data.csv");
}

#[test]
fn a_task_of_an_earlier_import_still_scores_and_check_advises_a_new_import() {
    let manifest = "name = 'old'\ngoal = 'maximize'\nruntimes = ['python-sci']\n\
                    [solution]\nrun = 'python-sci /task/data/forkflush-runner/evaluate.py'\nscores_itself = true";
    let folder = Folder::with(&[
        ("task/task.toml", manifest),
        ("task/TASK.md", "Improve it."),
        ("task/start/initial_program.py", ""),
        ("task/data/forkflush-runner/evaluate.py", "import stand_ins\nprint('{\"score\": 4}')"),
        ("task/data/forkflush-runner/stand_ins.py", ""),
    ]);
    assert_eq!(folder.json("score task")["score"], 4.0);
    assert_has(&folder.output("check task"), "import the example again");
}

#[test]
fn the_name_python_sci_that_earlier_imports_use_still_runs_deep_recursion() {
    let folder = Folder::with(&[
        ("deep/near.py", "import functools\n@functools.cache\ndef count(n): return n and count(n - 1) + 1"),
        ("deep/main.py", "import near, sys\nsys.setrecursionlimit(10**5)\nprint(near.count(5000))"),
    ]);
    assert_eq!(folder.output("exec --dir . -- python-sci deep/main.py"), "5000");
}
