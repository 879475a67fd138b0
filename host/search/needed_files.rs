//! Cuts a submission down to the files that its score depends on.

use crate::common::Result;
use crate::journal::Submission;
use crate::store::{Entry, Store, TreeId};
use crate::task::{CaseSet, TaskRunner};

/// A larger file is taken for data, which names no other file.
const MAX_SOURCE_BYTES: u64 = 256 << 10;
/// A submission with more new files than this only loses its notes.
const MAX_NEW_FILES: usize = 500;

/// The files of a submission that its score depends on.
///
/// The submission is scored without its notes and the new files that nothing names, and then without its notes alone.
/// The first of the two that scores as the submission did is the answer. If neither does, all the files are needed.
pub(super) fn needed_files(task_runner: TaskRunner<'_>, submission: &Submission, start: TreeId) -> Result<TreeId> {
    let TaskRunner { task, store, .. } = task_runner;
    // An environment's score depends on its own state, and on no file.
    if task.has_environment() {
        return Ok(start);
    }
    let mut new_files = Vec::new();
    for (path, entry) in store.files(submission.snapshot, usize::MAX)? {
        if store.entry_at(task.start, &path)?.is_none() {
            new_files.push((path, entry));
        }
    }
    let (notes, others): (Vec<_>, Vec<_>) = new_files.into_iter().partition(|(path, _)| path.ends_with(".md"));
    let without_notes = without(store, submission.snapshot, &notes)?;
    let mut candidates = vec![without_notes];
    if others.len() <= MAX_NEW_FILES {
        let old_files = without(store, without_notes, &others)?;
        let unnamed = unnamed_files(task_runner, old_files, others)?;
        candidates.insert(0, without(store, without_notes, &unnamed)?);
    }
    for files in candidates {
        if files == submission.snapshot || task_runner.score(files, CaseSet::Scored)?.score == submission.score {
            return Ok(files);
        }
    }
    Ok(submission.snapshot)
}

/// The files among `new_files` that neither the task's commands nor the files of `kept` name, even by way of other new
/// files.
fn unnamed_files(
    task_runner: TaskRunner<'_>,
    kept: TreeId,
    mut new_files: Vec<(String, Entry)>,
) -> Result<Vec<(String, Entry)>> {
    let TaskRunner { task, store, .. } = task_runner;
    let solution = &task.manifest.solution;
    let mut text = format!("{} {}", solution.run, solution.build.as_deref().unwrap_or_default());
    let mut unread = store.files(kept, usize::MAX)?;
    loop {
        let (named, unnamed): (Vec<_>, Vec<_>) = new_files.into_iter().partition(|(path, _)| mentions(&text, path));
        unread.extend(named);
        new_files = unnamed;
        if new_files.is_empty() {
            return Ok(new_files);
        }
        let Some((_, entry)) = unread.pop() else { return Ok(new_files) };
        text = match entry.as_blob() {
            Some(blob) if blob.size <= MAX_SOURCE_BYTES => store.read_text(blob)?,
            _ => String::new(),
        };
    }
}

/// Whether a text has a file's name as a word. A module goes by its name without the ending, and a package by its folder's.
fn mentions(text: &str, path: &str) -> bool {
    let mut names = path.rsplit('/').map(|name| name.split('.').next().unwrap_or_default());
    let name = match names.next() {
        Some("__init__" | "index") => names.next().unwrap_or("index"),
        name => name.unwrap_or_default(),
    };
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    !name.is_empty()
        && text
            .match_indices(name)
            .any(|(at, _)| !text[..at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word))
}

fn without(store: &Store, tree: TreeId, files: &[(String, Entry)]) -> Result<TreeId> {
    files.iter().try_fold(tree, |tree, (path, _)| store.with_entry(tree, path, None))
}
