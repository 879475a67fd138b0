//! Finding a repository, and the facts about it that every command needs.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use crate::config::Config;
use crate::date::Date;
use crate::error::Result;
use crate::object::{Commit, Files, Kind, ObjectId, Signature};
use crate::store::Store;
use crate::{disk, paths};

const DEFAULT_NAME: &str = "Agent";
const DEFAULT_EMAIL: &str = "agent@sandbox.invalid";

pub struct Repository {
    /// The top of the work tree.
    pub root: PathBuf,
    /// The folder that holds this work tree's `HEAD` and index.
    pub git_dir: PathBuf,
    /// The folder that holds what all work trees share: objects, branches and settings.
    pub common_dir: PathBuf,
    /// The working directory relative to the root. It is empty or ends in a slash.
    pub prefix: String,
    pub config: Config,
    pub store: Store,
}

impl Repository {
    pub fn discover(overrides: &Config) -> Result<Option<Repository>> {
        for folder in env::current_dir()?.ancestors() {
            if let Some(mut repo) = Repository::open(folder, overrides)? {
                let current = repo.path_from_root(".")?;
                repo.prefix = if current.is_empty() { current } else { current + "/" };
                paths::QUOTE_NON_ASCII.store(!repo.config.is_off("core.quotepath"), Ordering::Relaxed);
                return Ok(Some(repo));
            }
        }
        Ok(None)
    }

    /// The repository whose work tree starts exactly at `root`.
    pub fn open(root: &Path, overrides: &Config) -> Result<Option<Repository>> {
        let mut git_dir = root.join(".git");
        if git_dir.is_file() {
            git_dir = disk::absolute(root.join(disk::read_text(&git_dir)?.trim().trim_start_matches("gitdir: ")))?;
        }
        if !git_dir.join("HEAD").is_file() {
            return Ok(None);
        }
        let common_dir = disk::absolute(git_dir.join(disk::read_text(&git_dir.join("commondir"))?.trim()))?;
        let has_packs = disk::list(&common_dir.join("objects/pack"))?.iter().any(|(name, _)| name.ends_with(".pack"));
        if has_packs || common_dir.join("packed-refs").exists() {
            unsupported!("a repository with packed objects or references ({})", common_dir.display());
        }
        let config = Config::load(Some(&common_dir), overrides)?;
        let store = Store::new(common_dir.join("objects"));
        Ok(Some(Repository { root: root.into(), git_dir, common_dir, prefix: String::new(), config, store }))
    }

    /// Returns a stand-in for a folder with no repository, for commands that only read and write its files.
    pub fn plain_folder(root: PathBuf) -> Repository {
        let git_dir = root.join(".git");
        let (config, store) = Default::default();
        Repository { root, common_dir: git_dir.clone(), git_dir, prefix: String::new(), config, store }
    }

    /// Returns a `Repository` for another work tree of this repository.
    pub fn sibling(&self, root: PathBuf, git_dir: PathBuf) -> Repository {
        let (common_dir, config) = (self.common_dir.clone(), self.config.clone());
        Repository {
            root,
            git_dir,
            store: Store::new(common_dir.join("objects")),
            common_dir,
            prefix: String::new(),
            config,
        }
    }

    /// Returns all work trees: the main work tree first, then the others sorted by path.
    pub fn worktrees(&self) -> Result<Vec<Repository>> {
        let parent = |path: &Path| path.parent().unwrap_or(path).to_path_buf();
        let mut worktrees = vec![self.sibling(parent(&self.common_dir), self.common_dir.clone())];
        for (name, _) in disk::list(&self.common_dir.join("worktrees"))? {
            let git_dir = self.common_dir.join("worktrees").join(name);
            let link = disk::read_text(&git_dir.join("gitdir"))?;
            worktrees.push(self.sibling(parent(link.trim().as_ref()), git_dir));
        }
        worktrees[1..].sort_by(|a, b| a.root.cmp(&b.root));
        Ok(worktrees)
    }

    /// The root of the work tree that has a branch checked out.
    pub fn worktree_on(&self, branch: &str) -> Result<Option<PathBuf>> {
        for worktree in self.worktrees()? {
            if worktree.current_branch()?.as_deref() == Some(branch) {
                return Ok(Some(worktree.root));
            }
        }
        Ok(None)
    }

    /// Turns a path as the user typed it into a path from the root of the work tree.
    pub fn path_from_root(&self, typed: impl AsRef<Path>) -> Result<String> {
        let shown = typed.as_ref().display();
        match disk::absolute(&typed)?.strip_prefix(&self.root) {
            Ok(path) => Ok(path.to_string_lossy().into_owned()),
            Err(_) => fatal!("{shown}: '{shown}' is outside repository at '{}'", self.root.display()),
        }
    }

    /// A path as it is shown to the user: from the working directory, and quoted if need be.
    pub fn display(&self, path: &str) -> String {
        paths::quote(&paths::relative(path, &self.prefix))
    }

    pub fn head_files(&self) -> Result<Files> {
        self.store.files_or_empty(self.head()?)
    }

    /// A commit's short id and subject.
    pub fn describe(&self, id: ObjectId) -> Result<String> {
        Ok(format!("{} {}", id.short(), self.store.commit(id)?.subject()))
    }

    pub fn author(&self) -> Result<Signature> {
        self.signature("AUTHOR")
    }

    pub fn committer(&self) -> Result<Signature> {
        self.signature("COMMITTER")
    }

    fn signature(&self, role: &str) -> Result<Signature> {
        let variable = |field: &str| env::var(format!("GIT_{role}_{field}")).ok().filter(|value| !value.is_empty());
        let field = |name: &str, key: &str, default: &str| {
            let configured = self.config.get(key).filter(|value| !value.is_empty());
            let value = variable(name).unwrap_or_else(|| configured.unwrap_or(default).into());
            value.replace(['<', '>', '\n'], "").trim().to_string()
        };
        Ok(Signature {
            name: field("NAME", "user.name", DEFAULT_NAME),
            email: field("EMAIL", "user.email", DEFAULT_EMAIL),
            date: variable("DATE").map_or(Ok(Date::now()), |text| Date::parse(&text))?,
        })
    }

    pub fn new_commit(&self, files: &Files, parents: Vec<ObjectId>, message: String) -> Result<Commit> {
        let tree = self.store.write_tree(files)?;
        Ok(Commit { tree, parents, author: self.author()?, committer: self.committer()?, message })
    }

    pub fn write_commit(&self, commit: &Commit) -> Result<ObjectId> {
        self.store.write(Kind::Commit, commit.encode().as_bytes())
    }
}
