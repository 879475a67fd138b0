//! The programs that the sandbox offers by name: how each is installed, and which commands start it.

mod catalogue;
mod fetch;

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};

use catalogue::{Origin, SHELL};
pub(crate) use catalogue::{RUNTIMES, Runtime};
use parking_lot::Mutex;

use crate::common::{Announce, Cancel, Context, Error, Result, settings};
use crate::sandbox::{Code, Program, Resolver, RuntimeFile};
use crate::store::{Entry, Store, TreeId};

/// The name of the module in an installed runtime's tree. Its other files are named by their place in its list.
const MODULE: &str = "module";

/// Installed runtimes are kept in a store of their own, which all of a user's projects share.
pub(crate) struct Runtimes {
    dir: PathBuf,
    announce: Announce,
    loaded: Mutex<HashMap<&'static str, Program>>,
}

impl Runtimes {
    pub fn new(cache_dir: &Path, announce: Announce) -> Self {
        Self { dir: cache_dir.join("runtimes"), announce, loaded: Mutex::default() }
    }

    pub fn named(name: &str) -> Result<&'static Runtime> {
        RUNTIMES.iter().find(|runtime| runtime.name == name).ok_or_else(|| {
            let names = RUNTIMES.iter().map(|runtime| runtime.name);
            let hint = match settings::nearest(name, names.clone()) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => format!("the runtimes are: {}", Vec::from_iter(names).join(", ")),
            };
            Error::invalid(format!("there is no runtime called `{name}`")).with_hint(hint)
        })
    }

    /// Changes whenever any command could behave differently.
    pub fn identity() -> String {
        RUNTIMES.iter().map(Runtime::pin).collect::<Vec<_>>().join(" ")
    }

    /// The content of `/usr/bin`: a script for each command, so that it can be found and named by its path.
    pub fn command_scripts() -> impl Iterator<Item = (&'static str, String)> {
        let commands = RUNTIMES.iter().flat_map(|runtime| runtime.commands).chain(&["env"]);
        commands.map(|name| (*name, format!("#!/bin/sh\nexec {name} \"$@\"\n")))
    }

    pub fn is_installed(&self, runtime: &Runtime) -> Result<bool> {
        Ok(matches!(runtime.origin, Origin::Embedded(_))
            || Store::exists(&self.dir) && self.store()?.get_ref(&runtime.pin())?.is_some())
    }

    /// Installs the runtime first if that is needed: from `archive`, or else by fetching it.
    pub fn load(&self, runtime: &'static Runtime, archive: Option<&Path>, cancel: &Cancel) -> Result<Program> {
        let mut loaded = self.loaded.lock();
        if let Some(program) = loaded.get(runtime.name) {
            return Ok(program.clone());
        }
        let store = self.store()?;
        let tree = match store.get_ref(&runtime.pin())? {
            Some(tree) if archive.is_none() => tree,
            _ => self.install(&store, runtime, archive, cancel)?,
        };
        let part = |name: &str| store.child(tree, name)?.ok_or_else(|| self.damaged());
        let blob = part(MODULE)?.as_blob().ok_or_else(|| self.damaged())?;
        let files =
            runtime.files.iter().enumerate().map(|(index, (_, path))| {
                Ok(RuntimeFile { path, store: store.clone(), entry: part(&index.to_string())? })
            });
        let program = Program {
            code: Code::Runtime { name: runtime.name, store: store.clone(), blob },
            entry: runtime.entry,
            files: files.collect::<Result<_>>()?,
            reads_pwd: true,
            stubs: runtime.stubs,
        };
        Ok(loaded.entry(runtime.name).insert_entry(program).get().clone())
    }

    fn install(&self, store: &Store, runtime: &Runtime, archive: Option<&Path>, cancel: &Cancel) -> Result<TreeId> {
        let mut parts = BTreeMap::new();
        let mut add =
            |name: &str, bytes: &[u8]| store.put_blob(bytes).map(|blob| parts.insert(name.into(), Entry::file(blob)));
        match &runtime.origin {
            Origin::Embedded(_) if archive.is_some() => {
                return Err(Error::invalid(format!("{} is part of this program, so it needs no file", runtime.name)));
            }
            Origin::Embedded(embedded) => drop(add(MODULE, &decompress(embedded.module)?)?),
            Origin::Crate { package, module } => {
                let _activity = (self.announce)(&format!("installing {} from the crate {package}", runtime.name));
                let archive = package.archive(archive, cancel).map_err(|error| {
                    let command = format!("forkflush runtime install {} --from FILE", runtime.name);
                    error.with_hint(format!("get {} on any machine, then run `{command}`", package.file_name()))
                })?;
                let mut members = fetch::unpack(&archive)?;
                let mut member =
                    |path: &str| members.remove(path).ok_or_else(|| Error::failed(format!("{package} has no {path}")));
                add(MODULE, &decompress(&member(module)?)?)?;
                for (index, (path, _)) in runtime.files.iter().enumerate() {
                    add(&index.to_string(), &member(path)?)?;
                }
            }
        }
        let tree = store.put_tree(parts)?;
        store.set_ref(&runtime.pin(), tree).map(|()| tree)
    }

    fn store(&self) -> Result<Store> {
        Store::open(&self.dir).map_err(|error| error.with_hint("name another cache folder in FORKFLUSH_CACHE"))
    }

    fn damaged(&self) -> Error {
        Error::failed(format!("{} is damaged", self.dir.display())).with_hint("remove that folder; it is made again")
    }
}

impl Resolver for Runtimes {
    fn resolve(&self, command: &str, cancel: &Cancel) -> Result<Option<Program>> {
        let name = command.strip_prefix("/usr/bin/").or_else(|| command.strip_prefix("/bin/")).unwrap_or(command);
        let runtime = RUNTIMES.iter().find(|runtime| runtime.commands.contains(&name));
        runtime.map(|runtime| self.load(runtime, None, cancel)).transpose()
    }

    /// The shell knows its own commands, runs scripts, and says so when a command does not exist.
    fn fallback(&self, args: &[String]) -> Vec<String> {
        [SHELL, "-c", r#""$@""#, SHELL].into_iter().map(String::from).chain(args.iter().cloned()).collect()
    }
}

/// The arguments that run a command line: directly if it has no shell syntax, and otherwise through the shell.
pub(crate) fn command_line(line: &str) -> Vec<String> {
    let is_plain = |c: char| c.is_alphanumeric() || " _-./,:+@".contains(c);
    let words: Vec<String> = line.split(' ').filter(|word| !word.is_empty()).map(String::from).collect();
    let names_program = |word: &String| word.contains('/') || RUNTIMES.iter().any(|it| it.commands.contains(&&**word));
    if line.chars().all(is_plain) && words.first().is_some_and(names_program) {
        return words;
    }
    vec![SHELL.into(), "-c".into(), line.into()]
}

fn decompress(xz: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    liblzma::read::XzDecoder::new(xz).read_to_end(&mut bytes).or_failed(|| "cannot unpack a runtime")?;
    Ok(bytes)
}
