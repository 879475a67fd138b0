//! What a process and its children have used.

use std::io;
use std::time::Duration;

use super::imports;

/// Times are virtual, and leave out sleeping and waiting.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The caller's own CPU time.
    pub time: Duration,
    /// That of its children that have ended, and of theirs.
    pub time_of_children: Duration,
    /// In bytes: the most that any one of those children had.
    pub memory_of_children: u64,
}

/// What the caller has used so far.
pub fn usage() -> io::Result<Usage> {
    let mut result = [0; 3];
    // SAFETY: the host writes only `result`.
    unsafe { imports::process_usage(&mut result) }?;
    let [time, time_of_children] = [result[0], result[1]].map(Duration::from_nanos);
    Ok(Usage { time, time_of_children, memory_of_children: result[2] })
}
