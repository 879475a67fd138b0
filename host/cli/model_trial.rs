//! The part of `doctor` that tries a model: a real run of one turn, and what it says about a whole run's cost.

use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;

use super::findings::{Report, Status};
use super::session::Session;
use super::{describe, run_settings, terminal};
use crate::analysis;
use crate::common::{Error, ErrorKind, Result};
use crate::journal::{Amount, Event, Limit, Measure, Plan, RunId, RunState};
use crate::model::{ModelSpec, Money, Usage};
use crate::run::{RunBuilder, RunOutcome, Runner, Settings};
use crate::search;
use crate::task::{CaseSet, Task, TaskRunner};

/// The hint that the trial's agent gets.
const TRIAL_HINT: &str = "This turn only checks that your replies arrive. Do not think about the task or work on it. \
                       Reply at once with one harmless action, such as running `echo ok`.";
const TRIAL_OUTPUT_CAP: u64 = 2048;
/// How long a trial waits out an outage. A real run would wait for ten minutes.
const MAX_OUTAGE_WAIT: Duration = Duration::from_secs(3);
/// The assumed tokens of a short and of a long reply. The trial's own reply is no guide to a real one's length.
const REPLY_TOKENS: [u64; 2] = [500, 2000];
const REPLY_TOKENS_WHEN_THINKING: [u64; 2] = [1000, 8000];

/// What a turn is likely to cost. Each pair has a figure for short replies and one for long replies.
#[derive(Serialize)]
pub(super) struct Estimate {
    input_tokens: u64,
    output_tokens: [u64; 2],
    usd_per_turn: Option<[f64; 2]>,
    /// How many turns the budget buys, unless it limits only time.
    turns: Option<[u64; 2]>,
}

/// Tries each of a plan's models, and returns the estimate for the first. For the tuner, this only scores the start.
pub(super) fn run(
    session: &Session,
    builder: &RunBuilder<'_>,
    task: &Task,
    plan: &Plan,
    report: &mut Report,
) -> Result<Option<Estimate>> {
    let mut estimates = Vec::new();
    for index in 0..plan.model_count() {
        let trial = Trial { session, builder, task, plan, model: plan.models.get(index) };
        let first = match trial.take_turn(None) {
            Ok(first) => first,
            Err(error) => return report.failed("task", &error).map(|()| None),
        };
        if index == 0 {
            report_start(&first.state, report)?;
            report_cost(builder, task, plan, report)?;
        }
        estimates.push(trial.report_on(first, report)?);
    }
    Ok(estimates.into_iter().next().flatten())
}

fn report_start(state: &RunState, report: &mut Report) -> Result<()> {
    let name = &state.plan.task_name;
    let score = state.plan.start.score;
    match score {
        Some(_) => report.ok("task", format!("the starting solution of {name} scores {}", describe::score(score))),
        None => report.add("task", Status::Warning, format!("the starting solution of {name} is invalid"), None),
    }
}

/// Reports how long the scored cases take. The trial has just scored the start, so the results are cached.
fn report_cost(builder: &RunBuilder<'_>, task: &Task, plan: &Plan, report: &mut Report) -> Result<()> {
    if task.manifest.benchmark.is_some() || task.has_environment() {
        return Ok(());
    }
    let task_runner = TaskRunner { task, store: &builder.store, executor: &builder.executor };
    let scored = task_runner.score(plan.start.snapshot, CaseSet::Scored)?;
    if scored.cases.is_empty() {
        return Ok(());
    }
    report.ok("task", format!("its scored cases take {}", scored.describe_time()))
}

/// A trial of one of a plan's models. `model` is `None` for the tuner and for an agent program.
struct Trial<'a> {
    session: &'a Session,
    builder: &'a RunBuilder<'a>,
    task: &'a Task,
    plan: &'a Plan,
    model: Option<&'a ModelSpec>,
}

impl Trial<'_> {
    /// Starts a run of one turn, or gives such a run one more.
    fn take_turn(&self, earlier: Option<&RunState>) -> Result<RunOutcome> {
        let cancel = self.session.cancel.child();
        let one_turn = Limit::default().at_most(Measure::Turns, 1);
        let mut builder = self.builder.clone().cancel(cancel.clone());
        let Settings { agent, host, cluster, .. } = builder.settings;
        builder.settings = Settings { added_budget: one_turn, agent, host, cluster, ..Settings::default() };
        let waited = Mutex::new(Duration::ZERO);
        let outage = Mutex::new(None);
        let observer = |event: &Event, _: &RunState| {
            let Event::CallFailed { cause, retry_in: Some(seconds), .. } = event else { return };
            let mut waited = waited.lock();
            *waited += Duration::from_secs_f64(*seconds);
            if *waited > MAX_OUTAGE_WAIT {
                *outage.lock() = Some(Error::new(ErrorKind::Unavailable, cause).with_hint("try again later"));
                cancel.cancel();
            } else if *seconds == 0.0 {
                terminal::warn(cause);
            }
        };
        let runner = Runner::new(&builder, self.task);
        let driven = match earlier {
            Some(state) => runner.resume(state, &observer)?,
            None => {
                let id = RunId::unused(&builder.store)?;
                id.send_hint(&builder.store, TRIAL_HINT)?;
                runner.start(id, self.small_plan(one_turn)?, &observer)?
            }
        };
        Ok(RunOutcome { error: outage.into_inner().or(driven.error), ..driven })
    }

    fn small_plan(&self, budget: Limit) -> Result<Plan> {
        let small = |model: &ModelSpec| ModelSpec {
            max_output_tokens: model.max_output_tokens.min(TRIAL_OUTPUT_CAP),
            ..model.clone()
        };
        let models = Vec::from_iter(self.model.map(small));
        let policy = search::load_policy("single")?;
        Ok(Plan { models, policy, budget, ..self.plan.clone() })
    }

    /// Reports what the trial's turn shows about the key, the model, the form of replies, usage and caching.
    fn report_on(&self, RunOutcome { state, error }: RunOutcome, report: &mut Report) -> Result<Option<Estimate>> {
        if self.plan.is_tuner() {
            report.ok("model", "none is named, so a run uses the tuner and costs nothing".into())?;
            return Ok(None);
        }
        match error {
            Some(error) if error.kind() == ErrorKind::Access => return report.failed("key", &error).map(|()| None),
            Some(error) if state.spent.turns == 0 => return report.failed("model", &error).map(|()| None),
            _ => {}
        }
        let cost = if state.is_priced() { format!(", for {}", Money(state.spent.nanodollars)) } else { String::new() };
        let seconds = Measure::Milliseconds.show(state.spent.milliseconds);
        if let Some(model) = self.model {
            report.ok("key", model.describe_key(&run_settings::variable)?)?;
        }
        report.ok("model", format!("{} replied in {seconds}{cost}", analysis::agent(&state.plan)))?;
        let (Some(model), Some(asked)) = (self.model, state.plan.models.first()) else {
            if let Some(error) = &error {
                report.failed("form", error)?;
            }
            return Ok(None);
        };
        match &error {
            None => report.ok("form", format!("it was asked for {}, and its action ran", asked.reply_form))?,
            Some(error) => {
                let hint = "try the other --reply-form, or a lower --reasoning-effort";
                report
                    .failed("form", &error.clone().about(format!("asked for {}", asked.reply_form)).with_hint(hint))?;
            }
        }
        let usage = state.usage;
        if usage.estimated {
            let detail = "the server reports none, so tokens and dollars are estimated from bytes".into();
            report.add("usage", Status::Warning, detail, None)?;
        } else {
            let Usage { input, output, reasoning, .. } = usage;
            report.ok("usage", format!("{input} tokens in, {output} out, {reasoning} of them reasoning"))?;
        }
        let cached = if error.is_none() { self.check_caching(&state, report)? } else { 0 };
        let estimate = Estimate::new(model, self.plan.budget, usage.input, cached);
        report.ok("estimate", estimate.describe(self.plan.budget))?;
        Ok(Some(estimate))
    }

    /// Returns how many tokens of a prompt the cache serves.
    fn check_caching(&self, state: &RunState, report: &mut Report) -> Result<u64> {
        let Usage { input, cache_read, cache_write, estimated, .. } = state.usage;
        let cached = cache_read + cache_write;
        if cached > 0 {
            return report.ok("caching", format!("{cached} of the {input} tokens are in the cache")).map(|()| cached);
        }
        // A server that caches by itself shows it only when it meets the same start again.
        let again = if estimated { 0 } else { self.take_turn(Some(state))?.state.usage.cache_read };
        if again > 0 {
            report.ok("caching", format!("a second call read {again} tokens from the cache"))?;
        } else {
            let detail = "the server reports no cached tokens, so expect to pay for each prompt in full".into();
            report.add("caching", Status::Warning, detail, None)?;
        }
        Ok(again)
    }
}

impl Estimate {
    fn new(model: &ModelSpec, budget: Limit, input: u64, cached: u64) -> Self {
        let lengths = if model.may_think() { REPLY_TOKENS_WHEN_THINKING } else { REPLY_TOKENS };
        let output_tokens = lengths.map(|tokens| tokens.min(model.max_output_tokens));
        let turn = output_tokens.map(|output| {
            let usage = Usage { input, cache_read: cached.min(input), output, ..Usage::default() };
            Amount { turns: 1, tokens: usage.total(), nanodollars: model.cost(&usage).0, milliseconds: 0 }
        });
        let bought =
            |turn: Amount| budget.parts().filter_map(|(measure, most)| most.checked_div(turn.get(measure))).min();
        Self {
            input_tokens: input,
            output_tokens,
            usd_per_turn: model.prices.is_some().then(|| turn.map(|turn| Money(turn.nanodollars).dollars())),
            turns: bought(turn[0]).zip(bought(turn[1])).map(Into::into),
        }
    }

    fn describe(&self, budget: Limit) -> String {
        let range = |low: String, high: String| if low == high { low } else { format!("{low} to {high}") };
        let money = |dollars: f64| Money::from_dollars(dollars).to_string();
        let [short, long] = self.output_tokens.map(|tokens| tokens.to_string());
        let mut words = format!("a turn with {} tokens in and {} out", self.input_tokens, range(short, long));
        match self.usd_per_turn {
            Some([low, high]) => words += &format!(" costs {}", range(money(low), money(high))),
            None => words += " has no known price",
        }
        if let Some([most, fewest]) = self.turns {
            words += &format!("; the budget of {budget} buys {} turns", range(fewest.to_string(), most.to_string()));
            if let Some([low, high]) = self.usd_per_turn
                && budget.nanodollars.is_none()
            {
                words += &format!(", for {}", range(money(low * most as f64), money(high * fewest as f64)));
            }
        }
        words + ". Prompts grow as the solution does"
    }
}
