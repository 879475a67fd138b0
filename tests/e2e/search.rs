//! Forking, flushing, and choosing a leader.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::model::{Answer, Call, ModelServer, act, reply, shell, submit, write};
use crate::support::{Folder, assert_has, assert_lacks};

/// What each new context submits, in the order of their first calls. The last round does worse than the second.
const SCORES: [[u32; 4]; 3] = [[3, 9, 5, 1], [12, 4, 20, 6], [2, 7, 8, 3]];

fn marks_seen(call: &Call) -> BTreeSet<usize> {
    let files = call.turn().lines().find(|line| line.starts_with("Files in /workspace")).unwrap();
    files.split("marks/").skip(1).map(|rest| rest.split(' ').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn branches_inherit_the_leaders_files_and_nothing_else_and_the_best_of_all_wins() {
    let folder = Folder::with_number_task();
    let contexts = AtomicUsize::new(0);
    let server = ModelServer::start(move |call| {
        if !call.is_fresh() {
            return act(json!([shell("ls /scratch")]));
        }
        let number = contexts.fetch_add(1, Ordering::Relaxed);
        let changes = [
            write(&format!("marks/{number}"), ""),
            write(&format!("/scratch/of-{number}"), ""),
            write("answer", SCORES[number / 4][number % 4]),
            json!({"tool": "submit", "note": "a remark"}),
        ];
        reply(json!({"plan": number.to_string(), "findings": ["a secret"]}), json!(changes))
    });
    let run = folder.json(&format!("run task --budget 100turns --out best {}", server.flags()));

    let inherited = [vec![], vec![1], vec![1, 6]].map(BTreeSet::from_iter);
    let (fresh, later): (Vec<_>, Vec<_>) = server.calls().into_iter().partition(Call::is_fresh);
    assert_eq!(fresh.len(), 12);
    for (index, call) in fresh.iter().enumerate() {
        assert_eq!(marks_seen(call), inherited[index / 4]);
        assert_has(call.turn(), &format!("Best score: {} (inherited)", [0, 9, 20][index / 4]));
        for trace in ["a secret", "a remark", "private thoughts"] {
            assert_lacks(&call.body.to_string(), trace);
        }
    }
    let mut turns = [1; 12];
    for call in &later {
        let own: usize = call.state()["plan"].as_str().unwrap().parse().unwrap();
        turns[own] += 1;
        assert_eq!(marks_seen(call), &inherited[own / 4] | &BTreeSet::from([own]));
        if call.observation().contains("ls /scratch") {
            assert_has(call.observation(), &format!("done\nof-{own}\n[exit"));
        }
    }
    // Only the best of each round goes on beyond its share of 6%.
    assert_eq!(turns, [6, 15, 6, 6, 6, 6, 15, 6, 6, 6, 16, 6]);
    assert_eq!(run["spent"]["turns"], 100);
    assert_eq!(run["best"]["score"], 20.0);
    assert_eq!(folder.read("best/answer"), "20");
    assert_eq!(folder.output("diff last:start last:best"), "M answer\nA marks/1\nA marks/6");
    assert_eq!(folder.json("show last"), run);
    assert_eq!(folder.json("runs"), json!([run]));
}

/// Depends only on the request, so that it is the same in any order and after any interruption.
pub fn seeded_guess(call: &Call) -> Answer {
    let guess = format!("python -c 'import random; print(random.randrange({}))' > answer", call.seed());
    act(json!([shell(&guess), submit()]))
}

pub fn outcome(run: &Value) -> [&Value; 3] {
    [&run["best"], &run["rounds"], &run["spent"]["tokens"]]
}

#[test]
fn a_folder_with_the_users_files_is_refused_for_the_result_before_the_run() {
    let folder = Folder::with_number_task();
    folder.cli("run task --out task").fails(2, "is not empty");
}
