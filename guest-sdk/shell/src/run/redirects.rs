//! Applying redirections to the shell's own descriptors, and undoing them.

use std::fs::OpenOptions;
use std::io;

use bstr::{BString, ByteSlice};

use crate::state::{Options, Shell};
use crate::stop::{Flow, failure, io_failure};
use crate::syntax::{Operator, Redirect, Redirected};
use crate::sys::{self, Fd, FileKind, STDERR, STDIN, STDOUT};

/// The lowest descriptor number that `{name}>file` may pick.
const FIRST_NAMED: Fd = 10;

/// What a redirection puts at its descriptor number.
enum Source {
    /// A descriptor that was opened for the redirection.
    New(Fd),
    Copy(Fd),
    /// A descriptor that is copied and then closed, as in `3>&1-`.
    Moved(Fd),
    Nothing,
}

impl Shell {
    /// Calls `run` with the redirections applied, and then undoes them. If a redirection fails, `run` is not called.
    pub(super) fn with_redirects(&mut self, redirects: &[Redirect], run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let kept = self.saved_descriptors.len();
        let result = redirects.iter().try_for_each(|redirect| self.redirect(redirect)).and_then(|()| run(self));
        let result = self.recover(result);
        self.restore_descriptors(kept);
        result
    }

    /// Applies redirections permanently, as `exec` does.
    pub(super) fn redirect_for_good(&mut self, redirects: &[Redirect]) -> Flow {
        let kept = self.saved_descriptors.len();
        let result = redirects.iter().try_for_each(|redirect| self.redirect(redirect));
        self.saved_descriptors.drain(kept..).filter_map(|(_, copy)| copy).for_each(sys::close);
        result.map(|()| 0)
    }

    pub(super) fn save_descriptor(&mut self, fd: Fd) {
        self.saved_descriptors.push((fd, sys::private_copy(fd).ok()));
    }

    /// Undoes all but the first `kept` changes to descriptors.
    pub(super) fn restore_descriptors(&mut self, kept: usize) {
        for (fd, copy) in self.saved_descriptors.drain(kept..).rev() {
            match copy {
                // Restoring fails only for a number that the redirection could not replace either.
                Some(copy) => drop(sys::move_to(copy, fd)),
                None => sys::close(fd),
            }
        }
    }

    fn redirect(&mut self, redirect: &Redirect) -> Flow<()> {
        let target = self.redirect_target(redirect)?;
        let is_copy = matches!(redirect.operator, Operator::CopyInput | Operator::CopyOutput);
        let is_of_stdout = matches!(redirect.from, Redirected::Default | Redirected::Number(STDOUT));
        let copied = if is_copy { copied_descriptor(&target) } else { None };
        let (source, takes_stderr_too) = match copied {
            Some(source) => (source, false),
            // `>&file` is `&>file`.
            None if redirect.operator == Operator::CopyOutput && is_of_stdout => {
                (Source::New(self.open_target(Operator::Write, &target)?), true)
            }
            None if is_copy => return Err(failure(format!("{target}: ambiguous redirect"))),
            None => {
                let is_of_both = matches!(redirect.operator, Operator::WriteBoth | Operator::AppendBoth);
                (Source::New(self.open_target(redirect.operator, &target)?), is_of_both)
            }
        };
        let fd = match &redirect.from {
            Redirected::Variable(name) => return self.redirect_named(name, source),
            Redirected::Number(number) => *number,
            Redirected::Default if redirect.operator.text().starts_with('<') => STDIN,
            Redirected::Default => STDOUT,
        };
        self.replace_descriptor(fd, source)?;
        if takes_stderr_too { self.replace_descriptor(STDERR, Source::Copy(STDOUT)) } else { Ok(()) }
    }

    /// Expands a redirection's target to a file's name, a descriptor's number, or the text of a here-document.
    fn redirect_target(&mut self, redirect: &Redirect) -> Flow<BString> {
        if let Some(text) = redirect.document.as_ref().map(|text| text.get().cloned().unwrap_or_default()) {
            return if redirect.has_quoted_delimiter() { Ok(text) } else { self.expand_document(&text) };
        }
        if redirect.operator == Operator::HereString {
            let mut text = self.expand_text(&redirect.target.parts)?;
            text.push(b'\n');
            return Ok(text);
        }
        let fields = self.expand_words(std::slice::from_ref(&redirect.target))?;
        let [field] =
            fields.try_into().map_err(|_| failure(format!("{}: ambiguous redirect", redirect.target.source)))?;
        Ok(field)
    }

    /// Opens a redirection's target, and returns a private descriptor for it.
    fn open_target(&mut self, operator: Operator, target: &BString) -> Flow<Fd> {
        let mut options = OpenOptions::new();
        match operator {
            Operator::HereDocument | Operator::IndentedHereDocument | Operator::HereString => {
                return self.pipe_with(target);
            }
            Operator::Write | Operator::WriteBoth
                if self.options.contains(Options::NOCLOBBER) && sys::kind_of(target) == Some(FileKind::File) =>
            {
                return Err(failure(format!("{target}: cannot overwrite existing file")));
            }
            Operator::Read => options.read(true),
            Operator::ReadWrite => options.read(true).write(true).create(true),
            Operator::Append | Operator::AppendBoth => options.append(true).create(true),
            _ => options.write(true).create(true).truncate(true),
        };
        let open = || -> io::Result<Fd> {
            let fd = sys::open(target, &options)?;
            let private = sys::private_copy(fd);
            sys::close(fd);
            private
        };
        open().map_err(|error| io_failure(target, &error))
    }

    fn replace_descriptor(&mut self, fd: Fd, source: Source) -> Flow<()> {
        if let Source::Copy(original) | Source::Moved(original) = source {
            check_open(original)?;
        }
        self.save_descriptor(fd);
        let result = match source {
            Source::New(new) | Source::Moved(new) => sys::move_to(new, fd),
            Source::Copy(original) => sys::copy_to(original, fd),
            Source::Nothing => {
                sys::close(fd);
                Ok(())
            }
        };
        result.map_err(|error| io_failure(fd, &error))
    }

    /// Applies a redirection such as `{name}>file`. The descriptor stays open after the command.
    fn redirect_named(&mut self, reference: &BString, source: Source) -> Flow<()> {
        let (original, stays_open) = match source {
            Source::New(fd) | Source::Moved(fd) => (fd, false),
            Source::Copy(fd) => (fd, true),
            Source::Nothing => {
                let (name, subscript) = self.parse_reference(reference)?;
                let value = self.value(name, subscript.as_ref().map(|text| text.as_slice()))?;
                let fd = value.and_then(|value| value.to_str_lossy().parse().ok());
                return fd.map(sys::close).ok_or_else(|| failure(format!("{reference}: ambiguous redirect")));
            }
        };
        let fd = sys::copy_from(original, FIRST_NAMED).map_err(|error| io_failure(original, &error))?;
        if !stays_open {
            sys::close(original);
        }
        self.set_reference(reference, fd.to_string())
    }
}

/// Parses the target of `>&` or `<&`. Returns `None` if the target is a file's name.
fn copied_descriptor(target: &[u8]) -> Option<Source> {
    let number = |digits: &[u8]| digits.to_str().ok()?.parse::<u16>().ok().map(Fd::from);
    match target {
        b"-" => Some(Source::Nothing),
        [digits @ .., b'-'] => number(digits).map(Source::Moved),
        digits => number(digits).map(Source::Copy),
    }
}

fn check_open(fd: Fd) -> Flow<()> {
    if sys::is_open(fd) { Ok(()) } else { Err(failure(format!("{fd}: Bad file descriptor"))) }
}
