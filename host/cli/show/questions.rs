//! The questions that were asked outside any branch's turns.

use serde_json::Value;

use super::{print_part, print_prompt, prompt_json, tree};
use crate::analysis::RunHistory;
use crate::cli::terminal;
use crate::common::{Error, Result, text};
use crate::model::Money;
use crate::store::Store;

/// Without `--all`, only so many of the latest questions are listed.
const LISTED_QUESTIONS: usize = 8;

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn print_list(history: &RunHistory, lists_all: bool) -> Result<()> {
    let state = &history.state;
    let questions = history.questions();
    if questions.is_empty() {
        return Ok(());
    }
    let skipped = if lists_all { 0 } else { questions.len().saturating_sub(LISTED_QUESTIONS) };
    let [tokens, cost] = tree::cost_cells(state, "tokens".into(), "cost".into());
    let mut rows = vec![["question".into(), "asked by".into(), "about".into(), tokens, cost, "answer".into()]];
    for (number, question) in (1..).zip(questions).skip(skipped) {
        let fields = question.to_json(number, state);
        let spent = question.spent();
        let [tokens, cost] = tree::cost_cells(state, spent.tokens.to_string(), Money(spent.nanodollars).to_string());
        let answer = text::one_line(fields["answer"].as_str().unwrap_or("(none yet)"), 84);
        rows.push([
            number.to_string(),
            text_of(&fields["asker"]).into(),
            text_of(&fields["subject"]).into(),
            tokens,
            cost,
            answer,
        ]);
    }
    terminal::print("")?;
    terminal::print_table(&rows)?;
    let earlier = if skipped > 0 { format!("--all lists the {skipped} earlier too; ") } else { String::new() };
    terminal::print(&format!("{earlier}--question N prints one in full"))
}

pub(super) fn print_one(store: &Store, history: &RunHistory, number: usize, as_json: bool) -> Result<()> {
    let state = &history.state;
    let questions = history.questions();
    let Some(question) = number.checked_sub(1).and_then(|index| questions.get(index)) else {
        return Err(Error::invalid(match questions.len() {
            0 => "no question was asked in this run".into(),
            count => format!("the run has {}, counted from 1", text::counted(count, "question")),
        }));
    };
    let mut whole = question.to_json(number, state);
    whole["prompt"] = prompt_json(store, question.prompt)?;
    if as_json {
        return terminal::print_json(&whole);
    }
    let mut title = format!("── question {number}, asked by the {}", text_of(&whole["asker"]));
    if question.spent().tokens > 0 {
        title += &format!(", {} tokens in, {} out", whole["input_tokens"], whole["output_tokens"]);
        if state.is_priced() {
            title += &format!(", {}", Money(question.spent().nanodollars));
        }
    }
    terminal::print(&title)?;
    print_part("about", &whole["subject"])?;
    print_prompt(&whole["prompt"])?;
    print_part("the last call that failed", &whole["last_failure"])?;
    print_part("answer", &whole["answer"].as_str().unwrap_or("(none yet)").into())?;
    let started = Vec::from_iter(whole["started"].as_array().into_iter().flatten().map(text_of));
    if started.is_empty() {
        return Ok(());
    }
    terminal::print(&format!("branches started next: {}", text::first_few(&started, 16)))
}
