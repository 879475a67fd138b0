//! The graph of branches as a strategy sees it.
//!
//! Branches work side by side and end in an order that depends on load. Their results enter the graph, or are *shown*,
//! in the order in which the work was handed out, so nothing here depends on load.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::{Amount, Answer, Branch, BranchId, Limit, NewBranch, Question, Submission, SubmissionId};
use crate::task::Goal;

pub(crate) struct Graph {
    goal: Goal,
    /// One node for each branch, in the order in which they were started. So each node comes after its parents.
    pub nodes: Vec<Node>,
    /// The starting solution if it is valid, and then the valid submissions in the order in which they were shown.
    pub programs: Vec<Program>,
    /// The index in `programs` of each submission. The key `None` is the starting solution.
    program_indices: HashMap<Option<SubmissionId>, usize>,
    best: Option<usize>,
    /// For each scored case, the index of the program that does best on that case.
    case_leaders: Vec<Option<usize>>,
    pub questions: Vec<AskedQuestion>,
    /// The work whose results are not shown yet, oldest first.
    pub under_way: VecDeque<Job>,
    /// How many results have been shown.
    pub shown: u64,
    /// What a new branch needs if it is to take a turn, to judge by the last branch that was shown.
    pub least_share: Amount,
    /// For each model, how many of its latest branches in a row have been set aside.
    pub set_aside_in_a_row: Vec<u32>,
}

/// A piece of work that the engine gives a thread.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Job {
    /// The turns of the branch whose node has this index.
    Branch(usize),
    /// The answering of the question with this index.
    Question(usize),
}

/// What the strategy has been shown of a branch.
pub(crate) struct Node {
    pub id: BranchId,
    pub start: Arc<NewBranch>,
    /// The index of the node whose files the branch began with.
    pub source: Option<usize>,
    /// This and `model` are copies from `start`, so that a scan of all nodes follows no pointer.
    pub group: usize,
    pub model: usize,
    pub is_under_way: bool,
    /// The index of the program that the branch inherited.
    pub inherited: Option<usize>,
    /// The index of the best of the branch's own programs.
    pub own_best: Option<usize>,
    /// How many of the branch's submissions have been shown, valid or not.
    pub submissions: usize,
    /// How many of the branch's turns have been shown.
    pub turns: u64,
    /// The branch took no turn when it was last given work.
    pub is_stalled: bool,
}

/// A valid submission.
pub(crate) struct Program {
    /// `None` for the starting solution.
    pub id: Option<SubmissionId>,
    /// The index of the node that submitted the program.
    pub node: Option<usize>,
    /// The score, negated if the goal is to minimise, so that more is always better.
    pub merit: f64,
    /// How many branches have inherited the program.
    pub children: u32,
    pub submission: Arc<Submission>,
}

/// A question that the strategy has asked.
pub(crate) struct AskedQuestion {
    pub question: Question,
    pub share: Limit,
    pub spent: Amount,
    pub answer: Option<Answer>,
    /// How many jobs had been handed out before this question.
    pub(super) jobs_before: u64,
}

/// Whether the submission `new` replaces the best so far. Each comes with the index of its node. A tie goes to the
/// earlier node, so the order in which submissions are compared makes no difference.
pub(super) fn displaces(
    (new, new_node): (&Submission, Option<usize>),
    (best, best_node): (&Submission, Option<usize>),
    goal: Goal,
) -> bool {
    new.beats(Some(best), goal) || (new_node < best_node && !best.beats(Some(new), goal))
}

impl Graph {
    pub(super) fn new(goal: Goal, start: &Submission, models: usize) -> Self {
        let mut graph = Self {
            goal,
            nodes: Vec::new(),
            programs: Vec::new(),
            program_indices: HashMap::new(),
            best: None,
            case_leaders: Vec::new(),
            questions: Vec::new(),
            under_way: VecDeque::new(),
            shown: 0,
            least_share: Amount::default(),
            set_aside_in_a_row: vec![0; models],
        };
        graph.add_program(None, None, &Arc::new(start.clone()));
        graph
    }

    pub fn best(&self) -> Option<&Program> {
        self.program(self.best)
    }

    pub fn best_index(&self) -> Option<usize> {
        self.best
    }

    pub fn program(&self, index: Option<usize>) -> Option<&Program> {
        Some(&self.programs[index?])
    }

    /// The starting solution, if it is valid.
    pub fn start(&self) -> Option<&Program> {
        self.programs.first().filter(|program| program.id.is_none())
    }

    /// The better of what a node inherited and what it made.
    pub fn best_of(&self, node: &Node) -> Option<&Program> {
        match (self.program(node.inherited), self.program(node.own_best)) {
            (Some(inherited), Some(own)) if !own.submission.beats(Some(&inherited.submission), self.goal) => {
                Some(inherited)
            }
            (inherited, own) => own.or(inherited),
        }
    }

    /// For each scored case, the program that does best on that case. A tie goes to the better overall score.
    pub fn case_leaders(&self) -> impl Iterator<Item = Option<&Program>> {
        self.case_leaders.iter().map(|index| self.program(*index))
    }

    /// The answer to the latest question, if the answer has been shown and no work has been handed out since.
    pub fn fresh_answer(&self) -> Option<&Answer> {
        let asked = self.questions.last()?;
        if self.shown != asked.jobs_before + 1 || !self.under_way.is_empty() {
            return None;
        }
        asked.answer.as_ref()
    }

    pub(super) fn has_shown(&self, id: SubmissionId) -> bool {
        self.program_indices.contains_key(&Some(id))
    }

    /// Adds the node of a new branch, and puts the branch under way.
    pub(super) fn add_node(&mut self, branch: &Branch, source: Option<usize>) {
        let inherited = self.program_indices.get(&branch.start.parent).copied();
        if let Some(index) = inherited {
            self.programs[index].children += 1;
        }
        self.nodes.push(Node {
            id: branch.id,
            start: branch.start.clone(),
            source,
            group: branch.start.group,
            model: branch.start.model,
            is_under_way: false,
            inherited,
            own_best: None,
            submissions: 0,
            turns: 0,
            is_stalled: false,
        });
        self.hand_out(self.nodes.len() - 1);
    }

    /// Puts a branch under way, as the newest job.
    pub(super) fn hand_out(&mut self, node: usize) {
        self.nodes[node].is_under_way = true;
        self.under_way.push_back(Job::Branch(node));
    }

    /// Takes in the result of the oldest job, which must have ended. Returns false if no job is under way.
    pub(super) fn show_next(&mut self, branches: &[Branch]) -> bool {
        let Some(job) = self.under_way.pop_front() else { return false };
        self.shown += 1;
        if let Job::Branch(node) = job {
            self.show_branch(node, &branches[node]);
        }
        true
    }

    /// Brings a node up to date with its branch.
    fn show_branch(&mut self, node_index: usize, branch: &Branch) {
        for index in self.nodes[node_index].submissions..branch.submissions.len() {
            let id = SubmissionId { branch: branch.id, index };
            self.add_program(Some(id), Some(node_index), &branch.submissions[index]);
        }
        let node = &mut self.nodes[node_index];
        node.submissions = branch.submissions.len();
        node.is_stalled = node.turns == branch.spent.turns;
        node.turns = branch.spent.turns;
        node.is_under_way = false;
        self.note_health_and_call_size(branch);
    }

    /// Notes what a branch shows of its model's health, and of how large a share must be.
    fn note_health_and_call_size(&mut self, branch: &Branch) {
        let model = branch.start.model % self.set_aside_in_a_row.len();
        if branch.set_aside.is_some() {
            self.set_aside_in_a_row[model] += 1;
        } else if branch.spent.turns > 0 {
            self.set_aside_in_a_row[model] = 0;
            self.least_share = Amount { turns: 1, milliseconds: branch.last_turn_took, ..branch.last_reserved };
        } else {
            // Not one call has fitted the branch's share, so the next branch needs a larger share.
            let larger = |share: Option<u64>| share.map_or(0, |share| share.saturating_add(share / 8 + 1));
            self.least_share.tokens = larger(branch.share.tokens);
            self.least_share.nanodollars = larger(branch.share.nanodollars);
        }
    }

    /// Adds a submission to the programs, unless it is invalid.
    fn add_program(&mut self, id: Option<SubmissionId>, node: Option<usize>, submission: &Arc<Submission>) {
        let Some(score) = submission.score else { return };
        let goal = self.goal;
        let index = self.programs.len();
        let merit = goal.gain(score, 0.0);
        self.programs.push(Program { id, node, merit, children: 0, submission: submission.clone() });
        self.program_indices.insert(id, index);
        if self.best().is_none_or(|best| displaces((submission, node), (&best.submission, best.node), goal)) {
            self.best = Some(index);
        }
        if let Some(node) = node {
            let own_best = self.program(self.nodes[node].own_best);
            if submission.beats(own_best.map(|program| &*program.submission), goal) {
                self.nodes[node].own_best = Some(index);
            }
        }
        self.update_case_leaders(index, submission, merit);
    }

    /// Makes the new program at `index` the leader of each case on which it does best.
    fn update_case_leaders(&mut self, index: usize, submission: &Submission, merit: f64) {
        self.case_leaders.resize(self.case_leaders.len().max(submission.case_scores.len()), None);
        for (case, score) in submission.case_scores.iter().enumerate() {
            let takes_lead = match self.program(self.case_leaders[case]) {
                Some(leader) => {
                    let leading_score = leader.submission.case_scores[case];
                    self.goal.prefers(*score, leading_score) || (*score == leading_score && merit > leader.merit)
                }
                None => score.is_some(),
            };
            if takes_lead {
                self.case_leaders[case] = Some(index);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::journal::{RunState, Submission};

    #[test]
    fn results_are_shown_in_the_order_of_starting_whichever_ends_first() {
        let (mut state, [first, second]) = RunState::with_two_branches();
        state.simulate_turn(second, vec![Submission::simulated(&[9.0])]);
        state.simulate_turn(first, vec![Submission::simulated(&[5.0])]);
        let mut bests = vec![state.graph.best().unwrap().merit];
        for _ in 0..2 {
            state.simulate_showing();
            bests.push(state.graph.best().unwrap().merit);
        }
        assert_eq!(bests, [1.0, 5.0, 9.0]);
    }
}
