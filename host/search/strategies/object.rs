//! A strategy that is an object. It is shown the graph as JSON, and its decisions get their shares here.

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
    told: Mutex<Told>,
}

/// What the object has been shown by this process. It is sent only the rest, so a step costs little in a long run.
#[derive(Default)]
struct Told {
    programs: usize,
    nodes: Vec<NodeVersion>,
}

/// All that can change of a node changes one of these.
#[derive(Clone, Copy, PartialEq)]
struct NodeVersion {
    is_under_way: bool,
    can_go_on: bool,
    turns: u64,
    submissions: usize,
}

/// Programs and branches are named by their places in the graph.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wish {
    Start(StartWish),
    Extend { branch: usize, turns: Option<u64> },
    Stop { branch: usize },
    Ask { instructions: String, text: String, program: Option<usize> },
}

#[derive(Deserialize)]
struct StartWish {
    parent: Option<usize>,
    second_parent: Option<usize>,
    workspace_of: Option<usize>,
    keep_context: bool,
    brief: Option<String>,
    turns: Option<u64>,
    model: Option<usize>,
    labels: BTreeMap<String, String>,
}

/// The shares that one call's decisions draw on.
struct Vacancies {
    open: std::vec::IntoIter<NewBranch>,
    /// What the budget has beyond those shares, if it limits turns.
    spare_turns: Option<u64>,
    /// What an auditor needs beside a branch's last turn.
    audit_turns: u64,
}

impl<'a> ObjectStrategy<'a> {
    pub fn new(object: &'a Object, cancel: &'a Cancel) -> Self {
        Self { object, cancel, told: Mutex::default() }
    }

    fn describe(&self, view: &View<'_>, vacancies: usize, seed: u64) -> Value {
        let (graph, mut told) = (view.graph, self.told.lock());
        let programs = Value::from_iter(graph.programs[told.programs..].iter().map(describe_program));
        let mut nodes = Vec::new();
        let mut branches = Vec::new();
        for (place, node) in graph.nodes.iter().enumerate() {
            let (is_under_way, can_go_on) = (node.is_under_way, view.can_go_on(place));
            nodes.push(NodeVersion { is_under_way, can_go_on, turns: node.turns, submissions: node.submissions });
            if told.nodes.get(place) != nodes.last() {
                branches.push(describe_branch(view, place));
            }
        }
        *told = Told { programs: graph.programs.len(), nodes };
        json!({
            "new_programs": programs,
            "changed_branches": branches,
            "questions": Value::from_iter((0..graph.inquiries.len()).map(|place| describe_question(view, place))),
            "best": graph.best_place(),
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
        let wishes: Vec<Wish> = self.object.call("next", described, self.cancel)?;
        decisions_for(view, wishes, shares).map_err(|problem| {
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

fn describe_branch(view: &View<'_>, place: usize) -> Value {
    let node = &view.graph.nodes[place];
    json!({
        "index": place,
        "name": node.id.to_string(),
        "parent": node.inherited,
        "best": node.own_best,
        "under_way": node.is_under_way,
        "can_extend": view.can_go_on(place),
        "turns": node.turns,
        "submissions": node.submissions,
        "model": node.model,
        "brief": node.start.brief,
        "labels": node.start.labels,
    })
}

fn describe_question(view: &View<'_>, place: usize) -> Value {
    let inquiry = &view.graph.inquiries[place];
    // An answer that has come, but is not shown yet, would make the strategy depend on load.
    let answer = match &inquiry.answer {
        _ if view.graph.under_way.contains(&Job::Question(place)) => None,
        Some(Answer::Text(text)) => Some(text.as_str()),
        _ => Some(""),
    };
    let asked = if let Question::Model { text, .. } = &inquiry.question { text.as_str() } else { "" };
    json!({"text": asked, "answer": answer})
}

fn decisions_for(view: &View<'_>, wishes: Vec<Wish>, mut shares: Vec<NewBranch>) -> Result<Vec<Decision>, String> {
    let jobs = wishes.iter().filter(|wish| !matches!(wish, Wish::Stop { .. })).count();
    if jobs > shares.len() {
        return Err(format!("it starts {}, but `view.vacancies` is {}", text::counted(jobs, "job"), shares.len()));
    }
    shares.truncate(jobs);
    let shared_turns: u64 = shares.iter().filter_map(|vacancy| vacancy.share.turns).sum();
    let mut vacancies = Vacancies {
        open: shares.into_iter(),
        spare_turns: view.free_budget().turns.map(|free| free.saturating_sub(shared_turns)),
        audit_turns: view.plan().audits_diffs.into(),
    };
    let mut decisions = Vec::new();
    for wish in wishes {
        decisions.push(match wish {
            Wish::Start(wish) => {
                let vacancy = vacancies.take(wish.turns);
                start(view, wish, vacancy)?
            }
            Wish::Extend { branch, turns } => extend(view, branch, vacancies.take(turns).share)?,
            Wish::Stop { branch } => Decision::Stop(view.graph.nodes.get(branch).ok_or(NO_SUCH_BRANCH)?.id),
            Wish::Ask { instructions, text, program } => {
                let shown_files = program_at(view, program)?.map(|program| program.submission.snapshot);
                ask(view, Question::Model { instructions, text, shown_files }, vacancies.take(Some(1)).share)?
            }
        });
    }
    Ok(decisions)
}

const NO_SUCH_BRANCH: &str = "it names a branch that is not of this run";

fn program_at<'a>(view: &View<'a>, place: Option<usize>) -> Result<Option<&'a Program>, String> {
    let Some(place) = place else { return Ok(None) };
    view.graph.programs.get(place).map(Some).ok_or_else(|| "it names a program that is not of this run".into())
}

fn start(view: &View<'_>, wish: StartWish, vacancy: NewBranch) -> Result<Decision, String> {
    let mut new = view.child_of(program_at(view, wish.parent)?, vacancy);
    new.second_parent = program_at(view, wish.second_parent)?.and_then(|program| program.id);
    if let Some(place) = wish.workspace_of {
        let source = view.graph.nodes.get(place).ok_or(NO_SUCH_BRANCH)?;
        new.files = Files::Workspace { of: source.id, keeps_context: wish.keep_context };
        new.round = source.start.round + 1;
        if wish.parent.is_none() {
            new.parent = view.graph.best_of(source).and_then(|program| program.id);
        }
    }
    Ok(Decision::Start(NewBranch {
        brief: wish.brief,
        model: wish.model.unwrap_or(new.model),
        labels: wish.labels,
        ..new
    }))
}

fn extend(view: &View<'_>, place: usize, more: Limit) -> Result<Decision, String> {
    let branch = view.graph.nodes.get(place).ok_or(NO_SUCH_BRANCH)?.id;
    if !view.can_go_on(place) {
        return Err(format!("branch {branch} cannot be extended now, as its `can_extend` says"));
    }
    Ok(Decision::Extend { branch, share: view.share_with_more(branch, more), leads: false })
}

fn ask(view: &View<'_>, question: Question, share: Limit) -> Result<Decision, String> {
    if view.plan().models.is_empty() {
        return Err("it asks a model, and this run has none".into());
    }
    // Such a question costs nothing, so no budget would end a strategy that kept asking.
    if matches!(view.graph.fresh_answer(), Some(Answer::Unaffordable)) {
        return Err("it asks again, although the budget had no room for its last question".into());
    }
    Ok(Decision::Ask { question, share })
}

impl Vacancies {
    /// The next vacancy. It has the wanted number of turns, or as many as the budget has left.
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
