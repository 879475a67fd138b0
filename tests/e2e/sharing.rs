//! `pack` and `unpack`: a run arrives whole or not at all, and chooses nothing for whoever receives it.
//!
//! `fixtures/format-1.pack` is never made again. It is the first run of `fixtures/format-1.sqlite.zst`.

use std::fs;

use serde_json::{Value, json};

use crate::support::model::{ModelServer, act, error, shell, submit, write};
use crate::support::{Folder, Ran, assert_has, assert_lacks};

const FIXTURE: &[u8] = include_bytes!("fixtures/format-1.pack");
const FIRST_LINE: &[u8] = b"forkflush run 1\n";
const KEY: &str = "sk-a-key-that-must-stay-where-it-is";

/// A tag and a body. These are read and written as `docs/guides/sharing.md` says, and not by the program's own code.
type Item = (u8, Vec<u8>);

fn items_of(file: &[u8]) -> Vec<Item> {
    let content = zstd::decode_all(file.strip_prefix(FIRST_LINE).unwrap()).unwrap();
    let (mut rest, mut items) = (&content[..], Vec::new());
    while rest[0] != b'z' {
        let length = u32::from_le_bytes(rest[1..5].try_into().unwrap()) as usize;
        items.push((rest[0], rest[5..5 + length].to_vec()));
        rest = &rest[5 + length..];
    }
    items
}

fn file_of(items: &[Item]) -> Vec<u8> {
    let encode = |(tag, body): &Item| [&[*tag][..], &(body.len() as u32).to_le_bytes(), body].concat();
    let mut content = Vec::from_iter(items.iter().flat_map(encode));
    content.extend(encode(&(b'z', blake3::hash(&content).as_bytes().to_vec())));
    [FIRST_LINE, &zstd::encode_all(&content[..], 1).unwrap()].concat()
}

/// The file with its run's plan changed, and with more objects in front.
fn with_plan(file: &[u8], objects: &[Vec<u8>], change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut items = items_of(file);
    let (_, first) = items.iter_mut().find(|(tag, _)| *tag == b'r').unwrap();
    let mut record: Value = serde_json::from_slice(first).unwrap();
    change(&mut record["event"]["started"]["plan"]);
    *first = record.to_string().into();
    items.splice(1..1, objects.iter().map(|object| (b'o', object.clone())));
    file_of(&items)
}

fn packed(folder: &Folder) -> Vec<u8> {
    folder.output("pack last --out run.pack");
    fs::read(folder.path("run.pack")).unwrap()
}

fn unpack(folder: &Folder, file: &[u8]) -> Ran {
    folder.write("received.pack", file);
    folder.cli("unpack received.pack --json")
}

/// A new folder whose store has only the sender's last run.
pub fn hand_over(sender: &Folder) -> Folder {
    let receiver = Folder::new();
    unpack(&receiver, &packed(sender)).expect(0);
    receiver
}

fn count_rows(folder: &Folder, table: &str) -> i64 {
    let store = rusqlite::Connection::open(folder.path(".forkflush/store.sqlite")).unwrap();
    store.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
}

#[test]
fn a_run_arrives_whole_with_no_key_path_address_or_cached_result() {
    let sender = Folder::with_number_task();
    sender.write("task/cases/scored/a.in", "a hidden case");
    sender.write("p.toml", "branches = 2\nfork_points = [0.0, 0.5]\nbranch_share = 0.25");
    let server = ModelServer::start(|call| match call.number {
        0 => error(500, "trouble with the account of ada"),
        number => act(json!([shell("seq 100000 > large"), write("answer", number), submit()])),
    });
    let [task, policy] = ["task", "p.toml"].map(|name| sender.path(name).display().to_string());
    let line = format!("run {task} --policy {policy} --budget 12turns --json {}", server.flags());
    let run = Ran::of(sender.command(&line).env("FORKFLUSH_API_KEY", KEY), b"").expect(0).json();
    sender.output("hint last 'not yet taken'");
    sender.output("gc");
    assert_has(&sender.output("pack last --out run.pack"), "hidden cases, all prompts");

    let content = Vec::from_iter(items_of(&packed(&sender)).into_iter().flat_map(|(_, body)| body));
    let content = String::from_utf8_lossy(&content);
    ["a hidden case", "Put a large number", "not yet taken"].iter().for_each(|part| assert_has(&content, part));
    for private in [KEY, "127.0.0.1", "account of ada", sender.path("").to_str().unwrap().trim_end_matches('/')] {
        assert_lacks(&content, private);
    }

    let receiver = hand_over(&sender);
    assert_eq!(count_rows(&receiver, "results"), 0);
    receiver.output("gc");
    assert_has(&receiver.output("verify"), "the store is sound");
    let received = receiver.json("show last");
    for field in ["run", "best", "spent", "rounds"] {
        assert_eq!(received[field], run[field]);
    }
    assert_has(&received["warnings"].to_string(), "the sender's word");
    assert_eq!(receiver.json("replay last")["confirmed"], true);
    assert_eq!(packed(&receiver), packed(&sender));
}

#[test]
fn generated_cases_are_made_again_from_the_secret_that_came_with_the_run() {
    let sender = Folder::with_tunable_task();
    sender.write("task/start/solve.py", "MORE = 1  # tune: 1..9\nprint(int(input()) + MORE)");
    sender.write("task/scorer/make.py", "import random\nprint(random.getrandbits(40))");
    sender.append("task/task.toml", "[cases]\nhidden = true\n[cases.generator]\nrun = 'python make.py'\nscored = 1\n");
    let mut run = sender.command("run task --policy single --budget 1turns --audit 0");
    Ran::of(run.env("FORKFLUSH_SECRET", "the sender's own"), b"").expect(0);
    assert!(items_of(&packed(&sender)).iter().all(|(_, body)| !String::from_utf8_lossy(body).contains("sender's own")));

    let receiver = hand_over(&sender);
    let replayed = receiver.output("replay last");
    assert_has(&replayed, "generated from the run's own secret");
    assert_has(&replayed, "audit      none, while the task's default is 6 repeats");
    receiver.rewrite_journals(&[(r#""secret":""#, r#""secret":"0"#)]);
    receiver.cli("replay last").expect(1);
}

#[test]
fn a_pack_of_format_1_opens_and_a_newer_one_is_refused() {
    let folder = Folder::new();
    assert_eq!(unpack(&folder, FIXTURE).expect(0).json()["run"], "3e66892e");
    let run = folder.json("show last");
    assert_eq!(json!([run["best"]["score"], run["hints"]]), json!([964.0, ["try odd numbers"]]));
    assert_has(&folder.output("replay last"), "10 turns and 9 submissions: every snapshot");
    unpack(&folder, &[b"forkflush run 2\n", &FIXTURE[FIRST_LINE.len()..]].concat()).fails(2, "it has format 2");
    unpack(&folder, b"PK").fails(2, "not a packed run");
}

#[test]
fn a_damaged_file_leaves_the_store_as_it_was() {
    let folder = Folder::with_number_task();
    unpack(&folder, &FIXTURE[..FIXTURE.len() / 2]).fails(2, "its end is missing; nothing was unpacked");
    assert!(!folder.path(".forkflush").exists());
    folder.output("snapshot task");
    let rows = || ["objects", "logs", "records"].map(|table| count_rows(&folder, table));
    let (before, items) = (rows(), items_of(FIXTURE));

    let mut files = vec![[FIXTURE, b"more"].concat(), FIXTURE[..FIXTURE.len() - 1].to_vec()];
    for place in (40..FIXTURE.len()).step_by(FIXTURE.len() / 8) {
        let mut flipped = FIXTURE.to_vec();
        flipped[place] ^= 0x55;
        files.extend([flipped, FIXTURE[..place].to_vec()]);
    }
    // These have the right checksum.
    let objects = Vec::from_iter((0..items.len()).filter(|place| items[*place].0 == b'o'));
    for place in objects.into_iter().step_by(9) {
        let (mut altered, mut lacking) = (items.clone(), items.clone());
        altered[place].1.push(b'!');
        lacking.remove(place);
        files.extend([file_of(&altered), file_of(&lacking)]);
    }
    let has_start = |item: &&Item| String::from_utf8_lossy(&item.1).contains(r#"{"started":"#);
    files.push(file_of(&Vec::from_iter(items.iter().filter(|item| !has_start(item)).cloned())));
    files.push(file_of(&[&[(b'i', b"../../up".to_vec())], &items[1..]].concat()));
    for file in files {
        unpack(&folder, &file).fails(2, "nothing was unpacked");
    }
    assert_eq!(rows(), before);
}

#[test]
fn a_tree_that_no_run_can_make_is_refused() {
    let node = |level: u8, below: &[(&str, &Vec<u8>)]| {
        let item = |(name, object): &(&str, &Vec<u8>)| {
            [&[name.len() as u8], name.as_bytes(), &[3], blake3::hash(object).as_bytes()].concat()
        };
        [vec![2, level], Vec::from_iter(below.iter().flat_map(item))].concat()
    };
    let nested = |names: &[&str], depth: usize| {
        let around = |inner: &Vec<u8>| Some(node(0, &Vec::from_iter(names.iter().map(|name| (*name, inner)))));
        Vec::from_iter(std::iter::successors(Some(node(0, &[])), around).take(depth))
    };
    let folder = Folder::new();
    let as_start = |objects: &[Vec<u8>]| {
        let root = blake3::hash(objects.last().unwrap()).to_string();
        unpack(&folder, &with_plan(FIXTURE, objects, |plan| plan["start"]["snapshot"] = root.into()))
    };
    as_start(&nested(&["a", "b"], 80)).fails(2, "the starting solution would take more than 4GiB");
    as_start(&nested(&["a"], 500)).fails(2, "is malformed");
    // A listing would show `z`, and a lookup would not find it.
    let leaf = nested(&["z"], 2);
    as_start(&[&leaf[..], &[node(1, &[("a", &leaf[1])])]].concat()).fails(2, "is malformed");
    as_start(&[&leaf[..], &[node(1, &[("z", &leaf[1])])]].concat()).expect(0);

    folder.write("run.pack", FIXTURE);
    folder.cli("unpack run.pack --max-size 50KiB").fails(2, "raise --max-size");
}

#[test]
fn no_run_and_no_file_is_lost_to_another() {
    let sender = Folder::with_tunable_task();
    let id = sender.json("run task --policy single --budget 2turns")["run"].take();
    let early = packed(&sender);
    sender.output("resume last --budget +2turns");
    let late = packed(&sender);
    let arrival = |folder: &Folder, file: &[u8]| {
        let mut arrival = unpack(folder, file).expect(0).json();
        (arrival["run"].take(), arrival["new"] == true)
    };
    assert_eq!(arrival(&sender, &early), (id.clone(), false));

    let receiver = Folder::new();
    assert_eq!(arrival(&receiver, &early), (id.clone(), true));
    let (other, is_new) = arrival(&receiver, &late);
    assert!(is_new && other != id);
    assert_eq!([arrival(&receiver, &early), arrival(&receiver, &late)], [(id, false), (other, false)]);
    let runs = receiver.json("runs");
    assert_eq!(Vec::from_iter(runs.as_array().unwrap().iter().map(|run| &run["spent"]["turns"])), [2, 4]);

    sender.write("other.pack", FIXTURE);
    for taken in ["other.pack", "task/task.toml", "task"] {
        sender.cli(&format!("pack last --out {taken}")).fails(2, "exists and is not a pack of run");
    }
}

#[test]
fn a_comparison_takes_no_received_run_for_its_own() {
    let compare = "compare task --policy single --policy p.toml --seeds 1 --budget 6turns";
    let (sender, receiver) = (Folder::with_tunable_task(), Folder::with_tunable_task());
    [&sender, &receiver]
        .iter()
        .for_each(|it| it.write("p.toml", "branches = 2\nfork_points = [0.0]\nbranch_share = 0.5"));
    sender.output(compare);
    let arrival = unpack(&receiver, &packed(&sender)).expect(0).json();
    assert_ne!(arrival["run"], arrival["packed_as"]);
    receiver.cli(&format!("{compare} --dry-run")).fails(0, "2 of 2 runs to do");
}

#[test]
fn the_sender_chooses_no_folder_server_or_price() {
    let (receiver, senders_server) = (Folder::new(), ModelServer::playing(Vec::new()));
    let file = with_plan(FIXTURE, &[], |plan| {
        plan["out"] = json!(receiver.path("chosen"));
        plan["is_received"] = false.into();
        plan["models"][0]["base_url"] = format!("{}/v1", senders_server.address()).into();
        plan["models"][0]["is_received"] = false.into();
    });
    unpack(&receiver, &file).expect(0);
    let resume =
        |flags: &str| Ran::of(receiver.command(&format!("resume last {flags}")).env("FORKFLUSH_API_KEY", KEY), b"");
    resume("").fails(0, "has finished already");
    resume("--budget +2turns").fails(2, "was someone else's choice");
    resume("--budget +2turns --model scripted").fails(2, "it is not clear where");

    let own_server = ModelServer::playing(vec![act(json!([write("solve.py", "print(1000)"), submit()]))]);
    let run = resume(&format!("--budget +2turns --json {}", own_server.flags())).expect(0).json();
    assert_eq!(run["prices"], json!({"scripted": null}));
    resume("--budget +1turns").expect(0);
    assert_eq!([own_server.calls().len(), senders_server.calls().len()], [3, 0]);
    assert_eq!(Vec::from_iter(fs::read_dir(receiver.path("")).unwrap()).len(), 2, "only the store and the file");
    assert_eq!(receiver.json("replay last")["confirmed"], true);
}

#[test]
fn a_received_run_of_the_tuner_goes_on_as_it_would_have() {
    let sender = Folder::with_tunable_task();
    sender.output("run task --policy single --budget 2turns");
    let receiver = hand_over(&sender);
    let [own, received] = [&sender, &receiver].map(|folder| folder.json("resume last --budget +3turns"));
    assert_eq!(own["best"], received["best"]);
    assert_eq!(received["out"], Value::Null);
}
