//! Other programs, pipes, signals and the executable bit. Outside the sandbox, each call is an `Unsupported` error.
//!
//! [`Command::output`] runs a program to its end. [`Command::spawn`] lets it run beside the caller:
//!
//! ```no_run
//! use guest_sdk::process::{Command, pipe};
//!
//! let (reader, writer) = pipe()?;
//! let mut child = Command::new("python").arg("solve.py").descriptor(1, &writer).spawn()?;
//! // The reader meets the end only when every copy of the writer is closed.
//! drop(writer);
//! let printed = std::io::read_to_string(reader)?;
//! let status = child.wait()?;
//! # std::io::Result::Ok(())
//! ```

mod child;
mod command;
mod files;
mod ids;
mod imports;
mod signals;
mod usage;

pub use child::{Child, ExitStatus};
pub use command::{Command, Output};
pub use files::{dup, dup2, is_executable, pipe, set_executable};
pub use ids::{Ids, ids};
pub use signals::{Action, Signal, alarm, kill, set_action, take_signals};
pub use usage::{Usage, usage};
