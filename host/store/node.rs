//! The encoding of one node of a directory's tree. It is part of format 1; `docs/reference/store.md` spells it out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Blob, ObjectId, TreeId};

pub(crate) const MAX_NAME_BYTES: usize = 255;

// The tag that follows each name in an encoded node.
const FILE: u8 = 0;
const EXECUTABLE: u8 = 1;
const SYMLINK: u8 = 2;
const TREE: u8 = 3;

/// The highest level of a node. No name has a rank above 6, so no tree needs more.
const MAX_LEVEL: u8 = 7;

/// What a name in a directory stands for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    File { blob: Blob, executable: bool },
    Symlink(String),
    Dir(TreeId),
}

impl Entry {
    pub fn file(blob: Blob) -> Self {
        Self::File { blob, executable: false }
    }

    pub fn as_dir(&self) -> Option<TreeId> {
        if let Self::Dir(tree) = self { Some(*tree) } else { None }
    }

    pub fn as_blob(&self) -> Option<Blob> {
        if let Self::File { blob, .. } = self { Some(*blob) } else { None }
    }
}

pub(super) type Item = (Arc<str>, Entry);

/// One node of a directory's tree. At level 0 the items are the directory's entries. At a higher level, each item is a
/// node of the level below, listed under that node's last name.
pub(super) struct Node {
    pub level: u8,
    pub items: Vec<Item>,
}

impl Node {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(1 + 64 * self.items.len());
        bytes.push(self.level);
        for (name, entry) in &self.items {
            bytes.push(name.len() as u8);
            bytes.extend_from_slice(name.as_bytes());
            match entry {
                Entry::File { blob, executable } => {
                    bytes.push(if *executable { EXECUTABLE } else { FILE });
                    bytes.extend_from_slice(&blob.size.to_le_bytes());
                    bytes.extend_from_slice(&blob.id.0);
                }
                Entry::Symlink(target) => {
                    bytes.push(SYMLINK);
                    bytes.extend_from_slice(&(target.len() as u16).to_le_bytes());
                    bytes.extend_from_slice(target.as_bytes());
                }
                Entry::Dir(tree) => {
                    bytes.push(TREE);
                    bytes.extend_from_slice(&tree.0.0);
                }
            }
        }
        bytes
    }

    /// Returns `None` if the bytes are malformed, or the names are invalid or out of order.
    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        let bytes = &mut bytes;
        let [level] = take(bytes)?;
        let mut items: Vec<Item> = Vec::new();
        while let Some([name_length]) = take(bytes) {
            let name = take_text(bytes, name_length.into())?;
            let entry = match take(bytes)? {
                [TREE] => Entry::Dir(TreeId(ObjectId(take(bytes)?))),
                [tag @ (FILE | EXECUTABLE)] if level == 0 => {
                    let size = u64::from_le_bytes(take(bytes)?);
                    Entry::File { blob: Blob { id: ObjectId(take(bytes)?), size }, executable: tag == EXECUTABLE }
                }
                [SYMLINK] if level == 0 => {
                    let length = u16::from_le_bytes(take(bytes)?);
                    Entry::Symlink(take_text(bytes, length.into())?.into())
                }
                _ => return None,
            };
            if !is_valid_name(name) || items.last().is_some_and(|(previous, _)| **previous >= *name) {
                return None;
            }
            items.push((name.into(), entry));
        }
        let is_valid = level == 0 || (level <= MAX_LEVEL && !items.is_empty());
        is_valid.then_some(Self { level, items })
    }
}

pub(super) fn is_valid_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.len() <= MAX_NAME_BYTES && !name.contains(['/', '\0'])
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn take_text<'a>(bytes: &mut &'a [u8], length: usize) -> Option<&'a str> {
    str::from_utf8(bytes.split_off(..length)?).ok()
}
