//! Lanes of fresh branches, each of which follows a direction for a few trials. After every few trials, a model without
//! tools reads a ledger of what was tried and hands out new directions. This is the method of Stateless Language
//! Agents.

use std::sync::LazyLock;

use regex::Regex;

use super::Strategy;
use crate::common::{Result, text};
use crate::journal::{Answer, Decision, Graph, NewBranch, Node, Program, Question};
use crate::search::view::{Random, View};

const DEFAULT_TRIALS: usize = 3;
/// The name of the label that holds a branch's direction.
const DIRECTION: &str = "direction";
const MAX_DIRECTION_CHARS: usize = 400;
/// How many of the latest directions the ledger has.
const LISTED_DIRECTIONS: usize = 60;
/// How many of the latest directions also have their trials listed.
const DETAILED_DIRECTIONS: usize = 12;
/// How many of a direction's latest trials are listed.
const LISTED_TRIALS: usize = 6;

pub(super) struct Advisor;

impl Strategy for Advisor {
    fn next(&self, view: &View<'_>, _: &mut Random) -> Result<Vec<Decision>> {
        let Some(state) = view.at_rest() else { return Ok(Vec::new()) };
        let vacancies = view.vacancies(view.policy.branches);
        if vacancies.is_empty() {
            return Ok(Vec::new());
        }
        // Each round is one trial in every lane.
        let round = state.rounds.len();
        let is_advice_due = round % view.policy.trials.unwrap_or(DEFAULT_TRIALS) == 0;
        let has_room_for_advice_and_trial = view.vacancies(2).len() == 2;
        let advice = match view.graph.fresh_answer() {
            None if is_advice_due && has_room_for_advice_and_trial => {
                return Ok(vec![Decision::Ask { question: question(view), share: view.free_budget() }]);
            }
            Some(Answer::Text(advice)) => advice.as_str(),
            _ => "",
        };
        let mut decisions = Vec::new();
        for (lane, vacancy) in vacancies.into_iter().enumerate() {
            decisions.push(Decision::Start(next_trial(view.graph, lane, advice, NewBranch { round, ..vacancy })));
        }
        Ok(decisions)
    }
}

/// Makes `branch` the next trial of a lane. `advice` is empty unless the advisor has just been asked.
fn next_trial(graph: &Graph, lane: usize, advice: &str, branch: NewBranch) -> NewBranch {
    let last_trial = graph.nodes.iter().rev().find(|node| node.group == lane);
    let last_direction = last_trial.and_then(direction_of);
    let (direction, parent) = match new_direction(advice, lane) {
        // A new direction starts from the best of all.
        Some(new) if Some(new.as_str()) != last_direction => (Some(new), graph.best()),
        // Otherwise the lane builds on its own best, however the other lanes have done.
        _ => (last_direction.map(String::from), last_trial.and_then(|node| graph.best_of(node))),
    };
    let parent = parent.and_then(|parent| parent.id);
    let mut branch = NewBranch { parent, group: lane, ..branch }.labelled("lane", lane + 1);
    if let Some(direction) = direction {
        branch.brief = Some(include_str!("briefs/direction.md").trim_end().replace("{direction}", &direction));
        branch = branch.labelled(DIRECTION, direction);
    }
    branch
}

fn direction_of(node: &Node) -> Option<&str> {
    node.start.labels.get(DIRECTION).map(String::as_str)
}

/// The direction that the advice last gives a lane, or `None` if the advice gives none or says to keep the old one.
fn new_direction(advice: &str, lane: usize) -> Option<String> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?im)^[^\w\n]*(?:\d+[.)][^\w\n]*)?lane *(\d+)[ *_]*[:.)–—\r\n-][\s*_]*(.+)$")
            .expect("the pattern is valid")
    });
    let line = LINE.captures_iter(advice).filter(|line| line[1].parse() == Ok(lane + 1)).last()?;
    let direction = text::one_line(line[2].trim_matches(|c: char| c == '*' || c.is_whitespace()), MAX_DIRECTION_CHARS);
    // "Keep a table of moves" is a direction, but "keep (it is gaining)" is not.
    let first_words = direction
        .trim_start_matches(['`', '"'])
        .split(|c: char| !c.is_alphanumeric() && c != ' ')
        .next()
        .unwrap_or_default()
        .trim();
    let keeps = ["keep", "keep going", "keep it", "continue"].iter().any(|word| first_words.eq_ignore_ascii_case(word));
    (!keeps && !direction.is_empty()).then_some(direction)
}

fn question(view: &View<'_>) -> Question {
    let graph = view.graph;
    let lanes = view.policy.branches as usize;
    let trials = view.policy.trials.unwrap_or(DEFAULT_TRIALS);
    let instructions = include_str!("briefs/advisor.md").trim_end();
    let mut lines = vec![format!("The best score so far: {}", score_of(graph.best())), String::new()];
    lines.extend(ledger(graph, lanes));
    Question::Model {
        instructions: instructions.replace("{lanes}", &lanes.to_string()).replace("{trials}", &trials.to_string()),
        text: format!("# The ledger\n\n{}", lines.join("\n")),
        shown_files: graph.best().map(|best| best.submission.snapshot),
    }
}

/// One entry of the ledger: a direction that one lane followed.
struct Entry<'a> {
    /// The latest comes first.
    trials: Vec<&'a Node>,
    /// The lane still has this direction.
    is_current: bool,
}

/// Groups the latest trials into entries. The latest entry comes first.
fn latest_entries(graph: &Graph, lanes: usize) -> Vec<Entry<'_>> {
    let mut entries = Vec::<Entry<'_>>::new();
    // For each lane, the index of the entry that an earlier trial joins if it has the same direction.
    let mut open_entries = vec![None::<usize>; lanes];
    for node in graph.nodes.iter().rev() {
        let open = &mut open_entries[node.group % lanes];
        if let Some(index) = *open
            && direction_of(entries[index].trials[0]) == direction_of(node)
        {
            entries[index].trials.push(node);
            continue;
        }
        if entries.len() == LISTED_DIRECTIONS {
            break;
        }
        entries.push(Entry { trials: vec![node], is_current: open.is_none() });
        *open = Some(entries.len() - 1);
    }
    entries
}

/// The lines of the ledger: the directions that were tried, oldest first, with what came of each.
fn ledger(graph: &Graph, lanes: usize) -> Vec<String> {
    let entries = latest_entries(graph, lanes);
    if entries.is_empty() {
        return vec!["Nothing has been tried yet.".into()];
    }
    let mut lines = Vec::new();
    for (age, Entry { trials, is_current }) in entries.iter().enumerate().rev() {
        let last = trials[0];
        let first = trials[trials.len() - 1];
        lines.push(format!(
            "- {}: {}\n  From {} to {} in {}{}",
            if *is_current { format!("Now in lane {}", last.group + 1) } else { "Earlier".into() },
            direction_of(last).unwrap_or("(no direction)"),
            score_of(graph.program(first.inherited)),
            score_of(graph.best_of(last)),
            text::counted(trials.len(), "trial"),
            if age < DETAILED_DIRECTIONS { ":" } else { "." }
        ));
        if age < DETAILED_DIRECTIONS {
            lines.extend(trials.iter().take(LISTED_TRIALS).rev().map(|trial| format!("  - {}", outcome(graph, trial))));
        }
    }
    lines
}

/// What came of a trial. A crash says nothing against a direction, so it is told apart from a fair try that gained
/// nothing.
fn outcome(graph: &Graph, trial: &Node) -> String {
    let Some(own) = graph.program(trial.own_best) else {
        return match trial.submissions {
            0 => "untested: it submitted nothing".into(),
            count => format!("crashed: none of its {} was valid", text::counted(count, "submission")),
        };
    };
    let has_gained = graph.best_of(trial).is_some_and(|best| best.id == own.id);
    format!("{}: {}. {}", if has_gained { "gained" } else { "no gain" }, score_of(Some(own)), own.submission.note)
}

fn score_of(program: Option<&Program>) -> String {
    program.and_then(|program| program.submission.score).map_or("nothing valid".into(), text::score)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::{Branch, RunState};
    use crate::search::simulation::{bundled, inherited_scores, one_better, simulate, with_policy};

    /// One lane of one-turn branches, from a score of 10.
    fn one_lane(trials: usize, turns: u64) -> RunState {
        with_policy(&format!("strategy = 'advisor'\nbranches = 1\nbranch_turns = 1\ntrials = {trials}"), turns, &[10.0])
    }

    fn advising(advice: &str) -> impl FnMut(&Question, &RunState) -> Answer {
        move |_, _| Answer::Text(advice.into())
    }

    #[test]
    fn a_lane_builds_on_its_own_best_until_the_advisor_turns_it() {
        let mut ledgers = Vec::new();
        // The first lane gains much, the second little, and the third crashes.
        let work = |branch: &Branch| match branch.start.group {
            2 => Vec::new(),
            lane => vec![branch.best_score().unwrap() + [10.0, 1.0][lane]],
        };
        let state = simulate(bundled("advisor", 48, &[0.0]), work, |question, _| {
            let Question::Model { text, .. } = question else { panic!() };
            ledgers.push(text.clone());
            Answer::Text(
                ["Lane 1: x\nLane 2: y\nLane 3: z", "Lane 1: keep\nLane 2: keep\nLane 3: w"][ledgers.len() - 1].into(),
            )
        });
        let starts = inherited_scores(&state);
        assert_eq!(starts, [0.0, 0.0, 0.0, 40.0, 4.0, 0.0, 80.0, 8.0, 0.0, 120.0, 12.0, 120.0]);
        assert!(
            ledgers[1].contains("- Now in lane 2: y\n  From 0 to 12 in 3 trials:\n  - gained: 4."),
            "{}",
            ledgers[1]
        );
        assert_eq!(ledgers[1].matches("crashed: none of its 4 submissions was valid").count(), 3);
    }

    #[test]
    fn the_advisor_is_asked_before_each_set_of_trials_and_is_shown_the_best_program() {
        let mut turns_when_asked = Vec::new();
        simulate(one_lane(4, 12), one_better, |question, state| {
            let Question::Model { shown_files, .. } = question else { panic!("it asks only the model") };
            assert_eq!(*shown_files, Some(state.best().unwrap().snapshot));
            turns_when_asked.push(state.spent.turns);
            Answer::Text(String::new())
        });
        assert_eq!(turns_when_asked, [0, 4, 8]);
    }

    #[test]
    fn the_last_turn_is_not_spent_on_advice() {
        let state = simulate(bundled("advisor", 37, &[0.0]), one_better, |_, _| Answer::Text(String::new()));
        assert_eq!((state.graph.questions.len(), state.spent.turns), (1, 37));
    }

    #[test]
    fn a_lane_keeps_a_result_only_if_it_beats_the_lanes_best() {
        let mut scores = [12.0, 11.0, 13.0, 9.0, 9.0].into_iter();
        let state = simulate(one_lane(5, 5), |_| vec![scores.next().unwrap()], advising("Lane 1: anneal"));
        assert_eq!(inherited_scores(&state), [10.0, 12.0, 12.0, 13.0, 13.0]);
    }

    #[test]
    fn every_trial_is_told_its_lanes_direction() {
        let state = simulate(one_lane(3, 3), one_better, advising("Lane 1: anneal"));
        let is_told = |branch: &Branch| branch.start.brief.as_ref().is_some_and(|brief| brief.ends_with(": anneal"));
        assert_eq!(Vec::from_iter(state.branches.iter().map(is_told)), [true; 3]);
    }

    #[test]
    fn the_ledger_tells_a_crash_from_a_try_without_gain() {
        let mut case_scores = [vec![12.0], vec![11.0], vec![]].into_iter();
        let state = simulate(one_lane(3, 3), |_| case_scores.next().unwrap(), advising("Lane 1: anneal"));
        let expected = [
            "- Now in lane 1: anneal\n  From 10 to 12 in 3 trials:",
            "  - gained: 12. note on [12.0]",
            "  - no gain: 11. note on [11.0]",
            "  - crashed: none of its 1 submission was valid",
        ];
        assert_eq!(ledger(&state.graph, 1), expected);
    }

    #[test]
    fn the_ledger_has_the_last_sixty_directions() {
        let mut state = one_lane(1, 100);
        for number in 1..=70 {
            state.simulate_branch(NewBranch::default().labelled(DIRECTION, format!("idea {number}")), &[1.0]);
        }
        let mut directions = ledger(&state.graph, 1);
        directions.retain(|line| line.starts_with("- "));
        assert_eq!(directions.len(), 60);
        assert!(directions[0].starts_with("- Earlier: idea 11\n"));
        assert!(directions[59].starts_with("- Now in lane 1: idea 70\n"));
    }

    #[test]
    fn advice_is_understood_as_models_write_it() {
        let replies = [
            ("Lane 1: a\nLane 2: Try beam search.\n", Some("Try beam search.")),
            ("**Lane 2:** Try beam search.\r\n", Some("Try beam search.")),
            ("2. **LANE 2** – **Try beam search.**", Some("Try beam search.")),
            ("### Lane 2\n\nTry beam search.", Some("Try beam search.")),
            ("Lane 2 has stalled.\n\n- Lane 2: Try beam search.", Some("Try beam search.")),
            ("Lane 2: Keep a table of moves.", Some("Keep a table of moves.")),
            ("Lane 2: `keep` (it is gaining)", None),
            ("Lane 2 has stalled.", None),
            ("Lane 12: a\nLane 21: b", None),
        ];
        for (reply, direction) in replies {
            assert_eq!(new_direction(reply, 1).as_deref(), direction, "{reply}");
        }
    }
}
