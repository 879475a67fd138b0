//! `exec --write`.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Folder, Ran, assert_has, assert_lacks, noise};

fn write(folder: &Folder, script: &str) -> Ran {
    folder.exec("--write", "sh", script)
}

/// Runs Python over `project`, and calls `meanwhile` between the import and the writing.
fn write_despite(folder: &Folder, script: &str, meanwhile: impl FnOnce()) -> Ran {
    let mut command = folder.command("exec --dir project --write -- python -c");
    command.arg(format!("import os, sys\n{script}\nprint('ready', flush=True)\nsys.stdin.read()"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n");
    meanwhile();
    child.wait_with_output().unwrap().into()
}

/// The command of a hint that starts with this word.
fn hinted(ran: &Ran, word: &str) -> String {
    let mut commands = ran.stderr.split('`').filter_map(|part| part.strip_prefix("forkflush "));
    commands.find(|command| command.starts_with(word)).unwrap().into()
}

fn mode(folder: &Folder, path: &str) -> u32 {
    folder.path(path).metadata().unwrap().mode() & 0o777
}

#[test]
fn every_kind_of_change_reaches_the_folder_and_is_listed() {
    let names = ["edited", "gone", "old/deep/file", "to-folder", "to-file/inner", "to-link"];
    let folder = Folder::with(&names.map(|name| (name, "before")));
    symlink("gone", folder.path("link")).unwrap();
    symlink("edited", folder.path("was-link")).unwrap();
    let script = "echo after > edited; rm -r link gone old to-folder to-file to-link was-link
                  mkdir -p empty to-folder; echo 1 > to-folder/inner; echo 2 > to-file; echo 3 > was-link
                  ln -s edited link; ln -s edited to-link";
    let result = folder.exec("--write --json", "sh", script).expect(0).json();
    assert_eq!(folder.output("snapshot ."), result["snapshot"]);
    let written = result["written"].as_array().unwrap().iter().map(|it| format!("{} {}", it["change"], it["path"]));
    insta::assert_snapshot!(Vec::from_iter(written).join("\n"), @r#"
    "removed" "gone"
    "removed" "old/deep/file"
    "modified" "edited"
    "modified" "link"
    "removed" "to-file/inner"
    "added" "to-file"
    "removed" "to-folder"
    "added" "to-folder/inner"
    "modified" "to-link"
    "modified" "was-link"
    "#);
}

#[test]
fn what_did_not_change_or_was_not_imported_is_untouched() {
    let ignored = [("build/old.o", ""), ("src/a.o", ""), (".git/config", "")];
    let folder = Folder::with(&[(".gitignore", "build/\n*.o\n"), ("same", "text\n"), ("src/a.c", "")]);
    ignored.iter().for_each(|(path, text)| folder.write(path, text));
    let identities = || {
        ["same", "build/old.o", "src/a.o", ".git/config"].map(|path| {
            let metadata = folder.path(path).metadata().unwrap();
            (metadata.ino(), metadata.modified().unwrap())
        })
    };
    let before = identities();
    write(&folder, "echo text > same; mkdir build; echo new > build/new.o; rm -r src").fails(0, "./src stays");
    assert_eq!(identities(), before);
    assert_eq!(folder.read("build/new.o"), "new\n");
    assert!(!folder.path("src/a.c").exists() && !folder.path(".forkflush").exists());
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_its_other_names_keep_their_content() {
    let folder = Folder::new();
    for (name, mode) in [("secret", 0o600), ("script", 0o640), ("program", 0o755)] {
        folder.write(&format!("project/{name}"), "old");
        fs::set_permissions(folder.path(&format!("project/{name}")), Permissions::from_mode(mode)).unwrap();
    }
    fs::hard_link(folder.path("project/secret"), folder.path("outside")).unwrap();
    folder.output("exec --dir project --write -- sh -c 'echo new > secret; chmod +x script; chmod -x program'");
    assert_eq!([folder.read("project/secret"), folder.read("outside")], ["new\n", "old"]);
    assert_eq!(
        ["project/secret", "project/script", "project/program"].map(|it| mode(&folder, it)),
        [0o600, 0o750, 0o644]
    );
}

#[test]
fn a_command_that_fails_or_meets_a_limit_leaves_what_it_wrote() {
    let folder = Folder::new();
    write(&folder, "echo 1 > failed; exit 3").expect(3);
    folder.exec("--write --time 1s", "sh", "echo 2 > stopped; sleep 5; echo 3 > late").expect(124);
    assert_eq!([folder.read("failed"), folder.read("stopped")], ["1\n", "2\n"]);
    assert!(!folder.path("late").exists());
}

#[test]
fn a_python_module_can_be_edited_between_commands_though_its_bytecode_is_ignored() {
    let folder = Folder::with(&[(".gitignore", "__pycache__/\n")]);
    for number in ["1", "22"] {
        folder.write("module.py", format!("print({number})"));
        assert_eq!(folder.exec("--write", "python", "import module").expect(0).stdout.trim(), number);
    }
}

#[test]
fn after_a_conflicting_edit_nothing_is_written_and_the_result_can_be_had() {
    let folder = Folder::with(&[("project/edited", "old"), ("project/removed", "old"), ("project/lost", "old")]);
    folder.write("project/large", noise(3 << 20, 1));
    let script = "for name in 'added', 'edited', 'lost': open(name, 'w').write('theirs')\nos.remove('removed')";
    let ran = write_despite(&folder, script, || {
        folder.write("project/edited", "own");
        folder.write("project/removed", "own");
        fs::remove_file(folder.path("project/lost")).unwrap();
    });
    let ran = ran.fails(125, "nothing was written to project");
    assert_has(&ran.stderr, "while the command ran: edited, lost, removed");
    assert_eq!([folder.read("project/edited"), folder.read("project/removed")], ["own", "own"]);
    assert!(!folder.path("project/added").exists());

    folder.output("gc");
    folder.output(&hinted(&ran, "export"));
    assert_eq!(folder.read("DIR/edited"), "theirs");
    assert!(fs::read(folder.path("DIR/large")).unwrap() == noise(3 << 20, 1));
    assert_has(&folder.output(&hinted(&ran, "diff")), "+theirs");
}

#[test]
fn an_edit_elsewhere_or_to_the_same_effect_is_no_conflict() {
    let folder = Folder::with(&[("project/own", "old"), ("project/both", "old"), ("project/removed", "old")]);
    let script = "for name in 'added', 'both': open(name, 'w').write('new')\nos.remove('removed')";
    let ran = write_despite(&folder, script, || {
        folder.write("project/own", "own");
        folder.write("project/both", "new");
        fs::remove_file(folder.path("project/removed")).unwrap();
    });
    ran.expect(0);
    assert_eq!([folder.read("project/own"), folder.read("project/added")], ["own", "new"]);
}

#[test]
fn a_file_that_was_not_imported_is_never_replaced() {
    let folder = Folder::with(&[(".gitignore", "*.log\n"), ("a\u{1b}.log", "own"), ("logs/old/b.log", "own")]);
    folder.write("large", noise(2000, 1));
    let script = "import shutil; print('printed'); shutil.rmtree('logs')\nfor name in 'added', 'large', 'a\\x1b.log', 'logs': open(name, 'w')";
    let ran = folder.exec("--write --json --max-file-size 1KiB", "python", script);
    let ran = ran.fails(125, "not imported (ignored, too large or new): a\\u{1b}.log, large, logs/old/b.log");
    assert_eq!([&ran.json()["stdout"], &ran.json()["written"]], [&json!("printed\n"), &json!([])]);
    assert_eq!([folder.read("a\u{1b}.log"), folder.read("logs/old/b.log")], ["own", "own"]);
    assert!(!folder.path("added").exists());
}

#[test]
fn nothing_is_written_through_a_symlink() {
    let folder =
        Folder::with(&[("outside/file", "own"), ("project/.gitignore", "ignored"), ("project/sub/file", "own")]);
    for name in ["project/imported", "project/ignored"] {
        symlink("../outside", folder.path(name)).unwrap();
    }
    let write = |script: &str| folder.cli(&format!("exec --dir project --write -- python -c \"import os; {script}\""));
    write("os.mkdir('ignored'); open('ignored/file', 'w')").fails(125, "new): ignored");
    write("os.remove('imported'); os.mkdir('imported'); print('x', file=open('imported/file', 'w'), flush=True)")
        .expect(0);
    let swapped = write_despite(&folder, "open('sub/file', 'w').write('x')", || {
        fs::remove_dir_all(folder.path("project/sub")).unwrap();
        symlink("../outside", folder.path("project/sub")).unwrap();
    });
    swapped.fails(125, "while the command ran: sub");
    assert_eq!([folder.read("outside/file"), folder.read("project/imported/file")], ["own", "x\n"]);
}

#[test]
fn git_the_store_and_symlinks_that_lead_outside_are_left_out_and_kept_in_the_store() {
    let folder = Folder::with(&[(".git/config", "own")]);
    let script = "mkdir -p .git/hooks sub/.GIT .forkflush var/store; ln -s ../.. sub/up
                  echo x | tee .git/hooks/pre-commit sub/.GIT/config .forkflush/x var/store/x fine";
    let ran = folder.exec("--write --store var/store", "sh", script).expect(0);
    for path in [".git/hooks", "sub/.GIT", ".forkflush", "sub/up", "var/store/x"] {
        assert!(folder.path(path).symlink_metadata().is_err(), "{path}");
    }
    assert_has(&ran.stderr, "left out ./var/store: forkflush keeps its store or its cache there");
    assert_lacks(&ran.stderr, "fine");
    assert_eq!(folder.read("fine"), "x\n");
    assert_has(&folder.output(&hinted(&ran, "diff")), "+../..");

    folder.exec("--write --store var/store", "sh", "rm -r var; ln -s sub var").fails(0, "left out ./var:");
    assert_has(&folder.output("verify --store var/store"), "the store is sound");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_each_file_old_or_new() {
    let faults = crate::support::disk::at_each_write("full", 1, |fault| {
        let folder = Folder::with(&[("project/a", "old"), ("project/b", "old")]);
        let line = "exec --dir project --write -- sh -c 'echo new > a; echo new > b'";
        let ran = Ran::of(&mut folder.on_failing_disk(fault, line), b"");
        for name in ["project/a", "project/b"] {
            let text = folder.read(name);
            assert!(text == "new\n" || (text == "old" && ran.code == Some(125)), "{text}: {ran:?}");
        }
        assert_eq!(folder.path("project").read_dir().unwrap().count(), 2);
        ran
    });
    assert!(faults >= 2);
}

#[test]
fn writing_needs_a_folder() {
    Folder::new().cli("exec --write -- true").fails(2, "--dir");
    Folder::new().cli("exec --write --from abcd -- true").fails(2, "cannot be used with");
}
