//! The methods of [`RunBuilder`] that start or resume a run: they load the task, and hand it to a [`Runner`].

use super::{RunBuilder, RunOutcome, RunSummary, Runner, Settings};
use crate::common::Result;
use crate::journal::{Observer, RunId};
use crate::task::{Task, TaskSource};

impl RunBuilder<'_> {
    /// Starts a new run, blocks until the run ends, and returns its summary.
    ///
    /// `task` is a bundled task's name or the path of a task's folder. To set a parameter of the task, append
    /// `:key=value`, as in `polyomino:form=classic`.
    ///
    /// # Errors
    ///
    /// Fails if the task or the settings cannot be used, or if the run stops early, for example because it is cancelled
    /// or the model's server stays out of reach. If the error comes after the event
    /// [`Started`](super::RunEvent::Started), nothing is lost: pass the id from that event to [`resume`](Self::resume).
    pub fn start(&self, task: &str) -> Result<RunSummary> {
        self.start_observed(task, &|_, _| {})?.into_summary()
    }

    /// Continues a stored run, blocks until the run ends, and returns its summary.
    ///
    /// `run` is the run's id, a unique prefix of the id, or `last`. Settings that this builder does not give stay as
    /// they were. A finished run continues only if you give it a new [`budget`](Self::budget) or
    /// [`stop_at`](Self::stop_at).
    ///
    /// # Errors
    ///
    /// Fails if the store has no such run, and otherwise for the same reasons as [`start`](Self::start).
    pub fn resume(&self, run: &str) -> Result<RunSummary> {
        self.resume_observed(&RunId::find(&self.store, run)?, &|_, _| {})?.into_summary()
    }

    /// Like [`start`](Self::start), but also passes each event of the journal to `observer`.
    pub(crate) fn start_observed(&self, task: &str, observer: Observer<'_>) -> Result<RunOutcome> {
        self.settings.output.check()?;
        self.start_task(&self.load_task(task)?, observer)
    }

    /// Plans and drives a new run of a task that is already loaded.
    pub(crate) fn start_task(&self, task: &Task, observer: Observer<'_>) -> Result<RunOutcome> {
        let runner = Runner::new(self, task);
        let mut plan = runner.plan()?;
        let id = RunId::unused(&self.store)?;
        runner.warn_about(&plan)?;
        plan.out = self.settings.output.folder_for(task, &id)?;
        runner.start(id, plan, observer)
    }

    /// Like [`resume`](Self::resume), but also passes each event of the journal to `observer`.
    pub(crate) fn resume_observed(&self, id: &RunId, observer: Observer<'_>) -> Result<RunOutcome> {
        let state = id.read(&self.store)?;
        if state.is_finished && !self.settings.reopens_a_run() {
            return Ok(RunOutcome::already_finished(state, self));
        }
        let Settings { objects, models, .. } = &self.settings;
        objects.check_for_resuming(id, &state.plan, models.name.is_some())?;
        objects.check_environment(&self.store, &state.plan)?;
        let task = Task::load(&self.store, state.plan.task.clone(), &self.executor.with_cancel(self.cancel.clone()))?;
        Runner::new(self, &task).resume(&state, observer)
    }

    /// Loads the task for a new run. If the settings have a Python environment, that is the task and `name` is ignored.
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
}
