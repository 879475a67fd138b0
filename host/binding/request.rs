//! What Python asks of a driver: to start, resume or replay a run.

use serde::Deserialize;
use serde_json::{Value, json};

use super::caller::Caller;
use crate::agent::Agent;
use crate::analysis;
use crate::cli::embedded_runs;
use crate::common::{Cancel, Result};
use crate::executor::Executor;
use crate::journal::{Policy, RunId};
use crate::model::ModelSpec;
use crate::run::{AskModel, Objects, RunBuilder, RunOutcome};
use crate::search;
use crate::task::{EnvironmentDescription, Task, TaskRunner};

#[derive(Deserialize)]
pub(super) struct DriverRequest {
    #[serde(rename = "work")]
    action: Action,
    /// The command's long options.
    options: toml::Table,
    /// This field and the later ones name the Python objects that take part.
    strategy: Option<(String, Policy)>,
    context: Option<String>,
    model: Option<String>,
    environment: Option<EnvironmentDescription>,
    ask_model: Option<AskModelRequest>,
}

/// The model that an environment names for its questions.
#[derive(Deserialize)]
struct AskModelRequest {
    name: String,
    is_object: bool,
    /// The command's long options for a model.
    options: toml::Table,
}

impl AskModelRequest {
    fn resolve(&self, caller: &Caller) -> Result<AskModel> {
        let mut options = embedded_runs::model_options(&self.options)?;
        options.name = Some(self.name.clone());
        options.is_object = self.is_object;
        options.check_prices(&[])?;
        let spec = ModelSpec::new(&self.name, options.base_url.as_deref(), &options)?;
        Ok(AskModel { spec, object: self.is_object.then(|| caller.object("ask_model", &self.name)) })
    }
}

/// What to do. `Start` has a task's name, and the others have a run's name.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Start(String),
    Resume(String),
    Replay(String),
}

impl DriverRequest {
    /// Does what Python has asked for, and returns the result as JSON.
    pub fn execute(&self, executor: &Executor, caller: &Caller, cancel: Cancel) -> Result<Value> {
        let store = executor.store();
        let RunOutcome { state, error } = match &self.action {
            Action::Start(task) => self.builder("run", executor, caller, cancel)?.start_observed(task, &|_, _| {})?,
            Action::Resume(run) => {
                let id = RunId::find(store, run)?;
                warn_of_versions(&id, executor, caller)?;
                self.builder("resume", executor, caller, cancel)?.resume_observed(&id, &|_, _| {})?
            }
            Action::Replay(run) => {
                let id = RunId::find(store, run)?;
                warn_of_versions(&id, executor, caller)?;
                return replay(&id, executor, &self.objects(caller)?, cancel);
            }
        };
        match error {
            None => Ok(json!({"run": state.id, "warnings": analysis::warnings(&state)})),
            Some(error) if state.is_finished => Err(error.and_hint(&format!("run {} has finished", state.id))),
            Some(error) => {
                let call = state.plan.call_for_resuming(&state.id);
                let call = call.unwrap_or_else(|| format!("forkflush.resume(\"{}\")", state.id));
                Err(error.and_hint(&format!("nothing is lost; to go on, call `{call}`")))
            }
        }
    }

    fn builder<'a>(
        &self,
        command: &str,
        executor: &Executor,
        caller: &'a Caller,
        cancel: Cancel,
    ) -> Result<RunBuilder<'a>> {
        let mut builder = embedded_runs::builder(executor, command, &self.options)?;
        builder.settings.objects = self.objects(caller)?;
        if let Some(name) = &self.model {
            builder.settings.models.name = Some(name.clone());
            builder.settings.models.is_object = true;
        }
        // A path that is no UTF-8 could not have been journalled, so every event is JSON.
        Ok(builder.cancel(cancel).on_event(|event| caller.send(json!(event))))
    }

    fn objects(&self, caller: &Caller) -> Result<Objects> {
        let ask_model = self.ask_model.as_ref().map(|model| model.resolve(caller)).transpose();
        Ok(Objects {
            ask_model: ask_model.map_err(|error| error.about("the environment's ask_model"))?,
            strategy: self.strategy.as_ref().map(|(name, policy)| (caller.object("strategy", name), policy.clone())),
            context: self.context.as_ref().map(|name| caller.object("context", name)),
            model: self.model.as_ref().map(|name| caller.object("model", name)),
            environment: self
                .environment
                .as_ref()
                .map(|description| (caller.object("environment", &description.name), description.clone())),
        })
    }
}

fn warn_of_versions(id: &RunId, executor: &Executor, caller: &Caller) -> Result<()> {
    let differences = id.read(executor.store())?.versions().differences_from(&executor.versions()).join(", ");
    if !differences.is_empty() {
        let message = format!("run {id} was recorded with {differences}, so its scores may not repeat here");
        caller.send(json!({"event": "warning", "message": message}));
    }
    Ok(())
}

fn replay(id: &RunId, executor: &Executor, objects: &Objects, cancel: Cancel) -> Result<Value> {
    let store = executor.store();
    let plan = id.read(store)?.plan;
    objects.check_environment(store, &plan)?;
    let executor = executor.with_cancel(cancel.clone()).ignoring_cached_results();
    let task = Task::load(store, plan.task.clone(), &executor)?;
    let task_runner = TaskRunner { task: &task, store, executor: &executor };
    let agent = Agent::new(task_runner, &plan, Vec::new(), cancel)?.with_objects(None, objects.environment());
    let replayed = search::replay(id, task_runner, &agent, |_| {});
    let replayed = store.flush().and(replayed)?;
    Ok(json!({
        "turns": replayed.turns,
        "submissions": replayed.submissions,
        "differences": replayed.differences,
        "unchecked": search::unchecked_by_replay(task.is_object() && objects.environment.is_none()),
    }))
}
