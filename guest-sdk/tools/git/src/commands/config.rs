//! `git config`, and `git remote`, which only reads settings.

use std::collections::BTreeMap;

use super::succeed_if;
use crate::args::Args;
use crate::config::{self, Config, ConfigFile, normalize_key};
use crate::disk;
use crate::error::{Error, Result};
use crate::pattern::{self, Syntax};
use crate::repository::Repository;

const OPTIONS: &str =
    "global local f|file= l|list get get-all|all get-regexp add replace-all unset unset-all bool default=";
const ACTIONS: [&str; 7] = ["list", "get", "get-regexp", "add", "replace-all", "unset", "unset-all"];

pub fn run(overrides: &Config, words: &[String]) -> Result {
    let args = Args::parse(words, &[OPTIONS])?;
    let operands = args.all_operands();
    let mut operands: Vec<&str> = operands.iter().map(String::as_str).collect();
    let action = match (args.last_of(&ACTIONS), &operands[..]) {
        (Some(action), _) => action,
        (None, ["list" | "get" | "set" | "unset", ..]) => operands.remove(0),
        (None, [_]) => "get",
        (None, _) => "set",
    };
    let settings = || match args.last_of(&["global", "local", "file"]) {
        Some(_) => chosen_file(&args, overrides).map(|file| file.settings()),
        None => super::settings(overrides),
    };
    match (action, &operands[..]) {
        ("list", []) => settings()?.0.iter().for_each(|(key, value)| outln!("{key}={value}")),
        ("get", [key]) => return get(&args, &settings()?, &normalize_key(key)?),
        ("get-regexp", [expression]) => {
            let regex = pattern::compile(expression, Syntax::Extended, false)?;
            let found: Vec<_> = settings()?.0.into_iter().filter(|(key, _)| regex.is_match(key)).collect();
            found.iter().for_each(|(key, value)| outln!("{key} {value}"));
            return succeed_if(!found.is_empty());
        }
        ("set" | "add" | "replace-all", [key, value]) => {
            let mut file = chosen_file(&args, overrides)?;
            if action == "set" && !args.has("all") {
                count_at_most_one(&file, key)?;
            }
            file.insert(key, value, action != "add")?;
            file.save()?;
        }
        ("unset" | "unset-all", [key]) => {
            let mut file = chosen_file(&args, overrides)?;
            if action == "unset" && !args.has("all") {
                count_at_most_one(&file, key)?;
            }
            if file.settings().get(&normalize_key(key)?).is_none() {
                return Err(Error::Exit(5));
            }
            file.remove(&normalize_key(key)?);
            file.save()?;
        }
        _ => unsupported!("this number of arguments to 'git config'"),
    }
    Ok(())
}

fn get(args: &Args, settings: &Config, key: &str) -> Result {
    let mut values: Vec<&str> = settings.0.iter().filter(|(name, _)| name == key).map(|(_, value)| &**value).collect();
    if !args.has("all") {
        values = values.pop().or(args.value("default")).into_iter().collect();
    }
    for value in &values {
        match config::boolean(value) {
            _ if !args.has("bool") => outln!("{value}"),
            Some(value) => outln!("{value}"),
            None => fatal!("bad boolean config value '{value}' for '{key}'"),
        }
    }
    succeed_if(!values.is_empty())
}

fn count_at_most_one(file: &ConfigFile, key: &str) -> Result {
    let key = normalize_key(key)?;
    if file.settings().0.iter().filter(|(name, _)| *name == key).count() > 1 {
        note!("warning: {key} has multiple values");
        return Err(Error::Exit(5));
    }
    Ok(())
}

fn chosen_file(args: &Args, overrides: &Config) -> Result<ConfigFile> {
    let path = if let Some(path) = args.value("file") {
        disk::absolute(path)?
    } else if args.has("global") {
        config::global_path().ok_or_else(|| Error::Fatal("$HOME not set".into()))?
    } else {
        let Some(repo) = Repository::discover(overrides)? else { fatal!("not in a git directory") };
        repo.common_dir.join("config")
    };
    ConfigFile::open(path)
}

pub fn remote(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["v|verbose"])?;
    if let Some(action) = args.operand(0) {
        unsupported!("'git remote {action}'");
    }
    let settings = repo.config.0.iter();
    let remotes = settings.filter_map(|(key, url)| Some((key.strip_prefix("remote.")?.strip_suffix(".url")?, url)));
    for (name, url) in remotes.collect::<BTreeMap<_, _>>() {
        if args.has("verbose") { outln!("{name}\t{url} (fetch)\n{name}\t{url} (push)") } else { outln!("{name}") }
    }
    Ok(())
}
