//! Runs the tools that read or change a snapshot.
//!
//! A *plain* snapshot has only files. A *live* snapshot also has a shell's state and a Python interpreter.

use serde_json::{Value, json};

use super::tools::{Bash, SnapshotAction};
use super::workbench::{CallResult, Files, Workbench};
use crate::agent::{MAX_OUTPUT_BYTES, SandboxAction, ToolResult, run_command};
use crate::common::units::Fuel;
use crate::common::{Result, text};
use crate::executor::{Execution, Executor, Mount, Request, TMP};
use crate::journal::TurnRules;
use crate::live::LiveSandbox;
use crate::task::{CASES_PATH, DATA_PATH, Task};

impl Workbench<'_> {
    /// Runs a call on the files `before`. `seed` is the seed that the call names, if any.
    ///
    /// A snapshot stays plain until a call needs it to be live, so that equal files have equal ids.
    pub(super) fn apply(
        &self,
        action: SnapshotAction,
        executor: &Executor,
        before: Files,
        seed: Option<u64>,
    ) -> Result<CallResult> {
        let is_live = self.store.is_live(before.snapshot)?;
        let (after, result) = match action {
            SnapshotAction::Plain(action) if !is_live => self.apply_plain(action, executor, before, seed)?,
            action => {
                let mut sandbox = self.open_live(executor, before, is_live)?;
                if let Some(seed) = seed {
                    sandbox.set_seed(seed);
                }
                let result = self.apply_live(action, executor, &sandbox)?;
                let mut after = before;
                if let Some(kept) = &result.files {
                    sandbox.take_over(kept, result.execution.as_ref());
                    after = Files { snapshot: sandbox.snapshot()?, times: None, tmp: None };
                }
                (after, result)
            }
        };
        Ok(CallResult { files: after, output: result.output, data: result.execution.map_or(json!({}), fields_of) })
    }

    /// Runs a call on a plain snapshot. Also returns the files after the call.
    fn apply_plain(
        &self,
        action: SandboxAction,
        executor: &Executor,
        before: Files,
        seed: Option<u64>,
    ) -> Result<(Files, ToolResult)> {
        let request = Request::new(before.snapshot, [""; 0])
            .times(before.times)
            .seed(seed.unwrap_or(self.seed))
            .mount(TMP, before.tmp.map(Mount::Writable))
            .packages(&self.packages);
        let request = self.with_task_files(Request { limits: self.limits, ..request })?;
        let result = action.apply(self.store, executor, request, self.time, TurnRules::CURRENT)?;
        let after = match &result.files {
            // The request's only writable mount is /tmp, if it has any.
            Some(kept) => Files { snapshot: kept.workspace, times: kept.times, tmp: kept.mounts.first().copied() },
            None => before,
        };
        Ok((after, result))
    }

    /// Opens a snapshot as a live sandbox, with the server's limits and any packages, whatever the snapshot was made
    /// with.
    fn open_live(&self, executor: &Executor, files: Files, is_live: bool) -> Result<LiveSandbox> {
        let mut sandbox = LiveSandbox::open(executor, files.snapshot)?;
        if !is_live {
            sandbox.set_tmp_and_times(files.tmp, files.times);
            sandbox.set_seed(self.seed);
        }
        sandbox.set_limits(self.limits);
        if let Some(packages) = &self.packages {
            sandbox.set_packages(packages);
        }
        Ok(sandbox)
    }

    fn apply_live(&self, action: SnapshotAction, executor: &Executor, sandbox: &LiveSandbox) -> Result<ToolResult> {
        let request = self.with_task_files(sandbox.base_request())?;
        match action {
            SnapshotAction::Plain(action) => action.apply(self.store, executor, request, self.time, TurnRules::CURRENT),
            SnapshotAction::Python(python) => python.apply(executor, request, sandbox.stored_interpreter()?, self.time),
            SnapshotAction::Bash(Bash { command, time }) => {
                run_command(executor, sandbox.in_shell(request, &command), time, self.time)
            }
        }
    }

    fn with_task_files(&self, request: Request) -> Result<Request> {
        let inputs = match self.task {
            Some(task) => Some(task.open_inputs(self.store)?),
            None => None,
        };
        Ok(request
            .mount(DATA_PATH, self.task.and_then(Task::data_mount))
            .mount(CASES_PATH, inputs.map(Mount::ReadOnly)))
    }
}

/// An execution as the JSON fields of an answer.
fn fields_of(execution: Execution) -> Value {
    let [stdout, stderr] = [execution.stdout, execution.stderr].map(|bytes| text::excerpt(&bytes, MAX_OUTPUT_BYTES));
    json!({
        "exit_code": execution.exit_code,
        "outcome": execution.outcome,
        "stdout": stdout,
        "stderr": stderr,
        "notice": execution.notice,
        "seconds": Fuel(execution.fuel).seconds(),
    })
}
