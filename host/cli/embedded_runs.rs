//! The options of `run` and `resume`, for a caller that gives them as a table and has no terminal.

use clap::{CommandFactory, Parser};

use super::args::{Cli, Command};
pub(crate) use super::run::send_hint;
pub(crate) use super::score_output::to_json as report_json;
use super::session::Session;
pub(crate) use super::session::given_secret;
use super::{config, run, run_settings};
use crate::common::{Error, Result, settings, text};
use crate::executor::Executor;
use crate::model::ModelOptions;
use crate::run::{Output, RunBuilder};

/// The options that a table may not have, because they are about the terminal or the whole process.
const ONLY_FOR_THE_COMMAND: [&str; 6] = ["notify", "log", "json", "config", "store", "help"];

/// Returns a builder with the options of `command`, which is `run` or `resume`. The table's keys are that command's
/// long options.
pub(crate) fn builder<'a>(executor: &Executor, command: &str, options: &toml::Table) -> Result<RunBuilder<'a>> {
    let store = executor.store();
    let Cli { command, global } = parse(command, options)?;
    let has_own_jobs = global.jobs.is_some();
    let session = Session::new(global);
    let (settings, cluster) = match &command {
        Command::Run(args) => {
            let mut settings = run::new_settings(&args.options, Output::Nowhere)?;
            // The start may be the files of a sandbox, which are not written yet.
            store.flush()?;
            run::choose_start(store, args.options.from.as_deref(), &mut settings)?;
            (settings, &args.options.search.cluster)
        }
        Command::Resume(args) => (run::resumed_settings(args)?, &args.cluster),
        _ => return Err(Error::invalid("only `run` and `resume` make a run")),
    };
    let mut builder = run_settings::builder(&session, store, settings, Some(cluster))?;
    if !has_own_jobs {
        // The caller's executor already has the compiled code that this process has loaded.
        builder.executor = executor.clone();
    }
    Ok(builder)
}

/// What these options of `run` say about a model.
pub(crate) fn model_options(options: &toml::Table) -> Result<ModelOptions> {
    match parse("run", options)?.command {
        Command::Run(args) => Ok(run_settings::of_model(&args.options.search.model)?.models),
        _ => unreachable!("the command is `run`"),
    }
}

fn parse(command: &str, options: &toml::Table) -> Result<Cli> {
    // The task or the run is named to the builder, later.
    let mut arguments = vec!["forkflush".to_owned(), command.to_owned(), "unused".to_owned()];
    arguments.extend(flags(command, options)?);
    Cli::try_parse_from(arguments).map_err(|error| config::parse_error(&error))
}

fn is_option_of_run(cli: &clap::Command, key: &str) -> bool {
    cli.find_subcommand("run").is_some_and(|run| run.get_arguments().any(|option| option.get_long() == Some(key)))
}

fn flags(command_name: &str, options: &toml::Table) -> Result<Vec<String>> {
    let mut cli = Cli::command();
    cli.build();
    let command = cli.find_subcommand(command_name).expect("the command exists");
    let mut known = Vec::from_iter(command.get_arguments().filter_map(clap::Arg::get_long));
    known.retain(|key| !ONLY_FOR_THE_COMMAND.contains(key));
    let mut flags = Vec::new();
    for (name, value) in options {
        let key = name.replace('_', "-");
        if !known.contains(&key.as_str()) {
            let hint = match settings::nearest(&key, known.iter().copied()) {
                _ if ONLY_FOR_THE_COMMAND.contains(&key.as_str()) => "only the command has it; see `on_event`".into(),
                _ if is_option_of_run(&cli, &key) => "a run keeps what it was started with, so start a new one".into(),
                Some(nearest) => format!("did you mean `{}`?", nearest.replace('-', "_")),
                None => format!("the options are the long ones of `forkflush {command_name} --help`"),
            };
            let unknown = format!("`{command_name}` has no option `{}`", text::one_line(name, 60));
            return Err(Error::invalid(unknown).with_hint(hint));
        }
        flags.extend(config::flags_of(command, &key, value)?);
    }
    Ok(flags)
}
