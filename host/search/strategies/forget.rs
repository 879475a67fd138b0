//! Generations that inherit the best submission and nothing else: no context, no notes and no other files.

use super::Strategy;
use crate::common::Result;
use crate::journal::{Answer, Decision, Files, Limit, NewBranch, Question};
use crate::search::view::{Random, View};

pub(super) struct Forget;

impl Strategy for Forget {
    fn next(&self, view: &View<'_>, _: &mut Random) -> Result<Vec<Decision>> {
        let Some(state) = view.at_rest() else { return Ok(Vec::new()) };
        let generation = view.vacancies(view.policy.branches);
        if generation.is_empty() {
            return Ok(Vec::new());
        }
        let parent = state.best_id();
        // A generation takes two calls: the first asks which files the best needs, and the second finds the answer.
        let files = match (parent, view.graph.fresh_answer()) {
            (None, _) => Files::Parent,
            (Some(_), Some(Answer::Files(needed))) => Files::Only(*needed),
            (Some(best), _) => {
                return Ok(vec![Decision::Ask { question: Question::NeededFiles(best), share: Limit::default() }]);
            }
        };
        let round = state.rounds.len();
        Ok(generation.into_iter().map(|branch| Decision::Start(NewBranch { parent, files, round, ..branch })).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::Submission;
    use crate::search::simulation::{
        apply_decisions, bundled, finish_oldest_job, inherited_scores, one_better, simulate, unasked,
    };

    #[test]
    fn forget_gives_each_generation_only_the_needed_files_of_the_best() {
        let needed = Submission::simulated(&[-1.0]).snapshot;
        let state = simulate(bundled("forget", 72, &[0.0]), one_better, |_, _| Answer::Files(needed));
        assert_eq!(inherited_scores(&state), [[0.0; 4], [6.0; 4], [12.0; 4]].concat());
        assert!(state.branches[4..].iter().all(|branch| branch.start.files == Files::Only(needed)));
    }

    #[test]
    fn the_files_are_asked_for_once_before_each_later_generation() {
        let mut scores_asked_about = Vec::new();
        simulate(bundled("forget", 72, &[0.0]), one_better, |question, state| {
            let Question::NeededFiles(id) = question else { panic!("it asks only for files") };
            scores_asked_about.push(state.submission(*id).score.unwrap());
            Answer::Files(state.submission(*id).snapshot)
        });
        // Each of the three generations has four branches of six turns, and so gains 6.
        assert_eq!(scores_asked_about, [6.0, 12.0]);
    }

    #[test]
    fn nothing_is_asked_while_the_starting_solution_is_the_best() {
        let state = simulate(bundled("forget", 48, &[5.0]), |_| vec![1.0], unasked);
        assert_eq!(inherited_scores(&state), [5.0; 8]);
        assert_eq!(state.rounds.len(), 2);
    }

    #[test]
    fn a_generation_waits_for_all_the_branches_before_it() {
        let mut state = bundled("forget", 72, &[0.0]);
        apply_decisions(&mut state);
        for still_under_way in [3, 2, 1] {
            finish_oldest_job(&mut state, one_better, unasked);
            apply_decisions(&mut state);
            assert_eq!(state.graph.under_way.len(), still_under_way);
        }
    }
}
