//! `run`, `resume` and `hint`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::{Format, HintArgs, ResumeArgs, RunArgs};
use super::progress::Progress;
use super::runner::{self, Choice, Driven, Means, Runner};
use super::session::{self, Session};
use super::{cluster, outside, summary, terminal};
use crate::agent::MAX_ADVICE_CHARS;
use crate::analysis;
use crate::common::{Context, Error, Result, Slots};
use crate::journal::{Event, Plan, RunId, RunState};
use crate::search;
use crate::store::{Overwrite, Store};
use crate::task::Task;

/// Returns whether the run found a valid solution.
pub(super) fn start(session: &Session, args: RunArgs) -> Result<bool> {
    args.out.as_deref().map_or(Ok(()), check_unused)?;
    let store = session.store()?;
    let executor = session.executor(&store)?;
    let task = session::load_task(&store, &executor, &args.task)?;
    let start = args.from.as_ref().map_or(Ok(task.start), |name| session::take_snapshot(&store, name))?;
    let choice = Choice { task: &task, start, policy: &args.policy, context: args.context, seed: args.seed };
    let mut plan = runner::draft(&args.search, &executor, choice)?;
    let cluster = cluster::open(&args.search.cluster, &store, &executor)?;
    let means = Means { executor, cluster, requests: Arc::new(Slots::new(plan.max_requests)) };
    let runner = Runner::new(session, &store, &means, &task);
    runner.check(&plan, plan.budget)??;
    outside::state_overshoot(&plan)?;

    session.catch_interrupts()?;
    let id = RunId::unused(&store)?;
    let out = args.out.or_else(|| (!task.has_environment()).then(|| default_out(&task.manifest.name, &id)));
    plan.out = out.as_deref().map(absolute).transpose()?;
    let progress = Progress::new();
    let driven = runner.start(id, plan, &|event, state| progress.observe(event, state));
    progress.clear();
    conclude(session, &store, with_reminder(driven?, &means), args.format)
}

pub(super) fn resume(session: &Session, args: &ResumeArgs) -> Result<bool> {
    let store = session.existing_store()?;
    let state = RunId::find(&store, &args.run)?.read(&store)?;
    session.warn_of_versions(&store, &state);
    if state.is_finished && args.budget.is_empty() {
        terminal::note(&format!("run {} has finished already; to extend it, add --budget", state.id));
        return conclude(session, &store, (state, Ok(())), args.format);
    }
    let executor = session.executor(&store)?;
    let task = Task::load(&store, state.plan.task.clone(), &executor)?;
    let plan = reconnected(state.plan.clone(), args)?;
    let cluster = cluster::open(&args.cluster, &store, &executor)?;
    let means = Means { executor, cluster, requests: Arc::new(Slots::new(plan.max_requests)) };
    let runner = Runner::new(session, &store, &means, &task);
    let extension =
        |state: &RunState| (!args.budget.is_empty()).then(|| extend(&runner, state, &args.budget)).transpose();

    session.catch_interrupts()?;
    let progress = Progress::new();
    let driven = runner.resume((&state.id, &plan), extension, &|event, state| progress.observe(event, state));
    progress.clear();
    conclude(session, &store, with_reminder(driven?, &means), args.format)
}

/// A cluster changes no result, so it is not journalled.
fn with_reminder((state, driven): Driven, means: &Means) -> Driven {
    let reminder = "give `resume` the flags for the cluster too, or it goes on with this machine alone";
    (state, driven.map_err(|error| if means.cluster.is_some() { error.and_hint(reminder) } else { error }))
}

/// With what the user now says about reaching its models, which changes no result and is not journalled.
fn reconnected(mut plan: Plan, args: &ResumeArgs) -> Result<Plan> {
    if args.base_url.is_some() && plan.models.iter().all(|model| model.base_url.is_none()) {
        return Err(Error::invalid("the run was started without --base-url, so there is none to change"));
    }
    if let Some(spec) = &mut plan.outside {
        *spec = outside::for_resuming(spec, args.agent.as_deref(), args.allow_host_tools)?;
        spec.timeout_seconds = args.request_timeout.map_or(spec.timeout_seconds, |time| time.seconds());
    } else if args.agent.is_some() {
        return Err(Error::invalid("the run was started without --agent, and its agent cannot change"));
    }
    for model in &mut plan.models {
        model.base_url = model.base_url.take().map(|old| args.base_url.clone().unwrap_or(old));
        model.timeout_seconds = args.request_timeout.map_or(model.timeout_seconds, |time| time.seconds());
    }
    Ok(Plan { max_requests: args.max_requests.map_or(plan.max_requests, Into::into), ..plan })
}

fn extend(runner: &Runner<'_>, state: &RunState, parts: &[String]) -> Result<Event> {
    let budget = search::extended_budget(state, parts)?;
    let alone = Plan { policy: search::load_policy("single")?, ..state.plan.clone() };
    runner.check(&alone, budget.less(state.committed()))?.map_err(|error| {
        error.about("not one more call fits what is left").with_hint("extend that measure too, like --budget +1Mtokens")
    })?;
    let is_leaders_alone = runner.check(&state.plan, budget.less(state.promised()))?.is_err();
    // The earlier result stays where it is, with whatever the user has done to it.
    let free_beside = |out: &PathBuf| {
        let numbered = (2..1000).map(|number| PathBuf::from(format!("{}-{number}", out.display())));
        std::iter::once(out.clone()).chain(numbered).find(|path| check_unused(path).is_ok())
    };
    Ok(Event::Extended { budget, is_leaders_alone, out: state.first_out.as_ref().and_then(free_beside) })
}

pub(super) fn hint(session: &Session, args: &HintArgs) -> Result<()> {
    let text = args.text.join(" ");
    if text.trim().is_empty() || text.chars().count() > MAX_ADVICE_CHARS {
        return Err(Error::invalid(format!("a hint is a line of 1 to {MAX_ADVICE_CHARS} characters")));
    }
    let store = session.existing_store()?;
    let state = RunId::find(&store, &args.run)?.read(&store)?;
    if state.plan.is_tuner() {
        return Err(Error::invalid(format!("the agent of run {} is the tuner, which cannot read a hint", state.id)));
    }
    state.id.send_hint(&store, text.trim())?;
    let when = match analysis::status(&state, &store)? {
        "running" => "from its next turn on",
        "stopped" => "once the run is resumed",
        _ => "only if the run, which has finished, is extended with `resume --budget`",
    };
    terminal::print(&format!("each branch of run {} will see the hint {when}", state.id))
}

fn conclude(session: &Session, store: &Store, (state, driven): Driven, format: Format) -> Result<bool> {
    let id = &state.id;
    if let Err(error) = driven {
        if format.json {
            terminal::print_json(&analysis::to_json(&state, "stopped"))?;
        }
        return Err(error.and_hint(&format!("nothing is lost; {}", summary::how_to_resume(session, &state))));
    }
    let export = |(best, out): (_, &PathBuf)| store.export_with(best, out, Overwrite::Refuse);
    let exported = state.best().map(|best| best.snapshot).zip(state.plan.out.as_ref()).map(export).transpose();
    summary::print(&state, "finished", format)?;
    let export_elsewhere =
        || format!("the result is safe; run `{}`", session.command(&format!("export {id}:best DIR")));
    session::warn_of(&exported.map_err(|error| error.with_hint(export_elsewhere()))?.unwrap_or_default());
    Ok(state.best().is_some())
}

fn absolute(out: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(out).or_invalid(|| format!("cannot use {}", out.display()))?;
    // Without a final slash.
    Ok(path.components().collect())
}

/// Found out now rather than after the money is spent.
fn check_unused(out: &Path) -> Result<()> {
    match out.read_dir().map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => {
            Err(Error::invalid(format!("{} is not empty", out.display())).with_hint("name a new folder with --out"))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Error::invalid(format!("cannot use {} for --out: {error}", out.display()))),
    }
}

fn default_out(task_name: &str, id: &RunId) -> PathBuf {
    let plain: String = task_name.chars().take(60).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    Path::new("forkflush-out").join(format!("{}-{id}", plain.trim_start_matches('-')))
}
