//! Garbage collection, which is safe beside live processes: see [`super::user`].
//!
//! All garbage that names other objects goes in one transaction, and the rest after it. So wherever it is stopped, what a
//! stored object names is stored too.

use std::collections::HashSet;
use std::time::Duration;

use rusqlite::{Connection, Transaction, params};

use super::graph::{Link, links_of};
use super::locks::Lock;
use super::user::User;
use super::{Entry, Kind, ObjectId, Store};
use crate::common::{Error, Result};

/// Of at most 256 KiB each.
const OBJECTS_PER_TRANSACTION: usize = 512;

/// What must stay is marked, and the rest is swept.
pub(crate) struct Collection<'a> {
    store: &'a Store,
    /// Of those that were live when it began, itself included.
    oldest: User,
    is_alone: bool,
    size_before: u64,
    marked: HashSet<ObjectId>,
    /// The number of the newest object that is marked for being new.
    marked_up_to: i64,
    _lock: Lock,
}

pub(crate) struct Swept {
    pub objects: u64,
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// Otherwise, what was stored since another process began has stayed.
    pub was_alone: bool,
}

struct Garbage {
    number: i64,
    id: ObjectId,
}

/// SQLite's waiters poll, so they would hardly ever find the gap between two transactions.
pub(super) fn let_others_write() {
    std::thread::sleep(Duration::from_millis(15));
}

impl Store {
    /// The caller must [mark](Collection::mark) all that logs name, and read them only after this call.
    pub(crate) fn begin_collection(&self) -> Result<Collection<'_>> {
        let (lock, size_before) = (self.lock_upkeep()?, self.0.database.size()?);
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

    pub(super) fn lock_upkeep(&self) -> Result<Lock> {
        self.lock("upkeep")?.ok_or_else(|| {
            Error::failed(format!("another process is collecting or verifying {}", self.0.dir.display()))
                .with_hint("try again when it has ended")
        })
    }
}

impl Collection<'_> {
    pub fn mark(&mut self, entry: &Entry) -> Result<()> {
        self.mark_all(Vec::from_iter(entry.link()))
    }

    fn mark_all(&mut self, mut pending: Vec<Link>) -> Result<()> {
        while let Some(Link { id, names_others }) = pending.pop() {
            if self.marked.insert(id) && names_others {
                // If it cannot be read, there is no telling what lies below it, and so nothing is swept.
                pending.extend(links_of(&self.store.load(id)?).ok_or_else(|| self.store.damaged(id))?);
            }
        }
        Ok(())
    }

    /// Marks what live processes have stored or hold, as the connection sees it.
    fn mark_in_use(&mut self, connection: &Connection) -> rusqlite::Result<Result<()>> {
        let query = format!(
            "SELECT id, {NAMES_OTHERS}, number FROM objects WHERE number > ?
             UNION ALL SELECT id, {NAMES_OTHERS}, 0 FROM holds JOIN objects USING (id) WHERE user >= ?"
        );
        let (mut query, mut in_use) = (connection.prepare(&query)?, Vec::new());
        let mut rows = query.query([self.marked_up_to, self.oldest.number])?;
        while let Some(row) = rows.next()? {
            in_use.push(Link { id: ObjectId(row.get(0)?), names_others: row.get(1)? });
            self.marked_up_to = self.marked_up_to.max(row.get(2)?);
        }
        Ok(self.mark_all(in_use))
    }

    fn unmarked(&self, connection: &Connection) -> rusqlite::Result<[Vec<Garbage>; 2]> {
        let mut query =
            connection.prepare(&format!("SELECT number, id, {NAMES_OTHERS} FROM objects WHERE number < ?"))?;
        let (mut rows, mut found) = (query.query([self.oldest.first_object])?, [Vec::new(), Vec::new()]);
        while let Some(row) = rows.next()? {
            let garbage = Garbage { number: row.get(0)?, id: ObjectId(row.get(1)?) };
            if !self.marked.contains(&garbage.id) {
                found[usize::from(row.get::<_, bool>(2)?)].push(garbage);
            }
        }
        Ok(found)
    }

    fn delete(&self, transaction: &Transaction<'_>, garbage: &[Garbage]) -> rusqlite::Result<u64> {
        let mut delete = transaction.prepare_cached(
            "DELETE FROM objects WHERE number = ? AND NOT EXISTS (SELECT 1 FROM holds WHERE id = ? AND user >= ?)",
        )?;
        let mut unmarked = garbage.iter().filter(|garbage| !self.marked.contains(&garbage.id));
        unmarked.try_fold(0, |count, it| {
            Ok(count + delete.execute(params![it.number, it.id.0, self.oldest.number])? as u64)
        })
    }

    pub fn sweep(mut self) -> Result<Swept> {
        let (store, database) = (self.store, &self.store.0.database);
        for (name, tree) in store.refs()? {
            self.mark(&Entry::Dir(tree.ok_or_else(|| store.damaged_row(&format!("the name {name}")))?))?;
        }
        // Most of the work is done here, so that little is left for the transaction, which holds others up.
        database.read(|connection| self.mark_in_use(connection))??;
        let [plain, naming] = database.read(|connection| self.unmarked(connection))?;
        let mut objects = database.writer().transact(|transaction| match self.mark_in_use(transaction)? {
            Ok(()) => self.delete(transaction, &naming).map(Ok),
            Err(error) => Ok(Err(error)),
        })??;
        for batch in plain.chunks(OBJECTS_PER_TRANSACTION) {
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
        Ok(Swept { objects, bytes_before: self.size_before, bytes_after: database.size()?, was_alone: self.is_alone })
    }
}

/// Only plain bytes are ever compressed.
const NAMES_OTHERS: &str = "(NOT compressed AND substr(data, 1, 1) != x'00')";
const _: () = assert!(Kind::Bytes as u8 == 0);
