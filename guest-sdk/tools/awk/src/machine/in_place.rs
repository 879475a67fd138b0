//! `-i inplace`: what is printed while a file is read replaces that file.

use std::fs::{self, File};
use std::{io, path};

use guest_sdk::process::{is_executable, set_executable};

use super::Machine;
use crate::error::{Result, Stop, fatal, reason};

impl Machine<'_> {
    pub(super) fn begin_edit(&mut self, name: &str) -> Result<()> {
        let result = File::create(draft_of(name)).and_then(|file| self.streams.replace_default_output(Some(file)));
        self.input.edited = Some(name.into());
        result.map_err(|error| edit_error(name, &error))
    }

    pub(super) fn finish_edit(&mut self) -> Result<()> {
        let Some(name) = self.input.edited.clone() else { return Ok(()) };
        self.replace_with_draft(&name).map_err(|error| edit_error(&name, &error))?;
        self.input.edited = None;
        Ok(())
    }

    /// Deletes the draft after an error, so that the edited file stays as it was.
    pub(super) fn abandon_edit(&mut self) {
        if let Some(name) = self.input.edited.take() {
            let _ = fs::remove_file(draft_of(&name));
        }
    }

    fn replace_with_draft(&mut self, name: &str) -> io::Result<()> {
        self.streams.replace_default_output(None)?;
        let draft = path::absolute(draft_of(name))?;
        set_executable(&draft, is_executable(&path::absolute(name)?)?)?;
        if !self.input.backup_suffix.is_empty() {
            fs::rename(name, format!("{name}{}", self.input.backup_suffix.shown()))?;
        }
        fs::rename(draft, name)
    }
}

fn draft_of(name: &str) -> String {
    format!("{name}.awk-draft")
}

fn edit_error(name: &str, error: &io::Error) -> Stop {
    fatal(format!("cannot edit `{name}' in place: {}", reason(error)))
}
