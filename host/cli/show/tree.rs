//! The branches of a run, round by round.

use crate::analysis::Outline;
use crate::cli::{describe, terminal};
use crate::common::{Result, text};
use crate::journal::{Branch, RunState};
use crate::model::Money;

const LISTED_ROUNDS: usize = 16;
/// The most branches that are listed, over all listed rounds.
const LISTED_BRANCHES: usize = 64;
const MOST_IN_ROUND: usize = 16;
/// How many branches are named at each end of a long line of descent.
const NAMED_AT_EACH_END: usize = 10;

type Row = [String; 6];

pub(super) fn print(state: &RunState, lists_all: bool) -> Result<()> {
    let outline = if lists_all {
        Outline::of(state, usize::MAX, usize::MAX)
    } else {
        let in_round = LISTED_BRANCHES / state.rounds.len().clamp(1, LISTED_ROUNDS);
        Outline::of(state, LISTED_ROUNDS, in_round.min(MOST_IN_ROUND))
    };
    let [tokens, cost] = cost_cells(state, "tokens".into(), "cost".into());
    let mut rows = vec![["branch".into(), "its best".into(), "turns".into(), tokens, cost, String::new()]];
    let mut next_round = 0;
    for outlined in &outline.rounds {
        if outlined.index > next_round {
            rows.push(heading(format!("({} left out)", text::counted(outlined.index - next_round, "round"))));
        }
        next_round = outlined.index + 1;
        let members = &state.rounds[outlined.index].members;
        let origins = Vec::from_iter(members.iter().map(|index| origin(&state.branches[*index])));
        let have_one_origin = origins.iter().all(|origin| *origin == origins[0]);
        let shared_origin = if have_one_origin { format!(", {}", origins[0]) } else { String::new() };
        rows.push(heading(format!("round {next_round}{shared_origin}")));
        for (count, index) in (1..).zip(&outlined.branches) {
            let branch = &state.branches[*index];
            let mut remarks = if have_one_origin { Vec::new() } else { vec![origin(branch)] };
            remarks.extend(marks(state, &outline, *index).map(String::from));
            let mut labels = Vec::from_iter(&branch.start.labels);
            labels.sort_by_key(|(_, value)| value.len());
            remarks.extend(labels.iter().map(|(name, value)| text::one_line(&format!("{name} {value}"), 70)));
            let [tokens, cost] =
                cost_cells(state, branch.spent.tokens.to_string(), Money(branch.spent.nanodollars).to_string());
            rows.push([
                format!("{} {}", if count == members.len() { "└─" } else { "├─" }, branch.id),
                describe::score(branch.own_best),
                branch.spent.turns.to_string(),
                tokens,
                cost,
                remarks.join(", "),
            ]);
        }
        if outlined.branches.len() < members.len() {
            rows.push(heading(format!("└─ {} more", members.len() - outlined.branches.len())));
        }
    }
    terminal::print("")?;
    terminal::print_table(&rows)?;
    let listed: usize = outline.rounds.iter().map(|round| round.branches.len()).sum();
    if listed < state.branches.len() {
        terminal::print(&format!("{listed} of {} branches are listed; --all lists the rest", state.branches.len()))?;
    }
    print_descent(state, &outline, lists_all)
}

/// The cells for tokens and cost, each empty if the run has no such figure.
pub(super) fn cost_cells(state: &RunState, tokens: String, cost: String) -> [String; 2] {
    if state.plan.is_tuner() {
        return Default::default();
    }
    [tokens, if state.is_priced() { cost } else { String::new() }]
}

fn heading(text: String) -> Row {
    let mut row = Row::default();
    row[0] = text;
    row
}

/// Returns the words that say what became of a branch.
fn marks(state: &RunState, outline: &Outline, index: usize) -> impl Iterator<Item = &'static str> {
    let branch = &state.branches[index];
    let has_found_best = outline.descent.last() == Some(&index);
    let marks = [
        (state.round_of(branch.id).leader == Some(branch.id), "led on"),
        (branch.is_dropped, "cut"),
        (has_found_best, "found the best"),
        (!has_found_best && outline.is_in_descent(index), "ancestor of the best"),
    ];
    marks.into_iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| mark)
}

pub(super) fn origin(branch: &Branch) -> String {
    let source = branch.start.source().map_or("the start".into(), |source| source.to_string());
    match branch.start.second_parent {
        Some(second) => format!("from {source} and {}", second.branch),
        None => format!("from {source}"),
    }
}

fn print_descent(state: &RunState, outline: &Outline, names_all: bool) -> Result<()> {
    let mut names = Vec::from_iter(outline.descent.iter().map(|index| state.branches[*index].id.to_string()));
    if names.len() < 2 {
        return Ok(());
    }
    if !names_all && names.len() > 2 * NAMED_AT_EACH_END + 1 {
        let middle = NAMED_AT_EACH_END..names.len() - NAMED_AT_EACH_END;
        names.splice(middle.clone(), [format!("({} more)", middle.len())]);
    }
    terminal::print(&format!("\nthe best's line of descent: start → {}", names.join(" → ")))
}
