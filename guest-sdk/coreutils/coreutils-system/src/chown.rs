//! `chown` and `chgrp`. Root owns every file, so they change nothing, and refuse other owners.

use std::fs;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches};
use support::{Args, command, flag, operands, operands_of, option};
use uucore::clap_localization::handle_clap_result;
use uucore::display::Quotable;
use uucore::error::{FromIo, UResult, USimpleError, UUsageError, set_exit_code};

use crate::identity::is_root;

pub fn chown(args: Args) -> UResult<()> {
    run("chown", "ownership", args, |owner| {
        let (user, group) = owner.split_once(':').unwrap_or((owner, ""));
        check(user, "user", owner)?;
        check(group, "group", owner)
    })
}

pub fn chgrp(args: Args) -> UResult<()> {
    run("chgrp", "group", args, |group| check(group, "group", group))
}

fn check(name: &str, kind: &str, operand: &str) -> UResult<()> {
    if name.is_empty() || is_root(name) {
        return Ok(());
    }
    Err(USimpleError::new(1, format!("invalid {kind}: ‘{operand}’")))
}

fn run(name: &'static str, attribute: &str, args: Args, check_owner: fn(&str) -> UResult<()>) -> UResult<()> {
    let command = command(name, "Check that files exist. Root is the only user and the only group")
        .disable_help_flag(true)
        .arg(Arg::new("help").long("help").action(ArgAction::Help))
        .args([flag('R', "recursive"), flag('c', "changes"), flag('v', "verbose"), flag('f', "silent").alias("quiet")])
        .args([flag('h', "no-dereference"), flag(None, "dereference"), option(None, "reference"), option(None, "from")])
        .args([flag(None, "preserve-root"), flag(None, "no-preserve-root"), operands()])
        .args([("H", 'H'), ("L", 'L'), ("P", 'P')].map(|(id, letter)| Arg::new(id).short(letter).num_args(0)));
    let matches = handle_clap_result(command, args)?;
    let mut files = operands_of(&matches);
    let mut owner = "root".into();
    if let Some(reference) = matches.get_one::<String>("reference") {
        fs::metadata(reference).map_err_context(|| format!("failed to get attributes of {}", reference.quote()))?;
    } else if !files.is_empty() {
        owner = files.remove(0).to_string_lossy();
    }
    if files.is_empty() {
        return Err(UUsageError::new(1, "missing operand"));
    }
    check_owner(&owner)?;
    for file in files {
        match visit(Path::new(file), &matches, &|path| format!("{attribute} of {} retained as {owner}", path.quote())) {
            Ok(()) => {}
            Err(_) if matches.get_flag("silent") => set_exit_code(1),
            Err(error) => uucore::show!(error),
        }
    }
    Ok(())
}

fn visit(path: &Path, matches: &ArgMatches, describe: &dyn Fn(&Path) -> String) -> UResult<()> {
    let file = path.symlink_metadata().map_err_context(|| format!("cannot access {}", path.quote()))?;
    if matches.get_flag("verbose") {
        if matches.get_flag("recursive") && file.is_dir() {
            for entry in fs::read_dir(path)? {
                visit(&entry?.path(), matches, describe)?;
            }
        }
        println!("{}", describe(path));
    }
    Ok(())
}
