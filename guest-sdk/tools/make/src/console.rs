//! Everything that `make` itself prints.

use std::cell::RefCell;
use std::env;
use std::io::{self, Write};

use crate::error::{Error, Location};
use crate::text;

pub struct Console {
    /// How many other `make`s this one runs under.
    pub level: u32,
    /// The program's name in messages, such as `make` or `make[1]`.
    name: String,
    banner: RefCell<Banner>,
}

/// The state of the "Entering directory" line, which waits for the first output so that an idle run prints nothing.
enum Banner {
    Off,
    Pending(String),
    Printed(String),
}

impl Console {
    pub fn new() -> Self {
        let level = env::var("MAKELEVEL").ok().and_then(|level| level.parse().ok()).unwrap_or(0);
        let name = if level == 0 { "make".to_owned() } else { format!("make[{level}]") };
        Self { level, name, banner: RefCell::new(Banner::Off) }
    }

    pub fn enter_directory(&self, directory: &str) {
        if matches!(*self.banner.borrow(), Banner::Off) {
            self.banner.replace(Banner::Pending(directory.to_owned()));
        }
    }

    pub fn leave_directory(&self) {
        if let Banner::Printed(directory) = self.banner.replace(Banner::Off) {
            self.note(&format!("Leaving directory '{directory}'"));
        }
    }

    /// Prints a pending "Entering directory" line. Call this before any output, including a child's.
    pub fn start_output(&self) {
        let mut banner = self.banner.borrow_mut();
        if let Banner::Pending(directory) = &*banner {
            write_line(io::stdout(), &format!("{}: Entering directory '{directory}'", self.name));
            *banner = Banner::Printed(directory.clone());
        }
    }

    pub fn print(&self, line: &str) {
        self.start_output();
        write_line(io::stdout(), line);
    }

    /// Prints to stdout, after the program's name.
    pub fn note(&self, message: &str) {
        self.print(&format!("{}: {message}", self.name));
    }

    /// Prints to stderr, after the location or else the program's name.
    pub fn warn(&self, location: Option<&Location>, message: &str) {
        self.start_output();
        match location {
            Some(location) => write_line(io::stderr(), &format!("{location}: {message}")),
            None => write_line(io::stderr(), &format!("{}: {message}", self.name)),
        }
    }

    pub fn report(&self, error: &Error) {
        match error {
            Error::Usage(message) => self.warn(None, &format!("{message}\nhint: `make --help` lists the options")),
            Error::Fatal(location, fault) => self.warn(location.as_ref(), &format!("*** {fault}.  Stop.")),
            Error::Failed | Error::OutOfDate => {}
        }
    }
}

fn write_line(mut stream: impl Write, line: &str) {
    let mut bytes = text::encode(line);
    bytes.push(b'\n');
    if stream.write_all(&bytes).and_then(|()| stream.flush()).is_err() {
        let _ = io::stderr().write_all(b"make: write error\n");
        std::process::exit(2);
    }
}
