//! How a live process protects from garbage collection the objects that it may still refer to.
//!
//! Before its first write, a process registers as a *user* of the store. While the user lives, garbage collection
//! spares all objects that are newer than the user. It also spares the older objects that the user *holds*: those that
//! the user stored again, or began to rely on without storing them.

use std::fs;

use rusqlite::{OptionalExtension, Transaction, params};

use super::database::Writer;
use super::{ObjectId, Store, TreeId};
use crate::common::{Error, Result};

/// A process that writes to the store. Neither number is ever lower than that of an earlier user.
#[derive(Clone, Copy)]
pub(super) struct User {
    pub number: i64,
    /// The number of the first object that was stored after the user registered.
    pub first_object: i64,
}

impl User {
    /// Protects an object for as long as this user lives. Returns whether the object is stored. If it is, so are all
    /// objects below it.
    pub fn hold(self, transaction: &Transaction<'_>, id: ObjectId) -> rusqlite::Result<bool> {
        let mut find = transaction.prepare_cached("SELECT number FROM objects WHERE id = ?")?;
        let number: Option<i64> = find.query_row([id.0], |row| row.get(0)).optional()?;
        if number.is_some_and(|number| number < self.first_object) {
            let hold = "INSERT INTO holds VALUES (?1, ?2) ON CONFLICT DO UPDATE SET user = ?2 WHERE user < ?2";
            transaction.prepare_cached(hold)?.execute(params![id.0, self.number])?;
        }
        Ok(number.is_some())
    }
}

impl Store {
    /// Protects each object until this process ends, and returns whether each is stored.
    pub(crate) fn hold_each(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<Vec<bool>> {
        self.commit(|transaction, user| ids.into_iter().map(|id| user.hold(transaction, id)).collect())
    }

    /// Protects a tree until this process ends, and returns whether the tree is stored.
    pub(crate) fn try_hold(&self, tree: TreeId) -> Result<bool> {
        Ok(self.hold_each([tree.0])? == [true])
    }

    /// Protects a tree until this process ends. Fails if the tree is not stored.
    pub(crate) fn hold(&self, tree: TreeId) -> Result<()> {
        if self.try_hold(tree)? { Ok(()) } else { Err(self.missing(tree.0)) }
    }

    /// This process as a user. The first call registers it.
    pub(super) fn user(&self, writer: &mut Writer<'_>) -> Result<User> {
        if let Some((user, _)) = self.0.user.get() {
            return Ok(*user);
        }
        let (user, locked) = writer.transact(|transaction| {
            if self.oldest_user(transaction)?.is_none() {
                transaction.execute("DELETE FROM holds", [])?;
            }
            let insert = "INSERT INTO users (first_object)
                          SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'objects' RETURNING *";
            let user = transaction.query_row(insert, [], user_of)?;
            // The lock is taken before the commit, so that no other process sees the row without its lock.
            Ok((user, self.try_lock(&lock_name(user))))
        })?;
        let lock = locked?.ok_or_else(|| Error::failed(format!("cannot lock a file in {}", self.0.dir.display())))?;
        Ok(self.0.user.get_or_init(|| (user, lock)).0)
    }

    /// The oldest user that is still live. Users whose processes have ended are removed on the way.
    pub(super) fn oldest_user(&self, transaction: &Transaction<'_>) -> rusqlite::Result<Option<User>> {
        let mut query = transaction.prepare("SELECT * FROM users ORDER BY number")?;
        let users = query.query_map([], user_of)?.collect::<rusqlite::Result<Vec<_>>>()?;
        let (live, ended): (Vec<_>, Vec<_>) =
            users.into_iter().partition(|user| self.is_locked(&lock_name(*user)).unwrap_or(true));
        for user in ended {
            transaction.execute("DELETE FROM users WHERE number = ?", [user.number])?;
            // A lock file that stays behind does no harm: it is empty, and its name is never used again.
            let _ = fs::remove_file(self.lock_path(&lock_name(user)));
        }
        Ok(live.first().copied())
    }
}

fn user_of(row: &rusqlite::Row<'_>) -> rusqlite::Result<User> {
    Ok(User { number: row.get(0)?, first_object: row.get(1)? })
}

fn lock_name(user: User) -> String {
    format!("user-{}", user.number)
}
