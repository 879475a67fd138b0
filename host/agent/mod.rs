//! One branch's turns: a prompt, a reply, a patch to the state record, and actions.

mod action;
mod briefing;
mod calls;
mod episode;
mod file_tools;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) mod fuzzing;
mod instructions;
mod memory;
mod observation;
mod reply;
mod state_record;
mod submit;
mod tools;
mod tuner;
mod view;

use std::sync::atomic::AtomicU32;

pub(crate) use action::ToolOutput;
pub(crate) use calls::{CallSize, store_prompt};
pub(crate) use file_tools::{FileAction, longest_command};
pub(crate) use instructions::describe_task;
use instructions::{Form, Instructions};
pub(crate) use observation::MAX_OUTPUT_BYTES;
use observation::Observation;
use serde_json::Value;
use state_record::StateSchema;
pub(crate) use submit::{assess_start, feedback};
use tools::Toolbox;
pub(crate) use tools::command_limits;
use tuner::Tuner;
pub(crate) use view::MAX_ADVICE_CHARS;

use crate::common::{Cancel, Context, Error, Result, derive_seed};
use crate::journal::{Amount, Branch, BranchId, ContextKind, Event, Journal, Rejection, Turn};
use crate::model::{Model, ModelSpec};
use crate::sandbox::Limits;
use crate::store::{Blob, Store, TreeId};
use crate::task::{Scoring, Task};

/// What makes the replies.
pub(crate) enum Mind {
    /// A round's branches take them in turn.
    Models(Vec<(ModelSpec, Box<dyn Model>)>),
    /// It turns the knobs of this starting solution.
    Tuner(TreeId),
    /// Models' replies that are in a journal already. Such an agent can only act.
    Journalled,
    /// The tool calls of a program that keeps its own conversation. Such an agent can only act, too.
    Outside,
}

#[derive(Clone, Copy)]
pub(crate) struct AgentOptions {
    pub context: ContextKind,
    /// Limits the agent's own commands.
    pub sandbox: Limits,
    pub seed: u64,
}

/// Journals that a call with this prompt may use this much, or says that it does not fit the budget.
pub(crate) type Reserve<'a> = &'a dyn Fn(Amount, Option<Blob>) -> Result<bool>;

pub(crate) struct Agent<'a> {
    scoring: Scoring<'a>,
    voices: Vec<Voice>,
    tuner: Option<Tuner>,
    context: ContextKind,
    schema: StateSchema,
    toolbox: Toolbox,
    pub tools: Vec<&'static str>,
    seed: u64,
    cancel: Cancel,
    /// How many actions in a row, of any branch, the machine has failed to run.
    machine_faults: AtomicU32,
}

/// A model, and how it is spoken to.
struct Voice {
    spec: ModelSpec,
    model: Box<dyn Model>,
    instructions: Instructions,
}

/// Fails if the task's state schema cannot be used. Otherwise, counts its knobs, or says what is wrong with one.
pub(crate) fn check(store: &Store, task: &Task) -> Result<Result<usize>> {
    StateSchema::of_task(task).map(|_| Tuner::read(store, task, task.start).map(|tuner| tuner.knobs().count()))
}

impl<'a> Agent<'a> {
    pub fn new(scoring: Scoring<'a>, mind: Mind, options: AgentOptions, cancel: Cancel) -> Result<Self> {
        let AgentOptions { context, sandbox, seed } = options;
        let mut tools = action::tools_of(scoring.task).to_vec();
        // It is shown no active files.
        tools.extend((matches!(mind, Mind::Outside) && scoring.task.offers_files()).then_some("read"));
        let (models, tuner) = match mind {
            Mind::Models(models) => (models, None),
            Mind::Tuner(start) => (Vec::new(), Some(Tuner::new(scoring.store, scoring.task, start)?)),
            Mind::Journalled | Mind::Outside => (Vec::new(), None),
        };
        let schema = if tuner.is_some() { StateSchema::unchecked() } else { StateSchema::of_task(scoring.task)? };
        let toolbox = Toolbox::new(scoring, sandbox)?;
        let voices = models.into_iter().map(|(spec, model)| {
            let form = Form { context, is_closed: spec.needs_closed_schema() };
            Ok(Voice { spec, model, instructions: Instructions::new(scoring, &toolbox, &schema, form)? })
        });
        let voices = voices.collect::<Result<_>>()?;
        Ok(Self { scoring, voices, tuner, context, schema, toolbox, tools, seed, cancel, machine_faults: 0.into() })
    }

    /// Returns false, having done nothing, if another call does not fit the budget.
    pub fn take_turn(&self, journal: &Journal<'_>, id: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        // A reply is journalled before it is acted on, so a resumed run never pays for it twice.
        let has_reply = || journal.state().branch(id).pending.is_some();
        if !has_reply() && !self.ask(journal, id, reserve)? {
            return Ok(false);
        }
        if has_reply() {
            self.act_on_pending(journal, id)?;
        }
        Ok(true)
    }

    pub fn act_on_pending(&self, journal: &Journal<'_>, id: BranchId) -> Result<Turn> {
        let branch = journal.state().branch(id).clone();
        let turn = self.act(branch)?;
        journal.record(Event::Acted { branch: id, turn: turn.clone() }).map(|()| turn)
    }

    pub fn command_limits(&self) -> Limits {
        self.toolbox.limits
    }

    /// Carries out a branch's pending reply.
    pub fn act(&self, mut branch: Branch) -> Result<Turn> {
        let store = self.scoring.store;
        let reply =
            branch.pending.ok_or_else(|| Error::failed(format!("branch {} has no reply to act on", branch.id)))?;
        let (mut state, earlier_submissions) = (self.state_of(&branch)?, branch.context.submissions.len());
        let step_of = |branch: &Branch| branch.episode.as_ref().map(|episode| episode.steps);
        let first_step = step_of(&branch);
        let understood = reply::parse(&store.read_text(reply.text)?, reply.ending).and_then(|parsed| {
            let patch = if self.context.has_state() { parsed.patch } else { Value::Null };
            Ok((self.schema.patched(&state, &patch)?, parsed.actions))
        });
        let (mut observation, rejection, failed_tool) = match understood {
            Ok((patched, actions)) => {
                state = patched;
                let (observation, failed_tool) = self.run_actions(&mut branch, actions)?;
                (observation.render(), None, failed_tool)
            }
            Err(Rejected { kind, reason }) => {
                let before = branch.context.observation.filter(|_| !self.context.has_history());
                let before = before.map(|blob| store.read_text(blob)).transpose()?;
                (Observation::of_rejection(&reason, before.as_deref()), Some(kind), None)
            }
        };
        if step_of(&branch) == first_step {
            observation.extend(episode::wait_a_turn(self.scoring, &mut branch)?.map(|news| format!("\n\n{news}")));
        }
        Ok(Turn {
            flushes: step_of(&branch) != first_step && branch.episode.as_ref().is_some_and(|episode| episode.flushes),
            turns_left: branch.episode.as_ref().and_then(|episode| episode.turns_left),
            workspace: branch.workspace,
            scratch: branch.context.scratch,
            state: store.put_blob(state.to_string().as_bytes())?,
            observation: store.put_blob(observation.as_bytes())?,
            submissions: branch.context.submissions_from(earlier_submissions).map(|(_, new)| new.clone()).collect(),
            rejection,
            failed_tool,
        })
    }

    fn state_of(&self, branch: &Branch) -> Result<Value> {
        let store = self.scoring.store;
        match branch.context.state {
            _ if !self.context.has_state() => Ok(self.schema.initial(&[])),
            Some(blob) => serde_json::from_slice(&store.read_blob(blob)?).or_failed(|| "cannot read a state record"),
            None => Ok(self.schema.initial(&view::sources(self.scoring, branch.workspace)?)),
        }
    }

    fn turn_seed(&self, branch: &Branch) -> u64 {
        let parts = [self.seed, branch.id.round.into(), branch.id.index.into(), branch.spent.turns];
        derive_seed(&[parts.map(u64::to_le_bytes).as_flattened()])
    }
}

/// A reply that changes nothing, and what the model is told about it.
#[derive(Debug)]
struct Rejected {
    kind: Rejection,
    reason: String,
}
