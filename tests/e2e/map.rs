//! `map`, on programs from five planted families.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::model::{Answer, Call, ModelServer, act, submit, text, write};
use crate::support::{Folder, assert_has};

const FAMILIES: usize = 5;
const VARIANTS: usize = 10;
/// A word that only its family has.
const SIGNS: [&str; FAMILIES] = ["sorted(", "math.exp", "reversed(", "heapq", "random.sample"];

/// Has other names, comments, indents, spacing and a constant of its own.
fn variant(number: usize) -> String {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let family = include_str!("fixtures/families.txt").split("----\n").nth(number / VARIANTS).unwrap();
    let renamed = (1..=8).fold(family.to_owned(), |code, place| {
        code.replace(
            &format!("${place}"),
            &format!("{}_{place}", String::from_iter((0..random.usize(1..9)).map(|_| random.lowercase()))),
        )
    });
    let code = renamed.replace("KNOB", &(20 << (number % VARIANTS)).to_string());
    let code = code.replace("    ", ["  ", "\t", "    "][number % 3]).replace(", ", [",", " , "][number % 2]);
    code.replace(":\n", &format!(":  # remark {}\n\n", random.u32(..)))
}

/// One branch goes through each family's variants in turn.
fn with_planted_run() -> Folder {
    let folder = Folder::with_number_task();
    folder.write("task/start/answer", "none");
    let submission = |number: usize| {
        act(
            json!([write("solve.py", variant(number)), write("answer", 1), {"tool": "submit", "note": number.to_string()}]),
        )
    };
    folder.converse((0..FAMILIES * VARIANTS).map(submission).collect());
    folder
}

#[track_caller]
fn assert_finds_the_families(map: &Value) {
    let family_and_basin = |point: &Value| {
        (
            point["note"].as_str().unwrap().parse::<usize>().unwrap() / VARIANTS,
            point["basin"].as_u64().unwrap() as usize,
        )
    };
    let found = BTreeSet::from_iter(map["points"].as_array().unwrap().iter().map(family_and_basin));
    println!("agreement {}, cross-check {}", map["agreement"], map["cross_check"]);
    assert_eq!(found, (0..FAMILIES).map(|family| (family, family + 1)).collect());
    assert!(map["agreement"].as_f64().unwrap() >= 0.85 && map["cross_check"]["agreement"].as_f64().unwrap() >= 0.85);
    assert!(map["cross_check"]["basin_likeness"].as_f64().unwrap() > 0.9);
    let steps = map["paths"][0]["steps"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(steps.iter().filter(|step| step["is_jump"] == true).map(|step| &step["to"])),
        [10, 20, 30, 40]
    );
}

/// Specifies a program by its family and its constant, and then judges by those.
fn judge(call: &Call) -> Answer {
    if call.system().contains("Rewrite it") {
        let family = SIGNS.iter().position(|sign| call.turn().contains(sign)).unwrap();
        let size = (0..VARIANTS)
            .rfind(|power| call.turn().split(|c: char| !c.is_ascii_digit()).any(|it| it == (20 << power).to_string()));
        return text(&(100 * family * (family + 3) + size.unwrap()).to_string());
    }
    let numbers = Vec::from_iter(call.turn().lines().filter_map(|line| line.parse::<i64>().ok()));
    text(
        &json!({"closer": if numbers[0].abs_diff(numbers[1]) < numbers[0].abs_diff(numbers[2]) { "B" } else { "C" }})
            .to_string(),
    )
}

/// The figures in `docs/internals/measurements.md` are what this and the next test print.
#[test]
fn token_sequences_recover_planted_families_at_no_cost() {
    let folder = with_planted_run();
    let map = folder.json("map last");
    assert_finds_the_families(&map);
    assert_eq!((&map["judge"], &map["spent"]), (&json!("token-distance"), &Value::Null));
    assert_has(&folder.output("map last --triplets 1000"), "with no model and at no cost");
}

#[test]
fn a_program_that_two_runs_share_has_one_place() {
    let folder = with_planted_run();
    let first = folder.json("show last");
    let again = json!([write("solve.py", variant(7)), write("answer", 1), {"tool": "submit", "note": "7"}]);
    folder.converse(vec![act(again)]);
    let map = folder.json(&format!("map last {}", first["run"].as_str().unwrap()));
    let shared = Vec::from_iter(map["points"].as_array().unwrap().iter().filter(|point| point["note"] == "7"));
    assert_ne!(shared[0]["run"], shared[1]["run"]);
    assert_eq!((&shared[0]["x"], &shared[0]["y"], &map["basins"]), (&shared[1]["x"], &shared[1]["y"], &json!(5)));
}

#[test]
fn shuffled_judgements_are_reported_as_chance() {
    let by_lot = |call: &Call| match call.system().contains("Rewrite it") {
        true => judge(call),
        false => text(["B", "C"][usize::from(blake3::hash(call.turn().as_bytes()).as_bytes()[0] % 2)]),
    };
    let server = ModelServer::new(by_lot, false);
    let map = with_planted_run().json(&format!("map last {}", server.flags()));
    println!("agreement {} of {}, basins {}", map["agreement"], map["held_out_triplets"], map["basins"]);
    assert!((map["agreement"].as_f64().unwrap() - 0.5).abs() < 0.07);
    assert_eq!(map["basins"], 1);
}

#[test]
fn a_models_judgements_keep_to_their_own_budget_and_are_never_paid_for_twice() {
    let (folder, server) = (with_planted_run(), ModelServer::start(judge));
    let line = format!("map last --price input=1,output=1 --max-output-tokens 1000 {}", server.flags());
    folder.cli(&format!("{line} --budget 20turns")).fails(1, "cover only 0 of 50");
    let partial = folder.cli(&format!("{line} --budget 0.5usd --json")).fails(0, "the budget ran out").json();
    assert!((0.49..=0.5).contains(&partial["spent"]["usd"].as_f64().unwrap()));
    let map = folder.json(&line);
    assert_finds_the_families(&map);
    assert_eq!((&map["judge"], server.calls().len()), (&json!("model-labelled"), 50 + 2500));
    assert_eq!(folder.json(&line)["spent"]["turns"], 0);
    assert_eq!(folder.json("show last")["spent"]["turns"], 51);
}

#[test]
fn runs_that_cannot_be_mapped_are_refused_with_the_reason() {
    let folder = Folder::with_number_task();
    let (number, _) = folder.converse(Vec::new());
    folder.cli("map last").fails(2, "a map needs 5 points");
    folder.output("run circle-packing --policy single --budget 1turns");
    folder.cli(&format!("map last {}", number["run"])).fails(2, "a map is of one task");
    folder.cli("map last --model local --base-url http://127.0.0.1:1/v1 --budget 1usd").fails(2, "no known price");
}

#[test]
fn a_path_begins_at_an_ancestor_and_not_at_what_the_parents_branch_submitted_later() {
    // Each branch submits the next hundred, which is inherited, and then something worse, which is not.
    let server = ModelServer::start(|call| {
        let best: u64 = call.turn().split("Best score: ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
        act(json!([write("answer", best + 100), submit(), write("answer", best + 1), submit()]))
    });
    let folder = Folder::with_number_task();
    folder.write("p.toml", "strategy = 'forget'\nbranches = 1\nbranch_turns = 1\nbranch_share = 1");
    folder.output(&format!("run task --policy p.toml --budget 12turns {}", server.flags()));
    let map = folder.json("map last --samples 9");
    let paths = map["paths"].as_array().unwrap();
    assert_eq!(paths.len(), 9);
    for path in paths {
        let first = &map["points"][path["steps"][0]["from"].as_u64().unwrap() as usize];
        assert_eq!(first["score"].as_f64().unwrap() % 100.0, 0.0, "{path}");
    }
}

#[test]
fn only_programs_are_mapped_and_one_that_differs_only_in_constants_is_one_basin() {
    let folder = Folder::with_tunable_task();
    let training =
        |number: usize| act(json!([write("model.json", variant(5 * number)), write("log.txt", number), submit()]));
    folder.converse((0..10).map(training).collect());
    folder.cli("map last").fails(2, "the program is the same in all 10 valid submissions");

    // These constants lie in two heaps.
    let tuning = |number: usize| {
        let value = if number < 10 { 2 + number } else { 1_000_000 + 100_000 * number };
        act(json!([write("solve.py", format!("N = {value}\nprint(N)")), submit(), write("log.txt", number), submit()]))
    };
    folder.converse((0..20).map(tuning).collect());
    let map = folder.json("map last");
    assert_eq!(
        [&map["basins"], &map["submissions"], &map["only_constants_differ"]],
        [&json!(1), &json!(40), &json!(true)]
    );
    assert_eq!(map["points"].as_array().unwrap().len(), 21);
}
