//! Which files differ between two sets, and the ways to print that.

pub mod lines;
mod options;
mod patch;
mod renames;
pub mod stat;

use crate::checkout::updates;
use crate::object::{Entry, Files};

pub use options::{DiffOptions, OPTIONS};
pub use renames::find_renames;

pub struct Change {
    /// The path before the change. It equals `path`, unless the file was renamed.
    pub old_path: String,
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    /// For a rename, the percentage of the content that was kept.
    pub similarity: Option<u64>,
}

impl Change {
    pub fn letter(&self) -> char {
        match (self.old, self.new) {
            _ if self.similarity.is_some() => 'R',
            (None, _) => 'A',
            (_, None) => 'D',
            (Some(old), Some(new)) if !old.has_type_of(new) => 'T',
            _ => 'M',
        }
    }
}

pub fn compare(old: &Files, new: &Files) -> Vec<Change> {
    let change = |(path, new): (String, _)| Change {
        old_path: path.clone(),
        old: old.get(&path).copied(),
        path,
        new,
        similarity: None,
    };
    updates(old, new).into_iter().map(change).collect()
}
