//! `compare`: runs each arm on each task with each seed, at one budget. An arm is a policy with a kind of context.
//!
//! A run's id is derived from its settings, so the same command finds its runs again and continues where it stopped.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::args::CompareArgs;
use super::compare_ids::id_of;
use super::progress::Progress;
use super::session::Session;
use super::{comparison, describe, plot, run_settings, terminal};
use crate::analysis::{self, Comparison, Outcome};
use crate::common::{Context, Error, ErrorKind, Result, in_parallel, text};
use crate::journal::{Amount, Event, Limit, Measure, Plan, RunId, RunState};
use crate::model::{ModelOptions, Money};
use crate::run::{DEFAULT_MAX_REQUESTS, RunBuilder, RunOutcome, Runner, request_slots};
use crate::store::Store;
use crate::task::{Goal, Task};

/// One run of a comparison: one arm on one task with one seed.
struct Cell {
    /// An index into the tasks.
    task: usize,
    /// An index into the arms.
    arm: usize,
    id: RunId,
    plan: Plan,
    /// The most that one call can cost, in nanodollars.
    max_call_cost: u64,
    /// The run as the store has it, if an earlier command has started it.
    earlier: Option<RunState>,
}

pub(super) fn compare(session: &Session, args: &CompareArgs) -> Result<()> {
    let arms = arms(args)?;
    let store = session.store()?;
    let mut builder =
        run_settings::builder(session, &store, run_settings::of_search(&args.search)?, Some(&args.search.cluster))?;
    let requests = request_slots(builder.settings.max_requests.unwrap_or(DEFAULT_MAX_REQUESTS));
    builder.settings.shared_requests = Some(Arc::new(requests));
    if args.from.is_some() {
        builder = builder.start_empty();
    }
    let mut tasks = args.tasks.iter().map(|task| builder.load_task(task)).collect::<Result<Vec<_>>>()?;
    let existing = RunId::all(&store)?;
    for (task, name) in tasks.iter_mut().zip(&args.tasks) {
        if was_begun_without_secret(&builder, task, args, &existing) {
            terminal::note(&format!(
                "the stored runs of {} have no secret, so all its runs keep their cases",
                task.source.label
            ));
            *task = builder.clone().secret("none").load_task(name)?;
        }
    }

    let mut cells = plan_cells(session, &builder, args, &tasks, &arms, &existing)?;
    check_distinct(&cells, &arms)?;
    keep_stored_settings(&mut cells);
    let max_cost = announce(&cells);
    let first = &cells[0].plan;
    if first.budget.milliseconds.is_some()
        && cells.iter().any(|cell| cell.plan.policy.branches != first.policy.branches)
    {
        terminal::warn(
            "in the same time, an arm with more branches makes more calls; for equal work, use another measure",
        );
    }
    if args.dry_run {
        let report = json!({"runs": cells.len(), "most_usd": max_cost.map(Money::dollars)});
        return if args.format.json { terminal::print_json(&report) } else { Ok(()) };
    }

    session.catch_interrupts()?;
    run_cells(&builder, args, &tasks, &arms, &cells)
        .map_err(|error| error.and_hint("nothing is lost; to go on, run the same command again"))?;
    let goals: Vec<_> = args.tasks.iter().zip(&tasks).map(|(name, task)| (name.clone(), task.manifest.goal)).collect();
    report(&store, args, &goals, &arms, &cells)
}

/// Plans every run of the comparison, and finds those that the store has already.
///
/// The cells are in the order of their seeds, so that a comparison that is stopped has treated all arms alike.
fn plan_cells(
    session: &Session,
    builder: &RunBuilder<'_>,
    args: &CompareArgs,
    tasks: &[Task],
    arms: &[String],
    existing: &[RunId],
) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    for (task_index, task) in tasks.iter().enumerate() {
        for (arm, arm_name) in arms.iter().enumerate() {
            let policy = &args.policy[arm / args.context.len()];
            let context = args.context[arm % args.context.len()];
            let arm_builder = builder.clone().policy(policy).context(context);
            let runner = Runner::new(&arm_builder, task);
            let draft = runner.plan().map_err(|error| error.about(arm_name))?;
            runner.warn_about(&draft)?;
            let max_call_cost = runner.max_call_cost(&draft)?;
            for seed in 0..args.seeds.into() {
                let plan = Plan { seed, ..draft.clone() };
                let id = id_of(&plan, args);
                let earlier = if existing.contains(&id) { Some(id.read(&builder.store)?) } else { None };
                if let Some(state) = &earlier {
                    session.warn_of_versions(&builder.store, state);
                }
                cells.push(Cell { task: task_index, arm, id, plan, max_call_cost, earlier });
            }
        }
    }
    cells.sort_by_key(|cell| cell.plan.seed);
    Ok(cells)
}

/// Drives each run that has not finished.
///
/// If the breaker stops a run, the other runs continue, since their arms may well work. That run's error is returned at
/// the end.
fn run_cells(
    builder: &RunBuilder<'_>,
    args: &CompareArgs,
    tasks: &[Task],
    arms: &[String],
    cells: &[Cell],
) -> Result<()> {
    let finished = AtomicUsize::new(cells.iter().filter(|cell| cell.is_finished()).count());
    let breaker_errors = in_parallel(cells, args.parallel.into(), |cell| {
        if cell.is_finished() {
            return Ok(None);
        }
        let label = format!("{}, {}, seed {}", args.tasks[cell.task], arms[cell.arm], cell.plan.seed);
        let RunOutcome { state, error } = cell.drive(builder, &tasks[cell.task], &label)?;
        if let Some(error) = error
            && !state.is_finished
        {
            if error.kind() != ErrorKind::NoProgress {
                return Err(error);
            }
            terminal::warn(&format!("run {}: {label}: {error}", cell.id));
            return Ok(Some(error.about(label)));
        }
        let best = describe::score(state.best().and_then(|best| best.score));
        let count = finished.fetch_add(1, Relaxed) + 1;
        terminal::note(&format!("[{count}/{}] run {}: {label}: {best}", cells.len(), cell.id));
        Ok(None)
    })?;
    match breaker_errors.into_iter().flatten().next() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// Whether the store has runs of this comparison whose cases depend on no secret, and none whose cases do.
fn was_begun_without_secret(builder: &RunBuilder<'_>, task: &Task, args: &CompareArgs, existing: &[RunId]) -> bool {
    if task.source.secret.is_none() || builder.settings.secret.is_some() {
        return false;
    }
    let mut has_run_without = false;
    for policy in &args.policy {
        for context in &args.context {
            // An arm that cannot run gets its error, with its name, when the runs are planned.
            let Ok(mut plan) = Runner::new(&builder.clone().policy(policy).context(*context), task).plan() else {
                continue;
            };
            if existing.contains(&id_of(&plan, args)) {
                return false;
            }
            plan.task.secret = None;
            has_run_without |= existing.contains(&id_of(&plan, args));
        }
    }
    has_run_without
}

/// Returns the names of the arms: each policy with each context.
fn arms(args: &CompareArgs) -> Result<Vec<String>> {
    let mut arms = Vec::new();
    for policy in &args.policy {
        for context in &args.context {
            arms.push(match (args.policy.len(), args.context.len()) {
                (_, 1) => policy.clone(),
                (1, _) => context.to_string(),
                _ => format!("{policy} with {context}"),
            });
        }
    }
    if arms.len() < 2 && args.tasks.len() < 2 {
        return Err(Error::invalid("there is nothing to compare")
            .with_hint("give --policy or --context at least twice, or several tasks"));
    }
    Ok(arms)
}

/// Gives the new runs of a task the time for commands, the tools and the audit that its stored runs have, so that all
/// arms are treated alike.
fn keep_stored_settings(cells: &mut [Cell]) {
    let stored = cells.iter().filter_map(|cell| {
        let plan = &cell.earlier.as_ref()?.plan;
        Some((cell.task, (plan.command_time, plan.offers_python, plan.audit)))
    });
    let by_task: HashMap<_, _> = stored.collect();
    for cell in cells {
        if let Some(settings) = by_task.get(&cell.task) {
            (cell.plan.command_time, cell.plan.offers_python, cell.plan.audit) = *settings;
        }
    }
}

/// Refuses a task or an arm that is given twice, and a stored run whose budget has been extended.
fn check_distinct(cells: &[Cell], arms: &[String]) -> Result<()> {
    for (index, cell) in cells.iter().enumerate().take_while(|(_, cell)| cell.plan.seed == 0) {
        if let Some(twin) = cells[..index].iter().find(|other| other.id == cell.id) {
            let what = if twin.arm == cell.arm {
                "a task is given twice".into()
            } else {
                format!("one arm is given twice, as {} and as {}", arms[twin.arm], arms[cell.arm])
            };
            return Err(Error::invalid(what));
        }
    }
    match cells.iter().find(|cell| cell.earlier.as_ref().is_some_and(|run| run.plan.budget != cell.plan.budget)) {
        Some(cell) => Err(Error::invalid(format!("run {} has been extended, so the budgets are not equal", cell.id))
            .with_hint("compare in another store, with --store")),
        None => Ok(()),
    }
}

/// Says how much is left to do, and returns the most that it can cost, where that is bounded.
fn announce(cells: &[Cell]) -> Option<Money> {
    let unfinished: Vec<_> = cells.iter().filter(|cell| !cell.is_finished()).collect();
    let sum = unfinished.iter().fold(Amount::default(), |sum, cell| sum + cell.budget_left().amount());
    // Money has a line of its own.
    let total = Limit::from_fn(|measure| {
        let is_limited = cells[0].plan.budget.get(measure).is_some();
        if is_limited && measure != Measure::Nanodollars { Some(sum.get(measure)) } else { None }
    });
    let max_cost =
        unfinished.iter().try_fold(0, |sum: u64, cell| Some(sum.saturating_add(cell.max_cost()?))).map(Money);
    let cost = match max_cost {
        _ if cells.iter().all(|cell| cell.plan.is_tuner()) => "nothing, since the agent is the tuner".into(),
        Some(max_cost) if cells[0].plan.outside.is_some() => {
            format!("{max_cost}, and what each run exceeds its budget by")
        }
        Some(max_cost) => format!("at most {max_cost}"),
        None if cells.iter().all(|cell| cell.plan.is_priced()) => "any amount; to bound it, add a budget in usd".into(),
        None => "an unknown amount, since a model has no price; see --price".into(),
    };
    let work = if total == Limit::default() { String::new() } else { format!(", within {total} in all") };
    terminal::note(&format!("{} of {} to do{work}", unfinished.len(), text::counted(cells.len(), "run")));
    terminal::note(&format!("this can cost {cost}"));
    max_cost
}

impl Cell {
    fn is_finished(&self) -> bool {
        self.earlier.as_ref().is_some_and(|run| run.is_finished)
    }

    fn budget_left(&self) -> Limit {
        self.plan.budget.less(self.earlier.as_ref().map(RunState::spent_or_reserved).unwrap_or_default())
    }

    /// Returns the most that the rest of this run can cost, in nanodollars, or `None` if nothing bounds the cost.
    fn max_cost(&self) -> Option<u64> {
        if !self.plan.is_priced() {
            return None;
        }
        let left = self.budget_left();
        if self.plan.outside.is_some() {
            return left.nanodollars;
        }
        let bound_by_tokens = left.tokens.and_then(|tokens| self.max_cost_of_tokens(tokens));
        let bound_by_turns = match left.turns {
            Some(turns) => Some(turns.saturating_mul(self.max_call_cost)),
            None if self.max_call_cost == 0 => Some(0),
            None => None,
        };
        [left.nanodollars, bound_by_tokens, bound_by_turns].into_iter().flatten().min()
    }

    /// Returns the most that so many tokens can cost with any of the run's models, in nanodollars.
    fn max_cost_of_tokens(&self, tokens: u64) -> Option<u64> {
        let mut highest = 0;
        for model in &self.plan.models {
            highest = highest.max(model.prices.as_ref()?.max_cost_of_tokens(tokens)?.0);
        }
        Some(highest)
    }

    /// Starts this run, or resumes it if the store has it.
    fn drive(&self, builder: &RunBuilder<'_>, task: &Task, label: &str) -> Result<RunOutcome> {
        let progress = Progress::brief(label);
        let observer = |event: &Event, state: &RunState| progress.observe(event, state);
        let Some(earlier) = &self.earlier else {
            return Runner::new(builder, task).start(self.id.clone(), self.plan.clone(), &observer);
        };
        // The run's budget and prices stay as they were pinned. The time-outs may change, since one may have stopped
        // it.
        let mut builder = builder.clone();
        let ModelOptions { request_timeout, idle_timeout, .. } = builder.settings.models;
        builder.settings.models = ModelOptions { request_timeout, idle_timeout, ..ModelOptions::default() };
        builder.settings.budget = Limit::default();
        Runner::new(&builder, task).resume(earlier, &observer)
    }
}

/// Stores the finished comparison, and prints it in the form that the flags ask for.
fn report(store: &Store, args: &CompareArgs, tasks: &[(String, Goal)], arms: &[String], cells: &[Cell]) -> Result<()> {
    let mut outcomes = Vec::new();
    let mut runs = Vec::new();
    for &Cell { task, arm, ref id, .. } in cells {
        let state = id.read(store)?;
        if let Some(warning) = analysis::prompt_cap_warning(&state) {
            terminal::warn(&format!("run {id}: {}: {warning}", arms[arm]));
        }
        let outcome = Outcome::of(&state, task, arm);
        runs.push(json!({
            "run": id,
            "task": tasks[task].0,
            "arm": arms[arm],
            "policy": state.plan.policy_name,
            "context": state.plan.context,
            "seed": state.plan.seed,
            "score": outcome.score,
            "held_out_score": outcome.held_out_score,
            "metrics": state.best().and_then(|best| best.measured_if_any()),
            "thrown_out": state.thrown_out.len(),
            "spent": analysis::spent_json(&state),
        }));
        outcomes.push(outcome);
    }
    let result = Comparison::new(tasks, arms, &outcomes);
    let plan = &cells[0].plan;
    let mut agents: Vec<_> = cells.iter().map(|cell| analysis::agent(&cell.plan)).collect();
    agents.sort();
    agents.dedup();
    let agent = agents.join("; ");
    if let Some(path) = &args.plot {
        let picture = plot::svg(&result.rows, arms, &format!("Agent: {agent}")).ok_or_else(|| {
            Error::failed("there is nothing to plot: a spread takes two valid runs").with_hint("raise --seeds")
        })?;
        std::fs::write(path, picture).or_failed(|| format!("cannot write {}", path.display()))?;
    }
    let mut whole = json!({
        "agent": agent,
        "budget": analysis::budget_json(plan.budget),
        "tasks": Vec::from_iter(tasks.iter().map(|(name, goal)| json!({"name": name, "goal": goal}))),
        "from_empty": plan.starts_empty,
        "arms": arms,
        "rows": result.rows,
        "differences": result.differences,
        "runs": runs,
    });
    if let Some(cap) = plan.prompt_cap {
        whole["prompt_cap"] = json!(cap);
    }
    analysis::keep_comparison(store, &whole)?;
    if args.format.json {
        return terminal::print_json(&whole);
    }
    if args.csv {
        return comparison::print_csv(&result);
    }
    let start = if plan.starts_empty { ", from an empty workspace" } else { "" };
    let cap = plan.prompt_cap.map(|cap| format!(", with prompts capped at {cap} tokens")).unwrap_or_default();
    terminal::print(&format!(
        "agent: {agent}\n{} of {} for each task and arm{start}{cap}\n",
        text::counted(args.seeds, "run"),
        plan.budget
    ))?;
    comparison::print_table(&result, tasks.len())
}
