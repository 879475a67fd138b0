//! Applies the shell's few edits to a copy of bashkit's source.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::{repository, target_dir};

pub const EDITS: &str = "guest-sdk/shell/bashkit-edits.toml";

#[derive(Deserialize)]
struct Edit {
    file: String,
    old: String,
    new: String,
}

/// Returns the edited copy. It is named after its inputs, so that cargo need not build it again while they stand.
pub fn edited_copy(source: &Path) -> Result<PathBuf> {
    let text = fs::read_to_string(repository().join(EDITS))?;
    let key = blake3::hash(format!("{}\n{text}", source.display()).as_bytes()).to_hex();
    let copy = target_dir().join("guest-toolchain").join(format!("bashkit-{key:.12}"));
    if !copy.exists() {
        let unfinished = copy.with_extension("unfinished");
        copy_tree(source, &unfinished)?;
        for edit in toml::from_str::<BTreeMap<String, Vec<Edit>>>(&text)?.into_values().flatten() {
            let original = fs::read_to_string(unfinished.join(&edit.file))?;
            let count = original.matches(&edit.old).count();
            ensure!(count == 1, "{EDITS}: `{}` occurs {count} times in {}", edit.old, edit.file);
            fs::write(unfinished.join(&edit.file), original.replace(&edit.old, &edit.new))?;
        }
        fs::rename(unfinished, &copy)?;
    }
    Ok(copy.canonicalize()?)
}

fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            copy_tree(&entry.path(), &to.join(entry.file_name()))?;
        } else {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
