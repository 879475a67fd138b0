//! `compare`: each arm on each task with each seed, at one budget.
//!
//! A run's id is derived from what it is, so the same command finds its runs again and goes on where it stopped.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::args::CompareArgs;
use super::progress::Progress;
use super::session::Session;
use super::{comparison, plot, run_settings, summary, terminal};
use crate::analysis::{self, Comparison, Outcome};
use crate::common::{Context, Error, ErrorKind, Result, in_parallel, text};
use crate::journal::{Amount, Event, Limit, Measure, Plan, RunId, RunState};
use crate::model::{Effort, ModelOptions, ModelSpec, Money};
use crate::run::{DEFAULT_MAX_REQUESTS, Driven, RunBuilder, Runner, request_slots};
use crate::store::Store;
use crate::task::{Goal, Task};

struct Cell {
    task: usize,
    arm: usize,
    id: RunId,
    plan: Plan,
    /// In nanodollars.
    dearest_call: u64,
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

    let (mut cells, existing) = (Vec::new(), RunId::all(&store)?);
    for (place, task) in tasks.iter_mut().enumerate() {
        if was_begun_without_secret(&builder, task, args, &existing) {
            terminal::note(&format!(
                "the stored runs of {} have no secret, so all its runs keep their cases",
                task.source.label
            ));
            *task = builder.clone().secret("none").load_task(&args.tasks[place])?;
        }
    }
    for (task, arm) in (0..tasks.len()).flat_map(|task| (0..arms.len()).map(move |arm| (task, arm))) {
        let (policy, context) = (&args.policy[arm / args.context.len()], args.context[arm % args.context.len()]);
        let of_arm = builder.clone().policy(policy).context(context);
        let runner = Runner::new(&of_arm, &tasks[task]);
        let draft = runner.plan().map_err(|error| error.about(&arms[arm]))?;
        runner.warn_about(&draft)?;
        let dearest_call = runner.dearest_call(&draft)?;
        for seed in 0..args.seeds.into() {
            let plan = Plan { seed, ..draft.clone() };
            let id = id_of(&plan, args);
            let earlier = existing.contains(&id).then(|| id.read(&store)).transpose()?;
            earlier.iter().for_each(|state| session.warn_of_versions(&store, state));
            cells.push(Cell { task, arm, id, plan, dearest_call, earlier });
        }
    }
    // So that a comparison that is stopped has treated all arms alike.
    cells.sort_by_key(|cell| cell.plan.seed);
    check_distinct(&cells, &arms)?;
    keep_stored_settings(&mut cells);
    let most = announce(&cells);
    if cells[0].plan.budget.milliseconds.is_some()
        && cells.iter().any(|it| it.plan.policy.branches != cells[0].plan.policy.branches)
    {
        terminal::warn(
            "in the same time, an arm with more branches makes more calls; for equal work, use another measure",
        );
    }
    if args.dry_run {
        let report = json!({"runs": cells.len(), "most_usd": most.map(Money::dollars)});
        return if args.format.json { terminal::print_json(&report) } else { Ok(()) };
    }

    session.catch_interrupts()?;
    let done = AtomicUsize::new(cells.iter().filter(|cell| cell.is_finished()).count());
    let ran = in_parallel(&cells, args.parallel.into(), |cell| {
        if !cell.is_finished() {
            let label = format!("{}, {}, seed {}", args.tasks[cell.task], arms[cell.arm], cell.plan.seed);
            let Driven { state, error } = cell.drive(&builder, &tasks[cell.task], &label)?;
            match error.filter(|_| !state.is_finished) {
                // The other arms may well work.
                Some(error) if error.kind() == ErrorKind::NoProgress => {
                    terminal::warn(&format!("run {}: {label}: {error}", cell.id));
                    return Ok(Some(error.about(label)));
                }
                Some(error) => return Err(error),
                None => {}
            }
            let best = summary::score(state.best().and_then(|best| best.score));
            terminal::note(&format!(
                "[{}/{}] run {}: {label}: {best}",
                done.fetch_add(1, Relaxed) + 1,
                cells.len(),
                cell.id
            ));
        }
        Ok(None)
    });
    ran.and_then(|stops| stops.into_iter().flatten().next().map_or(Ok(()), Err))
        .map_err(|error| error.and_hint("nothing is lost; to go on, run the same command again"))?;
    let goals: Vec<_> = args.tasks.iter().zip(&tasks).map(|(name, task)| (name.clone(), task.manifest.goal)).collect();
    report(&store, args, (&goals, &arms), &cells)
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

/// Each policy with each context.
fn arms(args: &CompareArgs) -> Result<Vec<String>> {
    let arms = args.policy.iter().flat_map(|policy| {
        args.context.iter().map(move |context| match (args.policy.len(), args.context.len()) {
            (_, 1) => policy.clone(),
            (1, _) => context.to_string(),
            _ => format!("{policy} with {context}"),
        })
    });
    let too_few = || {
        Error::invalid("there is nothing to compare")
            .with_hint("give --policy or --context at least twice, or several tasks")
    };
    Some(Vec::from_iter(arms)).filter(|arms| arms.len() > 1 || args.tasks.len() > 1).ok_or_else(too_few)
}

/// Covers all that can change a result, but not listed prices, which may change from one day to the next.
fn id_of(plan: &Plan, args: &CompareArgs) -> RunId {
    let models = plan.models.iter().map(|model| describe_model(model, args));
    let mut description = json!([
        [json!(plan.task.folder), json!(plan.task.params)],
        [json!(plan.policy), json!(plan.context), json!(plan.sandbox), json!(plan.budget), json!(plan.seed)],
        [Vec::from_iter(models), json!(args.search.model.context_window), json!(args.search.model.price)],
        plan.outside.as_ref().map(|it| json!([it.name, it.model, it.effort])),
    ]);
    // Only if it is given, so that stored comparisons keep their ids. A task's own is part of its folder.
    if let (Some(time), Value::Array(parts)) = (args.search.command_time, &mut description) {
        parts.push(json!(time));
    }
    if let (Some(repeats), Value::Array(parts)) = (args.search.audit, &mut description) {
        parts.push(json!({"audit": repeats}));
    }
    if let (true, Value::Array(parts)) = (plan.audits_diffs, &mut description) {
        parts.push(json!("audit-diffs"));
    }
    if let (Some(secret), Value::Array(parts)) = (&plan.task.secret, &mut description) {
        parts.push(json!({"secret": secret}));
    }
    if let (true, Value::Array(parts)) = (plan.starts_empty, &mut description) {
        parts.push("from empty".into());
    }
    if let (Some(cap), Value::Array(parts)) = (plan.prompt_cap, &mut description) {
        parts.push(json!({"prompt_cap": cap}));
    }
    RunId::describing(description.to_string().as_bytes())
}

/// A model's part of a run's id. Stored comparisons are found by these, so they follow no change in the defaults.
fn describe_model(model: &ModelSpec, args: &CompareArgs) -> Value {
    let fixed_default_cap = if model.reasoning_effort >= Some(Effort::Medium) { 32_000 } else { 8192 };
    let cap = args.search.model.max_output_tokens.unwrap_or(fixed_default_cap);
    let mut parts = vec![json!(model.name), json!(model.base_url), json!(cap), json!(model.reasoning_effort)];
    parts.extend(args.search.model.reply_form.map(|form| json!(form)));
    parts.into()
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

fn check_distinct(cells: &[Cell], arms: &[String]) -> Result<()> {
    for (place, cell) in cells.iter().enumerate().take_while(|(_, cell)| cell.plan.seed == 0) {
        if let Some(twin) = cells[..place].iter().find(|other| other.id == cell.id) {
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
    let open: Vec<_> = cells.iter().filter(|cell| !cell.is_finished()).collect();
    let sum = open.iter().fold(Amount::default(), |sum, cell| sum + cell.budget_left().amount());
    let total =
        Limit::from_fn(|it| cells[0].plan.budget.get(it).filter(|_| it != Measure::Nanodollars).map(|_| sum.get(it)));
    let most = open
        .iter()
        .map(|cell| cell.most_cost())
        .try_fold(0, |sum: u64, cost| Some(sum.saturating_add(cost?)))
        .map(Money);
    let cost = match most {
        _ if cells.iter().all(|cell| cell.plan.is_tuner()) => "nothing, since the agent is the tuner".into(),
        Some(most) if cells[0].plan.outside.is_some() => format!("{most}, and what each run exceeds its budget by"),
        Some(most) => format!("at most {most}"),
        None if cells.iter().all(|cell| cell.plan.is_priced()) => "any amount; to bound it, add a budget in usd".into(),
        None => "an unknown amount, since a model has no price; see --price".into(),
    };
    let work = if total == Limit::default() { String::new() } else { format!(", within {total} in all") };
    terminal::note(&format!("{} of {} to do{work}", open.len(), text::counted(cells.len(), "run")));
    terminal::note(&format!("this can cost {cost}"));
    most
}

impl Cell {
    fn is_finished(&self) -> bool {
        self.earlier.as_ref().is_some_and(|run| run.is_finished)
    }

    fn budget_left(&self) -> Limit {
        self.plan.budget.less(self.earlier.as_ref().map(RunState::committed).unwrap_or_default())
    }

    /// In nanodollars.
    fn most_cost(&self) -> Option<u64> {
        let left = Some(self.budget_left()).filter(|_| self.plan.is_priced())?;
        if self.plan.outside.is_some() {
            return left.nanodollars;
        }
        let of_tokens = |tokens| {
            let mut costs = self.plan.models.iter().map(|model| model.prices.as_ref()?.most_cost_of_tokens(tokens));
            costs.try_fold(0, |most: u64, cost| Some(most.max(cost?.0)))
        };
        let of_turns =
            left.turns.or((self.dearest_call == 0).then_some(0)).map(|turns| turns.saturating_mul(self.dearest_call));
        [left.nanodollars, left.tokens.and_then(of_tokens), of_turns].into_iter().flatten().min()
    }

    fn drive(&self, builder: &RunBuilder<'_>, task: &Task, label: &str) -> Result<Driven> {
        let progress = Progress::brief(label);
        let observer = |event: &Event, state: &RunState| progress.observe(event, state);
        let Some(earlier) = &self.earlier else {
            return Runner::new(builder, task).start(self.id.clone(), self.plan.clone(), &observer);
        };
        // Its budget and its prices stay as they were pinned, but a time-out may be what stopped it.
        let mut builder = builder.clone();
        let ModelOptions { request_timeout, idle_timeout, .. } = builder.settings.models;
        builder.settings.models = ModelOptions { request_timeout, idle_timeout, ..ModelOptions::default() };
        builder.settings.budget = Limit::default();
        Runner::new(&builder, task).resume(earlier, &observer)
    }
}

type Names<'a> = (&'a [(String, Goal)], &'a [String]);

fn report(store: &Store, args: &CompareArgs, (tasks, arms): Names<'_>, cells: &[Cell]) -> Result<()> {
    let (mut outcomes, mut runs) = (Vec::new(), Vec::new());
    for &Cell { task, arm, ref id, .. } in cells {
        let state = id.read(store)?;
        if let Some(warning) = analysis::broken_cap(&state) {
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
    let (result, plan) = (Comparison::new(tasks, arms, &outcomes), &cells[0].plan);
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
