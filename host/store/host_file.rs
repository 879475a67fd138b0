//! One file or symlink in a host folder: whether it is safe to write, whether it is already there, and how to write it
//! atomically.

use std::io::{self, Read, Write};
use std::path::Path;

use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::import::RESERVED_NAMES;
use super::{Blob, BlobReader, Entry, Store};
use crate::common::{Context, Result};

/// The start of a file's name while the file is being written.
pub(super) const UNFINISHED: &str = ".forkflush-unfinished";
pub(super) const RESERVED_REASON: &str = "programs on the host would take it for their own settings";

/// A file to write to the host.
pub(super) struct NewFile<'a> {
    pub blob: Blob,
    pub executable: bool,
    /// The file's name until it is complete.
    pub temporary_name: &'a str,
    /// The metadata of the file that is replaced, if the new file is to keep that owner and those permissions.
    pub replaces: Option<&'a Metadata>,
}

/// Whether a name must never be written to the host, in any mix of upper and lower case.
pub(super) fn is_reserved(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    RESERVED_NAMES.contains(&name.as_str()) || name.starts_with(UNFINISHED)
}

/// Whether a symlink at the relative `path` with this `target` may lead out of the folder that `path` starts in.
fn may_point_outside(path: &str, target: &str) -> bool {
    let steps: Vec<&str> = target.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    let ups = steps.iter().take_while(|step| **step == "..").count();
    // After a name, `..` may be leaving the place that another symlink led to.
    target.starts_with('/') || ups > path.matches('/').count() || steps[ups..].contains(&"..")
}

impl Store {
    /// Why an entry must not be written to the host, if it must not. An agent may have made the entry.
    pub(crate) fn hazard(&self, path: &str, name: &str, entry: &Entry) -> Result<Option<&'static str>> {
        Ok(match entry {
            _ if is_reserved(name) => Some(RESERVED_REASON),
            _ if name.eq_ignore_ascii_case("HEAD") && self.may_be_git_head(entry)? => {
                Some("git would take its folder for a repository, and obey the settings and hooks there")
            }
            Entry::Symlink(target) if may_point_outside(path, target) => {
                Some("it is a symlink that may point outside the folder")
            }
            _ => None,
        })
    }

    /// Whether an entry could be git's `HEAD`. Git recognises a repository, whatever its folder is called, by a `HEAD`
    /// that names a branch or a commit.
    fn may_be_git_head(&self, entry: &Entry) -> Result<bool> {
        const COMMIT_DIGITS: usize = 40;
        let Entry::File { blob, .. } = entry else { return Ok(matches!(entry, Entry::Symlink(_))) };
        let mut start = vec![0; blob.size.min(COMMIT_DIGITS as u64) as usize];
        BlobReader::open(self, *blob)?.read_at(0, &mut start)?;
        Ok(start.starts_with(b"ref:") || (start.len() == COMMIT_DIGITS && start.iter().all(u8::is_ascii_hexdigit)))
    }

    /// Whether a file of the blob's size has the blob's bytes.
    pub(super) fn has_bytes(&self, mut file: impl Read, blob: Blob) -> Result<bool> {
        let mut is_same = true;
        BlobReader::open(self, blob)?.for_each_chunk(|chunk| {
            let mut found = vec![0; chunk.len()];
            is_same = is_same && file.read_exact(&mut found).is_ok() && found == chunk;
            Ok(())
        })?;
        Ok(is_same)
    }

    /// Writes a file completely or not at all. A symlink that has the name is replaced, and not followed. `shown` is
    /// the file's path in messages.
    pub(super) fn write_host_file(&self, dir: &Dir, name: &str, new: NewFile<'_>, shown: &Path) -> Result<()> {
        let cannot_write = || format!("cannot write {}", shown.display());
        let reader = BlobReader::open(self, new.blob)?;
        let mut file = new.create(dir).or_failed(cannot_write)?;
        let mut written = reader.for_each_chunk(|chunk| file.write_all(chunk).or_failed(cannot_write));
        if let Some(old) = new.replaces {
            written = written.and_then(|()| prepare_replacement(&file, old, new.executable).or_failed(cannot_write));
        }
        drop(file);
        let renamed = written.and_then(|()| dir.rename(new.temporary_name, dir, name).or_failed(cannot_write));
        if renamed.is_err() {
            let _ = dir.remove_file(new.temporary_name);
        }
        renamed
    }
}

impl NewFile<'_> {
    fn create(&self, dir: &Dir) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if self.replaces.is_some() {
            // The old file may be private.
            cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        } else if self.executable {
            cap_std::fs::OpenOptionsExt::mode(&mut options, 0o777);
        }
        match dir.open_with(self.temporary_name, &options) {
            // An interrupted write may have left a file with this name.
            Err(_) if dir.remove_file(self.temporary_name).is_ok() => dir.open_with(self.temporary_name, &options),
            created => created,
        }
    }
}

/// Gives a file the owner and permissions of the `old` file that it will replace. The file is then synced, so that a
/// power cut leaves one of the two complete.
#[cfg(unix)]
fn prepare_replacement(file: &File, old: &Metadata, executable: bool) -> io::Result<()> {
    use cap_std::fs::{MetadataExt, Permissions, PermissionsExt};

    // Anyone may keep a group that they are in, but only root may keep another owner.
    let _ = std::os::unix::fs::fchown(file, None, Some(old.gid()));
    let _ = std::os::unix::fs::fchown(file, Some(old.uid()), None);
    let mut mode = old.mode() & 0o777;
    if executable != super::import::is_executable(old) {
        let whoever_may_read = (mode & 0o444) >> 2;
        mode = if executable { mode | 0o100 | whoever_may_read } else { mode & !0o111 };
    }
    file.set_permissions(Permissions::from_mode(mode))?;
    file.sync_all()
}

#[cfg(not(unix))]
fn prepare_replacement(file: &File, _: &Metadata, _: bool) -> io::Result<()> {
    file.sync_all()
}
