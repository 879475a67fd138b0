//! The `submit` tool of `forkflush mcp`: scores a snapshot, and compares it with the best so far.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::short_id::short_id;
use crate::agent::{self, ToolOutput};
use crate::common::{Result, text};
use crate::store::TreeId;
use crate::task::{CaseSet, Goal, ScoredSubmission, Seed, TaskRunner};

/// The best submission of the current snapshot since the last `checkout`. Each seed has its own best, or mere luck
/// would count as a gain.
pub(super) type Bests = BTreeMap<Seed, ScoredSubmission>;

/// Scores a snapshot. Returns text for a model, and fields for a program.
///
/// Without `bests`, both depend on the snapshot and the seed alone.
pub(super) fn submit(
    task_runner: TaskRunner<'_>,
    snapshot: TreeId,
    seed: Seed,
    bests: Option<&Mutex<Bests>>,
) -> Result<(ToolOutput, Value)> {
    let submitted =
        task_runner.store.without_repositories(task_runner.store.files_of(snapshot)?, task_runner.task.start)?;
    let report = task_runner.score_with_seed(submitted, CaseSet::Scored, seed)?;
    let details = agent::feedback(task_runner, submitted, &report, seed)?.join("\n");
    let mut data = json!({"valid": report.score.is_some(), "score": report.score, "seed": seed.0});
    let metrics = task_runner.task.metrics_for_agent(&report.metrics);
    if !metrics.is_empty() {
        data["metrics"] = json!(metrics);
    }
    let with_seed = if seed == Seed::USUAL { String::new() } else { format!(" with seed {seed}") };
    let Some(score) = report.score else {
        return Ok((ToolOutput::failure(format!("It is invalid{with_seed}, so it has no score.\n{details}")), data));
    };
    let mut verdict = format!("It scored {}{with_seed}.", text::score(score));
    if let Some(bests) = bests {
        verdict += &compare_with_best(
            &mut bests.lock(),
            task_runner.task.manifest.goal,
            seed,
            ScoredSubmission { snapshot, score },
        );
    }
    Ok((ToolOutput::success(format!("{verdict}\n{details}")), data))
}

/// Returns a sentence on how a submission compares with the best, and keeps the submission if it is better.
fn compare_with_best(bests: &mut Bests, goal: Goal, seed: Seed, new: ScoredSubmission) -> String {
    if let Some(best) = bests.get(&seed)
        && !goal.prefers(Some(new.score), Some(best.score))
    {
        return format!(" The best is {}, at snapshot {}.", text::score(best.score), short_id(best.snapshot));
    }
    bests.insert(seed, new);
    " That is the best so far, counting from the last `checkout`.".into()
}
