//! The public API.

use std::time::Duration;

use forkflush::{Cancel, ChangeKind, ErrorKind, Executor, ExecutorOptions, Outcome, Request, Store, Workspace};

use crate::support::{CACHE, Folder};

fn open(folder: &Folder, cancel: Cancel) -> (Store, Executor) {
    let store = Store::open(folder.path("store")).unwrap();
    let executor = Executor::new(&store, ExecutorOptions::new(&*CACHE).cancel(cancel)).unwrap();
    (store, executor)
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
