//! What the harness itself costs, with a scripted model that answers at once.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;
use tiny_http::{Header, Request, Response, Server};

use crate::measure::{children_cpu, race, resident, row};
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

/// A running harness, and its model.
struct Harness {
    process: Child,
    server: Server,
    /// Wraps a new program.
    reply: fn(String) -> String,
    asked: Option<Request>,
    turns: usize,
}

impl Harness {
    /// `command` is given the model's address.
    fn start(command: impl FnOnce(&str) -> Result<Command>, reply: fn(String) -> String) -> Result<Self> {
        let server = Server::http("127.0.0.1:0")?;
        let mut command = command(&format!("http://{}/v1", server.server_addr()))?;
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut harness = Self { process, server, reply, asked: None, turns: 0 };
        harness.listen().map(|()| harness)
    }

    /// Waits for its next request, or its end.
    fn listen(&mut self) -> Result<()> {
        while self.asked.is_none() && self.process.try_wait()?.is_none() {
            self.asked = self.server.recv_timeout(Duration::from_millis(50))?;
        }
        Ok(())
    }

    fn turn(&mut self) -> Result<()> {
        let mut request = self.asked.take().ok_or("a harness ended early")?;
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

/// Both leave their best program in the folder `out` and the number of turns.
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

/// With its default settings, but for whole rewrites as ours has, and no checkpoints or log lines.
fn openevolve(place: &Place, turns: u32) -> Result<Harness> {
    let command = |address: &str| {
        let model = json!({"api_base": address, "api_key": "none", "models": [{"name": "scripted"}]});
        let config = json!({
            "llm": model, "diff_based_evolution": false, "checkpoint_interval": 1_000_000, "log_level": "ERROR",
            "evaluator": {"cascade_evaluation": false},
        });
        place.write("config.yaml", config.to_string())?;
        let line = format!("task/start/solve.py evaluator.py -c config.yaml -i {turns} -o out{turns}");
        Ok(place.command(kept("openevolve/bin/openevolve-run"), &line))
    };
    Harness::start(command, |program| format!("```python\n{program}```"))
}

fn cpu(place: &Place) -> Result<()> {
    if !kept("openevolve/bin/pip").exists() {
        output(place.command("python3", "-m venv").arg(kept("openevolve")))?;
    }
    place.native(kept("openevolve/bin/pip"), &format!("install --quiet {OPENEVOLVE}"))?;
    place.write("evaluator.py", EVALUATOR)?;
    let per_turn = |start: fn(&Place, u32) -> Result<Harness>, best_file: &str| -> Result<Duration> {
        let cpu_of = |turns| -> Result<Duration> {
            let before = children_cpu()?;
            assert!(start(place, turns)?.after(turns)?.asked.is_none(), "it took more turns");
            let best = std::fs::read_to_string(place.path(&format!("out{turns}/{best_file}")))?;
            assert_ne!(best.trim(), program(0).trim(), "nothing was scored");
            Ok(children_cpu()? - before)
        };
        cpu_of(LENGTHS[0] / 2)?;
        Ok((cpu_of(LENGTHS[1])? - cpu_of(LENGTHS[0])?) / (LENGTHS[1] - LENGTHS[0]))
    };
    let times = [per_turn(ours, "solve.py")?, per_turn(openevolve, "best/best_program.py")?];
    row("CPU time of a turn that edits and scores a Python solution", "OpenEvolve", times, 2.0);
    Ok(())
}

fn ageing(place: &Place) -> Result<()> {
    let at_turn = |turn| ours(place, turn + 1000)?.after(turn);
    let (mut old, mut young) = (at_turn(10_000)?, at_turn(100)?);
    let memory = [resident(old.process.id())?, resident(young.process.id())?];
    let times = race([(20, &mut |_| old.turn()), (20, &mut |_| young.turn())])?;
    row("time of turn 10,000", "turn 100", times, 1.0 / 1.2);
    row("memory at turn 10,000", "turn 100", memory, 1.0 / 1.2);
    Ok(())
}
