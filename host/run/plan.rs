//! Turns a builder's settings into the plan of a new run, and checks that the plan fits its budget.

use super::{AgentProgram, Runner, Settings, Start};
use crate::agent::breaker::FAILURE_ALLOWANCE;
use crate::agent::{Agent, CallSize, CommandTime, command_limits};
use crate::common::units::Fuel;
use crate::common::{Error, Result};
use crate::journal::{
    Amount, Branch, BranchId, ContextKind, Limit, OutsideSpec, Plan, Policy, StrategyKind, Submission,
};
use crate::model::{ModelSpec, PriceOverride, SMALL_OUTPUT_CAP};
use crate::outside::Profile;
use crate::packages::Packages;
use crate::sandbox::Limits;
use crate::search::{self, DEFAULT_BUDGET, DEFAULT_POLICY};
use crate::task::{CaseSet, MAX_REPEATS};

pub(crate) const DEFAULT_MAX_REQUESTS: usize = 8;

impl Runner<'_> {
    /// Returns the checked plan of a new run. Its starting solution is not scored yet, and it has no output folder.
    pub fn plan(&self) -> Result<Plan> {
        let mut plan = self.draft()?;
        let agent = self.agent(&plan)?;
        for index in 0..plan.models.len() {
            plan.models[index].max_output_tokens = affordable_cap(&agent, &plan, &plan.models[index])?;
        }
        check_prompt_cap(&agent, &plan)?;
        for call in first_calls(&agent, &plan)? {
            search::check_budget(plan.budget, &plan, &call)?;
            search::check_schedule(&plan.policy, plan.budget, &call)?;
        }
        Ok(plan)
    }

    /// Returns the plan that the settings describe, before it is checked against its budget.
    fn draft(&self) -> Result<Plan> {
        let settings = &self.builder.settings;
        let task = self.task;
        let (policy_name, policy) = named_policy(settings)?;
        let context = settings.context.unwrap_or(ContextKind::State);
        let outside = settings.agent.as_ref().map(|agent| outside_spec(agent, settings, &policy)).transpose()?;
        let models = if outside.is_some() { Vec::new() } else { settings.models.specs(&policy.models)? };
        let is_tuner = models.is_empty() && outside.is_none();
        check_objects(settings, &models)?;
        if is_tuner && context != ContextKind::State {
            let message = format!("the tuner keeps only a state record, so it cannot use the context `{context}`");
            return Err(Error::invalid(message).with_hint("name a model with --model"));
        }
        if models.is_empty() {
            check_needs_no_model(settings, &policy)?;
        }
        if settings.audits_diffs && task.has_environment() {
            return Err(Error::invalid("an environment has no solution, so --audit-diffs has nothing to read"));
        }
        let start = match settings.start {
            Start::OfTask => task.start,
            Start::Snapshot(snapshot) => snapshot,
            Start::Empty if is_tuner => {
                return Err(Error::invalid("without --model the agent is the tuner, which cannot write a solution")
                    .with_hint("name a model, or leave out `--from empty` to tune the task's starting solution"));
            }
            Start::Empty => task.empty_start(&self.builder.store)?,
        };
        check_ranges(settings)?;
        let sandbox = Limits::from_policy(settings.sandbox.as_deref().unwrap_or("default"))?;
        let command_time =
            CommandTime::choose_longest(settings.command_time, Some(task), command_limits(task, sandbox));
        let has_budget = settings.changes_budget();
        Ok(Plan {
            task: task.source.clone(),
            task_location: task.location(),
            task_name: task.manifest.name.clone(),
            goal: task.manifest.goal,
            references: task.manifest.references.clone(),
            case_names: task.case_names(CaseSet::Scored),
            has_held_out: task.case_count(CaseSet::HeldOut) > 0,
            is_forgeable: task.is_forgeable(),
            start: Submission::unscored(start, String::new()),
            models,
            ask_model: settings.objects.ask_model.as_ref().map(|model| model.spec.clone()),
            outside,
            max_requests: settings.max_requests.unwrap_or(DEFAULT_MAX_REQUESTS),
            context,
            prompt_cap: settings.prompt_cap,
            policy_name: policy_name.into(),
            policy,
            objects: settings.objects.names(),
            sandbox,
            command_time: Some(command_time),
            offers_python: true,
            budget: if has_budget { settings.budget } else { search::parse_budget(&[DEFAULT_BUDGET.into()])? },
            stop_at: settings.stop_at,
            audit: task.audit(settings.audit),
            audits_diffs: settings.audits_diffs,
            seed: settings.seed,
            versions: self.builder.executor.versions(),
            packages: task.packages.iter().flat_map(Packages::pins).cloned().collect(),
            out: None,
            origin: settings.origin.clone(),
            descent: settings.descent.clone(),
            starts_empty: settings.start == Start::Empty,
            is_received: false,
        })
    }

    /// Warns of each way in which a plan may not do what the user expects.
    pub fn warn_about(&self, plan: &Plan) -> Result<()> {
        if self.task.has_environment()
            && plan.policy.ever_forks()
            && !plan.is_tuner()
            && plan.objects.strategy.is_none()
        {
            self.builder.warn(format!(
                "{} keeps the best of several tries, or empties what the agent knows of the episode; \
                 to measure one episode, use --policy single",
                plan.policy_name
            ));
        }
        if plan.policy.strategy == StrategyKind::Pareto && plan.case_names.len() < 2 {
            self.builder.warn(format!(
                "{} needs several scored cases; without them, it always builds on the best",
                plan.policy_name
            ));
        }
        if self.task.has_environment() && self.builder.settings.audit.is_some_and(|repeats| repeats > 0) {
            self.builder.warn("an environment has no solution that could be scored again, so nothing is audited");
        }
        if plan.audit.is_some()
            && let Some(warning) = self.local_task_runner().warning_about_generator()?
        {
            self.builder.warn(warning);
        }
        self.warn_about_efforts(&plan.models);
        if let Some(spec) = &plan.outside
            && let Some(overshoot) = Profile::load(&spec.name)?.overshoot_warning(plan)
        {
            self.builder.warn(overshoot);
        }
        Ok(())
    }

    pub(super) fn warn_about_efforts(&self, models: &[ModelSpec]) {
        for model in models {
            if let (Some(given), Some(used)) = (model.reasoning_effort, model.usable_effort())
                && given != used
            {
                self.builder.warn(format!("{} has no effort `{given}`, so it is asked for `{used}`", model.name));
            }
        }
    }

    /// Returns the most that any one call of a plan can cost, in nanodollars.
    pub fn max_call_cost(&self, plan: &Plan) -> Result<u64> {
        let agent = self.agent(plan)?;
        let mut max_cost = 0;
        for spec in &plan.models {
            max_cost = max_cost.max(agent.max_call_cost(spec, &first_branch(plan))?);
        }
        Ok(max_cost)
    }
}

/// Returns the run's policy, and the name under which it is shown.
fn named_policy(settings: &Settings) -> Result<(&str, Policy)> {
    if let Some((object, policy)) = &settings.objects.strategy {
        search::check_policy(policy).map_err(|error| error.about(&object.name))?;
        return Ok((&object.name, policy.clone()));
    }
    let name = settings.policy.as_deref().unwrap_or(DEFAULT_POLICY);
    Ok((name, search::load_policy(name)?))
}

/// Refuses an object that the run would not use.
fn check_objects(settings: &Settings, models: &[ModelSpec]) -> Result<()> {
    let objects = &settings.objects;
    if let Some(model) = &objects.model
        && !models.iter().any(|spec| spec.is_object)
    {
        return Err(Error::invalid(format!("the run would never call {}", model.name))
            .with_hint("leave out `agent`, and if the policy has `models`, add that name to them"));
    }
    if let Some(object) = objects.context.as_ref().or(objects.environment())
        && models.is_empty()
    {
        return Err(Error::invalid(format!("{} needs a model, and this run has none", object.name))
            .with_hint("give one as `model`, and leave out `agent`"));
    }
    Ok(())
}

/// Refuses the settings that only work with a model, for a run whose agent is the tuner or an agent program.
fn check_needs_no_model(settings: &Settings, policy: &Policy) -> Result<()> {
    if settings.prompt_cap.is_some() {
        return Err(Error::invalid("--prompt-cap bounds the prompts that a run writes, and this run writes none")
            .with_hint("name a model with --model; the tuner and an agent program take no cap"));
    }
    if policy.strategy == StrategyKind::Advisor {
        return Err(Error::invalid("the strategy `advisor` asks a model for directions, and this run has none to ask")
            .with_hint("name one with --model, and without --agent"));
    }
    if settings.audits_diffs {
        return Err(Error::invalid("--audit-diffs has a model read each new best, and this run has none to ask")
            .with_hint("name one with --model, and without --agent"));
    }
    Ok(())
}

/// Refuses the numbers in the settings that are out of range.
fn check_ranges(settings: &Settings) -> Result<()> {
    if let Some(target) = settings.stop_at {
        check_target(target)?;
    }
    if settings.command_time == Some(Fuel(0)) {
        return Err(Error::invalid("the time for a command must be above 0"));
    }
    if settings.audit.is_some_and(|repeats| repeats > MAX_REPEATS) {
        return Err(Error::invalid(format!("an audit can have at most {MAX_REPEATS} repeats")));
    }
    Ok(())
}

pub(super) fn check_target(score: f64) -> Result<()> {
    if score.is_finite() { Ok(()) } else { Err(Error::invalid("--stop-at must be a finite number")) }
}

fn first_branch(plan: &Plan) -> Branch {
    Branch::new(BranchId::FIRST, plan.start.snapshot)
}

pub(super) fn check_prompt_cap(agent: &Agent<'_>, plan: &Plan) -> Result<()> {
    plan.models.iter().try_for_each(|spec| agent.check_prompt_cap(spec, &first_branch(plan)))
}

/// Returns the size of a branch's first call, for each of the plan's models.
pub(super) fn first_calls(agent: &Agent<'_>, plan: &Plan) -> Result<Vec<CallSize>> {
    if plan.models.is_empty() {
        return Ok(vec![if plan.is_tuner() { CallSize::FREE } else { CallSize::UNKNOWN }]);
    }
    plan.models.iter().map(|spec| first_call(agent, plan, spec)).collect()
}

fn first_call(agent: &Agent<'_>, plan: &Plan, spec: &ModelSpec) -> Result<CallSize> {
    let call = CallSize::of(spec, &agent.first_prompt(spec, &first_branch(plan))?);
    Ok(CallSize { most: plan.room_for_turn(call.most), ..call })
}

/// Returns the cap on a model's output tokens. A default cap is halved until a branch can afford a call, and until two
/// cut-off replies are within what the breaker allows.
pub(super) fn affordable_cap(agent: &Agent<'_>, plan: &Plan, spec: &ModelSpec) -> Result<u64> {
    let mut spec = spec.clone();
    let money_and_tokens = Limit { turns: None, ..plan.budget };
    while spec.is_cap_adjustable && spec.max_output_tokens > SMALL_OUTPUT_CAP {
        let call = first_call(agent, plan, &spec)?;
        let two_cut_offs = Amount::from_fn(|measure| call.most.get(measure).saturating_mul(2));
        if search::check_schedule(&plan.policy, plan.budget, &call).is_ok()
            && money_and_tokens.part_used(two_cut_offs) < FAILURE_ALLOWANCE / plan.model_count() as f64
        {
            break;
        }
        spec.max_output_tokens = (spec.max_output_tokens / 2).max(SMALL_OUTPUT_CAP);
    }
    Ok(spec.max_output_tokens)
}

/// Returns what a plan records of an agent program, after checking the options against the program's profile.
pub(super) fn outside_spec(agent: &AgentProgram, settings: &Settings, policy: &Policy) -> Result<OutsideSpec> {
    let name = &agent.profile;
    let options = &settings.models;
    check_options_for_program(settings)?;
    let profile = Profile::load(name)?;
    profile
        .check_options(policy, options.name.is_some(), options.reasoning_effort.is_some())
        .map_err(|error| error.about(name))?;
    Ok(OutsideSpec {
        name: name.clone(),
        model: options.name.clone(),
        effort: options.reasoning_effort.map(|effort| effort.to_string()),
        prices: options.prices.last().map(PriceOverride::prices),
        reports_tokens: profile.usage.has_tokens(),
        reports_usd: profile.usage.has_usd(),
        largest_call: options.context_window.or(profile.usage.largest_call),
        timeout_seconds: options.request_timeout_seconds(),
        has_host_tools: keeps_host_tools(name, &profile, agent.allows_host_tools)?,
        is_received: false,
    })
}

/// Refuses the options that an agent program cannot be given.
pub(super) fn check_options_for_program(settings: &Settings) -> Result<()> {
    let options = &settings.models;
    let has_context = settings.context.is_some_and(|context| context != ContextKind::State);
    let unsupported = [
        (options.base_url.is_some(), "--base-url", "set the program's own variable, such as ANTHROPIC_BASE_URL"),
        (options.max_output_tokens.is_some(), "--max-output-tokens", "use the program's own setting"),
        (options.reply_form.is_some(), "--reply-form", "the program makes tool calls of its own"),
        (has_context, "--context", "the program keeps its own conversation"),
    ];
    match unsupported.into_iter().find(|(is_given, ..)| *is_given) {
        Some((_, flag, hint)) => Err(Error::invalid(format!("{flag} does not go with --agent")).with_hint(hint)),
        None => Ok(()),
    }
}

/// Returns whether an agent program keeps its own tools, which act on the host. Fails if it does and the user has not
/// allowed that.
pub(super) fn keeps_host_tools(name: &str, profile: &Profile, is_allowed: bool) -> Result<bool> {
    if profile.own_tools_off || is_allowed {
        return Ok(!profile.own_tools_off);
    }
    Err(Error::invalid(format!(
        "{name} does not state `own_tools_off = true`, so what the agent writes could run on this machine, outside the sandbox"
    ))
    .with_hint("switch the program's file and shell tools off in the profile, or accept that with --allow-host-tools"))
}

/// Returns the flags that `resume` needs for a run of this agent program. Each flag has a space before it.
pub(crate) fn flags_for_resuming(spec: &OutsideSpec) -> String {
    if spec.is_received {
        return " --agent NAME".into();
    }
    if Profile::is_bundled(&spec.name) {
        return String::new();
    }
    let allowance = if spec.has_host_tools { " --allow-host-tools" } else { "" };
    format!(" --agent {}{allowance}", shlex::try_quote(&spec.name).unwrap_or_default())
}
