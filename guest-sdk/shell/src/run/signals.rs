//! Running traps, and waiting while signals may come.

use std::io;

use guest_sdk::process::{self, Action, Signal};

use crate::state::{Event, SIGNAL_NAMES, Shell};
use crate::stop::{Flow, Stop, io_failure};
use crate::syntax::{Command, print_command};
use crate::sys::{self, Pid};

impl Shell {
    /// Records the command that is about to run, and runs the trap on `DEBUG`.
    pub(super) fn announce(&mut self, command: &Command) -> Flow<()> {
        self.note_command(command);
        self.run_trap(Event::Debug)
    }

    /// Records a command's line and text. Within a trap, `$BASH_COMMAND` stays the command that caused the trap.
    pub(super) fn note_command(&mut self, command: &Command) {
        self.line = command.line;
        if self.traps.running.is_empty() && self.traps.has_commands() {
            self.command_text = print_command(command);
        }
    }

    /// Runs the event's trap, unless that trap is already running. Its action leaves `$?` as it was.
    pub(super) fn run_trap(&mut self, event: Event) -> Flow<()> {
        let action = match self.traps.actions.get(&event) {
            Some(action) if !self.traps.running.contains(&event) => action.clone(),
            _ => return Ok(()),
        };
        let (status, line, pipe_statuses) = (self.status, self.line, self.pipe_statuses.clone());
        let status_before = self.traps.status_before.replace(status);
        let was_tested = std::mem::take(&mut self.is_tested);
        self.traps.running.push(event);
        if matches!(event, Event::Exit | Event::Signal(_)) {
            self.line = 1;
        }
        let result = self.run_text(&action);
        self.traps.running.retain(|running| *running != event);
        self.is_tested = was_tested;
        self.traps.status_before = status_before;
        (self.status, self.line, self.pipe_statuses) = (status, line, pipe_statuses);
        result.map(drop)
    }

    /// Runs the trap on `EXIT`, once. Returns the exit code, which the trap may change.
    pub(super) fn run_exit_trap(&mut self, status: i32) -> i32 {
        if self.traps.running.contains(&Event::Exit) || !self.traps.actions.contains_key(&Event::Exit) {
            return status;
        }
        self.status = status;
        let result = self.run_trap(Event::Exit);
        self.traps.actions.remove(&Event::Exit);
        if let Err(Stop::Exit(changed)) = result { changed } else { status }
    }

    /// Queues the signals that have arrived. A signal that has no trap of its own ends the shell.
    fn take_signals(&mut self) {
        for signal in process::take_signals().unwrap_or_default() {
            if self.traps.actions.contains_key(&Event::Signal(signal.0)) {
                self.traps.pending.push(signal.0);
                continue;
            }
            // The interrupted command's redirections must not apply to the trap on EXIT.
            self.restore_descriptors(0);
            self.run_exit_trap(self.status);
            let _ = process::set_action(signal, Action::Default).and_then(|_| process::kill(sys::own_pid(), signal));
        }
    }

    /// Runs the traps of the signals that have arrived, and returns the last of those signals.
    pub fn run_signal_traps(&mut self) -> Flow<Option<u32>> {
        if self.traps.actions.is_empty() {
            return Ok(None);
        }
        self.take_signals();
        let pending = std::mem::take(&mut self.traps.pending);
        pending.iter().try_for_each(|signal| self.run_trap(Event::Signal(*signal)))?;
        Ok(pending.last().copied())
    }

    /// Waits for a child, and returns its status. Traps on signals do not run until the child has ended.
    pub(super) fn wait_in_foreground(&mut self, child: Pid) -> Flow {
        let ended = loop {
            match self.jobs.take_ending(child).map_or_else(|| sys::wait(Some(child)), Ok) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => self.take_signals(),
                result => break result.map_err(|error| io_failure("wait", &error))?,
            }
        };
        // The sandbox itself explains a crash or a limit.
        let is_explained =
            |signal: &u32| [Signal::ABRT, Signal::KILL, Signal::PIPE, Signal(2)].contains(&Signal(*signal));
        match ended.signal.filter(|signal| !is_explained(signal)) {
            Some(signal) if Signal(signal) == Signal::TERM => sys::warn(b"Terminated\n"),
            Some(signal) => self.report(format!("{child} was ended by SIG{}", SIGNAL_NAMES[signal as usize - 1])),
            None => {}
        }
        Ok(ended.status)
    }
}
