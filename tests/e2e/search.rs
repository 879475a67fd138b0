//! Forking, flushing, choosing a leader, budgets, and stopping.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use crate::support::model::{Answer, Call, ModelServer, TOKENS_PER_CALL, act, reply, shell, submit, write};
use crate::support::{Folder, Ran, assert_has, assert_lacks};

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
fn a_budget_in_tokens_is_never_exceeded() {
    let folder = Folder::with_number_task();
    let server = ModelServer::start(|_| act(json!([])));
    let run = folder.json(&format!("run task --budget 400ktokens --max-output-tokens 200 {}", server.flags()));
    let spent = server.calls().len() as u64 * TOKENS_PER_CALL;
    assert_eq!(run["spent"]["tokens"], spent);
    assert!((380_000..=400_000).contains(&spent), "{spent}");
}

#[test]
fn a_budget_too_small_for_the_schedule_is_refused_before_any_call() {
    let (folder, server) = (Folder::with_number_task(), ModelServer::playing(Vec::new()));
    for budget in ["10turns", "20ktokens"] {
        folder.cli(&format!("run task --budget {budget} {}", server.flags())).fails(2, "hint:");
    }
    assert!(server.calls().is_empty());
}

#[cfg(unix)]
#[test]
fn a_stopped_or_killed_run_resumes_to_the_unbroken_runs_result() {
    use rustix::process::{Pid, Signal, kill_process};

    let line = |server: &ModelServer| format!("run task --budget 50turns {}", server.flags());
    let unbroken = Folder::with_number_task().json(&line(&ModelServer::start(seeded_guess)));
    for (signal, at_call) in [(Signal::INT, 7), (Signal::KILL, 20)] {
        let folder = Folder::with_number_task();
        let ((reached, wait), (release, held)) = (mpsc::channel(), mpsc::channel::<()>());
        let held = Mutex::new(held);
        let server = ModelServer::start(move |call| {
            if call.number == at_call {
                reached.send(()).unwrap();
                held.lock().unwrap().recv().unwrap_err();
            }
            seeded_guess(call)
        });
        let child = folder.command(&line(&server)).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait.recv().unwrap();
        assert_eq!(folder.json("show last")["status"], "running");
        folder.cli("resume last").fails(1, "another process");
        kill_process(Pid::from_child(&child), signal).unwrap();
        let stopped = Ran::from(child.wait_with_output().unwrap());
        drop(release);

        let shown = folder.json("show last");
        assert_eq!(shown["finished"], false);
        if signal == Signal::INT {
            stopped.fails(130, &format!("forkflush resume {}", shown["run"].as_str().unwrap()));
        }
        let resumed = folder.json("resume last");
        assert_eq!(outcome(&resumed), outcome(&unbroken));
        assert!(resumed["spent"]["unconfirmed_tokens"].as_u64() > Some(0));
    }
}

#[test]
fn a_folder_with_the_users_files_is_refused_for_the_result_before_the_run() {
    let folder = Folder::with_number_task();
    folder.cli("run task --out task").fails(2, "is not empty");
}
