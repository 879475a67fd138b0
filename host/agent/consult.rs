//! A call to a model that is not an agent's turn: it has no tools, and its reply is only text.

use super::active_files::{fenced, sources};
use super::call_size::most_for;
use super::memory::prompt_room;
use super::view::advice_list;
use super::{Agent, store_prompt};
use crate::common::{Error, Result, derive_seed, text};
use crate::journal::{Amount, Answer, Asker, Event, Journal, Limit, RunState};
use crate::model::{Backoff, Ending, Expected, Prompt, Retry, Role};
use crate::store::TreeId;

const MAX_SHOWN_BYTES: usize = 24 << 10;
const MAX_ANSWER_BYTES: usize = 16 << 10;
const SMALLEST_QUESTION: usize = 1000;

/// The messages of such a call.
pub(crate) struct Consultation {
    pub system: String,
    /// The conversation that leads up to the question.
    pub earlier: Vec<(Role, String)>,
    /// If it is too long for the model or for the share, its middle is cut.
    pub question: String,
}

impl Agent<'_> {
    /// A strategy's question, with the task's statement, the sources among some files, and the user's hints.
    pub fn consultation(
        &self,
        instructions: &str,
        text: &str,
        files: Option<TreeId>,
        hints: &[String],
    ) -> Result<Consultation> {
        let store = self.scoring.store;
        let mut sections = Vec::new();
        if let Some(files) = files {
            let names = sources(self.scoring, files)?;
            for name in &names {
                let Some(blob) = store.entry_at(files, name)?.and_then(|entry| entry.as_blob()) else { continue };
                let source = store.read_text(blob)?;
                let shown = fenced(&text::cut_middle(&source, MAX_SHOWN_BYTES / names.len()));
                sections.push(format!("# {}, of the best solution\n\n{shown}", text::one_line(name, 200)));
            }
        }
        sections.push(text.into());
        if !hints.is_empty() {
            sections.push(format!("# Advice from the user\n\n{}", advice_list(hints)));
        }
        Ok(Consultation {
            system: self.with_statement(instructions),
            earlier: Vec::new(),
            question: sections.join("\n\n"),
        })
    }

    pub(super) fn with_statement(&self, instructions: &str) -> String {
        let (goal, statement) = (self.scoring.task.manifest.goal, self.scoring.task.statement.trim());
        format!("{instructions}\n\n# The task\n\nThe goal is to {goal} the score.\n\n{statement}")
    }

    /// Gets an answer that costs at most `share`, and journals it.
    pub fn consult(&self, journal: &Journal<'_>, asker: Asker, messages: Consultation, share: Limit) -> Result<Answer> {
        let client = match (asker, &self.ask_client) {
            (Asker::Environment { .. }, Some(client)) => Some(client),
            _ => self.models.first().map(|model| &model.client),
        };
        let spec = journal.state().plan.model_for(asker).cloned();
        let (client, mut spec) = client.zip(spec).ok_or_else(|| Error::invalid("the run has no model to ask"))?;
        spec.max_output_tokens = client.output_cap(spec.max_output_tokens);
        let mut room = (prompt_room(&spec) as usize).saturating_sub(messages.system.len()).max(SMALLEST_QUESTION);
        let (mut backoff, mut last_error) = (Backoff::default(), None);
        loop {
            let question = text::cut_middle(&messages.question, room).into_owned();
            let question_bytes = question.len();
            let system = (Role::System, messages.system.clone());
            let prompt = Prompt {
                messages: [vec![system], messages.earlier.clone(), vec![(Role::User, question)]].concat(),
                is_growing: false,
                expected: Expected::Text,
                max_output_tokens: spec.max_output_tokens,
            };
            let amount = Amount { turns: asker.turns(), ..most_for(&spec, prompt.most_tokens(None)) };
            if !share.allows(amount) && question_bytes > 2 * SMALLEST_QUESTION {
                room = question_bytes / 4 * 3;
                continue;
            }
            let stored = store_prompt(self.scoring.store, &prompt.messages)?;
            let fits = |state: &RunState| {
                share.allows(amount)
                    && state.plan.budget.allows(state.committed() + Amount { milliseconds: 1, ..amount })
            };
            self.cancel.check()?;
            if !journal.record_if(Event::Asking { asker, amount, prompt: stored }, fits)? {
                // If lost replies have used the budget up, the run stops as in an outage.
                last_error.map_or(Ok(()), Err)?;
                journal.record(Event::Answered {
                    asker,
                    answer: Answer::Unaffordable,
                    usage: None,
                    reported_cost: None,
                })?;
                return Ok(Answer::Unaffordable);
            }
            let seed = derive_seed(&[&self.seed.to_le_bytes(), stored.hash().as_bytes()]);
            let mut failure = match client.call(&prompt, seed) {
                Ok(reply) => {
                    let words = if reply.ending == Ending::Complete { without_thoughts(&reply.text) } else { "" };
                    let answer = Answer::Text(text::cut_middle(words, MAX_ANSWER_BYTES).into());
                    let (usage, reported_cost) = (Some(reply.usage), reply.reported_cost);
                    journal.record(Event::Answered { asker, answer: answer.clone(), usage, reported_cost })?;
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            if failure.retry == Retry::Shorter && question_bytes > 2 * SMALLEST_QUESTION {
                room = question_bytes / 2;
                failure = failure.adjusted("trying a shorter prompt");
            } else if failure.retry == Retry::Unexplained {
                failure = client.simplify(&prompt, failure);
            }
            let time_left = journal.state().time_left();
            let wait = backoff.next_wait(&failure, client, time_left);
            let (cause, retry_in) = (failure.error.to_string(), wait.map(|wait| wait.as_secs_f64()));
            journal.record(Event::AskFailed { asker, may_be_billed: failure.may_be_billed, cause, retry_in })?;
            last_error = Some(failure.error.clone());
            backoff.sleep(wait.ok_or(failure.error)?, client, &self.cancel)?;
        }
    }
}

/// Some servers leave a model's thinking at the start of its reply.
pub(super) fn without_thoughts(reply: &str) -> &str {
    reply.split_once("</think>").map_or(reply, |(_, after)| after).trim()
}
