//! What a branch's tools see, and the way back to its submissions.

use super::tools::{Applied, CommandTime, FileAction, Python, Restore, ToolOutput, list_variables};
use crate::common::units::Fuel;
use crate::common::{ErrorKind, Result, text};
use crate::executor::{Kept, Mount, Request, TMP, WORKSPACE, Workspace};
use crate::journal::{Branch, Plan, Rules, StoredInterpreter};
use crate::sandbox::Limits;
use crate::store::{MAX_DEPTH, Store, TreeId};
use crate::task::{CASES_PATH, DATA_PATH, SHOWN_PATH, Scoring, Task};

/// What an agent's commands see, and how far they may go.
pub(super) struct Toolbox {
    pub limits: Limits,
    pub time: CommandTime,
    pub open_inputs: TreeId,
    empty: TreeId,
}

/// Whatever the sandbox policy says, a command can run the solution on a case.
pub(crate) fn command_limits(task: &Task, sandbox: Limits) -> Limits {
    let time = sandbox.time.max(Fuel(2 * task.limits.time.0).min(Fuel::MAX));
    Limits { time, memory: sandbox.memory.max(task.limits.memory), ..sandbox }
}

impl Toolbox {
    pub fn new(Scoring { task, store, .. }: Scoring<'_>, plan: &Plan) -> Result<Self> {
        let limits = command_limits(task, plan.sandbox);
        Ok(Self {
            limits,
            time: match plan.command_time {
                Some(longest) => CommandTime::new(limits, longest),
                None => CommandTime::unstated(limits),
            },
            open_inputs: task.open_inputs(store)?,
            empty: store.empty_tree()?,
        })
    }

    pub fn scratch_of(&self, branch: &Branch) -> TreeId {
        branch.context.scratch.unwrap_or(self.empty)
    }

    fn setting(&self, scoring: Scoring<'_>, branch: &Branch, rules: Rules) -> Result<Request> {
        let mut request = Request::new(branch.workspace, [""; 0])
            .mount("/scratch", Mount::Writable(self.scratch_of(branch)))
            .packages(&scoring.task.packages)
            .mount(DATA_PATH, scoring.task.data_mount());
        if let Some(benchmark) = &scoring.task.manifest.benchmark {
            request = benchmark.with_variables(request);
        }
        if rules.keeps_tmp_and_times() {
            request = request.mount(TMP, Mount::Writable(branch.context.tmp.unwrap_or(self.empty))).times(branch.times);
        }
        let request = match &branch.episode {
            Some(episode) => request.mount(SHOWN_PATH, Mount::ReadOnly(episode.shown(scoring.store)?)),
            None => request
                .mount("/best", Mount::ReadOnly(branch.best.as_ref().map_or(self.empty, |best| best.snapshot)))
                .mount(CASES_PATH, Mount::ReadOnly(self.open_inputs)),
        };
        let request = request.mount("/other", branch.second_parent.map(Mount::ReadOnly));
        Ok(Request { limits: self.limits, ..request })
    }

    /// Takes over what came of a request that [`setting`](Self::setting) made.
    fn keep(&self, branch: &mut Branch, kept: &Kept) {
        (branch.workspace, branch.times) = (kept.workspace, kept.times);
        branch.context.scratch = kept.mounts.first().copied();
        branch.context.tmp = kept.mounts.get(1).copied().filter(|tmp| *tmp != self.empty);
    }

    /// The files that the branch's commands see, for reading.
    pub fn files(&self, scoring: Scoring<'_>, branch: &Branch) -> Result<Workspace> {
        let setting = self.setting(scoring, branch, Rules::CURRENT)?;
        Workspace::seen_by(scoring.store, &Request { keeps_times: false, ..setting })
    }

    pub fn apply(
        &self,
        scoring: Scoring<'_>,
        branch: &mut Branch,
        action: FileAction,
        seed: u64,
        rules: Rules,
    ) -> Result<Applied> {
        let setting = self.setting(scoring, branch, rules)?.seed(seed);
        let applied = action.apply(scoring.store, scoring.executor, setting, self.time, rules)?;
        if let Some(kept) = &applied.files {
            self.keep(branch, kept);
        }
        Ok(applied)
    }

    /// The branch is changed only once all has worked, so that a fault of the machine leaves it as it was.
    pub fn run_python(
        &self,
        scoring: Scoring<'_>,
        branch: &mut Branch,
        call: Python,
        seed: u64,
        rules: Rules,
    ) -> Result<Applied> {
        let before = branch.context.interpreter.map(|interpreter| interpreter.state);
        let setting = self.setting(scoring, branch, rules)?.seed(seed);
        let applied = call.apply(scoring.executor, setting, before, self.time)?;
        let (Some(kept), Some(execution)) = (&applied.files, &applied.execution) else { return Ok(applied) };
        let mut after = branch.clone();
        self.keep(&mut after, kept);
        if execution.interpreter != before {
            after.context.interpreter = None;
            if let Some(state) = execution.interpreter {
                let list = list_variables(scoring.executor, self.setting(scoring, &after, rules)?, state)?;
                let variables = scoring.store.put_blob(list.as_bytes())?;
                after.context.interpreter = Some(StoredInterpreter { state, variables });
            }
        }
        *branch = after;
        Ok(applied)
    }

    /// Writes an output to /scratch, and returns its path, unless the agent has left no room for it there.
    pub fn keep_output(
        &self,
        scoring: Scoring<'_>,
        branch: &mut Branch,
        output: &[u8],
        rules: Rules,
    ) -> Result<Option<String>> {
        let path = format!("/scratch/output/{:.8}.txt", blake3::hash(output).to_hex());
        let mut files = Workspace::seen_by(scoring.store, &self.setting(scoring, branch, rules)?)?;
        match files.write(&path, output) {
            Err(error) if error.kind() == ErrorKind::Invalid => return Ok(None),
            written => written?,
        }
        self.keep(branch, &files.finish()?);
        Ok(Some(path))
    }
}

/// Only what the branch made or inherited can be named. The next action finds what differs, and gives it a new time.
pub(super) fn restore(
    store: &Store,
    branch: &mut Branch,
    Restore { to, paths }: Restore,
    rules: Rules,
) -> Result<ToolOutput> {
    let submission = match to.to_string().trim() {
        "best" => branch.best.as_ref(),
        number => {
            let place = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            place.and_then(|place| branch.context.submissions.get(place)).map(|submission| &**submission)
        }
    };
    let Some(source) = submission.map(|submission| submission.files()) else {
        let made = text::counted(branch.context.submissions.len(), "submission");
        return Ok(Err(format!("There is no such submission. You have made {made}, and \"best\" needs a valid one.")));
    };
    let mut restored = if paths.as_ref().is_none_or(Vec::is_empty) { source } else { branch.workspace };
    for path in paths.unwrap_or_default() {
        let names = path.strip_prefix(WORKSPACE).unwrap_or(&path).split('/').filter(|name| !matches!(*name, "" | "."));
        let relative = names.take(MAX_DEPTH + 2).collect::<Vec<_>>().join("/");
        restored = match store.entry_at(source, &relative)? {
            _ if relative.is_empty() => source,
            None if store.entry_at(restored, &relative)?.is_none() => {
                return Ok(Err(format!("Neither that submission nor /workspace has {}.", text::one_line(&path, 200))));
            }
            entry => store.with_entry(restored, &relative, entry)?,
        };
    }
    if rules.sets_repositories_aside() {
        restored = store.with_repositories_of(branch.workspace, restored)?;
    }
    let changed: Vec<_> = store.diff(branch.workspace, restored)?.into_iter().map(|change| change.path).collect();
    branch.workspace = restored;
    Ok(Ok(if changed.is_empty() {
        "Nothing differed.".into()
    } else {
        format!("Changed: {}", text::first_few(&changed, 20))
    }))
}
