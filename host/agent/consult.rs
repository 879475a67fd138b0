//! Asks a model a question outside any turn, for a strategy, the auditor or an environment. The call has no tools, and
//! its reply is only text.

use super::Agent;
use super::active_files::{fenced, sources};
use super::call_size::reservation_for;
use super::prompt::{prompt_room, store_prompt};
use super::reply::without_thoughts;
use super::view::hint_list;
use crate::common::{Error, Result, derive_seed, text};
use crate::journal::{Amount, Answer, Asker, BranchId, Event, Journal, Limit, RunState};
use crate::model::{Backoff, Client, Ending, ExpectedReply, ModelSpec, Prompt, Reply, Retry, Role};
use crate::store::TreeId;

/// The most that a strategy's question shows of a solution's sources, together.
const MAX_SHOWN_BYTES: usize = 24 << 10;
const MAX_ANSWER_BYTES: usize = 16 << 10;
const MIN_QUESTION_BYTES: usize = 1000;

/// The messages with which a question is asked.
pub(crate) struct Consultation {
    pub system: String,
    /// The conversation that leads up to the question.
    pub earlier: Vec<(Role, String)>,
    /// The last message. If it is too long for the model or for the share of the budget, its middle is cut.
    pub question: String,
}

impl Consultation {
    /// The prompt, with `question` in the place of the whole question.
    fn prompt(&self, question: String, spec: &ModelSpec) -> Prompt {
        let mut messages = vec![(Role::System, self.system.clone())];
        messages.extend_from_slice(&self.earlier);
        messages.push((Role::User, question));
        Prompt { messages, is_growing: false, expected: ExpectedReply::Text, max_output_tokens: spec.max_output_tokens }
    }
}

impl Agent<'_> {
    /// The messages for a strategy's question: the task's statement, the sources among `files`, `text` and the hints.
    pub fn consultation(
        &self,
        instructions: &str,
        text: &str,
        files: Option<TreeId>,
        hints: &[String],
    ) -> Result<Consultation> {
        let store = self.task_runner.store;
        let mut sections = Vec::new();
        if let Some(files) = files {
            let names = sources(self.task_runner, files)?;
            for name in &names {
                let Some(blob) = store.entry_at(files, name)?.and_then(|entry| entry.as_blob()) else { continue };
                let source = store.read_text(blob)?;
                let shown = fenced(&text::cut_middle(&source, MAX_SHOWN_BYTES / names.len()));
                sections.push(format!("# {}, of the best solution\n\n{shown}", text::one_line(name, 200)));
            }
        }
        sections.push(text.into());
        if !hints.is_empty() {
            sections.push(format!("# Advice from the user\n\n{}", hint_list(hints)));
        }
        Ok(Consultation {
            system: self.with_statement(instructions),
            earlier: Vec::new(),
            question: sections.join("\n\n"),
        })
    }

    /// A system message that has these instructions, and then the task's goal and statement.
    pub(super) fn with_statement(&self, instructions: &str) -> String {
        let goal = self.task_runner.task.manifest.goal;
        let statement = self.task_runner.task.statement.trim();
        format!("{instructions}\n\n# The task\n\nThe goal is to {goal} the score.\n\n{statement}")
    }

    /// Gets an answer that costs at most `share`, and journals it.
    pub fn consult(&self, journal: &Journal<'_>, asker: Asker, messages: Consultation, share: Limit) -> Result<Answer> {
        let (client, spec) = self.model_for(journal, asker)?;
        let mut room = (prompt_room(&spec) as usize).saturating_sub(messages.system.len()).max(MIN_QUESTION_BYTES);
        let mut backoff = Backoff::default();
        let mut last_error = None;
        loop {
            let question = text::cut_middle(&messages.question, room).into_owned();
            let question_bytes = question.len();
            let can_shrink = question_bytes > 2 * MIN_QUESTION_BYTES;
            let prompt = messages.prompt(question, &spec);
            let amount = Amount { turns: asker.turns(), ..reservation_for(&spec, prompt.max_input_tokens(None)) };
            if !share.allows(amount) && can_shrink {
                room = question_bytes / 4 * 3;
                continue;
            }

            let stored = store_prompt(self.task_runner.store, &prompt.messages)?;
            let fits_budget = |state: &RunState| {
                share.allows(amount) && state.plan.budget.allows(state.spent_or_reserved() + amount.with_least_time())
            };
            self.cancel.check()?;
            if !journal.record_if(Event::Asking { asker, amount, prompt: stored }, fits_budget)? {
                // If lost replies have used the budget up, the run stops as in an outage.
                if let Some(error) = last_error {
                    return Err(error);
                }
                let answer = Answer::Unaffordable;
                journal.record(Event::Answered { asker, answer: answer.clone(), usage: None, reported_cost: None })?;
                return Ok(answer);
            }

            let seed = derive_seed(&[&self.seed.to_le_bytes(), stored.hash().as_bytes()]);
            let mut failure = match client.call(&prompt, seed) {
                Ok(reply) => return record_answer(journal, asker, &reply),
                Err(failure) => failure,
            };

            if failure.retry == Retry::Shorter && can_shrink {
                room = question_bytes / 2;
                failure = failure.adjusted("trying a shorter prompt");
            } else if failure.retry == Retry::Unexplained {
                failure = client.simplify(&prompt, failure);
            }
            let time_left = journal.state().time_left();
            let wait = backoff.next_wait(&failure, client, time_left);
            journal.record(Event::AskFailed {
                asker,
                may_be_billed: failure.may_be_billed,
                cause: failure.error.to_string(),
                retry_in: wait.map(|wait| wait.as_secs_f64()),
            })?;
            let Some(wait) = wait else { return Err(failure.error) };
            last_error = Some(failure.error);
            backoff.sleep(wait, client, &self.cancel)?;
        }
    }

    /// The model that answers this asker's questions.
    fn model_for(&self, journal: &Journal<'_>, asker: Asker) -> Result<(&Client, ModelSpec)> {
        let client = match (asker, &self.ask_client) {
            (Asker::Environment { .. }, Some(client)) => Some(client),
            _ => self.models.first().map(|model| &model.client),
        };
        let spec = journal.state().plan.model_for(asker).cloned();
        let (Some(client), Some(mut spec)) = (client, spec) else {
            return Err(Error::invalid("the run has no model to ask"));
        };
        spec.max_output_tokens = client.output_cap(spec.max_output_tokens);
        Ok((client, spec))
    }
}

/// What is left of a branch's share of the budget.
pub(super) fn share_left(state: &RunState, id: BranchId) -> Limit {
    state.branch(id).share.less(state.spent_by(id))
}

/// Journals a model's reply as the answer to a question. The answer of an incomplete reply is empty.
fn record_answer(journal: &Journal<'_>, asker: Asker, reply: &Reply) -> Result<Answer> {
    let words = if reply.ending == Ending::Complete { without_thoughts(&reply.text) } else { "" };
    let answer = Answer::Text(text::cut_middle(words, MAX_ANSWER_BYTES).into());
    journal.record(Event::Answered {
        asker,
        answer: answer.clone(),
        usage: Some(reply.usage),
        reported_cost: reply.reported_cost,
    })?;
    Ok(answer)
}
