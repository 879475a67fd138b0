//! The command line. Only this part prints, reads the environment or chooses an exit code.

mod apply;
mod args;
mod authoring;
mod benchmark_output;
#[cfg_attr(not(feature = "cluster"), path = "no_cluster.rs")]
mod cluster;
mod compare;
mod compare_ids;
mod comparison;
mod config;
mod descent;
mod describe;
mod doctor;
pub(crate) mod embedded;
pub(crate) mod embedded_runs;
mod exec;
mod exec_task;
mod export;
mod findings;
mod git;
mod host_input;
mod import;
pub(crate) mod launchers;
mod listings;
mod log;
mod manual;
mod map;
mod mcp;
mod model_trial;
mod notify;
mod optimize;
mod optimize_result;
mod pack;
mod pages;
mod plot;
mod progress;
mod repeat;
mod replay;
mod run;
mod run_settings;
mod score;
mod score_output;
mod session;
mod show;
mod snapshots;
mod summary;
mod summary_extras;
mod table;
mod task_changes;
mod terminal;
mod upkeep;
mod write_back;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use args::{Cli, Command, RuntimeCommand};
use clap::Parser;
use session::Session;

use crate::common::{ErrorKind, Result};
use crate::sandbox::serve_compile_request;

const FAILED: u8 = 1;
const WRONG_INPUT: u8 = 2;
const EXEC_FAILED: u8 = 125;
const INTERRUPTED: u8 = 130;

/// The whole of the `forkflush` program.
#[doc(hidden)]
pub fn main() -> ExitCode {
    main_with(std::env::args_os().collect())
}

/// Runs the program with these arguments, and returns its exit code. The first argument is the program's name.
pub(crate) fn main_with(arguments: Vec<OsString>) -> ExitCode {
    let arguments = match config::with_settings(arguments) {
        Ok(arguments) => arguments,
        Err(error) => {
            terminal::report(&error);
            return ExitCode::from(WRONG_INPUT);
        }
    };
    let Cli { command, global } = Cli::parse_from(arguments);
    let is_exec = matches!(command, Command::Exec(_));
    match dispatch(command, &Session::new(global)) {
        Ok(exit_code) => exit_code,
        Err(error) => {
            terminal::report(&error);
            ExitCode::from(match error.kind() {
                ErrorKind::Interrupted => INTERRUPTED,
                // Any lower code could be the guest's own.
                _ if is_exec => EXEC_FAILED,
                ErrorKind::Invalid => WRONG_INPUT,
                _ => FAILED,
            })
        }
    }
}

/// Runs a command. The arms that `return` are the commands that can exit with a failure although they met no error.
fn dispatch(command: Command, session: &Session) -> Result<ExitCode> {
    let exit_code = |succeeded: bool| if succeeded { ExitCode::SUCCESS } else { ExitCode::from(FAILED) };
    match command {
        Command::Run(args) => return run::start(session, &args).map(exit_code),
        Command::Optimize(args) => return optimize::optimize(session, &args).map(exit_code),
        Command::Resume(args) => return run::resume(session, &args).map(exit_code),
        Command::Doctor(args) => return doctor::doctor(session, &args).map(exit_code),
        Command::Replay(args) => return replay::replay(session, &args).map(exit_code),
        Command::Score(args) => return score::score(session, &args).map(exit_code),
        Command::Check(args) => return authoring::check(session, &args).map(exit_code),
        Command::Verify(args) => return upkeep::verify(session, &args).map(exit_code),
        Command::Exec(args) => return exec::exec(session, args).map(ExitCode::from),
        Command::CompileModule => return Ok(serve_compile_request(io::stdin(), io::stdout())),
        Command::Apply(args) => apply::apply(session, &args),
        Command::Init(args) => authoring::init(&args),
        Command::Import(command) => import::import(session, &command),
        Command::Mcp(args) => mcp::serve(session, &args),
        Command::Attach { ticket } => crate::outside::relay(&ticket, io::stdin(), io::stdout()),
        Command::Agents { name } => listings::agents(name.as_deref()),
        Command::Hint(args) => run::hint(session, &args),
        Command::Compare(args) => compare::compare(session, &args),
        Command::Policies { name } => listings::policies(name.as_deref()),
        Command::Show(args) => show::show(session, &args),
        Command::View(args) => pages::view(session, &args),
        Command::Report(args) => pages::report(session, &args),
        Command::Table(args) => table::table(session, &args),
        Command::Pack(args) => pack::pack(session, &args),
        Command::Unpack(args) => pack::unpack(session, &args),
        Command::Map(args) => map::map(session, &args),
        Command::Runs(format) => listings::runs(session, format),
        Command::Tasks(format) => listings::tasks(format),
        Command::Snapshot(args) => snapshots::snapshot(session, &args),
        Command::Snapshots(format) => upkeep::snapshots(session, format),
        Command::Remove(args) => upkeep::remove(session, &args),
        Command::Gc(format) => upkeep::gc(session, format),
        Command::Completions { shell } => manual::completions(shell),
        Command::Reference => manual::reference(),
        Command::Worker(args) => cluster::worker(session, &args),
        Command::Diff(args) => snapshots::diff(session, &args),
        Command::Export(args) => export::export(session, &args),
        Command::Runtime(RuntimeCommand::List(format)) => listings::runtimes(session, format),
        Command::Runtime(RuntimeCommand::Install(args)) => listings::install(session, &args),
        Command::Runtime(RuntimeCommand::Remove { name }) => listings::remove(session, &name),
    }
    .map(|()| ExitCode::SUCCESS)
}
