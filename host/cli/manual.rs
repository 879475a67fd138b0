//! `completions` and `reference`, both made from the definitions of the commands.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use clap_complete::Shell;

use super::args::Cli;
use super::terminal;
use crate::common::Result;

pub(super) fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut visible_commands(), "forkflush", &mut script);
    terminal::print_verbatim(&script)
}

/// Returns the commands without the hidden ones, which the completion scripts would otherwise offer.
fn visible_commands() -> Command {
    let all = Cli::command();
    let visible = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    Command::new("forkflush").version(env!("CARGO_PKG_VERSION")).args(all.get_arguments().cloned()).subcommands(visible)
}

pub(super) fn reference() -> Result<()> {
    let mut all = visible_commands().disable_help_subcommand(true);
    all.build();
    let mut page = String::from("# Commands\n\n`forkflush reference` prints this page. Every command takes:\n");
    describe_arguments(&mut page, all.get_arguments().filter(|argument| argument.is_global_set()));
    all.get_subcommands().for_each(|command| describe(&mut page, command.clone()));
    terminal::print(page.trim_end())
}

fn describe(page: &mut String, mut command: Command) {
    if command.has_subcommands() {
        return command.get_subcommands().for_each(|command| describe(page, command.clone()));
    }
    let usage = command.render_usage().to_string().replace("Usage: ", "");
    let name = command.get_bin_name().unwrap_or_default().trim_start_matches("forkflush ");
    let _ = writeln!(page, "\n## {name}\n\n{}.\n\n`{usage}`", command.get_about().unwrap_or_default());
    describe_arguments(
        page,
        command.get_arguments().filter(|argument| !argument.is_global_set() && argument.get_id() != "help"),
    );
}

fn describe_arguments<'a>(page: &mut String, arguments: impl Iterator<Item = &'a Arg>) {
    let rows = String::from_iter(arguments.map(table_row));
    if !rows.is_empty() {
        let _ = write!(page, "\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
}

fn table_row(argument: &Arg) -> String {
    let mut meaning = argument.get_help().unwrap_or_default().to_string();
    if argument.get_action().takes_values() {
        let values = Vec::from_iter(argument.get_possible_values().iter().map(|value| value.get_name().to_owned()));
        if !values.is_empty() {
            meaning += &format!(" [one of: {}]", values.join(", "));
        }
        if let Some(default) = argument.get_default_values().first() {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    if let Some(variable) = argument.get_env() {
        meaning += &format!(" [variable: {}]", variable.display());
    }
    format!("| `{}` | {} |\n", argument.to_string().replace('|', "\\|"), meaning.replace('|', "\\|"))
}
