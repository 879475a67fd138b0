//! Copies a host folder into the store.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirEntry, File, Metadata, OpenOptions};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::tree::GIT_DIR;
use super::{Entry, MAX_DEPTH, Store, TreeId};
use crate::common::units::Bytes;
use crate::common::{Context, Error, Result, text};

/// Names that are never imported or exported, at any depth.
pub(super) const RESERVED_NAMES: [&str; 2] = [GIT_DIR, ".forkflush"];

/// The folder of a run's result that holds what the build made. An import leaves the folder out as if a `.gitignore`
/// named it, so that the result can be scored and built on like any other solution.
pub(crate) const BUILT_FOLDER: &str = "forkflush-built";

pub(crate) const MAX_FILES: u64 = 5_000_000;
/// The largest file. Its list of chunks is about 36 MiB, and such a list is read whole.
const MAX_FILE_SIZE: Bytes = Bytes(64 << 30);

/// How many files are opened before the first of them is read. The disk can then fetch them all at once, which is
/// several times faster for small files that are not in the system's cache.
const FILES_READ_AHEAD: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct ImportOptions {
    pub honour_gitignore: bool,
    /// Larger files are left out.
    pub max_file_size: Bytes,
    /// An import fails if it finds more files, folders and symlinks than this.
    pub max_files: u64,
}

impl ImportOptions {
    /// For a folder that someone works in.
    #[cfg(feature = "cli")]
    pub const WORKSPACE: Self = Self { honour_gitignore: true, max_file_size: Bytes(100 << 20), max_files: MAX_FILES };
    /// For inputs and data, which are often large and often kept out of git.
    pub const EVERYTHING: Self = Self { honour_gitignore: false, max_file_size: Bytes(u64::MAX), max_files: MAX_FILES };
}

pub(crate) struct Imported {
    pub tree: TreeId,
    #[cfg(feature = "cli")]
    pub skipped: Vec<Skipped>,
}

/// Something that an import or an export left out, and that the user should hear of.
#[derive(Debug)]
pub(crate) struct Skipped {
    pub path: PathBuf,
    pub reason: String,
}

impl Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "left out {}: {}", self.path.display(), self.reason)
    }
}

impl Store {
    /// Takes a snapshot of a host folder, [keeps](Self::keep) it and returns its id.
    ///
    /// The snapshot leaves out `.git`, `.forkflush`, the store itself, folders called `forkflush-built`, whatever
    /// `.gitignore` files name, names that are not UTF-8, and special files such as sockets. Symlinks are stored as
    /// symlinks and never followed.
    ///
    /// # Errors
    ///
    /// Fails if the folder or a file in it cannot be read, or if the folder is the store. Also fails for more than
    /// 5,000,000 files, a file above 64 GiB, or folders nested more than 128 deep.
    pub fn import(&self, folder: impl AsRef<Path>) -> Result<TreeId> {
        let options = ImportOptions { honour_gitignore: true, ..ImportOptions::EVERYTHING };
        let tree = self.import_with(folder.as_ref(), options)?.tree;
        self.keep(tree)?;
        Ok(tree)
    }

    pub(crate) fn import_with(&self, folder: &Path, options: ImportOptions) -> Result<Imported> {
        let cannot_open = || format!("cannot open the folder {}", folder.display());
        let root = folder.canonicalize().or_invalid(cannot_open)?;
        let dir = Dir::open_ambient_dir(&root, ambient_authority()).or_invalid(cannot_open)?;
        if root == self.0.dir {
            return Err(Error::invalid(format!("{} is the store itself", folder.display()))
                .with_hint("give the store a folder of its own"));
        }
        let rules = if options.honour_gitignore { rules_from_above(&root) } else { Vec::new() };
        let mut walk =
            Walk { store: self, options, shown_root: folder, root: &root, rules, skipped: Vec::new(), files: 0 };
        let tree = walk.import_dir(&dir, Path::new(""))?;
        walk.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Imported {
            tree,
            #[cfg(feature = "cli")]
            skipped: walk.skipped,
        })
    }

    /// Whether the `.gitignore` files of a snapshot name a file at this path, or a folder above it.
    ///
    /// Unlike in git, a `!` pattern can bring back a file below an ignored folder. Stored runs would not replay if that
    /// changed.
    #[cfg(feature = "cli")]
    pub(crate) fn is_ignored_in(&self, tree: TreeId, path: &str) -> Result<bool> {
        let innermost_first = path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        for (folder, relative) in innermost_first.map(|at| path.split_at(at)) {
            let file = self.entry_at(tree, &format!("{folder}.gitignore"))?.and_then(|entry| entry.as_blob());
            let Some(file) = file else { continue };
            let Some(rules) = parse_rules(Path::new("."), &self.read_blob(file)?) else { continue };
            let found = rules.matched_path_or_any_parents(relative, false);
            if !found.is_none() {
                return Ok(found.is_ignore());
            }
        }
        Ok(false)
    }
}

/// The state of one import.
struct Walk<'a> {
    store: &'a Store,
    options: ImportOptions,
    /// The folder as the user typed it.
    shown_root: &'a Path,
    root: &'a Path,
    /// The `.gitignore` files in force, outermost first.
    rules: Vec<Gitignore>,
    /// How many files, folders and symlinks have been found so far.
    files: u64,
    skipped: Vec<Skipped>,
}

/// The part of a folder that has been walked.
#[derive(Default)]
struct Listing {
    entries: BTreeMap<Arc<str>, Entry>,
    unread: Vec<UnreadFile>,
}

/// A file that is open but has not been read yet. See [`FILES_READ_AHEAD`].
struct UnreadFile {
    name: Arc<str>,
    /// The file's path in messages.
    shown: String,
    file: File,
    size: u64,
    executable: bool,
}

impl Listing {
    fn store_unread(&mut self, store: &Store) -> Result<()> {
        for UnreadFile { name, shown, file, size, executable } in self.unread.drain(..) {
            let blob = store.put_stream(size, file, &shown)?;
            self.entries.insert(name, Entry::File { blob, executable });
        }
        Ok(())
    }
}

impl Walk<'_> {
    fn import_dir(&mut self, dir: &Dir, relative: &Path) -> Result<TreeId> {
        if relative.components().count() > MAX_DEPTH {
            let shown = self.shown(relative);
            return Err(Error::invalid(format!(
                "{}…: folders may nest at most {MAX_DEPTH} deep",
                text::one_line(&shown, 100)
            ))
            .with_hint("flatten that folder, or name it in a .gitignore"));
        }
        let outer_rules = self.rules.len();
        if self.options.honour_gitignore {
            let text = dir.read(".gitignore").ok();
            self.rules.extend(text.and_then(|text| parse_rules(&self.root.join(relative), &text)));
        }
        let mut listing = Listing::default();
        for found in dir.entries().or_failed(|| format!("cannot list {}", self.shown(relative)))? {
            let found = found.or_failed(|| format!("cannot list {}", self.shown(relative)))?;
            self.add(&mut listing, dir, &found, &relative.join(found.file_name()))?;
            if listing.unread.len() == FILES_READ_AHEAD {
                listing.store_unread(self.store)?;
            }
        }
        listing.store_unread(self.store)?;
        self.rules.truncate(outer_rules);
        self.store.put_tree(listing.entries)
    }

    /// Adds a directory entry to its folder's listing, unless the entry is to be left out.
    fn add(&mut self, listing: &mut Listing, parent: &Dir, found: &DirEntry, relative: &Path) -> Result<()> {
        let name = found.file_name();
        let shown = self.shown(relative);
        let cannot_read = || format!("cannot read {shown}");
        let metadata = found.metadata().or_failed(cannot_read)?;
        let kind = metadata.file_type();
        if RESERVED_NAMES.iter().any(|reserved| name == *reserved) || self.is_left_out(relative, kind.is_dir()) {
            return Ok(());
        }
        self.files += 1;
        if self.files > self.options.max_files {
            let folder = self.shown_root.display();
            let limit = self.options.max_files;
            return Err(Error::invalid(format!("{folder} has more than {limit} files"))
                .with_hint("name a smaller folder, list what is not needed in a .gitignore, or raise --max-files"));
        }
        let Some(name) = name.to_str() else {
            self.skip(shown, "its name is not UTF-8");
            return Ok(());
        };
        let size = Bytes(metadata.len());
        if kind.is_dir() {
            // Otherwise each level of the walk would keep files open.
            listing.store_unread(self.store)?;
            let dir = parent.open_dir_nofollow(name).or_failed(cannot_read)?;
            listing.entries.insert(name.into(), Entry::Dir(self.import_dir(&dir, relative)?));
        } else if kind.is_symlink() {
            if let Some(target) = parent.read_link_contents(name).or_failed(cannot_read)?.to_str() {
                listing.entries.insert(name.into(), Entry::Symlink(target.into()));
            } else {
                self.skip(shown, "its target is not UTF-8");
            }
        } else if !kind.is_file() {
            self.skip(shown, "it is not a file, a folder or a symlink");
        } else if size > self.options.max_file_size {
            let limit = self.options.max_file_size;
            self.skip(shown, &format!("{} is above the limit of {limit} (see --max-file-size)", size.rounded()));
        } else if size > MAX_FILE_SIZE {
            let message = format!("{shown} has {}, and a file may have {MAX_FILE_SIZE}", size.rounded());
            return Err(Error::invalid(message).with_hint("split it, or leave it out"));
        } else {
            let file = found.open_with(OpenOptions::new().read(true).follow(FollowSymlinks::No));
            let file = file.or_failed(cannot_read)?;
            read_ahead(&file);
            let executable = is_executable(&metadata);
            listing.unread.push(UnreadFile { name: name.into(), shown, file, size: size.0, executable });
        }
        Ok(())
    }

    fn skip(&mut self, shown: String, reason: &str) {
        self.skipped.push(Skipped { path: shown.into(), reason: reason.into() });
    }

    fn is_left_out(&self, relative: &Path, is_dir: bool) -> bool {
        let path = self.root.join(relative);
        path == self.store.0.dir || (self.options.honour_gitignore && is_ignored(&self.rules, &path, is_dir))
    }

    fn shown(&self, relative: &Path) -> String {
        self.shown_root.join(relative).display().to_string()
    }
}

/// Asks the system to begin reading the start of a file, and does not wait.
#[cfg(target_os = "linux")]
fn read_ahead(file: &File) {
    const START_BYTES: u64 = 128 << 10;
    // It is only advice, which a filesystem may refuse.
    let _ = rustix::fs::fadvise(file, 0, std::num::NonZeroU64::new(START_BYTES), rustix::fs::Advice::WillNeed);
}

#[cfg(not(target_os = "linux"))]
fn read_ahead(_: &File) {}

#[cfg(unix)]
pub(super) fn is_executable(metadata: &Metadata) -> bool {
    cap_std::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
pub(super) fn is_executable(_: &Metadata) -> bool {
    false
}

/// Whether an import that honours `.gitignore` leaves a path out. `rules` are the files in force, outermost first.
pub(super) fn is_ignored(rules: &[Gitignore], path: &Path, is_dir: bool) -> bool {
    if is_dir && path.ends_with(BUILT_FOLDER) {
        return true;
    }
    let innermost = rules.iter().rev().map(|rules| rules.matched(path, is_dir)).find(|found| !found.is_none());
    innermost.is_some_and(|found| found.is_ignore())
}

/// The rules that an enclosing git repository has for `folder`.
pub(super) fn rules_from_above(folder: &Path) -> Vec<Gitignore> {
    let Some(levels) = folder.ancestors().position(|dir| dir.join(".git").exists()) else { return Vec::new() };
    let read = |dir: &Path| parse_rules(dir, &fs::read(dir.join(".gitignore")).ok()?);
    let mut rules: Vec<_> = folder.ancestors().skip(1).take(levels).filter_map(read).collect();
    rules.reverse();
    // If the repository ignores the folder as a whole, the user who named the folder still wants its files.
    let any_file = folder.join("any file");
    if rules.iter().any(|rules| rules.matched_path_or_any_parents(&any_file, false).is_ignore()) {
        rules.clear();
    }
    rules
}

pub(super) fn parse_rules(dir: &Path, text: &[u8]) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(dir);
    for line in String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines() {
        // Git, too, skips a pattern that it cannot parse.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}
