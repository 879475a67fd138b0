//! Which process this is.

use std::io;

use super::imports;

/// A process's place in its execution. Every execution counts from the same number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ids {
    /// Its own id.
    pub process: i32,
    /// Its parent's id.
    pub parent: i32,
    /// The id of its process group.
    pub group: i32,
}

/// The caller's ids.
pub fn ids() -> io::Result<Ids> {
    let mut result = [0; 3];
    // SAFETY: the host writes only `result`.
    unsafe { imports::process_id(&mut result) }?;
    let [process, parent, group] = result.map(u32::cast_signed);
    Ok(Ids { process, parent, group })
}
