//! `snapshot`, `diff` and `export`.

use std::process::Command;

use crate::support::{Folder, Ran, assert_has};

#[test]
fn import_leaves_out_ignored_files_git_the_store_and_large_files() {
    let folder = Folder::with(&[
        (".gitignore", "*.log\nbuild/\n!keep.log\n"),
        (".git/HEAD", ""),
        ("a.log", ""),
        ("keep.log", ""),
        ("build/x", ""),
        ("src/é b.py", ""),
        ("large", &"x".repeat(5000)),
    ]);
    let line = "snapshot . --max-file-size 4KiB --store kept-here";
    let ran = folder.cli(line).fails(0, "left out ./large");
    let id = ran.stdout.trim();
    assert_eq!(folder.output(line), id);
    let listing = folder.output(&format!("exec --store kept-here --from {} -- find . -type f", &id[..10]));
    assert_eq!(listing, "./.gitignore\n./keep.log\n./src/é b.py");
}

#[test]
fn git_applies_a_patch_to_give_the_second_snapshot() {
    let folder = Folder::with(&[("a/kept", "1\n2\n3\n"), ("a/gone", "x\n"), ("a/é b", "no newline")]);
    folder.write("a/binary", [0, 1, 2]);
    let before = folder.output("snapshot a");
    let edits = "sed -i s/2/two/ kept; rm gone; echo more >> 'é b'; mkdir d; touch d/empty; printf '\\0\\7' > binary";
    let after =
        folder.cli(&format!("exec --json --from {before} -- sh -c {}", shlex::try_quote(edits).unwrap())).json();
    let after = after["snapshot"].as_str().unwrap();
    let patch = folder.cli(&format!("diff --patch {before} {after}")).expect(0).raw_stdout;
    Ran::of(Command::new("git").arg("apply").current_dir(folder.path("a")), &patch).expect(0);
    assert_eq!(folder.output("snapshot a"), after);
}

#[test]
fn export_keeps_the_users_files_unless_told_otherwise() {
    let folder = Folder::with(&[("a/file", "new"), ("a/other", ""), ("out/file", "mine"), ("out/also", "mine")]);
    let id = folder.output("snapshot a");
    folder.cli(&format!("export {id} out")).fails(1, "--overwrite");
    assert_eq!(folder.read("out/file"), "mine");
    assert!(!folder.path("out/other").exists());
    folder.output(&format!("export {id} out --overwrite"));
    assert_eq!([folder.read("out/file"), folder.read("out/also")], ["new", "mine"]);
}

#[cfg(unix)]
#[test]
fn export_never_writes_through_a_symlink() {
    let folder = Folder::with(&[("outside/file", "mine"), ("out/notes", "mine")]);
    let snapshot = |script| folder.cli(&format!("exec --json -- sh -c '{script}'")).json()["snapshot"].clone();
    let outside = folder.path("outside");
    let links = snapshot(format!("ln -s ../outside up; ln -s {} absolute; ln -s ../outside/file f", outside.display()));
    let files = snapshot("mkdir up absolute; echo x | tee up/file absolute/file f".into());
    std::os::unix::fs::symlink("../outside", folder.path("out/up")).unwrap();
    for id in [&files, &links, &files] {
        folder.cli(&format!("export {id} out"));
        folder.cli(&format!("export {id} out --overwrite"));
    }
    assert_eq!(folder.read("out/f"), "x\n");
    assert_eq!([folder.read("outside/file"), folder.read("out/notes")], ["mine", "mine"]);
    assert_eq!(outside.read_dir().unwrap().count(), 1);
}

#[test]
fn an_unknown_snapshot_or_a_missing_store_is_explained() {
    let folder = Folder::new();
    assert_has(&folder.cli("diff abcdef abcdef").fails(2, "there is no store").stderr, "hint:");
    folder.output("snapshot .");
    folder.cli("export abcdef12 out").fails(2, "abcdef12");
}
