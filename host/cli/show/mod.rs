//! `show`: prints a run's summary and branches, a branch's turns, or one question.

mod questions;
mod tree;

use serde_json::{Value, json};

use super::args::ShowArgs;
use super::session::Session;
use super::summary_extras::SummaryExtras;
use super::{describe, summary, terminal};
use crate::analysis::{self, RunHistory, TurnRecord};
use crate::common::{Error, Result, text};
use crate::journal::{self, Branch, BranchId, RunId, RunState};
use crate::model::Role;
use crate::packages::Pin;
use crate::store::{Blob, Store};

pub(super) fn show(session: &Session, args: &ShowArgs) -> Result<()> {
    let store = session.existing_store()?;
    // Tables and other commands name a branch as RUN:2.1.
    let (run, named_branch) = match args.run.split_once(':') {
        Some((run, branch)) => (run, Some(branch)),
        None => (args.run.as_str(), None),
    };
    let history = RunHistory::read(&store, &RunId::find(&store, run)?)?;
    session.warn_of_versions(&store, &history.state);
    if let Some(name) = args.branch.as_deref().or(named_branch) {
        let name = name.rsplit(':').next().unwrap_or(name);
        return show_turns(&store, &history, name, args);
    }
    if let Some(number) = args.question {
        return questions::print_one(&store, &history, number, args.format.json);
    }
    let state = &history.state;
    let status = analysis::status(state, &store)?;
    summary::print(state, status, args.format, SummaryExtras::of(session, &store, state)?)?;
    if args.format.json {
        return Ok(());
    }
    tree::print(state, args.all)?;
    questions::print_list(&history, args.all)?;
    print_pins(&state.plan.packages)?;
    if status == "stopped" {
        terminal::note(&format!("hint: {}", summary::how_to_resume(session, state)));
    }
    Ok(())
}

/// Prints the run's packages as the lines of a requirements file, with which another run gets the same wheels.
fn print_pins(pins: &[Pin]) -> Result<()> {
    if !pins.is_empty() {
        terminal::print("")?;
    }
    pins.iter()
        .try_for_each(|pin| terminal::print(&format!("{}=={} --hash=sha256:{}", pin.name, pin.version, pin.sha256)))
}

fn show_turns(store: &Store, history: &RunHistory, name: &str, args: &ShowArgs) -> Result<()> {
    let found = BranchId::parse(name).and_then(|id| Some((id, history.branch_history(id)?)));
    let Some((id, branch_history)) = found else {
        let names = Vec::from_iter(history.branch_histories().map(|(id, _)| id.to_string()));
        return Err(Error::invalid(format!("the run has no branch `{name}`"))
            .with_hint(format!("it has: {}", text::first_few(&names, 16))));
    };
    let mut turns = Vec::from_iter((1..).zip(&branch_history.turns));
    if let Some(wanted) = args.turn {
        turns.retain(|(number, _)| *number == wanted);
        if turns.is_empty() {
            return Err(Error::invalid(format!(
                "branch {name} has {}, counted from 1",
                text::counted(branch_history.turns.len(), "turn")
            )));
        }
    }
    if args.format.json {
        let turns = turns.iter().map(|(number, turn)| to_json(store, *number, turn, args.turn.is_some()));
        return terminal::print_json(&turns.collect::<Result<Value>>()?);
    }
    if args.turn.is_none() {
        print_beginning(&history.state, history.state.branch(id))?;
    }
    if turns.is_empty() {
        terminal::note(&format!("branch {name} has taken no turn"));
    }
    for (number, turn) in turns {
        let whole = to_json(store, number, turn, args.turn.is_some())?;
        let tokens =
            (turn.usage.total() > 0).then(|| format!(", {} tokens in, {} out", turn.usage.input, turn.usage.output));
        terminal::print(&format!("── turn {number}{}", tokens.unwrap_or_default()))?;
        if args.turn.is_none() {
            let outcome = match whole["observation"].as_str() {
                Some(observation) => text::cut_middle(observation, 1000),
                None => "a summary of earlier turns".into(),
            };
            terminal::print(&outcome)?;
            continue;
        }
        print_prompt(&whole["prompt"])?;
        ["reply", "state", "observation"].iter().try_for_each(|key| print_part(key, &whole[key]))?;
    }
    Ok(())
}

fn print_beginning(state: &RunState, branch: &Branch) -> Result<()> {
    let inherited = describe::score(state.submission_or_start(branch.start.parent).score);
    terminal::print(&format!("branch {}, {}, with a score of {inherited} to beat", branch.id, tree::origin(branch)))?;
    for (name, value) in &branch.start.labels {
        terminal::print(&format!("{name}: {value}"))?;
    }
    print_part("brief", &json!(branch.start.brief))
}

fn print_part(title: &str, body: &Value) -> Result<()> {
    match body {
        Value::Null => Ok(()),
        Value::String(body) => terminal::print(&format!("[{title}]\n{}\n", body.trim_end())),
        body => terminal::print(&format!("[{title}]\n{body:#}\n")),
    }
}

fn print_prompt(messages: &Value) -> Result<()> {
    for message in messages.as_array().into_iter().flatten() {
        print_part(&format!("prompt, {}", message["role"].as_str().unwrap_or_default()), &message["text"])?;
    }
    Ok(())
}

/// Returns the role and the text of each message of a prompt.
fn prompt_json(store: &Store, prompt: Option<Blob>) -> Result<Value> {
    let Some(prompt) = prompt else { return Ok(Value::Null) };
    let message = |(role, blob): (Role, Blob)| Ok(json!({"role": role, "text": store.read_text(blob)?}));
    journal::messages_of(store, prompt)?.into_iter().map(message).collect()
}

fn to_json(store: &Store, number: usize, turn: &TurnRecord, with_prompt: bool) -> Result<Value> {
    let text = |blob: Option<Blob>| blob.map(|blob| store.read_text(blob)).transpose();
    let outcome = turn.outcome.as_ref();
    let prompt = if with_prompt { prompt_json(store, turn.prompt)? } else { Value::Null };
    let reply = text(turn.reply)?;
    let state_record =
        text(outcome.map(|outcome| outcome.state_record))?.and_then(|state| serde_json::from_str::<Value>(&state).ok());
    Ok(json!({
        "turn": number,
        "prompt": prompt,
        "reply": reply,
        "state": state_record,
        "observation": text(outcome.map(|outcome| outcome.observation))?,
        "snapshot": outcome.map_or(turn.workspace_before, |outcome| outcome.workspace),
        "scores": Vec::from_iter(turn.submissions().iter().map(|submission| submission.score)),
        "metrics": Vec::from_iter(turn.submissions().iter().map(|submission| submission.measured())),
        "thrown_out": Vec::from_iter(turn.submissions().iter().map(|submission| &submission.thrown_out)),
        "rejected": outcome.and_then(|outcome| outcome.rejection),
        "tokens": turn.usage.total(),
    }))
}
