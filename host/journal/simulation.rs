//! A run's state without a store, an agent or a task, for the tests of the journal and of the strategies.

use serde_json::json;

use super::{BranchId, Decision, Event, Limit, NewBranch, Policy, RunId, RunState, Submission, Turn, TurnRules};
use crate::common::{Error, ErrorKind};
use crate::model::{Ending, ModelSpec, Usage};
use crate::sandbox::Limits;
use crate::store::{Blob, Store, TreeId};

thread_local! {
    static STORE: (Store, tempfile::TempDir) = {
        let folder = tempfile::tempdir().unwrap();
        (Store::open(folder.path()).unwrap(), folder)
    };
}

pub(super) fn blob(text: &str) -> Blob {
    STORE.with(|(store, _)| store.put_blob(text.as_bytes()).unwrap())
}

/// An id of files that are not stored. Different texts give different ids.
pub(super) fn tree(text: &str) -> TreeId {
    serde_json::from_value(json!(blake3::hash(text.as_bytes()).to_hex().as_str())).unwrap()
}

/// A model that costs $1 for a million tokens of input, and $2 for a million of output.
pub(super) fn model(name: &str) -> ModelSpec {
    let rates = json!({
        "from_input_tokens": 0,
        "input": 1.0,
        "cache_read": 1.0,
        "cache_write": 1.0,
        "output": 2.0,
        "reasoning": 2.0,
        "dollars_per_call": 0.0,
    });
    let spec = json!({
        "name": name,
        "max_output_tokens": 1000,
        "context_window": 100_000,
        "timeout_seconds": 60.0,
        "prices": [rates],
    });
    serde_json::from_value(spec).unwrap()
}

impl BranchId {
    /// The branch with a name such as `2.1`.
    pub fn named(name: &str) -> Self {
        Self::parse(name).unwrap()
    }
}

impl Limit {
    pub fn of_turns(turns: u64) -> Self {
        Self { turns: Some(turns), ..Self::default() }
    }
}

impl Turn {
    /// A turn that submits nothing, and leaves the workspace that `tree(workspace)` names.
    pub(super) fn simulated(workspace: &str) -> Self {
        let turn = json!({"workspace": tree(workspace), "state": blob("state"), "observation": blob("seen"), "submissions": []});
        serde_json::from_value(turn).unwrap()
    }
}

impl Submission {
    /// A submission whose score is the sum of its cases' scores. With no case, it is invalid.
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
            "budget": Limit::of_turns(turns),
            "seed": 0,
            "versions": {"forkflush": "", "sandbox": 0, "architecture": "", "runtimes": {}},
        });
        Self::new(RunId::describing(b""), serde_json::from_value(plan).unwrap(), jiff::Timestamp::UNIX_EPOCH)
    }

    /// A run of 100 turns from a score of 1, with the branches 1.1 and 1.2 under way on shares of 10 turns.
    pub(super) fn with_two_branches() -> (Self, [BranchId; 2]) {
        let mut state = Self::simulated(Policy::default(), 100, &[1.0]);
        let new = NewBranch { share: Limit::of_turns(10), ..NewBranch::default() };
        state.simulate_decisions(vec![Decision::Start(new); 2]);
        (state, ["1.1", "1.2"].map(BranchId::named))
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
            rules: TurnRules::CURRENT,
            capped: None,
        });
        let workspace = format!("{branch} after {} turns", self.branch(branch).spent.turns);
        self.simulate(Event::Acted { branch, turn: Box::new(Turn { submissions, ..Turn::simulated(&workspace) }) });
    }

    #[track_caller]
    pub fn simulate_decisions(&mut self, decisions: Vec<Decision>) {
        self.simulate(Event::Decided { shown: self.graph.shown, decisions });
    }

    /// Starts a branch, lets it submit these case scores, and shows the result. No other job may be under way.
    pub fn simulate_branch(&mut self, new: NewBranch, case_scores: &[f64]) -> BranchId {
        self.simulate_decisions(vec![Decision::Start(new)]);
        let id = self.branches.last().unwrap().id;
        self.simulate_turn(id, vec![Submission::simulated(case_scores)]);
        self.simulate_showing();
        id
    }

    pub fn simulate_models(&mut self, names: &[&str]) {
        self.simulate(Event::ModelsChanged { models: names.iter().copied().map(model).collect(), outside: None });
    }

    /// Sets a branch aside with the error "no credit".
    pub fn simulate_setting_aside(&mut self, branch: BranchId) {
        self.simulate(Event::set_aside(branch, &Error::new(ErrorKind::Access, "no credit")));
    }

    pub fn simulate_showing(&mut self) {
        assert!(self.show_next_result(), "no job is under way");
    }
}
