//! As in GEPA, any program that is the best on some case can be a parent, and the more cases it leads on, the likelier
//! it is drawn. So a program that has solved one hard case is built on, even if its overall score is poor.

use rand::seq::IndexedRandom;

use super::Strategy;
use crate::common::{Result, text};
use crate::journal::{Decision, NewBranch, Program};
use crate::search::view::{Random, View};

const MAX_NAMED_CASES: usize = 12;

pub(super) struct Pareto;

impl Strategy for Pareto {
    fn next(&self, view: &View<'_>, random: &mut Random) -> Result<Vec<Decision>> {
        let Some(branch) = view.vacancy() else { return Ok(Vec::new()) };
        // A program is in this list once for each case that it leads on.
        let leaders = Vec::from_iter(view.graph.case_leaders().flatten());
        let Some(&parent) = leaders.choose(random) else {
            return Ok(vec![Decision::Start(view.child_of(view.graph.best(), branch))]);
        };
        let cases_led = leaders.iter().filter(|leader| leader.id == parent.id).count();
        let branch = NewBranch { brief: brief(view, parent), ..view.child_of(Some(parent), branch) };
        Ok(vec![Decision::Start(branch.labelled("parent leads on", text::counted(cases_led, "case")))])
    }
}

/// The brief that tells a branch on which cases its parent is behind, or `None` if the parent is behind on none.
fn brief(view: &View<'_>, parent: &Program) -> Option<String> {
    let shown = |score: Option<f64>| score.map_or("invalid".into(), text::score);
    let mut behind = Vec::new();
    for (case, (name, leader)) in view.case_names().iter().zip(view.graph.case_leaders()).enumerate() {
        let score_of = |program: &Program| program.submission.case_scores.get(case).copied().flatten();
        let own = score_of(parent);
        let leading = leader.and_then(score_of);
        if own != leading {
            behind.push(format!("{} ({} against its {})", text::one_line(name, 40), shown(leading), shown(own)));
        }
    }
    if behind.is_empty() {
        return None;
    }
    let cases = text::first_few(&behind, MAX_NAMED_CASES);
    Some(include_str!("briefs/pareto.md").trim_end().replace("{cases}", &cases))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::Branch;
    use crate::search::simulation::{inherited_scores, simulate, stepwise, unasked};

    #[test]
    fn pareto_draws_parents_by_how_many_cases_they_lead_on() {
        let mut programs = vec![vec![1.0, 1.0, 1.0, 9.0], vec![4.0, 4.0, 4.0, 0.0], vec![3.5, 3.5, 3.5, 8.0]];
        let state = simulate(stepwise("pareto", 400, &[0.0; 4]), |_| programs.pop().unwrap_or(vec![0.0; 4]), unasked);
        let children_of = |first_case: f64| {
            let is_child =
                |branch: &&Branch| state.submission_or_start(branch.start.parent).case_scores[0] == Some(first_case);
            Vec::from_iter(state.branches[3..].iter().filter(is_child))
        };
        // The best in all leads on no case.
        assert_eq!(children_of(3.5).len(), 0);
        assert!(children_of(1.0).len().abs_diff(100) < 25 && children_of(4.0).len().abs_diff(300) < 25);
        assert!(children_of(4.0)[0].start.brief.as_ref().unwrap().contains("these: d (9 against its 0)."));
    }

    #[test]
    fn a_child_is_told_only_the_cases_on_which_its_parent_is_behind() {
        let mut state = stepwise("pareto", 10, &[5.0, 1.0, 2.0]);
        state.simulate_branch(NewBranch::default(), &[0.0, 3.0, 4.0]);
        let told = brief(&View::of(&state), state.graph.start().unwrap()).unwrap();
        assert!(told.contains("these: b (3 against its 1), c (4 against its 2)."), "{told}");
    }

    #[test]
    fn a_program_that_leads_on_every_case_is_the_only_parent() {
        let better_on_both = |branch: &Branch| vec![branch.best_score().unwrap() / 2.0 + 1.0; 2];
        let state = simulate(stepwise("pareto", 3, &[0.0, 0.0]), better_on_both, unasked);
        assert_eq!(inherited_scores(&state), [0.0, 2.0, 4.0]);
        assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.id.to_string())), ["1.1", "2.1", "3.1"]);
        assert!(state.branches.iter().all(|branch| branch.start.brief.is_none()));
    }

    #[test]
    fn a_tie_on_a_case_goes_to_the_better_overall_score() {
        let mut state = stepwise("pareto", 20, &[5.0, 0.0]);
        state.simulate_branch(NewBranch::default(), &[5.0, 1.0]);
        let state = simulate(state, |_| Vec::new(), unasked);
        assert_eq!(inherited_scores(&state)[1..], [6.0; 19]);
    }

    #[test]
    fn with_nothing_valid_branches_begin_with_the_starting_solution() {
        let state = simulate(stepwise("pareto", 3, &[]), |_| Vec::new(), unasked);
        assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.start.parent)), [None; 3]);
    }
}
