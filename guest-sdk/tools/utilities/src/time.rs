//! GNU's `time`. Times are virtual, and the sandbox's work for a program counts as the program's own.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::time::{Duration, Instant};

use guest_sdk::process::{Usage, usage};
use lexopt::prelude::*;

use crate::{Outcome, Output, input, wrappers};
use errors::{Error, describe};

pub const USAGE: &str =
    "[-apqv] [-f FORMAT] [-o FILE] COMMAND [ARGUMENT]...\n  FORMAT has %e, %E, %U, %S, %P, %M, %x and %C";
const DEFAULT: &str = "%Uuser %Ssystem %Eelapsed %PCPU (%Mmaxresident)k";
const PORTABLE: &str = "real %e\nuser %U\nsys %S";
const VERBOSE: &str = "\tCommand being timed: \"%C\"\n\tUser time (seconds): %U\n\tSystem time (seconds): %S\n\
                       \tPercent of CPU this job got: %P\n\tElapsed (wall clock) time (h:mm:ss or m:ss): %E\n\
                       \tMaximum resident set size (kbytes): %M\n\tExit status: %x";

#[derive(Default)]
struct Measurement {
    command: String,
    elapsed: Duration,
    usage: Usage,
    exit_code: i32,
}

pub fn run(_: &mut Output) -> Outcome {
    let mut format = std::env::var("TIME").unwrap_or(DEFAULT.to_owned());
    let (mut file, mut append, mut quiet, mut words) = (None, false, false, Vec::new());
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('p') | Long("portability") => format = PORTABLE.to_owned(),
            Short('v') | Long("verbose") => format = VERBOSE.to_owned(),
            Short('f') | Long("format") => format = input::text_value(&mut parser)?,
            Short('o') | Long("output") => file = Some(input::text_value(&mut parser)?),
            Short('a') | Long("append") => append = true,
            Short('q') | Long("quiet") => quiet = true,
            Value(program) => {
                words.push(program);
                words.extend(parser.raw_args()?);
            }
            _ => return Err(argument.unexpected().into()),
        }
    }
    let program = words.first().ok_or_else(|| Error::message("missing program to run"))?;
    // A bad format is refused before the command runs.
    expand(&format, &Measurement::default())?;
    let mut report: Box<dyn Write> = Box::new(io::stderr());
    if let Some(name) = file {
        let opened = File::options().write(true).create(true).append(append).truncate(!append).open(&name);
        report = Box::new(opened.map_err(Error::at(name))?);
    }
    let start = Instant::now();
    let (code, signal) = match wrappers::run_command(&words) {
        Ok(status) => (status.code, status.signal),
        Err(error) => {
            eprintln!("time: cannot run {}: {}", program.display(), describe(&error));
            (if error.kind() == ErrorKind::NotFound { 127 } else { 126 }, None)
        }
    };
    let elapsed = start.elapsed();
    match signal {
        _ if quiet || format == PORTABLE || code == 0 => {}
        Some(signal) => writeln!(report, "Command terminated by signal {}", signal.0)?,
        None => writeln!(report, "Command exited with non-zero status {code}")?,
    }
    let command = words.join(" ".as_ref()).to_string_lossy().into_owned();
    let exit_code = if signal.is_some() { 0 } else { code };
    writeln!(report, "{}", expand(&format, &Measurement { command, elapsed, usage: usage()?, exit_code })?)?;
    Ok(code as u8)
}

fn expand(format: &str, measurement: &Measurement) -> Result<String, Error> {
    let (seconds, hundredths) = (measurement.elapsed.as_secs(), measurement.elapsed.subsec_millis() / 10);
    let user = measurement.usage.time_of_children;
    let (mut text, mut characters) = (String::new(), format.chars());
    while let Some(character) = characters.next() {
        if character != '%' && character != '\\' {
            text.push(character);
            continue;
        }
        text += &match (character, characters.next().unwrap_or(character)) {
            ('\\', 'n') => "\n".to_owned(),
            ('\\', 't') => "\t".to_owned(),
            ('\\', '\\') | ('%', '%') => character.to_string(),
            ('%', 'e') => format!("{seconds}.{hundredths:02}"),
            ('%', 'U') => format!("{}.{:02}", user.as_secs(), user.subsec_millis() / 10),
            ('%', 'M') => (measurement.usage.memory_of_children / 1024).to_string(),
            ('%', 'S') => "0.00".to_owned(),
            ('%', 'P') => format!("{:.0}%", 100.0 * user.div_duration_f64(measurement.elapsed).min(1.0)),
            ('%', 'E') if seconds < 3600 => format!("{}:{:02}.{hundredths:02}", seconds / 60, seconds % 60),
            ('%', 'E') => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
            ('%', 'x') => measurement.exit_code.to_string(),
            ('%', 'C') => measurement.command.clone(),
            (_, other) => {
                return Err(Error::Message(format!(
                    "{character}{other} is not supported; there are %e %E %U %S %P %M %x %C"
                )));
            }
        };
    }
    Ok(text)
}
