//! `git mv`.

use std::fs;

use crate::args::Args;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::repository::Repository;
use crate::{disk, paths};

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["f|force v|verbose"])?;
    let operands = args.all_operands();
    let Some((typed_target, sources @ [_, ..])) = operands.split_last() else {
        return Err(Error::Usage("git mv needs a source and a destination".into()));
    };
    let target = repo.path_from_root(typed_target)?;
    let into_folder = disk::is_folder(&repo.root.join(&target));
    if sources.len() > 1 && !into_folder {
        fatal!("destination '{target}' is not a directory");
    }
    let mut index = Index::load(repo)?;
    let mut moves: Vec<(String, String)> = Vec::new();
    for source in sources {
        let from = repo.path_from_root(source)?;
        let to = if into_folder {
            repo.path_from_root(repo.root.join(&target).join(paths::file_name(&from)))?
        } else {
            target.clone()
        };
        let is_folder = disk::is_folder(&repo.root.join(&from));
        let problem = if !disk::exists(&repo.root.join(&from)) {
            "bad source"
        } else if paths::is_within(&to, &from) {
            "can not move directory into itself"
        } else if is_folder && index.inside(&from).next().is_none() {
            "source directory is empty"
        } else if !is_folder && !index.tracks(&from) {
            "not under version control"
        } else if disk::exists(&repo.root.join(&to)) && (is_folder || !args.has("force")) {
            "destination exists"
        } else if moves.iter().any(|(_, other)| *other == to) {
            "multiple sources for the same target"
        } else if moves.iter().any(|(other, _)| paths::is_within(other, &from) || paths::is_within(&from, other)) {
            "cannot move both a directory and a file in it"
        } else if !into_folder && !is_folder && typed_target.ends_with('/') {
            "destination directory does not exist"
        } else if !paths::is_valid(&to) {
            "invalid destination"
        } else {
            moves.push((from, to));
            continue;
        };
        fatal!("{problem}, source={from}, destination={to}");
    }
    for (from, to) in moves {
        if disk::if_present(fs::rename(repo.root.join(&from), repo.root.join(&to)))?.is_none() {
            fatal!("renaming '{from}' failed: No such file or directory");
        }
        let moved: Vec<String> =
            index.paths().into_iter().filter(|path| paths::is_within(path, &from)).cloned().collect();
        for path in moved {
            let new_path = format!("{to}{}", &path[from.len()..]);
            match index.files.get(&path).copied() {
                Some(entry) => index.set(&new_path, Some(entry)),
                None => index.intend(&new_path),
            }
            index.set(&path, None);
        }
        index.save(repo)?;
        if args.has("verbose") {
            outln!("Renaming {from} to {to}");
        }
    }
    Ok(())
}
