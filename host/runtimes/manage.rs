//! Lists, installs and removes runtimes when the user asks, as `forkflush runtime` does.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Manifest, Runtime, Runtimes, STORE, read_manifest};
use crate::common::{Cancel, Context, Error, ErrorKind, Result, settings};
use crate::store::Store;

/// A row of `forkflush runtime list`.
#[derive(Serialize)]
pub(crate) struct Listing {
    pub name: String,
    pub installed: bool,
    /// Always false. Programs that read the list as JSON may expect it.
    opt_in: bool,
    pub commands: Vec<String>,
    pub description: String,
}

impl Runtimes {
    pub fn list(&self) -> Result<Vec<Listing>> {
        // Merely listing must not create the store.
        let store = if Store::exists(&self.dir.join(STORE)) { Some(self.store()?) } else { None };
        let mut listings = Vec::new();
        for Runtime { manifest, .. } in self.known.iter().rev() {
            let is_stored = match &store {
                Some(store) => store.get_ref(&manifest.pin())?.is_some(),
                None => false,
            };
            listings.push(Listing {
                name: manifest.name.clone(),
                installed: manifest.package.is_none() || is_stored,
                opt_in: false,
                commands: manifest.offered_commands().cloned().collect(),
                description: manifest.description.clone(),
            });
        }
        Ok(listings)
    }

    /// Installs and compiles a runtime now, rather than on first use. Returns its name.
    pub fn install(&self, name_or_path: &str, archive: Option<&Path>, cancel: &Cancel) -> Result<String> {
        if name_or_path.ends_with(".toml") {
            return self.add(Path::new(name_or_path), archive, cancel);
        }
        self.prepare(&self.named(name_or_path)?.manifest, archive, cancel)?;
        Ok(name_or_path.into())
    }

    /// Installs a user's runtime from the manifest at `path`. Its commands are offered from the next start on.
    fn add(&self, path: &Path, archive: Option<&Path>, cancel: &Cancel) -> Result<String> {
        let manifest = read_manifest(path)?;
        for other in &self.known {
            if let Some(taken) = other.blocks(&manifest) {
                let message = format!("{}: `{taken}` is taken by the runtime {}", path.display(), other.manifest.name);
                return Err(Error::invalid(message).with_hint("choose another name"));
            }
        }
        let beside = manifest.package.as_ref().and_then(|package| Some(path.parent()?.join(package.file.as_ref()?)));
        self.prepare(&manifest, archive.or(beside.as_deref()), cancel)?;
        self.save_manifest(&manifest).or_failed(|| format!("cannot write to {}", self.dir.display()))?;
        Ok(manifest.name)
    }

    /// Copies a manifest into the cache folder, completely or not at all.
    fn save_manifest(&self, manifest: &Manifest) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(&manifest.text)?;
        file.as_file().sync_all()?;
        file.persist(self.manifest_path(&manifest.name))?;
        Ok(())
    }

    /// Removes a runtime that the user added, or frees the space of a large bundled runtime until it is next used.
    pub fn remove(&self, name: &str) -> Result<()> {
        match self.named(name)? {
            Runtime { is_bundled: false, .. } => {
                fs::remove_file(self.manifest_path(name)).or_failed(|| format!("cannot remove {name}"))
            }
            Runtime { manifest, .. } if manifest.removable => {
                let store = self.store()?;
                store.remove_refs([manifest.pin()])?;
                store.begin_collection()?.sweep().map(drop)
            }
            _ => Err(Error::invalid(format!("{name} is bundled, so it cannot be removed"))),
        }
    }

    /// Installs, compiles and sets up a runtime. After a fault of the machine or a repair, it tries once more.
    fn prepare(&self, manifest: &Manifest, archive: Option<&Path>, cancel: &Cancel) -> Result<()> {
        let prepare = || {
            let mut programs = self.programs(manifest, archive, cancel)?;
            programs.iter().try_for_each(|program| self.sandbox.precompile(program, cancel))?;
            (0..programs.len()).try_for_each(|number| self.set_up_program(manifest, &mut programs, number, cancel))
        };
        match prepare().map_err(|error| self.repair_after(error)) {
            Err(error) if error.kind() == ErrorKind::Machine => prepare(),
            prepared => prepared,
        }
    }

    fn named(&self, name: &str) -> Result<&Runtime> {
        if let Some(runtime) = self.known.iter().find(|runtime| runtime.manifest.name == name) {
            return Ok(runtime);
        }
        let names = Vec::from_iter(self.known.iter().map(|runtime| runtime.manifest.name.as_str()));
        let hint = match settings::nearest(name, names.iter().copied()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("name one of {}, or a manifest that ends in .toml", names.join(", ")),
        };
        Err(Error::invalid(format!("there is no runtime called `{name}`")).with_hint(hint))
    }

    fn manifest_path(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.toml"))
    }
}

impl Runtime {
    /// The name, command or mount point of this runtime that keeps a user's runtime from being added.
    fn blocks<'a>(&'a self, added: &'a Manifest) -> Option<&'a String> {
        let Self { manifest, is_bundled, .. } = self;
        if self.gives_way_to(added) {
            None
        } else if manifest.name == added.name {
            is_bundled.then_some(&manifest.name)
        } else if manifest.utilities && *is_bundled && manifest.name != "shell" {
            // A user's own `awk` or `jq` takes the place of the bundled one.
            None
        } else {
            added.clash_with(manifest)
        }
    }
}
