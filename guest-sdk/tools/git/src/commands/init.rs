//! `git init`.

use std::fs;

use crate::args::Args;
use crate::config::Config;
use crate::error::Result;
use crate::{disk, refs};

const SETTINGS: &str =
    "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n";

pub fn run(overrides: &Config, words: &[String]) -> Result {
    let args = Args::parse(words, &["q|quiet b|initial-branch="])?;
    args.allow_operands(1)?;
    let config = Config::load(None, overrides)?;
    let branch = args.value("initial-branch").or(config.get("init.defaultbranch")).unwrap_or("master");
    if !refs::is_valid_name(branch) {
        fatal!("invalid initial branch name: '{branch}'");
    }
    if args.all_operands().iter().any(|folder| folder.is_empty()) {
        fatal!("cannot mkdir : No such file or directory");
    }
    let git_dir = disk::absolute(args.all_operands().concat())?.join(".git");
    let exists = git_dir.is_file() || git_dir.join("HEAD").exists();
    if !exists {
        for folder in ["info", "objects/info", "objects/pack", "refs/heads", "refs/tags"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        fs::write(git_dir.join("config"), SETTINGS)?;
        fs::write(git_dir.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
    } else if args.has("initial-branch") {
        note!("warning: re-init: ignored --initial-branch={branch}");
    }
    if !args.has("quiet") {
        let outcome = if exists { "Reinitialized existing" } else { "Initialized empty" };
        outln!("{outcome} Git repository in {}/", git_dir.display());
    }
    Ok(())
}
