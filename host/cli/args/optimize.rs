//! The flags of `optimize` and `apply`.

use std::path::PathBuf;

use clap::Args;

use super::runs::RunOptions;
use super::{Format, ImportArgs, PackageArgs};
use crate::common::units::{Bytes, Fuel};
use crate::task::{Goal, MetricPattern};

#[derive(Args)]
#[command(
    mut_arg("from", |arg| arg.help("Start from this snapshot of the project, such as last:best [default: DIR]")),
    mut_arg("out", |arg| arg.help("A new or empty folder for a copy of the best version [default: none]")),
    after_help = "Example: forkflush optimize . --test 'pytest -q' --bench 'python bench.py' --model NAME --budget 20usd"
)]
pub(in crate::cli) struct OptimizeArgs {
    /// The project's folder; `.git` and what .gitignore names are left out, and no file in it is changed
    pub dir: PathBuf,
    /// A command line that exits with 0 if the code is right
    #[arg(long, value_name = "COMMAND", value_parser = parse_command)]
    pub test: String,
    /// The command line whose virtual time is minimised; a build at its start, as in `make && ./bench`, is not timed
    #[arg(long, value_name = "COMMAND", value_parser = parse_command)]
    pub bench: String,
    /// A command line that runs before the tests and the benchmark, and is not timed
    #[arg(long, value_name = "COMMAND", value_parser = parse_command)]
    pub build: Option<String>,
    /// Take the score from the benchmark's output: the first group of the last match, as in 'score: (\S+)'
    #[arg(long, value_name = "REGEX", requires = "goal", allow_hyphen_values = true)]
    pub metric: Option<MetricPattern>,
    /// Whether to maximise or minimise the score of --metric
    #[arg(long, ignore_case = true)]
    pub goal: Option<Goal>,
    /// Also freeze this file, folder or pattern of DIR, so that the agent cannot change it
    #[arg(long, value_name = "PATTERN")]
    pub freeze: Vec<String>,
    /// Let the agent change this file, folder or pattern, which would otherwise be frozen
    #[arg(long, value_name = "PATTERN")]
    pub unfreeze: Vec<String>,
    /// The tests' limit on virtual time [default: 5 times what they take at the start, and at least 10s]
    #[arg(long, value_name = "TIME")]
    pub test_time: Option<Fuel>,
    /// The benchmark's limit on virtual time [default: 5 times what it takes at the start, and at least 10s]
    #[arg(long, value_name = "TIME")]
    pub bench_time: Option<Fuel>,
    /// The limit on memory of each of the commands; their other limits are those of --sandbox
    #[arg(long, value_name = "SIZE", default_value = "2GiB")]
    pub memory: Bytes,
    /// At the end, commit the best version on a new git branch; your files, index and current branch stay as they are
    #[arg(long)]
    pub apply: bool,
    /// The name of the branch that --apply makes [default: forkflush-RUN]
    #[arg(long, value_name = "NAME", requires = "apply")]
    pub branch: Option<String>,
    /// Only try the commands, and show what is frozen
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub packages: PackageArgs,
    #[command(flatten)]
    pub import: ImportArgs,
    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(Args)]
pub(in crate::cli) struct ApplyArgs {
    /// A run of `optimize`: its id, a unique prefix of it, or `last`. It need not have finished
    pub run: String,
    /// The new branch's name [default: the one given to `optimize`, or forkflush-RUN]
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// The project's folder, if it has moved
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// Also commit the submission's files that the project's .gitignore names
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub format: Format,
}

fn parse_command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("give a command line, in quotes") } else { Ok(text.trim().into()) }
}
