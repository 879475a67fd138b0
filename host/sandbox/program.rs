//! From a command's name to the code that it runs.

use std::sync::Arc;

use super::kernel::{CallResult, Kernel};
use super::{Convention, Launch};
use crate::common::units::Bytes;
use crate::common::{Cancel, Error, Result};
use crate::ledger::price;
use crate::store::{Blob, BlobReader, Entry, Store};
use crate::vfs::{At, Follow, FsError, FsResult, Ino, Kind, Source};

const MAGIC: [u8; 4] = *b"\0asm";
const NATIVE_MAGIC: [u8; 4] = *b"\x7fELF";
const HEADER_BYTES: u64 = 8;
/// Well above any program that a compiler makes from an agent's source.
pub(crate) const MAX_MODULE: Bytes = Bytes(128 << 20);

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Reads a script, by its path from a launch's directory. A missing file gives nothing, as do a large one and a symlink.
pub(crate) type ReadFile<'a> = &'a mut dyn FnMut(&str) -> Option<Vec<u8>>;

/// Says what the names of commands mean.
pub(crate) trait Resolver: Send + Sync {
    /// The program that a name or a path stands for, if it is one of the installed commands.
    fn resolve(&self, command: &str, cancel: &Cancel) -> Result<Option<Program>>;

    /// The installed command that is to run in place of the launch's, if its arguments or scripts call for another.
    fn stand_in(&self, _launch: &Launch, _read_file: ReadFile<'_>) -> Option<&str> {
        None
    }

    /// Whether an installed command is a utility, without installing it. Any other command gives nothing.
    fn is_utility(&self, command: &str) -> Option<bool>;

    /// What goes before the arguments of any other command that is not a module, to hand it to an installed one.
    fn fallback(&self) -> &[&str];

    /// Changes whenever any command could behave differently.
    fn identity(&self) -> &str;
}

#[derive(Clone)]
pub(crate) struct Program {
    pub code: Code,
    /// Further code of a runtime, which `code` asks for by number.
    pub parts: Arc<[Code]>,
    /// Mounted when it first starts.
    pub files: Arc<[RuntimeFile]>,
    pub convention: Arc<Convention>,
}

#[derive(Clone)]
pub(crate) struct RuntimeFile {
    pub path: String,
    pub store: Store,
    pub entry: Entry,
}

#[derive(Clone)]
pub(crate) enum Code {
    /// Pinned by its hash, and so given all the time that it needs to compile.
    Runtime {
        name: Arc<str>,
        store: Store,
        blob: Blob,
    },
    Untrusted(Arc<[u8]>),
}

impl Code {
    pub(super) fn hash(&self) -> blake3::Hash {
        match self {
            Self::Runtime { blob, .. } => blob.hash(),
            Self::Untrusted(bytes) => blake3::Hasher::new_derive_key("untrusted module").update(bytes).finalize(),
        }
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Runtime { name, .. } => name,
            Self::Untrusted(_) => "a module",
        }
    }

    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Runtime { blob, .. } => blob.size,
            Self::Untrusted(bytes) => bytes.len() as u64,
        }
    }

    pub(super) fn is_component(&self) -> Result<bool> {
        match self {
            Self::Runtime { store, blob, .. } => {
                let mut header = vec![0; blob.size.min(HEADER_BYTES) as usize];
                BlobReader::open(store, *blob)?.read_at(0, &mut header).map(|()| is_component(&header))
            }
            Self::Untrusted(bytes) => Ok(is_component(bytes)),
        }
    }

    /// What to tell the user, if compiling it takes long enough to wonder.
    pub(super) fn slow_compile(&self) -> Option<String> {
        let (name, size) = (self.name(), self.size());
        let warning = if size > 50 << 20 { "; this takes a minute or two" } else { "" };
        (size > 4 << 20).then(|| format!("compiling {name} for this machine, once{warning}"))
    }
}

/// The last two bytes of the header say which layer of WebAssembly a file is of.
pub(super) fn is_component(bytes: &[u8]) -> bool {
    bytes.get(6..HEADER_BYTES as usize) == Some(&[1, 0])
}

impl Program {
    /// An ordinary WASI command.
    pub fn command(code: Code) -> Self {
        Self { code, parts: Arc::default(), files: Arc::default(), convention: Arc::default() }
    }
}

/// Why a program is not ready to start.
pub(super) enum LoadError {
    /// Its code is at fault. The reason is for the guest that asked for it.
    Refused(String),
    Host(Error),
}

impl From<Error> for LoadError {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

impl Kernel {
    /// May replace the launch's arguments by those of the fallback.
    pub(super) fn find_program(&mut self, launch: &mut Launch) -> CallResult<Option<Program>> {
        let (resolver, mut failure) = (self.resolver.clone(), None);
        let mut read_file = |path: &str| {
            self.script_at(&launch.cwd, path).unwrap_or_else(|error| {
                failure = Some(error);
                None
            })
        };
        let command = resolver.stand_in(launch, &mut read_file).unwrap_or(&launch.command);
        if let Some(failure) = failure {
            return Err(failure);
        }
        if let Some(program) = self.installed(command)? {
            return Ok(Some(program));
        }
        if let Some(bytes) = self.module_at(&launch.cwd, &launch.command)? {
            return Ok(Some(Program::command(Code::Untrusted(bytes.into()))));
        }
        launch.args[0] = launch.command.clone().into_bytes();
        let Some(command) = resolver.fallback().first() else { return Ok(None) };
        launch.args.splice(..0, resolver.fallback().iter().map(|arg| arg.as_bytes().to_vec()));
        Ok(self.installed(command)?)
    }

    /// Turns a bare name into a path, if the launch's `PATH` has such a program before it comes to the installed ones.
    pub(super) fn search_path(&mut self, launch: &mut Launch) -> CallResult<()> {
        let path = variable(&launch.env, "PATH").and_then(|path| str::from_utf8(path).ok());
        let Some(path) = path.filter(|_| !launch.command.contains('/')) else { return Ok(()) };
        for dir in path.split(':').take_while(|dir| !["/usr/bin", "/bin"].contains(dir)) {
            let candidate = format!("{}/{}", if dir.is_empty() { "." } else { dir }, launch.command);
            // A path that is too long is refused before the filesystem has charged anything.
            self.charge(price::NAME + (launch.cwd.len() + candidate.len()) as u64 * price::BYTE)?;
            let file = unless_missing(self.file_at(&launch.cwd, &candidate))?;
            if file.is_some_and(|file| self.vfs.stat(file).executable) {
                launch.command = candidate;
                break;
            }
        }
        Ok(())
    }

    /// Whether the launch would start a utility. Scripts and unknown names do, since they are handed to the shell.
    pub(super) fn starts_utility(&mut self, launch: &Launch) -> CallResult<bool> {
        match self.resolver.is_utility(&launch.command) {
            Some(is_utility) => Ok(is_utility),
            None => Ok(unless_missing(self.binary_at(&launch.cwd, &launch.command))?.is_none()),
        }
    }

    fn installed(&mut self, command: &str) -> Result<Option<Program>> {
        let cancel = self.backstop.cancel.clone();
        self.backstop.excusing(|| self.resolver.resolve(command, &cancel))
    }

    /// An absolute path can be followed even if the directory is gone.
    pub(super) fn lookup_from(&mut self, cwd: &str, path: &str, follow: Follow) -> FsResult<Ino> {
        let cwd = self.vfs.lookup(At::ROOT, if path.starts_with('/') { "/" } else { cwd }, Follow::Yes)?;
        self.vfs.lookup(At::anywhere_from(cwd), path, follow)
    }

    fn file_at(&mut self, cwd: &str, path: &str) -> FsResult<Option<Ino>> {
        let file = self.lookup_from(cwd, path, Follow::Yes)?;
        Ok((path.contains('/') && self.vfs.kind(file) == Kind::File).then_some(file))
    }

    /// The file, if it is a module or a native program.
    fn binary_at(&mut self, cwd: &str, path: &str) -> FsResult<Option<Ino>> {
        let Some(file) = self.file_at(cwd, path)? else { return Ok(None) };
        let mut magic = [0; MAGIC.len()];
        self.vfs.read(file, 0, &mut magic)?;
        Ok((magic == MAGIC || magic == NATIVE_MAGIC).then_some(file))
    }

    fn script_at(&mut self, cwd: &str, path: &str) -> CallResult<Option<Vec<u8>>> {
        let Some(file) = unless_missing(self.lookup_from(cwd, path, Follow::No).map(Some))? else { return Ok(None) };
        let size = self.vfs.stat(file).size;
        if self.vfs.kind(file) != Kind::File || size > MAX_SCRIPT_BYTES {
            return Ok(None);
        }
        self.charge(size * price::SEARCHED_BYTE)?;
        let mut bytes = vec![0; size as usize];
        self.vfs.read(file, 0, &mut bytes)?;
        Ok(Some(bytes))
    }

    /// Reads at most one byte more than a module may have.
    fn module_at(&mut self, cwd: &str, path: &str) -> CallResult<Option<Vec<u8>>> {
        let Some(file) = unless_missing(self.binary_at(cwd, path))? else { return Ok(None) };
        let mut bytes = vec![0; self.vfs.stat(file).size.min(MAX_MODULE.0 + 1) as usize];
        self.vfs.read(file, 0, &mut bytes)?;
        Ok(Some(bytes))
    }

    /// Mounts the files that a program needs, or says why it cannot run.
    pub(super) fn admit(&mut self, program: &Program) -> Result<(), String> {
        match &program.code {
            Code::Untrusted(bytes) if bytes.starts_with(&NATIVE_MAGIC) => {
                return Err("it is a native program; compile its source inside the sandbox".into());
            }
            Code::Untrusted(bytes) if !bytes.starts_with(&MAGIC) => return Err("it is not a WebAssembly module".into()),
            Code::Untrusted(bytes) if bytes.len() as u64 > MAX_MODULE.0 => {
                return Err(format!("a module may have at most {MAX_MODULE}"));
            }
            _ => {}
        }
        for file in program.files.iter() {
            match self.vfs.mount(&file.path, Source::Stored(&file.store, file.entry.clone())) {
                Ok(_) | Err(FsError::Exists) if !self.layout.is_bare() => {}
                _ => return Err(format!("it needs {}, which cannot be mounted here", file.path)),
            }
        }
        Ok(())
    }
}

/// Takes a path that leads nowhere for no file.
fn unless_missing(found: FsResult<Option<Ino>>) -> CallResult<Option<Ino>> {
    match found {
        Err(error @ (FsError::Store(_) | FsError::Limit(_))) => Err(error.into()),
        found => Ok(found.ok().flatten()),
    }
}

/// The value of a variable, in a list of `NAME=VALUE`.
pub(super) fn variable<'a>(env: &'a [Vec<u8>], name: &str) -> Option<&'a [u8]> {
    env.iter().find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}
