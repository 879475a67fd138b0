//! Works out what a builder's settings change about a run that is resumed.

use std::path::PathBuf;

use super::plan::{
    affordable_cap, check_options_for_program, check_prompt_cap, check_target, first_calls, keeps_host_tools,
    outside_spec,
};
use super::{Runner, Settings, flags_for_resuming, output};
use crate::agent::{Agent, CallSize};
use crate::common::{Error, Result};
use crate::journal::{Event, Limit, OutsideSpec, Plan, Policy, RunState};
use crate::model::{ModelSpec, PriceOverride};
use crate::outside::Profile;
use crate::search;

impl Runner<'_> {
    /// Returns the plan by which the resumed run is driven.
    ///
    /// The plan includes how its servers are now reached. That changes no result, and so is not journalled.
    pub(super) fn resumed_plan(&self, earlier: &Plan) -> Result<Plan> {
        let settings = &self.builder.settings;
        if earlier.is_received {
            // The policy and the limits are normally checked as their files are read, but an unpacked run had no files
            // here.
            search::check_policy(&earlier.policy).map_err(|error| error.about("the run's policy"))?;
            earlier.sandbox.validate().map_err(|error| error.about("the run's sandbox"))?;
        }
        let mut plan = with_changed_agent(earlier, settings)?;
        if settings.models.base_url.is_some() && plan.models.iter().all(|model| model.base_url.is_none()) {
            return Err(Error::invalid("the run was started without --base-url, so there is none to change"));
        }
        plan.models = plan.models.iter().map(|model| model.reconnected(&settings.models)).collect();
        match &mut plan.outside {
            Some(spec) => *spec = reconnected_program(spec, settings)?,
            None if settings.agent.is_some() => {
                return Err(Error::invalid("the run was started without --agent, and its agent cannot change"));
            }
            None => {}
        }
        plan.max_requests = settings.max_requests.unwrap_or(plan.max_requests);
        Ok(plan)
    }

    /// Returns the events that record what the settings change. Fails if the run could not continue with those changes.
    pub(super) fn changes(&self, state: &RunState, agent: &Agent<'_>) -> Result<Vec<Event>> {
        let settings = &self.builder.settings;
        let mut events = Vec::new();
        let mut plan = with_changed_agent(&state.plan, settings)?;
        if settings.changes_budget() {
            plan.budget = search::extended_budget(state, settings.budget, settings.added_budget)?;
        }
        let is_agent_changed = plan.models != state.plan.models || plan.outside != state.plan.outside;
        if is_agent_changed {
            for index in 0..plan.models.len() {
                let name = &plan.models[index].name;
                let is_new_model = state.plan.models.iter().all(|earlier| earlier.is_received || earlier.name != *name);
                if is_new_model {
                    plan.models[index].max_output_tokens = affordable_cap(agent, &plan, &plan.models[index])?;
                }
            }
            check_prompt_cap(agent, &plan).map_err(|error| {
                error.and_hint("a run keeps its cap, so go on with another model or start a new run")
            })?;
            self.warn_about_efforts(&plan.models);
            events.push(Event::ModelsChanged { models: plan.models.clone(), outside: plan.outside.clone() });
        }
        let calls = first_calls(agent, &plan)?;
        if is_agent_changed || settings.changes_budget() {
            check_one_call_fits(&plan, plan.budget.less(state.spent_or_reserved()), &calls)?;
        }
        if settings.changes_budget() {
            let left = plan.budget.less(state.spent_or_allotted());
            let is_too_little = calls.iter().any(|call| search::check_schedule(&plan.policy, left, call).is_err());
            let is_leaders_alone = is_too_little && plan.policy.strategy.has_leaders();
            events.push(Event::Extended { budget: plan.budget, is_leaders_alone, out: next_output(state) });
        }
        if let Some(stop_at) = settings.stop_at {
            check_target(stop_at)?;
            let out = if state.is_finished { next_output(state) } else { state.plan.out.clone() };
            events.push(Event::TargetChanged { stop_at, out });
        }
        Ok(events)
    }
}

/// Returns the folder for the run's next result. An earlier result stays where it is, since the user may have edited
/// it.
fn next_output(state: &RunState) -> Option<PathBuf> {
    output::first_unused(state.first_out.as_ref()?)
}

fn check_one_call_fits(plan: &Plan, left: Limit, calls: &[CallSize]) -> Result<()> {
    let alone = search::load_policy("single")?;
    for call in calls {
        search::check_budget(left, plan, call)?;
        search::check_schedule(&alone, left, call).map_err(|error| {
            let hint = "extend that measure too, like --budget +1Mtokens";
            error.about("not one more call fits what is left").with_hint(hint)
        })?;
    }
    Ok(())
}

/// Returns the plan with the model, the effort, the cap and the prices that the settings give.
fn with_changed_agent(earlier: &Plan, settings: &Settings) -> Result<Plan> {
    let mut plan = earlier.clone();
    let options = &settings.models;
    if plan.outside.as_ref().is_some_and(|spec| spec.is_received) {
        let agent = settings.agent.as_ref().ok_or_else(|| {
            Error::invalid("the run was unpacked from a file, so its agent program was someone else's choice")
                .with_hint("name the one to go on with: --agent NAME")
        })?;
        plan.outside = Some(outside_spec(agent, settings, &plan.policy)?);
    }
    if let Some(spec) = &mut plan.outside {
        check_options_for_program(settings)?;
        spec.model = options.name.clone().or(spec.model.take());
        spec.effort = options.reasoning_effort.map(|effort| effort.to_string()).or(spec.effort.take());
        spec.prices = options.prices.last().map(PriceOverride::prices).or(spec.prices.take());
        return Ok(plan);
    }
    if plan.is_tuner() && !options.specs(&[])?.is_empty() {
        return Err(Error::invalid("the run's agent is the tuner, which cannot be changed for a model")
            .with_hint("start a new run from its result, with `--from RUN:best`"));
    }
    options.check_prices(&Vec::from_iter(plan.models.iter().map(|model| model.name.clone())))?;
    // An object that is given again keeps its place among a policy's models.
    let is_given_again = |model: &ModelSpec| options.is_object && options.name.as_ref() == Some(&model.name);
    if plan.models.iter().any(|model| is_given_again(model) && !model.is_received) {
        for model in plan.models.iter_mut().filter(|model| is_given_again(model)) {
            *model = model.changed_by(options)?;
        }
        return Ok(plan);
    }
    if options.name.is_some() {
        // One named model replaces all of a policy's models.
        plan.models.truncate(1);
    }
    plan.models = plan.models.iter().map(|model| model.changed_by(options)).collect::<Result<Vec<ModelSpec>>>()?;
    Ok(plan)
}

/// Returns the agent program's spec with the profile and the time-out that apply now.
///
/// A profile holds a command that runs on the host. So a profile that is not bundled must be named by the user, and is
/// never taken from the journal.
fn reconnected_program(spec: &OutsideSpec, settings: &Settings) -> Result<OutsideSpec> {
    let (name, allows_host_tools) = match &settings.agent {
        Some(agent) => (&agent.profile, agent.allows_host_tools),
        None if Profile::is_bundled(&spec.name) => (&spec.name, false),
        None => {
            return Err(Error::invalid("the run's agent is started by a profile file, which must be named again")
                .with_hint(format!("add{}", flags_for_resuming(spec))));
        }
    };
    let profile = Profile::load(name)?;
    profile
        .check_options(&Policy::default(), spec.model.is_some(), spec.effort.is_some())
        .map_err(|error| error.about(name))?;
    Ok(OutsideSpec {
        name: name.clone(),
        has_host_tools: keeps_host_tools(name, &profile, allows_host_tools)?,
        timeout_seconds: settings.models.request_timeout.map_or(spec.timeout_seconds, |time| time.as_secs_f64()),
        ..spec.clone()
    })
}
