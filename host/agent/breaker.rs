//! The breaker: what a run changes when replies keep achieving nothing, and when it stops paying for them.
//!
//! Every decision here depends on the journal alone. `docs/guides/unattended.md` states the rules for users.

use crate::common::{Error, ErrorKind, Result, text};
use crate::journal::{Amount, BranchId, Event, Failure, Health, Limit, Rejection, RunState, Waste};
use crate::model::{ModelSpec, Usage};
use crate::store::Store;

/// The fraction of the budget that failures in a row may take.
pub(crate) const FAILURE_ALLOWANCE: f64 = 0.05;
/// In a budget of so few turns, the allowance has no room for a second try. It gets [`FAILURES_IN_FEW_TURNS`] instead.
const FEW_TURNS: u64 = 40;
const FAILURES_IN_FEW_TURNS: u64 = 5;
/// The most failures in a row, however cheap, for a branch or for a model that has never worked.
const MAX_FAILURES: u32 = 8;
/// The most failures in a row, over all its branches, for a model that has worked. A few bad branches cause fewer.
const MAX_FAILURES_OF_A_MODEL: u32 = 25;
/// The most repeated turns in a row for a branch that costs money.
const MAX_REPETITIONS: u32 = 20;
/// The run raises no cap on output above this many tokens. Current models allow no more.
pub(super) const HIGHEST_OUTPUT_CAP: u64 = 128_000;

/// Why a branch is to take no more turns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trip {
    /// The branch's model has failed too often, counting all its branches.
    Model,
    /// The branch's own replies keep changing nothing.
    Failures,
    /// The branch keeps repeating an earlier turn.
    Repetitions,
}

/// Why the breaker stops a branch's next turn, if it does.
pub(crate) fn trip(state: &RunState, id: BranchId) -> Option<Trip> {
    if state.plan.is_tuner() {
        None
    } else if has_given_up_on_model(state, id) {
        Some(Trip::Model)
    } else if has_failed_too_often(state, id) {
        Some(Trip::Failures)
    } else if has_repeated_too_often(state, id) {
        Some(Trip::Repetitions)
    } else {
        None
    }
}

fn has_failed_too_often(state: &RunState, id: BranchId) -> bool {
    let branch = state.branch(id);
    let health = state.health_of(id);
    // A few failures in a row are common, and mean little unless each is as expensive as a reply that is cut off.
    let is_significant = health.failures >= 6 || health.last_failure.is_some_and(|failure| failure.is_cut_off());
    let is_costly = branch.failures >= 3 && is_significant && !is_within_allowance(state, health.failed_spending);
    branch.failures >= MAX_FAILURES || is_costly
}

fn has_repeated_too_often(state: &RunState, id: BranchId) -> bool {
    let branch = state.branch(id);
    // Stopping saves only money and tokens: where neither is counted, a model may yet find its way out.
    let metered = Limit { turns: None, milliseconds: None, ..state.plan.budget };
    let spending = state.health_of(id).repeated_spending;
    let is_costly = branch.repetitions >= 3 && metered.part_used(spending) >= FAILURE_ALLOWANCE;
    let is_endless = branch.repetitions >= MAX_REPETITIONS && branch.spent.nanodollars > 0;
    is_costly || is_endless
}

/// Whether the model of this branch is to get no more calls, in any branch.
pub(crate) fn has_given_up_on_model(state: &RunState, id: BranchId) -> bool {
    let health = state.health_of(id);
    if health.has_worked {
        return health.failures >= MAX_FAILURES_OF_A_MODEL;
    }
    // The second try is always made, since it is the first with a higher cap or in the other form. A lost reply
    // may have cost nothing, and a command that fails is often a fair try, so both of those get more tries.
    let was_lost = health.last_failure.is_some_and(|failure| failure.waste.is_none());
    let assured_tries = if was_lost { 3 } else { 2 };
    let has_had_its_tries = health.failures >= assured_tries || health.failed_commands >= 6;
    let cap = state.model_of(id).map_or(0, |model| model.max_output_tokens);
    let is_at_limit = health.failures >= MAX_FAILURES || health.failed_commands >= MAX_FAILURES_OF_A_MODEL;
    is_at_limit || (has_had_its_tries && !affords_failures(state, id, 1, cap))
}

/// Whether one model's `spending` on failures is within its part of the allowance. A run's models have equal parts.
fn is_within_allowance(state: &RunState, spending: Amount) -> bool {
    let budget = state.plan.budget;
    let allowance = FAILURE_ALLOWANCE / state.plan.model_count() as f64;
    if budget.turns.is_some_and(|turns| turns <= FEW_TURNS) {
        let others = Limit { turns: None, ..budget };
        return spending.turns <= FAILURES_IN_FEW_TURNS && others.part_used(spending) < allowance;
    }
    budget.part_used(spending) < allowance
}

/// Whether this many more failures like the last, under this cap on output, would stay within the allowance.
fn affords_failures(state: &RunState, id: BranchId, count: usize, cap: u64) -> bool {
    let health = state.health_of(id);
    let next = match health.last_failure {
        Some(failure) if failure.is_cut_off() => {
            let at_cap = state.cost_of(id, Usage { output: cap, ..failure.usage }, None);
            Amount::from_fn(|measure| at_cap.get(measure).max(failure.cost.get(measure)))
        }
        Some(failure) => failure.cost,
        None => Amount::default(),
    };
    // The next prompt is a little longer, since it tells of the failure.
    let padded = Amount { tokens: next.tokens / 50, nanodollars: next.nanodollars / 50, ..Amount::default() } + next;
    is_within_allowance(state, (0..count).fold(health.failed_spending, |sum, _| sum + padded))
}

/// The change to make before a branch's next call, if its model's failures call for one.
///
/// `allowed_cap` lowers a cap on output to what the server allows.
pub(super) fn adaptation(state: &RunState, id: BranchId, allowed_cap: impl Fn(u64) -> u64) -> Option<Event> {
    let spec = state.model_of(id)?;
    let health = state.health_of(id);
    let model = state.model_index(id);
    let cap = spec.max_output_tokens;
    let form = spec.reply_form;
    if health.has_met_cap
        && let Some(raised) = raised_cap(state, id, spec).map(&allowed_cap)
        && raised > cap
    {
        let notice = format!("a reply of {} was cut off, so replies may now have {raised} tokens", spec.name);
        return Some(Event::Adapted { model, max_output_tokens: raised, reply_form: form, notice });
    }
    let is_last_try = !health.has_worked && !affords_failures(state, id, 2, cap);
    let failures_before_switch = if health.has_worked {
        3
    } else if is_last_try {
        1
    } else {
        2
    };
    // A model that is a Python object was written for one form of reply.
    if spec.is_object || health.failures_in_this_form < failures_before_switch || has_given_up_on_model(state, id) {
        return None;
    }
    let notice = format!("the replies of {} keep failing, so it is now asked for {}", spec.name, form.other());
    Some(Event::Adapted { model, max_output_tokens: cap, reply_form: form.other(), notice })
}

/// The highest of a few steps up from a model's cap that its window and the budget have room for.
fn raised_cap(state: &RunState, id: BranchId, spec: &ModelSpec) -> Option<u64> {
    if !spec.is_cap_adjustable {
        return None;
    }
    let cap = spec.max_output_tokens;
    let branch = state.branch(id);
    let share = state.stage_budget().times(state.plan.policy.smallest_share());
    let fits_share = |raised: u64| {
        let more = state.cost_of(id, Usage { output: raised.saturating_sub(cap), ..Usage::default() }, None);
        share.allows(Amount { turns: 0, ..branch.last_reserved + more })
    };
    // If even a try at the present cap would exceed the allowance, the last try may as well have the best chance.
    let must_be_frugal = !state.health_of(id).has_worked && affords_failures(state, id, 1, cap);
    let steps =
        [cap * 2, cap * 3 / 2, cap * 5 / 4].map(|step| step.min(HIGHEST_OUTPUT_CAP).min(spec.context_window / 2));
    steps.into_iter().find(|raised| fits_share(*raised) && (!must_be_frugal || affords_failures(state, id, 1, *raised)))
}

/// The error for a branch that the breaker has stopped: the cause, and what to change.
pub(crate) fn explain(state: &RunState, id: BranchId, trip: Trip, store: &Store) -> Result<Error> {
    let branch = state.branch(id);
    let health = state.health_of(id);
    let agent = state.model_of(id).map_or("the agent", |model| &model.name);
    let summary = match trip {
        Trip::Model => {
            format!("the last {} calls to {agent} achieved nothing", health.failures + health.failed_commands)
        }
        Trip::Failures => format!("the last {} replies of {agent} changed nothing", branch.failures),
        Trip::Repetitions => {
            let message = format!("{agent} has repeated itself for {} turns", branch.repetitions);
            let hint = "give it an idea with `forkflush hint`, or resume with another --model";
            return Ok(Error::new(ErrorKind::NoProgress, message).with_hint(hint));
        }
    };
    no_progress_error(summary, state.model_of(id), health, store)
}

/// Fails for a run that has spent its budget although not one reply was of use.
pub(crate) fn check_something_worked(state: &RunState, store: &Store) -> Result<()> {
    let health = &state.health[0];
    let turns = state.branches.iter().map(|branch| branch.spent.turns).sum();
    if turns == 0 || state.wasted.turns < turns {
        return Ok(());
    }
    let error = no_progress_error("not one reply changed anything".into(), state.plan.models.first(), health, store)?;
    Err(error)
}

/// An error that says `summary`, and then how the model's last reply failed and what the user can do about that.
fn no_progress_error(summary: String, model: Option<&ModelSpec>, health: &Health, store: &Store) -> Result<Error> {
    let Some(Failure { waste, reply, .. }) = health.last_failure else {
        let hint = "`forkflush show RUN --branch NAME` shows the turns";
        return Ok(Error::new(ErrorKind::NoProgress, summary).with_hint(hint));
    };
    let words = match reply {
        Some(reply) => store.read_text(reply)?,
        None => String::new(),
    };
    let quoted = if words.trim().is_empty() { String::new() } else { format!(": {}", text::one_line(&words, 160)) };
    let another_model = "resume with another --model; `forkflush doctor` tries one";
    let (cause, hint) = match waste {
        None => ("got no reply, and may have been billed".into(), "try again later"),
        Some(Waste::Rejected(Rejection::CutOff)) => (
            format!("was cut off at {} tokens", model.map_or(0, |model| model.max_output_tokens)),
            "resume with a higher --max-output-tokens, a lower --reasoning-effort or another --model",
        ),
        Some(Waste::Rejected(Rejection::Refusal)) => (format!("was a refusal{quoted}"), another_model),
        Some(Waste::Rejected(Rejection::Syntax)) if quoted.is_empty() => ("was empty".into(), another_model),
        Some(Waste::Rejected(Rejection::Syntax)) => (format!("was not understood{quoted}"), another_model),
        Some(Waste::Rejected(Rejection::Schema | Rejection::Overwrite)) => {
            (format!("had a patch that broke the state record's schema{quoted}"), another_model)
        }
        Some(Waste::NoAction | Waste::Repeated) => ("had no action".into(), another_model),
        Some(Waste::ActionFailed) => (format!("had an action that failed{quoted}"), another_model),
    };
    Ok(Error::new(ErrorKind::NoProgress, format!("{summary}; the last {cause}")).with_hint(hint))
}
