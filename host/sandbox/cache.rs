//! Compiled code and the results of sealed programs, on disk. The folder is private, and each entry is checked.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::common::{Cancel, Error, Result};

/// Beyond this, the entries that were used longest ago are removed.
const MAX_CACHE_BYTES: u64 = 2 << 30;
const ENTRY: &str = "bin";
const CHECKSUM: &str = "blake3";

pub(super) struct CacheEntry {
    dir: PathBuf,
    path: PathBuf,
}

impl CacheEntry {
    pub fn new(cache_dir: &Path, name: &str) -> Result<Self> {
        let dir = cache_dir.join("compiled");
        let entry = Self { path: dir.join(name).with_extension(ENTRY), dir };
        make_private(&entry.dir).map_err(|error| entry.cannot_write(error))?;
        Ok(entry)
    }

    /// Nothing, if it is missing or damaged. The file is replaced but never rewritten.
    pub fn open(&self) -> Option<File> {
        let mut file = File::open(&self.path).ok()?;
        let hash = blake3::Hasher::new().update_reader(&file).ok()?.finalize();
        if fs::read(self.path.with_extension(CHECKSUM)).ok()? != hash.as_bytes() {
            return None;
        }
        // Only the order of removal depends on this.
        let _ = file.set_modified(SystemTime::now());
        file.rewind().ok().map(|()| file)
    }

    pub fn save(&self, bytes: &[u8]) -> Result<File> {
        let save = || {
            make_room(&self.dir)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
            file.write_all(bytes).and_then(|()| file.rewind())?;
            fs::write(self.path.with_extension(CHECKSUM), blake3::hash(bytes).as_bytes())?;
            Ok(file.persist(&self.path)?)
        };
        save().map_err(|error| self.cannot_write(error))
    }

    /// Makes the entry unless another process has made it meanwhile.
    pub fn make_once<E>(
        &self,
        cancel: &Cancel,
        make: impl FnOnce() -> Result<Result<Vec<u8>, E>>,
    ) -> Result<Result<File, E>> {
        let lock_path = self.path.with_extension("lock");
        let lock = File::create(&lock_path).map_err(|error| self.cannot_write(error))?;
        cancel.lock(&lock, || ())?;
        let made = match self.open() {
            Some(file) => Ok(Ok(file)),
            None => {
                make().and_then(|made| made.map_or_else(|refusal| Ok(Err(refusal)), |bytes| self.save(&bytes).map(Ok)))
            }
        };
        let _ = fs::remove_file(lock_path);
        made
    }

    fn cannot_write(&self, error: io::Error) -> Error {
        Error::failed(format!("cannot write to {}: {error}", self.dir.display()))
            .with_hint("name another cache folder in FORKFLUSH_CACHE")
    }
}

fn make_room(dir: &Path) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(|_| entry.path().extension().is_some_and(|end| end == ENTRY))?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(dir)?.flatten().filter_map(describe).collect();
    entries.sort();
    let mut kept = 0;
    for (_, size, path) in entries.into_iter().rev() {
        kept += size;
        if kept > MAX_CACHE_BYTES {
            // Another process may be removing it too.
            let _ = fs::remove_file(&path).and_then(|()| fs::remove_file(path.with_extension(CHECKSUM)));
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
