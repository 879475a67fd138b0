//! Small everyday commands, chosen by the name that the program was started under.

mod column;
mod dos2unix;
mod envsubst;
mod file;
mod getopt;
mod hexdump;
mod iconv;
mod input;
mod random;
mod rev;
mod strings;
mod system;
mod terminal;
mod time;
mod tree;
mod which;
mod wrappers;
mod xxd;

use std::io::{BufWriter, StdoutLock, Write};
use std::path::Path;
use std::process::ExitCode;

use errors::Error;

type Output = BufWriter<StdoutLock<'static>>;
/// The exit code, or the error that ended a command.
type Outcome = Result<u8, Error>;

struct Utility {
    name: &'static str,
    run: fn(&mut Output) -> Outcome,
    /// The exit code after an error.
    failure: u8,
    usage: &'static str,
}

const fn utility(name: &'static str, run: fn(&mut Output) -> Outcome, failure: u8, usage: &'static str) -> Utility {
    Utility { name, run, failure, usage }
}

const UTILITIES: &[Utility] = &[
    utility("clear", terminal::clear, 1, "[-x]"),
    utility("column", column::run, 1, column::USAGE),
    utility("dos2unix", dos2unix::to_unix, 1, dos2unix::USAGE),
    utility("envsubst", envsubst::run, 1, "[-v] [SHELL-FORMAT]"),
    utility("file", file::run, 1, file::USAGE),
    utility("getconf", system::getconf, 2, "NAME [PATH]"),
    utility("getopt", getopt::run, 2, getopt::USAGE),
    utility("hd", hexdump::canonical, 1, hexdump::USAGE),
    utility("hexdump", hexdump::run, 1, hexdump::USAGE),
    utility("iconv", iconv::run, 1, iconv::USAGE),
    utility("less", terminal::less, 1, "[FILE]..."),
    utility("locale", system::locale, 1, "[-a | charmap]"),
    utility("more", terminal::more, 1, "[FILE]..."),
    utility("openssl", random::openssl, 1, "rand [-hex | -base64] [-out FILE] COUNT"),
    utility("rev", rev::run, 1, "[FILE]..."),
    utility("shasum", wrappers::shasum, 1, "[-a 1|224|256|384|512] [-bcqstw] [--tag] [FILE]..."),
    utility("strings", strings::run, 1, strings::USAGE),
    utility("sudo", wrappers::sudo, 1, "[-EHnS] [-u root] [NAME=VALUE]... COMMAND [ARGUMENT]..."),
    utility("time", time::run, 125, time::USAGE),
    utility("tree", tree::run, 1, tree::USAGE),
    utility("unix2dos", dos2unix::to_dos, 1, dos2unix::USAGE),
    utility("uuidgen", random::uuidgen, 1, "[-r] | -m|-s -n NAMESPACE -N NAME"),
    utility("which", which::run, 2, "[-a] COMMAND..."),
    utility("xxd", xxd::run, 1, xxd::USAGE),
];

fn main() -> ExitCode {
    start::enter_working_directory();
    let path = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&path).file_name().unwrap_or_default().to_string_lossy();
    let Some(utility) = UTILITIES.iter().find(|utility| utility.name == name) else {
        eprintln!("{name}: not a command of this module");
        return ExitCode::from(127);
    };
    match std::env::args_os().nth(1).unwrap_or_default().to_str() {
        Some("--help") => println!("usage: {name} {}", utility.usage),
        Some("--version") => println!("{name} (forkflush)"),
        _ => return run(utility).into(),
    }
    ExitCode::SUCCESS
}

fn run(utility: &Utility) -> u8 {
    let mut out = BufWriter::new(std::io::stdout().lock());
    let outcome = (utility.run)(&mut out);
    out.flush().map_err(Error::from).and(outcome).unwrap_or_else(|error| {
        eprintln!("{}: {error}", utility.name);
        utility.failure
    })
}
