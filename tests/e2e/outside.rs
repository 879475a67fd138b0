//! `run --agent`, with a scripted program. `tests/real-agents` tries the real ones.

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Folder, Ran, assert_has, assert_lacks, wait_until};

static PYTHON: LazyLock<String> = LazyLock::new(|| {
    Ran::of(Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]), b"").expect(0).stdout
});

const USAGE: &str =
    "[usage]\ncumulative = true\ninput = ['/tokens']\nusd = ['/cents']\nusd_per_unit = 0.01\nlargest_call = 5000\n";
const TWO_ROUNDS: &str = "branches = 2\nfork_points = [0.0, 0.5]\nbranch_share = 0.2\n";

/// The program adds one to the answer and submits it, by turns.
fn with_agent() -> Folder {
    let folder = Folder::with_number_task();
    folder.write("agent.py", include_str!("fixtures/agent_program.py"));
    let command = json!([*PYTHON, folder.path("agent.py"), folder.path(""), "{mcp_config}"]);
    let words = "start = ['start', '{conversation}']\nresume = ['resume', '{conversation}']\nfork = ['fork', '{conversation}', '{parent}']";
    folder.write("a.toml", format!("command = {command}\n{words}\nown_tools_off = true\n{USAGE}"));
    set_script(&folder, json!([["shell", {"command": "echo $(($(cat answer) + 1)) > answer"}], ["submit", {}]]));
    folder
}

fn set_script(folder: &Folder, script: Value) {
    folder.write("script.json", script.to_string());
}

fn lives(folder: &Folder) -> Vec<Value> {
    folder.read("lives").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn run_in_manner(folder: &Folder, manner: &str, flags: &str) -> Ran {
    let mut command = folder.command(&format!("run task --agent a.toml --policy single --json {flags}"));
    Ran::of(command.env("MANNER", manner).env("SOME_API_KEY", "hunter2hunter2"), b"")
}

fn count(lives: &[Value], how: &str) -> usize {
    lives.iter().filter(|life| life["how"] == how).count()
}

#[test]
fn a_received_run_starts_no_program_that_the_receiver_has_not_named() {
    let folder = with_agent();
    folder.output("run task --agent a.toml --policy single --budget 2turns");
    // A bundled profile needs no naming in a run of one's own.
    folder.rewrite_journals(&[("a.toml", "claude")]);
    folder.output("pack last --out run.pack");
    folder.output("remove last");
    folder.output("unpack run.pack");
    folder.cli("resume last --budget +2turns").fails(2, "its agent program was someone else's choice");
    folder.output("resume last --budget +2turns --agent a.toml");
    assert_eq!(Vec::from_iter(lives(&folder).iter().map(|life| life["how"].clone())), ["start", "start"]);
    assert_has(&folder.output("replay last"), "4 turns and 2 submissions: every snapshot");
}

#[test]
fn a_flush_starts_a_conversation_the_leader_resumes_its_own_and_the_run_replays() {
    let folder = with_agent();
    folder.write("p.toml", TWO_ROUNDS);
    let run = folder.json("run task --agent a.toml --policy p.toml --budget 20turns");
    assert_eq!(
        json!([run["best"]["score"], run["spent"]["turns"], run["spent"]["tokens"], run["spent"]["usd"], run["agent"]]),
        json!([6.0, 20, 20_000, 0.2, "a.toml"])
    );
    let lives = lives(&folder);
    assert_eq!(
        Vec::from_iter(lives.iter().map(|life| &life["how"])),
        ["start", "start", "resume", "start", "start", "resume"]
    );
    assert!(lives[3..5].iter().any(|life| life["conversation"] == lives[5]["conversation"]));
    assert_eq!(lives[0]["tools"], json!(["edit", "python", "read", "restore", "shell", "submit", "write"]));
    let prompt = lives[3]["prompt"].as_str().unwrap();
    ["Put a large number", "Best score: 3 (inherited)"].iter().for_each(|part| assert_has(prompt, part));
    assert_has(&folder.output("replay last"), "20 turns and 10 submissions: every snapshot");
}

#[test]
fn each_short_branch_of_a_strategy_has_a_conversation_of_its_own() {
    let folder = with_agent();
    folder.write("p.toml", "strategy = 'forget'\nbranches = 2\nbranch_turns = 2\nbranch_share = 0.25");
    let run = folder.json("run task --agent a.toml --policy p.toml --budget 12turns");
    assert_eq!([&run["best"]["score"], &run["spent"]["turns"]], [3.0, 12.0]);
    assert_eq!(count(&lives(&folder), "start"), 6);
    folder.cli("run task --agent a.toml --policy advisor").fails(2, "has none to ask");
}

#[test]
fn without_a_flush_the_conversation_is_forked_if_the_profile_says_how() {
    let folder = with_agent();
    folder.write("p.toml", format!("{TWO_ROUNDS}flush = false"));
    let line = "run task --agent a.toml --policy p.toml --budget 20turns";
    assert_eq!(folder.json(line)["spent"]["tokens"], 20_000);
    assert_eq!([count(&lives(&folder), "start"), count(&lives(&folder), "fork")], [2, 2]);
    folder.write("a.toml", folder.read("a.toml").replace("fork = ", "# "));
    folder.cli(line).fails(2, "cannot copy a conversation");
}

#[test]
fn an_agent_that_stops_early_is_prompted_on_and_one_that_only_talks_uses_turns() {
    let folder = with_agent();
    assert_eq!(run_in_manner(&folder, "lazy", "--budget 4turns").expect(0).json()["best"]["score"], 2.0);
    assert_eq!(count(&lives(&folder), "resume"), 3);
    assert_has(lives(&folder)[3]["prompt"].as_str().unwrap(), "Go on with the task");
    assert_eq!(run_in_manner(&folder, "idle", "--budget 3turns").expect(1).json()["spent"]["turns"], 3);
}

#[test]
fn slices_shrink_so_that_reported_usage_ends_at_the_budget() {
    let folder = with_agent();
    let ran = run_in_manner(&folder, "", "--budget 0.405usd").fails(0, "exceeded by 1 × 14 model calls of 5000 tokens");
    assert_eq!(ran.json()["spent"]["usd"], 0.4);
    let lengths = Vec::from_iter(lives(&folder).iter().map(|life| life["results"].as_array().unwrap().len()));
    assert_eq!(lengths, [3, 10, 10, 8, 4, 2, 1, 1, 1]);
    let priced = run_in_manner(&folder, "", "--budget 5turns --price input=2,output=2").json();
    assert_eq!(priced["spent"]["usd"], 0.01);
}

#[test]
fn an_agent_that_will_not_pause_is_stopped_and_billed() {
    let run = run_in_manner(&with_agent(), "deaf", "--budget 2turns").expect(0).json();
    assert_eq!(json!([run["best"]["score"], run["spent"]["turns"], run["spent"]["tokens"]]), json!([1.0, 2, 6000]));
}

#[test]
fn a_budget_that_cannot_be_kept_is_refused_or_stops_the_run() {
    let folder = with_agent();
    let stopped = run_in_manner(&folder, "mute", "--budget 1Mtokens").fails(1, "reported no tokens");
    assert_eq!(stopped.json()["spent"]["turns"], 3);
    folder.write("typo.toml", folder.read("a.toml") + "output = ['/tokns']");
    folder.cli("run task --agent typo.toml --policy single --budget 1Mtokens").fails(1, "reported no `output` tokens");
    folder.write("a.toml", folder.read("a.toml").replace(USAGE, ""));
    run_in_manner(&folder, "", "--budget 1Mtokens").fails(2, "reads no tokens");
    run_in_manner(&folder, "", "--budget 1usd").fails(2, "reads no cost");
}

#[test]
fn a_program_that_fails_stops_the_run_with_its_words_but_not_its_key() {
    let folder = with_agent();
    let ran = run_in_manner(&folder, "signed out", "--budget 2turns").fails(1, "the key [hidden] is wrong");
    assert_lacks(&(ran.stderr.clone() + &folder.output("show last")), "hunter2");
    assert_has(&ran.stderr, "--agent a.toml`");
    folder.cli("resume last").fails(2, "must be named again");
    assert_eq!(folder.json("resume last --agent a.toml")["best"]["score"], 1.0);
    folder.cli("run task --agent claude").fails(1, "cannot start `claude`");
}

#[test]
fn a_program_that_only_talks_is_stopped_by_the_breaker() {
    let run = run_in_manner(&with_agent(), "idle", "--budget 100turns").fails(1, "the last had no action").json();
    assert_eq!(run["spent"]["turns"], 4);
}

#[test]
fn a_subscriptions_limit_is_waited_out_unless_it_outlasts_the_budget() {
    let folder = with_agent();
    let in_seconds = |seconds: i64| (jiff::Timestamp::now().as_second() + seconds).to_string();
    folder.write("limit-ends", in_seconds(7200));
    run_in_manner(&folder, "", "--budget 2turns --budget 1h").fails(1, "hint: the usage limit ends on 20");
    // The limit moves on with each try, so there are more tries than any other failure gets.
    folder.write("limit-ends", "4 more times");
    let ran = run_in_manner(&folder, "", "--budget 2turns --budget 1h").expect(0);
    assert_eq!((ran.stderr.matches("usage limit reached").count(), &ran.json()["best"]["score"]), (4, &json!(1.0)));
}

#[cfg(unix)]
#[test]
fn the_version_of_a_program_decides_whether_its_reports_are_totals() {
    use std::os::unix::fs::PermissionsExt;

    for (version, tokens) in [("2.1.277", 3000), ("2.1.276", 1000 + 2000 + 3000)] {
        let folder = with_agent();
        folder.write(
            "claude",
            format!("#!/bin/sh\n[ $1 = --version ] && echo '{version} (Code)' || exec {} \"$@\"", *PYTHON),
        );
        std::fs::set_permissions(folder.path("claude"), PermissionsExt::from_mode(0o755)).unwrap();
        let profile = folder.read("a.toml").replace(&*PYTHON, folder.path("claude").to_str().unwrap());
        folder.write("a.toml", profile.replace("cumulative = true", "cumulative_from = '2.1.277'"));
        assert_eq!(run_in_manner(&folder, "lazy", "--budget 3turns").json()["spent"]["tokens"], tokens);
    }
}

#[test]
fn a_profile_that_leaves_the_programs_own_tools_on_needs_a_flag() {
    let folder = with_agent();
    let sound = folder.read("a.toml");
    folder.write("a.toml", sound.replace("own_tools_off = true", ""));
    run_in_manner(&folder, "", "").fails(2, "outside the sandbox");
    assert!(!folder.path("lives").exists());
    run_in_manner(&folder, "", "--budget 2turns --allow-host-tools").fails(0, "kept its own tools");
    for (right, wrong, complaint) in [
        ("{parent}", "{parnet}", "{parnet} stands for nothing"),
        ("{mcp_config}", "x", "where our tools are"),
        ("resume =", "resum =", "did you mean `resume`"),
    ] {
        folder.write("a.toml", sound.replace(right, wrong));
        run_in_manner(&folder, "", "").fails(2, complaint);
    }
}

#[test]
fn a_wrong_call_is_a_turn_and_a_note_cannot_mention_a_file_of_the_host() {
    let folder = with_agent();
    let snapshot = json!({"to": "0123456789abcdef"});
    set_script(
        &folder,
        json!([["fork", {}], ["restore", snapshot], ["submit", {"note": "see @secret"}], ["read", {"path": "answer"}]]),
    );
    let run = run_in_manner(&folder, "lazy", "--budget 4turns").json();
    assert_eq!(run["failed_actions"], json!({"unknown": 1, "restore": 1}));
    let last = &lives(&folder)[3];
    assert_has(last["prompt"].as_str().unwrap(), "see \u{2060}@secret");
    assert_has(last["results"][0].as_str().unwrap(), "read answer: done\n0");
}

#[test]
fn an_environments_flush_starts_a_new_conversation() {
    let folder = with_agent();
    set_script(&folder, json!([["act", {"command": "skip"}]]));
    let run = folder.json("run ctf:last=3 --agent a.toml --policy single");
    assert_eq!((&run["best"]["metrics"]["answered"], &run["spent"]["tokens"]), (&json!(3.0), &json!(3000)));
    assert_eq!(count(&lives(&folder), "start"), 3);
    assert_has(lives(&folder)[1]["prompt"].as_str().unwrap(), "Puzzle `core-dump`");
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_run_takes_its_program_along_and_resumes_its_conversation_or_else_a_new_one() {
    for is_conversation_lost in [false, true] {
        let folder = with_agent();
        let mut command = folder.command("run task --agent a.toml --policy single --budget 4turns");
        let mut run =
            command.env("MANNER", "hanging").env("TMPDIR", folder.path("")).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| folder.path("pid").metadata().is_ok_and(|it| it.len() > 0));
        run.kill().and_then(|()| run.wait()).unwrap();
        let is_alive =
            || std::fs::read(format!("/proc/{}/cmdline", folder.read("pid"))).is_ok_and(|line| !line.is_empty());
        wait_until(|| !is_alive());
        if is_conversation_lost {
            let mut files = folder.path("").read_dir().unwrap().map(|entry| entry.unwrap());
            std::fs::remove_file(files.find(|file| file.file_name().len() == 36).unwrap().path()).unwrap();
        }
        let run = folder.json("resume last --agent a.toml");
        let (how, tokens) = if is_conversation_lost { ("start", 3000) } else { ("resume", 4000) };
        assert_eq!(
            json!([lives(&folder)[0]["how"], run["spent"]["turns"], run["spent"]["tokens"]]),
            json!([how, 4, tokens])
        );
    }
}
