//! The tools of `forkflush mcp`. Each is a function from a snapshot to a snapshot.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::submit::{self, Bests};
use super::tools::{self, Action, Checkout, Diff, Target};
use super::{Answer, Call, Server};
use crate::agent::{self, CommandTime, MAX_OUTPUT_BYTES, Tool, ToolOutput, ToolSet};
use crate::common::units::Fuel;
use crate::common::{Cancel, Context, Error, Result, text};
use crate::executor::{Execute, Executor};
use crate::model::ToolSpec;
use crate::packages::Packages;
use crate::sandbox::Limits;
use crate::store::{Store, TreeId};
use crate::task::{Scoring, Seed, Task};

/// Enough to be unique, and few enough for a model to copy.
const SHOWN_DIGITS: usize = 16;
const FEWEST_DIGITS: usize = 6;
/// More threads than jobs, so that a read seldom waits behind commands.
const THREADS_PER_JOB: usize = 8;

pub(crate) struct Workbench<'a> {
    pub(super) store: &'a Store,
    executor: &'a Executor,
    pub(super) task: Option<&'a Task>,
    pub(super) packages: Option<Packages>,
    pub(super) limits: Limits,
    pub(super) time: CommandTime,
    tools: ToolSet<Action>,
    /// The tools as a client sees them.
    listed: Vec<ToolSpec>,
    start: TreeId,
    current: Mutex<Files>,
    /// Only these can be named by a prefix, or a client could find a task's answers by guessing.
    /// Each has the times with which it was first seen, so that a call that names it always gives the same result.
    handed_out: Mutex<BTreeMap<String, Files>>,
    bests: Mutex<Bests>,
    /// Of the calls that name none.
    pub(super) seed: u64,
    /// Whether it refuses all by which one rollout could come upon another's files.
    isolates: bool,
}

/// What a call works on. A live snapshot holds its own times and `/tmp`.
#[derive(Clone, Copy)]
pub(super) struct Files {
    pub snapshot: TreeId,
    pub times: Option<TreeId>,
    /// Only the current files have one that lasts.
    pub tmp: Option<TreeId>,
}

/// The files after a call, words for a model, and fields for a program.
pub(super) type Done = (Files, ToolOutput, Value);

pub(super) fn short(snapshot: TreeId) -> String {
    snapshot.to_string()[..SHOWN_DIGITS].into()
}

impl<'a> Workbench<'a> {
    pub fn new(
        store: &'a Store,
        executor: &'a Executor,
        task: Option<&'a Task>,
        start: TreeId,
        sandbox: Limits,
        command_time: Option<Fuel>,
    ) -> Result<Self> {
        let limits = task.map_or(sandbox, |task| agent::command_limits(task, sandbox));
        let time = CommandTime::new(limits, CommandTime::choose_longest(command_time, task, limits));
        let tools = tools::offered(time, task.is_some());
        let listed = tools.specs_with::<Target>();
        let (handed_out, bests) = Default::default();
        let first = Files { snapshot: start, times: None, tmp: Some(store.empty_tree()?) };
        let bench = Self {
            store,
            executor,
            task,
            packages: None,
            limits,
            time,
            tools,
            listed,
            start,
            current: first.into(),
            handed_out,
            bests,
            seed: 0,
            isolates: false,
        };
        bench.hand_out(first).map(|()| bench)
    }

    pub fn with_packages(self, packages: Option<Packages>) -> Self {
        Self { packages, ..self }
    }

    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub fn isolating(self, isolates: bool) -> Self {
        Self { isolates, ..self }
    }

    /// Answers calls for as long as `converse` runs. `export` is the command that writes a snapshot to a folder.
    pub fn serve(&self, export: &str, cancel: &Cancel, converse: impl FnOnce(Server) -> Result<()>) -> Result<()> {
        let mut advice = self.executor.advice();
        advice.extend(self.packages.as_ref().and_then(Packages::advice));
        let runtimes = Vec::from_iter(advice.iter().map(|line| format!("- {line}"))).join("\n");
        let mut instructions =
            include_str!("instructions.md").replace("{runtimes}", &runtimes).replace("{export}", export);
        if self.isolates {
            instructions += "\nThis server has no current snapshot, so give `snapshot` in every call. `fork` gives the first one.\n";
        }
        instructions.extend(self.task.map(|_| "\nThere is a task to solve. Call `task` first.\n"));
        // Calls that use the current snapshot keep their order, so none is lost.
        let ((in_order, ordered), (side_by_side, unordered)) = (mpsc::channel(), mpsc::channel());
        let deliver = move |call: Call| {
            let is_pure = call.tool != Checkout::NAME && call.arguments.get("snapshot").is_some_and(names_one);
            let _ = if is_pure { &side_by_side } else { &in_order }.send(call);
        };
        let ([ordered, unordered], cancel) = ([ordered, unordered].map(Mutex::new), cancel.child());
        std::thread::scope(|scope| {
            scope.spawn(|| self.work(&ordered));
            for _ in 0..THREADS_PER_JOB * self.executor.jobs() {
                scope.spawn(|| self.work(&unordered));
            }
            let conversed = converse(Server::new(&self.listed, Some(instructions), cancel.clone(), deliver));
            cancel.cancel();
            conversed
        })
    }

    fn work(&self, calls: &Mutex<Receiver<Call>>) {
        while let Ok(call) = { calls.lock().recv() } {
            let answer = call.cancel.check().and_then(|()| self.answer(&call));
            call.answer(answer.unwrap_or_else(|error| {
                let text = format!("{error}{}", error.hint().map(|hint| format!("; {hint}")).unwrap_or_default());
                Answer { data: Some(json!({"text": text})), text, is_error: true }
            }));
        }
    }

    fn answer(&self, call: &Call) -> Result<Answer> {
        self.check_names(call)?;
        let arguments = Value::from(call.arguments.clone());
        let action = self.tools.read(&call.tool, &arguments).map_err(Error::invalid)?;
        let target = Target::deserialize(&arguments).or_invalid(|| "wrong arguments")?;
        let (given, executor) = (self.find_if_named(target.snapshot)?, self.executor.with_cancel(call.cancel.clone()));
        if self.isolates {
            check_isolation(&action, given)?;
        }
        let seed = target.seed.unwrap_or(self.seed);
        let before = given.map_or_else(|| *self.current.lock(), |snapshot| self.as_first_seen(snapshot));
        let scoring = || {
            let task = self.task.expect("a task's tools are offered only with a task");
            Scoring { task, store: self.store, executor: &executor }
        };
        let (moves_current, is_shown_whole) = (matches!(action, Action::Checkout), matches!(action, Action::Task));
        let (after, output, mut data) = match action {
            Action::Sandbox(action) => self.apply(action, &executor, before, target.seed)?,
            Action::Fork => (before, Ok(String::new()), json!({})),
            Action::Checkout => self.check_out(given.unwrap_or(self.start))?,
            Action::Diff(Diff { from }) => self.diff(self.find_if_named(from)?.unwrap_or(self.start), before)?,
            Action::Submit => self.submit(scoring(), before, Seed(seed), given.is_none())?,
            Action::Task => (before, Ok(agent::describe_task(scoring())?), json!({})),
        };
        self.hand_out(after)?;
        if given.is_none() || moves_current {
            *self.current.lock() = after;
        }
        let is_error = output.is_err();
        let (Ok(words) | Err(words)) = output;
        let text = if is_shown_whole { words } else { text::cut_middle(&words, MAX_OUTPUT_BYTES).into_owned() };
        if data.get("exit_code").is_none() && !text.is_empty() {
            data["text"] = text.as_str().into();
        }
        data["snapshot"] = short(after.snapshot).into();
        if self.store.is_live(after.snapshot)? {
            data["workspace"] = short(self.store.files_of(after.snapshot)?).into();
        }
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        Ok(Answer { text: format!("{text}{gap}[snapshot {}]", short(after.snapshot)), is_error, data: Some(data) })
    }

    /// A misspelt `snapshot` must not be taken to mean the current one.
    fn check_names(&self, call: &Call) -> Result<()> {
        let unknown = |what: &str, name: &str, known: Vec<&str>| {
            Error::invalid(format!("there is no {what} `{}`", text::one_line(name, 60)))
                .with_hint(format!("use {}", known.join(", ")))
        };
        let tool = self.listed.iter().find(|tool| tool.name == call.tool);
        let tool = tool.ok_or_else(|| unknown("tool", &call.tool, self.listed.iter().map(|it| it.name).collect()))?;
        let known = Vec::from_iter(
            tool.parameters["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str),
        );
        let stray = call.arguments.keys().find(|name| !known.contains(&name.as_str()));
        stray.map_or(Ok(()), |name| Err(unknown("argument", name, known.clone())))
    }

    fn hand_out(&self, files: Files) -> Result<()> {
        let snapshot = files.snapshot;
        if !self.handed_out.lock().contains_key(&snapshot.to_string()) {
            self.store.keep(snapshot).and_then(|()| self.store.sync())?;
            self.handed_out.lock().entry(snapshot.to_string()).or_insert(Files { tmp: None, ..files });
        }
        Ok(())
    }

    /// A snapshot from outside this server has no times, as an imported folder has none.
    fn as_first_seen(&self, snapshot: TreeId) -> Files {
        let known = self.handed_out.lock().get(&snapshot.to_string()).copied();
        known.unwrap_or(Files { snapshot, times: None, tmp: None })
    }

    fn check_out(&self, snapshot: TreeId) -> Result<Done> {
        // What follows may be another rollout.
        self.bests.lock().clear();
        let files = Files { tmp: Some(self.store.empty_tree()?), ..self.as_first_seen(snapshot) };
        Ok((files, Ok(String::new()), json!({})))
    }

    fn find_if_named(&self, name: Option<String>) -> Result<Option<TreeId>> {
        name.filter(|name| !name.is_empty()).map(|name| self.find(&name)).transpose()
    }

    fn find(&self, name: &str) -> Result<TreeId> {
        let (name, handed_out) = (name.trim(), self.handed_out.lock());
        // With some thousands of calls, a rollout could guess six digits of another's snapshot.
        let fewest_digits = if self.isolates { SHOWN_DIGITS } else { FEWEST_DIGITS };
        let mut matches = handed_out.range(name.to_owned()..).take_while(|(id, _)| id.starts_with(name));
        match (matches.next(), matches.next()) {
            (Some((_, files)), None) if name.len() >= fewest_digits => Ok(files.snapshot),
            // These cannot be guessed, so they were handed out before.
            _ if name.len() >= SHOWN_DIGITS
                && let Ok(snapshot) = self.store.find_tree(name) =>
            {
                Ok(snapshot)
            }
            _ => Err(Error::invalid(format!("there is no snapshot `{}`", text::one_line(name, 70))).with_hint(
                if self.isolates {
                    "copy all of one from an earlier result"
                } else {
                    "copy one from an earlier result, or leave it out"
                },
            )),
        }
    }

    fn diff(&self, before: TreeId, after: Files) -> Result<Done> {
        const LISTED_FILES: usize = 100;
        let mut changes = self.store.diff(self.store.files_of(before)?, self.store.files_of(after.snapshot)?)?;
        let mut patch = String::new();
        changes.retain(|change| !change.is_in_repository());
        let paths = Vec::from_iter(changes.iter().map(|change| text::one_line(&change.path, 120)));
        for (done, change) in changes.iter().enumerate() {
            if patch.len() > MAX_OUTPUT_BYTES {
                patch += &format!("[Not shown: {}]", text::first_few(&paths[done..], 20));
                break;
            }
            let whole = self.store.patch(change)?;
            let whole = String::from_utf8_lossy(&whole);
            patch += &whole
                .split_once("\nGIT binary patch\n")
                .map_or(whole.to_string(), |(head, _)| format!("{head}\n[binary]\n"));
        }
        let text = if changes.is_empty() { "Nothing differs.".into() } else { patch };
        Ok((after, Ok(text), json!({"files": paths[..paths.len().min(LISTED_FILES)]})))
    }

    fn submit(&self, scoring: Scoring<'_>, files: Files, seed: Seed, is_current: bool) -> Result<Done> {
        // A call that names its snapshot may be any rollout's, so it neither hears of a best nor becomes one.
        let bests = is_current.then_some(&self.bests);
        let (output, data) = submit::submit(scoring, files.snapshot, seed, bests)?;
        Ok((files, output, data))
    }
}

/// Refuses a call that would use or move the current snapshot, which all rollouts would share.
fn check_isolation(action: &Action, given: Option<TreeId>) -> Result<()> {
    let is_allowed = match action {
        Action::Fork | Action::Task => true,
        Action::Checkout => false,
        Action::Sandbox(_) | Action::Diff(_) | Action::Submit => given.is_some(),
    };
    if is_allowed {
        return Ok(());
    }
    Err(Error::invalid("this server has no current snapshot")
        .with_hint("give each call the `snapshot` of your last result; `fork` gives the first one"))
}

/// Models fill in an optional argument with null or an empty text.
fn names_one(value: &Value) -> bool {
    value.as_str().is_some_and(|name| !name.is_empty())
}
