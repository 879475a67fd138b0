//! Acts on a run's journalled replies again, and checks that each leads to what the journal says.

mod facts;

use std::collections::HashSet;

use facts::Fact;
use serde::Serialize;
use serde_json::json;

use super::needed_files::needed_files;
use crate::agent::{Agent, score_start};
use crate::common::{Result, in_parallel};
use crate::journal::{Branch, Event, Files, Plan, RunId, RunState, Turn};
use crate::task::{CaseSet, TaskRunner};

/// How many turns are checked at once. Each turn starts from the journal's own state, so none waits for another.
const BATCH: usize = 64;

/// What a replay has checked, and where it differs from the journal.
#[derive(Default, Serialize)]
pub(crate) struct Replayed {
    pub turns: u64,
    pub submissions: u64,
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
pub(crate) struct Difference {
    /// Where in the run the difference is, such as `branch 2.1, turn 7`.
    pub place: String,
    pub what: String,
    pub journalled: String,
    pub replayed: String,
}

impl Replayed {
    /// Notes a difference if the journalled and the replayed fact differ, and returns whether they do.
    fn check(&mut self, place: &str, [journalled, replayed]: [Fact; 2]) -> bool {
        let differs = journalled.value != replayed.value && !journalled.is_unstated;
        if differs {
            self.differences.push(Difference {
                place: place.into(),
                what: journalled.what,
                journalled: journalled.value,
                replayed: replayed.value,
            });
        }
        differs
    }

    /// Compares two lists of facts. Only the first difference is noted, since the others mostly follow from it.
    fn compare(&mut self, place: &str, journalled: Vec<Fact>, replayed: Vec<Fact>) {
        for (journalled, replayed) in journalled.into_iter().zip(replayed) {
            if self.check(place, [journalled, replayed]) {
                break;
            }
        }
    }

    /// Acts on each turn's reply again. Each turn comes with its branch as it was just before the turn ended.
    fn check_turns(&mut self, turns: &[(Branch, Turn)], task_runner: TaskRunner<'_>, agent: &Agent<'_>) -> Result<()> {
        let act = |(branch, _): &(Branch, Turn)| match branch.pending {
            Some(_) => agent.apply_reply(branch.clone(), None).map(Some),
            None => Ok(None),
        };
        // In a damaged store, a turn may need files that only the turn before it makes again. So after an error, the
        // turns are tried one by one.
        let again = in_parallel(turns, task_runner.executor.jobs(), act).or_else(|_| in_parallel(turns, 1, act))?;
        for ((branch, turn), again) in turns.iter().zip(again) {
            self.turns += 1;
            self.submissions += turn.submissions.len() as u64;
            let place = format!("branch {}, turn {}", branch.id, branch.spent.turns);
            match again {
                Some(again) => self.compare(&place, facts::of_turn(turn), facts::of_turn(&again)),
                None => _ = self.check(&place, facts::pair("what followed it", "a turn with no reply", "nothing")),
            }
        }
        Ok(())
    }

    /// Checks the files that decisions spell out. Only those could be made up, since any other branch inherits what an
    /// earlier turn has left.
    fn check_inherited_files(&mut self, state: &RunState, task_runner: TaskRunner<'_>) -> Result<()> {
        let mut checked = HashSet::new();
        for Branch { id, start, .. } in &state.branches {
            if let Files::Only(files) = start.files
                && checked.insert((start.parent, files))
            {
                let needed =
                    needed_files(task_runner, state.submission_or_start(start.parent), state.plan.start.snapshot)?;
                self.check(&format!("branch {id}"), facts::pair("the inherited workspace", files, needed));
            }
        }
        Ok(())
    }

    /// Checks what the plan says of the task and of the starting solution.
    fn check_plan(&mut self, plan: &Plan, task_runner: TaskRunner<'_>, agent: &Agent<'_>) -> Result<()> {
        let TaskRunner { task, store, .. } = task_runner;
        let mut pairs = facts::of_plan(plan, task);
        if plan.starts_empty {
            pairs.push(facts::pair("the empty workspace", plan.start.snapshot, task.empty_start(store)?));
        }
        if let (Some(origin), Some(_)) = (&plan.origin, &task.manifest.benchmark) {
            let score = task_runner.score(task.start, CaseSet::Scored)?.score;
            pairs.push(facts::pair("the project's score", json!(origin.score), json!(score)));
        }
        for pair in pairs {
            self.check("the plan", pair);
        }
        let again = if task.is_object() {
            let Some(again) = agent.recompute_start(plan)? else { return Ok(()) };
            again
        } else {
            score_start(task_runner, plan.start.snapshot, plan.seed)?.0
        };
        let [journalled, again] =
            [&plan.start, &again].map(|start| facts::of_submission("the starting solution", start));
        self.compare("the start", journalled, again);
        Ok(())
    }
}

/// What a replay takes on trust. `lacks_environment` says that the task is an object, and the replay is without it.
pub(crate) fn unchecked_by_replay(lacks_environment: bool) -> Vec<&'static str> {
    let mut unchecked = vec![
        "tokens, dollars and times",
        "who wrote the replies",
        "the prompts and observations",
        "the policy's choices",
        "whether other tries were left out",
    ];
    if lacks_environment {
        unchecked.push("the environment's steps and scores, which a Python object gave");
    }
    unchecked
}

/// Replays a run. `task_runner` must not use cached results. `progress` is told how many turns are done.
pub(crate) fn replay(
    id: &RunId,
    task_runner: TaskRunner<'_>,
    agent: &Agent<'_>,
    progress: impl Fn(u64),
) -> Result<Replayed> {
    let mut replayed = Replayed::default();
    let mut batch = Vec::new();
    let state = id.read_with(task_runner.store, |event, state| {
        if let Event::Acted { branch, turn } = event {
            batch.push((state.branch(*branch).clone(), Turn::clone(turn)));
        }
        if batch.len() == BATCH {
            replayed.check_turns(&std::mem::take(&mut batch), task_runner, agent)?;
            progress(replayed.turns);
        }
        Ok(())
    })?;
    replayed.check_turns(&batch, task_runner, agent)?;
    replayed.check_inherited_files(&state, task_runner)?;
    replayed.check_plan(&state.plan, task_runner, agent)?;
    Ok(replayed)
}
