//! What is far beyond real use is refused, with the limit.

use std::fs::File;

use serde_json::json;

use crate::support::model::{reply, text};
use crate::support::{Folder, assert_has};

#[test]
fn a_folder_that_is_too_deep_has_too_many_files_or_too_large_a_one_is_refused() {
    let folder = Folder::new();
    folder.write(&format!("deep/{}file", "d/".repeat(128)), "");
    let deepest = folder.output("snapshot deep");
    folder.output(&format!("export {deepest} again"));
    assert_eq!(folder.output(&format!("diff {deepest} {}", folder.output("snapshot again/d"))).lines().count(), 2);
    folder.cli("snapshot .").fails(2, "folders may nest at most 128 deep");
    folder.cli("snapshot deep --max-files 100").fails(2, "deep has more than 100 files");

    folder.write("large/holes", "");
    File::create(folder.path("large/holes")).unwrap().set_len(65 << 30).unwrap();
    folder.cli("snapshot large --max-file-size 1TiB").fails(2, "a file may have 64GiB");
    folder.cli("exec --module large/holes").fails(125, "above the limit of 128MiB");
}

#[test]
fn settings_that_are_too_large_or_nest_too_deeply_are_refused() {
    let folder = Folder::with_tunable_task();
    folder.write("large.toml", "#".repeat(5 << 20));
    folder.cli("run task --policy large.toml").fails(2, "above the limit of 4MiB");
    folder.write("deep.toml", format!("models = {}", "[".repeat(100_000)));
    folder.cli("run task --policy deep.toml").fails(2, "deep.toml");
    folder.write("task/state.schema.json", "[".repeat(100_000));
    folder.cli("check task").fails(2, "recursion limit");
}

#[test]
fn a_reply_that_is_too_large_or_nests_too_deeply_changes_nothing_and_the_run_goes_on() {
    let folder = Folder::with_number_task();
    folder.write("task/state.schema.json", r#"{"type": "object"}"#);
    let deep = "[".repeat(25) + &"]".repeat(25);
    let deeper =
        (0..6).map(|step| json!({"op": "set", "path": format!("/a{}", "/0".repeat(24 * step)), "value_json": deep}));
    let (run, calls) = folder.converse(vec![
        text(&"x".repeat(5 << 20)),
        text(&r#"{"state_patch": "#.repeat(100_000)),
        reply(deeper.collect(), json!([])),
        reply(json!({"a": vec![0; 100_000]}), json!([])),
    ]);
    assert_eq!(run["finished"], true);
    for (call, cause) in calls.iter().zip(["cut off", "recursion limit", "more than 32 levels", "far over"]) {
        assert_has(call.observation(), cause);
        assert_eq!(call.state(), json!({}));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_run_leaks_no_descriptor_and_no_thread() {
    use std::sync::{Arc, Mutex, OnceLock};

    let (process, counts) = (Arc::new(OnceLock::<u32>::new()), Arc::new(Mutex::new(Vec::new())));
    let (watched, seen) = (process.clone(), counts.clone());
    let script = move |call: &_| {
        let count = |what| std::fs::read_dir(format!("/proc/{}/{what}", watched.wait())).unwrap().count();
        seen.lock().unwrap().push(count("fd") + count("task"));
        crate::search::seeded_guess(call)
    };
    let (folder, server) = (Folder::with_number_task(), crate::support::model::ModelServer::new(script, false));
    let mut command = folder.command(&format!("run task --policy flush-only --budget 300turns {}", server.flags()));
    let child = command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    process.set(child.id()).unwrap();
    crate::support::Ran::from(child.wait_with_output().unwrap()).expect(0);
    let counts = counts.lock().unwrap();
    assert!(counts[280..].iter().min() <= counts[10..30].iter().max(), "{counts:?}");
}
