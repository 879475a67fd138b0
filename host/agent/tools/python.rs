//! The `python` tool, and the list of what its interpreter holds.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{CommandTime, Tool, ToolResult, run_command};
use crate::common::units::{Fuel, RawQuantity};
use crate::common::{Result, text};
use crate::executor::{Execute, Request};
use crate::store::TreeId;

const MAX_LIST_CHARS: usize = 2000;
const TIME_TO_LIST: Fuel = Fuel(Fuel::PER_SECOND);

/// Runs Python code, and prints a last expression. Variables and imports last between calls, so reload a module
/// that you have edited.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Python {
    // Models that have just used `shell` write its argument's name.
    #[serde(alias = "command")]
    code: String,
    /// As for `shell`.
    #[schemars(with = "Option<String>")]
    time: Option<RawQuantity>,
}

impl Tool for Python {
    const NAME: &'static str = "python";
}

impl Python {
    /// Runs the code in `interpreter`, or in a new one. `base_request` has the files, the limits and the seed.
    pub fn apply(
        self,
        executor: &dyn Execute,
        base_request: Request,
        interpreter: Option<TreeId>,
        time: CommandTime,
    ) -> Result<ToolResult> {
        run_command(executor, base_request.python_call(&self.code, interpreter), self.time, time)
    }
}

/// One line that names an interpreter's variables. The list is made in a fork, so the interpreter stays as it is.
pub(in crate::agent) fn list_variables(
    executor: &dyn Execute,
    base_request: Request,
    interpreter: TreeId,
) -> Result<String> {
    // The script gets a namespace of its own, since the agent's variables may hide builtins. A JSON string is also a
    // valid string in Python.
    let source = json!(include_str!("list_variables.py"));
    let code = format!("__import__('builtins').exec({source}, {{'__name__': 'list_variables'}})");
    let mut request = base_request.python_call(&code, Some(interpreter));
    request.keeps_changes = false;
    request.limits.time = TIME_TO_LIST;
    let listed = executor.execute(&request)?;
    if listed.exit_code != 0 {
        return Ok("they could not be listed".into());
    }
    Ok(text::one_line(&String::from_utf8_lossy(&listed.stdout), MAX_LIST_CHARS))
}
