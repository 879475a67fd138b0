//! The subcommands, and the table that names them.

mod add;
mod apply;
mod branch;
mod clean;
mod commit;
mod config;
mod diff;
mod grep;
mod init;
mod list;
mod log;
mod merge;
mod mv;
mod pick;
mod plumbing;
mod reset;
mod restore;
mod rev_parse;
mod rm;
mod show;
mod stash;
mod status;
mod switch;
mod tag;
mod worktree;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::repository::Repository;

#[derive(Clone, Copy)]
enum Command {
    Anywhere(fn(&Config, &[String]) -> Result),
    InRepository(fn(&Repository, &[String]) -> Result),
}

use Command::{Anywhere, InRepository};

const COMMANDS: &[(&str, Command)] = &[
    ("add", InRepository(add::run)),
    ("apply", Anywhere(apply::run)),
    ("branch", InRepository(branch::run)),
    ("cat-file", InRepository(plumbing::cat_file)),
    ("check-ignore", InRepository(list::check_ignore)),
    ("checkout", InRepository(switch::checkout)),
    ("cherry-pick", InRepository(pick::cherry_pick)),
    ("clean", InRepository(clean::run)),
    ("commit", InRepository(commit::run)),
    ("config", Anywhere(config::run)),
    ("diff", Anywhere(diff::run)),
    ("grep", InRepository(grep::run)),
    ("hash-object", Anywhere(plumbing::hash_object)),
    ("help", Anywhere(help)),
    ("init", Anywhere(init::run)),
    ("log", InRepository(log::run)),
    ("ls-files", InRepository(list::ls_files)),
    ("ls-tree", InRepository(list::ls_tree)),
    ("merge", InRepository(merge::run)),
    ("merge-base", InRepository(merge::merge_base)),
    ("mv", InRepository(mv::run)),
    ("reflog", InRepository(log::reflog)),
    ("remote", InRepository(config::remote)),
    ("reset", InRepository(reset::run)),
    ("restore", InRepository(restore::run)),
    ("rev-list", InRepository(log::rev_list)),
    ("rev-parse", InRepository(rev_parse::run)),
    ("revert", InRepository(pick::revert)),
    ("rm", InRepository(rm::run)),
    ("show", InRepository(show::run)),
    ("stash", InRepository(stash::run)),
    ("status", InRepository(status::run)),
    ("switch", InRepository(switch::switch)),
    ("symbolic-ref", InRepository(plumbing::symbolic_ref)),
    ("tag", InRepository(tag::run)),
    ("version", Anywhere(version)),
    ("worktree", InRepository(worktree::run)),
];

pub fn run(name: &str, words: &[String], overrides: &Config) -> Result {
    if let Some(command) = find(name) {
        return execute(command, words, overrides);
    }
    let settings = settings(overrides)?;
    let alias = settings.get(&format!("alias.{name}")).unwrap_or("");
    let mut expansion: Vec<String> = alias.split_whitespace().map(String::from).collect();
    let has_quotes = alias.contains(['"', '\'']);
    let command = if has_quotes { None } else { expansion.first().and_then(|name| find(name)) };
    let Some(command) = command else {
        unsupported!("the command '{name}' (see 'git help')");
    };
    expansion.extend_from_slice(words);
    execute(command, &expansion[1..], overrides)
}

fn find(name: &str) -> Option<Command> {
    COMMANDS.iter().find(|(known, _)| *known == name).map(|(_, command)| *command)
}

fn execute(command: Command, words: &[String], overrides: &Config) -> Result {
    match command {
        Anywhere(run) => run(overrides, words),
        InRepository(run) => run(&repository(overrides)?, words),
    }
}

fn repository(overrides: &Config) -> Result<Repository> {
    let Some(repo) = Repository::discover(overrides)? else {
        fatal!("not a git repository (or any of the parent directories): .git");
    };
    repo.config.check_supported()?;
    Ok(repo)
}

/// Returns the settings in force in the working directory, whether or not it is in a repository.
fn settings(overrides: &Config) -> Result<Config> {
    match Repository::discover(overrides)? {
        Some(repo) => Ok(repo.config),
        None => Config::load(None, overrides),
    }
}

/// Turns a yes-or-no answer into a command's result: exit code 0 for `true`, and 1 for `false`.
fn succeed_if(answer: bool) -> Result {
    if answer { Ok(()) } else { Err(Error::Exit(1)) }
}

fn help(_: &Config, words: &[String]) -> Result {
    if !words.is_empty() {
        unsupported!("help on a topic");
    }
    outln!("usage: git [-C <path>] [-c <name>=<value>] <command> [<args>]\n\nThis git has these commands:");
    COMMANDS.iter().for_each(|(name, _)| outln!("   {name}"));
    Ok(())
}

fn version(_: &Config, words: &[String]) -> Result {
    crate::args::Args::parse(words, &[])?;
    outln!("git version 2.47.0 (forkflush)");
    Ok(())
}
