//! What a journal asserts and a replay must repeat, as values that can be compared and shown.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use crate::journal::{Origin, Plan, Submission, Turn};
use crate::packages::Packages;
use crate::task::{CaseSet, Task};

/// One value that a journal asserts or a replay finds, with the words for what it is.
pub(super) struct Fact {
    pub what: String,
    pub value: String,
    /// The value is empty, as it also is in runs from before such values were journalled. So the journal asserts
    /// nothing by it.
    pub is_unstated: bool,
}

fn fact(what: &str, value: impl Display) -> Fact {
    Fact { what: what.into(), value: value.to_string(), is_unstated: false }
}

fn fact_or(what: &str, value: Option<impl Display>, otherwise: &str) -> Fact {
    fact(what, value.map_or(otherwise.into(), |value| value.to_string()))
}

/// A fact that not every run has journalled.
fn optional_fact(what: &str, value: impl Serialize) -> Fact {
    let value = json!(value).to_string();
    Fact { is_unstated: ["null", "[]", "{}", "\"\""].contains(&value.as_str()), ..fact(what, value) }
}

/// The facts of a submission. `name` is what the submission is called, such as `submission 1`.
pub(super) fn of_submission(name: &str, submission: &Submission) -> Vec<Fact> {
    let episode = submission.episode.as_ref();
    let objection = submission.thrown_out.as_ref().map(|audit| format!("{}: {}", audit.score, audit.reason));
    let mut facts = vec![
        fact("snapshot", submission.snapshot),
        fact_or("audit", objection, "no objection"),
        fact_or("score", submission.score, "none"),
        fact_or("held-out score", submission.held_out_score, "none"),
        fact_or("environment", episode.map(|episode| episode.state), "none"),
        fact("episode", json!(episode)),
        optional_fact("list of metrics", &submission.metrics),
        optional_fact("list of scores by case", &submission.case_scores),
        // A fork may continue from the workspace.
        optional_fact("workspace", submission.workspace),
        optional_fact("summary of cases", &submission.by_case),
        optional_fact("note", &submission.note),
    ];
    for fact in &mut facts {
        fact.what = format!("the {} of {name}", fact.what);
    }
    facts
}

/// The facts of a turn.
///
/// Times are left out: they would differ with any change in fuel counts, even where all the files are the same. So are
/// the interpreter, whose memory holds times, and the observation, whose wording is no promise. No score depends on
/// these.
pub(super) fn of_turn(turn: &Turn) -> Vec<Fact> {
    let mut facts = vec![
        fact("the workspace", turn.workspace),
        fact_or("/scratch", turn.scratch, "empty"),
        fact_or("/tmp", turn.tmp, "empty"),
        fact("the state record", turn.state_record.hash()),
        fact("the number of submissions", turn.submissions.len()),
    ];
    for (number, submission) in (1..).zip(&turn.submissions) {
        facts.extend(of_submission(&format!("submission {number}"), submission));
    }
    facts.extend([
        fact_or("the environment's patience", turn.turns_left, "endless"),
        fact("the environment's flush", turn.flushes),
        fact_or("the reply's rejection", turn.rejection, "none"),
        fact_or("the tool that failed", turn.failed_tool.as_ref(), "none"),
    ]);
    facts
}

/// What the plan says of its task, each beside what the task's own files say.
pub(super) fn of_plan(plan: &Plan, task: &Task) -> Vec<[Fact; 2]> {
    let pins = Vec::from_iter(task.packages.iter().flat_map(Packages::pins));
    // Older runs tried no forgery, so either claim stands here. The report tries one itself.
    let may_be_forged = plan.is_forgeable && task.shows_submission_to_scorer();
    let mut pairs = vec![
        ("the task's name", json!(plan.task_name), json!(task.manifest.name)),
        ("the goal", json!(plan.goal), json!(task.manifest.goal)),
        ("the list of references", json!(plan.references), json!(task.manifest.references)),
        ("`has_held_out`", json!(plan.has_held_out), json!(task.case_count(CaseSet::HeldOut) > 0)),
        ("`forgeable`", json!(plan.is_forgeable), json!(task.is_forgeable() || may_be_forged)),
        ("the list of packages", json!(plan.packages), json!(pins)),
    ];
    if !plan.case_names.is_empty() {
        pairs.push(("the list of cases", json!(plan.case_names), json!(task.case_names(CaseSet::Scored))));
    }
    if let Some(audit) = plan.audit {
        pairs.push(("the audit's rule", json!(audit), json!(task.audit(Some(audit.repeats)))));
    }
    if let Some(Origin { files, build, test, bench, metric, .. }) = &plan.origin {
        let benchmark = task.manifest.benchmark.as_ref();
        pairs.extend([
            ("the project", json!(files), json!(task.start)),
            ("the build", json!(build), json!(benchmark.map(|benchmark| &benchmark.build))),
            ("the test command", json!(test), json!(benchmark.map(|benchmark| &benchmark.test))),
            ("the benchmark", json!(bench), json!(benchmark.map(|benchmark| benchmark.command_with_setup(bench)))),
            ("the metric", json!(metric), json!(benchmark.map(|benchmark| &benchmark.metric))),
        ]);
    }
    Vec::from_iter(pairs.into_iter().map(|(what, planned, own)| [fact(what, planned), fact(what, own)]))
}

/// One journalled fact, beside what the replay has found.
pub(super) fn pair(what: &str, journalled: impl Display, replayed: impl Display) -> [Fact; 2] {
    [fact(what, journalled), fact(what, replayed)]
}
