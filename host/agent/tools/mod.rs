//! The tools that agents call.
//!
//! A tool is one struct. Its fields are its arguments, and its doc comments are what a model reads about it. The
//! schema of a tool call, the schema of a JSON reply, the prompt's list and the MCP listing are all made from that.

mod command;
mod command_time;
mod edit;
mod files;
mod python;
mod result;
mod sandbox_action;
mod schema;
mod shell;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::command::run_command;
pub(crate) use self::command_time::CommandTime;
#[cfg(any(test, feature = "fuzzing"))]
pub(super) use self::edit::Edit;
pub(crate) use self::python::Python;
pub(super) use self::python::list_variables;
pub(crate) use self::result::{ToolOutput, ToolResult};
pub(crate) use self::sandbox_action::SandboxAction;
pub(super) use self::schema::{action_schema, describe};
use crate::common::text;
use crate::common::units::RawQuantity;
use crate::model::ToolSpec;

/// The arguments of a call to a tool.
pub(crate) trait Tool: DeserializeOwned + JsonSchema + 'static {
    const NAME: &'static str;
    const IS_READ_ONLY: bool = false;
}

/// The tools that one agent is offered. A call to any of them is read as an `A`, which its owner matches on.
pub(crate) struct ToolSet<A> {
    specs: Vec<ToolSpec>,
    /// For each of `specs`, the function that reads a call's arguments.
    readers: Vec<Reader<A>>,
    /// The limits on a command's time, which the tools' descriptions state.
    time: CommandTime,
}

type Reader<A> = Box<dyn Fn(&Value) -> serde_json::Result<A> + Send + Sync>;

impl<A: 'static> ToolSet<A> {
    pub fn new(time: CommandTime) -> Self {
        Self { specs: Vec::new(), readers: Vec::new(), time }
    }

    /// Adds the tool `T`. `wrap` turns the arguments of a call to it into an `A`.
    pub fn with<T: Tool>(mut self, wrap: impl Fn(T) -> A + Send + Sync + 'static) -> Self {
        let (description, parameters) = schema::of::<T>(self.time);
        self.specs.push(ToolSpec { name: T::NAME, description, parameters, is_read_only: T::IS_READ_ONLY });
        self.readers.push(Box::new(move |arguments| T::deserialize(arguments).map(&wrap)));
        self
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// The tools, each with the fields of `S` as further arguments.
    pub fn specs_with<S: JsonSchema>(&self) -> Vec<ToolSpec> {
        let (_, shared) = schema::of::<S>(self.time);
        let mut specs = self.specs.clone();
        for spec in &mut specs {
            for (name, field) in shared["properties"].as_object().into_iter().flatten() {
                if spec.parameters["properties"].get(name).is_none() {
                    spec.parameters["properties"][name] = field.clone();
                }
            }
        }
        specs
    }

    pub fn find(&self, name: &str) -> Option<&ToolSpec> {
        self.specs.iter().find(|spec| spec.name == name)
    }

    /// Reads a call, or says what is wrong with it.
    pub fn read(&self, name: &str, arguments: &Value) -> Result<A, String> {
        let Some(index) = self.specs.iter().position(|spec| spec.name == name) else {
            let names = Vec::from_iter(self.specs.iter().map(|spec| spec.name));
            return Err(format!("there is no tool `{}`; use {}", text::one_line(name, 60), names.join(", ")));
        };
        self.readers[index](arguments).map_err(|error| text::one_line(&format!("wrong arguments: {error}"), 200))
    }
}

/// Scores /workspace as it is, and gives the scorer's feedback. You need not test it first.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Submit {
    /// What changed, in a line.
    pub note: Option<String>,
}

impl Tool for Submit {
    const NAME: &'static str = "submit";
}

/// Brings back files of a submission. Without `paths`, it replaces all of /workspace, notes included.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Restore {
    /// `best`, or the number of one of your submissions.
    #[schemars(with = "String")]
    pub to: RawQuantity,
    pub paths: Option<Vec<String>>,
}

impl Tool for Restore {
    const NAME: &'static str = "restore";
}

/// Sends a command to the task's environment, and gives its answer.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Act {
    pub command: String,
}

impl Tool for Act {
    const NAME: &'static str = "act";
}

/// Runs actions that are listed under "Actions that failed or did not run", so that you need not write them again.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Retry {
    /// Their numbers. The default is all that did not run.
    pub numbers: Option<Vec<usize>>,
}

impl Tool for Retry {
    const NAME: &'static str = "retry";
}

/// Changes your state record. Call it in the same reply as your actions.
#[derive(Deserialize, JsonSchema)]
pub(super) struct UpdateState {
    /// The fields that change, or a list of operations.
    #[schemars(with = "PatchShape")]
    pub state_patch: Value,
}

impl Tool for UpdateState {
    const NAME: &'static str = "update_state";
}

/// The schema of a patch, which is an object to merge or a list of operations.
pub(super) struct PatchShape;

impl PatchShape {
    pub fn schema() -> Value {
        serde_json::json!({"anyOf": [{"type": "object"}, {"type": "array", "items": {"type": "object"}}]})
    }
}

impl JsonSchema for PatchShape {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "PatchShape".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Self::schema().try_into().expect("an object is a schema")
    }
}

/// The argument that every action of a model's reply may have.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Sequencing {
    pub continue_on_error: Option<bool>,
}
