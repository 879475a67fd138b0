//! The programs that the sandbox offers by name: the bundled runtimes, and those that the user has added.

mod archive;
#[cfg(feature = "cli")]
mod command_line;
mod fetch;
mod install;
#[cfg(feature = "cli")]
mod manage;
mod manifest;
mod patch;
pub(crate) mod pip;
mod plain_python;
mod split;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

#[cfg(feature = "cli")]
pub(crate) use command_line::command_line;
#[cfg(feature = "cli")]
pub(crate) use fetch::EMBEDDED_ARCHIVES;
pub(crate) use manifest::Manifest;
use parking_lot::Mutex;

use crate::common::{Announce, Cancel, Error, Result, settings};
use crate::sandbox::{Launch, Program, ReadFile, Resolver, Sandbox};
use crate::store::Store;

const STORE: &str = "store";
const SHELL: &str = "sh";
/// The arguments to put before a command so that the shell runs it. The shell knows its builtins, runs scripts, and
/// reports a command that does not exist.
const THROUGH_SHELL: [&str; 4] = [SHELL, "-c", r#""$@""#, SHELL];

/// All runtimes that are offered. Installed runtimes are kept in a store of their own, which all of a user's projects
/// share.
pub(crate) struct Runtimes {
    dir: PathBuf,
    sandbox: Arc<Sandbox>,
    announce: Announce,
    /// The user's runtimes and then the bundled ones. A command means the first runtime that has it.
    known: Vec<Runtime>,
    identity: OnceLock<String>,
    store: Mutex<Option<Store>>,
}

struct Runtime {
    manifest: Manifest,
    is_bundled: bool,
    /// Empty until one of the programs is needed.
    programs: Mutex<Vec<Program>>,
}

impl Runtime {
    /// Whether a user's runtime replaces this one. The bundled `node` is withdrawn whole, with its help, if the
    /// user's runtime claims its name or one of its commands.
    fn gives_way_to(&self, added: &Manifest) -> bool {
        let is_node = self.is_bundled && self.manifest.name == "node";
        is_node && (added.name == "node" || added.clash_with(&self.manifest).is_some())
    }
}

impl Runtimes {
    pub fn new(cache_dir: &Path, sandbox: Arc<Sandbox>, announce: Announce) -> Result<Self> {
        let dir = cache_dir.join("runtimes");
        let runtime = |manifest, is_bundled| Runtime { manifest, is_bundled, programs: Mutex::default() };
        let mut known = Vec::from_iter(Manifest::bundled().map(|manifest| runtime(manifest, true)));
        let mut added: Vec<_> = fs::read_dir(&dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        added.retain(|path| path.extension().is_some_and(|end| end == "toml"));
        added.sort();
        for path in added {
            let manifest = read_manifest(&path).map_err(|error| error.with_hint("mend or remove that file"))?;
            // A runtime that the user added keeps its commands when a later release bundles one of the same name.
            known.retain(|other| other.manifest.name != manifest.name && !other.gives_way_to(&manifest));
            known.insert(0, runtime(manifest, false));
        }
        Ok(Self { dir, sandbox, announce, known, identity: OnceLock::new(), store: Mutex::default() })
    }

    /// The content of `/usr/bin`: a script for each command, so that it can be found and named by its path.
    pub fn command_scripts(&self) -> BTreeMap<Arc<str>, String> {
        let commands = self.known.iter().flat_map(|runtime| runtime.manifest.offered_commands().map(String::as_str));
        commands.map(|name| (name.into(), format!("#!/bin/sh\nexec /usr/bin/{name} \"$@\"\n"))).collect()
    }

    /// The runtime that has a command, and the index of the command's program in that runtime.
    fn find(&self, command: &str) -> Option<(&Runtime, usize)> {
        let name = command.strip_prefix("/usr/bin/").or_else(|| command.strip_prefix("/bin/")).unwrap_or(command);
        self.known.iter().find_map(|runtime| Some((runtime, runtime.manifest.program_for(name)?)))
    }

    /// The store of installed runtimes, which is opened on first use.
    fn store(&self) -> Result<Store> {
        let mut store = self.store.lock();
        if let Some(store) = &*store {
            return Ok(store.clone());
        }
        let opened = Store::open(self.dir.join(STORE)).map_err(|error| self.with_cache_hint(error))?;
        Ok(store.insert(opened).clone())
    }

    /// If an error is about the runtimes' store, gives it a hint that this store is only a cache.
    fn with_cache_hint(&self, error: Error) -> Error {
        let store = self.dir.join(STORE);
        let is_about_store = error.is_about_file(&Store::file_in(&store));
        let hint = format!(
            "that is only a cache: free space on its disk or, if it is damaged, remove {}; FORKFLUSH_CACHE names another",
            store.display()
        );
        if is_about_store { error.with_hint(hint) } else { error }
    }

    /// Uninstalls any damaged runtime that may have caused `error`, so that another try installs it again. Returns the
    /// error to report, which is of the kind `Machine` after such a repair.
    pub fn repair_after(&self, error: Error) -> Error {
        let Some(store) = self.store.lock().clone().filter(Store::take_damage_flag) else {
            return self.with_cache_hint(error);
        };
        let _activity = (self.announce)("a runtime is damaged, and will be installed again");
        let repaired = store.inspect().and_then(|mut inspection| {
            store.remove_refs(inspection.flawed_refs()?.into_iter().map(|(name, _)| name))?;
            inspection.drop_damaged()
        });
        self.known.iter().for_each(|runtime| runtime.programs.lock().clear());
        match repaired {
            Ok(()) => Error::machine(format!("{error}; it is dropped, and will be made again")).with_hint("try again"),
            Err(_) => error.with_hint(format!("remove {}; it is made again", self.dir.join(STORE).display())),
        }
    }
}

#[cfg(feature = "cli")]
impl Runtimes {
    /// A line for each runtime, which tells an agent how to use it.
    pub fn runtime_help(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for Runtime { manifest, .. } in self.known.iter().rev() {
            if manifest.runtime_help.as_deref() == Some("") {
                continue;
            }
            let help = manifest.runtime_help.as_ref().unwrap_or(&manifest.description);
            if manifest.utilities {
                // Utilities have too many commands to list, so their help names the main ones.
                lines.push(help.clone());
            } else {
                lines.push(format!("{}: {help}", manifest.programs[0].commands.join(", ")));
            }
        }
        lines
    }

    pub fn offers(&self, name: &str) -> bool {
        self.known.iter().any(|runtime| runtime.manifest.name == name)
    }

    /// The hash of each runtime that is offered, by its name.
    pub fn hashes(&self) -> BTreeMap<String, String> {
        let pins = self.identity().split(' ').filter_map(|pin| pin.split_once('/'));
        pins.map(|(name, hash)| (name.into(), hash.into())).collect()
    }
}

fn read_manifest(path: &Path) -> Result<Manifest> {
    Manifest::parse(&path.to_string_lossy(), &settings::read(path)?)
}

impl Resolver for Runtimes {
    fn resolve(&self, command: &str, cancel: &Cancel) -> Result<Option<Program>> {
        let Some((runtime, number)) = self.find(command) else { return Ok(None) };
        let mut programs = cancel.lock_mutex(&runtime.programs)?;
        if programs.is_empty() {
            *programs = self.programs(&runtime.manifest, None, cancel)?;
        }
        self.set_up_program(&runtime.manifest, &mut programs, number, cancel)?;
        Ok(Some(programs[number].clone()))
    }

    fn substitute(&self, launch: &Launch, read_file: ReadFile<'_>) -> Option<&str> {
        let (runtime, number) = self.find(&launch.command)?;
        let full_python = runtime.manifest.programs[number].unless_plain_python.as_deref()?;
        (!plain_python::is_plain(&launch.args, &launch.env, read_file)).then_some(full_python)
    }

    fn is_utility(&self, command: &str) -> Option<bool> {
        self.find(command).map(|(runtime, _)| runtime.manifest.utilities)
    }

    fn fallback(&self) -> &[&str] {
        &THROUGH_SHELL
    }

    fn identity(&self) -> &str {
        self.identity.get_or_init(|| Vec::from_iter(self.known.iter().map(|runtime| runtime.manifest.pin())).join(" "))
    }
}
