//! What the harness itself costs, with a scripted model that answers at once.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use tiny_http::{Header, Response, Server};

use crate::measure::{Size, children_cpu, median, resident, row};
use crate::place::{kept, output};
use crate::{Place, Result};

const OPENEVOLVE: &str = "openevolve==0.4.1";
const TASK: &str =
    "name = 'number'\ngoal = 'maximize'\n[solution]\nrun = 'python solve.py'\n[scorer]\nrun = 'python score.py'";
const SCORER: &str = "import sys\nprint('{\"score\": %d}' % int(open(sys.argv[2]).read()))";
const EVALUATOR: &str =
    "import runpy\ndef evaluate(path):\n    return {'combined_score': float(runpy.run_path(path)['VALUE'])}";
/// The difference between a run of each length leaves out the start.
const LENGTHS: [u32; 2] = [20, 420];
const WINDOW: usize = 100;

pub fn all(place: &Place) -> Result<()> {
    write_task(place, &program(0))?;
    cpu(place)?;
    ageing(place)
}

pub fn write_task(place: &Place, solution: &str) -> Result<()> {
    let files = [
        ("task.toml", TASK),
        ("TASK.md", "Print a large number."),
        ("scorer/score.py", SCORER),
        ("start/solve.py", solution),
    ];
    files.into_iter().try_for_each(|(name, text)| place.write(&format!("task/{name}"), text))
}

/// Each turn's is new, and now and then a new best.
fn program(turn: usize) -> String {
    format!("VALUE = {}\nprint(VALUE)\n", turn * 7919 % 100_003)
}

/// When a request came, and how much memory its sender had.
type Arrival = (Instant, Size);

/// Runs a harness to its end. `command` is given the model's address, and `reply` a new program.
fn serve(command: impl FnOnce(&str) -> Result<Command>, reply: fn(String) -> String) -> Result<Vec<Arrival>> {
    let server = Server::http("127.0.0.1:0")?;
    let mut command = command(&format!("http://{}/v1", server.server_addr()))?;
    let mut harness = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut arrivals = Vec::new();
    while harness.try_wait()?.is_none() {
        let Some(mut request) = server.recv_timeout(Duration::from_millis(50))? else { continue };
        arrivals.push((Instant::now(), resident(harness.id())?));
        std::io::copy(request.as_reader(), &mut std::io::sink())?;
        let message = json!({"role": "assistant", "content": reply(program(arrivals.len()))});
        let body = json!({
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050},
        });
        let kind = Header::from_bytes("content-type", "application/json").expect("it is ASCII");
        request.respond(Response::from_string(body.to_string()).with_header(kind))?;
    }
    if harness.wait()?.success() { Ok(arrivals) } else { Err(format!("{command:?} failed").into()) }
}

fn ours(place: &Place, turns: u32) -> Result<Vec<Arrival>> {
    let flags = format!("--policy single --budget {turns}turns --store store{turns} --out out{turns} --model scripted");
    let arrivals = serve(
        |address| Ok(place.forkflush(&format!("run task {flags} --base-url {address}"))),
        |program| {
            let action = json!([{"tool": "write", "path": "solve.py", "content": program}, {"tool": "submit"}]);
            json!({"state_patch": {"plan": program}, "action": action}).to_string()
        },
    )?;
    assert_ne!(std::fs::read_to_string(place.path(&format!("out{turns}/solve.py")))?, program(0), "nothing was scored");
    Ok(arrivals)
}

/// With its default settings, but for whole rewrites as ours has, and no checkpoints or log lines.
fn openevolve(place: &Place, turns: u32) -> Result<Vec<Arrival>> {
    let command = |address: &str| {
        let model = json!({"api_base": address, "api_key": "none", "models": [{"name": "scripted"}]});
        let config = json!({
            "llm": model, "diff_based_evolution": false, "checkpoint_interval": 1_000_000, "log_level": "ERROR",
            "evaluator": {"cascade_evaluation": false},
        });
        place.write("config.yaml", config.to_string())?;
        let line = format!("task/start/solve.py evaluator.py -c config.yaml -i {turns} -o evolved{turns}");
        Ok(place.command(kept("openevolve/bin/openevolve-run"), &line))
    };
    let arrivals = serve(command, |program| format!("```python\n{program}```"))?;
    let best = std::fs::read_to_string(place.path(&format!("evolved{turns}/best/best_program.py")))?;
    assert_ne!(best.trim(), program(0).trim(), "nothing was scored");
    Ok(arrivals)
}

fn cpu(place: &Place) -> Result<()> {
    if !kept("openevolve/bin/pip").exists() {
        output(place.command("python3", "-m venv").arg(kept("openevolve")))?;
    }
    place.native(kept("openevolve/bin/pip"), &format!("install --quiet {OPENEVOLVE}"))?;
    place.write("evaluator.py", EVALUATOR)?;
    let per_turn = |harness: fn(&Place, u32) -> Result<Vec<Arrival>>| -> Result<Duration> {
        let cpu_of = |turns| -> Result<Duration> {
            let before = children_cpu()?;
            assert_eq!(harness(place, turns)?.len(), turns as usize);
            Ok(children_cpu()? - before)
        };
        cpu_of(LENGTHS[0] / 2)?;
        Ok((cpu_of(LENGTHS[1])? - cpu_of(LENGTHS[0])?) / (LENGTHS[1] - LENGTHS[0]))
    };
    let times = [per_turn(ours)?, per_turn(openevolve)?];
    row("CPU time of a turn that edits and scores a Python solution", "OpenEvolve", times, 2.0);
    Ok(())
}

fn ageing(place: &Place) -> Result<()> {
    const TURNS: [usize; 2] = [10_000, 100];
    let arrivals = ours(place, (TURNS[0] + WINDOW) as u32)?;
    let time = |turn: usize| median(arrivals[turn..][..WINDOW].windows(2).map(|pair| pair[1].0 - pair[0].0).collect());
    row("time of turn 10,000", "turn 100", TURNS.map(time), 1.0 / 1.2);
    row("memory at turn 10,000", "turn 100", TURNS.map(|turn| arrivals[turn].1), 1.0 / 1.2);
    Ok(())
}
