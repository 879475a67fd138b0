//! `pack` and `unpack`: write a run to one file, and add such a file to the store.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use serde_json::json;
use tempfile::NamedTempFile;

use super::args::{PackArgs, UnpackArgs};
use super::session::{self, Session};
use super::{describe, terminal};
use crate::analysis;
use crate::common::units::Bytes;
use crate::common::{Context, Error, Result, text};
use crate::journal::RunId;
use crate::pack::{self, CheckedPack, UnpackedRun};

const CONTENTS_WARNING: &str = "it holds the whole task with its hidden cases, all prompts and replies, and every file that the \
                        agent had; give it only to someone who may see those";

pub(super) fn pack(session: &Session, args: &PackArgs) -> Result<()> {
    let store = session.existing_store()?;
    let out = &args.out;
    let state = RunId::find(&store, &args.run)?.read(&store)?;
    check_replaceable(out, &state.id)?;
    let cannot_write = || format!("cannot write {}", out.display());
    session.catch_interrupts()?;
    // An earlier pack stays until the new one is whole.
    let file = unfinished_file_beside(out).or_invalid(cannot_write)?;
    let activity = terminal::live_line("{spinner} packing the run ({elapsed})", 0);
    pack::write(&store, &state.id, file.as_file(), &session.cancel).map_err(|error| error.about(out.display()))?;
    file.as_file().sync_all().or_failed(cannot_write)?;
    let bytes = file.persist(out).or_failed(cannot_write)?.metadata().or_failed(cannot_write)?.len();
    drop(activity);

    if !state.is_finished {
        terminal::warn(&format!("run {} has not finished, so the file has only its turns so far", state.id));
    }
    if args.format.json {
        terminal::note(CONTENTS_WARNING);
        return terminal::print_json(&json!({"run": state.id, "file": out.to_string_lossy(), "bytes": bytes}));
    }
    terminal::print(&format!(
        "wrote run {} to {} ({})\n{CONTENTS_WARNING}",
        state.id,
        out.display(),
        Bytes(bytes).rounded()
    ))
}

/// Fails unless `out` is missing, empty or a pack of the same run. A pack of another run may be that run's only copy.
fn check_replaceable(out: &Path, id: &RunId) -> Result<()> {
    let is_replaceable = match fs::metadata(out) {
        Ok(found) if found.is_file() => found.len() == 0 || File::open(out).is_ok_and(|old| pack::is_of_run(old, id)),
        Ok(_) => false,
        Err(error) if error.kind() == io::ErrorKind::NotFound => true,
        Err(error) => return Err(error).or_invalid(|| format!("cannot write {}", out.display())),
    };
    if is_replaceable {
        return Ok(());
    }
    Err(Error::invalid(format!("{} exists and is not a pack of run {id}", out.display()))
        .with_hint("name another file"))
}

fn unfinished_file_beside(out: &Path) -> io::Result<NamedTempFile> {
    let out = std::path::absolute(out)?;
    let folder = out.parent().unwrap_or(&out);
    fs::create_dir_all(folder)?;
    // Unlike a temporary file, it gets the permissions that the user's other files have.
    tempfile::Builder::new().prefix(".forkflush-unfinished-").make_in(folder, |path| File::create_new(path))
}

pub(super) fn unpack(session: &Session, args: &UnpackArgs) -> Result<()> {
    let file = File::open(&args.file).or_invalid(|| format!("cannot read {}", args.file.display()))?;
    session.catch_interrupts()?;
    let (scratch, _folder) = session::temporary_store()?;
    let activity = terminal::live_line("{spinner} checking the file ({elapsed})", 0);
    let checked = CheckedPack::read(file, &scratch, args.max_size, &session.cancel)
        .map_err(|error| error.about(args.file.display()).with_remedy("nothing was unpacked"))?;
    let store = session.store()?;
    let UnpackedRun { id, was_known } = checked.add_to(&store)?;
    drop(activity);

    let state = id.read(&store)?;
    session.warn_of_versions(&store, &state);
    if args.format.json {
        return terminal::print_json(&json!({"run": id, "packed_as": checked.id, "new": !was_known}));
    }
    if was_known {
        return terminal::print(&format!("the store has this run already, as {id}"));
    }
    let renamed =
        if id == checked.id { String::new() } else { format!(", since its own id, {}, is not free here", checked.id) };
    let best = describe::score(state.best().and_then(|best| best.score));
    let rows = [
        ("run", format!("unpacked as {id}{renamed}")),
        ("task", format!("{} ({})", text::one_line(&state.plan.task_name, 80), state.plan.goal)),
        ("agent", text::one_line(&analysis::agent(&state.plan), 200)),
        ("spent", format!("{}, of {}", describe::spending(&state), state.plan.budget)),
        ("best", format!("{best}, by the sender's word; `{}` checks it", session.command(&format!("replay {id}")))),
    ];
    terminal::print_labelled(&rows)
}
