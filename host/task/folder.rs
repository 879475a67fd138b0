//! Finds a task by its name or folder, and stores it.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};

use super::{MANIFEST, STATE_SCHEMA, STATEMENT, TaskSource, packages, params};
use crate::common::{Error, Result, settings};
use crate::store::{Entry, ImportOptions, Skipped, Store, TreeId};

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/tasks");
static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/task/template");

/// The folder of a bundled task whose files replace the task's own under `TASK:form=classic`.
const CLASSIC: &str = "classic";
/// The parameter that chooses between a bundled task's two forms.
const FORM: &str = "form";

/// The subfolders of a task, and how each is imported.
pub(super) const FOLDERS: [(&str, ImportOptions); 4] = [
    ("start", ImportOptions::WORKSPACE),
    ("scorer", ImportOptions::EVERYTHING),
    ("cases", ImportOptions::EVERYTHING),
    ("data", ImportOptions::EVERYTHING),
];

pub(crate) fn bundled_names() -> impl Iterator<Item = &'static str> {
    BUNDLED.dirs().filter_map(|dir| dir.path().to_str())
}

impl TaskSource {
    pub fn bundled(store: &Store, name: &str) -> Result<Self> {
        Self::bundled_with(store, name, BTreeMap::new())
    }

    /// Stores a bundled task in the form that the parameters choose.
    fn bundled_with(store: &Store, name: &str, mut params: BTreeMap<String, String>) -> Result<Self> {
        let dir = BUNDLED.get_dir(name).ok_or_else(|| Error::invalid(format!("no bundled task is called `{name}`")))?;
        let mut parts = BTreeMap::from_iter(store.entries(store_bundled(store, dir)?)?);
        let classic = parts.remove(CLASSIC).and_then(|entry| entry.as_dir());
        let is_classic = match params.remove(FORM).as_deref() {
            // Where there are two forms, only the classic form has parameters.
            None => !params.is_empty(),
            Some("default") => false,
            Some(CLASSIC) => true,
            Some(other) => {
                let unknown = Error::invalid(format!("{name} has no form `{other}`"));
                return Err(unknown.with_hint("the forms are `default` and `classic`"));
            }
        };
        if is_classic && let Some(classic) = classic {
            parts.extend(store.entries(classic)?);
        }
        Ok(Self { label: name.into(), folder: store.put_tree(parts)?, params, secret: None })
    }

    /// Returns the folder of a small working task with this name.
    pub fn template(store: &Store, name: &str) -> Result<TreeId> {
        let folder = store_bundled(store, &TEMPLATE)?;
        let source = Self { label: name.into(), folder, params: BTreeMap::new(), secret: None };
        source.with_manifest(store, |text| text.replacen("\"template\"", &toml::Value::from(name).to_string(), 1))
    }

    /// Returns the task's folder, with the parameters that were given written into the manifest.
    pub fn with_params_as_defaults(&self, store: &Store) -> Result<TreeId> {
        let manifest = self.manifest(store)?;
        self.with_manifest(store, |text| params::written_into(text, &manifest.params, &self.params))
    }

    /// Returns the task's folder, with `change` applied to the text of the manifest.
    fn with_manifest(&self, store: &Store, change: impl FnOnce(&str) -> String) -> Result<TreeId> {
        let text = change(&self.text(store, MANIFEST)?.unwrap_or_default());
        store.with_entry(self.folder, MANIFEST, Some(Entry::file(store.put_blob(text.as_bytes())?)))
    }

    /// Finds and stores the task that a user names: `NAME` or `FOLDER`, followed by any number of `:key=value`. A
    /// folder with a task in it wins over a bundled task of the same name.
    ///
    /// Also returns the files that could not be imported.
    pub fn find(store: &Store, argument: &str) -> Result<(Self, Vec<Skipped>)> {
        let (label, params) = split_off_params(argument);
        let path = Path::new(label);
        if bundled_names().any(|name| name == label) && !path.join(MANIFEST).exists() {
            return Ok((Self::bundled_with(store, label, params)?, Vec::new()));
        }
        if !path.is_dir() {
            return Err(no_such_task(label));
        }
        let (folder, skipped) = import(store, path)?;
        let source = Self { label: label.into(), folder, params, secret: None };
        if source.manifest(store).is_ok_and(|manifest| manifest.benchmark.is_some()) {
            return Err(Error::invalid(format!(
                "{} has a [benchmark], which only `optimize` writes",
                source.path(MANIFEST)
            ))
            .with_hint("give the project's folder and its commands to `forkflush optimize`"));
        }
        Ok((source, skipped))
    }
}

/// Splits `NAME:key=value:…` into the name and the parameters. The last value of a key counts. Splitting stops at a
/// path that exists, since a folder's name may hold a `:` too.
fn split_off_params(argument: &str) -> (&str, BTreeMap<String, String>) {
    let mut label = argument;
    let mut params = BTreeMap::new();
    while let Some((rest, setting)) = label.rsplit_once(':')
        && let Some((key, value)) = setting.split_once('=')
        && !Path::new(label).exists()
    {
        params.entry(key.trim().to_owned()).or_insert_with(|| value.trim().to_owned());
        label = rest;
    }
    (label, params)
}

/// Returns the error for a label that names neither a folder nor a bundled task.
fn no_such_task(label: &str) -> Error {
    if Path::new(label).exists() {
        let hint = format!("name the folder that holds {MANIFEST}");
        return Error::invalid(format!("{label} is a file, and a task is a folder")).with_hint(hint);
    }
    let hint = match settings::nearest(label, bundled_names()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "`forkflush tasks` lists the bundled tasks".into(),
    };
    Error::invalid(format!("there is no task or folder called `{label}`")).with_hint(hint)
}

/// Stores a task's folder. Only the parts of a task are taken, so the folder may hold anything else, even a store.
fn import(store: &Store, folder: &Path) -> Result<(TreeId, Vec<Skipped>)> {
    let mut parts = BTreeMap::new();
    let mut skipped = Vec::new();
    for name in [MANIFEST, STATEMENT, STATE_SCHEMA].into_iter().filter(|name| folder.join(name).exists()) {
        parts.insert(name.into(), Entry::file(store.put_blob(&settings::read(&folder.join(name))?)?));
    }
    for (name, options) in FOLDERS.into_iter().filter(|(name, _)| folder.join(name).exists()) {
        let imported = store.import_with(&folder.join(name), options)?;
        parts.insert(name.into(), Entry::Dir(imported.tree));
        skipped.extend(imported.skipped);
    }
    let tree = packages::import_requirements(store, folder, store.put_tree(parts)?)?;
    Ok((tree, skipped))
}

/// Stores a folder that is embedded in the program.
pub(super) fn store_bundled(store: &Store, dir: &Dir<'_>) -> Result<TreeId> {
    let entries = dir.entries().iter().map(|entry| {
        let name = entry.path().file_name().unwrap_or_default().to_string_lossy().into();
        match entry {
            DirEntry::Dir(dir) => Ok((name, Entry::Dir(store_bundled(store, dir)?))),
            DirEntry::File(file) => Ok((name, Entry::file(store.put_blob(file.contents())?))),
        }
    });
    store.put_tree(entries.collect::<Result<_>>()?)
}
