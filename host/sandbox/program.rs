//! From a command's name to the code that it runs.

use std::sync::Arc;

use super::world::World;
use crate::common::units::Bytes;
use crate::common::{Cancel, Result};
use crate::store::{Blob, Entry, Store};
use crate::vfs::{At, Follow, FsError, Kind, Source};

const MAGIC: [u8; 4] = *b"\0asm";
/// Well above any program that a compiler makes from an agent's source.
const MAX_MODULE: Bytes = Bytes(128 << 20);

/// Says what the names of commands mean.
pub(crate) trait Resolver: Send + Sync {
    /// The program that a name or a path stands for, if it is one of the installed commands.
    fn resolve(&self, command: &str, cancel: &Cancel) -> Result<Option<Program>>;

    /// The arguments that hand any other command that is not a module to an installed one.
    fn fallback(&self, args: &[String]) -> Vec<String>;
}

#[derive(Clone)]
pub(crate) struct Program {
    pub code: Code,
    /// The export to call. If it returns a number, that is the exit code.
    pub entry: &'static str,
    /// Mounted when it first starts.
    pub files: Vec<RuntimeFile>,
    /// It finds its directory in `PWD`, so it gives the host only paths from the root.
    pub reads_pwd: bool,
    /// Imports that do nothing and return a number: module, name and that number.
    pub stubs: &'static [(&'static str, &'static str, i32)],
}

#[derive(Clone)]
pub(crate) struct RuntimeFile {
    pub path: &'static str,
    pub store: Store,
    pub entry: Entry,
}

#[derive(Clone)]
pub(crate) enum Code {
    /// Pinned by its hash, and so given all the time that it needs to compile.
    Runtime {
        name: &'static str,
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
}

impl Program {
    /// An ordinary WASI command.
    pub fn command(code: Code) -> Self {
        Self { code, entry: "_start", files: Vec::new(), reads_pwd: false, stubs: &[] }
    }
}

/// Why a program cannot start, for the guest that asked for it.
pub(super) type Refusal = String;

impl World {
    /// May replace `args` by those of the fallback.
    pub(super) fn find_program(&mut self, args: &mut Vec<String>, cwd: At) -> Result<Result<Program, Refusal>> {
        if let Some(program) = self.resolver.resolve(&args[0], &self.cancel)? {
            return Ok(Ok(program));
        }
        if let Some(bytes) = self.module_at(cwd, &args[0])? {
            return Ok(Ok(Program::command(Code::Untrusted(bytes.into()))));
        }
        *args = self.resolver.fallback(args);
        Ok(self.resolver.resolve(&args[0], &self.cancel)?.ok_or_else(|| "there is no such command".into()))
    }

    /// Reads at most one byte more than a module may have.
    fn module_at(&mut self, cwd: At, path: &str) -> Result<Option<Vec<u8>>> {
        let mut read = || {
            let file = self.vfs.lookup(cwd, path, Follow::Yes)?;
            let mut magic = [0; MAGIC.len()];
            if !path.contains('/') || self.vfs.kind(file) != Kind::File {
                return Ok(None);
            }
            self.vfs.read(file, 0, &mut magic)?;
            if magic != MAGIC {
                return Ok(None);
            }
            let mut bytes = vec![0; self.vfs.stat(file).size.min(MAX_MODULE.0 + 1) as usize];
            self.vfs.read(file, 0, &mut bytes).map(|_| Some(bytes))
        };
        match read() {
            Err(FsError::Store(error)) => Err(error),
            found => Ok(found.ok().flatten()),
        }
    }

    pub(super) fn admit(&mut self, program: &Program) -> Result<(), Refusal> {
        match &program.code {
            Code::Untrusted(bytes) if !bytes.starts_with(&MAGIC) => return Err("it is not a WebAssembly module".into()),
            Code::Untrusted(bytes) if bytes.len() as u64 > MAX_MODULE.0 => {
                return Err(format!("a module may have at most {MAX_MODULE}"));
            }
            _ => {}
        }
        for file in &program.files {
            match self.vfs.mount(file.path, Source::Stored(&file.store, file.entry.clone())) {
                Ok(_) | Err(FsError::Exists) if !self.layout.is_bare() => {}
                _ => return Err(format!("it needs {}, which cannot be mounted here", file.path)),
            }
        }
        Ok(())
    }
}
