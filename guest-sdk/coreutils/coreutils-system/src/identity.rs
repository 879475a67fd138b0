//! `id`, `whoami`, `groups` and `hostname`. Root is the only user and the only group.

use std::ffi::OsStr;

use support::{Args, command, flag, operands, operands_of};
use uucore::clap_localization::handle_clap_result;
use uucore::error::{UResult, USimpleError};

pub fn is_root(name: &str) -> bool {
    matches!(name, "root" | "0")
}

fn check_user(name: &OsStr) -> UResult<()> {
    if name.to_str().is_some_and(is_root) {
        return Ok(());
    }
    Err(USimpleError::new(1, format!("‘{}’: no such user", name.display())))
}

pub fn id(args: Args) -> UResult<()> {
    let command = command("id", "Print the user and its groups")
        .args([flag('u', "user"), flag('g', "group"), flag('G', "groups")].map(|flag| flag.group("only")))
        .args([flag('n', "name"), flag('r', "real"), flag('z', "zero")].map(|flag| flag.requires("only")))
        .args([flag('a', "all").hide(true), operands().default_value("root")]);
    let matches = handle_clap_result(command, args)?;
    let answer = if !matches.contains_id("only") {
        "uid=0(root) gid=0(root) groups=0(root)"
    } else if matches.get_flag("name") {
        "root"
    } else {
        "0"
    };
    for user in operands_of(&matches) {
        check_user(user)?;
        print!("{answer}{}", if matches.get_flag("zero") { '\0' } else { '\n' });
    }
    Ok(())
}

pub fn whoami(args: Args) -> UResult<()> {
    handle_clap_result(command("whoami", "Print the user's name"), args)?;
    println!("root");
    Ok(())
}

pub fn groups(args: Args) -> UResult<()> {
    let matches = handle_clap_result(command("groups", "Print a user's groups").arg(operands()), args)?;
    let users = operands_of(&matches);
    if users.is_empty() {
        println!("root");
    }
    for user in users {
        check_user(user)?;
        println!("root : root");
    }
    Ok(())
}

/// The name is the one that `uname -n` prints.
pub fn hostname(args: Args) -> UResult<()> {
    let command = command("hostname", "Print the machine's name");
    handle_clap_result(command.args([flag('s', "short"), flag('f', "fqdn").alias("long")]), args)?;
    println!("sandbox");
    Ok(())
}
