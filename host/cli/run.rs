//! `run`, `resume` and `hint`: drive a run from the terminal, and send hints to its agent.

use super::args::{Format, HintArgs, ResumeArgs, RunArgs, RunOptions, WatchArgs};
use super::notify::Notifier;
use super::progress::Progress;
use super::session::Session;
use super::summary_extras::SummaryExtras;
use super::{descent, log, optimize_result, run_settings, summary, task_changes, terminal};
use crate::agent::MAX_HINT_CHARS;
use crate::analysis;
use crate::common::{Error, ErrorKind, Result};
use crate::journal::{Observer, RunId, RunState};
use crate::run::{Output, RunBuilder, RunOutcome, Settings, Start};
use crate::search;
use crate::store::Store;

const FROM_HINT: &str = "--from also takes `empty`; for a folder, give the id that `forkflush snapshot DIR` prints";

/// Returns whether the run found a valid solution.
pub(super) fn start(session: &Session, RunArgs { task, options }: &RunArgs) -> Result<bool> {
    let mut settings = new_settings(options, Output::Usual)?;
    let store = session.store()?;
    choose_start(&store, options.from.as_deref(), &mut settings)?;
    let builder = run_settings::builder(session, &store, settings, Some(&options.search.cluster))?;
    session.catch_interrupts()?;
    let start = |builder: &RunBuilder<'_>, observer: Observer<'_>| builder.start_observed(task, observer);
    conclude(session, &store, watch(builder, &options.watch, start)?, options.format)
}

/// Sets the files that a new run starts from, as `--from` names them.
pub(super) fn choose_start(store: &Store, from: Option<&str>, settings: &mut Settings) -> Result<()> {
    settings.start = match from {
        Some(name) if means_empty(name) => Start::Empty,
        Some(name) => {
            let (snapshot, descent) = descent::take_start(store, name).map_err(|error| error.and_hint(FROM_HINT))?;
            settings.descent = descent;
            Start::Snapshot(store.files_of(snapshot)?)
        }
        None => Start::OfTask,
    };
    Ok(())
}

/// Whether this is the word `empty`. No snapshot can have that name, since ids are hexadecimal.
pub(super) fn means_empty(from: &str) -> bool {
    from.trim().eq_ignore_ascii_case("empty")
}

/// Returns the settings of a new run, except for its start, which `choose_start` sets. Also opens the log.
pub(super) fn new_settings(options: &RunOptions, default_output: Output) -> Result<Settings> {
    if let Some(path) = &options.watch.log {
        log::start(path)?;
    }
    let settings = Settings {
        policy: Some(options.policy.clone()),
        context: Some(options.context),
        seed: options.seed,
        stop_at: options.stop_at,
        output: options.out.clone().map_or(default_output, Output::To),
        ..run_settings::of_search(&options.search)?
    };
    settings.output.check()?;
    Ok(settings)
}

pub(super) fn resume(session: &Session, args: &ResumeArgs) -> Result<bool> {
    if let Some(path) = &args.watch.log {
        log::start(path)?;
    }
    let store = session.existing_store()?;
    let id = RunId::find(&store, &args.run)?;
    let state = id.read(&store)?;
    session.warn_of_versions(&store, &state);
    task_changes::warn_of(session, &store, &state);
    drop(state);
    let settings = resumed_settings(args)?;
    let builder = run_settings::builder(session, &store, settings, Some(&args.cluster))?;
    session.catch_interrupts()?;
    let resume = |builder: &RunBuilder<'_>, observer: Observer<'_>| builder.resume_observed(&id, observer);
    conclude(session, &store, watch(builder, &args.watch, resume)?, args.format)
}

pub(super) fn resumed_settings(args: &ResumeArgs) -> Result<Settings> {
    let (budget, added_budget) = search::parse_extension(&args.budget)?;
    let agent = run_settings::agent_program(args.agent.as_deref(), args.allow_host_tools);
    Ok(Settings { budget, added_budget, stop_at: args.stop_at, agent, ..run_settings::of_model(&args.model)? })
}

/// Drives a run while its progress is shown and its events are passed on.
pub(super) fn watch(
    builder: RunBuilder<'_>,
    args: &WatchArgs,
    drive: impl FnOnce(&RunBuilder<'_>, Observer<'_>) -> Result<RunOutcome>,
) -> Result<RunOutcome> {
    let progress = Progress::new();
    let notifier = Notifier::new(args.notify.clone());
    let builder = builder.on_event(|event| {
        run_settings::print_warning(event);
        notifier.observe(event);
    });
    let outcome = drive(&builder, &|event, state| progress.observe(event, state));
    progress.clear();
    let mut outcome = outcome?;
    // A cluster changes no result, so it is not journalled.
    if builder.settings.cluster.is_some() && !outcome.state.is_finished {
        let reminder = "give `resume` the flags for the cluster too, or it goes on with this machine alone";
        outcome.error = outcome.error.map(|error| error.and_hint(reminder));
    }
    Ok(outcome)
}

/// Prints a run's summary, and returns whether the run has a valid solution. A run's error gets a hint on what to do
/// next.
pub(super) fn conclude(
    session: &Session,
    store: &Store,
    RunOutcome { state, error }: RunOutcome,
    format: Format,
) -> Result<bool> {
    let mut extras = SummaryExtras::of(session, store, &state)?;
    if let Some(error) = &error
        && !state.is_finished
    {
        // Whoever comes back to a run that has stopped by itself wants to know what it had reached.
        let is_worth_showing = error.kind() != ErrorKind::Interrupted && state.spent.turns > 0;
        if format.json || is_worth_showing || analysis::Improvement::of(&state).is_some() {
            summary::print(&state, "stopped", format, extras)?;
        }
        return Err(error.clone().and_hint(&format!("nothing is lost; {}", summary::how_to_resume(session, &state))));
    }
    let applied = optimize_result::check_and_apply(session, store, &state, &mut extras);
    summary::print(&state, "finished", format, extras)?;
    applied?;
    let Some(error) = error else { return Ok(state.best().is_some()) };
    if error.kind() == ErrorKind::NoProgress {
        return Err(error.and_hint("its budget is spent, so `resume` needs --budget too"));
    }
    let export = session.command(&format!("export {}:best DIR", state.id));
    Err(error.with_hint(format!("the result is safe; run `{export}`")))
}

/// Sends a hint to a run's agent, and returns the run's state.
pub(crate) fn send_hint(store: &Store, run: &str, text: &str) -> Result<RunState> {
    if text.trim().is_empty() || text.chars().count() > MAX_HINT_CHARS {
        return Err(Error::invalid(format!("a hint is a line of 1 to {MAX_HINT_CHARS} characters")));
    }
    let state = RunId::find(store, run)?.read(store)?;
    if state.plan.is_tuner() {
        return Err(Error::invalid(format!("the agent of run {} is the tuner, which cannot read a hint", state.id)));
    }
    state.id.send_hint(store, text.trim())?;
    Ok(state)
}

pub(super) fn hint(session: &Session, args: &HintArgs) -> Result<()> {
    let store = session.existing_store()?;
    let state = send_hint(&store, &args.run, &args.text.join(" "))?;
    let when = match analysis::status(&state, &store)? {
        "running" => "from its next turn on",
        "stopped" => "once the run is resumed",
        _ => "only if the run, which has finished, is extended with `resume --budget`",
    };
    terminal::print(&format!("each branch of run {} will see the hint {when}", state.id))
}
