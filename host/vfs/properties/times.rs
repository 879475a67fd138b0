//! Storing a filesystem's times and loading them again cannot be told from keeping the filesystem.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::{HANDLES, Step, Subject, config, steps};
use crate::store::{Lifetime, Store, TreeId};
use crate::vfs::{At, Follow, ROOT, ReplacedDir, START_TIME};

/// A snapshot and its times.
type Stored = (TreeId, Option<TreeId>);

fn store_whole(subject: &Subject) -> Stored {
    (subject.vfs.snapshot(ROOT).unwrap(), subject.vfs.times(ROOT).unwrap())
}

fn load(store: &Store, (snapshot, times): Stored) -> Subject {
    let mut subject = Subject::new(store, snapshot);
    if let Some(times) = times {
        subject.vfs.load_times(ROOT, times).unwrap();
    }
    subject
}

/// The modification time of each path, and of the root as `.`.
fn times_by_path(subject: &mut Subject) -> BTreeMap<String, u64> {
    let mut listing = BTreeMap::new();
    subject.add_listing(ROOT, "", &mut listing);
    let mut times = BTreeMap::new();
    for path in listing.into_keys().chain([".".into()]) {
        let ino = subject.vfs.lookup(At::ROOT, &path, Follow::No).unwrap();
        times.insert(path, subject.vfs.stat(ino).modified);
    }
    times
}

/// Takes the steps in one filesystem that lives on, and in another that is stored and loaded again between operations.
/// Returns all that was stored.
fn take_steps(store: &Store, steps: &[Step]) -> Vec<Stored> {
    let empty = (store.empty_tree().unwrap(), None);
    let (mut living, mut reloaded, mut history) = (load(store, empty), load(store, empty), vec![empty]);
    for (now, step) in (START_TIME..).zip(steps.iter().chain([&Step::Snapshot])) {
        if let Step::Do(operation) = step {
            (living.vfs.now, reloaded.vfs.now) = (now, now);
            assert_eq!(living.apply(operation).is_ok(), reloaded.apply(operation).is_ok());
            continue;
        }
        let stored = store_whole(&reloaded);
        assert_eq!(stored, store_whole(&living), "the times must not depend on when they were stored");
        let mut reader = load(store, stored);
        assert_eq!(times_by_path(&mut reader), times_by_path(&mut living));
        assert_eq!(store_whole(&reader), stored, "reading must change nothing");
        (living.handles, reloaded) = ([None; HANDLES], load(store, stored));
        history.push(stored);
    }
    history
}

fn check_replacement(store: &Store, (before, times): Stored, after: TreeId) {
    const NOW: u64 = 2 * START_TIME;
    let stamped = ReplacedDir { before: Some(before), times, after }.stamp(store, NOW).unwrap();
    let old_times = times_by_path(&mut load(store, (before, times)));
    let new_times = times_by_path(&mut load(store, (after, stamped)));
    for (path, time) in new_times.into_iter().filter(|(path, _)| path != ".") {
        let [old, new] = [before, after].map(|snapshot| store.entry_at(snapshot, &path).unwrap());
        let names = [&old, &new].map(|entry| {
            let entries = store.entries(entry.as_ref()?.as_dir()?).unwrap();
            Some(Vec::from_iter(entries.into_iter().map(|(name, _)| name)))
        });
        let is_same = old == new || (names[0].is_some() && names[0] == names[1]);
        assert_eq!(time, if is_same { old_times[&path] } else { NOW }, "{path}");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn times_last_and_a_replacement_stamps_just_what_differs(steps in steps(false)) {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open_for(dir.path(), Lifetime::Temporary).unwrap();
        let history = take_steps(&store, &steps);
        for (earlier, _) in &history {
            check_replacement(&store, history[history.len() - 1], *earlier);
        }
    }
}
