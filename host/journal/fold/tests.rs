//! What each kind of event does to a run's state, and which events are refused. `apply_decisions.rs` tests `Decided`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;

use crate::common::{Error, ErrorKind};
use crate::executor::Versions;
use crate::journal::policy::Stagnation;
use crate::journal::simulation::{blob, tree};
use crate::journal::state::OutOfPlace;
use crate::journal::{
    Amount, Answer, Asker, Bill, BranchId, CappedRequest, ContextKind, Conversation, Decision, Event, Limit, Question,
    RecordedStep, Rejection, RunState, StepOutcome, StrategyKind, Submission, SubmissionId, ThrownOut, Turn, TurnRules,
    Waste,
};
use crate::model::{Ending, Money, ReplyForm, Usage};
use crate::task::Goal;

const BRANCH: BranchId = BranchId::FIRST;
const RESERVATION: Amount = Amount { turns: 1, tokens: 1000, nanodollars: 2_000_000, milliseconds: 0 };
/// What [`usage`] costs at $1 for a million tokens of input and $2 for a million of output.
const COST: Amount = Amount { turns: 1, tokens: 110, nanodollars: 120_000, milliseconds: 0 };

fn usage() -> Usage {
    Usage { input: 100, output: 10, ..Usage::default() }
}

/// A run from a score of 1, with the model `a`, and the branches 1.1 and 1.2 under way.
fn run() -> RunState {
    let (mut state, _) = RunState::with_two_branches();
    state.simulate_models(&["a"]);
    state
}

fn reserved() -> Event {
    Event::Reserved { branch: BRANCH, amount: RESERVATION, prompt: Some(blob("prompt")) }
}

fn call_failed(may_be_billed: bool, most_prompt_bytes: Option<u64>) -> Event {
    Event::CallFailed { branch: BRANCH, may_be_billed, cause: String::new(), retry_in: None, most_prompt_bytes }
}

fn replied_with(usage: Usage, reported_cost: Option<Money>, capped: Option<CappedRequest>) -> Event {
    let text = blob("reply");
    Event::Replied {
        branch: BRANCH,
        text,
        ending: Ending::Complete,
        usage,
        reported_cost,
        rules: TurnRules::CURRENT,
        capped,
    }
}

fn replied() -> Event {
    replied_with(usage(), None, None)
}

fn summarised(turns: usize, ending: Ending) -> Event {
    Event::Summarised { branch: BRANCH, summary: blob("summary"), turns, ending, usage: usage(), reported_cost: None }
}

fn asking(asker: Asker) -> Event {
    Event::Asking { asker, amount: RESERVATION, prompt: blob("question") }
}

fn answered(asker: Asker, text: &str) -> Event {
    Event::Answered { asker, answer: Answer::Text(text.into()), usage: Some(usage()), reported_cost: None }
}

fn auditor(files: &str) -> Asker {
    Asker::Auditor { branch: BRANCH, snapshot: tree(files) }
}

fn adapted(model: usize) -> Event {
    Event::Adapted { model, max_output_tokens: 4000, reply_form: ReplyForm::Tools, notice: String::new() }
}

/// Applies the three events of a turn of branch 1.1.
fn take_turn(state: &mut RunState, turn: Turn) {
    state.simulate(reserved());
    state.simulate(replied());
    state.simulate(Event::Acted { branch: BRANCH, turn: Box::new(turn) });
}

fn submitting(scores: &[f64]) -> Turn {
    let submissions = scores.iter().map(|score| Submission::simulated(&[*score])).collect();
    Turn { submissions, ..Turn::simulated("files") }
}

fn rejected(rejection: Rejection) -> Turn {
    Turn { rejection: Some(rejection), ..Turn::simulated("files") }
}

/// Applies an event this many seconds after the run began.
fn simulate_at(state: &mut RunState, second: i64, asleep_ms: u64, event: Event) {
    state.advance_clock(Timestamp::from_second(second).unwrap(), asleep_ms, &event);
    state.simulate(event);
}

mod clock {
    use super::*;

    #[test]
    fn it_counts_neither_sleep_nor_the_time_before_a_start_or_a_resumption() {
        let mut state = run();
        let plan = Box::new(state.plan.clone());
        simulate_at(&mut state, 5, 0, Event::Started { plan });
        assert_eq!(state.spent.milliseconds, 0);
        simulate_at(&mut state, 15, 0, reserved());
        assert_eq!(state.spent.milliseconds, 10_000);
        simulate_at(&mut state, 75, 58_000, replied());
        assert_eq!(state.spent.milliseconds, 12_000);
        simulate_at(&mut state, 9000, 0, Event::Resumed);
        simulate_at(&mut state, 9001, 0, Event::Finished);
        assert_eq!(state.spent.milliseconds, 13_000);
    }

    #[test]
    fn it_never_runs_backwards() {
        let mut state = run();
        simulate_at(&mut state, 10, 0, reserved());
        simulate_at(&mut state, 4, 0, replied());
        assert_eq!(state.spent.milliseconds, 10_000);
    }

    #[test]
    fn a_turn_lasts_from_its_reservation_to_the_end_of_its_actions() {
        let mut state = run();
        simulate_at(&mut state, 10, 0, reserved());
        simulate_at(&mut state, 12, 0, replied());
        simulate_at(&mut state, 17, 0, Event::Acted { branch: BRANCH, turn: Box::new(Turn::simulated("files")) });
        assert_eq!(state.branch(BRANCH).last_turn_took, 7000);
    }
}

mod calls {
    use super::*;

    #[test]
    fn a_reservation_counts_against_the_budget_but_is_not_spent() {
        let mut state = run();
        state.simulate(reserved());
        assert_eq!(state.spent_or_reserved(), RESERVATION);
        assert_eq!(state.spent, Amount::default());
        assert_eq!(state.branch(BRANCH).unanswered_prompt, Some(blob("prompt")));
    }

    #[test]
    fn a_reply_replaces_the_reservation_with_its_cost_and_waits_to_be_acted_on() {
        let mut state = run();
        state.simulate(reserved());
        state.simulate(replied());
        assert_eq!((state.spent_or_reserved(), state.spent, state.usage), (COST, COST, usage()));
        let branch = state.branch(BRANCH);
        assert_eq!(branch.spent, COST);
        assert_eq!(branch.pending.unwrap().text, blob("reply"));
        assert_eq!(branch.unanswered_prompt, None);
        assert_eq!(branch.model_name.as_deref(), Some("a"));
    }

    #[test]
    fn a_cost_that_the_server_reports_wins_over_the_price_list() {
        let mut state = run();
        state.simulate(replied_with(usage(), Some(Money(7)), None));
        assert_eq!(state.spent.nanodollars, 7);
    }

    #[test]
    fn one_reply_with_neither_price_nor_cost_leaves_the_run_unpriced() {
        let mut state = run();
        state.plan.models[0].prices = None;
        state.simulate(replied_with(usage(), Some(Money(7)), None));
        assert!(state.is_priced());
        state.simulate(replied());
        assert!(!state.is_priced());
    }

    #[test]
    fn the_size_of_a_prompt_is_kept_only_if_the_runs_one_model_has_counted_it() {
        let mut state = run();
        state.simulate(replied());
        assert_eq!(state.branch(BRANCH).context.counted_prompt, Some(100));
        state.simulate(replied_with(Usage { estimated: true, ..usage() }, None, None));
        assert_eq!(state.branch(BRANCH).context.counted_prompt, None);
        state.simulate_models(&["a", "b"]);
        state.simulate(replied());
        assert_eq!(state.branch(BRANCH).context.counted_prompt, None);
    }

    #[test]
    fn under_a_cap_a_reply_keeps_both_counts_of_its_prompt() {
        let mut state = run();
        state.plan.prompt_cap = Some(99);
        state.simulate(replied_with(usage(), None, Some(CappedRequest { tokens: 95, record_room: 30 })));
        let branch = state.branch(BRANCH);
        let count = branch.context.last_count.unwrap();
        assert_eq!((count.own, count.by_server), (95, 100));
        assert_eq!(branch.pending.unwrap().record_room, Some(30));
        assert_eq!((state.cap_tally.requests, state.cap_tally.over_cap, state.cap_tally.largest), (1, 1, 100));
    }

    #[test]
    fn a_failed_call_that_cannot_be_billed_costs_nothing() {
        let mut state = run();
        state.simulate(reserved());
        state.simulate(call_failed(false, None));
        assert_eq!(state.spent_or_reserved(), Amount::default());
        assert_eq!(state.branch(BRANCH).unanswered_prompt, None);
        assert_eq!(state.health[0].failures, 0);
    }

    #[test]
    fn a_lost_reply_may_have_cost_its_whole_reservation_but_no_turn() {
        let mut state = run();
        state.simulate(reserved());
        state.simulate(call_failed(true, None));
        assert_eq!(state.unconfirmed, Amount { turns: 0, ..RESERVATION });
        assert_eq!(state.spent_or_reserved(), state.unconfirmed);
    }

    #[test]
    fn a_lost_reply_counts_against_a_model_only_until_it_has_worked() {
        let mut state = run();
        state.simulate(call_failed(true, None));
        assert_eq!(state.health[0].failures, 1);
        take_turn(&mut state, Turn::simulated("files"));
        state.simulate(call_failed(true, None));
        assert_eq!(state.health[0].failures, 0);
    }

    #[test]
    fn a_limit_on_the_prompt_outlasts_later_failures() {
        let mut state = run();
        state.simulate(call_failed(false, Some(5000)));
        state.simulate(call_failed(false, None));
        assert_eq!(state.branch(BRANCH).context.most_prompt_bytes, Some(5000));
    }

    #[test]
    fn a_summary_costs_a_turn_and_replaces_the_oldest_turns() {
        let mut state = run();
        state.plan.context = ContextKind::History;
        for _ in 0..3 {
            take_turn(&mut state, Turn::simulated("files"));
        }
        state.simulate(summarised(2, Ending::Complete));
        let context = &state.branch(BRANCH).context;
        assert_eq!((context.summary, context.history.len(), context.counted_prompt), (Some(blob("summary")), 1, None));
        assert_eq!((state.spent.turns, state.wasted.turns), (4, 0));
    }

    #[test]
    fn a_summary_that_was_cut_off_is_wasted() {
        let mut state = run();
        state.simulate(summarised(2, Ending::CutOff));
        assert_eq!(state.wasted, COST);
        assert_eq!(state.rejections, BTreeMap::from([(Rejection::CutOff, 1)]));
    }

    #[test]
    fn a_programs_report_costs_no_turn_and_keeps_the_last_conversation() {
        let mut state = run();
        let bill = Bill { usage: usage(), nanodollars: 50 };
        let conversation = Conversation { id: "c".into(), owner: BRANCH, total: bill, turn_cost: Amount::default() };
        state.simulate(Event::Reported { branch: BRANCH, bill, conversation: Some(conversation) });
        state.simulate(Event::Reported { branch: BRANCH, bill, conversation: None });
        let branch = state.branch(BRANCH);
        assert_eq!(branch.spent, Amount { turns: 0, tokens: 220, nanodollars: 100, milliseconds: 0 });
        assert_eq!(state.spent, branch.spent);
        assert_eq!(branch.context.conversation.as_ref().unwrap().id, "c");
    }
}

mod turns {
    use super::*;

    #[test]
    fn a_branch_takes_over_what_its_turn_has_left() {
        let mut state = run();
        take_turn(
            &mut state,
            Turn { scratch: Some(tree("scratch")), tmp: Some(tree("tmp")), ..Turn::simulated("new") },
        );
        let branch = state.branch(BRANCH);
        assert_eq!(branch.workspace, tree("new"));
        assert_eq!((branch.context.scratch, branch.context.tmp), (Some(tree("scratch")), Some(tree("tmp"))));
        assert_eq!(
            (branch.context.state_record, branch.context.observation),
            (Some(blob("state")), Some(blob("seen")))
        );
        assert!(branch.pending.is_none());
    }

    #[test]
    fn a_flush_empties_the_context_and_keeps_the_files_and_the_best() {
        let mut state = run();
        take_turn(&mut state, Turn { flushes: true, scratch: Some(tree("scratch")), ..submitting(&[5.0]) });
        let branch = state.branch(BRANCH);
        assert_eq!(
            (branch.context.state_record, branch.context.scratch, branch.context.submissions.len()),
            (None, None, 0)
        );
        assert_eq!((branch.workspace, branch.best_score()), (tree("files"), Some(5.0)));
    }

    #[test]
    fn the_history_keeps_as_many_turns_as_the_context_can_show() {
        let contexts = [
            (ContextKind::State, None, 0),
            (ContextKind::Window, None, 8),
            (ContextKind::Window, Some(100), 10),
            (ContextKind::History, None, 12),
        ];
        for (context, prompt_cap, kept) in contexts {
            let mut state = run();
            state.plan.context = context;
            state.plan.prompt_cap = prompt_cap;
            for _ in 0..12 {
                take_turn(&mut state, Turn::simulated("files"));
            }
            assert_eq!(state.branch(BRANCH).context.history.len(), kept, "{context}");
        }
    }

    #[test]
    fn only_a_context_that_is_an_object_gets_a_transcript() {
        let mut state = run();
        take_turn(&mut state, Turn::simulated("files"));
        assert_eq!(state.branch(BRANCH).context.transcript.len(), 0);
        state.plan.objects.context = Some("Mine".into());
        take_turn(&mut state, Turn::simulated("files"));
        assert_eq!(state.branch(BRANCH).context.transcript.len(), 1);
    }

    #[test]
    fn the_best_submission_follows_the_goal() {
        for (goal, index) in [(Goal::Maximize, 1), (Goal::Minimize, 2)] {
            let mut state = run();
            state.plan.goal = goal;
            take_turn(&mut state, submitting(&[3.0]));
            take_turn(&mut state, submitting(&[7.0, 0.5, 4.0]));
            assert_eq!(state.best_id(), Some(SubmissionId { branch: BRANCH, index }));
        }
    }

    #[test]
    fn the_starting_solution_stays_the_best_until_it_is_beaten() {
        let mut state = run();
        take_turn(&mut state, submitting(&[0.5, 1.0]));
        assert_eq!(state.best_id(), None);
        assert_eq!(state.branch(BRANCH).own_best, Some(1.0));
    }

    #[test]
    fn a_tie_goes_to_the_branch_that_was_started_first() {
        let (mut state, [first, second]) = RunState::with_two_branches();
        state.simulate_turn(second, vec![Submission::simulated(&[5.0])]);
        state.simulate_turn(first, vec![Submission::simulated(&[]), Submission::simulated(&[2.0, 3.0])]);
        assert_eq!(state.best_id(), Some(SubmissionId { branch: first, index: 1 }));
    }

    #[test]
    fn what_is_promised_does_not_change_while_branches_work() {
        let (mut state, [first, _]) = RunState::with_two_branches();
        state.simulate_turn(first, Vec::new());
        assert_eq!(state.spent_or_allotted().turns, 20);
        state.simulate_showing();
        assert_eq!(state.spent_or_allotted().turns, 11);
    }

    #[test]
    fn submissions_that_were_thrown_out_or_broke_the_scorer_are_listed() {
        let mut state = run();
        let thrown_out = Some(ThrownOut { score: 9.0, reason: "noise".into(), evidence: String::new() });
        let submissions = vec![
            Submission { thrown_out, ..Submission::simulated(&[]) },
            Submission { scorer_fault: Some("it crashed".into()), ..Submission::simulated(&[]) },
        ];
        take_turn(&mut state, Turn { submissions, ..Turn::simulated("files") });
        assert_eq!(state.thrown_out.len(), 1);
        assert_eq!(state.scorer_faults, ["it crashed"]);
        assert_eq!(state.best_id(), None);
    }

    #[test]
    fn small_gains_add_up_to_progress() {
        let mut state = run();
        state.plan.policy.stagnation = Some(Stagnation { patience: 0.1, min_gain: 0.25 });
        let mut turn_of_last_progress = Vec::new();
        for score in [100.0, 110.0, 120.0, 125.0, 150.0] {
            take_turn(&mut state, submitting(&[score]));
            turn_of_last_progress.push(state.last_progress.spent.turns);
        }
        assert_eq!(turn_of_last_progress, [1, 1, 1, 4, 4]);
    }

    #[test]
    fn an_environments_steps_and_answers_last_until_the_turn_ends() {
        let mut state = run();
        let step = RecordedStep { command: "go".into(), outcome: StepOutcome::Refused("no".into()) };
        state.simulate(Event::Stepped { branch: BRANCH, step });
        state.simulate(answered(Asker::Environment { branch: BRANCH, question: 7 }, "yes"));
        let branch = state.branch(BRANCH);
        assert_eq!(branch.recorded_steps[0].command, "go");
        assert_eq!(branch.environment_answers[0].0, 7);

        take_turn(&mut state, Turn::simulated("files"));
        let branch = state.branch(BRANCH);
        assert!(branch.recorded_steps.is_empty() && branch.environment_answers.is_empty());
    }

    #[test]
    fn rejected_replies_are_wasted_and_count_as_failures_until_a_useful_turn() {
        let mut state = run();
        take_turn(&mut state, rejected(Rejection::Syntax));
        take_turn(&mut state, rejected(Rejection::CutOff));
        let health = &state.health[0];
        assert_eq!((state.branch(BRANCH).failures, health.failures), (2, 2));
        assert_eq!((health.failures_in_this_form, health.has_met_cap, health.has_worked), (1, true, false));

        take_turn(&mut state, Turn::simulated("files"));
        let health = &state.health[0];
        assert_eq!((state.branch(BRANCH).failures, health.failures, health.has_worked), (0, 0, true));
        assert_eq!(state.wasted, COST + COST);
        assert_eq!(state.rejections, BTreeMap::from([(Rejection::CutOff, 1), (Rejection::Syntax, 1)]));
    }

    #[test]
    fn the_cost_of_repetitions_is_forgotten_only_when_a_file_changes() {
        let mut state = run();
        take_turn(&mut state, Turn { waste: Some(Waste::Repeated), ..Turn::simulated("files") });
        assert_eq!((state.branch(BRANCH).repetitions, state.branch(BRANCH).failures, state.wasted), (1, 0, COST));
        take_turn(&mut state, Turn::simulated("files"));
        assert_eq!((state.branch(BRANCH).repetitions, state.health[0].repeated_spending), (0, COST));
        take_turn(&mut state, Turn::simulated("other files"));
        assert_eq!(state.health[0].repeated_spending, Amount::default());
    }

    #[test]
    fn a_failed_command_that_changed_nothing_is_neither_waste_nor_success() {
        let mut state = run();
        let failed = Turn { failed_tool: Some("run".into()), ..Turn::simulated("changed files") };
        let unchanged = state.branch(BRANCH).workspace;
        take_turn(&mut state, Turn { workspace: unchanged, ..failed.clone() });
        assert_eq!((state.health[0].failed_commands, state.health[0].has_worked, state.wasted.turns), (1, false, 0));

        take_turn(&mut state, failed);
        assert!(state.health[0].has_worked);
        assert_eq!(state.failed_actions["run"], 2);
    }

    #[test]
    fn a_branch_that_is_set_aside_keeps_the_whole_error() {
        let mut state = run();
        state.simulate(Event::set_aside(BRANCH, &Error::new(ErrorKind::Access, "no credit").with_hint("pay")));
        let error = state.branch(BRANCH).set_aside.as_ref().unwrap();
        assert_eq!((error.kind(), error.hint()), (ErrorKind::Access, Some("pay")));
        assert_eq!(error.to_string(), "no credit");
    }
}

mod questions {
    use super::*;

    #[test]
    fn the_strategys_question_reserves_and_then_costs_a_turn_of_no_branch() {
        let mut state = run();
        let question = Question::Model { instructions: String::new(), text: String::new(), shown_files: None };
        state.simulate_decisions(vec![Decision::Ask { question, share: Limit::of_turns(1) }]);
        state.simulate(asking(Asker::Strategy(0)));
        assert_eq!(state.spent_or_reserved(), RESERVATION);

        state.simulate(answered(Asker::Strategy(0), "advice"));
        assert_eq!((state.spent_or_reserved(), state.spent, state.graph.questions[0].spent), (COST, COST, COST));
        assert_eq!(state.spent_by(BRANCH), Amount::default());
    }

    #[test]
    fn an_answer_that_no_model_gave_is_free_and_reaches_the_strategy_in_its_turn() {
        let mut state = run();
        state.simulate_decisions(vec![Decision::Ask { question: Question::Basins(vec![]), share: Limit::default() }]);
        let answer = Answer::Basins(vec![]);
        state.simulate(Event::Answered { asker: Asker::Strategy(0), answer, usage: None, reported_cost: None });
        assert_eq!(state.spent, Amount::default());
        // The two branches were handed out before the question.
        for _ in 0..3 {
            assert!(state.graph.fresh_answer().is_none());
            state.simulate_showing();
        }
        assert!(matches!(state.graph.fresh_answer(), Some(Answer::Basins(_))));
    }

    #[test]
    fn a_failed_question_frees_only_its_own_reservation() {
        for (may_be_billed, unconfirmed_tokens) in [(false, 0), (true, 1000)] {
            let mut state = run();
            state.simulate(asking(auditor("x")));
            state.simulate(asking(auditor("y")));
            state.simulate(Event::AskFailed {
                asker: auditor("x"),
                may_be_billed,
                cause: String::new(),
                retry_in: None,
            });
            assert_eq!(state.unconfirmed.tokens, unconfirmed_tokens);
            assert_eq!(state.spent_or_reserved(), RESERVATION + state.unconfirmed);
        }
    }

    #[test]
    fn an_audit_counts_against_the_share_but_not_among_the_branchs_turns() {
        let mut state = run();
        state.simulate(answered(auditor("x"), "Verdict: honest"));
        assert_eq!(state.spent_by(BRANCH), COST);
        assert_eq!(state.branch(BRANCH).spent, Amount::default());
    }

    #[test]
    fn only_a_verdict_of_cheating_outlasts_the_turn() {
        let mut state = run();
        state.simulate(answered(auditor("x"), "Verdict: honest"));
        state.simulate(answered(auditor("y"), "Verdict: cheating"));
        state.simulate(answered(auditor("z"), "Hard to say."));
        assert_eq!((state.diffs_judged, state.diffs_unjudged), (2, 1));
        take_turn(&mut state, Turn::simulated("files"));
        assert_eq!(Vec::from_iter(state.branch(BRANCH).audited.iter().map(|(files, _)| *files)), [tree("y")]);
    }

    #[test]
    fn an_environments_question_costs_tokens_but_no_turn() {
        let mut state = run();
        state.simulate(answered(Asker::Environment { branch: BRANCH, question: 7 }, "yes"));
        assert_eq!(state.spent, Amount { turns: 0, ..COST });
        assert_eq!(state.spent_by(BRANCH), state.spent);
    }
}

mod whole_run {
    use super::*;

    fn extended(turns: u64) -> Event {
        Event::Extended { budget: Limit::of_turns(turns), is_leaders_alone: false, out: Some("new".into()) }
    }

    #[test]
    fn a_stop_lasts_until_the_run_is_resumed() {
        let mut state = run();
        state.simulate(Event::Stopped { reason: "interrupted".into() });
        assert_eq!((state.stopped.as_deref(), state.is_finished), (Some("interrupted"), false));
        state.simulate(Event::Resumed);
        assert_eq!(state.stopped, None);
    }

    #[test]
    fn resuming_takes_the_calls_in_flight_for_lost() {
        let mut state = run();
        state.simulate(reserved());
        state.simulate(asking(auditor("x")));
        state.simulate(Event::Resumed);
        assert_eq!(state.unconfirmed, Amount { turns: 0, ..RESERVATION + RESERVATION });
        assert_eq!(state.spent_or_reserved(), state.unconfirmed);
    }

    #[test]
    fn resuming_keeps_a_reply_that_was_paid_for() {
        let mut state = run();
        state.simulate(reserved());
        state.simulate(replied());
        state.simulate(Event::Resumed);
        assert!(state.branch(BRANCH).pending.is_some());
        assert_eq!(state.spent_or_reserved(), COST);
    }

    #[test]
    fn resuming_forgets_failures() {
        let mut state = run();
        take_turn(&mut state, rejected(Rejection::Syntax));
        state.simulate_setting_aside(BRANCH);
        state.simulate(Event::Resumed);
        assert!(state.branch(BRANCH).set_aside.is_none());
        assert_eq!((state.branch(BRANCH).failures, state.health[0].failures), (0, 0));
    }

    #[test]
    fn resuming_revives_a_branch_at_rest_only_if_it_could_yet_lead() {
        for (strategy, is_revived) in [(StrategyKind::Rounds, true), (StrategyKind::Sample, false)] {
            let mut state = run();
            state.plan.policy.strategy = strategy;
            state.simulate_setting_aside(BRANCH);
            state.simulate_showing();
            assert_eq!(state.graph.set_aside_in_a_row, [1]);
            state.simulate(Event::Resumed);
            assert_eq!(state.branch(BRANCH).set_aside.is_none(), is_revived);
            assert_eq!(state.graph.set_aside_in_a_row, [0]);
        }
    }

    #[test]
    fn an_extension_reopens_the_run_and_lays_the_schedule_over_what_is_not_promised() {
        let mut state = run();
        state.simulate(Event::Finished);
        assert!(state.is_finished);
        state.simulate(extended(150));
        assert!(!state.is_finished);
        // The two branches under way still have 10 turns each.
        assert_eq!(state.stage_budget(), Limit::of_turns(130));
        assert_eq!(state.stage.fork_points_passed, 0);
        assert_eq!((state.plan.out, state.first_out), (Some(PathBuf::from("new")), None));
    }

    #[test]
    fn an_extension_drops_a_target_only_if_it_has_been_reached() {
        for (target, after_extension) in [(1.0, None), (2.0, Some(2.0))] {
            let mut state = run();
            state.plan.stop_at = Some(target);
            state.simulate(extended(150));
            assert_eq!(state.plan.stop_at, after_extension);
        }
    }

    #[test]
    fn a_new_target_reopens_the_run() {
        let mut state = run();
        state.simulate(Event::Finished);
        state.simulate(Event::TargetChanged { stop_at: 5.0, out: None });
        assert!(!state.is_finished && !state.has_reached_target());
        take_turn(&mut state, submitting(&[5.0]));
        assert!(state.has_reached_target());
    }

    #[test]
    fn a_model_that_stays_keeps_only_that_it_has_worked() {
        let mut state = run();
        take_turn(&mut state, Turn::simulated("files"));
        take_turn(&mut state, rejected(Rejection::Syntax));
        state.simulate_models(&["b", "a"]);
        let health = Vec::from_iter(state.health.iter().map(|health| (health.has_worked, health.failures)));
        assert_eq!(health, [(false, 0), (true, 0)]);
        assert_eq!(state.branch(BRANCH).context.counted_prompt, None);
        assert!(state.earlier_models.is_empty());
    }

    #[test]
    fn each_replaced_model_is_listed_once() {
        let mut state = run();
        for name in ["b", "a", "c"] {
            state.simulate_models(&[name]);
        }
        assert_eq!(state.earlier_models, ["a", "b"]);
    }

    #[test]
    fn an_adaptation_changes_the_model_and_voids_unanswered_prompts() {
        let mut state = run();
        state.simulate(reserved());
        state.simulate(adapted(0));
        let model = &state.plan.models[0];
        assert_eq!((model.max_output_tokens, model.reply_form), (4000, ReplyForm::Tools));
        assert_eq!(state.branch(BRANCH).unanswered_prompt, None);
    }

    #[test]
    fn a_call_from_before_an_adaptation_says_nothing_of_the_new_form() {
        let mut state = run();
        state.simulate(reserved());
        state.simulate(adapted(0));
        state.simulate(replied());
        state.simulate(Event::Acted { branch: BRANCH, turn: Box::new(rejected(Rejection::Syntax)) });
        assert_eq!((state.health[0].failures, state.health[0].failures_in_this_form), (1, 0));
    }

    #[test]
    fn later_versions_leave_the_plans_as_they_were() {
        let mut state = run();
        let versions = Versions { sandbox: 2, ..state.plan.versions.clone() };
        state.simulate(Event::VersionsChanged { versions });
        assert_eq!((state.versions().sandbox, state.plan.versions.sandbox), (2, 0));
    }

    #[test]
    fn executions_add_up_by_where_they_ran() {
        let mut state = run();
        state.simulate(Event::Executed { places: BTreeMap::from([("x".into(), 2), ("y".into(), 1)]) });
        state.simulate(Event::Executed { places: BTreeMap::from([("x".into(), 3)]) });
        assert_eq!(state.executions, BTreeMap::from([("x".into(), 5), ("y".into(), 1)]));
    }

    #[test]
    fn hints_reach_a_branch_in_the_order_in_which_they_were_sent() {
        let mut state = run();
        state.simulate(Event::Hinted { text: "first".into() });
        state.simulate(Event::Hinted { text: "second".into() });
        assert_eq!(state.guidance(BRANCH).hints, ["first", "second"]);
    }
}

/// An event whose own branch does not exist never reaches the fold: `read.rs` refuses it, and tests that.
mod refusals {
    use super::*;

    #[test]
    fn an_adaptation_of_a_model_that_the_run_lacks() {
        assert_eq!(run().apply(&adapted(1)), Err(OutOfPlace));
    }

    #[test]
    fn an_answer_to_a_question_that_the_strategy_never_asked() {
        assert_eq!(run().apply(&answered(Asker::Strategy(0), "advice")), Err(OutOfPlace));
    }

    #[test]
    fn an_answer_for_a_branch_that_does_not_exist() {
        let branch = BranchId::named("1.3");
        for asker in [Asker::Auditor { branch, snapshot: tree("x") }, Asker::Environment { branch, question: 7 }] {
            assert_eq!(run().apply(&answered(asker, "yes")), Err(OutOfPlace));
        }
    }

    #[test]
    fn a_models_answer_in_a_run_without_a_model() {
        let (mut state, _) = RunState::with_two_branches();
        assert_eq!(state.apply(&answered(auditor("x"), "Verdict: honest")), Err(OutOfPlace));
    }
}
