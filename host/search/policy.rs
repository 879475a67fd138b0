//! Search policies, and whether one fits a budget.

use include_dir::{Dir, include_dir};

use crate::agent::CallSize;
use crate::common::{Error, Result, settings};
use crate::journal::{Limit, Policy};

static POLICIES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/policies/search");

pub(crate) const DEFAULT_POLICY: &str = "fork-and-flush";
const MAX_BRANCHES: u32 = 1024;
const FEWEST_CALLS: u64 = 3;

/// The bundled search policy of that name, or else the file at that path.
pub(crate) fn load_policy(name_or_path: &str) -> Result<Policy> {
    let text = settings::policy_text(&POLICIES, "search", name_or_path)?;
    let policy = settings::parse(name_or_path, text.as_bytes())?;
    check_shape(&policy).map(|()| policy).map_err(|problem| Error::invalid(problem).about(name_or_path))
}

fn check_shape(Policy { branches, fork_points, branch_share }: &Policy) -> Result<(), String> {
    if !(1..=MAX_BRANCHES).contains(branches) {
        return Err(format!("`branches` must be from 1 to {MAX_BRANCHES}"));
    }
    if !(*branch_share > 0.0 && *branch_share <= 1.0) {
        return Err("`branch_share` must be above 0 and at most 1".into());
    }
    if fork_points.first() != Some(&0.0) || !fork_points.iter().chain(&[1.0]).is_sorted_by(|a, b| a < b) {
        return Err("`fork_points` must start with 0, rise, and stay below 1".into());
    }
    let needed = f64::from(*branches) * branch_share;
    let mut rounds = fork_points.iter().zip(fork_points.iter().skip(1).chain(&[1.0]));
    match rounds.find(|(start, end)| *end - *start + 1e-9 < needed) {
        Some((start, end)) => Err(format!(
            "a round needs {branches} branches × {branch_share} = {needed:.4} of the budget, \
             but the one from {start} to {end} has only {:.4}",
            end - start
        )),
        None => Ok(()),
    }
}

/// Refuses a budget that would leave a branch too little to achieve anything.
pub(crate) fn check_schedule(policy: &Policy, budget: Limit, call: &CallSize) -> Result<()> {
    let share = budget.times(policy.branch_share);
    let too_small = |unit: &str, total: u64, share: u64, needed: u64, reason: String| {
        let message = format!("a branch would get {} × {total} = {share} {unit}, but {reason}", policy.branch_share);
        let enough = (needed as f64 / policy.branch_share - 1e-6).ceil();
        Error::invalid(message)
            .with_hint(format!("use --budget {enough}{unit} or more, or a policy with a larger branch_share"))
    };
    if let Some((total, share)) = budget.turns.zip(share.turns).filter(|(_, share)| *share < FEWEST_CALLS) {
        return Err(too_small("turns", total, share, FEWEST_CALLS, format!("it needs at least {FEWEST_CALLS}")));
    }
    if budget.turns.is_none() && call.most_tokens == 0 {
        return Err(Error::invalid("the tuner uses no tokens, so this budget would never run out")
            .with_hint("give a budget in turns, or name a model with --model"));
    }
    // What a call does not use of its reservation is free again for the next.
    let needed = (FEWEST_CALLS - 1) * call.typical_tokens + call.most_tokens;
    if let Some((total, share)) = budget.tokens.zip(share.tokens).filter(|(_, share)| *share < needed) {
        let CallSize { typical_tokens, most_tokens } = call;
        let reason = format!(
            "{FEWEST_CALLS} calls need {needed}: about {typical_tokens} for each of two, and a reservation of \
             {most_tokens} for the third's prompt and --max-output-tokens"
        );
        return Err(too_small("tokens", total, share, needed, reason));
    }
    Ok(())
}
