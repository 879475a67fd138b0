//! `git commit`.

use super::status::Status;
use crate::args::Args;
use crate::checkout::updates;
use crate::date::Date;
use crate::diff::DiffOptions;
use crate::disk;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::object::{Commit, Files, ObjectId, Signature};
use crate::paths::Pathspec;
use crate::repository::Repository;

const OPTIONS: &str = "m|message= F|file= a|all o|only amend no-edit allow-empty allow-empty-message q|quiet s|signoff \
    author= date= reset-author n|no-verify no-gpg-sign";

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &[OPTIONS])?;
    let head = repo.head()?;
    let amended = match head {
        _ if !args.has("amend") => None,
        Some(head) => Some(repo.store.commit(head)?),
        None => fatal!("You have nothing to amend."),
    };
    let parents = amended.as_ref().map_or(Vec::from_iter(head), |commit| commit.parents.clone());
    let mut index = Index::load(repo)?;
    let files = stage(repo, &args, &mut index)?;
    if !args.has("allow-empty") && parents.len() < 2 && files == repo.store.files_or_empty(parents.first().copied())? {
        if amended.is_some() {
            refuse!("amending would make the commit empty: use --allow-empty, or remove it with \"git reset HEAD^\"");
        }
        Status::with_index(repo, &Args::default(), Index { files, ..index })?.print_long(repo, "Initial commit")?;
        return Err(Error::Exit(1));
    }

    let mut commit = repo.new_commit(&files, parents, message(repo, &args, amended.as_ref())?)?;
    let kept_author = if args.has("reset-author") { None } else { amended.map(|commit| commit.author) };
    let shows_date = kept_author.is_some() || args.has("date");
    commit.author = author(&args, kept_author.unwrap_or(commit.author))?;
    let id = repo.write_commit(&commit)?;
    index.save(repo)?;
    let kind = match head {
        None => " (initial)",
        Some(_) if args.has("amend") => " (amend)",
        Some(_) => "",
    };
    repo.advance_head(id, &format!("commit{kind}: {}", commit.message.lines().next().unwrap_or("")))?;
    if !args.has("quiet") {
        print_summary(repo, id, head.is_none(), shows_date)?;
    }
    Ok(())
}

/// Stages what `-a` or the paths ask for, and returns the files of the new commit.
fn stage(repo: &Repository, args: &Args, index: &mut Index) -> Result<Files> {
    let pathspec = Pathspec::new(repo, &args.all_operands())?;
    if args.has("all") {
        if !pathspec.is_empty() {
            fatal!("paths '{} ...' with -a does not make sense", args.all_operands()[0]);
        }
        *index = repo.worktree_files(index, &pathspec)?.into();
    }
    if pathspec.is_empty() {
        return if args.has("only") { repo.head_files() } else { Ok(index.files.clone()) };
    }
    let mut committed = Index::from(repo.head_files()?);
    let known =
        Index { files: committed.files.clone().into_iter().chain(index.files.clone()).collect(), ..index.clone() };
    pathspec.require_matches(known.paths().iter().copied())?;
    let present = repo.worktree_files(&known, &pathspec)?;
    for target in [&mut committed, index] {
        for (path, entry) in updates(&pathspec.select(&target.files), &present) {
            target.set(&path, entry);
        }
    }
    Ok(committed.files)
}

fn author(args: &Args, mut author: Signature) -> Result<Signature> {
    if let Some(text) = args.value("author") {
        let given = Signature::parse(&format!("{text} 0 +0000")).filter(|given| !given.name.is_empty());
        let Some(given) = given else { fatal!("--author '{text}' is not 'Name <email>'") };
        author = Signature { date: author.date, ..given };
    }
    if let Some(text) = args.value("date") {
        author.date = Date::parse(text)?;
    }
    Ok(author)
}

fn message(repo: &Repository, args: &Args, amended: Option<&Commit>) -> Result<String> {
    let mut message = match (given_message(args)?, amended) {
        (Some(message), _) => message,
        (None, Some(commit)) => commit.message.clone(),
        (None, None) => fatal!("there is no editor here: supply the message with -m or -F"),
    };
    if message.is_empty() && !args.has("allow-empty-message") {
        note!("Aborting commit due to empty commit message.");
        return Err(Error::Exit(1));
    }
    if args.has("signoff") {
        let line = format!("Signed-off-by: {}\n", repo.committer()?.person());
        if !message.ends_with(&line) {
            message = add_trailer(message, &line);
        }
    }
    Ok(message)
}

/// Adds a line to the trailers that end a message, or as a new paragraph if there are none.
pub fn add_trailer(message: String, line: &str) -> String {
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| !key.contains(' '));
    let has_trailers = message.rsplit_once("\n\n").is_some_and(|(_, last)| last.lines().all(is_trailer));
    message + if has_trailers { "" } else { "\n" } + line
}

/// The message of `-m` or `-F`, tidied.
pub fn given_message(args: &Args) -> Result<Option<String>> {
    let text = match args.value("file") {
        Some(_) if args.has("message") => fatal!("options '-m' and '-F' cannot be used together"),
        Some(name) => String::from_utf8(disk::read_input(name)?),
        None if args.has("message") => Ok(args.values("message").join("\n\n")),
        None => return Ok(None),
    };
    let Some(text) = text.ok().filter(|text| !text.contains('\0')) else {
        unsupported!("a message that is not UTF-8 text")
    };
    Ok(Some(tidy(&text)))
}

/// Drops spaces at the ends of lines, and leaves exactly one blank line between paragraphs.
pub fn tidy(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim_ascii_end).collect();
    let paragraphs = lines.split(|line| line.is_empty()).filter(|paragraph| !paragraph.is_empty());
    paragraphs.map(|paragraph| paragraph.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

pub fn print_summary(repo: &Repository, id: ObjectId, is_first: bool, shows_date: bool) -> Result {
    let commit = repo.store.commit(id)?;
    let branch = repo.current_branch()?.unwrap_or("detached HEAD".into());
    outln!("[{branch}{} {}] {}", if is_first { " (root-commit)" } else { "" }, id.short(), commit.subject());
    if commit.author.person() != commit.committer.person() {
        outln!(" Author: {}", commit.author.person());
    }
    if shows_date {
        outln!(" Date: {}", commit.author.date.format("default")?);
    }
    if commit.parents.len() > 1 {
        return Ok(());
    }
    let options = DiffOptions::from_flags(&["--shortstat", "--summary"])?;
    let before = repo.store.files_or_empty(commit.parents.first().copied())?;
    options.print(&repo.store, &options.changes(&repo.store, &before, &repo.store.files(id)?)?)
}
