//! Pure-Python packages for the sandbox: resolved for its Python, fetched as wheels, and unpacked into a tree.
//!
//! None of their code runs on the host.

mod bytecode;
mod cache;
mod demand;
#[cfg(feature = "cli")]
mod help;
mod index;
mod list;
mod marker;
mod name;
mod pip;
mod pip_log;
mod python;
mod requirement;
#[cfg(feature = "cli")]
mod requirements_file;
mod resolve;
mod unpack;
mod wheel;

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use cache::Cache;
use index::Index;
pub(crate) use list::Requirements;
use serde::{Deserialize, Serialize};
use unpack::Unpacker;

use crate::common::{Context, Error, Result};
use crate::executor::{Executor, Request};
use crate::store::{Entry, Store, TreeId};

const FILES: &str = "files";
const RECORD: &str = "record.json";

/// A set of pure-Python packages, fetched and ready for the sandbox to import.
///
/// Get one with [`fetch`](Self::fetch), and pass it to [`Request::packages`] or
/// [`LiveSandbox::set_packages`](crate::LiveSandbox::set_packages). The packages' files are in the store of the
/// executor that fetched them, so use them only with that store.
#[derive(Debug, Clone)]
pub struct Packages {
    /// The tree that holds the files and the record.
    tree: TreeId,
    files: TreeId,
    record: Record,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Record {
    pins: Vec<Pin>,
    notices: Vec<String>,
}

/// A wheel that was fetched.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Pin {
    pub name: String,
    pub version: String,
    pub sha256: String,
}

impl Display for Pin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.name, self.version)
    }
}

impl Packages {
    /// Gets the packages that `requirements` name, such as `["attrs>=23", "click"]`, with their dependencies, and puts
    /// them into the executor's store.
    ///
    /// The first call for a list runs the user's pip, which downloads wheels and runs none of their code. Later calls
    /// take the packages from the executor's cache folder.
    ///
    /// # Errors
    ///
    /// Fails if a requirement is malformed or cannot be met, if a package needs native code or has no wheel, or if pip
    /// cannot be run or cannot reach its index.
    pub fn fetch(executor: &Executor, requirements: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut list = Requirements::default();
        requirements.into_iter().try_for_each(|typed| list.add(typed.as_ref()))?;
        Self::from_requirements(executor, &list)
    }

    /// Returns warnings to show to the user. For example, a package that comes with the sandbox's Python may have
    /// another version than the user asked for.
    pub fn notices(&self) -> &[String] {
        &self.record.notices
    }

    /// Gets the packages of a list from the cache, or else through pip.
    pub(crate) fn from_requirements(executor: &Executor, list: &Requirements) -> Result<Self> {
        let cache = Cache::open(executor.cache_dir())?;
        let store = executor.store();
        let fetched = cache.get_or_make(&[python::DISTRIBUTIONS, &list.canonical()], |cache_store| {
            install(cache_store, executor, list)
        })?;
        // Another build of Python needs other bytecode, but no other wheels.
        let compiled =
            cache.get_or_make(&[&fetched.to_string(), bytecode::SCRIPT, &executor.fingerprint()], |cache_store| {
                cache.copy_to(store, fetched)?;
                let tree = Self::read(store, fetched)?.with_bytecode(executor)?;
                cache_store.copy_from(store, tree)?;
                Ok(tree)
            })?;
        cache.copy_to(store, compiled)?;
        Self::read(store, compiled)
    }

    fn with_bytecode(&self, executor: &Executor) -> Result<TreeId> {
        if self.pins().is_empty() {
            return Ok(self.tree);
        }
        let files = bytecode::add(executor, self.files)?;
        executor.store().with_entry(self.tree, FILES, Some(Entry::Dir(files)))
    }

    /// Loads packages from the id that [`tree`](Self::tree) returned.
    pub(crate) fn read(store: &Store, tree: TreeId) -> Result<Self> {
        let files = store.child(tree, FILES)?.and_then(|entry| entry.as_dir());
        let record = store.child(tree, RECORD)?.and_then(|entry| entry.as_blob());
        let (files, record) = files.zip(record).ok_or_else(|| Error::failed(format!("{tree} holds no packages")))?;
        let record =
            serde_json::from_slice(&store.read_blob(record)?).or_failed(|| "cannot read the packages' pins")?;
        Ok(Self { tree, files, record })
    }

    /// The tree of the files and the record. Whatever refers to this tree keeps the packages from garbage collection.
    pub(crate) fn tree(&self) -> TreeId {
        self.tree
    }

    pub(crate) fn pins(&self) -> &[Pin] {
        &self.record.pins
    }
}

impl Request {
    /// Lets Python import these packages, and puts their scripts at the end of `PATH`, unless you set `PATH` yourself.
    /// The command sees the packages read-only. Passing `None` changes nothing.
    pub fn packages<'a>(self, packages: impl Into<Option<&'a Packages>>) -> Self {
        match packages.into() {
            Some(packages) => self.with_package_files(packages.files),
            None => self,
        }
    }
}

/// Resolves a list, and unpacks its wheels into a tree of `store`.
fn install(store: &Store, executor: &Executor, list: &Requirements) -> Result<TreeId> {
    let mut index = Index::new(list.allows_prereleases, executor.cancel(), executor.announce());
    let resolution = resolve::resolve(list, &mut index)?;
    let mut unpacker = Unpacker::new(store);
    let mut pins = Vec::new();
    for wheel in &resolution.wheels {
        executor.cancel().check()?;
        unpacker.add(wheel).map_err(|error| error.about(wheel.file_name()))?;
        pins.push(Pin { name: wheel.name.clone(), version: wheel.version.to_string(), sha256: wheel.sha256.clone() });
    }
    let (files, clashes) = unpacker.finish()?;
    let record = Record { pins, notices: [resolution.notices, clashes].concat() };
    let record = store.put_blob(&serde_json::to_vec(&record).or_failed(|| "cannot encode the packages' pins")?)?;
    store.put_tree(BTreeMap::from([(FILES.into(), Entry::Dir(files)), (RECORD.into(), Entry::file(record))]))
}
