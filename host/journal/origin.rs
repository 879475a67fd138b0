//! The folder that a run of `optimize` began with, and so where its patch belongs.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::store::TreeId;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// It is absolute.
    pub folder: PathBuf,
    /// Its path in its git repository, with a final slash. It is empty for the root, and if there is no repository.
    pub prefix: String,
    /// As they were imported. They are the task's starting solution, even if the run started from another snapshot.
    pub files: TreeId,
    /// That of those files.
    pub score: f64,
    pub build: Option<String>,
    pub test: String,
    pub bench: String,
    /// Without one, scores are virtual seconds.
    pub metric: Option<String>,
    /// There is none if git knew no commit of the folder.
    pub checkout: Option<Checkout>,
    /// The best is committed when the run finishes.
    pub applies: bool,
    /// The name that the user chose for the new branch.
    pub branch: Option<String>,
}

/// Where a folder stood in its git repository.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Checkout {
    pub commit: String,
    /// The tracked files that differed from the commit, by their paths in the folder.
    pub uncommitted: Vec<String>,
}
