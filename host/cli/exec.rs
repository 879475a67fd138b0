//! `exec`: runs one command in the sandbox.

use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::args::ExecArgs;
use super::session::{self, Session};
use super::write_back::WriteBack;
use super::{exec_task, host_input, terminal};
use crate::common::{Context, Result, settings};
use crate::executor::{Execution, Executor, Request};
use crate::packages::Packages;
use crate::sandbox::{Input, Layout, Limits, MAX_MODULE, Output, Streams};
use crate::store::TreeId;
use crate::task::TaskRunner;

const NOT_FOUND_EXIT: i32 = 127;
/// The exit code after SIGPIPE. As in a shell, it gets no notice, since it only means that `head` has read enough.
const BROKEN_PIPE_EXIT: i32 = 141;

/// A command that has run.
struct ExecResult {
    /// The files as the command found them.
    workspace: TreeId,
    ran: Execution,
    packages: Option<Packages>,
    /// With `--task`, the step and the case that it ran as.
    about_task: Option<Value>,
}

/// Returns the guest's exit code.
pub(super) fn exec(session: &Session, args: ExecArgs) -> Result<u8> {
    let json = args.format.json;
    let policy = Limits::from_policy(&args.sandbox)?;
    let (store, _temporary) = match args.from {
        Some(_) => (session.existing_store()?, None),
        // A task's cases depend on the store's secret, which `score` must find again.
        None if json || args.task.is_some() => (session.store()?, None),
        None => session.existing_or_temporary_store()?,
    };
    let files = match (&args.dir, &args.from) {
        (Some(dir), _) => Some(session::import(&store, dir, &args.import)?),
        (_, Some(name)) => Some(session::take_snapshot(&store, name)?),
        _ => None,
    };
    let has_workspace = files.is_some() || args.task.is_some();

    session.catch_interrupts()?;
    let mut options = session.executor_options()?;
    // A task and packages are prepared by further executions.
    if args.task.is_none() && args.packages.with.is_empty() && args.packages.requirements.is_empty() {
        options = options.single_use();
    }
    let executor = Executor::new(&store, options)?;
    let ExecResult { workspace, ran, packages, about_task } = match &args.task {
        Some(name) => run_in_task(session, &executor, name, files, &args)?,
        None => run_alone(session, &executor, policy, files, &args)?,
    };
    let write_back = match &args.dir {
        Some(dir) if args.write => WriteBack::apply(session, &store, dir, [workspace, ran.snapshot]),
        _ => WriteBack::default(),
    };
    if json {
        store.keep(ran.snapshot).and_then(|()| store.sync())?;
        let mut result = json!({
            "exit_code": ran.exit_code,
            "outcome": ran.outcome,
            "notice": ran.notice,
            "stdout": String::from_utf8_lossy(&ran.stdout),
            "stderr": String::from_utf8_lossy(&ran.stderr),
            "fuel": ran.fuel,
            "snapshot": ran.snapshot,
            "written": write_back.json(),
            "packages": packages.as_ref().map_or(&[][..], Packages::pins),
        });
        if let Some(about_task) = about_task {
            result["task"] = about_task;
        }
        terminal::print_json(&result)?;
    } else if let Some(notice) = &ran.notice
        && !ran.notice_was_shown
        && ran.exit_code != BROKEN_PIPE_EXIT
    {
        terminal::note(&format!("forkflush: {notice}"));
    }
    write_back.into_result()?;
    let names_host_file = || args.command.iter().any(|arg| Path::new(arg).is_relative() && Path::new(arg).is_file());
    if ran.exit_code != 0 && !has_workspace && names_host_file() {
        terminal::note("hint: the workspace was empty; add `--dir .` to copy this folder into it");
    } else if ran.exit_code == NOT_FOUND_EXIT && !json && !args.write {
        terminal::note(
            "hint: files do not last from one `exec` to the next; for a whole command line, use -- sh -c '…'",
        );
    }
    Ok(ran.exit_code as u8)
}

fn run_alone(
    session: &Session,
    executor: &Executor,
    limits: Limits,
    files: Option<TreeId>,
    args: &ExecArgs,
) -> Result<ExecResult> {
    let (workspace, layout) = match files {
        Some(files) => (files, if args.bare { Layout::Bare } else { Layout::Mounted }),
        None => (executor.store().empty_tree()?, if args.bare { Layout::NoFiles } else { Layout::Mounted }),
    };
    let request =
        Request { layout, limits, seed: args.seed, keeps_changes: false, ..Request::new(workspace, &args.command) };
    let mut request = with_options(request, args);
    if let Some(path) = &args.module {
        request = request.module(settings::read_at_most(path, MAX_MODULE)?);
        request.args.insert(0, path.file_name().unwrap_or_default().to_string_lossy().into());
    }
    let packages = session::fetch_packages(executor, &args.packages)?;
    let streams = streams(host_input::open(&session.cancel), args);
    let ran = executor.run_with_streams(&request.packages(&packages), streams)?;
    Ok(ExecResult { workspace, ran, packages, about_task: None })
}

fn run_in_task(
    session: &Session,
    executor: &Executor,
    name: &str,
    files: Option<TreeId>,
    args: &ExecArgs,
) -> Result<ExecResult> {
    let store = executor.store();
    let task = exec_task::load(store, executor, name, args)?;
    let task_runner = TaskRunner { task: &task, store, executor };
    let (prepared, stdin) = exec_task::prepare(session, task_runner, files.unwrap_or(task.start), args)?;
    // The build is then in the cache for the next command.
    store.flush()?;
    let request = with_options(prepared.request, args);
    let mut about_task = json!({"step": prepared.step.map(|step| step.to_string()), "case": prepared.case});
    let ran = match &prepared.scorer {
        None => executor.run_with_streams(&request, streams(stdin, args))?,
        Some(scorer) => {
            let (ran, verdict) = task_runner.talk_with_scorer(&request, scorer)?;
            if !args.format.json {
                io::stderr().write_all(&ran.stderr).or_failed(|| "cannot write to standard error")?;
                terminal::note(&format!("forkflush: its output went to the scorer: {verdict}"));
            }
            about_task["verdict"] = verdict.into();
            ran
        }
    };
    Ok(ExecResult { workspace: request.workspace, ran, packages: task.packages.clone(), about_task: Some(about_task) })
}

/// Applies the flags that hold both with and without `--task`.
fn with_options(mut request: Request, args: &ExecArgs) -> Request {
    request.env.extend(args.env.iter().cloned());
    request.limits.time = args.time.unwrap_or(request.limits.time);
    request.limits.memory = args.memory.unwrap_or(request.limits.memory);
    request.keeps_changes |= args.format.json || args.write;
    request
}

fn streams(stdin: Input, args: &ExecArgs) -> Streams {
    if args.format.json {
        return Streams { stdin, stdout: Output::captured(), stderr: Output::captured() };
    }
    Streams { stdin, stdout: Output::Stream(Box::new(io::stdout())), stderr: Output::Stream(Box::new(io::stderr())) }
}
