//! Runs commands.
//!
//! Many functions here take `is_last`, which says that the process has nothing to do after the command. A program may
//! then replace the process, so `$!` names that program and a pipeline needs only one process for each command.

mod compound;
mod conditions;
mod functions;
mod pipelines;
mod programs;
mod redirects;
mod signals;
mod simple;
mod subshells;
mod timing;

pub use conditions::compare;
pub use programs::DEFAULT_PATH;
pub use timing::minutes_and_seconds;

use crate::state::{Event, Options, Shell};
use crate::stop::{Flow, Stop, USAGE_STATUS};
use crate::syntax::{AndOr, Command, CommandKind, Connector, List, Parser, Pipeline, SyntaxError};
use crate::sys;

impl Shell {
    /// Runs the shell's own script.
    pub fn run_script(&mut self, parser: Parser) -> Flow {
        let may_exec = self.is_command_string;
        self.run_lines(parser, may_exec)
    }

    /// Runs text as `eval` does.
    pub fn run_text(&mut self, text: &[u8]) -> Flow {
        self.run_lines(Parser::new(text, self.line), false)
    }

    /// Runs the parser's lines. Each is run before the next is parsed, since it may define an alias or set an option.
    pub fn run_lines(&mut self, mut parser: Parser, is_last: bool) -> Flow {
        let mut status = 0;
        loop {
            parser.dialect = self.dialect();
            let start = parser.position();
            let parsed = parser.next_line();
            if self.options.contains(Options::VERBOSE) {
                sys::warn(&parser.text_since(start));
            }
            for warning in parser.take_warnings() {
                self.report(format!("warning: {warning}"));
            }
            let list = match parsed {
                Ok(Some(list)) => list,
                Ok(None) => return Ok(status),
                Err(error) => return Ok(self.report_syntax_error(error)),
            };
            status = match self.run_list(&list, is_last && parser.is_finished()) {
                Err(Stop::Abort) if self.options.contains(Options::POSIX) => return Err(Stop::Exit(1)),
                Err(Stop::Abort) if self.options.contains(Options::ERREXIT) && !self.is_tested => {
                    return Err(Stop::Exit(1));
                }
                Err(Stop::Abort) => 1,
                other => other?,
            };
            self.status = status;
        }
    }

    fn report_syntax_error(&mut self, error: SyntaxError) -> i32 {
        self.line = error.line;
        self.report(error.message);
        if let Some(context) = error.context {
            self.report(format!("`{context}'"));
        }
        USAGE_STATUS
    }

    pub fn run_list(&mut self, list: &List, is_last: bool) -> Flow {
        let mut status = 0;
        for (number, and_or) in list.iter().enumerate() {
            if self.options.contains(Options::NOEXEC) {
                break;
            }
            status = if and_or.in_background {
                let started = self.start_job(and_or);
                self.recover(started)?
            } else {
                self.run_and_or(and_or, is_last && number + 1 == list.len())?
            };
            self.status = status;
        }
        Ok(status)
    }

    fn run_and_or(&mut self, and_or: &AndOr, is_last: bool) -> Flow {
        let mut status = 0;
        let later = and_or.rest.iter().map(|(connector, pipeline)| (Some(*connector), pipeline));
        for (number, (connector, pipeline)) in [(None, &and_or.first)].into_iter().chain(later).enumerate() {
            if connector.is_some_and(|connector| (connector == Connector::And) != (status == 0)) {
                continue;
            }
            status = if number == and_or.rest.len() {
                self.run_pipeline(pipeline, is_last)?
            } else {
                self.tested(|shell| shell.run_pipeline(pipeline, false))?
            };
        }
        Ok(status)
    }

    /// Runs commands whose status is being tested, so that their failure does not end the shell under `set -e`.
    fn tested(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let was_tested = std::mem::replace(&mut self.is_tested, true);
        let result = run(self);
        self.is_tested = was_tested;
        result
    }

    fn run_pipeline(&mut self, pipeline: &Pipeline, is_last: bool) -> Flow {
        let run = |shell: &mut Self, is_last| match &pipeline.commands[..] {
            [] => Ok(0),
            [command] => shell.run_command(command, is_last),
            commands => shell.run_piped(commands),
        };
        let stopwatch = pipeline.timing.map(timing::Stopwatch::start);
        self.status = if pipeline.is_negated {
            (self.tested(|shell| run(shell, false))? == 0).into()
        } else {
            run(self, is_last && stopwatch.is_none())?
        };
        if let Some(stopwatch) = stopwatch {
            stopwatch.report(self.variables.text("TIMEFORMAT"));
        }
        self.run_signal_traps()?;
        Ok(self.status)
    }

    fn run_command(&mut self, command: &Command, is_last: bool) -> Flow {
        self.line = command.line;
        if sys::is_stack_nearly_full() {
            return Err(self.fatal("maximum nesting level exceeded"));
        }
        let is_plain =
            matches!(command.kind, CommandKind::Simple(_) | CommandKind::Arithmetic(_) | CommandKind::Conditional(_));
        if is_plain {
            self.announce(command)?;
        } else if matches!(command.kind, CommandKind::Subshell(_)) {
            self.note_command(command);
        }
        let substitutions = self.substitution_descriptors.len();
        let mut has_run = false;
        let result = match &command.kind {
            CommandKind::Simple(simple) => self.run_simple(simple, &command.redirects, is_last),
            kind => self.with_redirects(&command.redirects, |shell| {
                has_run = true;
                let result = shell.run_compound(kind, is_last);
                shell.recover(result)
            }),
        };
        self.substitution_descriptors.drain(substitutions..).for_each(sys::close);
        let status = result?;
        // The commands within a group or a loop have already had their own statuses checked.
        if !has_run || is_plain || matches!(command.kind, CommandKind::Subshell(_)) {
            self.line = command.line;
            self.pipe_statuses.clear();
            self.pipe_statuses.push(status);
            self.check_status(status)?;
        }
        Ok(status)
    }

    /// Runs the trap on `ERR` and applies `set -e`, if the status is a failure that nothing tests.
    fn check_status(&mut self, status: i32) -> Flow<()> {
        if status == 0 || self.is_tested {
            return Ok(());
        }
        self.status = status;
        self.run_trap(Event::Error)?;
        if self.options.contains(Options::ERREXIT) { Err(Stop::Exit(status)) } else { Ok(()) }
    }

    /// Returns a pipeline's status: that of its last process or, with `pipefail`, of the last process that failed.
    pub fn pipeline_status(&self, statuses: &[i32]) -> i32 {
        let counts = |status: &&i32| **status != 0 || !self.options.contains(Options::PIPEFAIL);
        statuses.iter().rfind(counts).copied().unwrap_or(0)
    }
}
