//! The Python objects that play a part in a run, and whether they are those that it was started with.

use crate::common::{Error, Object, Result};
use crate::journal::{ObjectNames, Plan, Policy, RunId};
use crate::store::Store;
use crate::task::{EnvironmentDescription, TaskSource};

#[derive(Clone, Default)]
pub(crate) struct Objects {
    /// With the settings that it has in place of a policy's file.
    pub strategy: Option<(Object, Policy)>,
    pub context: Option<Object>,
    pub model: Option<Object>,
    pub environment: Option<(Object, EnvironmentDescription)>,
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

    /// Fails unless a run can go on with these. Only its model can be changed, which `replaces_model` says it is.
    pub(super) fn check_for_resuming(&self, id: &RunId, plan: &Plan, replaces_model: bool) -> Result<()> {
        let (given, stored) = (self.names(), &plan.objects);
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
        let Some(problem) = problem else { return Ok(()) };
        let hint = match plan.call_for_resuming(id) {
            Some(call) => format!("to go on, call `{call}` in Python, with the objects that it was started with"),
            None => "start a new run from its best solution".into(),
        };
        Err(Error::invalid(problem).about(format!("run {id}")).with_hint(hint))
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
