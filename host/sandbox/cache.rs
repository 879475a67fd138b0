//! Compiled code and the results of sealed programs, on disk. The folder is private, and each entry is checked.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::common::{Cancel, Error, Result};

/// The size from which an entry is large. Large entries are runtimes, as a rule, and many small entries must not push
/// them out.
const LARGE: u64 = 16 << 20;
/// How many bytes the small entries may take, and the large entries. Beyond that, the least recently used are removed.
const MAX_BYTES: [u64; 2] = [1 << 30, 2 << 30];
/// The age at which a temporary file is taken to have been left by a killed process.
const ABANDONED: Duration = Duration::from_secs(3600);
/// The extension of an entry's own file.
const ENTRY: &str = "bin";
/// The extension of the file that holds an entry's hash. The file's time is that of the entry's last use.
const CHECKSUM: &str = "blake3";
/// The extension of the file that records a passed check of a large entry: see [`stamp_of`].
const STAMP: &str = "checked";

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

    /// Opens the entry, unless it is missing or damaged. An entry's file is replaced but never rewritten.
    pub fn open(&self) -> Option<File> {
        let mut file = File::open(&self.path).ok()?;
        let mut checksum = File::open(self.path.with_extension(CHECKSUM)).ok()?;
        // Hashing a runtime takes longer than a short command does.
        let stamp = stamp_of(&file.metadata().ok()?);
        let stamp_path = self.path.with_extension(STAMP);
        if stamp.is_none() || stamp != fs::read_to_string(&stamp_path).ok() {
            let mut expected = [0; blake3::OUT_LEN];
            checksum.read_exact(&mut expected).ok()?;
            if blake3::Hasher::new().update_reader(&file).ok()?.finalize() != expected {
                return None;
            }
            if let Some(stamp) = stamp {
                // The file is synced first, or the stamp could outlast a power cut that the bytes did not.
                let _ = file.sync_data().and_then(|()| fs::write(stamp_path, stamp));
            }
        }
        // Only the order of removal depends on this.
        let _ = checksum.set_modified(SystemTime::now());
        file.rewind().ok()?;
        Some(file)
    }

    pub fn save(&self, bytes: &[u8]) -> Result<File> {
        let save = || {
            make_room(&self.dir, MAX_BYTES)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
            file.write_all(bytes).and_then(|()| file.rewind())?;
            fs::write(self.path.with_extension(CHECKSUM), blake3::hash(bytes).as_bytes())?;
            Ok(file.persist(&self.path)?)
        };
        save().map_err(|error| self.cannot_write(error))
    }

    /// Makes the entry unless another process has made it meanwhile.
    pub fn make_once<E: From<Error>>(
        &self,
        cancel: &Cancel,
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<File, E> {
        let lock_path = self.path.with_extension("lock");
        let lock = File::create(&lock_path).map_err(|error| self.cannot_write(error))?;
        cancel.lock(&lock, || ())?;
        let made = match self.open() {
            Some(file) => Ok(file),
            None => make().and_then(|bytes| Ok(self.save(&bytes)?)),
        };
        let _ = fs::remove_file(lock_path);
        made
    }

    fn cannot_write(&self, error: io::Error) -> Error {
        Error::failed(format!("cannot write to {}: {error}", self.dir.display()))
            .with_hint("if its disk is full, free some space; or name another cache folder in FORKFLUSH_CACHE")
    }
}

/// Returns a text that changes with any write to a large entry. The text also changes each day, so that a failing disk
/// is noticed too. A small entry has no stamp, and is hashed on each use.
#[cfg(unix)]
fn stamp_of(entry: &Metadata) -> Option<String> {
    use std::os::unix::fs::MetadataExt;

    let day = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs() / 86_400;
    (entry.len() >= LARGE).then(|| format!("{:?}", (day, entry.ino(), entry.len(), entry.ctime(), entry.ctime_nsec())))
}

#[cfg(not(unix))]
fn stamp_of(_: &Metadata) -> Option<String> {
    None
}

/// Removes abandoned temporary files, and the entries that were used longest ago. `room` is how many bytes of small
/// entries, and of large ones, may stay.
fn make_room(dir: &Path, mut room: [u64; 2]) -> io::Result<()> {
    let files: Vec<_> = fs::read_dir(dir)?.flatten().collect();
    let mut entries = Vec::new();
    for file in files {
        if !file.file_name().to_string_lossy().starts_with(".tmp") {
            entries.extend(Usage::of(&file));
        } else if is_abandoned(&file) {
            let _ = fs::remove_file(file.path());
        }
    }
    entries.sort();
    for Usage { size, path, .. } in entries.into_iter().rev() {
        let room = &mut room[usize::from(size >= LARGE)];
        if size > *room {
            for extension in [ENTRY, CHECKSUM, STAMP] {
                // Another process may be removing the file too.
                let _ = fs::remove_file(path.with_extension(extension));
            }
        }
        *room = room.saturating_sub(size);
    }
    Ok(())
}

/// An entry on disk. The entry that was used longest ago sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Usage {
    last_used: Option<SystemTime>,
    size: u64,
    path: PathBuf,
}

impl Usage {
    /// Returns nothing for a file that is no entry, such as a checksum.
    fn of(file: &fs::DirEntry) -> Option<Self> {
        let path = file.path();
        if path.extension()? != ENTRY {
            return None;
        }
        let last_used = path.with_extension(CHECKSUM).metadata().and_then(|checksum| checksum.modified()).ok();
        Some(Self { last_used, size: file.metadata().ok()?.len(), path })
    }
}

/// Whether a temporary file is so old that the process which wrote it must have been killed.
fn is_abandoned(file: &fs::DirEntry) -> bool {
    let Ok(modified) = file.metadata().and_then(|metadata| metadata.modified()) else { return false };
    modified.elapsed().is_ok_and(|age| age > ABANDONED)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn saved(dir: &Path, name: &str, size: u64) -> CacheEntry {
        let entry = CacheEntry::new(dir, name).unwrap();
        entry.save(&vec![7; size as usize]).unwrap();
        entry
    }

    #[test]
    fn damage_is_found_even_after_an_entry_has_passed_its_check() {
        let dir = tempfile::tempdir().unwrap();
        for entry in [saved(dir.path(), "small", 100), saved(dir.path(), "large", LARGE)] {
            assert!(entry.open().is_some() && entry.open().is_some());
            // Longer than a tick of the clock that files get their times from.
            std::thread::sleep(Duration::from_millis(30));
            let mut file = File::options().write(true).open(&entry.path).unwrap();
            let modified = file.metadata().unwrap().modified().unwrap();
            file.write_all(b"x").and_then(|()| file.set_modified(modified)).unwrap();
            assert!(entry.open().is_none());
        }
    }

    #[cfg(unix)]
    #[test]
    fn compiled_code_is_not_kept_where_others_can_write() {
        let dir = tempfile::tempdir().unwrap();
        let folder = saved(dir.path(), "a", 1).dir;
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o770)).unwrap();
        assert!(CacheEntry::new(dir.path(), "a").is_err());
    }

    #[test]
    fn small_entries_push_out_the_least_used_of_their_own_kind() {
        let dir = tempfile::tempdir().unwrap();
        let entries =
            [("large", LARGE), ("a", 100), ("b", 100), ("c", 100)].map(|(name, size)| saved(dir.path(), name, size));
        for (entry, second) in entries.iter().zip(1..) {
            let checksum = File::options().write(true).open(entry.path.with_extension(CHECKSUM)).unwrap();
            checksum.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        }
        entries[1].open().unwrap();
        make_room(&entries[0].dir, [250, LARGE]).unwrap();
        assert_eq!(entries.map(|entry| entry.open().is_some()), [true, true, false, true]);
    }
}
