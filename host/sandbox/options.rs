//! The options of a sandbox, which hold for all of its executions.

use std::path::PathBuf;

use crate::common::Announce;

#[derive(Clone)]
pub(crate) struct SandboxOptions {
    /// The cache's folder. It holds native code, so nobody else may write to it.
    pub cache_dir: PathBuf,
    /// How many executions may run at once, and how many threads may compile.
    pub jobs: usize,
    /// The sandbox will run one execution, so little is reserved for later ones.
    pub is_single_use: bool,
    /// A program that calls [`serve_compile_request`](super::serve_compile_request), and its arguments.
    pub compile_helper: Option<(PathBuf, Vec<String>)>,
    pub announce: Announce,
}
