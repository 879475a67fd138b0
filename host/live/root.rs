//! What a live sandbox has outside `/workspace` and `/tmp`. Scripts that were written for a container expect it.

use crate::common::Result;
use crate::store::{Entry, Store, TreeId};

const FOLDERS: [&str; 4] = ["home", "opt", "root", "var/tmp"];
/// The contents of these files agree with `id`, `hostname` and Python's `pwd`.
const FILES: [(&str, &str); 3] =
    [("etc/group", "root:x:0:\n"), ("etc/hostname", "sandbox\n"), ("etc/passwd", "root:x:0:0:root:/tmp:/bin/sh\n")];

/// The root of a new sandbox, without its mounts.
pub(super) fn initial_root(store: &Store) -> Result<TreeId> {
    let empty = store.empty_tree()?;
    let mut root = empty;
    for path in FOLDERS {
        root = store.with_entry(root, path, Some(Entry::Dir(empty)))?;
    }
    for (path, text) in FILES {
        root = store.with_entry(root, path, Some(Entry::file(store.put_blob(text.as_bytes())?)))?;
    }
    Ok(root)
}
