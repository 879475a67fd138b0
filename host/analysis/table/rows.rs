//! Makes the rows of a table from a run's events.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Row, Rows, Table, columns};
use crate::common::{Error, Result, text};
use crate::journal::{Amount, Answer, Asker, BranchId, Event, RunState, Submission, Turn, Waste, messages_of};
use crate::model::{Money, Usage};
use crate::store::Blob;

/// Makes rows during one reading of the journal.
pub(super) struct RowWriter<'a> {
    table: &'a Table,
    /// Receives each row. It drops the values that are no column of the table, and fills the missing columns with null.
    take: &'a mut dyn FnMut(Row) -> Result<()>,
    /// The latest call of each branch that is in the middle of a turn.
    calls: HashMap<BranchId, Call>,
    /// The prompt of each question that awaits its answer.
    questions: Vec<(Asker, Blob)>,
    submissions: u64,
    best_score: Option<f64>,
}

#[derive(Default)]
struct Call {
    prompt: Option<Blob>,
    reply: Option<Blob>,
    usage: Usage,
    cost: Amount,
}

impl<'a> RowWriter<'a> {
    pub fn new(table: &'a Table, take: &'a mut dyn FnMut(Row) -> Result<()>) -> Self {
        Self { table, take, calls: HashMap::new(), questions: Vec::new(), submissions: 0, best_score: None }
    }

    /// Makes the rows of one event, if the event has any. `state` is from just before the event.
    pub fn note(&mut self, event: &Event, state: &RunState) -> Result<()> {
        match event {
            Event::Started { plan } if self.submissions == 0 => {
                let mut position = self.spending(Amount::default());
                add(&mut position, json!({"branch": format!("{}:start", state.id), "branch_turn": 0}));
                add(&mut position, json!({"parents": []}));
                self.add_submission(&position, &plan.start)?;
            }
            Event::Reserved { branch, prompt, .. } => self.call_of(*branch).prompt = *prompt,
            Event::Replied { branch, text, usage, reported_cost, .. } => {
                let call = self.call_of(*branch);
                call.reply = Some(*text);
                call.usage = *usage;
                call.cost = state.cost_of(*branch, *usage, *reported_cost);
            }
            Event::Summarised { branch, summary, usage, reported_cost, .. } => {
                let prompt = self.take_call(*branch).prompt;
                let cost = state.cost_of(*branch, *usage, *reported_cost);
                let mut row = self.position(state, *branch, cost);
                add(&mut row, json!({"kind": "summary", "submissions": 0, "new_best": false}));
                self.add_turn(row, &Call { prompt, reply: Some(*summary), usage: *usage, cost }, None)?;
            }
            Event::Asking { asker, prompt, .. } => {
                self.take_question(*asker);
                self.questions.push((*asker, *prompt));
            }
            Event::Answered { asker, answer, usage: Some(usage), reported_cost } => {
                let prompt = self.take_question(*asker);
                let cost = state.cost_of_answer(*asker, *usage, *reported_cost);
                let model = state.plan.model_for(*asker);
                let mut row = self.spending(state.spent + cost);
                add(&mut row, json!({"parents": [], "model": model.map(|model| &model.name)}));
                add(&mut row, json!({"kind": "question", "submissions": 0, "new_best": false}));
                if let Answer::Text(text) = answer {
                    add(&mut row, json!({"reply": text}));
                }
                self.add_turn(row, &Call { prompt, reply: None, usage: *usage, cost }, None)?;
            }
            Event::Acted { branch, turn } => self.note_turn(state, *branch, turn)?,
            _ => {}
        }
        Ok(())
    }

    fn call_of(&mut self, branch: BranchId) -> &mut Call {
        self.calls.entry(branch).or_default()
    }

    fn take_call(&mut self, branch: BranchId) -> Call {
        self.calls.remove(&branch).unwrap_or_default()
    }

    fn take_question(&mut self, asker: Asker) -> Option<Blob> {
        let index = self.questions.iter().position(|(other, _)| *other == asker)?;
        Some(self.questions.swap_remove(index).1)
    }

    fn note_turn(&mut self, state: &RunState, branch: BranchId, turn: &Turn) -> Result<()> {
        let mut row = self.position(state, branch, Amount::default());
        let call = self.take_call(branch);
        let mut is_new_best = false;
        let mut best = turn.submissions.first();
        for submission in &turn.submissions {
            is_new_best |= self.add_submission(&row, submission)?;
            if submission.beats(best, state.plan.goal) {
                best = Some(submission);
            }
        }
        let outcome = json!({
            "kind": "action",
            "wasted": turn.wasted().map(name_of_waste),
            "failed_tool": turn.failed_tool,
            "submissions": turn.submissions.len(),
            "score": best.and_then(|best| best.score),
            "held_out_score": best.and_then(|best| best.held_out_score),
            "new_best": is_new_best,
            "snapshot": turn.workspace,
            "note": best.map(|best| &best.note),
        });
        add(&mut row, outcome);
        self.add_turn(row, &call, Some(turn.observation))
    }

    /// The columns that say where in the run a branch's row belongs. `uncounted` is what the row's own event costs, if
    /// the state does not include that yet.
    fn position(&self, state: &RunState, id: BranchId, uncounted: Amount) -> Row {
        let branch = state.branch(id);
        let of_program = state.plan.outside.as_ref().and_then(|program| program.model.as_deref());
        let mut position = self.spending(state.spent + uncounted);
        // With the run in front, no reader of tables takes 2.1 and 2.10 for one number.
        let name = |branch: BranchId| format!("{}:{branch}", state.id);
        let own = json!({
            "branch": name(id),
            "parents": Vec::from_iter(branch.start.parents().into_iter().map(name)),
            "branch_turn": branch.spent.turns + uncounted.turns,
            "model": state.model_of(id).map(|model| model.name.as_str()).or(of_program),
        });
        add(&mut position, own);
        add(&mut position, json!(columns::labels_of(&branch.start)));
        position
    }

    /// The columns that name the run and say what it had spent.
    fn spending(&self, spent: Amount) -> Row {
        let mut row = Row::new();
        let values = json!({
            "run": self.table.state.id,
            "turn": spent.turns,
            "tokens": spent.tokens,
            "usd": self.dollars(spent),
            "seconds": spent.milliseconds as f64 / 1000.0,
        });
        add(&mut row, values);
        row
    }

    fn dollars(&self, amount: Amount) -> Option<f64> {
        self.table.state.is_priced().then(|| Money(amount.nanodollars).dollars())
    }

    /// Completes the row of a turn and hands it on, if the table is one of turns.
    fn add_turn(&mut self, mut row: Row, call: &Call, observation: Option<Blob>) -> Result<()> {
        let Table { store, options, state, .. } = self.table;
        if options.rows != Rows::Turns {
            return Ok(());
        }
        // An agent program reports what it has used only now and then, and not for each turn.
        if state.plan.outside.is_none() {
            let Usage { input, cache_read, cache_write, output, reasoning, estimated } = call.usage;
            let usage = json!({
                "input_tokens": input,
                "cache_read_tokens": cache_read,
                "cache_write_tokens": cache_write,
                "output_tokens": output,
                "reasoning_tokens": reasoning,
                "tokens_estimated": estimated,
                "turn_usd": self.dollars(call.cost),
            });
            add(&mut row, usage);
        }
        if options.has_texts {
            let mut messages = Vec::new();
            if let Some(prompt) = call.prompt {
                for (role, text) in messages_of(store, prompt)? {
                    messages.push(json!({"role": role, "content": store.read_text(text)?}));
                }
            }
            row.insert("prompt".into(), messages.into());
            for (column, blob) in [("reply", call.reply), ("observation", observation)] {
                if let Some(blob) = blob {
                    row.insert(column.into(), store.read_text(blob)?.into());
                }
            }
        }
        (self.take)(row)
    }

    /// Hands on the rows of a submission, if the table has such rows. Returns whether the submission beats all before
    /// it.
    fn add_submission(&mut self, position: &Row, submission: &Submission) -> Result<bool> {
        let is_new_best = self.table.state.plan.goal.prefers(submission.score, self.best_score);
        if is_new_best {
            self.best_score = submission.score;
        }
        let mut row = position.clone();
        let own = json!({
            "submission": self.submissions,
            "score": submission.score,
            "held_out_score": submission.held_out_score,
            "valid": submission.score.is_some(),
            "new_best": is_new_best,
            "thrown_out": submission.thrown_out.as_ref().map(|audit| &audit.reason),
            "thrown_out_score": submission.thrown_out.as_ref().map(|audit| audit.score),
            "snapshot": submission.snapshot,
            "note": submission.note,
        });
        add(&mut row, own);
        self.submissions += 1;
        match self.table.options.rows {
            Rows::Submissions => {
                add(&mut row, json!(columns::metrics_of(submission)));
                (self.take)(row)?;
            }
            Rows::Cases => {
                for (name, score) in self.case_scores(submission)? {
                    add(&mut row, json!({"case": name, "case_score": score, "case_valid": score.is_some()}));
                    (self.take)(row.clone())?;
                }
            }
            Rows::Turns => {}
        }
        Ok(is_new_best)
    }

    /// Each case's name and score. The list is empty if the submission was invalid before any case ran, as when its
    /// build failed.
    fn case_scores(&self, submission: &Submission) -> Result<Vec<(String, Option<f64>)>> {
        if !self.table.must_score_again() {
            let names = self.table.state.plan.case_names.iter().cloned();
            return Ok(names.zip(submission.case_scores.iter().copied()).collect());
        }
        let Some(score_again) = &self.table.score_again else {
            return Err(Error::failed("the run kept no scores by case"));
        };
        let report = score_again(submission.snapshot)?;
        if report.score != submission.score {
            let [before, now] = [submission.score, report.score].map(|score| score.map_or("none".into(), text::score));
            return Err(Error::failed(format!(
                "snapshot {} had the score {before} and now has {now}, so its scores by case cannot be recovered",
                submission.snapshot
            ))
            .with_hint("use the version of forkflush, the runtimes and the kind of CPU that the run was made with"));
        }
        Ok(Vec::from_iter(report.cases.into_iter().map(|case| (case.name, case.score))))
    }
}

/// Adds the fields of a JSON object to a row.
fn add(row: &mut Row, object: Value) {
    if let Value::Object(values) = object {
        row.extend(values);
    }
}

fn name_of_waste(waste: Waste) -> Value {
    match waste {
        Waste::Rejected(rejection) => json!(rejection),
        other => json!(other),
    }
}
