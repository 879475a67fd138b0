//! The methods of [`Kernel`](super::Kernel), by subject: the calls that a process makes, and the steps that the
//! scheduler takes.

mod buffered;
mod commands;
mod deadlock;
mod descriptors;
mod io;
mod isolated;
mod lifecycle;
mod saved;
mod signals;
mod spawn;
mod threads;
mod turns;
mod waiting;

pub(in crate::sandbox) use commands::unless_missing;
pub(in crate::sandbox) use saved::SavedProcess;
pub(in crate::sandbox) use spawn::{Group, SpawnRequest};
pub(in crate::sandbox) use waiting::Awaited;
