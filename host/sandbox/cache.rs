//! Compiled code on disk. It is native code, so it lives in a private folder and is checked before it is loaded.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use wasmtime::{Engine, Module};

use super::program::Refusal;
use super::{Code, SandboxOptions, compile};
use crate::common::{Cancel, Context, Error, Result};

/// Beyond this, the entries that were used longest ago are removed.
const MAX_CACHE_BYTES: u64 = 2 << 30;

pub(super) fn load(
    engine: &Engine,
    canonical_nans: bool,
    code: &Code,
    options: &SandboxOptions,
    cancel: &Cancel,
) -> Result<Result<Module, Refusal>> {
    let dir = options.cache_dir.join("compiled");
    let cannot_write = |error: io::Error| {
        Error::failed(format!("cannot write to {}: {error}", dir.display()))
            .with_hint("name another cache folder in FORKFLUSH_CACHE")
    };
    make_private(&dir).map_err(cannot_write)?;
    let mut engine_hash = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut engine_hash);
    let path = dir.join(format!("{}-{:016x}.cwasm", code.hash(), engine_hash.finish()));
    if let Some(module) = open(engine, &path) {
        return Ok(Ok(module));
    }
    let _activity = match code {
        Code::Runtime { name, .. } => Some((options.announce)(&format!("compiling {name} for this machine, once"))),
        Code::Untrusted(_) => None,
    };
    // Whoever gets the lock second finds the work done.
    let lock = File::create(path.with_extension("lock")).map_err(cannot_write)?;
    while let Err(TryLockError::WouldBlock) = lock.try_lock() {
        cancel.sleep(Duration::from_millis(50))?;
    }
    if let Some(module) = open(engine, &path) {
        return Ok(Ok(module));
    }
    let compiled = compile::compile(code, canonical_nans, options, cancel)?;
    let saved = compiled.as_ref().map_or(Ok(()), |native| save(&dir, &path, native));
    let _ = fs::remove_file(path.with_extension("lock"));
    saved.map_err(cannot_write)?;
    // Loading can still refuse it, for needing more tables or memories than a process has.
    Ok(compiled.and_then(|_| {
        File::open(&path)
            .or_failed(|| "it vanished")
            .and_then(|file| map(engine, file))
            .map_err(|error| error.to_string())
    }))
}

fn open(engine: &Engine, path: &Path) -> Option<Module> {
    let file = File::open(path).ok()?;
    let hash = blake3::Hasher::new().update_reader(&file).ok()?.finalize();
    if fs::read(path.with_extension("blake3")).ok()? != hash.as_bytes() {
        return None;
    }
    // Only the order of removal depends on this.
    let _ = file.set_modified(SystemTime::now());
    map(engine, file).ok()
}

#[expect(unsafe_code, reason = "loading native code cannot be checked by the compiler")]
fn map(engine: &Engine, file: File) -> Result<Module> {
    // SAFETY: wasmtime made the file, only this user can write to its folder, and it is replaced but never rewritten.
    unsafe { Module::deserialize_open_file(engine, file) }.or_failed(|| "it cannot be loaded")
}

fn save(dir: &Path, path: &Path, native: &[u8]) -> io::Result<()> {
    make_room(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(native)?;
    fs::write(path.with_extension("blake3"), blake3::hash(native).as_bytes())?;
    file.persist(path)?;
    Ok(())
}

fn make_room(dir: &Path) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(|_| entry.path().extension().is_some_and(|end| end == "cwasm"))?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(dir)?.flatten().filter_map(describe).collect();
    entries.sort();
    let mut kept = 0;
    for (_, size, path) in entries.into_iter().rev() {
        kept += size;
        if kept > MAX_CACHE_BYTES {
            // Another process may be removing it too.
            let _ = fs::remove_file(&path).and_then(|()| fs::remove_file(path.with_extension("blake3")));
        }
    }
    Ok(())
}

#[cfg(unix)]
fn make_private(dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let metadata = fs::metadata(dir)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it, so the code in it cannot be trusted"));
    }
    Ok(())
}

#[cfg(not(unix))]
fn make_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).create(dir)
}
