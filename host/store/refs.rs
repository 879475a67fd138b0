//! Refs, which are names for snapshots. Garbage collection spares every snapshot that has a ref.

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::database::checksum;
use super::{ObjectId, Store, TreeId};
use crate::common::Result;

/// The prefix of the refs that [`Store::keep`] makes.
const KEPT: &str = "kept/";

/// A row's name, and its snapshot unless the row is damaged.
fn ref_of(row: &Row<'_>) -> rusqlite::Result<(String, Option<TreeId>)> {
    let name = row.get_ref(0)?.as_bytes()?;
    let tree: [u8; 32] = row.get(1)?;
    let is_intact = row.get(2) == Ok(checksum(&[name, &tree]));
    Ok((String::from_utf8_lossy(name).into(), is_intact.then_some(TreeId(ObjectId(tree)))))
}

impl Store {
    /// Writes a snapshot to the store and protects it from garbage collection, so that other processes can use its id,
    /// now or later.
    ///
    /// The snapshot then survives the end of this process. After [`sync`](Self::sync), it also survives a power cut.
    /// The command `forkflush remove` releases a kept snapshot.
    ///
    /// # Errors
    ///
    /// Fails if this store does not have the snapshot, or cannot be written.
    pub fn keep(&self, snapshot: TreeId) -> Result<()> {
        self.node(snapshot)?;
        self.set_ref(&format!("{KEPT}{snapshot}"), snapshot)
    }

    /// Points a ref at a snapshot, and commits all that is staged.
    pub(crate) fn set_ref(&self, name: &str, tree: TreeId) -> Result<()> {
        let is_stored = self.commit(|transaction, user| {
            let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO refs VALUES (?, ?, ?)")?;
            let row = params![name, tree.0.0, checksum(&[name.as_bytes(), &tree.0.0])];
            Ok(user.hold(transaction, tree.0)? && insert.execute(row)? > 0)
        })?;
        if is_stored { Ok(()) } else { Err(self.missing(tree.0)) }
    }

    /// The snapshot that a ref points at. A damaged ref counts as missing.
    pub(crate) fn get_ref(&self, name: &str) -> Result<Option<TreeId>> {
        let find = |connection: &Connection| {
            connection.query_row("SELECT * FROM refs WHERE name = ?", [name], ref_of).optional()
        };
        Ok(self.0.database.read(find)?.and_then(|(_, tree)| tree))
    }

    /// Each ref's name, with its snapshot unless the ref is damaged.
    pub(super) fn refs(&self) -> Result<Vec<(String, Option<TreeId>)>> {
        self.0.database.read(|connection| connection.prepare("SELECT * FROM refs")?.query_map([], ref_of)?.collect())
    }

    pub(crate) fn remove_refs(&self, names: impl IntoIterator<Item = String>) -> Result<()> {
        self.commit(|transaction, _| {
            let mut delete = transaction.prepare("DELETE FROM refs WHERE name = ?")?;
            names.into_iter().try_for_each(|name| delete.execute([name]).map(drop))
        })
    }
}

#[cfg(feature = "cli")]
impl Store {
    /// The ids of the snapshots that were kept.
    pub(crate) fn kept(&self) -> Result<Vec<String>> {
        Ok(self.refs()?.iter().filter_map(|(name, _)| Some(name.strip_prefix(KEPT)?.into())).collect())
    }

    /// Undoes [`keep`](Self::keep) for each id.
    pub(crate) fn release(&self, ids: &[String]) -> Result<()> {
        self.remove_refs(ids.iter().map(|id| format!("{KEPT}{id}")))
    }
}
