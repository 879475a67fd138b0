//! Measures what a strategy's choice costs once its graph has 10,000 nodes. The times come from the run's own log.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tiny_http::{Header, Response, Server};

use crate::measure::{Figure, children_cpu, own_cpu, row, row_without_peer};
use crate::place::output;
use crate::turns::write_task;
use crate::{Place, Result, installed};

const STRATEGIES: [&str; 8] = ["rounds", "basins", "sample", "forget", "advisor", "tree", "evolve", "pareto"];
const NODES: u32 = 10_000;
/// How many nodes are measured early in a run, and at its end.
const STRETCH: u32 = 1000;
const ALLOWANCE: Duration = Duration::from_millis(1);
const TREEQUEST: &str = "treequest==0.3.3";

/// One choice of the strategy, as a line of the log records it.
struct Choice {
    at: Timestamp,
    nodes: u32,
    took: Duration,
}

pub fn all(place: &Place) -> Result<()> {
    // With so few programs, all scores are soon cached, and what is left is the cost of the search itself.
    write_task(place, "NUMBER = 1  # tune: 1..100\nprint(NUMBER * 37 % 101)\n")?;
    output(&mut place.forkflush("score task --store warming"))?;
    STRATEGIES.into_iter().try_for_each(|strategy| measure(place, strategy))
}

fn measure(place: &Place, strategy: &str) -> Result<()> {
    let forkflush = |line: &str| output(&mut place.forkflush(&format!("{line} --store store-{strategy}")));
    let (policy, turns) = policy_and_turns(strategy);
    place.write("policy.toml", policy)?;
    let model = if strategy == "advisor" { serve_model()? } else { String::new() };
    let flags = format!("--budget {turns}turns --store store-{strategy} --log {strategy}.log {model}");
    let cpu = watch_cpu(place, &format!("run task --policy policy.toml {flags}"))?;

    let choices = choices_in(&fs::read_to_string(place.path(&format!("{strategy}.log")))?)?;
    let early = Vec::from_iter(choices.iter().filter(|choice| (STRETCH..2 * STRETCH).contains(&choice.nodes)));
    let late = Vec::from_iter(choices.iter().filter(|choice| choice.nodes >= NODES - STRETCH));
    let per_node = [cpu_per_node(&late, &cpu)?, cpu_per_node(&early, &cpu)?];
    let mut times = Vec::from_iter(late.iter().map(|choice| choice.took));
    times.sort();
    let (median, nearly_worst) = (times[times.len() / 2], times[times.len() * 99 / 100]);
    row(&format!("`{strategy}` at 10,000 nodes: the median choice"), "the allowance", [median, ALLOWANCE], 1.0);
    row("its 99th percentile", "the allowance", [nearly_worst, ALLOWANCE], 1.0);
    if strategy == "tree" {
        // Going wider at the root is far quicker than going deeper, so a median would hide half of the cost.
        let mean = times.iter().sum::<Duration>() / times.len() as u32;
        place.write("tree.json", forkflush("show last --json")?)?;
        row("its mean", "TreeQuest's `ask`", [mean, treequest_ask(place)?], None);
    }
    row("CPU time of a branch among the last 1,000", "among the second 1,000", per_node, None);

    let mut shown = Vec::new();
    for line in ["show last", "runs", "resume last --budget +1turns"] {
        let before = children_cpu()?;
        forkflush(line)?;
        shown.push((children_cpu()? - before).shown());
    }
    row_without_peer("CPU time of `show`, `runs`, and `resume` for one more turn", &shown.join(", "));
    Ok(())
}

fn policy_and_turns(strategy: &str) -> (String, u32) {
    let head = format!("strategy = '{strategy}'\n");
    if !matches!(strategy, "rounds" | "basins") {
        // The advisor's own calls are turns too: one for each three trials of the four lanes.
        let turns = if strategy == "advisor" { NODES + NODES.div_ceil(12) } else { NODES };
        return (format!("{head}branches = 4\nbranch_turns = 1"), turns);
    }
    // A round's branch cannot have fewer than three turns. These are 100 rounds of 100, and three turns for each leader.
    let fork_points = Vec::from_iter((0..100).map(|round| f64::from(round) / 100.0));
    (format!("{head}branches = 100\nbranch_share = 0.0001\nfork_points = {fork_points:?}"), 3 * (NODES + 100))
}

/// Serves a scripted model that advises and takes the turns, since the tuner cannot advise. Returns the flags that name
/// the model.
fn serve_model() -> Result<String> {
    let server = Server::http("127.0.0.1:0")?;
    let flags = format!("--model scripted --base-url http://{}/v1", server.server_addr());
    std::thread::spawn(move || {
        for (number, mut request) in server.incoming_requests().enumerate() {
            let prompt = std::io::read_to_string(request.as_reader()).unwrap_or_default();
            let content = if prompt.contains("You direct a search") {
                format!("Lane 1: keep\nLane 2: idea {number}\nLane 3: another idea {number}\nLane 4: keep")
            } else {
                let program = format!("print({})\n", number * 37 % 101);
                json!({"action": [{"tool": "write", "path": "solve.py", "content": program}, {"tool": "submit"}]})
                    .to_string()
            };
            let body = json!({"choices": [{"index": 0, "message": {"content": content}, "finish_reason": "stop"}]});
            let kind = Header::from_bytes("content-type", "application/json").expect("it is ASCII");
            // If this fails, so does the run.
            let _ = request.respond(Response::from_string(body.to_string()).with_header(kind));
        }
    });
    Ok(flags)
}

fn choices_in(log: &str) -> Result<Vec<Choice>> {
    let choice = |line: &str| {
        let field = |name| line.split(' ').find_map(|word| word.strip_prefix(name)).ok_or("the log's form has changed");
        Ok(Choice {
            at: line.split(' ').next().unwrap_or_default().parse()?,
            nodes: field("branches=")?.parse()?,
            took: Duration::from_micros(field("microseconds=")?.parse()?),
        })
    };
    log.lines().filter(|line| line.contains("chose the next step")).map(choice).collect()
}

/// Runs a command, and returns readings of the CPU time that it has used, taken every 10 ms.
fn watch_cpu(place: &Place, line: &str) -> Result<Vec<(Timestamp, Duration)>> {
    let (mut child, mut readings) =
        (place.forkflush(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?, Vec::new());
    while child.try_wait()?.is_none() {
        readings.push((Timestamp::now(), own_cpu(child.id())?));
        std::thread::sleep(Duration::from_millis(10));
    }
    if child.wait()?.success() { Ok(readings) } else { Err(format!("`{line}` failed").into()) }
}

fn cpu_per_node(choices: &[&Choice], readings: &[(Timestamp, Duration)]) -> Result<Duration> {
    let [first, .., last] = choices else { return Err("the run ended with too few branches".into()) };
    let cpu_at =
        |choice: &Choice| readings.iter().rfind(|(at, _)| *at <= choice.at).map_or(Duration::ZERO, |(_, cpu)| *cpu);
    Ok((cpu_at(last) - cpu_at(first)) / (last.nodes - first.nodes))
}

fn treequest_ask(place: &Place) -> Result<Duration> {
    let python = installed::from_pypi(TREEQUEST)?.join("python");
    place.write("ask.py", include_str!("treequest_ask.py"))?;
    let seconds = output(&mut place.command(python, "ask.py tree.json"))?;
    Ok(Duration::from_secs_f64(seconds.trim().parse()?))
}
