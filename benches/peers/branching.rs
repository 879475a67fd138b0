//! Measures forks and imports against git.

use std::fs;

use forkflush::{Store, TreeId, Workspace};

use crate::measure::{Size, race, resident, row, size_of};
use crate::{Place, Result};

const FILES: usize = 10_000;
const COMMIT: &str = "-c user.name=bench -c user.email= -c gc.auto=0 -c commit.gpgsign=false commit -qm start";

/// The path of a generated file. Each folder holds a hundred files.
fn path(number: usize) -> String {
    format!("dir{}/file{}.txt", number / 100, number % 100)
}

/// The content of a generated file: about 4 KB, and different from every other file's.
fn content(number: usize) -> String {
    (0..100).map(|line| format!("let value_{line} = compute({number}, {:>12});\n", number * line * 7919)).collect()
}

pub fn write_project(place: &Place) -> Result<()> {
    (0..FILES).try_for_each(|number| place.write(&format!("project/{}", path(number)), content(number)))
}

fn commit_project(place: &Place, repository: &str) -> Result<()> {
    let git = |line| place.native("git", &format!("--git-dir {repository} --work-tree project {line}"));
    ["init -q", "add -A", COMMIT].into_iter().try_for_each(git)
}

fn add_worktree(place: &Place, number: usize) -> Result<()> {
    place.native("git", &format!("--git-dir repository worktree add --detach tree{number}"))
}

fn snapshot_of_size(place: &Place, files: usize) -> Result<TreeId> {
    // The files are added in steps, since one workspace may add only so many.
    (0..files).step_by(1000).try_fold(place.empty, |so_far, first| {
        let mut workspace = Workspace::fork(&place.store, so_far)?;
        (first..first + 1000).try_for_each(|number| workspace.write(&path(number), number.to_string()))?;
        Ok(workspace.snapshot()?)
    })
}

/// Forks `parent` and edits one of its files. The edit is in the store's file when this returns.
fn edited_fork(store: &Store, parent: TreeId, files: usize, edit: usize) -> Result<Workspace> {
    let mut branch = Workspace::fork(store, parent)?;
    branch.write(&path(edit * 7919 % files), format!("edit {edit} of {files}"))?;
    store.keep(branch.snapshot()?)?;
    Ok(branch)
}

pub fn fork(place: &Place) -> Result<()> {
    write_project(place).and_then(|()| commit_project(place, "repository"))?;
    let forking = |parent, files| move |edit| edited_fork(&place.store, parent, files, edit).map(drop);
    let [ours, git, copy] = race([
        (400, &mut forking(place.store.import(place.path("project"))?, FILES)),
        (1, &mut |call| add_worktree(place, call)),
        (1, &mut |call| place.native("cp", &format!("-r project copy{call}"))),
    ])?;
    row("fork 10,000 files, edit one, snapshot and commit", "`git worktree add`", [ours, git], 2000.0);
    row("the same", "`cp -r`", [ours, copy], None);
    let [mut large, mut small] =
        [forking(snapshot_of_size(place, 100_000)?, 100_000), forking(snapshot_of_size(place, 1000)?, 1000)];
    row("the same at 100,000 files", "ours at 1,000", race([(400, &mut large), (400, &mut small)])?, 0.5);
    Ok(())
}

pub fn live_branches(place: &Place) -> Result<()> {
    const BRANCHES: usize = 10_000;
    const ALLOWANCE: Size = Size(16 << 10);
    write_project(place)?;
    // Another process imports the project, so that this process has no freed memory to reuse.
    let imported = crate::place::output(&mut place.forkflush("snapshot --store store project"))?;
    let gauges = || -> Result<_> { Ok([size_of(&place.path("store"))?, resident(std::process::id())?]) };
    let (parent, before) = (imported.trim().parse()?, gauges()?);
    let branches = (0..BRANCHES).map(|edit| edited_fork(&place.store, parent, FILES, edit));
    let (_alive, after) = (branches.collect::<Result<Vec<_>>>()?, gauges()?);
    let [stored, memory] = [0, 1].map(|gauge| Size((after[gauge].0 - before[gauge].0) / BRANCHES as u64));
    commit_project(place, "repository").and_then(|()| add_worktree(place, 0))?;
    let worktree = size_of(&place.path("tree0"))?;
    let target = worktree.0 as f64 / ALLOWANCE.0 as f64;
    row("10,000 live branches with one edit each: store for each", "a worktree", [stored, worktree], target);
    row("the same: memory for each", "the allowance", [memory, ALLOWANCE], 1.0);
    Ok(())
}

pub fn import(place: &Place) -> Result<()> {
    write_project(place)?;
    let import = |call| {
        let store = place.path(&format!("store{call}"));
        fs::create_dir(&store)?;
        Ok(Store::open(store)?.import(place.path("project")).map(drop)?)
    };
    let times = race([(1, &mut { import }), (1, &mut |call| commit_project(place, &format!("repository{call}")))])?;
    row("import 10,000 files into a new store", "`git add` and `commit`", times, 3.0);
    Ok(())
}
