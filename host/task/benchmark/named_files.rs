//! Finds the files that a project's commands name, directly or through scripts and makefiles.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::commands::words;
use super::frozen::{C_HEADERS, C_SOURCES, extension, file_name};
use crate::common::Result;
use crate::executor::WORKSPACE;
use crate::store::{Entry, Store, TreeId};
use crate::task::globs::exact_globs;
use crate::task::runner::text_at;

/// The word after one of these is a folder to work in.
const CHANGES_FOLDER: [&str; 3] = ["cd", "-C", "pushd"];
/// The word after one of these says where the code under test is.
const POINTS_AT_CODE: [&str; 9] =
    ["-I", "-L", "-isystem", "-iquote", "--cov", "PYTHONPATH", "NODE_PATH", "import", "from"];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// Matches the `main` or the test macro of a C or C++ source that drives the code under test. A source without a match
/// is itself code under test.
static DRIVER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*((int|auto|void)\s+)?main\s*\(|^\s*(TEST|TEST_[FP]|TEST_CASE|SCENARIO|BENCHMARK)\s*\(")
        .expect("the expression is valid")
});

/// One search for named files, while it goes on.
struct FileSearch<'a> {
    store: &'a Store,
    tree: TreeId,
    files: &'a [String],
    /// The folders that a relative path may start in.
    folders: BTreeSet<String>,
    found: BTreeSet<String>,
    uses_make: bool,
}

/// Returns the paths of the files and folders that a command names. `files` are all the files of the tree.
pub(super) fn named_by(store: &Store, tree: TreeId, files: &[String], command: &str) -> Result<BTreeSet<String>> {
    let folders = BTreeSet::from([String::new()]);
    let mut search = FileSearch { store, tree, files, folders, found: BTreeSet::new(), uses_make: false };
    search.scan(command, true)?;
    if search.uses_make {
        // The built-in rules and wildcards of `make` reach sources that no word names.
        for path in files.iter().filter(|path| C_SOURCES.contains(&extension(path))) {
            search.add_file(path)?;
        }
    }
    Ok(search.found)
}

impl FileSearch<'_> {
    /// Adds the files that a command or a script names. Scripts mention folders and patterns for many reasons, so
    /// folders and patterns count only in the command itself.
    fn scan(&mut self, text: &str, is_command: bool) -> Result<()> {
        let mut previous = String::new();
        for word in words(text) {
            if CHANGES_FOLDER.contains(&previous.as_str()) {
                self.folders.extend(self.paths_for(&word));
            } else if !POINTS_AT_CODE.contains(&previous.as_str()) {
                for name in file_names_for(&previous, &word) {
                    self.add_name(&name, is_command)?;
                }
            }
            self.uses_make |= word == "make";
            previous = word;
        }
        if is_command && self.uses_make {
            for name in MAKEFILES {
                self.add_name(name, false)?;
            }
        }
        Ok(())
    }

    /// Adds whatever a name stands for: a file, a folder, or the files that fit a pattern.
    fn add_name(&mut self, name: &str, is_command: bool) -> Result<()> {
        for path in self.paths_for(name) {
            match self.store.entry_at(self.tree, &path)? {
                Some(Entry::Dir(_)) if is_command => {
                    self.found.insert(path);
                }
                Some(Entry::Dir(_)) => {}
                Some(_) => self.add_file(&path)?,
                None if path.contains(['*', '?']) && (is_command || C_SOURCES.contains(&extension(&path))) => {
                    let Ok(pattern) = exact_globs(&[path]) else { continue };
                    for file in self.files.iter().filter(|file| pattern.is_match(file)) {
                        self.add_file(file)?;
                    }
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Adds a file unless it is C or C++ code under test. Follows a symlink, and scans a script or a makefile.
    fn add_file(&mut self, path: &str) -> Result<()> {
        if self.found.contains(path) || C_HEADERS.contains(&extension(path)) {
            return Ok(());
        }
        let text = text_at(self.store, self.tree, path)?;
        if C_SOURCES.contains(&extension(path)) && !DRIVER.is_match(&text) {
            return Ok(());
        }
        self.found.insert(path.into());
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        if let Some(Entry::Symlink(target)) = self.store.entry_at(self.tree, path)? {
            return match resolve_path(folder, &target) {
                Some(target) => self.add_name(&target, false),
                None => Ok(()),
            };
        }
        let has_shell_line = text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
        if has_shell_line || ["sh", "bash", "mk"].contains(&extension(path)) || MAKEFILES.contains(&file_name(path)) {
            self.folders.insert(folder.into());
            self.scan(&text, false)?;
        }
        Ok(())
    }

    /// Returns the paths that a name may stand for, one for each known folder.
    fn paths_for(&self, name: &str) -> Vec<String> {
        if let Some(inside) = name.strip_prefix(WORKSPACE) {
            return Vec::from_iter(resolve_path("", inside));
        }
        // What follows a variable, as in `$HERE/check.py`, is most likely in one of the known folders.
        let name = match name.split_once('/') {
            Some((first, rest)) if first.starts_with('$') => rest,
            _ => name,
        };
        self.folders.iter().filter_map(|folder| resolve_path(folder, name)).collect()
    }
}

/// Returns the names of the files that a word may stand for: `python -m a.b` runs `a/b.py`, and `node a` runs `a.js`.
fn file_names_for(previous: &str, word: &str) -> Vec<String> {
    let module = word.replace('.', "/");
    match previous {
        "-m" => vec![format!("{module}.py"), format!("{module}/__main__.py")],
        "unittest" => vec![word.into(), format!("{module}.py")],
        "node" => vec![word.into(), format!("{word}.js"), format!("{word}.ts")],
        _ => vec![word.into()],
    }
}

/// Joins two paths into a path from the project's root. Returns `None` for the root itself, or for a path outside it.
fn resolve_path(folder: &str, relative: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in folder.split('/').chain(relative.split('/')) {
        match name {
            "" | "." => {}
            ".." => {
                names.pop()?;
            }
            name => names.push(name),
        }
    }
    (!names.is_empty()).then(|| names.join("/"))
}
