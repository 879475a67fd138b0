//! What was asked in a run outside any branch's turns, and what came back.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};

use crate::common::text;
use crate::journal::{Amount, Answer, Asker, Decision, Event, Question, RunState};
use crate::model::{Money, Usage};
use crate::store::{Blob, TreeId};

pub(crate) struct QuestionRecord {
    asker: Asker,
    subject: String,
    /// What the run had spent when the question was asked.
    at: Amount,
    /// The prompt, which [`messages_of`](crate::journal::messages_of) reads. It is `None` unless a model was called.
    pub prompt: Option<Blob>,
    failed_calls: usize,
    last_failure: Option<String>,
    answer: Option<Answer>,
    usage: Usage,
    cost: Money,
    /// The indices of the branches that the strategy started once it had the answer.
    started: Option<Range<usize>>,
}

/// A run's questions, oldest first.
#[derive(Default)]
pub(super) struct Questions(pub Vec<QuestionRecord>);

impl Questions {
    /// Takes in one event. `state` is from just before the event.
    pub fn note(&mut self, event: &Event, state: &RunState) {
        match event {
            Event::Decided { decisions, .. } => self.note_decisions(decisions, state),
            Event::Asking { asker, prompt, .. } => self.open_question(*asker, state).prompt = Some(*prompt),
            Event::AskFailed { asker, cause, .. } => {
                let record = self.open_question(*asker, state);
                record.failed_calls += 1;
                record.last_failure = Some(cause.clone());
            }
            Event::Answered { asker, answer, usage, reported_cost, .. } => {
                let record = self.open_question(*asker, state);
                record.answer = Some(answer.clone());
                if let Some(usage) = usage {
                    let listed_cost = state.plan.model_for(*asker).map(|model| model.cost(usage));
                    record.usage = *usage;
                    record.cost = reported_cost.or(listed_cost).unwrap_or_default();
                }
            }
            _ => {}
        }
    }

    /// Adds the strategy's new questions. The first branches that are started after an answer are credited to it.
    fn note_decisions(&mut self, decisions: &[Decision], state: &RunState) {
        let mut asked = state.graph.questions.len();
        let started = decisions.iter().filter(|decision| matches!(decision, Decision::Start(_))).count();
        if started > 0 && asked > 0 {
            let latest = self.0.iter_mut().rev().find(|record| record.asker == Asker::Strategy(asked - 1));
            if let Some(record) = latest.filter(|record| record.answer.is_some()) {
                record.started.get_or_insert(state.branches.len()..state.branches.len() + started);
            }
        }
        for decision in decisions {
            if let Decision::Ask { question, .. } = decision {
                self.0.push(QuestionRecord::new(Asker::Strategy(asked), subject_of(question), state));
                asked += 1;
            }
        }
    }

    /// The question that this asker is waiting on. Only a strategy announces its questions, so for another asker this
    /// may add a record.
    fn open_question(&mut self, asker: Asker, state: &RunState) -> &mut QuestionRecord {
        let open = self.0.iter().rposition(|record| record.asker == asker && record.answer.is_none());
        let index = open.unwrap_or_else(|| {
            let subject = match asker {
                Asker::Auditor { branch, .. } => format!("The diff of a submission of branch {branch}"),
                Asker::Environment { branch, .. } => format!("A question of the environment, in branch {branch}"),
                Asker::Strategy(_) => "A question of the strategy".to_owned(),
            };
            self.0.push(QuestionRecord::new(asker, subject, state));
            self.0.len() - 1
        });
        &mut self.0[index]
    }
}

fn subject_of(question: &Question) -> String {
    match question {
        Question::Model { .. } => "Advice from the model".into(),
        Question::Basins(programs) => format!("The basins of {}", text::counted(programs.len(), "program")),
        Question::NeededFiles(submission) => format!("The files that the best, of branch {}, needs", submission.branch),
    }
}

impl QuestionRecord {
    fn new(asker: Asker, subject: String, state: &RunState) -> Self {
        Self {
            asker,
            subject,
            at: state.spent,
            prompt: None,
            failed_calls: 0,
            last_failure: None,
            answer: None,
            usage: Usage::default(),
            cost: Money::default(),
            started: None,
        }
    }

    /// The kind of asker, as the journal names it.
    fn asker_name(&self) -> String {
        match json!(self.asker) {
            Value::Object(tagged) => tagged.keys().cloned().collect(),
            name => name.as_str().unwrap_or_default().into(),
        }
    }

    fn answer_text(&self) -> Option<String> {
        Some(match self.answer.as_ref()? {
            Answer::Text(reply) if reply.is_empty() => "(the reply was empty, cut off or refused)".into(),
            Answer::Text(reply) => reply.clone(),
            Answer::Unaffordable => "(the budget had no room for the call)".into(),
            Answer::Files(files) => format!("those of snapshot {files}"),
            Answer::Basins(basins) => {
                let mut sizes = BTreeMap::<usize, usize>::new();
                for basin in basins {
                    *sizes.entry(*basin).or_default() += 1;
                }
                let sizes = Vec::from_iter(sizes.values().map(|size| text::counted(*size, "program")));
                format!("{}: {}", text::counted(sizes.len(), "basin"), sizes.join(", "))
            }
        })
    }

    /// The question as JSON, without its prompt. `number` counts from 1.
    pub fn to_json(&self, number: usize, state: &RunState) -> Value {
        let started = state.branches.get(self.started.clone().unwrap_or_default()).unwrap_or_default();
        json!({
            "question": number,
            "asker": self.asker_name(),
            "subject": self.subject,
            "after_turns": self.at.turns,
            "answer": self.answer_text(),
            "snapshot": self.files(),
            "input_tokens": self.usage.input,
            "output_tokens": self.usage.output,
            "tokens": self.usage.total(),
            "usd": state.is_priced().then(|| self.cost.dollars()),
            "failed_calls": self.failed_calls,
            "last_failure": self.last_failure,
            "started": Vec::from_iter(started.iter().map(|branch| branch.id.to_string())),
        })
    }

    /// The snapshot that was the answer, if the question asked for files.
    pub fn files(&self) -> Option<TreeId> {
        match self.answer {
            Some(Answer::Files(files)) => Some(files),
            _ => None,
        }
    }

    /// The question's tokens and their price.
    pub fn spent(&self) -> Amount {
        Amount { tokens: self.usage.total(), nanodollars: self.cost.0, ..Amount::default() }
    }
}
