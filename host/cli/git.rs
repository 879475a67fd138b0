//! Runs the user's own git. Only plumbing commands are used, which change none of the user's files, index or existing
//! branches, and run no hook.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::common::{Context, Error, Result, text};
use crate::journal::Checkout;

const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "i18n.commitEncoding=UTF-8",
];
/// The variables that are removed. If forkflush runs inside a hook, they would point git at another repository.
const REPOSITORY_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];
pub(super) const SUBMODULE_MODE: &str = "160000";

/// The git repository that holds a project.
///
/// The paths that its methods take and return start in the project's folder, which may be below the repository's root.
pub(super) struct Repository {
    folder: PathBuf,
    /// The project's folder within the repository.
    prefix: String,
    /// A temporary folder, for an index of our own and for git's input.
    scratch: tempfile::TempDir,
}

/// What git knows of a project's folder.
pub(super) struct GitStatus {
    pub checkout: Checkout,
    pub untracked: Vec<String>,
    pub submodules: Vec<String>,
}

/// A file as a commit has it.
#[derive(Clone)]
pub(super) struct GitFile {
    pub mode: String,
    pub id: String,
}

impl Repository {
    pub fn open(folder: &Path) -> Result<Self> {
        let scratch = tempfile::tempdir().or_failed(|| "cannot make a temporary folder")?;
        let mut repository = Self { folder: folder.into(), prefix: String::new(), scratch };
        let output = repository.run_unchecked(&mut repository.git(&["rev-parse", "--show-prefix"]), b"")?;
        if !output.status.success() {
            let message =
                format!("{} is in no repository that git can use: {}", folder.display(), stderr_line(&output));
            return Err(Error::invalid(message).with_hint("make one with `git init`, and commit the project"));
        }
        repository.prefix = String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into();
        Ok(repository)
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn status(&self) -> Result<GitStatus> {
        let uncommitted_project = || {
            Error::invalid(format!("git has no commit of the files in {}", self.folder.display()))
                .with_hint("commit the project first")
        };
        let commit = self.resolve("HEAD^{commit}")?.ok_or_else(uncommitted_project)?;
        let files = self.files(&commit)?;
        if files.is_empty() {
            return Err(uncommitted_project());
        }
        let mut uncommitted = Vec::new();
        let mut untracked = Vec::new();
        let args = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules", "."];
        for line in self.run(&args, b"")?.split_terminator('\0') {
            let Some(path) = line.get(3..).and_then(|path| path.strip_prefix(&self.prefix)) else { continue };
            if line.starts_with("??") {
                untracked.push(path.to_owned());
            } else {
                uncommitted.push(path.to_owned());
            }
        }
        let submodules = files.into_iter().filter(|(_, file)| file.mode == SUBMODULE_MODE).map(|(path, _)| path);
        let checkout = Checkout { commit, uncommitted };
        Ok(GitStatus { checkout, untracked, submodules: submodules.collect() })
    }

    /// The id that a name such as `HEAD` stands for.
    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        let output =
            self.run_unchecked(&mut self.git(&["rev-parse", "--quiet", "--verify", "--end-of-options", name]), b"")?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into()))
    }

    pub fn files(&self, commit: &str) -> Result<BTreeMap<String, GitFile>> {
        let parse = |line: &str| {
            let (fields, path) = line.split_once('\t')?;
            let mode = fields.split(' ').next()?;
            let id = fields.split(' ').nth(2)?;
            Some((path.to_owned(), GitFile { mode: mode.into(), id: id.into() }))
        };
        Ok(self.run(&["ls-tree", "-r", "-z", commit], b"")?.split_terminator('\0').filter_map(parse).collect())
    }

    pub fn read(&self, file: &GitFile) -> Result<Vec<u8>> {
        self.run_checked(&mut self.git(&["cat-file", "blob", &file.id]), b"")
    }

    /// Stores the bytes as they are, and returns their id.
    pub fn write(&self, bytes: &[u8]) -> Result<String> {
        self.run(&["hash-object", "-w", "--no-filters", "--stdin"], bytes)
    }

    /// The first of the paths that git would pass through a filter, as for LFS or encryption.
    pub fn first_filtered(&self, paths: &[&str]) -> Result<Option<String>> {
        let input = String::from_iter(paths.iter().map(|path| format!("{path}\0")));
        let output = self.run(&["check-attr", "-z", "--stdin", "filter", "working-tree-encoding"], input.as_bytes())?;
        let fields = Vec::from_iter(output.split_terminator('\0'));
        let is_set = |row: &&[&str]| !["unspecified", "unset"].contains(&row[2]);
        Ok(fields.chunks_exact(3).find(is_set).map(|row| row[0].into()))
    }

    /// Returns the id of a commit's tree with some files replaced or removed.
    pub fn edit_tree(&self, commit: &str, edits: &[(&str, Option<GitFile>)]) -> Result<String> {
        let mut input = String::new();
        // Removals come first, since a folder and a file may have taken each other's place.
        for (path, _) in edits.iter().filter(|(_, file)| file.is_none()) {
            input += &format!("0 {}\t{}{path}\0", "0".repeat(commit.len()), self.prefix);
        }
        for (path, file) in edits.iter().filter_map(|(path, file)| Some((path, file.as_ref()?))) {
            input += &format!("{} {}\t{}{path}\0", file.mode, file.id, self.prefix);
        }
        let index = self.scratch.path().join("index");
        let in_own_index = |args: &[&str], input: &str| {
            self.run_checked(self.git(args).env("GIT_INDEX_FILE", &index), input.as_bytes())
        };
        in_own_index(&["read-tree", commit], "")?;
        in_own_index(&["update-index", "-z", "--index-info"], &input)?;
        Ok(String::from_utf8_lossy(&in_own_index(&["write-tree"], "")?).trim().into())
    }

    pub fn commit(&self, parent: &str, tree: &str, message: &str) -> Result<String> {
        self.run(&["commit-tree", "--no-gpg-sign", "-p", parent, tree], message.as_bytes())
    }

    /// Creates a branch at a commit. Fails if the branch exists.
    pub fn create_branch(&self, name: &str, commit: &str) -> Result<()> {
        self.run(&["update-ref", "-m", "forkflush", &format!("refs/heads/{name}"), commit, ""], b"").map(drop)
    }

    pub fn check_identity(&self) -> Result<()> {
        for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if !self.run_unchecked(&mut self.git(&["var", role]), b"")?.status.success() {
                return Err(Error::invalid("git does not know who you are, so it cannot commit")
                    .with_hint("tell it with `git config user.name NAME` and `git config user.email ADDRESS`"));
            }
        }
        Ok(())
    }

    pub fn check_branch_name(&self, name: &str) -> Result<()> {
        let output = self.run_unchecked(&mut self.git(&["check-ref-format", &format!("refs/heads/{name}")]), b"")?;
        if output.status.success() && !name.starts_with('-') && !["HEAD", "@"].contains(&name) {
            return Ok(());
        }
        Err(Error::invalid(format!("git does not take `{name}` for a branch's name"))
            .with_hint("give --branch a name like faster-parser"))
    }

    /// Returns an existing branch that has this name, or that rules the name out, as `a` rules out `a/b`.
    pub fn conflicting_branch(&self, name: &str) -> Result<Option<String>> {
        let is_within = |inner: &str, outer: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        let branches = self.run(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"], b"")?;
        Ok(branches.lines().find(|other| is_within(other, name) || is_within(name, other)).map(String::from))
    }

    fn git(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        // Without this flag, `status` would refresh the user's index.
        command.arg("--no-optional-locks").arg("-C").arg(&self.folder);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    /// Runs git, and returns its output as text without the final newline.
    fn run(&self, args: &[&str], input: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run_checked(&mut self.git(args), input)?).trim_end_matches('\n').into())
    }

    /// Runs a command, and returns its output. Fails unless the command succeeds.
    fn run_checked(&self, command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
        let output = self.run_unchecked(command, input)?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(Error::failed(format!("git failed: {}", stderr_line(&output))))
        }
    }

    /// Runs a command. Fails only if the command cannot be started.
    fn run_unchecked(&self, command: &mut Command, input: &[u8]) -> Result<Output> {
        // A file in place of a pipe, so that neither side can wait for the other.
        let stored = tempfile::tempfile_in(&self.scratch).and_then(|mut file| {
            file.write_all(input)?;
            file.rewind().map(|()| file)
        });
        let stdin = stored.or_failed(|| "cannot write a temporary file")?;
        command.stdin(stdin).output().or_invalid(|| "cannot run git").map_err(|error| error.with_hint("install git"))
    }
}

fn stderr_line(output: &Output) -> String {
    text::one_line(&String::from_utf8_lossy(&output.stderr), 400)
}
