//! Carries out a reply: its patches, then its actions. Also judges whether the turn achieved anything.

use serde_json::{Value, json};

use super::action::MAX_ACTIONS;
use super::held::Held;
use super::observation::{self, Status, Step};
use super::prompt_cap::check_record;
use super::reply::{self, Parsed};
use super::state_record::ACTIVE_FILES;
use super::tools::{Python, Tool};
use super::{Agent, Rejected};
use crate::common::{Error, Result, derive_seed, text};
use crate::journal::{Branch, Journal, Rejection, Rules, Turn, Waste};
use crate::model::Ending;
use crate::store::TreeId;

/// Of a reply that was not understood, as it is shown to a model that cannot see its earlier turns.
const MAX_QUOTED_BYTES: usize = 8 << 10;
const REPETITION: &str = "You had just done the same to the same files, so this turn was wasted. Try something else.";

/// What a reply has led to, besides the changes to its branch.
struct Effects {
    observation: String,
    held: Held,
    rejection: Option<Rejection>,
    failed_tool: Option<String>,
    waste: Option<Waste>,
    digest: Option<u32>,
}

impl Agent<'_> {
    /// Carries out a branch's pending reply. Without the journal, as in a replay, no model is called.
    pub fn act(&self, mut branch: Branch, journal: Option<&Journal<'_>>) -> Result<Turn> {
        let store = self.scoring.store;
        let reply =
            branch.pending.ok_or_else(|| Error::failed(format!("branch {} has no reply to act on", branch.id)))?;
        let (mut state, earlier_submissions) = (self.state_of(&branch)?, branch.context.submissions.len());
        let step_of = |branch: &Branch| branch.episode.as_ref().map(|episode| episode.steps);
        let first_step = step_of(&branch);
        let (text, held) = (store.read_text(reply.text)?, Held::read(store, branch.context.held)?);
        let mut effects = match reply::parse(&text, reply.ending, reply.rules) {
            Ok(parsed) => self.carry_out(&mut branch, &mut state, parsed, held, reply.rules, journal)?,
            Err(mut rejected) => {
                if reply.ending == Ending::Complete && !text.trim().is_empty() && !self.context.has_history() {
                    rejected.reason += &format!(" It read:\n{}", text::cut_middle(text.trim(), MAX_QUOTED_BYTES));
                }
                self.reject(&branch, &rejected, held)?
            }
        };
        if step_of(&branch) == first_step
            && let Some(news) = self.wait_a_turn(&mut branch, journal)?
        {
            effects.observation += &format!("\n\n{news}");
        }
        let has_stepped = step_of(&branch) != first_step;
        // Actions that were meant for an earlier step of an environment must not run in a later one.
        let keeps_held = reply.rules.is_lenient() && !self.keeps_conversation && !has_stepped;
        Ok(Turn {
            flushes: has_stepped && branch.episode.as_ref().is_some_and(|episode| episode.flushes),
            turns_left: branch.episode.as_ref().and_then(|episode| episode.turns_left),
            workspace: branch.workspace,
            scratch: branch.context.scratch,
            tmp: branch.context.tmp,
            times: branch.times,
            interpreter: branch.context.interpreter,
            state: store.put_blob(state.to_string().as_bytes())?,
            observation: store.put_blob(effects.observation.as_bytes())?,
            submissions: branch.context.submissions_from(earlier_submissions).map(|(_, new)| new.clone()).collect(),
            held: if keeps_held { effects.held.write(store)? } else { None },
            rejection: effects.rejection,
            failed_tool: effects.failed_tool,
            waste: effects.waste,
            digest: effects.digest,
        })
    }

    fn carry_out(
        &self,
        branch: &mut Branch,
        state: &mut Value,
        Parsed { mut patches, actions }: Parsed,
        held: Held,
        rules: Rules,
        journal: Option<&Journal<'_>>,
    ) -> Result<Effects> {
        // Those beyond the limit are skipped, and so are held for the next turn.
        let actions = held.expand(actions, 2 * MAX_ACTIONS);
        if !self.context.has_state() {
            patches.clear();
        }
        let patched = self.schema.patched(state, &patches, rules).and_then(|patched| {
            check_record(branch, state, &patched.record)?;
            Ok(patched)
        });
        let patched = match patched {
            Ok(patched) => patched,
            Err(rejected) => {
                let waiting = Held::of(&actions, std::iter::repeat(Status::Waiting));
                return self.reject(branch, &rejected, held.after(&actions, waiting));
            }
        };
        let has_new_state = patched.record != *state;
        *state = patched.record;

        let before = branch.clone();
        let outcome = self.run_actions(branch, &actions, rules, journal)?;
        let has_new_files = self.files_of(branch) != self.files_of(&before);
        let has_submitted = branch.context.submissions.len() > before.context.submissions.len();
        let has_stepped = has_submitted && branch.episode.is_some();
        let from_python = shown_of_python(branch, &actions, &outcome.steps);
        // The tuner may draw the same values twice, which costs nothing.
        let digest = self.tuner.is_none().then(|| digest_of(&actions, state, &self.files_of(&before), from_python));
        let is_repeated = digest.is_some_and(|digest| before.context.digests.contains(&digest));
        let has_learnt = (outcome.has_looked || has_submitted) && !is_repeated;
        let waste = if has_new_files || has_stepped {
            None
        } else if actions.is_empty() && !has_new_state {
            Some(Waste::NoAction)
        } else if outcome.failed_tool.is_some() && !has_learnt {
            Some(Waste::ActionFailed)
        } else if is_repeated {
            Some(Waste::Repeated)
        } else {
            None
        };

        let mut notes = patched.notes;
        if is_repeated && waste.is_some() {
            notes.push(REPETITION.into());
        }
        let observation = if actions.is_empty() {
            let verdict = "had no action. The work goes on: find something that may improve the score.".into();
            notes.insert(0, verdict);
            observation::without_actions(&notes.join("\n"), self.unseen_observation(branch)?.as_deref())
        } else {
            notes.insert(0, observation::of_steps(&outcome.steps));
            notes.join("\n\n")
        };
        let undone = Held::of(&actions, outcome.steps.iter().map(|step| step.status));
        let held = held.after(&actions, undone);
        Ok(Effects { observation, held, rejection: None, failed_tool: outcome.failed_tool, waste, digest })
    }

    fn reject(&self, branch: &Branch, Rejected { kind, reason }: &Rejected, held: Held) -> Result<Effects> {
        let verdict = format!("changed nothing, and none of its actions ran. {reason}");
        let observation = observation::without_actions(&verdict, self.unseen_observation(branch)?.as_deref());
        Ok(Effects { observation, held, rejection: Some(*kind), failed_tool: None, waste: None, digest: None })
    }

    /// The branch's last observation, if the next prompt would not otherwise have it.
    fn unseen_observation(&self, branch: &Branch) -> Result<Option<String>> {
        match branch.context.observation {
            Some(blob) if !self.context.has_history() => self.scoring.store.read_text(blob).map(Some),
            _ => Ok(None),
        }
    }

    /// The content of all that a branch can write to. Its times are left out, since every action moves the clock.
    fn files_of(&self, branch: &Branch) -> Vec<TreeId> {
        [branch.workspace, self.toolbox.scratch_of(branch)].into_iter().chain(branch.context.tmp).collect()
    }
}

/// What the agent can see of its interpreter after a turn: the list of variables, and what its calls printed.
///
/// The same code may well do something new, such as one more step of a search. The interpreter's memory cannot tell,
/// since every call changes it. Nor can a traceback, which numbers its call.
fn shown_of_python(branch: &Branch, actions: &[Value], steps: &[Step]) -> Vec<Value> {
    let mut shown = Vec::from_iter(branch.context.interpreter.map(|interpreter| json!(interpreter.variables)));
    for (action, step) in actions.iter().zip(steps) {
        if action["tool"] == Python::NAME && step.status == Status::Done {
            shown.push(json!(step.printed.as_deref().map(String::from_utf8_lossy)));
        }
    }
    shown
}

/// Tells turns apart by what they do and what they are shown, whatever their notes and plans say.
fn digest_of(actions: &[Value], state: &Value, files: &[TreeId], from_python: Vec<Value>) -> u32 {
    let mut actions = actions.to_vec();
    for action in actions.iter_mut().filter_map(Value::as_object_mut) {
        action.shift_remove("note");
    }
    let mut described = vec![json!(actions), state[ACTIVE_FILES].clone()];
    described.extend(files.iter().map(|tree| json!(tree)));
    described.extend(from_python);
    derive_seed(&[Value::from(described).to_string().as_bytes()]) as u32
}
