//! Runs tools in a branch's sandbox: mounts the branch's folders, and copies the changes back into the branch. The
//! `restore` tool is here too.

use super::tools::{CommandTime, Python, Restore, SandboxAction, ToolOutput, ToolResult, list_variables};
use crate::common::units::Fuel;
use crate::common::{ErrorKind, Result, text};
use crate::executor::{FileState, Mount, Request, TMP, WORKSPACE, Workspace};
use crate::journal::{Branch, Plan, StoredInterpreter, Submission, TurnRules};
use crate::sandbox::Limits;
use crate::store::{MAX_DEPTH, Store, TreeId};
use crate::task::{CASES_PATH, DATA_PATH, SHOWN_PATH, Task, TaskRunner};

/// The index of `/scratch` in [`FileState::mounts`], which has the writable mounts in the order in which
/// [`ToolRunner::base_request`] adds them.
const SCRATCH_MOUNT: usize = 0;
/// The index of `/tmp` among those mounts. It is mounted only if the turn's rules keep it.
const TMP_MOUNT: usize = 1;

/// The limits and the fixed mounts with which an agent's tools run.
pub(super) struct ToolRunner {
    pub limits: Limits,
    pub time: CommandTime,
    /// The inputs of the cases that the agent may read.
    pub open_inputs: TreeId,
    empty_tree: TreeId,
}

/// The limits of an agent's commands: the sandbox policy's, raised if need be so that the solution can run on a case.
pub(crate) fn command_limits(task: &Task, sandbox: Limits) -> Limits {
    let time = sandbox.time.max(Fuel(2 * task.limits.time.0).min(Fuel::MAX));
    Limits { time, memory: sandbox.memory.max(task.limits.memory), ..sandbox }
}

impl ToolRunner {
    pub fn new(TaskRunner { task, store, .. }: TaskRunner<'_>, plan: &Plan) -> Result<Self> {
        let limits = command_limits(task, plan.sandbox);
        Ok(Self {
            limits,
            time: match plan.command_time {
                Some(longest) => CommandTime::new(limits, longest),
                None => CommandTime::unstated(limits),
            },
            open_inputs: task.open_inputs(store)?,
            empty_tree: store.empty_tree()?,
        })
    }

    pub fn scratch_of(&self, branch: &Branch) -> TreeId {
        branch.context.scratch.unwrap_or(self.empty_tree)
    }

    /// A request with the branch's files and the limits, and no command yet.
    fn base_request(&self, task_runner: TaskRunner<'_>, branch: &Branch, rules: TurnRules) -> Result<Request> {
        // The order of the writable mounts must match `SCRATCH_MOUNT` and `TMP_MOUNT`.
        let mut request = Request::new(branch.workspace, [""; 0])
            .mount("/scratch", Mount::Writable(self.scratch_of(branch)))
            .packages(&task_runner.task.packages)
            .mount(DATA_PATH, task_runner.task.data_mount());
        if let Some(benchmark) = &task_runner.task.manifest.benchmark {
            request = benchmark.with_variables(request);
        }
        if rules.keeps_tmp_and_times() {
            request =
                request.mount(TMP, Mount::Writable(branch.context.tmp.unwrap_or(self.empty_tree))).times(branch.times);
        }
        let request = match &branch.episode {
            Some(episode) => request.mount(SHOWN_PATH, Mount::ReadOnly(episode.shown(task_runner.store)?)),
            None => request
                .mount("/best", Mount::ReadOnly(branch.best.as_ref().map_or(self.empty_tree, |best| best.snapshot)))
                .mount(CASES_PATH, Mount::ReadOnly(self.open_inputs)),
        };
        let request = request.mount("/other", branch.second_parent.map(Mount::ReadOnly));
        Ok(Request { limits: self.limits, ..request })
    }

    /// Copies into the branch what has become of the writable folders of a [`base_request`](Self::base_request).
    fn keep_changes(&self, branch: &mut Branch, kept: &FileState) {
        branch.workspace = kept.workspace;
        branch.times = kept.times;
        branch.context.scratch = kept.mounts.get(SCRATCH_MOUNT).copied();
        branch.context.tmp = kept.mounts.get(TMP_MOUNT).copied().filter(|tmp| *tmp != self.empty_tree);
    }

    /// The files that the branch's commands see, for reading.
    pub fn files(&self, task_runner: TaskRunner<'_>, branch: &Branch) -> Result<Workspace> {
        let base_request = self.base_request(task_runner, branch, TurnRules::CURRENT)?;
        Workspace::for_request(task_runner.store, &Request { keeps_times: false, ..base_request })
    }

    /// Runs a call to `shell`, `read`, `write` or `edit` in the branch.
    pub fn run_sandbox_action(
        &self,
        task_runner: TaskRunner<'_>,
        branch: &mut Branch,
        action: SandboxAction,
        seed: u64,
        rules: TurnRules,
    ) -> Result<ToolResult> {
        let base_request = self.base_request(task_runner, branch, rules)?.seed(seed);
        let result = action.apply(task_runner.store, task_runner.executor, base_request, self.time, rules)?;
        if let Some(kept) = &result.files {
            self.keep_changes(branch, kept);
        }
        Ok(result)
    }

    /// Runs a call to `python` in the branch's interpreter, and lists the interpreter's variables for the next prompt.
    ///
    /// The branch is changed only once both have worked, so that a fault of the machine leaves it as it was.
    pub fn run_python(
        &self,
        task_runner: TaskRunner<'_>,
        branch: &mut Branch,
        call: Python,
        seed: u64,
        rules: TurnRules,
    ) -> Result<ToolResult> {
        let before = branch.context.interpreter.map(|interpreter| interpreter.memory);
        let base_request = self.base_request(task_runner, branch, rules)?.seed(seed);
        let result = call.apply(task_runner.executor, base_request, before, self.time)?;
        let (Some(kept), Some(execution)) = (&result.files, &result.execution) else { return Ok(result) };
        let mut after = branch.clone();
        self.keep_changes(&mut after, kept);
        if execution.interpreter != before {
            after.context.interpreter = None;
            if let Some(memory) = execution.interpreter {
                let list =
                    list_variables(task_runner.executor, self.base_request(task_runner, &after, rules)?, memory)?;
                let variables = task_runner.store.put_blob(list.as_bytes())?;
                after.context.interpreter = Some(StoredInterpreter { memory, variables });
            }
        }
        *branch = after;
        Ok(result)
    }

    /// Writes an output to /scratch, and returns its path, unless the agent has left no room for it there.
    pub fn save_output(
        &self,
        task_runner: TaskRunner<'_>,
        branch: &mut Branch,
        output: &[u8],
        rules: TurnRules,
    ) -> Result<Option<String>> {
        let path = format!("/scratch/output/{:.8}.txt", blake3::hash(output).to_hex());
        let mut files = Workspace::for_request(task_runner.store, &self.base_request(task_runner, branch, rules)?)?;
        match files.write(&path, output) {
            Err(error) if error.kind() == ErrorKind::Invalid => return Ok(None),
            written => written?,
        }
        self.keep_changes(branch, &files.finish()?);
        Ok(Some(path))
    }
}

/// The `restore` tool: brings files of a submission back into the branch's workspace.
///
/// File times are left alone here. The next action finds the files that differ, and gives them a new time.
pub(super) fn restore(
    store: &Store,
    branch: &mut Branch,
    Restore { to, paths }: Restore,
    rules: TurnRules,
) -> Result<ToolOutput> {
    let Some(source) = find_submission(branch, to.to_string().trim()).map(Submission::files) else {
        let made = text::counted(branch.context.submissions.len(), "submission");
        let problem = format!("There is no such submission. You have made {made}, and \"best\" needs a valid one.");
        return Ok(ToolOutput::failure(problem));
    };
    let paths = paths.unwrap_or_default();
    let mut restored = if paths.is_empty() { source } else { branch.workspace };
    for path in paths {
        let relative = relative_to_workspace(&path);
        let entry = store.entry_at(source, &relative)?;
        if relative.is_empty() {
            restored = source;
        } else if entry.is_none() && store.entry_at(restored, &relative)?.is_none() {
            let problem = format!("Neither that submission nor /workspace has {}.", text::one_line(&path, 200));
            return Ok(ToolOutput::failure(problem));
        } else {
            restored = store.with_entry(restored, &relative, entry)?;
        }
    }
    if rules.ignores_git_folders() {
        restored = store.with_repositories_of(branch.workspace, restored)?;
    }
    let changed: Vec<_> = store.diff(branch.workspace, restored)?.into_iter().map(|change| change.path).collect();
    branch.workspace = restored;
    if changed.is_empty() {
        return Ok(ToolOutput::success("Nothing differed."));
    }
    Ok(ToolOutput::success(format!("Changed: {}", text::first_few(&changed, 20))))
}

/// The submission that `best` or a number from 1 names. Only what the branch made or inherited can be named.
fn find_submission<'a>(branch: &'a Branch, name: &str) -> Option<&'a Submission> {
    if name == "best" {
        return branch.best.as_ref();
    }
    let index = name.parse::<usize>().ok()?.checked_sub(1)?;
    branch.context.submissions.get(index).map(|submission| &**submission)
}

/// A path without a leading `/workspace`, and without empty or `.` components.
fn relative_to_workspace(path: &str) -> String {
    let path = path.strip_prefix(WORKSPACE).unwrap_or(path);
    let names = path.split('/').filter(|name| !matches!(*name, "" | "."));
    names.take(MAX_DEPTH + 2).collect::<Vec<_>>().join("/")
}
