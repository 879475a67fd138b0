//! Answers the tool calls of `forkflush mcp`. Each tool is a function from a snapshot to a snapshot.
//!
//! A call that names no snapshot works on the server's *current* one, and replaces it. A call that names a snapshot
//! leaves the current one alone, so that many *rollouts*, or independent attempts, can share a server.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::short_id::{SHOWN_DIGITS, short_id};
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
use crate::task::{Seed, Task, TaskRunner};

/// The shortest prefix by which a call can name a snapshot.
const FEWEST_DIGITS: usize = 6;
/// There are more threads than jobs, so that a read seldom waits behind commands.
const THREADS_PER_JOB: usize = 8;

/// The state of one `forkflush mcp` server.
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
    /// The snapshots whose ids a client has been given. Only these can be named by a short prefix, or a client could
    /// find a task's answers by guessing.
    ///
    /// Each keeps the times with which it was first seen, so that a call that names it always gives the same result.
    handed_out: Mutex<BTreeMap<String, Files>>,
    bests: Mutex<Bests>,
    /// The seed of a call that names no seed.
    pub(super) seed: u64,
    /// Whether the server refuses every call by which one rollout could come upon another's files.
    isolates: bool,
}

/// What a call works on. A live snapshot holds its own times and `/tmp`.
#[derive(Clone, Copy)]
pub(super) struct Files {
    pub snapshot: TreeId,
    pub times: Option<TreeId>,
    /// The content of `/tmp`, which lasts only for the current files.
    pub tmp: Option<TreeId>,
}

/// What came of a call.
pub(super) struct CallResult {
    /// The files after the call.
    pub files: Files,
    /// The text for a model.
    pub output: ToolOutput,
    /// The fields for a program, as a JSON object.
    pub data: Value,
}

impl CallResult {
    /// A successful result that has no fields of its own.
    fn of_text(files: Files, text: impl Into<String>) -> Self {
        Self { files, output: ToolOutput::success(text), data: json!({}) }
    }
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
            handed_out: Mutex::default(),
            bests: Mutex::default(),
            seed: 0,
            isolates: false,
        };
        bench.hand_out(first)?;
        Ok(bench)
    }

    pub fn with_packages(self, packages: Option<Packages>) -> Self {
        Self { packages, ..self }
    }

    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub fn with_isolation(self, isolates: bool) -> Self {
        Self { isolates, ..self }
    }

    /// Answers calls for as long as `serve_client` runs. `export` is the command that writes a snapshot to a folder.
    pub fn serve(&self, export: &str, cancel: &Cancel, serve_client: impl FnOnce(Server) -> Result<()>) -> Result<()> {
        let instructions = self.instructions(export);
        // Calls that use the current snapshot go to one thread and keep their order, so that no change is lost.
        let (serial_sender, serial_calls) = mpsc::channel();
        let (parallel_sender, parallel_calls) = mpsc::channel();
        let deliver = move |call: Call| {
            let sender = if uses_current_snapshot(&call) { &serial_sender } else { &parallel_sender };
            let _ = sender.send(call);
        };
        let serial_calls = Mutex::new(serial_calls);
        let parallel_calls = Mutex::new(parallel_calls);
        let cancel = cancel.child();
        std::thread::scope(|scope| {
            scope.spawn(|| self.answer_calls(&serial_calls));
            for _ in 0..THREADS_PER_JOB * self.executor.jobs() {
                scope.spawn(|| self.answer_calls(&parallel_calls));
            }
            let result = serve_client(Server::new(&self.listed, Some(instructions), cancel.clone(), deliver));
            cancel.cancel();
            result
        })
    }

    /// What a client is told when it connects.
    fn instructions(&self, export: &str) -> String {
        let mut runtime_help = self.executor.runtime_help();
        runtime_help.extend(self.packages.as_ref().and_then(Packages::help));
        let runtimes = Vec::from_iter(runtime_help.iter().map(|line| format!("- {line}"))).join("\n");
        let mut instructions =
            include_str!("instructions.md").replace("{runtimes}", &runtimes).replace("{export}", export);
        if self.isolates {
            instructions += "\nThis server has no current snapshot, so give `snapshot` in every call. `fork` gives the first one.\n";
        }
        if self.task.is_some() {
            instructions += "\nThere is a task to solve. Call `task` first.\n";
        }
        instructions
    }

    /// Answers the calls of one queue until it closes.
    fn answer_calls(&self, calls: &Mutex<Receiver<Call>>) {
        loop {
            // The lock is released before the call is answered, so that other threads can take the next calls.
            let received = calls.lock().recv();
            let Ok(call) = received else { return };
            let answer = self.answer(&call).unwrap_or_else(|error| error_answer(&error));
            call.answer(answer);
        }
    }

    fn answer(&self, call: &Call) -> Result<Answer> {
        call.cancel.check()?;
        self.check_names(call)?;
        let arguments = Value::from(call.arguments.clone());
        let action = self.tools.read(&call.tool, &arguments).map_err(Error::invalid)?;
        let target = Target::deserialize(&arguments).or_invalid(|| "wrong arguments")?;
        let named = self.find_if_named(target.snapshot)?;
        if self.isolates {
            check_isolation(&action, named)?;
        }
        let before = match named {
            Some(snapshot) => self.as_first_seen(snapshot),
            None => *self.current.lock(),
        };
        let moves_current = named.is_none() || matches!(action, Action::Checkout);
        let is_shown_whole = matches!(action, Action::Task);

        let executor = self.executor.with_cancel(call.cancel.clone());
        let result = match action {
            Action::Snapshot(action) => self.apply(action, &executor, before, target.seed)?,
            Action::Fork => CallResult::of_text(before, ""),
            Action::Checkout => self.check_out(named.unwrap_or(self.start))?,
            Action::Diff(Diff { from }) => self.diff(self.find_if_named(from)?.unwrap_or(self.start), before)?,
            Action::Submit => {
                let seed = Seed(target.seed.unwrap_or(self.seed));
                self.submit(self.task_runner(&executor), before, seed, named.is_none())?
            }
            Action::Task => CallResult::of_text(before, agent::describe_task(self.task_runner(&executor))?),
        };
        self.hand_out(result.files)?;
        if moves_current {
            *self.current.lock() = result.files;
        }
        self.answer_from(result, is_shown_whole)
    }

    fn task_runner<'s>(&'s self, executor: &'s Executor) -> TaskRunner<'s> {
        let task = self.task.expect("a task's tools are offered only with a task");
        TaskRunner { task, store: self.store, executor }
    }

    /// Cuts a result's text to size, and adds the id of the snapshot to both the text and the fields.
    fn answer_from(&self, result: CallResult, is_shown_whole: bool) -> Result<Answer> {
        let CallResult { files: Files { snapshot, .. }, output, mut data } = result;
        let text =
            if is_shown_whole { output.text } else { text::cut_middle(&output.text, MAX_OUTPUT_BYTES).into_owned() };
        // A command's fields already have its output.
        if data.get("exit_code").is_none() && !text.is_empty() {
            data["text"] = text.as_str().into();
        }
        data["snapshot"] = short_id(snapshot).into();
        if self.store.is_live(snapshot)? {
            data["workspace"] = short_id(self.store.files_of(snapshot)?).into();
        }
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        let text = format!("{text}{gap}[snapshot {}]", short_id(snapshot));
        Ok(Answer { text, is_error: output.is_failure, data: Some(data) })
    }

    /// Refuses an unknown tool or argument. A misspelt `snapshot` must not be taken to mean the current one.
    fn check_names(&self, call: &Call) -> Result<()> {
        let Some(tool) = self.listed.iter().find(|tool| tool.name == call.tool) else {
            let tools = Vec::from_iter(self.listed.iter().map(|tool| tool.name));
            return Err(unknown_name("tool", &call.tool, &tools));
        };
        let properties = tool.parameters["properties"].as_object();
        let known = Vec::from_iter(properties.into_iter().flat_map(Map::keys).map(String::as_str));
        match call.arguments.keys().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(unknown_name("argument", name, &known)),
            None => Ok(()),
        }
    }

    /// Makes sure that a snapshot lasts in the store before a client is given its id, and remembers its times.
    fn hand_out(&self, files: Files) -> Result<()> {
        let snapshot = files.snapshot;
        if !self.handed_out.lock().contains_key(&snapshot.to_string()) {
            self.store.keep(snapshot)?;
            self.store.sync()?;
            self.handed_out.lock().entry(snapshot.to_string()).or_insert(Files { tmp: None, ..files });
        }
        Ok(())
    }

    /// A snapshot with the times that it was first handed out with. One from outside this server has no times, just as
    /// an imported folder has none.
    fn as_first_seen(&self, snapshot: TreeId) -> Files {
        let known = self.handed_out.lock().get(&snapshot.to_string()).copied();
        known.unwrap_or(Files { snapshot, times: None, tmp: None })
    }

    fn check_out(&self, snapshot: TreeId) -> Result<CallResult> {
        // What follows may be another rollout.
        self.bests.lock().clear();
        let files = Files { tmp: Some(self.store.empty_tree()?), ..self.as_first_seen(snapshot) };
        Ok(CallResult::of_text(files, ""))
    }

    /// The snapshot that an optional argument names. An empty text names none.
    fn find_if_named(&self, name: Option<String>) -> Result<Option<TreeId>> {
        match name {
            Some(name) if !name.is_empty() => self.find(name.trim()).map(Some),
            _ => Ok(None),
        }
    }

    /// The snapshot whose id starts with `prefix`.
    fn find(&self, prefix: &str) -> Result<TreeId> {
        // With some thousands of calls, a rollout could guess six digits of another's snapshot.
        let fewest_digits = if self.isolates { SHOWN_DIGITS } else { FEWEST_DIGITS };
        let handed_out = self.handed_out.lock();
        let mut matches = handed_out.range(prefix.to_owned()..).take_while(|(id, _)| id.starts_with(prefix));
        if prefix.len() >= fewest_digits
            && let Some((_, files)) = matches.next()
            && matches.next().is_none()
        {
            return Ok(files.snapshot);
        }
        // So many digits cannot be guessed, so the client has been given this id before, if not by this server.
        if prefix.len() >= SHOWN_DIGITS
            && let Ok(snapshot) = self.store.find_tree(prefix)
        {
            return Ok(snapshot);
        }
        let hint = if self.isolates {
            "copy all of one from an earlier result"
        } else {
            "copy one from an earlier result, or leave it out"
        };
        Err(Error::invalid(format!("there is no snapshot `{}`", text::one_line(prefix, 70))).with_hint(hint))
    }

    fn diff(&self, before: TreeId, after: Files) -> Result<CallResult> {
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
            match whole.split_once("\nGIT binary patch\n") {
                Some((head, _)) => patch += &format!("{head}\n[binary]\n"),
                None => patch += &whole,
            }
        }
        let text = if changes.is_empty() { "Nothing differs.".into() } else { patch };
        let data = json!({"files": paths[..paths.len().min(LISTED_FILES)]});
        Ok(CallResult { files: after, output: ToolOutput::success(text), data })
    }

    fn submit(&self, task_runner: TaskRunner<'_>, files: Files, seed: Seed, is_current: bool) -> Result<CallResult> {
        // A call that names its snapshot may be any rollout's, so it neither hears of a best nor becomes one.
        let bests = is_current.then_some(&self.bests);
        let (output, data) = submit::submit(task_runner, files.snapshot, seed, bests)?;
        Ok(CallResult { files, output, data })
    }
}

/// Refuses a call that would use or move the current snapshot, which all rollouts would share.
fn check_isolation(action: &Action, named: Option<TreeId>) -> Result<()> {
    let is_allowed = match action {
        Action::Fork | Action::Task => true,
        Action::Checkout => false,
        Action::Snapshot(_) | Action::Diff(_) | Action::Submit => named.is_some(),
    };
    if is_allowed {
        return Ok(());
    }
    Err(Error::invalid("this server has no current snapshot")
        .with_hint("give each call the `snapshot` of your last result; `fork` gives the first one"))
}

/// Whether a call reads or replaces the current snapshot.
fn uses_current_snapshot(call: &Call) -> bool {
    // Models may fill in an optional argument with null or an empty text.
    let snapshot = call.arguments.get("snapshot").and_then(Value::as_str);
    call.tool == Checkout::NAME || snapshot.is_none_or(str::is_empty)
}

fn unknown_name(what: &str, name: &str, known: &[&str]) -> Error {
    Error::invalid(format!("there is no {what} `{}`", text::one_line(name, 60)))
        .with_hint(format!("use {}", known.join(", ")))
}

fn error_answer(error: &Error) -> Answer {
    let text = match error.hint() {
        Some(hint) => format!("{error}; {hint}"),
        None => error.to_string(),
    };
    Answer { data: Some(json!({"text": text})), text, is_error: true }
}
