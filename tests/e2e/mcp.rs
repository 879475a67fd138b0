//! `mcp`, spoken to line by line. `tests/mcp-clients` tries the official clients.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, assert_has, assert_lacks};
use crate::times::make;

pub struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    sent: u64,
}

impl Client {
    pub fn new(folder: &Folder, flags: &str) -> Self {
        let mut server =
            folder.command(&format!("mcp {flags}")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, replies, sent: 0 };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        client.send("initialize", hello);
        assert_has(client.receive()["result"]["instructions"].as_str().unwrap(), "forkflush export SNAPSHOT DIR");
        client.send("notifications/initialized", json!({}));
        client
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.starts_with("notifications/") {
            message["id"] = self.sent.into();
        }
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
        self.sent
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
    }

    fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.begin(tool, arguments);
        let result = self.receive()["result"].take();
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].clone()
    }

    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        self.begin(tool, arguments);
        let result = self.receive()["result"].take();
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().into()
    }

    pub fn hang_up(mut self) {
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn a_command_can_ask_for_ten_minutes_or_what_the_flag_allows() {
    let folder = Folder::new();
    let mut client = Client::new(&folder, "");
    let ran = client.call("shell", json!({"command": "sleep 590", "time": "1h"}));
    assert_has(ran["notice"].as_str().unwrap(), "lowered to 600s");
    client.hang_up();
    let mut client = Client::new(&folder, "--command-time 1min");
    assert_has(&client.error("shell", json!({"command": "sleep 30"})), "a larger `time`, up to 60s");
    client.hang_up();
}

#[test]
fn calls_move_the_current_snapshot_unless_they_name_one_and_never_touch_the_folder() {
    let folder = Folder::with(&[("project/a.txt", "one\n")]);
    let mut client = Client::new(&folder, "--dir project");
    client.call("edit", json!({"path": "a.txt", "old": "one", "new": "two"}));
    let fork = client.call("fork", json!({}))["snapshot"].take();
    let aside = client.call("shell", json!({"command": "echo three >> a.txt; cat a.txt", "snapshot": fork}));
    assert_eq!(aside["stdout"], "two\nthree\n");
    assert_eq!(
        client.call("read", json!({"path": "a.txt", "snapshot": null})),
        json!({"text": "two\n", "snapshot": fork})
    );
    client.call("checkout", json!({"snapshot": aside["snapshot"]}));
    assert_has(client.call("diff", json!({}))["text"].as_str().unwrap(), "-one\n+two\n+three\n");
    assert_has(client.call("diff", json!({"from": fork}))["text"].as_str().unwrap(), " two\n+three\n");
    client.call("checkout", json!({}));
    assert_eq!(client.call("diff", json!({}))["files"], json!([]));
    client.hang_up();

    assert_eq!(folder.read("project/a.txt"), "one\n");
    folder.output(&format!("export {} out", aside["snapshot"]));
    assert_eq!(folder.read("out/a.txt"), "two\nthree\n");
    let later =
        Client::new(&folder, "").call("read", json!({"path": "a.txt", "line": 2, "snapshot": aside["snapshot"]}));
    assert_eq!(later["text"], "three\n");
}

#[test]
fn the_current_files_keep_their_times_and_tmp_and_a_named_snapshot_its_first_times() {
    let folder = Folder::with(&[("project/source", "1")]);
    let mut client = Client::new(&folder, "--dir project");
    let build = |client: &mut Client, snapshot: &Value| {
        let command = format!("{}; ls /tmp", make("source", "out"));
        client.call("shell", json!({"command": command, "snapshot": snapshot}))["stdout"].take()
    };
    assert_eq!(build(&mut client, &Value::Null), "did:built\n");
    let fresh = client.call("write", json!({"path": "/tmp/note", "content": ""}))["snapshot"].take();
    assert_eq!(build(&mut client, &Value::Null), "did:nothing\nnote\n");
    assert_eq!(client.call("shell", json!({"command": "touch source"}))["snapshot"], fresh);
    assert_eq!(build(&mut client, &fresh), "did:nothing\n");
    assert_eq!(build(&mut client, &Value::Null), "did:built\nnote\n");

    let stale = client.call("write", json!({"path": "source", "content": "2", "snapshot": fresh}))["snapshot"].take();
    assert_eq!(build(&mut client, &stale), "did:built\n");
    assert_has(&client.error("write", json!({"path": "/tmp/a", "content": "", "snapshot": stale})), "would be lost");
    folder.output("gc");
    assert_eq!(build(&mut client, &Value::Null), "did:nothing\nnote\n");
    client.call("checkout", json!({"snapshot": stale}));
    assert_eq!(build(&mut client, &Value::Null), "did:built\n");
    client.hang_up();
}

#[test]
fn calls_run_side_by_side_and_can_be_cancelled_but_those_on_the_current_snapshot_keep_their_order() {
    let folder = Folder::with(&[("long.toml", "time = '1h'")]);
    let mut client = Client::new(&folder, "--jobs 2 --sandbox long.toml");
    let start = client.call("fork", json!({}))["snapshot"].take();
    let spin = json!({"command": "python -c 'while True: pass'", "snapshot": start});
    let first = client.begin("shell", spin.clone());
    assert_eq!(client.call("shell", json!({"command": "echo hi", "snapshot": start}))["stdout"], "hi\n");
    client.begin("shell", spin);
    client.send("notifications/cancelled", json!({"requestId": first}));
    let appends = Vec::from_iter(
        (0..30).map(|number| client.begin("shell", json!({"command": format!("echo {number} >> log")}))),
    );
    while client.receive()["id"] != appends[29] {}
    let expected = String::from_iter((0..30).map(|number| format!("{number}\n")));
    assert_eq!(client.call("read", json!({"path": "log"}))["text"], expected);
    client.hang_up();
}

#[test]
fn mistakes_are_tool_errors_that_say_what_to_do() {
    let folder = Folder::new();
    let mut client = Client::new(&folder, "");
    client.call("write", json!({"path": "a", "content": "x\nx\n"}));
    let mistakes = [
        ("edit", json!({"path": "a", "old": "x", "new": "y"}), "more than once"),
        ("read", json!({"path": "b"}), "b: "),
        ("read", json!({"path": "a", "line": 9}), "only 2 lines"),
        ("read", json!({}), "missing field `path`"),
        (
            "read",
            json!({"path": "a", "snapshot_id": "1"}),
            "no argument `snapshot_id`; use path, line, lines, snapshot",
        ),
        ("checkout", json!({"snapshot": "abcdef12"}), "copy one from an earlier result"),
        ("submit", json!({}), "no tool `submit`"),
        ("shell", json!({"command": "echo so far; sleep 9", "time": "1s"}), "so far\n"),
        ("shell", json!({"command": "exit 3"}), "[exit code 3"),
    ];
    for (tool, arguments, complaint) in mistakes {
        assert_has(&client.error(tool, arguments), complaint);
    }
}

#[test]
fn rollouts_have_seeds_of_their_own_which_are_those_of_exec_and_score() {
    let folder = crate::seeds::lucky_task();
    let mut client = Client::new(&folder, "--task task --seed 5");
    let start = client.call("fork", json!({}))["snapshot"].take();
    let mut results = Vec::new();
    for (asked, seed) in [(Value::Null, 5), (json!(0), 0), (json!(6), 6)] {
        let drawn = client.call("shell", json!({"command": "python solve.py", "snapshot": start, "seed": asked}));
        let by_exec = folder.output(&format!("exec --dir task/start --seed {seed} -- python solve.py"));
        assert_eq!(drawn["stdout"], by_exec + "\n");
        let verdict = client.call("submit", json!({"snapshot": start, "seed": asked}));
        assert_eq!(verdict["score"], folder.json(&format!("score task --seed {seed}"))["score"]);
        assert!(!results.contains(&verdict["score"]));
        results.push(verdict["score"].clone());
    }
    assert_has(&client.error("submit", json!({"seed": -1})), "wrong arguments");
}

#[test]
fn a_verdict_on_a_named_snapshot_is_the_same_whatever_else_was_submitted() {
    let folder = Folder::with_number_task();
    let mut client = Client::new(&folder, "--task task");
    let [low, high] =
        ["2", "9"].map(|number| client.call("write", json!({"path": "answer", "content": number}))["snapshot"].take());
    let alone = client.call("submit", json!({"snapshot": low}));
    assert_lacks(&alone.to_string(), "best");
    client.call("submit", json!({"snapshot": high}));
    assert_has(&client.call("submit", json!({})).to_string(), "That is the best");
    assert_eq!(client.call("submit", json!({"snapshot": low})), alone);

    client.call("checkout", json!({"snapshot": low}));
    client.call("submit", json!({"snapshot": high}));
    assert_lacks(&client.call("submit", json!({})).to_string(), high.as_str().unwrap());
}

#[test]
fn isolated_rollouts_share_no_current_snapshot_and_name_whole_ids() {
    let folder = Folder::new();
    let mut client = Client::new(&folder, "--isolate");
    let start = client.call("fork", json!({}))["snapshot"].take();
    let other = client.call("write", json!({"path": "a", "content": "x", "snapshot": start}))["snapshot"].take();
    assert_eq!(client.call("read", json!({"path": "a", "snapshot": other}))["text"], "x");
    assert_has(&client.error("write", json!({"path": "a", "content": "y", "snapshot": ""})), "no current snapshot");
    assert_has(&client.error("checkout", json!({"snapshot": other})), "no current snapshot");
    let prefix = &other.as_str().unwrap()[..6];
    assert_has(&client.error("diff", json!({"from": prefix, "snapshot": start})), "there is no snapshot");
    assert_eq!(client.call("fork", json!({}))["snapshot"], start);
}

#[test]
fn output_is_bounded() {
    let folder = Folder::new();
    let mut client = Client::new(&folder, "");
    let flood = json!({"command": "python -c 'for n in range(1, 200001): print(n)' | tee big"});
    for (tool, arguments) in [("shell", flood), ("diff", json!({})), ("read", json!({"path": "big"}))] {
        client.begin(tool, arguments);
        assert!((16_000..48_000).contains(&client.receive().to_string().len()), "{tool}");
    }
    let page = client.call("read", json!({"path": "big", "line": 100_000}));
    assert!(page["text"].as_str().unwrap().ends_with("\n102311\n[Cut for size. Read on from line 102312 of 200000.]"));
}

#[test]
fn with_a_task_it_scores_and_keeps_hidden_cases_hidden() {
    let folder = Folder::with_number_task();
    folder.write("task/task.toml", folder.read("task/task.toml").replace("cat answer", "cat >&2; cat answer"));
    folder.write("task/cases/sample/s.in", "open");
    folder.write("task/cases/scored/a.in", "secret");
    let hidden = folder.output("snapshot task/cases");
    let mut client = Client::new(&folder, "--task task");
    assert_has(client.call("task", json!({}))["text"].as_str().unwrap(), "Put a large number");
    let seven = client.call("write", json!({"path": "answer", "content": "7"}))["snapshot"].take();
    let scored = client.call("submit", json!({"note": "seven"}));
    assert_eq!(scored["score"], 7.0);
    assert_has(&scored.to_string(), "open");
    assert_lacks(&scored.to_string(), "secret");
    client.call("write", json!({"path": "answer", "content": "2"}));
    assert_has(
        &client.call("submit", json!({})).to_string(),
        &format!("The best is 7, at snapshot {}", seven.as_str().unwrap()),
    );
    client.call("write", json!({"path": "answer", "content": "x"}));
    assert_has(&client.error("submit", json!({})), "invalid");
    assert_eq!(client.call("shell", json!({"command": "cat /task/cases/*"}))["stdout"], "open\n");
    assert_has(&client.error("checkout", json!({"snapshot": hidden[..8]})), "no snapshot");
    folder.cli("mcp --task ctf").fails(2, "--agent");
}
