//! Checks that a submission leaves the frozen files alone, and builds it.

use super::cache::cached_attempt;
use super::error::SubmissionError;
use super::runner::{MAX_MESSAGE_BYTES, failure_of, text_at};
use super::{CASES_PATH, CaseSet, DATA_PATH, Seed, TaskRunner, blocks};
use crate::common::{Result, text};
use crate::executor::{Execute, Mount, Request};
use crate::runtimes::command_line;
use crate::store::{Blob, Change, Entry, Store, TreeId};

const MAX_EXAMINED_BYTES: u64 = 16 << 20;

/// A submission that is ready to run on cases.
#[derive(Clone, Copy)]
pub(super) struct Built {
    /// The files as they were submitted.
    pub submission: TreeId,
    /// The files that the cases run from.
    pub product: TreeId,
    /// The fuel that the build used.
    pub fuel: u64,
}

/// The files that a submission's cases, or its benchmark, run from.
pub(crate) struct BuiltFiles {
    pub files: TreeId,
    /// Whether the build of a benchmark has also left files in `/tmp`, which are not among `files`.
    pub has_more_in_tmp: bool,
}

impl TaskRunner<'_> {
    pub(super) fn build(&self, submission: TreeId) -> Result<Built, SubmissionError> {
        self.build_with_seed(submission, Seed::USUAL)
    }

    pub(super) fn build_with_seed(&self, submission: TreeId, seed: Seed) -> Result<Built, SubmissionError> {
        self.check_frozen(submission)?;
        let solution = &self.task.manifest.solution;
        let mut built = Built { submission, product: submission, fuel: 0 };
        if let Some(command) = &solution.build {
            let request = self.build_request(submission, command, seed)?;
            (built.product, built.fuel) = run_build(self.store, self.executor, &request)?;
            // A build may put its products beside frozen files, but not alter them.
            if let Some(names) = self.frozen_changes(built.product, |change| change.before.is_some())? {
                return Err(SubmissionError::Invalid(format!("its build changes frozen files: {names}")));
            }
        }
        if let Some(folder) = &solution.product {
            let Some(product) = self.store.entry_at(built.product, folder)?.and_then(|entry| entry.as_dir()) else {
                return Err(SubmissionError::Invalid(format!("its build leaves no folder `{folder}`")));
            };
            built.product = product;
        }
        Ok(built)
    }

    /// Refuses a submission that changes a frozen file, or the frozen text around a file's blocks.
    fn check_frozen(&self, submission: TreeId) -> Result<(), SubmissionError> {
        if let Some(names) = self.frozen_changes(submission, |_| true)? {
            return Err(SubmissionError::Invalid(format!("it changes frozen files: {names}")));
        }
        for path in &self.task.manifest.solution.evolve_blocks {
            let before = text_at(self.store, self.task.start, path)?;
            let after = text_at(self.store, submission, path)?;
            if let Err(problem) = blocks::check_unchanged(&before, &after) {
                let problem = text::cut_middle(&problem, 400);
                return Err(SubmissionError::Invalid(format!("it changes frozen text of {path}: {problem}")));
            }
        }
        Ok(())
    }

    pub(super) fn build_request(&self, submission: TreeId, command: &str, seed: Seed) -> Result<Request> {
        let task = self.task;
        let samples = if task.manifest.solution.build_reads_samples {
            Some(Mount::ReadOnly(task.cases.inputs(self.store, CaseSet::Sample)?))
        } else {
            None
        };
        let request = Request::new(submission, command_line(command))
            .packages(&task.packages)
            .mount(DATA_PATH, task.data_mount())
            .mount(CASES_PATH, samples)
            .seed(seed.applied_to(0));
        Ok(Request { limits: task.build_limits, ..request })
    }

    /// Lists the frozen files in which `tree` differs from the start, if any. `counts` picks the changes to consider.
    fn frozen_changes(&self, tree: TreeId, counts: impl Fn(&Change) -> bool) -> Result<Option<String>> {
        if self.task.frozen.is_empty() {
            return Ok(None);
        }
        let mut names = Vec::new();
        for change in self.store.diff(self.task.start, tree)? {
            if counts(&change) && self.task.is_frozen(&change.path) {
                names.push(describe_change(self.store, &change)?);
            }
        }
        if names.is_empty() { Ok(None) } else { Ok(Some(text::first_few(&names, 10))) }
    }
}

/// Runs a build command, or finds its result in the cache. Returns the built snapshot and the fuel that the build used.
pub(super) fn run_build(
    store: &Store,
    executor: &dyn Execute,
    request: &Request,
) -> Result<(TreeId, u64), SubmissionError> {
    let objects_of = |(snapshot, _fuel): &(TreeId, u64)| vec![Entry::Dir(*snapshot)];
    cached_attempt(store, executor, request, objects_of, || {
        let execution = executor.execute(request)?;
        if let Some(failure) = failure_of(&execution) {
            let output = text::excerpt(&[&execution.stdout[..], &execution.stderr].concat(), 2 * MAX_MESSAGE_BYTES);
            return Err(SubmissionError::Invalid(format!("the build failed: {failure}\n{output}")));
        }
        Ok((execution.snapshot, execution.fuel))
    })
}

/// Returns the path of a change, with a remark if an editor may have made the change unasked.
pub(super) fn describe_change(store: &Store, change: &Change) -> Result<String> {
    let before = read_if_small(store, change.before.as_ref().and_then(|entry| entry.as_blob()))?;
    let after = read_if_small(store, change.after.as_ref().and_then(|entry| entry.as_blob()))?;
    let remark = match (before, after) {
        (Some(before), Some(after)) if differ_only_in_encoding(&before, &after) => {
            " (only in its line ends or byte-order mark)"
        }
        _ => "",
    };
    Ok(format!("{}{remark}", change.path))
}

/// Whether two files hold the same text, and differ only in their line ends or byte-order mark.
fn differ_only_in_encoding(before: &[u8], after: &[u8]) -> bool {
    let (Ok(old_text), Ok(new_text)) = (text::decode("", before), text::decode("", after)) else { return false };
    before != after && old_text.trim_end_matches('\n') == new_text.trim_end_matches('\n')
}

/// Reads a file, unless the file is too large to be worth examining for a remark.
pub(super) fn read_if_small(store: &Store, blob: Option<Blob>) -> Result<Option<Vec<u8>>> {
    match blob {
        Some(blob) if blob.size <= MAX_EXAMINED_BYTES => Ok(Some(store.read_blob(blob)?)),
        _ => Ok(None),
    }
}
