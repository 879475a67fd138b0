//! `snapshot` and `diff`: store a folder as a snapshot, and show what differs between two snapshots.

use super::args::{DiffArgs, SnapshotArgs};
use super::session::{self, Session};
use super::terminal;
use crate::common::{Result, text};
use crate::journal::find_snapshot;
use crate::store::{Change, ChangeKind, Store, TreeId};

const LISTED_FILES: usize = 8;
/// The line that marks a binary patch. No line of a text's patch can equal it, since each of those starts with a mark.
const BINARY_HEADER: &[u8] = b"GIT binary patch";

pub(super) fn snapshot(session: &Session, args: &SnapshotArgs) -> Result<()> {
    let store = session.store()?;
    let snapshot = session::import(&store, &args.dir, &args.import)?;
    store.keep(snapshot).and_then(|()| store.sync())?;
    terminal::print(&snapshot.to_string())
}

pub(super) fn diff(session: &Session, args: &DiffArgs) -> Result<()> {
    let store = session.existing_store()?;
    let before = find_snapshot(&store, &args.before)?;
    let after = find_snapshot(&store, &args.after)?;
    let changes = store.diff(before.snapshot, after.snapshot)?;
    if args.patch {
        // The run's first files decide what is ignored. A later snapshot has the agent's stray files, which must not
        // count as tracked.
        let start = match &before.run {
            Some(run) => run.plan.origin.as_ref().map_or(run.plan.first_start(), |origin| origin.files),
            None => before.snapshot,
        };
        return print_patch(&store, start, changes, args.all);
    }
    for change in changes {
        let letter = match change.kind() {
            ChangeKind::Added => 'A',
            ChangeKind::Removed => 'D',
            ChangeKind::Modified => 'M',
        };
        terminal::print(&format!("{letter} {}", change.path.replace('\n', "\\n")))?;
    }
    Ok(())
}

fn print_patch(store: &Store, start: TreeId, mut changes: Vec<Change>, keeps_ignored: bool) -> Result<()> {
    // `git apply` refuses a whole patch if one of its paths is inside `.git`.
    changes.retain(|change| !change.is_in_repository());
    if !keeps_ignored {
        let sorted = store.partition_ignored(start, changes)?;
        note_ignored(&sorted.ignored, "add --all to keep such files");
        changes = sorted.kept;
    }
    let mut new_binaries = Vec::new();
    for change in changes {
        let patch = store.patch(&change)?;
        terminal::print_verbatim(&patch)?;
        if change.kind() == ChangeKind::Added && patch.split(|byte| *byte == b'\n').any(|line| line == BINARY_HEADER) {
            new_binaries.push(change);
        }
    }
    if !keeps_ignored && !new_binaries.is_empty() {
        terminal::note(&format!(
            "the patch adds binary files: {}; `git apply --exclude=PATTERN` leaves out any that you have or do not want",
            list(&new_binaries)
        ));
    }
    Ok(())
}

/// Says what was left out of a patch, if anything was.
pub(super) fn note_ignored(ignored: &[Change], remedy: &str) {
    if !ignored.is_empty() {
        let count = text::counted(ignored.len(), "file");
        terminal::note(&format!("left out {count} that the start's .gitignore names: {}; {remedy}", list(ignored)));
    }
}

fn list(changes: &[Change]) -> String {
    let paths = Vec::from_iter(changes.iter().map(|change| text::one_line(&change.path, 120)));
    text::first_few(&paths, LISTED_FILES)
}
