//! `git rev-parse`, whose options act in the order given.

use std::path::Path;

use crate::error::{Error, Result};
use crate::object::ObjectId;
use crate::refs;
use crate::repository::Repository;
use crate::revision::{split_range, unknown_revision};

#[derive(Default)]
enum Form {
    #[default]
    Id,
    ShortId(usize),
    Name,
    ShortName,
}

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let has = |option: &str| words.iter().any(|word| word == option);
    let to_root = "../".repeat(repo.prefix.matches('/').count());
    let is_main = repo.git_dir == repo.common_dir;
    let mut form = Form::default();
    let mut verifies = has("--verify");
    let mut verified = Vec::new();
    for word in words {
        match word.as_str() {
            "--verify" | "--quiet" | "-q" => {}
            "--abbrev-ref" => form = Form::ShortName,
            "--symbolic-full-name" if matches!(form, Form::ShortName) => {}
            "--symbolic-full-name" => form = Form::Name,
            "--show-toplevel" => outln!("{}", repo.root.display()),
            "--show-prefix" => outln!("{}", repo.prefix),
            "--show-cdup" => outln!("{to_root}"),
            "--git-dir" if is_main && repo.prefix.is_empty() => outln!(".git"),
            "--git-dir" | "--absolute-git-dir" => outln!("{}", repo.git_dir.display()),
            "--git-common-dir" if is_main => outln!("{to_root}.git"),
            "--git-common-dir" => outln!("{}", repo.common_dir.display()),
            "--is-inside-work-tree" => outln!("{}", !Path::new(&repo.prefix).starts_with(".git")),
            "--is-inside-git-dir" => outln!("{}", Path::new(&repo.prefix).starts_with(".git")),
            "--is-bare-repository" | "--is-shallow-repository" => outln!("false"),
            _ if word == "--short" || word.starts_with("--short=") => {
                form = Form::ShortId(word.trim_start_matches("--short=").parse().unwrap_or(7));
                verifies = true;
            }
            _ if word.starts_with('-') => unsupported!("the option '{word}'"),
            _ if verifies => verified.push(word),
            _ => print_revision(repo, word, &form)?,
        }
    }
    if !verifies {
        return Ok(());
    }
    if let [word] = verified[..] {
        match repo.try_resolve(word) {
            Ok(Some(id)) => return print(repo, word, id, &form),
            Ok(None) | Err(Error::Fatal(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Err(if has("--quiet") || has("-q") { Error::Exit(1) } else { Error::Fatal("Needed a single revision".into()) })
}

fn print_revision(repo: &Repository, word: &str, form: &Form) -> Result {
    match split_range(word) {
        Some((_, _, true)) => unsupported!("a range with three dots in 'git rev-parse'"),
        Some((from, to, false)) => {
            print(repo, to, repo.resolve(to)?, form)?;
            out!("^");
            print(repo, from, repo.resolve(from)?, form)
        }
        None => {
            let Some(id) = repo.try_resolve(word)? else {
                outln!("{word}");
                return if Path::new(word).exists() { Ok(()) } else { Err(unknown_revision(word)) };
            };
            print(repo, word, id, form)
        }
    }
}

fn print(repo: &Repository, word: &str, id: ObjectId, form: &Form) -> Result {
    let full = match (repo.find_ref(word)?, repo.current_branch()?) {
        (Some(name), Some(branch)) if name == "HEAD" => Some(refs::branch_ref(&branch)),
        (name, _) => name,
    };
    match form {
        Form::Id => outln!("{id}"),
        Form::ShortId(digits) => outln!("{}", id.abbreviated(*digits)),
        Form::Name => full.iter().for_each(|name| outln!("{name}")),
        Form::ShortName => full.iter().for_each(|name| outln!("{}", refs::short_name(name))),
    }
    Ok(())
}
