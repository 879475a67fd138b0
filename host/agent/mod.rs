//! One branch's turns: a prompt, a reply, a patch to the state record, and actions.

mod action;
mod active_files;
mod auditor;
pub(crate) mod breaker;
mod briefing;
mod call_size;
mod calls;
mod capped_memory;
mod consult;
mod context_object;
mod empty_start;
mod environment_object;
mod episode;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) mod fuzzing;
mod held;
mod instructions;
mod memory;
mod observation;
mod prompt_cap;
mod reply;
mod state_record;
mod submit;
mod task_text;
mod token_count;
mod toolbox;
mod tools;
mod tuner;
mod turn;
mod view;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use action::Action;
pub(crate) use call_size::CallSize;
pub(crate) use calls::store_prompt;
use empty_start::EmptyStart;
pub(crate) use environment_object::start_of_object;
use instructions::Instructions;
pub(crate) use observation::MAX_OUTPUT_BYTES;
use parking_lot::{FairMutex, Mutex};
use serde_json::Value;
use state_record::StateSchema;
pub(crate) use submit::{assess_start, feedback};
pub(crate) use task_text::describe_task;
pub(crate) use token_count::count_message;
use toolbox::Toolbox;
pub(crate) use toolbox::command_limits;
pub(crate) use tools::{Applied, CommandTime, FileAction, Python, Submit, Tool, ToolOutput, ToolSet, run_command};
use tuner::Tuner;
pub(crate) use view::MAX_ADVICE_CHARS;

use crate::common::{Cancel, Context, Object, Result, derive_seed};
use crate::journal::{Amount, Branch, BranchId, ContextKind, Event, Journal, Plan, Rejection, Rules, Turn};
use crate::model::{Client, Ending, ToolSpec, Usage};
use crate::store::{Blob, Store};
use crate::task::{Audit, Scoring, Task};

/// Journals that a call with this prompt may use this much, or says that it does not fit the budget.
pub(crate) type Reserve<'a> = &'a dyn Fn(Amount, Option<Blob>) -> Result<bool>;

pub(crate) struct Agent<'a> {
    scoring: Scoring<'a>,
    /// In the order of the plan's models. An agent without them can only act on replies that are journalled.
    models: Vec<ModelSetup>,
    tuner: Option<Tuner>,
    empty_start: Option<EmptyStart>,
    context: ContextKind,
    prompt_cap: Option<u64>,
    context_object: Option<Object>,
    environment_object: Option<Object>,
    /// Of the plan's `ask_model`.
    ask_client: Option<Client>,
    schema: StateSchema,
    toolbox: Toolbox,
    tools: ToolSet<Action>,
    /// Its replies are the tool calls of an outside program.
    keeps_conversation: bool,
    written_instructions: Mutex<Vec<Arc<Instructions>>>,
    audit: Option<Audit>,
    audits_diffs: bool,
    seed: u64,
    cancel: Cancel,
    /// How many actions in a row, of any branch, the machine has failed to run.
    machine_faults: AtomicU32,
}

struct ModelSetup {
    client: Client,
    /// Held by the one branch that may call a model which has not yet given a useful reply.
    lead: FairMutex<()>,
}

/// Fails if the task's state schema cannot be used. Otherwise, counts its knobs, or says what is wrong with one.
pub(crate) fn check(store: &Store, task: &Task) -> Result<Result<usize>> {
    StateSchema::of_task(task).map(|_| Tuner::read(store, task, task.start).map(|tuner| tuner.knobs().count()))
}

impl<'a> Agent<'a> {
    /// `clients` are those of the plan's models, or none for an agent that is to call no model.
    pub fn new(scoring: Scoring<'a>, plan: &Plan, clients: Vec<Client>, cancel: Cancel) -> Result<Self> {
        let (tuner, schema) = if plan.is_tuner() {
            (Some(Tuner::new(scoring.store, scoring.task, plan.start.snapshot)?), StateSchema::unchecked())
        } else {
            (None, StateSchema::of_task(scoring.task)?)
        };
        let (toolbox, keeps_conversation) = (Toolbox::new(scoring, plan)?, plan.outside.is_some());
        let lacks_solution = plan.starts_empty && !scoring.task.has_environment();
        Ok(Self {
            empty_start: lacks_solution.then(|| EmptyStart::new(scoring, plan.start.snapshot)).transpose()?,
            scoring,
            models: clients.into_iter().map(|client| ModelSetup { client, lead: FairMutex::default() }).collect(),
            tuner,
            context: plan.context,
            prompt_cap: plan.prompt_cap,
            context_object: None,
            environment_object: None,
            ask_client: None,
            schema,
            tools: action::tools_for(scoring.task, toolbox.time, keeps_conversation, plan.offers_python),
            toolbox,
            keeps_conversation,
            written_instructions: Mutex::default(),
            audit: plan.audit,
            audits_diffs: plan.audits_diffs,
            seed: plan.seed,
            cancel,
            machine_faults: 0.into(),
        })
    }

    /// Without its objects, an agent can still act on what is journalled.
    pub fn with_objects(self, context: Option<&Object>, environment: Option<&Object>) -> Self {
        Self { context_object: context.cloned(), environment_object: environment.cloned(), ..self }
    }

    pub fn with_ask_client(self, ask_client: Option<Client>) -> Self {
        Self { ask_client, ..self }
    }

    /// Returns false if the branch can take no more turns for now.
    pub fn take_turn(&self, journal: &Journal<'_>, id: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        // A reply is journalled before it is acted on, so a resumed run never pays for it twice.
        let has_reply = || journal.state().branch(id).pending.is_some();
        // The lead is held until the reply has been acted on, since only that shows whether it was of use.
        let _lead = match &self.tuner {
            _ if has_reply() => None,
            Some(tuner) => {
                if !reserve(call_size::ONE_TURN, None)? {
                    return Ok(false);
                }
                self.ask_tuner(tuner, journal, id)?;
                None
            }
            None => {
                let place = journal.state().model_place(id);
                let Some(lead) = self.ask(&self.models[place], journal, id, reserve)? else { return Ok(false) };
                lead
            }
        };
        if has_reply() {
            self.act_on_pending(journal, id)?;
        }
        Ok(true)
    }

    fn ask_tuner(&self, tuner: &Tuner, journal: &Journal<'_>, id: BranchId) -> Result<()> {
        let branch = journal.state().branch(id).clone();
        let reply = tuner.reply(self.scoring, &branch, &self.state_of(&branch)?, self.turn_seed(&branch))?;
        journal.record(free_reply(id, self.scoring.store.put_blob(reply.as_bytes())?))
    }

    pub fn act_on_pending(&self, journal: &Journal<'_>, id: BranchId) -> Result<Turn> {
        let branch = journal.state().branch(id).clone();
        let turn = self.act(branch, Some(journal))?;
        journal.record(Event::Acted { branch: id, turn: Box::new(turn.clone()) }).map(|()| turn)
    }

    pub fn scoring(&self) -> Scoring<'a> {
        self.scoring
    }

    pub fn tools(&self) -> &[ToolSpec] {
        self.tools.specs()
    }

    fn state_of(&self, branch: &Branch) -> Result<Value> {
        let store = self.scoring.store;
        match branch.context.state {
            _ if !self.context.has_state() => Ok(self.schema.initial(&[])),
            Some(blob) => serde_json::from_slice(&store.read_blob(blob)?).or_failed(|| "cannot read a state record"),
            None => Ok(self.schema.initial(&self.first_active_files(branch)?)),
        }
    }

    /// The files that the agent has yet to create are among them, so that it sees each as soon as it has written it.
    fn first_active_files(&self, branch: &Branch) -> Result<Vec<String>> {
        let mut names = active_files::sources(self.scoring, branch.workspace)?;
        if let Some(start) = self.empty_start.as_ref().filter(|start| start.instruction_for(branch).is_some()) {
            names.retain(|name| !start.missing.contains(name));
            names.extend_from_slice(&start.missing);
        }
        Ok(names)
    }

    fn turn_seed(&self, branch: &Branch) -> u64 {
        let [round, place] = branch.id.seed_parts();
        let parts = [self.seed, round, place, branch.spent.turns];
        derive_seed(&[parts.map(u64::to_le_bytes).as_flattened()])
    }
}

/// The event for a reply that no model was paid for here.
fn free_reply(branch: BranchId, text: Blob) -> Event {
    let (ending, usage) = (Ending::Complete, Usage::default());
    Event::Replied { branch, text, ending, usage, reported_cost: None, rules: Rules::CURRENT, capped: None }
}

/// A reply that changes nothing, and what the model is told about it.
#[derive(Debug)]
struct Rejected {
    kind: Rejection,
    reason: String,
}
