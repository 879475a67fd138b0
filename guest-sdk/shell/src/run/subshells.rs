//! Subshells, substitutions, and how a shell ends.

use std::io;
use std::time::Duration;

use bstr::{BString, ByteSlice};
use guest_sdk::process::{self, Action, Signal};

use crate::state::{Event, Options, Shell};
use crate::stop::{Flow, Stop, io_failure};
use crate::syntax::{CommandKind, List, Operator, Parser, Redirect, Redirected, Word};
use crate::sys::{self, Fd, Pid, STDIN, STDOUT};

/// The highest descriptor number for a process substitution, which takes the highest free number that programs inherit.
const HIGHEST_SUBSTITUTION: Fd = 63;
/// How long jobs may go on after the last command of an execution, before the sandbox stops them.
const LAST_WAIT: Duration = Duration::from_millis(100);

pub(super) fn pipe() -> Flow<[Fd; 2]> {
    sys::pipe().map_err(|error| io_failure("cannot make a pipe", &error))
}

pub(super) fn connect(fd: Fd, number: Fd) -> Flow<()> {
    sys::move_to(fd, number).map_err(|error| io_failure(number, &error))
}

impl Shell {
    /// Runs `work` in a new process.
    pub(super) fn fork(&mut self, work: impl FnMut(&mut Self) -> Flow) -> Flow<Pid> {
        self.fork_as(false, work)
    }

    /// Like `fork`. `is_job` says that the child is the first process of a job.
    pub(super) fn fork_as(&mut self, is_job: bool, mut work: impl FnMut(&mut Self) -> Flow) -> Flow<Pid> {
        // A child cannot ask how its parent's jobs have ended, and `$(jobs -r)` must know.
        if !self.jobs.list.is_empty() && !self.jobs.is_inherited {
            self.jobs.collect();
        }
        let forked = sys::fork(is_job, &mut || {
            self.enter_subshell();
            let ending = work(self);
            self.finish(ending)
        });
        forked.map_err(|error| self.escalate(io_failure("fork", &error)))
    }

    fn enter_subshell(&mut self) {
        self.subshell_depth += 1;
        self.loop_depth = 0;
        self.forget_random_seed();
        // A child never undoes its parent's redirections, and these copies would keep pipes open.
        self.saved_descriptors.iter_mut().filter_map(|(_, copy)| copy.take()).for_each(sys::close);
        self.jobs.is_inherited = true;
        self.jobs.filters.clear();
        if !self.traps.actions.is_empty() {
            self.traps.inherited = self.traps.actions.clone();
            self.hide_traps(false);
            self.traps.actions.retain(|event, action| action.is_empty() || *event > Event::Signal(u32::MAX));
        }
        self.traps.running.clear();
        self.traps.status_before = None;
    }

    /// Runs the trap on `EXIT`, saves the session and lets children finish. Returns the shell's exit code.
    pub fn finish(&mut self, ending: Flow) -> i32 {
        let status = match self.recover(ending) {
            Ok(status) | Err(Stop::Exit(status) | Stop::Return(status)) => status,
            Err(_) => 1,
        };
        let status = self.run_exit_trap(status);
        self.save_session();
        let has_children = !self.jobs.filters.is_empty() || (self.jobs.last_pid.is_some() && !self.jobs.is_inherited);
        if has_children && (self.jobs.list.is_empty() || sys::own_pid() == sys::FIRST_PID) {
            self.let_children_finish();
        }
        status & 0xff
    }

    /// Waits a while for the children. On Linux they outlive their shell, but here they end with the execution.
    fn let_children_finish(&mut self) {
        // Close the descriptors, since a filter, as in `exec > >(tee log)`, waits for the end of its input.
        (0..=HIGHEST_SUBSTITUTION).for_each(sys::close);
        self.jobs.collect();
        if self.jobs.list.iter().all(|job| self.jobs.is_done(job)) {
            for filter in std::mem::take(&mut self.jobs.filters) {
                let _ = sys::wait(Some(filter));
            }
        }
        if sys::own_pid() == sys::FIRST_PID && process::set_action(Signal::ALRM, Action::Catch).is_ok() {
            let _ = process::alarm(LAST_WAIT, None);
            while sys::wait(None).is_ok() {}
        }
    }

    pub(super) fn run_subshell(&mut self, body: &List, is_last: bool) -> Flow {
        if is_last && self.subshell_depth > 0 && self.may_be_replaced() {
            return self.run_list(body, true);
        }
        let child = self.fork(|shell| shell.run_list(body, true))?;
        self.wait_in_foreground(child)
    }

    /// Runs the commands of a `$(…)`, and returns their output.
    pub fn substitute_commands(&mut self, list: &List) -> Flow<BString> {
        match file_to_read(list) {
            Some(word) => self.substitute_file(word),
            None => self.capture(|shell| shell.run_list(list, true)),
        }
    }

    /// Runs the text of a command substitution in backquotes, and returns its output.
    pub fn substitute_text(&mut self, text: &BString) -> Flow<BString> {
        let mut parser = Parser::new(text.clone(), self.line);
        match parser.next_line() {
            Ok(Some(list)) if parser.is_finished() && file_to_read(&list).is_some() => self.substitute_commands(&list),
            _ => self.capture(|shell| shell.run_lines(Parser::new(text.clone(), shell.line), true)),
        }
    }

    fn substitute_file(&mut self, word: &Word) -> Flow<BString> {
        let path = BString::from(bstr::join(" ", self.expand_words(std::slice::from_ref(word))?));
        let content =
            sys::read_file(&path).inspect_err(|error| self.report(format!("{path}: {}", sys::describe(error))));
        let status = content.is_err().into();
        Ok(self.substituted(content.unwrap_or_default(), status))
    }

    fn capture(&mut self, mut work: impl FnMut(&mut Self) -> Flow) -> Flow<BString> {
        let [reader, writer] = pipe()?;
        let child = self.fork(|shell| {
            sys::close(reader);
            connect(writer, STDOUT)?;
            if !shell.options.intersects(Options::INHERIT_ERREXIT | Options::POSIX) {
                shell.options.remove(Options::ERREXIT);
            }
            shell.trace_depth += 1;
            work(shell)
        });
        sys::close(writer);
        let output = sys::read_to_end(reader);
        sys::close(reader);
        let status = self.wait_in_foreground(child?)?;
        Ok(self.substituted(output.map_err(|error| io_failure("command substitution", &error))?, status))
    }

    fn substituted(&mut self, mut output: Vec<u8>, status: i32) -> BString {
        self.status = status;
        self.substitution_status = Some(status);
        if output.contains(&0) {
            self.report("warning: command substitution: ignored null byte in input");
            output.retain(|byte| *byte != 0);
        }
        output.truncate(output.rfind_not_byteset(b"\n").map_or(0, |last| last + 1));
        output.into()
    }

    /// Starts a `<(…)` or `>(…)`, and returns the path that the command is to open.
    pub fn substitute_process(&mut self, body: &List, is_read: bool) -> Flow<BString> {
        let [reader, writer] = pipe()?;
        let (own, childs, childs_number) = if is_read { (reader, writer, STDOUT) } else { (writer, reader, STDIN) };
        self.jobs.collect();
        let child = self.fork(|shell| {
            sys::close(own);
            connect(childs, childs_number)?;
            shell.run_list(body, true)
        });
        sys::close(childs);
        let number = self.pass_to_programs(own)?;
        self.substitution_descriptors.push(number);
        let child = child?;
        self.jobs.last_pid = Some(child);
        self.jobs.filters.extend((!is_read).then_some(child));
        Ok(format!("/dev/fd/{number}").into())
    }

    /// Gives a private descriptor a number that programs inherit.
    pub(super) fn pass_to_programs(&self, fd: Fd) -> Flow<Fd> {
        let number = (10..=HIGHEST_SUBSTITUTION).rfind(|number| !sys::is_open(*number));
        let number = number.ok_or_else(|| io_failure("pipe", &io::Error::from_raw_os_error(libc::EMFILE)))?;
        connect(fd, number).map(|()| number)
    }

    /// Returns a private descriptor from which the text can be read.
    pub(super) fn pipe_with(&mut self, text: &[u8]) -> Flow<Fd> {
        let [reader, writer] = pipe()?;
        let write = || sys::write_all(writer, text).map(|()| 0).map_err(|error| io_failure("here-document", &error));
        let written = if text.len() <= sys::PIPE_CAPACITY {
            write()
        } else {
            self.jobs.collect();
            self.fork(|_| {
                (0..=HIGHEST_SUBSTITUTION).chain([reader]).for_each(sys::close);
                write()
            })
        };
        sys::close(writer);
        written.map(|_| reader)
    }
}

/// Returns the word that names the file, if the list is just `< file`.
fn file_to_read(list: &List) -> Option<&Word> {
    let [and_or] = &list[..] else { return None };
    let ([command], []) = (&and_or.first.commands[..], &and_or.rest[..]) else { return None };
    match (&command.kind, &command.redirects[..]) {
        (
            CommandKind::Simple(simple),
            [Redirect { from: Redirected::Default, operator: Operator::Read, target, .. }],
        ) => (simple.arguments.is_empty() && simple.assignments.is_empty()).then_some(target),
        _ => None,
    }
}
