//! The folder that a run of `optimize` began with, and so where its patch belongs.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::store::TreeId;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The project's folder, as an absolute path.
    pub folder: PathBuf,
    /// The folder's path in its git repository, with a final slash. It is empty for the root, and if there is no
    /// repository.
    pub prefix: String,
    /// The project's files as they were imported. They are the task's starting solution, even if the run started from
    /// another snapshot.
    pub files: TreeId,
    /// The score of `files`.
    pub score: f64,
    pub build: Option<String>,
    pub test: String,
    pub bench: String,
    /// The pattern that finds the score in the benchmark's output. With `None`, scores are virtual seconds.
    pub metric: Option<String>,
    /// `None` if git knew no commit of the folder.
    pub checkout: Option<Checkout>,
    /// The best solution is committed when the run finishes.
    pub applies: bool,
    /// The name that the user chose for the new git branch.
    pub branch: Option<String>,
}

/// Where a folder stood in its git repository.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Checkout {
    pub commit: String,
    /// The tracked files that differed from the commit, by their paths in the folder.
    pub uncommitted: Vec<String>,
}
