//! `snapshot`, `diff` and `export`.

use super::args::{DiffArgs, ExportArgs, SnapshotArgs};
use super::session::{self, Session, find_snapshot};
use super::terminal;
use crate::common::Result;
use crate::store::{ChangeKind, Overwrite};

pub(super) fn snapshot(session: &Session, args: &SnapshotArgs) -> Result<()> {
    let store = session.store()?;
    let snapshot = session::import(&store, &args.dir, &args.import)?;
    store.keep(snapshot).and_then(|()| store.sync())?;
    terminal::print(&snapshot.to_string())
}

pub(super) fn diff(session: &Session, args: &DiffArgs) -> Result<()> {
    let store = session.existing_store()?;
    for change in store.diff(find_snapshot(&store, &args.before)?, find_snapshot(&store, &args.after)?)? {
        if args.patch {
            // `git apply` refuses a whole patch for one such path.
            if !change.is_in_repository() {
                terminal::print_verbatim(&store.patch(&change)?)?;
            }
            continue;
        }
        let letter = match change.kind() {
            ChangeKind::Added => 'A',
            ChangeKind::Removed => 'D',
            ChangeKind::Modified => 'M',
        };
        terminal::print(&format!("{letter} {}", change.path.replace('\n', "\\n")))?;
    }
    Ok(())
}

pub(super) fn export(session: &Session, args: &ExportArgs) -> Result<()> {
    let store = session.existing_store()?;
    let overwrite = if args.overwrite { Overwrite::Allow } else { Overwrite::Refuse };
    session::warn_of(&store.export_with(find_snapshot(&store, &args.snapshot)?, &args.dir, overwrite)?);
    Ok(())
}
