//! Commands that run side by side: pipelines, jobs and coprocesses.

use std::fs::OpenOptions;

use guest_sdk::process::{Action, Signal, set_action};

use super::subshells::{connect, pipe};
use crate::state::{Options, Shell};
use crate::stop::{Flow, io_failure};
use crate::syntax::{AndOr, Command, CommandKind, print_and_or, print_command};
use crate::sys::{self, Fd, Pid, STDIN, STDOUT};

/// The signals INT and QUIT, which are meant for the foreground.
const KEYBOARD_SIGNALS: [Signal; 2] = [Signal(2), Signal(3)];

impl Shell {
    /// Runs a pipeline of several commands, and waits for all of them.
    pub(super) fn run_piped(&mut self, commands: &[Command]) -> Flow {
        let Some((last, earlier)) = commands.split_last() else { return Ok(0) };
        for command in commands.iter().filter(|command| matches!(command.kind, CommandKind::Simple(_))) {
            self.announce(command)?;
        }
        let (pids, last_status) = if self.options.contains(Options::LASTPIPE) {
            let (pids, input) = self.start_stages(earlier, true, false)?;
            let kept = self.saved_descriptors.len();
            self.save_descriptor(STDIN);
            let result = input.map_or(Ok(()), |input| connect(input, STDIN));
            let result = result.and_then(|()| self.run_command(last, false));
            self.restore_descriptors(kept);
            (pids, Some(result?))
        } else {
            (self.start_stages(commands, false, false)?.0, None)
        };
        let mut statuses = pids.into_iter().map(|pid| self.wait_in_foreground(pid)).collect::<Flow<Vec<_>>>()?;
        statuses.extend(last_status);
        let status = self.pipeline_status(&statuses);
        self.pipe_statuses = statuses;
        self.line = last.line;
        self.check_status(status).map(|()| status)
    }

    /// Starts a process for each command. With `pipes_last`, also returns the pipe that the last command writes to.
    fn start_stages(
        &mut self,
        commands: &[Command],
        pipes_last: bool,
        in_background: bool,
    ) -> Flow<(Vec<Pid>, Option<Fd>)> {
        let (mut pids, mut input) = (Vec::new(), None);
        for (number, command) in commands.iter().enumerate() {
            let output = if pipes_last || number + 1 < commands.len() { Some(pipe()?) } else { None };
            let child = self.fork_as(in_background && number == 0, |shell| {
                if in_background {
                    shell.enter_background(input.is_none())?;
                }
                if let Some(input) = input {
                    shell.saved_descriptors.push((STDIN, None));
                    connect(input, STDIN)?;
                }
                if let Some([reader, writer]) = output {
                    sys::close(reader);
                    connect(writer, STDOUT)?;
                }
                shell.run_command(command, true)
            });
            input.into_iter().chain(output.map(|[_, writer]| writer)).for_each(sys::close);
            input = output.map(|[reader, _]| reader);
            pids.push(child.inspect_err(|_| input.into_iter().for_each(sys::close))?);
        }
        Ok((pids, input))
    }

    pub(super) fn start_job(&mut self, and_or: &AndOr) -> Flow {
        self.jobs.collect();
        let pipeline = &and_or.first;
        let pids = if and_or.rest.is_empty() && !pipeline.is_negated && pipeline.timing.is_none() {
            self.start_stages(&pipeline.commands, false, true)?.0
        } else {
            vec![
                self.fork_as(true, |shell| shell.enter_background(true).and_then(|()| shell.run_and_or(and_or, true)))?,
            ]
        };
        self.jobs.add(pids, print_and_or(and_or));
        Ok(0)
    }

    /// Sets up a job's process. A job leaves the shell's own input alone, but reads an input that was redirected.
    fn enter_background(&mut self, has_shells_input: bool) -> Flow<()> {
        if !self.options.contains(Options::MONITOR) {
            for signal in KEYBOARD_SIGNALS {
                self.traps.set_signals.insert(signal.0);
                set_action(signal, Action::Ignore).map_err(|error| io_failure("trap", &error))?;
            }
        }
        if !has_shells_input || self.saved_descriptors.iter().any(|(fd, _)| *fd == STDIN) {
            return Ok(());
        }
        let empty = sys::open(b"/dev/null", OpenOptions::new().read(true));
        connect(empty.map_err(|error| io_failure("/dev/null", &error))?, STDIN)
    }

    pub(super) fn start_coprocess(&mut self, name: &str, body: &Command) -> Flow {
        let ([own_input, its_output], [its_input, own_output]) = (pipe()?, pipe()?);
        let child = self.fork(|shell| {
            sys::close(own_input);
            sys::close(own_output);
            connect(its_input, STDIN)?;
            connect(its_output, STDOUT)?;
            shell.run_command(body, true)
        });
        sys::close(its_input);
        sys::close(its_output);
        let child = child?;
        self.jobs.add(vec![child], print_command(body));
        self.set_list(name, [own_input, own_output].map(|fd| fd.to_string().into()))?;
        self.set(&format!("{name}_PID"), child.to_string()).map(|()| 0)
    }
}
