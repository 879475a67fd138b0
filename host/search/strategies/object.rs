//! A strategy that is a Python object. The object is shown the graph as JSON, and its decisions are checked and given
//! their shares here. `python/forkflush/strategy.py` is the other side.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Strategy;
use crate::analysis::budget_json;
use crate::common::{Cancel, Error, Object, Result, text};
use crate::journal::{Answer, Decision, Files, Job, Limit, NewBranch, Program, Question};
use crate::search::view::{Random, View};

pub(in crate::search) struct ObjectStrategy<'a> {
    object: &'a Object,
    cancel: &'a Cancel,
    sent: Mutex<Sent>,
}

/// What this process has sent the object. Only the rest is sent with the next call, so a step costs little in a long
/// run.
#[derive(Default)]
struct Sent {
    programs: usize,
    nodes: Vec<NodeVersion>,
}

/// Enough of a node to tell whether it has changed: any change to a node changes one of these fields.
#[derive(Clone, Copy, PartialEq)]
struct NodeVersion {
    is_under_way: bool,
    can_extend: bool,
    turns: u64,
    submissions: usize,
}

/// A decision as the object returns it. Programs and branches are named by their indices in the graph.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ObjectDecision {
    Start(ObjectStart),
    Extend { branch: usize, turns: Option<u64> },
    Stop { branch: usize },
    Ask { instructions: String, text: String, program: Option<usize> },
}

#[derive(Deserialize)]
struct ObjectStart {
    parent: Option<usize>,
    second_parent: Option<usize>,
    workspace_of: Option<usize>,
    keep_context: bool,
    brief: Option<String>,
    turns: Option<u64>,
    model: Option<usize>,
    labels: BTreeMap<String, String>,
}

/// Hands out vacancies to the decisions of one call.
struct ShareAllocator {
    open: std::vec::IntoIter<NewBranch>,
    /// The turns that the budget has beyond the shares of the vacancies, if the budget limits turns.
    spare_turns: Option<u64>,
    /// What an auditor needs beside a branch's last turn.
    audit_turns: u64,
}

impl<'a> ObjectStrategy<'a> {
    pub fn new(object: &'a Object, cancel: &'a Cancel) -> Self {
        Self { object, cancel, sent: Mutex::default() }
    }

    /// The argument of the object's `next`: the programs and branches that are new or changed, and the rest of the
    /// view.
    fn describe(&self, view: &View<'_>, vacancies: usize, seed: u64) -> Value {
        let graph = view.graph;
        let mut sent = self.sent.lock();
        let programs = Value::from_iter(graph.programs[sent.programs..].iter().map(describe_program));
        let mut nodes = Vec::new();
        let mut branches = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate() {
            let version = NodeVersion {
                is_under_way: node.is_under_way,
                can_extend: view.can_extend(index),
                turns: node.turns,
                submissions: node.submissions,
            };
            if sent.nodes.get(index) != Some(&version) {
                branches.push(describe_branch(view, index));
            }
            nodes.push(version);
        }
        *sent = Sent { programs: graph.programs.len(), nodes };
        json!({
            "new_programs": programs,
            "changed_branches": branches,
            "questions": Value::from_iter((0..graph.questions.len()).map(|index| describe_question(view, index))),
            "best": graph.best_index(),
            "under_way": graph.under_way.len(),
            "vacancies": vacancies,
            "budget": budget_json(view.plan().budget),
            "free_budget": budget_json(view.free_budget()),
            "goal": view.plan().goal,
            "case_names": view.case_names(),
            "models": Vec::from_iter(view.plan().models.iter().map(|model| &model.name)),
            "seed": seed,
        })
    }
}

impl Strategy for ObjectStrategy<'_> {
    fn next(&self, view: &View<'_>, random: &mut Random) -> Result<Vec<Decision>> {
        let shares = view.vacancies(view.policy.branches.saturating_sub(view.graph.under_way.len() as u32));
        if shares.is_empty() {
            return Ok(Vec::new());
        }
        let described = self.describe(view, shares.len(), random.next_u64());
        let requests: Vec<ObjectDecision> = self.object.call("next", described, self.cancel)?;
        decisions_for(view, requests, shares).map_err(|problem| {
            Error::invalid(format!("the strategy `{}` has made a wrong decision: {problem}", self.object.name))
        })
    }
}

fn describe_program(program: &Program) -> Value {
    let submission = &program.submission;
    json!({
        "branch": program.node,
        "score": submission.score,
        "merit": program.merit,
        "case_scores": submission.case_scores,
        "metrics": submission.measured(),
        "note": submission.note,
        "snapshot": submission.snapshot,
        "done": submission.episode.as_ref().is_some_and(|episode| episode.is_done),
    })
}

fn describe_branch(view: &View<'_>, index: usize) -> Value {
    let node = &view.graph.nodes[index];
    json!({
        "index": index,
        "name": node.id.to_string(),
        "parent": node.inherited,
        "best": node.own_best,
        "under_way": node.is_under_way,
        "can_extend": view.can_extend(index),
        "turns": node.turns,
        "submissions": node.submissions,
        "model": node.model,
        "brief": node.start.brief,
        "labels": node.start.labels,
    })
}

fn describe_question(view: &View<'_>, index: usize) -> Value {
    let asked = &view.graph.questions[index];
    // An answer that has come, but is not shown yet, would make the strategy depend on load.
    let answer = if view.graph.under_way.contains(&Job::Question(index)) {
        None
    } else if let Some(Answer::Text(text)) = &asked.answer {
        Some(text.as_str())
    } else {
        Some("")
    };
    let text = if let Question::Model { text, .. } = &asked.question { text.as_str() } else { "" };
    json!({"text": text, "answer": answer})
}

/// Turns what the object has returned into decisions, or says what is wrong. Each decision but a stop takes one of
/// `shares`.
fn decisions_for(
    view: &View<'_>,
    requests: Vec<ObjectDecision>,
    mut shares: Vec<NewBranch>,
) -> Result<Vec<Decision>, String> {
    let jobs = requests.iter().filter(|request| !matches!(request, ObjectDecision::Stop { .. })).count();
    if jobs > shares.len() {
        return Err(format!("it starts {}, but `view.vacancies` is {}", text::counted(jobs, "job"), shares.len()));
    }
    shares.truncate(jobs);
    let shared_turns: u64 = shares.iter().filter_map(|vacancy| vacancy.share.turns).sum();
    let mut allocator = ShareAllocator {
        open: shares.into_iter(),
        spare_turns: view.free_budget().turns.map(|free| free.saturating_sub(shared_turns)),
        audit_turns: view.plan().audits_diffs.into(),
    };
    let mut decisions = Vec::new();
    for request in requests {
        decisions.push(match request {
            ObjectDecision::Start(request) => {
                let vacancy = allocator.take(request.turns);
                start(view, request, vacancy)?
            }
            ObjectDecision::Extend { branch, turns } => extend(view, branch, allocator.take(turns).share)?,
            ObjectDecision::Stop { branch } => Decision::Stop(view.graph.nodes.get(branch).ok_or(NO_SUCH_BRANCH)?.id),
            ObjectDecision::Ask { instructions, text, program } => {
                let shown_files = program_at(view, program)?.map(|program| program.submission.snapshot);
                ask(view, Question::Model { instructions, text, shown_files }, allocator.take(Some(1)).share)?
            }
        });
    }
    Ok(decisions)
}

const NO_SUCH_BRANCH: &str = "it names a branch that is not of this run";

fn program_at<'a>(view: &View<'a>, index: Option<usize>) -> Result<Option<&'a Program>, String> {
    let Some(index) = index else { return Ok(None) };
    let program = view.graph.programs.get(index).ok_or("it names a program that is not of this run")?;
    Ok(Some(program))
}

fn start(view: &View<'_>, request: ObjectStart, vacancy: NewBranch) -> Result<Decision, String> {
    let mut new = view.child_of(program_at(view, request.parent)?, vacancy);
    new.second_parent = program_at(view, request.second_parent)?.and_then(|program| program.id);
    if let Some(index) = request.workspace_of {
        let source = view.graph.nodes.get(index).ok_or(NO_SUCH_BRANCH)?;
        new.files = Files::Workspace { of: source.id, keeps_context: request.keep_context };
        new.round = source.start.round + 1;
        if request.parent.is_none() {
            new.parent = view.graph.best_of(source).and_then(|program| program.id);
        }
    }
    Ok(Decision::Start(NewBranch {
        brief: request.brief,
        model: request.model.unwrap_or(new.model),
        labels: request.labels,
        ..new
    }))
}

fn extend(view: &View<'_>, index: usize, more: Limit) -> Result<Decision, String> {
    let branch = view.graph.nodes.get(index).ok_or(NO_SUCH_BRANCH)?.id;
    if !view.can_extend(index) {
        return Err(format!("branch {branch} cannot be extended now, as its `can_extend` says"));
    }
    Ok(Decision::Extend { branch, share: view.share_with_more(branch, more), leads: false })
}

fn ask(view: &View<'_>, question: Question, share: Limit) -> Result<Decision, String> {
    if view.plan().models.is_empty() {
        return Err("it asks a model, and this run has none".into());
    }
    // A question that the budget has no room for costs nothing, so no budget would end a strategy that kept asking.
    if matches!(view.graph.fresh_answer(), Some(Answer::Unaffordable)) {
        return Err("it asks again, although the budget had no room for its last question".into());
    }
    Ok(Decision::Ask { question, share })
}

impl ShareAllocator {
    /// Takes the next vacancy, and gives it the wanted number of turns, or as many as the budget has left.
    fn take(&mut self, wanted_turns: Option<u64>) -> NewBranch {
        let mut vacancy = self.open.next().expect("the jobs have been counted");
        let Some(wanted) = wanted_turns else { return vacancy };
        let mut turns = wanted.saturating_add(self.audit_turns);
        if let Some(spare) = self.spare_turns {
            let available = spare + vacancy.share.turns.unwrap_or(0);
            turns = turns.min(available);
            self.spare_turns = Some(available - turns);
        }
        vacancy.share.turns = Some(turns);
        vacancy
    }
}
