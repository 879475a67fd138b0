//! From what the user asked for to a run that is being driven. `run`, `resume` and `compare` all go through here.

use std::sync::Arc;

use super::args::{ModelArgs, SearchArgs};
use super::cluster::{Cluster, Remote};
use super::session::Session;
use super::{outside, score, terminal};
use crate::agent::{Agent, AgentOptions, CallSize, Mind, Reserve, assess_start};
use crate::common::{Cancel, Error, ErrorKind, Result, Slots};
use crate::executor::Executor;
use crate::journal::{
    Branch, BranchId, ContextKind, Event, Journal, Limit, Observer, Plan, RunId, RunState, Submission,
};
use crate::model::{Client, Model, ModelOptions, ModelSpec};
use crate::outside::{Outside, Profile};
use crate::sandbox::Limits;
use crate::search::{self, Driver};
use crate::store::{Store, TreeId};
use crate::task::{CaseSet, Scoring, Task};

/// What differs between the runs of a comparison.
pub(super) struct Choice<'a> {
    pub task: &'a Task,
    pub start: TreeId,
    pub policy: &'a str,
    pub context: ContextKind,
    pub seed: u64,
}

/// A run's state, and whether it was driven to its end.
pub(super) type Driven = (RunState, Result<()>);

/// A plan whose starting solution is not scored yet, and that writes to no folder.
pub(super) fn draft(
    args: &SearchArgs,
    executor: &Executor,
    Choice { task, start, policy: policy_name, context, seed }: Choice<'_>,
) -> Result<Plan> {
    let policy = search::load_policy(policy_name)?;
    let outside = args.agent.as_ref().map(|name| outside::spec(name, args, &policy, context)).transpose()?;
    let models = if outside.is_some() { Vec::new() } else { models(&args.model, &policy.models)? };
    let is_tuner = models.is_empty() && outside.is_none();
    if is_tuner && context != ContextKind::State {
        return Err(Error::invalid(format!(
            "the tuner keeps only a state record, so it cannot use the context `{context}`"
        ))
        .with_hint("name a model with --model"));
    }
    let has_rounds = !policy.fork_points.is_empty() || policy.stagnation.is_some();
    if task.has_environment() && has_rounds && !is_tuner {
        terminal::warn(&format!(
            "{policy_name} keeps the best of several tries, or empties what the agent knows of the episode; \
             to measure one episode, use --policy single"
        ));
    }
    Ok(Plan {
        task: task.source.clone(),
        task_name: task.manifest.name.clone(),
        goal: task.manifest.goal,
        references: task.manifest.references.clone(),
        has_held_out: task.case_count(CaseSet::HeldOut) > 0,
        is_forgeable: task.manifest.solution.scores_itself,
        start: Submission::unscored(start, String::new()),
        models,
        outside,
        max_requests: args.model.max_requests.into(),
        context,
        policy_name: policy_name.into(),
        policy,
        sandbox: Limits::from_policy(&args.sandbox)?,
        budget: search::parse_budget(&args.budget)?,
        seed,
        versions: executor.versions(),
        out: None,
    })
}

pub(super) fn models(args: &ModelArgs, of_policy: &[String]) -> Result<Vec<ModelSpec>> {
    let names = if of_policy.is_empty() { args.model.as_slice() } else { of_policy };
    if names.is_empty() && (args.base_url.is_some() || args.reasoning_effort.is_some() || !args.price.is_empty()) {
        return Err(Error::invalid("options for a model are given, but no model").with_hint("name one with --model"));
    }
    let is_used = |name: &&String| names.contains(name) || args.model.as_ref() == Some(name);
    if let Some(stray) = args.price.iter().filter_map(|price| price.model.as_ref()).find(|name| !is_used(name)) {
        return Err(Error::invalid(format!("--price names `{stray}`, which this run does not use")));
    }
    let options = ModelOptions {
        max_output_tokens: args.max_output_tokens.map(Into::into),
        reasoning_effort: args.reasoning_effort.clone(),
        context_window: args.context_window.map(Into::into),
        timeout_seconds: args.request_timeout.seconds(),
        prices: args.price.clone(),
    };
    let spec = |name: &String| {
        // Or a provider's key would go to the server that was meant for another model.
        let is_for_it = args.model.as_ref() == Some(name) || !ModelSpec::names_provider(name);
        ModelSpec::new(name, args.base_url.as_deref().filter(|_| is_for_it), &options)
    };
    names.iter().map(spec).collect()
}

pub(super) fn mind(plan: &Plan, of_models: Mind) -> Mind {
    match plan.outside {
        Some(_) => Mind::Outside,
        None if plan.models.is_empty() => Mind::Tuner(plan.start.snapshot),
        None => of_models,
    }
}

pub(super) fn agent_options(plan: &Plan) -> AgentOptions {
    AgentOptions { context: plan.context, sandbox: plan.sandbox, seed: plan.seed }
}

/// What all runs of one command share.
pub(super) struct Means {
    pub executor: Executor,
    pub cluster: Option<Arc<Cluster>>,
    /// Of models.
    pub requests: Arc<Slots>,
}

/// After each turn, it journals where the executions ran.
struct Tallying<'a>(&'a dyn Driver, &'a Remote);

impl Driver for Tallying<'_> {
    fn take_turn(&self, journal: &Journal<'_>, branch: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        let (taken, places) = (self.0.take_turn(journal, branch, reserve)?, self.1.take_tally());
        if places.is_empty() { Ok(taken) } else { journal.record(Event::Executed { places }).map(|()| taken) }
    }
}

/// Drives one run.
pub(super) struct Runner<'a> {
    store: &'a Store,
    task: &'a Task,
    executor: Executor,
    remote: Option<Remote>,
    requests: Arc<Slots>,
    /// The run's own, which the end of its time may switch.
    cancel: Cancel,
}

impl<'a> Runner<'a> {
    pub fn new(session: &Session, store: &'a Store, means: &Means, task: &'a Task) -> Self {
        let cancel = session.cancel.child();
        let executor = means.executor.with_cancel(cancel.clone());
        let remote = means.cluster.clone().map(|cluster| Remote::new(cluster, executor.clone(), cancel.clone()));
        Self { store, task, executor, remote, requests: means.requests.clone(), cancel }
    }

    fn scoring(&self) -> Scoring<'_> {
        Scoring {
            task: self.task,
            store: self.store,
            executor: self.remote.as_ref().map_or(&self.executor, Remote::executor),
        }
    }

    fn check_cluster(&self) -> Result<()> {
        self.remote.as_ref().map_or(Ok(()), Remote::check)
    }

    pub fn agent(&self, plan: &Plan) -> Result<Agent<'_>> {
        let connect = |spec: &ModelSpec| {
            let client =
                Client::new(spec, |name| std::env::var(name).ok(), self.requests.clone(), self.cancel.clone())?;
            Ok((spec.clone(), Box::new(client) as Box<dyn Model>))
        };
        let models = plan.models.iter().map(connect).collect::<Result<Vec<_>>>()?;
        Agent::new(self.scoring(), mind(plan, Mind::Models(models)), agent_options(plan), self.cancel.clone())
    }

    fn driver(&self, plan: &Plan) -> Result<Box<dyn Driver + '_>> {
        let agent = self.agent(plan)?;
        let Some(spec) = plan.outside.clone() else { return Ok(Box::new(agent)) };
        let (profile, host) = (Profile::load(&spec.name)?, outside::host()?);
        Ok(Box::new(Outside { agent, store: self.store, profile, spec, host, cancel: self.cancel.clone() }))
    }

    /// Refuses a budget that cannot be kept. Otherwise, says whether the policy's schedule fits it.
    pub fn check(&self, plan: &Plan, budget: Limit) -> Result<Result<()>> {
        let first = Branch::new(BranchId { round: 0, index: 0 }, plan.start.snapshot, None, Limit::default());
        let calls = self.agent(plan)?.first_calls(&first)?;
        let calls = if plan.outside.is_some() { vec![CallSize::UNKNOWN] } else { calls };
        calls.iter().try_for_each(|call| search::check_budget(budget, plan, call))?;
        Ok(calls.iter().try_for_each(|call| search::check_schedule(&plan.policy, budget, call)))
    }

    pub fn start(&self, id: RunId, draft: Plan, observer: Observer<'_>) -> Result<Driven> {
        let assess = |scoring| assess_start(scoring, draft.start.snapshot, draft.seed);
        let ((start, flaw), readiness) = match self.check_cluster().and_then(|()| assess(self.scoring())) {
            Err(error) if self.remote.is_some() && error.kind() == ErrorKind::Failed => {
                terminal::warn(
                    "the cluster cannot be used, so the start is scored here, to leave a run that can be resumed",
                );
                (assess(Scoring { executor: &self.executor, ..self.scoring() })?, Err(error))
            }
            assessed => (assessed?, Ok(())),
        };
        if let Some(fault) = &start.scorer_fault {
            return Err(score::scorer_fault(fault));
        }
        if let Some(flaw) = flaw {
            terminal::warn(&format!("the starting solution is invalid: {flaw}"));
        }
        let driver = self.driver(&draft)?;
        Ok(self.drive(Journal::start(self.store, id, Plan { start, ..draft }, observer)?, &*driver, readiness))
    }

    /// `change` may give an event to record first, which it makes from the state that only this process can now alter.
    pub fn resume(
        &self,
        (id, plan): (&RunId, &Plan),
        change: impl FnOnce(&RunState) -> Result<Option<Event>>,
        observer: Observer<'_>,
    ) -> Result<Driven> {
        let driver = self.driver(plan)?;
        let (journal, versions) = (Journal::resume(self.store, id, change, observer)?, self.executor.versions());
        journal
            .record_if(Event::VersionsChanged { versions: versions.clone() }, |state| *state.versions() != versions)?;
        Ok(self.drive(journal, &*driver, self.check_cluster()))
    }

    fn drive(&self, journal: Journal<'_>, driver: &dyn Driver, readiness: Result<()>) -> Driven {
        let driven = match (readiness, &self.remote) {
            (Err(error), _) => journal.record(Event::Stopped { reason: error.to_string() }).and(Err(error)),
            (Ok(()), Some(remote)) => search::drive(&journal, &Tallying(driver, remote), &self.cancel),
            (Ok(()), None) => search::drive(&journal, driver, &self.cancel),
        };
        (journal.into_state(), driven)
    }
}
