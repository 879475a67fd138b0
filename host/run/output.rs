//! The folder that a run's best solution is written to.

use std::io;
use std::path::{Path, PathBuf};

use crate::common::{Context, Error, Result};
use crate::journal::RunId;
use crate::task::Task;

/// Where a run writes its best solution.
#[derive(Clone, Default)]
pub(crate) enum Output {
    #[default]
    Nowhere,
    /// `forkflush-out/TASK-RUN`, unless the task is an environment, which has no solution.
    Usual,
    To(PathBuf),
}

impl Output {
    /// Fails if the folder cannot be used, so that the user finds out before any money is spent.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::To(folder) => check_unused(folder),
            Self::Nowhere | Self::Usual => Ok(()),
        }
    }

    /// Returns the absolute path of the folder for this run, if the run writes one.
    pub(super) fn folder_for(&self, task: &Task, id: &RunId) -> Result<Option<PathBuf>> {
        let folder = match self {
            Self::To(folder) => folder.clone(),
            Self::Usual if !task.has_environment() => usual_folder(&task.manifest.name, id),
            Self::Usual | Self::Nowhere => return Ok(None),
        };
        let absolute = std::path::absolute(&folder).or_invalid(|| format!("cannot use {}", folder.display()))?;
        // Collecting the components drops a final slash.
        Ok(Some(absolute.components().collect()))
    }
}

/// Returns the first of `FOLDER`, `FOLDER-2`, `FOLDER-3` and so on that is new or empty.
pub(super) fn first_unused(folder: &Path) -> Option<PathBuf> {
    let numbered = (2..1000).map(|number| PathBuf::from(format!("{}-{number}", folder.display())));
    std::iter::once(folder.to_owned()).chain(numbered).find(|path| check_unused(path).is_ok())
}

fn check_unused(out: &Path) -> Result<()> {
    match out.read_dir().map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => {
            Err(Error::invalid(format!("{} is not empty", out.display())).with_hint("name a new folder with --out"))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Error::invalid(format!("cannot use {} for --out: {error}", out.display()))),
    }
}

fn usual_folder(task_name: &str, id: &RunId) -> PathBuf {
    let plain: String = task_name.chars().take(60).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    Path::new("forkflush-out").join(format!("{}-{id}", plain.trim_start_matches('-')))
}
