//! `git` for the sandbox. It writes real repositories, and refuses whatever it does not support.
//!
//! `commands` holds one module for each subcommand. They work on [`object::Files`], the flat form that a tree, the index
//! and the work tree all take, so that most of them come down to comparing two such sets.

#[macro_use]
mod error;
#[macro_use]
mod output;

mod args;
mod checkout;
mod commands;
mod config;
mod date;
mod diff;
mod disk;
mod graph;
mod history;
mod ignore;
mod index;
mod merge;
mod object;
mod patch;
mod paths;
mod pattern;
mod pretty;
mod refs;
mod repository;
mod revision;
mod scan;
mod store;

use std::env;
use std::process::ExitCode;

use config::Config;
use error::{Error, Result};

/// Environment variables that are refused, because they would point git at other files than this program uses.
const UNSUPPORTED_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

fn main() -> ExitCode {
    let result = run();
    output::flush();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Exit(code)) => code.into(),
        Err(error) => {
            eprintln!("{error}");
            error.exit_code().into()
        }
    }
}

fn run() -> Result {
    start::enter_working_directory();
    // The shell's name for the directory may lead through a symlink.
    if let Some(folder) = env::var_os("PWD") {
        env::set_current_dir(std::fs::canonicalize(folder)?)?;
    }
    if let Some(name) = UNSUPPORTED_VARIABLES.iter().find(|name| env::var_os(name).is_some()) {
        unsupported!("the variable {name}");
    }
    let Ok(words) = env::args_os().skip(1).map(|word| word.into_string()).collect::<std::result::Result<Vec<_>, _>>()
    else {
        unsupported!("an argument that is not UTF-8");
    };
    let mut words = words.into_iter();
    let mut overrides = Config::default();
    while let Some(word) = words.next() {
        let mut value = || words.next().ok_or_else(|| Error::Usage(format!("no value given for '{word}'")));
        match word.as_str() {
            "-C" => change_directory(&value()?)?,
            "-c" => {
                let setting = value()?;
                let (key, value) = setting.split_once('=').unwrap_or((&setting, "true"));
                overrides.0.push((config::normalize_key(key)?, value.into()));
            }
            "--no-pager" | "-P" | "--paginate" | "-p" | "--no-optional-locks" => {}
            "--version" | "-v" => return commands::run("version", &[], &overrides),
            "--help" | "-h" => return commands::run("help", &[], &overrides),
            _ if word.starts_with('-') => unsupported!("the option '{word}'"),
            _ => return commands::run(&word, &words.collect::<Vec<_>>(), &overrides),
        }
    }
    commands::run("help", &[], &overrides)?;
    Err(Error::Exit(1))
}

fn change_directory(folder: &str) -> Result {
    let target = disk::absolute(folder)?;
    if !target.is_dir() {
        fatal!("cannot change to '{folder}': No such file or directory");
    }
    Ok(env::set_current_dir(target)?)
}
