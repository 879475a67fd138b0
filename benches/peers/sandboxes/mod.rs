//! Measures the start, the speed and the snapshots of the sandboxes that a user might pick instead of ours.

mod peer;
mod snapshots;

use std::time::Duration;

use forkflush::{LiveSandbox, Request};
use peer::{Language, Peer};

use crate::measure::{mean_times, race_self_timed, ratio, row, timed};
use crate::python::WORKLOADS;
use crate::starting::PIPELINE;
use crate::{Place, Result};

/// A loop that stays within bashkit's limit of 100,000 commands for a sandbox.
const SHELL_LOOP: &str =
    "total=0; for ((i = 0; i < 20000; i++)); do word=item$i; total=$((total + ${#word})); done; echo $total";

pub fn all(place: &Place) -> Result<()> {
    let mut peers = [Peer::bashkit(place)?, Peer::monty(place)?, Peer::pyodide()?];
    for peer in &mut peers {
        start(place, peer)?;
    }
    shell(place, &mut peers[0])?;
    for peer in &mut peers {
        python_programs(place, peer)?;
    }
    peers.iter_mut().try_for_each(snapshots::compare)
}

fn start(place: &Place, peer: &mut Peer) -> Result<()> {
    let request = Request::new(place.empty, ["python", "-c", "pass"]);
    let in_live_sandbox = || {
        let ran = LiveSandbox::open(&place.executor, place.empty)?.python("pass")?;
        assert_eq!(ran.exit_code, 0, "the interpreter did not start");
        Ok(())
    };
    let [plain, live, theirs] = race_self_timed([
        (40, &mut |_| timed(|| place.run(&request).map(drop))),
        (10, &mut |_| timed(in_live_sandbox)),
        (peer.starts_in_a_round, &mut |_| Ok(peer.run_in_new_sandbox(Language::Python, "pass")?.time)),
    ])?;
    row("a new sandbox that runs Python's `pass`", peer.name, [plain, theirs], None);
    // If the peer's variables last from call to call, our equivalent is a live sandbox, which has the whole Python.
    if peer.lasting == Language::Python {
        row("the same, as a live sandbox", peer.name, [live, theirs], None);
    }
    Ok(())
}

fn shell(place: &Place, peer: &mut Peer) -> Result<()> {
    let scripts = [("a new sandbox that runs `echo hi \\| wc -c`", PIPELINE, 40), ("a shell loop", SHELL_LOOP, 1)];
    for (work, script, calls) in scripts {
        let request = Request::new(place.empty, ["bash", "-c", script]);
        let printed = peer.run_in_new_sandbox(Language::Shell, script)?.printed;
        assert_eq!(String::from_utf8(place.run(&request)?.stdout)?, printed, "the results of `{script}` differ");
        let times = race_self_timed([
            (calls, &mut |_| timed(|| place.run(&request).map(drop))),
            (calls, &mut |_| Ok(peer.run_in_new_sandbox(Language::Shell, script)?.time)),
        ])?;
        row(work, peer.name, times, None);
    }
    Ok(())
}

fn python_programs(place: &Place, peer: &mut Peer) -> Result<()> {
    let mut measured = Vec::new();
    for (name, source) in WORKLOADS {
        let printed = match peer.run(Language::Python, source) {
            Ok(ran) => ran.printed,
            Err(error) => {
                println!("| the Python program `{name}` | | {} | cannot run it: `{error}` | | |", peer.name);
                continue;
            }
        };
        let request = Request::new(place.snapshot_with("work.py", source)?, ["python", "work.py"]);
        assert_eq!(String::from_utf8(place.run(&request)?.stdout)?, printed, "the results of {name} differ");
        let times = race_self_timed([
            (1, &mut |_| timed(|| place.run(&request).map(drop))),
            (1, &mut |_| Ok(peer.run(Language::Python, source)?.time)),
        ])?;
        measured.push((name, times));
    }
    measured.sort_by(|(_, first), (_, second)| ratio(*first).total_cmp(&ratio(*second)));
    let [worst, .., best] = measured[..] else {
        return Err(format!("{} ran too few of the Python programs for a mean", peer.name).into());
    };
    let all_times: Vec<[Duration; 2]> = measured.iter().map(|(_, times)| *times).collect();
    let work = format!("the geometric mean of the {} Python programs that it runs", measured.len());
    row(&work, peer.name, mean_times(&all_times), None);
    row(&format!("our worst of those, `{}`", worst.0), peer.name, worst.1, None);
    row(&format!("our best, `{}`", best.0), peer.name, best.1, None);
    Ok(())
}
