//! Finds how a host folder has changed since a snapshot was imported from it. Nothing is written to the store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};
use ignore::gitignore::Gitignore;

use super::import::{RESERVED_NAMES, is_executable, is_ignored, parse_rules, rules_from_above};
use super::tree::join;
use super::{Entry, ImportOptions, Store, TreeId};
use crate::common::{Context, Result};

/// A file up to this size is compared by content. A larger file whose size is unchanged is read only if it has been
/// touched since the import.
const ALWAYS_READ_BYTES: u64 = 64 << 10;

impl Store {
    /// The paths that were added, removed or changed since `folder` was imported as `tree`. A folder that was added or
    /// removed counts as one path.
    ///
    /// `options` are those of the import, and `imported` is a time no later than the import.
    pub(crate) fn drift(
        &self,
        folder: &Path,
        tree: TreeId,
        options: ImportOptions,
        imported: SystemTime,
    ) -> Result<Vec<String>> {
        let cannot_open = || format!("cannot open the folder {}", folder.display());
        let root = folder.canonicalize().or_failed(cannot_open)?;
        let dir = Dir::open_ambient_dir(&root, ambient_authority()).or_failed(cannot_open)?;
        let rules = if options.honour_gitignore { rules_from_above(&root) } else { Vec::new() };
        let mut walk = Walk { store: self, root, options, imported, rules, paths: Vec::new() };
        walk.compare_dir(&dir, tree, "")?;
        walk.paths.sort();
        Ok(walk.paths)
    }
}

struct Walk<'a> {
    store: &'a Store,
    root: PathBuf,
    options: ImportOptions,
    imported: SystemTime,
    /// The `.gitignore` files in force, outermost first.
    rules: Vec<Gitignore>,
    /// The paths that have been found to differ.
    paths: Vec<String>,
}

impl Walk<'_> {
    fn compare_dir(&mut self, dir: &Dir, tree: TreeId, relative: &str) -> Result<()> {
        let folder = self.root.join(relative);
        let cannot_list = || format!("cannot list {}", folder.display());
        let outer_rules = self.rules.len();
        if self.options.honour_gitignore {
            self.rules.extend(dir.read(".gitignore").ok().and_then(|text| parse_rules(&folder, &text)));
        }
        let mut unseen = BTreeMap::from_iter(self.store.entries(tree)?);
        for found in dir.entries().or_failed(cannot_list)? {
            let found = found.or_failed(cannot_list)?;
            let Ok(name) = found.file_name().into_string() else { continue };
            let path = join(relative, &name);
            let metadata = found.metadata().or_failed(cannot_list)?;
            let differs = match unseen.remove(name.as_str()) {
                Some(Entry::Dir(below)) if metadata.is_dir() => {
                    self.compare_dir(&dir.open_dir_nofollow(&name).or_failed(cannot_list)?, below, &path)?;
                    false
                }
                Some(entry) => !self.is_same(dir, &name, &metadata, &entry)?,
                None => self.would_be_imported(&folder.join(&name), &name, &metadata),
            };
            if differs {
                self.paths.push(path);
            }
        }
        self.paths.extend(unseen.keys().map(|name| join(relative, name)));
        self.rules.truncate(outer_rules);
        Ok(())
    }

    fn is_same(&self, dir: &Dir, name: &str, metadata: &Metadata, entry: &Entry) -> Result<bool> {
        match entry {
            Entry::Dir(_) => Ok(false),
            Entry::Symlink(target) => Ok(dir.read_link_contents(name).is_ok_and(|found| found == Path::new(target))),
            Entry::File { blob, executable } => {
                if !metadata.is_file() || metadata.len() != blob.size || is_executable(metadata) != *executable {
                    return Ok(false);
                }
                if blob.size > ALWAYS_READ_BYTES && last_touched(metadata).is_some_and(|time| time < self.imported) {
                    return Ok(true);
                }
                self.store.has_bytes(dir.open(name).or_failed(|| format!("cannot read {name}"))?, *blob)
            }
        }
    }

    fn would_be_imported(&self, path: &Path, name: &str, metadata: &Metadata) -> bool {
        if RESERVED_NAMES.contains(&name) || path == self.store.0.dir {
            return false;
        }
        if self.options.honour_gitignore && is_ignored(&self.rules, path, metadata.is_dir()) {
            return false;
        }
        let is_small_enough = metadata.len() <= self.options.max_file_size.0;
        metadata.is_dir() || metadata.is_symlink() || (metadata.is_file() && is_small_enough)
    }
}

/// The time of a file's last change of status, rounded up. `cp -p` and `tar` cannot set that time back.
#[cfg(unix)]
fn last_touched(metadata: &Metadata) -> Option<SystemTime> {
    let seconds = u64::try_from(cap_std::fs::MetadataExt::ctime(metadata)).ok()?;
    SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::from_secs(seconds + 1))
}

#[cfg(not(unix))]
fn last_touched(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok().map(|time| time.into_std())
}
