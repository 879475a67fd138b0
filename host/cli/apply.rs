//! `apply` and `optimize --apply`: commits a run's patch on a new branch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use super::args::ApplyArgs;
use super::benchmark_output::OutputCheck;
use super::git::{GitFile, GitStatus, Repository, SUBMODULE_MODE};
use super::session::Session;
use super::snapshots::note_ignored;
use super::terminal;
use crate::analysis::{self, Improvement};
use crate::common::{Error, Result, text};
use crate::journal::{Checkout, RunId, RunState};
use crate::store::{Change, Entry, Store, TreeId};
use crate::task::FORGEABLE;

const LISTED_FILES: usize = 8;
const UNCOMMITTED_MESSAGE: &str = "Add the uncommitted changes that the optimization began with\n";

/// A branch that has a run's patch.
pub(super) struct Applied {
    branch: String,
    commit: String,
    /// Whether the branch had the patch already, so that nothing was committed.
    already_existed: bool,
    /// The files that were not committed when the run began. The branch has them in a commit of their own.
    carried: Vec<String>,
}

#[derive(Default)]
pub(super) struct CommitOptions<'a> {
    /// The project's folder, in place of the one that the run has recorded.
    folder: Option<&'a Path>,
    /// The new branch's name, in place of the one that the run has recorded.
    branch: Option<&'a str>,
    /// Whether to commit files that `.gitignore` names.
    keeps_ignored: bool,
}

pub(super) fn apply(session: &Session, args: &ApplyArgs) -> Result<()> {
    let store = session.existing_store()?;
    let state = RunId::find(&store, &args.run)?.read(&store)?;
    let as_patch = format!("`{}` says how to get the patch", session.command(&format!("show {}", state.id)));
    if state.plan.origin.is_none() {
        let diff = session.command(&format!("diff {0}:first {0}:best --patch", state.id));
        return Err(Error::invalid(format!("run {} was not started by `optimize`, so it has no repository", state.id))
            .with_hint(format!("`{diff}` prints its changes")));
    }
    let Some(gain) = Improvement::of(&state) else {
        let resume = session.command(&format!("resume {} --budget +100turns", state.id));
        return Err(Error::failed(format!(
            "run {} has not improved the project, so there is nothing to commit",
            state.id
        ))
        .with_hint(format!("to search further, run `{resume}`")));
    };
    if state.plan.is_received && args.dir.is_none() {
        return Err(Error::invalid(format!("run {} was unpacked from a file, so it names no folder here", state.id))
            .with_hint("name your copy of the project with --dir DIR"));
    }
    let output = OutputCheck::run(session, &store, &state, &gain);
    let options =
        CommitOptions { folder: args.dir.as_deref(), branch: args.branch.as_deref(), keeps_ignored: args.all };
    let applied = commit(&store, &state, &gain, &output, options);
    let applied = applied.map_err(|error| error.and_hint(&as_patch))?;
    if state.plan.is_forgeable {
        terminal::warn(FORGEABLE);
    }
    if args.format.json {
        return terminal::print_json(&applied.json());
    }
    terminal::print(&format!("{:10} {}\n{:10} {}", "gain", gain.describe(), "branch", applied.describe()))
}

/// Refuses whatever would keep a run's result from being committed, before the run has spent anything.
pub(super) fn check_beforehand(folder: &Path, status: &GitStatus, branch: Option<&str>) -> Result<()> {
    let repository = Repository::open(folder)?;
    if !status.checkout.uncommitted.is_empty() {
        let names = text::first_few(&status.checkout.uncommitted, LISTED_FILES);
        return Err(Error::invalid(format!(
            "--apply needs a commit to build on, but these have uncommitted changes: {names}"
        ))
        .with_hint(
            "commit or stash them, or leave out --apply; `forkflush apply` can later commit them apart from the patch",
        ));
    }
    repository.check_identity()?;
    if let Some(name) = branch {
        repository.check_branch_name(name)?;
        if let Some(other) = repository.conflicting_branch(name)? {
            return Err(branch_exists_error(&other));
        }
    }
    if !status.untracked.is_empty() {
        let names = text::first_few(&status.untracked, LISTED_FILES);
        terminal::warn(&format!(
            "git does not track {names}; the run uses them, but the branch gets only those that it changes"
        ));
    }
    Ok(())
}

/// Refuses files that git would pass through a filter. No filter is run here, so a file that should be encrypted, for
/// example, would be committed in the clear.
pub(super) fn check_unfiltered(repository: &Repository, paths: &[&str]) -> Result<()> {
    let Some(path) = repository.first_filtered(paths)? else { return Ok(()) };
    let reason = "git would pass it through a filter, and none is run on what an agent wrote";
    Err(Error::invalid(format!("{path} cannot be committed: {reason}")))
}

fn branch_exists_error(branch: &str) -> Error {
    Error::invalid(format!("there is a branch `{branch}` already")).with_hint("choose another name with --branch")
}

/// Commits a run's patch on a new branch. The branch starts at the commit that the run began with, whatever has been
/// committed since.
pub(super) fn commit(
    store: &Store,
    state: &RunState,
    gain: &Improvement<'_>,
    output: &OutputCheck,
    options: CommitOptions<'_>,
) -> Result<Applied> {
    let CommitOptions { folder, branch, keeps_ignored } = options;
    let origin = gain.origin;
    let checkout = origin.checkout.as_ref().ok_or_else(|| {
        Error::invalid(format!("when the run began, git had no commit of {}", origin.folder.display()))
    })?;
    let repository = reopen(folder.unwrap_or(&origin.folder), &origin.prefix, checkout)?;
    repository.check_identity()?;
    let base = Base { store, repository: &repository, files: repository.files(&checkout.commit)?, start: origin.files };

    let changes = changes_to_commit(store, gain, keeps_ignored)?;
    let changed = Vec::from_iter(changes.iter().map(|change| change.path.as_str()));
    let carried = base.uncommitted(checkout, &changed)?;
    base.check_paths(&[&carried[..], &changed].concat(), gain.best.snapshot)?;
    let mut parent = checkout.commit.clone();
    if !carried.is_empty() {
        let tree = repository.edit_tree(&parent, &base.edits(&carried, origin.files)?)?;
        parent = repository.commit(&parent, &tree, UNCOMMITTED_MESSAGE)?;
    }
    let tree = repository.edit_tree(&parent, &base.edits(&changed, gain.best.snapshot)?)?;

    let carried = Vec::from_iter(carried.into_iter().map(String::from));
    let wanted = branch.or(origin.branch.as_deref()).map_or_else(|| format!("forkflush-{}", state.id), String::from);
    repository.check_branch_name(&wanted)?;
    let mut names = vec![wanted.clone()];
    if branch.is_none() {
        // A name that was free when the run began may be taken by now, for example by the result before an extension.
        names.extend((2..1000).map(|number| format!("{}-{number}", wanted.replace('/', "-"))));
    }
    for name in names {
        if repository.conflicting_branch(&name)?.is_none() {
            let commit = repository.commit(&parent, &tree, &message(state, gain, output))?;
            repository.create_branch(&name, &commit)?;
            return Ok(Applied { branch: name, commit, already_existed: false, carried });
        }
        if let Some(commit) = repository.resolve(&format!("refs/heads/{name}"))?
            && repository.resolve(&format!("{commit}^{{tree}}"))?.as_ref() == Some(&tree)
        {
            return Ok(Applied { branch: name, commit, already_existed: true, carried });
        }
    }
    Err(branch_exists_error(&repository.conflicting_branch(&wanted)?.unwrap_or(wanted)))
}

/// Returns the changes that the patch has, and tells the user which ignored files are left out.
fn changes_to_commit(store: &Store, gain: &Improvement<'_>, keeps_ignored: bool) -> Result<Vec<Change>> {
    let project = gain.origin.files;
    let best = gain.best;
    let mut unsubmitted = store.diff(best.snapshot, best.files())?;
    unsubmitted.retain(|change| !change.is_in_repository());
    note_ignored(&store.partition_ignored(project, unsubmitted)?.ignored, "such files were not scored either");

    let changes = store.diff(project, best.snapshot)?;
    if keeps_ignored {
        return Ok(changes);
    }
    let sorted = store.partition_ignored(project, changes)?;
    note_ignored(&sorted.ignored, "`forkflush apply --all` keeps such files");
    Ok(sorted.kept)
}

/// Opens the repository in which a run began, and checks that it still has the run's commit and folder.
fn reopen(folder: &Path, prefix: &str, checkout: &Checkout) -> Result<Repository> {
    let hint = "if the project has moved, name its folder with `forkflush apply RUN --dir DIR`";
    let repository = Repository::open(folder).map_err(|error| error.with_hint(hint))?;
    let is_id = checkout.commit.chars().all(|c| c.is_ascii_hexdigit());
    let problem = if !is_id || repository.resolve(&format!("{}^{{commit}}", checkout.commit))?.is_none() {
        format!("its repository lacks the commit {:.12}, which the run began with", checkout.commit)
    } else if repository.prefix() != prefix {
        format!("the run began in the repository's folder `./{prefix}`")
    } else {
        return Ok(repository);
    };
    Err(Error::invalid(problem).about(folder.display()).with_hint(hint))
}

/// The project as its commit has it, and as it was imported.
struct Base<'a> {
    store: &'a Store,
    repository: &'a Repository,
    files: BTreeMap<String, GitFile>,
    start: TreeId,
}

impl Base<'_> {
    /// Returns the paths that must be committed first, so that the patch's own commit holds nothing but the patch.
    fn uncommitted<'p>(&self, checkout: &'p Checkout, changed: &[&'p str]) -> Result<Vec<&'p str>> {
        let mut paths = BTreeSet::from_iter(checkout.uncommitted.iter().map(String::as_str));
        for path in changed.iter().filter(|path| !self.files.contains_key(**path)) {
            if self.store.entry_at(self.start, path)?.is_some_and(|entry| entry.as_dir().is_none()) {
                paths.insert(path);
            }
        }
        Ok(paths.into_iter().collect())
    }

    fn check_paths(&self, paths: &[&str], best: TreeId) -> Result<()> {
        let refuse = |path: &str, reason: &str| Err(Error::invalid(format!("{path} cannot be committed: {reason}")));
        check_unfiltered(self.repository, paths)?;
        let submodules = Vec::from_iter(self.files.iter().filter(|(_, file)| file.mode == SUBMODULE_MODE));
        for path in paths {
            if submodules.iter().any(|(folder, _)| Path::new(path).starts_with(folder)) {
                return refuse(path, "it is in a submodule");
            }
            if let Some(entry) = self.store.entry_at(best, path)?.filter(|entry| entry.as_blob().is_some()) {
                for name in path.split('/') {
                    if let Some(hazard) = self.store.hazard(path, name, &entry)? {
                        return refuse(path, hazard);
                    }
                }
            }
        }
        Ok(())
    }

    /// Stores a snapshot's files at these paths in the repository. A path that is no file in the snapshot gets `None`.
    fn edits<'p>(&self, paths: &[&'p str], snapshot: TreeId) -> Result<Vec<(&'p str, Option<GitFile>)>> {
        paths.iter().map(|path| Ok((*path, self.file(path, snapshot)?))).collect()
    }

    fn file(&self, path: &str, snapshot: TreeId) -> Result<Option<GitFile>> {
        let (blob, executable) = match self.store.entry_at(snapshot, path)? {
            Some(Entry::File { blob, executable }) => (blob, executable),
            Some(Entry::Symlink(target)) => {
                return Ok(Some(GitFile { mode: "120000".into(), id: self.repository.write(target.as_bytes())? }));
            }
            Some(Entry::Dir(_)) | None => return Ok(None),
        };
        let mut bytes = self.store.read_blob(blob)?;
        let mut mode = if executable { "100755" } else { "100644" };
        if let Some(committed) = self.files.get(path).filter(|file| file.mode.starts_with("100"))
            && let Some(Entry::File { blob: imported, executable: was_executable }) =
                self.store.entry_at(self.start, path)?
        {
            // Git may keep other modes and line ends than the disk has, as on Windows.
            if executable == was_executable {
                mode = &committed.mode;
            }
            if has_crlf(&self.store.read_blob(imported)?)
                && !bytes.contains(&0)
                && !has_crlf(&self.repository.read(committed)?)
            {
                bytes = with_lf(&bytes);
            }
        }
        Ok(Some(GitFile { mode: mode.into(), id: self.repository.write(&bytes)? }))
    }
}

fn has_crlf(bytes: &[u8]) -> bool {
    bytes.windows(2).any(|pair| pair == b"\r\n")
}

fn with_lf(bytes: &[u8]) -> Vec<u8> {
    let is_kept = |index: &usize| !bytes[*index..].starts_with(b"\r\n");
    (0..bytes.len()).filter(is_kept).map(|index| bytes[index]).collect()
}

fn message(state: &RunState, gain: &Improvement<'_>, output: &OutputCheck) -> String {
    let origin = gain.origin;
    let verb = if origin.metric.is_some() { "Improve the score of" } else { "Speed up" };
    let mut lines = vec![
        format!("{verb} `{}`", text::one_line(&origin.bench, 45)),
        String::new(),
        format!("Gain: {}", gain.describe()),
        format!("Benchmark: {}", text::one_line(&origin.bench, 500)),
        format!("Tests: {}", text::one_line(&origin.test, 500)),
        format!("Written by: {}, in forkflush's run {}", analysis::agent(&state.plan), state.id),
    ];
    if !gain.best.note.is_empty() {
        lines.push(format!("Its note: {}", gain.best.note));
    }
    if state.plan.is_forgeable {
        lines.push(format!("Warning: {FORGEABLE}"));
    }
    if let Some(warning) = output.warning() {
        lines.push(format!("Warning: {warning}"));
    }
    text::printable(&lines.join("\n")) + "\n"
}

impl Applied {
    pub fn describe(&self) -> String {
        let verb = if self.already_existed { "has the patch already" } else { "has the patch" };
        let mut line = format!(
            "{} {verb}, as commit {:.12}; your files and your current branch are unchanged",
            self.branch, self.commit
        );
        if !self.carried.is_empty() {
            let names = text::first_few(&self.carried, LISTED_FILES);
            line += &format!("; the commit before it has what was uncommitted in {names}");
        }
        line
    }

    pub fn json(&self) -> Value {
        json!({"branch": self.branch, "commit": self.commit, "uncommitted": self.carried})
    }
}
