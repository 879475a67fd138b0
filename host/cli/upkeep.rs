//! `verify`, `gc`, `remove` and `snapshots`: the commands that check the store and free its space.

use std::collections::BTreeMap;

use serde_json::json;

use super::args::{Format, RemoveArgs, VerifyArgs};
use super::session::{self, Session};
use super::terminal;
use crate::analysis::{self, Map};
use crate::common::units::Bytes;
use crate::common::{Error, Result, text};
use crate::journal::{Event, RunId, RunState};
use crate::store::{Entry, Inspection, Lock, Store};

/// Opens the store once no other `gc`, `verify` or `remove` is at work on it. The others wait while the lock is held.
fn store_for_upkeep(session: &Session) -> Result<(Store, Lock)> {
    let store = session.existing_store()?;
    let waiting = || terminal::note("waiting for another `gc`, `verify` or `remove` of this store to end");
    let lock = store.wait_for_lock("upkeep-commands", &session.cancel, waiting)?;
    Ok((store, lock))
}

/// Returns whether the store is sound.
pub(super) fn verify(session: &Session, args: &VerifyArgs) -> Result<bool> {
    let (store, _lock) = store_for_upkeep(session)?;
    let activity = terminal::live_line("{spinner} reading the whole store ({elapsed})", 0);
    let mut inspection = store.inspect()?;
    if args.repair {
        inspection.drop_damaged()?;
        drop(inspection);
        inspection = store.inspect()?;
    }
    let mut problems = Vec::from_iter(inspection.file_faults.iter().map(|fault| format!("the database: {fault}")));
    if let count @ 1.. = inspection.damaged_objects() {
        problems.push(format!("the bytes of {} have changed", text::counted(count, "object")));
    }
    if let count @ 1.. = inspection.damaged_results {
        problems.push(format!("{} will be worked out again", text::counted(count, "damaged cached result")));
    }
    let runs = RunId::all(&store).unwrap_or_else(|error| {
        problems.push(error.to_string());
        Vec::new()
    });
    for id in &runs {
        problems.extend(damage_in_run(&store, &mut inspection, id).iter().map(|flaw| format!("run {id}: {flaw}")));
    }
    problems.extend(damage_outside_runs(&store, &mut inspection).unwrap_or_else(|error| vec![error.to_string()]));
    drop(activity);

    if args.format.json {
        let report = json!({"sound": problems.is_empty(), "objects": inspection.objects, "runs": runs.len(), "problems": problems});
        return terminal::print_json(&report).map(|()| problems.is_empty());
    }
    if problems.is_empty() {
        let objects = text::counted(inspection.objects, "object");
        let runs = text::counted(runs.len(), "run");
        return terminal::print(&format!("the store is sound: {objects}, {runs}")).map(|()| true);
    }
    problems.iter().try_for_each(|problem| terminal::print(problem))?;
    terminal::note(&format!(
        "hint: restore the store from a copy; or run `{}`, and then store the same \
         files again with `snapshot`, `score` or `replay`; or `remove` what is named",
        session.command("verify --repair")
    ));
    Ok(false)
}

/// Returns the words that name a damaged path, or nothing for the root.
fn at_path(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!(", at {}", text::one_line(path, 200)) }
}

/// Returns a line for each kind of damaged thing that a run names.
fn damage_in_run(store: &Store, inspection: &mut Inspection<'_>, id: &RunId) -> Vec<String> {
    // For each kind, how many are damaged and where the first is.
    let mut by_kind = BTreeMap::new();
    let mut best_so_far = None;
    let read = id.read_with(store, |event, state| {
        let flaws = match event.referenced_objects(store) {
            Ok(named) => {
                named.iter().filter_map(|(what, entry)| Some((*what, inspection.first_flaw(entry)?))).collect()
            }
            Err(_) => vec![("a prompt", String::new())],
        };
        for (what, path) in flaws {
            let location = format!("{}{}", turn_of(event, state), at_path(&path));
            let (count, _) = by_kind.entry(what).or_insert((0, location));
            *count += 1;
        }
        if let Event::Acted { turn, .. } = event {
            let goal = state.plan.goal;
            for submission in &turn.submissions {
                if submission.beats(best_so_far.as_ref(), goal) {
                    best_so_far = Some(submission.clone());
                }
            }
        }
        Ok(())
    });
    let mut flaws = Vec::from_iter(by_kind.into_iter().map(|(what, (count, location))| {
        let more = if count > 1 { format!("; so are {} more", count - 1) } else { String::new() };
        format!("{what} is damaged{location}{more}")
    }));
    match read {
        Ok(state) => {
            let flaw = state.best().and_then(|best| inspection.first_flaw(&Entry::Dir(best.snapshot)));
            flaws.extend(flaw.map(|path| format!("its best solution is damaged{}", at_path(&path))));
        }
        Err(error) => {
            flaws.push(error.to_string());
            flaws.extend(best_so_far.map(|best| format!("its best submission before that is {}", best.snapshot)));
        }
    }
    flaws
}

/// Returns the words that name an event's turn and branch, if it has them. `state` is from just before the event.
fn turn_of(event: &Event, state: &RunState) -> String {
    let (branch, is_counted) = match event {
        Event::Reserved { branch, .. } | Event::Replied { branch, .. } | Event::Summarised { branch, .. } => {
            (branch, false)
        }
        Event::Acted { branch, .. } => (branch, true),
        _ => return String::new(),
    };
    format!(" in turn {} of branch {branch}", state.branch(*branch).spent.turns + u64::from(!is_counted))
}

/// Returns a line for each damaged kept snapshot, and for each damaged log that is no run's journal.
fn damage_outside_runs(store: &Store, inspection: &mut Inspection<'_>) -> Result<Vec<String>> {
    let mut flaws = Vec::new();
    for (name, path) in inspection.flawed_refs()? {
        flaws.push(format!("snapshot {} is damaged{}", name.rsplit('/').next().unwrap_or_default(), at_path(&path)));
    }
    for log in store.log_names()?.iter().filter(|log| !RunId::is_journal(log)) {
        if store.log_length(log)? == 0 {
            flaws.push(format!("the name of the log {} is damaged", text::one_line(log, 80)));
        }
        if let Err(error) = store.read_log(log, 0, |_| Ok(())) {
            flaws.push(error.to_string());
        }
    }
    Ok(flaws)
}

pub(super) fn gc(session: &Session, format: Format) -> Result<()> {
    let (store, _lock) = store_for_upkeep(session)?;
    collect(&store, format)
}

/// Marks all that the runs name, frees the rest, and prints how much was freed.
fn collect(store: &Store, format: Format) -> Result<()> {
    let activity = terminal::live_line("{spinner} looking for what nothing names ({elapsed})", 0);
    let mut collection = store.begin_collection()?;
    let runs = RunId::all(store)?;
    for id in &runs {
        let mark = |event: &Event, _: &RunState| {
            event.referenced_objects(store)?.iter().try_for_each(|(_, entry)| collection.mark(entry))
        };
        if let Err(error) = id.read_with(store, mark)
            && RunId::all(store)?.contains(id)
        {
            let message = format!("nothing was freed, since there is no telling what run {id} needs");
            return Err(error.about(message).and_hint("or remove that run"));
        }
    }
    let swept = collection.sweep()?;
    let snapshots = store.kept()?.len();
    drop(activity);
    let freed = swept.bytes_before.saturating_sub(swept.bytes_after);
    if format.json {
        return terminal::print_json(&json!({
            "freed_bytes": freed,
            "freed_objects": swept.objects,
            "bytes": swept.bytes_after,
            "runs": runs.len(),
            "snapshots": snapshots,
        }));
    }
    let [freed, left] = [freed, swept.bytes_after].map(|bytes| Bytes(bytes).rounded());
    let runs = text::counted(runs.len(), "run");
    let snapshots = text::counted(snapshots, "kept snapshot");
    terminal::print(&format!("freed {freed}; the store has {left}, with {runs} and {snapshots}"))?;
    if !swept.was_alone {
        terminal::note("another process is using the store, so all that was stored since it began has stayed");
    }
    Ok(())
}

pub(super) fn remove(session: &Session, args: &RemoveArgs) -> Result<()> {
    let (store, _lock) = store_for_upkeep(session)?;
    let runs = session::find_runs(&store, &args.runs)?;
    let kept = store.kept()?;
    let snapshots = if args.all_snapshots {
        kept
    } else {
        args.snapshot.iter().map(|prefix| find_kept(&kept, prefix)).collect::<Result<_>>()?
    };
    // All runs are locked first, so that none is removed if one is in use.
    let locks = runs.iter().map(|id| id.lock(&store)).collect::<Result<Vec<_>>>()?;
    for id in &runs {
        store.remove_logs(&[Map::logs_with(&store, id)?, id.logs().into()].concat())?;
        terminal::note(&format!("removed run {id}"));
    }
    drop(locks);
    analysis::remove_orphaned_comparisons(&store)?;
    if !snapshots.is_empty() {
        store.release(&snapshots)?;
        terminal::note(&format!("removed {}", text::counted(snapshots.len(), "snapshot")));
    }
    // What was asked for is done, so a script must not be told that it failed.
    if let Err(error) = collect(&store, args.format) {
        terminal::warn(&format!("the space was not freed: {error}"));
        terminal::note(&format!("hint: to free it later, run `{}`", session.command("gc")));
        if args.format.json {
            terminal::print_json(&json!({"freed_bytes": 0, "freed_objects": 0, "not_freed": error.to_string()}))?;
        }
    }
    Ok(())
}

/// Returns the id of the only kept snapshot that starts with `prefix`.
fn find_kept(kept: &[String], prefix: &str) -> Result<String> {
    let lowercase = prefix.to_lowercase();
    let mut matches = kept.iter().filter(|id| id.starts_with(&lowercase));
    match (matches.next(), matches.next()) {
        (Some(id), None) if !prefix.is_empty() => Ok(id.clone()),
        _ => Err(Error::invalid(format!("`{prefix}` does not name one kept snapshot"))
            .with_hint("`forkflush snapshots` lists them; those of a run go with the run")),
    }
}

pub(super) fn snapshots(session: &Session, format: Format) -> Result<()> {
    let kept = session.existing_store()?.kept()?;
    if format.json { terminal::print_json(&json!(kept)) } else { kept.iter().try_for_each(|id| terminal::print(id)) }
}
