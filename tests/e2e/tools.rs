//! The shell and its tools against Linux, and what becomes of the repositories that an agent makes.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::model::{act, shell, submit, write};
use crate::support::{Folder, Ran, assert_has, assert_lacks};

/// Each script must print what it printed on Linux, which `tests/like-linux --record` has stored beside it.
fn agree_with_linux(tool: &str) {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/like_linux")).unwrap();
    let mut scripts = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    scripts.retain(|path| {
        path.extension().unwrap() == "sh" && path.file_name().unwrap().to_str().unwrap().starts_with(tool)
    });
    assert!(!scripts.is_empty());
    for script in scripts {
        let ran = Folder::new().exec("--time 60s", "sh", &fs::read_to_string(&script).unwrap());
        let expected = fs::read(script.with_extension("out")).unwrap();
        assert!(ran.raw_stdout == expected, "{} printed:\n{}\n{}", script.display(), ran.stdout, ran.stderr);
    }
}

macro_rules! like_linux {
    ($($tool:ident)*) => {
        mod prints_what_it_prints_on_linux {$(
            #[test]
            fn $tool() {
                super::agree_with_linux(stringify!($tool));
            }
        )*}
    };
}

like_linux! {
    awk bc column coreutils diff dos2unix find getopt git grep gzip jq make python rg sed shell sqlite3 tar tree xargs xxd zip
}

#[test]
fn every_command_calls_an_unknown_flag_an_error() {
    // These print or ignore their arguments, on Linux too, or run a language of their own.
    let exempt = "[ test echo printf true false yes expr getopt hostname less more python python3 python-sci pytest pip pip3 cmake";
    let exempt = format!("{exempt} cc c++ gcc g++ clang clang++ ar ranlib");
    let script = format!(
        "for name in $(ls /usr/bin); do
            [[ ' {exempt} ' == *\" $name \"* ]] && continue
            if said=$(/usr/bin/$name --wrong-flag 2>&1 </dev/null) || [ -z \"$said\" ]; then echo $name; fi
            ((count++))
        done
        ((count > 120))"
    );
    assert_eq!(Folder::new().sh(&script), "");
}

#[test]
fn awk_refuses_a_collating_symbol_of_any_length() {
    let folder = Folder::new();
    for pattern in ["[[.a.]]", "[[.space.]]", "[x[=ch=]]"] {
        let ran = folder.exec("", "sh", &format!("echo 's]' | awk '/{pattern}/'"));
        ran.fails(2, "collating symbols and equivalence classes are not supported");
    }
    assert_eq!(folder.sh("echo . | awk '/[[.]/'"), ".\n");
}

#[test]
fn make_sees_an_edit_of_an_earlier_action() {
    let (_, calls) = Folder::with_number_task().converse(vec![
        act(json!([write("Makefile", "out: answer\n\tcp $< $@\n"), shell("make")])),
        act(shell("make")),
        act(json!([write("answer", 7), shell("make -s; cat out")])),
    ]);
    assert_has(calls[1].observation(), "'out' is up to date");
    assert_has(calls[2].observation(), "\n7\n");
}

#[test]
fn make_does_not_trust_an_output_that_it_was_given() {
    let folder = Folder::with(&[("Makefile", "out: in\n\tcp in out\n"), ("in", "new\n"), ("out", "stale\n")]);
    assert_eq!(
        folder.sh("make -s -o out; cat out; make; make; cat out"),
        "stale\ncp in out\nmake: 'out' is up to date.\nnew\n"
    );
}

#[test]
fn a_folder_that_was_entered_through_a_symlink_is_the_real_one() {
    let folder = Folder::with(&[("real/below/Makefile", "all:\n\t@echo $(CURDIR)\n")]);
    let script = "git init -q real; ln -s real/below link; cd link; git rev-parse --show-prefix; make";
    assert_eq!(folder.sh(script), "below/\n/workspace/real/below\n");
}

#[test]
fn make_rebuilds_after_an_edit_of_a_header_that_the_compiler_listed() {
    let makefile = "CFLAGS = -MMD -MP\napp: app.o\n-include app.d\n";
    let folder = Folder::with(&[
        ("Makefile", makefile),
        ("app.c", "#include \"n.h\"\nint main() { return N; }"),
        ("n.h", "#define N 0"),
    ]);
    let ran =
        folder.exec("", "sh", "make -s && ./app && cat app.d; echo '#define N 4' > n.h; make -s; ./app").expect(4);
    assert_has(&ran.stdout, "app.o: app.c n.h\n");
    assert_has(&ran.stdout, "\nn.h:\n");
    assert_eq!(folder.sh("cc -Wp,-MMD,rule -c app.c; cat rule"), "app.o: app.c n.h\n");
}

#[test]
fn a_repository_is_neither_submitted_nor_restored_nor_listed() {
    let folder = Folder::with_number_task();
    let commit = "git init -q; git add .; git commit -qm first; git init -q nested; echo 1 > nested/kept";
    let (run, calls) = folder.converse(vec![
        act(json!([write("answer", 5), shell(commit), submit()])),
        act(json!([write("answer", 3), shell("git commit -qam second"), json!({"tool": "restore", "to": 1})])),
        act(shell("git log --format=%s; git status -s answer; ls -A nested")),
    ]);
    assert_has(calls[2].observation(), "second\nfirst\n M answer\n.git\nkept\n");
    assert_lacks(calls[1].observation(), ".git/");
    let submitted = format!("exec --from {} -- find . -type f", run["best"]["snapshot"]);
    assert_eq!(folder.output(&submitted), "./answer\n./nested/kept");
}

#[test]
fn a_patch_leaves_a_repository_out() {
    let folder = Folder::new();
    let [before, after] =
        ["true", "git init -q; echo 1 > a"].map(|script| folder.exec("--json", "sh", script).json()["snapshot"].take());
    let patch = folder.output(&format!("diff {before} {after} --patch"));
    assert_has(&patch, "b/a\n");
    assert_lacks(&patch, ".git/");
}

#[test]
fn an_export_holds_no_repository_by_any_name() {
    let folder = Folder::new();
    let script = "git init -q; git commit -q --allow-empty -m a; cp -r .git bare; git rev-parse HEAD > HEAD; mkdir text; echo a > text/HEAD";
    let snapshot = folder.exec("--json", "sh", script).expect(0).json()["snapshot"].take();
    folder.cli(&format!("export {snapshot} out")).fails(0, "git would take its folder for a repository");
    let exists = |path: &str| folder.path("out").join(path).exists();
    assert_eq!([".git", "HEAD", "bare/HEAD", "text/HEAD"].map(exists), [false, false, false, true]);
}

#[test]
fn the_hosts_git_accepts_a_repository() {
    let folder = Folder::new();
    let script = "mkdir -p a/b; echo 1 > a/b/c; echo 2 > a.b; chmod +x a.b; ln -s a.b link; git init -q; git add .; git commit -qm one
                  git tag -a v1 -m tag; echo 3 > a.b; git stash -q; echo 4 > new; git add new
                  mv .git repository; mv repository/HEAD repository/HEAD.kept";
    folder.exec("--write", "sh", script).expect(0);
    fs::rename(folder.path("repository"), folder.path(".git")).unwrap();
    fs::rename(folder.path(".git/HEAD.kept"), folder.path(".git/HEAD")).unwrap();
    let git =
        |args: &[&str]| Ran::of(Command::new("git").args(args).current_dir(folder.path("")), b"").expect(0).stdout;
    assert_eq!(git(&["fsck", "--strict"]), "");
    assert_eq!(git(&["status", "--porcelain"]), "A  new\n");
}
