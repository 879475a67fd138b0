//! Measures the product beside the tool that does the same job, in one run: `cargo bench --bench peers [-- GROUP…]`.
//!
//! It needs Linux, git, bash, bubblewrap, g++, npm, micromamba, and python3 with pip.

mod branching;
mod building;
#[cfg(feature = "cluster")]
mod cluster;
mod cpp;
mod first_use;
mod installed;
mod ledger;
mod load;
mod measure;
mod place;
mod python;
mod sandboxes;
mod scale;
mod starting;
mod strategies;
mod turns;

use std::process::{Command, ExitCode};

use place::Place;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Group = fn(&Place) -> Result<()>;

const GROUPS: [(&str, Group); 11] = [
    ("fork", branching::fork),
    ("branches", branching::live_branches),
    ("import", branching::import),
    ("start", starting::warm),
    ("process", starting::whole_processes),
    ("python", python::interpreters),
    ("numeric", python::numeric),
    ("cpp", cpp::all),
    ("turns", turns::all),
    ("load", load::all),
    ("ledger", ledger::all),
];
/// The groups that run only when they are named, because they take long, or need servers or an earlier version.
const OTHER_GROUPS: &[(&str, Group)] = &[
    ("first-use", first_use::all),
    ("first-python", first_use::python),
    ("build", building::release),
    ("sandboxes", sandboxes::all),
    ("shinka", turns::against_shinka),
    ("large-file", scale::large_file),
    ("many-files", scale::many_files),
    ("many-turns", scale::many_turns),
    ("strategies", strategies::all),
    #[cfg(feature = "cluster")]
    ("cluster", cluster::all),
];
const COMPILE: &str = "--compile";
const ALONE: &str = "--alone";

fn main() -> Result<ExitCode> {
    let args = Vec::from_iter(std::env::args().skip(1).filter(|arg| arg != "--bench"));
    let group = |name: &str| {
        let all = GROUPS.iter().chain(OTHER_GROUPS).copied();
        let found = all.clone().find(|(known, _)| *known == name);
        found.ok_or_else(|| {
            format!("there is no group {name}; there are {}", Vec::from_iter(all.map(|(known, _)| known)).join(", "))
        })
    };
    match &args[..] {
        [flag] if flag == COMPILE => return Ok(forkflush::serve_compile_request(std::io::stdin(), std::io::stdout())),
        [flag, name] if flag == ALONE => return group(name)?.1(&Place::new()?).map(|()| ExitCode::SUCCESS),
        _ => {}
    }
    let named = args.iter().map(|name| Ok(group(name)?)).collect::<Result<Vec<_>>>()?;
    let mut code = ExitCode::SUCCESS;
    measure::heading();
    for (name, _) in if named.is_empty() { &GROUPS[..] } else { &named } {
        // Each group runs in a process of its own, so that no group finds memory that another has freed.
        if !Command::new(std::env::current_exe()?).args([ALONE, name]).status()?.success() {
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
