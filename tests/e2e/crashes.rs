//! Nothing that was acknowledged is lost: not to a kill, a failed write, a full disk or a power cut.

use std::fs;
use std::process::Stdio;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::Value;

use crate::runtimes::with_own_runtime;
use crate::search::{outcome, seeded_guess};
use crate::support::disk::at_each_write;
use crate::support::model::ModelServer;
use crate::support::{Folder, Ran, assert_has, noise};

const SHORT_RUN: &str = "run task --policy single --budget 2turns --out best";

/// Every write is tried under `FORKFLUSH_TEST_EVERY_WRITE`, which takes several minutes.
fn stride(usual: usize) -> usize {
    if std::env::var_os("FORKFLUSH_TEST_EVERY_WRITE").is_some() { 1 } else { usual }
}

/// The program may have been stopped before it had made a store, or a run.
fn verified_runs(folder: &Folder) -> u64 {
    let has_store = folder.path(".forkflush/store.sqlite").exists();
    if has_store { folder.json("verify")["runs"].as_u64().unwrap() } else { 0 }
}

fn finish(folder: &Folder, line: &str) -> Value {
    folder.json(if verified_runs(folder) == 0 { line } else { "resume last" })
}

#[test]
fn a_run_survives_200_kills_at_random_moments() {
    let server = ModelServer::new(seeded_guess, false);
    let line = format!("run task --budget 50turns --out best {}", server.flags());
    let reference = Folder::with_number_task();
    let unbroken = reference.json(&line);
    let (mut kills, mut random) = (0, fastrand::Rng::with_seed(1));
    while kills < 200 {
        let folder = Folder::with_number_task();
        // The moments grow later, so that the run ends on a machine of any speed.
        for latest in (150..).step_by(10) {
            let mut command = folder.command(if verified_runs(&folder) == 0 { &line } else { "resume last" });
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_micros(random.u64(..latest * 1000)));
            if let Some(code) = child.kill().and_then(|()| child.wait()).unwrap().code() {
                assert_eq!(code, 0);
                break;
            }
            kills += 1;
        }
        assert_eq!(outcome(&finish(&folder, &line)), outcome(&unbroken));
        assert_eq!(folder.read("best/answer"), reference.read("best/answer"));
    }
}

fn short_run_survives(kind: &str, stride: usize) {
    let reference = Folder::with_tunable_task();
    let unbroken = reference.json(SHORT_RUN);
    let faults = at_each_write(kind, stride, |fault| {
        let folder = Folder::with_tunable_task();
        let ran = Ran::of(&mut folder.on_failing_disk(fault, SHORT_RUN), b"");
        if ran.code.is_some_and(|code| code != 0) {
            assert_has(&ran.stderr, "error: ");
        }
        assert_eq!(outcome(&finish(&folder, SHORT_RUN)), outcome(&unbroken), "{}", ran.stderr);
        assert_eq!(folder.read("best/solve.py"), reference.read("best/solve.py"));
        assert_eq!(folder.path("best").read_dir().unwrap().count(), 1);
        ran
    });
    println!("{faults} faults");
    assert!(faults * stride > 100);
}

#[test]
fn a_run_survives_the_failure_of_each_write() {
    short_run_survives("once", 1);
}

#[test]
fn a_run_survives_a_disk_that_is_full_from_any_write_on() {
    short_run_survives("full", stride(7));
}

#[test]
fn a_run_survives_a_kill_in_the_middle_of_any_write() {
    short_run_survives("kill", stride(7));
}

#[test]
fn an_import_that_is_cut_off_harms_nothing_and_can_be_repeated() {
    let files = || {
        let folder = Folder::with(&[("earlier/file", "kept"), ("new/small", "a"), ("new/deep/er", "b")]);
        folder.write("new/large", noise(600_000, 1));
        (folder.output("snapshot earlier"), folder)
    };
    let id = files().1.output("snapshot new");
    for kind in ["kill", "full"] {
        let faults = at_each_write(kind, stride(37), |fault| {
            let (earlier, folder) = files();
            let ran = Ran::of(&mut folder.on_failing_disk(fault, "snapshot new"), b"");
            let kept = folder.output("snapshots");
            [&earlier, ran.stdout.trim()].iter().for_each(|handed_out| assert_has(&kept, handed_out));
            folder.output("verify");
            assert_eq!(folder.output("snapshot new"), id);
            ran
        });
        assert!(faults > 10);
    }
}

#[test]
fn garbage_collection_that_is_cut_off_harms_nothing_and_can_be_repeated() {
    let reference = Folder::with_tunable_task();
    let run = reference.json(SHORT_RUN);
    reference.write("garbage/large", noise(600_000, 2));
    reference.output("snapshot garbage");
    for kind in ["kill", "full"] {
        let faults = at_each_write(kind, stride(11), |fault| {
            let folder = Folder::new();
            folder.write(".forkflush/store.sqlite", fs::read(reference.path(".forkflush/store.sqlite")).unwrap());
            let ran = Ran::of(&mut folder.on_failing_disk(fault, "remove --all-snapshots"), b"");
            folder.output("verify");
            assert!(folder.json("remove --all-snapshots")["bytes"].as_u64() < Some(200_000));
            assert_eq!(folder.json("show last"), run);
            assert_eq!(folder.json("replay last")["confirmed"], true);
            ran
        });
        assert!(faults > 5);
    }
}

#[test]
fn a_runtime_whose_installation_is_cut_off_is_absent_or_whole() {
    let folder = with_own_runtime();
    let cli = |mut command: std::process::Command| Ran::of(command.env("FORKFLUSH_CACHE", folder.path("cache")), b"");
    for kind in ["kill", "full"] {
        let faults = at_each_write(kind, stride(13), |fault| {
            let ran = cli(folder.on_failing_disk(fault, "runtime install mine/greeter.toml"));
            if !cli(folder.command("runtime list")).expect(0).stdout.contains("greeter") {
                assert_ne!(ran.code, Some(0));
                cli(folder.command("runtime install mine/greeter.toml")).expect(0);
            }
            assert_eq!(cli(folder.command("exec -- greet hello")).expect(0).stdout, "hello X");
            folder.output("verify --store cache/runtimes/store");
            fs::remove_dir_all(folder.path("cache")).unwrap();
            ran
        });
        assert!(faults > 5);
    }
}

/// Leaves only what the disk was told to keep.
fn cut_the_power(folder: &Folder) {
    for name in ["store.sqlite", "store.sqlite-wal", "store.sqlite-shm"] {
        let path = folder.path(&format!(".forkflush/{name}"));
        let _ = fs::remove_file(&path);
        let _ = fs::rename(path.with_added_extension("synced"), &path);
    }
}

#[test]
fn a_power_cut_loses_no_reply_that_was_paid_for() {
    let line = |server: &ModelServer| format!("run task --policy single --budget 8turns {}", server.flags());
    let unbroken = Folder::with_number_task().json(&line(&ModelServer::start(seeded_guess)));
    let ((reached, wait), (_release, held)) = (mpsc::channel(), mpsc::channel::<()>());
    let held = Mutex::new(held);
    let server = ModelServer::start(move |call| {
        if call.number == 5 {
            reached.send(()).unwrap();
            held.lock().unwrap().recv().unwrap_err();
        }
        seeded_guess(call)
    });
    let folder = Folder::with_number_task();
    let mut child = folder.on_failing_disk("power:0", &line(&server)).stderr(Stdio::null()).spawn().unwrap();
    wait.recv().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    cut_the_power(&folder);
    let resumed = finish(&folder, "runs");
    // Only the call that was in flight is made again, and it is known that it may have been billed.
    assert_eq!((outcome(&resumed), server.calls().len()), (outcome(&unbroken), 9));
    assert!(resumed["spent"]["unconfirmed_tokens"].as_u64() > Some(0));
}

#[test]
fn a_power_cut_loses_no_hint_and_no_id_that_was_handed_out() {
    let server = ModelServer::start(seeded_guess);
    for line in ["hint last 'go on'", "snapshot task", "exec --json -- touch new"] {
        let folder = Folder::with_number_task();
        let run = format!("run task --policy single --budget 1turns {}", server.flags());
        Ran::of(&mut folder.on_failing_disk("power:0", &run), b"").expect(0);
        fs::remove_file(folder.path(".forkflush/store.sqlite-wal.synced")).unwrap();
        // Otherwise the last process to close the store would sync it anyway.
        let other = rusqlite::Connection::open(folder.path(".forkflush/store.sqlite")).unwrap();
        other.execute_batch("SELECT 1 FROM logs").unwrap();
        Ran::of(&mut folder.on_failing_disk("power:0", line), b"").expect(0);
        std::mem::forget(other);
        cut_the_power(&folder);
        let hints = &folder.json("resume last --budget +1turns")["hints"];
        assert_eq!(hints.as_array().unwrap().len() + folder.output("snapshots").lines().count(), 1, "{line}");
    }
}
