//! Writes a snapshot into a host folder, without writing outside it and without losing what is there.

use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::host_file::{NewFile, UNFINISHED};
use super::import::is_executable;
use super::tree::{check_depth, join};
use super::{Entry, Skipped, Store, TreeId};
use crate::common::{Context, Error, Result, text};

/// Whether a file or symlink that differs from the snapshot's may be replaced. A folder never is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Overwrite {
    Refuse,
    Allow,
}

impl Store {
    /// Writes a snapshot's files into a folder, which is created if it is missing.
    ///
    /// Files in the folder that the snapshot lacks are left alone. Returns the paths that were left out for safety:
    /// `.git` and `.forkflush`, a `HEAD` file that would make git take its folder for a repository, and symlinks that
    /// may point outside the folder.
    ///
    /// # Errors
    ///
    /// Fails, and writes nothing, if the folder already has other content at one of the snapshot's paths. Also fails if
    /// the folder cannot be written, or the store lacks the snapshot.
    pub fn export(&self, snapshot: TreeId, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let skipped = self.export_with(snapshot, folder.as_ref(), Overwrite::Refuse)?;
        Ok(skipped.into_iter().map(|skipped| skipped.path).collect())
    }

    /// Like [`export`](Self::export), but may overwrite files, and gives the reason for each path that it leaves out.
    pub(crate) fn export_with(&self, tree: TreeId, folder: &Path, overwrite: Overwrite) -> Result<Vec<Skipped>> {
        let cannot_open = || format!("cannot write to the folder {}", folder.display());
        std::fs::create_dir_all(folder).or_invalid(cannot_open)?;
        let dir = Dir::open_ambient_dir(folder, ambient_authority()).or_invalid(cannot_open)?;
        let mut export = Export { store: self, folder, overwrite, conflicts: Vec::new(), skipped: Vec::new() };
        export.find_conflicts(&dir, tree, "")?;
        if !export.conflicts.is_empty() {
            let names = text::first_few(&export.conflicts, 10);
            let message =
                format!("nothing was written, because {} already holds other content at: {names}", folder.display());
            return Err(Error::failed(message).with_hint(match overwrite {
                Overwrite::Refuse => "export to a new folder, or add --overwrite to replace those files",
                Overwrite::Allow => "a folder is never replaced by a file; move it away, or export to a new folder",
            }));
        }
        export.write_dir(&dir, tree, "")?;
        Ok(export.skipped)
    }
}

/// The state of one export.
struct Export<'a> {
    store: &'a Store,
    folder: &'a Path,
    overwrite: Overwrite,
    conflicts: Vec<String>,
    skipped: Vec<Skipped>,
}

/// What is on disk at the path where an entry belongs.
enum Existing {
    Nothing,
    Same,
    Folder(Dir),
    Other,
}

impl Export<'_> {
    fn find_conflicts(&mut self, dir: &Dir, tree: TreeId, relative: &str) -> Result<()> {
        for (name, entry) in self.store.entries(tree)? {
            let path = join(relative, &name);
            if self.store.hazard(&path, &name, &entry)?.is_some() {
                continue;
            }
            match (self.existing(dir, &name, &entry, &path)?, entry) {
                (Existing::Folder(folder), Entry::Dir(tree)) => self.find_conflicts(&folder, tree, &path)?,
                (Existing::Folder(_), _) => self.conflicts.push(path),
                (Existing::Other, _) if self.overwrite == Overwrite::Refuse => self.conflicts.push(path),
                _ => {}
            }
        }
        Ok(())
    }

    fn write_dir(&mut self, dir: &Dir, tree: TreeId, relative: &str) -> Result<()> {
        check_depth(relative)?;
        for (name, entry) in self.store.entries(tree)? {
            let name = &*name;
            let path = join(relative, name);
            let shown = self.folder.join(&path);
            let cannot_write = || format!("cannot write {}", shown.display());
            if let Some(reason) = self.store.hazard(&path, name, &entry)? {
                self.skipped.push(Skipped { path: shown, reason: reason.into() });
                continue;
            }
            match (self.existing(dir, name, &entry, &path)?, &entry) {
                (Existing::Same, _) => continue,
                (Existing::Folder(folder), Entry::Dir(tree)) => {
                    self.write_dir(&folder, *tree, &path)?;
                    continue;
                }
                (Existing::Nothing, _) => {}
                (Existing::Other, Entry::File { .. }) if self.overwrite == Overwrite::Allow => {}
                (Existing::Other, _) if self.overwrite == Overwrite::Allow => {
                    dir.remove_file_or_symlink(name).or_failed(cannot_write)?;
                }
                // The first walk found no conflict, but some filesystems treat names that differ in case as one name.
                _ => return Err(Error::failed(format!("{}: the name is taken", cannot_write()))),
            }
            // None of these calls follows a symlink that has the name.
            match entry {
                Entry::Dir(tree) => {
                    let folder = dir.create_dir(name).and_then(|()| dir.open_dir_nofollow(name));
                    self.write_dir(&folder.or_failed(cannot_write)?, tree, &path)?;
                }
                Entry::Symlink(target) => DirExt::symlink(dir, target, name).or_failed(cannot_write)?,
                Entry::File { blob, executable } => {
                    // The temporary name never varies, so repeating an interrupted export leaves no such file behind.
                    let file = NewFile { blob, executable, temporary_name: UNFINISHED, replaces: None };
                    self.store.write_host_file(dir, name, file, &shown)?;
                }
            }
        }
        Ok(())
    }

    fn existing(&self, dir: &Dir, name: &str, entry: &Entry, path: &str) -> Result<Existing> {
        let cannot_read = || format!("cannot read {}", self.folder.join(path).display());
        let metadata = match dir.symlink_metadata(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Existing::Nothing),
            metadata => metadata.or_failed(cannot_read)?,
        };
        let is_same = match entry {
            _ if metadata.is_dir() => return dir.open_dir_nofollow(name).map(Existing::Folder).or_failed(cannot_read),
            Entry::Symlink(target) => dir.read_link_contents(name).is_ok_and(|found| found == Path::new(target)),
            Entry::File { blob, executable } if metadata.is_file() && metadata.len() == blob.size => {
                let keeps_mode = self.overwrite == Overwrite::Refuse || is_executable(&metadata) == *executable;
                keeps_mode && self.store.has_bytes(dir.open(name).or_failed(cannot_read)?, *blob)?
            }
            _ => false,
        };
        Ok(if is_same { Existing::Same } else { Existing::Other })
    }
}
