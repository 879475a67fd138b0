//! For a caller that runs the requests itself, as the MCP server does to add a task's files and its own words.

use std::sync::Arc;

use super::LiveSandbox;
use super::snapshot::LazyInterpreter;
use crate::common::Result;
use crate::executor::{Execution, Kept, Request};
use crate::sandbox::Limits;
use crate::store::TreeId;

impl LiveSandbox {
    pub(crate) fn set_limits(&mut self, limits: Limits) {
        Arc::make_mut(&mut self.settings).limits = limits;
    }

    /// Goes on from what earlier requests have left beside the workspace.
    pub(crate) fn set_tmp_and_times(&mut self, tmp: Option<TreeId>, times: Option<TreeId>) {
        self.tmp = tmp.unwrap_or(self.tmp);
        self.times = times;
    }

    /// A request with all that the next call sees, and no command. Only read-only mounts may be added to it.
    pub(crate) fn setting(&self) -> Request {
        self.request([""; 0])
    }

    /// What [`Request::python_call`] takes.
    pub(crate) fn stored_interpreter(&self) -> Result<Option<TreeId>> {
        self.interpreter.as_ref().map(|lazy| lazy.store(&self.executor)).transpose()
    }

    /// Goes on from what came of a setting. There is no execution if only its files were written.
    pub(crate) fn take_over(&mut self, kept: &Kept, execution: Option<&Execution>) {
        let Some(execution) = execution else {
            self.keep_files(kept.clone());
            return;
        };
        if let Some(shell) = execution.mounts.get(2) {
            self.shell = *shell;
        }
        if let Some(interpreter) = execution.interpreter {
            self.interpreter = Some(LazyInterpreter::stored(interpreter));
        }
        self.go_on_from(execution.clone());
    }
}
