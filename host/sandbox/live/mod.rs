//! A live interpreter, whose variables last from one call to the next.
//!
//! Each call is an execution of its own. Its first process is given the state that the last call left, and has no stack
//! when it returns, so that state is plain data. A state never changes: to fork it is to share it, and to undo a call
//! is to keep the state from before. Going on in this process or from a snapshot is the same path, and gives the same
//! result.

mod call;
mod image;
mod instance;
mod interpreter;
mod mirror;
#[cfg_attr(target_os = "linux", path = "os_linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "os_other.rs")]
mod os;
mod pool;
mod sizes;
mod stored;

pub(crate) use call::InterpreterCall;
pub(super) use call::{LiveStart, load, run_call};
pub(crate) use interpreter::Interpreter;
pub(super) use pool::Pool;
