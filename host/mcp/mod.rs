//! The Model Context Protocol: a server for any set of our tools, and the tools of a sandbox without a run.

mod apply;
mod protocol;
mod short_id;
mod submit;
mod tools;
mod workbench;

pub(crate) use protocol::{Answer, Call, Server, runtime};
pub(crate) use workbench::Workbench;
