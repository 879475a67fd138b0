//! Imports tasks that were written for other tools. Each importer reads a [`SourceFolder`] and writes a [`TaskDraft`].

mod frontier_cs;
mod openevolve;

use std::collections::BTreeMap;
use std::path::Path;

pub(crate) use frontier_cs::frontier_cs;
pub(crate) use openevolve::{OpenEvolveOptions, openevolve};
use serde::de::DeserializeOwned;

use super::{MANIFEST, TaskSource};
use crate::common::{Context, Error, Result, text};
use crate::store::{Blob, Entry, ImportOptions, Store, TreeId};

/// Someone else's folder. Its symlinks are never followed, so it cannot name a file of the host.
struct SourceFolder<'a> {
    store: &'a Store,
    path: &'a Path,
    tree: TreeId,
}

/// A task in the making.
struct TaskDraft<'a> {
    store: &'a Store,
    folder: TreeId,
}

impl<'a> SourceFolder<'a> {
    /// Stores a folder. `marker_file` is a file that any folder of this kind has, and `kind` describes such a folder
    /// for the hint.
    fn open(store: &'a Store, path: &'a Path, marker_file: &str, kind: &str) -> Result<Self> {
        if !path.is_dir() {
            return Err(Error::invalid(format!("there is no folder {}", path.display())));
        }
        if !path.join(marker_file).exists() {
            return Err(
                Error::invalid(format!("{} has no {marker_file}", path.display())).with_hint(format!("name {kind}"))
            );
        }
        Ok(Self { store, path, tree: store.import_with(path, ImportOptions::EVERYTHING)?.tree })
    }

    /// Returns what messages call one of the folder's files.
    fn label(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }

    /// Returns the folder's own name.
    fn name(&self) -> String {
        let path = self.path.canonicalize().unwrap_or_default();
        path.file_name().unwrap_or("imported".as_ref()).to_string_lossy().into()
    }

    fn has(&self, name: &str) -> bool {
        self.file(name).is_ok()
    }

    fn blob(&self, name: &str) -> Result<Blob> {
        let blob = self.store.entry_at(self.tree, name.trim_start_matches("./"))?.and_then(|entry| entry.as_blob());
        blob.ok_or_else(|| Error::invalid(format!("{} is missing, or is not a plain file", self.label(name))))
    }

    fn file(&self, name: &str) -> Result<Entry> {
        Ok(Entry::file(self.blob(name)?))
    }

    fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        self.store.read_blob(self.blob(name)?)
    }

    fn text(&self, name: &str) -> Result<String> {
        text::decode(&self.label(name), &self.bytes(name)?)
    }

    fn yaml<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        // Files that were joined have byte-order marks in their middle.
        yaml_serde::from_str(&self.text(name)?.replace('\u{feff}', "")).or_invalid(|| self.label(name))
    }
}

impl<'a> TaskDraft<'a> {
    fn new(store: &'a Store) -> Result<Self> {
        Ok(Self { store, folder: store.empty_tree()? })
    }

    fn add(&mut self, path: &str, entry: Entry) -> Result<()> {
        self.folder = self.store.with_entry(self.folder, path, Some(entry))?;
        Ok(())
    }

    fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.add(path, Entry::file(self.store.put_blob(bytes.as_ref())?))
    }

    /// Returns one of the task's folders, as it is so far.
    fn dir(&self, name: &str) -> Result<TreeId> {
        match self.store.child(self.folder, name)?.and_then(|entry| entry.as_dir()) {
            Some(dir) => Ok(dir),
            None => self.store.empty_tree(),
        }
    }

    /// Writes the manifest and returns the task. Each `{key}` of the manifest's template becomes a TOML value.
    fn finish(mut self, label: &str, template: &str, values: &[(&str, toml::Value)]) -> Result<TaskSource> {
        let value = |key: &str| values.iter().find(|(name, _)| *name == key).map(|(_, value)| value.to_string());
        self.write(MANIFEST, text::fill(template, value))?;
        Ok(TaskSource { label: label.into(), folder: self.folder, params: BTreeMap::new(), secret: None })
    }
}
