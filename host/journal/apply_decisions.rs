//! Checks a strategy's decisions, and carries them out on a run's state.

use std::sync::Arc;

use super::branch::Context;
use super::graph::AskedQuestion;
use super::state::{OutOfPlace, Progress};
use super::{
    Amount, Branch, BranchId, Cause, Decision, Files, Job, Limit, MAX_BRANCHES, NewBranch, Question, Round, RunState,
    Submission, SubmissionId,
};

impl RunState {
    /// Checks decisions that are to be carried out together, and says what is wrong with them. They may use only what
    /// the strategy has been shown.
    pub fn check_decisions(&self, decisions: &[Decision]) -> Result<(), String> {
        let mut rounds = self.rounds.len();
        let mut jobs = self.graph.under_way.len();
        let mut extended_or_stopped = Vec::new();
        for decision in decisions {
            match decision {
                Decision::Start(new) => {
                    self.check_new_branch(new)?;
                    if new.round > rounds {
                        return Err(format!("round {} cannot follow round {rounds}", new.round.saturating_add(1)));
                    }
                    rounds = rounds.max(new.round + 1);
                }
                Decision::Extend { branch, .. } | Decision::Stop(branch) => {
                    self.check_at_rest(*branch)?;
                    if self.branch(*branch).is_dropped || extended_or_stopped.contains(branch) {
                        return Err(format!("branch {branch} has been stopped or extended already"));
                    }
                    extended_or_stopped.push(*branch);
                }
                Decision::Ask { question: Question::NeededFiles(submission), .. } => self.check_shown(*submission)?,
                Decision::Ask { .. } => {}
            }
            if !matches!(decision, Decision::Stop(_)) {
                jobs += 1;
            }
        }
        if jobs > MAX_BRANCHES as usize {
            return Err(format!("more than {MAX_BRANCHES} branches would be under way"));
        }
        Ok(())
    }

    fn check_new_branch(&self, new: &NewBranch) -> Result<(), String> {
        for submission in new.parent.into_iter().chain(new.second_parent) {
            self.check_shown(submission)?;
        }
        if let Files::Workspace { of, .. } = new.files {
            self.check_at_rest(of)?;
        }
        if new.model >= self.plan.model_count() {
            return Err(format!("the run has no model at place {}", new.model));
        }
        Ok(())
    }

    fn check_shown(&self, id: SubmissionId) -> Result<(), String> {
        if self.graph.has_shown(id) {
            return Ok(());
        }
        Err(format!("branch {} has shown no valid submission at place {}", id.branch, id.index))
    }

    fn check_at_rest(&self, id: BranchId) -> Result<(), String> {
        match self.branch_index(id) {
            None => Err(format!("there is no branch {id}")),
            Some(index) if self.graph.nodes[index].is_under_way => Err(format!("branch {id} is still under way")),
            Some(_) => Ok(()),
        }
    }

    /// Shows the strategy the result of the oldest job, which must have ended. Returns false if no job is under way.
    pub(super) fn show_next_result(&mut self) -> bool {
        self.graph.show_next(&self.branches)
    }

    /// Carries out decisions that the strategy made after it had been shown `shown` results.
    pub(super) fn apply_decisions(&mut self, shown: u64, decisions: &[Decision]) -> Result<(), OutOfPlace> {
        // The engine shows results without an event, so a journal that is being read catches up here.
        while self.graph.shown < shown {
            if !self.show_next_result() {
                return Err(OutOfPlace);
            }
        }
        self.check_decisions(decisions).map_err(|_| OutOfPlace)?;
        for decision in decisions {
            match decision {
                Decision::Start(new) => self.start_branch(new),
                Decision::Extend { branch, share, leads } => self.extend_branch(*branch, *share, *leads)?,
                Decision::Stop(branch) => self.branch_mut(*branch)?.is_dropped = true,
                Decision::Ask { question, share } => self.add_question(question, *share),
            }
        }
        Ok(())
    }

    fn extend_branch(&mut self, id: BranchId, share: Limit, leads: bool) -> Result<(), OutOfPlace> {
        let index = self.branch_index(id).ok_or(OutOfPlace)?;
        self.branches[index].share = share;
        self.graph.hand_out(index);
        if leads {
            self.rounds[id.round as usize].leader = Some(id);
            self.stage.leader_needs_share = false;
            self.last_progress = Progress { spent: self.spent, score: self.branches[index].best_score() };
        }
        Ok(())
    }

    fn add_question(&mut self, question: &Question, share: Limit) {
        let graph = &mut self.graph;
        let jobs_before = graph.shown + graph.under_way.len() as u64;
        graph.under_way.push_back(Job::Question(graph.questions.len()));
        graph.questions.push(AskedQuestion {
            question: question.clone(),
            share,
            spent: Amount::default(),
            answer: None,
            jobs_before,
        });
    }

    fn start_branch(&mut self, new: &NewBranch) {
        if new.round == self.rounds.len() {
            self.rounds.push(Round { members: Vec::new(), leader: None, cause: new.cause });
            if new.cause == Cause::Schedule {
                self.stage.fork_points_passed += 1;
            }
        }
        let members = &mut self.rounds[new.round].members;
        let id = BranchId { round: new.round as u32, index: members.len() as u32 };
        members.push(self.branches.len());
        let branch = self.new_branch(id, new);
        self.graph.add_node(&branch, new.source().and_then(|source| self.branch_index(source)));
        self.branches.push(branch);
    }

    /// Builds the branch that `new` describes, with all that it inherits. The branch is not added to the run.
    pub fn new_branch(&self, id: BranchId, new: &NewBranch) -> Branch {
        let mut parent = self.submission_or_start(new.parent).clone();
        if let Files::Only(files) = new.files {
            parent = Submission { snapshot: files, workspace: None, times: None, ..parent };
        }
        let mut branch = Branch {
            start: Arc::new(new.clone()),
            times: parent.times,
            episode: parent.episode.clone(),
            second_parent: new.second_parent.map(|id| self.submission(id).snapshot),
            share: new.share,
            began: self.spent.milliseconds,
            ..Branch::new(id, parent.files())
        };
        if let Files::Workspace { of, .. } = new.files {
            let source = self.branch(of);
            branch.workspace = source.workspace;
            branch.times = source.times;
            branch.episode = source.episode.clone();
        }
        branch.context = match new.files {
            Files::Workspace { of, keeps_context: true } => self.branch(of).context.clone(),
            _ => Context::fresh(branch.episode.as_ref()),
        };
        if parent.score.is_some() {
            branch.best = Some(parent);
        }
        branch
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::simulation::{blob, tree};
    use crate::journal::{Event, Policy};

    /// A run in which branch 1.1 has submitted a score of 5 and is at rest. Its workspace differs from that submission.
    fn with_one_result() -> (RunState, SubmissionId) {
        let mut state = RunState::simulated(Policy::default(), 100, &[1.0]);
        let branch = state.simulate_branch(NewBranch::default(), &[5.0]);
        (state, SubmissionId { branch, index: 0 })
    }

    /// Starts a branch, and returns it as it begins.
    fn start(state: &mut RunState, new: NewBranch) -> Branch {
        state.simulate_decisions(vec![Decision::Start(new)]);
        state.branches.last().unwrap().clone()
    }

    #[test]
    fn a_branch_is_named_by_its_round_and_its_position_there() {
        let mut state = RunState::simulated(Policy::default(), 100, &[1.0]);
        let starts = [0, 1, 0, 1, 2].map(|round| Decision::Start(NewBranch { round, ..NewBranch::default() }));
        state.simulate_decisions(starts.into());
        let names = Vec::from_iter(state.branches.iter().map(|branch| branch.id.to_string()));
        assert_eq!(names, ["1.1", "2.1", "1.2", "2.2", "3.1"]);
        assert_eq!(state.graph.under_way.len(), 5);
    }

    #[test]
    fn only_a_scheduled_round_passes_a_fork_point() {
        let mut state = RunState::simulated(Policy::default(), 100, &[1.0]);
        for (round, cause) in [(0, Cause::Opening), (1, Cause::Schedule), (1, Cause::Schedule), (2, Cause::Stagnation)]
        {
            start(&mut state, NewBranch { round, cause, ..NewBranch::default() });
        }
        assert_eq!(state.stage.fork_points_passed, 1);
    }

    #[test]
    fn a_branch_without_a_parent_begins_with_the_starting_solution() {
        let (mut state, _) = with_one_result();
        let branch = start(&mut state, NewBranch::default());
        assert_eq!(branch.workspace, state.plan.start.snapshot);
        assert_eq!(branch.best_score(), Some(1.0));
    }

    #[test]
    fn an_invalid_starting_solution_is_no_best_to_beat() {
        let mut state = RunState::simulated(Policy::default(), 100, &[]);
        assert!(start(&mut state, NewBranch::default()).best.is_none());
    }

    #[test]
    fn a_child_inherits_its_parents_files_and_score_but_no_context() {
        let (mut state, parent) = with_one_result();
        let child = start(&mut state, NewBranch { parent: Some(parent), ..NewBranch::default() });
        assert_eq!(child.workspace, state.submission(parent).snapshot);
        assert_eq!((child.best_score(), child.own_best), (Some(5.0), None));
        assert_eq!(child.context.state_record, None);
        assert_eq!(state.graph.best().unwrap().children, 1);
    }

    #[test]
    fn a_second_parent_gives_files_to_read_and_no_score() {
        let (mut state, parent) = with_one_result();
        let child = start(&mut state, NewBranch { second_parent: Some(parent), ..NewBranch::default() });
        assert_eq!(child.second_parent, Some(state.submission(parent).snapshot));
        assert_eq!(child.best_score(), Some(1.0));
    }

    #[test]
    fn files_that_a_decision_spells_out_also_stand_for_the_parent() {
        let (mut state, parent) = with_one_result();
        let files = Files::Only(tree("needed"));
        let child = start(&mut state, NewBranch { parent: Some(parent), files, ..NewBranch::default() });
        assert_eq!(child.workspace, tree("needed"));
        assert_eq!(child.best_score(), Some(5.0));
        assert_eq!(child.best.unwrap().snapshot, tree("needed"));
    }

    #[test]
    fn a_fork_takes_the_last_workspace_and_the_context_only_if_asked() {
        let (mut state, parent) = with_one_result();
        for (keeps_context, state_record) in [(false, None), (true, Some(blob("state")))] {
            let files = Files::Workspace { of: parent.branch, keeps_context };
            let fork = start(&mut state, NewBranch { files, ..NewBranch::default() });
            assert_eq!(fork.workspace, state.branch(parent.branch).workspace);
            assert_eq!(fork.context.state_record, state_record);
        }
    }

    #[test]
    fn an_extended_branch_is_under_way_again_and_leads_only_if_asked() {
        for leads in [false, true] {
            let (mut state, SubmissionId { branch, .. }) = with_one_result();
            state.simulate_decisions(vec![Decision::Extend { branch, share: Limit::of_turns(7), leads }]);
            assert_eq!(state.branch(branch).share, Limit::of_turns(7));
            assert!(state.graph.under_way == [Job::Branch(0)]);
            assert_eq!(state.leader().is_some(), leads);
        }
    }

    #[test]
    fn a_stopped_branch_still_counts_but_can_never_continue() {
        let (mut state, SubmissionId { branch, .. }) = with_one_result();
        state.simulate_decisions(vec![Decision::Stop(branch)]);
        assert_eq!(state.best().unwrap().score, Some(5.0));
        let extend = Decision::Extend { branch, share: Limit::of_turns(7), leads: false };
        assert_eq!(state.check_decisions(&[extend]), Err("branch 1.1 has been stopped or extended already".into()));
    }

    #[test]
    fn a_question_is_a_job_that_waits_behind_the_older_jobs() {
        let (mut state, _) = RunState::with_two_branches();
        state.simulate_decisions(vec![Decision::Ask { question: Question::Basins(vec![]), share: Limit::of_turns(1) }]);
        assert!(state.graph.under_way == [Job::Branch(0), Job::Branch(1), Job::Question(0)]);
        assert_eq!(state.spent_or_allotted().turns, 10 + 10 + 1);
    }

    #[test]
    fn a_stored_decision_first_shows_the_results_that_the_strategy_had_seen() {
        let (mut state, [first, _]) = RunState::with_two_branches();
        state.simulate(Event::Decided { shown: 1, decisions: vec![Decision::Stop(first)] });
        assert!(state.graph.under_way == [Job::Branch(1)]);
        assert!(state.branch(first).is_dropped);
    }

    #[test]
    fn a_decision_cannot_have_seen_more_results_than_there_were_jobs() {
        let (mut state, _) = RunState::with_two_branches();
        assert_eq!(state.apply(&Event::Decided { shown: 3, decisions: vec![] }), Err(OutOfPlace));
    }

    #[test]
    fn decisions_are_refused_together_if_any_is_wrong() {
        let (mut state, [first, _]) = RunState::with_two_branches();
        let decisions = vec![Decision::Start(NewBranch::default()), Decision::Stop(first)];
        assert_eq!(state.apply(&Event::Decided { shown: 0, decisions }), Err(OutOfPlace));
        assert_eq!(state.branches.len(), 2);
    }

    #[test]
    fn a_second_parent_and_a_question_must_name_a_submission_that_was_shown() {
        let (state, shown) = with_one_result();
        let unknown = SubmissionId { index: 1, ..shown };
        let decisions = [
            Decision::Start(NewBranch { second_parent: Some(unknown), ..NewBranch::default() }),
            Decision::Ask { question: Question::NeededFiles(unknown), share: Limit::default() },
        ];
        for decision in decisions {
            let problem = state.check_decisions(&[decision]).unwrap_err();
            assert_eq!(problem, "branch 1.1 has shown no valid submission at place 1");
        }
    }

    #[test]
    fn a_decision_may_use_only_what_has_been_shown() {
        let (mut state, [first, second]) = RunState::with_two_branches();
        state.simulate_turn(first, vec![Submission::simulated(&[]), Submission::simulated(&[5.0])]);
        state.simulate_turn(second, vec![Submission::simulated(&[5.0])]);
        state.simulate_showing();
        let start = |new| Decision::Start(new);
        let child_of =
            |branch, index| start(NewBranch { parent: Some(SubmissionId { branch, index }), ..NewBranch::default() });
        let files = Files::Workspace { of: second, keeps_context: false };
        let wrong = [
            (vec![child_of(second, 0)], "has shown no valid submission"),
            (vec![child_of(first, 0)], "has shown no valid submission"),
            (vec![start(NewBranch { files, ..NewBranch::default() })], "still under way"),
            (vec![Decision::Stop(second)], "still under way"),
            (vec![Decision::Stop(first), Decision::Stop(first)], "already"),
            (vec![Decision::Stop(BranchId::parse("7.1").unwrap())], "there is no branch 7.1"),
            (vec![start(NewBranch { round: 2, ..NewBranch::default() })], "round 3 cannot follow round 1"),
            (vec![start(NewBranch { model: 1, ..NewBranch::default() })], "no model"),
            (vec![start(NewBranch::default()); 1024], "more than 1024"),
        ];
        for (decisions, complaint) in wrong {
            let problem = state.check_decisions(&decisions).unwrap_err();
            assert!(problem.contains(complaint), "{problem}");
        }
        assert_eq!(state.check_decisions(&[child_of(first, 1), Decision::Stop(first)]), Ok(()));
    }
}
