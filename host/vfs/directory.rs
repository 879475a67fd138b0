//! A directory: a stored tree with the names that were used laid over it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Body, FsError, FsResult, Generated, Ino, Kind, ROOT, Vfs};
use crate::common::{Error, Result};
use crate::ledger::price;
use crate::store::{Blob, Entry, TreeId};

pub(super) struct Directory {
    base: Option<TreeId>,
    /// The stored modification times of the base.
    pub times: Option<TreeId>,
    /// The directory above. It is meaningless once this directory is removed.
    pub parent: Ino,
    /// The names that have been looked up, made or removed.
    slots: BTreeMap<Arc<str>, Slot>,
    generated: Option<Generated>,
    /// Whether every name of the base has a slot.
    is_loaded: bool,
}

/// What a name stands for in the stored tree, and what it stands for now.
struct Slot {
    in_base: Option<Entry>,
    current: Option<Ino>,
}

/// An entry of a directory's listing.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub name: Arc<str>,
    pub ino: Ino,
    pub kind: Kind,
}

impl Directory {
    pub fn new(base: Option<TreeId>, parent: Ino) -> Self {
        Self { base, times: None, parent, slots: BTreeMap::new(), generated: None, is_loaded: base.is_none() }
    }

    pub fn generated(generated: Generated, parent: Ino) -> Self {
        Self { generated: Some(generated), ..Self::new(None, parent) }
    }

    /// Lays a stored tree under the directory. The names that are in use hide the same names of the tree.
    pub fn set_base(&mut self, tree: TreeId) {
        self.base = Some(tree);
        self.is_loaded = false;
    }

    /// The stored tree, if it may have names that have no slot yet.
    fn unloaded_base(&self) -> Option<TreeId> {
        if self.is_loaded { None } else { self.base }
    }

    /// Each name that was looked up, made or removed, with what it now stands for.
    pub fn used_names(&self) -> impl Iterator<Item = (&str, Option<Ino>)> {
        self.slots.iter().map(|(name, slot)| (&**name, slot.current))
    }
}

impl Vfs {
    pub(super) fn directory(&mut self, ino: Ino) -> FsResult<&mut Directory> {
        if ino == ROOT {
            self.mount_deferred()?;
        }
        match &mut self.inode(ino).body {
            Body::Dir(directory) => Ok(directory),
            _ => Err(FsError::NotDir),
        }
    }

    pub(super) fn parent(&mut self, dir: Ino) -> FsResult<Ino> {
        let parent = self.directory(dir)?.parent;
        if self.inode(dir).links == 0 { Err(FsError::NotFound) } else { Ok(parent) }
    }

    /// `dir` and the directories above it, up to the root.
    pub(super) fn ancestors(&mut self, mut dir: Ino) -> FsResult<Vec<Ino>> {
        let mut ancestors = vec![dir];
        while dir != ROOT {
            dir = self.parent(dir)?;
            ancestors.push(dir);
        }
        self.ledger.charge_each(ancestors.len() as u64, price::NAME)?;
        Ok(ancestors)
    }

    /// Looks a name up in a directory, and loads its inode on first use.
    pub fn child(&mut self, dir: Ino, name: &str) -> FsResult<Option<Ino>> {
        self.ledger.charge(price::NAME)?;
        let directory = self.directory(dir)?;
        if let Some(slot) = directory.slots.get(name) {
            return Ok(slot.current);
        }
        if let Some(body) = directory.generated.as_ref().and_then(|generated| generated.make(name)) {
            let store = self.inode(dir).store.clone();
            let ino = self.add_inode(store, false, body);
            self.directory(dir)?.slots.insert(name.into(), Slot { in_base: None, current: Some(ino) });
            return Ok(Some(ino));
        }
        let Some(base) = directory.unloaded_base() else { return Ok(None) };
        let Some(entry) = self.inode(dir).store.child(base, name)? else { return Ok(None) };
        self.load(dir, name.into(), entry).map(Some)
    }

    /// Makes an inode for an entry of the stored tree of `dir`.
    fn load(&mut self, dir: Ino, name: Arc<str>, entry: Entry) -> FsResult<Ino> {
        let parent = self.inode(dir);
        let store = parent.store.clone();
        let writable = parent.writable;
        let ino = self.add_inode(store, writable, Body::stored(entry.clone(), dir));
        self.load_time(dir, &name, ino)?;
        self.directory(dir)?.slots.insert(name, Slot { in_base: Some(entry), current: Some(ino) });
        Ok(ino)
    }

    /// Points a name at an inode, or removes the name. The name must have been looked up, so that its slot knows what
    /// the base has there.
    pub(super) fn set_child(&mut self, dir: Ino, name: &str, child: Option<Ino>) -> FsResult<()> {
        let slots = &mut self.directory(dir)?.slots;
        match slots.get_mut(name) {
            Some(slot) if child.is_some() || slot.in_base.is_some() => slot.current = child,
            Some(_) => {
                slots.remove(name);
            }
            None => {
                slots.insert(name.into(), Slot { in_base: None, current: child });
            }
        }
        self.inode(dir).modified = self.now;
        Ok(())
    }

    /// A directory's entries, sorted by name, without `.` and `..`.
    pub fn list(&mut self, dir: Ino) -> FsResult<Vec<Listed>> {
        for name in self.directory(dir)?.generated.as_ref().map(Generated::names).unwrap_or_default() {
            self.child(dir, &name)?;
        }
        if let Some(base) = self.directory(dir)?.unloaded_base() {
            for (name, entry) in self.inode(dir).store.entries(base)? {
                if !self.directory(dir)?.slots.contains_key(&name) {
                    self.load(dir, name, entry)?;
                }
            }
            self.directory(dir)?.is_loaded = true;
        }
        let Body::Dir(directory) = &self.inodes[&dir].body else { return Err(FsError::NotDir) };
        self.ledger.charge_each(directory.slots.len() as u64, price::NAME)?;
        let live = directory.slots.iter().filter_map(|(name, slot)| Some((name.clone(), slot.current?)));
        Ok(live.map(|(name, ino)| Listed { name, ino, kind: self.kind(ino) }).collect())
    }

    /// Stores a writable directory as it is now. The cost depends only on what was touched.
    pub fn snapshot(&self, dir: Ino) -> Result<TreeId> {
        self.to_entry(dir, &mut HashMap::new())?
            .as_dir()
            .ok_or_else(|| Error::failed("only a directory has a snapshot"))
    }

    /// Stores an inode and all below it. `linked` remembers the blobs of files with several names, so that each is
    /// hashed once.
    fn to_entry(&self, ino: Ino, linked: &mut HashMap<Ino, Blob>) -> Result<Entry> {
        let inode = &self.inodes[&ino];
        match &inode.body {
            Body::File { content, executable } => {
                let blob = match linked.get(&ino) {
                    Some(blob) => *blob,
                    None => content.to_blob(&inode.store)?,
                };
                if inode.links > 1 {
                    linked.insert(ino, blob);
                }
                Ok(Entry::File { blob, executable: *executable })
            }
            Body::Symlink(target) => Ok(Entry::Symlink(target.clone())),
            Body::Device(_) => Err(Error::failed("a device cannot be stored")),
            Body::Dir(directory) => {
                let mut edits = Vec::new();
                for (name, slot) in &directory.slots {
                    if self.is_mount_point(slot.current) {
                        continue;
                    }
                    let entry = slot.current.map(|child| self.to_entry(child, linked)).transpose()?;
                    if entry != slot.in_base {
                        edits.push((name.clone(), entry));
                    }
                }
                inode.store.edit_tree(directory.base, &edits).map(Entry::Dir)
            }
        }
    }
}
