//! Live sandboxes, through the public API.

use std::time::Duration;

use forkflush::{
    Call, Cancel, Completed, ErrorKind, Executor, ExecutorOptions, LiveSandbox, Outcome, Store, TreeId, Workspace,
};

use crate::support::{CACHE, Folder, assert_has, assert_lacks};

/// With a store and an executor of its own, as another process would have.
fn open(folder: &Folder, snapshot: Option<TreeId>) -> LiveSandbox {
    let store = Store::open(folder.path("store")).unwrap();
    let executor = Executor::new(&store, ExecutorOptions::new(&*CACHE)).unwrap();
    let snapshot = snapshot.unwrap_or_else(|| store.import(folder.path("project")).unwrap());
    LiveSandbox::open(&executor, snapshot).unwrap()
}

fn new_sandbox() -> (Folder, LiveSandbox) {
    let folder = Folder::with(&[("project/src/a.txt", "one\ntwo\nthree\n")]);
    let sandbox = open(&folder, None);
    (folder, sandbox)
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[track_caller]
fn output(done: Completed) -> String {
    assert_eq!((done.exit_code, text(&done.stderr), done.notice), (0, "", None));
    text(&done.stdout).trim_end().into()
}

#[track_caller]
fn python(sandbox: &mut LiveSandbox, code: &str) -> String {
    output(sandbox.python(code).unwrap())
}

#[track_caller]
fn shell(sandbox: &mut LiveSandbox, command: &str) -> String {
    output(sandbox.run(command).unwrap())
}

#[test]
fn variables_last_and_a_last_expression_is_printed() {
    let (_folder, mut sandbox) = new_sandbox();
    assert_eq!(python(&mut sandbox, "x = 20"), "");
    assert_eq!(python(&mut sandbox, "x + 1"), "21");
    assert_eq!(python(&mut sandbox, "x; print('a'); x += 1; str(x)"), "a\n'21'");
    assert_eq!(python(&mut sandbox, "for i in range(2): i"), "");
    assert_eq!(python(&mut sandbox, "\n    def f():\n        return 1 / 0\n    __name__\n"), "'__main__'");
    assert_eq!(python(&mut sandbox, "import sys; sys.argv, 'é' * 2"), "([''], 'éé')");

    let failed = sandbox.python("y = 5\nf()\ny = 6").unwrap();
    assert_eq!((failed.exit_code, failed.outcome, failed.notice), (1, Outcome::Exited, None));
    assert_has(text(&failed.stderr), "File \"<call 6>\", line 2, in <module>\n    f()");
    assert_has(text(&failed.stderr), "return 1 / 0");
    assert_lacks(text(&failed.stderr), "_forkflush");
    assert_has(text(&sandbox.python("y + f()").unwrap().stderr), "line 1, in <module>\n    y + f()");
    assert_has(text(&sandbox.python("y = 7\ny +").unwrap().stderr), "SyntaxError");
    assert_has(text(&sandbox.python("y = 7\0").unwrap().stderr), "null bytes");
    assert_eq!(sandbox.python("y += 10; sys.exit(3)").unwrap().exit_code, 3);
    assert_eq!(python(&mut sandbox, "y"), "15");

    python(&mut sandbox, "from __future__ import annotations\nimport asyncio");
    assert_eq!(python(&mut sandbox, "def g(a: Unknown): pass\ng.__annotations__"), "{'a': 'Unknown'}");
    assert_eq!(python(&mut sandbox, "await asyncio.sleep(1, y)"), "15");

    assert_eq!(output(sandbox.python(Call::new("input()").stdin("first\nunread\n")).unwrap()), "'first'");
    assert_eq!(python(&mut sandbox, "sys.stdin.read()"), "''");
}

#[test]
fn the_shell_keeps_its_directory_and_variables_and_shares_the_files() {
    let (_folder, mut sandbox) = new_sandbox();
    shell(&mut sandbox, "cd src; export A=1; b=(x y); echo kept > /tmp/note");
    let mut child = sandbox.fork();
    shell(&mut child, "cd ..; A=2; echo 'N = 4' > module.py");
    assert_eq!(shell(&mut sandbox, "echo $PWD $A ${b[1]}; ls ..; cat /tmp/note"), "/workspace/src 1 y\nsrc\nkept");
    assert_eq!(python(&mut child, "import module; module.N, open('/tmp/note').read()"), "(4, 'kept\\n')");
    child.write("other.py", "M = 5").unwrap();
    assert_eq!(python(&mut child, "import other; open('out', 'w').write(str(other.M))"), "1");
    assert_eq!(child.read("out").unwrap(), b"5");

    assert_eq!(sandbox.run("echo a\0b").unwrap().exit_code, 126);

    let apart = sandbox.exec(["sh", "-c", "echo $PWD $A $B"], Call::new("/tmp").env("B", "3")).unwrap();
    assert_eq!(output(apart), "/tmp 3");
    assert_eq!(sandbox.run(Call::new("true").env("B", "3")).unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn forks_never_see_each_others_memory_and_equal_calls_give_equal_results() {
    let (_folder, mut parent) = new_sandbox();
    python(&mut parent, "import numpy as np; x = np.zeros(10**6); x[::2] = 1; log = []");
    // Each changes other pages, links other parts of the runtime or grows the memory.
    let calls = [
        "x[5] = 7; log.append(1)",
        "x += 1",
        "y = np.ones(5 * 10**6); x[-1] = y.sum()",
        "x[:4] = np.linalg.solve(np.eye(4), np.arange(4.0))",
        "x[::512] = 3",
    ];
    let run = |call: &str| {
        let mut child = parent.fork();
        let results = [child.python(call).unwrap(), child.python("int(x.sum()), log").unwrap()];
        (child, results)
    };
    let first = calls.map(run);
    let sums = first.each_ref().map(|(_, [_, sum])| output(sum.clone()));
    assert_eq!(sums, ["(500007, [1])", "(1500000, [])", "(5500000, [])", "(500004, [])", "(503908, [])"]);
    std::thread::scope(|scope| {
        for (call, (child, results)) in calls.iter().zip(&first).rev() {
            scope.spawn(move || {
                let (again, results_again) = run(call);
                assert_eq!(&results_again, results);
                assert_eq!(again.snapshot().unwrap(), child.snapshot().unwrap());
            });
        }
    });
    assert_eq!(python(&mut parent, "int(x.sum()), log"), "(500000, [])");
}

#[test]
fn a_snapshot_goes_on_elsewhere_as_its_sandbox_does() {
    let (folder, mut sandbox) = new_sandbox();
    sandbox.set_env("GREETING", "hello");
    sandbox.set_time_limit(Duration::from_secs(3));
    shell(&mut sandbox, "cd src; n=3");
    python(
        &mut sandbox,
        "import os, random, tempfile, time, numpy as np\n\
         lines = open('src/a.txt', 'rb', buffering=0); lines.read(4)\n\
         scratch = tempfile.TemporaryFile(buffering=0); scratch.write(b'unnamed')\n\
         x = np.random.default_rng().random(1000); began = time.monotonic()",
    );
    let saved = sandbox.snapshot().unwrap();
    folder.cli("gc --store store").expect(0);
    folder.cli("verify --store store").expect(0);

    let go_on = |mut sandbox: LiveSandbox| {
        let code = "scratch.seek(0); print(lines.read(), scratch.read(), os.environ['GREETING'])\n\
                    x.sum(), random.random(), os.urandom(4), time.time(), time.monotonic() - began";
        let results = [sandbox.python(code), sandbox.run("echo $PWD $n $RANDOM; sleep 4")].map(Result::unwrap);
        (results, sandbox.snapshot().unwrap())
    };
    let elsewhere = go_on(open(&folder, Some(saved)));
    assert_eq!(elsewhere, go_on(sandbox));
    let [in_python, in_shell] = elsewhere.0;
    assert_has(text(&in_python.stdout), "b'two\\nthree\\n' b'unnamed' hello");
    assert_has(text(&in_shell.stdout), "/workspace/src 3 ");
    assert_eq!(in_shell.outcome, Outcome::Time);
}

#[test]
fn a_call_that_does_not_return_leaves_the_variables_as_they_were() {
    let (_folder, mut sandbox) = new_sandbox();
    sandbox.set_memory_limit(100 << 20);
    python(&mut sandbox, "import os, threading; x = [1]");
    let endings = [
        ("while True: pass", Outcome::Time),
        ("y = bytearray(200 << 20)", Outcome::Memory),
        ("while True: print('a' * 10**6)", Outcome::Output),
        ("threading.Event().wait()", Outcome::Deadlock),
        ("os.abort()", Outcome::Trap),
        ("os.kill(os.getpid(), 15)", Outcome::Signal),
        ("os._exit(0)", Outcome::Exited),
    ];
    for (number, (ending, outcome)) in endings.into_iter().enumerate() {
        let code = format!("x.append(2); open('note', 'w').write('{number}'); print('began')\n{ending}");
        let done = sandbox.python(Call::new(code).time_limit(Duration::from_millis(300))).unwrap();
        assert_eq!(done.outcome, outcome, "{ending}");
        assert!(done.stdout.starts_with(b"began\n"));
        assert_has(&done.notice.unwrap(), "the variables are as they were before this call");
        assert_eq!(python(&mut sandbox, "x, open('note').read()"), format!("([1], '{number}')"));
    }

    let (before, cancel) = (sandbox.snapshot().unwrap(), Cancel::default());
    cancel.cancel();
    assert_eq!(sandbox.python(Call::new("x = 0").cancel(&cancel)).unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(sandbox.snapshot().unwrap(), before);

    // What the interpreter holds already counts too.
    python(&mut sandbox, "y = bytearray(40 << 20)");
    assert_eq!(sandbox.python("z = bytearray(40 << 20)").unwrap().outcome, Outcome::Memory);
}

#[test]
fn open_files_pipes_and_signal_handlers_last() {
    let (_folder, mut sandbox) = new_sandbox();
    python(
        &mut sandbox,
        "import asyncio, os, signal, sqlite3\n\
         log = open('log', 'a'); gone = open('src/a.txt')\n\
         db = sqlite3.connect('data.db'); db.execute('create table t (n)'); db.execute('insert into t values (1)')\n\
         r, w = os.pipe(); os.write(w, b'queued'); loop = asyncio.new_event_loop()\n\
         _ = signal.signal(signal.SIGALRM, lambda *_: 1 / 0)",
    );
    shell(&mut sandbox, "echo shell >> log; rm src/a.txt");
    python(&mut sandbox, "print('python', file=log, flush=True); db.execute('insert into t values (2)'); db.commit()");
    assert_eq!(shell(&mut sandbox, "cat log; sqlite3 data.db 'select sum(n) from t'"), "shell\npython\n3");
    assert_eq!(python(&mut sandbox, "os.close(w); os.read(r, 9)"), "b'queued'");
    assert_eq!(python(&mut sandbox, "os.read(r, 9), loop.run_until_complete(asyncio.sleep(1, 'up'))"), "(b'', 'up')");
    assert_has(text(&sandbox.python("gone.read()").unwrap().stderr), "Bad file descriptor");
    assert_has(text(&sandbox.python("signal.alarm(1)\nwhile True: pass").unwrap().stderr), "ZeroDivisionError");
}

#[test]
fn processes_and_threads_end_with_their_call_and_say_so() {
    let (_folder, mut sandbox) = new_sandbox();
    let code = "import multiprocessing, subprocess, threading, time\n\
                from concurrent.futures import ThreadPoolExecutor\n\
                child = subprocess.Popen(['sleep', '100'])\n\
                thread = threading.Thread(target=time.sleep, args=[100]); thread.start(); began = time.monotonic()";
    let notice = sandbox.python(code).unwrap().notice.unwrap();
    assert_has(&notice, "stopped: a thread");
    assert_has(&notice, "stopped: sleep");
    assert_eq!(python(&mut sandbox, "thread.join(); child.wait(), thread.is_alive()"), "(-9, False)");
    assert_eq!(python(&mut sandbox, "time.sleep(2); round(time.monotonic() - began)"), "2");

    python(&mut sandbox, "def square(n): return n * n");
    let with_pool = |pool: &str| format!("with {pool}(2) as pool: squares = list(pool.map(square, [2, 3]))\nsquares");
    assert_eq!(python(&mut sandbox, &with_pool("ThreadPoolExecutor")), "[4, 9]");
    assert_eq!(python(&mut sandbox, &with_pool("multiprocessing.Pool")), "[4, 9]");
}

#[test]
fn each_call_draws_other_random_bytes_and_a_seed_parts_two_forks() {
    let (_folder, mut sandbox) = new_sandbox();
    let draw = |sandbox: &mut LiveSandbox| shell(sandbox, "head -c 8 /dev/urandom | base64");
    let (mut twin, mut other) = (sandbox.fork(), sandbox.fork());
    other.set_seed(1);
    let first = draw(&mut sandbox);
    assert_eq!(draw(&mut twin), first);
    assert_ne!(draw(&mut other), first);
    assert_ne!(draw(&mut sandbox), first);
}

#[test]
fn the_wall_clock_never_goes_back_and_counts_a_sleep() {
    let (_folder, mut sandbox) = new_sandbox();
    python(&mut sandbox, "import time; times = []");
    for call in ["[sum(range(1000)), times.append(time.time())]", "times.append(time.time())", "time.sleep(9)"] {
        python(&mut sandbox, call);
    }
    assert_eq!(python(&mut sandbox, "times[0] < times[1] < time.time() - 9"), "True");
}

#[test]
fn files_anywhere_in_the_root_last_and_fork() {
    let (folder, mut sandbox) = new_sandbox();
    let workspace = sandbox.files();
    sandbox.write("/app/data.txt", "written\n").unwrap();
    let made = shell(&mut sandbox, "echo run > /var/tmp/a; cut -d: -f1 /etc/passwd; stat -c %Y /var/tmp/a");
    python(&mut sandbox, "log = open('/app/log', 'w', buffering=1)");
    python(&mut sandbox, "print('python', file=log)");

    let mut child = sandbox.fork();
    assert_eq!(shell(&mut child, "rm -r /app /etc; ls /.. | xargs"), "bin dev home opt root tmp usr var workspace");
    let mut reopened = open(&folder, Some(sandbox.snapshot().unwrap()));
    assert_eq!(shell(&mut reopened, "cat /app/data.txt /var/tmp/a /app/log"), "written\nrun\npython");
    assert_eq!(shell(&mut reopened, "echo root; stat -c %Y /var/tmp/a"), made);
    assert_eq!(reopened.files(), workspace);
}

#[test]
fn what_is_mounted_in_the_writable_root_stays_where_it_is() {
    let (_folder, mut sandbox) = new_sandbox();
    for command in ["mv /workspace /moved", "rmdir /tmp", "rm /bin", "mkdir /new; mv -T /new /tmp", "touch /usr/a"] {
        assert_has(text(&sandbox.run(command).unwrap().stderr), "Read-only file system");
    }
    assert_eq!(shell(&mut sandbox, "/bin/ls /workspace /tmp | xargs"), "/tmp: /workspace: src");
}

#[test]
fn a_program_is_not_started_in_a_directory_that_is_missing() {
    let (_folder, mut sandbox) = new_sandbox();
    let error = sandbox.exec(["pwd"], Call::new("absent")).unwrap_err();
    assert_has(&error.to_string(), "/workspace/absent: no such file or directory");
}

#[test]
fn a_listing_an_unnamed_file_and_inode_numbers_stay_right_in_the_next_call() {
    let (_folder, mut sandbox) = new_sandbox();
    python(
        &mut sandbox,
        "import os; os.mkdir('many')\n\
         for n in range(400): open(f'many/{n}', 'w').close()\n\
         entries = os.scandir('many'); os.remove(next(entries))\n\
         a = open('t', 'w+b', 0); b = open('t', 'rb', 0); os.remove('t')\n\
         log = open('log', 'w'); earlier = [os.stat('log'), os.stat('src')]",
    );
    assert_eq!(python(&mut sandbox, "for entry in entries: os.remove(entry)\nos.listdir('many')"), "[]");
    assert_eq!(python(&mut sandbox, "a.write(b'2'); b.read()"), "b'2'");
    let code = "[[os.path.samestat(it, os.stat(name)) for it in earlier] for name in ['many', 'src/a.txt', 'log']]";
    assert_eq!(python(&mut sandbox, code), "[[False, False], [False, False], [True, False]]");
}

#[test]
fn what_was_built_on_stopped_threads_goes_on_or_says_that_it_has_ended() {
    let (_folder, mut sandbox) = new_sandbox();
    let mut call = |code: &str| {
        let done = sandbox.python(code).unwrap();
        assert_eq!(done.outcome, Outcome::Exited, "{code}");
        [text(&done.stdout), text(&done.stderr)].concat().trim_end().to_owned()
    };
    call("import concurrent.futures as futures, logging, multiprocessing, queue, time\nfrom threading import Thread");
    for _ in 0..2 {
        assert_eq!(call("pool = multiprocessing.Pool(2); pool.map(abs, [-1])"), "[1]");
    }
    assert_has(&call("pool.map(abs, [-1])"), "Pool not running");
    assert_eq!(call("processes = futures.ProcessPoolExecutor(1); processes.submit(abs, -2).result()"), "2");
    assert_has(&call("processes.submit(abs, -2)"), "make a new pool");

    call("threads = futures.ThreadPoolExecutor(2); items = multiprocessing.Queue(); plain = queue.Queue()");
    for _ in 0..2 {
        assert_eq!(call("items.put(4); threads.submit(abs, -3).result()"), "3");
        assert_eq!(call("items.get()"), "4");
    }
    call("Thread(target=plain.get).start()");
    assert_eq!(call("waiter = threads.submit(plain.get); time.sleep(1); plain.put(5); waiter.result()"), "5");

    call("logging.basicConfig(filename='log')\ndef chatter():\n  while True: logging.warning('busy')");
    for milliseconds in 1..8 {
        call(&format!("Thread(target=chatter, daemon=True).start(); time.sleep({milliseconds} / 1000)"));
        assert_eq!(call("logging.warning('main')"), "");
    }
    call("Thread(target=__import__, args=['asyncio']).start()");
    assert_eq!(call("import asyncio; asyncio.run(asyncio.sleep(0, 6))"), "6");
}

#[test]
fn exceptions_of_cpp_in_earlier_calls_change_no_charge() {
    let (_folder, mut parent) = new_sandbox();
    python(
        &mut parent,
        "import numpy as np\nfrom scipy.spatial import _distance_pybind as distance\n\
         def throw(times):\n  for _ in range(times):\n    \
         try: distance.cdist_euclidean(np.zeros(3), np.zeros(3))\n    except ValueError: pass\nthrow(1)",
    );
    let fuel = Vec::from_iter((0..12).map(|_| parent.fork().python("throw(100)").unwrap().fuel));
    assert_eq!(fuel, [fuel[0]; 12]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_snapshot_with_many_equal_blocks_takes_few_mappings() {
    let (folder, mut sandbox) = new_sandbox();
    python(&mut sandbox, "x = b'a' * 200_000_000");
    let mut reopened = open(&folder, Some(sandbox.snapshot().unwrap()));
    assert_eq!(python(&mut reopened, "len(x), x[-1]"), "(200000000, 97)");
    // Other tests map blocks too, but not the 3,000 that would be one for each.
    let mappings = std::fs::read_to_string("/proc/self/maps").unwrap().matches("forkflush-live").count();
    assert!(mappings < 3000, "{mappings}");
}

#[test]
fn a_snapshot_of_another_python_keeps_its_files_and_its_variables_only_if_its_memory_fits() {
    let (folder, mut sandbox) = new_sandbox();
    python(&mut sandbox, "x = 1");
    shell(&mut sandbox, "cd src");
    let saved = sandbox.snapshot().unwrap();
    let with_field = |name: &str, value: serde_json::Value| {
        let store = Store::open(folder.path("store")).unwrap();
        let mut tree = Workspace::fork(&store, saved).unwrap();
        let mut record: serde_json::Value =
            serde_json::from_slice(&tree.read("python/interpreter.json").unwrap()).unwrap();
        record[name] = value;
        tree.write("python/interpreter.json", record.to_string()).unwrap();
        let changed = tree.snapshot().unwrap();
        store.keep(changed).unwrap();
        open(&folder, Some(changed))
    };

    let manifest: toml::Value = toml::from_str(include_str!("../../host/runtimes/bundled/python-sci.toml")).unwrap();
    for core in manifest["programs"][0]["split"]["earlier_cores"].as_array().unwrap() {
        assert_eq!(python(&mut with_field("module", core.as_str().into()), "x"), "1");
    }

    let mut upgraded = with_field("module", "0".repeat(64).into());
    assert_eq!(shell(&mut upgraded, "head -1 a.txt"), "one");
    let first = upgraded.python("y = 2; x").unwrap();
    assert_has(&first.notice.unwrap(), "the variables cannot be restored");
    assert_has(text(&first.stderr), "NameError");
    assert_eq!(python(&mut upgraded, "y"), "2");

    let mut damaged = with_field("blocks", 1.into());
    assert_eq!(damaged.python("x").unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(damaged.read("src/a.txt").unwrap(), b"one\ntwo\nthree\n");
}
