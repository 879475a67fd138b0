//! `optimize --apply` and `apply`: the patch becomes a branch, and nothing else of the repository changes.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::optimize::{COMMANDS, FAST, SLOW, project, speed_up};
use crate::support::model::{Answer, ModelServer, act, error, submit, write};
use crate::support::{Folder, Ran, assert_has};

/// Runs a line of the host's shell, with no settings of git but the repository's.
#[track_caller]
fn on_host(folder: &Folder, line: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-c", line]).current_dir(folder.path("")).env_clear();
    Ran::of(with_git(&mut command), b"").expect(0).stdout.trim_end().into()
}

fn with_git(command: &mut Command) -> &mut Command {
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1")
}

fn cli(folder: &Folder, line: &str) -> Ran {
    Ran::of(with_git(&mut folder.command(line)), b"")
}

/// The project is a subfolder of it.
fn repository() -> Folder {
    let folder = project();
    folder.write("README", "outside the project");
    on_host(&folder, "git init -qb main && git config user.name Ada && git config user.email ada@example.org");
    on_host(&folder, "git add . && git commit -qm first");
    folder
}

fn optimize(folder: &Folder, flags: &str, answers: Vec<Answer>) -> Ran {
    let server = ModelServer::playing(answers);
    cli(folder, &format!("optimize project {COMMANDS} --policy single --budget 2turns {flags} {}", server.flags()))
}

#[test]
fn a_received_run_is_committed_only_where_and_when_the_receiver_says() {
    let folder = repository();
    optimize(&folder, "--apply --branch chosen", vec![speed_up()]).expect(0);
    let id = folder.json("pack last --out run.pack")["run"].take();
    on_host(&folder, "git branch -qD chosen && rm -r .forkflush");
    folder.output("unpack run.pack");
    let branches = || on_host(&folder, "git branch --format '%(refname:short)'");
    cli(&folder, "resume last").expect(0);
    cli(&folder, "apply last").fails(2, "name your copy of the project with --dir");
    assert_eq!(branches(), "main");
    cli(&folder, "apply last --dir project").expect(0);
    assert_eq!(branches(), format!("forkflush-{}\nmain", id.as_str().unwrap()));
}

#[test]
fn the_best_is_committed_on_a_new_branch_and_no_hook_runs() {
    let folder = repository();
    on_host(&folder, "echo staged >> README && git add README");
    for hook in ["pre-commit", "post-commit", "reference-transaction", "post-index-change"] {
        let path = format!(".git/hooks/{hook}");
        folder.write(&path, "#!/bin/sh\ntouch hook-ran\n");
        std::fs::set_permissions(folder.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let index = std::fs::read(folder.path(".git/index")).unwrap();
    let run = optimize(&folder, "--apply --branch faster --json", vec![speed_up()]).expect(0).json();
    assert_eq!(run["applied"]["branch"], "faster");
    assert!(!folder.path("hook-ran").exists());
    assert_eq!(std::fs::read(folder.path(".git/index")).unwrap(), index);
    assert_eq!(folder.read("project/sums.py"), SLOW);
    assert_eq!(on_host(&folder, "git branch --show-current"), "main");
    assert_eq!(on_host(&folder, "git log --format=%an --name-status main..faster"), "Ada\n\nM\tproject/sums.py");
    assert_eq!(on_host(&folder, "git show faster:project/sums.py"), FAST.trim_end());
    assert!(!on_host(&folder, "git log --format=%b faster").contains("Warning"));

    assert_has(&cli(&folder, "apply last").expect(0).stdout, "faster has the patch already");
    cli(&folder, "apply last --branch main").fails(2, "there is a branch `main` already");
    on_host(&folder, "git branch -f faster main");
    assert_eq!(cli(&folder, "apply last --json").json()["branch"], "faster-2");
}

#[test]
fn what_would_keep_the_result_from_being_committed_is_refused_before_the_run() {
    let folder = repository();
    let refuses =
        |flags: &str, complaint| optimize(&folder, &format!("--apply {flags}"), Vec::new()).fails(2, complaint);
    refuses("--branch main/faster", "there is a branch `main` already");
    refuses("--branch 'a b'", "git does not take `a b`");
    on_host(&folder, "git config --unset user.email && git config user.useConfigOnly true");
    refuses("", "git does not know who you are");
    folder.append("project/sums.py", "# unfinished\n");
    refuses("", "uncommitted changes: sums.py");
    on_host(&folder, "rm -rf .git && git init -q");
    refuses("", "git has no commit");
    on_host(&folder, "rm -rf .git");
    refuses("", "is in no repository");
    assert!(!folder.path(".forkflush").exists());
}

#[test]
fn a_run_without_a_gain_makes_no_branch() {
    let folder = repository();
    assert_has(&optimize(&folder, "--apply", Vec::new()).expect(0).stdout, "there is no patch");
    cli(&folder, "apply last").fails(1, "nothing to commit");
    assert_eq!(on_host(&folder, "git branch"), "* main");
}

#[test]
fn a_stopped_run_is_applied_later_with_what_was_uncommitted_kept_apart() {
    let folder = repository();
    folder.append("project/sums.py", "# unfinished\n");
    let stopped = optimize(&folder, "", vec![speed_up(), error(401, "no key")]).expect(1);
    assert_has(&stopped.stdout, "apply --directory=project/");
    on_host(&folder, "echo later > project/sums.py && git commit -qam later && git clone -q . moved && rm -r project");

    cli(&folder, "apply last").fails(2, "--dir DIR");
    on_host(&folder, "cd moved && git config user.name Ada && git config user.email ada@example.org");
    cli(&folder, "apply last --dir moved/project --branch faster").expect(0);
    let history = on_host(&folder, "cd moved && git log --format=%s faster");
    assert_eq!(
        history,
        "Speed up `python speed.py`\nAdd the uncommitted changes that the optimization began with\nfirst"
    );
    assert_has(&on_host(&folder, "cd moved && git show faster~:project/sums.py"), "# unfinished");
}

#[test]
fn a_resumed_run_is_applied_when_it_finishes() {
    let folder = repository();
    optimize(&folder, "--apply", vec![speed_up(), error(401, "no key")]).expect(1);
    assert_eq!(on_host(&folder, "git branch"), "* main");
    let server = ModelServer::playing(Vec::new());
    let run = cli(&folder, &format!("resume last --json --base-url {}/v1", server.address())).expect(0).json();
    assert_eq!(run["applied"]["branch"], format!("forkflush-{}", run["run"].as_str().unwrap()));
}

#[test]
fn the_repositorys_line_ends_are_kept_and_its_filters_are_not_run() {
    let folder = repository();
    on_host(&folder, "git config core.autocrlf true && rm project/sums.py && git checkout -q project/sums.py");
    let crlf = json!([write("sums.py", FAST.replace('\n', "\r\n")), submit()]);
    optimize(&folder, "--apply --branch faster", vec![act(crlf)]).expect(0);
    assert_eq!(on_host(&folder, "git cat-file blob faster:project/sums.py"), FAST.trim_end());

    folder.write(".gitattributes", "sums.py filter=secret\n");
    cli(&folder, "apply last --branch again")
        .fails(2, "sums.py cannot be committed: git would pass it through a filter");
}

#[test]
fn a_patch_that_changes_the_benchmarks_output_is_committed_with_a_warning() {
    let folder = repository();
    let only_passes_the_test = act(json!([write("sums.py", "def total(n):\n    return 10\n"), submit()]));
    let warning = "may be wrong, unless these are timings: `total 44999850000` is now `total 10`";
    assert_has(&optimize(&folder, "--apply --branch first", vec![only_passes_the_test]).expect(0).stderr, warning);
    assert_has(&cli(&folder, "apply last --branch second").expect(0).stderr, warning);
    for branch in ["first", "second"] {
        assert_has(&on_host(&folder, &format!("git log --format=%b {branch}")), warning);
    }
}
