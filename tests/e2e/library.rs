//! The public API.

use std::sync::Mutex;
use std::time::Duration;

use forkflush::{
    Budget, Cancel, ChangeKind, ErrorKind, Executor, ExecutorOptions, Outcome, Request, RunBuilder, RunEvent, Store,
    Workspace,
};
use serde_json::json;

use crate::support::model::{ModelServer, act, error, refusal, submit, write};
use crate::support::{CACHE, Folder, assert_has};
use crate::times::make;

fn open(folder: &Folder, cancel: Cancel) -> (Store, Executor) {
    let store = Store::open(folder.path("store")).unwrap();
    let executor = Executor::new(&store, ExecutorOptions::new(&*CACHE).cancel(cancel)).unwrap();
    (store, executor)
}

#[test]
fn a_request_goes_on_from_the_times_of_an_execution_and_notices_what_the_host_wrote() {
    let folder = Folder::with(&[("project/source", "1")]);
    let (store, executor) = open(&folder, Cancel::default());
    let build = |snapshot| Request::new(snapshot, ["sh", "-c", &make("source", "out")]);
    let start = store.import(folder.path("project")).unwrap();
    let first = executor.run(&build(start).times(None)).unwrap();
    let plain = executor.run(&build(start)).unwrap();
    assert_eq!((plain.snapshot, plain.times), (first.snapshot, None));
    assert_eq!(executor.run(&build(first.snapshot).times(first.times)).unwrap().stdout, b"did:nothing\n");

    let mut edited = Workspace::fork(&store, first.snapshot).unwrap();
    edited.write("source", "2").unwrap();
    let request = build(edited.snapshot().unwrap()).times(first.times);
    let second = executor.run(&request).unwrap();
    assert_eq!(second.stdout, b"did:built\n");
    let copy = serde_json::from_value(json!(request)).unwrap();
    assert_eq!(executor.run(&copy).unwrap(), second);
    assert!(!json!(build(start)).to_string().contains("times"));
    assert_eq!(executor.run(&build(start).times(Some(start))).unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn import_fork_run_read_diff_and_export() {
    let folder = Folder::with(&[("project/kept", "1"), ("project/gone", "")]);
    let (store, executor) = open(&folder, Cancel::default());
    let start = store.import(folder.path("project")).unwrap();
    let mut branch = Workspace::fork(&store, start).unwrap();
    branch.write("kept", "2").unwrap();
    let script = "rm gone; echo $A $(cat) > new; ln -s /etc link";
    let request = Request::new(branch.snapshot().unwrap(), ["sh", "-c", script]).env("A", "a").stdin("b");
    let ran = executor.run(&request).unwrap();
    assert_eq!(ran, executor.run(&request).unwrap());
    assert_eq!(Workspace::fork(&store, ran.snapshot).unwrap().read("new").unwrap(), b"a b\n");

    let changes = store.diff(start, ran.snapshot).unwrap();
    let changes: Vec<_> = changes.iter().map(|change| (change.path.as_str(), change.kind())).collect();
    let (added, modified, removed) = (ChangeKind::Added, ChangeKind::Modified, ChangeKind::Removed);
    assert_eq!(changes, [("gone", removed), ("kept", modified), ("link", added), ("new", added)]);
    assert_eq!(store.export(ran.snapshot, folder.path("out")).unwrap(), [folder.path("out/link")]);
    assert_eq!(folder.read("out/kept"), "2");

    store.keep(ran.snapshot).unwrap();
    assert_eq!(folder.output(&format!("exec --store store --from {} -- cat new", ran.snapshot)), "a b");
}

#[test]
fn a_limit_is_an_outcome_and_cancelling_is_an_error() {
    let (folder, cancel) = (Folder::new(), Cancel::default());
    let (store, executor) = open(&folder, cancel.clone());
    let spin = wat::parse_str("(module (func (export \"_start\") (loop (br 0))))").unwrap();
    let request = Request::new(store.import(folder.path("")).unwrap(), ["spin"]).module(spin);
    let stopped = executor.run(&request.clone().time_limit(Duration::from_millis(1))).unwrap();
    assert_eq!((stopped.outcome, stopped.exit_code, stopped.fuel), (Outcome::Time, 124, 10_000_000));
    std::thread::scope(|scope| {
        let running = scope.spawn(|| executor.run(&request.time_limit(Duration::from_secs(3600))));
        std::thread::sleep(Duration::from_millis(100));
        cancel.cancel();
        assert_eq!(running.join().unwrap().unwrap_err().kind(), ErrorKind::Interrupted);
    });
}

#[test]
fn one_command_is_cancelled_without_its_neighbours() {
    let folder = Folder::new();
    let store = Store::open(folder.path("store")).unwrap();
    let (all, own) = (Cancel::default(), Cancel::default());
    let executor =
        Executor::new(&store, ExecutorOptions::new(&*CACHE).jobs(2.try_into().unwrap()).cancel(all.clone())).unwrap();
    let python = |script| Request::new(store.import(folder.path("")).unwrap(), ["python", "-c", script]);
    let (endless, short) = (python("while 1: pass").time_limit(Duration::from_secs(3600)), python("print(1)"));
    std::thread::scope(|scope| {
        let cancelled = scope.spawn(|| executor.run_cancellable(&endless, &own));
        assert_eq!(executor.run(&short).unwrap().stdout, b"1\n");
        let neighbour = scope.spawn(|| executor.run_cancellable(&endless, &Cancel::default()));
        own.cancel();
        assert_eq!(cancelled.join().unwrap().unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!(executor.run(&short).unwrap().stdout, b"1\n");
        assert!(!neighbour.is_finished());
        all.cancel();
        assert_eq!(neighbour.join().unwrap().unwrap_err().kind(), ErrorKind::Interrupted);
    });
}

#[test]
fn a_run_reports_its_events_stops_when_cancelled_and_is_resumed() {
    let (folder, cancel, events) = (Folder::with_number_task(), Cancel::default(), Mutex::new(Vec::new()));
    let (store, executor) = open(&folder, Cancel::default());
    let server = ModelServer::start(|call| act(json!([write("answer", call.number + 1), submit()])));
    let stopped = RunBuilder::new(&store, &executor)
        .model("scripted")
        .base_url(format!("{}/v1", server.address()))
        .keys(|name| (name == "FORKFLUSH_API_KEY").then(|| "my-key".into()))
        .policy("single")
        .price(1.0, 10.0)
        .budget(Budget::Turns(4))
        .out(folder.path("best"))
        .cancel(cancel.clone())
        .on_event(|event| {
            if matches!(event, RunEvent::NewBest { run, .. } if run.score == Some(2.0)) {
                cancel.cancel();
            }
            events.lock().unwrap().push(json!(event)["event"].take());
        })
        .start(folder.path("task").to_str().unwrap());
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(*events.lock().unwrap(), ["started", "turn", "new_best", "turn", "new_best", "end"]);
    assert_eq!(server.calls()[0].headers["authorization"], "Bearer my-key");

    let run = RunBuilder::new(&store, &executor).resume("last").unwrap();
    assert_eq!((run.score, run.turns, run.usd, folder.read("best/answer")), (Some(4.0), 4, Some(0.008), "4".into()));
}

#[test]
fn a_run_takes_a_time_for_its_commands() {
    let (folder, server) = (Folder::with_number_task(), ModelServer::start(|_| act(submit())));
    let (store, executor) = open(&folder, Cancel::default());
    let start = |time| {
        let builder = RunBuilder::new(&store, &executor).model("scripted").base_url(format!("{}/v1", server.address()));
        builder
            .policy("single")
            .budget(Budget::Turns(1))
            .command_time(time)
            .start(folder.path("task").to_str().unwrap())
    };
    assert_eq!(start(Duration::ZERO).unwrap_err().kind(), ErrorKind::Invalid);
    start(Duration::from_secs(90)).unwrap();
    assert_has(server.calls()[0].system(), "the most is 90s");
}

#[test]
fn the_kind_of_an_error_says_why_a_run_stopped() {
    let folder = Folder::with_number_task();
    let (store, executor) = open(&folder, Cancel::default());
    let limit = "You have reached your API usage limits. You will regain access on 2999-01-01 at 00:00 UTC.";
    for (status, message, kind) in [
        (401, "no", ErrorKind::Access),
        (404, "no such model", ErrorKind::Refused),
        (400, limit, ErrorKind::UsageLimit),
        (200, "", ErrorKind::NoProgress),
    ] {
        let server = ModelServer::start(move |_| if status == 200 { refusal() } else { error(status, message) });
        let builder = RunBuilder::new(&store, &executor).model("m").base_url(format!("{}/v1", server.address()));
        assert_eq!(builder.start(folder.path("task").to_str().unwrap()).unwrap_err().kind(), kind);
    }
}
