//! Which files an evaluator gets, and where they lie in the task's `data`.

use std::path::{Path, PathBuf};

use super::{SourceFolder, TaskDraft, config};
use crate::common::{Context, Result, settings, text};
use crate::store::{Entry, ImportOptions, TreeId};

/// Where the host's files go in `data`.
///
/// The example and the paths that `--include` names keep their places relative to each other, since that is how an
/// evaluator finds them. So `data` stands for `root`, the nearest folder that holds them all.
pub(super) struct Layout {
    root: PathBuf,
    example: PathBuf,
    included: Vec<PathBuf>,
}

impl Layout {
    pub fn new(example: &Path, included: &[PathBuf]) -> Result<Self> {
        let example = real_path(example)?;
        let included = included.iter().map(|path| absolute_path(path)).collect::<Result<Vec<_>>>()?;
        let root = example.ancestors().find(|folder| included.iter().all(|path| path.starts_with(folder)));
        Ok(Self { root: root.unwrap_or(&example).into(), example, included })
    }

    /// Returns the path within `data` of one of the example's files.
    pub fn path_of(&self, name: &str) -> String {
        self.relative(&self.example.join(name))
    }

    fn relative(&self, path: &Path) -> String {
        let parts = path.strip_prefix(&self.root).unwrap_or(path).components();
        Vec::from_iter(parts.map(|part| part.as_os_str().to_string_lossy())).join("/")
    }

    /// Adds the files to the task. Returns notes on files that were left out and that the user might miss.
    pub fn copy(&self, source: &SourceFolder<'_>, config_name: &str, draft: &mut TaskDraft<'_>) -> Result<Vec<String>> {
        let store = source.store;
        let mut folders = vec![(&self.example, source.tree)];
        for folder in self.included.iter().filter(|path| path.is_dir()) {
            folders.push((folder, store.import_with(folder, ImportOptions::EVERYTHING)?.tree));
        }
        let mut notes = Vec::new();
        for (folder, tree) in folders {
            notes.extend(self.copy_folder(folder, tree, &self.example.join(config_name), draft)?);
        }
        // A file that is named by itself is wanted, whatever it holds.
        for file in self.included.iter().filter(|path| !path.is_dir()) {
            draft.write(&format!("data/{}", self.relative(file)), settings::read(file)?)?;
        }
        Ok(notes)
    }

    /// Adds one folder's files to the task. Returns a note if the folder has symlinks, which are left out.
    fn copy_folder(
        &self,
        folder: &Path,
        tree: TreeId,
        config: &Path,
        draft: &mut TaskDraft<'_>,
    ) -> Result<Option<String>> {
        let mut links = Vec::new();
        for (name, entry) in draft.store.files(tree, usize::MAX)? {
            let path = folder.join(&name);
            let destination = format!("data/{}", self.relative(&path));
            if is_left_out(&name) || self.included.contains(&path) {
                continue;
            }
            let Some(blob) = entry.as_blob() else {
                if !matches!(entry, Entry::Dir(_)) {
                    links.push(name);
                }
                continue;
            };
            if path == config || is_configuration(&name) {
                // An evaluator may read its settings from this file, and use other settings if the file is missing.
                let written = String::from_utf8_lossy(&draft.store.read_blob(blob)?).into_owned();
                if let Some(settings) = config::without_secrets(&written) {
                    draft.write(&destination, settings)?;
                }
            } else {
                draft.add(&destination, entry)?;
            }
        }
        if links.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!("left out symlinks, which --include would follow: {}", text::first_few(&links, 5))))
    }
}

fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().or_invalid(|| format!("cannot read {}", path.display()))
}

/// Makes a path absolute. If the path ends in a symlink, the result names the link and not its target.
fn absolute_path(path: &Path) -> Result<PathBuf> {
    let target = real_path(path)?;
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => Ok(real_path(&Path::new(".").join(parent))?.join(name)),
        _ => Ok(target),
    }
}

/// Whether the agent must not see a file. Hidden files may hold keys, and READMEs and earlier results hold answers.
fn is_left_out(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_output = |part: &str| ["openevolve_output", "evolved_program", "__pycache__"].contains(&part);
    path.split('/').any(|part| part.starts_with('.') || is_output(part))
        || name.starts_with("best_program")
        || name.starts_with("readme")
}

fn is_configuration(path: &str) -> bool {
    let path = path.to_lowercase();
    path.contains("config") && config::is_yaml(&path)
}
