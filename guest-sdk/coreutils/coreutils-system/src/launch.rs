//! `nice`, `nohup` and `stdbuf`, which run a command in their own place.

use std::ffi::{OsStr, OsString};
use std::io;

use clap::{ArgMatches, Command};
use guest_sdk::process::{Action, Signal, set_action};
use support::{Args, command, operands, operands_of, option};
use uucore::clap_localization::handle_clap_result_with_exit_code;
use uucore::error::{UError, UResult, USimpleError, UUsageError, strip_errno};

/// The exit code for a failure of the launcher itself.
pub const FAILED: i32 = 125;
pub const HANGUP: Signal = Signal(1);

/// The sandbox has no priorities, so the adjustment has no effect.
pub fn nice(args: Args) -> UResult<()> {
    let mut args = Vec::from_iter(args);
    // The old form, as in `nice -10 make`.
    if let Some(number) = args.get(1).and_then(|arg| arg.to_str()?.strip_prefix('-')?.parse::<i64>().ok()) {
        args[1] = format!("--adjustment={number}").into();
    }
    let adjustment = option('n', "adjustment").value_parser(clap::value_parser!(i64));
    let matches = parse(command("nice", "Run a command. Priorities have no effect").arg(adjustment), args)?;
    if operands_of(&matches).is_empty() && !matches.contains_id("adjustment") {
        println!("0");
        return Ok(());
    }
    run(&matches)
}

/// The output is never a terminal, so there is no `nohup.out`.
pub fn nohup(args: Args) -> UResult<()> {
    let matches = parse(command("nohup", "Run a command that ignores SIGHUP"), args)?;
    set_action(HANGUP, Action::Ignore)?;
    run(&matches)
}

/// GNU's loads a library into the command, which cannot be done here.
pub fn stdbuf(args: Args) -> UResult<()> {
    let command = command("stdbuf", "Run a command. Its buffering stays as it is");
    run(&parse(command.args([option('i', "input"), option('o', "output"), option('e', "error")]), args)?)
}

/// Options end at the first operand, since the rest belong to the command that is run.
pub fn parse(command: Command, args: impl IntoIterator<Item = OsString>) -> UResult<ArgMatches> {
    handle_clap_result_with_exit_code(command.arg(operands().num_args(1..).trailing_var_arg(true)), args, FAILED)
}

fn run(matches: &ArgMatches) -> UResult<()> {
    let words = operands_of(matches);
    let program = words.first().ok_or_else(|| UUsageError::new(FAILED, "missing operand"))?;
    Err(cannot_run(program, &support::replace_process(&words)))
}

pub fn cannot_run(program: &OsStr, error: &io::Error) -> Box<dyn UError> {
    let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
    USimpleError::new(code, format!("failed to run command ‘{}’: {}", program.display(), strip_errno(error)))
}
