//! The library's way to start or resume a run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Cluster, Driven, Objects, Output, RunEvent, RunSummary, Runner};
use crate::common::units::Fuel;
use crate::common::{Cancel, Result, Slots};
use crate::executor::Executor;
use crate::journal::{ContextKind, Descent, Limit, Measure, Observer, Origin, RunId};
use crate::model::{Effort, ModelOptions, Money, PriceOverride, ReplyForm, Variables};
use crate::outside::Host;
use crate::store::{Skipped, Store, TreeId};
use crate::task::{Task, TaskSource};

/// A limit on what a run spends. With several, the first to run out ends the run.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Budget {
    /// Replies of the model.
    Turns(u64),
    /// Input and output together.
    Tokens(u64),
    /// Dollars. The model must have a price.
    Usd(f64),
    /// Real time, while a process drives the run.
    Time(Duration),
}

/// Starts or resumes a run, as `forkflush run` and `forkflush resume` do.
///
/// ```no_run
/// use forkflush::{Budget, Executor, ExecutorOptions, RunBuilder, RunEvent, Store};
///
/// let store = Store::open(".forkflush")?;
/// let executor = Executor::new(&store, ExecutorOptions::new("cache"))?;
/// let run = RunBuilder::new(&store, &executor)
///     .model("my-model")
///     .base_url("http://localhost:8080/v1")
///     .budget(Budget::Turns(100))
///     .on_event(|event| {
///         if let RunEvent::NewBest { run, .. } = event {
///             dbg!(run.score);
///         }
///     })
///     .start("circle-packing")?;
/// store.export(run.snapshot.expect("the start is valid"), "best")?;
/// # Ok::<(), forkflush::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct RunBuilder<'a> {
    pub(crate) store: Store,
    pub(crate) executor: Executor,
    pub(crate) settings: Settings,
    pub(super) cancel: Cancel,
    pub(super) variables: Variables,
    listener: Arc<dyn Fn(&RunEvent) + Send + Sync + 'a>,
}

/// What is not set has its default in a new run, and stays as it was in a resumed one.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub models: ModelOptions,
    pub budget: Limit,
    /// What a resumed run's budget is raised by.
    pub added_budget: Limit,
    pub stop_at: Option<f64>,
    pub policy: Option<String>,
    pub context: Option<ContextKind>,
    pub prompt_cap: Option<u64>,
    pub sandbox: Option<String>,
    pub command_time: Option<Fuel>,
    /// The repeats of an audit.
    pub audit: Option<u32>,
    pub audits_diffs: bool,
    /// In place of the store's.
    pub secret: Option<String>,
    pub seed: u64,
    pub start: Start,
    pub descent: Option<Descent>,
    pub output: Output,
    pub origin: Option<Origin>,
    pub max_requests: Option<usize>,
    /// A cap on requests that several runs share, in place of one for each.
    pub shared_requests: Option<Arc<Slots>>,
    pub agent: Option<AgentProgram>,
    /// Needed to drive an agent program.
    pub host: Option<Arc<dyn Fn() -> Result<Host> + Send + Sync>>,
    pub cluster: Option<Arc<Cluster>>,
    pub objects: Objects,
}

/// The files that a new run starts from.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Start {
    #[default]
    OfTask,
    Empty,
    Snapshot(TreeId),
}

#[derive(Clone)]
pub(crate) struct AgentProgram {
    /// A bundled profile's name, or the path of one.
    pub profile: String,
    pub allows_host_tools: bool,
}

impl Budget {
    fn added_to(self, limit: Limit) -> Limit {
        match self {
            Self::Turns(turns) => limit.at_most(Measure::Turns, turns),
            Self::Tokens(tokens) => limit.at_most(Measure::Tokens, tokens),
            Self::Usd(dollars) => limit.at_most(Measure::Nanodollars, Money::from_dollars(dollars).0),
            Self::Time(time) => {
                limit.at_most(Measure::Milliseconds, (time.as_secs_f64().min(Fuel::MAX.seconds()) * 1000.0) as u64)
            }
        }
    }
}

impl<'a> RunBuilder<'a> {
    /// The executor must be one of this store. Without further settings, the agent is the tuner, with 200 turns.
    pub fn new(store: &Store, executor: &Executor) -> Self {
        Self {
            store: store.clone(),
            executor: executor.clone(),
            settings: Settings::default(),
            cancel: executor.cancel().clone(),
            variables: Arc::new(|_| None),
            listener: Arc::new(|_| {}),
        }
    }

    /// The model: `PROVIDER/NAME`, or any name together with [`base_url`](Self::base_url).
    pub fn model(mut self, name: impl Into<String>) -> Self {
        self.settings.models.name = Some(name.into());
        self
    }

    /// Where the model is served, such as `http://localhost:8080/v1`.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.settings.models.base_url = Some(url.into());
        self
    }

    /// Gives the key that a name such as `ANTHROPIC_API_KEY` stands for. The library reads no variable by itself.
    pub fn keys(mut self, look_up: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        self.variables = Arc::new(look_up);
        self
    }

    /// How hard the model is to think. The default is the provider's.
    pub fn effort(mut self, effort: Effort) -> Self {
        self.settings.models.reasoning_effort = Some(effort);
        self
    }

    /// The longest reply, reasoning included. Without this, the run chooses a cap and raises it if it is met.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.settings.models.max_output_tokens = Some(tokens.into());
        self
    }

    /// The form in which the model is first asked to reply.
    pub fn reply_form(mut self, form: ReplyForm) -> Self {
        self.settings.models.reply_form = Some(form);
        self
    }

    /// Dollars for a million tokens, in place of the listed prices.
    pub fn price(mut self, input: f64, output: f64) -> Self {
        self.settings.models.prices.push(PriceOverride::new(None, input, output, None, None));
        self
    }

    /// Limits one measure. For a resumed run, this is that measure's new total.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.settings.budget = budget.added_to(self.settings.budget);
        self
    }

    /// Ends the run as soon as its best score is at least as good as this.
    pub fn stop_at(mut self, score: f64) -> Self {
        self.settings.stop_at = Some(score);
        self
    }

    /// A bundled search policy's name, or the path of a file. Only a new run takes this.
    pub fn policy(mut self, name_or_path: impl Into<String>) -> Self {
        self.settings.policy = Some(name_or_path.into());
        self
    }

    /// What the agent keeps between turns. Only a new run takes this.
    pub fn context(mut self, context: ContextKind) -> Self {
        self.settings.context = Some(context);
        self
    }

    /// Holds the request for each turn and summary to this many tokens, whatever the context. Only a new run takes this.
    pub fn prompt_cap(mut self, tokens: u32) -> Self {
        self.settings.prompt_cap = Some(tokens.into());
        self
    }

    /// The most virtual time that one of the agent's commands can ask for. Only a new run takes this.
    ///
    /// The default is the task's `agent.command_time`, or 10 minutes.
    pub fn command_time(mut self, time: Duration) -> Self {
        let fuel = time.as_secs_f64() * Fuel::PER_SECOND as f64;
        self.settings.command_time = Some(Fuel(fuel.round() as u64).min(Fuel::MAX));
        self
    }

    /// How often each new best is scored again, on fresh cases and with other seeds, before it may lead. With 0 there
    /// is no audit. The default is the task's. Only a new run takes this.
    pub fn audit(mut self, repeats: u32) -> Self {
        self.settings.audit = Some(repeats);
        self
    }

    /// Has the model read the diff of each new best for cheating, before it may lead. Only a new run takes this.
    pub fn audit_diffs(mut self) -> Self {
        self.settings.audits_diffs = true;
        self
    }

    /// What hidden generated cases depend on, in place of the store's secret. The same text gives the same cases in
    /// any store, and `"none"` those that anyone can make. Only a new run takes this.
    pub fn secret(mut self, secret: impl Into<String>) -> Self {
        self.settings.secret = Some(secret.into());
        self
    }

    /// The same seed and the same replies give the same run. Only a new run takes this.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// The files to start from, in place of the task's starting solution. Only a new run takes this.
    pub fn start_from(mut self, snapshot: TreeId) -> Self {
        self.settings.start = Start::Snapshot(snapshot);
        self
    }

    /// Starts with no solution, so that the task's own cannot steer the search. Only a new run with a model takes this.
    ///
    /// The workspace has only the task's frozen files, and the text around its `evolve_blocks`.
    pub fn start_empty(mut self) -> Self {
        self.settings.start = Start::Empty;
        self
    }

    /// A new or empty folder to write the best solution to, when the run has finished. Only a new run takes this.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.output = Output::To(folder.into());
        self
    }

    /// A switch that stops the run so that it can be resumed. The default is the executor's.
    pub fn cancel(mut self, cancel: Cancel) -> Self {
        self.cancel = cancel;
        self
    }

    /// Is told of each event, in order, on the run's own threads. The run waits for it, so it should be quick.
    pub fn on_event(mut self, listener: impl Fn(&RunEvent) + Send + Sync + 'a) -> Self {
        self.listener = Arc::new(listener);
        self
    }

    /// Runs a task to its end: a bundled task's name or a task's folder, with any `:key=value` after it.
    ///
    /// After an error that follows [`RunEvent::Started`], nothing is lost, and the run can be resumed.
    pub fn start(&self, task: &str) -> Result<RunSummary> {
        self.start_observed(task, &|_, _| {})?.into_summary()
    }

    /// Goes on with a run of the store, named by its id, a unique prefix or `last`, with the settings given here.
    pub fn resume(&self, run: &str) -> Result<RunSummary> {
        self.resume_observed(&RunId::find(&self.store, run)?, &|_, _| {})?.into_summary()
    }

    pub(crate) fn start_observed(&self, task: &str, observer: Observer<'_>) -> Result<Driven> {
        self.settings.output.check()?;
        self.start_task(&self.load_task(task)?, observer)
    }

    pub(crate) fn start_task(&self, task: &Task, observer: Observer<'_>) -> Result<Driven> {
        let runner = Runner::new(self, task);
        let (mut plan, id) = (runner.plan()?, RunId::unused(&self.store)?);
        runner.warn_about(&plan)?;
        plan.out = self.settings.output.folder_for(task, &id)?;
        runner.start(id, plan, observer)
    }

    pub(crate) fn resume_observed(&self, id: &RunId, observer: Observer<'_>) -> Result<Driven> {
        let state = id.read(&self.store)?;
        if state.is_finished && !self.settings.reopens_a_run() {
            return Ok(Driven::already_finished(state, self));
        }
        let Settings { objects, models, .. } = &self.settings;
        objects.check_for_resuming(id, &state.plan, models.name.is_some())?;
        objects.check_environment(&self.store, &state.plan)?;
        let task = Task::load(&self.store, state.plan.task.clone(), &self.executor.with_cancel(self.cancel.clone()))?;
        Runner::new(self, &task).resume(&state, observer)
    }

    pub(crate) fn load_task(&self, name: &str) -> Result<Task> {
        if let Some((_, description)) = &self.settings.objects.environment {
            return Task::load(&self.store, TaskSource::of_object(&self.store, description)?, &self.executor);
        }
        let (source, skipped) = TaskSource::find(&self.store, name)?;
        self.warn_of_skipped(&skipped);
        let source = source.with_secret(&self.store, self.settings.secret.as_deref())?;
        let executor = self.executor.with_cancel(self.cancel.clone());
        let task = Task::load(&self.store, source.with_packages(&self.store, &executor)?, &executor)?;
        task.notices().iter().for_each(|notice| self.warn(notice));
        Ok(task)
    }

    pub(super) fn report(&self, event: &RunEvent) {
        (self.listener)(event);
    }

    pub(super) fn warn(&self, message: impl Into<String>) {
        self.report(&RunEvent::Warning { message: message.into() });
    }

    pub(super) fn warn_of_skipped(&self, skipped: &[Skipped]) {
        skipped.iter().for_each(|skipped| self.warn(skipped.to_string()));
    }
}

impl Settings {
    pub fn changes_budget(&self) -> bool {
        self.budget != Limit::default() || self.added_budget != Limit::default()
    }

    /// Whether a run that has finished would have more to do with these.
    pub fn reopens_a_run(&self) -> bool {
        self.changes_budget() || self.stop_at.is_some()
    }
}
