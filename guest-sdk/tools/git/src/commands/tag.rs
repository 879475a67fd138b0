//! `git tag`.

use super::{branch, commit, succeed_if};
use crate::args::Args;
use crate::error::Result;
use crate::object::{Kind, Tag};
use crate::refs::{self, TAGS};
use crate::repository::Repository;

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args =
        Args::parse(words, &["l|list n? d|delete a|annotate m|message= F|file= f|force contains merged points-at="])?;
    if args.has("delete") {
        return delete(repo, &args.all_operands());
    }
    match args.operand(0) {
        Some(name) if args.last_of(&["list", "n", "contains", "merged", "points-at"]).is_none() => {
            create(repo, &args, name)
        }
        _ => list(repo, &args),
    }
}

fn create(repo: &Repository, args: &Args, name: &str) -> Result {
    args.allow_operands(2)?;
    let revision = args.operand(1).unwrap_or("HEAD");
    let Some(mut id) = repo.try_resolve(revision)? else { fatal!("Failed to resolve '{revision}' as a valid ref.") };
    let (kind, _) = repo.store.read(id)?;
    if !refs::is_valid_name(name) {
        fatal!("'{name}' is not a valid tag name.");
    }
    let full = format!("{TAGS}{name}");
    let old = repo.read_ref(&full)?;
    if old.is_some() && !args.has("force") {
        fatal!("tag '{name}' already exists");
    }
    repo.check_room_for_ref(&full)?;
    if let Some(text) = commit::given_message(args)? {
        let message =
            commit::tidy(&text.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect::<String>());
        let tag = Tag { target: id, name: name.into(), tagger: repo.committer()?, message };
        id = repo.store.write(Kind::Tag, tag.encode(kind).as_bytes())?;
    } else if args.has("annotate") {
        fatal!("there is no editor here: supply the message with -m or -F");
    }
    repo.write_ref(&full, id)?;
    if let Some(old) = old.filter(|old| *old != id) {
        outln!("Updated tag '{name}' (was {})", old.short());
    }
    Ok(())
}

fn delete(repo: &Repository, names: &[String]) -> Result {
    let mut found_all = true;
    for name in names {
        let full = format!("{TAGS}{name}");
        if let Some(id) = repo.read_ref(&full)? {
            repo.delete_ref(&full)?;
            outln!("Deleted tag '{name}' (was {})", id.short());
        } else {
            note!("error: tag '{name}' not found.");
            found_all = false;
        }
    }
    succeed_if(found_all)
}

fn list(repo: &Repository, args: &Args) -> Result {
    let target = args.value("points-at").map(|name| repo.resolve(name)).transpose()?;
    for (full, id) in repo.list_refs(TAGS)? {
        let name = refs::short_name(&full);
        let peeled = repo.store.peel_tags(id)?;
        if !branch::is_listed(repo, args, name, id)? || target.is_some_and(|target| target != id && target != peeled) {
            continue;
        }
        if !args.has("n") {
            outln!("{name}");
            continue;
        }
        let message = if id == peeled { repo.store.commit(id)?.message } else { repo.store.tag(id)?.message };
        let lines: Vec<&str> = message.lines().take(args.number("n")?.unwrap_or(1)).collect();
        outln!("{name:15} {}", lines.join("\n    "));
    }
    Ok(())
}
