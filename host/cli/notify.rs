//! `--notify`: runs the user's command at each new best and at the end, without holding the run up.

use std::io::{self, Seek, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::terminal;
use crate::run::RunEvent;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Delivers events to the user's command, on a thread of its own. Dropping the notifier waits until every event has
/// been delivered.
pub(super) struct Notifier(Option<(Sender<RunEvent>, JoinHandle<()>)>);

impl Notifier {
    /// Starts the thread. Without a command, the notifier does nothing.
    pub fn new(command: Option<String>) -> Self {
        let Some(command) = command else { return Self(None) };
        let (sender, events) = mpsc::channel();
        let worker = std::thread::spawn(move || deliver_all(&command, &events));
        Self(Some((sender, worker)))
    }

    pub fn observe(&self, event: &RunEvent) {
        if let (Some((sender, _)), RunEvent::NewBest { .. } | RunEvent::End { .. }) = (&self.0, event) {
            // Sending cannot fail, since the worker ends only when the notifier is dropped.
            let _ = sender.send(event.clone());
        }
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        if let Some((sender, worker)) = self.0.take() {
            drop(sender);
            let _ = worker.join();
        }
    }
}

/// Delivers events until the channel is closed.
fn deliver_all(command_line: &str, events: &Receiver<RunEvent>) {
    let mut next = events.recv().ok();
    while let Some(event) = next.take() {
        if let Err(error) = deliver(command_line, &event) {
            terminal::warn(&format!("the command of --notify failed: {error}"));
            // Skip to the latest event, or a command that hangs would cost its time limit for each one that waits.
            if error.kind() == io::ErrorKind::TimedOut {
                next = events.try_iter().last();
            }
        }
        next = next.or_else(|| events.recv().ok());
    }
}

/// Runs the command for one event.
///
/// The event reaches the command only on stdin, so nothing that an agent wrote is ever part of a command line.
fn deliver(command_line: &str, event: &RunEvent) -> io::Result<()> {
    // A file in place of a pipe, so that a command which reads nothing is no error.
    let mut input = tempfile::tempfile()?;
    writeln!(input, "{}", terminal::safe_json(serde_json::to_string(event)?))?;
    input.rewind()?;
    let (shell, option) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
    let mut command = Command::new(shell);
    // The run's own stdout is for its result.
    command.args([option, command_line]).stdin(input).stdout(io::stderr());
    // In a process group of its own, the command is spared by Ctrl-C, and a time-out can end all that it has started.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    let start = Instant::now();
    while start.elapsed() < TIME_LIMIT {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(io::Error::other(status.to_string())),
            None => std::thread::sleep(POLL_INTERVAL),
        }
    }
    #[cfg(unix)]
    let _ =
        rustix::process::kill_process_group(rustix::process::Pid::from_child(&child), rustix::process::Signal::KILL);
    child.kill().and_then(|()| child.wait())?;
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("it was stopped after {}s", TIME_LIMIT.as_secs())))
}
