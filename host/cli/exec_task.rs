//! `exec --task`: which step of scoring is meant, and what its input is.

use super::args::ExecArgs;
use super::session::{self, Session};
use super::{host_input, terminal};
use crate::agent;
use crate::common::{Error, Result, text};
use crate::executor::{Data, Executor};
use crate::sandbox::{Input, Limits};
use crate::store::{Store, TreeId};
use crate::task::{CaseSet, PreparedStep, Seed, Step, StepChoice, Task, TaskRunner};

/// Loads the task, and warns if `--from` names a run that had it in another form.
pub(super) fn load(store: &Store, executor: &Executor, name: &str, args: &ExecArgs) -> Result<Task> {
    let from = args.from.as_deref();
    let task = session::load_task_for(store, executor, name, from)?;
    if let Some((run, plan)) = session::run_of_snapshot(store, from)?
        && (plan.task.folder != task.source.folder || plan.task.params != task.source.params)
    {
        terminal::warn(&format!(
            "run {run} had another task, or other files or parameters of it; to repeat what the run saw, use --task {run}"
        ));
    }
    Ok(task)
}

/// Returns the step to run, and its standard input.
pub(super) fn prepare(
    session: &Session,
    task_runner: TaskRunner<'_>,
    workspace: TreeId,
    args: &ExecArgs,
) -> Result<(PreparedStep, Input)> {
    let TaskRunner { task, store, .. } = task_runner;
    let choice =
        StepChoice { step: args.step, case: args.case.as_deref(), command: &args.command, seed: Seed(args.seed) };
    let mut prepared = task_runner.prepare_step(workspace, &choice)?;
    if task.has_environment() {
        prepared.request.limits = agent::command_limits(task, Limits::default());
    }
    if args.write
        && prepared.step == Some(Step::Run)
        && let Some(folder) = &task.manifest.solution.product
    {
        return Err(Error::invalid(format!("a case's workspace is the build's `{folder}`, which is not --dir"))
            .with_hint("leave out --write, or add --step build"));
    }

    let may_take_input = args.case.is_none() && !args.command.is_empty() && prepared.scorer.is_none();
    let reads_a_case = matches!(prepared.request.stdin, Data::Stored(input) if input.size > 0);
    let mut users_input = None;
    let mut has_users_input = false;
    if may_take_input && !prepared.has_own_command {
        users_input = host_input::open_if_any(&session.cancel);
        has_users_input = users_input.is_some();
    } else if may_take_input && reads_a_case {
        // The input is stored as a file, as in scoring, since reading a pipe would take a different amount of virtual
        // time.
        let bytes = host_input::read_all(&session.cancel)?;
        has_users_input = !bytes.is_empty();
        if has_users_input {
            prepared.replace_input(store.put_blob(&bytes)?);
        }
    }
    if let Some(choice) = describe_defaults(task, &prepared, args, has_users_input) {
        terminal::note(&format!("forkflush: {choice}"));
    }
    let input = match users_input {
        Some(input) => input,
        None => Input::Bytes(prepared.request.stdin.read(store)?),
    };
    Ok((prepared, input))
}

/// Says what was chosen for the user, where they may have meant something else.
fn describe_defaults(task: &Task, prepared: &PreparedStep, args: &ExecArgs, has_users_input: bool) -> Option<String> {
    if args.case.is_some() {
        return None;
    }
    let step = prepared.step?;
    let is_step_guessed = args.step.is_none() && !prepared.has_own_command;
    let Some(case) = &prepared.case else {
        return is_step_guessed.then(|| format!("this runs as the {step} step; --step chooses another"));
    };
    let case = text::one_line(case, 80);
    if is_step_guessed && task.manifest.solution.build.is_some() {
        Some(format!("this runs after the build, with the limits and seed of case {case}; see --step and --case"))
    } else if has_users_input && prepared.has_own_command {
        Some(format!("this runs on your input, with the seed of case {case}; --case gives a case's input"))
    } else if task.case_count(CaseSet::Scored) > 1 {
        Some(format!("this runs as case {case}; --case chooses another"))
    } else {
        None
    }
}
