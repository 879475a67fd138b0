//! Python's library: threads, processes, signals and pytest, and what it says about what the sandbox lacks.

use crate::support::{Folder, Ran, assert_has, assert_lacks, install};

/// Each script must print what it printed under CPython 3.15 on Linux, which is stored beside it.
macro_rules! like_linux {
    ($($name:ident)*) => {
        mod prints_what_it_prints_on_linux {$(
            #[test]
            fn $name() {
                let script = include_str!(concat!("fixtures/python/", stringify!($name), ".py"));
                let ran = super::Folder::with(&[("main.py", script)]).exec("--time 60s", "sh", "python main.py");
                let expected = include_str!(concat!("fixtures/python/", stringify!($name), ".out"));
                assert_eq!(ran.stdout, expected, "{}", ran.stderr);
            }
        )*}
    };
}

like_linux! { descriptors event_loop pools processes signals subprocesses threads }

fn run(script: &str) -> Ran {
    Folder::new().exec("--time 60s", "python", script)
}

#[test]
fn pytest_captures_output_and_leaves_nothing_in_the_workspace() {
    let tests = "import os\n\
        def test_child(capfd):\n    os.system('echo hi')\n    assert capfd.readouterr().out == 'hi\\n'\n\
        def test_sum():\n    assert sum([1, 2]) == 4\n";
    let printed = Folder::with(&[("test_it.py", tests)]).sh("pytest -q; echo code $?; python -m pytest -q --lf; ls -A");
    assert_has(&printed, "assert 3 == 4");
    assert_has(&printed, "1 failed, 1 passed");
    assert_has(&printed, "code 1");
    assert_has(&printed, "\n1 failed in ");
    assert_lacks(&printed, "cache");
}

#[test]
fn joblib_runs_lambdas_in_other_processes() {
    let script = "import os\nfrom joblib import Parallel, delayed\n\
        pairs = Parallel(2)(delayed(lambda n: (n * n, os.getpid()))(n) for n in range(4))\n\
        print([square for square, pid in pairs if pid != os.getpid()])";
    assert_eq!(run(script).expect(0).stdout, "[0, 1, 4, 9]\n");
}

#[test]
fn what_is_missing_fails_with_the_usual_exception_and_advice() {
    for (script, exception, advice) in [
        ("import os; os.fork()", "AttributeError", "Use multiprocessing.Process"),
        ("import torch", "ModuleNotFoundError", "Use numpy"),
        ("import ssl", "ModuleNotFoundError", "no network"),
        ("import host", "ModuleNotFoundError", "`--with`"),
        ("from multiprocessing.shared_memory import *; ShareableList([1])", "OSError", "use multiprocessing.Array"),
        ("import multiprocessing as m; memoryview(m.RawArray('d', 1))", "OSError", "copy it with array[:]"),
        ("import mmap; mmap.mmap(-1, 1)", "OSError", "read and write the file"),
        ("import socket; socket.socket()", "OSError", "no network"),
        ("import resource as r; r.setrlimit(r.RLIMIT_AS, (1, 1))", "OSError", "limits time and memory itself"),
        ("import fcntl; fcntl.flock(1, fcntl.LOCK_EX)", "OSError", "use multiprocessing.Lock"),
    ] {
        let ran = run(script).fails(1, advice);
        assert_has(&ran.stderr, &format!("\n{exception}: "));
    }
}

#[test]
fn processes_that_wait_for_one_too_many_are_told_the_limit() {
    let script = "from subprocess import *; [Popen('python -Bc input()'.split(), stdin=PIPE) for _ in range(8)]";
    run(script).fails(1, "limit on processes is reached. Run fewer");
}

#[test]
fn a_module_of_the_workspace_is_not_patched_for_its_name() {
    let folder = Folder::with(&[("subprocess.py", "mine = 1"), ("host/part.py", "mine = 2")]);
    assert_eq!(folder.python("import subprocess, host.part; print(subprocess.mine, host.part.mine)"), "1 2\n");
}

#[test]
fn pip_lists_what_is_there_and_says_how_to_get_more() {
    let printed = Folder::new().sh("pip freeze | grep ^numpy; pip3 install -q 'numpy>=2'");
    assert_eq!(printed, "numpy==2.5.2\nRequirement already satisfied: numpy>=2\n");
    Folder::new().exec("", "sh", "python -m pip install requests").fails(1, "`--with NAME`");
}

#[test]
fn a_plain_script_needs_nothing_but_the_small_image() {
    let folder = Folder::new();
    let cache = folder.path("cache");
    install(&cache, "python");
    let without_pip = |line: &str| Ran::of(folder.command(line).env("FORKFLUSH_CACHE", &cache).env("PATH", ""), b"");
    without_pip("score circle-packing").expect(0);
    without_pip("exec -- python -m unittest").fails(125, "runtime install python-sci --from");
    without_pip("runtime remove python-sci").expect(0);
}

#[test]
fn an_import_is_found_wherever_it_is_and_nothing_is_done_twice() {
    let main = "open('log', 'a').write(input())\nimport helper\nprint(helper.load().dumps(1)[-1:], open('log').read())";
    let helper = "def load():\n    return __import__('pic' + 'kle')";
    let folder = Folder::with(&[("main.py", main), ("helper.py", helper)]);
    assert_eq!(folder.sh("echo once | python main.py"), "b'.' once\n");
}

#[test]
fn recursion_through_c_is_deep_and_ends_in_an_exception() {
    let script = "import functools, sys\nsys.setrecursionlimit(10**5)\n\
        count = functools.cache(lambda n: n and count(n - 1) + 1)\nprint(count(7000))";
    assert_eq!(Folder::new().exec("", "python-sci", script).expect(0).stdout, "7000\n");
    Folder::new().exec("", "python-sci", "a, b = [], []; a.append(a); b.append(b); a == b").fails(1, "RecursionError");
}

#[test]
fn a_bad_address_in_a_library_is_a_crash_of_the_guest_alone() {
    let script = "import numpy as np; print(np.lib.stride_tricks.as_strided(np.zeros(1), [2], [2**30])[1])";
    let ran = run(script).fails(134, "left its memory");
    assert_lacks(&ran.stderr, "panicked");
}
