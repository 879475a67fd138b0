//! Measures taking a snapshot, its size, and restoring it. Each side writes to the disk, and neither waits for a sync.

use std::path::Path;
use std::time::{Duration, Instant};

use forkflush::{Executor, LiveSandbox, Store};

use super::peer::{Language, Peer};
use crate::Result;
use crate::measure::{ROUNDS, Size, median, row, size_of, timed};
use crate::place::executor_options;

/// Code that makes a state, prints something that depends on it, and changes a little of it.
struct State {
    name: &'static str,
    make: &'static str,
    check: &'static str,
    change: &'static str,
}

/// The state for Python. It has only 20,000 records, because 100,000 make Pyodide's memory grow, and Pyodide cannot
/// restore a snapshot of a memory that has grown.
const VARIABLES: State = State {
    name: "20,000 records in a Python dictionary",
    make: "records = {number: [f'name {number}', number / 8] for number in range(20_000)}",
    check: "print(len(records), records[12_345])",
    change: "records[7][1] = 0.5",
};
const FILES: State = State {
    name: "1,000 files of 4 KB and a shell variable",
    make: "mkdir /tmp/project; for ((i = 1; i <= 1000; i++)); do seq ${i}000 ${i}599 > /tmp/project/$i; done; last=$i",
    check: "echo $last; tail -n 1 /tmp/project/543",
    change: "echo edited > /tmp/project/7",
};

/// One side's figures for a state that is made, saved, restored, changed and saved again.
struct Cycle {
    /// The time to make the state. We store a call's files as the call ends, so `saving` is not a snapshot's whole
    /// cost.
    making: Duration,
    saving: Duration,
    size: Size,
    /// The time to restore the state and to run its check.
    restoring: Duration,
    printed: String,
    /// The time to make the change and to save the state again.
    saving_again: Duration,
    added_size: Size,
}

pub fn compare(peer: &mut Peer) -> Result<()> {
    let state = match peer.lasting {
        Language::Python => VARIABLES,
        Language::Shell => FILES,
    };
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let cycles = [our_cycle(peer.lasting, &state)?, their_cycle(peer, &state)?];
        assert_eq!(cycles[0].printed, cycles[1].printed, "the restored states differ");
        rounds.push(cycles);
    }
    row(&format!("make {}", state.name), peer.name, medians(&rounds, |cycle| cycle.making), None);
    row("take its first snapshot", peer.name, medians(&rounds, |cycle| cycle.saving), None);
    row("that snapshot's size", peer.name, medians(&rounds, |cycle| cycle.size), None);
    row("restore it, and run a line", peer.name, medians(&rounds, |cycle| cycle.restoring), None);
    row("change one item, and take another", peer.name, medians(&rounds, |cycle| cycle.saving_again), None);
    row("the size that this adds", peer.name, medians(&rounds, |cycle| cycle.added_size), None);
    Ok(())
}

fn medians<T: Ord + Copy>(rounds: &[[Cycle; 2]], figure: fn(&Cycle) -> T) -> [T; 2] {
    [0, 1].map(|side| median(rounds.iter().map(|cycles| figure(&cycles[side])).collect()))
}

fn their_cycle(peer: &mut Peer, state: &State) -> Result<Cycle> {
    let folder = tempfile::tempdir()?;
    let (first, second) = (folder.path().join("first"), folder.path().join("second"));
    let language = peer.lasting;

    peer.run_in_new_sandbox(language, "")?;
    let making = peer.run(language, state.make)?.time;
    let saving = peer.save(&first)?;

    let loading = peer.restore(&first)?;
    let checked = peer.run(language, state.check)?;
    let saving_again = peer.run(language, state.change)?.time + peer.save(&second)?;
    Ok(Cycle {
        making,
        saving,
        size: size_of(&first)?,
        restoring: loading + checked.time,
        printed: checked.printed,
        saving_again,
        added_size: size_of(&second)?,
    })
}

/// Measures our side of a cycle.
///
/// The store is closed after each half. So the second half finds nothing of the snapshot in memory, and SQLite's log
/// is not counted in a size.
fn our_cycle(language: Language, state: &State) -> Result<Cycle> {
    let folder = tempfile::tempdir()?;
    let store = folder.path().join("store");
    drop(warm_sandbox(&store, language)?);
    let size_before = size_of(&store)?;

    let (making, saving, snapshot) = {
        let (_, mut sandbox) = warm_sandbox(&store, language)?;
        let making = timed(|| run(&mut sandbox, language, state.make).map(drop))?;
        let start = Instant::now();
        let snapshot = sandbox.snapshot()?;
        (making, start.elapsed(), snapshot)
    };
    let size_between = size_of(&store)?;

    let (restoring, printed, saving_again) = {
        let (executor, _) = warm_sandbox(&store, language)?;
        let start = Instant::now();
        let mut sandbox = LiveSandbox::open(&executor, snapshot)?;
        let printed = run(&mut sandbox, language, state.check)?;
        let restoring = start.elapsed();
        let saving_again = timed(|| {
            run(&mut sandbox, language, state.change)?;
            Ok(sandbox.snapshot().map(drop)?)
        })?;
        (restoring, printed, saving_again)
    };
    let size = Size(size_between.0 - size_before.0);
    let added_size = Size(size_of(&store)?.0 - size_between.0);
    Ok(Cycle { making, saving, size, restoring, printed, saving_again, added_size })
}

/// A new sandbox, on an executor that has loaded the programs that it will run, as the peer's process has.
fn warm_sandbox(store: &Path, language: Language) -> Result<(Executor, LiveSandbox)> {
    let store = Store::open(store)?;
    let executor = Executor::new(&store, executor_options()?)?;
    let nothing = tempfile::tempdir()?;
    let mut sandbox = LiveSandbox::open(&executor, store.import(nothing.path())?)?;
    let warming = match language {
        Language::Python => "print(0.5)",
        Language::Shell => "mkdir -p /tmp; seq 1 | tail -n 1",
    };
    run(&mut sandbox, language, warming)?;
    Ok((executor, sandbox))
}

fn run(sandbox: &mut LiveSandbox, language: Language, code: &str) -> Result<String> {
    let ran = match language {
        Language::Python => sandbox.python(code)?,
        Language::Shell => sandbox.run(code)?,
    };
    if ran.exit_code != 0 {
        return Err(format!("`{code}` failed: {}{:?}", String::from_utf8_lossy(&ran.stderr), ran.notice).into());
    }
    Ok(String::from_utf8(ran.stdout)?)
}
