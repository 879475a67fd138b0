//! Cuts a large module that someone else has linked into a *core* and *parts*. A part is compiled when it is first
//! called.
//!
//! The core has the memory, the table and the globals, which the parts import. A call from one part to another goes
//! through the table of functions. Until a part is loaded, its slots in the table hold stubs, which ask the host for
//! the part with `load_part` and then make the call again.
//!
//! A [`Split`] also gives the core a shared memory, so that it may have threads, and an *extension*. The extension is a
//! small module of ours, which is linked to the large module by the names of the large module's functions:
//!
//! | In the extension | Means |
//! |---|---|
//! | an import `env.NAME` | the function `NAME`, or its replacement |
//! | an export `replace.NAME` | every use of `NAME` is of this function instead |
//! | an import `original.NAME` | `NAME` itself, although it is replaced |
//! | any other import or export of a function | an import or export of the core |
//! | its stack pointer's first value | the whole program's. The extension's data lies between this value and the large module's |
//!
//! The [*kernels*](kernels) are a second module of ours, which only replaces functions with faster ones.

mod kernels;
mod layout;
mod link;
mod read;
mod write;

use layout::Layout;
use read::{Callee, FunctionId};
use serde::Deserialize;
use write::CoreKind;

use crate::common::{Error, Result};

/// Why a module cannot be split: an error of the parser's, or a message of our own.
type SplitError = Box<dyn std::error::Error + Send + Sync>;

/// A program's `split` table in a manifest.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Split {
    pub extension: String,
    pub kernels: Option<String>,
    /// The hashes of earlier releases' cores whose memory, globals and part numbers mean the same as this core's.
    #[serde(default)]
    pub earlier_cores: Vec<String>,
    /// The first and the last function of each range of functions that belongs to the core.
    core: Vec<[String; 2]>,
    /// Functions that also belong to the core, with all that they call.
    core_with_callees: Vec<String>,
}

impl Split {
    /// Links and splits a module. Returns the core, and then the parts.
    pub fn apply(&self, module: &[u8], extension: &[u8], kernels: Option<&[u8]>) -> Result<Vec<Vec<u8>>> {
        let apply = || -> Result<_, SplitError> {
            let mut program = link::link(read::read(module)?, read::read(extension)?)?;
            if let Some(kernels) = kernels {
                kernels::add(&mut program, read::read(kernels)?)?;
            }
            let layout = Layout::new(&program, self)?;
            write::write(&program.module, &layout, CoreKind::Threaded)
        };
        apply().map_err(cannot_split)
    }
}

/// Splits a module around a given core. Returns the core, and then the parts.
///
/// `core_functions` has a bit for each function, set for those of the core. Each call of a `trapping` function becomes
/// a trap.
pub(super) fn around_core(module: &[u8], core_functions: &[u8], trapping: &[FunctionId]) -> Result<Vec<Vec<u8>>> {
    let mut module = read::read(module).map_err(cannot_split)?;
    for call in module.functions.iter_mut().flat_map(|function| &mut function.calls) {
        if matches!(call.callee, Callee::Function(id) if trapping.contains(&id)) {
            call.callee = Callee::Trap;
        }
    }
    if core_functions.len() != 8 * module.functions.len().div_ceil(64) {
        return Err(cannot_split("its `core_functions` were chosen for another module".into()));
    }
    let layout = Layout::around_core(&module, |id| core_functions[id as usize / 8] & (1 << (id % 8)) != 0);
    write::write(&module, &layout, CoreKind::Plain).map_err(cannot_split)
}

/// Returns one core, which has every function and records those that are called.
pub(super) fn recording_calls(module: &[u8]) -> Result<Vec<Vec<u8>>> {
    let module = read::read(module).map_err(cannot_split)?;
    write::write(&module, &Layout::around_core(&module, |_| true), CoreKind::Recording).map_err(cannot_split)
}

fn cannot_split(error: SplitError) -> Error {
    Error::failed(format!("cannot split the runtime's module: {error}"))
}
