//! Applies the difference between two snapshots to a host folder, without losing anything that is in the folder.
//!
//! A first walk only looks for conflicts. A second walk writes, and checks each path again just before it does.

use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};

use super::host_file::{NewFile, RESERVED_REASON, UNFINISHED, is_reserved};
use super::import::is_executable;
use super::tree::{check_depth, join};
use super::{Change, Entry, Skipped, Store, TreeId};
use crate::common::{Context, Error, Result, text};

/// What [`Store::apply`] has done to a folder. It is filled in even if the rest of the work then fails.
#[derive(Default)]
pub(crate) struct Applied {
    /// Files and symlinks, in the order in which they were written.
    pub written: Vec<Change>,
    /// Changes that were left out for safety.
    pub skipped: Vec<Skipped>,
    /// Folders that were to be removed, but hold something that was not imported.
    pub remaining_folders: Vec<PathBuf>,
}

impl Store {
    /// Changes `folder`, whose import gave `before`, to match `after`. If any path conflicts, nothing is written.
    ///
    /// The `protected` folders, which need not exist, are left as they are.
    pub(crate) fn apply(
        &self,
        [before, after]: [TreeId; 2],
        folder: &Path,
        protected: &[PathBuf],
        applied: &mut Applied,
    ) -> Result<()> {
        let cannot_open = || format!("cannot write to the folder {}", folder.display());
        let root = folder.canonicalize().or_failed(cannot_open)?;
        let dir = Dir::open_ambient_dir(&root, ambient_authority()).or_failed(cannot_open)?;
        let mut apply = Apply {
            store: self,
            folder,
            protected: protected.iter().flat_map(|path| paths_within(&root, path)).collect(),
            temporary_name: format!("{UNFINISHED}-{}", std::process::id()),
            changed_meanwhile: Vec::new(),
            not_imported: Vec::new(),
            applied,
        };
        let trees = [Some(before), Some(after)];
        let checked = apply.find_conflicts(&dir, "", trees).and_then(|()| apply.refuse_conflicts());
        checked.map_err(|error| error.about(format!("nothing was written to {}", folder.display())))?;
        apply.write_dir(&dir, "", trees).map_err(|error| {
            error.about(format!("writing stopped after {}", text::counted(apply.applied.written.len(), "file")))
        })
    }
}

/// The state of one call of [`Store::apply`].
struct Apply<'a> {
    store: &'a Store,
    /// The folder as the user typed it, for messages.
    folder: &'a Path,
    /// The protected folders, relative to `folder`. They are in lower case, since some filesystems ignore case.
    protected: Vec<PathBuf>,
    /// The name of a file while it is being written. It has this process's id, since other processes may be writing to
    /// the same folder.
    temporary_name: String,
    /// Conflicts at paths that were imported, and have changed on disk since.
    changed_meanwhile: Vec<String>,
    /// Conflicts at paths that are on disk, but not in the first snapshot.
    not_imported: Vec<String>,
    applied: &'a mut Applied,
}

/// A name whose entry differs between the two snapshots.
struct Step {
    name: String,
    path: String,
    before: Option<Entry>,
    after: Option<Entry>,
}

/// What is on disk at a step's path.
enum OnDisk {
    /// The disk already matches the second snapshot.
    Done,
    /// Nothing, as in the first snapshot.
    Nothing,
    /// The first snapshot's file or symlink.
    Imported(Metadata),
    /// A folder that the first snapshot has too, or that only the second snapshot has.
    Folder(Dir),
    /// Something that neither snapshot accounts for.
    Conflict,
}

impl Step {
    /// The step's directories in the two snapshots, where its entries are directories.
    fn trees(&self) -> [Option<TreeId>; 2] {
        [&self.before, &self.after].map(|entry| entry.as_ref()?.as_dir())
    }

    /// Whether the second snapshot has a file or a symlink here.
    fn makes_file(&self) -> bool {
        self.after.as_ref().is_some_and(|entry| entry.as_dir().is_none())
    }
}

impl Apply<'_> {
    /// The steps for one directory. Removals come first, since on some filesystems a name that changed only its case is
    /// still the same name.
    fn steps(&self, dir_path: &str, trees: [Option<TreeId>; 2]) -> Result<Vec<Step>> {
        check_depth(dir_path)?;
        let mut steps = Vec::new();
        for (name, [before, after]) in self.store.differing_entries(trees)? {
            steps.push(Step { path: join(dir_path, &name), name: name.to_string(), before, after });
        }
        steps.sort_by_key(|step| step.after.is_some());
        Ok(steps)
    }

    /// Why a step must be skipped for safety, if it must.
    fn hazard(&self, step: &Step) -> Result<Option<&'static str>> {
        let path = PathBuf::from(step.path.to_lowercase());
        // A symlink on the way to a protected folder would put another folder in its place.
        let is_affected = |folder: &PathBuf| *folder == path || (folder.starts_with(&path) && step.makes_file());
        if self.protected.iter().any(is_affected) {
            return Ok(Some("forkflush keeps its store or its cache there"));
        }
        match &step.after {
            Some(entry) => self.store.hazard(&step.path, &step.name, entry),
            None => Ok(is_reserved(&step.name).then_some(RESERVED_REASON)),
        }
    }

    fn find_conflicts(&mut self, dir: &Dir, dir_path: &str, trees: [Option<TreeId>; 2]) -> Result<()> {
        for step in self.steps(dir_path, trees)? {
            if self.hazard(&step)?.is_some() {
                continue;
            }
            match self.check_disk(dir, &step)? {
                OnDisk::Conflict => self.note_conflict(&step),
                OnDisk::Folder(folder) => {
                    self.find_conflicts(&folder, &step.path, step.trees())?;
                    if let Some(Entry::Dir(imported)) = step.before
                        && step.makes_file()
                    {
                        self.find_unimported(&folder, &step.path, imported)?;
                    }
                }
                OnDisk::Done | OnDisk::Nothing | OnDisk::Imported(_) => {}
            }
        }
        Ok(())
    }

    /// Notes the paths in a folder that were not imported. They would keep the folder from being emptied, so no file
    /// could take its place.
    fn find_unimported(&mut self, dir: &Dir, dir_path: &str, imported: TreeId) -> Result<()> {
        let shown = self.folder.join(dir_path);
        let cannot_list = || format!("cannot list {}", shown.display());
        for found in dir.entries().or_failed(cannot_list)? {
            let found = found.or_failed(cannot_list)?;
            let name = found.file_name().to_string_lossy().into_owned();
            let path = join(dir_path, &name);
            match self.store.child(imported, &name)? {
                _ if is_reserved(&name) => self.not_imported.push(path),
                None => self.not_imported.push(path),
                Some(Entry::Dir(tree)) if found.file_type().or_failed(cannot_list)?.is_dir() => {
                    self.find_unimported(&dir.open_dir_nofollow(&name).or_failed(cannot_list)?, &path, tree)?;
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn note_conflict(&mut self, step: &Step) {
        let paths = if step.before.is_some() { &mut self.changed_meanwhile } else { &mut self.not_imported };
        paths.push(step.path.clone());
    }

    /// Fails if any conflict has been noted.
    fn refuse_conflicts(&mut self) -> Result<()> {
        let mut problems = Vec::new();
        for (what, paths) in [
            ("changed on disk while the command ran", &mut self.changed_meanwhile),
            ("on disk but not imported (ignored, too large or new)", &mut self.not_imported),
        ] {
            paths.sort();
            if !paths.is_empty() {
                problems.push(format!("{what}: {}", text::first_few(paths, 10).replace('\n', "\\n")));
            }
        }
        if problems.is_empty() {
            return Ok(());
        }
        Err(Error::failed(format!("it would overwrite what is {}", problems.join("; and what is "))))
    }

    fn write_dir(&mut self, dir: &Dir, dir_path: &str, trees: [Option<TreeId>; 2]) -> Result<()> {
        for step in self.steps(dir_path, trees)? {
            match self.hazard(&step)? {
                Some(reason) => {
                    self.applied.skipped.push(Skipped { path: self.folder.join(&step.path), reason: reason.into() });
                }
                None => self.write(dir, &step)?,
            }
        }
        Ok(())
    }

    fn write(&mut self, dir: &Dir, step: &Step) -> Result<()> {
        let name = step.name.as_str();
        let shown = self.folder.join(&step.path);
        let cannot_remove = || format!("cannot remove {}", shown.display());
        match self.check_disk(dir, step)? {
            OnDisk::Done => Ok(()),
            OnDisk::Conflict => {
                self.note_conflict(step);
                self.refuse_conflicts()
            }
            OnDisk::Nothing => self.create(dir, step, None),
            OnDisk::Imported(old) if step.makes_file() => {
                let replaced_file = if old.is_file() { Some(&old) } else { None };
                self.create(dir, step, replaced_file)
            }
            OnDisk::Imported(_) => {
                dir.remove_file_or_symlink(name).or_failed(cannot_remove)?;
                self.note_written(step);
                self.create(dir, step, None)
            }
            OnDisk::Folder(folder) => {
                self.write_dir(&folder, &step.path, step.trees())?;
                if matches!(step.after, Some(Entry::Dir(_))) {
                    return Ok(());
                }
                drop(folder);
                match dir.remove_dir(name) {
                    Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty && step.after.is_none() => {
                        self.applied.remaining_folders.push(shown);
                        Ok(())
                    }
                    removed => {
                        removed.or_failed(cannot_remove)?;
                        self.create(dir, step, None)
                    }
                }
            }
        }
    }

    /// Creates the second snapshot's entry, if there is one. A symlink that already has the name is never followed.
    fn create(&mut self, dir: &Dir, step: &Step, replaces: Option<&Metadata>) -> Result<()> {
        let name = step.name.as_str();
        let shown = self.folder.join(&step.path);
        let cannot_write = || format!("cannot write {}", shown.display());
        let temporary_name = self.temporary_name.as_str();
        match step.after {
            None => return Ok(()),
            Some(Entry::Dir(tree)) => {
                let folder = dir.create_dir(name).and_then(|()| dir.open_dir_nofollow(name));
                return self.write_dir(&folder.or_failed(cannot_write)?, &step.path, [None, Some(tree)]);
            }
            Some(Entry::File { blob, executable }) => {
                let file = NewFile { blob, executable, temporary_name, replaces };
                self.store.write_host_file(dir, name, file, &shown)?;
            }
            Some(Entry::Symlink(ref target)) => {
                let created = DirExt::symlink(dir, target, temporary_name);
                let renamed = created.and_then(|()| dir.rename(temporary_name, dir, name));
                if renamed.is_err() {
                    let _ = dir.remove_file_or_symlink(temporary_name);
                }
                renamed.or_failed(cannot_write)?;
            }
        }
        self.note_written(step);
        Ok(())
    }

    fn note_written(&mut self, step: &Step) {
        let before = step.before.clone().filter(|entry| entry.as_dir().is_none());
        let after = step.after.clone().filter(|entry| entry.as_dir().is_none());
        self.applied.written.push(Change { path: step.path.clone(), before, after });
    }

    /// Compares what is on disk at a step's path with the two snapshots.
    fn check_disk(&self, dir: &Dir, step: &Step) -> Result<OnDisk> {
        let name = step.name.as_str();
        let cannot_read = || format!("cannot read {}", self.folder.join(&step.path).display());
        let metadata = match dir.symlink_metadata(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(match (&step.before, &step.after) {
                    (None, _) => OnDisk::Nothing,
                    (_, None) => OnDisk::Done,
                    _ => OnDisk::Conflict,
                });
            }
            metadata => metadata.or_failed(cannot_read)?,
        };
        if metadata.is_dir() {
            return match (&step.before, &step.after) {
                (Some(Entry::Dir(_)), _) | (None, Some(Entry::Dir(_))) => {
                    dir.open_dir_nofollow(name).map(OnDisk::Folder).or_failed(cannot_read)
                }
                _ => Ok(OnDisk::Conflict),
            };
        }
        let is_on_disk = |entry: &Option<Entry>| match entry {
            Some(Entry::Symlink(target)) => {
                Ok(dir.read_link_contents(name).is_ok_and(|found| found.as_os_str() == target.as_str()))
            }
            Some(Entry::File { blob, executable })
                if metadata.is_file() && metadata.len() == blob.size && is_executable(&metadata) == *executable =>
            {
                self.store.has_bytes(dir.open(name).or_failed(cannot_read)?, *blob)
            }
            _ => Ok(false),
        };
        if is_on_disk(&step.before)? {
            Ok(OnDisk::Imported(metadata))
        } else if is_on_disk(&step.after)? {
            Ok(OnDisk::Done)
        } else {
            Ok(OnDisk::Conflict)
        }
    }
}

/// The paths from `root` to a folder inside it, in lower case: as the folder is named, and with its symlinks resolved.
fn paths_within(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let Ok(named) = std::path::absolute(folder) else { return Vec::new() };
    let mut paths = Vec::new();
    for ancestor in named.ancestors() {
        let (Ok(resolved), Ok(rest)) = (ancestor.canonicalize(), named.strip_prefix(ancestor)) else { continue };
        if let Ok(within) = resolved.join(rest).strip_prefix(root) {
            paths.push(within.to_string_lossy().to_lowercase().into());
        }
    }
    paths
}
