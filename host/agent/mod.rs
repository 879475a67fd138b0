//! Takes one branch's turns. In a turn, a model gets a prompt, and replies with a patch to its state record and a list
//! of actions.
//!
//! # One turn
//!
//! Start at `Agent::take_turn` in `turn.rs`. A turn goes through these steps:
//!
//! 1. **The prompt.** `next_prompt` (`prompt.rs`) joins the system message (`instructions.rs`), any earlier turns that
//!    the context keeps, and the *view* of the branch as it is now (`view.rs`).
//! 2. **The call.** `call_model` (`model_call.rs`) reserves budget, sends the prompt, and tries again after a failure.
//!    It journals the reply as `Event::Replied`, which makes the reply the branch's *pending* one.
//! 3. **The reply.** `apply_reply` (`turn.rs`) has `reply::parse` read the pending reply as patches and actions.
//! 4. **The patch.** `carry_out` (`turn.rs`) applies the patches with `StateSchema::apply_patches` (`state_record.rs`).
//! 5. **The actions.** `run_actions` (`action.rs`) runs them in order until one fails. `tool_runner.rs` runs commands
//!    and edits in the sandbox, `submit.rs` scores the workspace, and `episode.rs` steps a task's environment. Their
//!    results become the *observation* (`observation.rs`), which the next prompt shows. `judge_progress`
//!    (`progress.rs`) decides whether the turn was wasted.
//! 6. **The journal.** `apply_pending_reply` (`turn.rs`) records the new snapshot, state record and observation as
//!    `Event::Acted`.
//!
//! An `Agent` keeps nothing about any branch. Each step reads the branch from the journal, and steps 3 to 5 work on a
//! copy. So all branches share one agent, and a replay only has to call `apply_reply` again.
//!
//! The tuner (`tuner/`) or an outside program (`briefing.rs`) can take the model's place in steps 1 and 2. An *object*
//! is a Python object that a user has supplied as the context or the environment.

mod action;
mod active_files;
mod auditor;
pub(crate) mod breaker;
mod briefing;
mod call_size;
mod capped_prompt;
mod consult;
mod context_object;
mod empty_start;
mod environment_object;
mod episode;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) mod fuzzing;
mod instructions;
mod model_call;
mod observation;
mod progress;
mod prompt;
mod prompt_cap;
mod reply;
mod state_record;
mod submit;
mod task_text;
mod token_count;
mod tool_runner;
mod tools;
mod tuner;
mod turn;
mod unfinished;
mod view;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use action::Action;
pub(crate) use call_size::CallSize;
use empty_start::EmptyStart;
pub(crate) use environment_object::start_object_episode;
use instructions::Instructions;
use model_call::ModelSetup;
pub(crate) use observation::MAX_OUTPUT_BYTES;
use parking_lot::Mutex;
pub(crate) use prompt::store_prompt;
use serde_json::Value;
use state_record::StateSchema;
pub(crate) use submit::{feedback, score_start};
pub(crate) use task_text::describe_task;
pub(crate) use token_count::count_message;
use tool_runner::ToolRunner;
pub(crate) use tool_runner::command_limits;
pub(crate) use tools::{
    CommandTime, Python, SandboxAction, Submit, Tool, ToolOutput, ToolResult, ToolSet, run_command,
};
use tuner::Tuner;
pub(crate) use view::MAX_HINT_CHARS;

use crate::common::{Cancel, Context, Object, Result, derive_seed};
use crate::journal::{Amount, Branch, ContextKind, Plan};
use crate::model::{Client, ToolSpec};
use crate::store::{Blob, Store};
use crate::task::{Audit, Task, TaskRunner};

/// Reserves an amount of the budget for a call with the given stored prompt, and journals the reservation.
///
/// Returns false if the call must not be made, as when it does not fit the budget. `search` supplies this function.
pub(crate) type Reserve<'a> = &'a dyn Fn(Amount, Option<Blob>) -> Result<bool>;

/// All that the branches of one run need to take their turns.
pub(crate) struct Agent<'a> {
    task_runner: TaskRunner<'a>,
    /// The plan's models, in its order. Without a model or a tuner, the agent can only act on journalled replies.
    models: Vec<ModelSetup>,
    tuner: Option<Tuner>,
    /// Set if the run starts without a solution.
    empty_start: Option<EmptyStart>,
    /// What a branch remembers between turns: a state record, earlier turns, or both.
    context_kind: ContextKind,
    /// The `--prompt-cap`, in tokens.
    prompt_cap: Option<u64>,
    context_object: Option<Object>,
    environment_object: Option<Object>,
    /// The client of the plan's `ask_model`, which answers an environment's questions.
    ask_client: Option<Client>,
    schema: StateSchema,
    /// The tools that are offered.
    tools: ToolSet<Action>,
    tool_runner: ToolRunner,
    /// Whether the replies are the tool calls of an outside program, which keeps its own conversation.
    serves_outside_program: bool,
    instructions_cache: Mutex<Vec<Arc<Instructions>>>,
    /// How a submission is scored again before it may become its branch's best.
    audit: Option<Audit>,
    /// Whether a model also reads the diff of a submission before it may become its branch's best.
    audits_diffs: bool,
    seed: u64,
    cancel: Cancel,
    /// How many actions in a row, of any branch, the machine has failed to run.
    machine_faults: AtomicU32,
}

/// Fails if the task's state schema cannot be used.
pub(crate) fn check_state_schema(task: &Task) -> Result<()> {
    StateSchema::of_task(task).map(drop)
}

/// How many knobs the task's starting solution marks for the tuner. Fails if a knob is written wrongly.
pub(crate) fn count_knobs(store: &Store, task: &Task) -> Result<usize> {
    Ok(Tuner::read(store, task, task.start)?.knobs().count())
}

impl<'a> Agent<'a> {
    /// `clients` has a client for each of the plan's models, or is empty for an agent that is to call no model.
    pub fn new(task_runner: TaskRunner<'a>, plan: &Plan, clients: Vec<Client>, cancel: Cancel) -> Result<Self> {
        let task = task_runner.task;
        let (tuner, schema) = if plan.is_tuner() {
            (Some(Tuner::new(task_runner.store, task, plan.start.snapshot)?), StateSchema::unchecked())
        } else {
            (None, StateSchema::of_task(task)?)
        };
        let tool_runner = ToolRunner::new(task_runner, plan)?;
        let serves_outside_program = plan.outside.is_some();
        let lacks_solution = plan.starts_empty && !task.has_environment();
        let empty_start = if lacks_solution { Some(EmptyStart::new(task_runner, plan.start.snapshot)?) } else { None };
        Ok(Self {
            task_runner,
            models: clients.into_iter().map(ModelSetup::new).collect(),
            tuner,
            empty_start,
            context_kind: plan.context,
            prompt_cap: plan.prompt_cap,
            context_object: None,
            environment_object: None,
            ask_client: None,
            schema,
            tools: action::tools_for(task, tool_runner.time, serves_outside_program, plan.offers_python),
            tool_runner,
            serves_outside_program,
            instructions_cache: Mutex::default(),
            audit: plan.audit,
            audits_diffs: plan.audits_diffs,
            seed: plan.seed,
            cancel,
            machine_faults: AtomicU32::new(0),
        })
    }

    /// Gives the agent the run's Python objects. Without them, it can still act on what is journalled.
    pub fn with_objects(self, context: Option<&Object>, environment: Option<&Object>) -> Self {
        Self { context_object: context.cloned(), environment_object: environment.cloned(), ..self }
    }

    pub fn with_ask_client(self, ask_client: Option<Client>) -> Self {
        Self { ask_client, ..self }
    }

    pub fn task_runner(&self) -> TaskRunner<'a> {
        self.task_runner
    }

    pub fn tools(&self) -> &[ToolSpec] {
        self.tools.specs()
    }

    /// The branch's state record. In a new context, or a kind of context that keeps none, it is the initial record.
    fn state_record_of(&self, branch: &Branch) -> Result<Value> {
        if !self.context_kind.has_state_record() {
            return Ok(self.schema.initial(&[]));
        }
        let Some(blob) = branch.context.state_record else {
            return Ok(self.schema.initial(&self.first_active_files(branch)?));
        };
        serde_json::from_slice(&self.task_runner.store.read_blob(blob)?).or_failed(|| "cannot read a state record")
    }

    /// The names of the files that a new context is shown.
    ///
    /// They include any that the agent has yet to create, so that it sees each file as soon as it has written it.
    fn first_active_files(&self, branch: &Branch) -> Result<Vec<String>> {
        let mut names = active_files::sources(self.task_runner, branch.workspace)?;
        if let Some(start) = &self.empty_start
            && start.instruction_for(branch).is_some()
        {
            names.retain(|name| !start.missing.contains(name));
            names.extend_from_slice(&start.missing);
        }
        Ok(names)
    }

    /// The seed of all that is random in the branch's current turn. A resumed run and a replay get the same seed.
    fn turn_seed(&self, branch: &Branch) -> u64 {
        let [round, index] = branch.id.seed_parts();
        let parts = [self.seed, round, index, branch.spent.turns];
        derive_seed(&[parts.map(u64::to_le_bytes).as_flattened()])
    }
}
