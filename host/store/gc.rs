//! Garbage collection by mark and sweep. It is safe while other processes use the store: see [`super::user`].
//!
//! All garbage that refers to other objects is deleted in one transaction, and the rest afterwards. So wherever a
//! collection is interrupted, every object that a stored object refers to is still stored.

use std::collections::HashSet;

use rusqlite::{Connection, Transaction, params};

use super::database::{QueryError, let_others_write};
use super::graph::{Link, links_of};
use super::locks::Lock;
use super::user::User;
use super::{Entry, Kind, ObjectId, Store};
use crate::common::Result;

/// How many objects of plain bytes one transaction deletes. Each has at most 256 KiB.
const OBJECTS_PER_TRANSACTION: usize = 512;

/// A garbage collection in progress. The objects that must stay are marked, and the rest are swept.
pub(crate) struct Collection<'a> {
    store: &'a Store,
    /// The oldest of the users that were live when the collection began, this process included.
    oldest: User,
    /// Whether no older user than this process was live.
    is_alone: bool,
    size_before: u64,
    marked: HashSet<ObjectId>,
    /// The number of the newest object that has been marked because a live process may have stored it.
    marked_up_to: i64,
    _lock: Lock,
}

/// What a collection has freed.
pub(crate) struct SweepReport {
    pub objects: u64,
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// Whether no older user was live. If one was, all that was stored since it began has been spared.
    pub was_alone: bool,
}

struct Garbage {
    number: i64,
    id: ObjectId,
}

/// The objects that were unmarked when they were listed.
#[derive(Default)]
struct Unmarked {
    /// Objects of plain bytes.
    plain: Vec<Garbage>,
    /// Chunk lists and tree nodes, which refer to other objects.
    with_links: Vec<Garbage>,
}

impl Store {
    /// Begins a garbage collection. The caller must then read the logs, and [mark](Collection::mark) all that they
    /// refer to. Logs that were read before this call may be out of date.
    pub(crate) fn begin_collection(&self) -> Result<Collection<'_>> {
        let lock = self.lock_upkeep()?;
        let size_before = self.0.database.size()?;
        // A log whose name is damaged would seem to need nothing.
        for table in ["logs", "records", "refs"] {
            let check = |connection: &Connection| {
                connection.query_row(&format!("PRAGMA integrity_check({table})"), [], |row| row.get(0))
            };
            if self.0.database.read::<String>(check)? != "ok" {
                return Err(self.damaged_row(&format!("the table of {table}")).about("nothing was freed"));
            }
        }
        let (oldest, is_alone) = self.commit(|transaction, user| {
            let oldest = self.oldest_user(transaction)?.unwrap_or(user);
            Ok((oldest, oldest.number == user.number))
        })?;
        let marked_up_to = oldest.first_object - 1;
        Ok(Collection { store: self, oldest, is_alone, size_before, marked: HashSet::new(), marked_up_to, _lock: lock })
    }
}

impl Collection<'_> {
    /// Marks an entry and all that is below it as still needed.
    pub fn mark(&mut self, entry: &Entry) -> Result<()> {
        self.mark_all(Vec::from_iter(entry.link()))
    }

    fn mark_all(&mut self, mut pending: Vec<Link>) -> Result<()> {
        while let Some(Link { id, has_links }) = pending.pop() {
            if self.marked.insert(id) && has_links {
                // If the object cannot be read, what lies below it is unknown, so the whole collection fails.
                pending.extend(links_of(&self.store.load(id)?).ok_or_else(|| self.store.damaged(id))?);
            }
        }
        Ok(())
    }

    /// Marks what live processes have stored or hold, as the connection sees it.
    fn mark_in_use(&mut self, connection: &Connection) -> Result<(), QueryError> {
        let query = format!(
            "SELECT id, {HAS_LINKS}, number FROM objects WHERE number > ?
             UNION ALL SELECT id, {HAS_LINKS}, 0 FROM holds JOIN objects USING (id) WHERE user >= ?"
        );
        let mut query = connection.prepare(&query)?;
        let mut in_use = Vec::new();
        let mut rows = query.query([self.marked_up_to, self.oldest.number])?;
        while let Some(row) = rows.next()? {
            in_use.push(Link { id: ObjectId(row.get(0)?), has_links: row.get(1)? });
            self.marked_up_to = self.marked_up_to.max(row.get(2)?);
        }
        Ok(self.mark_all(in_use)?)
    }

    fn unmarked(&self, connection: &Connection) -> rusqlite::Result<Unmarked> {
        let mut query = connection.prepare(&format!("SELECT number, id, {HAS_LINKS} FROM objects WHERE number < ?"))?;
        let mut rows = query.query([self.oldest.first_object])?;
        let mut unmarked = Unmarked::default();
        while let Some(row) = rows.next()? {
            let garbage = Garbage { number: row.get(0)?, id: ObjectId(row.get(1)?) };
            if self.marked.contains(&garbage.id) {
                continue;
            }
            let has_links: bool = row.get(2)?;
            if has_links {
                unmarked.with_links.push(garbage);
            } else {
                unmarked.plain.push(garbage);
            }
        }
        Ok(unmarked)
    }

    /// Deletes the garbage that is still neither marked nor held. Returns how many objects were deleted.
    fn delete(&self, transaction: &Transaction<'_>, garbage: &[Garbage]) -> rusqlite::Result<u64> {
        let mut delete = transaction.prepare_cached(
            "DELETE FROM objects WHERE number = ? AND NOT EXISTS (SELECT 1 FROM holds WHERE id = ? AND user >= ?)",
        )?;
        let mut deleted = 0;
        for Garbage { number, id } in garbage {
            if !self.marked.contains(id) {
                deleted += delete.execute(params![number, id.0, self.oldest.number])? as u64;
            }
        }
        Ok(deleted)
    }

    /// Marks what refs and live processes need, and deletes all objects that are still unmarked.
    pub fn sweep(mut self) -> Result<SweepReport> {
        let store = self.store;
        let database = &self.store.0.database;
        for (name, tree) in store.refs()? {
            let tree = tree.ok_or_else(|| store.damaged_row(&format!("the name {name}")))?;
            self.mark(&Entry::Dir(tree))?;
        }
        // Most marking is done here, so that little is left for the transaction, which blocks other writers.
        database.try_read(|connection| self.mark_in_use(connection))?;
        let unmarked = database.read(|connection| self.unmarked(connection))?;
        let mut objects = database.writer().try_transact(|transaction| {
            self.mark_in_use(transaction)?;
            Ok(self.delete(transaction, &unmarked.with_links)?)
        })?;
        for batch in unmarked.plain.chunks(OBJECTS_PER_TRANSACTION) {
            objects += database.writer().transact(|transaction| self.delete(transaction, batch))?;
            if !self.is_alone {
                let_others_write();
            }
        }
        database.writer().transact(|transaction| {
            transaction.execute("DELETE FROM results WHERE NOT paid", [])?;
            transaction.execute("DELETE FROM holds WHERE user < ?", [self.oldest.number])
        })?;
        database.shrink()?;
        Ok(SweepReport {
            objects,
            bytes_before: self.size_before,
            bytes_after: database.size()?,
            was_alone: self.is_alone,
        })
    }
}

/// An SQL condition for whether an object refers to others, so is not plain bytes. Only plain bytes are ever
/// compressed.
const HAS_LINKS: &str = "(NOT compressed AND substr(data, 1, 1) != x'00')";
const _: () = assert!(Kind::Bytes as u8 == 0);
