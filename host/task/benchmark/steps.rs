//! Runs a project's commands, each in an execution of its own.

use std::fmt::{self, Display};

use super::output;
use crate::common::Error;
use crate::executor::{Execution, Mount, Request, TMP};
use crate::runtimes::command_line;
use crate::sandbox::{Limits, Outcome};
use crate::store::TreeId;
use crate::task::error::SubmissionError;
use crate::task::runner::failure_of;
use crate::task::{Benchmark, TaskRunner};

/// One of the commands that scoring runs. A task with cases has only `Build` and `Run`.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Step {
    Build,
    Test,
    Setup,
    #[value(alias = "bench")]
    Run,
}

impl Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Build => "build",
            Self::Test => "test",
            Self::Setup => "setup",
            Self::Run => "run",
        })
    }
}

/// The files that a step starts from, which are those that the step before it left.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub files: TreeId,
    pub tmp: TreeId,
    /// The files' modification times, so that `make` does not repeat an earlier step's work.
    times: Option<TreeId>,
    /// The fuel used by the step that left these files.
    pub fuel: u64,
    /// The seed of the steps that follow. It is 0 unless an audit or the user asks for another.
    seed: u64,
}

/// Why a project's steps give no score.
#[derive(Debug, thiserror::Error)]
pub(super) enum StepError {
    /// The submission breaks a rule.
    #[error("{0}")]
    Invalid(String),
    /// One of the project's commands has failed.
    #[error("{0}")]
    Failed(StepFailure),
    /// The work could not be done, which says nothing about the submission.
    #[error(transparent)]
    Host(#[from] Error),
}

#[derive(Debug)]
pub(super) struct StepFailure {
    pub step: Step,
    pub outcome: Outcome,
    pub exit_code: i32,
    command: String,
    cause: String,
    output: String,
}

impl From<StepError> for SubmissionError {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Invalid(problem) => Self::Invalid(problem),
            StepError::Failed(failure) => Self::Invalid(failure.to_string()),
            StepError::Host(error) => Self::Host(error),
        }
    }
}

impl Display for StepFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = match self.step {
            Step::Build | Step::Setup => "the build",
            Step::Test => "the tests",
            Step::Run => "the benchmark",
        };
        write!(formatter, "{subject}, `{}`, failed: {}\n{}", self.command, self.cause, self.output)
    }
}

impl Stage {
    pub fn after(execution: &Execution) -> Self {
        Self {
            files: execution.snapshot,
            tmp: execution.mounts[0],
            times: execution.times,
            fuel: execution.fuel,
            seed: 0,
        }
    }

    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl StepFailure {
    pub fn lacks_python_module(&self) -> bool {
        self.output.contains("No module named")
    }
}

impl Benchmark {
    /// Adds the environment variables that the project's commands have to a request.
    pub fn with_variables(&self, request: Request) -> Request {
        // Any variable of Python's selects the whole interpreter. Otherwise a patch could gain time just by making a
        // script plain.
        let request = request.env("PYTHONHASHSEED", "0");
        match &self.python_path {
            Some(path) => request.env("PYTHONPATH", path),
            None => request,
        }
    }

    pub(in crate::task) fn command(&self, step: Step) -> Option<&str> {
        match step {
            Step::Build => self.build.as_deref(),
            Step::Test => Some(&self.test),
            Step::Setup => self.setup.as_deref(),
            Step::Run => Some(&self.run),
        }
    }
}

impl TaskRunner<'_> {
    pub(super) fn first_stage(&self, files: TreeId) -> Stage {
        Stage { files, tmp: self.task.empty, times: None, fuel: 0, seed: 0 }
    }

    /// Runs `Build` or `Setup`, and returns the files that it leaves. A project may lack either step.
    pub(super) fn run_build_step(&self, benchmark: &Benchmark, step: Step, stage: Stage) -> Result<Stage, StepError> {
        if benchmark.command(step).is_none() {
            return Ok(Stage { fuel: 0, ..stage });
        }
        Ok(Stage::after(&self.run_step(benchmark, step, stage)?).with_seed(stage.seed))
    }

    /// Runs one step, and fails unless its command exits with code 0.
    pub(super) fn run_step(&self, benchmark: &Benchmark, step: Step, stage: Stage) -> Result<Execution, StepError> {
        let execution = self.executor.execute(&self.step_request(benchmark, step, stage))?;
        let Some(cause) = failure_of(&execution) else { return Ok(execution) };
        Err(StepError::Failed(StepFailure {
            step,
            outcome: execution.outcome,
            exit_code: execution.exit_code,
            command: benchmark.command(step).unwrap_or("true").into(),
            cause,
            output: output::excerpt_of(&execution),
        }))
    }

    pub(super) fn step_request(&self, benchmark: &Benchmark, step: Step, stage: Stage) -> Request {
        let command = benchmark.command(step).unwrap_or("true");
        let time = match step {
            Step::Build | Step::Setup => benchmark.build_time,
            Step::Test => benchmark.test_time,
            Step::Run => self.task.limits.time,
        };
        let request = benchmark
            .with_variables(Request::new(stage.files, command_line(command)))
            .mount(TMP, Mount::Writable(stage.tmp))
            .packages(&self.task.packages)
            .seed(stage.seed)
            .times(stage.times);
        Request { limits: Limits { time, ..self.task.limits }, ..request }
    }
}
