//! `tar`, with GNU's options and messages.

mod create;
mod extract;
mod member;
mod options;
mod overrides;
mod pattern;
mod read;
mod report;
mod storage;
mod transform;

use errors::Error;
use options::{Action, Options};
use report::Report;

const DIFFERENT: u8 = 1;
const FAILURE: u8 = 2;
const BAD_OPTION: u8 = 64;

pub fn main() -> u8 {
    let options = match Options::parse() {
        Ok(options) => options,
        Err(error) => return refuse(&error),
    };
    if let Some(text) = options.about {
        println!("{text}");
        return 0;
    }
    let action = match check(&options) {
        Ok(action) => action,
        Err(message) => return refuse(&Error::message(message)),
    };
    let stdout_is_taken = if action == Action::Create { options.archive.is_none() } else { options.to_stdout };
    let mut report = Report::new(&options, stdout_is_taken);
    let archive = options.archive.as_deref().unwrap_or_default();
    let result = match action {
        Action::Create => create::create(&options, &mut report),
        Action::Append | Action::Update => create::append(&options, &mut report, archive),
        Action::List => read::list(&options, &mut report),
        Action::Extract => extract::extract(&options, &mut report),
        Action::Compare => read::compare(&options, &mut report),
        Action::Delete => read::delete(&options, &mut report, archive),
    };
    match result {
        Err(Error::Message(message)) if message == read::NOT_AN_ARCHIVE => report.error(message),
        Err(error) => {
            eprintln!("tar: {error}\ntar: Error is not recoverable: exiting now");
            return FAILURE;
        }
        Ok(()) => {}
    }
    if report.has_errors {
        eprintln!("tar: Exiting with failure status due to previous errors");
        return FAILURE;
    }
    if report.has_differences { DIFFERENT } else { 0 }
}

fn check(options: &Options) -> Result<Action, &'static str> {
    let action =
        options.action.ok_or("You must specify one of the '-Acdtrux', '--delete' or '--test-label' options")?;
    let changes_archive = matches!(action, Action::Append | Action::Update | Action::Delete);
    if action == Action::Create && options.operands.is_empty() && !options.has_name_list {
        return Err("Cowardly refusing to create an empty archive");
    }
    if changes_archive && options.archive.is_none() {
        return Err("Options '-Aru' and '--delete' are incompatible with '-f -'");
    }
    if changes_archive && (options.format.is_some() || options.compressor.is_some()) {
        return Err("Cannot update compressed archives");
    }
    if options.totals && !matches!(action, Action::Create | Action::Append | Action::Update) {
        return Err("option '--totals' is supported only for writing");
    }
    Ok(action)
}

fn refuse(error: &Error) -> u8 {
    eprintln!("tar: {error}\nTry 'tar --help' or 'tar --usage' for more information.");
    if matches!(error, Error::UnsupportedOption(_) | Error::Arguments(_)) { BAD_OPTION } else { FAILURE }
}
