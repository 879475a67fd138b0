//! Extends a large module that someone else has linked, and cuts it into parts that are compiled when they are first called.
//!
//! The result is a *core*, which imports a shared memory and so may have threads, and any number of *parts*. A call from
//! one part to another goes through the table of functions. Until a part is loaded, its places there hold stubs, which
//! ask the host for it with `load_part` and then make the call again.
//!
//! The *extension* is a small module of ours. It is joined to the large one by the names of that one's functions:
//!
//! | In the extension | Means |
//! |---|---|
//! | an import `env.NAME` | the function `NAME`, or its replacement |
//! | an export `replace.NAME` | every use of `NAME` is of this function instead |
//! | an import `original.NAME` | `NAME` itself, although it is replaced |
//! | any other import or export of a function | one of the core's |
//! | its stack pointer's first value | that of the whole program. Its data lies between this and the large module's |
//!
//! The [*kernels*](kernels) are a second module of ours, which only replaces functions by faster ones.

mod kernels;
mod layout;
mod link;
mod read;
mod write;

use serde::Deserialize;

use crate::common::{Error, Result};

/// The parser's errors, and sentences of our own.
type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Split {
    pub extension: String,
    pub kernels: Option<String>,
    /// The hashes of the cores of earlier releases whose memory, globals and numbers of parts mean the same in this one.
    #[serde(default)]
    pub earlier_cores: Vec<String>,
    /// The first and the last function of each run that belongs to the core.
    core: Vec<[String; 2]>,
    /// These belong to the core too, with all that they call.
    core_with_callees: Vec<String>,
}

impl Split {
    /// Returns the core, and then the parts.
    pub fn apply(&self, module: &[u8], extension: &[u8], kernels: Option<&[u8]>) -> Result<Vec<Vec<u8>>> {
        let apply = || -> Result<_, Failure> {
            let mut program = link::link(read::read(module)?, read::read(extension)?)?;
            if let Some(kernels) = kernels {
                kernels::add(&mut program, read::read(kernels)?)?;
            }
            let layout = layout::Layout::new(&program, self)?;
            write::write(&program, &layout)
        };
        apply().map_err(|failure| Error::failed(format!("cannot split the runtime's module: {failure}")))
    }
}
