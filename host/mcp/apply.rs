//! The tools that read or change a snapshot, be it one of files alone or a live one.

use serde_json::{Value, json};

use super::tools::{Bash, SandboxAction};
use super::workbench::{Done, Files, Workbench};
use crate::agent::{Applied, MAX_OUTPUT_BYTES, run_command};
use crate::common::units::Fuel;
use crate::common::{Result, text};
use crate::executor::{Execution, Executor, Mount, Request, TMP};
use crate::journal::Rules;
use crate::live::LiveSandbox;
use crate::task::{CASES_PATH, DATA_PATH, Task};

impl Workbench<'_> {
    /// A snapshot stays one of files alone until a call needs more, so that equal files have equal ids.
    pub(super) fn apply(
        &self,
        action: SandboxAction,
        executor: &Executor,
        before: Files,
        seed: Option<u64>,
    ) -> Result<Done> {
        let is_live = self.store.is_live(before.snapshot)?;
        let (after, applied) = match action {
            SandboxAction::File(action) if !is_live => {
                let setting = Request::new(before.snapshot, [""; 0])
                    .times(before.times)
                    .seed(seed.unwrap_or(self.seed))
                    .mount(TMP, before.tmp.map(Mount::Writable))
                    .packages(&self.packages);
                let setting = self.with_task_files(Request { limits: self.limits, ..setting })?;
                let applied = action.apply(self.store, executor, setting, self.time, Rules::CURRENT)?;
                let after = match &applied.files {
                    Some(kept) => {
                        Files { snapshot: kept.workspace, times: kept.times, tmp: kept.mounts.first().copied() }
                    }
                    None => before,
                };
                (after, applied)
            }
            action => {
                let mut sandbox = self.open_live(executor, before, is_live)?;
                if let Some(seed) = seed {
                    sandbox.set_seed(seed);
                }
                let applied = self.apply_live(action, executor, &sandbox)?;
                let mut after = before;
                if let Some(kept) = &applied.files {
                    sandbox.take_over(kept, applied.execution.as_ref());
                    after = Files { snapshot: sandbox.snapshot()?, times: None, tmp: None };
                }
                (after, applied)
            }
        };
        Ok((after, applied.output, applied.execution.map_or(json!({}), fields_of)))
    }

    /// The server's limits hold, whatever a live snapshot was made with. So do its packages, if it has any.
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

    fn apply_live(&self, action: SandboxAction, executor: &Executor, sandbox: &LiveSandbox) -> Result<Applied> {
        let setting = self.with_task_files(sandbox.setting())?;
        match action {
            SandboxAction::File(action) => action.apply(self.store, executor, setting, self.time, Rules::CURRENT),
            SandboxAction::Python(python) => python.apply(executor, setting, sandbox.stored_interpreter()?, self.time),
            SandboxAction::Bash(Bash { command, time }) => {
                run_command(executor, sandbox.in_shell(setting, &command), time, self.time)
            }
        }
    }

    fn with_task_files(&self, request: Request) -> Result<Request> {
        let inputs = self.task.map(|task| task.open_inputs(self.store)).transpose()?;
        Ok(request
            .mount(DATA_PATH, self.task.and_then(Task::data_mount))
            .mount(CASES_PATH, inputs.map(Mount::ReadOnly)))
    }
}

fn fields_of(ran: Execution) -> Value {
    let [stdout, stderr] = [ran.stdout, ran.stderr].map(|bytes| text::excerpt(&bytes, MAX_OUTPUT_BYTES));
    json!({
        "exit_code": ran.exit_code,
        "outcome": ran.outcome,
        "stdout": stdout,
        "stderr": stderr,
        "notice": ran.notice,
        "seconds": Fuel(ran.fuel).seconds(),
    })
}
