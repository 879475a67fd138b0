//! The state of a shell. A subshell starts with a copy of this state.

mod access;
mod assign;
mod associative;
mod environment;
mod jobs;
mod options;
mod special;
mod traps;
mod variables;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use assign::Element;
use bstr::{BStr, BString, ByteSlice};
pub use jobs::{Job, Jobs};
pub use options::{Options, SET_OPTIONS, SHELL_OPTIONS};
pub use traps::{Event, SIGNAL_NAMES, Traps, signal_number};
pub use variables::{ATTRIBUTE_LETTERS, Attributes, Key, ScopeKind, Value, Variable, Variables};

use crate::session::Session;
use crate::syntax::{Command, Dialect};
use crate::sys::{self, Fd, Pid};

#[derive(Default)]
pub struct Shell {
    pub variables: Variables,
    pub functions: BTreeMap<BString, Function>,
    pub aliases: Rc<BTreeMap<BString, BString>>,
    /// Where programs were found, and how often each has been run.
    pub hashed: BTreeMap<BString, (BString, u32)>,
    /// The value of `PATH` under which the `hashed` programs were found. A function may have had a local `PATH`.
    pub hashed_path: Option<BString>,
    pub options: Options,
    pub traps: Traps,
    pub jobs: Jobs,

    /// `$0`
    pub name: BString,
    pub positional: Vec<BString>,
    /// The file that the shell was started on, if any.
    pub script_file: Option<BString>,
    /// Whether the shell was started with `-c`.
    pub is_command_string: bool,
    /// `$$`, which a subshell keeps.
    pub pid: Pid,
    pub subshell_depth: u32,
    /// The session, if the shell was started with `--session`.
    pub session: Option<Session>,

    /// `$?`
    pub status: i32,
    pub pipe_statuses: Vec<i32>,
    /// The status of the current command's last command substitution.
    pub substitution_status: Option<i32>,
    /// `$_`
    pub last_argument: BString,
    /// `$BASH_COMMAND`, which is kept only while there is a trap to use it.
    pub command_text: BString,
    pub line: u32,
    /// The functions and sourced files that are running, the innermost last.
    pub calls: Vec<Call>,
    /// How many loops `break` could leave.
    pub loop_depth: u32,
    /// Whether the status is being tested, as by `if` or `||`, so that a failure does not count for `set -e`.
    pub is_tested: bool,
    /// How often `set -x` repeats the first character of its prefix.
    pub trace_depth: usize,
    /// The arguments of the current command that were written as `name=(…)`.
    pub array_arguments: Vec<BString>,

    /// The descriptors that redirections have replaced: each number, with a copy of the original if it was open.
    pub saved_descriptors: Vec<(Fd, Option<Fd>)>,
    /// The shell's ends of the current commands' process substitutions.
    pub substitution_descriptors: Vec<Fd>,

    /// The working directory, by the path that led there.
    pub directory: BString,
    /// The directories that `pushd` has saved, the latest first.
    pub directory_stack: Vec<BString>,
    /// The offset that `getopts` has reached within an argument such as `-abc`.
    pub option_offset: usize,
    /// The value of `umask`. Files have no permissions to mask, so the value is only remembered.
    pub umask: u32,
    special: special::State,
}

#[derive(Clone)]
pub struct Function {
    pub body: Rc<Command>,
    /// The file that defined the function.
    pub source: BString,
    pub attributes: Attributes,
}

pub struct Call {
    /// The function's name, or `None` for a sourced file.
    pub function: Option<BString>,
    /// The file that is being run.
    pub source: BString,
    /// The line of the call itself.
    pub line: u32,
    /// The options that `local -` has saved, which are restored when the call ends.
    pub restored_options: Option<Options>,
}

impl Shell {
    pub fn new() -> Self {
        Self { options: Options::AT_START, pid: sys::own_pid(), umask: 0o022, trace_depth: 1, ..Self::default() }
    }

    /// Returns the file whose commands are being run, or else the shell's name.
    pub fn script_name(&self) -> &BStr {
        self.calls.last().map(|call| &call.source).filter(|source| !source.is_empty()).unwrap_or(&self.name).as_bstr()
    }

    pub fn dialect(&self) -> Dialect {
        let has_aliases = self.options.intersects(Options::EXPAND_ALIASES | Options::POSIX) && !self.aliases.is_empty();
        Dialect {
            has_extended_globs: self.options.contains(Options::EXTGLOB),
            aliases: has_aliases.then(|| self.aliases.clone()),
        }
    }
}
