//! Methods for a caller that runs a live sandbox's requests itself, as the MCP server does to add a task's files and
//! its own messages.

use std::sync::Arc;

use super::snapshot::LazyInterpreter;
use super::{LiveSandbox, SHELL_MOUNT};
use crate::common::Result;
use crate::executor::{Execution, FileState, Request};
use crate::sandbox::Limits;
use crate::store::TreeId;

impl LiveSandbox {
    pub(crate) fn set_limits(&mut self, limits: Limits) {
        Arc::make_mut(&mut self.settings).limits = limits;
    }

    /// Continues from the `/tmp` and the times that earlier requests have left.
    pub(crate) fn set_tmp_and_times(&mut self, tmp: Option<TreeId>, times: Option<TreeId>) {
        self.tmp = tmp.unwrap_or(self.tmp);
        self.times = times;
    }

    /// A request with all that the next call sees, and no command. Only read-only mounts may be added to it.
    pub(crate) fn base_request(&self) -> Request {
        self.request([""; 0])
    }

    /// Stores the interpreter, if there is one, and returns the id that [`Request::python_call`] takes.
    pub(crate) fn stored_interpreter(&self) -> Result<Option<TreeId>> {
        self.interpreter.as_ref().map(|lazy| lazy.store(&self.executor)).transpose()
    }

    /// Continues from the result of a request that was made from [`base_request`](Self::base_request). There is no
    /// `execution` if files were only written.
    pub(crate) fn take_over(&mut self, kept: &FileState, execution: Option<&Execution>) {
        let Some(execution) = execution else {
            self.keep_files(kept.clone());
            return;
        };
        if let Some(shell) = execution.mounts.get(SHELL_MOUNT) {
            self.shell = *shell;
        }
        if let Some(interpreter) = execution.interpreter {
            self.interpreter = Some(LazyInterpreter::stored(interpreter));
        }
        self.continue_from(execution.clone());
    }
}
