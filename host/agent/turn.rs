//! One turn, from start to end: gets a reply, applies its patches, runs its actions, and journals the result.

use serde_json::Value;

use super::action::MAX_ACTIONS;
use super::call_size::ONE_TURN;
use super::model_call::CallOutcome;
use super::observation;
use super::prompt_cap::check_record_fits;
use super::reply::{self, ParsedReply, Rejected};
use super::state_record::Patched;
use super::tuner::Tuner;
use super::unfinished::UnfinishedActions;
use super::{Agent, Reserve};
use crate::common::{Error, Result, text};
use crate::journal::{Branch, BranchId, Event, Journal, Rejection, Turn, TurnRules, Waste};
use crate::model::Ending;

/// The most that is quoted of a reply which was not understood.
const MAX_QUOTED_BYTES: usize = 8 << 10;
/// Completes "Your last reply".
const NO_ACTION: &str = "had no action. The work goes on: find something that may improve the score.";
const REPETITION: &str = "You had just done the same to the same files, so this turn was wasted. Try something else.";

/// What a reply has led to, besides the changes to its branch and its state record. The fields go into the [`Turn`].
struct Effects {
    /// What the next prompt tells the model about this turn.
    observation: String,
    unfinished: UnfinishedActions,
    rejection: Option<Rejection>,
    failed_tool: Option<String>,
    waste: Option<Waste>,
    digest: Option<u32>,
}

impl Agent<'_> {
    /// Takes the branch's next turn. Returns false if the branch can take no more turns for now.
    pub fn take_turn(&self, journal: &Journal<'_>, id: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        // A resumed run may find a reply that was journalled but not acted on, and uses it without calling the model.
        // A reply that was not yet journalled is lost: the call is made again, and may be paid for twice.
        if has_pending_reply(journal, id) {
            self.apply_pending_reply(journal, id)?;
            return Ok(true);
        }

        let outcome = match &self.tuner {
            Some(tuner) => self.call_tuner(tuner, journal, id, reserve)?,
            None => self.call_model(journal, id, reserve)?,
        };
        // The guard is held until the reply has been acted on, since only acting shows whether the reply was of use.
        let CallOutcome::Replied(_warm_up_guard) = outcome else { return Ok(false) };

        // If the model was asked for a summary of earlier turns, there is nothing to act on.
        if has_pending_reply(journal, id) {
            self.apply_pending_reply(journal, id)?;
        }
        Ok(true)
    }

    /// Journals the tuner's next reply, which costs one turn and nothing else.
    fn call_tuner(
        &self,
        tuner: &Tuner,
        journal: &Journal<'_>,
        id: BranchId,
        reserve: Reserve<'_>,
    ) -> Result<CallOutcome<'_>> {
        if !reserve(ONE_TURN, None)? {
            return Ok(CallOutcome::NoReply);
        }
        let branch = journal.state().branch(id).clone();
        let text = tuner.reply(self.task_runner, &branch, &self.state_record_of(&branch)?, self.turn_seed(&branch))?;
        journal.record(reply::unbilled_event(id, self.task_runner.store.put_blob(text.as_bytes())?))?;
        Ok(CallOutcome::Replied(None))
    }

    /// Applies the branch's pending reply, and journals the result, which ends the turn.
    pub fn apply_pending_reply(&self, journal: &Journal<'_>, id: BranchId) -> Result<Turn> {
        let branch = journal.state().branch(id).clone();
        let turn = self.apply_reply(branch, Some(journal))?;
        journal.record(Event::Acted { branch: id, turn: Box::new(turn.clone()) })?;
        Ok(turn)
    }

    /// Parses and carries out the pending reply in a copy of a branch, and returns what has changed.
    ///
    /// The auditor and an environment use `journal` to ask a model. A replay passes none, so no model is called.
    pub fn apply_reply(&self, mut branch: Branch, journal: Option<&Journal<'_>>) -> Result<Turn> {
        let store = self.task_runner.store;
        let Some(pending) = branch.pending else {
            return Err(Error::failed(format!("branch {} has no reply to act on", branch.id)));
        };
        let mut record = self.state_record_of(&branch)?;
        let submissions_before = branch.context.submissions.len();
        let steps_before = episode_steps(&branch);
        let text = store.read_text(pending.text)?;
        let unfinished = UnfinishedActions::read(store, branch.context.unfinished_actions)?;

        let mut effects = match reply::parse(&text, pending.ending, pending.rules) {
            Ok(parsed) => self.carry_out(&mut branch, &mut record, parsed, unfinished, pending.rules, journal)?,
            Err(mut rejected) => {
                // A model that cannot see its earlier turns must be shown what it wrote.
                if pending.ending == Ending::Complete && !text.trim().is_empty() && !self.context_kind.has_history() {
                    rejected.reason += &format!(" It read:\n{}", text::cut_middle(text.trim(), MAX_QUOTED_BYTES));
                }
                self.reject(&branch, &rejected, unfinished)?
            }
        };

        // A task's environment may wait only so many turns for a command.
        if episode_steps(&branch) == steps_before
            && let Some(notice) = self.count_idle_turn(&mut branch, journal)?
        {
            effects.observation += &format!("\n\n{notice}");
        }
        let has_stepped = episode_steps(&branch) != steps_before;
        // Actions that were meant for an earlier step of an environment must not run in a later one.
        let keeps_unfinished = pending.rules.keeps_unfinished_actions() && !self.serves_outside_program && !has_stepped;

        let new_submissions = branch.context.submissions_from(submissions_before);
        Ok(Turn {
            workspace: branch.workspace,
            scratch: branch.context.scratch,
            tmp: branch.context.tmp,
            times: branch.times,
            interpreter: branch.context.interpreter,
            state_record: store.put_blob(record.to_string().as_bytes())?,
            observation: store.put_blob(effects.observation.as_bytes())?,
            submissions: new_submissions.map(|(_, submission)| submission.clone()).collect(),
            unfinished_actions: if keeps_unfinished { effects.unfinished.write(store)? } else { None },
            rejection: effects.rejection,
            failed_tool: effects.failed_tool,
            waste: effects.waste,
            digest: effects.digest,
            flushes: has_stepped && branch.episode.as_ref().is_some_and(|episode| episode.flushes),
            turns_left: branch.episode.as_ref().and_then(|episode| episode.turns_left),
        })
    }

    /// Applies a reply's patches to `record`, and then runs its actions in `branch`.
    fn carry_out(
        &self,
        branch: &mut Branch,
        record: &mut Value,
        parsed: ParsedReply,
        unfinished: UnfinishedActions,
        rules: TurnRules,
        journal: Option<&Journal<'_>>,
    ) -> Result<Effects> {
        // Actions beyond `MAX_ACTIONS` are skipped, but as many again are kept for the next turn to retry.
        let actions = unfinished.actions_to_run(parsed.actions, 2 * MAX_ACTIONS);

        let patched = match self.patch_record(branch, record, &parsed.patches, rules) {
            Ok(patched) => patched,
            Err(rejected) => return self.reject(branch, &rejected, unfinished.after_refused_patch(&actions)),
        };
        let has_new_record = patched.record != *record;
        *record = patched.record;

        let before = branch.clone();
        let report = self.run_actions(branch, &actions, rules, journal)?;
        let progress = self.judge_progress(&before, branch, &actions, &report, record, has_new_record);

        let mut notes = patched.notes;
        if progress.is_repeated && progress.waste.is_some() {
            notes.push(REPETITION.into());
        }
        let observation = if actions.is_empty() {
            notes.insert(0, NO_ACTION.into());
            observation::without_actions(&notes.join("\n"), self.observation_to_repeat(branch)?.as_deref())
        } else {
            notes.insert(0, observation::of_actions(&report.results));
            notes.join("\n\n")
        };
        Ok(Effects {
            observation,
            unfinished: unfinished.after_running(&actions, &report.results),
            rejection: None,
            failed_tool: report.failed_tool,
            waste: progress.waste,
            digest: progress.digest,
        })
    }

    /// The state record after a reply's patches. A kind of context that keeps no record ignores them.
    fn patch_record(
        &self,
        branch: &Branch,
        record: &Value,
        patches: &[Value],
        rules: TurnRules,
    ) -> Result<Patched, Rejected> {
        let patches = if self.context_kind.has_state_record() { patches } else { &[] };
        let patched = self.schema.apply_patches(record, patches, rules)?;
        check_record_fits(branch, record, &patched.record)?;
        Ok(patched)
    }

    /// The effects of a rejected reply: no action runs, the state record stays as it was, and the observation says why.
    ///
    /// If it was the patch that was refused, `unfinished` has the reply's actions, which wait for the next turn.
    fn reject(&self, branch: &Branch, rejected: &Rejected, unfinished: UnfinishedActions) -> Result<Effects> {
        let verdict = format!("changed nothing, and none of its actions ran. {}", rejected.reason);
        Ok(Effects {
            observation: observation::without_actions(&verdict, self.observation_to_repeat(branch)?.as_deref()),
            unfinished,
            rejection: Some(rejected.kind),
            failed_tool: None,
            waste: None,
            digest: None,
        })
    }

    /// The branch's last observation, unless the next prompt will show it anyway among the earlier turns.
    fn observation_to_repeat(&self, branch: &Branch) -> Result<Option<String>> {
        match branch.context.observation {
            Some(blob) if !self.context_kind.has_history() => self.task_runner.store.read_text(blob).map(Some),
            _ => Ok(None),
        }
    }
}

fn has_pending_reply(journal: &Journal<'_>, id: BranchId) -> bool {
    journal.state().branch(id).pending.is_some()
}

/// How many steps the branch's environment has taken, if the task has an environment.
fn episode_steps(branch: &Branch) -> Option<u64> {
    branch.episode.as_ref().map(|episode| episode.steps)
}
