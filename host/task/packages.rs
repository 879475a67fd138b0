//! The Python packages that a task names.
//!
//! They are fetched once and stored inside the task's folder, so whatever keeps or copies a run has them too.

use std::path::{Component, Path};

use super::{MANIFEST, TaskSource};
use crate::common::{Context, Error, Result, settings};
use crate::executor::Executor;
use crate::packages::{Packages, Requirements};
use crate::store::{Entry, Store, TreeId};

/// The subfolder of a stored task that holds its packages. Nothing that is imported has this name.
pub(super) const FETCHED: &str = ".packages";

impl TaskSource {
    /// Fetches the packages that the task names, and returns the task with them. A task that names any packages needs
    /// this before it is loaded.
    pub fn with_packages(self, store: &Store, executor: &Executor) -> Result<Self> {
        let manifest = self.manifest(store)?;
        if !manifest.names_packages() {
            return Ok(self);
        }
        let mut list = Requirements::default();
        for typed in &manifest.packages {
            list.add(typed).map_err(|error| error.about(self.path(MANIFEST)))?;
        }
        if let Some(file) = &manifest.requirements {
            let folder = Path::new(&self.label);
            list.add_file(&folder.join(file), &mut |path| {
                let entry = store.entry_at(self.folder, &path_in_task(folder, path)?)?;
                let blob = entry.and_then(|entry| entry.as_blob());
                store.read_blob(blob.ok_or_else(|| Error::invalid(format!("{} is missing", path.display())))?)
            })?;
        }
        let packages = Packages::from_requirements(executor, &list)?;
        self.with_fetched_packages(store, &packages)
    }

    /// Returns the task with packages that have been fetched already.
    pub fn with_fetched_packages(self, store: &Store, packages: &Packages) -> Result<Self> {
        let folder = store.with_entry(self.folder, FETCHED, Some(Entry::Dir(packages.tree())))?;
        Ok(Self { folder, ..self })
    }

    pub(super) fn packages(&self, store: &Store) -> Result<Option<Packages>> {
        self.dir(store, FETCHED)?.map(|tree| Packages::read(store, tree)).transpose()
    }
}

/// Adds the manifest's requirements file, and those that it includes, to the parts that were imported from a folder.
pub(super) fn import_requirements(store: &Store, folder: &Path, mut parts: TreeId) -> Result<TreeId> {
    // What is wrong with the manifest is reported when the task is loaded.
    let manifest = settings::read(&folder.join(MANIFEST)).and_then(|bytes| settings::parse::<toml::Table>("", &bytes));
    let manifest = manifest.unwrap_or_default();
    let Some(file) = manifest.get("requirements").and_then(toml::Value::as_str) else { return Ok(parts) };
    let real_path = |path: &Path| path.canonicalize().or_invalid(|| format!("cannot read {}", path.display()));
    Requirements::default().add_file(&folder.join(file), &mut |path| {
        let relative = path_in_task(folder, path)?;
        if !real_path(path)?.starts_with(real_path(folder)?) {
            return Err(outside_the_task(path));
        }
        let bytes = settings::read(path)?;
        if store.entry_at(parts, &relative)?.is_none() {
            parts = store.with_entry(parts, &relative, Some(Entry::file(store.put_blob(&bytes)?)))?;
        }
        Ok(bytes)
    })?;
    Ok(parts)
}

/// Returns `path` relative to the task's folder, and refuses a path outside that folder. A task may come from someone
/// else, so it must not have any other file of the host read.
fn path_in_task(folder: &Path, path: &Path) -> Result<String> {
    let mut names = Vec::new();
    for component in path.strip_prefix(folder).map_err(|_| outside_the_task(path))?.components() {
        match component {
            Component::Normal(name) if name != FETCHED => names.push(name.to_string_lossy()),
            Component::CurDir => {}
            Component::ParentDir if !names.is_empty() => drop(names.pop()),
            _ => return Err(outside_the_task(path)),
        }
    }
    Ok(names.join("/"))
}

fn outside_the_task(path: &Path) -> Error {
    Error::invalid(format!("{} is outside the task's folder", path.display()))
        .with_hint(format!("copy it beside {MANIFEST}, and name it by a relative path"))
}
