//! How a live process keeps garbage collection away from what it may yet name.
//!
//! Before its first write, it becomes a *user*. While it lives, all objects that are newer than it are spared, and so are
//! the older ones that it *holds*: those that it stored again, and those that it took up without storing them.

use std::fs::{self, File};

use rusqlite::{OptionalExtension, Transaction, params};

use super::database::Writer;
use super::{ObjectId, Store, TreeId};
use crate::common::{Error, Result};

/// Both numbers only ever rise.
#[derive(Clone, Copy)]
pub(super) struct User {
    pub number: i64,
    pub first_object: i64,
}

impl User {
    /// Returns whether the object is stored. If it is, so is all that it names.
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
    /// Spares each until this process ends, and says whether it is stored.
    pub(crate) fn hold_each(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<Vec<bool>> {
        self.commit(|transaction, user| ids.into_iter().map(|id| user.hold(transaction, id)).collect())
    }

    /// Whether a tree is stored. If it is, it is spared until this process ends.
    pub(crate) fn has_and_holds(&self, tree: TreeId) -> Result<bool> {
        Ok(self.hold_each([tree.0])? == [true])
    }

    pub(crate) fn hold(&self, tree: TreeId) -> Result<()> {
        if self.has_and_holds(tree)? { Ok(()) } else { Err(self.missing(tree.0)) }
    }

    pub(super) fn user(&self, writer: &mut Writer<'_>) -> Result<User> {
        if let Some((user, _)) = self.0.user.get() {
            return Ok(*user);
        }
        let mut lock = None;
        let user = writer.transact(|transaction| {
            if self.oldest_user(transaction)?.is_none() {
                transaction.execute("DELETE FROM holds", [])?;
            }
            let insert = "INSERT INTO users (first_object)
                          SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'objects' RETURNING *";
            let user = transaction.query_row(insert, [], user_of)?;
            // Before the commit, so that nobody sees the row without its lock.
            lock = Some(self.try_lock(&lock_name(user)));
            Ok(user)
        })?;
        let lock: Option<File> = lock.transpose()?.flatten();
        let lock = lock.ok_or_else(|| Error::failed(format!("cannot lock a file in {}", self.0.dir.display())))?;
        Ok(self.0.user.get_or_init(|| (user, lock)).0)
    }

    /// Forgets the users that have ended.
    pub(super) fn oldest_user(&self, transaction: &Transaction<'_>) -> rusqlite::Result<Option<User>> {
        let mut query = transaction.prepare("SELECT * FROM users ORDER BY number")?;
        let users = query.query_map([], user_of)?.collect::<rusqlite::Result<Vec<_>>>()?;
        let (live, ended): (Vec<_>, Vec<_>) =
            users.into_iter().partition(|user| self.is_locked(&lock_name(*user)).unwrap_or(true));
        for user in ended {
            transaction.execute("DELETE FROM users WHERE number = ?", [user.number])?;
            // It is empty, and its name is never used again.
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
