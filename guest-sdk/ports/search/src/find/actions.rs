//! The actions, which do something with a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::rc::Rc;

use super::entry::Entry;
use super::exec::Exec;
use super::expression::Progress;
use super::printf::Format;
use crate::error::{Error, Result};
use crate::text::quote;

#[derive(Clone)]
pub enum Destination {
    Stdout,
    Stderr,
    File(Rc<File>),
}

pub enum Action {
    Print(Destination, Format),
    Exec(Exec),
    Delete,
    Prune,
    Quit,
}

impl Action {
    pub fn perform(&self, entry: &Entry, progress: &mut Progress) -> Result<bool> {
        match self {
            Self::Print(destination, format) => match (format.apply(entry), destination) {
                (Err(error), _) => progress.fail(Error::io(quote(entry.path), &error)),
                (Ok(text), Destination::Stdout) => progress.console.write(&text)?,
                (Ok(text), Destination::Stderr) => progress.console.write_stderr(&text),
                (Ok(text), Destination::File(file)) => {
                    (&**file).write_all(&text).map_err(|error| Error::io("write error", &error))?;
                }
            },
            Self::Exec(exec) => return exec.perform(entry, progress),
            Self::Delete => {
                if let Err(error) = delete(entry.path) {
                    progress.fail(Error::io(format!("cannot delete {}", quote(entry.path)), &error));
                    return Ok(false);
                }
            }
            Self::Prune => progress.is_pruned = true,
            Self::Quit => progress.has_quit = true,
        }
        Ok(true)
    }
}

fn delete(path: &str) -> io::Result<()> {
    if path == "." {
        Ok(())
    } else if fs::symlink_metadata(path)?.is_dir() {
        fs::remove_dir(path)
    } else {
        fs::remove_file(path)
    }
}
