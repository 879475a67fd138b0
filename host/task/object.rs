//! The task of an environment that is a Python object.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Goal, MANIFEST, STATE_SCHEMA, STATEMENT, Task, TaskSource};
use crate::common::Result;
use crate::store::{Entry, Store};

/// What an environment that is a Python object says of itself, in place of a task's folder.
#[derive(Clone, Deserialize)]
pub(crate) struct EnvironmentDescription {
    pub name: String,
    statement: String,
    goal: Goal,
    /// The schema of the state record, as JSON text.
    state_schema: Option<String>,
    only_act: bool,
}

impl TaskSource {
    /// Writes a task's folder for the object into the store.
    pub fn of_object(store: &Store, description: &EnvironmentDescription) -> Result<Self> {
        let EnvironmentDescription { name, statement, goal, state_schema, only_act } = description;
        let quoted_name = toml::Value::from(name.as_str());
        let manifest =
            format!("name = {quoted_name}\ngoal = \"{goal}\"\n\n[environment]\nobject = true\nonly_act = {only_act}\n");
        let mut parts = BTreeMap::new();
        let files = [(MANIFEST, Some(&manifest)), (STATEMENT, Some(statement)), (STATE_SCHEMA, state_schema.as_ref())];
        for (file, text) in files {
            if let Some(text) = text {
                parts.insert(file.into(), Entry::file(store.put_blob(text.as_bytes())?));
            }
        }
        let folder = store.put_tree(parts)?;
        Ok(Self { label: format!("the environment {name}"), folder, params: BTreeMap::new(), secret: None })
    }
}

impl Task {
    /// Whether the task is an environment that is a Python object.
    pub fn is_object(&self) -> bool {
        self.manifest.environment.as_ref().is_some_and(|environment| environment.object)
    }
}
