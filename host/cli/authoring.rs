//! `init` and `check`: the commands for someone who writes a task.

use serde_json::json;

use super::args::{CheckArgs, InitArgs};
use super::session::{self, Session, temporary_store};
use super::terminal;
use crate::agent;
use crate::common::{Result, text};
use crate::store::Overwrite;
use crate::task::{CheckReport, Cost, Level, TaskRunner, TaskSource};

pub(super) fn init(args: &InitArgs) -> Result<()> {
    let (store, _temporary) = temporary_store()?;
    let folder = match &args.from {
        Some(task) => TaskSource::find(&store, task)?.0.with_params_as_defaults(&store)?,
        None => {
            let dir = std::path::absolute(&args.dir).unwrap_or_default();
            TaskSource::template(&store, &dir.file_name().unwrap_or("task".as_ref()).to_string_lossy())?
        }
    };
    let exported = store.export_with(folder, &args.dir, Overwrite::Refuse);
    session::warn_of(&exported.map_err(|error| error.with_hint("name a new folder"))?);
    let dir = args.dir.to_string_lossy();
    terminal::print(&format!(
        "wrote a task to {dir}; edit it, and then run `forkflush check {}`",
        terminal::quoted(&dir)
    ))
}

/// Returns whether the task has no problem.
pub(super) fn check(session: &Session, args: &CheckArgs) -> Result<bool> {
    let store = session.store()?;
    let executor = session.executor(&store)?;
    session.catch_interrupts()?;
    let task = session::load_task(&store, &executor, &args.task)?;
    agent::check_state_schema(&task)?;
    let knobs = agent::count_knobs(&store, &task);
    let mut checkup =
        TaskRunner { task: &task, store: &store, executor: &executor.ignoring_cached_results() }.check()?;
    store.flush()?;
    match knobs {
        _ if task.has_environment() => {}
        Ok(0) => checkup.add(Level::Ok, "the start marks no knob, so a run needs --model or --agent"),
        Ok(count) => checkup.add(Level::Ok, format!("the start marks {} for the tuner", text::counted(count, "knob"))),
        Err(error) => checkup.add(Level::Warning, format!("the tuner cannot run: {error}")),
    }
    let has_passed = checkup.has_passed();
    let CheckReport { findings, cost } = checkup;
    if args.format.json {
        terminal::print_json(&json!({"passed": has_passed, "findings": findings, "cost": cost}))?;
        return Ok(has_passed);
    }
    for finding in findings {
        let label = ["ok", "warning", "problem"][finding.level as usize];
        terminal::print(&format!("{label:8} {}", finding.text.replace('\n', "\n         ")))?;
    }
    if let Some(cost) = cost {
        terminal::print(&describe(&cost))?;
    }
    let verdict = if has_passed { "is ready to run" } else { "is not ready" };
    terminal::print(&format!("{} {verdict}", task.manifest.name))?;
    Ok(has_passed)
}

fn describe(cost: &Cost) -> String {
    let Cost {
        build_seconds,
        case_seconds,
        scorer_seconds,
        case_seconds_at_the_limit,
        held_out_seconds,
        audit_seconds,
        real_seconds,
    } = cost;
    let time =
        |seconds: &f64| if *seconds < 1.0 { format!("{:.1}ms", seconds * 1000.0) } else { format!("{seconds:.1}s") };
    let build = if *build_seconds > 0.0 { format!("{} to build and ", time(build_seconds)) } else { String::new() };
    let cases = time(case_seconds);
    let scorer = time(scorer_seconds);
    let of_best = time(&(held_out_seconds + audit_seconds));
    let real = time(real_seconds);
    let at_the_limit = time(case_seconds_at_the_limit);
    format!(
        "cost     one submission takes {build}{cases} on its cases ({scorer} of it in the scorer), and a new best {of_best} more, in virtual time\n         \
         here, scoring those cases took {real}; a solution that uses all its time takes {at_the_limit} of virtual time"
    )
}
