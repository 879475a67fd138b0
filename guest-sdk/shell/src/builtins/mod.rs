//! The commands that are part of the shell. Each is given its arguments without its own name.

mod control;
mod declare;
mod directories;
mod flags;
mod float;
mod getopts;
mod jobs;
mod limits;
mod lookup;
mod options;
mod printf;
mod read;
mod signals;
mod test;

use bstr::{BString, ByteSlice};
pub use read::read;

use crate::state::Shell;
use crate::stop::{Flow, failure, io_failure};
use crate::sys::{self, STDOUT};

pub type Builtin = fn(&mut Shell, &[BString]) -> Flow;

/// The builtins, sorted by name for a binary search.
const BUILTINS: [(&str, Builtin); 61] = [
    (".", control::source),
    (":", |_, _| Ok(0)),
    ("[", test::bracket),
    ("alias", lookup::alias),
    ("bg", jobs::without_job_control),
    ("bind", needs_terminal),
    ("break", control::break_loop),
    ("builtin", lookup::builtin),
    ("caller", control::caller),
    ("cd", directories::cd),
    ("command", lookup::command),
    ("compgen", lookup::compgen),
    ("complete", needs_terminal),
    ("compopt", needs_terminal),
    ("continue", control::continue_loop),
    ("declare", declare::declare),
    ("dirs", directories::dirs),
    ("disown", jobs::disown),
    ("echo", printf::echo),
    ("enable", |_, _| Err(failure("not supported; `compgen -b` lists the builtins"))),
    ("eval", control::eval),
    ("exec", control::exec),
    ("exit", control::exit),
    ("export", declare::export),
    ("false", |_, _| Ok(1)),
    ("fc", needs_terminal),
    ("fg", jobs::without_job_control),
    ("getopts", getopts::getopts),
    ("hash", lookup::hash),
    ("help", |_, _| Err(failure("not supported; `compgen -b` lists the builtins, and `ls /usr/bin` the programs"))),
    // A script has no history, here or in bash.
    ("history", |_, _| Ok(0)),
    ("jobs", jobs::jobs),
    ("kill", signals::kill),
    ("let", control::let_arithmetic),
    ("local", declare::local),
    ("logout", |_, _| Err(failure("not login shell: use `exit'"))),
    ("mapfile", read::mapfile),
    ("popd", directories::popd),
    ("printf", printf::printf),
    ("pushd", directories::pushd),
    ("pwd", directories::pwd),
    ("read", read::read),
    ("readarray", read::mapfile),
    ("readonly", declare::readonly),
    ("return", control::return_from),
    ("set", options::set),
    ("shift", control::shift),
    ("shopt", options::shopt),
    ("source", control::source),
    ("suspend", jobs::without_job_control),
    ("test", test::test),
    ("times", limits::times),
    ("trap", signals::trap),
    ("true", |_, _| Ok(0)),
    ("type", lookup::type_of),
    ("typeset", declare::declare),
    ("ulimit", limits::ulimit),
    ("umask", limits::umask),
    ("unalias", lookup::unalias),
    ("unset", declare::unset),
    ("wait", jobs::wait),
];

pub fn find(name: &[u8]) -> Option<Builtin> {
    BUILTINS.binary_search_by(|(known, _)| known.as_bytes().cmp(name)).ok().map(|place| BUILTINS[place].1)
}

fn needs_terminal(_: &mut Shell, _: &[BString]) -> Flow {
    Err(failure("not supported, since there is no terminal"))
}

/// Parses a decimal number, which may have a sign and blanks around it.
fn integer(text: &[u8]) -> Option<i64> {
    text.to_str().ok()?.trim_ascii_start().trim_end_matches([' ', '\t']).parse().ok()
}

impl Shell {
    /// Writes a builtin's output, and returns the status for success.
    pub fn print(&self, text: impl AsRef<[u8]>) -> Flow {
        sys::write_all(STDOUT, text.as_ref()).map(|()| 0).map_err(|error| io_failure("write error", &error))
    }

    fn print_lines(&self, lines: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Flow {
        self.print(bstr::concat(lines.into_iter().map(|line| [line.as_ref(), b"\n"].concat())))
    }

    /// Does a builtin's work for each operand. A failure is reported, and the other operands are still done.
    fn for_each_operand(
        &mut self,
        builtin: &str,
        operands: &[BString],
        mut work: impl FnMut(&mut Self, &BString) -> Flow,
    ) -> Flow {
        let mut worst = 0;
        for operand in operands {
            let result = work(self, operand).map_err(|stop| stop.of_builtin(builtin));
            worst = worst.max(self.recover(result)?);
        }
        Ok(worst)
    }
}
