//! Steps an environment that is a Python object. Its steps cannot be worked out again without the object, so each step,
//! and each answer that a model gives the object, is journalled.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Agent;
use super::consult::{Consultation, share_left};
use crate::common::{Cancel, Error, Object, Result, derive_seed};
use crate::journal::{Answer, Asker, Branch, Event, Journal, Plan, RecordedStep, StepOutcome, Submission};
use crate::model::Role;
use crate::store::{Entry, Store, TreeId};
use crate::task::{Episode, StepError, StepReport, step_seed};

/// The only file of an episode's state. It holds the object's JSON, which only the object reads.
const STATE_FILE: &str = "state.json";
const NO_BUDGET: &str = "The environment needs a call to a model to answer that, and the budget has no room for one.";

/// What the object returns for a command, or for the answer to one of its questions.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Response {
    Step(ObjectStep),
    Refused(String),
    /// The step waits for a model's reply to these messages. `step` is its id among the steps that are waiting.
    Ask {
        step: u64,
        messages: Vec<(Role, String)>,
    },
}

/// A step that the object has taken, with the object's state after it.
#[derive(Deserialize)]
struct ObjectStep {
    state: String,
    report: StepReport,
}

impl ObjectStep {
    fn into_episode(self, store: &Store, seed: u64, steps: u64) -> Result<Episode> {
        let file = Entry::file(store.put_blob(self.state.as_bytes())?);
        let state = store.with_entry(store.empty_tree()?, STATE_FILE, Some(file))?;
        self.report.into_episode(store, state, seed, steps)
    }
}

/// Asks the object to begin an episode, and returns the submission that a run starts from.
pub(crate) fn start_object_episode(
    store: &Store,
    object: &Object,
    workspace: TreeId,
    seed: u64,
    cancel: &Cancel,
) -> Result<Submission> {
    let first: ObjectStep = object.call("start", json!({"seed": seed}), cancel)?;
    let episode = first.into_episode(store, seed, 0)?;
    Ok(Submission {
        score: Some(episode.score),
        episode: Some(episode),
        ..Submission::unscored(workspace, String::new())
    })
}

impl Agent<'_> {
    /// The start of a run as its object gives it now, if the agent has that object.
    pub fn recompute_start(&self, plan: &Plan) -> Result<Option<Submission>> {
        let Some(object) = &self.environment_object else { return Ok(None) };
        start_object_episode(self.task_runner.store, object, plan.start.snapshot, plan.seed, &self.cancel).map(Some)
    }

    /// The episode after a command, from the journal if the step is recorded there, and otherwise from the object.
    pub(super) fn step_object(
        &self,
        branch: &mut Branch,
        before: &Episode,
        command: &str,
        journal: Option<&Journal<'_>>,
    ) -> Result<Episode, StepError> {
        let outcome = match (branch.recorded_steps.pop_front(), &self.environment_object, journal) {
            // A replay that is given the object asks it again, to check the journal.
            (_, Some(object), None) => self.ask_for_step(object, branch, before, command, None)?,
            // A resumed run, or a replay without the object.
            (Some(recorded), ..) if recorded.command == command => recorded.outcome,
            // A new step.
            (None, Some(object), Some(journal)) => {
                let outcome = self.ask_for_step(object, branch, before, command, Some(journal))?;
                let step = RecordedStep { command: command.into(), outcome: outcome.clone() };
                journal.record(Event::Stepped { branch: branch.id, step })?;
                outcome
            }
            _ => return Err(StepError::Fault("the journal has no step for this command".into())),
        };
        match outcome {
            StepOutcome::Moved(episode) => Ok(episode),
            StepOutcome::Refused(feedback) => Err(StepError::Refused(feedback)),
        }
    }

    /// Has the object take a step, and gets a model's answer to each question that the object asks meanwhile.
    fn ask_for_step(
        &self,
        object: &Object,
        branch: &mut Branch,
        before: &Episode,
        command: &str,
        journal: Option<&Journal<'_>>,
    ) -> Result<StepOutcome> {
        let store = self.task_runner.store;
        let steps = before.steps + 1;
        let state = store.child(before.state, STATE_FILE)?.and_then(|entry| entry.as_blob());
        let state = store.read_text(state.ok_or_else(|| Error::failed("the environment's state is missing"))?)?;
        let action =
            json!({"state": state, "command": command, "number": steps, "seed": step_seed(before.seed, steps)});
        let mut response = object.call("step", action, &self.cancel)?;
        let mut questions = 0;
        loop {
            let (step, messages) = match response {
                Response::Step(step) => return step.into_episode(store, before.seed, steps).map(StepOutcome::Moved),
                Response::Refused(feedback) => return Ok(StepOutcome::Refused(StepReport::cut(&feedback))),
                Response::Ask { step, messages } => (step, messages),
            };
            questions += 1;
            let question = derive_seed(&[json!([steps, questions, messages]).to_string().as_bytes()]);
            let answer = self.answer_environment(branch, question, messages, journal);
            if let Ok(Answer::Text(text)) = &answer {
                response = object.call("answer", json!({"step": step, "text": text}), &self.cancel)?;
                continue;
            }
            // There is no answer, but the step must not wait for ever. Whatever it then does is ignored.
            let _ = object.call::<Value>("answer", json!({"step": step, "text": null}), &self.cancel);
            answer?;
            return Ok(StepOutcome::Refused(NO_BUDGET.into()));
        }
    }

    /// A model's answer to the object's `messages`, of which `question` is a hash.
    ///
    /// A resumed run takes the step from its start, but does not pay again for an answer that is journalled.
    fn answer_environment(
        &self,
        branch: &mut Branch,
        question: u64,
        messages: Vec<(Role, String)>,
        journal: Option<&Journal<'_>>,
    ) -> Result<Answer> {
        if let Some((_, answer)) = branch.environment_answers.iter().find(|(asked, _)| *asked == question) {
            return Ok(answer.clone());
        }
        // A replay calls no model. The step is refused, which shows as a difference.
        let Some(journal) = journal else { return Ok(Answer::Unaffordable) };
        let [(Role::System, system), earlier @ .., (Role::User, last)] = &messages[..] else {
            return Err(Error::invalid("a question must begin with a system message and end with a user's"));
        };
        let consultation = Consultation { system: system.clone(), earlier: earlier.into(), question: last.clone() };
        let share = share_left(&journal.state(), branch.id);
        let answer = self.consult(journal, Asker::Environment { branch: branch.id, question }, consultation, share)?;
        branch.environment_answers.push((question, answer.clone()));
        Ok(answer)
    }
}
