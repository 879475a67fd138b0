//! From a command's name to the program that it runs.

use super::kernel::{CallResult, Kernel, unless_missing};
use super::program::{Code, Launch, MAGIC, MAX_MODULE, NATIVE_MAGIC, Program};
use crate::common::Result;
use crate::ledger::price;
use crate::vfs::{Follow, FsError, Kind, Source};

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Returns the program for a launch: an installed command, a module in a file, or else the resolver's fallback. For the
/// fallback, the launch's arguments are changed too.
pub(super) fn find_program(kernel: &mut Kernel, launch: &mut Launch) -> CallResult<Option<Program>> {
    let resolver = kernel.resolver.clone();
    let mut failure = None;
    let mut read_file = |path: &str| {
        script_at(kernel, &launch.cwd, path).unwrap_or_else(|error| {
            failure = Some(error);
            None
        })
    };
    let command = resolver.substitute(launch, &mut read_file).unwrap_or(&launch.command);
    if let Some(failure) = failure {
        return Err(failure);
    }
    if let Some(program) = installed(kernel, command)? {
        return Ok(Some(program));
    }
    if let Some(bytes) = module_at(kernel, &launch.cwd, &launch.command)? {
        return Ok(Some(Program::command(Code::Untrusted(bytes.into()))));
    }
    launch.args[0] = launch.command.clone().into_bytes();
    let Some(command) = resolver.fallback().first() else { return Ok(None) };
    launch.args.splice(..0, resolver.fallback().iter().map(|arg| arg.as_bytes().to_vec()));
    Ok(installed(kernel, command)?)
}

/// Returns the program of an installed command. The time to install it is not the guest's.
fn installed(kernel: &mut Kernel, command: &str) -> Result<Option<Program>> {
    let cancel = kernel.backstop.cancel.clone();
    kernel.backstop.excluding(|| kernel.resolver.resolve(command, &cancel))
}

/// Reads a script for the resolver: see [`ReadFile`](super::program::ReadFile).
fn script_at(kernel: &mut Kernel, cwd: &str, path: &str) -> CallResult<Option<Vec<u8>>> {
    let Some(file) = unless_missing(kernel.lookup_from(cwd, path, Follow::No).map(Some))? else { return Ok(None) };
    let size = kernel.vfs.stat(file).size;
    if kernel.vfs.kind(file) != Kind::File || size > MAX_SCRIPT_BYTES {
        return Ok(None);
    }
    kernel.charge(size * price::SEARCHED_BYTE)?;
    let mut bytes = vec![0; size as usize];
    kernel.vfs.read(file, 0, &mut bytes)?;
    Ok(Some(bytes))
}

/// Reads a file if it is a module or a native program, up to one byte more than a module may have.
fn module_at(kernel: &mut Kernel, cwd: &str, path: &str) -> CallResult<Option<Vec<u8>>> {
    let Some(file) = unless_missing(kernel.binary_at(cwd, path))? else { return Ok(None) };
    let mut bytes = vec![0; kernel.vfs.stat(file).size.min(MAX_MODULE.0 + 1) as usize];
    kernel.vfs.read(file, 0, &mut bytes)?;
    Ok(Some(bytes))
}

/// Mounts the files that a program needs, or says why it cannot run.
pub(super) fn admit(kernel: &mut Kernel, program: &Program) -> Result<(), String> {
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
        let mounted = kernel.vfs.mount(&file.path, Source::Stored(&file.store, file.entry.clone()));
        let is_mounted = matches!(mounted, Ok(_) | Err(FsError::Exists));
        if !is_mounted || kernel.layout.is_bare() {
            return Err(format!("it needs {}, which cannot be mounted here", file.path));
        }
    }
    Ok(())
}
