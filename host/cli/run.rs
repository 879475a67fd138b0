//! `run` and `resume`.

use std::io;
use std::path::{Path, PathBuf};

use super::args::{Format, RunArgs, RunName};
use super::progress::Progress;
use super::session::{self, Session};
use super::{score, summary, terminal};
use crate::agent::{Agent, Mind, Tuner, assess};
use crate::common::{Context, Error, Result};
use crate::journal::{Branch, BranchId, Event, Journal, Limit, Plan, RunId, RunState};
use crate::model::{ChatCompletions, Endpoint, ModelSpec};
use crate::sandbox::Limits;
use crate::search;
use crate::store::{Overwrite, Store};
use crate::task::{CaseSet, Scoring, Task};

/// Returns whether the run found a valid solution.
pub(super) fn start(session: &Session, args: RunArgs) -> Result<bool> {
    let budget = search::parse_budget(&args.budget)?;
    let policy = search::load_policy(&args.policy)?;
    let sandbox = Limits::from_policy(&args.sandbox)?;
    let max_output_tokens = args.max_output_tokens.into();
    let model = args.model.map(|name| ModelSpec { name, base_url: args.base_url, max_output_tokens });
    args.out.as_deref().map_or(Ok(()), check_unused)?;

    let store = session.store()?;
    let executor = session.executor(&store)?;
    let task = session::load_task(&store, &executor, &args.task)?;
    let scoring = Scoring { task: &task, store: &store, executor: &executor };
    let agent =
        Agent::new(scoring, mind(session, scoring, model.as_ref())?, sandbox, args.seed, session.cancel.clone())?;
    let first_branch = Branch::new(BranchId { round: 0, index: 0 }, task.start, None, Limit::default());
    search::check_schedule(&policy, budget, &agent.first_call(&first_branch)?)?;

    session.catch_interrupts()?;
    let (start, report) = assess(scoring, task.start, "the starting solution", None)?;
    if let Some(fault) = &start.scorer_fault {
        return Err(score::scorer_fault(fault));
    }
    if start.score.is_none() {
        let cause =
            report.problem.or_else(|| Some(report.cases.into_iter().find(|case| case.score.is_none())?.feedback));
        terminal::warn(&format!("the starting solution is invalid: {}", cause.unwrap_or_default()));
    }
    let id = RunId::unused(&store)?;
    let out = args.out.unwrap_or_else(|| default_out(&task.manifest.name, &id));
    let plan = Plan {
        task: task.source.clone(),
        task_name: task.manifest.name.clone(),
        goal: task.manifest.goal,
        references: task.manifest.references.clone(),
        has_held_out: task.case_count(CaseSet::HeldOut) > 0,
        start,
        model,
        policy_name: args.policy,
        policy,
        sandbox,
        budget,
        seed: args.seed,
        out: std::path::absolute(&out).or_invalid(|| format!("cannot use {}", out.display()))?,
    };
    let progress = Progress::new();
    let observer = |event: &Event, state: &RunState| progress.observe(event, state);
    let journal = Journal::start(&store, id, plan, &observer)?;
    let driven = search::drive(&journal, &agent, &session.cancel);
    progress.clear();
    conclude(session, &store, &journal.state(), driven, args.format)
}

pub(super) fn resume(session: &Session, args: &RunName) -> Result<bool> {
    let store = session.existing_store()?;
    let state = RunId::find(&store, &args.run)?.read(&store)?;
    if state.is_finished {
        terminal::note(&format!("run {} has finished already", state.id));
        return conclude(session, &store, &state, Ok(()), args.format);
    }
    let RunState { id, plan, .. } = state;
    let executor = session.executor(&store)?;
    let task = Task::load(&store, plan.task, &executor)?;
    let scoring = Scoring { task: &task, store: &store, executor: &executor };
    let mind = mind(session, scoring, plan.model.as_ref())?;
    let agent = Agent::new(scoring, mind, plan.sandbox, plan.seed, session.cancel.clone())?;

    session.catch_interrupts()?;
    let progress = Progress::new();
    let observer = |event: &Event, state: &RunState| progress.observe(event, state);
    let journal = Journal::resume(&store, &id, &observer)?;
    let driven = search::drive(&journal, &agent, &session.cancel);
    progress.clear();
    conclude(session, &store, &journal.state(), driven, args.format)
}

fn mind(session: &Session, scoring: Scoring<'_>, model: Option<&ModelSpec>) -> Result<Mind> {
    let Some(model) = model else { return Tuner::new(scoring.store, scoring.task).map(Mind::Tuner) };
    let endpoint = Endpoint::new(model, |name| std::env::var(name).ok())?;
    Ok(Mind::Model(Box::new(ChatCompletions::new(endpoint, session.cancel.clone()))))
}

fn conclude(session: &Session, store: &Store, state: &RunState, driven: Result<()>, format: Format) -> Result<bool> {
    let id = &state.id;
    if let Err(error) = driven {
        if format.json {
            terminal::print_json(&summary::to_json(state, "stopped"))?;
        }
        let go_on = format!("nothing is lost; to go on, run `{}`", session.command(&format!("resume {id}")));
        let hint = error.hint().map_or(go_on.clone(), |hint| format!("{hint}\nhint: {go_on}"));
        return Err(error.with_hint(hint));
    }
    let exported =
        state.best().map(|best| store.export_with(best.snapshot, &state.plan.out, Overwrite::Refuse)).transpose();
    summary::print(state, "finished", format)?;
    let export_elsewhere =
        || format!("the result is safe; run `{}`", session.command(&format!("export {id}:best DIR")));
    session::warn_of(&exported.map_err(|error| error.with_hint(export_elsewhere()))?.unwrap_or_default());
    Ok(state.best().is_some())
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
