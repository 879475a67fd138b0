//! Executions on workers, through real Temporal and S3 servers.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::thread::JoinHandle;

use serde_json::{Value, json};

use crate::search::outcome;
use crate::support::model::{ModelServer, act, python, shell, submit};
use crate::support::servers::{Cluster, Process, free_port, serve};
use crate::support::{Folder, Ran, assert_has, assert_lacks, wait_until};

const RUN: &str = "run task --policy single --budget 4turns --json";

/// Each case takes this long in virtual time, with as much real work if `is_busy`. The score depends on clock and seed.
fn with_task(cases: usize, seconds: f64, is_busy: bool) -> Folder {
    let folder = Folder::with_tunable_task();
    let wait = if is_busy {
        format!("while time.monotonic() < {seconds}: sum(range(999))")
    } else {
        format!("time.sleep({seconds})")
    };
    let solution = format!(
        "import random, time\nNUMBER = 1  # tune: 1..1000\n{wait}\nprint(10**9 * NUMBER * int(input()) + random.randrange(10**9) + time.monotonic_ns())\n"
    );
    folder.write("task/start/solve.py", solution);
    (1..=cases).for_each(|case| folder.write(&format!("task/cases/scored/{case}.in"), case.to_string()));
    folder
}

fn with_busy_task() -> Folder {
    with_task(1, 0.5, true)
}

static BUSY_RUN: LazyLock<Value> = LazyLock::new(|| with_busy_task().cli(RUN).expect(0).json());

fn in_background(mut command: Command) -> JoinHandle<Ran> {
    std::thread::spawn(move || Ran::of(&mut command, b""))
}

fn wait_for_work(worker: &Process) {
    let before = worker.cpu_time();
    wait_until(|| worker.cpu_time() > before + 25);
}

fn activities(cluster: &Cluster) -> usize {
    let mut list = Command::new("temporal");
    list.args(["activity", "list", "--output", "json", "--address", &format!("127.0.0.1:{}", cluster.port)]);
    Ran::of(&mut list, b"").expect(0).json().as_array().unwrap().len()
}

#[test]
fn a_run_on_three_workers_gives_the_snapshots_and_scores_of_a_local_one_and_says_where_it_ran() {
    let cluster = Cluster::with_s3();
    let _workers = ["one", "two", "three"].map(|name| cluster.worker(name));
    let server = ModelServer::start(|call| {
        // Large enough for chunks, and for a reply that does not fit Temporal's payloads.
        let make = "import random, time; time.sleep(1); open('large', 'wb').write(random.randbytes(600000)); print('x' * 3000000)";
        let edit = format!("sed -i 's/^NUMBER = [0-9]*/NUMBER = {}/' solve.py", call.seed() % 1000);
        let make = format!("python -c \"{make}\" && cp large /scratch");
        // So that the snapshots agree only if /tmp and the times travel.
        let log = "stat -c %Y large solve.py >> /tmp/log; cp /tmp/log log";
        act(json!([shell(&make), shell(&edit), shell(log), submit()]))
    });
    let line = format!("run task --policy best-of-4 --budget 12turns --json {}", server.flags());
    let (local, folder) = (with_task(6, 0.6, false).cli(&line).expect(0).json(), with_task(6, 0.6, false));
    let run = Ran::of(cluster.command(&folder, &line).env("FORKFLUSH_API_KEY", "the-models-key"), b"").expect(0).json();
    assert_eq!(outcome(&run), outcome(&local));
    folder.output("verify");
    assert_eq!(folder.json("replay last")["confirmed"], true);

    let places = run["executions"].as_object().unwrap();
    assert_eq!(Vec::from_iter(places.keys()), ["one", "the coordinator", "three", "two"]);
    assert_has(&folder.output("show last"), &format!("{} on two", places["two"]));
    assert_eq!(local["executions"], json!({}));
    assert_eq!(cluster.folder.json("runs --store one"), json!([]));
    let files = ignore::WalkBuilder::new(cluster.folder.path("")).standard_filters(false).build().flatten();
    files
        .flat_map(|file| fs::read(file.path()))
        .for_each(|bytes| assert_lacks(&String::from_utf8_lossy(&bytes), "the-models-key"));
    assert!(!cluster.folder.path("s3/bucket/a/prefix/messages").exists());

    let wrong_key = Ran::of(cluster.command(&folder, "score task").env("AWS_SECRET_ACCESS_KEY", "wrong"), b"");
    wrong_key.fails(1, "cannot use s3://bucket");
    let comparison = "compare task --policy single --policy best-of-4 --budget 12turns --seeds 1 --json";
    let rows = |ran: Ran| ran.expect(0).json()["rows"].take();
    assert_eq!(
        rows(cluster.cli(&with_task(1, 0.6, false), comparison)),
        rows(with_task(1, 0.6, false).cli(comparison))
    );
}

#[test]
fn an_interpreter_travels_to_a_worker_and_back() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("one");
    // A slow call goes to the worker, and a quick one stays here.
    let calls = ["import time; n = 1; time.sleep(1)", "n += 10", "n += 100; time.sleep(1)", "n"];
    let server = ModelServer::playing(calls.map(|code| act(python(code))).into());
    let folder = Folder::with_number_task();
    let run = cluster.cli(&folder, &format!("run task --policy single --budget 5turns --json {}", server.flags()));
    assert!(run.expect(0).json()["executions"]["one"].as_u64() >= Some(2));
    assert_has(server.calls()[4].observation(), "done\n111\n");
    assert_has(&folder.output("verify"), "the store is sound");
}

#[test]
fn a_strategy_that_does_not_wait_for_all_its_branches_gives_the_graph_of_a_local_run() {
    let cluster = Cluster::with_s3();
    let _workers = ["one", "two"].map(|name| cluster.worker(name));
    let [local, folder] = [(); 2].map(|()| with_task(2, 0.6, false));
    for place in [&local, &folder] {
        place.write("p.toml", "strategy = 'pareto'\nbranches = 3\nbranch_turns = 1\nbranch_share = 0.25");
    }
    let line = "run task --policy p.toml --budget 8turns --audit off --json";
    let run = Ran::of(&mut cluster.command(&folder, line), b"").expect(0).json();
    assert_eq!(outcome(&run), outcome(&local.cli(line).expect(0).json()));
    assert!(run["executions"].as_object().unwrap().keys().any(|place| place != "the coordinator"));
}

#[test]
fn small_cases_are_batched_quick_ones_stay_here_and_an_edit_moves_little() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("one");
    let folder = with_task(40, 0.05, false);
    (0..2000).for_each(|file| folder.write(&format!("task/start/{}/{file}", file % 20), file.to_string()));
    let run = cluster.cli(&folder, "run task --policy single --budget 8turns --json").expect(0).json();
    // The start, and each turn that is not a repeat, runs a solution there and a scorer here for each case.
    let on_worker = run["executions"]["one"].as_u64().unwrap();
    assert!(on_worker >= 240 && run["executions"]["the coordinator"] == on_worker, "{}", run["executions"]);
    assert!(activities(&cluster) < on_worker as usize / 3);

    let objects = || ignore::Walk::new(cluster.folder.path("shared")).flatten().filter(|it| it.path().is_file());
    let written = || Vec::from_iter(objects().map(|it| (it.metadata().unwrap().modified().unwrap(), it.into_path())));
    let before = written();
    folder.write("task/start/7/7", "edited");
    cluster.cli(&folder, "score task").fails(0, "40 on one");
    let moved = written().into_iter().filter(|object| !before.contains(object)).count();
    assert!((3..10).contains(&moved), "{moved}");
}

#[test]
fn a_dialogue_and_a_build_run_on_a_worker() {
    let cluster = Cluster::start();
    let _worker = cluster.worker("one");
    let manifest = "name = 'echo'\ngoal = 'maximize'\n[solution]\nbuild = 'cc a.c'\nrun = './a.out'\n\
        [scorer]\nrun = 'python score.py'\ninteractive = true\n";
    let folder = Folder::with(&[
        ("task/task.toml", manifest),
        ("task/TASK.md", "Double it."),
        ("task/start/a.c", "#include <stdio.h>\nint main() { int n; scanf(\"%d\", &n); printf(\"%d\\n\", 2 * n); }"),
        (
            "task/scorer/score.py",
            "import sys, time\ntime.sleep(1)\nprint(21, flush=True)\nopen(sys.argv[2], 'w').write('{\"score\": %s}' % input())",
        ),
    ]);
    let scored = cluster.cli(&folder, "score task --json").fails(0, "executions: 3 on one\n").json();
    assert_eq!((&scored["score"], &scored), (&json!(42.0), &folder.json("score task --store other")));
}

/// Lets `disturb` act while a worker is in the middle of an execution.
fn survives(disturb: impl FnOnce(&mut Cluster, &mut Process) -> Option<Process>) -> Ran {
    let (mut cluster, folder) = (Cluster::start(), with_busy_task());
    let mut worker = cluster.worker("one");
    let running = in_background(cluster.command(&folder, &format!("{RUN} --cluster-wait 10min")));
    wait_until(|| folder.path(".forkflush/store.sqlite").exists() && folder.json("runs") != json!([]));
    wait_for_work(&worker);
    let _other_worker = disturb(&mut cluster, &mut worker);
    let ran = running.join().unwrap().expect(0);
    assert_eq!(outcome(&ran.json()), outcome(&BUSY_RUN));
    folder.output("verify");
    ran
}

#[test]
fn a_worker_that_is_killed_in_mid_execution_changes_nothing() {
    let ran = survives(|cluster, worker| {
        worker.kill();
        Some(cluster.worker("two"))
    });
    assert!(ran.json()["executions"]["two"].as_u64() > Some(0));
}

#[test]
fn a_worker_that_is_told_to_stop_hands_its_job_back() {
    survives(|cluster, worker| {
        rustix::process::kill_process(rustix::process::Pid::from_child(&worker.0), rustix::process::Signal::TERM)
            .unwrap();
        assert!(worker.0.wait().unwrap().success());
        Some(cluster.worker("two"))
    });
}

#[test]
fn a_restart_of_temporal_changes_nothing_even_if_it_forgets_its_work() {
    for database in ["a.db", "new.db"] {
        let ran = survives(|cluster, _| {
            cluster.temporal = None;
            std::thread::sleep(std::time::Duration::from_secs(3));
            cluster.start_temporal(database);
            None
        });
        assert_has(&ran.stderr, "cannot reach Temporal");
    }
}

#[test]
fn a_coordinator_that_is_killed_resumes_to_the_same_result() {
    let (cluster, folder) = (Cluster::start(), with_busy_task());
    let worker = cluster.worker("one");
    let mut coordinator = cluster.command(&folder, RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| folder.path(".forkflush/store.sqlite").exists() && folder.json("runs") != json!([]));
    wait_for_work(&worker);
    coordinator.kill().and_then(|()| coordinator.wait()).unwrap();
    assert_eq!(folder.json("show last")["finished"], false);
    folder.output("verify");
    let resumed = cluster.cli(&folder, "resume last --json").expect(0).json();
    assert_eq!(outcome(&resumed), outcome(&BUSY_RUN));
}

#[test]
fn a_corrupt_or_missing_object_is_detected_and_sent_again() {
    let cluster = Cluster::start();
    let with_build = || {
        let folder = with_task(1, 0.6, false);
        folder.write(
            "task/task.toml",
            folder.read("task/task.toml").replace("[scorer]", "build = 'sleep 1; echo made > by-a-worker'\n[scorer]"),
        );
        folder
    };
    let (expected, forged) = (with_build().json("score task"), zstd::encode_all(&b"\0print(1e9)"[..], 1).unwrap());
    let score = |worker: &str| {
        let _worker = cluster.worker(worker);
        let scored = cluster.cli(&with_build(), "score task --json").expect(0);
        assert_eq!(scored.json(), expected);
        scored.stderr
    };
    let spoil = |part: &str, spoil: &dyn Fn(&std::path::Path)| {
        let holds = |path: &std::path::Path| {
            Some(String::from_utf8_lossy(&zstd::decode_all(fs::File::open(path).ok()?).ok()?).contains(part))
        };
        let found =
            ignore::Walk::new(cluster.folder.path("shared")).flatten().find(|it| holds(it.path()) == Some(true));
        spoil(found.unwrap().path());
    };
    assert_lacks(&score("first"), "sent again");
    spoil("NUMBER", &|path| fs::write(path, &forged).unwrap());
    let told = score("second");
    assert_has(&told, "the worker second found that objects/");
    assert_has(&told, "is corrupt; it is sent again");
    spoil("NUMBER", &|path| fs::remove_file(path).unwrap());
    assert_has(&score("third"), "is missing; it is sent again");
    spoil("made\n", &|path| fs::write(path, "junk").unwrap());
    assert_has(&score("fourth"), "warning: objects/");
}

#[test]
fn a_worker_whose_own_store_is_damaged_stops_and_leaves_the_job_to_another() {
    let cluster = Cluster::start();
    let first = cluster.worker("one");
    let expected = cluster.cli(&with_task(1, 0.6, false), "score task --json").expect(0).json();
    rustix::process::kill_process(rustix::process::Pid::from_child(&first.0), rustix::process::Signal::TERM).unwrap();
    { first }.0.wait().unwrap();
    let store = rusqlite::Connection::open(cluster.folder.path("one/store.sqlite")).unwrap();
    assert_eq!(store.execute("UPDATE objects SET data = x'00' WHERE instr(data, CAST('NUMBER' AS BLOB))", []), Ok(1));

    let (mut damaged, folder) = (cluster.worker("one"), with_task(1, 0.6, false));
    let scoring = in_background(cluster.command(&folder, "score task --json"));
    assert_eq!(damaged.0.wait().unwrap().code(), Some(1));
    assert_has(&cluster.folder.read("one.log"), "remove it, and start the worker again");
    let _healthy = cluster.worker("two");
    assert_eq!(scoring.join().unwrap().expect(0).json(), expected);
}

#[test]
fn without_a_server_or_a_fitting_worker_a_run_says_so_stops_and_can_be_resumed() {
    let (mut cluster, folder) = (Cluster::without_server(), with_task(1, 0.6, false));
    let stopped = cluster
        .cli(&folder, &format!("{RUN} --cluster-wait 2s"))
        .fails(1, "error: this machine cannot reach Temporal at 127.0.0.1");
    assert_has(&stopped.stderr, "forkflush resume");
    assert_eq!(stopped.json()["status"], "stopped");

    cluster.start_temporal("a.db");
    let other = crate::runtimes::with_own_runtime();
    Ran::of(other.command("runtime install mine/greeter.toml").env("FORKFLUSH_CACHE", other.path("cache")), b"")
        .expect(0);
    let _unlike =
        Process::start(cluster.command(&other, "worker").env("FORKFLUSH_CACHE", other.path("cache")), &other, "log");
    cluster
        .cli(&folder, "resume last --cluster-wait 4s")
        .fails(1, "error: no worker is taking jobs from the queue forkflush-");
    assert_has(&folder.output("show last"), "stopped (no worker");
    cluster.cli(&folder, "resume last --cluster-namespace other").fails(1, "check --cluster-namespace");

    let mut worker = cluster.worker("one");
    let resumed = cluster.cli(&folder, "resume last --json").expect(0).json();
    assert_eq!(outcome(&resumed), outcome(&with_task(1, 0.6, false).cli(RUN).json()));
    // The server still lists it for minutes.
    worker.kill();
    cluster.cli(&folder, "resume last --budget +2turns --cluster-wait 3s").fails(1, "no worker is taking jobs");
}

#[test]
fn wrong_flags_are_explained() {
    let folder = Folder::with_tunable_task();
    let mistakes = [
        ("--cluster 127.0.0.1:1", "--objects"),
        ("--cluster 127.0.0.1 --objects o", "HOST:PORT"),
        ("--cluster 127.0.0.1:1 --objects http://127.0.0.1:1/o", "s3://BUCKET"),
        ("--cluster 127.0.0.1:1 --objects o --cluster-ca task/TASK.md", "not in the PEM format"),
    ];
    for ((flags, complaint), command) in mistakes.into_iter().flat_map(|it| [(it, "run task"), (it, "worker")]) {
        folder.cli(&format!("{command} {flags}")).fails(2, complaint);
    }
}

/// The development server has neither, so a proxy in front of it asks for a certificate and for the key.
#[test]
fn mutual_tls_and_an_api_key_reach_a_server_that_demands_them() {
    let (mut cluster, port) = (Cluster::start(), free_port());
    let here = &cluster.folder;
    let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for (name, flags) in [("ca", ""), ("server", leaf), ("client", leaf)] {
        let line =
            format!("req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {flags}");
        Ran::of(Command::new("openssl").args(line.split_whitespace()).current_dir(here.path("")), b"").expect(0);
    }
    here.write("proxy.toml", include_str!("fixtures/tls_proxy.toml").replace("PORT", &cluster.port.to_string()));
    let line = format!(
        "traefik --global.checknewversion=false --entrypoints.tls.address=127.0.0.1:{port} --providers.file.filename=proxy.toml"
    );
    let _proxy = serve(here, &line, &[], port);
    cluster.port = port;

    let [ca, certificate, key] =
        ["ca.pem", "client.pem", "client.key"].map(|name| cluster.folder.path(name).display().to_string());
    let (folder, flags) =
        (with_task(1, 0.6, false), format!("--cluster-ca {ca} --cluster-cert {certificate} --cluster-key {key}"));
    let mut worker = cluster.command(&cluster.folder, &format!("worker --name one {flags}"));
    let _worker = Process::start(worker.env("TEMPORAL_API_KEY", "right-key"), &cluster.folder, "worker.log");
    let score = |key: &str, flags: &str| {
        Ran::of(cluster.command(&folder, &format!("score task {flags}")).env("TEMPORAL_API_KEY", key), b"")
    };
    score("right-key", &flags).fails(0, "1 on one");
    assert_lacks(&score("wrong-key", &flags).fails(1, "check TEMPORAL_API_KEY").stderr, "wrong-key");
    score("right-key", &format!("--cluster-ca {ca} --cluster-wait 2s")).fails(1, "cannot reach Temporal");
    score("right-key", &format!("{} --cluster-wait 2s", flags.replace(&ca, &certificate))).fails(1, "UnknownIssuer");
}
