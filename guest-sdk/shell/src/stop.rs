//! The reasons for which a command stops early, and how errors are reported.

use std::fmt::Display;
use std::io;

use crate::state::Shell;
use crate::syntax::SyntaxError;
use crate::sys;

pub type Flow<T = i32> = Result<T, Stop>;

pub const USAGE_STATUS: i32 = 2;

pub enum Stop {
    /// `break`, with the number of loops that are still to be left.
    Break(u32),
    Continue(u32),
    Return(i32),
    Exit(i32),
    /// The rest of the current line is dropped. The cause has been reported.
    Abort,
    /// The current command has failed, and the script goes on. The message has yet to be reported.
    Failed {
        message: String,
        status: i32,
    },
}

pub fn failure(message: impl Display) -> Stop {
    Stop::Failed { message: message.to_string(), status: 1 }
}

pub fn usage_error(message: impl Display) -> Stop {
    Stop::Failed { message: message.to_string(), status: USAGE_STATUS }
}

pub fn io_failure(subject: impl Display, error: &io::Error) -> Stop {
    failure(format!("{subject}: {}", sys::describe(error)))
}

impl Stop {
    /// Puts a builtin's name before the message of its failure.
    pub fn of_builtin(self, name: impl Display) -> Self {
        match self {
            Self::Failed { message, status } => Self::Failed { message: format!("{name}: {message}"), status },
            other => other,
        }
    }
}

impl From<SyntaxError> for Stop {
    fn from(error: SyntaxError) -> Self {
        usage_error(error.message)
    }
}

impl Shell {
    /// Prints a message after the script's name and the current line.
    pub fn report(&self, message: impl Display) {
        sys::warn(format!("{}: line {}: {message}\n", self.script_name(), self.line).as_bytes());
    }

    /// Reports a failure, and turns it into the command's status.
    pub fn recover(&self, result: Flow) -> Flow {
        match result {
            Err(Stop::Failed { message, status }) => {
                self.report(message);
                Ok(status)
            }
            other => other,
        }
    }

    /// Reports a failure, and drops the rest of the line. That is what bash does if an expansion or an assignment fails.
    pub fn escalate(&self, stop: Stop) -> Stop {
        let Stop::Failed { message, .. } = stop else { return stop };
        self.report(message);
        Stop::Abort
    }

    /// Reports an error that ends the shell.
    pub fn fatal(&self, message: impl Display) -> Stop {
        self.report(message);
        let is_whole_command_string = self.is_command_string && self.subshell_depth == 0;
        let exits_on_error = self.options.contains(crate::state::Options::ERREXIT);
        Stop::Exit(if is_whole_command_string && !exits_on_error { 127 } else { 1 })
    }
}
