//! `replay`: acts on a run's recorded replies again, and reports whether every snapshot and score comes out the same.

use serde_json::json;

use super::args::RunName;
use super::session::Session;
use super::terminal;
use crate::agent::Agent;
use crate::common::{Result, text};
use crate::journal::{Plan, RunId};
use crate::search;
use crate::store::TreeId;
use crate::task::{FORGEABLE, Task, TaskRunner, TaskSource, bundled_names};

const LISTED_DIFFERENCES: usize = 20;

/// Returns whether everything was confirmed.
pub(super) fn replay(session: &Session, args: &RunName) -> Result<bool> {
    let store = session.existing_store()?;
    let state = RunId::find(&store, &args.run)?.read(&store)?;
    session.warn_of_versions(&store, &state);
    session.catch_interrupts()?;
    let plan = &state.plan;
    let executor = session.executor(&store)?.ignoring_cached_results();
    let task = Task::load(&store, plan.task.clone(), &executor)?;
    let task_runner = TaskRunner { task: &task, store: &store, executor: &executor };
    let agent = Agent::new(task_runner, plan, Vec::new(), session.cancel.clone())?;
    let conditions = Conditions::of(task_runner, plan)?;
    let bar = terminal::live_line("{bar:24} {elapsed} replaying turn {pos} of {len}", state.spent.turns);
    let replayed = search::replay(&state.id, task_runner, &agent, |turns| bar.set_position(turns));
    drop(bar);
    // Flushing restores the objects that `verify --repair` has dropped.
    let replayed = store.flush().and(replayed)?;

    conditions.warnings(session).iter().for_each(|warning| terminal::warn(warning));
    let differences = &replayed.differences;
    let is_confirmed = differences.is_empty();
    let unchecked = search::unchecked_by_replay(task.is_object());
    if args.format.json {
        let report = json!({
            "run": state.id,
            "confirmed": is_confirmed,
            "turns": replayed.turns,
            "submissions": replayed.submissions,
            "differences": differences,
            "task": conditions.task_json(),
            "start": conditions.start.name(),
            "audit": {"repeats": conditions.audit_repeats, "default_repeats": conditions.default_audit_repeats()},
            "unchecked": unchecked,
        });
        return terminal::print_json(&report).map(|()| is_confirmed);
    }
    let mut rows = vec![("task", conditions.describe_task()), ("hash", task.source.folder.to_string())];
    if task.source.secret.is_some() {
        rows.push((
            "cases",
            "any hidden ones are generated from the run's own secret, so other stores have others".into(),
        ));
    }
    rows.push(("start", conditions.start.describe(&state.id)));
    rows.push(("audit", conditions.describe_audit()));
    rows.push(("unchecked", unchecked.join("; ")));
    terminal::print_labelled(&rows)?;
    for difference in differences.iter().take(LISTED_DIFFERENCES) {
        let [journalled, replayed] =
            [&difference.journalled, &difference.replayed].map(|value| text::one_line(value, 400));
        terminal::print(&format!("{}: {} was {journalled}, and is now {replayed}", difference.place, difference.what))?;
    }
    let done =
        format!("{} and {}", text::counted(replayed.turns, "turn"), text::counted(replayed.submissions, "submission"));
    if is_confirmed && task.is_object() {
        return terminal::print(&format!("replayed {done}: every reply leads to its journalled steps")).map(|()| true);
    }
    if is_confirmed {
        return terminal::print(&format!("replayed {done}: every snapshot and score is confirmed")).map(|()| true);
    }
    terminal::print(&format!("replayed {done}: {}", text::counted(differences.len(), "difference")))?;
    let altered = if plan.is_received { "; if those are the same, the journal was altered" } else { "" };
    terminal::note(&format!(
        "hint: a run repeats only with the same version of forkflush, the same runtimes and the same kind of CPU{altered}"
    ));
    Ok(false)
}

/// The conditions under which a run got its scores: its task, its start and its audit.
///
/// They are shown because a run brings its own task, so a replay alone cannot show that the task is a fair one.
struct Conditions<'a> {
    task: &'a Task,
    /// The folder of the bundled task that has the same name, if there is one.
    bundled_folder: Option<TreeId>,
    start: Start,
    /// How many times the run's audit scored a new best again. With 0, the run had no audit.
    audit_repeats: u32,
    is_forgeable: bool,
}

#[derive(Clone, Copy)]
enum Start {
    OfTask,
    Empty,
    Other,
}

impl<'a> Conditions<'a> {
    fn of(task_runner: TaskRunner<'a>, plan: &Plan) -> Result<Self> {
        let TaskRunner { task, store, .. } = task_runner;
        let is_forgeable = task.is_forgeable() || task_runner.try_forgery()?.is_some();
        let name = bundled_names().find(|name| name.eq_ignore_ascii_case(task.manifest.name.trim()));
        let bundled_folder = name.map(|name| TaskSource::bundled(store, name)).transpose()?.map(|source| source.folder);
        let start = if plan.start.snapshot == task.start {
            Start::OfTask
        } else if plan.start.snapshot == task.empty_start(store)? {
            Start::Empty
        } else {
            Start::Other
        };
        Ok(Self {
            task,
            bundled_folder,
            start,
            audit_repeats: plan.audit.map_or(0, |audit| audit.repeats),
            is_forgeable,
        })
    }

    fn is_bundled(&self) -> bool {
        self.bundled_folder == Some(self.task.source.folder)
    }

    fn describe_task(&self) -> String {
        let params = String::from_iter(self.task.source.params.iter().map(|(key, value)| format!(":{key}={value}")));
        let standing = match self.bundled_folder {
            None => "no bundled task has that name",
            Some(_) if !self.is_bundled() => "NOT the bundled task of that name",
            Some(_) if params.is_empty() => "the bundled task of that name",
            Some(_) => "the bundled task of that name, with these parameters",
        };
        format!("{}{} ({standing})", text::one_line(&self.task.manifest.name, 80), text::one_line(&params, 400))
    }

    fn default_audit_repeats(&self) -> u32 {
        self.task.audit(None).map_or(0, |audit| audit.repeats)
    }

    fn describe_audit(&self) -> String {
        let words = |repeats| if repeats == 0 { "none".into() } else { text::counted(repeats, "repeat") };
        if self.audit_repeats == self.default_audit_repeats() {
            return format!("{}, which is the task's default", words(self.audit_repeats));
        }
        format!("{}, while the task's default is {}", words(self.audit_repeats), words(self.default_audit_repeats()))
    }

    fn task_json(&self) -> serde_json::Value {
        json!({
            "name": self.task.manifest.name,
            "params": self.task.source.params,
            "hash": self.task.source.folder,
            "bundled": self.is_bundled(),
            "bundled_hash": self.bundled_folder,
            "has_secret": self.task.source.secret.is_some(),
            "forgeable": self.is_forgeable,
        })
    }

    fn warnings(&self, session: &Session) -> Vec<String> {
        let mut warnings = Vec::new();
        let own = self.task.source.folder.to_string();
        if let Some(bundled) = self.bundled_folder
            && !self.is_bundled()
        {
            let diff = session.command(&format!("diff {:.16} {own:.16} --patch", bundled.to_string()));
            warnings.push(format!(
                "the run's task was altered, or is from another version, so its scores are not those of the bundled \
                 task; `{diff}` shows how"
            ));
        }
        if self.task.is_object() {
            warnings.push(
                "the environment is a Python object, so its steps and scores are taken from the journal; to check \
                 them, call `forkflush.Run(ID).replay(environment=...)` in Python"
                    .into(),
            );
        }
        if self.is_forgeable {
            warnings.push(FORGEABLE.into());
        }
        warnings
    }
}

impl Start {
    fn name(self) -> &'static str {
        match self {
            Self::OfTask => "task",
            Self::Empty => "empty",
            Self::Other => "snapshot",
        }
    }

    fn describe(self, run: &RunId) -> String {
        match self {
            Self::OfTask => "the task's starting solution".into(),
            Self::Empty => "an empty workspace".into(),
            Self::Other => format!("other files than the task's; they are the snapshot {run}:start"),
        }
    }
}
