//! `forkflush.toml`: settings for runs. Each key is turned into a flag, unless the user has typed that flag.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use clap::error::ErrorKind as ClapError;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory};

use super::args::Cli;
use super::terminal;
use crate::common::{Error, Result, settings, text};

const DEFAULT_FILE: &str = "forkflush.toml";
const COMMANDS: [&str; 4] = ["run", "optimize", "resume", "doctor"];
/// The keys that run a command or say where an API key goes. Every key that starts with `cluster` counts too.
const KEYS_NEEDING_TRUST: [&str; 5] = ["notify", "agent", "allow-host-tools", "base-url", "objects"];
/// The keys that name a place to write to.
const PATH_KEYS: [&str; 2] = ["out", "log"];
/// What `resume` takes from a file. The other keys describe a new run, and must not alter one that is under way.
const KEYS_FOR_RESUMING: [&str; 8] =
    ["notify", "log", "json", "jobs", "max-requests", "request-timeout", "idle-timeout", "objects"];

/// A file of settings that applies to this command.
struct Config {
    path: PathBuf,
    /// Whether the user named the file. A file that was merely found may have come with someone else's repository.
    is_trusted: bool,
}

/// Returns the program's arguments, with the flags that a file of settings adds.
pub(super) fn with_settings(mut arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    // Other commands, such as `exec`, must not pay for a second parse.
    if !arguments.iter().any(|argument| COMMANDS.iter().any(|command| argument == command)) {
        return Ok(arguments);
    }
    let mut cli = Cli::command().ignore_errors(true);
    let Ok(matches) = cli.try_get_matches_from_mut(&arguments) else { return Ok(arguments) };
    let Some((name, given)) = matches.subcommand().filter(|(name, _)| COMMANDS.contains(name)) else {
        return Ok(arguments);
    };
    let config = match given.get_one::<PathBuf>("config") {
        Some(path) => Config { path: path.clone(), is_trusted: true },
        None if Path::new(DEFAULT_FILE).exists() => Config { path: DEFAULT_FILE.into(), is_trusted: false },
        None => return Ok(arguments),
    };
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    arguments.splice(end..end, config.flags_for(name, given)?.into_iter().map(OsString::from));
    Ok(arguments)
}

impl Config {
    /// Returns the flags that this file adds to a command, for which the user has typed the flags `given`.
    fn flags_for(&self, command_name: &str, given: &ArgMatches) -> Result<Vec<String>> {
        let name = self.path.display().to_string();
        let table: toml::Table = settings::parse(&name, &settings::read(&self.path)?)?;
        let mut cli = Cli::command();
        cli.build();
        let run = cli.find_subcommand("run").expect("the command exists");
        let command = cli.find_subcommand(command_name).expect("the command exists");
        let mut flags = Vec::new();
        let mut seen = Vec::new();
        let mut used = Vec::new();
        for (typed_key, value) in &table {
            let key = settings::normalise_keyword(typed_key.trim_start_matches('-'));
            let in_file = |error: Error| error.about(&name);
            let key_flags = flags_of(run, &key, value).map_err(in_file)?;
            if seen.contains(&key) {
                return Err(in_file(Error::invalid(format!("`{key}` is given twice"))));
            }
            seen.push(key.clone());
            let Some(option) = option_named(command, &key) else { continue };
            let is_overridden = given.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
            let applies = command_name != "resume" || KEYS_FOR_RESUMING.contains(&&*key) || key.starts_with("cluster");
            if applies && !is_overridden && !key_flags.is_empty() {
                self.check_trust(&key, value).map_err(in_file)?;
                flags.extend(key_flags);
                used.push(key);
            }
        }
        if !used.is_empty() {
            terminal::note(&format!("settings from {name}: {}", used.join(", ")));
        }
        Ok(flags)
    }

    /// Refuses a key that could do harm, unless the user has named the file.
    fn check_trust(&self, key: &str, value: &toml::Value) -> Result<()> {
        if self.is_trusted {
            return Ok(());
        }
        let problem = if KEYS_NEEDING_TRUST.contains(&key) || key.starts_with("cluster") {
            "can run a command or receive a key"
        } else if PATH_KEYS.contains(&key) && !is_harmless_path(key, Path::new(value.as_str().unwrap_or_default())) {
            "could write outside this folder, or to a file that is no log"
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("`{key}` {problem}, so it is taken only from a file that --config names"))
            .with_hint(format!("if you trust the file, add --config {DEFAULT_FILE}")))
    }
}

/// Whether a path stays below this folder, and away from what other programs act on, such as `.git`.
fn is_harmless_path(key: &str, path: &Path) -> bool {
    let is_plain = |part: Component<'_>| match part {
        Component::Normal(name) => !name.as_encoded_bytes().starts_with(b"."),
        other => other == Component::CurDir,
    };
    let is_log = path.extension().is_some_and(|ending| ending == "log" || ending == "txt");
    path.components().all(is_plain) && !path.ancestors().any(Path::is_symlink) && (key != "log" || is_log)
}

fn option_named<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|option| option.get_long() == Some(key))
}

/// Returns the flags that a key and its value stand for. Fails unless the command `run` accepts them.
pub(super) fn flags_of(run: &Command, key: &str, value: &toml::Value) -> Result<Vec<String>> {
    if key == "store" {
        return Err(Error::invalid("`store` cannot be set here, since other commands would not find the run")
            .with_hint("set the variable FORKFLUSH_STORE"));
    }
    let keys = run.get_arguments().filter_map(Arg::get_long).filter(|key| !["config", "help", "store"].contains(key));
    let keys = Vec::from_iter(keys);
    let option = match option_named(run, key) {
        Some(option) if keys.contains(&key) => option,
        _ => return Err(unknown_key(key, value, keys)),
    };
    if !option.get_action().takes_values() {
        let is_on = value.as_bool().or_else(|| value.as_str()?.trim().to_lowercase().parse().ok());
        let is_on = is_on.ok_or_else(|| Error::invalid(format!("`{key}` must be true or false")))?;
        return Ok(if is_on { vec![format!("--{key}")] } else { Vec::new() });
    }
    let values = match value {
        toml::Value::Array(values) if matches!(option.get_action(), clap::ArgAction::Append) => values.as_slice(),
        one => std::slice::from_ref(one),
    };
    values.iter().map(|value| flag_of(run, key, value)).collect()
}

fn unknown_key(key: &str, value: &toml::Value, known: Vec<&str>) -> Error {
    let hint = match settings::nearest(key, known) {
        Some(word) if !value.is_table() => format!("did you mean `{word}`?"),
        _ => "the keys are the long options of `forkflush run --help`, with no [section] above them".into(),
    };
    Error::invalid(format!("unknown key `{}`", text::one_line(key, 60))).with_hint(hint)
}

fn flag_of(run: &Command, key: &str, value: &toml::Value) -> Result<String> {
    let text = match value {
        toml::Value::String(text) => text.trim().to_owned(),
        toml::Value::Integer(_) | toml::Value::Float(_) => value.to_string(),
        toml::Value::Boolean(_) if key == "audit" => value.to_string(),
        _ => return Err(Error::invalid(format!("`{key}` takes one text or number"))),
    };
    let flag = format!("--{key}={text}");
    // The value is checked here, so that the error can name the file.
    match run.clone().try_get_matches_from(["run", "task", &flag]) {
        Err(error) if matches!(error.kind(), ClapError::InvalidValue | ClapError::ValueValidation) => {
            Err(parse_error(&error))
        }
        _ => Ok(flag),
    }
}

/// Converts an error of clap's, without its lines on usage.
pub(super) fn parse_error(error: &clap::Error) -> Error {
    let rendered = error.render().to_string();
    let message = rendered.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    Error::invalid(text::one_line(message, 400))
}
