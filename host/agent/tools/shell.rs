//! The `shell` tool, which runs one command line in a new shell.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CommandTime, Tool, ToolResult, run_command};
use crate::common::Result;
use crate::common::units::RawQuantity;
use crate::executor::{Execute, Request};
use crate::runtimes::command_line;

/// Runs a command line in the sandbox, starting in /workspace. Files and output survive a time-out.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Shell {
    command: String,
    /// The limit, such as 30s. The default is {time}, and the most is {longest_time}.
    #[schemars(with = "Option<String>")]
    time: Option<RawQuantity>,
}

impl Tool for Shell {
    const NAME: &'static str = "shell";
}

impl Shell {
    /// Runs the command line. `base_request` has the files, the limits and the seed, and no command.
    pub(super) fn apply(self, executor: &dyn Execute, base_request: Request, time: CommandTime) -> Result<ToolResult> {
        let request = Request { args: command_line(&self.command), ..base_request };
        run_command(executor, request, self.time, time)
    }
}
