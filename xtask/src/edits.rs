//! Adapts other people's crates to the sandbox. A workspace's `edits/NAME.toml` is applied to a copy of the crate NAME.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::notices::Package;
use crate::{repository, target_dir};

/// A replacement in one of a crate's files.
///
/// `old` must occur exactly once in `file`, so that an update of the crate cannot undo an edit unnoticed.
#[derive(Deserialize)]
struct Edit {
    file: String,
    old: String,
    new: String,
}

pub struct EditedCopy {
    crate_name: String,
    /// The path of the file of edits, relative to the repository.
    pub edits_file: String,
    pub dir: PathBuf,
}

pub fn edited_copies(workspace: &str, packages: &[Package]) -> Result<Vec<EditedCopy>> {
    let mut copies = Vec::new();
    for package in packages {
        let edits_file = format!("{workspace}/edits/{}.toml", package.name);
        if repository().join(&edits_file).exists() {
            let dir = edited_copy(package, &edits_file)?;
            copies.push(EditedCopy { crate_name: package.name.clone(), edits_file, dir });
        }
    }
    Ok(copies)
}

/// The arguments that make cargo build the copies in place of the originals.
pub fn cargo_arguments(copies: &[EditedCopy]) -> Result<[String; 2]> {
    let dirs: Vec<_> = copies.iter().map(|copy| &copy.dir).collect();
    Ok(["--config".into(), format!("paths={}", serde_json::to_string(&dirs)?)])
}

/// Tells build scripts where to find the C sources of each copy: in `EDITED_J9_SYS` for the crate `j9-sys`.
pub fn variables(copies: &[EditedCopy]) -> impl Iterator<Item = (String, &Path)> {
    copies.iter().map(|copy| (format!("EDITED_{}", copy.crate_name.to_uppercase().replace('-', "_")), &*copy.dir))
}

/// Copies a crate, applies its edits, and returns the copy's folder.
///
/// The folder is reused and unchanged files are not rewritten, so that cargo rebuilds only what an edit has touched.
fn edited_copy(package: &Package, edits_file: &str) -> Result<PathBuf> {
    let source = package.manifest_path.with_file_name("");
    let text = fs::read_to_string(repository().join(edits_file))?;
    let mut edited = BTreeMap::new();
    for edit in toml::from_str::<BTreeMap<String, Vec<Edit>>>(&text)?.into_values().flatten() {
        let path = source.join(&edit.file);
        let before = match edited.remove(&path) {
            Some(text) => text,
            None => fs::read_to_string(&path).with_context(|| format!("{edits_file}: cannot read {}", edit.file))?,
        };
        let count = before.matches(&edit.old).count();
        ensure!(count == 1, "{edits_file}: `{}` occurs {count} times in {}", edit.old, edit.file);
        edited.insert(path, before.replace(&edit.old, &edit.new));
    }
    let copy = target_dir().join("guest-toolchain/edited").join(format!("{}-{}", package.name, package.version));
    copy_tree(&source, &copy, &edited)?;
    Ok(copy.canonicalize()?)
}

fn copy_tree(from: &Path, to: &Path, edited: &BTreeMap<PathBuf, String>) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let destination = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_tree(&entry.path(), &destination, edited)?;
            continue;
        }
        let content = match edited.get(&entry.path()) {
            Some(text) => text.clone().into_bytes(),
            None => fs::read(entry.path())?,
        };
        if fs::read(&destination).ok().as_ref() != Some(&content) {
            fs::write(destination, content)?;
        }
    }
    Ok(())
}
