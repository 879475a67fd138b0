//! `grep`, `sed`, `find` and `xargs`, chosen by the name that the program was started under.

mod console;
mod error;
mod find;
mod getopt;
mod glob;
mod grep;
mod regex;
mod sed;
mod system;
mod text;
mod xargs;

use std::ffi::OsString;
use std::process::ExitCode;

use console::Console;

fn main() -> ExitCode {
    start::enter_working_directory();
    let mut args = std::env::args_os().map(OsString::into_encoded_bytes);
    let path = args.next().unwrap_or_default();
    let mut args: Vec<Vec<u8>> = args.collect();
    let name = text::base_name(&path);
    match name {
        b"egrep" => args.insert(0, b"-E".into()),
        b"fgrep" => args.insert(0, b"-F".into()),
        _ => {}
    }
    type Run = fn(Vec<Vec<u8>>, &Console) -> error::Result<u8>;
    let (program, run, usual_failure): (_, Run, _) = match name {
        b"sed" => ("sed", sed::run, 1),
        b"find" => ("find", find::run, 1),
        b"xargs" => ("xargs", xargs::run, 1),
        _ => ("grep", grep::run, 2),
    };
    let console = Console::new(program);
    match run(args, &console).and_then(|code| console.flush().map(|()| code)) {
        Ok(code) => ExitCode::from(code),
        Err(error) => {
            console.warn(&error);
            ExitCode::from(error.exit_code.unwrap_or(usual_failure))
        }
    }
}
