//! The commands and their flags.

mod cluster;
mod optimize;
mod runs;
mod sharing;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
#[cfg(feature = "cluster")]
pub(super) use cluster::ClusterArgs;
pub(super) use cluster::{CoordinatorArgs, WorkerArgs};
pub(super) use optimize::{ApplyArgs, OptimizeArgs};
pub(super) use runs::{
    CompareArgs, DoctorArgs, HintArgs, MapArgs, ModelArgs, ReportArgs, ResumeArgs, RunArgs, RunName, RunOptions,
    SearchArgs, ShowArgs, ViewArgs, WatchArgs,
};
pub(super) use sharing::{PackArgs, TableArgs, TableFormat, UnpackArgs};

use crate::common::units::{Bytes, Fuel};
use crate::store::MAX_FILES;
use crate::task::Step;

/// The most jobs for which address space can be reserved.
const MAX_JOBS: usize = 1024;
/// The options of `exec` that a task takes the place of.
const SET_BY_TASK: [&str; 5] = ["sandbox", "module", "bare", "with", "requirements"];

/// Lets an agent work on a problem with a numeric score, in a WebAssembly sandbox whose files fork for free.
#[derive(Parser)]
#[command(name = "forkflush", version, max_term_width = 110, after_help = "To begin: forkflush run circle-packing")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Global {
    /// The folder that holds snapshots and runs
    #[arg(long, global = true, env = "FORKFLUSH_STORE", value_name = "DIR", default_value = ".forkflush")]
    pub store: PathBuf,
    /// The most cores to use, for compiling too [default: all]
    #[arg(long, global = true, value_name = "N", value_parser = parse_jobs)]
    pub jobs: Option<NonZeroUsize>,
}

// Defining the flags of every command would take a twentieth of the time of a short `exec`.
#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Search for the best solution to a task
    Run(RunArgs),
    /// Make a project's benchmark faster, or its printed score better, while its tests pass
    Optimize(Box<OptimizeArgs>),
    /// Commit the best result of an `optimize` run on a new git branch
    Apply(ApplyArgs),
    /// Continue a run that was stopped, or extend a finished run
    Resume(ResumeArgs),
    /// Check the store, the runtimes and a model before a long run, and estimate its cost
    Doctor(DoctorArgs),
    /// Give a run's agent a line of advice, which outlasts flushes
    Hint(HintArgs),
    /// Act on a run's recorded replies again, and confirm every snapshot and score
    Replay(RunName),
    /// Run policies or contexts at equal budget, and say which differences are more than noise
    Compare(CompareArgs),
    /// Show a run's result and its tree of branches, a branch's turns, or a question and its answer
    Show(ShowArgs),
    /// Serve a page that follows live runs and opens finished ones
    View(ViewArgs),
    /// Write runs to one HTML file that needs no server
    Report(ReportArgs),
    /// Print a run's submissions, turns or scores by case, as CSV or JSON lines
    Table(TableArgs),
    /// Write a run to one file, from which someone else can confirm its scores
    Pack(PackArgs),
    /// Add a packed run to the store
    Unpack(UnpackArgs),
    /// Map submissions by how alike their approaches are, and find the clusters (basins)
    Map(MapArgs),
    /// List the runs in the store
    Runs(Format),
    /// Score a solution
    Score(ScoreArgs),
    /// List the bundled tasks
    Tasks(Format),
    /// Write a small working task to edit, or copy a bundled one
    Init(InitArgs),
    /// Check a task for mistakes, and say what scoring one submission costs
    Check(CheckArgs),
    /// Convert a problem that was written for another tool into a task
    #[command(subcommand)]
    Import(ImportCommand),
    /// List the bundled search policies, or print one to copy
    Policies {
        /// The policy to print
        name: Option<String>,
    },
    /// List the bundled profiles of agent programs, or print one to copy
    Agents {
        /// The profile to print
        name: Option<String>,
    },
    /// Offer the sandbox to your own agent, as an MCP server on standard input and output
    Mcp(McpArgs),
    /// Work for a cluster: run the executions that other machines send, until stopped
    Worker(WorkerArgs),
    /// Run one command in the sandbox
    Exec(ExecArgs),
    /// Store a folder, and print its snapshot's id
    Snapshot(SnapshotArgs),
    /// List the kept snapshots: those whose ids a command or the library has handed out
    Snapshots(Format),
    /// Show what differs between two snapshots
    Diff(DiffArgs),
    /// Write a snapshot's files to a folder
    Export(ExportArgs),
    /// Read the whole store, and name whatever is damaged
    Verify(VerifyArgs),
    /// Remove runs or kept snapshots for good, and free their space
    Remove(RemoveArgs),
    /// Free space: drop cached results, and everything that no run or kept snapshot needs
    Gc(Format),
    /// List or install the programs that the sandbox offers
    #[command(subcommand)]
    Runtime(RuntimeCommand),
    /// Print a script that completes commands and flags in your shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the reference of all commands, as Markdown
    Reference,
    #[command(hide = true)]
    CompileModule,
    /// The MCP server that an agent program of a run starts
    #[command(hide = true)]
    Attach { ticket: PathBuf },
}

#[derive(Subcommand)]
pub(super) enum ImportCommand {
    /// A problem of Frontier-CS's algorithmic track, batch or interactive
    FrontierCs {
        #[command(flatten)]
        paths: ImportPaths,
        /// A C++ solution to start from [default: one that prints nothing]
        #[arg(long, value_name = "FILE")]
        start: Option<PathBuf>,
        /// Where testlib.h is [default: judge/include, beside the folder of problems]
        #[arg(long, value_name = "FILE")]
        testlib: Option<PathBuf>,
    },
    /// An OpenEvolve example: a program, an evaluator in Python, and a configuration
    Openevolve {
        #[command(flatten)]
        paths: ImportPaths,
        /// The program to evolve, within SOURCE [default: initial_program.py]
        #[arg(long, value_name = "NAME")]
        program: Option<String>,
        /// The evaluator, within SOURCE
        #[arg(long, value_name = "NAME", default_value = "evaluator.py")]
        evaluator: String,
        /// The configuration, within SOURCE [default: the config*.yaml with the shortest name]
        #[arg(long, value_name = "NAME")]
        config: Option<String>,
        /// A further file or folder for the evaluator, which keeps its place relative to SOURCE
        #[arg(long, value_name = "PATH")]
        include: Vec<PathBuf>,
        /// Add a pure-Python package to those that the example lists or imports
        #[arg(long = "with", value_name = "PACKAGE")]
        packages: Vec<String>,
        /// Set a variable for the evaluator; the agent can read it
        #[arg(long, value_name = "K=V", value_parser = parse_variable)]
        env: Vec<(String, String)>,
    },
}

#[derive(Args)]
pub(super) struct ImportPaths {
    /// The folder of one problem
    pub source: PathBuf,
    /// A new folder for the task
    pub dir: PathBuf,
    /// Write the task without first scoring its starting solution
    #[arg(long)]
    pub no_trial: bool,
}

#[derive(Args)]
pub(super) struct McpArgs {
    /// Add the tools `task` and `submit`, and start from this task's starting solution
    #[arg(long, conflicts_with_all = ["with", "requirements"])]
    pub task: Option<String>,
    /// A folder to copy in as the first snapshot; nothing is copied back [default: no files]
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// A snapshot to start from
    #[arg(long, value_name = "SNAPSHOT", conflicts_with = "dir")]
    pub from: Option<String>,
    /// The sandbox's limits for each command: `default`, `strict` or a file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    pub sandbox: String,
    /// The most virtual time that a command can ask for [default: the task's, or 10min]
    #[arg(long, value_name = "TIME")]
    pub command_time: Option<Fuel>,
    /// The seed for tool calls that give no seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Keep parallel rollouts apart: there is no current snapshot, so each call must give a snapshot's whole id
    #[arg(long)]
    pub isolate: bool,
    #[command(flatten)]
    pub packages: PackageArgs,
    #[command(flatten)]
    pub import: ImportArgs,
}

#[derive(Subcommand)]
pub(super) enum RuntimeCommand {
    /// List the runtimes, and whether each is installed
    List(Format),
    /// Install and compile a runtime now, rather than on first use, or add one from a manifest
    Install(InstallArgs),
    /// Remove a runtime that was added from a manifest, or the files of python-sci until they are next needed
    Remove {
        /// The runtime's name
        name: String,
    },
}

#[derive(Args, Clone, Copy)]
pub(super) struct Format {
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(super) struct ScoreArgs {
    /// A bundled task's name or a task's folder; TASK:key=value sets a parameter. A run's id means that run's task
    pub task: String,
    /// The solution's folder, or a snapshot [default: the task's starting solution]
    pub dir: Option<PathBuf>,
    /// Use the held-out cases in place of the scored ones
    #[arg(long)]
    pub held_out: bool,
    /// Use the sample cases in place of the scored ones
    #[arg(long, conflicts_with = "held_out")]
    pub sample: bool,
    /// The seed of the random bytes that the build, the solution and the scorer get; the cases stay the same [default:
    /// 0, as in a run]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Score the solution with this many seeds, counting from --seed or else from 1, and give the spread
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub repeat: Option<u32>,
    #[command(flatten)]
    pub import: ImportArgs,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub cluster: CoordinatorArgs,
}

#[derive(Args)]
pub(super) struct InitArgs {
    /// The folder for the new task; no existing file in it is replaced
    pub dir: PathBuf,
    /// The task to copy; TASK:key=value changes a parameter's default
    #[arg(long, value_name = "TASK")]
    pub from: Option<String>,
}

#[derive(Args)]
pub(super) struct CheckArgs {
    /// A bundled task's name or a task's folder; TASK:key=value sets a parameter
    pub task: String,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub(super) struct ExecArgs {
    /// Run as this task's scoring does, with its data, packages, limits and seeds. A run's id means that run's task
    #[arg(long, conflicts_with_all = SET_BY_TASK)]
    pub task: Option<String>,
    /// The case whose input and seed to use, as NAME or SET/NAME [default: the first scored case]
    #[arg(long, value_name = "NAME", requires = "task", conflicts_with_all = SET_BY_TASK)]
    pub case: Option<String>,
    /// The step of scoring to run, after the steps before it [default: the step whose command you give, or else `run`]
    #[arg(long, requires = "task", conflicts_with_all = SET_BY_TASK)]
    pub step: Option<Step>,
    /// A folder to copy in as the workspace [default: an empty workspace, or the task's starting solution]
    #[arg(long)]
    pub dir: Option<PathBuf>,
    /// Apply the command's changes to --dir, even if it fails; without this, nothing is copied back
    #[arg(long, requires = "dir", conflicts_with = "from")]
    pub write: bool,
    /// A snapshot to use as the workspace
    #[arg(long, value_name = "SNAPSHOT", conflicts_with = "dir")]
    pub from: Option<String>,
    /// The sandbox's limits: `default`, `strict` or a file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    pub sandbox: String,
    /// The limit on virtual time, such as 10s
    #[arg(long)]
    pub time: Option<Fuel>,
    /// The limit on memory, such as 1GiB
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<Bytes>,
    /// Set an environment variable; none of the host's variables is passed on
    #[arg(long, value_name = "K=V", value_parser = parse_variable)]
    pub env: Vec<(String, String)>,
    /// The seed of all random bytes; with --task, it has the same effect as `score --seed`
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Run this WASI module or component, with all that follows `--` as its arguments
    #[arg(long, value_name = "FILE.wasm")]
    pub module: Option<PathBuf>,
    /// Mount only the workspace, if one is given, and at `/`; set only the variables of --env
    #[arg(long, conflicts_with_all = ["with", "requirements"])]
    pub bare: bool,
    #[command(flatten)]
    pub packages: PackageArgs,
    #[command(flatten)]
    pub import: ImportArgs,
    #[command(flatten)]
    pub format: Format,
    /// A command of the sandbox and its arguments, such as `python x.py` or `sh -c '…'` [default with --task: the step's own]
    #[arg(trailing_var_arg = true, required_unless_present_any = ["module", "task"])]
    pub command: Vec<String>,
}

#[derive(Args)]
pub(super) struct PackageArgs {
    /// Add a pure-Python package and what it needs, such as `click` or 'attrs>=23'; may be repeated
    #[arg(long, value_name = "PACKAGE")]
    pub with: Vec<String>,
    /// Add the packages of a requirements file; may be repeated
    #[arg(long, value_name = "FILE")]
    pub requirements: Vec<PathBuf>,
}

#[derive(Args)]
pub(super) struct ImportArgs {
    /// Leave out files that are larger than this, and name them
    #[arg(long, value_name = "SIZE", default_value = "100MiB")]
    pub max_file_size: Bytes,
    /// Refuse a folder that has more files than this
    #[arg(long, value_name = "N", default_value_t = MAX_FILES)]
    pub max_files: u64,
}

#[derive(Args)]
pub(super) struct SnapshotArgs {
    /// The folder; `.git`, the store and what .gitignore names are left out
    pub dir: PathBuf,
    #[command(flatten)]
    pub import: ImportArgs,
}

#[derive(Args)]
pub(super) struct DiffArgs {
    /// The first snapshot: an id, a unique prefix of an id, RUN:start, RUN:best, RUN:first, or a branch such as RUN:2.1
    pub before: String,
    /// The second snapshot, named in the same way
    pub after: String,
    /// Print a patch that `git apply` takes
    #[arg(long)]
    pub patch: bool,
    /// Also put files in the patch that the starting snapshot's .gitignore names
    #[arg(long, requires = "patch")]
    pub all: bool,
}

#[derive(Args)]
pub(super) struct ExportArgs {
    /// The snapshot: an id, a unique prefix of an id, RUN:start, RUN:best, RUN:first, or a branch such as RUN:2.1
    pub snapshot: String,
    /// The folder to write to; its files that the snapshot lacks are left alone
    pub dir: PathBuf,
    /// Run the task's build, and write the files that it leaves, which are the ones that are scored
    #[arg(long)]
    pub built: bool,
    /// The task whose build --built runs [default: the task of the snapshot's run]
    #[arg(long, requires = "built")]
    pub task: Option<String>,
    /// Replace files that differ from the snapshot's
    #[arg(long)]
    pub overwrite: bool,
}

#[derive(Args)]
pub(super) struct VerifyArgs {
    /// First drop what is damaged, so that storing the same files again restores it
    #[arg(long)]
    pub repair: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub(super) struct RemoveArgs {
    /// The runs to remove: ids, unique prefixes of ids, or `last`
    #[arg(value_name = "RUN", required_unless_present_any = ["snapshot", "all_snapshots"])]
    pub runs: Vec<String>,
    /// Remove this kept snapshot, named by its id or a unique prefix
    #[arg(long, value_name = "ID")]
    pub snapshot: Vec<String>,
    /// Remove all snapshots that `snapshot`, `exec`, `mcp` or the library has kept
    #[arg(long, conflicts_with = "snapshot")]
    pub all_snapshots: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub(super) struct InstallArgs {
    /// A runtime's name, or a manifest that ends in .toml
    pub name: String,
    /// Install from this archive of the runtime's package, on a machine that cannot fetch it
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn parse_jobs(text: &str) -> Result<NonZeroUsize, String> {
    let jobs = text.parse::<NonZeroUsize>().ok().filter(|jobs| jobs.get() <= MAX_JOBS);
    jobs.ok_or_else(|| format!("give a number from 1 to {MAX_JOBS}"))
}
