//! A run's state without a store, an agent or a task, for the tests of the journal and of the strategies.

use serde_json::json;

use super::{BranchId, Event, Limit, Policy, Rules, RunId, RunState, Submission, Turn};
use crate::model::{Ending, Usage};
use crate::sandbox::Limits;
use crate::store::{Blob, Store, TreeId};

thread_local! {
    static STORE: (Store, tempfile::TempDir) = {
        let folder = tempfile::tempdir().unwrap();
        (Store::open(folder.path()).unwrap(), folder)
    };
}

fn blob(text: &str) -> Blob {
    STORE.with(|(store, _)| store.put_blob(text.as_bytes()).unwrap())
}

/// Different texts give different ids.
fn tree(text: &str) -> TreeId {
    serde_json::from_value(json!(blake3::hash(text.as_bytes()).to_hex().as_str())).unwrap()
}

impl Submission {
    /// Its score is the sum of its cases'. With no case, it is invalid.
    pub fn simulated(case_scores: &[f64]) -> Self {
        Self {
            score: (!case_scores.is_empty()).then(|| case_scores.iter().sum()),
            case_scores: case_scores.iter().copied().map(Some).collect(),
            ..Self::unscored(tree(&format!("{case_scores:?}")), format!("note on {case_scores:?}"))
        }
    }
}

impl RunState {
    /// A run that maximises, from a start with these scores on cases named `a`, `b` and so on.
    pub fn simulated(policy: Policy, turns: u64, start: &[f64]) -> Self {
        let plan = json!({
            "task": {"label": "", "folder": tree(""), "params": {}},
            "task_name": "",
            "goal": "maximize",
            "references": [],
            "case_names": Vec::from_iter(('a'..).take(start.len())),
            "has_held_out": false,
            "start": Submission::simulated(start),
            "models": [],
            "max_requests": 1,
            "context": "state",
            "policy_name": "",
            "policy": policy,
            "sandbox": Limits::default(),
            "budget": Limit { turns: Some(turns), ..Limit::default() },
            "seed": 0,
            "versions": {"forkflush": "", "sandbox": 0, "architecture": "", "runtimes": {}},
        });
        Self::new(RunId::describing(b""), serde_json::from_value(plan).unwrap(), jiff::Timestamp::UNIX_EPOCH)
    }

    #[track_caller]
    pub fn simulate(&mut self, event: Event) {
        self.apply(&event).expect("the event is in place");
    }

    /// A turn that changes the workspace and makes these submissions.
    pub fn simulate_turn(&mut self, branch: BranchId, submissions: Vec<Submission>) {
        let (text, ending, usage) = (blob(""), Ending::Complete, Usage::default());
        self.simulate(Event::Replied {
            branch,
            text,
            ending,
            usage,
            reported_cost: None,
            rules: Rules::CURRENT,
            capped: None,
        });
        let workspace = tree(&format!("{branch} after {} turns", self.branch(branch).spent.turns));
        let turn = json!({"workspace": workspace, "state": text, "observation": text, "submissions": submissions});
        self.simulate(Event::Acted { branch, turn: serde_json::from_value::<Box<Turn>>(turn).unwrap() });
    }

    pub fn simulate_showing(&mut self) {
        self.show_next_result().expect("a job is under way");
    }
}

mod tests {
    use super::*;
    use crate::journal::{Decision, Files, NewBranch, SubmissionId};

    fn with_two_branches() -> (RunState, [BranchId; 2]) {
        let mut state = RunState::simulated(Policy::default(), 100, &[1.0]);
        let new = NewBranch { share: Limit { turns: Some(10), ..Limit::default() }, ..NewBranch::default() };
        state.simulate(Event::Decided { shown: 0, decisions: vec![Decision::Start(new); 2] });
        (state, ["1.1", "1.2"].map(|name| BranchId::parse(name).unwrap()))
    }

    #[test]
    fn results_are_shown_in_the_order_of_starting_whichever_ends_first() {
        let (mut state, [first, second]) = with_two_branches();
        state.simulate_turn(second, vec![Submission::simulated(&[9.0])]);
        state.simulate_turn(first, vec![Submission::simulated(&[5.0])]);
        let mut bests = vec![state.graph.best().unwrap().merit];
        for _ in 0..2 {
            state.simulate_showing();
            bests.push(state.graph.best().unwrap().merit);
        }
        assert_eq!(bests, [1.0, 5.0, 9.0]);
    }

    #[test]
    fn a_tie_goes_to_the_branch_that_was_started_first() {
        let (mut state, [first, second]) = with_two_branches();
        state.simulate_turn(second, vec![Submission::simulated(&[5.0])]);
        state.simulate_turn(first, vec![Submission::simulated(&[]), Submission::simulated(&[2.0, 3.0])]);
        assert_eq!(state.best_id(), Some(SubmissionId { branch: first, place: 1 }));
    }

    #[test]
    fn what_is_promised_does_not_change_while_branches_work() {
        let (mut state, [first, _]) = with_two_branches();
        state.simulate_turn(first, Vec::new());
        assert_eq!(state.promised().turns, 20);
        state.simulate_showing();
        assert_eq!(state.promised().turns, 11);
    }

    #[test]
    fn a_decision_may_use_only_what_has_been_shown() {
        let (mut state, [first, second]) = with_two_branches();
        state.simulate_turn(first, vec![Submission::simulated(&[]), Submission::simulated(&[5.0])]);
        state.simulate_turn(second, vec![Submission::simulated(&[5.0])]);
        state.simulate_showing();
        let start = |new| Decision::Start(new);
        let child_of =
            |branch, place| start(NewBranch { parent: Some(SubmissionId { branch, place }), ..NewBranch::default() });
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
