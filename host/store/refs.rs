//! Names for snapshots. Whatever has a name is kept.

use rusqlite::{OptionalExtension, params};

use super::{Kind, ObjectId, Store, TreeId};
use crate::common::{Error, Result};

const MIN_PREFIX_DIGITS: usize = 4;

impl Store {
    /// Makes a snapshot durable, so that other processes can use its id, now or later.
    pub fn keep(&self, snapshot: TreeId) -> Result<()> {
        self.node(snapshot)?;
        self.set_ref(&format!("kept/{snapshot}"), snapshot)
    }

    pub(crate) fn set_ref(&self, name: &str, tree: TreeId) -> Result<()> {
        self.commit(|transaction| {
            let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO refs (name, tree) VALUES (?, ?)")?;
            insert.execute(params![name, tree.0.0]).map(drop)
        })
    }

    pub(crate) fn get_ref(&self, name: &str) -> Result<Option<TreeId>> {
        self.0.database.read(|connection| {
            let tree = connection.query_row("SELECT tree FROM refs WHERE name = ?", [name], |row| row.get(0));
            tree.map(|id| TreeId(ObjectId(id))).optional()
        })
    }

    /// The one stored tree whose id starts with these hexadecimal digits.
    pub(crate) fn find_tree(&self, prefix: &str) -> Result<TreeId> {
        let padded = |digit: &str| format!("{prefix}{}", digit.repeat(64usize.saturating_sub(prefix.len())));
        let (MIN_PREFIX_DIGITS.., Ok(low), Ok(high)) =
            (prefix.len(), ObjectId::try_from(padded("0")), ObjectId::try_from(padded("f")))
        else {
            return Err(Error::invalid(format!("`{prefix}` does not name a snapshot"))
                .with_hint("give an id, at least its first 4 digits, RUN:start or RUN:best"));
        };
        let trees: Vec<[u8; 32]> = self.0.database.read(|connection| {
            let query = "SELECT id FROM objects WHERE id BETWEEN ? AND ? AND NOT compressed AND substr(data, 1, 1) = ?";
            let mut query = connection.prepare(query)?;
            query.query_map(params![low.0, high.0, [Kind::TreeNode as u8]], |row| row.get(0))?.take(2).collect()
        })?;
        match trees[..] {
            [id] => Ok(TreeId(ObjectId(id))),
            [] => Err(Error::invalid(format!("the store {} has no snapshot {prefix}", self.0.dir.display()))
                .with_hint("if it was made in another folder, name that folder's store with --store")),
            _ => Err(Error::invalid(format!("several snapshots start with {prefix}")).with_hint("give more digits")),
        }
    }
}
