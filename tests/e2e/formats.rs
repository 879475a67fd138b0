//! What was stored must always open.
//!
//! `fixtures/format-1.sqlite.zst` is never made again. It has a finished run of a scripted model, with a hint and an
//! extension; a stopped run of the tuner; a comparison; and a kept snapshot with every kind of entry and node.
//!
//! Nor is `fixtures/strict-rules.sqlite.zst`. It has a comparison whose first run is of a scripted model that makes each
//! slip which the strict rules reject or take otherwise than the lenient ones.
//!
//! Nor is `fixtures/rounds.sqlite.zst`. Its run is journalled in rounds, cuts and leaders, and is stopped after a cut.

use std::fs;

use crate::policies::{scores, wander};
use crate::support::model::ModelServer;
use crate::support::{Folder, assert_has};

const STORE: &str = ".forkflush/store.sqlite";

fn with_format_1() -> Folder {
    let folder = Folder::new();
    folder.write(STORE, zstd::decode_all(&include_bytes!("fixtures/format-1.sqlite.zst")[..]).unwrap());
    folder
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let folder = with_format_1();
    for upkeep in ["runs", "gc"] {
        folder.output(upkeep);
        assert_has(&folder.output("verify"), "the store is sound");
    }
    let runs = folder.json("runs");
    let facts = runs.as_array().unwrap().iter().map(|run| {
        format!(
            "{} {} {} {} {} {}",
            run["run"],
            run["status"],
            run["best"]["score"],
            run["spent"]["turns"],
            run["spent"]["tokens"],
            run["hints"]
        )
    });
    insta::assert_snapshot!(Vec::from_iter(facts).join("\n"), @r#"
    "3e66892e" "finished" 964.0 10 11000 ["try odd numbers"]
    "7b7127ac" "stopped" 78.0 2 0 []
    "aad7bef20397" "finished" 971.0 8 0 []
    "8fc154c4d248" "finished" 851.0 8 0 []
    "#);
    let first = runs[0]["run"].as_str().unwrap();
    assert_has(&folder.output(&format!("show {first} --branch 1.2 --turn 1")), "Put a large number");
    folder.output(&format!("report {first} last --out report.html"));

    let snapshot = folder.output("snapshots");
    folder.output(&format!("export {snapshot} files"));
    assert_eq!(folder.output("snapshot files"), snapshot);
    assert_eq!(folder.json(&format!("resume {}", runs[1]["run"]))["finished"], true);
}

#[test]
fn a_run_under_the_strict_rules_replays_and_its_comparison_is_found_again() {
    let folder = Folder::with_number_task();
    folder.write(STORE, zstd::decode_all(&include_bytes!("fixtures/strict-rules.sqlite.zst")[..]).unwrap());
    let run = folder.json("runs")[0].take();
    assert_eq!([&run["best"]["score"], &run["rejected"]["overwrite"], &run["spent"]["wasted_turns"]], [4.0, 1.0, 3.0]);
    assert_has(&folder.output(&format!("replay {}", run["run"])), "10 turns and 2 submissions: every snapshot");
    let arms = "--context state --context window --policy single --seeds 1 --budget 10turns";
    let model = "--model openai/gpt-6.1-sol --base-url http://127.0.0.1:18099/v1 --price input=2,output=10";
    folder.cli(&format!("compare task {arms} {model} --dry-run")).fails(0, "0 of 2 runs to do");
}

#[test]
fn a_run_that_was_journalled_in_rounds_resumes_to_the_result_that_it_would_have_had() {
    let (folder, server) = (Folder::new(), ModelServer::start(wander));
    folder.write(STORE, zstd::decode_all(&include_bytes!("fixtures/rounds.sqlite.zst")[..]).unwrap());
    let run = folder.json(&format!("resume last --base-url {}/v1", server.address()));
    assert_eq!(scores(&run), "2 -1 32* 6 0 -6 | 37* 11 4 7 16 13");
    assert_eq!(server.calls().len(), 14);
    assert_eq!(run["rounds"][1]["branches"][5]["parents"], serde_json::json!(["1.3"]));
    assert_has(&folder.output("replay last"), "75 turns and 75 submissions: every snapshot");
}

#[test]
fn a_run_that_was_recorded_with_other_versions_says_that_its_scores_may_not_repeat() {
    let folder = Folder::with_tunable_task();
    let run = folder.cli("run task --policy single --budget 2turns").expect(0);
    assert_eq!([run.stderr, folder.cli("show last").stderr].concat().matches("may not repeat").count(), 0);
    folder.rewrite_journals(&[(r#""sandbox":6,"#, r#""sandbox":1,"#), (r#""python":""#, r#""python":"0"#)]);
    let warning = "recorded with version 1 of the sandbox, another build of python, so its scores may not repeat";
    for line in ["show last", "replay last", "report last --out report.html", "resume last --budget +1turns"] {
        folder.cli(line).fails(0, warning);
    }
    assert_has(&folder.json("show last")["warnings"].to_string(), "went on under other versions");
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let folder = with_format_1();
    let newer = rusqlite::Connection::open(folder.path(STORE)).unwrap();
    newer.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    newer.execute_batch("PRAGMA user_version = 2; DROP TABLE refs").unwrap();
    drop(newer);
    let bytes = || [STORE, &format!("{STORE}-wal")].map(|name| fs::read(folder.path(name)).unwrap());
    let before = bytes();
    for line in ["runs", "verify --repair", "gc", "remove last", "snapshot .", "run circle-packing"] {
        folder.cli(line).fails(2, "has format 2");
    }
    assert!(bytes() == before);
}

#[test]
fn the_reference_is_the_one_that_the_program_prints() {
    let reference = Folder::new().output("reference");
    assert!(
        reference == include_str!("../../docs/reference/commands.md").trim_end(),
        "run `forkflush reference > docs/reference/commands.md`"
    );
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_flags() {
    let script = Folder::new().output("completions bash");
    let complete = |words: &str| {
        let ask = format!(
            "COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _forkflush forkflush ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}"
        );
        let input = format!("{script}\n{ask}; echo ${{COMPREPLY[*]}}");
        crate::support::Ran::of(&mut std::process::Command::new("bash"), input.as_bytes()).expect(0).stdout
    };
    assert_eq!(["forkflush comp", "forkflush run --bud"].map(complete), ["compare completions\n", "--budget\n"]);
}
