//! The tools of `mcp` whose state lasts: `python` and `bash`.

use serde_json::{Value, json};

use crate::mcp::Client;
use crate::support::model::{ModelServer, busywork};
use crate::support::{Folder, assert_has};

fn python(client: &mut Client, code: &str, snapshot: &Value) -> Value {
    client.call("python", json!({"code": code, "snapshot": snapshot}))
}

fn bash(client: &mut Client, command: &str, snapshot: &Value) -> Value {
    client.call("bash", json!({"command": command, "snapshot": snapshot}))
}

const CURRENT: &Value = &Value::Null;

#[test]
fn variables_fork_come_back_and_outlast_the_server() {
    let folder = Folder::with(&[("project/src/a.txt", "one\n")]);
    let mut client = Client::new(&folder, "--dir project");
    client.call("write", json!({"path": "/tmp/note", "content": "early\n"}));
    python(&mut client, "xs = [1]", CURRENT);
    bash(&mut client, "cd src; word=kept", CURRENT);
    client.call("edit", json!({"path": "src/a.txt", "old": "one", "new": "two"}));
    assert_eq!(client.call("shell", json!({"command": "echo $PWD ${word-none}"}))["stdout"], "/workspace none\n");
    let fork = client.call("fork", json!({}))["snapshot"].take();
    assert_eq!(client.call("read", json!({"path": "src/a.txt"}))["snapshot"], fork);

    let aside = python(&mut client, "xs.append(2)", &fork)["snapshot"].take();
    assert_eq!(python(&mut client, "xs.append(2)", &fork)["snapshot"], aside);
    assert_eq!(python(&mut client, "xs", CURRENT)["stdout"], "[1]\n");
    client.call("checkout", json!({"snapshot": aside}));
    assert_eq!(python(&mut client, "xs", CURRENT)["stdout"], "[1, 2]\n");
    client.call("checkout", json!({}));
    assert_has(&client.error("python", json!({"code": "xs"})), "NameError");
    client.hang_up();

    folder.output("gc");
    let mut later = Client::new(&folder, &format!("--isolate --from {aside}"));
    assert_eq!(later.call("fork", json!({}))["snapshot"], aside);
    assert_eq!(python(&mut later, "xs", &aside)["stdout"], "[1, 2]\n");
    assert_eq!(bash(&mut later, "echo $word; cat a.txt /tmp/note", &fork)["stdout"], "kept\ntwo\nearly\n");
    assert_has(&later.error("python", json!({"code": "xs"})), "no current snapshot");
    assert_has(&later.error("bash", json!({"command": "true"})), "no current snapshot");
}

#[test]
fn whatever_takes_a_snapshot_takes_the_files_of_a_live_one() {
    let folder = Folder::with_number_task();
    folder.write("task/cases/sample/s.in", "7");
    folder.write("task/cases/scored/a.in", "");
    let mut client = Client::new(&folder, "--task task");
    let start = client.call("fork", json!({}))["snapshot"].take();
    let ran = python(&mut client, "import shutil; shutil.copyfile('/task/cases/s.in', 'answer')", CURRENT);
    assert_eq!(client.call("submit", json!({}))["score"], 7.0);
    assert_eq!(client.call("diff", json!({}))["files"], json!(["answer"]));
    assert_eq!(client.call("diff", json!({"from": ran["snapshot"], "snapshot": ran["workspace"]}))["files"], json!([]));
    assert_eq!(bash(&mut client, "cat /task/cases/*", CURRENT)["stdout"], "7\n");
    let plain = client.call("write", json!({"path": "answer", "content": "7\n", "snapshot": start}));
    assert_eq!(plain, json!({"snapshot": ran["workspace"]}));
    client.hang_up();

    let live = ran["snapshot"].as_str().unwrap();
    folder.output(&format!("export {live} out"));
    assert_eq!(folder.read("out/answer"), "7\n");
    assert_has(&folder.output(&format!("diff {start} {live} --patch")), "+++ b/answer\n");
    assert_eq!(folder.json(&format!("score task {live}"))["score"], 7.0);
    assert_eq!(folder.output(&format!("exec --from {live} -- ls")), "answer");
    let model = ModelServer::start(|_| busywork());
    let run = folder.json(&format!("run task --policy single --from {live} --budget 1turns {}", model.flags()));
    assert_eq!(run["best"]["score"], 7.0);
}

#[test]
fn a_limit_undoes_only_the_variables_and_a_seed_starts_a_stream() {
    let folder = Folder::new();
    let mut client = Client::new(&folder, "");
    let start = python(&mut client, "import os, time; n = 1", CURRENT)["snapshot"].take();
    let stuck = json!({"code": "n = 2; os.mkdir('made'); print('so far'); time.sleep(5)", "time": "1s"});
    let told = client.error("python", stuck);
    assert_has(&told, "so far\n");
    assert_has(&told, "as they were before this call");
    assert_eq!(python(&mut client, "n, os.listdir()", CURRENT)["stdout"], "(1, ['made'])\n");

    let mut draw = |snapshot: &Value, seed: Option<u64>| {
        client.call("python", json!({"code": "os.urandom(8)", "snapshot": snapshot, "seed": seed}))
    };
    let first = draw(&start, Some(1));
    assert_eq!(draw(&start, Some(1)), first);
    assert_ne!(draw(&start, Some(2))["stdout"], first["stdout"]);
    assert_ne!(draw(&first["snapshot"], None)["stdout"], first["stdout"]);
}
