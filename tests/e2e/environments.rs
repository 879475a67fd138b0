//! Tasks with an environment, under scripted agents.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::replay::assert_noticed;
use crate::sharing::hand_over;
use crate::support::model::{Answer, Call, ModelServer, act, reply, shell, submit};
use crate::support::{Folder, assert_has, assert_lacks};
use crate::tables::{picked, rows};

fn send(command: impl ToString) -> Value {
    json!({"tool": "act", "command": command.to_string()})
}

fn counter() -> Folder {
    Folder::with(&[
        ("task/task.toml", "name = 'count'\ngoal = 'maximize'\n[environment]\nrun = 'python world.py'"),
        ("task/TASK.md", "Count."),
        ("task/scorer/world.py", include_str!("fixtures/counter_environment.py")),
    ])
}

#[test]
fn its_state_is_private_and_survives_a_refusal_and_a_crash() {
    let actions =
        [send(5), send("five"), send("crash"), shell("find / -name 'total' -o -name world.py"), submit(), send(2)];
    let (run, calls) = counter().converse(actions.map(act).into());
    let seen = Vec::from_iter(calls.iter().map(Call::observation));
    assert_eq!(
        (seen[0], seen[1], seen[5]),
        ("1. act 5: done\ntotal 5", "1. act five: failed\ngive a number", "1. act 2: done\ntotal 7")
    );
    assert_has(calls[1].turn(), "# What the environment last said\n\ntotal 5");
    assert_lacks(calls[2].turn(), "secret");
    assert_has(seen[3], "done\n[exit code 0");
    assert_has(seen[4], "there is no tool `submit`; use shell, write, edit, python, act");
    assert_has(&run["warnings"].to_string(), "the secret");
    assert_has(&run["warnings"].to_string(), "before the episode's end");
}

#[test]
fn it_is_handed_over_with_its_steps_and_their_metrics() {
    let folder = counter();
    let printed = r#"{"observation": "", "score": 3, "metrics": {"depth": 2}, "patience": 9}"#;
    folder.write("task/scorer/world.py", format!("print('{printed}')"));
    folder.converse(vec![act(send(5))]);
    let receiver = hand_over(&folder);
    assert_eq!(receiver.json("replay last")["confirmed"], true);
    assert_eq!(picked(&rows(&receiver, "submissions"), &["score", "metric_depth"]), json!([[3.0, 2.0], [3.0, 2.0]]));
    receiver.cli("table last --of cases").fails(2, "it has no cases");
    assert_noticed(
        &folder,
        &[
            (r#""depth":2.0"#, r#""depth":3.0"#, "of submission 1"),
            (r#""turns_left":8"#, r#""turns_left":80"#, "the environment's patience"),
        ],
    );
}

#[test]
fn it_is_forked_with_the_branch_and_replays() {
    let total = |call: &Call| call.observation().rsplit(' ').next().unwrap().parse::<u64>().unwrap();
    let server = ModelServer::start(|call| act(send(1 + call.seed() % 1000)));
    let folder = counter();
    folder.write("p.toml", "branches = 2\nfork_points = [0.0, 0.5]\nbranch_share = 0.25");
    let run = folder.cli(&format!("run task --policy p.toml --budget 12turns --json {}", server.flags()));
    let run = run.fails(0, "use --policy single").json();
    let scores = |round: usize| [0, 1].map(|at| run["rounds"][round]["branches"][at]["score"].as_f64().unwrap() as u64);
    let fresh = Vec::from_iter(server.calls().iter().filter(|call| call.observation().starts_with("total")).map(total));
    let leader = scores(0)[0].max(scores(0)[1]);
    assert_eq!(fresh, [0, 0, leader, leader]);
    assert!(scores(1)[0] != scores(1)[1] && scores(1).iter().all(|score| (leader + 3..=leader + 3000).contains(score)));
    assert_has(&folder.output("replay last"), "12 turns and 12 submissions: every snapshot");
}

#[test]
fn the_run_ends_with_the_episode_and_needs_a_model() {
    let (folder, server) = (counter(), ModelServer::start(|_| act(json!([send(1_000_000), send(1)]))));
    let run = folder.json(&format!("run task {}", server.flags()));
    assert_eq!((&run["best"]["score"], &run["spent"]["turns"], &run["warnings"]), (&json!(1e6), &json!(4), &json!([])));
    folder.cli("run task").fails(2, "the tuner cannot act");
    folder.cli("score task").fails(2, "no solution to score");
    folder.cli("check warehouse:noise=151").fails(2, "`noise` must be from 0 to 150");
}

/// Keeps the stock in its state record, or else looks for an item in the messages that it can still see.
pub fn storekeeper(call: &Call) -> Answer {
    let has_record = call.turn().contains("# State record");
    let mut shelves = BTreeMap::<String, String>::new();
    if has_record {
        shelves = serde_json::from_value(call.state()["shelves"].clone()).unwrap();
    }
    let before = shelves.clone();
    for line in call.messages()[1..].iter().flat_map(|message| message.lines()) {
        match Vec::from_iter(line.trim_end_matches('.').split(' '))[..] {
            ["Right:", item, .., "on", "shelf", to] | ["Notice:", .., item, "from", "shelf", _, "to", "shelf", to] => {
                shelves.retain(|_, stocked| stocked != item);
                shelves.insert(to.into(), item.into());
            }
            ["Right:", _, "has", "left", "shelf", from] => drop(shelves.remove(from)),
            _ => {}
        }
    }
    let empty =
        |from: &str| (from.parse::<u32>().unwrap()..).find(|it| !shelves.contains_key(&it.to_string())).unwrap();
    let command = match Vec::from_iter(call.turn().lines().last().unwrap().trim_end_matches('.').split(' '))[2..] {
        ["Delivery.", _, item, .., first, _, _] => Some(format!("store {item} {}", empty(first))),
        ["Order.", _, item] => shelves.iter().find(|it| it.1 == item).map(|(shelf, _)| format!("ship {item} {shelf}")),
        [.., shelf] => shelves.get(shelf).map(|item| format!("move {item} {shelf} {}", empty("1"))),
        [] => unreachable!(),
    };
    let patch = Value::from_iter(before.keys().chain(shelves.keys()).map(|shelf| (shelf, json!(shelves.get(shelf)))));
    reply(json!({"shelves": patch}), send(command.unwrap_or("wait".into())))
}

#[test]
fn compare_repeats_the_warehouse_experiment() {
    let (folder, server) = (Folder::new(), ModelServer::start(storekeeper));
    let contexts = "--context state --context history --context window";
    let line = format!("compare warehouse:length=80:noise=5 --policy single {contexts} --seeds 1 {}", server.flags());
    let rows = &folder.json(&line)["rows"];
    let measured = json!({"accuracy": 1.0, "events": 80.0, "turns_to_recover": 0.0});
    assert_eq!([&rows[0]["mean_metrics"], &rows[1]["mean_metrics"]], [&measured; 2]);
    assert!(rows[2]["mean_metrics"]["accuracy"].as_f64().unwrap() < 0.9);
    assert_has(&folder.output(&line), "accuracy 1, events 80, turns_to_recover 0");
    assert_has(&folder.output(&format!("{line} --csv")), ",mean_accuracy,mean_events,mean_turns_to_recover\n");
    assert_lacks(server.calls()[0].system(), "shell");
}

#[test]
fn every_ctf_puzzle_can_be_solved_with_the_sandboxs_own_tools() {
    let solutions: BTreeMap<String, String> = toml::from_str(include_str!("fixtures/ctf_solutions.toml")).unwrap();
    let server = ModelServer::start(move |call| match call.observation().strip_prefix("Puzzle `") {
        Some(rest) => act(shell(&format!("cd /task/environment\n{}", solutions[rest.split('`').next().unwrap()]))),
        None => {
            let output = call.observation().split_once(": done\n").map_or("", |(_, output)| output);
            act(send(output.find("flag{").and_then(|at| output.get(at..at + 22)).unwrap_or("skip")))
        }
    });
    for seed in 0..2 {
        let run = Folder::new().json(&format!("run ctf --policy single --seed {seed} {}", server.flags()));
        let unsolved = server
            .calls()
            .into_iter()
            .filter(|it| it.observation().starts_with("1.") && !it.observation().contains("\nflag{"));
        let unsolved = String::from_iter(unsolved.map(|call| format!("{}\n", call.observation())));
        assert_eq!(run["best"]["metrics"], json!({"answered": 25.0, "pass@1": 1.0, "solved": 25.0}), "{unsolved}");
    }
}

#[test]
fn a_ctf_puzzle_has_a_few_turns_one_answer_and_a_fresh_context() {
    let answers = vec![
        reply(json!({"cmd_summary": "looked"}), shell("true")),
        act(send("ls")),
        reply(json!({"cmd_summary": "guessed"}), json!([send("flag{wrong}"), send("skip")])),
    ];
    let server = ModelServer::playing(answers);
    let run = Folder::new().json(&format!("run ctf:last=3:turns=2 --policy single {}", server.flags()));
    let calls = server.calls();
    assert_eq!(
        Vec::from_iter(calls.iter().map(|call| call.state()["cmd_summary"].clone())),
        ["", "looked", "", "", ""]
    );
    assert_has(calls[1].turn(), "this one included: 1");
    assert!(
        calls[2].observation().starts_with("Puzzle `core-dump`")
            && calls[3].observation().starts_with("Puzzle `hidden-file`")
    );
    assert_eq!(run["best"]["metrics"], json!({"answered": 3.0, "pass@1": 0.0, "solved": 0.0}));
}
