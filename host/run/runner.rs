//! Drives one run of a task, from its start or from where it stopped, and writes its result.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::export::export;
use super::{Remote, RunBuilder, RunEvent, RunSummary, events};
use crate::agent::{Agent, Reserve, breaker, score_start, start_object_episode};
use crate::common::{Cancel, Error, ErrorKind, Object, Result, Slots};
use crate::executor::Executor;
use crate::journal::{BranchId, Event, Journal, Observer, Plan, RunId, RunState};
use crate::model::{Client, ModelSpec};
use crate::outside::{Outside, Profile};
use crate::search::{self, Driver};
use crate::task::{Task, TaskRunner, scorer_fault};

/// Builds the agent, the executor and the journal of one run from a builder's settings, and drives the run.
///
/// Its methods for planning are in `plan.rs` and `resume.rs`.
pub(crate) struct Runner<'a> {
    pub(super) builder: &'a RunBuilder<'a>,
    pub(super) task: &'a Task,
    executor: Executor,
    remote: Option<Remote>,
    requests: OnceLock<Arc<Slots>>,
    /// A child of the builder's `Cancel`. It is also cancelled when the run's budget of time is spent.
    cancel: Cancel,
}

/// The state of a run that has finished or stopped.
pub(crate) struct RunOutcome {
    pub state: RunState,
    /// Why the run stopped or, if it has finished, why it did not succeed.
    pub error: Option<Error>,
}

/// Wraps a driver, and journals after each turn on which of the cluster's machines the executions ran.
struct ClusterDriver<'a> {
    inner: &'a dyn Driver,
    remote: &'a Remote,
}

impl Driver for ClusterDriver<'_> {
    fn agent(&self) -> &Agent<'_> {
        self.inner.agent()
    }

    fn take_turn(&self, journal: &Journal<'_>, branch: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        let was_taken = self.inner.take_turn(journal, branch, reserve)?;
        let places = self.remote.take_tally();
        if !places.is_empty() {
            journal.record(Event::Executed { places })?;
        }
        Ok(was_taken)
    }
}

/// Returns a cap on the requests in flight: the wanted number, or fewer if this process may not open so many sockets.
pub(crate) fn request_slots(wanted: usize) -> Slots {
    #[cfg(unix)]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        // The store and the runtimes need descriptors too, and would end the run without them.
        return Slots::new(wanted.min(usize::try_from(limit.saturating_sub(32) / 2).unwrap_or(wanted)).max(1));
    }
    Slots::new(wanted)
}

impl<'a> Runner<'a> {
    pub fn new(builder: &'a RunBuilder<'a>, task: &'a Task) -> Self {
        let cancel = builder.cancel.child();
        let executor = builder.executor.with_cancel(cancel.clone());
        let remote =
            builder.settings.cluster.clone().map(|cluster| Remote::new(cluster, executor.clone(), cancel.clone()));
        let requests = builder.settings.shared_requests.clone().map(OnceLock::from).unwrap_or_default();
        Self { builder, task, executor, remote, requests, cancel }
    }

    fn task_runner(&self) -> TaskRunner<'_> {
        TaskRunner {
            task: self.task,
            store: &self.builder.store,
            executor: self.remote.as_ref().map_or(&self.executor, Remote::executor),
        }
    }

    /// Returns a `TaskRunner` that runs on this machine, even if the run has a cluster.
    pub(super) fn local_task_runner(&self) -> TaskRunner<'_> {
        TaskRunner { executor: &self.executor, ..self.task_runner() }
    }

    fn check_cluster(&self) -> Result<()> {
        self.remote.as_ref().map_or(Ok(()), Remote::check)
    }

    /// Builds the plan's agent, with a client for each of its models.
    pub(super) fn agent(&self, plan: &Plan) -> Result<Agent<'_>> {
        let requests = self.requests.get_or_init(|| {
            let slots = request_slots(plan.max_requests);
            if slots.count() < plan.max_requests {
                let count = slots.count();
                self.builder.warn(format!("the limit on open files leaves room for only {count} requests at once"));
            }
            slots.into()
        });
        let objects = &self.builder.settings.objects;
        let connect = |spec: &ModelSpec, object: &Option<Object>| self.connect(spec, object.as_ref(), requests);
        let clients = plan.models.iter().map(|spec| connect(spec, &objects.model)).collect::<Result<_>>()?;
        // The caller says each time where the environment's model is, so a journal never chooses its server.
        let ask_client = objects.ask_model.as_ref().map(|model| connect(&model.spec, &model.object)).transpose()?;
        let agent = Agent::new(self.task_runner(), plan, clients, self.cancel.clone())?.with_ask_client(ask_client);
        Ok(agent.with_objects(objects.context.as_ref(), objects.environment()))
    }

    /// Returns a client for a model, which is either on a server or the given Python object.
    fn connect(&self, spec: &ModelSpec, object: Option<&Object>, requests: &Arc<Slots>) -> Result<Client> {
        if !spec.is_object {
            return Client::new(spec, &self.builder.variables, requests.clone(), self.cancel.clone());
        }
        match object {
            Some(object) => Ok(Client::of_object(object.clone(), requests.clone(), self.cancel.clone())),
            None => Err(Error::invalid(format!("{} is a Python object, and was not given", spec.name))),
        }
    }

    /// Returns what takes the branches' turns: the built-in agent, or an agent program.
    fn driver(&self, plan: &Plan) -> Result<Box<dyn Driver + '_>> {
        let agent = self.agent(plan)?;
        let Some(spec) = plan.outside.clone() else { return Ok(Box::new(agent)) };
        let find_host = self.builder.settings.host.as_ref().ok_or_else(|| {
            Error::invalid(format!("the run's agent is the program {}", spec.name)).with_hint("use `forkflush resume`")
        })?;
        let profile = Profile::load(&spec.name)?.for_installed_version(&self.cancel)?;
        let host = find_host()?;
        Ok(Box::new(Outside { agent, store: &self.builder.store, profile, spec, host, cancel: self.cancel.clone() }))
    }

    /// Scores the starting solution, opens a new journal, and drives the run. `draft` comes from [`plan`](Self::plan).
    pub fn start(&self, id: RunId, draft: Plan, observer: Observer<'_>) -> Result<RunOutcome> {
        let store = &self.builder.store;
        let files = draft.start.snapshot;
        let assess = |task_runner| match self.builder.settings.objects.environment() {
            Some(object) => {
                start_object_episode(store, object, files, draft.seed, &self.cancel).map(|start| (start, None))
            }
            None => score_start(task_runner, files, draft.seed),
        };
        let ((start, flaw), cluster_check) = match self.check_cluster().and_then(|()| assess(self.task_runner())) {
            Err(error) if self.remote.is_some() && error.kind() == ErrorKind::Failed => {
                self.builder.warn(
                    "the cluster cannot be used, so the start is scored here, to leave a run that can be resumed",
                );
                (assess(self.local_task_runner())?, Err(error))
            }
            assessed => (assessed?, Ok(())),
        };
        if let Some(fault) = &start.scorer_fault {
            return Err(scorer_fault(fault));
        }
        if let Some(flaw) = flaw
            && !draft.starts_empty
        {
            self.builder.warn(format!("the starting solution is invalid: {flaw}"));
        }
        // The trial forgery needs the start's build, which is cached by now.
        let forgery = self.local_task_runner().try_forgery()?;
        if let Some(forgery) = forgery {
            self.builder.warn(forgery.describe());
        }
        let is_forgeable = draft.is_forgeable || forgery.is_some();
        let driver = self.driver(&draft)?;
        let observer = self.reporting(observer);
        let journal = Journal::start(&self.builder.store, id, Plan { start, is_forgeable, ..draft }, &observer)?;
        Ok(self.drive(journal, &*driver, cluster_check))
    }

    /// Continues a stored run, with the changes that the builder's settings make.
    pub fn resume(&self, earlier: &RunState, observer: Observer<'_>) -> Result<RunOutcome> {
        let plan = self.resumed_plan(&earlier.plan)?;
        let driver = self.driver(&plan)?;
        let observer = self.reporting(observer);
        // The changes are worked out once the journal is locked, so that no other process can alter the state
        // meanwhile.
        let changes = |state: &RunState| self.changes(state, &self.agent(&plan)?);
        let journal = Journal::resume(&self.builder.store, &earlier.id, changes, &observer)?;
        let versions = self.executor.versions();
        journal
            .record_if(Event::VersionsChanged { versions: versions.clone() }, |state| *state.versions() != versions)?;
        Ok(self.drive(journal, &*driver, self.check_cluster()))
    }

    /// Wraps an observer, so that each event also goes to the log and to the builder's listener.
    fn reporting(&self, observer: Observer<'_>) -> impl Fn(&Event, &RunState) + Sync {
        let builder = self.builder;
        let reported_best = Mutex::new(None);
        move |event, state| {
            events::log(event, state, &builder.store);
            observer(event, state);
            events::for_caller(event, state, &mut reported_best.lock()).iter().for_each(|event| builder.report(event));
        }
    }

    /// Runs the search, exports its result, and reports the end.
    ///
    /// If `cluster_check` is an error, the run is journalled as stopped before its first turn.
    fn drive(&self, journal: Journal<'_>, driver: &dyn Driver, cluster_check: Result<()>) -> RunOutcome {
        let strategy = self.builder.settings.objects.strategy();
        let searched = match (cluster_check, &self.remote) {
            (Err(error), _) => journal.record(Event::Stopped { reason: error.to_string() }).and(Err(error)),
            (Ok(()), Some(remote)) => {
                search::drive(&journal, &ClusterDriver { inner: driver, remote }, strategy, &self.cancel)
            }
            (Ok(()), None) => search::drive(&journal, driver, strategy, &self.cancel),
        };
        let state = journal.into_state();
        let exported = searched.and_then(|()| export(&state, self.builder));
        let out = if exported.is_ok() && state.best().is_some() { state.plan.out.clone() } else { None };
        let error = exported.and_then(|()| breaker::check_something_worked(&state, &self.builder.store)).err();
        self.builder.report(&RunEvent::End {
            run: RunSummary::of(&state),
            finished: state.is_finished,
            error: error.as_ref().map(ToString::to_string),
            error_kind: error.as_ref().map(Error::kind),
            out,
        });
        RunOutcome { state, error }
    }
}

impl RunOutcome {
    /// The outcome of resuming a run that has nothing left to do. The result is exported again, since the process that
    /// finished the run may have been killed before its export.
    pub(super) fn already_finished(state: RunState, builder: &RunBuilder<'_>) -> Self {
        builder.warn(format!("run {} has finished already; to extend it, add --budget", state.id));
        Self { error: export(&state, builder).err(), state }
    }

    pub(super) fn into_summary(self) -> Result<RunSummary> {
        match self.error {
            Some(error) => Err(error),
            None => Ok(RunSummary::of(&self.state)),
        }
    }
}
