//! The tools that only `forkflush mcp` has. Their doc comments are what a client reads.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::{CommandTime, Python, SandboxAction, Submit, Tool, ToolSet};
use crate::common::units::RawQuantity;

/// A call to one of the server's tools.
pub(super) enum Action {
    Snapshot(SnapshotAction),
    Fork,
    Checkout,
    Diff(Diff),
    Submit,
    Task,
}

/// A call to a tool that reads or changes a snapshot.
pub(super) enum SnapshotAction {
    /// A call that also works on a plain snapshot, which has only files. The other calls need a live one.
    Plain(SandboxAction),
    Python(Python),
    Bash(Bash),
}

/// The server's tools. `submit` and `task` are offered only with a task.
pub(super) fn offered(time: CommandTime, has_task: bool) -> ToolSet<Action> {
    let wrap = |action| Action::Snapshot(SnapshotAction::Plain(action));
    let tools = SandboxAction::offer(ToolSet::new(time), wrap, true)
        .with(|call| Action::Snapshot(SnapshotAction::Python(call)))
        .with(|call| Action::Snapshot(SnapshotAction::Bash(call)))
        .with(|_: Fork| Action::Fork)
        .with(|_: Checkout| Action::Checkout)
        .with(Action::Diff);
    if has_task { tools.with(|_: Submit| Action::Submit).with(|_: Statement| Action::Task) } else { tools }
}

/// The arguments that every call may have.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Target {
    /// The id of the files to work on. The default is the current ones.
    pub snapshot: Option<String>,
    /// The seed of the random bytes of a command or of `submit`. The same seed repeats a result.
    pub seed: Option<u64>,
}

/// As `shell`, but the directory, variables and functions last from one call of this tool to the next.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Bash {
    pub command: String,
    /// As for `shell`.
    #[schemars(with = "Option<String>")]
    pub time: Option<RawQuantity>,
}

impl Tool for Bash {
    const NAME: &'static str = "bash";
}

/// Gives the id of the files and variables as they are, at no cost. Pass it as `snapshot` to any number of calls to try
/// things side by side, or to `checkout` to come back.
#[derive(Deserialize, JsonSchema)]
struct Fork {}

impl Tool for Fork {
    const NAME: &'static str = "fork";
    const IS_READ_ONLY: bool = true;
}

/// Makes `snapshot` the current one. Without it, goes back to the files at the start.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Checkout {}

impl Tool for Checkout {
    const NAME: &'static str = "checkout";
}

/// Shows, as a patch, what changed between `from` and the snapshot.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Diff {
    /// A snapshot's id. The default is the files at the start.
    pub from: Option<String>,
}

impl Tool for Diff {
    const NAME: &'static str = "diff";
    const IS_READ_ONLY: bool = true;
}

/// Gives the task's statement, and how solutions are scored. Read it first.
#[derive(Deserialize, JsonSchema)]
struct Statement {}

impl Tool for Statement {
    const NAME: &'static str = "task";
    const IS_READ_ONLY: bool = true;
}
