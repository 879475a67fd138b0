//! The tools that work on a branch's files.

use super::action::ToolOutput;
use super::observation::MAX_OUTPUT_BYTES;
use crate::common::units::{Bytes, Fuel, Typed};
use crate::common::{ErrorKind, Result, text};
use crate::executor::{Mount, Request, WORKSPACE, Workspace};
use crate::journal::Branch;
use crate::runtimes::command_line;
use crate::sandbox::Limits;
use crate::store::{MAX_DEPTH, Store, TreeId};
use crate::task::{CASES_PATH, DATA_PATH, SHOWN_PATH, Scoring};

const MAX_EDITED_FILE: Bytes = Bytes(16 << 20);
/// How much longer than its default a command may be asked to run.
const LONGEST_COMMAND_FACTOR: u64 = 12;

/// What an agent's commands see, and how far they may go.
pub(super) struct Toolbox {
    pub limits: Limits,
    pub open_inputs: TreeId,
    empty: TreeId,
}

/// A wrong path or argument is the model's to mend. Any other error is the run's.
fn for_the_model(result: Result<ToolOutput>) -> Result<ToolOutput> {
    match result {
        Err(error) if error.kind() == ErrorKind::Invalid => Ok(Err(error.to_string())),
        result => result,
    }
}

impl Toolbox {
    /// Whatever the sandbox policy says, a command can run the solution on a case.
    pub fn new(Scoring { task, store, .. }: Scoring<'_>, sandbox: Limits) -> Result<Self> {
        let time = sandbox.time.max(Fuel(2 * task.limits.time.0).min(Fuel::MAX));
        let limits = Limits { time, memory: sandbox.memory.max(task.limits.memory), ..sandbox };
        Ok(Self { limits, open_inputs: task.open_inputs(store)?, empty: store.empty_tree()? })
    }

    pub fn longest_command(&self) -> Fuel {
        Fuel(self.limits.time.0 * LONGEST_COMMAND_FACTOR).min(Fuel::MAX)
    }

    fn request(&self, scoring: Scoring<'_>, branch: &Branch, args: Vec<String>) -> Result<Request> {
        let request = Request::new(branch.workspace, args)
            .mount("/scratch", Mount::Writable(branch.context.scratch.unwrap_or(self.empty)))
            .mount(DATA_PATH, scoring.task.data_mount());
        let request = match &branch.episode {
            Some(episode) => request.mount(SHOWN_PATH, Mount::ReadOnly(episode.shown(scoring.store)?)),
            None => request
                .mount("/best", Mount::ReadOnly(branch.best.as_ref().map_or(self.empty, |best| best.snapshot)))
                .mount(CASES_PATH, Mount::ReadOnly(self.open_inputs)),
        };
        Ok(Request { limits: self.limits, ..request })
    }

    /// The files that the branch's commands see.
    pub fn files(&self, scoring: Scoring<'_>, branch: &Branch) -> Result<Workspace> {
        Workspace::seen_by(scoring.store, &self.request(scoring, branch, Vec::new())?)
    }

    pub fn shell(
        &self,
        scoring: Scoring<'_>,
        branch: &mut Branch,
        command: &str,
        time: Option<Typed>,
        seed: u64,
    ) -> Result<ToolOutput> {
        let mut request = self.request(scoring, branch, command_line(command))?.seed(seed);
        // So that what Python and C programs have printed survives a time-out.
        request = request.env("PYTHONUNBUFFERED", "1").env("_STDBUF_O", "L");
        if let Some(time) = time.map(|time| time.to_string()).filter(|time| !time.is_empty()) {
            match time.parse::<Fuel>().or_else(|problem| format!("{time}s").parse().map_err(|_| problem)) {
                Ok(time) => request.limits.time = time.min(self.longest_command()),
                Err(problem) => return Ok(Err(problem)),
            }
        }
        let ran = scoring.executor.execute(&request)?;
        (branch.workspace, branch.context.scratch) = (ran.snapshot, ran.mounts.first().copied());
        let [stdout, stderr] =
            [&ran.stdout, &ran.stderr].map(|bytes| text::excerpt(bytes.trim_ascii_end(), MAX_OUTPUT_BYTES));
        let notice = ran.notice.filter(|notice| !stderr.ends_with(notice)).map(|notice| format!("[{notice}]"));
        let stderr = (!stderr.is_empty()).then(|| format!("[stderr]\n{stderr}"));
        let ending = format!("[exit code {}, after {:.3}s]", ran.exit_code, Fuel(ran.fuel).seconds());
        let parts = [Some(stdout).filter(|stdout| !stdout.is_empty()), stderr, notice, Some(ending)];
        let output = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
        Ok(if ran.exit_code == 0 { Ok(output) } else { Err(output) })
    }

    pub fn write(&self, scoring: Scoring<'_>, branch: &mut Branch, path: &str, content: &str) -> Result<ToolOutput> {
        for_the_model(save(self.files(scoring, branch)?, branch, path, content))
    }

    pub fn edit(
        &self,
        scoring: Scoring<'_>,
        branch: &mut Branch,
        path: &str,
        [old, new]: [&str; 2],
    ) -> Result<ToolOutput> {
        let mut files = self.files(scoring, branch)?;
        for_the_model(files.read_start(path, MAX_EDITED_FILE.0).and_then(|(bytes, size)| {
            let Some(before) = String::from_utf8(bytes).ok().filter(|_| size <= MAX_EDITED_FILE.0) else {
                return Ok(Err(format!("Only UTF-8 text of at most {MAX_EDITED_FILE} can be edited.")));
            };
            match replace_once(&before, old, new) {
                Ok(after) => save(files, branch, path, &after),
                Err(problem) => Ok(Err(problem)),
            }
        }))
    }
}

fn save(mut files: Workspace, branch: &mut Branch, path: &str, content: &str) -> Result<ToolOutput> {
    if path.starts_with("/tmp/") {
        return Ok(Err("/tmp is emptied after each action. Use /scratch.".into()));
    }
    files.write(path, content)?;
    (branch.workspace, branch.context.scratch) = (files.snapshot()?, files.mounts()?.first().copied());
    Ok(Ok(String::new()))
}

/// Line ends are taken to mean whichever kind the file has.
fn replace_once(text: &str, old: &str, new: &str) -> Result<String, String> {
    if old.is_empty() {
        return Err("`old` is empty. To make a file, use `write`.".into());
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let [adapted, new] = [old, new].map(|part| part.replace("\r\n", "\n").replace('\n', line_end));
    let old = if text.contains(&adapted) { &adapted } else { old };
    let line_at = |offset: usize| text[..offset].matches('\n').count() + 1;
    match (text.find(old), text.rfind(old)) {
        (Some(first), Some(last)) if first == last => Ok(text.replacen(old, &new, 1)),
        (Some(first), Some(last)) => Err(format!(
            "`old` occurs more than once, first on line {} and last on line {}. Include more of the text around it.",
            line_at(first),
            line_at(last)
        )),
        _ => {
            let absent = old.lines().find(|line| !text.contains(line.trim())).map(|line| text::one_line(line, 200));
            let cause =
                absent.map_or("Its spacing or order of lines differs".into(), |line| format!("There is no `{line}`"));
            Err(format!("`old` does not occur in the file. {cause}."))
        }
    }
}

/// Only what the branch made or inherited can be named.
pub(super) fn restore(
    store: &Store,
    branch: &mut Branch,
    to: &Typed,
    paths: Option<Vec<String>>,
) -> Result<ToolOutput> {
    let submission = match to.to_string().trim() {
        "best" => branch.best.as_ref(),
        number => {
            number.parse::<usize>().ok().and_then(|number| branch.context.submissions.get(number.checked_sub(1)?))
        }
    };
    let Some(source) = submission.map(|submission| submission.snapshot) else {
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
    let changed: Vec<_> = store.diff(branch.workspace, restored)?.into_iter().map(|change| change.path).collect();
    branch.workspace = restored;
    Ok(Ok(if changed.is_empty() {
        "Nothing differed.".into()
    } else {
        format!("Changed: {}", text::first_few(&changed, 20))
    }))
}
