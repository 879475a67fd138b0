//! Processes side by side: pipes, signals, deadlocks, and that fuel alone orders them.

use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use forkflush::{Execution, Executor, ExecutorOptions, Outcome, Request, Store};

use crate::components::as_component;
use crate::support::{CACHE, Folder, Ran, assert_has};

const HEADERS: &str = "#include <signal.h>\n#include <spawn.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
                       #include <sys/wait.h>\n#include <unistd.h>\n";
/// It stops after a while, since a tree may have it copy a pipe into itself.
const COPY: &str = "#include <unistd.h>\nchar b[5000]; int main() { for (int n, i = 0; i++ < 200 && (n = read(0, b, sizeof b)) > 0;) write(1, b, n); }";

/// Has `a.out`, whose `main` has this body.
fn with_program(body: &str) -> Folder {
    let folder = Folder::with(&[("a.c", &format!("{HEADERS}int main(int argc, char** argv) {{ {body} }}"))]);
    folder.write("a.out", folder.compile("cc a.c"));
    folder
}

fn add_copying_component(folder: &Folder) {
    folder.write("copy.c", COPY);
    folder.write("copy", as_component(folder, "copy.c"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_posix_program_prints_what_it_prints_on_linux() {
    let folder = Folder::with(&[("a.c", include_str!("fixtures/posix.c"))]);
    let ours = folder.sh("cc -w a.c && ./a.out");
    let script = "ulimit -c 0; cc -w a.c && ./a.out";
    let native = Ran::of(Command::new("sh").args(["-c", script]).current_dir(folder.path("")), b"").expect(0).stdout;
    assert_eq!(ours, native);
    assert_has(&ours, "y\ny\nhead: exit 0\nyes: signal 13\n0123: exit 0\n");
}

/// `FORKFLUSH_TEST_TREES` asks for more seeds.
#[test]
fn random_trees_of_processes_repeat_exactly_with_any_number_of_jobs_and_under_load() {
    let seeds = std::env::var("FORKFLUSH_TEST_TREES").map_or(24, |count| count.parse().unwrap());
    let folder = Folder::with(&[("tree.c", include_str!("fixtures/process_tree.c"))]);
    folder.write("tree", folder.compile("cc -O1 -w tree.c"));
    add_copying_component(&folder);
    let elsewhere = Folder::new();
    let store = Store::open(elsewhere.path("store")).unwrap();
    let files = store.import(folder.path("")).unwrap();
    let run_all = |jobs: usize| -> Vec<Execution> {
        let options = ExecutorOptions::new(&*CACHE).jobs(NonZeroUsize::new(jobs).unwrap());
        let executor = &Executor::new(&store, options).unwrap();
        let run = |seed: u32| executor.run(&Request::new(files, ["./tree", &seed.to_string(), "0"]));
        thread::scope(|scope| {
            let running = Vec::from_iter((0..seeds).map(|seed| scope.spawn(move || run(seed))));
            running.into_iter().map(|thread| thread.join().unwrap().unwrap()).collect()
        })
    };
    let alone = run_all(1);
    let is_done = AtomicBool::new(false);
    let crowded = thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let crowded = scope.spawn(|| [2, 8].map(run_all)).join();
        is_done.store(true, Ordering::Relaxed);
        crowded.unwrap()
    });
    for (seed, alone) in alone.iter().enumerate() {
        assert!(crowded.iter().all(|runs| runs[seed] == *alone), "seed {seed} gave another result");
    }

    let traces = String::from_utf8(alone.iter().flat_map(|ran| ran.stderr.clone()).collect()).unwrap();
    // The last three are EPIPE, EINTR and EAGAIN.
    for event in
        ["started a component", "saw exit", "saw signal 9", "saw signal 15", "wrote -64", "slept -27", "started -6"]
    {
        assert!(traces.contains(event), "no tree has `{event}`");
    }
    for outcome in [Outcome::Exited, Outcome::Deadlock] {
        assert!(alone.iter().any(|ran| ran.outcome == outcome), "no tree ends as {outcome:?}");
    }
}

#[test]
fn a_deadlock_ends_at_once_and_says_who_waits_for_what() {
    let folder = with_program(
        "int ends[2]; pid_t child; char byte;
         if (argc > 1) return read(0, &byte, 1);
         pipe(ends); dup2(ends[0], 0); close(ends[0]);
         posix_spawn_file_actions_t actions; posix_spawn_file_actions_init(&actions);
         posix_spawn_file_actions_addclose(&actions, ends[1]);
         posix_spawn(&child, \"./reader\", &actions, 0, (char*[]){\"reader\", \"-\", 0}, 0); wait(0);",
    );
    std::fs::copy(folder.path("a.out"), folder.path("reader")).unwrap();
    let ran = folder.cli("exec --json --dir . --time 1h -- ./a.out").expect(125).json();
    assert_eq!(ran["outcome"], "deadlock");
    assert_eq!(
        ran["notice"],
        "deadlock: ./a.out (process 2) waits for ./reader (process 3) to end; \
         ./reader (process 3) waits to read from a pipe that only ./a.out (process 2) can write to"
    );
    assert!(ran["fuel"].as_u64().unwrap() < 100_000_000);
}

#[test]
fn a_signal_that_ends_the_command_is_named() {
    let ran = with_program("alarm(1); for (volatile int i;; i++) {}")
        .cli("exec --json --dir . -- ./a.out")
        .expect(142)
        .json();
    assert_eq!([&ran["outcome"], &ran["notice"]], ["signal", "./a.out was ended by SIGALRM"]);
}

#[test]
fn nothing_outlives_the_command() {
    let folder =
        with_program("posix_spawnp(0, \"python\", 0, 0, (char*[]){\"python\", \"-c\", \"while 1: pass\", 0}, 0);");
    folder.cli("exec --dir . -- ./a.out").fails(0, "still running when the command ended, and so stopped: python");
}

#[test]
fn a_component_waits_on_pipes_as_any_process_does() {
    let folder = with_program(
        "int there[2], back[2]; pid_t child; static char bytes[1 << 16]; long total = 0; pipe(there); pipe(back);
         posix_spawn_file_actions_t actions; posix_spawn_file_actions_init(&actions);
         posix_spawn_file_actions_adddup2(&actions, there[0], 0); posix_spawn_file_actions_adddup2(&actions, back[1], 1);
         posix_spawn_file_actions_addclose(&actions, back[0]);
         posix_spawn(&child, \"./copy\", &actions, 0, argv, 0);
         for (int round = 0; round < 3; round++) {
           write(there[1], bytes, sizeof bytes);
           while (total < (round + 1) * sizeof bytes) total += read(back[0], bytes, sizeof bytes);
         }
         close(back[0]); write(there[1], bytes, 1);
         int status; wait(&status); printf(\"%ld, signal %d\", total, WTERMSIG(status));",
    );
    add_copying_component(&folder);
    assert_eq!(folder.output("exec --dir . -- ./a.out"), "196608, signal 13");
}

#[test]
fn compilers_run_side_by_side_and_a_cached_result_takes_the_same_turns() {
    let folder = with_program(
        "for (int at = 1; at < argc; at++) posix_spawnp(0, \"cc\", 0, 0, (char*[]){\"cc\", \"-c\", argv[at], 0}, 0);
         int status; long turns = 0;
         for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) >= 0; turns++) if (pid) printf(\"%d %ld\\n\", status, turns);",
    );
    // New to the cache, which outlasts the tests.
    ["x.c", "y.c"].iter().for_each(|name| folder.write(name, format!("long long n = {};", fastrand::u32(..))));
    let [missed, cached] = [(); 2].map(|()| folder.cli("exec --json --dir . -- ./a.out x.c y.c").expect(0).json());
    assert_eq!(missed, cached);
    assert_eq!(folder.output(&format!("exec --from {} -- ls x.o y.o", cached["snapshot"])), "x.o\ny.o");
}

#[cfg(unix)]
#[test]
fn input_from_a_file_is_that_file() {
    let folder = Folder::with(&[("input", "0123456789")]);
    let script = "import os, stat, sys; s = os.fstat(0); input(); sys.stdin.seek(7); print(stat.S_ISREG(s.st_mode), s.st_size, input())";
    let mut command = folder.command("exec -- python -c");
    command.arg(script).stdin(std::fs::File::open(folder.path("input")).unwrap());
    assert_eq!(Ran::from(command.output().unwrap()).expect(0).stdout, "True 10 789\n");
    folder.write("a.py", script);
    assert_eq!(folder.sh("python a.py < input"), "True 10 789\n");
}

#[test]
fn as_many_c_programs_as_there_may_be_processes_fit_into_the_memory_limit() {
    let folder = with_program(
        "if (argc > 1) return sleep(1);
         for (int n = 1; n < 4; n++) posix_spawn(0, argv[0], 0, 0, (char*[]){argv[0], \"-\", 0}, 0);
         for (int status; wait(&status) > 0;) printf(\"%d\", status);",
    );
    assert_eq!(folder.output("exec --dir . --sandbox strict -- ./a.out"), "000");
}

#[test]
fn exec_answers_one_line_before_the_next_is_written() {
    // The child sleeps before each answer, while its parent already waits for the next line.
    let folder = with_program(
        "int ends[2], number;
         while (argc > 1 && read(atoi(argv[1]), &number, 4)) usleep(1000), dprintf(1, \"%d\\n\", 2 * number);
         if (argc > 1) return 0;
         char fd[9]; pipe(ends); sprintf(fd, \"%d\", ends[0]);
         posix_spawn(0, argv[0], 0, 0, (char*[]){argv[0], fd, 0}, 0);
         while (scanf(\"%d\", &number) > 0) write(ends[1], &number, 4);",
    );
    let mut python = folder.command("exec -- python -u -c");
    python.arg("import sys\nfor line in sys.stdin: print(2 * int(line))");
    for mut command in [python, folder.command("exec --dir . -- ./a.out")] {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        for number in [1, 20] {
            writeln!(input, "{number}").unwrap();
            assert_eq!(answers.next().unwrap().unwrap(), (2 * number).to_string());
        }
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_command_whose_reader_has_gone_gets_sigpipe_and_its_files_are_written() {
    let folder = Folder::new();
    let mut command = folder.command("exec --dir . --write -- python -c");
    command.arg("open('made', 'w').close()\nwhile True: print('y')");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).expect(141).stderr, "");
    assert!(folder.path("made").exists());
}
