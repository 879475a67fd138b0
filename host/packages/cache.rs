//! The packages that a user has fetched, in a store which all their projects share.

use std::path::{Path, PathBuf};

use crate::common::{Context, Error, Result};
use crate::store::{Store, TreeId};

/// Part of each key. Raise it when a list that was fetched before would now give other files.
const FORMAT: u32 = 1;

pub(super) struct Cache {
    dir: PathBuf,
    store: Store,
}

impl Cache {
    pub fn open(cache_dir: &Path) -> Result<Self> {
        let dir = cache_dir.join("packages");
        let store = Store::open(&dir).map_err(|error| with_cache_hint(error, &dir))?;
        Ok(Self { dir, store })
    }

    /// Returns the tree that was made from these inputs before. If there is none, `make` puts one into the cache's
    /// store, and it is remembered.
    pub fn get_or_make(&self, inputs: &[&str], make: impl FnOnce(&Store) -> Result<TreeId>) -> Result<TreeId> {
        let encoded = serde_json::to_vec(&(FORMAT, inputs)).or_failed(|| "cannot encode a list of packages")?;
        let key = blake3::hash(&encoded).to_hex();
        if let Some(tree) = self.store.get_ref(&key).map_err(|error| with_cache_hint(error, &self.dir))? {
            return Ok(tree);
        }
        let tree = make(&self.store)?;
        let kept = self.store.set_ref(&key, tree).and_then(|()| self.store.sync());
        kept.map_err(|error| with_cache_hint(error, &self.dir))?;
        Ok(tree)
    }

    /// Copies a cached tree into `store`, unless that store has the tree already.
    pub fn copy_to(&self, store: &Store, tree: TreeId) -> Result<()> {
        if store.try_hold(tree)? {
            return Ok(());
        }
        match store.copy_from(&self.store, tree) {
            Err(error) if self.store.take_damage_flag() => Err(with_cache_hint(error, &self.dir)),
            copied => copied,
        }
    }
}

fn with_cache_hint(error: Error, dir: &Path) -> Error {
    error.with_hint(format!(
        "that is only a cache: free space on its disk or, if it is damaged, remove {}",
        dir.display()
    ))
}
