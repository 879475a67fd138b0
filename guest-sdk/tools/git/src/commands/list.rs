//! `git ls-files`, `git ls-tree` and `git check-ignore`.

use super::succeed_if;
use crate::args::Args;
use crate::disk;
use crate::error::{Error, Result};
use crate::ignore::Ignore;
use crate::index::Index;
use crate::object::{Entry, Kind, ObjectId, mode};
use crate::paths::{self, Pathspec};
use crate::repository::Repository;

pub fn ls_files(repo: &Repository, words: &[String]) -> Result {
    let options = "c|cached s|stage m|modified d|deleted o|others i|ignored u|unmerged exclude-standard full-name error-unmatch z";
    let args = Args::parse(words, &[options])?;
    if args.has("ignored") && !(args.has("exclude-standard") && (args.has("others") || args.has("cached"))) {
        fatal!("ls-files -i must be used with --exclude-standard, and with either -o or -c");
    }
    let pathspec = Pathspec::or_current(repo, &args.all_operands())?;
    let index = Index::load(repo)?;
    let mut listed = Vec::new();
    if args.has("others") {
        let found = repo.untracked(&index, args.has("ignored") || !args.has("exclude-standard"))?;
        listed = if args.has("ignored") { found.ignored } else { [found.files, found.ignored].concat() };
        listed.retain(|path| pathspec.matches(path));
        listed.sort();
    }
    let lists_all = args.has("cached")
        || args.has("stage")
        || args.last_of(&["modified", "deleted", "others", "unmerged"]).is_none();
    let mut ignore = Ignore::new(repo)?;
    for path in index.paths().into_iter().filter(|path| pathspec.matches(path)) {
        if args.has("ignored") && !ignore.ignores(path, false)? {
            continue;
        }
        let staged = index.files.get(path).copied();
        let present =
            if args.has("modified") || args.has("deleted") { repo.worktree_entry(path, staged)? } else { staged };
        // A path is listed once for each reason.
        let reasons = [lists_all, args.has("deleted") && present.is_none(), args.has("modified") && present != staged];
        listed.extend(reasons.iter().filter(|holds| **holds).map(|_| path.clone()));
    }
    for path in &listed {
        if args.has("stage") && index.tracks(path) {
            let empty = Entry { mode: mode::FILE, id: ObjectId::of(Kind::Blob, b"") };
            let entry = index.files.get(path).unwrap_or(&empty);
            out!("{:06o} {} 0\t", entry.mode, entry.id);
        }
        paths::print(&paths::relative(path, if args.has("full-name") { "" } else { &repo.prefix }), args.has("z"));
    }
    if args.has("error-unmatch") { pathspec.require_matches(listed.iter()) } else { Ok(()) }
}

pub fn ls_tree(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["r d name-only z"])?;
    let operands = args.all_operands();
    let Some((name, typed)) = operands.split_first() else {
        return Err(Error::Usage("git ls-tree needs a tree".into()));
    };
    let Some(id) = repo.try_resolve(name)? else { fatal!("Not a valid object name {name}") };
    // A path that ends in a slash asks for a folder's content, and one without for the folder's own entry.
    let mut wanted = Vec::new();
    for word in typed {
        let path = repo.path_from_root(word)?;
        wanted.push(if word.ends_with(['/', '.']) && !path.is_empty() { path + "/" } else { path });
    }
    if wanted.is_empty() {
        wanted.push(repo.prefix.clone());
    }
    list_tree(repo, &args, &wanted, "", repo.store.peel(id, Kind::Tree)?)
}

fn list_tree(repo: &Repository, args: &Args, wanted: &[String], prefix: &str, id: ObjectId) -> Result {
    for (name, entry) in repo.store.tree(id)? {
        let path = format!("{prefix}{name}");
        let is_tree = entry.mode == mode::TREE;
        let is_wanted = wanted.iter().any(|other| paths::is_within(&path, other.trim_end_matches('/')));
        let is_on_the_way = wanted.iter().any(|other| other.starts_with(&format!("{path}/")));
        let enters = is_tree && (is_on_the_way || (is_wanted && args.has("r")));
        let is_shown = if args.has("d") { is_tree && (!enters || args.has("r")) } else { !enters };
        if is_wanted && is_shown {
            let shown = paths::relative(&path, &repo.prefix);
            if args.has("name-only") {
                paths::print(&shown, args.has("z"))
            } else {
                print_tree_entry(&shown, entry, args.has("z"))
            }
        }
        if enters {
            list_tree(repo, args, wanted, &format!("{path}/"), entry.id)?;
        }
    }
    Ok(())
}

pub fn print_tree_entry(path: &str, entry: Entry, nul_terminated: bool) {
    out!("{:06o} {} {}\t", entry.mode, entry.kind().name(), entry.id);
    paths::print(path, nul_terminated);
}

pub fn check_ignore(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["v|verbose q|quiet no-index"])?;
    if args.all_operands().is_empty() {
        fatal!("no path specified");
    }
    let index = if args.has("no-index") { Index::default() } else { Index::load(repo)? };
    let mut ignore = Ignore::new(repo)?;
    let mut found_any = false;
    for typed in args.all_operands() {
        let path = repo.path_from_root(&typed)?;
        let rule = ignore.deciding_rule(&path, typed.ends_with('/') || disk::is_folder(&repo.root.join(&path)))?;
        let Some(rule) = rule.filter(|rule| !index.tracks(&path) && (rule.ignores() || args.has("verbose"))) else {
            continue;
        };
        found_any = true;
        if args.has("verbose") {
            out!("{}\t", rule.origin);
        }
        if !args.has("quiet") {
            paths::print(&typed, false);
        }
    }
    succeed_if(found_any)
}
