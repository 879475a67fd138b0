//! The Python objects that take part in a run, and the checks that a resumed run gets the same objects again.

use crate::common::{Error, Object, Result, text};
use crate::journal::{ObjectNames, Plan, Policy, RunId};
use crate::model::ModelSpec;
use crate::store::Store;
use crate::task::{EnvironmentDescription, TaskSource};

/// The Python objects that the caller has given in place of built-in parts.
#[derive(Clone, Default)]
pub(crate) struct Objects {
    /// The strategy, with the settings that it has in place of a policy file.
    pub strategy: Option<(Object, Policy)>,
    pub context: Option<Object>,
    pub model: Option<Object>,
    pub environment: Option<(Object, EnvironmentDescription)>,
    pub ask_model: Option<AskModel>,
}

/// The model that an environment has for its own questions.
#[derive(Clone)]
pub(crate) struct AskModel {
    pub spec: ModelSpec,
    /// The Python object that answers, or `None` if the model is on a server.
    pub object: Option<Object>,
}

impl Objects {
    pub fn strategy(&self) -> Option<&Object> {
        self.strategy.as_ref().map(|(object, _)| object)
    }

    pub fn environment(&self) -> Option<&Object> {
        self.environment.as_ref().map(|(object, _)| object)
    }

    pub(super) fn names(&self) -> ObjectNames {
        let [strategy, context, environment] = [self.strategy(), self.context.as_ref(), self.environment()]
            .map(|object| object.map(|object| object.name.clone()));
        ObjectNames { strategy, context, environment }
    }

    /// Fails unless a stored run can continue with these objects.
    ///
    /// Only the model may change. `replaces_model` says that the caller has named a new model.
    pub(super) fn check_for_resuming(&self, id: &RunId, plan: &Plan, replaces_model: bool) -> Result<()> {
        let given = self.names();
        let stored = &plan.objects;
        let parts = [
            ("strategy", &given.strategy, &stored.strategy),
            ("context", &given.context, &stored.context),
            ("environment", &given.environment, &stored.environment),
        ];
        let mut problem = parts.into_iter().find_map(|(part, given, stored)| mismatch(part, given, stored));
        if self.model.is_none() && !replaces_model {
            let stored = plan.models.iter().find(|model| model.is_object).map(|model| model.name.clone());
            problem = problem.or(mismatch("model", &None, &stored));
        }
        let problem = problem.or_else(|| self.change_of_ask_model(plan));
        let Some(problem) = problem else { return Ok(()) };
        let hint = match plan.call_for_resuming(id) {
            Some(call) => format!("to go on, call `{call}` in Python, with the objects that it was started with"),
            None => "start a new run from its best solution".into(),
        };
        Err(Error::invalid(problem).about(format!("run {id}")).with_hint(hint))
    }

    /// Describes how the environment's model differs from the stored one, if it does. That model is a part of the
    /// environment, so only the way to its server may change.
    fn change_of_ask_model(&self, plan: &Plan) -> Option<String> {
        match (&self.ask_model, &plan.ask_model) {
            (None, None) => None,
            (Some(_), None) => Some("its environment had no ask_model, and cannot be given one".into()),
            (Some(AskModel { spec: given, .. }), Some(stored)) if is_same_model(given, stored) => None,
            (_, Some(stored)) => {
                let name = text::one_line(&stored.name, 80);
                Some(format!("its environment's ask_model must stay `{name}`, with the same price, effort and limits"))
            }
        }
    }

    /// Fails if the environment does not describe the task that a run has pinned.
    pub fn check_environment(&self, store: &Store, plan: &Plan) -> Result<()> {
        let Some((object, description)) = &self.environment else { return Ok(()) };
        if let Some(problem) = mismatch("environment", &Some(object.name.clone()), &plan.objects.environment) {
            return Err(Error::invalid(problem).about("the run"));
        }
        if TaskSource::of_object(store, description)?.folder == plan.task.folder {
            return Ok(());
        }
        let message = format!("{} has another statement, goal, state_schema or only_act than the run had", object.name);
        Err(Error::invalid(message).with_hint("give the environment as it was, or start a new run"))
    }
}

fn is_same_model(given: &ModelSpec, stored: &ModelSpec) -> bool {
    given.name == stored.name
        && given.is_object == stored.is_object
        && given.prices == stored.prices
        && given.reasoning_effort == stored.reasoning_effort
        && given.max_output_tokens == stored.max_output_tokens
        && given.context_window == stored.context_window
}

/// Describes the problem if the object given for a part of the run is not the stored one. Objects are compared by name.
fn mismatch(part: &str, given: &Option<String>, stored: &Option<String>) -> Option<String> {
    match (given, stored) {
        (None, Some(stored)) => Some(format!("its {part} is the Python object `{stored}`, which must be given again")),
        (Some(_), None) => Some(format!("its {part} is no Python object, and cannot be changed")),
        (Some(given), Some(stored)) if given != stored => {
            Some(format!("its {part} is `{stored}`, and cannot be changed for `{given}`"))
        }
        _ => None,
    }
}
