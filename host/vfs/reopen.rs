//! What it takes to open a file again in another filesystem, as a live interpreter's next call does.

use std::collections::{HashMap, HashSet};

use super::{Body, Content, Ino, ROOT, Vfs};
use crate::common::Result;
use crate::store::Blob;

impl Vfs {
    /// A path for each of these inodes that still has a name.
    pub fn paths_of(&self, wanted: &HashSet<Ino>) -> HashMap<Ino, String> {
        let mut paths = HashMap::new();
        let mut unvisited = vec![(ROOT, String::new())];
        while paths.len() < wanted.len()
            && let Some((ino, path)) = unvisited.pop()
        {
            if let Body::Dir(directory) = &self.inodes[&ino].body {
                // An open file was looked up or made, so each name on the way to it has been used.
                for (name, child) in directory.used_names() {
                    let Some(child) = child else { continue };
                    if wanted.contains(&child) || matches!(self.inodes[&child].body, Body::Dir(_)) {
                        unvisited.push((child, format!("{path}/{name}")));
                    }
                }
            }
            if wanted.contains(&ino) {
                paths.entry(ino).or_insert(if ino == ROOT { "/".into() } else { path });
            }
        }
        paths
    }

    /// The inode number that programs see.
    pub fn number_of(&self, ino: Ino) -> u64 {
        self.earlier_numbers.get(&ino.0).copied().unwrap_or(ino.0)
    }

    /// Makes an inode show the number that it had in an earlier filesystem.
    pub fn renumber(&mut self, ino: Ino, number: u64) {
        self.earlier_numbers.insert(ino.0, number);
    }

    pub fn last_number(&self) -> u64 {
        self.last_ino
    }

    /// Makes later inodes get higher numbers than `number`.
    pub fn skip_numbers_to(&mut self, number: u64) {
        self.last_ino = self.last_ino.max(number);
    }

    /// Stores the bytes of a writable file.
    pub fn blob_of(&self, file: Ino) -> Result<Blob> {
        let content = self.content(file).map_err(|error| error.at("an open file"))?;
        content.to_blob(&self.inodes[&file].store)
    }

    /// Makes a writable file that has no name. The caller must [`hold`](Self::hold) it.
    pub fn add_unnamed_file(&mut self, blob: Blob) -> Ino {
        let store = self.inodes[&ROOT].store.clone();
        let ino = self.add_inode(store, true, Body::File { content: Content::stored(blob), executable: false });
        self.inode(ino).links = 0;
        ino
    }
}
