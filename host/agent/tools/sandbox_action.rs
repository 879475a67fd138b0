//! [`SandboxAction`]: a call to one of the tools that need only a sandbox and its files.
//!
//! These tools know nothing of tasks or branches, so the MCP server offers them too.

use super::edit::Edit;
use super::files::{self, Read, Write};
use super::shell::Shell;
use super::{CommandTime, ToolOutput, ToolResult, ToolSet};
use crate::common::{Error, ErrorKind, Result};
use crate::executor::{Execute, Request, Workspace};
use crate::journal::TurnRules;
use crate::store::Store;

/// A call to `shell`, `read`, `write` or `edit`. A call to `python` is not among them, since it also needs an
/// interpreter.
pub(crate) enum SandboxAction {
    Shell(Shell),
    Read(Read),
    Write(Write),
    Edit(Edit),
}

impl SandboxAction {
    /// Adds these tools to a set. An agent that is shown its active files needs no `read`.
    pub fn offer<A: 'static>(tools: ToolSet<A>, wrap: fn(Self) -> A, offers_read: bool) -> ToolSet<A> {
        let mut tools = tools.with(move |shell| wrap(Self::Shell(shell)));
        if offers_read {
            tools = tools.with(move |read| wrap(Self::Read(read)));
        }
        tools.with(move |write| wrap(Self::Write(write))).with(move |edit| wrap(Self::Edit(edit)))
    }

    /// Runs the call. `base_request` has the files, the limits and the seed, and no command. The output is not cut.
    pub fn apply(
        self,
        store: &Store,
        executor: &dyn Execute,
        base_request: Request,
        time: CommandTime,
        rules: TurnRules,
    ) -> Result<ToolResult> {
        let open_files = || Workspace::for_request(store, &base_request);
        match self {
            Self::Shell(shell) => shell.apply(executor, base_request, time),
            Self::Read(Read { path, line, lines }) => {
                report_mistake(files::read(open_files()?, &path, line.unwrap_or(1).max(1), lines))
            }
            Self::Write(Write { path, .. }) if path.starts_with("/tmp/") && !base_request.mounts_tmp() => {
                let problem = "/tmp is emptied after this action, so the file would be lost at once.";
                report_mistake(Err(Error::invalid(problem)))
            }
            Self::Write(Write { path, content }) => report_mistake(files::write(open_files()?, &path, &content)),
            Self::Edit(edit) => report_mistake(files::edit(open_files()?, &edit, rules)),
        }
    }
}

/// Turns an error about a wrong path or argument into a failed call. The model can correct such a mistake, so it must
/// not stop the run.
fn report_mistake(result: Result<ToolResult>) -> Result<ToolResult> {
    match result {
        Err(error) if error.kind() == ErrorKind::Invalid => {
            Ok(ToolResult::unchanged(ToolOutput::failure(error.to_string())))
        }
        result => result,
    }
}
