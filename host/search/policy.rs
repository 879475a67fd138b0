//! Loads search policies, and checks that a policy makes sense and fits a budget.

use include_dir::{Dir, include_dir};

use super::strategies::shares_in_round;
use super::view::share_of;
use crate::agent::CallSize;
use crate::common::{Error, Result, settings};
use crate::journal::{Inherit, Limit, MAX_BRANCHES, Measure, Plan, Policy, StrategyKind};
use crate::model::ModelSpec;

static POLICIES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/policies/search");

pub(crate) const DEFAULT_POLICY: &str = "fork-and-flush";
/// A branch's share must have room for this many calls.
const FEWEST_CALLS: u64 = 3;

/// Each bundled policy's name and text.
pub(crate) fn bundled_policies() -> impl Iterator<Item = (&'static str, &'static str)> {
    settings::bundled(&POLICIES)
}

/// The text of the bundled search policy of that name, or else of the file at that path.
pub(crate) fn policy_text(name_or_path: &str) -> Result<String> {
    settings::policy_text(&POLICIES, "search policy", name_or_path)
}

pub(crate) fn load_policy(name_or_path: &str) -> Result<Policy> {
    parse_policy(name_or_path, policy_text(name_or_path)?.as_bytes())
}

/// Refuses a policy whose keys or values make no sense, whatever the budget.
pub(crate) fn check_policy(policy: &Policy) -> Result<()> {
    check_keys(policy).map_err(Error::invalid)?;
    check_values(policy).map_err(Error::invalid)?;
    check_rounds(policy).map_err(Error::invalid)
}

pub(crate) fn parse_policy(name_or_path: &str, bytes: &[u8]) -> Result<Policy> {
    let policy: Policy = settings::parse(name_or_path, bytes)?;
    if policy.strategy == StrategyKind::Python {
        return Err(Error::invalid(format!("{name_or_path}: a file cannot name the strategy `python`"))
            .with_hint("give the object to `forkflush.run` in Python, as its `policy`"));
    }
    check_policy(&policy).map_err(|error| error.about(name_or_path))?;
    Ok(policy)
}

/// Refuses a key that the policy's strategy would ignore.
fn check_keys(policy: &Policy) -> Result<(), String> {
    use StrategyKind::{Advisor, Basins, Evolve, Rounds};
    let strategy = policy.strategy;
    let has_leaders = strategy.has_leaders();
    // Each key, whether the policy gives it, and whether the strategy uses it.
    let keys = [
        ("`fork_points`", !policy.fork_points.is_empty(), has_leaders),
        ("`halving`", policy.halving, has_leaders),
        ("[stagnation]", policy.stagnation.is_some(), has_leaders),
        ("`flush`", !policy.flush, strategy == Rounds),
        ("`inherit`", policy.inherit != Inherit::Workspace, strategy == Rounds),
        ("[nudge]", policy.nudge.is_some(), strategy == Rounds),
        ("`branch_turns`", policy.branch_turns.is_some(), !has_leaders),
        ("`trials`", policy.trials.is_some(), strategy == Advisor),
        ("`islands`", policy.islands.is_some(), strategy == Evolve),
        ("`fresh_branches`", policy.fresh_branches.is_some(), strategy == Basins),
    ];
    match keys.into_iter().find(|(_, is_given, is_used)| *is_given && !is_used) {
        Some((key, ..)) => {
            Err(format!("the strategy `{strategy}` has no use for {key}; remove it, or name another `strategy`"))
        }
        None => Ok(()),
    }
}

/// Refuses a value that is out of range, or that contradicts another.
fn check_values(policy: &Policy) -> Result<(), String> {
    let Policy { branches, fork_points, branch_share, stagnation, nudge, models, .. } = policy;
    let is_part = |value: f64| value > 0.0 && value <= 1.0;
    let rises =
        fork_points.iter().chain(&[1.0]).is_sorted_by(|a, b| a < b) && fork_points.iter().all(|point| *point >= 0.0);
    let rules = [
        ((1..=MAX_BRANCHES).contains(branches), "`branches` must be from 1 to 1024"),
        (is_part(*branch_share), "`branch_share` must be above 0 and at most 1"),
        (rises, "`fork_points` must rise, and lie from 0 to below 1"),
        (
            policy.flush || policy.inherit == Inherit::Workspace,
            "a branch that keeps its context must inherit the workspace",
        ),
        (stagnation.is_none_or(|rule| is_part(rule.patience)), "`patience` must be above 0 and at most 1"),
        (stagnation.is_none_or(|rule| (0.0..f64::INFINITY).contains(&rule.min_gain)), "`min_gain` must be 0 or more"),
        (
            stagnation.is_none() || fork_points.iter().all(|point| *point == 0.0),
            "with [stagnation], the only fork point can be 0",
        ),
        (nudge.as_ref().is_none_or(|nudge| is_part(nudge.part)), "the nudge's `part` must be above 0 and at most 1"),
        (
            policy.ever_forks() || *branches == 1,
            "it never forks; give `fork_points` or [stagnation], or `branches = 1`",
        ),
        (
            models.len() <= *branches as usize || !policy.strategy.has_leaders(),
            "there are more `models` than `branches`",
        ),
        (policy.branch_turns != Some(0), "`branch_turns` must be at least 1"),
        (policy.trials != Some(0), "`trials` must be at least 1"),
        (policy.islands.is_none_or(|islands| (1..=1024).contains(&islands)), "`islands` must be from 1 to 1024"),
        (policy.fresh_branches.is_none_or(|fresh| fresh < *branches), "`fresh_branches` must be fewer than `branches`"),
    ];
    match rules.into_iter().find(|(holds, _)| !holds) {
        Some((_, problem)) => Err(problem.into()),
        None => Ok(()),
    }
}

/// Refuses a schedule in which a round would not end before the next begins, or before the budget ends.
fn check_rounds(policy: &Policy) -> Result<(), String> {
    let shares = shares_in_round(policy);
    let each = policy.branch_share;
    let needed = f64::from(shares) * each;
    let starts = match policy.stagnation {
        // The earliest round then begins once the patience has run out.
        Some(rule) if policy.fork_points.is_empty() => vec![rule.patience],
        _ => policy.fork_points.clone(),
    };
    let ends = policy.fork_points.iter().copied().skip(1).chain([1.0]);
    let mut rounds = starts.into_iter().zip(ends);
    let units = if policy.halving { "shares, with halving," } else { "branches" };
    match rounds.find(|(start, end)| end - start + 1e-9 < needed) {
        Some((start, end)) => Err(format!(
            "a round needs {shares} {units} × {each} = {needed:.4} of the budget, but the one from {start} to {end} has only {:.4}",
            end - start
        )),
        None => Ok(()),
    }
}

/// Refuses a budget in dollars if a model has no known price.
pub(crate) fn check_prices(budget: Limit, models: &[ModelSpec]) -> Result<()> {
    if budget.nanodollars.is_none() {
        return Ok(());
    }
    let Some(model) = models.iter().find(|model| model.prices.is_none()) else { return Ok(()) };
    Err(Error::invalid(format!("{} has no known price, so a budget in dollars cannot be kept", model.name))
        .with_hint("give dollars for a million tokens, like --price input=3,output=15; load a newer list with --price-list; or give the budget in turns, tokens or hours, like --budget 100turns"))
}

/// Refuses a budget that cannot be measured, or that would never run out.
pub(crate) fn check_budget(budget: Limit, plan: &Plan, call: &CallSize) -> Result<()> {
    let models = &plan.models;
    if let Some(spec) = &plan.outside {
        let lacks =
            |what: &str| format!("the profile of {} reads no {what}, so such a budget cannot be kept", spec.name);
        if budget.tokens.is_some() && !spec.reports_tokens {
            return Err(Error::invalid(lacks("tokens")).with_hint("add [usage] to it, or use turns or hours"));
        }
        if budget.nanodollars.is_some() && !plan.is_priced() {
            return Err(Error::invalid(lacks("cost")).with_hint("have it read `usd`, or tokens and give --price"));
        }
    }
    check_prices(budget, models)?;
    check_prices(budget, plan.ask_model.as_slice()).map_err(|error| {
        error.about("the environment's ask_model").with_hint("give `price` in `ask_options`, or budget in tokens")
    })?;
    if budget.parts().all(|(measure, _)| measure != Measure::Milliseconds && call.most.get(measure) == 0) {
        let agent = if models.is_empty() { "the tuner uses no tokens" } else { "a model is free" };
        return Err(Error::invalid(format!("{agent}, so a budget of {budget} would never run out"))
            .with_hint("add a budget in turns or hours"));
    }
    Ok(())
}

/// Refuses a budget that would leave a branch too little to achieve anything.
pub(crate) fn check_schedule(policy: &Policy, budget: Limit, call: &CallSize) -> Result<()> {
    let part = policy.smallest_share();
    let calls = if policy.ever_forks() { FEWEST_CALLS.min(policy.branch_turns.unwrap_or(u64::MAX)) } else { 1 };
    for (measure, share) in share_of(budget, part, 1).parts() {
        let typical = call.typical.get(measure);
        let most = call.most.get(measure);
        // What a call does not use of its reservation is free again for the next.
        let needed = (calls - 1) * typical + most;
        if share < needed {
            let [total, share, needed_text, typical, most] =
                [budget.amount().get(measure), share, needed, typical, most].map(|value| measure.show(value));
            let reason = match measure {
                Measure::Turns => format!("it needs at least {needed}"),
                _ if calls == 1 => format!("a call reserves {most} for its prompt and --max-output-tokens"),
                _ => format!(
                    "{calls} calls need {needed_text}: about {typical} for each but the last, and a reservation of {most} \
                     for that one's prompt and --max-output-tokens"
                ),
            };
            let enough = least_budget(measure, needed, part);
            return Err(Error::invalid(format!("a branch would get {part} × {total} = {share}, but {reason}"))
                .with_hint(format!("use --budget {enough} or more, or a policy with a larger branch_share")));
        }
    }
    Ok(())
}

/// The smallest budget of which `part` is at least `needed`, written as `--budget` takes it.
fn least_budget(measure: Measure, needed: u64, part: f64) -> String {
    let enough = (needed as f64 / part - 1e-6).ceil();
    match measure {
        // Rounded up to whole cents.
        Measure::Nanodollars => format!("{}usd", (enough / 1e7).ceil() / 100.0),
        _ => measure.show(enough as u64).replace(' ', ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::{DEFAULT_BUDGET, parse_budget};

    #[test]
    fn every_bundled_policy_fits_the_default_budget() {
        let budget = parse_budget(&[DEFAULT_BUDGET.into()]).unwrap();
        assert_eq!(bundled_policies().count(), 14);
        for (name, _) in bundled_policies() {
            check_schedule(&load_policy(name).unwrap(), budget, &CallSize::FREE).unwrap();
        }
    }
}
