//! Measures what the harness itself costs, with a scripted model that answers at once.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;
use tiny_http::{Header, Request, Response, Server};

use crate::measure::{children_cpu, race, resident, row};
use crate::{Place, Result, installed};

const OPENEVOLVE: &str = "openevolve==0.4.1";
const SHINKA: &str = "shinka-evolve==0.0.7";
const TASK: &str =
    "name = 'number'\ngoal = 'maximize'\n[solution]\nrun = 'python solve.py'\n[scorer]\nrun = 'python score.py'";
const SCORER: &str = "import sys\nprint('{\"score\": %d}' % int(open(sys.argv[2]).read()))";
const EVALUATOR: &str =
    "import runpy\ndef evaluate(path):\n    return {'combined_score': float(runpy.run_path(path)['VALUE'])}";
/// The turns of a short run and of a long run. The difference between their costs leaves out the start.
const LENGTHS: [u32; 2] = [20, 420];
/// Shorter runs for ShinkaEvolve, which polls for each result and would take minutes for `LENGTHS`.
const SHINKA_LENGTHS: [u32; 2] = [10, 70];
const TURN: &str = "CPU time of a turn that edits and scores a Python solution";

pub fn all(place: &Place) -> Result<()> {
    write_task(place, &program(0))?;
    against_openevolve(place)?;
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

/// The program that the model writes in a turn. Each is new, and now and then one is a new best.
fn program(turn: usize) -> String {
    format!("VALUE = {}\nprint(VALUE)\n", turn * 7919 % 100_003)
}

/// A running harness, and its model.
struct Harness {
    process: Child,
    server: Server,
    /// Turns a new program into a reply in this harness's format.
    reply: fn(String) -> String,
    pending_request: Option<Request>,
    turns: usize,
}

impl Harness {
    /// Starts a harness, and waits for its first request. `command` is given the model's address.
    fn start(command: impl FnOnce(&str) -> Result<Command>, reply: fn(String) -> String) -> Result<Self> {
        let server = Server::http("127.0.0.1:0")?;
        let mut command = command(&format!("http://{}/v1", server.server_addr()))?;
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut harness = Self { process, server, reply, pending_request: None, turns: 0 };
        harness.listen().map(|()| harness)
    }

    /// Waits until the harness sends its next request, or ends.
    fn listen(&mut self) -> Result<()> {
        while self.pending_request.is_none() && self.process.try_wait()?.is_none() {
            self.pending_request = self.server.recv_timeout(Duration::from_millis(50))?;
        }
        Ok(())
    }

    fn turn(&mut self) -> Result<()> {
        let mut request = self.pending_request.take().ok_or("a harness ended early")?;
        std::io::copy(request.as_reader(), &mut std::io::sink())?;
        self.turns += 1;
        let message = json!({"role": "assistant", "content": (self.reply)(program(self.turns))});
        let body = json!({
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050},
        });
        let kind = Header::from_bytes("content-type", "application/json").expect("it is ASCII");
        request.respond(Response::from_string(body.to_string()).with_header(kind))?;
        self.listen()
    }

    fn after(mut self, turns: u32) -> Result<Self> {
        (0..turns).try_for_each(|_| self.turn()).map(|()| self)
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Starts forkflush. Like the other harnesses, it leaves its best program in the folder `out{turns}`.
fn ours(place: &Place, turns: u32) -> Result<Harness> {
    let flags = format!("--policy single --budget {turns}turns --store store{turns} --out out{turns} --model scripted");
    Harness::start(
        |address| Ok(place.forkflush(&format!("run task {flags} --base-url {address}"))),
        |program| {
            let action = json!([{"tool": "write", "path": "solve.py", "content": program}, {"tool": "submit"}]);
            json!({"state_patch": {"plan": program}, "action": action}).to_string()
        },
    )
}

/// Starts OpenEvolve with its default settings, except that it rewrites whole programs as ours does, and writes no
/// checkpoints or log lines.
fn openevolve(place: &Place, program: &Path, turns: u32) -> Result<Harness> {
    let command = |address: &str| {
        let model = json!({"api_base": address, "api_key": "none", "models": [{"name": "scripted"}]});
        let config = json!({
            "llm": model, "diff_based_evolution": false, "checkpoint_interval": 1_000_000, "log_level": "ERROR",
            "evaluator": {"cascade_evaluation": false},
        });
        place.write("config.yaml", config.to_string())?;
        let line = format!("task/start/solve.py evaluator.py -c config.yaml -i {turns} -o out{turns}");
        Ok(place.command(program, &line))
    };
    Harness::start(command, |program| format!("```python\n{program}```"))
}

fn shinka(place: &Place, python: &Path, turns: u32) -> Result<Harness> {
    Harness::start(
        |address| Ok(place.command(python, &format!("evolve.py {address} {turns}"))),
        |program| {
            format!("<NAME>edit</NAME><DESCRIPTION>An edit.</DESCRIPTION>\n```python\n{}```", evolvable(&program))
        },
    )
}

/// Puts a program between the marks outside which ShinkaEvolve changes nothing.
fn evolvable(program: &str) -> String {
    format!("# EVOLVE-BLOCK-START\n{program}# EVOLVE-BLOCK-END\n")
}

fn against_openevolve(place: &Place) -> Result<()> {
    let program = installed::from_pypi(OPENEVOLVE)?.join("openevolve-run");
    place.write("evaluator.py", EVALUATOR)?;
    let times = [
        cpu_per_turn(place, |turns| ours(place, turns), LENGTHS, "solve.py")?,
        cpu_per_turn(place, |turns| openevolve(place, &program, turns), LENGTHS, "best/best_program.py")?,
    ];
    row(TURN, "OpenEvolve", times, 2.0);
    Ok(())
}

pub fn against_shinka(place: &Place) -> Result<()> {
    let python = installed::from_pypi(SHINKA)?.join("python");
    write_task(place, &program(0))?;
    place.write("initial.py", evolvable(&program(0)))?;
    place.write("evolve.py", include_str!("shinka/evolve.py"))?;
    place.write("evaluate.py", include_str!("shinka/evaluate.py"))?;
    let times = [
        cpu_per_turn(place, |turns| ours(place, turns), LENGTHS, "solve.py")?,
        cpu_per_turn(place, |turns| shinka(place, &python, turns), SHINKA_LENGTHS, "best/main.py")?,
    ];
    row(TURN, "ShinkaEvolve", times, None);
    Ok(())
}

/// Returns the CPU time that a harness takes for each turn. `start` is given the number of turns to take.
fn cpu_per_turn(
    place: &Place,
    start: impl Fn(u32) -> Result<Harness>,
    [short, long]: [u32; 2],
    best_file: &str,
) -> Result<Duration> {
    let cpu_of = |turns| -> Result<Duration> {
        let before = children_cpu()?;
        assert!(start(turns)?.after(turns)?.pending_request.is_none(), "it took more turns");
        let out = place.path(&format!("out{turns}"));
        let best = std::fs::read_to_string(out.join(best_file))?;
        assert!(!best.contains(program(0).trim()), "nothing was scored");
        // Another harness would take this folder for a run of its own, and resume it.
        std::fs::remove_dir_all(out)?;
        Ok(children_cpu()? - before)
    };
    cpu_of(short / 2)?;
    Ok((cpu_of(long)? - cpu_of(short)?) / (long - short))
}

/// Measures whether a turn costs more time or memory late in a long run.
fn ageing(place: &Place) -> Result<()> {
    let at_turn = |turn| ours(place, turn + 1000)?.after(turn);
    let (mut old, mut young) = (at_turn(10_000)?, at_turn(100)?);
    let memory = [resident(old.process.id())?, resident(young.process.id())?];
    let times = race([(20, &mut |_| old.turn()), (20, &mut |_| young.turn())])?;
    row("time of turn 10,000", "turn 100", times, 1.0 / 1.2);
    row("memory at turn 10,000", "turn 100", memory, 1.0 / 1.2);
    Ok(())
}
