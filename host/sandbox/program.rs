//! Programs, requests to start them, and the trait that says what a command's name means.

use std::sync::Arc;

use super::convention::Convention;
use crate::common::units::Bytes;
use crate::common::{Cancel, Error, Result};
use crate::store::{Blob, BlobReader, Entry, Store};

pub(super) const MAGIC: [u8; 4] = *b"\0asm";
pub(super) const NATIVE_MAGIC: [u8; 4] = *b"\x7fELF";
const HEADER_BYTES: u64 = 8;
/// The largest module that is accepted. This is well above any program that a compiler makes from an agent's source.
pub(crate) const MAX_MODULE: Bytes = Bytes(128 << 20);

/// Reads a script, by its path from a launch's directory. A missing file, a large file and a symlink give nothing.
pub(crate) type ReadFile<'a> = &'a mut dyn FnMut(&str) -> Option<Vec<u8>>;

/// Says what the names of commands mean.
pub(crate) trait Resolver: Send + Sync {
    /// Returns the program that a name or a path stands for, if it is one of the installed commands.
    fn resolve(&self, command: &str, cancel: &Cancel) -> Result<Option<Program>>;

    /// Returns the installed command that is to run in place of the launch's, if the launch's arguments or scripts call
    /// for another.
    fn substitute(&self, _launch: &Launch, _read_file: ReadFile<'_>) -> Option<&str> {
        None
    }

    /// Whether an installed command is a utility, without installing it. Any other command gives nothing.
    fn is_utility(&self, command: &str) -> Option<bool>;

    /// Returns what goes before the arguments of a command that is neither installed nor a module, to hand it to an
    /// installed command.
    fn fallback(&self) -> &[&str];

    /// Returns a text that changes whenever any command could behave differently.
    fn identity(&self) -> &str;
}

#[derive(Clone)]
pub(crate) struct Program {
    pub code: Code,
    /// The further parts of a runtime, which `code` asks for by number.
    pub parts: Arc<[Code]>,
    /// The files that are mounted when the program first starts.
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
    /// A runtime's code is pinned by its hash, and so is given all the time that it needs to compile.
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

    pub(super) fn is_runtime(&self) -> bool {
        matches!(self, Self::Runtime { .. })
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

    /// Returns what to tell the user, if the code takes long to compile.
    pub(super) fn slow_compile_notice(&self) -> Option<String> {
        let name = self.name();
        let size = self.size();
        let warning = if size > 50 << 20 { "; this takes a minute or two" } else { "" };
        (size > 4 << 20).then(|| format!("compiling {name} for this machine, once{warning}"))
    }
}

/// Whether a file that begins with these bytes is a module or a native program, and so no script.
pub(super) fn is_binary(magic: [u8; 4]) -> bool {
    magic == MAGIC || magic == NATIVE_MAGIC
}

/// Whether a file is a component. The last two bytes of the header say which layer of WebAssembly a file is of.
pub(super) fn is_component(bytes: &[u8]) -> bool {
    bytes.get(6..HEADER_BYTES as usize) == Some(&[1, 0])
}

impl Program {
    /// Returns the program of an ordinary WASI command.
    pub fn command(code: Code) -> Self {
        Self { code, parts: Arc::default(), files: Arc::default(), convention: Arc::default() }
    }
}

/// One program to start.
pub(crate) struct Launch {
    /// The program to run. If there is none, `command` names it.
    pub program: Option<Program>,
    /// A name or a path. Notices call the process by this, whatever program the command turns out to need.
    pub command: String,
    /// The arguments. The first is the name that the program is told it has.
    pub args: Vec<Vec<u8>>,
    /// The variables, each as `NAME=VALUE`.
    pub env: Vec<Vec<u8>>,
    pub cwd: String,
}

impl Launch {
    /// Returns a launch of the command that the first argument names. `args` may not be empty.
    pub fn new(args: Vec<String>, cwd: &str) -> Self {
        let command = args[0].clone();
        let args = args.into_iter().map(String::into_bytes).collect();
        Self { program: None, command, args, env: Vec::new(), cwd: cwd.into() }
    }
}

/// Why a program is not ready to start.
pub(super) enum LoadError {
    /// The program's code is at fault. The reason is for the guest that asked for the program.
    Refused(String),
    Host(Error),
}

impl From<Error> for LoadError {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}
