//! The graph of branches as a strategy sees it.
//!
//! Branches work side by side and end in an order that depends on load. Their results enter the graph in the order in
//! which the work was handed out, so nothing here depends on load.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::{Amount, Answer, Branch, BranchId, Limit, NewBranch, Question, Submission, SubmissionId};
use crate::task::Goal;

pub(crate) struct Graph {
    goal: Goal,
    /// In the order in which they were started, so each comes after its parents.
    pub nodes: Vec<Node>,
    /// In the order in which they were shown, after the starting solution if that is valid.
    pub programs: Vec<Program>,
    places: HashMap<Option<SubmissionId>, usize>,
    best: Option<usize>,
    /// For each scored case, the place of the program that does best on it.
    case_leaders: Vec<Option<usize>>,
    pub inquiries: Vec<Inquiry>,
    /// The work whose results are not shown yet, oldest first.
    pub under_way: VecDeque<Job>,
    /// How many results have been shown.
    pub shown: u64,
    /// What a new branch needs if it is to take a turn, to judge by the last one.
    pub least_share: Amount,
    /// For each model, how many of its latest branches in a row have been set aside.
    pub set_aside_in_a_row: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Job {
    /// By its place among the nodes.
    Branch(usize),
    /// By its place among the inquiries.
    Question(usize),
}

pub(crate) struct Node {
    pub id: BranchId,
    pub start: Arc<NewBranch>,
    /// The place of the node whose files it began with.
    pub source: Option<usize>,
    /// This and `model` are copies from `start`, so that a scan of all nodes follows no pointer.
    pub group: usize,
    pub model: usize,
    pub is_under_way: bool,
    /// The place of the program that it inherited.
    pub inherited: Option<usize>,
    /// The place of the best of its own programs.
    pub own_best: Option<usize>,
    /// How many of its submissions have been shown, valid or not.
    pub submissions: usize,
    /// How many of its turns have been shown.
    pub turns: u64,
    /// It took no turn when it was last given work.
    pub is_stalled: bool,
}

/// A valid submission.
pub(crate) struct Program {
    /// The starting solution has none.
    pub id: Option<SubmissionId>,
    /// The place of the node that made it.
    pub node: Option<usize>,
    /// Its score, negated if the goal is to minimise, so that more is always better.
    pub merit: f64,
    /// How many branches have inherited it.
    pub children: u32,
    pub submission: Arc<Submission>,
}

/// A question that the strategy has asked.
pub(crate) struct Inquiry {
    pub question: Question,
    pub share: Limit,
    pub spent: Amount,
    pub answer: Option<Answer>,
    /// How many jobs had been handed out before it.
    pub(super) jobs_before: u64,
}

/// Whether a submission takes the place of the best so far. Each comes with the place of its node, and a tie goes to the
/// earlier node, so the order in which they are compared makes no difference.
pub(super) fn displaces(new: (&Submission, Option<usize>), best: (&Submission, Option<usize>), goal: Goal) -> bool {
    new.0.beats(Some(best.0), goal) || (new.1 < best.1 && !best.0.beats(Some(new.0), goal))
}

impl Graph {
    pub(super) fn new(goal: Goal, start: &Submission, models: usize) -> Self {
        let mut graph = Self {
            goal,
            nodes: Vec::new(),
            programs: Vec::new(),
            places: HashMap::new(),
            best: None,
            case_leaders: Vec::new(),
            inquiries: Vec::new(),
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

    pub fn best_place(&self) -> Option<usize> {
        self.best
    }

    pub fn program(&self, place: Option<usize>) -> Option<&Program> {
        Some(&self.programs[place?])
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

    /// For each scored case, the program that does best on it. A tie goes to the better score in all.
    pub fn case_leaders(&self) -> impl Iterator<Item = Option<&Program>> {
        self.case_leaders.iter().map(|place| self.program(*place))
    }

    /// The answer to the latest question, if that has been shown and no work has been handed out since.
    pub fn fresh_answer(&self) -> Option<&Answer> {
        let inquiry = self.inquiries.last()?;
        if self.shown != inquiry.jobs_before + 1 || !self.under_way.is_empty() {
            return None;
        }
        inquiry.answer.as_ref()
    }

    pub(super) fn has_shown(&self, id: SubmissionId) -> bool {
        self.places.contains_key(&Some(id))
    }

    pub(super) fn add_node(&mut self, branch: &Branch, source: Option<usize>) {
        let inherited = self.places.get(&branch.start.parent).copied();
        if let Some(place) = inherited {
            self.programs[place].children += 1;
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

    pub(super) fn hand_out(&mut self, node: usize) {
        self.nodes[node].is_under_way = true;
        self.under_way.push_back(Job::Branch(node));
    }

    /// Takes in the result of the oldest job, which must have ended.
    pub(super) fn show_next(&mut self, branches: &[Branch]) -> Option<()> {
        let job = self.under_way.pop_front()?;
        self.shown += 1;
        let Job::Branch(node) = job else { return Some(()) };
        let branch = &branches[node];
        for place in self.nodes[node].submissions..branch.submissions.len() {
            self.add_program(Some(SubmissionId { branch: branch.id, place }), Some(node), &branch.submissions[place]);
        }
        self.nodes[node].submissions = branch.submissions.len();
        self.nodes[node].is_stalled = self.nodes[node].turns == branch.spent.turns;
        self.nodes[node].turns = branch.spent.turns;
        self.nodes[node].is_under_way = false;
        self.learn_from(branch);
        Some(())
    }

    /// Notes what a branch shows of its model's health, and of how large a share must be.
    fn learn_from(&mut self, branch: &Branch) {
        let model = branch.start.model % self.set_aside_in_a_row.len();
        if branch.set_aside.is_some() {
            self.set_aside_in_a_row[model] += 1;
        } else if branch.spent.turns > 0 {
            self.set_aside_in_a_row[model] = 0;
            self.least_share = Amount { turns: 1, milliseconds: branch.last_turn_took, ..branch.last_reserved };
        } else {
            // Not one call has fitted its share.
            let more = |share: Option<u64>| share.map_or(0, |share| share.saturating_add(share / 8 + 1));
            (self.least_share.tokens, self.least_share.nanodollars) =
                (more(branch.share.tokens), more(branch.share.nanodollars));
        }
    }

    /// An invalid submission is left out.
    fn add_program(&mut self, id: Option<SubmissionId>, node: Option<usize>, submission: &Arc<Submission>) {
        let Some(score) = submission.score else { return };
        let (goal, place) = (self.goal, self.programs.len());
        let merit = goal.gain(score, 0.0);
        self.programs.push(Program { id, node, merit, children: 0, submission: submission.clone() });
        self.places.insert(id, place);
        if self.best().is_none_or(|best| displaces((submission, node), (&best.submission, best.node), goal)) {
            self.best = Some(place);
        }
        if let Some(node) = node {
            let own_best = self.program(self.nodes[node].own_best);
            if submission.beats(own_best.map(|program| &*program.submission), goal) {
                self.nodes[node].own_best = Some(place);
            }
        }
        self.case_leaders.resize(self.case_leaders.len().max(submission.case_scores.len()), None);
        for (case, score) in submission.case_scores.iter().enumerate() {
            let takes_lead = match self.program(self.case_leaders[case]) {
                Some(leader) => {
                    let leading_score = leader.submission.case_scores[case];
                    goal.prefers(*score, leading_score) || (*score == leading_score && merit > leader.merit)
                }
                None => score.is_some(),
            };
            if takes_lead {
                self.case_leaders[case] = Some(place);
            }
        }
    }
}
