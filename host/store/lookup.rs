//! Looks up a snapshot by the start of its id, and a snapshot's files by their paths.

use rusqlite::params;

use super::tree::{GIT_DIR, join};
use super::{Blob, Entry, Kind, ObjectId, Store, TreeId};
use crate::common::{Error, Result};

const MIN_PREFIX_DIGITS: usize = 4;

impl Store {
    /// The one stored tree whose id starts with these hexadecimal digits.
    pub(crate) fn find_tree(&self, prefix: &str) -> Result<TreeId> {
        let padded = |digit: &str| format!("{prefix}{}", digit.repeat(64usize.saturating_sub(prefix.len())));
        let lowest = ObjectId::try_from(padded("0"));
        let highest = ObjectId::try_from(padded("f"));
        let (low, high) = match (lowest, highest) {
            (Ok(low), Ok(high)) if prefix.len() >= MIN_PREFIX_DIGITS => (low, high),
            _ => {
                let hint = "give an id, at least its first 4 digits, RUN:start, RUN:best or a branch such as RUN:2.1";
                return Err(Error::invalid(format!("`{prefix}` does not name a snapshot")).with_hint(hint));
            }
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

    /// What is at a relative path. Symlinks are not followed.
    pub(crate) fn entry_at(&self, tree: TreeId, path: &str) -> Result<Option<Entry>> {
        let mut entry = Some(Entry::Dir(tree));
        for name in path.split('/') {
            let Some(Entry::Dir(dir)) = entry else { return Ok(None) };
            entry = self.child(dir, name)?;
        }
        Ok(entry)
    }

    /// The first `limit` files and symlinks below a tree, with their paths, in depth-first order. `.git` is left out.
    pub(crate) fn files(&self, tree: TreeId, limit: usize) -> Result<Vec<(String, Entry)>> {
        let mut files = Vec::new();
        let mut pending = vec![(String::new(), Entry::Dir(tree))];
        while files.len() < limit
            && let Some((path, entry)) = pending.pop()
        {
            match entry {
                Entry::Dir(dir) => {
                    let entries = self.entries(dir)?.into_iter().filter(|(name, _)| &**name != GIT_DIR);
                    pending.extend(entries.rev().map(|(name, entry)| (join(&path, &name), entry)));
                }
                file => files.push((path, file)),
            }
        }
        Ok(files)
    }

    /// Reads a blob as text, and replaces what is not UTF-8.
    pub(crate) fn read_text(&self, blob: Blob) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read_blob(blob)?).into_owned())
    }
}
