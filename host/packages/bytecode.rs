//! Compiles packages to bytecode once, in the sandbox. Their folder is read-only, so otherwise each import would
//! compile them again.

use crate::common::Result;
use crate::common::units::{Bytes, Fuel};
use crate::executor::{Executor, Mount, PACKAGES, Request};
use crate::sandbox::Limits;
use crate::store::TreeId;

pub(super) const SCRIPT: &str = include_str!("prepare.py");
/// Where the packages are mounted while they are compiled. At their usual path, Python would import them in place of
/// the modules that the script needs.
const FOLDER: &str = "/packages";

/// Returns the same files with `__pycache__` added. If a limit is met, the files that were not reached stay usable as
/// source.
pub(super) fn add(executor: &Executor, files: TreeId) -> Result<TreeId> {
    let _activity = executor.announce()("compiling the packages to bytecode, once");
    let limits = Limits { time: Fuel(600 * Fuel::PER_SECOND), memory: Bytes(2 << 30), ..Limits::default() };
    let request = Request::new(executor.store().empty_tree()?, ["python", "-c", SCRIPT, FOLDER, PACKAGES]);
    let ran = executor.run_with_retries(&Request { limits, ..request.mount(FOLDER, Mount::Writable(files)) })?;
    Ok(ran.mounts.first().copied().unwrap_or(files))
}
