//! What becomes of a Python object's decisions, and which are refused. `python/forkflush/strategy.py` has the rules.

use serde_json::{Value, json};

use super::ObjectStrategy;
use crate::common::{Cancel, ErrorKind, Object, Result};
use crate::journal::{
    Answer, Asker, BranchId, Event, Files, Limit, NewBranch, Policy, Question, RunState, StrategyKind,
};
use crate::search::engine::decide;
use crate::search::view::View;

/// A run of 20 turns, with two branches of 4 turns at a time. Branch 0 has spent a turn on program 1, and is at rest.
fn run() -> RunState {
    let policy = Policy {
        strategy: StrategyKind::Python,
        branches: 2,
        branch_share: 0.5,
        branch_turns: Some(4),
        ..Policy::default()
    };
    let mut state = RunState::simulated(policy, 20, &[1.0]);
    state.plan.objects.strategy = Some("Mine".into());
    state.simulate_branch(NewBranch::default(), &[5.0]);
    state
}

fn object_returning(decisions: Value) -> Object {
    Object::new("Mine".into(), move |_, _, _| Ok(decisions.clone()))
}

/// Calls an object that returns these decisions, as the engine does, and applies them.
fn apply(state: &mut RunState, decisions: Value) -> Result<()> {
    let object = object_returning(decisions);
    if let Some(event) = decide(state, &ObjectStrategy::new(&object, &Cancel::default()))? {
        state.simulate(event);
    }
    Ok(())
}

/// What the user is told is wrong with these decisions.
fn refusal(state: &mut RunState, decisions: Value) -> String {
    let error = apply(state, decisions).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    error.to_string().strip_prefix("the strategy `Mine` has made a wrong decision: ").unwrap().into()
}

/// A `Start` with these fields, and the defaults for the others.
fn start(fields: Value) -> Value {
    let mut start = json!({"keep_context": false, "labels": {}});
    start.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"start": start})
}

fn ask() -> Value {
    json!({"ask": {"instructions": "Advise.", "text": "What next?", "program": 1}})
}

fn shares_of_new_branches(state: &RunState) -> Vec<u64> {
    state.branches[1..].iter().map(|branch| branch.share.turns.unwrap()).collect()
}

#[test]
fn a_start_gets_its_parent_brief_and_labels_and_the_policys_turns() {
    let mut state = run();
    apply(&mut state, json!([start(json!({"parent": 1, "brief": "Go on.", "labels": {"kind": "greedy"}}))])).unwrap();
    let branch = state.branch(BranchId::named("2.1"));
    assert_eq!((branch.best_score(), branch.share), (Some(5.0), Limit::of_turns(4)));
    assert_eq!(branch.start.brief.as_deref(), Some("Go on."));
    assert_eq!(branch.start.labels["kind"], "greedy");
}

#[test]
fn a_start_from_a_workspace_inherits_that_branchs_best_unless_it_names_a_parent() {
    for (parent, inherited) in [(None, 5.0), (Some(0), 1.0)] {
        let mut state = run();
        apply(&mut state, json!([start(json!({"workspace_of": 0, "keep_context": true, "parent": parent}))])).unwrap();
        let branch = state.branch(BranchId::named("2.1"));
        assert!(branch.start.files == Files::Workspace { of: BranchId::FIRST, keeps_context: true });
        assert_eq!(branch.best_score(), Some(inherited));
    }
}

#[test]
fn a_start_gets_the_turns_that_it_wants_as_far_as_the_budget_has_them() {
    let mut state = run();
    apply(&mut state, json!([start(json!({"turns": 10})), start(json!({"turns": 100}))])).unwrap();
    assert_eq!(shares_of_new_branches(&state), [10, 19 - 10]);
}

#[test]
fn a_greedy_start_leaves_the_others_of_its_call_their_usual_turns() {
    let mut state = run();
    apply(&mut state, json!([start(json!({"turns": 100})), start(json!({}))])).unwrap();
    assert_eq!(shares_of_new_branches(&state), [19 - 4, 4]);
}

#[test]
fn an_auditor_gets_a_turn_beside_those_that_were_wanted() {
    let mut state = run();
    state.plan.audits_diffs = true;
    apply(&mut state, json!([start(json!({"turns": 3}))])).unwrap();
    assert_eq!(shares_of_new_branches(&state), [3 + 1]);
}

#[test]
fn an_extension_adds_to_what_the_branch_has_spent() {
    let mut state = run();
    apply(&mut state, json!([{"extend": {"branch": 0, "turns": 3}}])).unwrap();
    assert_eq!(state.branches[0].share, Limit::of_turns(1 + 3));
}

#[test]
fn a_question_gets_one_turn_and_shows_its_program() {
    let mut state = run();
    state.simulate_models(&["a"]);
    apply(&mut state, json!([ask()])).unwrap();
    let asked = &state.graph.questions[0];
    let Question::Model { shown_files, .. } = asked.question else { panic!("an object can ask only the model") };
    assert_eq!((asked.share, shown_files), (Limit::of_turns(1), Some(state.best().unwrap().snapshot)));
}

#[test]
fn a_stop_needs_no_vacancy_but_every_other_decision_does() {
    let new = start(json!({}));
    assert_eq!(refusal(&mut run(), json!([new, new, new])), "it starts 3 jobs, but `view.vacancies` is 2");

    let mut state = run();
    apply(&mut state, json!([new, new, {"stop": {"branch": 0}}])).unwrap();
    assert!(state.branches[0].is_dropped);
}

#[test]
fn the_object_is_not_asked_while_there_is_no_vacancy() {
    let mut state = run();
    apply(&mut state, json!([start(json!({})), start(json!({}))])).unwrap();
    apply(&mut state, json!([{"stop": {"branch": 0}}])).unwrap();
    assert!(!state.branches[0].is_dropped);
}

#[test]
fn an_index_that_the_run_lacks_is_refused() {
    let no_program = "it names a program that is not of this run";
    let no_branch = "it names a branch that is not of this run";
    let wrong = [
        (start(json!({"parent": 2})), no_program),
        (start(json!({"second_parent": 2})), no_program),
        (json!({"ask": {"instructions": "", "text": "", "program": 2}}), no_program),
        (start(json!({"workspace_of": 1})), no_branch),
        (json!({"extend": {"branch": 1}}), no_branch),
        (json!({"stop": {"branch": 1}}), no_branch),
        (start(json!({"model": 1})), "the run has no model at place 1"),
    ];
    for (decision, problem) in wrong {
        assert_eq!(refusal(&mut run(), json!([decision])), problem);
    }
}

#[test]
fn a_branch_that_is_under_way_can_be_neither_stopped_nor_forked() {
    let mut state = run();
    apply(&mut state, json!([start(json!({}))])).unwrap();
    for decision in [json!({"stop": {"branch": 1}}), start(json!({"workspace_of": 1}))] {
        assert_eq!(refusal(&mut state, json!([decision])), "branch 1.2 is still under way");
    }
}

#[test]
fn only_a_branch_at_rest_that_took_a_turn_and_was_not_stopped_can_be_extended() {
    let extend = json!([{"extend": {"branch": 0}}]);
    let problem = "branch 1.1 cannot be extended now, as its `can_extend` says";

    let mut stopped = run();
    apply(&mut stopped, json!([{"stop": {"branch": 0}}])).unwrap();
    assert_eq!(refusal(&mut stopped, extend.clone()), problem);

    let mut state = run();
    apply(&mut state, extend.clone()).unwrap();
    assert_eq!(refusal(&mut state, extend.clone()), problem);
    // It comes to rest without having taken another turn.
    state.simulate_showing();
    assert_eq!(refusal(&mut state, extend), problem);
}

#[test]
fn a_question_needs_a_model() {
    assert_eq!(refusal(&mut run(), json!([ask()])), "it asks a model, and this run has none");
}

#[test]
fn asking_again_after_a_question_that_did_not_fit_the_budget_is_refused() {
    let mut state = run();
    state.simulate_models(&["a"]);
    apply(&mut state, json!([ask()])).unwrap();
    let answer = Answer::Unaffordable;
    state.simulate(Event::Answered { asker: Asker::Strategy(0), answer, usage: None, reported_cost: None });
    state.simulate_showing();
    let problem = refusal(&mut state, json!([ask()]));
    assert_eq!(problem, "it asks again, although the budget had no room for its last question");
}

#[test]
fn a_result_that_is_no_list_of_decisions_is_refused() {
    let error = apply(&mut run(), json!([{"explode": {}}])).unwrap_err();
    assert!(error.to_string().starts_with("the result of Mine.next cannot be used"), "{error}");
}

#[test]
fn the_object_is_sent_only_the_programs_and_branches_that_are_new_to_it() {
    let object = object_returning(json!([]));
    let cancel = Cancel::default();
    let strategy = ObjectStrategy::new(&object, &cancel);
    let counts_sent = |state: &RunState| {
        let sent = strategy.describe(&View::of(state), 1, 0);
        ["new_programs", "changed_branches"].map(|key| sent[key].as_array().unwrap().len())
    };
    let mut state = run();
    assert_eq!(counts_sent(&state), [2, 1]);
    assert_eq!(counts_sent(&state), [0, 0]);
    state.simulate_branch(NewBranch::default(), &[6.0]);
    assert_eq!(counts_sent(&state), [1, 1]);
}

#[test]
fn an_answer_is_hidden_from_the_object_until_it_is_shown() {
    let mut state = run();
    state.simulate_models(&["a"]);
    apply(&mut state, json!([ask()])).unwrap();
    let answer = Answer::Text("Anneal.".into());
    state.simulate(Event::Answered { asker: Asker::Strategy(0), answer, usage: None, reported_cost: None });
    assert_eq!(super::describe_question(&View::of(&state), 0), json!({"text": "What next?", "answer": null}));
    state.simulate_showing();
    assert_eq!(super::describe_question(&View::of(&state), 0), json!({"text": "What next?", "answer": "Anneal."}));
}
